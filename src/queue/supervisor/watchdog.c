/* watchdog.c: finds the jobs that have stalled, slowed down or outgrown their plan, and sees to it
 * that workers which are to end do end. */
#include <inttypes.h>

#include "base/units.h"
#include "os/os.h"
#include "queue/supervisor/private.h"

static const double LINGER_S = 3; /* How long an idle worker keeps its context. */
static const double STOP_S = 8;
static const double DYING_S = 10;
static const uint64_t SPARE_HOST_BYTES = 512 << 20;

/* The fault may lie in the context, so the worker's other jobs are saved and moved too. */
static void intervene(Item *item, Stop stop, gboolean stuck, const char *why)
{
    qn_child_stop_item(item, stop, why);
    item->attempt.stuck |= stuck;
    qn_child_retire(item->attempt.child);
}

static gboolean is_suspended(const Child *child)
{
    QnProcess process;
    return qn_process_read(child->pid, &process) && process.suspended;
}

/* A driver may take long to start or to compile. Once a worker has answered, no driver keeps it
 * silent. */
static gboolean has_stalled(const Attempt *attempt)
{
    const Child *child = attempt->child;
    const double timeout_s = attempt->heartbeat.timeout_s;
    /* At the next tick, the timeout would have passed. */
    const double limit_s = timeout_s - QN_HEARTBEAT_S;
    if (child->silent_s >= limit_s)
        return child->heard || child->silent_s >= qn_build_timeout_s(timeout_s) ||
               is_suspended(child);
    return attempt->heartbeat.idle_s > 0 &&
           attempt->heartbeat.idle_s + child->silent_s >=
               (attempt->heartbeat.compiling ? qn_build_timeout_s(timeout_s) : limit_s);
}

static char *stall_in_words(const Item *item)
{
    const Attempt *attempt = &item->attempt;
    const QnFigure time = qn_format_duration(attempt->heartbeat.timeout_s);
    if (attempt->child->silent_s > attempt->heartbeat.idle_s)
        return g_strdup_printf("stalled: its worker has stopped answering for %s%s", time.text,
                               is_suspended(attempt->child) ? ", and is suspended" : "");
    if (attempt->child->is_exec_runner)
        return g_strdup_printf("stalled: it has %s for %s",
                               item->entry->silence_s > 0 ? "printed nothing" : "been suspended",
                               time.text);
    if (attempt->heartbeat.total == 0)
        return g_strdup_printf("stalled: no progress for %s as it started", time.text);
    return g_strdup_printf("stalled: no progress for %s after %s %" PRIu64, time.text,
                           attempt->unit, attempt->heartbeat.done);
}

static void watch_item(Supervisor *sv, Item *item, double passed_s)
{
    Attempt *attempt = &item->attempt;
    const uint64_t declared = (uint64_t)item->entry->ram;
    g_autofree char *why = NULL;
    attempt->seconds += attempt->held_for ? 0 : passed_s;
    attempt->stopping_s += attempt->stop ? passed_s : 0;
    if (attempt->stuck || attempt->child->killed)
        return;
    if (has_stalled(attempt)) {
        why = stall_in_words(item);
        qn_item_log(sv, item, QN_LOG_DETAIL, "%s", why);
        /* An exec runner that answers can still end its program in good order. */
        const gboolean stuck =
            !attempt->child->is_exec_runner || attempt->child->silent_s > attempt->heartbeat.idle_s;
        intervene(item, STOP_TO_RESTART, stuck, why);
    } else if (attempt->stopping_s > STOP_S && !attempt->child->is_exec_runner) {
        intervene(item, attempt->stop, TRUE, NULL);
    } else if (attempt->heartbeat.slowdown > 0) {
        why = g_strdup_printf("it has slowed down %.0f times for no known reason",
                              attempt->heartbeat.slowdown);
        intervene(item, STOP_TO_RESTART, FALSE, why);
    } else if (attempt->child->is_exec_runner && declared &&
               attempt->heartbeat.host_bytes > declared) {
        why = g_strdup_printf("it took %s of host RAM, and --ram declared %s",
                              qn_format_size(attempt->heartbeat.host_bytes).text,
                              qn_format_size(declared).text);
        intervene(item, STOP_TO_FAIL, FALSE, why);
    }
}

/* A driver's own needs are not known, so the plans limit what a worker adds once it is at work. */
static void watch_memory(Supervisor *sv, Child *child, const GPtrArray *items)
{
    const gboolean on_host = sv->cards[qn_first_card(child->cards)].info->shares_host_memory;
    uint64_t planned = 0;
    for (guint i = 0; i < items->len; i++) {
        const QnHeartbeat *heartbeat = &((const Item *)items->pdata[i])->attempt.heartbeat;
        planned += heartbeat->host_bytes + (on_host ? heartbeat->granted_vram : 0);
        if (heartbeat->total == 0 || heartbeat->compiling) {
            child->usual_resident = 0;
            return;
        }
    }
    QnProcess process;
    if (!qn_process_read(child->pid, &process))
        return;
    if (!child->usual_resident)
        child->usual_resident = process.resident_bytes;
    if (process.resident_bytes <= child->usual_resident + 2 * planned + SPARE_HOST_BYTES)
        return;
    g_autofree char *why =
        g_strdup_printf("its worker has grown from %s to %s of host RAM, on a plan of %s",
                        qn_format_size(child->usual_resident).text,
                        qn_format_size(process.resident_bytes).text, qn_format_size(planned).text);
    for (guint i = 0; i < items->len; i++) {
        Item *item = items->pdata[i];
        item->alone = TRUE;
        intervene(item, STOP_TO_RESTART, FALSE, why);
    }
}

static void see_to_its_end(Supervisor *sv, Child *child, const GPtrArray *items)
{
    guint stuck = 0;
    for (guint i = 0; i < items->len; i++)
        stuck += ((const Item *)items->pdata[i])->attempt.stuck ? 1 : 0;
    if (items->len == 0)
        qn_channel_hang_up(child->channel);
    if (child->waited_s <= STOP_S && (items->len == 0 ? !is_suspended(child) : stuck < items->len))
        return;
    if (child->is_exec_runner && items->len > 0 && !stuck && child->silent_s < 4 * QN_HEARTBEAT_S)
        qn_cards_set_aside(sv, child->cards, "a program on it cannot be killed");
    qn_process_kill(child->pid);
    child->killed = TRUE;
    child->waited_s = 0;
}

static void watch_child(Supervisor *sv, Child *child, double passed_s)
{
    const GPtrArray *items = child->items;
    child->silent_s = items->len ? child->silent_s : 0;
    child->waited_s += child->retiring || items->len == 0 ? passed_s : 0;
    for (guint i = 0; i < items->len; i++) {
        Item *item = items->pdata[i];
        watch_item(sv, item, passed_s);
        if (child->is_exec_runner && item->attempt.stop)
            qn_child_retire(child);
    }
    if (!child->retiring && items->len == 0 && child->waited_s > LINGER_S)
        qn_child_retire(child);
    if (!child->retiring && items->len > 0 && !child->is_exec_runner)
        watch_memory(sv, child, items);
    if (child->killed && !child->given_up && child->waited_s > DYING_S) {
        /* A killed worker will never run again, so its jobs can go elsewhere. */
        child->given_up = TRUE;
        g_autofree char *why = g_strdup_printf("its worker (pid %d) cannot be killed", child->pid);
        qn_cards_set_aside(sv, child->cards, why);
        qn_ending_of_child(sv, child, (QnExit){0});
    } else if (child->retiring && !child->killed) {
        see_to_its_end(sv, child, items);
    }
}

void qn_watchdog_tick(Supervisor *sv, double passed_s)
{
    for (guint i = 0; i < sv->children->len; i++) {
        Child *child = sv->children->pdata[i];
        child->silent_s = child->just_heard ? 0 : child->silent_s + passed_s;
        child->just_heard = FALSE;
        watch_child(sv, child, passed_s);
    }
}
