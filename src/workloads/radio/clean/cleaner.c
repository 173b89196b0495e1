#include "workloads/radio/clean/cleaner.h"

#include <math.h>

#include "workloads/radio/clean/cells.h"
#include "workloads/radio/clean/recurrence.h"
#include "workloads/radio/clean/robust.h"
#include "workloads/radio/clean/surroundings.h"

static const double BLOCK_S = 1.1; /* A block and a stretch are at most this long, */
static const double STRETCH_S = 2.2;
static const double HISTORY_S = 16; /* and the history at least this long, within their limits. */
static const double THRESHOLD = 5;
/* An event of this S/N does a search for periods no harm, and may be a pulse of a pulsar whose DM
 * is too low for one pulse to show it. */
static const double SPARED = 10;

enum {
    LEAST_BLOCK = 1024,
    MOST_BLOCK = 1 << 14,
    BLOCK_VALUES = 1 << 24,
    STRETCH_VALUES = 1 << 27,
    LEAST_HISTORY = 16, /* These two are in blocks. */
    MOST_HISTORY = 128,
    USUAL_BANDS = 8,
    PART_MEANS = 8,
};

struct QnCleaner {
    const QnObservation *observation;
    const QnCleanPlan *plan;
    uint32_t capacity;
    QnBlock blocks[];
};

/* The plan */

static uint32_t doubled_up_to(uint32_t value, double limit)
{
    while (2.0 * value <= limit)
        value *= 2;
    return value;
}

static void find_lags(const QnObservation *observation, QnCleanPlan *plan)
{
    for (uint32_t row = 0; row < plan->rows; row++) {
        const uint32_t band = qn_band_of(plan, row);
        plan->lags[band] += qn_lag(observation, 1, qn_row_mhz(observation, row)) /
                            (qn_band_start(plan, band + 1) - qn_band_start(plan, band));
    }
    const double top = plan->lags[0];
    const double span = plan->lags[plan->bands - 1] - top;
    for (uint32_t band = 0; band < plan->bands; band++)
        plan->lags[band] = span > 0 ? (plan->lags[band] - top) / span : 0;
}

QnCleanPlan qn_clean_plan(const QnObservation *observation, const QnDmRequest *request)
{
    const double sample_s = observation->head->sample_s;
    const uint32_t rows = observation->live->len;
    const uint32_t band_rows = (1 << QN_COUNT_BITS) - 1;
    const double clip = observation->cleaning.clip;
    QnCleanPlan plan = {.rows = rows,
                        .bands = MAX(MIN(rows, USUAL_BANDS), (rows + band_rows - 1) / band_rows),
                        .bunches = MIN(rows, QN_MOST_BUNCHES),
                        .slowest = request->slowest_s / sample_s,
                        .threshold = clip > 0 ? clip : THRESHOLD,
                        .spared = request->has_bursts ? 0 : SPARED,
                        .zero_dm = observation->cleaning.zero_dm};
    plan.block = MIN(doubled_up_to(LEAST_BLOCK, fmin(BLOCK_S / sample_s, MOST_BLOCK)),
                     doubled_up_to(1, (double)BLOCK_VALUES / rows));
    plan.stretch =
        doubled_up_to(2 * plan.block, fmin(fmin(STRETCH_S / sample_s, QN_MOST_STRETCH * plan.block),
                                           (double)STRETCH_VALUES / rows));
    const double history =
        fmax(HISTORY_S, QN_RECURRENCES * request->slowest_s) / (plan.block * sample_s);
    plan.history = (uint32_t)CLAMP(history, LEAST_HISTORY, MOST_HISTORY);
    /* A search in which nothing is dispersed is a search for undispersed signals. */
    if (qn_shortfall(observation, qn_trial_dm(observation, observation->dms->len - 1)) == 0)
        plan.spared = INFINITY;
    find_lags(observation, &plan);
    return plan;
}

/* The blocks */

static uint32_t capacity_of(const QnCleanPlan *plan, uint32_t ahead)
{
    return plan->history + 2 * plan->stretch / plan->block + ahead;
}

uint64_t qn_cleaner_host_bytes(const QnCleanPlan *plan, uint32_t ahead)
{
    return capacity_of(plan, ahead) *
           (sizeof(QnCell) * plan->rows +
            sizeof(float) * ((plan->bands + 2) * plan->block + 2 * QN_STRIPS * plan->bunches));
}

QnCleaner *qn_cleaner_new(const QnObservation *observation, uint32_t ahead)
{
    const QnCleanPlan *plan = &observation->clean_plan;
    const uint32_t capacity = capacity_of(plan, ahead);
    QnCleaner *cleaner = g_malloc(sizeof *cleaner + capacity * sizeof *cleaner->blocks);
    *cleaner = (QnCleaner){observation, plan, capacity};
    for (uint32_t i = 0; i < capacity; i++)
        cleaner->blocks[i] =
            (QnBlock){.index = UINT64_MAX,
                      .cells = g_new(QnCell, plan->rows),
                      .bunch_counts = g_new(float, (size_t)QN_STRIPS * plan->bunches),
                      .bunch_excess = g_new(float, (size_t)QN_STRIPS * plan->bunches),
                      .sums = g_new(uint32_t, (size_t)plan->bands * plan->block),
                      .counts = g_new(float, plan->block),
                      .excess = g_new(float, plan->block)};
    return cleaner;
}

void qn_cleaner_free(QnCleaner *cleaner)
{
    for (uint32_t i = 0; cleaner && i < cleaner->capacity; i++) {
        g_free(cleaner->blocks[i].cells);
        g_free(cleaner->blocks[i].bunch_counts);
        g_free(cleaner->blocks[i].bunch_excess);
        g_free(cleaner->blocks[i].sums);
        g_free(cleaner->blocks[i].counts);
        g_free(cleaner->blocks[i].excess);
    }
    g_free(cleaner);
}

void qn_cleaner_needs(const QnCleanPlan *plan, uint64_t stretch, uint64_t *first, uint64_t *end)
{
    const uint64_t blocks = plan->stretch / plan->block;
    *first = stretch * blocks - MIN(stretch * blocks, plan->history);
    *end = (stretch + 2) * blocks;
}

QnBlock *qn_cleaner_block(const QnCleaner *cleaner, uint64_t index)
{
    return (QnBlock *)&cleaner->blocks[index % cleaner->capacity];
}

static void apply_users_mask(const QnCleaner *cleaner, QnBlock *block)
{
    const QnObservation *observation = cleaner->observation;
    const size_t strip_spectra = cleaner->plan->block / QN_STRIPS;
    for (uint32_t strip = 0; strip < QN_STRIPS; strip++) {
        g_autofree uint8_t *is_masked = g_new0(uint8_t, observation->head->channels);
        qn_mask_mark(observation->cleaning.mask, (block->index * QN_STRIPS + strip) * strip_spectra,
                     strip_spectra, is_masked);
        for (uint32_t row = 0; row < cleaner->plan->rows; row++) {
            if (is_masked[g_array_index(observation->live, uint32_t, row)])
                block->cells[row].masked |= 1U << strip;
        }
    }
}

static void add_up_bunches(const QnCleanPlan *plan, const QnStrip *strips, QnBlock *block)
{
    for (size_t strip = 0; strip < QN_STRIPS; strip++, strips += plan->rows) {
        for (uint32_t bunch = 0, row = 0; bunch < plan->bunches; bunch++) {
            float count = 0;
            float excess = 0;
            for (const uint32_t end = qn_bunch_start(plan, bunch + 1); row < end; row++) {
                const QnCell *cell = &block->cells[row];
                if (cell->masked >> strip & 1)
                    continue;
                count += strips[row].count;
                excess += strips[row].count * (strips[row].mean - cell->level) * cell->gain;
            }
            block->bunch_counts[strip * plan->bunches + bunch] = count;
            block->bunch_excess[strip * plan->bunches + bunch] = excess;
        }
    }
}

QnBlock *qn_cleaner_judge(const QnCleaner *cleaner, uint64_t index, const QnStrip *strips)
{
    QnBlock *block = qn_cleaner_block(cleaner, index);
    block->index = index;
    qn_cells_judge(cleaner->plan, strips, block);
    if (cleaner->observation->cleaning.mask)
        apply_users_mask(cleaner, block);
    add_up_bunches(cleaner->plan, strips, block);
    return block;
}

/* The median of a few means, so that spikes do not pass for red noise. */
static float part_of(const QnCleanPlan *plan, const QnBlock *block, size_t part)
{
    const size_t run = plan->block / QN_PARTS / PART_MEANS;
    float means[PART_MEANS];
    size_t count = 0;
    for (size_t first = part * PART_MEANS * run; first < (part + 1) * PART_MEANS * run;
         first += run) {
        float present = 0;
        float excess = 0;
        for (size_t t = first; t < first + run; t++) {
            present += block->counts[t];
            excess += block->excess[t];
        }
        if (4 * present >= (float)(run * plan->rows))
            means[count++] = excess / present;
    }
    return 2 * count > PART_MEANS ? qn_middle_value(means, count) : NAN;
}

void qn_cleaner_add_up(const QnCleaner *cleaner, uint64_t index)
{
    const QnCleanPlan *plan = cleaner->plan;
    QnBlock *block = qn_cleaner_block(cleaner, index);
    for (size_t t = 0; t < plan->block; t++) {
        int32_t present = 0;
        int32_t sum = 0;
        for (size_t band = 0; band < plan->bands; band++) {
            present += qn_sum_count(block->sums[band * plan->block + t]);
            sum += (int32_t)(block->sums[band * plan->block + t] >> QN_COUNT_BITS);
        }
        block->counts[t] = (float)present;
        block->excess[t] = (float)(sum - QN_CLEAN_ZERO * present);
    }
    for (size_t part = 0; part < QN_PARTS; part++)
        block->parts[part] = part_of(plan, block, part);
}

/* The correction */

static float used_in(const QnCleanPlan *plan, const QnBlock *block, uint32_t band)
{
    float used = 0;
    for (uint32_t row = qn_band_start(plan, band); row < qn_band_start(plan, band + 1); row++)
        used += qn_cell_is_used(&block->cells[row]) ? 1 : 0;
    return used;
}

/* Puts a block in its place among the surroundings. Returns the most samples that a time has. */
static float place_block(QnSurroundings *around, size_t place)
{
    const QnCleanPlan *plan = around->plan;
    const QnBlock *block = around->blocks[place];
    float *counts =
        memcpy(around->counts + place * plan->block, block->counts, plan->block * sizeof(float));
    float *excess =
        memcpy(around->excess + place * plan->block, block->excess, plan->block * sizeof(float));
    float sum = 0;
    float used = 0;
    for (uint32_t band = 0; band < plan->bands; band++) {
        const gboolean is_lost = qn_band_is_lost(around, band, place);
        const float rows = is_lost ? 0 : used_in(plan, block, band);
        sum += rows * around->offsets[place * plan->bands + band];
        used += rows;
        for (size_t t = 0; is_lost && t < plan->block; t++) {
            counts[t] -= (float)qn_sum_count(block->sums[(size_t)band * plan->block + t]);
            excess[t] -= (float)qn_sum_excess(block->sums[(size_t)band * plan->block + t]);
        }
    }
    const float offset = sum / fmaxf(used, 1);
    for (size_t t = 0; t < plan->block; t++)
        excess[t] += offset * counts[t];
    return used;
}

/* Masks the bands that the stretch's blocks lose. Returns how many samples are left. */
static uint64_t mask_plateaus(const QnSurroundings *around, float *common)
{
    const QnCleanPlan *plan = around->plan;
    const size_t each = plan->stretch / plan->block;
    uint64_t kept = 0;
    for (uint32_t band = 0; band < plan->bands; band++) {
        for (size_t place = each; place < 2 * each; place++) {
            const gboolean is_lost = qn_band_is_lost(around, band, place);
            for (size_t t = 0; t < plan->block; t++, common++) {
                *common = is_lost ? NAN : *common;
                kept += isnan(*common) ? 0 : qn_sum_count(qn_band_sum(around, band, place, t));
            }
        }
    }
    return kept;
}

void qn_cleaner_correct(const QnCleaner *cleaner, uint64_t stretch, QnCorrection *correction)
{
    const QnCleanPlan *plan = cleaner->plan;
    const size_t each = plan->stretch / plan->block;
    uint64_t first = 0;
    uint64_t end = 0;
    qn_cleaner_needs(plan, stretch, &first, &end);
    const QnBlock *learnt[MOST_HISTORY + 2 * QN_MOST_STRETCH];
    for (uint64_t index = first; index < end; index++)
        learnt[index - first] = qn_cleaner_block(cleaner, index);
    g_auto(QnHistory) history = qn_history_new(plan, learnt, end - first);

    /* The first stretch has no blocks before it. */
    const size_t missing = stretch ? 0 : each;
    const size_t length = 3 * (size_t)plan->stretch;
    g_autofree float *restored = g_new(float, 3 * each * plan->rows);
    g_autofree float *of_times = g_new0(float, 3 * length);
    QnSurroundings around = {plan,
                             &history,
                             length,
                             plan->rows,
                             .counts = of_times,
                             .excess = of_times + length,
                             .baseline = of_times + 2 * length};
    qn_history_restore(&history, 3 * each - missing, restored + missing * plan->rows,
                       around.offsets + missing * plan->bands);
    memcpy(correction->restored, restored + each * plan->rows,
           each * plan->rows * sizeof *restored);
    float used = 1;
    for (size_t place = missing; place < 3 * each; place++) {
        around.blocks[place] = learnt[history.count + place - 3 * each];
        around.lost[place] = history.lost[history.count + place - 3 * each];
        used = fmaxf(used, place_block(&around, place));
    }
    const double sigma = qn_white_sigma(&around);
    qn_undispersed_find(&around, sigma, qn_history_red_time(&history, sigma / used),
                        correction->common);
    correction->kept = mask_plateaus(&around, correction->common);
}
