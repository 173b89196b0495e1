#include "task/pace.h"

#include <math.h>

/* The first check comes early, so that a device that cannot do the job is soon found out. */
static const double FIRST_CHECK_S = 10;
/* Steps return before the device is done, so only many of them together show its rate. */
static const double MEMORY_S = 20;
static const double SETTLED_S = 0.5;
static const double FAR_BELOW = 5;
static const uint64_t ANOTHER_PROGRAM_BYTES = 128 << 20;

QnPace qn_pace_new(double slice_s, double checkpoint_s)
{
    return (QnPace){
        .slice_s = slice_s,
        .checkpoint_s = checkpoint_s,
        .check_after_s = fmin(FIRST_CHECK_S, checkpoint_s),
        .step_units = 1,
    };
}

void qn_pace_resume(QnPace *pace, double now_s)
{
    pace->last_check_s = now_s;
    pace->last_step_s = now_s;
}

void qn_pace_stepped(QnPace *pace, uint64_t units, double now_s)
{
    const double took_s = fmax(now_s - pace->last_step_s, 1e-6);
    const double fade = exp(-took_s / MEMORY_S);
    pace->last_step_s = now_s;
    pace->units = pace->units * fade + (double)units;
    pace->seconds = pace->seconds * fade + took_s;
    const double slice_units = pace->slice_s * pace->units / pace->seconds;
    pace->step_units = (uint64_t)fmax(1, fmin(slice_units, 2 * (double)pace->step_units));
}

/* A device that has erred gets long times between checks again only by degrees. */
void qn_pace_passed(QnPace *pace)
{
    pace->check_after_s =
        fmin(pace->failed ? 2 * pace->check_after_s : INFINITY, pace->checkpoint_s);
}

void qn_pace_failed(QnPace *pace)
{
    pace->failed = TRUE;
    pace->check_after_s = fmin(FIRST_CHECK_S, pace->check_after_s);
}

gboolean qn_pace_check_is_due(const QnPace *pace, double now_s)
{
    return now_s - pace->last_check_s >= pace->check_after_s;
}

double qn_pace_unit_s(const QnPace *pace)
{
    return pace->seconds >= SETTLED_S ? pace->seconds / pace->units : 0;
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
    const gboolean has_newcomer =
        card_usage->foreign > rate->usual_foreign + ANOTHER_PROGRAM_BYTES &&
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
    if (factor < FAR_BELOW * MAX(card_usage->holders, 1) || has_newcomer)
        rate->slow_s = 0;
    else if (!host_overloaded)
        rate->slow_s += MIN(rate->seconds, MAX(rate->patience_s / 4, window_s(rate)));
    rate->slowdown = rate->slow_s >= rate->patience_s ? factor : 0;
    rate->units = rate->seconds = 0;
    return rate->slowdown > 0 && !was_slow;
}
