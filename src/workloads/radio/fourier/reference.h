/* reference.h: the steps of the Fourier search in plain C, in double precision. */
#pragma once

#include "workloads/radio/fourier/plan.h"

/* A bin before whitening, as a sum over the series. *rms is the root mean square of all bins. */
double complex qn_bin_by_sum(const QnFourierPlan *plan, const float *series, uint32_t bin,
                             double *rms);
/* The same from the complex FFT's points `bin` and length / 2 - `bin`. */
double complex qn_untangled(const QnFourierPlan *plan, uint32_t bin, double complex own,
                            double complex other);

/* Whitens the stretch that starts at `bins`, and returns its level. The bins of the stretch before
 * and of the two after must lie around it, as far as there are any. */
double qn_whiten_stretch(const QnFourierPlan *plan, uint32_t stretch, double complex *bins);
/* A whitened bin as it was before the powers above the knee were flattened. */
double complex qn_unflattened(double complex bin);

/* Turns `count` bins, a power of two, into the series in their band. Sample n is at the time
 * qn_band_time, from the middle of the padded series and in units of its length. */
void qn_band_series(double complex *points, size_t count, const double complex *roots);

static inline double qn_band_time(size_t sample, size_t count)
{
    return (double)sample / (double)count - (2 * sample < count ? 0 : 1);
}

/* The power that the plane has at `at`, whose r counts from the first of a block's bins. */
double qn_block_power(const float complex *block, QnOffset at, const double complex *roots);
