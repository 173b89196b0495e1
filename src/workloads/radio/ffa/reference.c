#include "workloads/radio/ffa/reference.h"

#include <math.h>

struct QnFfaReference {
    const QnFfaPlan *plan;
    const float *series;
    /* The rest is of the series less the median that was last needed. */
    QnFfaMedian median;
    double *sums; /* The sum of the samples before each sample, and of all samples. */
    double scale; /* 1 / sigma, or 0. */
    double rounding;
};

QnFfaReference *qn_ffa_reference_new(const QnFfaPlan *plan, const float *series)
{
    const QnFfaReference reference = {plan, series, .sums = g_new0(double, plan->samples + 1)};
    return g_memdup2(&reference, sizeof reference);
}

void qn_ffa_reference_free(QnFfaReference *reference)
{
    g_free(reference->sums);
    g_free(reference);
}

/* Puts `value` in the place of `old`, and moves it until the values are in order again. */
static void replace_sorted(double *sorted, uint32_t count, double old, double value)
{
    uint32_t at = 0;
    while (at + 1 < count && sorted[at] < old)
        at++;
    for (; at > 0 && sorted[at - 1] > value; at--)
        sorted[at] = sorted[at - 1];
    for (; at + 1 < count && sorted[at + 1] < value; at++)
        sorted[at] = sorted[at + 1];
    sorted[at] = value;
}

/* The series' first and last means stand in for what lies beyond its ends. The last of the `count`
 * medians is given twice. */
static double *running_medians(const float *series, int64_t count, QnFfaMedian median)
{
    g_autofree double *means = g_new0(double, count);
    for (int64_t i = 0; i < count; i++) {
        double sum = 0;
        for (uint32_t k = 0; k < median.run; k++)
            sum += series[i * median.run + k];
        means[i] = sum / median.run;
    }
    const int64_t half = median.window / 2;
    g_autofree double *sorted = g_new0(double, median.window);
    for (uint32_t k = 0; k < median.window; k++)
        sorted[k] = means[0];
    double *medians = g_new0(double, count + 1);
    for (int64_t i = -half; i < count; i++) {
        replace_sorted(sorted, median.window, means[MAX(i - half - 1, 0)],
                       means[MIN(i + half, count - 1)]);
        if (i >= 0)
            medians[i] = medians[i + 1] = sorted[half];
    }
    return medians;
}

static void flatten(QnFfaReference *reference, QnFfaMedian median)
{
    const uint32_t samples = reference->plan->samples;
    const uint32_t count = samples / median.run;
    g_autofree double *medians = running_medians(reference->series, count, median);
    double level = 0;
    for (uint32_t i = 0; i < count; i++)
        level = fmax(level, fabs(medians[i]));
    double sum = 0;
    double squares = 0;
    for (uint32_t i = 0; i < samples; i++) {
        const double at = CLAMP((i - (median.run - 1) / 2.0) / median.run, 0, count - 1);
        const uint32_t before = (uint32_t)at;
        const double value = reference->series[i] - medians[before] -
                             (at - before) * (medians[before + 1] - medians[before]);
        reference->sums[i + 1] = sum += value;
        squares += value * value;
    }
    const double variance = squares / samples - (sum / samples) * (sum / samples);
    reference->median = median;
    reference->scale = variance > 1e-30 ? 1 / sqrt(variance) : 0;
    reference->rounding = 1e-6 * level * reference->scale * sqrt(median.run * median.window);
}

/* The sum of the flattened series up to a place between samples. */
static double sum_to(const QnFfaReference *reference, double place)
{
    const double at = MIN(place, reference->plan->samples);
    const uint32_t whole = MIN((uint32_t)at, reference->plan->samples - 1);
    const double *sums = reference->sums + whole;
    return sums[0] + (at - whole) * (sums[1] - sums[0]);
}

typedef struct {
    uint32_t first, rows, row, shift;
} Node;

/* Each node of the tree is a row of its head, plus a shifted row of its tail. */
void qn_ffa_shifts(uint32_t rows, uint32_t bins, uint32_t row, uint32_t *shifts)
{
    Node stack[40] = {{0, rows, row, 0}};
    for (size_t held = 1; held > 0;) {
        const Node node = stack[--held];
        if (node.rows == 1)
            shifts[node.first] = node.shift;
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

double qn_ffa_score(QnFfaReference *reference, uint64_t place, double *snr)
{
    const QnFfaTrial trial = qn_ffa_trial(reference->plan, place);
    const QnFfaFold *fold = trial.fold;
    if (!qn_ffa_median_equal(reference->median, trial.step->median))
        flatten(reference, trial.step->median);
    g_autofree uint32_t *shifts = g_new0(uint32_t, fold->rows);
    g_autofree double *profile = g_new0(double, fold->bins);
    qn_ffa_shifts(fold->rows, fold->bins, trial.row, shifts);
    double before = 0;
    for (uint32_t row = 0; row < fold->rows; row++) {
        for (uint32_t bin = 0; bin < fold->bins; bin++) {
            const double sum = sum_to(reference, (row * fold->bins + bin + 1) * trial.step->factor);
            profile[bin - shifts[row] + (bin < shifts[row] ? fold->bins : 0)] += sum - before;
            before = sum;
        }
    }
    for (uint32_t w = 0; w < trial.range->n_widths; w++)
        snr[w] = qn_profile_snr(profile, fold->bins, trial.range->widths[w]) * reference->scale *
                 qn_ffa_scale(trial.range, fold);
    return reference->rounding;
}
