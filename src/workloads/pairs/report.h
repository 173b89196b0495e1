/* report.h: a finished count as JSON, as a table and as the other files that were asked for. None
 * of them names a file, a device or a time, so equal counts give equal bytes. */
#pragma once

#include "workloads/pairs/estimate.h"
#include "workloads/pairs/pairs.h"

void qn_pairs_report(const QnPairsParams *params, const QnTally *tally, QnOutcome *outcome);

/* figure.c */
GBytes *qn_pairs_figure(const QnPairsParams *params, const QnPairsEstimate *estimate);
