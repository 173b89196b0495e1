#include "task/rate.h"

static const double FAR_BELOW = 5;
static const uint64_t ANOTHER_PROGRAM_BYTES = 128 << 20;

QnRate qn_rate_new(double patience_s)
{
    return (QnRate){.patience_s = patience_s};
}

static double window_s(const QnRate *rate)
{
    return CLAMP(rate->patience_s / 8, 0.5, 15);
}

gboolean qn_rate_add(QnRate *rate, uint64_t units, double seconds)
{
    rate->units += (double)units;
    rate->seconds += seconds;
    return rate->seconds >= window_s(rate);
}

double qn_rate_usual_unit_s(const QnRate *rate)
{
    return rate->usual_seconds / rate->usual_units;
}

gboolean qn_rate_judge(QnRate *rate, const QnCardUsage *card_usage, gboolean host_overloaded)
{
    const double factor =
        rate->usual_units > 0 ? rate->seconds / rate->units / qn_rate_usual_unit_s(rate) : 1;
    const gboolean has_guest = card_usage->foreign > rate->usual_foreign + ANOTHER_PROGRAM_BYTES &&
                               !card_usage->nearly_full;
    const gboolean was_slow = rate->slowdown > 0;
    if (factor < FAR_BELOW) {
        rate->usual_units += rate->units;
        rate->usual_seconds += rate->seconds;
        /* A program takes its memory before it takes the card's time. */
        rate->usual_foreign = rate->usual_units == rate->units
                                  ? card_usage->foreign
                                  : MIN(rate->usual_foreign, card_usage->foreign);
    }
    /* One long window proves little: the process may have been suspended in it. */
    if (factor < FAR_BELOW * MAX(card_usage->holders, 1) || has_guest)
        rate->slow_s = 0;
    else if (!host_overloaded)
        rate->slow_s += MIN(rate->seconds, MAX(rate->patience_s / 4, window_s(rate)));
    rate->slowdown = rate->slow_s >= rate->patience_s ? factor : 0;
    rate->units = rate->seconds = 0;
    return rate->slowdown > 0 && !was_slow;
}
