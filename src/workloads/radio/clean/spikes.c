#include "workloads/radio/clean/spikes.h"

#include <math.h>

#include "workloads/radio/clean/robust.h"

/* A lit spike is not noise, and is not one of a spike that all channels have. */
static const float LIT = 6.5F;
static const float ABOVE_OTHERS = 1.5F;
static const float STEADY = 5;  /* The least slope, in units of its error. */
static const float ON_LINE = 3; /* In deviations of the times about the line. */

enum {
    LEAST_RUN = 4,
    GAP_SHARE = 64, /* A run goes on over two dark rows, or over this share of the band. */
};

typedef struct {
    QnSpike **spikes;
    uint32_t count;
    float *scratch;
} Run;

/* The spikes of a run come at `start` + `slope` * row, give or take `scatter`. */
typedef struct {
    float start, slope, scatter;
} Line;

static float off_line(const Line *line, const QnSpike *spike)
{
    return spike->middle - line->start - line->slope * (float)spike->row;
}

/* Medians let the line pass by a channel whose highest spike is of another cause. */
static Line fit_line(const Run *run)
{
    const uint32_t half = run->count / 2;
    Line line = {0};
    for (uint32_t i = 0; i + half < run->count; i++) {
        const QnSpike *upper = run->spikes[i];
        const QnSpike *lower = run->spikes[i + half];
        run->scratch[i] = (lower->middle - upper->middle) / (float)(lower->row - upper->row);
    }
    line.slope = qn_middle_value(run->scratch, run->count - half);
    for (uint32_t i = 0; i < run->count; i++)
        run->scratch[i] = off_line(&line, run->spikes[i]);
    line.start = qn_middle_value(run->scratch, run->count);
    const float scatter = qn_robust_sigma(run->scratch, run->count, line.start);
    for (uint32_t i = 0; i < run->count; i++)
        run->scratch[i] = run->spikes[i]->width;
    line.scatter = fmaxf(scatter, qn_middle_value(run->scratch, run->count) / 2);
    return line;
}

static uint32_t part_at(const QnCleanPlan *plan, float time)
{
    return (uint32_t)CLAMP(time * QN_PARTS / (float)plan->block, 0, QN_PARTS - 1);
}

static uint32_t mark_if_swept(const QnCleanPlan *plan, Run run)
{
    if (run.count < LEAST_RUN)
        return 0;
    const Line line = fit_line(&run);
    const float reach = ON_LINE * line.scatter;
    uint32_t count = 0;
    double sum = 0;
    double squares = 0;
    for (uint32_t i = 0; i < run.count; i++) {
        if (fabsf(off_line(&line, run.spikes[i])) <= reach) {
            sum += run.spikes[i]->row;
            squares += pow(run.spikes[i]->row, 2);
            run.spikes[count++] = run.spikes[i];
        }
    }
    if (count < LEAST_RUN || line.slope * sqrt(squares - sum * sum / count) < STEADY * line.scatter)
        return 0;
    for (uint32_t i = 0; i < count; i++)
        run.spikes[i]->is_swept = TRUE;
    return (2U << part_at(plan, run.spikes[count - 1]->middle + reach)) -
           (1U << part_at(plan,
                          fminf(run.spikes[0]->middle, run.spikes[count - 1]->middle) - reach));
}

uint32_t qn_spikes_find_sweeps(const QnCleanPlan *plan, QnSpike *spikes, uint32_t count)
{
    g_autofree float *scratch = g_new(float, count);
    g_autofree QnSpike **lit = g_new(QnSpike *, count);
    for (uint32_t i = 0; i < count; i++)
        scratch[i] = spikes[i].height;
    const float least = fmaxf(LIT, ABOVE_OTHERS * qn_middle_value(scratch, count));
    const uint32_t gap = MAX(plan->rows / GAP_SHARE, 2);
    Run run = {lit, 0, scratch};
    uint32_t parts = 0;
    for (QnSpike *spike = spikes; spike < spikes + count; spike++) {
        if (!(spike->height > least))
            continue;
        if (run.count > 0 && spike->row - lit[run.count - 1]->row > gap + 1) {
            parts |= mark_if_swept(plan, run);
            run.count = 0;
        }
        lit[run.count++] = spike;
    }
    return parts | mark_if_swept(plan, run);
}
