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

/* A par file's model, with the phases that it has given to one list of photons. It also serves any
 * other list that has the same epoch. */
typedef struct {
    QnTiming timing;
    const QnPhotons *photons;
    double *phases;
} QnFolded;

typedef struct {
    double of[QN_PARAMETERS];
    double phase;                     /* At the epoch. */
    double higher[QN_SPIN_TERMS - 2]; /* The frequency's second derivative, and so on. */
    double spare[5];                  /* Always 0. A stored candidate has room for them. */
    const QnFolded *folded;           /* In a fold, this gives the phases; else NULL. */
} QnModel;

/* Borrows `folded`. The frequency and its derivative are those at the photons' epoch. */
QnModel qn_model_of_fold(const QnFolded *folded);

/* When a photon passed the barycentre. `frame` is the model's. */
double qn_model_passage_s(const QnModel *model, const QnFrame *frame, const QnPhotons *photons,
                          size_t index);

/* The phases of one block of photons, perhaps with their whole cycles. The places beyond the last
 * photon get some finite value. */
void qn_model_cycles(const QnModel *model, const QnFrame *frame, const QnPhotons *photons,
                     size_t block, double cycles[QN_BLOCK]);

/* Returns each photon's phase, from 0 to 1. Free with g_free. */
double *qn_model_phases(const QnModel *model, const QnPhotons *photons);

/* The derivative of a photon's phase by each parameter. `frame` is the model's. */
void qn_model_slopes(const QnModel *model, const QnFrame *frame, const QnPhotons *photons,
                     size_t index, double slopes[QN_PARAMETERS]);

/* The same pulses, counted `factor` times as fast. */
QnModel qn_model_scaled(QnModel model, double factor);
