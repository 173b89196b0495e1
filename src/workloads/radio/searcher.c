#include "workloads/radio/searcher.h"

#include <inttypes.h>
#include <math.h>

#include "base/error.h"
#include "workloads/radio/ffa/reference.h"
#include "workloads/radio/host_series.h"

QnSearcher *qn_searcher_new(QnStream *stream, const QnSearch *search, GError **error)
{
    g_autoptr(QnSearcher) searcher = g_new0(QnSearcher, 1);
    searcher->search = search;
    searcher->expected = g_array_new(FALSE, FALSE, sizeof(double));
    searcher->sizes = qn_sizes_choose(search, qn_device_info(qn_stream_device(stream)),
                                      qn_stream_room_bytes(stream));
    const QnSizes *sizes = &searcher->sizes;
    QnTools *tools = &searcher->tools;
    if (!qn_tools_open(tools, stream, error) ||
        !(searcher->feed = qn_feed_new(tools, search->observation, &sizes->feed, error)))
        return NULL;
    if (search->has_bursts &&
        !(searcher->boxcars =
              qn_boxcars_new(tools, &search->boxcars, sizes->feed.batch, sizes->segment, error)))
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
    qn_boxcars_free(searcher->boxcars);
    qn_feed_free(searcher->feed);
    qn_tools_clear(&searcher->tools);
    g_array_unref(searcher->expected);
    g_free(searcher);
}

static void take_burst(void *detections, QnDetection detection)
{
    qn_detections_add(detections, QN_BURSTS, detection);
}

static void take_period(void *detections, QnDetection detection)
{
    qn_detections_add(detections, QN_PERIODS, detection);
}

typedef struct {
    uint32_t first, count;
    uint32_t first_folded, folded;
} Batch;

static QnRow slot_of(const QnSearcher *searcher, uint32_t slot, uint32_t sample)
{
    return (QnRow){searcher->whole, slot * searcher->search->ffa->samples + sample};
}

/* Adds the segment to the series that are to be folded. */
static gboolean gather(QnSearcher *searcher, const Batch *batch, const QnSeriesSegment *segment,
                       GError **error)
{
    const QnSearch *search = searcher->search;
    const uint64_t done = segment->start / search->summed;
    for (uint32_t slot = 0; slot < batch->folded && done < search->ffa->samples; slot++) {
        QnRow from =
            qn_feed_row(searcher->feed, batch->first_folded + slot * search->every - batch->first);
        from.offset += (uint32_t)(segment->start - segment->origin);
        if (!qn_tools_copy(&searcher->tools, from, slot_of(searcher, slot, (uint32_t)done),
                           (uint32_t)MIN(searcher->sizes.segment / search->summed,
                                         search->ffa->samples - done),
                           search->summed, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean run_segments(QnSearcher *searcher, const Batch *batch, QnSink *sink, GError **error)
{
    const QnSearch *search = searcher->search;
    g_autofree uint64_t *samples = g_new0(uint64_t, batch->count);
    uint64_t longest = 0;
    for (uint32_t i = 0; i < batch->count; i++) {
        samples[i] = qn_trial_samples(search->observation, batch->first + i);
        longest = MAX(longest, samples[i]);
    }
    if (!qn_feed_choose(searcher->feed, batch->first, batch->count, error) ||
        (searcher->boxcars &&
         !qn_boxcars_choose(searcher->boxcars, batch->first, samples, batch->count, error)))
        return FALSE;
    for (uint64_t start = 0; start < longest; start += searcher->sizes.segment) {
        const QnSeriesSegment segment = {qn_feed_row(searcher->feed, 0).buffer,
                                         searcher->sizes.feed.pitch,
                                         start - MIN(start, searcher->sizes.lead),
                                         start,
                                         search->boxcars.least,
                                         search->boxcars.typical_power};
        if (!qn_feed_fill(searcher->feed, segment.origin, error) ||
            !gather(searcher, batch, &segment, error) ||
            (searcher->boxcars && !qn_boxcars_search(searcher->boxcars, &segment, sink, error)))
            return FALSE;
    }
    return TRUE;
}

gboolean qn_searcher_run(QnSearcher *searcher, uint32_t first, uint32_t count,
                         QnDetections *detections, GError **error)
{
    const QnSearch *search = searcher->search;
    const uint32_t before = qn_search_folded_before(search, first);
    const Batch batch = {first, count, before * search->every,
                         qn_search_folded_before(search, first + count) - before};
    QnSink bursts = {take_burst, detections, 0};
    QnSink periods = {take_period, detections, 0};
    gboolean ok = run_segments(searcher, &batch, &bursts, error);
    for (uint32_t slot = 0; ok && slot < batch.folded; slot++)
        ok = qn_ffa_search(searcher->ffa, slot_of(searcher, slot, 0), search->least_snr, slot,
                           error);
    ok = ok && (!batch.folded || qn_ffa_collect(searcher->ffa, batch.folded, batch.first_folded,
                                                search->every, &periods, error));
    qn_top_count_dropped(detections->all[QN_BURSTS], bursts.dropped);
    qn_top_count_dropped(detections->all[QN_PERIODS], periods.dropped);
    return ok;
}

/* The check: planted signals, and the host's own scores of the best detections */

static const double NOISE = 209.02;
static const double PLANTED_SNR = 25;
static const double DAMAGING_SNR = 1e6;
static const double LEAST_SCORE = 6;

enum {
    PLANTED_PERIOD = 9973, /* Samples from one burst to the next. */
    PROBES = 3,            /* Trials of each range: the planted one, the first and the last. */
};

static QnRecipe pulses(double period, double width, double amplitude)
{
    const double step = round(ldexp(1, 32) / period);
    return (QnRecipe){.seed = 1,
                      .step = (uint32_t)step,
                      .width = (uint32_t)(step * width),
                      .amplitude = (float)amplitude};
}

static float *made_on_host(const QnRecipe *recipe, uint64_t first, size_t count)
{
    g_autoptr(QnRecording) recording = qn_synthetic_series(first + count, 1, *recipe);
    float *series = g_new(float, count);
    qn_synthetic_bytes(recording, sizeof *series * first, sizeof *series * count, series);
    return series;
}

static void keep_best(void *best, QnDetection detection)
{
    if (qn_detection_compare(&detection, best) < 0)
        *(QnDetection *)best = detection;
}

/* Bursts */

static gboolean burst_agrees(const QnBoxcarPlan *plan, const QnDetection *detection,
                             QnWindow window, const float *values, const char *what, GError **error)
{
    const uint32_t width = plan->widths[detection->detail];
    const QnBaseline line = qn_baseline_fit(plan, values, window.count);
    const double snr =
        qn_boxcar_snr(&line, values, window.count, detection->place - window.first, width);
    return fabs(detection->snr - snr) <= 0.1 + 0.02 * fabs(snr) + line.rounding * sqrt(width) ||
           qn_fail(error, QN_ERROR_CHECK,
                   "the %s at sample %" PRIu64 " has an S/N of %.2f, and %.2f on the host", what,
                   detection->place, detection->snr, snr);
}

/* Searches a grain of synthetic bursts in the place of the trial's series. */
static gboolean search_synthetic_bursts(QnSearcher *searcher, uint32_t trial, uint64_t samples,
                                        double snr, QnRecipe *recipe, QnSink *sink, GError **error)
{
    const QnBoxcarPlan *plan = &searcher->search->boxcars;
    const uint32_t width = plan->widths[0];
    *recipe = pulses(PLANTED_PERIOD + 16.0 * width, width, snr * NOISE / sqrt(width));
    recipe->level = (float)round(NOISE * sqrt(plan->order));
    const QnRow row = qn_feed_row(searcher->feed, 0);
    const QnSeriesSegment segment = {row.buffer, searcher->sizes.feed.pitch, 0, 0, LEAST_SCORE, 0};
    return qn_tools_make(&searcher->tools, recipe, 0, qn_boxcars_grain(plan), row, error) &&
           qn_boxcars_choose(searcher->boxcars, trial, &samples, 1, error) &&
           qn_boxcars_search(searcher->boxcars, &segment, sink, error);
}

static gboolean finds_planted_burst(QnSearcher *searcher, GError **error)
{
    const QnBoxcarPlan *plan = &searcher->search->boxcars;
    const uint32_t samples = qn_boxcars_grain(plan);
    QnRecipe recipe;
    QnDetection best = {0};
    if (!search_synthetic_bursts(searcher, 0, samples, 2 * PLANTED_SNR, &recipe,
                                 &(QnSink){keep_best, &best, 0}, error))
        return FALSE;
    const uint32_t middle = (uint32_t)best.place + plan->widths[best.detail] / 2;
    if (best.snr < PLANTED_SNR || middle * recipe.step >= recipe.width)
        return qn_fail(error, QN_ERROR_CHECK, "it missed a planted burst");
    const QnWindow window = qn_boxcar_window(plan, best.place, samples);
    g_autofree float *values = made_on_host(&recipe, window.first, window.count);
    QnBoxcarPlan plain = *plan;
    plain.typical_power = 0;
    return burst_agrees(&plain, &best, window, values, "planted burst", error);
}

static gboolean rescore_bursts(const QnSearch *search, const GArray *detections, GError **error)
{
    const guint most = search->observation->fft_length > QN_LONG_FFT ? 1 : detections->len;
    for (guint i = 0; i < MIN(most, detections->len); i++) {
        const QnDetection *detection = &g_array_index(detections, QnDetection, i);
        const QnWindow window =
            qn_boxcar_window(&search->boxcars, detection->place,
                             qn_trial_samples(search->observation, detection->trial));
        const QnExcerpt excerpt =
            qn_excerpt_of(search->observation, detection->trial, window.first, window.count);
        g_autofree float *values = qn_host_series(search->observation, &excerpt, error);
        if (!values || !burst_agrees(&search->boxcars, detection, window, values, "burst", error))
            return FALSE;
    }
    return TRUE;
}

/* Periods */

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
    *recipe = pulses(period, share * period, snr * NOISE / sqrt(share * plan->samples));
    const QnRow row = {searcher->whole, 0};
    return qn_tools_make(&searcher->tools, recipe, 0, plan->samples, row, error) &&
           qn_ffa_search(searcher->ffa, row, LEAST_SCORE, 0, error) &&
           qn_ffa_collect(searcher->ffa, 1, trial, 1, sink, error);
}

static void score_probes(const QnFfaPlan *plan, const QnRecipe *recipe, GArray *expected)
{
    g_autofree float *series = made_on_host(recipe, 0, plan->samples);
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
    if (!search_synthetic_pulsar(searcher, 0, PLANTED_SNR, &recipe, &(QnSink){keep_best, &best, 0},
                                 error))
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
        if (!(fabsf(threshold) < 10 * PLANTED_SNR) ||
            (snr > fmax(threshold, LEAST_SCORE) + 0.01 && best.snr < snr))
            return qn_fail(error, QN_ERROR_CHECK,
                           "it missed a planted pulsar, at a threshold of %.2f", threshold);
    }
    return TRUE;
}

/* Rescoring takes a pass over the whole file, so it is done only for a new best detection's DM. */
static gboolean rescore_periods(QnSearcher *searcher, const GArray *detections, GError **error)
{
    const QnSearch *search = searcher->search;
    const QnDetection *best = (const QnDetection *)detections->data;
    if (detections->len == 0 || best->snr <= searcher->rescored_snr)
        return TRUE;
    g_autofree float *series = qn_host_summed_series(search->observation, best->trial,
                                                     search->summed, search->ffa->samples, error);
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
        (searcher->boxcars && !finds_planted_burst(searcher, error)) ||
        (searcher->ffa && !finds_planted_pulsar(searcher, error)))
        return FALSE;
    g_autoptr(GArray) bursts = detections ? qn_detections_take_fresh(detections, QN_BURSTS) : NULL;
    g_autoptr(GArray) periods =
        detections ? qn_detections_take_fresh(detections, QN_PERIODS) : NULL;
    return !detections || (rescore_bursts(searcher->search, bursts, error) &&
                           rescore_periods(searcher, periods, error));
}

gboolean qn_searcher_damage(QnSearcher *searcher, uint32_t trial, QnDetections *detections,
                            GError **error)
{
    const QnSearch *search = searcher->search;
    const uint64_t samples =
        MIN(qn_trial_samples(search->observation, trial), qn_boxcars_grain(&search->boxcars));
    QnRecipe recipe;
    QnDetection best = {0};
    QnSink sink = {keep_best, &best, 0};
    if (searcher->boxcars
            ? !search_synthetic_bursts(searcher, trial, samples, DAMAGING_SNR, &recipe, &sink,
                                       error)
            : !search_synthetic_pulsar(searcher, trial, DAMAGING_SNR, &recipe, &sink, error))
        return FALSE;
    if (best.score > 0)
        qn_detections_add(detections, searcher->boxcars ? QN_BURSTS : QN_PERIODS, best);
    return TRUE;
}
