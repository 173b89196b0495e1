/* batch.h: the jobs of a list, several at a time in one context, if each is too small to fill the
 * device. */
#pragma once

#include "run/job.h"

/* Called in a job's thread when the job is done. Returns an item for the results, or NULL. */
typedef json_t *(*QnBatchReporter)(void *user, const QnReport *report);

/* Starts the jobs of the workload's list in order, each with a copy of `run`, on its first device.
 * `most` run at once; for 0 the workload decides. The first failure stops the others at a
 * checkpoint. `results` gets the items of the jobs that were done, in the list's order. A handle on
 * the device that has hung must not be freed, and is added to `hung`. */
gboolean qn_run_batch(const QnRun *run, const GArray *list, unsigned most, QnBatchReporter reporter,
                      json_t *results, GPtrArray *hung, GError **error);
