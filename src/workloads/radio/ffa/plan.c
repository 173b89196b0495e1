#include "workloads/radio/ffa/plan.h"

#include <inttypes.h>
#include <math.h>

#include "base/error.h"

static const double ROUNDING = 1e-9;

enum {
    MEDIAN_PULSES = 10, /* A median of so many widths of a pulse takes little off the pulse. */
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

double qn_ffa_whole_samples(double period_s, double sample_s)
{
    return floor(period_s / sample_s * (1 + ROUNDING));
}

/* The medians are doubled, so that many steps share each. Beyond half of the series, a median would
 * mostly be of the two ends. */
static QnFfaMedian median_for(const QnFfaPlan *plan, double period_s)
{
    const double wanted_s = MEDIAN_PULSES * plan->widest_share * period_s;
    const double doublings = ceil(log2(wanted_s / QN_FFA_USUAL_MEDIAN_S) - ROUNDING);
    const double usual_s =
        fmax(fmin(QN_FFA_USUAL_MEDIAN_S * exp2(doublings), qn_ffa_duration_s(plan) / 2),
             QN_FFA_USUAL_MEDIAN_S);
    const double span =
        fmax(round((plan->median_s > 0 ? plan->median_s : usual_s) / plan->sample_s), 3);
    const double run = floor(span / MEDIAN_POINTS);
    return run < 2 ? (QnFfaMedian){1, (uint32_t)span | 1}
                   : (QnFfaMedian){(uint32_t)fmin(run, plan->samples), MEDIAN_POINTS};
}

/* Adds a step with the periods from `first` bins up to `max_s`. */
static void add_step(const QnFfaPlan *plan, QnFfaRange *range, double factor, uint32_t first,
                     double max_s)
{
    const double bin_s = factor * plan->sample_s;
    const double longest = max_s / bin_s;
    const QnFfaStep step = {factor, (uint32_t)floor(plan->samples / factor),
                            median_for(plan, fmin(max_s, bin_s * (range->range.max_bins + 1)))};
    const uint32_t last = (uint32_t)fmin(MIN(range->range.max_bins, step.samples), floor(longest));
    const guint before = range->folds->len;
    for (uint32_t bins = first; bins <= last && range->trials <= MOST_TRIALS; bins++) {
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

static void add_widths(QnFfaRange *range, double widest)
{
    for (uint32_t width = 1; width == 1 || width <= widest; width = MAX(width + 1, width * 3 / 2))
        range->widths[range->n_widths++] = width;
}

static void fill_downsampled(const QnFfaPlan *plan, QnFfaRange *range, double first_factor)
{
    const QnPeriodRange *asked = &range->range;
    const double growth = (asked->max_bins + 1.0) / asked->min_bins;
    const int steps = (int)ceil(log(asked->max_s / asked->min_s) / log(growth));
    for (int i = 0; i < steps; i++)
        add_step(plan, range, fmax(first_factor * pow(growth, i), 1), asked->min_bins,
                 asked->max_s);
    add_widths(range, plan->widest_share * asked->min_bins);
}

/* Only the periods up to the first whole number of samples need a factor other than 1. The widths
 * are those that the longest period needs. */
static void fill_sampled(const QnFfaPlan *plan, QnFfaRange *range, double first_factor)
{
    const QnPeriodRange *asked = &range->range;
    uint32_t first = asked->min_bins;
    if (first_factor > 1 + ROUNDING) {
        first++;
        add_step(plan, range, first_factor, asked->min_bins,
                 fmin(first * plan->sample_s, asked->max_s));
    }
    add_step(plan, range, 1, first, asked->max_s);
    add_widths(range, fmin(plan->widest_share * asked->max_bins, asked->min_bins - 1));
}

static gboolean fill_range(const QnFfaPlan *plan, QnFfaRange *range, GError **error)
{
    QnPeriodRange *asked = &range->range;
    const gboolean is_sampled = asked->min_bins == 0;
    if (is_sampled) {
        asked->min_bins =
            (uint32_t)fmax(qn_ffa_whole_samples(asked->min_s, plan->sample_s), QN_FFA_LEAST_BINS);
        asked->max_bins = (uint32_t)qn_ffa_whole_samples(asked->max_s, plan->sample_s);
    }
    const double first_factor = asked->min_s / (plan->sample_s * asked->min_bins);
    if (first_factor < 1 - ROUNDING)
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
    (is_sampled ? fill_sampled : fill_downsampled)(plan, range, first_factor);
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
    g_autoptr(QnFfaPlan) plan = g_new(QnFfaPlan, 1);
    *plan = (QnFfaPlan){(uint32_t)samples, sample_s, median_s, widest_share,
                        .ranges = g_array_new(FALSE, FALSE, sizeof(QnFfaRange))};
    g_array_set_clear_func(plan->ranges, range_clear);
    for (guint i = 0; i < ranges->len; i++) {
        const QnFfaRange range = {.range = g_array_index(ranges, QnPeriodRange, i),
                                  .steps = g_array_new(FALSE, FALSE, sizeof(QnFfaStep)),
                                  .folds = g_array_new(FALSE, FALSE, sizeof(QnFfaFold))};
        g_array_append_val(plan->ranges, range);
        if (!fill_range(plan, &g_array_index(plan->ranges, QnFfaRange, i), error))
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
