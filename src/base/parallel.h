/* parallel.h: loops on all the cores that the process may use. */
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

/* These hold a mutex from here to the end of the scope. */
#define QN_HOLD(mutex) G_GNUC_UNUSED g_autoptr(GMutexLocker) held = g_mutex_locker_new(mutex)
#define QN_HOLD_RECURSIVE(mutex)                                                                   \
    G_GNUC_UNUSED g_autoptr(GRecMutexLocker) held = g_rec_mutex_locker_new(mutex)
