/* grid.h: the templates of a search, and how they are cut into rows.
 *
 * A row is a band of frequencies at one f1dot, f2dot and aim; the rows of a band go through these
 * in that order. When resampled segments are summed, `refinement` neighbouring rows share a coarse
 * row, whose 2F is computed at the middle one's f1dot. Each row takes from the coarse row, in each
 * segment, the frequency that it has itself at that segment's middle. */
#pragma once

#include <math.h>

#include "workloads/waves/aim_grid.h"

typedef struct {
    const QnWavesData *data;
    const QnWavesBox *box;
    QnWavesMethod method;
    gboolean cannot_resample; /* Resampling's FFTs would be too large. */
    QnAxis axes[QN_SPINS];
    double loss[QN_SPINS]; /* As in QnAimGrid, with the lower derivatives at their best. */
    QnAimGrid aims;
    uint32_t bins; /* The frequencies of a band. */
    uint64_t bands, rows_in_band, rows_in_aim;
    uint32_t slice; /* How many of each SFT's bins a band takes. */
    /* The scan takes no bin as louder than this. Resampling spreads a line over the whole band,
     * where it would decide each cell's best. */
    float cap;
    /* For resampling: */
    uint32_t refinement;
    uint64_t coarse_f1dots;
    uint32_t length; /* The length of a segment's FFTs. */
    double sample_s;
    uint64_t samples; /* The samples of all segments together. */
} QnWavesGrid;

/* Borrows `data` and `box`. Fails with QN_ERROR_INPUT. */
gboolean qn_waves_grid_init(QnWavesGrid *grid, const QnWavesData *data, const QnWavesBox *box,
                            GError **error);

static inline float complex qn_capped(float complex bin, float cap)
{
    const float power = crealf(bin) * crealf(bin) + cimagf(bin) * cimagf(bin);
    return power > cap * cap ? bin * (cap / sqrtf(power)) : bin;
}

QnSpin qn_waves_template(const QnWavesGrid *grid, uint64_t row, uint32_t bin);

static inline uint64_t qn_aim_of_row(const QnWavesGrid *grid, uint64_t row)
{
    return row % grid->rows_in_band / grid->rows_in_aim;
}

/* The emissions of all SFTs at an aim of the grid. */
QnEmission *qn_grid_emissions(const QnWavesGrid *grid, uint64_t aim);

/* The coarse row of a row, counted within its aim. */
uint64_t qn_coarse_row(const QnWavesGrid *grid, uint64_t row);
/* The coarse row's derivatives, with a frequency of 0. */
QnSpin qn_coarse_spin(const QnWavesGrid *grid, uint64_t coarse_row);
/* By how many frequency steps a segment's 2F is shifted for each step in f1dot, in 2^-20. */
int64_t qn_segment_shift(const QnWavesGrid *grid, uint32_t segment);
/* The spin that the scan uses in the segment in the template's place. */
QnSpin qn_scanned_spin(const QnWavesGrid *grid, uint64_t row, uint32_t bin, uint32_t segment);

/* The first of an SFT's bins that the band takes, counted from 0 Hz. */
uint32_t qn_slice_start(const QnWavesGrid *grid, uint64_t band, const QnSft *sft);
uint32_t qn_segment_samples(const QnWavesGrid *grid, const QnSegment *segment);
