/* outputs.h: the files that a job writes for its user. An output must not replace an input, one of
 * a work folder's own files, or the output of a running job. The queue's store knows the outputs of
 * the jobs that wait. */
#pragma once

#include "task/workload.h"

/* Copies into `paths` the value of each option in `names`. Refuses a path that would overwrite
 * another output, an operand or one of `inputs`. An input may be NULL, or have a FITS extension in
 * brackets. An option that ends in "output" may name stdout, which leaves its path NULL. */
gboolean qn_outputs_parse(const QnArgs *args, const char *const *names, char **paths, size_t count,
                          const char *const *inputs, size_t n_inputs, GError **error);
/* Calls qn_output_check on each path that is not NULL, and adds the path to the job's outputs. It
 * does nothing for a job that is a copy. */
gboolean qn_outputs_check(const QnJob *job, const QnRuntime *rt, char *const *paths, size_t count,
                          GError **error);
void qn_outputs_clear(char **paths, size_t count);

/* Makes the folder that `option` names, and its parents. Refuses a path that leads to a file, and
 * one that would give a new folder the name of one of a work folder's own files. */
gboolean qn_outputs_make_folder(QnRuntime *rt, const char *option, const char *path,
                                GError **error);

/* Adds the path to `outputs`, with its links followed, unless it is a pipe or a device. */
void qn_outputs_add(GPtrArray *outputs, const char *path);

/* Freeing the lock releases the paths; so does the death of its holder. */
typedef GHashTable QnOutputLock;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnOutputLock, g_hash_table_unref)

/* Locks the paths. Fails with QN_ERROR_BUSY if another job on this host holds one of them. Fails
 * with QN_ERROR_INPUT if one is a file of quern's own, in the work folder `dir` or in another work
 * folder; but a job that `makes_proofs` may replace a proof. */
QnOutputLock *qn_outputs_claim(const GPtrArray *outputs, const char *dir, gboolean makes_proofs,
                               GError **error);
