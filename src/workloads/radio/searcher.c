#include "workloads/radio/searcher.h"

#include <math.h>

#include "base/error.h"
#include "workloads/radio/ffa/reference.h"
#include "workloads/radio/host_series.h"
#include "workloads/radio/planted.h"

QnSearcher *qn_searcher_new(QnStream *stream, const QnSearch *search, GError **error)
{
    g_autoptr(QnSearcher) searcher = g_new0(QnSearcher, 1);
    searcher->search = search;
    searcher->swept = UINT64_MAX;
    searcher->expected = g_array_new(FALSE, FALSE, sizeof(double));
    searcher->sizes = qn_sizes_choose(search, qn_device_info(qn_stream_device(stream)),
                                      qn_stream_room_bytes(stream));
    const QnSizes *sizes = &searcher->sizes;
    QnTools *tools = &searcher->tools;
    if (!qn_tools_open(tools, stream, error) ||
        !(searcher->feed = qn_feed_new(tools, search->observation, &sizes->feed, error)))
        return NULL;
    if (search->has_bursts &&
        !(searcher->bursts = qn_burst_finder_new(tools, search, sizes, searcher->feed, error)))
        return NULL;
    if (search->ffa &&
        (!(searcher->whole = qn_buffer_new(stream, qn_sizes_whole_bytes(search, sizes), error)) ||
         !(searcher->ffa = qn_ffa_new(tools, search->ffa, sizes->slots, sizes->area, error))))
        return NULL;
    return qn_searcher_check(searcher, search->observation->dms->len - 1, NULL, error)
               ? g_steal_pointer(&searcher)
               : NULL;
}

void qn_searcher_free(QnSearcher *searcher)
{
    if (!searcher)
        return;
    qn_ffa_free(searcher->ffa);
    qn_buffer_free(searcher->whole);
    qn_burst_finder_free(searcher->bursts);
    qn_feed_free(searcher->feed);
    qn_tools_clear(&searcher->tools);
    g_array_unref(searcher->expected);
    g_free(searcher);
}

static void take_period(void *detections, QnDetection detection)
{
    qn_detections_add(detections, QN_PERIODS, detection);
}

static QnRow slot_of(const QnSearcher *searcher, uint32_t slot, uint32_t sample)
{
    return (QnRow){searcher->whole, slot * searcher->search->ffa->samples + sample};
}

/* A pass of some trials over the file. Before a sweep's start it has no `detections`. */
typedef struct {
    uint32_t first, count;
    QnDetections *detections;
    gboolean seeks_bursts;
} Pass;

/* Adds the rows to the series that are to be folded. */
static gboolean gather(QnSearcher *searcher, const Pass *pass, const QnFilled *filled,
                       GError **error)
{
    const QnSearch *search = searcher->search;
    const uint64_t prelude = search->observation->prelude;
    const uint64_t start = CLAMP(prelude, filled->start, filled->end);
    if (start == filled->end)
        return TRUE;
    const uint64_t done = (start - prelude) / search->summed;
    const uint32_t end = qn_search_folded_before(search, filled->first_trial + filled->count);
    for (uint32_t folded = qn_search_folded_before(search, filled->first_trial);
         folded < end && done < search->ffa->samples; folded++) {
        QnRow from = qn_feed_row(searcher->feed, folded * search->every - filled->first_trial);
        from.offset += (uint32_t)(start - filled->origin);
        const uint32_t slot = folded - qn_search_folded_before(search, pass->first);
        const uint64_t count =
            MIN((filled->end - prelude) / search->summed, search->ffa->samples) - done;
        if (!qn_tools_copy(&searcher->tools, from, slot_of(searcher, slot, (uint32_t)done),
                           (uint32_t)count, search->summed, error))
            return FALSE;
    }
    return TRUE;
}

/* The lead is for a window of the boxcars that the series' end moves back. Cleaned series all end
 * together, so they need it only then. */
static gboolean fill(QnSearcher *searcher, QnFilled *filled, GError **error)
{
    const QnObservation *observation = searcher->search->observation;
    const uint64_t summed = qn_trial_summed(observation, filled->first_trial);
    const uint64_t end = filled->end + summed * searcher->sizes.tail;
    const gboolean has_lead =
        !qn_is_cleaned(observation) || end > qn_feed_samples(searcher->feed, 0);
    filled->origin =
        filled->start - MIN(filled->start, has_lead ? summed * searcher->sizes.lead : 0);
    return qn_feed_choose(searcher->feed, filled->first_trial, filled->count, error) &&
           qn_feed_fill(searcher->feed, filled->origin, (uint32_t)(end - filled->origin), error);
}

static gboolean run_segment(QnSearcher *searcher, const Pass *pass, uint64_t start, uint64_t end,
                            GError **error)
{
    const QnObservation *observation = searcher->search->observation;
    const QnSizes *sizes = &searcher->sizes;
    const uint64_t summed = qn_trial_summed(observation, observation->dms->len - 1);
    if (!qn_feed_cover(searcher->feed, start - MIN(start, summed * sizes->lead),
                       end + summed * sizes->tail, error))
        return FALSE;
    if (start >= qn_feed_samples(searcher->feed, pass->first) && observation->head->is_pipe)
        return TRUE;
    searcher->last_start = start;
    if (pass->first == 0 && pass->detections)
        qn_feed_count_kept(searcher->feed, start, end, &pass->detections->values,
                           &pass->detections->kept);
    QnFilled filled = {.first_trial = pass->first, .start = start, .end = end};
    for (uint32_t left = pass->count; left > 0; left -= filled.count) {
        filled.first_trial += filled.count;
        filled.count = qn_feed_fit(searcher->feed, filled.first_trial, left);
        if (!fill(searcher, &filled, error) || !gather(searcher, pass, &filled, error) ||
            (pass->seeks_bursts &&
             !qn_burst_finder_take(searcher->bursts, &filled, pass->detections, error)))
            return FALSE;
    }
    return !pass->seeks_bursts ||
           qn_burst_finder_advance(searcher->bursts, end, pass->detections, error);
}

static gboolean run_segments(QnSearcher *searcher, const Pass *pass, uint64_t start, uint64_t end,
                             GError **error)
{
    for (; start < end; start += searcher->sizes.segment) {
        if (!run_segment(searcher, pass, start, MIN(start + searcher->sizes.segment, end), error))
            return FALSE;
    }
    return TRUE;
}

static gboolean run_whole(QnSearcher *searcher, const Pass *pass, GError **error)
{
    uint64_t longest = 0;
    for (uint32_t trial = pass->first; trial < pass->first + pass->count; trial++)
        longest = MAX(longest, qn_feed_samples(searcher->feed, trial));
    if (pass->seeks_bursts)
        qn_burst_finder_begin(searcher->bursts, pass->first, pass->count, 0);
    searcher->swept = UINT64_MAX;
    return run_segments(searcher, pass, 0, qn_round_up(longest, qn_search_unit(searcher->search)),
                        error);
}

gboolean qn_searcher_run(QnSearcher *searcher, uint32_t first, uint32_t count,
                         QnDetections *detections, GError **error)
{
    const QnSearch *search = searcher->search;
    const uint32_t before = qn_search_folded_before(search, first);
    const uint32_t folded = qn_search_folded_before(search, first + count) - before;
    QnSink periods = {take_period, detections, 0};
    gboolean ok = run_whole(searcher, &(Pass){first, count, detections, search->has_bursts}, error);
    for (uint32_t slot = 0; ok && slot < folded; slot++)
        ok = qn_ffa_search(searcher->ffa, slot_of(searcher, slot, 0), search->least_snr, slot,
                           error);
    ok = ok && (!folded || qn_ffa_collect(searcher->ffa, folded, before * search->every,
                                          search->every, &periods, error));
    qn_top_count_dropped(detections->all[QN_PERIODS], periods.dropped);
    return ok;
}

gboolean qn_searcher_sweep(QnSearcher *searcher, uint64_t start, uint64_t end,
                           QnDetections *detections, GError **error)
{
    const uint32_t trials = searcher->search->observation->dms->len;
    const uint64_t first = start == searcher->swept
                               ? start
                               : qn_burst_finder_begin(searcher->bursts, 0, trials, start);
    searcher->swept = end;
    return run_segments(searcher, &(Pass){0, trials, NULL, TRUE}, first, start, error) &&
           run_segment(searcher, &(Pass){0, trials, detections, TRUE}, start, end, error);
}

/* The check of the FFA: a planted pulsar, and the host's own scores of the best detections */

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

static gboolean search_synthetic_pulsar(QnSearcher *searcher, uint32_t trial, double snr,
                                        QnRecipe *recipe, QnSink *sink, GError **error)
{
    const QnFfaPlan *plan = searcher->search->ffa;
    const QnFfaTrial planted = qn_ffa_trial(plan, probe_at(plan, 0));
    const double period = planted.period_s / plan->sample_s;
    const double share = (double)planted.range->widths[probed_width(plan, 0)] / planted.fold->bins;
    *recipe = qn_planted_pulses(period, share * period,
                                snr * QN_PLANTED_NOISE / sqrt(share * plan->samples));
    const QnRow row = {searcher->whole, 0};
    return qn_tools_make(&searcher->tools, recipe, 0, plan->samples, row, error) &&
           qn_ffa_search(searcher->ffa, row, QN_PLANTED_LEAST, 0, error) &&
           qn_ffa_collect(searcher->ffa, 1, trial, 1, sink, error);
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
static gboolean finds_planted_pulsar(QnSearcher *searcher, GError **error)
{
    const QnFfaPlan *plan = searcher->search->ffa;
    QnRecipe recipe;
    QnDetection best = {0};
    if (!search_synthetic_pulsar(searcher, 0, QN_PLANTED_SNR, &recipe,
                                 &(QnSink){qn_keep_best, &best, 0}, error))
        return FALSE;
    if (searcher->expected->len == 0)
        score_probes(plan, &recipe, searcher->expected);
    for (uint32_t i = 0; i < searcher->expected->len; i++) {
        float snr = 0;
        float threshold = 0;
        if (!qn_ffa_peek(searcher->ffa, probe_at(plan, i), probed_width(plan, i), &snr, &threshold,
                         error) ||
            !period_agrees(plan, probe_at(plan, i), snr,
                           g_array_index(searcher->expected, double, i), 0, error))
            return FALSE;
        if (!(fabsf(threshold) < 10 * QN_PLANTED_SNR) ||
            (snr > fmax(threshold, QN_PLANTED_LEAST) + 0.01 && best.snr < snr))
            return qn_fail(error, QN_ERROR_CHECK,
                           "it missed a planted pulsar, at a threshold of %.2f", threshold);
    }
    return TRUE;
}

/* The host would take many times as long over a cleaned series as the whole search. So the device
 * makes the series a second time, and the host compares a piece. */
static float *series_of(QnSearcher *searcher, uint32_t trial, GError **error)
{
    const QnSearch *search = searcher->search;
    const size_t samples = search->ffa->samples;
    if (!qn_is_cleaned(search->observation))
        return qn_host_summed_series(search->observation, trial, search->summed, samples, error);
    g_autofree float *series = g_new(float, samples);
    return run_whole(searcher, &(Pass){trial, 1, NULL, FALSE}, error) &&
                   qn_feed_compare(searcher->feed, 0, error) &&
                   qn_buffer_read(searcher->whole, 0, series, sizeof(float) * samples, error)
               ? g_steal_pointer(&series)
               : NULL;
}

/* Rescoring takes a pass over the whole file, so it is done only for a new best detection's DM. */
static gboolean rescore_periods(QnSearcher *searcher, const GArray *detections, GError **error)
{
    const QnSearch *search = searcher->search;
    const QnDetection *best = (const QnDetection *)detections->data;
    if (detections->len == 0 || best->snr <= searcher->rescored_snr)
        return TRUE;
    g_autofree float *series = series_of(searcher, best->trial, error);
    if (!series)
        return FALSE;
    g_autoptr(QnFfaReference) reference = qn_ffa_reference_new(search->ffa, series);
    for (const QnDetection *detection = best; detection < best + detections->len; detection++) {
        double snr[QN_FFA_MOST_WIDTHS];
        if (detection->trial != best->trial)
            continue;
        const double rounding = qn_ffa_score(reference, detection->place, snr);
        if (!period_agrees(search->ffa, detection->place, detection->snr,
                           snr[detection->detail % QN_PEAK_DETAIL], rounding, error))
            return FALSE;
    }
    searcher->rescored_snr = best->snr;
    return TRUE;
}

gboolean qn_searcher_check(QnSearcher *searcher, uint32_t trial, QnDetections *detections,
                           GError **error)
{
    if (!qn_feed_try(searcher->feed, trial, error) ||
        (searcher->bursts && !qn_burst_finder_check(searcher->bursts, detections, error)) ||
        (searcher->ffa && !finds_planted_pulsar(searcher, error)))
        return FALSE;
    g_autoptr(GArray) periods =
        detections ? qn_detections_take_fresh(detections, QN_PERIODS) : NULL;
    return !detections || rescore_periods(searcher, periods, error);
}

gboolean qn_searcher_damage(QnSearcher *searcher, uint32_t trial, QnDetections *detections,
                            GError **error)
{
    if (searcher->bursts) {
        const uint64_t start = qn_search_sweeps(searcher->search) ? searcher->last_start : 0;
        QnFilled filled = {trial, 1, 0, start, start + qn_search_unit(searcher->search)};
        return fill(searcher, &filled, error) &&
               qn_burst_finder_damage(searcher->bursts, &filled, detections, error);
    }
    QnRecipe recipe;
    QnDetection best = {0};
    if (!search_synthetic_pulsar(searcher, trial, QN_DAMAGING_SNR, &recipe,
                                 &(QnSink){qn_keep_best, &best, 0}, error))
        return FALSE;
    if (best.score > 0)
        qn_detections_add(detections, QN_PERIODS, best);
    return TRUE;
}
