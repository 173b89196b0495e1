/* fit.h: the parameters that a follow-up may move, as independent axes of one scale, and their
 * errors. */
#pragma once

#include "workloads/gamma/grid.h"

/* The axes are orthonormal in the metric. If the position is free, the last two axes alone move
 * it. */
typedef struct {
    double of[QN_FITTED][QN_FITTED];
    int count;
} QnAxes;

/* `reaches` is how far a unit step may move each parameter: 0 holds it, and INFINITY leaves it to
 * the photons. */
QnAxes qn_axes_of(const QnPhotonPairs *pairs, const QnModel *model,
                  const double reaches[QN_FITTED]);

/* Moves the model by `steps` along the axes. */
QnModel qn_axes_move(const QnAxes *axes, QnModel model, const double *steps);

/* The inverse of the metric, for two parameters and the first `count` axes. */
double qn_axes_covariance(const QnAxes *axes, int count, int parameter, int other);

/* The metric from a sample of a few thousand photons. */
void qn_quick_metric(const QnPhotonPairs *pairs, const QnModel *model,
                     double metric[QN_FITTED * QN_FITTED]);

/* Whether a pulsar's value of a parameter comes from its photons. If not, the value is the box's.
 * The scan found the pulsar at its harmonic of that number. */
gboolean qn_is_fitted(const QnGammaBox *box, QnModel model, double harmonic, int parameter);

/* The standard errors of the parameters that are free, and NaN for the rest, if a statistic changes
 * by its own noise in a step of 1 / sqrt(`sharpness`). */
void qn_fit_errors(const QnPhotonPairs *pairs, const QnModel *model,
                   const gboolean is_free[QN_FITTED], double sharpness, double errors[QN_FITTED]);

/* The sharpness of H at a peak. */
double qn_h_sharpness(const QnModel *model, const QnExposure *exposure);
