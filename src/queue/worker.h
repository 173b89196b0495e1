/* worker.h: a process that runs a supervisor's tasks, each in a thread, on one context. Only
 * streams of one context overlap their kernels, and each further context would cost memory. */
#pragma once

#include "queue/channel.h"
#include "task/run_options.h"

/* One attempt at a job. */
typedef struct {
    const QnMessage *order;
    QnRuntime *rt; /* The attempt's own, so that it stops and logs on its own. */
    QnDevice *device;
    QnRunOptions run_options; /* With the worker's own settings, which the job may replace. */
    gboolean own_fault;       /* Set with an error that is neither the folder's nor the device's. */
} QnAttempt;

/* Call it once the job has its name, and `run_options` is as it will stay. */
void qn_attempt_introduce(QnAttempt *attempt, const QnJob *job);

/* Called in the task's thread. On success, the job has a receipt, unless its line has gone. */
typedef gboolean (*QnAttemptRunner)(void *user, QnAttempt *attempt, GError **error);

/* Serves until the supervisor hangs up or the device's runtime is stopped, and then until the tasks
 * have saved their work. FALSE if a task has hung, so that the device must not be freed. */
gboolean qn_worker_run(QnChannel *channel, QnDevice *device, const QnRunOptions *run_options,
                       QnAttemptRunner run, void *user);
