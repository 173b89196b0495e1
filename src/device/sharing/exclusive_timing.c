#include "device/sharing/exclusive_timing.h"

#include "base/units.h"
#include "device/stream_private.h"

static const double POLL_S = 0.01;
static const double LONGEST_EXCLUSIVE_S = 2;
static const double LONGEST_LINE_S = 10;
/* A task heeds a hush when its batch ends, and has one more in flight by then. */
static const double DRAINING_S = 0.25;

enum {
    GAP_POLLS = 4, /* Between two hushes, so that no task takes them for one that is too long. */
};

static QnLedger *ledger_of(const QnStream *stream)
{
    return stream->options.reservation ? qn_reservation_ledger(stream->options.reservation) : NULL;
}

gboolean qn_exclusive_timing_begin(QnStream *stream, QnExclusiveTiming *exclusive, GError **error)
{
    QnRuntime *rt = stream->device->rt;
    QnLedger *ledger = ledger_of(stream);
    *exclusive = QN_EXCLUSIVE_ALONE;
    if (!ledger || (qn_reservation_card_usage(stream->options.reservation).holders < 2 &&
                    qn_ledger_set_exclusive(ledger, TRUE)))
        return TRUE;
    *exclusive = QN_EXCLUSIVE_REFUSED;
    const double end_s = qn_now_s() + LONGEST_LINE_S;
    for (int polls_free = 0; polls_free < GAP_POLLS || !qn_ledger_set_exclusive(ledger, TRUE);) {
        if (qn_now_s() > end_s)
            return TRUE;
        if (!qn_pause(rt, POLL_S, error))
            return FALSE;
        polls_free = qn_ledger_is_exclusive(ledger) ? 0 : polls_free + 1;
    }
    *exclusive = QN_EXCLUSIVE_GRANTED;
    return qn_pause(rt, DRAINING_S, error);
}

void qn_exclusive_timing_end(QnStream *stream)
{
    if (ledger_of(stream))
        qn_ledger_set_exclusive(ledger_of(stream), FALSE);
}

gboolean qn_exclusive_timing_heed(QnStream *stream)
{
    const QnLedger *ledger = ledger_of(stream);
    gboolean paused = FALSE;
    while (ledger && qn_ledger_is_exclusive(ledger)) {
        const double start_s = qn_now_s();
        if (stream->held_back_s >= LONGEST_EXCLUSIVE_S ||
            !qn_pause(stream->device->rt, POLL_S, NULL))
            return paused;
        stream->held_back_s += POLL_S;
        stream->paused_s += qn_now_s() - start_s;
        paused = TRUE;
    }
    stream->held_back_s = 0;
    return paused;
}
