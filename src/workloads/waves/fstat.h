/* fstat.h: the F-statistic in plain C and double precision. docs/waves.md defines it. */
#pragma once

#include "workloads/waves/grid.h"

/* Each value is a sum over the segments. */
typedef struct {
    double joint;
    double of_detector[QN_DETECTORS];
} QnTwoF;

/* Computes 2F by demodulation. */
QnTwoF qn_two_f(const QnWavesData *data, const QnSpin *spin);

/* The joint 2F at the spins that the scan uses in the template's place. Resampling takes about a
 * thousand times as long as demodulation. */
double qn_two_f_as_scanned(const QnWavesGrid *grid, uint64_t row, uint32_t bin,
                           QnWavesMethod method);

/* What a signal of amplitude 1 puts into the nearest bins of an SFT. */
void qn_signal_bins(const QnWavesData *data, const QnSft *sft, const QnSpin *spin,
                    int64_t *first_bin, double complex values[2 * QN_SINC_TERMS]);

/* The samples of its segment that lie within an SFT. */
typedef struct {
    uint32_t first, count;
    double time_s;            /* The time of the first sample. */
    double share, share_step; /* The share of the SFT before the first sample, and between two. */
} QnSamples;

QnSamples qn_samples_in(const QnWavesGrid *grid, size_t sft);
