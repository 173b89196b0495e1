/* metric.h: the share of S that is lost at an offset d from a signal is d' metric d. The metric is
 * taken from a sample of the pairs, and does not depend on the count of threads. */
#pragma once

#include "workloads/gamma/statistics.h"

/* The metric of `size` parameters, up to QN_PARAMETERS. `slopes_of` gives the derivatives of a
 * photon's phase by the parameters, and is called from several threads. */
void qn_pairs_metric(const QnPhotonPairs *pairs,
                     void (*slopes_of)(const void *user, size_t photon, double *slopes),
                     const void *user, int size, double *metric);

/* The metric of the model's own parameters. */
void qn_model_metric(const QnModel *model, const QnPhotonPairs *pairs,
                     double metric[QN_PARAMETERS * QN_PARAMETERS]);
