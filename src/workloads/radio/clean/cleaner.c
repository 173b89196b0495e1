#include "workloads/radio/clean/cleaner.h"

#include <math.h>

#include "workloads/radio/clean/cells.h"
#include "workloads/radio/clean/robust.h"
#include "workloads/radio/clean/surroundings.h"

static const double BLOCK_S = 1.1; /* A block and a stretch are at most this long, */
static const double STRETCH_S = 2.2;
static const double HISTORY_S = 16; /* and the history at least this long, within their limits. */
static const double THRESHOLD = 5;
/* An event of this S/N does a search for periods no harm, and may be a pulse of a pulsar whose DM
 * is too low for one pulse to show it. */
static const double SPARED = 10;
static const float OUTLIER = 5; /* These two are in deviations. */
static const float LASTING = 3;

enum {
    LEAST_BLOCK = 1024,
    MOST_BLOCK = 1 << 14,
    BLOCK_VALUES = 1 << 24,
    STRETCH_VALUES = 1 << 27,
    MOST_STRETCH = 8, /* In blocks, as are the next two. */
    LEAST_HISTORY = 16,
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
                        .threshold = clip > 0 ? clip : THRESHOLD,
                        .spared = request->has_bursts ? 0 : SPARED,
                        .zero_dm = observation->cleaning.zero_dm};
    plan.block = MIN(doubled_up_to(LEAST_BLOCK, fmin(BLOCK_S / sample_s, MOST_BLOCK)),
                     doubled_up_to(1, (double)BLOCK_VALUES / rows));
    plan.stretch =
        doubled_up_to(2 * plan.block, fmin(fmin(STRETCH_S / sample_s, MOST_STRETCH * plan.block),
                                           (double)STRETCH_VALUES / rows));
    const double history = fmax(HISTORY_S, 2 * request->slowest_s) / (plan.block * sample_s);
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
           (sizeof(QnCell) * plan->rows + sizeof(float) * (plan->bands + 2) * plan->block);
}

QnCleaner *qn_cleaner_new(const QnObservation *observation, uint32_t ahead)
{
    const QnCleanPlan *plan = &observation->clean_plan;
    const uint32_t capacity = capacity_of(plan, ahead);
    QnCleaner *cleaner = g_malloc(sizeof *cleaner + capacity * sizeof *cleaner->blocks);
    *cleaner = (QnCleaner){observation, plan, capacity};
    for (uint32_t i = 0; i < capacity; i++)
        cleaner->blocks[i] = (QnBlock){.index = UINT64_MAX,
                                       .cells = g_new(QnCell, plan->rows),
                                       .sums = g_new(uint32_t, (size_t)plan->bands * plan->block),
                                       .counts = g_new(float, plan->block),
                                       .excess = g_new(float, plan->block)};
    return cleaner;
}

void qn_cleaner_free(QnCleaner *cleaner)
{
    for (uint32_t i = 0; cleaner && i < cleaner->capacity; i++) {
        g_free(cleaner->blocks[i].cells);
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

QnBlock *qn_cleaner_judge(const QnCleaner *cleaner, uint64_t index, const QnStrip *strips)
{
    QnBlock *block = qn_cleaner_block(cleaner, index);
    block->index = index;
    qn_cells_judge(cleaner->plan, strips, block->cells);
    if (cleaner->observation->cleaning.mask)
        apply_users_mask(cleaner, block);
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

typedef struct {
    const QnCleaner *cleaner;
    uint64_t first, end; /* The blocks that count. */
    float *levels;       /* Each row's mean over those blocks. */
    float *scratch;
} Levels;

static gboolean is_used(const QnCell *cell)
{
    return cell->masked != QN_ALL_STRIPS;
}

static void find_levels(Levels *levels)
{
    const uint32_t rows = levels->cleaner->plan->rows;
    g_autofree double *sums = g_new0(double, 2 * (size_t)rows);
    for (uint64_t index = levels->first; index < levels->end; index++) {
        const QnCell *cells = qn_cleaner_block(levels->cleaner, index)->cells;
        for (uint32_t row = 0; row < rows; row++) {
            sums[row] += is_used(&cells[row]) ? cells[row].level : 0;
            sums[rows + row] += is_used(&cells[row]) ? 1 : 0;
        }
    }
    for (uint32_t row = 0; row < rows; row++)
        levels->levels[row] = (float)(sums[row] / MAX(sums[rows + row], 1));
}

/* By how much the cell's mean lay above its row's level, which the first pass has taken. */
static float rise_of(const Levels *levels, const QnCell *cells, uint32_t row)
{
    return (cells[row].level - levels->levels[row]) * cells[row].gain;
}

static float usual_rise(const Levels *levels, const QnCell *cells, uint32_t first, uint32_t end)
{
    size_t count = 0;
    for (uint32_t row = first; row < end; row++) {
        if (is_used(&cells[row]))
            levels->scratch[count++] = rise_of(levels, cells, row);
    }
    return qn_middle_value(levels->scratch, count);
}

/* What each band of a block has risen by, and by how much more than all bands. */
typedef struct {
    float usual[QN_MOST_BANDS], apart[QN_MOST_BANDS];
    gboolean has_data;
} Rises;

static Rises rises_of(const Levels *levels, const QnCell *cells)
{
    const QnCleanPlan *plan = levels->cleaner->plan;
    Rises rises = {0};
    float mean = 0;
    for (uint32_t band = 0; band < plan->bands; band++) {
        rises.usual[band] =
            usual_rise(levels, cells, qn_band_start(plan, band), qn_band_start(plan, band + 1));
        rises.has_data = rises.has_data || rises.usual[band] != 0;
        mean += rises.usual[band] / (float)plan->bands;
    }
    for (uint32_t band = 0; band < plan->bands; band++)
        rises.apart[band] = rises.usual[band] - mean;
    return rises;
}

/* A band that stays apart from the others for seconds has had a step in its level, which no burst
 * is. Returns how far apart it is around the block at `place`, or 0 if chance explains that. */
static float lasting_rise(const QnCleanPlan *plan, const Rises *rises, size_t place, uint32_t band)
{
    const size_t each = plan->stretch / plan->block;
    float near[2 * MOST_STRETCH + 1];
    size_t count = 0;
    for (size_t i = place - MIN(place, each); i <= MIN(place + each, 3 * each - 1); i++) {
        if (rises[i].has_data)
            near[count++] = rises[i].apart[band];
    }
    const float lasting = qn_middle_value(near, count);
    const float chance =
        QN_CLEAN_SIGMA * sqrtf((float)plan->bands / (float)plan->block / (float)plan->rows);
    return count > each && fabsf(lasting) > LASTING * chance ? lasting : 0;
}

/* A cell gets back its band's rise, which a wide burst may have caused. It gets back the rest of
 * its own rise too, unless the channels drift apart by more than noise explains. */
static void restore(const Levels *levels, const QnCell *cells, const Rises *rises, size_t place,
                    float *restored, float *offsets)
{
    const QnCleanPlan *plan = levels->cleaner->plan;
    float passing[QN_MOST_BANDS] = {0};
    float lowest = INFINITY;
    float highest = -INFINITY;
    size_t count = 0;
    for (uint32_t band = 0, row = 0; band < plan->bands; band++) {
        passing[band] = rises[place].usual[band] - lasting_rise(plan, rises, place, band);
        lowest = fminf(lowest, passing[band]);
        highest = fmaxf(highest, passing[band]);
        for (const uint32_t end = qn_band_start(plan, band + 1); row < end; row++) {
            restored[row] = rise_of(levels, cells, row) - rises[place].usual[band];
            if (is_used(&cells[row]))
                levels->scratch[count++] = restored[row];
        }
    }
    const float chance = QN_CLEAN_SIGMA / sqrtf((float)plan->block);
    const float spread = fmaxf(qn_robust_sigma(levels->scratch, count, 0), chance);
    /* The channels of a band differ as much as the bands do, if a burst crosses the block's end. */
    const float limit = OUTLIER * spread + highest - lowest;
    const float trust = fminf(2 * chance * chance / (spread * spread), 1);
    for (uint32_t band = 0, row = 0; band < plan->bands; band++) {
        float sum = 0;
        float used = 0;
        for (const uint32_t end = qn_band_start(plan, band + 1); row < end; row++) {
            const float own = fabsf(restored[row]) < limit ? trust * restored[row] : 0;
            restored[row] = is_used(&cells[row]) ? passing[band] + own : 0;
            sum += restored[row];
            used += is_used(&cells[row]) ? 1 : 0;
        }
        offsets[band] = sum / fmaxf(used, 1);
    }
}

static double red_noise_time(const Levels *levels, double sigma)
{
    const QnCleanPlan *plan = levels->cleaner->plan;
    const size_t count = (levels->end - levels->first) * QN_PARTS;
    g_autofree float *parts = g_new(float, count);
    for (uint64_t index = levels->first; index < levels->end; index++) {
        const QnBlock *block = qn_cleaner_block(levels->cleaner, index);
        const float rise = usual_rise(levels, block->cells, 0, plan->rows);
        for (size_t part = 0; part < QN_PARTS; part++)
            parts[(index - levels->first) * QN_PARTS + part] = block->parts[part] + rise;
    }
    return qn_red_noise_time(parts, count, plan->block / QN_PARTS, sigma);
}

/* Puts a block in its place among the surroundings. Returns the most samples that a time has. */
static float place_block(QnSurroundings *around, size_t place)
{
    const QnCleanPlan *plan = around->plan;
    const QnBlock *block = around->blocks[place];
    float sum = 0;
    float used = 0;
    for (uint32_t band = 0, row = 0; band < plan->bands; band++) {
        for (const uint32_t end = qn_band_start(plan, band + 1); row < end; row++) {
            sum += is_used(&block->cells[row]) ? around->offsets[place * plan->bands + band] : 0;
            used += is_used(&block->cells[row]) ? 1 : 0;
        }
    }
    const float offset = sum / fmaxf(used, 1);
    memcpy(around->counts + place * plan->block, block->counts, plan->block * sizeof(float));
    for (size_t t = 0; t < plan->block; t++)
        around->excess[place * plan->block + t] = block->excess[t] + offset * block->counts[t];
    return used;
}

void qn_cleaner_correct(const QnCleaner *cleaner, uint64_t stretch, QnCorrection *correction)
{
    const QnCleanPlan *plan = cleaner->plan;
    const size_t rows = plan->rows;
    const size_t each = plan->stretch / plan->block;
    const size_t length = 3 * (size_t)plan->stretch;
    g_autofree float *of_rows = g_new0(float, 3 * rows);
    g_autofree float *of_times = g_new0(float, 3 * length);
    Levels levels = {cleaner, .levels = of_rows, .scratch = of_rows + rows};
    qn_cleaner_needs(plan, stretch, &levels.first, &levels.end);
    find_levels(&levels);
    const QnBlock *blocks[3 * MOST_STRETCH] = {NULL};
    float offsets[3 * MOST_STRETCH * QN_MOST_BANDS] = {0};
    QnSurroundings around = {
        plan, length, blocks, offsets, of_times, of_times + length, of_times + 2 * length};
    Rises rises[3 * MOST_STRETCH] = {0};
    for (size_t place = stretch ? 0 : each; place < 3 * each; place++) {
        blocks[place] = qn_cleaner_block(cleaner, stretch * each + place - each);
        rises[place] = rises_of(&levels, blocks[place]->cells);
    }
    float used = 1;
    for (size_t place = stretch ? 0 : each; place < 3 * each; place++) {
        float *restored =
            place / each == 1 ? correction->restored + (place - each) * rows : of_rows + 2 * rows;
        restore(&levels, blocks[place]->cells, rises, place, restored,
                offsets + place * plan->bands);
        used = fmaxf(used, place_block(&around, place));
    }
    const double sigma = qn_white_sigma(&around);
    qn_undispersed_find(&around, sigma, red_noise_time(&levels, sigma / used), correction->common);
    correction->kept = 0;
    for (size_t t = 0; t < plan->stretch; t++)
        correction->kept +=
            isnan(correction->common[t]) ? 0 : (uint32_t)around.counts[plan->stretch + t];
}
