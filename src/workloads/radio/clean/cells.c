#include "workloads/radio/clean/cells.h"

#include <math.h>

#include "workloads/radio/clean/robust.h"

static const float OUTLIER = 4;    /* In robust deviations. */
static const float NOISIER = 0.2F; /* The least that is odd in the logarithm of a variance. */
/* What is odd in the logarithm of a spike's height. A scintillating burst can be several times
 * brighter in one channel than in those around it. Less is odd in a spike of over HARMFUL
 * deviations, which only interference and the very brightest bursts reach. */
static const float SPIKIER = 1.8F;
static const float HARMFULLY_SPIKIER = 0.75F;
static const float HARMFUL = 30;
static const float STEPPED = 8; /* In deviations, by which neighbours' changes of level differ. */
static const float LEAST_VARIANCE = 1e-30F;

enum {
    LEAST_ROWS = 8, /* Fewer rows are not compared. */
    LEAST_SAMPLES =
        24, /* In a strip. One with dropped packets also needs a quarter of its samples. */
    LEAST_RADIUS = 3,
    RADII = 16,  /* So many radii make up the band. */
    VOTERS = 12, /* The most neighbours on each side that are asked. */
};

/* The logarithms of what the tests compare, for each cell that has a sound strip. */
typedef struct {
    uint32_t count;
    uint32_t *rows;
    float *variance, *redness, *spike;
    float
        *change; /* No logarithm: from the first sound strip to the last, in its own deviations. */
    float samples; /* The most samples that a cell has. */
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

/* The noisiest quarter of the strips counts only for the level and the spike. */
static void describe(const QnStrip *const *sorted, uint32_t count, QnCell *cell, Features *features)
{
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
    float peak = 0;
    const QnStrip *first = sorted[0];
    const QnStrip *last = sorted[0];
    for (uint32_t i = 0; i < count; i++) {
        first = MIN(first, sorted[i]);
        last = MAX(last, sorted[i]);
        const float offset = sorted[i]->mean - cell->level;
        peak = MAX(peak, MAX(sorted[i]->peak, offset * offset * sorted[i]->count));
    }
    features->change[features->count] = (last->mean - first->mean) * cell->gain / QN_CLEAN_SIGMA /
                                        sqrtf(1 / first->count + 1 / last->count);
    features->variance[features->count] = logf((float)(squares / freedom));
    features->redness[features->count] = logf((float)(2 * squares / steps));
    features->spike[features->count] = logf((float)(peak * freedom / squares)) / 2;
    features->samples = MAX(features->samples, (float)freedom);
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

static void mask_odd(const Features *features, float *scratch, QnCell *cells)
{
    const uint32_t count = features->count;
    const float chance = 1 / sqrtf(features->samples);
    /* A step in the gains that differs from channel to channel can only be masked. */
    for (uint32_t i = 0; i + 1 < count; i++)
        scratch[i] = features->change[i + 1] - features->change[i];
    const gboolean has_step = qn_robust_sigma(scratch, count - 1, 0) > STEPPED * (float)G_SQRT2;
    const uint32_t lag = MAX(count / RADII / 2, 1);
    for (uint32_t i = 0; i + lag < count; i++)
        scratch[i] = features->variance[i + lag] - features->variance[i];
    const float noisier =
        fmaxf(NOISIER, OUTLIER * qn_robust_sigma(scratch, count - lag, 0) / (float)G_SQRT2);
    memcpy(scratch, features->redness, count * sizeof *scratch);
    const float usual = qn_middle_value(scratch, count);
    const float red = usual + OUTLIER * fmaxf(qn_robust_sigma(scratch, count, usual), chance);
    for (uint32_t i = 0; i < count; i++) {
        const float spikier = features->spike[i] > logf(HARMFUL) ? HARMFULLY_SPIKIER : SPIKIER;
        if (features->redness[i] > red || is_outvoted(features->variance, count, i, noisier) ||
            is_outvoted(features->spike, count, i, spikier) || has_step)
            cells[features->rows[i]].masked = QN_ALL_STRIPS;
    }
}

void qn_cells_judge(const QnCleanPlan *plan, const QnStrip *strips, QnCell *cells)
{
    const size_t rows = plan->rows;
    g_autofree uint32_t *sound = g_new(uint32_t, rows);
    g_autofree float *values = g_new(float, 5 * rows);
    Features features = {0, sound, values, values + rows, values + 2 * rows, values + 3 * rows, 0};
    for (uint32_t row = 0; row < rows; row++) {
        const QnStrip *sorted[QN_STRIPS];
        cells[row] = (QnCell){.hole = NAN};
        const uint32_t count = sort_strips(plan, strips + row, &cells[row], sorted);
        if (count == 0)
            continue;
        describe(sorted, count, &cells[row], &features);
        sound[features.count++] = row;
    }
    if (features.count >= LEAST_ROWS)
        mask_odd(&features, values + 4 * rows, cells);
}
