/* number.h: real numbers in options and data files, read fast and written without loss. */
#pragma once

#include "base/units.h"

enum {
    QN_NUMBER_MAX_LENGTH = 400,
};

/* Reads all of [start, end) as a number with the decimal mark `mark`, correctly rounded. It may
 * have a sign and an exponent, also Fortran's with D. NaN and Inf count as numbers. */
gboolean qn_number_read(const char *start, const char *end, char mark, double *value);

/* An option's or a field's value, which must be finite and within the bounds. */
gboolean qn_parse_number(const char *what, const char *text, double min, double max, double *value,
                         GError **error);

/* As qn_parse_number, from `min` to 100, with or without "%" after the number. */
gboolean qn_parse_percent(const char *what, const char *text, double min, double *value,
                          GError **error);

/* The value with the fewest digits, from 15, that read back as the same number. */
QnFigure qn_format_number(double value);
