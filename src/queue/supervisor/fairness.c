/* fairness.c: gives long searches and pair counts a worker each.
 *
 * In one context, a task that waits for its own kernel also waits for the other tasks' batches, so
 * one of two such tasks gets nearly all of the card. That costs short tasks nothing, and they are
 * spared a context each. Between contexts, the driver shares the time evenly. */
#include "queue/supervisor/private.h"

static const double SETTLED_S = 2; /* A rate that is younger may be that of a slow start. */
static const double LONG_S = 5;    /* With less time left, a move costs more than it gains. */

static gboolean is_long(const Attempt *attempt)
{
    const QnHeartbeat *heartbeat = &attempt->heartbeat;
    const double left_s = (double)(heartbeat->total - heartbeat->done) * heartbeat->unit_s;
    return heartbeat->often_waits && !heartbeat->is_off_card &&
           attempt->seconds - heartbeat->lead_in_s > SETTLED_S && left_s > LONG_S;
}

static guint count_staying(const Child *child)
{
    guint count = 0;
    for (guint i = 0; i < child->items->len; i++)
        count += ((const Item *)child->items->pdata[i])->attempt.stop ? 0 : 1;
    return count;
}

/* The latest jobs move, and the last one that is left keeps the worker. */
void qn_fairness_tick(Supervisor *sv)
{
    for (guint i = sv->running->len; i-- > 0;) {
        Item *item = sv->running->pdata[i];
        Child *child = item->attempt.child;
        if (child->is_private || item->attempt.stop || !is_long(&item->attempt))
            continue;
        if (count_staying(child) > 1) {
            qn_item_log(sv, item, QN_LOG_INFO,
                        "moving to a worker of its own, for an even share of the card");
            qn_child_stop_item(item, STOP_TO_WAIT, NULL);
            item->alone = TRUE;
        } else if (child->items->len == 1) {
            item->alone = child->is_private = sv->changed = TRUE;
        }
    }
}
