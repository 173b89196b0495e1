/* endings.c: what becomes of a job when an attempt at it ends, in any way. */
#include "base/units.h"
#include "os/os.h"
#include "queue/environment.h"
#include "queue/supervisor/private.h"
#include "run/journal.h"

/* A job that ran for this long before a fault has its earlier restarts forgotten. */
static const double FORGIVEN_S = 3600;
static const double FIRST_RETRY_S = 0.25;
static const double LAST_RETRY_S = 10;

enum {
    MAX_RESTARTS = 3,
    MAX_KILLS = 50, /* A kill from outside is not the job's fault, but retries must end. */
};

/* Parts the job from its worker. The store learns the new state in qn_endings_record. */
static void settle(Supervisor *sv, Item *item, QnJobState state, const char *reason)
{
    QnEntry *entry = item->entry;
    Attempt *attempt = &item->attempt;
    if (attempt->child) {
        attempt->child->usual_resident = 0;
        attempt->child->retiring |= attempt->child->is_exec_runner || attempt->child->is_private;
        entry->seconds += attempt->seconds;
        entry->rollbacks = MAX(entry->rollbacks, (int64_t)attempt->heartbeat.rollbacks);
        g_ptr_array_remove(sv->running, item);
        g_ptr_array_remove(attempt->child->items, item);
    }
    item->stored_state = entry->state;
    if (entry->state != QN_JOB_CANCELLED || state == QN_JOB_DONE)
        entry->state = state;
    qn_entry_set(&entry->reason, reason);
    qn_entry_set(&entry->run, NULL);
    qn_attempt_clear(attempt);
    item->unrecorded = sv->has_unrecorded = sv->changed = TRUE;
}

void qn_ending_requeue(Supervisor *sv, Item *item)
{
    settle(sv, item, QN_JOB_WAITING, NULL);
}

void qn_ending_fail(Supervisor *sv, Item *item, QnStatus status, const char *reason)
{
    QnTotals *totals = sv->totals;
    if (item->entry->state != QN_JOB_CANCELLED) {
        const gboolean of_device = status == QN_STATUS_DEVICE || status == QN_STATUS_NO_DEVICE;
        const gboolean alike = totals->failed++ == 0 || status == totals->failure;
        totals->failure = item->line.number && of_device && alike ? status : QN_STATUS_FAILED;
        qn_item_log(sv, item, item->line.number ? QN_LOG_DETAIL : QN_LOG_WARNING, "failed: %s",
                    reason);
        if (item->line.number)
            qn_intake_leave_line(sv, item->line, item->entry->command, QN_LOG_WARNING, reason);
    }
    settle(sv, item, QN_JOB_FAILED, reason);
}

/* Trying again */

/* Has a job wait after a start that came to nothing. */
static void postpone(Supervisor *sv, Item *item, gboolean busy, const char *wait_reason)
{
    if (item->tries++ == 0 && !busy)
        qn_item_log(sv, item, QN_LOG_DETAIL, "%s", wait_reason);
    item->busy = busy;
    item->retry_s = qn_now_s() + MIN(FIRST_RETRY_S * (1 << MIN(item->tries - 1, 8)), LAST_RETRY_S);
    item->ticket = item->ticket || busy ? item->ticket : qn_ticket_now();
    qn_entry_set(&item->wait_reason, wait_reason);
    qn_ending_requeue(sv, item);
}

/* TRUE if the job has another card to go to. */
static gboolean avoid_card(const Supervisor *sv, Item *item)
{
    const QnCardSet cards = item->attempt.child->cards;
    item->avoided |= cards;
    return cards && (qn_item_allowed(item) & qn_cards_usable(sv) & ~item->avoided);
}

/* Nothing is known of why a program fails. */
static void blame_card(Supervisor *sv, const Item *item)
{
    if (item->entry->kind != QN_KIND_PROGRAM)
        qn_card_count_failed_job(sv, qn_first_card(item->attempt.child->cards), item);
}

static void move_or_fail(Supervisor *sv, Item *item, QnStatus status, const char *reason)
{
    if (status == QN_STATUS_DEVICE) {
        blame_card(sv, item);
    } else {
        item->unfit |= item->attempt.child->cards;
        qn_entry_set(&item->wait_reason, reason);
    }
    if (!avoid_card(sv, item) && !(status != QN_STATUS_DEVICE && qn_item_has_prospects(sv, item))) {
        qn_ending_fail(sv, item, status, reason);
        return;
    }
    qn_item_log(sv, item, QN_LOG_WARNING, "%s; it is left to another device", reason);
    qn_ending_requeue(sv, item);
}

/* The last try is on another card, if there is one. */
static void restart(Supervisor *sv, Item *item, const char *why)
{
    QnEntry *entry = item->entry;
    if (item->attempt.seconds > FORGIVEN_S && item->attempt.heartbeat.stretches > 1)
        entry->restarts = 0;
    if (entry->restarts >= MAX_RESTARTS) {
        g_autofree char *reason = g_strdup_printf("%s, after %d restarts", why, MAX_RESTARTS);
        blame_card(sv, item);
        qn_ending_fail(sv, item, QN_STATUS_DEVICE, reason);
        return;
    }
    if (++entry->restarts == MAX_RESTARTS && avoid_card(sv, item))
        blame_card(sv, item);
    qn_item_log(sv, item, QN_LOG_WARNING, "%s; restart %d of %d, from %s", why,
                (int)entry->restarts, MAX_RESTARTS,
                entry->task ? "its last checkpoint" : "the beginning");
    qn_ending_requeue(sv, item);
}

/* For a job that was told to stop, and has ended one way or another. */
static void end_as_told(Supervisor *sv, Item *item)
{
    g_autofree char *why = g_strdup(item->attempt.why);
    if (item->attempt.stop == STOP_TO_RESTART)
        restart(sv, item, why);
    else if (item->attempt.stop == STOP_TO_FAIL)
        qn_ending_fail(sv, item, QN_STATUS_FAILED, why);
    else
        qn_ending_requeue(sv, item);
}

/* What a worker reports */

static void end_well(Supervisor *sv, Item *item)
{
    const QnCardSet cards = item->attempt.child->cards;
    if (cards && item->entry->kind != QN_KIND_PROGRAM)
        g_hash_table_remove_all(sv->cards[qn_first_card(cards)].failed_jobs);
    qn_learning_from_job(sv, item);
    /* A task is done by its receipt alone. If it has no receipt, its line has gone. */
    settle(sv, item, item->entry->kind == QN_KIND_PROGRAM ? QN_JOB_DONE : QN_JOB_WAITING, NULL);
}

static void end_in_error(Supervisor *sv, Item *item, GError **error)
{
    const char *message = (*error)->message;
    switch ((QnErrorCode)(*error)->code) {
    case QN_ERROR_STOPPED:
        if (!item->attempt.stop) /* Its worker has had a signal, and is leaving. */
            qn_child_retire(item->attempt.child);
        if (item->entry->task)
            qn_item_write_log(sv, item, QN_LOG_INFO, message);
        end_as_told(sv, item);
        return;
    case QN_ERROR_BUSY:
        postpone(sv, item, TRUE, message);
        return;
    case QN_ERROR_WRITE:
        /* The message may hold the only copy of a result. */
        qn_item_log(sv, item, QN_LOG_WARNING, "%s", message);
        qn_entry_set(&sv->last_trouble, message);
        qn_ending_requeue(sv, item);
        qn_note_trouble(sv, error);
        return;
    case QN_ERROR_HUNG:
        qn_child_retire(item->attempt.child);
        restart(sv, item, message);
        return;
    case QN_ERROR_NO_DEVICE:
    case QN_ERROR_NO_FIT:
    case QN_ERROR_DEVICE:
    case QN_ERROR_REFUSED:
    case QN_ERROR_CHECK:
        move_or_fail(sv, item, qn_error_status(*error), message);
        return;
    default:
        qn_ending_fail(sv, item, qn_error_status(*error), message);
    }
}

void qn_ending_report(Supervisor *sv, Item *item, const QnEnd *end, const char *reason)
{
    const gboolean is_busy = end->kind == QN_END_ERROR && end->code == QN_ERROR_BUSY;
    if (end->kind != QN_END_NO_ROOM && !is_busy) {
        item->tries = 0;
        item->busy = FALSE;
        item->ticket = 0;
        qn_entry_set(&item->wait_reason, NULL);
    }
    g_autoptr(GError) error = NULL;
    switch (end->kind) {
    case QN_END_DONE:
        end_well(sv, item);
        return;
    case QN_END_NO_ROOM:
        postpone(sv, item, FALSE,
                 item->attempt.wait && *item->attempt.wait ? item->attempt.wait : reason);
        return;
    case QN_END_FAILED:
        qn_ending_fail(sv, item, QN_STATUS_FAILED, reason);
        return;
    case QN_END_FAULT:
        restart(sv, item, reason);
        return;
    case QN_END_ERROR:
        qn_error_set(&error, end->code, "%s", reason);
        end_in_error(sv, item, &error);
        return;
    }
}

/* A worker's death */

/* What went wrong with a worker; NULL if it was only ended from outside. */
static char *fault_of(Supervisor *sv, QnExit end)
{
    const uint64_t oom_kills = sv->oom_kills;
    sv->oom_kills = qn_host_oom_kills();
    if (!end.signal)
        return end.status == 0 || end.status > QN_STATUS_SIGNAL
                   ? NULL
                   : g_strdup_printf("its worker ended with status %d", end.status);
    if (end.signal != QN_SIGNAL_KILL)
        return g_strdup_printf("its worker crashed (%s)", g_strsignal(end.signal));
    return sv->oom_kills > oom_kills ? g_strdup("its worker was killed for lack of host memory")
                                     : NULL;
}

static void end_by_kill(Supervisor *sv, Item *item)
{
    item->kills = item->attempt.heartbeat.stretches > 1 ? 1 : item->kills + 1;
    if (item->kills >= MAX_KILLS) {
        qn_ending_fail(sv, item, QN_STATUS_FAILED, "its worker keeps being killed");
        return;
    }
    qn_item_log(sv, item, QN_LOG_WARNING, "its worker was killed; it will start again");
    qn_ending_requeue(sv, item);
}

void qn_ending_of_child(Supervisor *sv, Child *child, QnExit end)
{
    g_autofree char *fault = child->killed ? NULL : fault_of(sv, end);
    for (guint i = child->items->len; i-- > 0;) {
        Item *item = child->items->pdata[i];
        if (child->is_exec_runner)
            qn_children_kill_strays(sv);
        if (child->given_up)
            qn_lock_break(sv->folder, item->entry->task ? item->entry->task : item->entry->token);
        item->alone |= fault != NULL;
        if (item->attempt.stop || child->killed)
            end_as_told(sv, item);
        else if (fault)
            restart(sv, item, fault);
        else
            end_by_kill(sv, item);
    }
}

/* Recording */

/* Tells the job's dependants and --on-finish of the state that the store now has. */
static void make_known(Supervisor *sv, const Item *item)
{
    for (guint i = 0; i < sv->items->len; i++) {
        Item *other = sv->items->pdata[i];
        if (!other->entry->after)
            continue;
        qn_entry_follow(other->entry, item->entry);
        other->is_in_head |= !other->entry->after;
    }
    if (item->entry->state == QN_JOB_DONE || item->entry->state == QN_JOB_FAILED)
        qn_on_finish_add(sv, item);
}

static gboolean record_done(Supervisor *sv, Item *item, QnReport *report, GError **error)
{
    QnEntry *entry = item->entry;
    g_autoptr(json_t) object = report->result ? qn_report_object(report) : NULL;
    if (object) {
        entry->rollbacks = json_integer_value(json_object_get(object, "rollbacks"));
    } else {
        g_autofree char *command = g_utf8_make_valid(entry->command, -1);
        report->summary = g_strdup_printf("%s is done after %s: %s", item->name,
                                          qn_format_duration(entry->seconds).text, command);
    }
    entry->state = QN_JOB_DONE;
    qn_entry_set(&entry->reason, object ? report->summary : NULL);
    if (!qn_store_finish(sv->store, entry, object, error))
        return FALSE;
    qn_item_log(sv, item, QN_LOG_DETAIL, "done");
    if (entry->has_environment)
        qn_job_environment_remove(sv->folder, entry->token);
    make_known(sv, item);
    sv->how->done(sv->how->user, entry->id, report);
    sv->totals->done++;
    g_clear_pointer(&sv->last_trouble, g_free);
    g_autoptr(GError) failure = NULL;
    if (!qn_receipt_remove(sv->folder, entry->token, &failure)) /* The next run removes it. */
        qn_note_trouble(sv, &failure);
    return TRUE;
}

static gboolean record(Supervisor *sv, Item *item, GError **error)
{
    QnEntry *entry = item->entry;
    g_auto(QnReport) report = {0};
    if (qn_receipt_read(sv->folder, entry->token, &report) || entry->state == QN_JOB_DONE)
        return record_done(sv, item, &report, error);
    gboolean saved = FALSE;
    if (!qn_store_update(sv->store, entry, item->stored_state, &saved, error))
        return FALSE;
    sv->items_stale |= !saved;
    if (saved)
        make_known(sv, item);
    return TRUE;
}

void qn_endings_record(Supervisor *sv)
{
    if (!sv->has_unrecorded || (sv->trouble && qn_error_is(sv->trouble, QN_ERROR_BUSY)))
        return;
    for (guint i = 0; i < sv->items->len; i++) {
        Item *item = sv->items->pdata[i];
        g_autoptr(GError) error = NULL;
        if (!item->unrecorded)
            continue;
        if (!record(sv, item, &error)) {
            qn_note_trouble(sv, &error);
            return;
        }
        item->unrecorded = FALSE;
        sv->changed = TRUE;
        sv->lines_stale |= item->entry->kind == QN_KIND_LINE;
        if (item->entry->state == QN_JOB_WAITING) /* Its line may have gone. */
            sv->next_sync_s = 0;
        if (item->entry->state != QN_JOB_WAITING)
            g_ptr_array_remove_index(sv->items, i--);
    }
    sv->has_unrecorded = FALSE;
}
