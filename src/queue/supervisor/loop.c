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
};

static const double PUBLISH_S = 1;
static const double AFTER_CHANGE_S = 0.2;
static const double TURN_S = 3; /* How long each running job has the one progress bar. */

static gboolean wait_alike(const Item *a, const Item *b)
{
    const QnVerdict *x = &a->verdict;
    const QnVerdict *y = &b->verdict;
    return x->limit && x->limit == y->limit && x->card == y->card && x->need == y->need &&
           x->used == y->used && x->most == y->most && x->older == y->older &&
           a->profile == b->profile && a->wanted == b->wanted && a->wanted && !a->unfit &&
           !b->unfit;
}

/* Lists [first id, last id, reason, whether the reason is for good] for each range of waiting jobs
 * that have one reason. */
static GBytes *list_reasons(const Supervisor *sv)
{
    g_autoptr(json_t) ranges = json_array();
    json_t *range = NULL;
    const Item *last = NULL;
    for (guint i = 0; i < sv->items->len; i++) {
        const Item *item = sv->items->pdata[i];
        if (item->entry->state != QN_JOB_WAITING)
            continue;
        const json_int_t id = item->entry->id;
        g_autofree char *reason = last && wait_alike(last, item) ? NULL : qn_item_reason(sv, item);
        if (reason && g_strcmp0(reason, json_string_value(json_array_get(range, 2))) != 0) {
            range = qn_json_pack("[I I o b]", id, id, qn_json_text(reason), item->verdict.for_good);
            json_array_append_new(ranges, range);
        }
        json_integer_set(json_array_get(range, 1), id);
        last = item;
    }
    char *text = qn_json_line(ranges);
    return g_bytes_new_take(text, strlen(text));
}

static const char *activity_of(const Attempt *attempt)
{
    static const char *const stages[] = {"starting", "waiting", "working", "checking", "working"};
    if (attempt->stop)
        return "stopping";
    return attempt->heartbeat.compiling ? "compiling" : stages[attempt->heartbeat.stage];
}

static json_t *describe_attempt(const Attempt *attempt)
{
    const QnHeartbeat *heartbeat = &attempt->heartbeat;
    json_t *job = qn_json_pack("{ss si sf sI sI}", "activity", activity_of(attempt), "pid",
                               attempt->child->pid, "seconds", attempt->seconds, "rollbacks",
                               (json_int_t)heartbeat->rollbacks, "vram_bytes",
                               (json_int_t)heartbeat->granted_vram);
    if (heartbeat->total)
        json_object_update_new(job,
                               qn_json_pack("{sI sI ss sf}", "done", (json_int_t)heartbeat->done,
                                            "total", (json_int_t)heartbeat->total, "unit",
                                            attempt->unit, "seconds_per_unit", heartbeat->unit_s));
    const char *reason = heartbeat->stage == QN_STAGE_WAITING ? attempt->wait : attempt->why;
    if (reason)
        json_object_set_new(job, "reason", qn_json_text(reason));
    return job;
}

static json_t *describe_run(const Supervisor *sv)
{
    json_t *cards = json_array();
    for (size_t i = 0; i < sv->machine.n_cards; i++) {
        json_t *card = qn_card_monitor_describe(sv->cards[i].monitor);
        json_object_set_new(card, "set_aside",
                            sv->cards[i].set_aside ? qn_json_text(sv->cards[i].set_aside)
                                                   : json_null());
        json_array_append_new(cards, card);
    }
    json_t *jobs = json_object();
    for (guint i = 0; i < sv->running->len; i++) {
        const Item *item = sv->running->pdata[i];
        json_object_set_new(jobs, item->entry->token, describe_attempt(&item->attempt));
    }
    return qn_json_pack("{si sf so so so?}", "pid", qn_process_id(), "placement_seconds",
                        sv->placement_s, "devices", cards, "jobs", jobs, "trouble",
                        sv->trouble ? qn_json_text(sv->trouble->message) : NULL);
}

static void show_progress(const Supervisor *sv)
{
    if (sv->running->len == 0)
        return;
    const Item *item = sv->running->pdata[(uint64_t)(qn_now_s() / TURN_S) % sv->running->len];
    const QnHeartbeat *heartbeat = &item->attempt.heartbeat;
    const QnProgress progress = {.job = item->entry->task,
                                 .unit = item->attempt.unit,
                                 .done = heartbeat->done,
                                 .total = heartbeat->total,
                                 .unit_s = heartbeat->unit_s};
    if (heartbeat->total)
        sv->how->progress(sv->how->user, &progress);
}

/* The reasons need the place of every job, so the old reasons stay until a whole pass is done. */
static void publish(Supervisor *sv)
{
    show_progress(sv);
    const gboolean has_new_reasons = sv->reasons_stale && !sv->placed_head_only;
    if (sv->changed ||
        qn_now_s() - sv->published_s < (has_new_reasons ? AFTER_CHANGE_S : PUBLISH_S))
        return;
    sv->published_s = qn_now_s();
    if (has_new_reasons) {
        g_bytes_unref(sv->reasons);
        sv->reasons = list_reasons(sv);
        sv->reasons_stale = FALSE;
    }
    g_autoptr(json_t) run = describe_run(sv);
    qn_status_file_write(&sv->status_file, run, sv->reasons);
}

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

static gboolean has_work(const Supervisor *sv)
{
    for (guint i = 0; i < sv->items->len; i++) {
        const Item *item = sv->items->pdata[i];
        if (item->unrecorded ||
            (qn_item_is_waiting(item) && !is_left_to_another(item) && !has_no_card(item)))
            return TRUE;
    }
    return sv->lines_stale || sv->items_stale || sv->placed_head_only;
}

static gboolean is_over(const Supervisor *sv)
{
    if (sv->running->len > 0)
        return FALSE;
    if (qn_stop_wanted(sv->rt))
        return TRUE;
    if (sv->how->watch)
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
        publish(sv);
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
        if (item->busy)
            sv->totals->left++;
        else
            sv->totals->unplaced++;
        if (!item->busy && !item->verdict.for_good)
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
    if (!qn_settings_read(&sv, error) || !(sv.store = qn_store_open(sv.folder, TRUE, error)) ||
        !qn_status_file_make(&sv.status_file, sv.folder, error) || !qn_intake_begin(&sv, error))
        return FALSE;
    qn_store_set_patience(sv.store, STORE_PATIENCE_S);
    if (!loop(&sv, error))
        return FALSE;
    dismiss_children(&sv);
    return conclude(&sv, error);
}
