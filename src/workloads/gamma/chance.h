/* chance.h: how often noise would give a search so good a candidate. Chances and counts are held as
 * their natural logarithms. */
#pragma once

#include "workloads/gamma/grid.h"

/* The distribution of S in noise. */
typedef struct QnNoiseOfS QnNoiseOfS;

QnNoiseOfS *qn_noise_of_s_new(const QnPhotonPairs *pairs);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnNoiseOfS, g_free)

/* The chance that noise exceeds an S at one template. */
double qn_s_log_chance(const QnNoiseOfS *noise, double s);

/* How many peaks of H as sharp as this model's fit into the box, once the box is widened to hold
 * the model. `all` has every pair, and the scan found the model's harmonic of that number. */
double qn_h_log_trials(const QnPhotonPairs *all, const QnGammaBox *box, const QnModel *model,
                       double harmonic, const QnPulsation *pulsation);
