/* report.h: a finished count as JSON, as a table and as the other files that were asked for. None
 * of them names a file, a device or a time, so equal counts give equal bytes. */
#pragma once

#include "workloads/pairs/estimate.h"
#include "workloads/pairs/pairs.h"

void qn_pairs_report(const QnPairsParams *params, const QnTally *tally, QnOutcome *outcome);

/* result.c: the object of --json, which the table is made from. */
json_t *qn_pairs_result(const QnPairsParams *params, const QnTally *tally,
                        const QnPairsEstimate *estimate);

/* Such as "w", "xi2" or "wp". */
const char *qn_series_name(const QnPairsRule *rule, uint32_t series);

/* figure.c */
GBytes *qn_pairs_figure(const QnPairsParams *params, const QnPairsEstimate *estimate);
