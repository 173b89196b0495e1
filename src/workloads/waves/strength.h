/* strength.h: a signal's strain amplitude h0, and the limit on it. */
#pragma once

#include "workloads/waves/fstat.h"

#define QN_CONFIDENCE 0.95

/* The h0 that fits the data best, with the inclination that does. */
double qn_estimate_h0(const QnWavesData *data, const QnEmission *emissions, const QnSpin *spin);

/* The h0 at which QN_CONFIDENCE of the box's signals would have given the grid a 2F above
 * `loudest`, over all frequencies, inclinations and polarisations. NaN if the steps are too
 * coarse to say. */
double qn_upper_limit(const QnWavesGrid *grid, double loudest);
