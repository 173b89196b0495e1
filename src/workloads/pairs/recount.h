/* recount.h: the kernel's work in plain C: every pair by the rule, with nothing pruned. */
#pragma once

#include "workloads/pairs/tally.h"

/* What the work-group for this tile of the block pair's first block must report of its histogram.
 */
uint32_t qn_recount_digest(const QnSurvey *survey, const QnBlockPair *block_pair, uint32_t tile);

/* Adds the block pairs that start in [first, end) to the tally, on all cores. */
void qn_recount_units(const QnPairsSchedule *schedule, uint64_t first, uint64_t end,
                      QnTally *tally);
