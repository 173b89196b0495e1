#include "workloads/radio/clean/history.h"

#include <math.h>

#include "workloads/radio/clean/robust.h"
#include "workloads/radio/clean/surroundings.h"

static const float OUTLIER = 5; /* These two are in deviations. */
static const float LASTING = 3;

/* A row's cells, with the two highest levels and the two lowest. */
typedef struct {
    double sum;
    uint32_t count;
    float highest[2], lowest[2];
} Tally;

static void tally_level(Tally *tally, float level)
{
    tally->sum += level;
    tally->count++;
    tally->highest[1] = MAX(tally->highest[1], MIN(tally->highest[0], level));
    tally->highest[0] = MAX(tally->highest[0], level);
    tally->lowest[1] = MIN(tally->lowest[1], MAX(tally->lowest[0], level));
    tally->lowest[0] = MIN(tally->lowest[0], level);
}

/* The mean leaves out the extremes, so that a bright, wide burst does not raise it. */
static void find_levels(QnHistory *history, size_t count)
{
    const uint32_t rows = history->plan->rows;
    g_autofree Tally *tallies = g_new(Tally, rows);
    for (uint32_t row = 0; row < rows; row++)
        tallies[row] = (Tally){0, 0, {-INFINITY, -INFINITY}, {INFINITY, INFINITY}};
    for (size_t index = 0; index < count; index++) {
        const QnCell *cells = history->blocks[index]->cells;
        for (uint32_t row = 0; row < rows; row++) {
            if (qn_cell_is_used(&cells[row]))
                tally_level(&tallies[row], cells[row].level);
        }
    }
    for (uint32_t row = 0; row < rows; row++) {
        Tally *tally = &tallies[row];
        const uint32_t trimmed = MIN(tally->count / 4, 2);
        for (uint32_t i = 0; i < trimmed; i++)
            tally->sum -= (double)tally->highest[i] + tally->lowest[i];
        history->levels[row] = (float)(tally->sum / MAX(tally->count - 2 * trimmed, 1));
    }
}

/* By how much the cell's mean lay above its row's level, which the first pass has taken. */
static float rise_of(const QnHistory *history, const QnCell *cells, uint32_t row)
{
    return (cells[row].level - history->levels[row]) * cells[row].gain;
}

static void add_to_map(QnHistory *history, size_t index)
{
    const QnCleanPlan *plan = history->plan;
    const QnBlock *block = history->blocks[index];
    for (uint32_t bunch = 0, row = 0; bunch < plan->bunches; bunch++) {
        float sum = 0;
        float used = 0;
        for (const uint32_t end = qn_bunch_start(plan, bunch + 1); row < end; row++) {
            sum += qn_cell_is_used(&block->cells[row]) ? rise_of(history, block->cells, row) : 0;
            used += qn_cell_is_used(&block->cells[row]) ? 1 : 0;
        }
        for (size_t i = bunch; i < (size_t)QN_STRIPS * plan->bunches; i += plan->bunches) {
            const size_t at = index * QN_STRIPS * plan->bunches + i;
            history->map.counts[at] = block->bunch_counts[i];
            history->map.excess[at] =
                block->bunch_excess[i] + block->bunch_counts[i] * sum / fmaxf(used, 1);
        }
    }
}

static void find_drift_times(QnHistory *history)
{
    const QnCleanPlan *plan = history->plan;
    const size_t strips = history->map.strips;
    const size_t run = plan->block / QN_STRIPS;
    const double rows = (double)plan->rows / plan->bands;
    g_autofree float *parts = g_new(float, plan->bands *strips);
    for (size_t strip = 0; strip < strips; strip++) {
        float counts[QN_MOST_BANDS];
        float excess[QN_MOST_BANDS];
        qn_level_map_bands(&history->map, strip, counts, excess);
        float all_counts = 0;
        float all_excess = 0;
        for (uint32_t band = 0; band < plan->bands; band++) {
            all_counts += counts[band];
            all_excess += excess[band];
        }
        for (uint32_t band = 0; band < plan->bands; band++)
            parts[band * strips + strip] =
                2 * counts[band] < (double)run * rows || history->lost[strip / QN_STRIPS]
                    ? NAN
                    : excess[band] / counts[band] - all_excess / all_counts;
    }
    for (uint32_t band = 0; band < plan->bands; band++)
        history->drift_times[band] =
            qn_red_noise_time(parts + band * strips, strips, run, QN_CLEAN_SIGMA / sqrt(rows));
}

static void draw_map(QnHistory *history, size_t levelled)
{
    find_levels(history, levelled);
    for (size_t index = 0; index < history->count; index++)
        add_to_map(history, index);
}

/* What looks like a plateau in the last stretch may be a burst that has not yet passed. Its blocks
 * are only kept out of the levels. */
static void find_plateaus(QnHistory *history)
{
    const size_t seen = history->count - history->plan->stretch / history->plan->block;
    qn_plateaus_find(&history->map, history->lost);
    uint32_t unproven = 0;
    for (size_t index = 0; index < history->count; index++) {
        unproven |= index < seen ? 0 : history->lost[index];
        history->lost[index] = index < seen ? history->lost[index] : 0;
        history->unsteady |= history->lost[index];
    }
    if (unproven)
        draw_map(history, seen);
}

QnHistory qn_history_new(const QnCleanPlan *plan, const QnBlock *const *blocks, size_t count)
{
    const size_t strips = count * QN_STRIPS;
    QnHistory history = {.plan = plan,
                         .blocks = blocks,
                         .count = count,
                         .levels = g_new0(float, plan->rows),
                         .map = {plan, strips, g_new(float, strips * plan->bunches),
                                 g_new(float, strips * plan->bunches)},
                         .lost = g_new(uint32_t, count),
                         .scratch = g_new(float, plan->rows)};
    draw_map(&history, count);
    find_plateaus(&history);
    find_drift_times(&history);
    return history;
}

void qn_history_clear(QnHistory *history)
{
    g_free(history->levels);
    g_free(history->map.counts);
    g_free(history->map.excess);
    g_free(history->lost);
    g_free(history->scratch);
}

/* Restoring */

static gboolean is_steady(const QnHistory *history, uint32_t band)
{
    return !(history->unsteady >> band & 1);
}

/* What each band of a block has risen by, and what the steady ones have on average. */
typedef struct {
    float usual[QN_MOST_BANDS], shared;
    gboolean has_data;
} Rises;

static Rises rises_of(const QnHistory *history, size_t index)
{
    const QnCleanPlan *plan = history->plan;
    const QnCell *cells = history->blocks[index]->cells;
    Rises rises = {0};
    float counted = 0;
    for (uint32_t band = 0, row = 0; band < plan->bands; band++) {
        size_t count = 0;
        for (const uint32_t end = qn_band_start(plan, band + 1); row < end; row++) {
            if (qn_cell_is_used(&cells[row]))
                history->scratch[count++] = rise_of(history, cells, row);
        }
        rises.usual[band] = qn_middle_value(history->scratch, count);
        if (count > 0 && is_steady(history, band)) {
            rises.shared += rises.usual[band];
            counted++;
        }
    }
    rises.has_data = counted > 0;
    rises.shared /= fmaxf(counted, 1);
    return rises;
}

/* A band that stays apart from the others for seconds has had a step in its level, which no burst
 * is. Returns how far apart it is around the block at `place`, or 0 if chance explains that. */
static float lasting_rise(const QnCleanPlan *plan, const Rises *rises, size_t count, size_t place,
                          uint32_t band)
{
    const size_t each = plan->stretch / plan->block;
    float near[2 * QN_MOST_STRETCH + 1];
    size_t found = 0;
    for (size_t i = place - MIN(place, each); i < MIN(place + each + 1, count); i++) {
        if (rises[i].has_data)
            near[found++] = rises[i].usual[band] - rises[i].shared;
    }
    const float lasting = qn_middle_value(near, found);
    const float chance =
        QN_CLEAN_SIGMA * sqrtf((float)plan->bands / (float)plan->block / (float)plan->rows);
    return found > each && fabsf(lasting) > LASTING * chance ? lasting : 0;
}

/* A cell gets back what its band has `passing`, which a wide burst may have caused. It gets back
 * the rest of its own rise too, unless the channels drift apart by more than noise explains. */
static void restore(const QnHistory *history, const QnCell *cells, const Rises *rises,
                    const float *passing, float *restored, float *offsets)
{
    const QnCleanPlan *plan = history->plan;
    float lowest = INFINITY;
    float highest = -INFINITY;
    size_t count = 0;
    for (uint32_t band = 0, row = 0; band < plan->bands; band++) {
        lowest = fminf(lowest, passing[band]);
        highest = fmaxf(highest, passing[band]);
        for (const uint32_t end = qn_band_start(plan, band + 1); row < end; row++) {
            const gboolean counts = is_steady(history, band) && qn_cell_is_used(&cells[row]);
            restored[row] = counts ? rise_of(history, cells, row) - rises->usual[band] : 0;
            if (counts)
                history->scratch[count++] = restored[row];
        }
    }
    const float chance = QN_CLEAN_SIGMA / sqrtf((float)plan->block);
    const float spread = fmaxf(qn_robust_sigma(history->scratch, count, 0), chance);
    /* The channels of a band differ as much as the bands do, if a burst crosses the block's end. */
    const float limit = OUTLIER * spread + highest - lowest;
    const float trust = fminf(2 * chance * chance / (spread * spread), 1);
    for (uint32_t band = 0; band < plan->bands; band++) {
        const uint32_t first = qn_band_start(plan, band);
        const uint32_t end = qn_band_start(plan, band + 1);
        float sum = 0;
        float used = 0;
        for (uint32_t row = first; row < end; row++) {
            restored[row] = fabsf(restored[row]) < limit ? restored[row] : 0;
            sum += restored[row];
            used += qn_cell_is_used(&cells[row]) ? 1 : 0;
        }
        const float mean = sum / fmaxf(used, 1);
        offsets[band] = passing[band] + mean;
        for (uint32_t row = first; row < end; row++)
            restored[row] = offsets[band] + trust * (restored[row] - mean);
    }
}

void qn_history_restore(const QnHistory *history, size_t count, float *restored, float *offsets)
{
    const QnCleanPlan *plan = history->plan;
    const size_t first = history->count - count;
    Rises rises[3 * QN_MOST_STRETCH] = {0};
    for (size_t place = 0; place < count; place++)
        rises[place] = rises_of(history, first + place);
    for (size_t place = 0; place < count; place++) {
        float passing[QN_MOST_BANDS] = {0};
        for (uint32_t band = 0; band < plan->bands; band++) {
            passing[band] =
                is_steady(history, band) ? rises[place].usual[band] : rises[place].shared;
            if (is_steady(history, band) && history->drift_times[band] == 0)
                passing[band] -= lasting_rise(plan, rises, count, place, band);
        }
        restore(history, history->blocks[first + place]->cells, &rises[place], passing,
                restored + place * plan->rows, offsets + place * plan->bands);
    }
}

/* Red noise */

double qn_history_red_time(const QnHistory *history, double sigma)
{
    const size_t count = history->count * QN_PARTS;
    g_autofree float *parts = g_new(float, count);
    for (size_t index = 0; index < history->count; index++) {
        const float rise = history->lost[index] ? NAN : rises_of(history, index).shared;
        for (size_t part = 0; part < QN_PARTS; part++)
            parts[index * QN_PARTS + part] = history->blocks[index]->parts[part] + rise;
    }
    return qn_red_noise_time(parts, count, history->plan->block / QN_PARTS, sigma);
}
