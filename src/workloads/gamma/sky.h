/* sky.h: the points of the sky that a search tries. */
#pragma once

#include "workloads/gamma/statistics.h"

typedef struct {
    double ra, dec;
} QnSkyPoint;

/* QnSkyPoint that cover a circle. Along either of the ecliptic's coordinates, a signal of up to
 * that frequency loses at most `mismatch` at the nearest. Fails with QN_ERROR_INPUT for too many.
 */
GArray *qn_sky_grid(const QnPhotonPairs *pairs, QnSkyPoint centre, double radius, double freq,
                    double mismatch, GError **error);
