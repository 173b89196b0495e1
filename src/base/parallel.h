/* parallel.h: loops on all the cores that the process may use, and jobs in the background. */
#pragma once

#include "base/runtime.h"

/* Calls `work` once for each index below `count`, in any order, and returns when all are done. */
void qn_parallel_for(size_t count, void (*work)(void *data, size_t index), void *data);

/* Like qn_parallel_for, but a stop leaves out the rest, and it then fails with QN_ERROR_STOPPED. */
gboolean qn_parallel_until_stopped(const QnRuntime *rt, size_t count,
                                   void (*work)(void *data, size_t index), void *data,
                                   GError **error);

/* Like qn_parallel_for, for items that are each too little work: `work` gets runs of them. */
void qn_parallel_runs(size_t count, void (*work)(void *data, size_t first, size_t end), void *data);

/* Has the system supply a new block's large pages on all cores. Threads that went through the block
 * side by side would all wait for the same page. */
void qn_parallel_touch(void *block, size_t bytes);
/* Sets *room to `bytes` of such memory, in whole large pages if it is large. Returns what to free.
 */
void *qn_parallel_allocate(size_t bytes, char **room);

/* A loop starts its threads, shares them with the loops within it, and ends them. A caller with
 * many short loops keeps a pool of threads instead. An idle thread of the pool stays awake for
 * `alert_s`, since waking it takes as long as a short loop. Threads may share a pool. */
typedef struct QnThreadPool QnThreadPool;
QnThreadPool *qn_thread_pool_new(double alert_s);
void qn_thread_pool_free(QnThreadPool *pool);
/* The calling thread's loops run in this pool from now on; NULL for none. */
void qn_thread_pool_use(QnThreadPool *pool);

/* Long work that cannot be interrupted, such as GMP's, in a thread of its own. */
typedef struct QnBackgroundJob QnBackgroundJob;

/* Takes `data`. If no thread is to be had, the job is over on return. */
QnBackgroundJob *qn_background_job_start(void (*run)(void *data), void *data,
                                         GDestroyNotify free_data);
/* A running thread is detached, and its result dropped. Accepts NULL. */
void qn_background_job_free(QnBackgroundJob *job);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnBackgroundJob, qn_background_job_free)

/* The job's data once the job is over. NULL until then, and for a NULL job. */
void *qn_background_job_result(const QnBackgroundJob *job);

/* These macros hold a mutex from here to the end of the scope. */
#define QN_HOLD(mutex) G_GNUC_UNUSED g_autoptr(GMutexLocker) held = g_mutex_locker_new(mutex)
#define QN_HOLD_RECURSIVE(mutex)                                                                   \
    G_GNUC_UNUSED g_autoptr(GRecMutexLocker) held = g_rec_mutex_locker_new(mutex)
