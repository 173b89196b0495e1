#include "base/parallel.h"

enum {
    MAX_THREADS = 32, /* Starting more threads costs more than they save. */
    RUN_ITEMS = 4096,
};

typedef struct Loop Loop;

struct Loop {
    QnThreadPool *pool;
    const Loop *outer; /* The loop whose work has started this one; or NULL. */
    void (*work)(void *data, size_t index);
    void *data;
    size_t count;
    const QnRuntime *rt;
    _Atomic size_t next;
    unsigned helpers; /* The threads at work in the loop, but for the one that has started it. */
};

struct QnThreadPool {
    double alert_s;
    size_t most_threads;
    _Atomic unsigned news; /* Counts the changes that a waiting thread may care about. */
    GMutex mutex;          /* Guards the rest, and the loops' `helpers`. */
    GCond changed;
    GPtrArray *loops; /* The oldest first. */
    GPtrArray *threads;
    size_t idle; /* The pool's threads that are in no loop. */
    gboolean is_ending;
};

/* Like the locale, a thread's pool reaches every function without being passed to it. */
static _Thread_local struct {
    QnThreadPool *pool;
    const Loop *loop; /* The innermost loop that this thread works in; or NULL. */
} here;

/* The mutex is held for moments, and a sleep on it would last far longer. */
static void lock(QnThreadPool *pool)
{
    for (int tries = 0; tries < 100; tries++) {
        if (g_mutex_trylock(&pool->mutex))
            return;
        g_thread_yield();
    }
    g_mutex_lock(&pool->mutex);
}

static void unlock_with_news(QnThreadPool *pool)
{
    pool->news++;
    g_mutex_unlock(&pool->mutex);
    g_cond_broadcast(&pool->changed);
}

/* Call await_news, find_loop and help with the mutex held. */
static void await_news(QnThreadPool *pool)
{
    const unsigned seen = pool->news;
    g_mutex_unlock(&pool->mutex);
    for (const double end_s = qn_now_s() + pool->alert_s; pool->news == seen && qn_now_s() < end_s;)
        g_thread_yield();
    lock(pool);
    while (pool->news == seen)
        g_cond_wait(&pool->changed, &pool->mutex);
}

/* A loop with indices left that lies within `outer`, or anywhere if that is NULL. */
static Loop *find_loop(const QnThreadPool *pool, const Loop *outer)
{
    for (guint i = 0; i < pool->loops->len; i++) {
        Loop *loop = pool->loops->pdata[i];
        const Loop *around = loop;
        while (around && around != outer)
            around = around->outer;
        if (around == outer && loop->next < loop->count && !qn_stop_wanted(loop->rt))
            return loop;
    }
    return NULL;
}

static void take_indices(Loop *loop)
{
    const Loop *former = here.loop;
    here.loop = loop;
    for (size_t index = loop->next++; index < loop->count && !qn_stop_wanted(loop->rt);
         index = loop->next++)
        loop->work(loop->data, index);
    here.loop = former;
}

static void help(Loop *loop)
{
    QnThreadPool *pool = loop->pool;
    loop->helpers++;
    g_mutex_unlock(&pool->mutex);
    take_indices(loop);
    lock(pool);
    if (--loop->helpers > 0)
        return;
    pool->news++;
    g_cond_broadcast(&pool->changed);
}

static void *serve(void *data)
{
    QnThreadPool *pool = here.pool = data;
    lock(pool);
    while (!pool->is_ending) {
        Loop *loop = find_loop(pool, NULL);
        if (!loop) {
            await_news(pool);
            continue;
        }
        pool->idle--;
        help(loop);
        pool->idle++;
    }
    g_mutex_unlock(&pool->mutex);
    return NULL;
}

QnThreadPool *qn_thread_pool_new(double alert_s)
{
    QnThreadPool *pool = g_new(QnThreadPool, 1);
    *pool = (QnThreadPool){.alert_s = alert_s,
                           .most_threads = MIN(qn_usable_cores(), MAX_THREADS) - 1,
                           .loops = g_ptr_array_new(),
                           .threads = g_ptr_array_new()};
    g_mutex_init(&pool->mutex);
    g_cond_init(&pool->changed);
    return pool;
}

void qn_thread_pool_free(QnThreadPool *pool)
{
    lock(pool);
    pool->is_ending = TRUE;
    unlock_with_news(pool);
    for (guint i = 0; i < pool->threads->len; i++)
        g_thread_join(pool->threads->pdata[i]);
    g_ptr_array_unref(pool->threads);
    g_ptr_array_unref(pool->loops);
    g_cond_clear(&pool->changed);
    g_mutex_clear(&pool->mutex);
    g_free(pool);
}

void qn_thread_pool_use(QnThreadPool *pool)
{
    here.pool = pool;
}

static gboolean lacks_threads(const QnThreadPool *pool)
{
    size_t open = 0;
    for (guint i = 0; i < pool->loops->len; i++) {
        const Loop *loop = pool->loops->pdata[i];
        open += loop->count - MIN(loop->next, loop->count);
    }
    return pool->threads->len < pool->most_threads && open > pool->idle + 1;
}

/* A thread that cannot be started only leaves more to the others. */
static void offer(Loop *loop)
{
    QnThreadPool *pool = loop->pool;
    lock(pool);
    g_ptr_array_add(pool->loops, loop);
    while (lacks_threads(pool)) {
        GThread *thread = qn_thread_start("quern-loop", serve, pool);
        if (!thread)
            break;
        g_ptr_array_add(pool->threads, thread);
        pool->idle++;
        g_mutex_unlock(&pool->mutex); /* The new threads may begin. */
        lock(pool);
    }
    unlock_with_news(pool);
}

/* While it waits for its helpers, the thread takes only work that they are waiting for. Any other
 * might need a lock that this thread holds. */
static void run_in_pool(Loop *loop)
{
    QnThreadPool *pool = loop->pool;
    offer(loop);
    take_indices(loop);
    lock(pool);
    g_ptr_array_remove(pool->loops, loop);
    while (loop->helpers > 0) {
        Loop *inner = find_loop(pool, loop);
        if (inner)
            help(inner);
        else
            await_news(pool);
    }
    g_mutex_unlock(&pool->mutex);
}

gboolean qn_parallel_until_stopped(const QnRuntime *rt, size_t count,
                                   void (*work)(void *data, size_t index), void *data,
                                   GError **error)
{
    if (count < 2) {
        if (count == 1 && !qn_stop_wanted(rt))
            work(data, 0);
        return qn_not_stopped(rt, error);
    }
    QnThreadPool *own = here.pool ? NULL : qn_thread_pool_new(0);
    here.pool = own ? own : here.pool;
    run_in_pool(&(Loop){here.pool, here.loop, work, data, count, rt, 0, 0});
    if (own) {
        here.pool = NULL;
        qn_thread_pool_free(own);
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
