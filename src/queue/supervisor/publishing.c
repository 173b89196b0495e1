/* publishing.c: what the supervisor shows of itself: its status file, and the progress bar. */
#include "queue/supervisor/private.h"

static const double PUBLISH_S = 1;
static const double AFTER_CHANGE_S = 0.2;
static const double TURN_S = 3; /* How long each running job has the one progress bar. */

static gboolean wait_alike(const Item *a, const Item *b)
{
    const QnVerdict *x = &a->verdict;
    const QnVerdict *y = &b->verdict;
    return x->limit && x->limit == y->limit && x->card == y->card && x->need == y->need &&
           x->used == y->used && x->most == y->most && x->older == y->older && !a->entry->after &&
           !b->entry->after && a->entry->priority == b->entry->priority &&
           a->entry->is_paused == b->entry->is_paused && a->profile == b->profile &&
           a->wanted == b->wanted && a->wanted && !a->unfit && !b->unfit;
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
    static const char *const stages[] = {"starting", "waiting", "working",
                                         "checking", "working", "suspended"};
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
    const char *reason = heartbeat->stage == QN_STAGE_WAITING     ? attempt->wait
                         : heartbeat->stage == QN_STAGE_SUSPENDED ? attempt->held_for
                                                                  : attempt->why;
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
        json_object_set_new(card, "too_hot", json_boolean(sv->limits[i].is_hot));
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
void qn_publish(Supervisor *sv)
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
