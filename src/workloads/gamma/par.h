/* par.h: timing models as TEMPO's and PINT's par files. docs/timing.md lists the keys. */
#pragma once

#include "workloads/gamma/model.h"

typedef struct QnPar QnPar;

/* `name` is for messages. The keys in `skipped`, which may be NULL, are passed over. Fails with
 * QN_ERROR_INPUT, also for a key that would move the phases and is not implemented. */
QnPar *qn_par_parse(GBytes *file, const char *name, const char *const *skipped, GError **error);
void qn_par_free(QnPar *par);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnPar, qn_par_free)

/* The keys that were not used, with commas between; perhaps "". */
const char *qn_par_unused(const QnPar *par);
gboolean qn_par_has_position(const QnPar *par);

/* The model about `epoch_mjd`, with phase 0 at PEPOCH. */
QnModel qn_par_model(const QnPar *par, double epoch_mjd);

/* A par file with the parameters that a search varies. */
GBytes *qn_par_write(const QnModel *model, const QnPhotons *photons);
