#include "workloads/radio/clean/cells.h"

#include <math.h>

#include "workloads/radio/clean/robust.h"
#include "workloads/radio/clean/spikes.h"

static const float OUTLIER = 4;    /* In robust deviations. */
static const float NOISIER = 0.2F; /* The least that is odd in the logarithm of a variance. */
/* What is odd in the logarithm of a spike's height. A scintillating burst can be several times
 * brighter in one channel than in those around it. Less is odd in a spike of over HARMFUL
 * deviations, which only interference and the very brightest bursts reach. */
static const float SPIKIER = 1.8F;
static const float HARMFULLY_SPIKIER = 0.75F;
static const float HARMFUL = 30;
static const float STEPPED = 8; /* In deviations, by which neighbours' changes of level differ. */
static const float SUDDEN = 5;  /* Such a change is a step if most strips see so many times less. */
static const float LEAST_VARIANCE = 1e-30F;

enum {
    LEAST_ROWS = 8, /* Fewer rows are not compared. */
    LEAST_SAMPLES =
        24, /* In a strip. One with dropped packets also needs a quarter of its samples. */
    LEAST_RADIUS = 3,
    RADII = 16,  /* So many radii make up the band. */
    VOTERS = 12, /* The most neighbours on each side that are asked. */
};

/* What the tests compare, for each cell that has a sound strip. */
typedef struct {
    const QnCleanPlan *plan;
    const QnStrip *strips;
    QnCell *cells;
    uint32_t count;
    QnSpike *spikes;
    float *variance, *redness, *spike; /* These three are logarithms. */
    float samples;                     /* The most samples that a cell has. */
} Features;

/* Sorts the cell's sound strips by their variance, and masks the others. Returns their number. */
static uint32_t sort_strips(const QnCleanPlan *plan, const QnStrip *strips, QnCell *cell,
                            const QnStrip **sorted)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < QN_STRIPS; i++) {
        const QnStrip *strip = &strips[(size_t)i * plan->rows];
        const float least = isnan(strip->hole)
                                ? LEAST_SAMPLES
                                : fmaxf((float)plan->block / QN_STRIPS / 4, LEAST_SAMPLES);
        if (!(strip->count >= least && strip->steps > LEAST_VARIANCE * strip->count)) {
            cell->masked |= 1U << i;
            continue;
        }
        cell->hole = isnan(strip->hole) ? cell->hole : strip->hole;
        uint32_t at = count++;
        for (; at > 0 &&
               sorted[at - 1]->squares * strip->count > strip->squares * sorted[at - 1]->count;
             at--)
            sorted[at] = sorted[at - 1];
        sorted[at] = strip;
    }
    return count;
}

/* The gain comes from the steps between samples, which a wide burst leaves as they are, without the
 * quarter of the strips that has the largest, where a narrow burst would be. */
static float gain_of(const QnStrip *const *strips, uint32_t count)
{
    float largest[2] = {0};
    for (uint32_t i = 0; i < count; i++) {
        const float variance = strips[i]->steps / (2 * (strips[i]->count - 1));
        largest[1] = MAX(largest[1], MIN(largest[0], variance));
        largest[0] = MAX(largest[0], variance);
    }
    float kept = 0;
    for (uint32_t i = 0, left_out = count / 4; i < count; i++) {
        const float variance = strips[i]->steps / (2 * (strips[i]->count - 1));
        const gboolean is_left_out = left_out > 0 && variance >= largest[count / 4 - 1];
        left_out -= is_left_out ? 1 : 0;
        kept += is_left_out ? 0 : variance;
    }
    const uint32_t used = count - count / 4;
    return QN_CLEAN_SIGMA * sqrtf((float)used / kept);
}

/* A strip's own mean is a boxcar too. The height is not yet in deviations. */
static QnSpike spike_of(const Features *features, const QnStrip *const *strips, uint32_t count,
                        uint32_t row)
{
    const uint32_t length = features->plan->block / QN_STRIPS;
    QnSpike spike = {.row = row};
    for (uint32_t i = 0; i < count; i++) {
        const QnStrip *strip = strips[i];
        const size_t number = (size_t)(strip - features->strips) / features->plan->rows;
        const float offset = strip->mean - features->cells[row].level;
        const float whole = offset * offset * strip->count;
        const uint32_t place = whole > strip->peak ? length : strip->peak_place;
        if (MAX(whole, strip->peak) > spike.height)
            spike =
                (QnSpike){row, MAX(whole, strip->peak), (float)(number * length) + (float)place / 2,
                          (float)(place & -place), FALSE};
    }
    spike.height = sqrtf(spike.height);
    return spike;
}

/* The noisiest quarter of the strips counts only for the level and the spike. */
static void describe(const QnStrip *const *sorted, uint32_t count, uint32_t row, Features *features)
{
    QnCell *cell = &features->cells[row];
    double samples = 0;
    double sum = 0;
    double freedom = 0;
    double squares = 0;
    double steps = 0;
    for (uint32_t i = 0; i < count; i++) {
        samples += sorted[i]->count;
        sum += (double)sorted[i]->count * sorted[i]->mean;
        if (i < count - count / 4) {
            freedom += sorted[i]->count - 1;
            squares += sorted[i]->squares;
            steps += sorted[i]->steps;
        }
    }
    cell->level = (float)(sum / samples);
    cell->gain = gain_of(sorted, count);
    QnSpike *spike = &features->spikes[features->count];
    *spike = spike_of(features, sorted, count, row);
    spike->height /= (float)sqrt(squares / freedom);
    features->variance[features->count] = logf((float)(squares / freedom));
    features->redness[features->count] = logf((float)(2 * squares / steps));
    features->spike[features->count] = logf(spike->height);
    features->samples = MAX(features->samples, (float)freedom);
    features->count++;
}

/* Whether most of the neighbours lie more than `margin` below. Unlike a comparison with a smooth
 * bandpass, a vote masks neither a slope nor the side of a step. */
static gboolean is_outvoted(const float *values, uint32_t count, uint32_t at, float margin)
{
    const uint32_t radius = MAX(count / RADII, LEAST_RADIUS);
    const uint32_t stride = (radius + VOTERS - 1) / VOTERS;
    const float limit = values[at] - margin;
    int votes = 0;
    for (uint32_t lag = stride; lag <= radius; lag += stride) {
        if (lag <= at)
            votes += values[at - lag] < limit ? 1 : -1;
        if (at + lag < count)
            votes += values[at + lag] < limit ? 1 : -1;
    }
    return votes > 0;
}

/* How much the changes of level from one strip to another differ between neighbouring rows, in
 * units of what white noise gives. */
static float unevenness(const Features *features, size_t from, size_t to, float *scratch)
{
    const size_t rows = features->plan->rows;
    const uint32_t both = 1U << from | 1U << to;
    size_t count = 0;
    float last = NAN;
    for (uint32_t row = 0; row < rows; row++) {
        const QnCell *cell = &features->cells[row];
        const QnStrip *before = &features->strips[from * rows + row];
        const QnStrip *after = &features->strips[to * rows + row];
        if (cell->masked & both)
            continue;
        const float change =
            (after->mean - before->mean) * cell->gain / sqrtf(1 / before->count + 1 / after->count);
        scratch[count] = change - last;
        count += isnan(last) ? 0 : 1;
        last = change;
    }
    return qn_robust_sigma(scratch, count, 0) / (QN_CLEAN_SIGMA * (float)G_SQRT2);
}

/* A step in the gains that differs from channel to channel can only be masked. Channels that drift
 * apart change in every strip. */
static gboolean has_uneven_step(const Features *features, float *scratch)
{
    const float whole = unevenness(features, 0, QN_STRIPS - 1, scratch);
    float each[QN_STRIPS - 1];
    for (size_t i = 0; whole > STEPPED && i < G_N_ELEMENTS(each); i++)
        each[i] = unevenness(features, i, i + 1, scratch);
    return whole > STEPPED && whole > SUDDEN * qn_middle_value(each, G_N_ELEMENTS(each));
}

static void mask_odd(const Features *features, float *scratch)
{
    const uint32_t count = features->count;
    const float chance = 1 / sqrtf(features->samples);
    const gboolean has_step = has_uneven_step(features, scratch);
    const uint32_t lag = MAX(count / RADII / 2, 1);
    for (uint32_t i = 0; i + lag < count; i++)
        scratch[i] = features->variance[i + lag] - features->variance[i];
    const float noisier =
        fmaxf(NOISIER, OUTLIER * qn_robust_sigma(scratch, count - lag, 0) / (float)G_SQRT2);
    memcpy(scratch, features->redness, count * sizeof *scratch);
    const float usual = qn_middle_value(scratch, count);
    const float red = usual + OUTLIER * fmaxf(qn_robust_sigma(scratch, count, usual), chance);
    for (uint32_t i = 0; i < count; i++) {
        const QnSpike *spike = &features->spikes[i];
        const float spikier = spike->height > HARMFUL ? HARMFULLY_SPIKIER : SPIKIER;
        if (features->redness[i] > red || is_outvoted(features->variance, count, i, noisier) ||
            (!spike->is_swept && is_outvoted(features->spike, count, i, spikier)) || has_step)
            features->cells[spike->row].masked = QN_ALL_STRIPS;
    }
}

void qn_cells_judge(const QnCleanPlan *plan, const QnStrip *strips, QnBlock *block)
{
    const size_t rows = plan->rows;
    g_autofree QnSpike *spikes = g_new(QnSpike, rows);
    g_autofree float *values = g_new(float, 4 * rows);
    Features features = {plan,   strips,        block->cells,      0, spikes,
                         values, values + rows, values + 2 * rows, 0};
    for (uint32_t row = 0; row < rows; row++) {
        const QnStrip *sorted[QN_STRIPS];
        block->cells[row] = (QnCell){.hole = NAN};
        const uint32_t count = sort_strips(plan, strips + row, &block->cells[row], sorted);
        if (count > 0)
            describe(sorted, count, row, &features);
    }
    block->swept = qn_spikes_find_sweeps(plan, spikes, features.count);
    if (features.count >= LEAST_ROWS)
        mask_odd(&features, values + 3 * rows);
}
