/* report.c: a finished count as JSON, as text that is made from the JSON, and as a plot. None of
 * them names a file, a device or a time, so equal counts give equal bytes. See docs/pairs.md. */
#include <math.h>

#include "base/number.h"
#include "base/version.h"
#include "io/plot.h"
#include "workloads/pairs/estimate.h"
#include "workloads/pairs/pairs.h"
#include "workloads/pairs/rr_file.h"

static const char *series_name(const QnPairsRule *rule, uint32_t series)
{
    static const char *const names[][3] = {{"w"}, {"xi"}, {"xi0", "xi2", "xi4"}, {"wp"}};
    return names[rule->mode][series];
}

/* Sets the key `start` + `end`. A value that is not finite is null. */
static void set_real(json_t *row, const char *start, const char *end, double value)
{
    g_autofree char *key = g_strconcat(start, end, NULL);
    json_object_set_new(row, key, qn_json_pack("f", value));
}

static json_t *bin_row(const QnSurvey *survey, const QnPairsEstimate *estimate, uint32_t cell)
{
    const QnPairsRule *rule = &survey->rule;
    const uint32_t bin = cell / rule->n_sight;
    const double high =
        bin < rule->n_bins ? rule->edges[bin + 1] : 180 / qn_angle_to_degrees(1, rule->unit);
    json_t *row = qn_json_pack("{sf sf}", "lo", rule->edges[bin], "hi", high);
    for (uint32_t end = 0; end < 2 && qn_rule_has_sight(rule); end++)
        set_real(row, rule->mode == QN_PAIRS_SMU ? "mu" : "pi", end ? "_hi" : "_lo",
                 qn_rule_sight_edge(rule, cell % rule->n_sight + end));
    for (uint32_t term = 0; term < survey->n_terms; term++)
        json_object_set_new(row, survey->terms[term].name,
                            json_integer((json_int_t)estimate->counts[term][cell]));
    if (survey->n_terms == 1) {
        set_real(row, "dr", "", NAN);
        set_real(row, "rr", "", estimate->analytic_rr ? estimate->analytic_rr[cell] : NAN);
    }
    set_real(row, "w", "", estimate->xi[cell]);
    set_real(row, "w", "_err", estimate->xi_error[cell]);
    for (uint32_t term = 0; term < survey->n_terms && survey->weighted; term++)
        set_real(row, survey->terms[term].name, "_weight", estimate->weights[term][cell]);
    for (uint32_t series = 0; series < estimate->n_series && qn_rule_has_sight(rule); series++) {
        const uint32_t at = series * rule->n_bins + bin;
        set_real(row, series_name(rule, series), "", estimate->values[at]);
        set_real(row, series_name(rule, series), "_err", estimate->errors[at]);
    }
    return row;
}

static json_t *totals_of(const QnPairsParams *params, const QnTally *tally,
                         const QnPairsEstimate *estimate)
{
    const QnSurvey *survey = params->survey;
    json_t *totals = json_object();
    for (uint32_t term = 0; term < survey->n_terms; term++) {
        const uint32_t row = qn_tally_total_row(survey, term);
        const json_int_t all = (json_int_t)qn_tally_row_pairs(tally, row);
        const json_int_t below = (json_int_t)qn_tally_get(tally, row, 0).count;
        const json_int_t above =
            (json_int_t)qn_tally_get(tally, row, qn_rule_slots(&survey->rule) - 1).count;
        json_t *total =
            qn_json_pack("{sI sI sI sI sf}", "below", below, "in_bins", all - below - above,
                         "above", above, "total", all, "normalisation", estimate->totals[term]);
        json_int_t shown = 0;
        for (uint32_t cell = 0; cell < survey->rule.n_bins && params->galaxyz; cell++)
            shown += (json_int_t)estimate->counts[term][cell];
        if (params->galaxyz)
            json_object_set_new(total, "histogram_count", json_integer(shown));
        json_object_set_new(totals, survey->terms[term].name, total);
    }
    return totals;
}

static const char *estimator_of(const QnSurvey *survey)
{
    if (survey->n_terms > 1)
        return "Landy-Szalay";
    return qn_rule_is_periodic(&survey->rule) ? "dd / rr - 1, with the box's analytic rr"
                                              : "none, as there are no randoms";
}

static json_t *settings_of(const QnPairsParams *params)
{
    const QnSurvey *survey = params->survey;
    const QnPairsRule *rule = &survey->rule;
    const QnPairsGeometry *geometry = &params->geometry;
    const char *lengths =
        geometry->coordinates == QN_AT_REDSHIFT ? "Mpc/h" : "as in the catalogues";
    json_t *settings = qn_json_pack(
        "{ss ss ss ss ss ss}", "program", "quern " QN_VERSION, "mode", qn_pairs_modes[rule->mode],
        "bin_units", rule->mode == QN_PAIRS_THETA ? qn_angle_unit_name(rule->unit) : lengths,
        "convention",
        params->galaxyz
            ? "galaxyz: dd and rr are doubled and include self pairs; the last row is the "
              "overflow bin"
            : "each pair once, no self pairs, bins are [lo, hi)",
        "estimator", estimator_of(survey), "errors", survey->by_patch ? "jackknife" : "Poisson");
    if (survey->by_patch)
        json_object_set_new(settings, "patches", json_integer(survey->labels->len));
    if (geometry->coordinates == QN_AT_REDSHIFT)
        json_object_set_new(settings, "omega_m", json_real(geometry->omega_m));
    if (geometry->distance_scale != 1)
        json_object_set_new(settings, "distance_scale", json_real(geometry->distance_scale));
    if (qn_rule_is_periodic(rule))
        json_object_set_new(
            settings, "box",
            qn_json_pack("{sf sf sf}", "x", rule->box[0], "y", rule->box[1], "z", rule->box[2]));
    if (qn_rule_has_sight(rule))
        json_object_set_new(settings, "line_of_sight",
                            qn_json_text(qn_rule_is_periodic(rule) ? "z" : "midpoint"));
    return settings;
}

static json_t *catalogues_of(const QnSurvey *survey)
{
    json_t *catalogues = json_object();
    for (QnPairsRole role = 0; role < QN_ROLES; role++) {
        const QnPairsMember *member = &survey->members[role];
        if (member->present)
            json_object_set_new(catalogues, qn_role_name(role),
                                qn_json_pack("{sI sb ss}", "points",
                                             (json_int_t)member->catalogue.count, "weighted",
                                             member->catalogue.weighted, "fingerprint",
                                             member->fingerprint));
    }
    return catalogues;
}

static json_t *result_of(const QnPairsParams *params, const QnTally *tally,
                         const QnPairsEstimate *estimate)
{
    const QnSurvey *survey = params->survey;
    json_t *bins = json_array();
    for (uint32_t cell = 0; cell < estimate->n_cells; cell++)
        json_array_append_new(bins, bin_row(survey, estimate, cell));
    json_t *result = qn_json_pack("{so so so so}", "settings", settings_of(params), "catalogues",
                                  catalogues_of(survey), "totals",
                                  totals_of(params, tally, estimate), "bins", bins);
    if (!estimate->covariance)
        return result;
    const size_t size = (size_t)estimate->n_series * survey->rule.n_bins;
    json_t *matrix = json_array();
    for (size_t i = 0; i < size; i++) {
        json_t *row = json_array();
        for (size_t j = 0; j < size; j++)
            json_array_append_new(row, qn_json_pack("f", estimate->covariance[i * size + j]));
        json_array_append_new(matrix, row);
    }
    json_object_set_new(result, "covariance", matrix);
    return result;
}

/* Text */

static void append_scalar(GString *text, const json_t *value)
{
    if (json_is_integer(value))
        g_string_append_printf(text, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
    else if (json_is_real(value))
        g_string_append(text, qn_format_number(json_real_value(value)).text);
    else if (json_is_string(value))
        g_string_append(text, json_string_value(value));
    else
        g_string_append(text, json_is_null(value) ? "nan" : json_is_true(value) ? "yes" : "no");
}

/* "# key: value", or for an object "# key: name value, name value". */
static void append_entries(GString *text, json_t *entries)
{
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach(entries, key, value)
    {
        g_string_append_printf(text, "# %s: ", key);
        const char *separator = "";
        const char *name = NULL;
        json_t *member = NULL;
        json_object_foreach(value, name, member)
        {
            g_string_append_printf(text, "%s%s ", separator, name);
            append_scalar(text, member);
            separator = ", ";
        }
        if (!json_is_object(value))
            append_scalar(text, value);
        g_string_append_c(text, '\n');
    }
}

static void append_settings(GString *text, const json_t *result)
{
    static const char *const groups[] = {"settings", "catalogues", "totals"};
    for (size_t i = 0; i < G_N_ELEMENTS(groups); i++)
        append_entries(text, json_object_get(result, groups[i]));
}

/* In 3-D the correlation goes by the name xi. */
static void append_names(GString *text, const QnPairsRule *rule, json_t *row)
{
    g_string_append_c(text, '#');
    for (void *at = json_object_iter(row); at; at = json_object_iter_next(row, at)) {
        const char *key = json_object_iter_key(at);
        const gboolean renamed =
            rule->mode != QN_PAIRS_THETA && (g_str_equal(key, "w") || g_str_equal(key, "w_err"));
        g_string_append_printf(text, " %s%s", renamed ? "xi" : "", renamed ? key + 1 : key);
    }
    g_string_append_c(text, '\n');
}

/* NumPy and astropy look for the names on the first line, and people above the numbers. */
static GBytes *table_of(const QnPairsRule *rule, const json_t *result)
{
    const json_t *rows = json_object_get(result, "bins");
    GString *text = g_string_new(NULL);
    append_names(text, rule, json_array_get(rows, 0));
    append_settings(text, result);
    append_names(text, rule, json_array_get(rows, 0));
    for (size_t i = 0; i < json_array_size(rows); i++) {
        json_t *row = json_array_get(rows, i);
        for (void *at = json_object_iter(row); at; at = json_object_iter_next(row, at)) {
            append_scalar(text, json_object_iter_value(at));
            g_string_append_c(text, json_object_iter_next(row, at) ? ' ' : '\n');
        }
    }
    return g_string_free_to_bytes(text);
}

static GBytes *matrix_of(const QnPairsRule *rule, const QnPairsEstimate *estimate,
                         const json_t *result)
{
    GString *text = g_string_new("# jackknife covariance of");
    for (uint32_t series = 0; series < estimate->n_series; series++)
        g_string_append_printf(text, "%s %s", series ? ", then" : "", series_name(rule, series));
    g_string_append_printf(text, " in %u bins\n", rule->n_bins);
    append_settings(text, result);
    const size_t size = (size_t)estimate->n_series * rule->n_bins;
    for (size_t i = 0; i < size * size; i++)
        g_string_append_printf(text, "%s%c", qn_format_number(estimate->covariance[i]).text,
                               (i + 1) % size ? ' ' : '\n');
    return g_string_free_to_bytes(text);
}

/* The plot */

/* Whether the bins are more nearly even on a logarithmic axis. */
static gboolean looks_logarithmic(const QnPairsRule *rule)
{
    const double *edges = rule->edges;
    const uint32_t n = rule->n_bins;
    return edges[0] > 0 && edges[n] - edges[n - 1] > 2 * (edges[1] - edges[0]);
}

static GBytes *figure_of(const QnPairsParams *params, const QnPairsEstimate *estimate)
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
    return qn_plot_svg(&(QnPlot){.title = title,
                                 .x_label = x_label,
                                 .y_label = y_labels[rule->mode],
                                 .log_x = log,
                                 .log_y = log && rule->mode != QN_PAIRS_SMU,
                                 .series = series,
                                 .n_series = estimate->n_series});
}

static char *summary_of(const QnPairsParams *params, const json_t *result)
{
    GString *summary = g_string_new("pairs in the bins:");
    for (uint32_t term = 0; term < params->survey->n_terms; term++) {
        const char *name = params->survey->terms[term].name;
        g_string_append_printf(summary, "%s %s ", term ? "," : "", name);
        append_scalar(
            summary,
            json_object_get(json_object_get(json_object_get(result, "totals"), name), "in_bins"));
    }
    const char *separator = "; wrote ";
    for (QnPairsFile file = 0; file < QN_FILES; file++) {
        if (!params->outputs[file])
            continue;
        g_string_append_printf(summary, "%s%s", separator, params->outputs[file]);
        separator = ", ";
    }
    return g_string_free(summary, FALSE);
}

void qn_pairs_report(const QnPairsParams *params, const QnTally *tally, QnOutcome *outcome)
{
    const QnPairsRule *rule = &params->survey->rule;
    char *const *paths = params->outputs;
    g_autoptr(QnPairsEstimate) estimate = qn_estimate_new(tally, params->galaxyz);
    outcome->result = result_of(params, tally, estimate);
    outcome->summary = summary_of(params, outcome->result);
    if (paths[QN_FILE_RR])
        qn_outcome_add(outcome, paths[QN_FILE_RR], qn_rr_save(tally));
    if (paths[QN_FILE_COVARIANCE])
        qn_outcome_add(outcome, paths[QN_FILE_COVARIANCE],
                       matrix_of(rule, estimate, outcome->result));
    if (paths[QN_FILE_PLOT])
        qn_outcome_add(outcome, paths[QN_FILE_PLOT], figure_of(params, estimate));
    qn_outcome_add(outcome, paths[QN_FILE_TABLE], table_of(rule, outcome->result));
}
