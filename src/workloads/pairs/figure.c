/* figure.c: the plot of a correlation function. */
#include <math.h>

#include "io/plot.h"
#include "workloads/pairs/report.h"

/* Whether the bins are more nearly even on a logarithmic axis. */
static gboolean looks_logarithmic(const QnPairsRule *rule)
{
    const double *edges = rule->edges;
    const uint32_t n = rule->n_bins;
    return edges[0] > 0 && edges[n] - edges[n - 1] > 2 * (edges[1] - edges[0]);
}

GBytes *qn_pairs_figure(const QnPairsParams *params, const QnPairsEstimate *estimate)
{
    static const char *const x_names[] = {"θ", "r", "s", "rp"};
    static const char *const y_labels[] = {"w(θ)", "ξ(r)", "s² ξℓ(s)", "wp(rp)"};
    static const char *const multipoles[] = {"ℓ = 0", "ℓ = 2", "ℓ = 4"};
    const QnSurvey *survey = params->survey;
    const QnPairsRule *rule = &survey->rule;
    const gboolean log = looks_logarithmic(rule);
    g_autofree QnPlotPoint *points = g_new(QnPlotPoint, estimate->n_series * rule->n_bins);
    QnSeries series[G_N_ELEMENTS(multipoles)];
    for (uint32_t k = 0; k < MIN(estimate->n_series, G_N_ELEMENTS(series)); k++) {
        series[k] = (QnSeries){multipoles[k], points + k * rule->n_bins, rule->n_bins, FALSE};
        for (uint32_t bin = 0; bin < rule->n_bins; bin++) {
            const double *edges = rule->edges + bin;
            const double x = log ? sqrt(edges[0] * edges[1]) : (edges[0] + edges[1]) / 2;
            const double scale = rule->mode == QN_PAIRS_SMU ? x * x : 1;
            const uint32_t at = k * rule->n_bins + bin;
            points[at] =
                (QnPlotPoint){x, scale * estimate->values[at], scale * estimate->errors[at]};
        }
    }
    const char *unit = rule->mode == QN_PAIRS_THETA ? qn_angle_unit_name(rule->unit)
                       : params->geometry.coordinates == QN_AT_REDSHIFT ? "Mpc/h"
                                                                        : "catalogue units";
    g_autofree char *x_label = g_strdup_printf("%s (%s)", x_names[rule->mode], unit);
    g_autofree char *errors =
        survey->by_patch ? g_strdup_printf("jackknife errors from %u patches", survey->labels->len)
                         : g_strdup("Poisson errors");
    g_autofree char *title =
        g_strdup_printf("%zu points, %s", survey->members[QN_DATA].catalogue.count, errors);
    return qn_plot_svg(&(QnPlot){title, x_label, y_labels[rule->mode], log,
                                 log && rule->mode != QN_PAIRS_SMU, series, estimate->n_series,
                                 NULL});
}
