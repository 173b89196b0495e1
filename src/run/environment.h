/* environment.h: what the variables of docs/usage.md decide, for the program and the library. */
#pragma once

#include "base/runtime.h"
#include "task/run_options.h"

/* For QnRuntime's `cache_dir`, so NULL if nothing is to be kept. Free it with g_free. */
char *qn_environment_cache_dir(void);

/* Sets the runtime's ledger, budget and faults. Under `quern cap` it lowers `options->max_vram`, so
 * read the options first. Fails with QN_ERROR_INPUT. */
gboolean qn_environment_read(QnRuntime *rt, QnRunOptions *options, GError **error);
