/* checkpoint.h: a job's last checked state, in memory and as its two files. Hold the job's lock. */
#pragma once

#include "task/folder.h"
#include "task/workload.h"

typedef struct {
    const QnPhase *phase;
    uint64_t done;
    GBytes *input;      /* The phase's input, or NULL. */
    GBytes *state;      /* NULL while no unit is done. */
    GBytes *witness;    /* The state's witness, or NULL. */
    json_t *side_files; /* An object with the files' names as keys. */
    json_t *sources;    /* From qn_sources_record, or NULL. */
    uint64_t rollbacks;
    uint64_t failed_checks;
    double seconds; /* The time spent on the job, in all runs. */
} QnCheckpoint;

void qn_checkpoint_clear(QnCheckpoint *checkpoint);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(QnCheckpoint, qn_checkpoint_clear)

GBytes *qn_checkpoint_encode(const QnJob *job, const QnCheckpoint *checkpoint);
/* Fails as qn_unseal does; another job's checkpoint counts as damaged. */
gboolean qn_checkpoint_decode(const QnJob *job, GBytes *file, QnCheckpoint *checkpoint,
                              GError **error);

/* Returns the newest sound checkpoint, encoded, and sets *found to its path. With no such
 * checkpoint, it returns the job's start and sets *found to NULL. Unsound files are set aside. */
GBytes *qn_checkpoint_load(const QnFolder *folder, const QnJob *job, char **found, GError **error);

/* Makes `file` the newest checkpoint, and returns its path. The previous checkpoint is kept
 * too, unless `file` has the same state. */
char *qn_checkpoint_store(const QnFolder *folder, const QnJob *job, GBytes *file,
                          gboolean is_same_state, GError **error);

/* What the paths of a job's side files start with. */
char *qn_checkpoint_side_prefix(const QnFolder *folder, const char *id);

/* Deletes the job's checkpoints and side files. */
gboolean qn_checkpoint_delete(const QnFolder *folder, const char *id, GError **error);

/* Renames an unsound file to PATH.bad, where the user can still find it, and warns. */
gboolean qn_set_aside(const QnFolder *folder, const char *path, const char *reason, GError **error);
