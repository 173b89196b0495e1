#include "workloads/radio/clean/surroundings.h"

#include <math.h>

double qn_surroundings_add_up(const QnSurroundings *around, size_t first, size_t count,
                              const uint8_t *is_event, double *sum)
{
    double present = 0;
    *sum = 0;
    for (size_t t = first; t < first + count; t++) {
        if (!is_event || !is_event[t]) {
            present += around->counts[t];
            *sum += around->excess[t];
        }
    }
    return present;
}

void qn_surroundings_band(const QnSurroundings *around, uint32_t band, size_t first, size_t count,
                          float *counts, float *excess)
{
    const QnCleanPlan *plan = around->plan;
    for (size_t t = first, block = first / plan->block; t < first + count; block++) {
        const float offset = around->offsets[block * plan->bands + band];
        for (const size_t end = MIN(first + count, (block + 1) * plan->block); t < end; t++) {
            const uint32_t sum = qn_band_sum(around, band, block, t - block * plan->block);
            counts[t - first] = (float)qn_sum_count(sum);
            excess[t - first] =
                (float)qn_sum_excess(sum) + (offset - around->baseline[t]) * counts[t - first];
        }
    }
}

void qn_spectrum_scale(const QnCleanPlan *plan, const double *present, double *spectrum)
{
    double all_excess = 0;
    double all_present = 0;
    for (uint32_t band = 0; band < plan->bands; band++) {
        all_excess += spectrum[band];
        all_present += present[band];
    }
    double clamped = 0;
    for (uint32_t band = 0; band < plan->bands; band++) {
        const double ratio = spectrum[band] / present[band] * all_present / all_excess;
        spectrum[band] = isfinite(ratio) ? CLAMP(ratio, -1, plan->bands) : 1;
        clamped += spectrum[band] * present[band];
    }
    for (uint32_t band = 0; band < plan->bands; band++)
        spectrum[band] = clamped > all_present / 2 ? spectrum[band] * all_present / clamped : 1;
}
