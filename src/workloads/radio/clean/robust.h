/* robust.h: statistics that outliers do not move. Both functions spoil their values, take time in
 * proportion to their number, and give 0 for none. */
#pragma once

#include <stddef.h>

/* The upper one, of an even number. */
float qn_middle_value(float *values, size_t count);
/* The deviation of normal noise with the same median distance from `level`. */
float qn_robust_sigma(float *values, size_t count, float level);
