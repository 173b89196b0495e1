#include "workloads/radio/search.h"

#include <math.h>

#include "base/error.h"
#include "workloads/radio/boxcars.h"
#include "workloads/radio/ffa/ffa.h"

static const uint32_t TIME_ZONES = 32;
static const uint32_t PERIOD_ZONES = 64;
static const uint32_t KEPT[QN_SORTS] = {32, 64}; /* The detections of each zone. */
static const uint32_t CLASSES[QN_SORTS] = {QN_BOXCAR_CLASSES, 1};
static const double SAMPLED_SPAN = 3;

enum {
    USUAL_BINS = 240,
    FEW_BINS_SPAN = 4,
    DM_ZONES = 16,
    FRESH = 8,
    /* Under `--clean auto`, bursts have more zones in time, which take turns. So the length of a
     * pipe does not matter, and a bright burst shares its zones with few others. */
    TURNS = 256,
    TURN_SAMPLES = 1024,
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

static gboolean plan_folding(QnSearch *search, QnDmRequest request, double finest_s, GError **error)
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
    uint64_t shortest = UINT64_MAX;
    for (uint32_t trial = 0; trial < trials; trial++)
        shortest = MIN(shortest, qn_trial_samples(observation, trial));
    if (shortest < observation->samples / 10 * 9)
        qn_log(observation->rt, QN_LOG_WARNING,
               "folding only the first %.4g s of %.4g at every DM, as %s",
               (double)shortest * head->sample_s, (double)observation->samples * head->sample_s,
               head->kind == QN_SERIES ? "the shortest series has no more"
                                       : "the highest leaves no more; a lower --dm would");
    search->ffa =
        qn_ffa_plan_new(search->ranges, shortest / search->summed, head->sample_s * search->summed,
                        search->median_s, search->widest_share, error);
    if (search->ffa)
        search->ffa->measures_redness = observation->cleaning.is_auto;
    return search->ffa != NULL;
}

gboolean qn_search_settle(QnSearch *search, QnRuntime *rt, QnDmRequest request, GError **error)
{
    if (!search->observation->cleaning.is_auto && search->median_s == 0)
        search->median_s = QN_FFA_USUAL_MEDIAN_S;
    const double finest_s = choose_bins(search);
    request.blur_s = search->has_bursts || !search->ranges->len ? 0 : finest_s;
    const guint ranges = search->ranges->len;
    request.may_share = search->has_bursts || ranges > 0;
    request.may_sum = ranges == 0 && search->boxcars.n_widths == 0;
    request.has_bursts = search->has_bursts;
    request.slowest_s = ranges ? g_array_index(search->ranges, QnPeriodRange, ranges - 1).max_s : 0;
    if (!qn_observation_settle(search->observation, rt, &request, error) ||
        !qn_scales_settle(&search->scales, &search->boxcars, search->observation, error))
        return FALSE;
    return !search->ranges->len || plan_folding(search, request, finest_s, error);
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
    return search->ffa ? (trial + search->every - 1) / search->every : 0;
}

/* The detections */

static uint32_t dm_zones(const QnSearch *search)
{
    return MIN(search->observation->dms->len, DM_ZONES);
}

static gboolean takes_turns(const QnSearch *search, QnSort sort)
{
    return sort == QN_BURSTS && search->has_bursts && search->observation->cleaning.is_auto;
}

static uint32_t parts_of(const QnSearch *search, QnSort sort)
{
    if (sort == QN_PERIODS)
        return PERIOD_ZONES;
    return takes_turns(search, sort) ? TURNS : TIME_ZONES;
}

QnDetections qn_detections_new(const QnSearch *search)
{
    QnDetections detections = {.search = search};
    for (QnSort sort = 0; sort < QN_SORTS; sort++) {
        const uint32_t zones = CLASSES[sort] * parts_of(search, sort);
        detections.all[sort] = qn_top_new(dm_zones(search) * zones, DM_ZONES * zones * KEPT[sort]);
        detections.fresh[sort] = qn_top_new(1, FRESH);
    }
    return detections;
}

void qn_detections_clear(QnDetections *detections)
{
    for (QnSort sort = 0; sort < QN_SORTS; sort++) {
        qn_top_free(detections->all[sort]);
        qn_top_free(detections->fresh[sort]);
    }
}

void qn_detections_add(QnDetections *detections, QnSort sort, QnDetection detection)
{
    const QnSearch *search = detections->search;
    double share = (double)detection.place / (double)search->observation->samples;
    if (sort == QN_PERIODS) {
        const double period_s = qn_ffa_trial(search->ffa, detection.place).period_s;
        const double min_s = g_array_index(search->ranges, QnPeriodRange, 0).min_s;
        const double max_s =
            g_array_index(search->ranges, QnPeriodRange, search->ranges->len - 1).max_s;
        if (qn_spans_meet(search->zapped, 1 / period_s, 1 / period_s))
            return;
        share = log(period_s / min_s) / log(max_s / min_s);
    }
    qn_top_offer(detections->fresh[sort], &detection);
    const uint32_t parts = parts_of(search, sort);
    const uint32_t part = takes_turns(search, sort) ? detection.place / TURN_SAMPLES % TURNS
                                                    : (uint32_t)CLAMP(share * parts, 0, parts - 1);
    detection.zone =
        (uint16_t)(detection.trial * dm_zones(search) / search->observation->dms->len * parts +
                   part);
    if (sort == QN_BURSTS && search->boxcars.widths[detection.detail] <= QN_NARROW_BOXCAR)
        detection.zone += (uint16_t)(dm_zones(search) * parts);
    qn_top_offer(detections->all[sort], &detection);
}

GArray *qn_detections_take_fresh(QnDetections *detections, QnSort sort)
{
    g_autoptr(QnTop) fresh = detections->fresh[sort];
    detections->fresh[sort] = qn_top_new(1, FRESH);
    return qn_top_list(fresh);
}

GBytes *qn_detections_save(const QnDetections *detections)
{
    GByteArray *out = g_byte_array_new();
    for (QnSort sort = 0; sort < QN_SORTS; sort++)
        qn_top_save(detections->all[sort], out);
    const uint64_t counts[] = {GUINT64_TO_LE(detections->values), GUINT64_TO_LE(detections->kept)};
    if (qn_is_cleaned(detections->search->observation))
        g_byte_array_append(out, (const guint8 *)counts, sizeof counts);
    return g_byte_array_free_to_bytes(out);
}

static gboolean is_of_search(const QnDetections *detections, QnSort sort)
{
    const QnSearch *search = detections->search;
    g_autoptr(GArray) list = qn_top_list(detections->all[sort]);
    for (guint i = 0; i < list->len; i++) {
        const QnDetection *detection = &g_array_index(list, QnDetection, i);
        if (detection->trial >= search->observation->dms->len ||
            (sort == QN_BURSTS ? detection->detail >= search->boxcars.n_widths ||
                                     detection->place >= qn_searched_samples(search->observation)
                               : !search->ffa || !qn_ffa_has(search->ffa, detection->place,
                                                             detection->detail % QN_PEAK_DETAIL)))
            return FALSE;
    }
    return TRUE;
}

static gboolean load_counts(QnDetections *detections, GBytes *saved, size_t offset)
{
    uint64_t counts[2];
    if (g_bytes_get_size(saved) != offset + sizeof counts)
        return FALSE;
    memcpy(counts, (const char *)g_bytes_get_data(saved, NULL) + offset, sizeof counts);
    detections->values += GUINT64_FROM_LE(counts[0]);
    detections->kept += GUINT64_FROM_LE(counts[1]);
    return detections->kept <= detections->values;
}

gboolean qn_detections_load(QnDetections *detections, GBytes *saved, GError **error)
{
    size_t offset = 0;
    gboolean fits = TRUE;
    for (QnSort sort = 0; saved && fits && sort < QN_SORTS; sort++)
        fits = qn_top_load(detections->all[sort], saved, &offset) && is_of_search(detections, sort);
    if (saved && fits && qn_is_cleaned(detections->search->observation))
        fits = load_counts(detections, saved, offset);
    return fits ||
           qn_fail(error, QN_ERROR_DAMAGED, "the checkpoint's candidates are not this search's");
}
