/* estimate.h: from counts to the correlation function, its summaries and their errors. */
#pragma once

#include "workloads/pairs/counts.h"

enum {
    QN_MAX_SERIES = 5,
};

typedef struct {
    /* For each cell. NaN where RR is 0, and everywhere if there are neither randoms nor a box. */
    double *xi, *xi_error;
    uint32_t empty_cells; /* How many cells have no RR. */

    /* The result: xi itself, the multipoles in turn, or wp; each over the bins. The multipoles and
     * wp leave empty cells out, and are NaN only if all of a bin's cells are empty. */
    uint32_t n_series;
    size_t n_values;
    double *values, *errors;
    /* With patches: the values with each patch left out in turn, and their covariance. Without
     * patches both are NULL, and the errors are Poisson's. */
    double *samples, *covariance;
} QnPairsEstimate;

QnPairsEstimate *qn_estimate_new(const QnCounts *counts);
void qn_estimate_free(QnPairsEstimate *estimate);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnPairsEstimate, qn_estimate_free)

/* The order of a series of multipoles. Only counts with signed mu have the odd orders. */
uint32_t qn_multipole_order(const QnCounts *counts, uint32_t series);

/* The share of a pair with one point in a patch that is left out with the patch. */
double qn_cross_patch_share(const QnCounts *counts);

/* The mean separation of a bin: that of its RR, or without randoms of its DD. */
double qn_bin_separation(const QnCounts *counts, size_t bin);

/* The weighted mean separation of one kind's pairs in `cells` cells from `first`; NaN if there are
 * none. The counts must have means. */
double qn_mean_separation(const QnCounts *counts, QnPairKind kind, size_t first, size_t cells);
