/* model.h: a pulsar's timing model, and the phases that it gives to photons. Times are in seconds
 * from the photons' epoch, and angles in radians. */
#pragma once

#include "astro/timing.h"
#include "workloads/gamma/photons.h"

enum {
    QN_SPIN_TERMS = 12,
};

/* The parameters that a search varies. */
typedef enum {
    QN_FREQ,
    QN_F1DOT,
    QN_RA,
    QN_DEC,
    QN_A1, /* In light-seconds; 0 for no orbit. */
    QN_TASC,
    QN_ORBIT_HZ,
    QN_PARAMETERS,
} QnParameter;

typedef struct {
    double of[QN_PARAMETERS];
    double phase;                     /* At the epoch. */
    double higher[QN_SPIN_TERMS - 2]; /* The frequency's second derivative, and so on. */
    double spare[5];                  /* Always 0. A stored candidate has room for them. */
    const QnTiming *timing; /* In a fold, this gives the delays and the phases; else NULL. */
} QnModel;

/* Borrows `timing`. The frequency and its derivative are those at the epoch. */
QnModel qn_model_of_timing(const QnTiming *timing, double epoch_mjd);

/* When a photon passed the barycentre, less its own time. `frame` is the model's. */
double qn_model_delay(const QnModel *model, const QnFrame *frame, const QnPhotons *photons,
                      size_t index);

/* Returns each photon's phase, from 0 to 1. Free with g_free. */
double *qn_model_phases(const QnModel *model, const QnPhotons *photons);

/* Fills in each photon's phase as qn_timing_phase gives it. Fails with QN_ERROR_STOPPED. */
gboolean qn_model_fold(const QnRuntime *rt, const QnTiming *timing, const QnPhotons *photons,
                       double *phases, GError **error);

/* The derivative of a photon's phase by each parameter. `frame` is the model's. */
void qn_model_slopes(const QnModel *model, const QnFrame *frame, const QnPhotons *photons,
                     size_t index, double slopes[QN_PARAMETERS]);

/* The same pulses, counted `factor` times as fast. */
QnModel qn_model_scaled(QnModel model, double factor);
