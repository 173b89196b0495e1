/* angles.h: units of angle, and trigonometry that gives the same bits on every host. */
#pragma once

#include <glib.h>

typedef enum {
    QN_ANGLE_UNKNOWN,
    QN_ANGLE_DEG,
    QN_ANGLE_ARCMIN,
    QN_ANGLE_ARCSEC,
    QN_ANGLE_RAD,
    QN_ANGLE_HOUR,
} QnAngleUnit;

/* Takes the usual spellings, in any case. */
QnAngleUnit qn_angle_unit_named(const char *name);
const char *qn_angle_unit_name(QnAngleUnit unit);
double qn_angle_to_degrees(double angle, QnAngleUnit unit);

/* Within about an ulp, and exact at multiples of 90. The C library's last bit varies with the
 * processor, which would move a few of 10^13 pairs to another bin. */
void qn_sincos_degrees(double degrees, double *sine, double *cosine);

void qn_unit_vector(double ra_deg, double dec_deg, double vector[3]);
