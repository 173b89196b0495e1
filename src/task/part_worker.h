/* part_worker.h: one of a crew. It does the parts of a job that it is dealt, each checked, and
 * writes no file. A failure is reported to the task, which deals that part to another. */
#pragma once

#include "task/run_options.h"
#include "task/workload.h"

/* Both return once the worker is dismissed. */
void qn_part_worker_serve(const QnLink *link, const QnJob *job, QnDevice *device,
                          const QnRunOptions *run_options);
void qn_part_worker_decline(const QnLink *link, const GError *why);

/* From the task's end of the link. */
void qn_part_worker_dismiss(const QnLink *link);
