/* combine.h: new counts from old ones: in wider bins, or over several regions. */
#pragma once

#include "workloads/pairs/counts.h"

typedef struct {
    const double *edges; /* Ascending. NULL keeps the bins as they are. */
    uint32_t n_bins;
} QnBinning;

/* Merges bins, and drops those outside the new edges. Fails with QN_ERROR_INPUT unless each new
 * edge is an old one. */
QnCounts *qn_counts_rebin(const QnCounts *counts, QnBinning bins, QnBinning sight, GError **error);

/* Adds regions that were counted apart, so that each may have its own number of randoms for each
 * galaxy. Patches of one label become one patch. Fails with QN_ERROR_INPUT, and the `names` of two
 * regions, unless all go together. */
QnCounts *qn_counts_combine(const QnCounts *const *regions, const char *const *names, size_t count,
                            GError **error);

/* Fails with QN_ERROR_INPUT if the counts do not serve the rule. */
gboolean qn_counts_set_cross_patch(QnCounts *counts, QnCrossPatch rule, GError **error);
