/* prpll.h: reading the files of a test that PRPLL or gpuOwl has begun, in the work folder or in one
 * of its former folders (task/folder.h). None is changed. */
#pragma once

#include "residue/engine.h"

typedef struct {
    char *path;
    uint64_t iteration;
    uint32_t block; /* `block`, `res64` and `errors` are for a PRP test only. */
    uint64_t res64;
    uint64_t errors;
    GBytes *residue; /* An LL test's residue, or a PRP test's product of Gerbicz's check. */
} QnOwlSave;

void qn_owl_save_clear(QnOwlSave *save);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(QnOwlSave, qn_owl_save_clear)

/* `kind` is "PRP" or "LL". Sets all of `save` but the path. Fails with QN_ERROR_DAMAGED, but still
 * sets the iteration if the first line is sound. */
gboolean qn_owl_save_parse(GBytes *file, const char *kind, uint32_t p, QnOwlSave *save,
                           GError **error);

/* Whether the folder has what may be a begun test, or a work file. */
gboolean qn_owl_has_files(const char *path);

/* Works out the test's residue from a checkpoint. Fails with QN_ERROR_DAMAGED for a wrong one. */
typedef GBytes *(*QnOwlCheck)(const QnEngine *engine, const QnOwlSave *save, GError **error);

/* For QnPhase.adopt: takes the furthest checkpoint that passes, after *done and at most at `last`.
 * If there is none, *saved stays NULL. */
gboolean qn_owl_take_over(const QnEngine *engine, const char *kind, QnOwlCheck check, uint64_t last,
                          uint64_t *done, GBytes **saved, GError **error);

/* The first returns the path of a point that PRPLL has kept, or NULL. The second reads the file. */
char *qn_owl_point_find(const QnPhaseContext *ctx, uint32_t iteration);
GBytes *qn_owl_point_read(const char *path, uint32_t p, GError **error);
