/* axis.h: the range of one parameter of a search, and the values that are tried in it. */
#pragma once

#include "task/workload.h"

typedef struct {
    double low, high;
    double step; /* 0 if none was given. */
} QnRange;

/* Reads VALUE, LO:HI or, if it `has_step`, LO:HI:STEP. The option has its dashes. If it was not
 * given, the range stays as it is. */
gboolean qn_args_range(const QnArgs *args, const char *option, double min, double max,
                       gboolean has_step, QnRange *range, GError **error);

typedef struct {
    double first, step;
    uint64_t count; /* At most 2^53. */
} QnAxis;

/* From the low end in the range's own step, with both ends. If it has none, the middles of the
 * fewest equal parts that are no wider than `widest`. */
QnAxis qn_axis_over(QnRange range, double widest);

static inline double qn_axis_at(const QnAxis *axis, uint64_t index)
{
    return axis->first + (double)index * axis->step;
}

/* The remainder of *index by the count, which it leaves divided. */
uint64_t qn_axis_take(const QnAxis *axis, uint64_t *index);
