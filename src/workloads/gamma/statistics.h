/* statistics.h: the coherent tests for pulsations, in plain C. docs/gamma.md defines them. */
#pragma once

#include <complex.h>

#include "astro/turns.h"
#include "workloads/gamma/exposure.h"
#include "workloads/gamma/model.h"

enum {
    QN_HARMONICS = 20,
};

typedef struct {
    double powers[QN_HARMONICS]; /* Q of each harmonic, from the first. */
    double z2[QN_HARMONICS];     /* The running sum of the powers. */
    double h;
    int harmonics;    /* How many harmonics H sums. */
    int strongest;    /* The number of the harmonic with the most power, among those that H sums. */
    double curvature; /* H falls by this times the share that the first harmonic's power loses. */
} QnPulsation;

/* The weights of one block of photons, and exp(2 pi i phase) of each. The places beyond the last
 * photon have no weight. */
typedef struct {
    double weights[QN_BLOCK];
    QnPhasors phasors;
} QnPhotonBlock;

/* `frame` is the model's. */
void qn_photon_block(const QnModel *model, const QnFrame *frame, const QnPhotons *photons,
                     size_t number, QnPhotonBlock *block);

/* Unless `pulls` is NULL, it gets the derivative of H by the phase of each photon, and then of each
 * edge. */
QnPulsation qn_pulsation_of(const QnModel *model, const QnExposure *exposure, double *pulls);

/* The natural logarithm of the chance that noise exceeds an H in one trial. */
static inline double qn_h_log_chance(double h)
{
    return -0.4 * h;
}

/* A statistic like H, of the model's harmonics whose numbers are no multiples of `divisor`. If a
 * pulsar's fundamental is `divisor` times as fast as the model, the result is distributed as H is
 * in noise, however sharp the pulses. */
double qn_h_between(const QnModel *model, const QnExposure *exposure, int divisor);

/* The model's frequency at a time. */
static inline double qn_frequency_at(const QnModel *model, double time_s)
{
    return model->of[QN_FREQ] + time_s * (model->of[QN_F1DOT] + time_s / 2 * model->higher[0]);
}
