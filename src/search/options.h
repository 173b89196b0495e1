/* options.h: the types of option that the searches share. */
#pragma once

#include "base/options.h"
#include "search/axis.h"

QnOptionParser qn_range_option, qn_right_ascension_option, qn_declination_option,
    qn_separation_option;

/* Its value is in radians, so it has no range for the manual to print. */
#define QN_SEPARATION_UP_TO(degrees)                                                               \
    .parse = qn_separation_option, .min = (degrees), .max = (degrees)

/* VALUE, LO:HI or, unless `step` is 0, LO:HI:STEP with a step of at least `step`. */
#define QN_RANGE(low, high, step)                                                                  \
    .parse = qn_range_option, .min = (low), .max = (high), .least_step = (step)

QnRange qn_args_range(const QnArgs *args, const char *name);
