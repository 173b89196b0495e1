#include "workloads/radio/ffa/checks.h"

#include <math.h>

#include "base/error.h"
#include "workloads/radio/ffa/reference.h"
#include "workloads/radio/planted.h"

enum {
    PROBES = 3, /* Trials of each range: the planted one, the first and the last. */
};

static gboolean period_agrees(const QnFfaPlan *plan, uint64_t place, double got, double want,
                              double rounding, GError **error)
{
    return fabs(got - want) <= 0.03 + 2e-3 * fabs(want) + rounding ||
           qn_fail(error, QN_ERROR_CHECK,
                   "the period %.9g s has an S/N of %.3f, and %.3f on the host",
                   qn_ffa_trial(plan, place).period_s, got, want);
}

static uint64_t probe_at(const QnFfaPlan *plan, uint32_t index)
{
    const uint32_t trials = g_array_index(plan->ranges, QnFfaRange, index / PROBES).trials;
    const uint32_t choices[PROBES] = {trials / 2, 0, trials - 1};
    return qn_ffa_place(index / PROBES, choices[index % PROBES]);
}

static uint32_t probed_width(const QnFfaPlan *plan, uint32_t index)
{
    const uint32_t widths = g_array_index(plan->ranges, QnFfaRange, index / PROBES).n_widths;
    const uint32_t choices[PROBES] = {widths / 2, 0, widths - 1};
    return choices[index % PROBES];
}

static gboolean search_planted(const QnFfaChecked *checked, double snr, QnRecipe *recipe,
                               QnDetection *best, GError **error)
{
    const QnFfaPlan *plan = checked->plan;
    const QnFfaTrial planted = qn_ffa_trial(plan, probe_at(plan, 0));
    const double period = planted.period_s / plan->sample_s;
    const double share = (double)planted.range->widths[probed_width(plan, 0)] / planted.fold->bins;
    *recipe = qn_planted_pulses(period, share * period,
                                snr * QN_PLANTED_NOISE / sqrt(share * plan->samples));
    *best = (QnDetection){0};
    return qn_tools_make(checked->tools, recipe, 0, plan->samples, checked->room, error) &&
           qn_ffa_search(checked->ffa, checked->room, QN_PLANTED_LEAST, 0, error) &&
           qn_ffa_collect(checked->ffa, 1, 0, 1, &(QnSink){qn_keep_best, best, 0}, error);
}

static void score_probes(const QnFfaPlan *plan, const QnRecipe *recipe, GArray *expected)
{
    g_autofree float *series = qn_planted_on_host(recipe, 0, plan->samples);
    g_autoptr(QnFfaReference) reference = qn_ffa_reference_new(plan, series);
    for (uint32_t i = 0; i < PROBES * plan->ranges->len; i++) {
        double snr[QN_FFA_MOST_WIDTHS];
        qn_ffa_score(reference, probe_at(plan, i), snr);
        g_array_append_val(expected, snr[probed_width(plan, i)]);
    }
}

/* A short series or a narrow median may keep the pulsar under the threshold, and then it need not
 * be found. */
gboolean qn_ffa_finds_planted(const QnFfaChecked *checked, GError **error)
{
    const QnFfaPlan *plan = checked->plan;
    QnRecipe recipe;
    QnDetection best = {0};
    if (!search_planted(checked, QN_PLANTED_SNR, &recipe, &best, error))
        return FALSE;
    if (checked->expected->len == 0)
        score_probes(plan, &recipe, checked->expected);
    for (uint32_t i = 0; i < checked->expected->len; i++) {
        float snr = 0;
        float threshold = 0;
        if (!qn_ffa_peek(checked->ffa, probe_at(plan, i), probed_width(plan, i), &snr, &threshold,
                         error) ||
            !period_agrees(plan, probe_at(plan, i), snr,
                           g_array_index(checked->expected, double, i), 0, error))
            return FALSE;
        if (!(fabsf(threshold) < 10 * QN_PLANTED_SNR) ||
            (snr > fmax(threshold, QN_PLANTED_LEAST) + 0.01 && best.snr < snr))
            return qn_fail(error, QN_ERROR_CHECK,
                           "it missed a planted pulsar, at a threshold of %.2f", threshold);
    }
    return TRUE;
}

gboolean qn_ffa_plant(const QnFfaChecked *checked, double snr, QnDetection *best, GError **error)
{
    return search_planted(checked, snr, &(QnRecipe){0}, best, error);
}

gboolean qn_ffa_rescore(const QnFfaPlan *plan, const float *series, const GArray *detections,
                        GError **error)
{
    g_autoptr(QnFfaReference) reference = qn_ffa_reference_new(plan, series);
    for (guint i = 0; i < detections->len; i++) {
        const QnDetection *detection = &g_array_index(detections, QnDetection, i);
        double snr[QN_FFA_MOST_WIDTHS];
        const double rounding = qn_ffa_score(reference, detection->place, snr);
        if (!period_agrees(plan, detection->place, detection->snr,
                           snr[detection->detail % QN_PEAK_DETAIL], rounding, error))
            return FALSE;
    }
    return TRUE;
}
