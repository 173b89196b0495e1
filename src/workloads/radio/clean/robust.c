#include "workloads/radio/clean/robust.h"

#include <math.h>

static const float MAD_TO_SIGMA = 1.4826F;

/* Moves the values below `limit` to the front, and returns their number. It has no branch on the
 * values, which a processor could not predict. */
static size_t partition(float *values, size_t count, float limit)
{
    size_t below = 0;
    for (size_t i = 0; i < count; i++) {
        const float value = values[i];
        values[i] = values[below];
        values[below] = value;
        below += value < limit ? 1 : 0;
    }
    return below;
}

float qn_middle_value(float *values, size_t count)
{
    for (size_t rank = count / 2; count > 0;) {
        const float a = values[0];
        const float b = values[count / 2];
        const float pivot = fmaxf(fminf(a, b), fminf(fmaxf(a, b), values[count - 1]));
        size_t below = partition(values, count, pivot);
        if (below == 0) {
            below = partition(values, count, nextafterf(pivot, INFINITY));
            if (rank < below || below == 0)
                return pivot;
        }
        if (rank < below) {
            count = below;
        } else {
            values += below;
            count -= below;
            rank -= below;
        }
    }
    return 0;
}

float qn_robust_sigma(float *values, size_t count, float level)
{
    for (size_t i = 0; i < count; i++)
        values[i] = fabsf(values[i] - level);
    return MAD_TO_SIGMA * qn_middle_value(values, count);
}

double qn_excess_noise(float *values, size_t count, double variance)
{
    const double ratio = qn_robust_sigma(values, count, 0) / sqrt(variance);
    return fmax(ratio / (1 + 2 / sqrt((double)count + 1)), 1);
}
