#include "workloads/radio/burst_checks.h"

#include <inttypes.h>
#include <math.h>

#include "base/error.h"
#include "workloads/radio/host_series.h"
#include "workloads/radio/planted.h"

enum {
    PLANTED_PERIOD = 9973, /* Samples from one burst to the next. */
};

gboolean qn_burst_agrees(const QnBoxcarPlan *plan, const QnDetection *detection, QnWindow window,
                         const float *values, const char *what, GError **error)
{
    const uint32_t width = plan->widths[detection->detail];
    const QnBaseline line = qn_baseline_fit(plan, values, window);
    const double snr =
        qn_boxcar_snr(plan, &line, values, window.count, detection->place - window.first, width);
    return fabs(detection->snr - snr) <= 0.1 + 0.02 * fabs(snr) + line.rounding * sqrt(width) ||
           qn_fail(error, QN_ERROR_CHECK,
                   "the %s at sample %" PRIu64 " has an S/N of %.2f, and %.2f on the host", what,
                   detection->place, detection->snr, snr);
}

gboolean qn_bursts_rescore(const QnSearch *search, const GArray *detections, GError **error)
{
    const QnBoxcarPlan *plan = &search->scales.fine;
    const guint most = search->observation->fft_length > QN_LONG_FFT ? 1 : detections->len;
    for (guint i = 0; i < MIN(most, detections->len); i++) {
        const QnDetection *detection = &g_array_index(detections, QnDetection, i);
        const QnWindow window = qn_boxcar_window(
            plan, detection->place, qn_trial_samples(search->observation, detection->trial));
        const QnExcerpt excerpt =
            qn_excerpt_of(search->observation, detection->trial, window.first, window.count);
        g_autofree float *values = qn_host_series(search->observation, &excerpt, error);
        if (!values || !qn_burst_agrees(plan, detection, window, values, "burst", error))
            return FALSE;
    }
    return TRUE;
}

static QnRecipe bursts_of(const QnBoxcarPlan *plan, double snr)
{
    const uint32_t width = plan->widths[0];
    QnRecipe recipe = qn_planted_pulses(PLANTED_PERIOD + 16.0 * width, width,
                                        snr * QN_PLANTED_NOISE / sqrt(width));
    recipe.level = (float)round(QN_PLANTED_NOISE * sqrt(plan->order));
    return recipe;
}

gboolean qn_planted_burst_is_found(const QnTools *tools, QnBoxcars *boxcars,
                                   const QnBoxcarPlan *plan, QnRow row, GError **error)
{
    const uint64_t samples = qn_boxcars_grain(plan);
    const QnRecipe recipe = bursts_of(plan, 2 * QN_PLANTED_SNR);
    const QnSeriesSegment segment = {row.buffer,       0, 0, 0, samples, plan->widest,
                                     QN_PLANTED_LEAST, 0, 0, 0};
    /* The first burst lies in the middle of the first block. */
    const uint32_t first = UINT32_MAX / recipe.step - plan->block / 2 % PLANTED_PERIOD;
    QnDetection best = {0};
    if (!qn_tools_make(tools, &recipe, first, (uint32_t)samples, row, error) ||
        !qn_boxcars_choose(boxcars, &samples, 1, error) ||
        !qn_boxcars_search(boxcars, &segment, &(QnSink){qn_keep_best, &best, 0}, error))
        return FALSE;
    const uint32_t middle = first + (uint32_t)best.place + plan->widths[best.detail] / 2;
    if (best.snr < QN_PLANTED_SNR || middle * recipe.step >= recipe.width)
        return qn_fail(error, QN_ERROR_CHECK, "it missed a planted burst");
    const QnWindow window = qn_boxcar_window(plan, best.place, samples);
    g_autofree float *values = qn_planted_on_host(&recipe, first + window.first, window.count);
    QnBoxcarPlan plain = *plan;
    plain.typical_power = 0;
    return qn_burst_agrees(&plain, &best, window, values, "planted burst", error);
}

gboolean qn_plant_damage(const QnTools *tools, const QnBoxcarPlan *plan, QnRow row, uint32_t count,
                         GError **error)
{
    const QnRecipe recipe = bursts_of(plan, QN_DAMAGING_SNR);
    return qn_tools_make(tools, &recipe, 0, count, row, error);
}
