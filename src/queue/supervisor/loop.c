/* loop.c: the supervisor from its start to its end. */
#include "os/os.h"
#include "queue/supervisor/private.h"

static const double TICK_S = 0.25;
static const double SLOW_TICK_S = 1;
static const double STORE_PATIENCE_S = 1;
static const double TROUBLE_S = 2;
static const double LONGEST_PASS_GAP_S = 60;

enum {
    BUSY_TRIES = 3, /* A killed run's worker holds its job for a moment longer. */
    FINISHING_US = 5 * G_USEC_PER_SEC, /* What a stop leaves to the commands of --on-finish. */
};

/* The gap has a limit, since a pass may have been held up by a lock, a disk or a suspension. */
double qn_next_whole_pass_s(double start_s, size_t count)
{
    const double now_s = qn_now_s();
    return count > QN_LONG_QUEUE ? now_s + MIN(99 * (now_s - start_s), LONGEST_PASS_GAP_S) : 0;
}

void qn_note_trouble(Supervisor *sv, GError **error)
{
    if (g_strcmp0(sv->last_trouble, (*error)->message) != 0 &&
        (sv->how->watch || sv->running->len > 0 || qn_error_is(*error, QN_ERROR_BUSY)))
        qn_log(sv->rt, QN_LOG_WARNING, "%s; no job starts until that is mended", (*error)->message);
    qn_entry_set(&sv->last_trouble, (*error)->message);
    if (!sv->trouble || qn_error_is(sv->trouble, QN_ERROR_BUSY)) {
        g_clear_error(&sv->trouble);
        sv->trouble = g_steal_pointer(error);
    }
    g_clear_error(error);
    sv->trouble_s = qn_now_s();
    sv->reasons_stale = TRUE;
}

static gboolean is_left_to_another(const Item *item)
{
    return item->busy && item->entry->kind == QN_KIND_LINE && item->tries >= BUSY_TRIES;
}

static gboolean has_no_card(const Item *item)
{
    return !item->busy && (item->verdict.for_good || item->verdict.limit == QN_LIMIT_CARDS);
}

/* A prerequisite that waits is work of its own, if this run can do it. */
static gboolean waits_for_waiting_jobs(const Item *item)
{
    const GArray *after = item->entry->after;
    for (guint i = 0; after && i < after->len; i++) {
        if (g_array_index(after, QnPrerequisite, i).is_running)
            return FALSE;
    }
    return after != NULL;
}

static gboolean has_work(const Supervisor *sv)
{
    for (guint i = 0; i < sv->items->len; i++) {
        const Item *item = sv->items->pdata[i];
        if (item->unrecorded || (qn_item_is_waiting(item) && !is_left_to_another(item) &&
                                 !has_no_card(item) && !waits_for_waiting_jobs(item)))
            return TRUE;
    }
    return sv->lines_stale || sv->items_stale || sv->placed_head_only;
}

static gboolean is_over(const Supervisor *sv)
{
    if (sv->running->len > 0)
        return FALSE;
    if (qn_stop_wanted(sv->rt))
        return !sv->finished.head || g_get_monotonic_time() - sv->rt->stop_wanted_us > FINISHING_US;
    if (sv->how->watch || sv->finished.head)
        return FALSE;
    return sv->trouble ? !qn_error_is(sv->trouble, QN_ERROR_BUSY) : !sv->changed && !has_work(sv);
}

static void handle_signals(Supervisor *sv)
{
    for (guint i = 0; qn_stop_wanted(sv->rt) && i < sv->children->len; i++)
        qn_child_retire(sv->children->pdata[i]);
    if (*sv->how->hangups == sv->hangups_seen)
        return;
    sv->hangups_seen = *sv->how->hangups;
    g_autoptr(GError) error = NULL;
    if (qn_settings_read(sv, &error)) {
        qn_log(sv->rt, QN_LOG_INFO, "read " QN_APP_CONFIG_FILE " again");
        qn_settings_check_apps(sv);
    } else {
        qn_log(sv->rt, QN_LOG_WARNING, "%s; the settings stay as they were", error->message);
    }
    qn_cards_restore(sv, TRUE);
}

static void tick_slowly(Supervisor *sv, double passed_s)
{
    if (!sv->fatal && !qn_store_is_in_place(sv->store, &sv->fatal))
        qn_stop_request(sv->rt);
    qn_intake_adopt_orphans(sv);
    qn_cards_restore(sv, FALSE);
    qn_cards_watch_heat(sv);
    if (sv->items->len > 0 && qn_cards_refresh(sv))
        sv->changed = TRUE;
    qn_cards_keep_places(sv);
    qn_learning_measure(sv, passed_s);
}

static gboolean retry_is_due(const Supervisor *sv, double from_s, double to_s)
{
    for (guint i = 0; i < sv->items->len; i++) {
        const Item *item = sv->items->pdata[i];
        if (item->retry_s > from_s && item->retry_s <= to_s)
            return TRUE;
    }
    return FALSE;
}

/* Time is added up from short ticks, so that a suspended machine is not taken for a stall. */
static gboolean loop(Supervisor *sv, GError **error)
{
    double slow_s = 0;
    for (double last_s = qn_now_s();;) {
        const double now_s = qn_now_s();
        const double passed_s = MIN(now_s - last_s, 2 * TICK_S);
        sv->changed |= retry_is_due(sv, last_s, now_s);
        last_s = now_s;
        handle_signals(sv);
        qn_watchdog_tick(sv, passed_s);
        qn_fairness_tick(sv);
        qn_learning_tick(sv, passed_s);
        if ((slow_s += passed_s) >= SLOW_TICK_S) {
            tick_slowly(sv, slow_s);
            slow_s = 0;
        }
        if (sv->trouble && now_s - sv->trouble_s > TROUBLE_S) {
            g_clear_error(&sv->trouble);
            sv->changed = TRUE;
        }
        qn_endings_record(sv);
        if (!qn_stop_wanted(sv->rt)) {
            qn_intake_update(sv, passed_s);
            if ((sv->items->len > 0 || sv->how->watch) && !qn_cards_open(sv, error))
                return FALSE;
            qn_dispatch(sv);
        }
        qn_on_finish_tick(sv);
        qn_publish(sv);
        qn_service_report(&sv->service, sv->rt, sv->running->len,
                          sv->items->len - MIN(sv->running->len, sv->items->len));
        if (is_over(sv))
            return TRUE;
        qn_children_listen(sv, sv->changed && !sv->trouble && !qn_stop_wanted(sv->rt) ? 0 : TICK_S);
    }
}

static void dismiss_children(Supervisor *sv)
{
    for (gboolean any = TRUE; any;) {
        any = FALSE;
        for (guint i = 0; i < sv->children->len; i++) {
            Child *child = sv->children->pdata[i];
            qn_child_retire(child);
            any |= !child->given_up;
        }
        const double start_s = qn_now_s();
        qn_watchdog_tick(sv, 0);
        qn_children_listen(sv, any ? TICK_S : 0);
        qn_watchdog_tick(sv, MIN(qn_now_s() - start_s, 2 * TICK_S));
    }
}

/* Says why the waiting jobs are left, also to a later `quern status`. */
static gboolean count_what_is_left(Supervisor *sv, GError **error)
{
    unsigned for_want_of_cards = 0;
    const gboolean storing = qn_store_begin(sv->store, NULL);
    for (guint i = 0; i < sv->items->len; i++) {
        Item *item = sv->items->pdata[i];
        if (!qn_item_is_waiting(item)) {
            sv->totals->left++;
            continue;
        }
        g_autofree char *reason = qn_item_reason(sv, item);
        qn_entry_set(&item->entry->reason, reason);
        if (storing)
            qn_store_update(sv->store, item->entry, QN_JOB_WAITING, NULL, NULL);
        if (item->line.number)
            qn_intake_leave_line(sv, item->line, item->entry->command,
                                 item->busy ? QN_LOG_INFO : QN_LOG_WARNING, reason);
        else
            qn_log(sv->rt, QN_LOG_WARNING, "%s is left waiting: %s", item->name, reason);
        const gboolean is_others = item->busy || item->entry->after;
        if (is_others)
            sv->totals->left++;
        else
            sv->totals->unplaced++;
        if (!is_others && !item->verdict.for_good)
            for_want_of_cards++;
    }
    if (storing)
        qn_store_end(sv->store, TRUE, NULL);
    if (for_want_of_cards)
        return qn_fail(error, QN_ERROR_DEVICE,
                       "%u done, %u failed, and %u left waiting for a device that is set aside; "
                       "check its temperature, clocks and driver",
                       sv->totals->done, sv->totals->failed, for_want_of_cards);
    return TRUE;
}

static gboolean conclude(Supervisor *sv, GError **error)
{
    if (sv->fatal)
        return qn_fail_with(error, &sv->fatal);
    if (sv->trouble && !qn_error_is(sv->trouble, QN_ERROR_BUSY))
        return qn_fail_with(error, &sv->trouble);
    if (qn_stop_wanted(sv->rt))
        return qn_fail(error, QN_ERROR_STOPPED,
                       "stopped after %u done; `quern run` goes on from here", sv->totals->done);
    return count_what_is_left(sv, error) &&
           (!sv->bad_work_file || qn_fail_with(error, &sv->bad_work_file));
}

static void supervisor_clear(Supervisor *sv)
{
    qn_on_finish_abandon(sv);
    g_strfreev(sv->environment);
    g_ptr_array_unref(sv->children);
    g_array_unref(sv->inherited);
    g_ptr_array_unref(sv->running);
    g_ptr_array_unref(sv->items);
    g_hash_table_unref(sv->profiles);
    g_clear_pointer(&sv->throughput, g_ptr_array_unref);
    g_clear_pointer(&sv->exclusions, g_array_unref);
    qn_cards_close(sv);
    g_hash_table_unref(sv->line_of);
    g_hash_table_unref(sv->left_lines);
    g_array_unref(sv->demands);
    g_bytes_unref(sv->reasons);
    g_clear_error(&sv->bad_work_file);
    g_clear_error(&sv->trouble);
    g_clear_error(&sv->fatal);
    g_free(sv->last_trouble);
    g_free(sv->work_stamp);
    qn_app_config_free(sv->config);
    qn_status_file_clear(&sv->status_file);
    qn_store_free(sv->store);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Supervisor, supervisor_clear)

gboolean qn_supervise(const QnSupervision *how, QnTotals *totals, GError **error)
{
    *totals = (QnTotals){0};
    g_auto(Supervisor) sv = {
        .how = how,
        .folder = how->folder,
        .rt = how->folder->rt,
        .totals = totals,
        .machine = how->machine,
        .environment = g_get_environ(),
        .line_of = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .left_lines = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .profiles =
            g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)qn_profile_free),
        .items = g_ptr_array_new_with_free_func((GDestroyNotify)qn_item_free),
        .running = g_ptr_array_new(),
        .children = g_ptr_array_new_with_free_func((GDestroyNotify)qn_child_free),
        .inherited = qn_process_descendants(qn_process_id()),
        .oom_kills = qn_host_oom_kills(),
        .demands = g_array_new(FALSE, FALSE, sizeof(QnDemand)),
        .reasons = g_bytes_new_static("[]", 2),
    };
    qn_process_adopt_orphans(); /* A killed worker's processes are the supervisor's to bury. */
    if (!qn_settings_read(&sv, error) ||
        !(sv.store = qn_store_open(sv.folder, QN_STORE_CREATE, error)) ||
        !qn_status_file_make(&sv.status_file, sv.folder, error) || !qn_intake_begin(&sv, error))
        return FALSE;
    qn_store_set_patience(sv.store, STORE_PATIENCE_S);
    if (!loop(&sv, error))
        return FALSE;
    dismiss_children(&sv);
    return conclude(&sv, error);
}
