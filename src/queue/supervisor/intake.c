/* intake.c: keeps the supervisor's jobs in step with the store and the work file, which other
 * programs change. */
#include <inttypes.h>

#include "base/files.h"
#include "base/order.h"
#include "io/display.h"
#include "io/edit.h"
#include "queue/environment.h"
#include "queue/exec_runner.h"
#include "queue/lines.h"
#include "queue/supervisor/private.h"
#include "run/journal.h"

static const double SPEAK_UP_S = 2;

enum {
    SHOWN_CHARACTERS = 200, /* A line is shortened, since a work file may hold anything. */
};

/* Items */

Item *qn_item_new(QnEntry *entry)
{
    Item *item = g_new(Item, 1);
    *item = (Item){.entry = entry, .place = SIZE_MAX};
    g_snprintf(item->name, sizeof item->name, "job %" PRId64, entry->id);
    return item;
}

void qn_attempt_clear(Attempt *attempt)
{
    g_free(attempt->unit);
    g_free(attempt->wait);
    g_free(attempt->why);
    g_free(attempt->held_for);
    *attempt = (Attempt){0};
}

void qn_item_free(Item *item)
{
    if (!item)
        return;
    qn_attempt_clear(&item->attempt);
    qn_entry_free(item->entry);
    g_free(item->wait_reason);
    g_free(item);
}

gboolean qn_item_is_waiting(const Item *item)
{
    return item->entry->state == QN_JOB_WAITING && !item->unrecorded && !item->attempt.child;
}

/* A log is never worth failing for. */
void qn_item_write_log(const Supervisor *sv, const Item *item, QnLogLevel level, const char *text)
{
    qn_log(sv->rt, level, "%s", text);
    g_autofree char *path = qn_entry_file(sv->folder, item->entry->id, "log");
    g_autofree char *line = qn_log_line(level == QN_LOG_WARNING ? "warning: " : "", text);
    qn_file_append_log(path, line);
}

void qn_item_log(const Supervisor *sv, const Item *item, QnLogLevel level, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *message = g_strdup_vprintf(format, args);
    va_end(args);
    g_autofree char *text = g_strdup_printf("%s: %s", item->name, message);
    qn_item_write_log(sv, item, level, text);
}

/* What earlier runs left */

/* The receipt of an open job is collected when the job is next recorded. */
static gboolean remove_stale_receipts(Supervisor *sv, GError **error)
{
    g_autoptr(GPtrArray) tokens = qn_receipts_list(sv->folder);
    for (guint i = 0; i < tokens->len; i++) {
        g_autoptr(GError) failure = NULL;
        g_autoptr(QnEntry) entry = qn_store_get(sv->store, 0, tokens->pdata[i], &failure);
        if (!entry && !qn_error_is(failure, QN_ERROR_MISSING))
            return qn_fail_with(error, &failure);
        if (!entry || entry->state == QN_JOB_DONE) {
            if (!qn_receipt_remove(sv->folder, tokens->pdata[i], error))
                return FALSE;
        } else if (entry->state != QN_JOB_RUNNING ||
                   !qn_status_file_is_live(sv->folder, entry->run)) {
            Item *item = qn_item_new(g_steal_pointer(&entry));
            g_ptr_array_add(sv->items, item);
            qn_ending_requeue(sv, item);
        }
    }
    return TRUE;
}

/* A line that failed is still in the work file, and so is still wanted. */
static gboolean revive_lines(Supervisor *sv, GError **error)
{
    g_autoptr(GPtrArray) lines = qn_store_list(sv->store, QN_LIST_LINES, error);
    for (guint i = 0; lines && i < lines->len; i++) {
        QnEntry *entry = lines->pdata[i];
        if (entry->state != QN_JOB_FAILED)
            continue;
        qn_entry_reopen(entry);
        if (!qn_store_update(sv->store, entry, QN_JOB_FAILED, NULL, error))
            return FALSE;
    }
    return lines != NULL;
}

gboolean qn_intake_begin(Supervisor *sv, GError **error)
{
    g_autoptr(GArray) replayed = qn_reports_new();
    const gboolean ok = qn_journal_replay_all(sv->folder, replayed, error);
    for (guint i = 0; i < replayed->len; i++) {
        const QnReport *report = &g_array_index(replayed, QnReport, i);
        if (report->has_receipt)
            continue;
        sv->how->done(sv->how->user, 0, report);
        sv->totals->done++;
    }
    sv->lines_stale = sv->items_stale = TRUE;
    qn_job_environments_sweep(sv->folder, sv->store);
    return ok && remove_stale_receipts(sv, error) && revive_lines(sv, error) &&
           (sv->throughput = qn_store_throughput(sv->store, error));
}

void qn_intake_adopt_orphans(Supervisor *sv)
{
    for (guint i = 0; i < sv->items->len; i++) {
        Item *item = sv->items->pdata[i];
        const QnEntry *entry = item->entry;
        if (entry->state != QN_JOB_RUNNING || item->attempt.child || item->unrecorded ||
            qn_status_file_is_live(sv->folder, entry->run))
            continue;
        if (entry->kind == QN_KIND_PROGRAM)
            qn_process_kill_marked(sv->folder, entry->token);
        qn_item_log(sv, item, QN_LOG_INFO, "the run that had it has ended");
        qn_ending_requeue(sv, item);
    }
}

/* The work file */

void qn_intake_leave_line(Supervisor *sv, QnLinePlace place, const char *line, QnLogLevel level,
                          const char *reason)
{
    const QnFileName file = qn_work_file_name(place.file);
    g_autofree char *path = qn_folder_file(sv->folder, file.text);
    g_autofree char *text = qn_text_shorten(line, SHOWN_CHARACTERS);
    g_autofree char *why = qn_text_shorten(reason, 3UL * SHOWN_CHARACTERS);
    qn_log(sv->rt, level, "%s:%zu: leaving '%s': %s", path, place.number, text, why);
    sv->how->line_left(sv->how->user, file.text, place.number, text, why);
}

/* Names every line that cannot be done, now rather than after days. */
static void note_lines(Supervisor *sv, const GArray *lines)
{
    g_hash_table_remove_all(sv->line_of);
    for (guint i = 0; i < lines->len; i++) {
        const QnLine *line = &g_array_index(lines, QnLine, i);
        if (line->notice && line->notice != sv->notice) {
            sv->notice = line->notice;
            qn_log(sv->rt, QN_LOG_WARNING, "%s", line->notice);
        }
        if (line->entry)
            g_hash_table_insert(sv->line_of, GSIZE_TO_POINTER(line->entry->id),
                                g_memdup2(&line->place, sizeof line->place));
        if ((line->entry && line->entry->state != QN_JOB_CANCELLED) ||
            !g_hash_table_add(sv->left_lines, g_strdup(line->text)))
            continue;
        const gboolean is_bad = line->refusal && !qn_error_is(line->refusal, QN_ERROR_UNSUPPORTED);
        if (is_bad)
            sv->totals->refused++;
        else
            sv->totals->left++;
        qn_intake_leave_line(sv, line->place, line->text, QN_LOG_WARNING,
                             line->refusal ? line->refusal->message
                                           : "its job was cancelled; see `quern retry --help`");
    }
}

static gboolean work_file_has_changed(Supervisor *sv)
{
    g_autoptr(GString) stamps = g_string_new(NULL);
    unsigned file = 0;
    do {
        g_autofree char *path = qn_folder_file(sv->folder, qn_work_file_name(file).text);
        qn_file_collect_late_lines(path);
        g_autofree char *stamp = qn_file_stamp(path);
        g_string_append_printf(stamps, "%s\n", stamp ? stamp : "");
    } while ((file = qn_work_file_after(sv->folder, file)));
    const gboolean has_changed = g_strcmp0(stamps->str, sv->work_stamp) != 0;
    qn_entry_set(&sv->work_stamp, stamps->str);
    return has_changed;
}

/* Fails with QN_ERROR_BUSY rather than wait for a lock. */
static GArray *read_lines(Supervisor *sv, double passed_s, GError **error)
{
    g_autoptr(GArray) work = qn_work_lines_new();
    unsigned file = 0;
    do {
        const QnFileName name = qn_work_file_name(file);
        g_autoptr(QnLock) lock = qn_lock_shared_file_now(sv->folder, name.text, error);
        if (qn_error_is(*error, QN_ERROR_BUSY) && sv->lines_locked_s <= SPEAK_UP_S &&
            sv->lines_locked_s + passed_s > SPEAK_UP_S)
            qn_lock_warn_of_wait(sv->folder, name.text);
        if (!lock || !qn_work_lines_add(sv->folder, file, work, error))
            return NULL;
    } while ((file = qn_work_file_after(sv->folder, file)));
    return g_steal_pointer(&work);
}

static void give_items_their_lines(Supervisor *sv)
{
    for (guint i = 0; i < sv->items->len; i++) {
        Item *item = sv->items->pdata[i];
        const QnLinePlace *place =
            g_hash_table_lookup(sv->line_of, GSIZE_TO_POINTER(item->entry->id));
        item->line = place ? *place : (QnLinePlace){0};
    }
    sv->changed = TRUE;
}

static void sync_lines(Supervisor *sv, double passed_s)
{
    const double start_s = qn_now_s();
    g_autoptr(GError) error = NULL;
    g_autoptr(GArray) work = read_lines(sv, passed_s, &error);
    if (qn_error_is(error, QN_ERROR_BUSY)) {
        sv->lines_locked_s += passed_s;
        return;
    }
    sv->lines_locked_s = 0;
    qn_workfile_shield_all(sv->folder);
    const int64_t changes = qn_store_own_changes(sv->store);
    g_autoptr(GArray) lines =
        work ? qn_lines_sync(sv->folder, work, sv->store, sv->how->args, &error) : NULL;
    if (error && !qn_error_is(error, QN_ERROR_INPUT)) {
        qn_note_trouble(sv, &error);
        return;
    }
    g_clear_error(&sv->bad_work_file);
    sv->bad_work_file = g_steal_pointer(&error);
    if (lines)
        note_lines(sv, lines);
    else if (sv->devices && sv->bad_work_file)
        qn_log(sv->rt, QN_LOG_WARNING, "%s", sv->bad_work_file->message);
    sv->lines_stale = FALSE;
    sv->items_stale |= qn_store_own_changes(sv->store) != changes;
    give_items_their_lines(sv);
    sv->next_sync_s = qn_next_whole_pass_s(start_s, lines ? lines->len : 0);
}

/* The store */

static int by_id(const void *first, const void *second)
{
    const int64_t a = (*(Item *const *)first)->entry->id;
    const int64_t b = (*(Item *const *)second)->entry->id;
    return QN_ORDER(a, b);
}

/* Takes `stored`, which is NULL if the job is no longer open. FALSE if the item is over. */
static gboolean update_item(Supervisor *sv, Item *item, QnEntry *stored)
{
    g_autoptr(QnEntry) entry = stored;
    const gboolean is_ours = entry && g_strcmp0(entry->run, sv->status_file.name) == 0;
    if (item->attempt.child && !is_ours && item->entry->state == QN_JOB_RUNNING) {
        qn_item_log(sv, item, QN_LOG_INFO, "cancelled");
        item->entry->state = QN_JOB_CANCELLED;
        qn_child_stop_item(item, STOP_TO_WAIT, NULL);
    }
    if (entry) {
        item->entry->priority = entry->priority;
        item->entry->is_paused = entry->is_paused;
    }
    if (item->attempt.child || item->unrecorded)
        return TRUE;
    if (!entry)
        return FALSE;
    qn_entry_free(item->entry);
    item->entry = g_steal_pointer(&entry);
    return TRUE;
}

/* Makes items of the entries before `id`. Takes out and returns the entry of `id`, if any. */
static QnEntry *advance_to(Supervisor *sv, GPtrArray *entries, guint *next, int64_t id)
{
    while (*next < entries->len && ((const QnEntry *)entries->pdata[*next])->id <= id) {
        QnEntry *entry = g_steal_pointer(&entries->pdata[(*next)++]);
        if (entry->id == id)
            return entry;
        g_ptr_array_add(sv->items, qn_item_new(entry));
    }
    return NULL;
}

static void reload_items(Supervisor *sv)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) entries = qn_store_list(sv->store, QN_LIST_OPEN, &error);
    if (!entries || !qn_store_is_paused(sv->store, &sv->machine.is_paused, &error)) {
        qn_note_trouble(sv, &error);
        return;
    }
    g_autoptr(GPtrArray) old = g_steal_pointer(&sv->items);
    g_ptr_array_sort(old, by_id);
    sv->items = g_ptr_array_new_with_free_func((GDestroyNotify)qn_item_free);
    guint next = 0;
    for (guint i = 0; i < old->len; i++) {
        Item *item = old->pdata[i];
        if (update_item(sv, item, advance_to(sv, entries, &next, item->entry->id)))
            g_ptr_array_add(sv->items, g_steal_pointer(&old->pdata[i]));
    }
    advance_to(sv, entries, &next, G_MAXINT64);
    give_items_their_lines(sv);
    sv->items_stale = FALSE;
    qn_intake_adopt_orphans(sv);
}

/* Each job's end changes the work file, so a long file is read only now and then while there is
 * work. A worker looks for its line itself, so no job is done that the file no longer has. */
void qn_intake_update(Supervisor *sv, double passed_s)
{
    sv->lines_stale |= work_file_has_changed(sv);
    const gboolean is_busy = sv->changed || sv->running->len > 0;
    if (sv->lines_stale && !sv->trouble && (!is_busy || qn_now_s() >= sv->next_sync_s))
        sync_lines(sv, passed_s);
    if (qn_store_has_changed(sv->store)) {
        sv->items_stale = TRUE;
        sv->next_placement_s = 0; /* Any job may have been steered to the head of the queue. */
    }
    if (sv->items_stale)
        reload_items(sv);
    qn_endings_record(sv);
}
