/* noise.h: whitening an SFT. Its values are near 10^-22, so all is in double precision. */
#pragma once

#include <complex.h>
#include <glib.h>

enum {
    QN_MEDIAN_WING = 50, /* The running median has so many bins on each side. */
};

/* Divides `count` bins by the root of the noise's power, and returns that power's mean; or 0 if
 * there is no noise to divide by. If `known_power` is 0, the power comes from the running median,
 * and `raw` has its wings too. */
double qn_whiten(const float complex *raw, size_t count, double known_power, float complex *white);
