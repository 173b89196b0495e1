#include "workloads/radio/ffa/reference.h"

#include <math.h>

static double median_around(const double *means, int64_t count, int64_t index, uint32_t window)
{
    double sorted[256];
    for (uint32_t k = 0; k < window; k++) {
        const double value = means[CLAMP(index + k - window / 2, 0, count - 1)];
        uint32_t at = k;
        for (; at > 0 && sorted[at - 1] > value; at--)
            sorted[at] = sorted[at - 1];
        sorted[at] = value;
    }
    return window ? sorted[window / 2] : 0;
}

double qn_ffa_flatten(const QnFfaPlan *plan, float *series)
{
    const uint32_t count = plan->samples / plan->run;
    g_autofree double *means = g_new0(double, count);
    g_autofree double *medians = g_new0(double, count + 1);
    double level = 0;
    for (uint32_t i = 0; i < count * plan->run; i++)
        means[i / plan->run] += (double)series[i] / plan->run;
    for (uint32_t i = 0; i < count; i++) {
        medians[i] = medians[i + 1] = median_around(means, count, i, plan->window);
        level = fmax(level, fabs(medians[i]));
    }
    double sum = 0;
    double squares = 0;
    for (uint32_t i = 0; i < plan->samples; i++) {
        const double at = CLAMP((i - (plan->run - 1) / 2.0) / plan->run, 0, count - 1);
        const double *near = medians + (size_t)at;
        series[i] = (float)(series[i] - near[0] - (at - floor(at)) * (near[1] - near[0]));
        sum += series[i];
        squares += (double)series[i] * series[i];
    }
    const double mean = sum / plan->samples;
    const double variance = squares / plan->samples - mean * mean;
    const double scale = variance > 1e-30 ? 1 / sqrt(variance) : 0;
    for (uint32_t i = 0; i < plan->samples; i++)
        series[i] = (float)((series[i] - mean) * scale);
    return 1e-6 * level * scale * sqrt(plan->run * plan->window);
}

typedef struct {
    uint32_t first, rows, row, shift;
} Node;

/* Each node of the tree is a row of its head, plus a shifted row of its tail. */
void qn_ffa_add_row(const double *input, uint32_t rows, uint32_t bins, uint32_t row, uint32_t shift,
                    double *out)
{
    Node stack[40] = {{0, rows, row, shift}};
    for (size_t held = 1; held > 0;) {
        const Node node = stack[--held];
        for (uint32_t j = 0; node.rows == 1 && j < bins; j++)
            out[j] += input[(size_t)node.first * bins + (j + node.shift) % bins];
        if (node.rows <= 1)
            continue;
        const uint32_t head = node.rows / 2;
        const uint32_t tail = node.rows - head;
        const uint32_t in_head = (uint32_t)floor(node.row * (head - 1.0) / (node.rows - 1) + 0.5);
        const uint32_t in_tail = (uint32_t)floor(node.row * (tail - 1.0) / (node.rows - 1) + 0.5);
        stack[held++] = (Node){node.first, head, in_head, node.shift};
        stack[held++] =
            (Node){node.first + head, tail, in_tail, (node.shift + node.row - in_tail) % bins};
    }
}

double qn_profile_snr(const double *profile, uint32_t bins, uint32_t width)
{
    double total = 0;
    double sum = 0;
    for (uint32_t j = 0; j < bins; j++) {
        total += profile[j];
        sum += j < width ? profile[j] : 0;
    }
    double best = sum;
    for (uint32_t j = 0; j < bins; j++) {
        sum += profile[(j + width) % bins] - profile[j];
        best = fmax(best, sum);
    }
    return (best - total * width / bins) / sqrt(width * (1 - (double)width / bins));
}

void qn_ffa_score(const QnFfaPlan *plan, const float *series, uint64_t place, double *snr)
{
    const QnFfaTrial trial = qn_ffa_trial(plan, place);
    const QnFfaFold *fold = trial.fold;
    const size_t cells = (size_t)fold->rows * fold->bins;
    g_autofree double *input = g_new0(double, cells);
    g_autofree double *profile = g_new0(double, fold->bins);
    for (size_t k = 0; k < cells; k++) {
        const double from = (double)k * trial.step->factor;
        const double to = fmin((double)(k + 1) * trial.step->factor, plan->samples);
        for (uint32_t i = (uint32_t)from; i < to; i++)
            input[k] += series[i] * (MIN(i + 1, to) - MAX(i, from));
    }
    qn_ffa_add_row(input, fold->rows, fold->bins, trial.row, 0, profile);
    for (uint32_t w = 0; w < trial.range->n_widths; w++)
        snr[w] = qn_profile_snr(profile, fold->bins, trial.range->widths[w]) *
                 qn_ffa_scale(trial.range, fold);
}
