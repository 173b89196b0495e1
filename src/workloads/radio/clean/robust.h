/* robust.h: statistics that outliers do not move. The functions spoil their values, and take time
 * in proportion to their number. The median of no values is 0. */
#pragma once

#include <stddef.h>

/* The upper one, of an even number. */
float qn_middle_value(float *values, size_t count);
/* The deviation of normal noise with the same median distance from `level`. */
float qn_robust_sigma(float *values, size_t count, float level);
/* How many times the deviation about 0 exceeds the one of `variance`, less what chance could
 * explain; at least 1. */
double qn_excess_noise(float *values, size_t count, double variance);
