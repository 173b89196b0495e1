/* reference.h: the S/N of one trial period in plain C, in double precision. */
#pragma once

#include "workloads/radio/ffa/plan.h"

/* Takes off the running median, and scales to a mean of 0 and a variance of 1. Returns what single
 * precision may cost an S/N of the series. */
double qn_ffa_flatten(const QnFfaPlan *plan, float *series);

/* Adds row `row` of the transform of `rows` rows to `out`, shifted left by `shift`. */
void qn_ffa_add_row(const double *input, uint32_t rows, uint32_t bins, uint32_t row, uint32_t shift,
                    double *out);

/* The S/N of one trial in a flattened series, for each width of the trial's range. */
void qn_ffa_score(const QnFfaPlan *plan, const float *series, uint64_t place, double *snr);

/* The largest S/N of a boxcar on a profile whose bins have a variance of 1. */
double qn_profile_snr(const double *profile, uint32_t bins, uint32_t width);
