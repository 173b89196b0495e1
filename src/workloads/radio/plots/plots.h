/* plots.h: the pages that --plot and --plots ask of a finished search. */
#pragma once

#include "workloads/radio/plots/folder.h"
#include "workloads/radio/plots/pages.h"

/* The periodic candidates that have been folded. Both are NULL if none were to be. */
typedef struct {
    const GArray *ranks; /* guint. */
    const GPtrArray *cubes;
} QnFolds;

/* Adds the pages of the findings to the outcome: the best one's as `file`, and the best few bursts
 * or all folds, and a search's overview, in the folder, whose earlier pages it removes. Either path
 * may be NULL. A burst's page needs a second reading, so a pipe gets only the overview, also as
 * `file`. Fails with QN_ERROR_STOPPED as soon as a stop is wanted. */
gboolean qn_plots_add(const QnFindings *findings, const QnFolds *folds, const char *file,
                      const QnPagesFolder *folder, QnOutcome *outcome, GError **error);
