/* fold.h: the timing model that `--par` names, made ready for one file of photons. */
#pragma once

#include "task/workload.h"
#include "workloads/gamma/model.h"

// clang-format off
#define QN_FOLD_OPTIONS \
    {"par", "FILE", "fold with this timing model, and do not search", QN_TEXT}, \
    {"skip-keys", "KEY,KEY...", "fold without these keys of the par file", QN_TEXT}
// clang-format on

typedef struct {
    char *par_path; /* NULL for a search. */
    GStrv skipped_keys;
    gboolean wants_phases;
    /* For qn_model_phases, which gives the par file's whole phase for any list of photons that has
     * the folded photons' epoch. `of[QN_FREQ]` is the frequency at that epoch. */
    QnModel model;
} QnFold;

gboolean qn_fold_parse(const QnArgs *args, QnFold *fold, GError **error);
void qn_fold_clear(QnFold *fold);

/* Reads the par file and the photons, gives the photons their observers, and sets the model. Adds
 * what it reads to the hash. */
gboolean qn_fold_prepare(QnRuntime *rt, QnFold *fold, const QnPhotonSource *source,
                         QnPhotons *photons, GChecksum *hash, GError **error);
