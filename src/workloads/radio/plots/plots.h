/* plots.h: the pages that --plot and --plots ask of a finished search. */
#pragma once

#include "task/workload.h"
#include "workloads/radio/candidates.h"

/* Adds the pages of one sort's `candidates` to the outcome: the best one's as `file`, and the best
 * few and an overview in `folder`, whose earlier pages it removes. Either path may be NULL. A
 * candidate's page needs a second reading, so a pipe gets only the overview, also as `file`. Fails
 * with QN_ERROR_STOPPED as soon as a stop is wanted. */
gboolean qn_plots_add(const QnDetections *detections, QnSort sort, const GArray *candidates,
                      const char *file, const char *folder, QnOutcome *outcome, GError **error);
