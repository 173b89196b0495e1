#include "queue/steering.h"

#include <inttypes.h>

#include "base/error.h"
#include "queue/environment.h"
#include "queue/exec_runner.h"
#include "queue/lines.h"
#include "queue/status_file.h"

typedef struct {
    const QnFolder *folder;
    QnStore *store;
    const QnSteering *steering;
    GHashTable *in_work_file; /* For a clearing: the ids of the lines that are still there. */
} Change;

static gboolean refuse(const Change *change, const QnEntry *entry, const char *cure, GError **error)
{
    static const char *const verbs[] = {"cancelled", "retried",   "paused",
                                        "resumed",   "reordered", "cleared"};
    return qn_fail(error, QN_ERROR_INPUT, "job %" PRId64 " is %s, so it cannot be %s%s", entry->id,
                   qn_job_states[entry->state], verbs[change->steering->kind], cure);
}

static gboolean cancel(const Change *change, QnEntry *entry, GError **error)
{
    const QnJobState from = entry->state;
    if (from == QN_JOB_DONE)
        return refuse(change, entry, "", error);
    if (from == QN_JOB_RUNNING && !qn_status_file_is_live(change->folder, entry->run))
        qn_process_kill_marked(change->folder, entry->token);
    qn_entry_set(&entry->run, NULL);
    qn_entry_set(&entry->reason, NULL);
    entry->state = QN_JOB_CANCELLED;
    entry->is_paused = FALSE;
    return qn_store_update(change->store, entry, from, NULL, error) &&
           qn_store_steer(change->store, entry, error);
}

static gboolean retry(const Change *change, QnEntry *entry, GError **error)
{
    const QnJobState from = entry->state;
    if (from == QN_JOB_DONE || qn_entry_is_open(entry))
        return refuse(change, entry, from == QN_JOB_DONE ? "; add it again" : "", error);
    qn_entry_set(&entry->run, NULL);
    qn_entry_reopen(entry);
    entry->is_paused = FALSE;
    return qn_store_update(change->store, entry, from, NULL, error) &&
           qn_store_steer(change->store, entry, error) &&
           qn_store_check_outputs_of(change->store, entry->id, error);
}

static gboolean steer_open_job(const Change *change, QnEntry *entry, GError **error)
{
    const QnSteering *steering = change->steering;
    if (!qn_entry_is_open(entry))
        return refuse(change, entry,
                      entry->state == QN_JOB_DONE ? "" : "; see `quern retry --help`", error);
    if (steering->kind == QN_STEER_REORDER)
        entry->priority = steering->priority;
    else
        entry->is_paused = steering->kind == QN_STEER_PAUSE;
    return qn_store_steer(change->store, entry, error);
}

/* A line that is still in its file would come back as a new job. */
static gboolean is_in_work_file(const Change *change, const QnEntry *entry)
{
    return g_hash_table_contains(change->in_work_file, GSIZE_TO_POINTER(entry->id));
}

static gboolean clear(const Change *change, const QnEntry *entry, GError **error)
{
    if (qn_entry_is_open(entry))
        return refuse(change, entry, "; cancel it first", error);
    if (is_in_work_file(change, entry))
        return refuse(change, entry, " while its line is in the work file", error);
    return qn_store_remove(change->store, entry->id, error);
}

static gboolean change_job(const Change *change, QnEntry *entry, GError **error)
{
    switch (change->steering->kind) {
    case QN_STEER_CANCEL:
        return cancel(change, entry, error);
    case QN_STEER_RETRY:
        return retry(change, entry, error);
    case QN_STEER_CLEAR:
        return clear(change, entry, error);
    default:
        return steer_open_job(change, entry, error);
    }
}

static gboolean note_lines_in_work_file(const Change *change, GError **error)
{
    g_autoptr(GPtrArray) entries = qn_store_list(change->store, QN_LIST_LINES, error);
    if (!entries || entries->len == 0)
        return entries != NULL;
    g_autoptr(GArray) work = qn_work_lines_peek(change->folder, error);
    g_autoptr(GArray) lines = work ? qn_lines_match(work, entries, &(QnArgs){0}) : NULL;
    for (guint i = 0; lines && i < lines->len; i++) {
        const QnEntry *entry = g_array_index(lines, QnLine, i).entry;
        if (entry)
            g_hash_table_add(change->in_work_file, GSIZE_TO_POINTER(entry->id));
    }
    return lines != NULL;
}

static gboolean choose_finished(const Change *change, GPtrArray *chosen, GError **error)
{
    g_autoptr(GPtrArray) all = qn_store_list(change->store, QN_LIST_ALL, error);
    for (guint i = 0; all && i < all->len; i++) {
        const QnEntry *entry = all->pdata[i];
        if (entry->state == QN_JOB_DONE ||
            (change->steering->clears_all && !qn_entry_is_open(entry) &&
             !is_in_work_file(change, entry)))
            g_ptr_array_add(chosen, g_steal_pointer(&all->pdata[i]));
    }
    return all != NULL;
}

static gboolean choose_by_id(const Change *change, GPtrArray *chosen, GError **error)
{
    for (size_t i = 0; i < change->steering->n_ids; i++) {
        QnEntry *entry = qn_store_get(change->store, change->steering->ids[i], NULL, error);
        if (!entry)
            return FALSE;
        g_ptr_array_add(chosen, entry);
    }
    return TRUE;
}

static gboolean carry_out(const Change *change, GPtrArray *chosen, GError **error)
{
    const QnSteering *steering = change->steering;
    if (steering->kind != QN_STEER_CLEAR && steering->n_ids == 0)
        return qn_store_pause(change->store, steering->kind == QN_STEER_PAUSE, error);
    gboolean ok = (steering->kind != QN_STEER_CLEAR || note_lines_in_work_file(change, error)) &&
                  (steering->n_ids ? choose_by_id : choose_finished)(change, chosen, error);
    for (guint i = 0; ok && i < chosen->len; i++)
        ok = change_job(change, chosen->pdata[i], error);
    return ok;
}

GPtrArray *qn_steer(const QnFolder *folder, const QnSteering *steering, GError **error)
{
    /* A folder may be paused before its first run, when it has only a work file. */
    const gboolean creates = steering->kind == QN_STEER_PAUSE && steering->n_ids == 0;
    g_autoptr(QnStore) store =
        qn_store_open(folder, creates ? QN_STORE_CREATE : QN_STORE_CHANGE, error);
    g_autoptr(GHashTable) in_work_file = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) chosen = g_ptr_array_new_with_free_func((GDestroyNotify)qn_entry_free);
    const Change change = {folder, store, steering, in_work_file};
    if (!store || !qn_store_begin(store, error) ||
        !qn_store_end(store, carry_out(&change, chosen, error), error))
        return NULL;
    if (steering->kind == QN_STEER_CLEAR)
        qn_job_environments_sweep(folder, store);
    return g_steal_pointer(&chosen);
}
