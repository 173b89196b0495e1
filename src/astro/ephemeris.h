/* ephemeris.h: the Earth at many times, from ERFA's values for each day. A delay from it is within
 * 10 ns of ERFA's own, and takes far less time. Threads may share one. */
#pragma once

#include "astro/barycentre.h"
#include "base/runtime.h"

typedef struct QnEphemeris QnEphemeris;

/* Prepares for `uses` times from `first_s` to `last_s` after the MJD `epoch`, in TT. If the times
 * are fewer than the days, ERFA is asked for each time. Fails with QN_ERROR_STOPPED. */
QnEphemeris *qn_ephemeris_new(const QnRuntime *rt, double epoch, double first_s, double last_s,
                              size_t uses, GError **error);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnEphemeris, g_free)

QnEarth qn_ephemeris_at(const QnEphemeris *ephemeris, double time_s);
