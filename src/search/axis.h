/* axis.h: the range of one parameter of a search, and the values that are tried in it. */
#pragma once

#include <stdint.h>

#include "base/encoding.h"

typedef struct {
    double low, high;
    double step; /* 0 if none was given. */
} QnRange;

/* For the QN_ENCODING of a struct that has a range. */
// NOLINTBEGIN(bugprone-macro-parentheses): offsetof takes no parentheses around a member.
#define QN_RANGE_MEMBERS(Type, range)                                                              \
    QN_MEMBER(Type, range.low, 8), QN_MEMBER(Type, range.high, 8), QN_MEMBER(Type, range.step, 8)
// NOLINTEND(bugprone-macro-parentheses)

typedef struct {
    double first, step;
    uint64_t count; /* At most 2^53. */
} QnAxis;

/* A range with a step gives values from its low end, with both ends. A range with no step gives the
 * middles of the fewest equal parts that are no wider than `widest`. */
QnAxis qn_axis_over(QnRange range, double widest);

static inline double qn_axis_at(const QnAxis *axis, uint64_t index)
{
    return axis->first + (double)index * axis->step;
}

/* Returns *index modulo the axis's count, and divides *index by the count. */
uint64_t qn_axis_take(const QnAxis *axis, uint64_t *index);
