/* output_options.h: the files that a job's options name for its results. */
#pragma once

#include "task/workload.h"

/* Copies into `paths` what each of the options `names` gives, and refuses one that would overwrite
 * another, an operand or one of `inputs`. Those may be NULL, or have a FITS extension in brackets.
 * An option that ends in "output" may name stdout, which leaves its path NULL. */
gboolean qn_outputs_parse(const QnArgs *args, const char *const *names, char **paths, size_t count,
                          const char *const *inputs, size_t n_inputs, GError **error);

/* Unless the job is a copy: qn_output_check of each path that is not NULL, which then is one of the
 * job's outputs. */
gboolean qn_outputs_check(const QnJob *job, const QnRuntime *rt, char *const *paths, size_t count,
                          GError **error);

void qn_outputs_clear(char **paths, size_t count);
