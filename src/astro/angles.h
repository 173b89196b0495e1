/* angles.h: angles as people write them, and trigonometry that is the same on every host. */
#pragma once

#include "base/units.h"

/* What an angle is, which bounds it and says what 12:34:56 means. */
typedef enum {
    QN_RIGHT_ASCENSION,
    QN_DECLINATION,
    QN_SEPARATION,
} QnAngleKind;

/* Takes 12:34:56.7, 12h34m56.7s, -4d51m39s, or a number with its unit, such as 7.61deg. */
gboolean qn_parse_angle(const char *what, const char *text, QnAngleKind kind, double *radians,
                        GError **error);
/* Sexagesimal, to about a microarcsecond. */
QnFigure qn_format_angle(double radians, QnAngleKind kind);

/* The results are within about an ulp, and exact at multiples of 90. The C library's last bit
 * varies with the processor, which would move a few of 10^13 pairs to another bin. */
void qn_sincos_degrees(double degrees, double *sine, double *cosine);

void qn_unit_vector(double ra_deg, double dec_deg, double vector[3]);
