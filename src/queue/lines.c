#include "queue/lines.h"

#include "run/journal.h"
#include "workloads/workloads.h"

static void line_clear(void *data)
{
    QnLine *line = data;
    g_free(line->text);
    qn_entry_free(line->entry);
    g_clear_error(&line->refusal);
}

/* From a line's text, or its task's name, to a GQueue of the places in `entries` that have this
 * key. */
static GHashTable *index_by(GPtrArray *entries, gboolean by_task)
{
    GHashTable *index =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_queue_free);
    for (guint i = 0; i < entries->len; i++) {
        const QnEntry *entry = entries->pdata[i];
        const char *key = !entry ? NULL : by_task ? entry->task : entry->command;
        if (!key)
            continue;
        if (!g_hash_table_contains(index, key))
            g_hash_table_insert(index, g_strdup(key), g_queue_new());
        g_queue_push_tail(g_hash_table_lookup(index, key), &entries->pdata[i]);
    }
    return index;
}

static QnEntry *take(GHashTable *index, const char *key)
{
    GQueue *places = g_hash_table_lookup(index, key);
    void **place = places ? g_queue_pop_head(places) : NULL;
    return place ? g_steal_pointer(place) : NULL;
}

/* Parses a line that is new, or that has been rewritten and is still the same job. */
static void parse_line(QnLine *line, GHashTable *by_task, const QnArgs *args)
{
    g_autoptr(QnJob) job = qn_workloads_parse_line(line->text, args, &line->refusal);
    if (!job)
        return;
    line->notice = job->notice;
    line->entry = take(by_task, job->id);
    line->reworded = line->entry != NULL;
    if (line->reworded) {
        qn_entry_set(&line->entry->command, line->text);
    } else {
        line->entry = qn_entry_new(QN_KIND_LINE, job->workload->name, line->text);
        qn_entry_describe(line->entry, job);
    }
}

GArray *qn_lines_match(const GArray *work, GPtrArray *entries, const QnArgs *args)
{
    GArray *lines = g_array_new(FALSE, FALSE, sizeof(QnLine));
    g_array_set_clear_func(lines, line_clear);
    g_autoptr(GHashTable) by_text = index_by(entries, FALSE);
    for (guint i = 0; i < work->len; i++) {
        const QnWorkLine *read = &g_array_index(work, QnWorkLine, i);
        const QnLine line = {
            .place = read->place, .text = g_strdup(read->text), .entry = take(by_text, read->text)};
        g_array_append_val(lines, line);
    }
    g_autoptr(GHashTable) by_task = index_by(entries, TRUE);
    for (guint i = 0; i < lines->len; i++) {
        if (!g_array_index(lines, QnLine, i).entry)
            parse_line(&g_array_index(lines, QnLine, i), by_task, args);
    }
    return lines;
}

/* A job's own end removes its line, and then its journal becomes its receipt. An editor may
 * take the file away for a moment, which must not undo a cancelling. */
static gboolean has_gone(const QnFolder *folder, const QnEntry *entry)
{
    g_auto(QnReport) receipt = {0};
    return entry->state != QN_JOB_RUNNING && entry->state != QN_JOB_CANCELLED &&
           !qn_journal_exists(folder, entry->task) &&
           !qn_receipt_read(folder, entry->token, &receipt);
}

static gboolean store_changes(const QnFolder *folder, QnStore *store, const GArray *lines,
                              const GPtrArray *unmatched, GError **error)
{
    for (guint i = 0; i < lines->len; i++) {
        const QnLine *line = &g_array_index(lines, QnLine, i);
        if ((line->entry && !line->entry->id && !qn_store_add(store, line->entry, error)) ||
            (line->reworded && !qn_store_reword(store, line->entry, error)))
            return FALSE;
    }
    for (guint i = 0; i < unmatched->len; i++) {
        const QnEntry *entry = unmatched->pdata[i];
        if (entry && has_gone(folder, entry) && !qn_store_remove(store, entry->id, error))
            return FALSE;
    }
    return TRUE;
}

GArray *qn_lines_sync(const QnFolder *folder, const GArray *work, QnStore *store,
                      const QnArgs *args, GError **error)
{
    if (!qn_store_begin(store, error))
        return NULL;
    g_autoptr(GPtrArray) entries = qn_store_list(store, QN_LIST_LINES, error);
    g_autoptr(GArray) lines = entries ? qn_lines_match(work, entries, args) : NULL;
    return qn_store_end(store, lines && store_changes(folder, store, lines, entries, error), error)
               ? g_steal_pointer(&lines)
               : NULL;
}
