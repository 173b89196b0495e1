/* spk.h: the Earth and the Sun from one of JPL's planetary ephemerides, in a .bsp file. Functions
 * fail with QN_ERROR_INPUT, and name the file. */
#pragma once

#include "astro/barycentre.h"

typedef struct QnSpk QnSpk;

/* Reads only the list of segments, and keeps the file open. Also fails with QN_ERROR_MISSING. */
QnSpk *qn_spk_open(const char *path, GError **error);
void qn_spk_free(QnSpk *spk); /* Accepts NULL. */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnSpk, qn_spk_free)

const char *qn_spk_path(const QnSpk *spk);
/* 421 for DE421, or 0 if the file does not say. */
int qn_spk_series(const QnSpk *spk);
/* Adds what tells this kernel from others: the names and extents of its segments. */
void qn_spk_hash(const QnSpk *spk, GChecksum *hash);

gboolean qn_spk_covers(const QnSpk *spk, double mjd);

/* As qn_earth_at. A NULL `spk` stands for ERFA. */
gboolean qn_spk_earth_at(const QnSpk *spk, QnTime tt, QnEarth *earth, GError **error);

/* As qn_ephemeris_new. The kernel has to reach four days beyond both ends. A NULL `spk` stands for
 * ERFA. */
QnEphemeris *qn_spk_ephemeris(const QnRuntime *rt, const QnSpk *spk, double epoch, double first_s,
                              double last_s, size_t uses, GError **error);

/* The number in a name such as "DE421", "JPL-DE421" or "DE-0421LE-0421"; or 0. */
int qn_series_named(const char *name);
