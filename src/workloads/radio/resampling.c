#include "workloads/radio/resampling.h"

uint64_t qn_resampled_from(const QnResampling *resampling, uint64_t sample)
{
    if (!resampling)
        return sample;
    const uint32_t bits = resampling->spacing_bits;
    const uint64_t knot = MIN(sample >> bits, resampling->count - 2);
    const int64_t *shifts = resampling->shifts + knot;
    const int64_t shift =
        shifts[0] + ((shifts[1] - shifts[0]) * (int64_t)(sample - (knot << bits)) >> bits);
    return sample + (uint64_t)((shift + (1 << (QN_SHIFT_BITS - 1))) >> QN_SHIFT_BITS);
}

uint64_t qn_resampled_count(const QnResampling *resampling, uint64_t count)
{
    uint64_t low = 0;
    uint64_t high = count + count / 1024 + 1; /* The Earth moves at a tenth of that pace. */
    while (low < high) {
        const uint64_t middle = (low + high) / 2;
        if (qn_resampled_from(resampling, middle) < count)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}
