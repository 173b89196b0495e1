#include "search/axis.h"

#include <math.h>

static const double MOST_COUNT = 0x1p53;

QnAxis qn_axis_over(QnRange range, double widest)
{
    const double width = range.high - range.low;
    if (range.step > 0) {
        const double rounding = 0x1p-50 * fmax(fabs(range.low), fabs(range.high));
        const double steps = floor((width + fmin(rounding, range.step / 2)) / range.step + 1e-9);
        return (QnAxis){range.low, range.step, (uint64_t)fmin(steps + 1, MOST_COUNT)};
    }
    const double parts = fmin(fmax(1, ceil(width / widest)), MOST_COUNT);
    return (QnAxis){range.low + width / parts / 2, width / parts, (uint64_t)parts};
}

uint64_t qn_axis_take(const QnAxis *axis, uint64_t *index)
{
    const uint64_t place = *index % axis->count;
    *index /= axis->count;
    return place;
}
