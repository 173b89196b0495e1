/* batch.h: the jobs of a list, several at a time in one context, if they are too small to fill
 * the device alone. */
#pragma once

#include "cli/session.h"

/* Runs one job in a thread of its own, and adds what --json has of it to `output`. */
typedef gboolean (*JobRunner)(Session *session, const QnJob *job, QnDevice *device,
                              const QnRunOptions *run_options, json_t *output, GError **error);

/* Starts the jobs of the workload's list in order. `most` run at once, or with 0 as many as the
 * workload says. The first failure stops the others at a checkpoint. The session's output gets the
 * `results` of those that were done, in the list's order. */
gboolean run_batch(Session *session, const QnWorkload *workload, const GArray *list, unsigned most,
                   JobRunner run, GError **error);
