/* pairs.h: the pairs of photons that are at most half a window apart, and their statistic S.
 *
 * A window that slides pairs each photon with all that follow it closely enough. Where many photons
 * share a window, their steady rate would leak into S through its end. Then the span is cut into
 * segments of at most half a window, and the photons and the edges of each segment are paired. */
#pragma once

#include "workloads/gamma/statistics.h"

/* Below this frequency, the comings and goings of the exposure look like pulses. */
#define QN_GAMMA_LOWEST_HZ 0.01

typedef struct {
    uint32_t first, end;
} QnPartners;

/* A pair's kind is its count of edges. */
enum {
    QN_PHOTON_PAIR_KINDS = 3,
};

/* A point is a photon or an edge. The edges are numbered after the photons. */
typedef struct {
    const QnPhotons *photons;
    gboolean in_segments;
    size_t segments;
    QnPhotons edges;           /* None for a window that slides. */
    double *times_s;           /* Of each point, at the barycentre. */
    QnPartners *partners;      /* Each photon's later photons. */
    QnPartners *edge_partners; /* Each point's edges; NULL if there are no edges. */
    uint64_t count;            /* The pairs of two photons. */
    uint64_t edge_count;       /* The other pairs. */
    double scale;              /* S over the weighted sum of cosines. */
    double greatest;           /* S if all photons were in phase. */
    double
        leak; /* A bound on what the edges take from the mean of S, times the frequency squared. */
} QnPhotonPairs;

/* Borrows the exposure's photons. Only the model's position counts. */
QnPhotonPairs *qn_photon_pairs_new(const QnExposure *exposure, const QnModel *model,
                                   double window_s, gboolean in_segments);
void qn_photon_pairs_free(QnPhotonPairs *pairs);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnPhotonPairs, qn_photon_pairs_free)

static inline size_t qn_pairs_points(const QnPhotonPairs *pairs)
{
    return pairs->photons->count + pairs->edges.count;
}

static inline const QnPhoton *qn_pairs_point(const QnPhotonPairs *pairs, size_t point)
{
    const size_t count = pairs->photons->count;
    return point < count ? &pairs->photons->list[point] : &pairs->edges.list[point - count];
}

/* The pairs of one kind: each point from `first` to `end` with its partners. Two edges make a pair
 * in either order, and an edge with itself, so each of their pairs counts half. */
typedef struct {
    size_t first, end;
    const QnPartners *partners;
} QnPairsOfKind;

QnPairsOfKind qn_pairs_of_kind(const QnPhotonPairs *pairs, int kind);

/* The frequency that divides the edges' weights is the model's, with one derivative, at this time.
 * It is at least half of QN_GAMMA_LOWEST_HZ. */
double qn_pairs_middle_s(const QnPhotonPairs *pairs);

/* S, exactly, in time that grows with the photons and not with the pairs. Unless `pulls` is NULL,
 * it gets the derivative of S by each point's phase. */
double qn_semicoherent(const QnPhotonPairs *pairs, const QnModel *model, double *pulls);

/* The running sums of the photons' weights to a power, from 0 before the first. Free with g_free.
 */
double *qn_running_weights(const QnPhotons *photons, int power);
