/* bounds.h: the limits on a job's photons that only their times show. Functions fail with
 * QN_ERROR_INPUT. What fails for some of the photons fails for all of them. */
#pragma once

#include "workloads/gamma/photons.h"

/* The source's epoch, or else the whole day nearest to the middle. The times count from `zero`. */
gboolean qn_gamma_choose_epoch(const QnPhotonSource *source, QnTime zero, double first_s,
                               double last_s, double *epoch_mjd, GError **error);

/* How many pairs these ascending times make at least, wherever they are barycentred to. */
uint64_t qn_gamma_least_pairs(const double *times_s, size_t count, double window_s);

/* `photons` is how many made those pairs. */
gboolean qn_gamma_check_pairs(uint64_t pairs, size_t photons, double window_s, GError **error);
