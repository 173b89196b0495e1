#include "workloads/radio/ffa/plan.h"

#include <inttypes.h>
#include <math.h>

#include "base/error.h"

enum {
    MEDIAN_POINTS = 101,
    MOST_TRIALS = 1 << 26,
};

static void range_clear(void *data)
{
    g_array_unref(((QnFfaRange *)data)->steps);
    g_array_unref(((QnFfaRange *)data)->folds);
}

void qn_ffa_plan_free(QnFfaPlan *plan)
{
    if (!plan)
        return;
    g_array_unref(plan->ranges);
    g_free(plan);
}

double qn_ffa_duration_s(const QnFfaPlan *plan)
{
    return plan->samples * plan->sample_s;
}

static void add_folds(QnFfaRange *range, QnFfaStep step, double longest)
{
    const uint32_t last = (uint32_t)fmin(MIN(range->range.max_bins, step.samples), floor(longest));
    const guint before = range->folds->len;
    for (uint32_t bins = range->range.min_bins; bins <= last && range->trials <= MOST_TRIALS;
         bins++) {
        const uint32_t rows = step.samples / bins;
        const double kept = ceil(bins * (rows - 1.0) * (1 - bins / fmin(longest, bins + 1)));
        const QnFfaFold fold = {range->steps->len, bins, rows, (uint32_t)CLAMP(kept, 0, rows),
                                range->trials};
        if (fold.kept > 0)
            g_array_append_val(range->folds, fold);
        range->trials += fold.kept;
    }
    if (range->folds->len > before)
        g_array_append_val(range->steps, step);
}

static gboolean fill_range(const QnFfaPlan *plan, QnFfaRange *range, double widest_share,
                           GError **error)
{
    const QnPeriodRange *asked = &range->range;
    const double first_factor = asked->min_s / (plan->sample_s * asked->min_bins);
    const double growth = (asked->max_bins + 1.0) / asked->min_bins;
    if (first_factor < 1 - 1e-9)
        return qn_fail(error, QN_ERROR_INPUT,
                       "a period of %g s has %.4g samples, which is fewer than %u bins; raise "
                       "--pmin to %.4g%s",
                       asked->min_s, asked->min_s / plan->sample_s, asked->min_bins,
                       1.001 * asked->min_bins * plan->sample_s,
                       asked->min_bins > QN_FFA_LEAST_BINS ? ", or lower --bmin" : "");
    if (asked->max_s > qn_ffa_duration_s(plan) / 2)
        return qn_fail(error, QN_ERROR_INPUT,
                       "the series lasts %.4g s, which is not two periods of %g s; lower --pmax",
                       qn_ffa_duration_s(plan), asked->max_s);
    const int steps = (int)ceil(log(asked->max_s / asked->min_s) / log(growth));
    for (int i = 0; i < steps; i++) {
        const double factor = fmax(first_factor * pow(growth, i), 1);
        add_folds(range, (QnFfaStep){factor, (uint32_t)floor(plan->samples / factor)},
                  asked->max_s / (factor * plan->sample_s));
    }
    for (uint32_t width = 1; width == 1 || width <= widest_share * asked->min_bins;
         width = MAX(width + 1, width * 3 / 2))
        range->widths[range->n_widths++] = width;
    if (range->trials > MOST_TRIALS || range->trials == 0)
        return qn_fail(error, QN_ERROR_INPUT, "from %g to %g s there are %s", asked->min_s,
                       asked->max_s,
                       range->trials ? "over 2^26 trial periods; raise --pmin or lower --bmin"
                                     : "no trial periods");
    return TRUE;
}

QnFfaPlan *qn_ffa_plan_new(const GArray *ranges, uint64_t samples, double sample_s, double median_s,
                           double widest_share, GError **error)
{
    if (samples > QN_FFA_MOST_SAMPLES) {
        qn_error_set(error, QN_ERROR_INPUT,
                     "the series has %" PRIu64 " samples, and at most 2^28 can be folded", samples);
        return NULL;
    }
    const double span = fmax(round(median_s / sample_s), 3);
    const double run = floor(span / MEDIAN_POINTS);
    g_autoptr(QnFfaPlan) plan = g_new(QnFfaPlan, 1);
    *plan =
        (QnFfaPlan){(uint32_t)samples, sample_s, run < 2 ? 1 : (uint32_t)fmin(run, (double)samples),
                    run < 2 ? (uint32_t)span | 1 : MEDIAN_POINTS,
                    g_array_new(FALSE, FALSE, sizeof(QnFfaRange))};
    g_array_set_clear_func(plan->ranges, range_clear);
    for (guint i = 0; i < ranges->len; i++) {
        const QnFfaRange range = {.range = g_array_index(ranges, QnPeriodRange, i),
                                  .steps = g_array_new(FALSE, FALSE, sizeof(QnFfaStep)),
                                  .folds = g_array_new(FALSE, FALSE, sizeof(QnFfaFold))};
        g_array_append_val(plan->ranges, range);
        if (!fill_range(plan, &g_array_index(plan->ranges, QnFfaRange, i), widest_share, error))
            return NULL;
    }
    return g_steal_pointer(&plan);
}

uint64_t qn_ffa_place(uint32_t range, uint32_t trial)
{
    return (uint64_t)range << 32 | trial;
}

gboolean qn_ffa_has(const QnFfaPlan *plan, uint64_t place, uint32_t width)
{
    return place >> 32 < plan->ranges->len &&
           (uint32_t)place < g_array_index(plan->ranges, QnFfaRange, place >> 32).trials &&
           width < g_array_index(plan->ranges, QnFfaRange, place >> 32).n_widths;
}

QnFfaTrial qn_ffa_trial(const QnFfaPlan *plan, uint64_t place)
{
    const QnFfaRange *range = &g_array_index(plan->ranges, QnFfaRange, place >> 32);
    const QnFfaFold *fold = &g_array_index(range->folds, QnFfaFold, 0);
    for (guint count = range->folds->len; count > 1; count -= count / 2)
        fold += fold[count / 2].first_trial <= (uint32_t)place ? count / 2 : 0;
    const QnFfaStep *step = &g_array_index(range->steps, QnFfaStep, fold->step);
    const uint32_t row = (uint32_t)place - fold->first_trial;
    const double bins = fold->bins;
    return (QnFfaTrial){range, fold, step, row,
                        step->factor * plan->sample_s * bins * bins /
                            (bins - row / (fold->rows - 1.0))};
}

/* A bin's edges cut samples. The cuts take a third of a sample from the bin's variance, unless the
 * factor is so near a whole number that the cuts stay near the samples' own edges. */
double qn_ffa_scale(const QnFfaRange *range, const QnFfaFold *fold)
{
    const QnFfaStep *step = &g_array_index(range->steps, QnFfaStep, fold->step);
    const double drift = step->samples * fabs(step->factor - round(step->factor));
    const double variance = step->factor - (drift > 1 ? 1.0 / 3 : drift - 2 * drift * drift / 3);
    return 1 / sqrt(fold->rows * variance);
}
