#include "base/parallel.h"

#include <stdatomic.h>

enum {
    MAX_THREADS = 32, /* Starting more threads costs more than they save. */
    RUN_ITEMS = 8192,
};

typedef struct {
    void (*work)(void *data, size_t index);
    void *data;
    size_t count;
    const QnRuntime *rt; /* Or NULL. */
    _Atomic size_t next;
} Loop;

static void *take_indices(void *data)
{
    Loop *loop = data;
    for (size_t index = loop->next++; index < loop->count; index = loop->next++) {
        if (loop->rt && qn_stop_wanted(loop->rt))
            break;
        loop->work(loop->data, index);
    }
    return NULL;
}

static void run_loop(Loop *loop)
{
    GThread *helpers[MAX_THREADS] = {NULL};
    const size_t threads = MIN(MIN(loop->count, qn_usable_cores()), MAX_THREADS);
    /* A thread that cannot be started only leaves more to the others. */
    for (size_t i = 1; i < threads && loop->next < loop->count; i++)
        helpers[i] = qn_thread_start("quern-loop", take_indices, loop);
    take_indices(loop);
    for (size_t i = 1; i < threads; i++) {
        if (helpers[i])
            g_thread_join(helpers[i]);
    }
}

void qn_parallel_for(size_t count, void (*work)(void *data, size_t index), void *data)
{
    run_loop(&(Loop){work, data, count, NULL, 0});
}

gboolean qn_parallel_until_stopped(const QnRuntime *rt, size_t count,
                                   void (*work)(void *data, size_t index), void *data,
                                   GError **error)
{
    run_loop(&(Loop){work, data, count, rt, 0});
    return qn_not_stopped(rt, error);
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
