/* metric.h: the share of S that is lost at an offset d from a signal, which is d' metric d. */
#pragma once

#include "workloads/gamma/pairs.h"

/* A search varies the model's QnParameter, and the frequency's second derivative. */
enum {
    QN_F2DOT = QN_PARAMETERS,
    QN_FITTED,
};

static inline double *qn_fitted(QnModel *model, int parameter)
{
    return parameter == QN_F2DOT ? &model->higher[0] : &model->of[parameter];
}

/* As qn_model_slopes. */
void qn_fitted_slopes(const QnModel *model, const QnFrame *frame, const QnPhotons *photons,
                      size_t index, double slopes[QN_FITTED]);

/* The metric of `size` parameters, up to QN_FITTED. It is taken from a sample of the pairs of one
 * photon in `stride`, and does not depend on the count of threads. `slopes_of` gives the
 * derivatives of a photon's phase by the parameters, and is called from several threads. */
void qn_pairs_metric(const QnPhotonPairs *pairs, size_t stride,
                     void (*slopes_of)(const void *user, size_t photon, double *slopes),
                     const void *user, int size, double *metric);

/* The metric of the model's own parameters. */
void qn_model_metric(const QnModel *model, const QnPhotonPairs *pairs, size_t stride,
                     double metric[QN_FITTED * QN_FITTED]);
