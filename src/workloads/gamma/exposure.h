/* exposure.h: the good time of a file of photons, and the photons that a steady source would give.
 *
 * A steady rate r from time a to time b adds r (z(b) - z(a)) / (2 pi i f) to the sum of the
 * photons' phasors z. So a statistic is freed of the gaps by a term for each edge of good time, and
 * an edge is held as a photon whose weight is the fall of the rate there. */
#pragma once

#include "workloads/gamma/photons.h"

typedef struct {
    double start_s, stop_s; /* On the scale of a photon's `time_s`. */
    double rate;            /* The weight in a second. */
} QnGoodTime;

/* With only `photons` set, nothing is corrected. */
typedef struct {
    const QnPhotons *photons;
    GArray *intervals; /* Of QnGoodTime, in order. */
    QnPhotons edges;
    double leak_hz; /* Above this frequency, the edges are too light to matter. */
} QnExposure;

/* Takes the table GTI of the file `events`, if there is one, and cuts out any other gap among the
 * photons. No pulsar slower than `slowest_hz` is looked for. Borrows `photons`, which have their
 * observers. Fails as qn_table_read does. */
gboolean qn_exposure_read(QnRuntime *rt, const char *events, const QnPhotons *photons,
                          double slowest_hz, QnExposure *exposure, GError **error);
void qn_exposure_clear(QnExposure *exposure);

/* Which of `segments` equal parts of the photons' span holds a time, or is nearest to it. */
size_t qn_segment_of(const QnPhotons *photons, size_t segments, double time_s);

/* The edges of the good time within each segment. An edge's `row` is its segment. Free the list
 * with g_free. */
QnPhotons qn_exposure_edges(const QnExposure *exposure, size_t segments);
