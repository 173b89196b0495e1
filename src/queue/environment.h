/* environment.h: the environment with which a program was added, kept until the program has run.
 *
 * It may hold secrets, so it is not in the store, but in a file that only its owner can read. The
 * variables that say which devices there are, and how they are shared, are always the run's. */
#pragma once

#include "queue/store.h"

/* Call it in the transaction that adds the job. */
gboolean qn_job_environment_save(const QnFolder *folder, const char *token, char **environment,
                                 GError **error);

/* The job's environment under a run that has `of_run`. Fails with QN_ERROR_INPUT. */
char **qn_job_environment_load(const QnFolder *folder, const char *token, char **of_run,
                               GError **error);

void qn_job_environment_remove(const QnFolder *folder, const char *token);

/* Removes the environments of the jobs that are done, or are not in the store. */
void qn_job_environments_sweep(const QnFolder *folder, QnStore *store);
