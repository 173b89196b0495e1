#include "workloads/radio/searcher.h"

#include <math.h>

#include "base/error.h"
#include "workloads/radio/ffa/checks.h"
#include "workloads/radio/host_series.h"
#include "workloads/radio/planted.h"

static gboolean open_periods(QnSearcher *searcher, GError **error)
{
    const QnSearch *search = searcher->search;
    const QnSizes *sizes = &searcher->sizes;
    const QnTools *tools = &searcher->tools;
    const QnResampling *resampling = search->resampling;
    g_autoptr(GBytes) shifts =
        resampling ? g_bytes_new_static(resampling->shifts, resampling->count * sizeof(int64_t))
                   : NULL;
    if (!(searcher->whole =
              qn_buffer_new(tools->stream, qn_sizes_whole_bytes(search, sizes), error)) ||
        (shifts && !(searcher->shifts = qn_buffer_new_from(tools->stream, shifts, error))))
        return FALSE;
    if (search->ffa)
        return (searcher->ffa = qn_ffa_new(tools, search->ffa, sizes->slots, sizes->area, error)) !=
               NULL;
    QnFourier *fourier = &searcher->fourier;
    *fourier = (QnFourier){tools, search->fourier,
                           qn_spectrum_new(tools->stream, search->fourier, error), NULL};
    return fourier->spectrum &&
           (sizes->area == 0 || (fourier->plane = qn_plane_new(tools, search->fourier, sizes->slots,
                                                               sizes->area, error)));
}

QnSearcher *qn_searcher_new(QnStream *stream, const QnSearch *search, QnErrand errand,
                            GError **error)
{
    g_autoptr(QnSearcher) searcher = g_new0(QnSearcher, 1);
    searcher->search = search;
    searcher->swept = UINT64_MAX;
    searcher->expected = g_array_new(FALSE, FALSE, sizeof(double));
    searcher->sizes = qn_sizes_choose(search, qn_device_info(qn_stream_device(stream)), errand,
                                      qn_stream_room_bytes(stream));
    const QnSizes *sizes = &searcher->sizes;
    QnTools *tools = &searcher->tools;
    if (!qn_tools_open(tools, stream, error) ||
        !(searcher->feed = qn_feed_new(tools, search->observation, &sizes->feed, error)))
        return NULL;
    if (search->has_bursts &&
        !(searcher->bursts = qn_burst_finder_new(tools, search, sizes, searcher->feed, error)))
        return NULL;
    if (search->gathered && !open_periods(searcher, error))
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
    qn_plane_free(searcher->fourier.plane);
    qn_spectrum_free(searcher->fourier.spectrum);
    qn_buffer_free(searcher->shifts);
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
    return (QnRow){searcher->whole, slot * searcher->search->gathered + sample};
}

/* Gives the slot's series as it is to be searched. */
static gboolean series_in(const QnSearcher *searcher, uint32_t slot, QnRow *row, GError **error)
{
    const QnSearch *search = searcher->search;
    *row = slot_of(searcher, search->resampling ? searcher->sizes.slots : slot, 0);
    return !search->resampling ||
           qn_tools_resample(
               &searcher->tools, search->resampling, searcher->shifts, slot_of(searcher, slot, 0),
               row->offset, search->ffa ? (uint32_t)search->ffa->samples : search->fourier->samples,
               error);
}

/* A pass of `count` trials over the file: those that are `listed`, or else those from `first` on.
 * Before a sweep's start it has no `detections`. */
typedef struct {
    uint32_t first, count;
    QnDetections *detections;
    gboolean seeks_bursts;
    const uint32_t *listed;
} Pass;

static uint32_t trial_of(const Pass *pass, uint32_t index)
{
    return pass->listed ? pass->listed[index] : pass->first + index;
}

/* Adds the rows to the series that are to be searched for periods. The pass's trials from `index`
 * to `end` are among the rows. */
static gboolean gather(QnSearcher *searcher, const Pass *pass, uint32_t index, uint32_t end,
                       const QnFilled *filled, GError **error)
{
    const QnSearch *search = searcher->search;
    const uint64_t prelude = search->observation->prelude;
    const uint64_t start = CLAMP(prelude, filled->start, filled->end);
    if (start == filled->end)
        return TRUE;
    const uint64_t done = (start - prelude) / search->summed;
    const uint64_t reached = MIN((filled->end - prelude) / search->summed, search->gathered);
    for (; index < end && done < search->gathered; index++) {
        const uint32_t trial = trial_of(pass, index);
        const uint32_t slot =
            pass->listed ? index
                         : trial / search->every - qn_search_folded_before(search, pass->first);
        QnRow from = qn_feed_row(searcher->feed, trial - filled->first_trial);
        from.offset += (uint32_t)(start - filled->origin);
        if (trial % search->every == 0 &&
            !qn_tools_copy(&searcher->tools, from, slot_of(searcher, slot, (uint32_t)done),
                           (uint32_t)(reached - done), search->summed, error))
            return FALSE;
    }
    return TRUE;
}

/* How many trials to make together, from the pass's trial `index` on. A filterbank's bundle may
 * have some in between that the pass does not want, as they cost nothing. */
static uint32_t span_from(const QnSearcher *searcher, const Pass *pass, uint32_t index)
{
    const uint32_t gap =
        searcher->search->observation->head->kind == QN_FILTERBANK ? QN_FEED_BUNDLE : 1;
    uint32_t last = index;
    while (last + 1 < pass->count && trial_of(pass, last + 1) - trial_of(pass, last) <= gap)
        last++;
    return qn_feed_fit(searcher->feed, trial_of(pass, index),
                       trial_of(pass, last) + 1 - trial_of(pass, index));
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
    QnFilled filled = {.start = start, .end = end};
    for (uint32_t index = 0, next = 0; index < pass->count; index = next) {
        filled.first_trial = trial_of(pass, index);
        filled.count = span_from(searcher, pass, index);
        while (next < pass->count && trial_of(pass, next) < filled.first_trial + filled.count)
            next++;
        if (!fill(searcher, &filled, error) ||
            !gather(searcher, pass, index, next, &filled, error) ||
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
    for (uint32_t i = 0; i < pass->count; i++)
        longest = MAX(longest, qn_feed_samples(searcher->feed, trial_of(pass, i)));
    if (pass->seeks_bursts)
        qn_burst_finder_begin(searcher->bursts, pass->first, pass->count, 0);
    searcher->swept = UINT64_MAX;
    return run_segments(searcher, pass, 0, qn_round_up(longest, qn_search_unit(searcher->search)),
                        error);
}

gboolean qn_searcher_gather(QnSearcher *searcher, const uint32_t *trials, uint32_t count,
                            GError **error)
{
    return run_whole(searcher, &(Pass){trials[0], count, .listed = trials}, error);
}

gboolean qn_searcher_transform(QnSearcher *searcher, uint32_t slot, GError **error)
{
    QnRow row;
    return series_in(searcher, slot, &row, error) &&
           qn_spectrum_make(searcher->fourier.spectrum, row, error);
}

static gboolean search_slot(QnSearcher *searcher, uint32_t slot, GError **error)
{
    const QnFourier *fourier = &searcher->fourier;
    QnRow row;
    if (searcher->ffa)
        return series_in(searcher, slot, &row, error) &&
               qn_ffa_search(searcher->ffa, row, searcher->search->least_snr, slot, error);
    return qn_searcher_transform(searcher, slot, error) &&
           qn_plane_search(fourier->plane, fourier->spectrum, 0, fourier->plan->strata, slot,
                           error);
}

gboolean qn_searcher_run(QnSearcher *searcher, uint32_t first, uint32_t count,
                         QnDetections *detections, GError **error)
{
    const QnSearch *search = searcher->search;
    const uint32_t before = qn_search_folded_before(search, first);
    const uint32_t folded = qn_search_folded_before(search, first + count) - before;
    QnSink periods = {take_period, detections, 0};
    gboolean ok =
        run_whole(searcher, &(Pass){first, count, detections, search->has_bursts, NULL}, error);
    for (uint32_t slot = 0; ok && slot < folded; slot++)
        ok = search_slot(searcher, slot, error);
    if (ok && folded > 0)
        ok = searcher->ffa
                 ? qn_ffa_collect(searcher->ffa, folded, before * search->every, search->every,
                                  &periods, error)
                 : qn_plane_collect(searcher->fourier.plane, folded, first, &periods, error);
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
    return run_segments(searcher, &(Pass){0, trials, NULL, TRUE, NULL}, first, start, error) &&
           run_segment(searcher, &(Pass){0, trials, detections, TRUE, NULL}, start, end, error);
}

/* Checks */

static QnFfaChecked ffa_of(const QnSearcher *searcher)
{
    return (QnFfaChecked){&searcher->tools, searcher->search->ffa, searcher->ffa,
                          slot_of(searcher, 0, 0), searcher->expected};
}

static gboolean finds_planted_pulsar(QnSearcher *searcher, GError **error)
{
    const QnFfaChecked ffa = ffa_of(searcher);
    return searcher->ffa ? qn_ffa_finds_planted(&ffa, error)
                         : !searcher->fourier.plane ||
                               qn_fourier_finds_planted(&searcher->fourier, ffa.room, error);
}

/* The host would take many times as long over a cleaned series as the whole search, and a spectrum
 * is checked on the device. Then the device makes the series a second time, in its first slot, and
 * the host compares a piece. */
static float *gathered_series(QnSearcher *searcher, uint32_t trial, GError **error)
{
    const QnSearch *search = searcher->search;
    if (search->ffa && !qn_is_cleaned(search->observation))
        return qn_host_summed_series(search->observation, trial, search->summed, search->gathered,
                                     error);
    g_autofree float *series = g_new(float, search->gathered);
    return qn_searcher_gather(searcher, &trial, 1, error) &&
                   qn_feed_compare(searcher->feed, 0, error) &&
                   qn_buffer_read(searcher->whole, 0, series, sizeof(float) * search->gathered,
                                  error)
               ? g_steal_pointer(&series)
               : NULL;
}

static float *series_of(QnSearcher *searcher, uint32_t trial, GError **error)
{
    const QnSearch *search = searcher->search;
    g_autofree float *series = gathered_series(searcher, trial, error);
    if (!series || !search->resampling)
        return g_steal_pointer(&series);
    const size_t count =
        MIN(qn_resampled_count(search->resampling, search->gathered), search->gathered);
    float *moved = g_new(float, count);
    for (size_t i = 0; i < count; i++)
        moved[i] = series[qn_resampled_from(search->resampling, i)];
    return moved;
}

static gboolean rescore_sums(QnSearcher *searcher, const float *series, const GArray *detections,
                             GError **error)
{
    gboolean ok = qn_searcher_transform(searcher, 0, error) &&
                  qn_spectrum_check(searcher->fourier.spectrum, series, error);
    for (guint i = 0; ok && i < detections->len; i++)
        ok = qn_fourier_rescore(&searcher->fourier, &g_array_index(detections, QnDetection, i),
                                error);
    return ok;
}

/* Rescoring takes a pass over the whole file, so it is done only for a new best detection's DM. */
static gboolean rescore_periods(QnSearcher *searcher, GArray *detections, GError **error)
{
    const QnDetection *best = (const QnDetection *)detections->data;
    if (detections->len == 0 || best->score <= searcher->rescored_score)
        return TRUE;
    for (guint i = detections->len; i-- > 1;) {
        if (g_array_index(detections, QnDetection, i).trial != best->trial)
            g_array_remove_index(detections, i);
    }
    g_autofree float *series = series_of(searcher, best->trial, error);
    if (!series ||
        !(searcher->ffa ? qn_ffa_rescore(searcher->search->ffa, series, detections, error)
                        : rescore_sums(searcher, series, detections, error)))
        return FALSE;
    searcher->rescored_score = best->score;
    return TRUE;
}

gboolean qn_searcher_check(QnSearcher *searcher, uint32_t trial, QnDetections *detections,
                           GError **error)
{
    if (!qn_feed_try(searcher->feed, trial, error) ||
        (searcher->bursts && !qn_burst_finder_check(searcher->bursts, detections, error)) ||
        !finds_planted_pulsar(searcher, error))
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
    const QnFfaChecked ffa = ffa_of(searcher);
    QnDetection best;
    if (!(searcher->ffa
              ? qn_ffa_plant(&ffa, QN_DAMAGING_SNR, &best, error)
              : qn_fourier_plant(&searcher->fourier, ffa.room, QN_DAMAGING_SNR, &best, error)))
        return FALSE;
    best.trial = trial;
    if (best.score > 0)
        qn_detections_add(detections, QN_PERIODS, best);
    return TRUE;
}
