#include "base/parallel.h"

enum {
    MAX_THREADS = 32, /* Starting more threads costs more than they save. */
    RUN_ITEMS = 8192,
};

typedef struct {
    void (*work)(void *data, size_t index);
    void *data;
    size_t count;
    const QnRuntime *rt;
    _Atomic size_t next;
} Loop;

static void *take_indices(void *data)
{
    Loop *loop = data;
    for (size_t index = loop->next++; index < loop->count && !qn_stop_wanted(loop->rt);
         index = loop->next++)
        loop->work(loop->data, index);
    return NULL;
}

gboolean qn_parallel_until_stopped(const QnRuntime *rt, size_t count,
                                   void (*work)(void *data, size_t index), void *data,
                                   GError **error)
{
    Loop loop = {work, data, count, rt, 0};
    GThread *helpers[MAX_THREADS] = {NULL};
    const size_t threads = MIN(MIN(count, qn_usable_cores()), MAX_THREADS);
    /* A thread that cannot be started only leaves more to the others. */
    for (size_t i = 1; i < threads && loop.next < count; i++)
        helpers[i] = qn_thread_start("quern-loop", take_indices, &loop);
    take_indices(&loop);
    for (size_t i = 1; i < threads; i++) {
        if (helpers[i])
            g_thread_join(helpers[i]);
    }
    return qn_not_stopped(rt, error);
}

void qn_parallel_for(size_t count, void (*work)(void *data, size_t index), void *data)
{
    qn_parallel_until_stopped(&(QnRuntime){0}, count, work, data, NULL);
}

typedef struct {
    void (*work)(void *data, size_t first, size_t end);
    void *data;
    size_t count;
} Runs;

static void do_run(void *data, size_t index)
{
    const Runs *runs = data;
    runs->work(runs->data, index * RUN_ITEMS, MIN((index + 1) * RUN_ITEMS, runs->count));
}

void qn_parallel_runs(size_t count, void (*work)(void *data, size_t first, size_t end), void *data)
{
    Runs runs = {work, data, count};
    qn_parallel_for((count + RUN_ITEMS - 1) / RUN_ITEMS, do_run, &runs);
}

/* Background jobs */

struct QnBackgroundJob {
    void (*run)(void *data);
    void *data;
    GDestroyNotify free_data;
    _Atomic gboolean over;
};

static void job_clear(void *box)
{
    const QnBackgroundJob *job = box;
    job->free_data(job->data);
}

void qn_background_job_free(QnBackgroundJob *job)
{
    if (job)
        g_atomic_rc_box_release_full(job, job_clear);
}

static void *run_job(void *box)
{
    QnBackgroundJob *job = box;
    job->run(job->data);
    job->over = TRUE;
    qn_background_job_free(job);
    return NULL;
}

QnBackgroundJob *qn_background_job_start(void (*run)(void *data), void *data,
                                         GDestroyNotify free_data)
{
    QnBackgroundJob *job = g_atomic_rc_box_new0(QnBackgroundJob);
    job->run = run;
    job->data = data;
    job->free_data = free_data;
    GThread *thread = qn_thread_start("quern-aside", run_job, g_atomic_rc_box_acquire(job));
    if (thread)
        g_thread_unref(thread);
    else
        run_job(job);
    return job;
}

void *qn_background_job_result(const QnBackgroundJob *job)
{
    return job && job->over ? job->data : NULL;
}
