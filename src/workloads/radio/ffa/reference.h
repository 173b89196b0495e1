/* reference.h: the S/N of one trial period in plain C, in double precision. */
#pragma once

#include "workloads/radio/ffa/plan.h"

typedef struct QnFfaReference QnFfaReference;

/* Borrows its arguments. */
QnFfaReference *qn_ffa_reference_new(const QnFfaPlan *plan, const float *series);
void qn_ffa_reference_free(QnFfaReference *reference);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnFfaReference, qn_ffa_reference_free)

/* Gives the S/N of one trial for each width of the trial's range, and returns what single precision
 * may cost an S/N. The series is flattened again if the trial's median is not the last trial's. */
double qn_ffa_score(QnFfaReference *reference, uint64_t place, double *snr);

/* Row `row` of the transform is the sum of the input's `rows` rows, each shifted left by so much.
 */
void qn_ffa_shifts(uint32_t rows, uint32_t bins, uint32_t row, uint32_t *shifts);

/* The largest S/N of a boxcar on a profile whose bins have a variance of 1. */
double qn_profile_snr(const double *profile, uint32_t bins, uint32_t width);
