/* fold.h: the timing model that `--par` names, made ready for one file of photons. */
#pragma once

#include "task/workload.h"
#include "workloads/gamma/model.h"

// clang-format off
#define QN_FOLD_OPTIONS \
    {"par", "FILE", "fold with this timing model, and do not search", QN_TEXT}, \
    {"skip-keys", "KEY,KEY...", "fold without these keys of the par file; \"unknown\" stands for all that quern lacks", QN_TEXT}
// clang-format on

typedef enum {
    QN_NO_PHASES,
    QN_PHASES_AS_CSV,
    QN_PHASES_IN_FITS,
} QnPhasesForm;

/* It points into itself, so it must stay in its place once it is prepared. */
typedef struct {
    char *par_path; /* NULL for a search. */
    char *skipped_keys;
    QnPhasesForm form;

    QnPar *par;
    QnFolded folded;
    GBytes *events_with_phases; /* For QN_PHASES_IN_FITS. */
    QnModel model;
} QnFold;

gboolean qn_fold_parse(const QnArgs *args, QnFold *fold, GError **error);
void qn_fold_clear(QnFold *fold);

/* Reads the par file and the photons, gives the photons their observers, and finds their phases.
 * Adds what it reads to the hash. */
gboolean qn_fold_prepare(QnRuntime *rt, QnFold *fold, QnPhotonSource *source, QnPhotons *photons,
                         GChecksum *hash, GError **error);
