/* statistics.h: the tests for pulsations, in plain C. docs/gamma.md defines them. */
#pragma once

#include "workloads/gamma/model.h"

enum {
    QN_HARMONICS = 20,
};

typedef struct {
    double powers[QN_HARMONICS]; /* Q of each harmonic, from the first. */
    double z2[QN_HARMONICS];     /* The running sum of the powers. */
    double h;
    int harmonics; /* How many harmonics H sums. */
} QnPulsation;

QnPulsation qn_pulsation_of(const QnModel *model, const QnPhotons *photons);

/* A statistic like H, of the harmonics of frequency / divisor that are not the model's own. If the
 * model is a pulsar's fundamental, the result is distributed as H is in noise, however sharp the
 * pulses. */
double qn_h_between(const QnModel *model, const QnPhotons *photons, int divisor);

/* The pairs of photons that are at most half a window apart. */
typedef struct {
    uint32_t first, end; /* A photon's later partners. */
} QnPartners;

typedef struct {
    const QnPhotons *photons;
    double *times_s; /* At the barycentre. */
    QnPartners *partners;
    uint64_t count;
    double scale;    /* S over the weighted sum of cosines. */
    double greatest; /* S if all photons were in phase. */
} QnPhotonPairs;

/* Borrows `photons`. Only the model's position counts. */
QnPhotonPairs *qn_photon_pairs_new(const QnPhotons *photons, const QnModel *model, double window_s);
void qn_photon_pairs_free(QnPhotonPairs *pairs);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnPhotonPairs, qn_photon_pairs_free)

/* S, exactly, in time that grows with the photons and not with the pairs. */
double qn_semicoherent(const QnPhotonPairs *pairs, const QnModel *model);

/* The share of S that is lost at an offset d from a signal is d' metric d. The metric is taken from
 * a sample of the pairs, and does not depend on the count of threads.
 *
 * This is the metric of `size` parameters, up to QN_PARAMETERS. `slopes_of` gives the derivatives
 * of a photon's phase by the parameters, and is called from several threads. */
void qn_pairs_metric(const QnPhotonPairs *pairs,
                     void (*slopes_of)(const void *user, size_t photon, double *slopes),
                     const void *user, int size, double *metric);

/* The metric of the model's own parameters. */
void qn_model_metric(const QnModel *model, const QnPhotonPairs *pairs,
                     double metric[QN_PARAMETERS * QN_PARAMETERS]);
