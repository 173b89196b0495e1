#include "workloads/pairs/estimate.h"

#include <math.h>

enum {
    KEEP_ALL = -1, /* In place of a patch to leave out. */
};

/* The rules are those of Mohammad and Percival (2022, MNRAS 514, 1289). */
double qn_cross_patch_share(const QnCounts *counts)
{
    const double patches = counts->n_patches;
    if (counts->cross_patch == QN_CROSS_MATCH)
        return patches / (2 + G_SQRT2 * (patches - 1));
    return counts->cross_patch == QN_CROSS_MEAN ? 0.5 : 1;
}

double qn_mean_separation(const QnCounts *counts, QnPairKind kind, size_t first, size_t cells)
{
    double separations = 0;
    double weights = 0;
    for (size_t cell = first; cell < first + cells; cell++) {
        separations += counts->kinds[kind].separations[cell];
        weights += counts->kinds[kind].weights[cell];
    }
    return weights != 0 ? separations / weights : NAN;
}

double qn_bin_separation(const QnCounts *counts, size_t bin)
{
    return qn_mean_separation(counts, counts->kinds[QN_RR].present ? QN_RR : QN_DD,
                              bin * counts->n_sight, counts->n_sight);
}

/* One sample's value in a table whose rows have `size` values. */
static double sample_of(const QnCounts *counts, const double *table, size_t size, int patch)
{
    if (patch == KEEP_ALL)
        return *table;
    const double outside = table[qn_counts_outside_row((uint32_t)patch) * size];
    if (counts->cross_patch == QN_CROSS_SIMPLE)
        return outside;
    return outside + (1 - qn_cross_patch_share(counts)) *
                         table[qn_counts_across_row(counts, (uint32_t)patch) * size];
}

static double normalised(const QnCounts *counts, QnPairKind name, size_t cell, int patch)
{
    const QnKindCounts *kind = &counts->kinds[name];
    if (!kind->present)
        return NAN;
    return sample_of(counts, kind->weights + cell, qn_counts_cells(counts), patch) /
           sample_of(counts, kind->norms + cell / counts->n_sight, counts->n_bins, patch);
}

/* Landy and Szalay's estimator, for every cell. Shifted randoms stand in its numerator. */
static void correlate(const QnCounts *counts, int patch, double *xi)
{
    const gboolean shifted = counts->kinds[QN_SS].present;
    const QnPairKind dr = shifted ? QN_DS : QN_DR;
    const QnPairKind reverse = shifted ? QN_SD : QN_RD;
    const QnPairKind rd = counts->kinds[reverse].present ? reverse : dr;
    for (size_t cell = 0; cell < qn_counts_cells(counts); cell++) {
        const double dd = normalised(counts, QN_DD, cell, patch);
        const double rr = normalised(counts, QN_RR, cell, patch);
        double value = dd / rr - 1;
        if (counts->kinds[dr].present)
            value =
                (dd - normalised(counts, dr, cell, patch) - normalised(counts, rd, cell, patch) +
                 (shifted ? normalised(counts, QN_SS, cell, patch) : rr)) /
                rr;
        xi[cell] = isfinite(value) ? value : NAN;
    }
}

/* Summaries along the line of sight */

uint32_t qn_multipole_order(const QnCounts *counts, uint32_t series)
{
    return qn_counts_is_signed(counts) ? series : 2 * series;
}

/* An integral of (2l + 1) P_l, which is P_(l+1) - P_(l-1), by Bonnet's recursion. */
static double legendre_integral(uint32_t order, double mu)
{
    double before = 0;
    double at = 1;
    double after = mu;
    for (uint32_t l = 1; l <= order; l++) {
        before = at;
        at = after;
        after = ((2 * l + 1) * mu * at - l * before) / (l + 1);
    }
    return after - before;
}

/* A summary is the sum of the cells times their coefficients, over the width that they cover. */
static double coefficient(const QnCounts *counts, uint32_t series, uint32_t column)
{
    const double *edges = counts->sight_edges;
    if (counts->mode == QN_PAIRS_SMU) {
        const uint32_t order = qn_multipole_order(counts, series);
        return legendre_integral(order, edges[column + 1]) -
               legendre_integral(order, edges[column]);
    }
    const double depth =
        (edges[counts->n_sight] - edges[0]) * (qn_counts_is_signed(counts) ? 1 : 2);
    return (edges[column + 1] - edges[column]) * (counts->mode == QN_PAIRS_RPPI ? depth : 1);
}

/* Sums the cells that are not NaN along the line of sight; with `as_errors`, in quadrature. */
static void summarise(const QnCounts *counts, uint32_t n_series, const double *cells,
                      gboolean as_errors, double *values)
{
    g_autofree double *coefficients = g_new(double, counts->n_sight);
    for (uint32_t series = 0; series < n_series; series++) {
        for (uint32_t column = 0; column < counts->n_sight; column++)
            coefficients[column] = coefficient(counts, series, column);
        for (size_t bin = 0; bin < counts->n_bins; bin++) {
            double sum = 0;
            double covered = 0;
            for (uint32_t column = 0; column < counts->n_sight; column++) {
                const double part = coefficients[column] * cells[bin * counts->n_sight + column];
                if (isnan(part))
                    continue;
                sum += as_errors ? part * part : part;
                covered += counts->sight_edges[column + 1] - counts->sight_edges[column];
            }
            *values++ = covered > 0 ? (as_errors ? sqrt(sum) : sum) / covered : NAN;
        }
    }
}

/* Errors */

/* Turns `count` samples of `size` values into their deviations from the mean. */
static void centre(double *samples, uint32_t count, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        double sum = 0;
        for (uint32_t k = 0; k < count; k++)
            sum += samples[k * size + i];
        for (uint32_t k = 0; k < count; k++)
            samples[k * size + i] -= sum / count;
    }
}

static double covariance_of(const double *deviations, uint32_t count, size_t size, size_t i,
                            size_t j)
{
    double sum = 0;
    for (uint32_t k = 0; k < count; k++)
        sum += deviations[k * size + i] * deviations[k * size + j];
    return count < 2 ? NAN : sum * (count - 1) / count;
}

static void jackknife(const QnCounts *counts, QnPairsEstimate *estimate)
{
    const uint32_t patches = counts->n_patches;
    const size_t cells = qn_counts_cells(counts);
    const size_t size = estimate->n_values;
    g_autofree double *xi = g_new0(double, patches *cells);
    estimate->samples = g_new0(double, patches *size);
    for (uint32_t patch = 0; patch < patches; patch++) {
        correlate(counts, (int)patch, xi + patch * cells);
        summarise(counts, estimate->n_series, xi + patch * cells, FALSE,
                  estimate->samples + patch * size);
    }
    g_autofree double *values = g_memdup2(estimate->samples, patches * size * sizeof(double));
    centre(xi, patches, cells);
    centre(values, patches, size);
    for (size_t cell = 0; cell < cells; cell++)
        estimate->xi_error[cell] = sqrt(covariance_of(xi, patches, cells, cell, cell));
    estimate->covariance = g_new(double, size *size);
    for (size_t i = 0; i < size; i++) {
        for (size_t j = 0; j <= i; j++)
            estimate->covariance[i * size + j] = estimate->covariance[j * size + i] =
                covariance_of(values, patches, size, i, j);
        estimate->errors[i] = sqrt(estimate->covariance[i * size + i]);
    }
}

/* The scatter of DD, over what DD would be with no clustering. An empty cell counts as one pair. */
static void poisson(const QnCounts *counts, QnPairsEstimate *estimate)
{
    for (size_t cell = 0; cell < qn_counts_cells(counts); cell++)
        estimate->xi_error[cell] =
            isnan(estimate->xi[cell])
                ? NAN
                : sqrt(fmax(counts->variances[cell], *counts->least_variance)) /
                      fabs(normalised(counts, QN_RR, cell, KEEP_ALL));
    summarise(counts, estimate->n_series, estimate->xi_error, TRUE, estimate->errors);
    /* Each pair is in a cell of either sign, so the two halves have the same noise. */
    for (size_t i = 0; i < estimate->n_values && counts->both_orders && qn_counts_is_signed(counts);
         i++)
        estimate->errors[i] *= G_SQRT2;
}

QnPairsEstimate *qn_estimate_new(const QnCounts *counts)
{
    const size_t cells = qn_counts_cells(counts);
    QnPairsEstimate *estimate = g_new0(QnPairsEstimate, 1);
    estimate->n_series = 1;
    if (counts->mode == QN_PAIRS_SMU)
        estimate->n_series = qn_counts_is_signed(counts) ? QN_MAX_SERIES : 3;
    estimate->n_values = (size_t)estimate->n_series * counts->n_bins;
    estimate->xi = g_new0(double, cells);
    estimate->xi_error = g_new0(double, cells);
    estimate->values = g_new0(double, estimate->n_values);
    estimate->errors = g_new0(double, estimate->n_values);
    for (size_t cell = 0; cell < cells && counts->kinds[QN_RR].present; cell++)
        estimate->empty_cells += counts->kinds[QN_RR].weights[cell] == 0 ? 1 : 0;
    correlate(counts, KEEP_ALL, estimate->xi);
    summarise(counts, estimate->n_series, estimate->xi, FALSE, estimate->values);
    if (counts->n_patches > 0)
        jackknife(counts, estimate);
    else
        poisson(counts, estimate);
    return estimate;
}

void qn_estimate_free(QnPairsEstimate *estimate)
{
    if (!estimate)
        return;
    double *arrays[] = {estimate->xi,     estimate->xi_error, estimate->values,
                        estimate->errors, estimate->samples,  estimate->covariance};
    for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++)
        g_free(arrays[i]);
    g_free(estimate);
}
