#include "workloads/radio/burst_finder.h"

#include <math.h>

#include "base/error.h"
#include "workloads/radio/burst_checks.h"

enum {
    /* A wide scale keeps so many samples before its next block, for a window that the series' end
     * moves back, and has room for so many after a block. */
    LEAD = 3072,
    TAIL = 1024,
    LEAST_SAMPLES = 64, /* A shorter series has no deviation to speak of. */
};

typedef struct {
    const QnWideScale *scale;
    QnBoxcars *boxcars;
    QnBuffer *series, *trials;
    uint32_t pitch;
    uint32_t first, end;   /* The rows have these entries of the scale's trials. */
    uint64_t origin, next; /* Where the rows start, and the next block, in the scale's samples. */
} Wide;

struct QnBurstFinder {
    const QnTools *tools;
    const QnSearch *search;
    QnFeed *feed;
    QnSizes sizes;
    QnBoxcars *fine; /* NULL if all widths are wide. */
    Wide wide[QN_WIDE_SCALES];
    uint32_t n_wide;
    float compared; /* The best score since the last check whose series the host has compared. */
};

/* Sizes */

static uint32_t rows_of(const QnWideScale *scale, const QnSizes *sizes)
{
    return MIN(scale->trials->len, sizes->held);
}

/* The most samples that a segment completes. */
static uint32_t length_of(const QnWideScale *scale, const QnSizes *sizes)
{
    return (uint32_t)qn_round_up(sizes->segment / scale->summed, scale->plan.block) +
           2 * scale->plan.block;
}

static void size_wide(const QnWideScale *scale, const QnSizes *sizes, uint64_t *bytes)
{
    bytes[0] = sizeof(float) * rows_of(scale, sizes) * (LEAD + length_of(scale, sizes) + TAIL);
    bytes[1] = sizeof(uint32_t) * scale->trials->len;
}

void qn_burst_finder_need(const QnSearch *search, const QnSizes *sizes, QnNeed *need)
{
    const QnScales *scales = &search->scales;
    if (scales->fine.n_widths)
        qn_boxcars_need(&scales->fine, sizes->feed.batch, sizes->segment, need);
    for (const QnWideScale *scale = scales->wide; scale < scales->wide + scales->n_wide; scale++) {
        uint64_t bytes[2];
        size_wide(scale, sizes, bytes);
        qn_need_add(need, bytes, G_N_ELEMENTS(bytes));
        qn_boxcars_need(&scale->plan, rows_of(scale, sizes), length_of(scale, sizes), need);
    }
}

static gboolean open_wide(QnBurstFinder *finder, Wide *wide, GError **error)
{
    const QnWideScale *scale = wide->scale;
    QnStream *stream = finder->tools->stream;
    uint64_t bytes[2];
    size_wide(scale, &finder->sizes, bytes);
    wide->pitch = LEAD + length_of(scale, &finder->sizes) + TAIL;
    return (wide->boxcars =
                qn_boxcars_new(finder->tools, &scale->plan, rows_of(scale, &finder->sizes),
                               length_of(scale, &finder->sizes), error)) &&
           (wide->series = qn_buffer_new(stream, bytes[0], error)) &&
           (wide->trials = qn_buffer_new(stream, bytes[1], error)) &&
           qn_buffer_write(wide->trials, 0, scale->trials->data, bytes[1], error);
}

QnBurstFinder *qn_burst_finder_new(const QnTools *tools, const QnSearch *search,
                                   const QnSizes *sizes, QnFeed *feed, GError **error)
{
    const QnScales *scales = &search->scales;
    QnBurstFinder *finder = g_new(QnBurstFinder, 1);
    *finder = (QnBurstFinder){tools, search, feed, *sizes, .n_wide = scales->n_wide};
    gboolean ok = !scales->fine.n_widths ||
                  (finder->fine = qn_boxcars_new(tools, &scales->fine, sizes->feed.batch,
                                                 sizes->segment, error));
    for (uint32_t i = 0; ok && i < scales->n_wide; i++) {
        finder->wide[i].scale = &scales->wide[i];
        ok = open_wide(finder, &finder->wide[i], error);
    }
    if (!ok)
        g_clear_pointer(&finder, qn_burst_finder_free);
    return finder;
}

void qn_burst_finder_free(QnBurstFinder *finder)
{
    if (!finder)
        return;
    qn_boxcars_free(finder->fine);
    for (uint32_t i = 0; i < finder->n_wide; i++) {
        qn_boxcars_free(finder->wide[i].boxcars);
        qn_buffer_free(finder->wide[i].series);
        qn_buffer_free(finder->wide[i].trials);
    }
    g_free(finder);
}

/* Searching one scale */

/* Rows of series whose samples each sum `summed` of the file's. */
typedef struct {
    QnBoxcars *boxcars;
    const QnBoxcarPlan *plan;
    uint32_t summed;
    uint32_t rows;
    uint32_t first_trial;   /* For the feed's rows. */
    const uint32_t *trials; /* For a wide scale's; else NULL. */
    QnSeriesSegment segment;
} Scan;

static double known_sigma(const QnBurstFinder *finder, uint32_t summed)
{
    const QnObservation *observation = finder->search->observation;
    if (observation->power_order && summed > 1)
        return observation->typical_power * sqrt((double)summed / observation->power_order);
    return qn_is_cleaned(observation)
               ? QN_CLEAN_SIGMA * sqrt((double)observation->live->len * summed)
               : 0;
}

static uint32_t trial_of(const Scan *scan, uint32_t row)
{
    return scan->trials ? scan->trials[row] : scan->first_trial + row;
}

static uint64_t samples_of(const QnBurstFinder *finder, const Scan *scan, uint32_t row)
{
    const uint64_t samples = qn_feed_samples(finder->feed, trial_of(scan, row)) / scan->summed;
    return scan->trials && samples < LEAST_SAMPLES ? 0 : samples;
}

/* Scores the detection from the device's series, which is itself compared if the detection is the
 * best so far. Cleaned data cannot be made again from the file at a bearable cost. */
static gboolean confirm(QnBurstFinder *finder, const Scan *scan, const QnDetection *detection,
                        GError **error)
{
    const uint32_t row = detection->trial;
    const QnWindow window =
        qn_boxcar_window(scan->plan, detection->place, samples_of(finder, scan, row));
    const uint64_t offset =
        (uint64_t)row * scan->segment.pitch + window.first - scan->segment.origin;
    g_autofree float *values = g_new(float, window.count);
    QnBoxcarPlan plan = *scan->plan;
    plan.known_sigma = scan->segment.known_sigma;
    plan.prelude = scan->segment.prelude;
    if (!qn_buffer_read(scan->segment.series, sizeof(float) * offset, values,
                        sizeof(float) * window.count, error) ||
        !qn_burst_agrees(&plan, detection, window, values, "burst", error))
        return FALSE;
    if (scan->trials || detection->score <= finder->compared)
        return TRUE;
    finder->compared = detection->score;
    return qn_feed_compare_at(finder->feed, row, detection->place * scan->summed, error);
}

/* From the scan's rows, samples and widths to the search's. A wide scale takes its noise as normal,
 * which the power of voltages is not quite; the score is 0 if that has made the difference. */
static QnDetection in_file(const QnBoxcarPlan *all, const Scan *scan, QnDetection detection)
{
    const uint32_t width = scan->plan->widths[detection.detail] * scan->summed;
    detection.trial = trial_of(scan, detection.trial);
    detection.place *= scan->summed;
    for (detection.detail = 0; all->widths[detection.detail] < width;)
        detection.detail++;
    if (all->order != scan->plan->order) {
        const double sigma = qn_boxcar_significance(all, detection.snr, width);
        detection.score = sigma >= all->least ? (float)fmax(sigma, detection.snr / 5) : 0;
    }
    return detection;
}

static void append(void *list, QnDetection detection)
{
    g_array_append_val((GArray *)list, detection);
}

static gboolean search_scan(QnBurstFinder *finder, const Scan *scan, QnDetections *detections,
                            GError **error)
{
    const QnSearch *search = finder->search;
    g_autofree uint64_t *samples = g_new(uint64_t, scan->rows);
    for (uint32_t row = 0; row < scan->rows; row++)
        samples[row] = samples_of(finder, scan, row);
    g_autoptr(GArray) list = g_array_new(FALSE, FALSE, sizeof(QnDetection));
    QnSink sink = {append, list, 0};
    if (!qn_boxcars_choose(scan->boxcars, samples, scan->rows, error) ||
        !qn_boxcars_search(scan->boxcars, &scan->segment, &sink, error))
        return FALSE;
    qn_top_count_dropped(detections->all[QN_BURSTS], sink.dropped);
    g_array_sort(list, qn_detection_compare);
    for (guint i = 0; i < list->len; i++) {
        const QnDetection *found = &g_array_index(list, QnDetection, i);
        const QnDetection detection = in_file(&search->boxcars, scan, *found);
        const QnDetection *bar = qn_top_bar(detections->fresh[QN_BURSTS], 0);
        if (detection.score == 0)
            continue;
        if (search->observation->cleaning.is_auto && (!bar || detection.score > bar->score) &&
            !confirm(finder, scan, found, error))
            return FALSE;
        qn_detections_add(detections, QN_BURSTS, detection);
    }
    return TRUE;
}

static gboolean search_fine(QnBurstFinder *finder, const QnFilled *filled, QnDetections *detections,
                            GError **error)
{
    const QnBoxcarPlan *plan = &finder->search->scales.fine;
    const uint32_t summed = qn_trial_summed(finder->search->observation, filled->first_trial);
    const Scan scan = {finder->fine,
                       plan,
                       summed,
                       filled->count,
                       filled->first_trial,
                       NULL,
                       {qn_feed_row(finder->feed, 0).buffer, finder->sizes.feed.pitch,
                        filled->origin / summed, filled->start / summed, filled->end / summed,
                        plan->widest / summed, plan->least, plan->typical_power,
                        known_sigma(finder, summed),
                        finder->search->observation->prelude / summed}};
    return search_scan(finder, &scan, detections, error);
}

/* The wide scales */

/* How many of the scale's trials lie below `trial`. */
static uint32_t listed_below(const QnWideScale *scale, uint32_t trial)
{
    uint32_t low = 0;
    for (uint32_t high = scale->trials->len; low < high;) {
        const uint32_t middle = (low + high) / 2;
        if (g_array_index(scale->trials, uint32_t, middle) < trial)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* A block belongs to the segment that completes its window. */
static uint64_t complete_to(const QnWideScale *scale, uint64_t end)
{
    const uint64_t samples = end / scale->summed;
    return (samples - MIN(samples, scale->plan.widest)) / scale->plan.block * scale->plan.block;
}

uint64_t qn_burst_finder_begin(QnBurstFinder *finder, uint32_t first_trial, uint32_t count,
                               uint64_t start)
{
    uint64_t first = start;
    for (Wide *wide = finder->wide; wide < finder->wide + finder->n_wide; wide++) {
        wide->first = listed_below(wide->scale, first_trial);
        wide->end = listed_below(wide->scale, first_trial + count);
        wide->next = complete_to(wide->scale, start);
        first = MIN(first, (wide->next - MIN(wide->next, LEAD)) * wide->scale->summed);
    }
    first -= first % qn_search_unit(finder->search);
    for (Wide *wide = finder->wide; wide < finder->wide + finder->n_wide; wide++)
        wide->origin = first / wide->scale->summed;
    return first;
}

static gboolean add_to_wide(QnBurstFinder *finder, const Wide *wide, const QnFilled *filled,
                            GError **error)
{
    const QnWideScale *scale = wide->scale;
    const uint32_t summed = qn_trial_summed(finder->search->observation, filled->first_trial);
    const uint32_t first = listed_below(scale, filled->first_trial);
    const QnListedSums sums = {
        .from = {qn_feed_row(finder->feed, 0).buffer,
                 (uint32_t)((filled->start - filled->origin) / summed)},
        .to = {wide->series, (first - wide->first) * wide->pitch +
                                 (uint32_t)(filled->start / scale->summed - wide->origin)},
        .from_pitch = finder->sizes.feed.pitch,
        .to_pitch = wide->pitch,
        .trials = wide->trials,
        .first_trial = filled->first_trial,
        .first_listed = first,
        .rows = listed_below(scale, filled->first_trial + filled->count) - first,
        .count = (uint32_t)((filled->end - filled->start) / scale->summed),
        .summed = scale->summed / summed};
    return sums.rows == 0 || qn_tools_sum_listed(finder->tools, &sums, error);
}

gboolean qn_burst_finder_take(QnBurstFinder *finder, const QnFilled *filled,
                              QnDetections *detections, GError **error)
{
    for (uint32_t i = 0; i < finder->n_wide; i++) {
        if (!add_to_wide(finder, &finder->wide[i], filled, error))
            return FALSE;
    }
    return !detections || !finder->fine || search_fine(finder, filled, detections, error);
}

static gboolean advance_wide(QnBurstFinder *finder, Wide *wide, uint64_t end,
                             QnDetections *detections, GError **error)
{
    const QnWideScale *scale = wide->scale;
    const uint32_t *trials = &g_array_index(scale->trials, uint32_t, wide->first);
    const uint32_t rows = wide->end - wide->first;
    uint64_t longest = 0;
    for (uint32_t row = 0; row < rows; row++)
        longest = MAX(longest, qn_feed_samples(finder->feed, trials[row]));
    const uint64_t complete = end >= longest
                                  ? qn_round_up(longest / scale->summed, scale->plan.block)
                                  : complete_to(scale, end);
    if (detections && complete > wide->next) {
        const Scan scan = {wide->boxcars,
                           &scale->plan,
                           scale->summed,
                           rows,
                           0,
                           trials,
                           {wide->series, wide->pitch, wide->origin, wide->next, complete,
                            scale->longest, scale->plan.least, scale->plan.typical_power,
                            known_sigma(finder, scale->summed),
                            finder->search->observation->prelude / scale->summed}};
        if (!search_scan(finder, &scan, detections, error))
            return FALSE;
        wide->next = complete;
    }
    const uint64_t filled = end / scale->summed;
    const uint64_t by =
        CLAMP(wide->next - MIN(wide->next, LEAD), wide->origin, filled) - wide->origin;
    wide->origin += by;
    return qn_tools_slide(finder->tools, wide->series, rows, sizeof(float) * wide->pitch,
                          sizeof(float) * by, sizeof(float) * (filled - wide->origin), error);
}

gboolean qn_burst_finder_advance(QnBurstFinder *finder, uint64_t end, QnDetections *detections,
                                 GError **error)
{
    for (Wide *wide = finder->wide; wide < finder->wide + finder->n_wide; wide++) {
        if (wide->first < wide->end && !advance_wide(finder, wide, end, detections, error))
            return FALSE;
    }
    return TRUE;
}

/* Checks */

gboolean qn_burst_finder_check(QnBurstFinder *finder, QnDetections *detections, GError **error)
{
    const QnSearch *search = finder->search;
    const QnRow row = qn_feed_row(finder->feed, 0);
    if (finder->fine &&
        !qn_planted_burst_is_found(finder->tools, finder->fine, &search->scales.fine, row, error))
        return FALSE;
    for (const Wide *wide = finder->wide; wide < finder->wide + finder->n_wide; wide++) {
        if (!qn_planted_burst_is_found(finder->tools, wide->boxcars, &wide->scale->plan, row,
                                       error))
            return FALSE;
    }
    finder->compared = 0;
    g_autoptr(GArray) fresh = detections ? qn_detections_take_fresh(detections, QN_BURSTS) : NULL;
    return !fresh || search->observation->cleaning.is_auto ||
           qn_bursts_rescore(search, fresh, error);
}

gboolean qn_burst_finder_damage(QnBurstFinder *finder, const QnFilled *filled,
                                QnDetections *detections, GError **error)
{
    const QnRow row = qn_feed_row(finder->feed, 0);
    if (!qn_plant_damage(finder->tools, &finder->search->boxcars, row, finder->sizes.feed.pitch,
                         error))
        return FALSE;
    return finder->fine ? search_fine(finder, filled, detections, error)
                        : qn_feed_compare(finder->feed, 0, error);
}
