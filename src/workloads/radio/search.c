#include "workloads/radio/search.h"

#include <math.h>

#include "base/error.h"
#include "workloads/radio/boxcars.h"

static const double SAMPLED_SPAN = 3;

enum {
    USUAL_BINS = 240,
    FEW_BINS_SPAN = 4,
    MOST_SUMMED = 1 << 16, /* It divides a segment of voltages. */
};

QnSearch qn_search_new(void)
{
    return (QnSearch){.observation = qn_observation_new(),
                      .ranges = g_array_new(FALSE, FALSE, sizeof(QnPeriodRange)),
                      .summed = 1};
}

void qn_search_clear(QnSearch *search)
{
    qn_observation_free(search->observation);
    g_array_unref(search->ranges);
    g_clear_pointer(&search->zapped, g_array_unref);
    qn_ffa_plan_free(search->ffa);
    qn_fourier_plan_free(search->fourier);
    g_free(search->resampling);
    qn_scales_clear(&search->scales);
}

/* Ends range `index` at `period_s`, and gives the rest a range of its own. */
static void split_range(GArray *ranges, guint index, double period_s)
{
    const QnPeriodRange rest = {period_s, g_array_index(ranges, QnPeriodRange, index).max_s, 0, 0};
    g_array_index(ranges, QnPeriodRange, index).max_s = period_s;
    g_array_insert_val(ranges, index + 1, rest);
}

/* Where a range ends whose shortest period has only `samples` samples. A range has one list of
 * widths, so a range whose bins follow the period may not span much. The ranges are as few as can
 * be, since each has kernels of its own. */
static double end_of_short(const QnSearch *search, const QnPeriodRange *range, double samples)
{
    const double sample_s = search->observation->head->sample_s;
    if (!search->observation->cleaning.is_auto)
        return range->min_s * fmin(FEW_BINS_SPAN, (USUAL_BINS + 0.5) / samples);
    const double last = fmin(USUAL_BINS, range->max_s / sample_s);
    const double count = ceil(log(last / samples) / log(SAMPLED_SPAN));
    return sample_s * (count > 1 ? round(samples * pow(last / samples, 1 / count)) : USUAL_BINS);
}

/* Periods too short for the usual bins get ranges of their own. These have a bin for each sample
 * or, under --clean none, the bins of their shortest period. Returns the finest bin's time. */
static double choose_bins(QnSearch *search)
{
    const double sample_s = search->observation->head->sample_s;
    const gboolean is_auto = search->observation->cleaning.is_auto;
    double finest_s = INFINITY;
    for (guint i = 0; i < search->ranges->len; i++) {
        QnPeriodRange *range = &g_array_index(search->ranges, QnPeriodRange, i);
        const double samples =
            is_auto ? fmax(qn_ffa_whole_samples(range->min_s, sample_s), QN_FFA_LEAST_BINS)
                    : floor(range->min_s / sample_s);
        if (!range->min_bins && !range->max_bins && samples < USUAL_BINS) {
            const double end_s = end_of_short(search, range, samples);
            if (end_s * (1 + 2 / fmax(samples, 1)) < range->max_s)
                split_range(search->ranges, i, end_s);
            range = &g_array_index(search->ranges, QnPeriodRange, i);
            if (is_auto) {
                finest_s = sample_s;
                continue;
            }
        }
        if (!range->min_bins)
            range->min_bins = MAX(range->max_bins ? range->max_bins * 12 / 13
                                                  : (uint32_t)fmin(samples, USUAL_BINS),
                                  QN_FFA_LEAST_BINS);
        if (!range->max_bins)
            range->max_bins = MIN(range->min_bins * 13 / 12, QN_FFA_MOST_BINS);
        finest_s = fmin(finest_s, range->min_s / range->min_bins);
    }
    return finest_s;
}

static gboolean plan_periods(QnSearch *search, QnDmRequest request, double finest_s, GError **error)
{
    const QnObservation *observation = search->observation;
    const QnRecording *head = observation->head;
    const guint trials = observation->dms->len;
    if (!search->every && search->has_bursts && head->kind != QN_SERIES && trials > 1) {
        request.blur_s = finest_s;
        const double ratio =
            qn_dm_step(observation, &request, qn_trial_dm(observation, trials - 2)) /
            fmax(qn_trial_dm(observation, trials - 1) - qn_trial_dm(observation, trials - 2),
                 trials > 2
                     ? qn_trial_dm(observation, trials - 2) - qn_trial_dm(observation, trials - 3)
                     : 0);
        search->every = (uint32_t)fmin(ratio, trials);
    }
    search->every = MAX(search->every, 1);
    while (head->kind == QN_VOLTAGES && search->summed < MOST_SUMMED &&
           4 * search->summed * head->sample_s <= finest_s)
        search->summed *= 2;
    const uint64_t shortest = qn_shortest_samples(observation);
    if (shortest < observation->samples / 10 * 9)
        qn_log(observation->rt, QN_LOG_WARNING,
               "%s only the first %.4g s of %.4g at every DM, as %s",
               search->ranges->len ? "folding" : "searching", (double)shortest * head->sample_s,
               (double)observation->samples * head->sample_s,
               head->kind == QN_SERIES ? "the shortest series has no more"
                                       : "the highest leaves no more; a lower --dm would");
    const double sample_s = head->sample_s * search->summed;
    const uint64_t gathered = shortest / search->summed;
    search->gathered = (uint32_t)MIN(gathered, UINT32_MAX);
    search->resampling = qn_motion_resampling(observation->motion, sample_s, gathered);
    const uint64_t samples = MIN(qn_resampled_count(search->resampling, gathered), gathered);
    if (search->ranges->len == 0) {
        search->fourier =
            qn_fourier_plan_new(&search->fourier_request, samples, sample_s, trials, error);
        return search->fourier != NULL;
    }
    search->ffa = qn_ffa_plan_new(search->ranges, samples, sample_s, search->median_s,
                                  search->widest_share, error);
    if (search->ffa)
        search->ffa->measures_redness = observation->cleaning.is_auto;
    return search->ffa != NULL;
}

gboolean qn_search_settle(QnSearch *search, QnRuntime *rt, QnDmRequest request, GError **error)
{
    if (!search->observation->cleaning.is_auto && search->median_s == 0)
        search->median_s = QN_FFA_USUAL_MEDIAN_S;
    const QnFourierRequest *fourier = &search->fourier_request;
    const gboolean has_periods = search->ranges->len > 0 || fourier->harmonics > 0;
    const double finest_s =
        fourier->harmonics ? 1 / qn_fourier_top_hz(fourier) : choose_bins(search);
    request.blur_s = search->has_bursts || !has_periods ? 0 : finest_s;
    request.may_share = search->has_bursts || has_periods;
    request.may_sum = !has_periods && search->boxcars.n_widths == 0;
    request.has_bursts = search->has_bursts;
    request.slowest_s = has_periods ? qn_search_periods_s(search).high : request.slowest_s;
    if (!qn_observation_settle(search->observation, rt, &request, error) ||
        !qn_scales_settle(&search->scales, &search->boxcars, search->observation, error))
        return FALSE;
    return !has_periods || plan_periods(search, request, finest_s, error);
}

double qn_search_duration_s(const QnSearch *search)
{
    return search->ffa ? qn_ffa_duration_s(search->ffa)
                       : search->fourier->samples * search->fourier->sample_s;
}

QnSpan qn_search_periods_s(const QnSearch *search)
{
    const GArray *ranges = search->ranges;
    if (ranges->len == 0)
        return (QnSpan){1 / search->fourier_request.high_hz, 1 / search->fourier_request.low_hz};
    return (QnSpan){g_array_index(ranges, QnPeriodRange, 0).min_s,
                    g_array_index(ranges, QnPeriodRange, ranges->len - 1).max_s};
}

double qn_search_least_snr(const QnSearch *search)
{
    return search->ffa ? search->least_snr
                       : qn_fourier_snr(1, search->fourier->stages[0].threshold);
}

gboolean qn_search_sweeps(const QnSearch *search)
{
    return search->has_bursts && search->ranges->len == 0 && qn_is_cleaned(search->observation);
}

uint32_t qn_search_unit(const QnSearch *search)
{
    const QnObservation *observation = search->observation;
    return qn_boxcars_grain(&search->scales.fine) *
           qn_trial_summed(observation, observation->dms->len - 1);
}

uint32_t qn_search_folded_before(const QnSearch *search, uint32_t trial)
{
    return search->gathered ? (trial + search->every - 1) / search->every : 0;
}
