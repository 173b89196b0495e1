/* options.h: the kinds of option that sky workloads share. As in args.h, an option has its
 * dashes, and one that was not given leaves the value as it is. */
#pragma once

#include "search/axis.h"
#include "task/args.h"

/* VALUE, LO:HI or, unless `least_step` is 0, LO:HI:STEP. */
gboolean qn_args_range(const QnArgs *args, const char *option, double min, double max,
                       double least_step, QnRange *range, GError **error);

/* The index of one of `words`, in any case. They end with NULL. */
gboolean qn_args_choice(const QnArgs *args, const char *option, const char *const *words,
                        int *index, GError **error);

/* --ra and --dec, in radians. This fails unless both were given. */
gboolean qn_args_position(const QnArgs *args, double *ra, double *dec, GError **error);
