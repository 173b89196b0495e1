#include "workloads/waves/steady.h"

#include <math.h>

#include "astro/turns.h"

static const double DEVIATIONS = 6; /* Of the noise, which are taken off. */

/* A line between two bins has most of its power in those two. */
static QnSteady steady_in(const QnWavesData *data, uint32_t detector, size_t first, size_t last)
{
    g_autofree double *sums = g_new0(double, last - first + 1);
    double sfts = 0;
    for (size_t i = 0; i < data->count; i++) {
        if (data->sfts[i].detector != detector)
            continue;
        sfts++;
        for (size_t k = first; k <= last; k++)
            sums[k - first] += 2 * (qn_power(data->bins[i * data->width + k]) - 1);
    }
    QnSteady best = {0};
    for (size_t k = 0; k < last - first; k++) {
        const double power = sums[k] + sums[k + 1] - DEVIATIONS * sqrt(8 * sfts);
        const size_t bin = data->first_bin + first + k + (sums[k + 1] > sums[k] ? 1 : 0);
        if (power > best.power)
            best = (QnSteady){power, (double)bin / data->duration_s};
    }
    return best;
}

QnSteady qn_steady_near(const QnWavesGrid *grid, const QnTemplate *at)
{
    const QnWavesData *data = grid->data;
    g_autofree QnEmission *emissions = qn_template_emissions(grid, at);
    double low = INFINITY;
    double high = -INFINITY;
    for (size_t i = 0; i < data->count; i++) {
        const double hz = qn_received_hz(&at->spin, emissions[i]);
        low = fmin(low, hz * data->duration_s - data->first_bin);
        high = fmax(high, hz * data->duration_s - data->first_bin);
    }
    const size_t first = (size_t)CLAMP(low - 1, 0, data->width - 1);
    const size_t last = (size_t)CLAMP(high + 2, 0, data->width - 1);
    QnSteady most = {0};
    double sum = 0;
    for (uint32_t detector = 0; detector < QN_DETECTORS; detector++) {
        const QnSteady own = steady_in(data, detector, first, last);
        most = own.power > most.power ? own : most;
        sum += own.power;
    }
    return (QnSteady){sum, most.hz};
}
