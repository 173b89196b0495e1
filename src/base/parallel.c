#include "base/parallel.h"

enum {
    MAX_THREADS = 32, /* Starting more threads costs more than they save. */
    MAX_PLACES = 64,
    LARGE_PAGE_BYTES = 2 << 20,
    LEAST_LARGE_PAGES = 4,
    RUN_ITEMS = 1024,
};

typedef struct Loop Loop;

struct Loop {
    const Loop *outer; /* The loop whose work has started this one; or NULL. */
    void (*work)(void *data, size_t index);
    void *data;
    size_t count;
    const QnRuntime *rt;
    _Atomic size_t next;
};

/* Where a loop is offered to other threads. They take no lock, as that would cost more than a short
 * loop. The loop does not end while its place has visitors. */
typedef struct {
    _Atomic gboolean is_taken;
    Loop *_Atomic loop; /* NULL once it has no index left. */
    _Atomic unsigned visitors;
    char apart[64]; /* Keeps the places in different lines of the cache. */
} Place;

struct QnThreadPool {
    double alert_s;
    size_t most_threads;
    _Atomic unsigned offers; /* Counts the loops that have been offered. */
    _Atomic gboolean is_ending;
    Place places[MAX_PLACES];
    _Atomic size_t used_places;
    _Atomic size_t indices; /* Of all the loops under way. */
    _Atomic size_t n_threads;
    _Atomic unsigned sleepers;
    GMutex mutex; /* For sleeping, and for starting threads. */
    GCond woken;
    GThread *threads[MAX_THREADS];
};

/* Like the locale, a thread's pool reaches every function without being passed to it. */
static _Thread_local struct {
    QnThreadPool *pool;
    const Loop *loop; /* The innermost loop that this thread works in; or NULL. */
} here;

static void wake_sleepers(QnThreadPool *pool)
{
    if (pool->sleepers == 0)
        return;
    QN_HOLD(&pool->mutex);
    g_cond_broadcast(&pool->woken);
}

static gboolean has_news(const QnThreadPool *pool, unsigned offers, const Place *own)
{
    return pool->offers != offers || (own && own->visitors == 0);
}

/* Waits for an offer beyond `offers`, or until the place `own`, if any, has no visitor. */
static void await_news(QnThreadPool *pool, unsigned offers, const Place *own)
{
    for (const double end_s = qn_now_s() + pool->alert_s; qn_now_s() < end_s;
         qn_thread_give_way()) {
        if (has_news(pool, offers, own))
            return;
    }
    QN_HOLD(&pool->mutex);
    pool->sleepers++;
    while (!has_news(pool, offers, own))
        g_cond_wait(&pool->woken, &pool->mutex);
    pool->sleepers--;
}

/* Takes indices until none is left, and then withdraws the offer at `place`, if any. */
static void take_indices(Loop *loop, Place *place)
{
    const Loop *former = here.loop;
    here.loop = loop;
    for (size_t index = loop->next++; index < loop->count && !qn_stop_wanted(loop->rt);
         index = loop->next++) {
        if (place && index + 1 == loop->count)
            place->loop = NULL;
        loop->work(loop->data, index);
    }
    here.loop = former;
}

static gboolean lies_within(const Loop *loop, const Loop *outer)
{
    while (loop && loop != outer)
        loop = loop->outer;
    return loop == outer;
}

/* Works in each offered loop that lies within `outer`, or anywhere if that is NULL. */
static void help(QnThreadPool *pool, const Loop *outer)
{
    for (Place *place = pool->places; place < pool->places + pool->used_places; place++) {
        if (!place->loop)
            continue;
        place->visitors++;
        Loop *loop = place->loop;
        if (loop && lies_within(loop, outer))
            take_indices(loop, place);
        if (--place->visitors == 0)
            wake_sleepers(pool);
    }
}

static void *serve(void *data)
{
    QnThreadPool *pool = here.pool = data;
    for (unsigned offers = pool->offers; !pool->is_ending; offers = pool->offers) {
        help(pool, NULL);
        await_news(pool, offers, NULL);
    }
    return NULL;
}

QnThreadPool *qn_thread_pool_new(double alert_s)
{
    QnThreadPool *pool = g_new0(QnThreadPool, 1);
    pool->alert_s = alert_s;
    pool->most_threads = MIN(qn_usable_cores(), MAX_THREADS) - 1;
    g_mutex_init(&pool->mutex);
    g_cond_init(&pool->woken);
    return pool;
}

void qn_thread_pool_free(QnThreadPool *pool)
{
    pool->is_ending = TRUE;
    pool->offers++;
    wake_sleepers(pool);
    for (size_t i = 0; i < pool->n_threads; i++)
        g_thread_join(pool->threads[i]);
    g_cond_clear(&pool->woken);
    g_mutex_clear(&pool->mutex);
    g_free(pool);
}

void qn_thread_pool_use(QnThreadPool *pool)
{
    here.pool = pool;
}

/* A thread that cannot be started only leaves more to the others. */
static void start_threads(QnThreadPool *pool, const Loop *loop)
{
    while (pool->n_threads < MIN(pool->most_threads, pool->indices - 1) &&
           loop->next < loop->count) {
        QN_HOLD(&pool->mutex);
        GThread *thread = pool->n_threads < pool->most_threads
                              ? qn_thread_start("quern-loop", serve, pool)
                              : NULL;
        if (!thread)
            return;
        pool->threads[pool->n_threads++] = thread;
    }
}

/* NULL if every place is taken. */
static Place *offer(QnThreadPool *pool, Loop *loop)
{
    size_t index = 0;
    while (index < MAX_PLACES &&
           (pool->places[index].is_taken || atomic_exchange(&pool->places[index].is_taken, TRUE)))
        index++;
    if (index == MAX_PLACES)
        return NULL;
    for (size_t used = pool->used_places; used <= index;)
        atomic_compare_exchange_weak(&pool->used_places, &used, index + 1);
    pool->places[index].loop = loop;
    pool->offers++;
    wake_sleepers(pool);
    return &pool->places[index];
}

/* While it waits for its visitors, the thread takes only work that they are waiting for. Any other
 * might need a lock that this thread holds. */
static void withdraw(QnThreadPool *pool, Place *place, const Loop *loop)
{
    place->loop = NULL;
    for (unsigned offers = pool->offers; place->visitors > 0; offers = pool->offers) {
        help(pool, loop);
        await_news(pool, offers, place);
    }
    place->is_taken = FALSE;
}

static void run_in_pool(QnThreadPool *pool, Loop *loop)
{
    pool->indices += loop->count;
    Place *place = offer(pool, loop);
    start_threads(pool, loop);
    take_indices(loop, place);
    if (place)
        withdraw(pool, place, loop);
    pool->indices -= loop->count;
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
    run_in_pool(here.pool, &(Loop){here.loop, work, data, count, rt, 0});
    if (own) {
        here.pool = NULL;
        qn_thread_pool_free(own);
    }
    return qn_not_stopped(rt, error);
}

void qn_parallel_for(size_t count, void (*work)(void *data, size_t index), void *data)
{
    static const QnRuntime never_stopped;
    qn_parallel_until_stopped(&never_stopped, count, work, data, NULL);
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

static void touch_page(void *block, size_t page)
{
    ((char *)block)[page * LARGE_PAGE_BYTES] = 0;
}

void qn_parallel_touch(void *block, size_t bytes)
{
    qn_memory_expect_use(block, bytes);
    qn_parallel_for(bytes / LARGE_PAGE_BYTES, touch_page, block);
}

void *qn_parallel_allocate(size_t bytes, char **room)
{
    if (bytes < LEAST_LARGE_PAGES * LARGE_PAGE_BYTES)
        return *room = g_malloc(bytes);
    const size_t whole = (bytes + LARGE_PAGE_BYTES - 1) / LARGE_PAGE_BYTES * LARGE_PAGE_BYTES;
    char *block = g_malloc(whole + LARGE_PAGE_BYTES);
    *room = block + -(uintptr_t)block % LARGE_PAGE_BYTES;
    qn_parallel_touch(*room, whole);
    return block;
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
