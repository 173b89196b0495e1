/* reference.h: ties a timing model to its data: the zero of its phase, and its planetary ephemeris.
 */
#pragma once

#include "astro/spk.h"
#include "astro/timing.h"

/* How the arrivals that are to be folded reach the barycentre. */
typedef struct {
    const char *name;  /* Of their file, for messages. */
    const QnSpk *spk;  /* NULL for ERFA. */
    gboolean was_done; /* Another program has barycentred them, */
    int series;        /* with this ephemeris of JPL's; 0 if that is not known. */
} QnBarycentring;

/* Puts phase 0 at the arrival that TZRMJD, TZRSITE and TZRFRQ give, if there is one. Call it once.
 * Fails with QN_ERROR_INPUT, also if a position is needed and missing, or if ERFA would have to
 * stand in for an ephemeris that it differs from. */
gboolean qn_timing_anchor(const QnRuntime *rt, QnTiming *timing, const QnBarycentring *data,
                          GError **error);
