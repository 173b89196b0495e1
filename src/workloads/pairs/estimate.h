/* estimate.h: from counts to the correlation function, its summaries and their errors. */
#pragma once

#include "workloads/pairs/tally.h"

/* A value is NaN where RR is 0, and everywhere if there are neither randoms nor a box. */
typedef struct {
    uint32_t n_cells; /* The bins in the rule's order, and under GalaXYZ's convention one more. */
    uint64_t *counts[4]; /* For each term and cell. */
    double *weights[4];  /* Sums of the products of weights; the counts, if the term has none. */
    double totals[4];    /* The sum of `weights` over all pairs. */
    double *analytic_rr; /* In a box with no randoms; else NULL. */
    double *xi, *xi_error;

    /* The result: xi itself, the multipoles 0, 2 and 4 in turn, or wp; each over n_bins. */
    uint32_t n_series;
    double *values, *errors;
    double *covariance; /* The jackknife's covariance of the values; NULL for Poisson errors. */
} QnPairsEstimate;

QnPairsEstimate *qn_estimate_new(const QnTally *tally, gboolean galaxyz);
void qn_estimate_free(QnPairsEstimate *estimate);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnPairsEstimate, qn_estimate_free)
