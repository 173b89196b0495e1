/* parallel.h: loops on all the cores that the process may use. */
#pragma once

#include <glib.h>

/* Calls `work` once for each index below `count`, in any order, and returns when all are done. */
void qn_parallel_for(size_t count, void (*work)(void *data, size_t index), void *data);

/* The same, for items that are each too little work: `work` gets runs of them. */
void qn_parallel_runs(size_t count, void (*work)(void *data, size_t first, size_t end), void *data);
