#include "base/parallel.h"

#include <stdatomic.h>

#include "base/machine.h"

enum {
    MAX_THREADS = 32, /* Beyond this, starting them costs more than they save. */
    RUN_ITEMS = 8192,
};

typedef struct {
    void (*work)(void *data, size_t index);
    void *data;
    size_t count;
    _Atomic size_t next;
} Loop;

static void *take_indices(void *data)
{
    Loop *loop = data;
    for (size_t index = loop->next++; index < loop->count; index = loop->next++)
        loop->work(loop->data, index);
    return NULL;
}

void qn_parallel_for(size_t count, void (*work)(void *data, size_t index), void *data)
{
    Loop loop = {work, data, count, 0};
    GThread *helpers[MAX_THREADS] = {NULL};
    const size_t threads = MIN(MIN(count, qn_usable_cores()), MAX_THREADS);
    /* A thread that cannot be started only leaves more to the others. */
    for (size_t i = 1; i < threads && loop.next < count; i++)
        helpers[i] = g_thread_try_new("quern-loop", take_indices, &loop, NULL);
    take_indices(&loop);
    for (size_t i = 1; i < threads; i++) {
        if (helpers[i])
            g_thread_join(helpers[i]);
    }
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
