/* units.h: counts, sizes, times and units of angle as people type and read them. No locale changes
 * them. A parser's `what` names the option or field in its error message. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* Decimal digits only; leading zeros do not mean octal. */
gboolean qn_parse_uint(const char *what, const char *text, uint64_t min, uint64_t max,
                       uint64_t *value, GError **error);
/* "512M", "1.5 GiB", "8gb", "4096B": powers of 1024. The unit is required. */
gboolean qn_parse_size(const char *what, const char *text, uint64_t *bytes, GError **error);

uint64_t qn_round_up(uint64_t value, uint64_t multiple);

/* A figure is returned by value, so `qn_format_size(n).text` can stand in an argument list. */
typedef struct {
    char text[32];
} QnFigure;

QnFigure qn_format_size(uint64_t bytes);     /* "283 MiB", "79.2 GiB" */
QnFigure qn_format_duration(double seconds); /* "138 us", "4.21 s", "5h 12m" */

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
