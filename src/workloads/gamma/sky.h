/* sky.h: the points of the sky that a search tries. */
#pragma once

#include "workloads/gamma/statistics.h"

typedef struct {
    double ra, dec;
} QnSkyPoint;

/* A circle, and how densely it is to be covered. */
typedef struct {
    QnSkyPoint centre;
    uint64_t count; /* The number of its points. */
    double to_ecliptic[3][3];
    double longitude, latitude, radius;
    double in_plane, across; /* Rows for each unit that the projections change by. */
} QnSkyCircle;

/* Along either of the ecliptic's coordinates, a signal of up to `freq` loses at most `mismatch` at
 * the nearest point. Fails with QN_ERROR_INPUT for too many points. */
gboolean qn_sky_circle_init(QnSkyCircle *circle, const QnPhotonPairs *pairs, QnSkyPoint centre,
                            double radius, double freq, double mismatch, GError **error);

/* Returns an array of QnSkyPoint. */
GArray *qn_sky_circle_points(QnSkyCircle *circle);
