/* fstat.h: the F-statistic in plain C and double precision. docs/waves.md defines it. */
#pragma once

#include "workloads/waves/grid.h"

/* Each value is a sum over the segments. */
typedef struct {
    double joint;
    double of_detector[QN_DETECTORS];
} QnTwoF;

/* The SFTs' signals, summed with each antenna pattern. */
typedef struct {
    QnAntenna antenna;
    double complex fa, fb;
} QnFstatSums;

/* These two demodulate. `emissions` has one for each SFT. */
QnTwoF qn_two_f(const QnWavesData *data, const QnEmission *emissions, const QnSpin *spin);
QnFstatSums qn_segment_sums(const QnWavesData *data, const QnEmission *emissions,
                            const QnSpin *spin, const QnSegment *segment);

/* The joint 2F at the spins that the scan uses in the template's place. Resampling takes about a
 * thousand times as long as demodulation. */
double qn_two_f_as_scanned(const QnWavesGrid *grid, uint64_t row, uint32_t bin,
                           QnWavesMethod method);

/* What a signal of amplitude 1 puts into the nearest bins of an SFT. */
void qn_signal_bins(const QnWavesData *data, QnEmission emission, const QnSpin *spin,
                    int64_t *first_bin, double complex values[2 * QN_SINC_TERMS]);

/* The samples of its segment that lie within an SFT. */
typedef struct {
    uint32_t first, count;
    double time_s;            /* The time of the first sample. */
    double share, share_step; /* The share of the SFT before the first sample, and between two. */
} QnSamples;

QnSamples qn_samples_in(const QnWavesGrid *grid, const QnEmission *emissions, size_t sft);
