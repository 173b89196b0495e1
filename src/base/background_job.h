/* background_job.h: long work that cannot be interrupted, such as GMP's, in a thread of its own. */
#pragma once

#include <glib.h>

typedef struct QnBackgroundJob QnBackgroundJob;

/* Takes `data`. If no thread is to be had, the job is over on return. */
QnBackgroundJob *qn_background_job_start(void (*run)(void *data), void *data,
                                         GDestroyNotify free_data);
/* A running thread is detached, and its result dropped. Accepts NULL. */
void qn_background_job_free(QnBackgroundJob *background_job);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnBackgroundJob, qn_background_job_free)

/* The job's data once the job is over. NULL until then, and for a NULL job. */
void *qn_background_job_result(const QnBackgroundJob *background_job);
