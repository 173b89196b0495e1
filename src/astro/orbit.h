/* orbit.h: the delay across a pulsar's orbit, by its par file. Times are in the file's own units.
 */
#pragma once

#include "astro/par.h"

/* How the line of sight to the pulsar changes, east and north in the frame of its position. Only
 * the model DDK needs it. */
typedef struct {
    double motion[2];   /* The proper motion, in radians a second. */
    double parallax[2]; /* The observer's offset from the barycentre, over the distance. */
} QnSightLine;

/* A pulse's arrival at the barycentre, at `mjd`, less its emission, in seconds. The result is 0 if
 * the model has no orbit, and NaN if the eccentricity has drifted beyond 1. */
double qn_orbit_delay(const QnPar *par, long double mjd, const QnSightLine *sight);
