/* normalise.h: from a tally's integers to counts, with what each is to be divided by. */
#pragma once

#include "workloads/pairs/counts.h"
#include "workloads/pairs/tally.h"

/* The tally must be complete. The counts' `settings` and `catalogues` are left empty. */
QnCounts *qn_counts_from_tally(const QnTally *tally, QnCrossPatch cross_patch, gboolean galaxyz);
