#include "device/sharing/exclusive_timing.h"

#include "base/units.h"
#include "device/stream_private.h"

static const double POLL_S = 0.01;
static const double LONGEST_HUSH_S = 2;
static const double LONGEST_LINE_S = 10;
/* A task heeds a hush when its batch ends, and has one more in flight by then. */
static const double DRAINING_S = 0.25;

enum {
    GAP_POLLS = 4, /* Between two hushes, so that no task takes them for one that is too long. */
};

static QnLedger *ledger_of(const QnQueue *queue)
{
    return queue->options.seat ? qn_seat_ledger(queue->options.seat) : NULL;
}

gboolean qn_hush_begin(QnQueue *queue, QnHush *hush, GError **error)
{
    QnRuntime *rt = queue->device->rt;
    QnLedger *ledger = ledger_of(queue);
    *hush = QN_HUSH_ALONE;
    if (!ledger ||
        (qn_seat_company(queue->options.seat).holders < 2 && qn_ledger_hush(ledger, TRUE)))
        return TRUE;
    *hush = QN_HUSH_REFUSED;
    const double end_s = qn_now_s() + LONGEST_LINE_S;
    for (int polls_free = 0; polls_free < GAP_POLLS || !qn_ledger_hush(ledger, TRUE);) {
        if (qn_now_s() > end_s)
            return TRUE;
        if (!qn_pause(rt, POLL_S, error))
            return FALSE;
        polls_free = qn_ledger_is_hushed(ledger) ? 0 : polls_free + 1;
    }
    *hush = QN_HUSH_GRANTED;
    return qn_pause(rt, DRAINING_S, error);
}

void qn_hush_end(QnQueue *queue)
{
    if (ledger_of(queue))
        qn_ledger_hush(ledger_of(queue), FALSE);
}

gboolean qn_hush_heed(QnQueue *queue)
{
    const QnLedger *ledger = ledger_of(queue);
    gboolean paused = FALSE;
    while (ledger && qn_ledger_is_hushed(ledger)) {
        const double start_s = qn_now_s();
        if (queue->hushed_s >= LONGEST_HUSH_S || !qn_pause(queue->device->rt, POLL_S, NULL))
            return paused;
        queue->hushed_s += POLL_S;
        queue->paused_s += qn_now_s() - start_s;
        paused = TRUE;
    }
    queue->hushed_s = 0;
    return paused;
}
