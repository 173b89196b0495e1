/* options.h: the values of options. `option` has its dashes. One that was not given changes
 * nothing.
 */
#pragma once

#include "task/run_options.h"
#include "task/workload.h"

gboolean option_size(const QnArgs *args, const char *option, uint64_t *bytes, GError **error);
gboolean option_count(const QnArgs *args, const char *option, unsigned *count, GError **error);
gboolean option_stall_timeout(const QnArgs *args, double *seconds, GError **error);

/* --vram, and those of add_task_options. */
gboolean read_task_options(const QnArgs *args, QnRunOptions *run_options, GError **error);

/* Of an operand that names a program. */
char *program_path(const char *name, GError **error);
