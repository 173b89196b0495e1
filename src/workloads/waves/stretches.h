/* stretches.h: the list of --segments. */
#pragma once

#include <glib.h>

/* A stretch of time that is summed coherently has the SFTs that start from `start_s` on and before
 * `end_s`, in GPS seconds. */
typedef struct {
    double start_s, end_s;
} QnStretch;

/* Returns an array of QnStretch in order of time, from lines of a start, an end and perhaps more
 * numbers, or from LIGO's numbered lines. `name` is for messages. Fails with QN_ERROR_INPUT. */
GArray *qn_stretches_parse(GBytes *file, const char *name, GError **error);
