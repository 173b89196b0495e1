/* figure.h: the picture of a correlation function. */
#pragma once

#include "workloads/pairs/estimate.h"

/* Two charts, as SVG. The first shows the large scales. The second is a map of xi across and along
 * the line of sight or, in the modes without one, xi itself on a symmetric logarithmic axis. */
GBytes *qn_pairs_figure(const QnCounts *counts, const QnPairsEstimate *estimate);
