#include "workloads/pairs/estimate.h"

#include <math.h>

enum {
    KEEP_ALL = -1, /* In place of a patch to leave out. */
};

typedef struct {
    uint64_t count;
    QnInt128 sum, squares; /* In the units of QnPairsWeight, and of their products. */
} Moments;

typedef struct {
    const QnTally *tally;
    const QnSurvey *survey;
    gboolean galaxyz;
    QnPairsEstimate *estimate;
    Moments *moments[QN_ROLES]; /* The moments of all the points, and then of each patch. */
    double scales[QN_ROLES];
} Work;

static void measure(Work *work, QnPairsRole role)
{
    const QnPairsMember *member = &work->survey->members[role];
    Moments *moments = work->moments[role] = g_new0(Moments, work->survey->labels->len + 2);
    work->scales[role] = 1;
    for (uint32_t i = 0; i < member->n_blocks; i++) {
        const QnPairsBlock *block = qn_survey_block(work->survey, member->first_block + i);
        Moments part = {.count = block->count};
        for (uint32_t j = 0; j < block->count && member->catalogue.weighted; j++) {
            const QnPairsWeight weight = qn_weight_of(&block->points[j], block->weight_scale);
            part.sum += qn_weight_value(weight);
            part.squares += qn_weight_product(weight, weight);
        }
        work->scales[role] = block->weight_scale;
        Moments *targets[] = {moments, moments + 1 + block->patch};
        for (size_t k = 0; k < 2; k++)
            *targets[k] = (Moments){targets[k]->count + part.count, targets[k]->sum + part.sum,
                                    targets[k]->squares + part.squares};
    }
}

static Moments moments_without(const Work *work, QnPairsRole role, int patch)
{
    const Moments all = work->moments[role][0];
    const Moments out = patch == KEEP_ALL ? (Moments){0} : work->moments[role][1 + patch];
    return (Moments){all.count - out.count, all.sum - out.sum, all.squares - out.squares};
}

static double weight_without(const Work *work, QnPairsRole role, int patch)
{
    const Moments moments = moments_without(work, role, patch);
    return work->survey->members[role].catalogue.weighted ? (double)moments.sum / work->scales[role]
                                                          : (double)moments.count;
}

static double from_products(const Work *work, const QnPairsTerm *term, QnInt128 sum)
{
    return ldexp((double)sum, QN_WEIGHT_BITS) / work->scales[term->first] /
           work->scales[term->second];
}

static double total_without(const Work *work, const QnPairsTerm *term, int patch)
{
    const double product =
        weight_without(work, term->first, patch) * weight_without(work, term->second, patch);
    if (term->first != term->second || work->galaxyz)
        return product;
    const Moments moments = moments_without(work, term->first, patch);
    const double own = qn_term_is_weighted(work->survey, term)
                           ? from_products(work, term, moments.squares)
                           : (double)moments.count;
    return moments.count < 2 ? 0 : (product - own) / 2;
}

/* GalaXYZ counts each pair of one catalogue twice, and each point once with itself. */
static QnPairsCount cell_without(const Work *work, uint32_t index, uint32_t cell, int patch)
{
    const QnSurvey *survey = work->survey;
    const QnPairsTerm *term = &survey->terms[index];
    QnPairsCount count = qn_tally_get(work->tally, qn_tally_total_row(survey, index), cell + 1);
    if (patch != KEEP_ALL) {
        const QnPairsCount out =
            qn_tally_get(work->tally, qn_tally_patch_row(survey, index, (uint32_t)patch), cell + 1);
        count = (QnPairsCount){count.count - out.count, count.sum - out.sum,
                               count.separations - out.separations};
    }
    if (work->galaxyz && term->first == term->second)
        count.count =
            2 * count.count +
            (cell == 0 && survey->rule.edges[0] == 0 ? work->moments[term->first]->count : 0);
    return count;
}

static double weight_of_cell(const Work *work, uint32_t index, QnPairsCount count)
{
    const QnPairsTerm *term = &work->survey->terms[index];
    return qn_term_is_weighted(work->survey, term) ? from_products(work, term, count.sum)
                                                   : (double)count.count;
}

/* The share of a box that a cell's separations fill. */
static double volume_share(const QnPairsRule *rule, uint32_t cell)
{
    const double low = rule->edges[cell / rule->n_sight];
    const double high = rule->edges[cell / rule->n_sight + 1];
    const double volume = rule->mode == QN_PAIRS_RPPI
                              ? G_PI * (high * high - low * low) * 2 * rule->sight_max
                              : G_PI * (high * high * high - low * low * low) * 4 / 3;
    return volume / rule->n_sight / (rule->box[0] * rule->box[1] * rule->box[2]);
}

/* Landy and Szalay's estimator, for every cell. */
static void correlate(const Work *work, int patch, double *xi)
{
    const QnSurvey *survey = work->survey;
    const uint32_t last = survey->n_terms - 1;
    double totals[4] = {0};
    for (uint32_t term = 0; term <= last; term++)
        totals[term] = total_without(work, &survey->terms[term], patch);
    for (uint32_t cell = 0; cell < work->estimate->n_cells; cell++) {
        double shares[4] = {0};
        for (uint32_t term = 0; term <= last; term++)
            shares[term] =
                weight_of_cell(work, term, cell_without(work, term, cell, patch)) / totals[term];
        if (last > 0)
            xi[cell] = (shares[0] - shares[1] - shares[last - 1] + shares[last]) / shares[last];
        else
            xi[cell] = qn_rule_is_periodic(&survey->rule)
                           ? shares[0] / volume_share(&survey->rule, cell) - 1
                           : NAN;
        xi[cell] = isfinite(xi[cell]) ? xi[cell] : NAN;
    }
}

/* The integral of (2l + 1) P_l from 0 to mu, for l = 2 * series. */
static double legendre_integral(uint32_t series, double mu)
{
    const double square = mu * mu;
    if (series == 0)
        return mu;
    return series == 1 ? 5 * mu * (square - 1) / 2 : 9 * mu * ((7 * square - 10) * square + 3) / 8;
}

static double coefficient(const QnPairsRule *rule, uint32_t series, uint32_t column)
{
    const double low = qn_rule_sight_edge(rule, column);
    const double high = qn_rule_sight_edge(rule, column + 1);
    if (rule->mode == QN_PAIRS_SMU)
        return legendre_integral(series, high) - legendre_integral(series, low);
    return rule->mode == QN_PAIRS_RPPI ? 2 * (high - low) : 1;
}

/* Sums the cells along the line of sight; with `as_errors`, in quadrature. */
static void summarise(const Work *work, const double *cells, gboolean as_errors, double *values)
{
    const QnPairsRule *rule = &work->survey->rule;
    for (uint32_t series = 0; series < work->estimate->n_series; series++) {
        for (uint32_t bin = 0; bin < rule->n_bins; bin++) {
            double sum = 0;
            for (uint32_t column = 0; column < rule->n_sight; column++) {
                const double part =
                    coefficient(rule, series, column) * cells[bin * rule->n_sight + column];
                sum += as_errors ? part * part : part;
            }
            *values++ = as_errors ? sqrt(sum) : sum;
        }
    }
}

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

static void jackknife(const Work *work)
{
    QnPairsEstimate *estimate = work->estimate;
    const uint32_t patches = work->survey->labels->len;
    const size_t cells = estimate->n_cells;
    const size_t size = (size_t)estimate->n_series * work->survey->rule.n_bins;
    g_autofree double *xi = g_new(double, patches *cells);
    g_autofree double *values = g_new(double, patches *size);
    for (uint32_t patch = 0; patch < patches; patch++) {
        correlate(work, (int)patch, xi + patch * cells);
        summarise(work, xi + patch * cells, FALSE, values + patch * size);
    }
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

/* The root mean square of the weights over their mean: uneven ones make a count noisier. */
static double unevenness(const Work *work, QnPairsRole role)
{
    const Moments all = work->moments[role][0];
    if (!work->survey->members[role].catalogue.weighted)
        return 1;
    return sqrt(ldexp((double)all.squares, QN_WEIGHT_BITS) * (double)all.count) /
           fabs((double)all.sum);
}

/* The scatter of DD, over what DD would be with no clustering. An empty bin counts as one. */
static void poisson(const Work *work)
{
    const QnSurvey *survey = work->survey;
    QnPairsEstimate *estimate = work->estimate;
    const uint32_t last = survey->n_terms - 1;
    const double pairs = (double)qn_term_pairs(survey, &survey->terms[0]);
    const double factor =
        unevenness(work, survey->terms[0].first) * unevenness(work, survey->terms[0].second);
    for (uint32_t cell = 0; cell < estimate->n_cells; cell++) {
        const double share = estimate->analytic_rr
                                 ? estimate->analytic_rr[cell] / estimate->totals[0]
                                 : estimate->weights[last][cell] / estimate->totals[last];
        const uint64_t count = qn_tally_get(work->tally, 0, cell + 1).count;
        estimate->xi_error[cell] = isnan(estimate->xi[cell])
                                       ? NAN
                                       : factor * sqrt((double)MAX(count, 1)) / fabs(pairs * share);
    }
    summarise(work, estimate->xi_error, TRUE, estimate->errors);
}

static void list_counts(const Work *work)
{
    const QnSurvey *survey = work->survey;
    QnPairsEstimate *estimate = work->estimate;
    for (uint32_t term = 0; term < survey->n_terms; term++) {
        estimate->totals[term] = total_without(work, &survey->terms[term], KEEP_ALL);
        estimate->counts[term] = g_new(uint64_t, estimate->n_cells);
        estimate->weights[term] = g_new(double, estimate->n_cells);
        for (uint32_t cell = 0; cell < estimate->n_cells; cell++) {
            const QnPairsCount count = cell_without(work, term, cell, KEEP_ALL);
            estimate->counts[term][cell] = count.count;
            estimate->weights[term][cell] = weight_of_cell(work, term, count);
        }
    }
    if (survey->n_terms > 1 || !qn_rule_is_periodic(&survey->rule))
        return;
    estimate->analytic_rr = g_new(double, estimate->n_cells);
    for (uint32_t cell = 0; cell < estimate->n_cells; cell++)
        estimate->analytic_rr[cell] = estimate->totals[0] * volume_share(&survey->rule, cell);
}

QnPairsEstimate *qn_estimate_new(const QnTally *tally, gboolean galaxyz)
{
    const QnPairsRule *rule = &tally->survey->rule;
    QnPairsEstimate *estimate = g_new0(QnPairsEstimate, 1);
    estimate->n_cells = rule->n_bins * rule->n_sight + (galaxyz ? 1 : 0);
    estimate->n_series = rule->mode == QN_PAIRS_SMU ? 3 : 1;
    estimate->xi = g_new0(double, estimate->n_cells);
    estimate->xi_error = g_new0(double, estimate->n_cells);
    estimate->values = g_new0(double, estimate->n_series * rule->n_bins);
    estimate->errors = g_new0(double, estimate->n_series * rule->n_bins);
    Work work = {tally, tally->survey, galaxyz, estimate, {NULL}, {0}};
    for (QnPairsRole role = 0; role < QN_ROLES; role++)
        measure(&work, role);
    list_counts(&work);
    correlate(&work, KEEP_ALL, estimate->xi);
    summarise(&work, estimate->xi, FALSE, estimate->values);
    if (tally->survey->by_patch)
        jackknife(&work);
    else
        poisson(&work);
    for (QnPairsRole role = 0; role < QN_ROLES; role++)
        g_free(work.moments[role]);
    return estimate;
}

void qn_estimate_free(QnPairsEstimate *estimate)
{
    if (!estimate)
        return;
    for (size_t term = 0; term < G_N_ELEMENTS(estimate->counts); term++) {
        g_free(estimate->counts[term]);
        g_free(estimate->weights[term]);
    }
    double *arrays[] = {estimate->analytic_rr, estimate->xi,     estimate->xi_error,
                        estimate->values,      estimate->errors, estimate->covariance};
    for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++)
        g_free(arrays[i]);
    g_free(estimate);
}
