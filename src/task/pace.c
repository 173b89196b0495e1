#include "task/pace.h"

#include <math.h>

/* The first check comes early, so that a device that cannot do the job is soon found out. */
static const double FIRST_CHECK_S = 10;
/* Steps return before the device is done, so only many of them together show its rate. */
static const double MEMORY_S = 20;
static const double SETTLED_S = 0.5;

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

/* A device that has erred is trusted with long stretches again only by degrees. */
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
