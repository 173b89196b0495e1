/* spans.h: lists of channels or frequencies, from the command line or a file. */
#pragma once

#include <glib.h>

typedef struct {
    double low, high;
} QnSpan;

/* "3,10-20" or "1400:1420", or a file of such items. It adds to *spans, which may be NULL, and
 * leaves them in order and apart. A lone number stands for itself and the share `radius` of it on
 * each side. */
gboolean qn_spans_parse(const char *option, const char *text, double radius, GArray **spans,
                        GError **error);

/* Whether a span has a value from `low` to `high`. Accepts NULL. */
gboolean qn_spans_meet(const GArray *spans, double low, double high);
