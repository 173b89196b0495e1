/* bounds.h: the box around some points, and cutting them in two across it. */
#pragma once

#include "workloads/pairs/points.h"

typedef struct {
    double low[3], high[3];
} QnPairsBounds;

QnPairsBounds qn_bounds_of(const QnPoint *points, size_t count);

/* The squared least distance between two boxes. `periods` may be zeros. */
double qn_bounds_gap2(const QnPairsBounds *a, const QnPairsBounds *b, const double periods[3]);

/* Moves the `left` lowest points, along the longest side of their box, to the front. Which points
 * move does not depend on their order. */
void qn_points_divide(QnPoint *points, size_t count, size_t left);
