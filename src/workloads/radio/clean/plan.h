/* plan.h: the grid on which `--clean auto` works, and what it keeps of each block.
 * docs/internals/radio.md describes the cleaning.
 *
 * A row is a live channel, counted from the top down. A band is a run of rows, and a bunch is a
 * shorter one. A block is about
 * a second of spectra, a cell is one row of a block, and a strip is an eighth of a cell. A stretch
 * is a few blocks. The grid starts at the file's first spectrum, so no result depends on how the
 * file is read. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* kernels/radio_clean.cl has the first four too. */
enum {
    QN_CLEAN_ZERO = 80, /* A cleaned sample is a byte with this mean, */
    QN_CLEAN_SIGMA = 8, /* and this deviation. */
    QN_STRIPS = 8,
    QN_COUNT_BITS = 12, /* A band's sum has the count of its samples in so many low bits. */
    QN_PARTS = 16,      /* The parts of a block over which red noise is measured. */
    QN_MOST_BANDS = 17,
    QN_MOST_BUNCHES = 128,
    QN_MOST_STRETCH = 8, /* In blocks. */
};

typedef struct {
    uint32_t rows, bands, bunches;
    uint32_t block, stretch;    /* In spectra; both are powers of two. */
    uint32_t history;           /* The blocks before a stretch that help to find its levels. */
    double lags[QN_MOST_BANDS]; /* Each band's share of the delay across all bands. */
    double threshold;           /* The S/N from which an undispersed event counts. */
    double spared;              /* The S/N that is left of such an event. */
    double slowest;             /* The longest period that is searched, in spectra. */
    gboolean zero_dm;           /* Each spectrum loses its whole mean. */
} QnCleanPlan;

static inline uint32_t qn_band_start(const QnCleanPlan *plan, uint32_t band)
{
    return band * plan->rows / plan->bands;
}

static inline uint32_t qn_band_of(const QnCleanPlan *plan, uint32_t row)
{
    return ((row + 1) * plan->bands - 1) / plan->rows;
}

static inline uint32_t qn_bunch_start(const QnCleanPlan *plan, uint32_t bunch)
{
    return bunch * plan->rows / plan->bunches;
}

/* What a survey finds in a strip. Only the samples that are present count. */
typedef struct {
    float count, mean;
    float squares; /* The sum of the squared distances from the mean. */
    float steps;   /* The sum of the squared differences from one sample to the next. */
    float peak;    /* The largest square of a sum of 1, 4, 16 or 64 distances, over their number. */
    float hole;    /* The value that stands for dropped packets, or NaN. */
    /* The first plus the end of the peak's times in the strip. Its lowest bit is their number. */
    uint32_t peak_place;
} QnStrip;

/* A sample x becomes (x - level) * gain + QN_CLEAN_ZERO, or 0 if it is masked or absent. */
typedef struct {
    float level, gain, hole;
    uint32_t masked; /* A bit for each strip. */
} QnCell;

#define QN_ALL_STRIPS ((1U << QN_STRIPS) - 1)

static inline gboolean qn_cell_is_used(const QnCell *cell)
{
    return cell->masked != QN_ALL_STRIPS;
}

typedef struct {
    uint64_t index;
    QnCell *cells;
    uint32_t swept; /* A bit for each part that a bright burst in a few rows crosses. */
    /* [strip][bunch]: how many samples are not masked, and by how much they exceed their cells'
     * levels. */
    float *bunch_counts, *bunch_excess;
    uint32_t *sums; /* [band][time]: the equalised bytes' sum, above QN_COUNT_BITS. */
    /* Over all bands: how many samples are present, and by how much they exceed QN_CLEAN_ZERO. */
    float *counts, *excess;
    float parts[QN_PARTS]; /* The usual excess of a sample in each part; NaN if too few are present.
                            */
} QnBlock;

static inline int32_t qn_sum_count(uint32_t sum)
{
    return (int32_t)(sum & ((1U << QN_COUNT_BITS) - 1));
}

static inline int32_t qn_sum_excess(uint32_t sum)
{
    return (int32_t)(sum >> QN_COUNT_BITS) - QN_CLEAN_ZERO * qn_sum_count(sum);
}
