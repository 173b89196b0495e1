#include "base/background_job.h"

#include <stdatomic.h>

#include "os/os.h"

struct QnBackgroundJob {
    void (*run)(void *data);
    void *data;
    GDestroyNotify free_data;
    _Atomic gboolean over;
};

static void background_job_clear(void *box)
{
    const QnBackgroundJob *background_job = box;
    background_job->free_data(background_job->data);
}

void qn_background_job_free(QnBackgroundJob *background_job)
{
    if (background_job)
        g_atomic_rc_box_release_full(background_job, background_job_clear);
}

static void *run_background_job(void *box)
{
    QnBackgroundJob *background_job = box;
    background_job->run(background_job->data);
    background_job->over = TRUE;
    qn_background_job_free(background_job);
    return NULL;
}

QnBackgroundJob *qn_background_job_start(void (*run)(void *data), void *data,
                                         GDestroyNotify free_data)
{
    QnBackgroundJob *background_job = g_atomic_rc_box_new0(QnBackgroundJob);
    background_job->run = run;
    background_job->data = data;
    background_job->free_data = free_data;
    GThread *thread = qn_thread_start("quern-errand", run_background_job,
                                      g_atomic_rc_box_acquire(background_job));
    if (thread)
        g_thread_unref(thread);
    else
        run_background_job(background_job);
    return background_job;
}

void *qn_background_job_result(const QnBackgroundJob *background_job)
{
    return background_job && background_job->over ? background_job->data : NULL;
}
