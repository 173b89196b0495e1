/* The text is made from the JSON, so that the two cannot differ. See docs/pairs.md. */
#include "workloads/pairs/result.h"

#include <math.h>

#include "base/number.h"
#include "base/version.h"
#include "io/display.h"
#include "workloads/pairs/counts_file.h"
#include "workloads/pairs/figure.h"

const char *const qn_pairs_file_options[QN_FILES] = {
    "output", "plot", "covariance", "samples", "save-counts", "save-rr", "patch-labels"};

static const char *series_name(const QnCounts *counts, uint32_t series)
{
    static const char *const multipoles[QN_MAX_SERIES] = {"xi0", "xi1", "xi2", "xi3", "xi4"};
    if (counts->mode == QN_PAIRS_SMU)
        return multipoles[qn_multipole_order(counts, series)];
    return counts->mode == QN_PAIRS_THETA ? "w" : counts->mode == QN_PAIRS_R ? "xi" : "wp";
}

/* JSON */

/* Sets the key `start` + `end`. A value that is not finite is null. */
static void set_real(json_t *row, const char *start, const char *end, double value)
{
    g_autofree char *key = g_strconcat(start, end, NULL);
    json_object_set_new(row, key, qn_json_pack("f", value));
}

static json_t *matrix_to_json(const double *values, size_t rows, size_t columns)
{
    json_t *matrix = json_array();
    for (size_t i = 0; i < rows; i++) {
        json_t *row = json_array();
        for (size_t j = 0; j < columns; j++)
            json_array_append_new(row, qn_json_pack("f", values[i * columns + j]));
        json_array_append_new(matrix, row);
    }
    return matrix;
}

/* DR and RR have their columns even if they were not counted. */
static void set_pairs(json_t *row, const QnCounts *counts, size_t cell)
{
    for (QnPairKind name = 0; name < QN_PAIR_KINDS; name++) {
        const QnKindCounts *kind = &counts->kinds[name];
        if (qn_counts_has_counted(counts, name))
            json_object_set_new(row, qn_pair_kinds[name],
                                json_integer((json_int_t)kind->pairs[cell]));
        else if (name == QN_DR || name == QN_RR)
            set_real(row, qn_pair_kinds[name], "",
                     name == QN_RR && kind->analytic ? kind->weights[cell] : NAN);
    }
}

static void set_means(json_t *row, const QnCounts *counts, size_t cell)
{
    static const char *const separations[] = {"theta", "r", "s", "rp"};
    for (QnPairKind kind = 0; kind < QN_PAIR_KINDS; kind++) {
        if (qn_counts_has_counted(counts, kind) || (kind == QN_RR && counts->kinds[kind].present))
            set_real(row, qn_pair_kinds[kind], "_mean", qn_mean_separation(counts, kind, cell, 1));
    }
    set_real(row, separations[counts->mode], "_mean",
             qn_bin_separation(counts, cell / counts->n_sight));
}

static json_t *bin_row(const QnCounts *counts, const QnPairsEstimate *estimate, size_t cell)
{
    const size_t bin = cell / counts->n_sight;
    json_t *row = qn_json_pack("{sf sf}", "lo", counts->edges[bin], "hi", counts->edges[bin + 1]);
    for (size_t end = 0; end < 2 && qn_counts_has_sight(counts); end++)
        set_real(row, counts->mode == QN_PAIRS_SMU ? "mu" : "pi", end ? "_hi" : "_lo",
                 counts->sight_edges[cell % counts->n_sight + end]);
    set_pairs(row, counts, cell);
    set_real(row, "w", "", estimate->xi[cell]);
    set_real(row, "w", "_err", estimate->xi_error[cell]);
    for (QnPairKind kind = 0; kind < QN_PAIR_KINDS && counts->weighted; kind++) {
        if (qn_counts_has_counted(counts, kind))
            set_real(row, qn_pair_kinds[kind], "_weight", counts->kinds[kind].weights[cell]);
    }
    for (uint32_t series = 0; series < estimate->n_series && qn_counts_has_sight(counts);
         series++) {
        const size_t at = (size_t)series * counts->n_bins + bin;
        set_real(row, series_name(counts, series), "", estimate->values[at]);
        set_real(row, series_name(counts, series), "_err", estimate->errors[at]);
    }
    if (counts->has_means)
        set_means(row, counts, cell);
    return row;
}

static json_t *total_of(const QnCounts *counts, QnPairKind name)
{
    const QnKindCounts *kind = &counts->kinds[name];
    uint64_t shown = 0;
    for (size_t cell = 0; cell + (counts->galaxyz ? 1 : 0) < qn_counts_cells(counts); cell++)
        shown += kind->pairs[cell];
    const uint64_t in_bins = counts->galaxyz ? counts->galaxyz_pairs[name] : shown;
    const uint64_t all = kind->below + in_bins + kind->above;
    const double norm = kind->norms[counts->n_bins - 1];
    json_t *total = qn_json_pack("{sI sI sI sI sf}", "below", (json_int_t)kind->below, "in_bins",
                                 (json_int_t)in_bins, "above", (json_int_t)kind->above, "total",
                                 (json_int_t)all, "normalisation", norm);
    if (kind->norms[0] != norm)
        set_real(total, "normalisation", "_below_split", kind->norms[0]);
    if (counts->galaxyz)
        json_object_set_new(total, "histogram_count", json_integer((json_int_t)shown));
    return total;
}

static const char *estimator_of(const QnCounts *counts)
{
    const gboolean analytic = counts->kinds[QN_RR].analytic;
    if (!counts->kinds[QN_RR].present)
        return "none, as there are no randoms";
    if (counts->kinds[QN_SS].present)
        return analytic ? "Landy-Szalay with shifted randoms, over the box's analytic rr"
                        : "Landy-Szalay with shifted randoms";
    return analytic ? "dd / rr - 1, with the box's analytic rr" : "Landy-Szalay";
}

static json_t *settings_of(const QnCounts *counts, const QnPairsEstimate *estimate)
{
    json_t *settings = qn_json_pack("{ss ss}", "program", "quern " QN_VERSION, "mode",
                                    qn_pairs_modes[counts->mode]);
    json_object_update_missing(settings, counts->settings);
    json_object_update_new(settings,
                           qn_json_pack("{ss ss}", "estimator", estimator_of(counts), "errors",
                                        counts->n_patches ? "jackknife" : "Poisson"));
    if (counts->n_patches > 0)
        json_object_update_new(settings,
                               qn_json_pack("{si ss}", "patches", counts->n_patches, "cross_patch",
                                            qn_cross_patch_rules[counts->cross_patch]));
    if (counts->kinds[QN_RR].present)
        json_object_set_new(settings, "empty_cells", json_integer(estimate->empty_cells));
    return settings;
}

static json_t *jackknife_of(const QnCounts *counts, const QnPairsEstimate *estimate)
{
    json_t *labels = json_array();
    for (uint32_t patch = 0; patch < counts->n_patches; patch++)
        json_array_append_new(labels, json_integer(counts->labels[patch]));
    return qn_json_pack(
        "{sf so so? so}", "alpha", qn_cross_patch_share(counts), "labels", labels, "centres",
        counts->centres ? matrix_to_json(counts->centres, counts->n_patches, 3) : NULL, "samples",
        matrix_to_json(estimate->samples, counts->n_patches, estimate->n_values));
}

static json_t *result_of(const QnCounts *counts, const QnPairsEstimate *estimate)
{
    json_t *totals = json_object();
    for (QnPairKind kind = 0; kind < QN_PAIR_KINDS; kind++) {
        if (qn_counts_has_counted(counts, kind))
            json_object_set_new(totals, qn_pair_kinds[kind], total_of(counts, kind));
    }
    return qn_json_pack("{so sO so}", "settings", settings_of(counts, estimate), "catalogues",
                        counts->catalogues, "totals", totals);
}

static void add_rows(const QnCounts *counts, const QnPairsEstimate *estimate, json_t *result)
{
    json_t *bins = json_array();
    for (size_t cell = 0; cell < qn_counts_cells(counts); cell++)
        json_array_append_new(bins, bin_row(counts, estimate, cell));
    json_object_set_new(result, "bins", bins);
    if (!estimate->covariance)
        return;
    json_object_set_new(
        result, "covariance",
        matrix_to_json(estimate->covariance, estimate->n_values, estimate->n_values));
    json_object_set_new(result, "jackknife", jackknife_of(counts, estimate));
}

/* Arrays, which docs/library.md lists */

#define ADD_REALS(name, data, ...)                                                                 \
    qn_outcome_add_array(outcome, name, "<f8", data, (size_t[3]){__VA_ARGS__})

static void add_means(const QnCounts *counts, QnOutcome *outcome)
{
    g_autofree double *means = g_new(double, qn_counts_cells(counts));
    for (size_t bin = 0; bin < counts->n_bins; bin++)
        means[bin] = qn_bin_separation(counts, bin);
    ADD_REALS("mean", means, counts->n_bins);
    for (QnPairKind kind = 0; kind < QN_PAIR_KINDS; kind++) {
        if (!counts->kinds[kind].present)
            continue;
        for (size_t cell = 0; cell < qn_counts_cells(counts); cell++)
            means[cell] = qn_mean_separation(counts, kind, cell, 1);
        g_autofree char *name = g_strconcat(qn_pair_kinds[kind], "_mean", NULL);
        ADD_REALS(name, means, counts->n_bins, counts->n_sight);
    }
}

static void add_arrays(const QnCounts *counts, const QnPairsEstimate *estimate, QnOutcome *outcome)
{
    g_autoptr(GArray) arrays = qn_counts_list_arrays(counts);
    for (guint i = 0; i < arrays->len; i++) {
        const QnCountsArray *array = &g_array_index(arrays, QnCountsArray, i);
        qn_outcome_add_array(outcome, array->name, array->type, qn_counts_array(counts, array),
                             array->shape);
    }
    ADD_REALS("xi", estimate->xi, counts->n_bins, counts->n_sight);
    ADD_REALS("xi_errors", estimate->xi_error, counts->n_bins, counts->n_sight);
    ADD_REALS("values", estimate->values, estimate->n_series, counts->n_bins);
    ADD_REALS("errors", estimate->errors, estimate->n_series, counts->n_bins);
    if (estimate->covariance) {
        ADD_REALS("samples", estimate->samples, counts->n_patches, estimate->n_series,
                  counts->n_bins);
        ADD_REALS("covariance", estimate->covariance, estimate->n_values, estimate->n_values);
    }
    if (counts->has_means)
        add_means(counts, outcome);
    qn_arrays_add_bytes(&outcome->arrays, "saved_counts", qn_counts_save(counts));
}

/* Text */

static void append_words(GString *text, const char *words)
{
    g_autofree char *printable = qn_text_printable(words);
    g_string_append(text, printable);
}

static void append_scalar(GString *text, const json_t *value)
{
    if (json_is_integer(value))
        g_string_append_printf(text, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
    else if (json_is_real(value))
        g_string_append(text, qn_format_number(json_real_value(value)).text);
    else if (json_is_string(value))
        append_words(text, json_string_value(value));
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
        append_words(g_string_append(text, "# "), key);
        g_string_append(text, ": ");
        const char *separator = "";
        const char *name = NULL;
        json_t *member = NULL;
        json_object_foreach(value, name, member)
        {
            append_words(g_string_append(text, separator), name);
            g_string_append_c(text, ' ');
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
static void append_names(GString *text, const QnCounts *counts, json_t *row)
{
    g_string_append_c(text, '#');
    for (void *at = json_object_iter(row); at; at = json_object_iter_next(row, at)) {
        const char *key = json_object_iter_key(at);
        const gboolean renamed =
            counts->mode != QN_PAIRS_THETA && (g_str_equal(key, "w") || g_str_equal(key, "w_err"));
        g_string_append_printf(text, " %s%s", renamed ? "xi" : "", renamed ? key + 1 : key);
    }
    g_string_append_c(text, '\n');
}

/* NumPy and astropy look for the names on the first line, and people above the numbers. */
static GBytes *table_of(const QnCounts *counts, const json_t *result)
{
    const json_t *rows = json_object_get(result, "bins");
    GString *text = g_string_new(NULL);
    append_names(text, counts, json_array_get(rows, 0));
    append_settings(text, result);
    append_names(text, counts, json_array_get(rows, 0));
    for (size_t i = 0; i < json_array_size(rows); i++) {
        json_t *row = json_array_get(rows, i);
        for (void *at = json_object_iter(row); at; at = json_object_iter_next(row, at)) {
            append_scalar(text, json_object_iter_value(at));
            g_string_append_c(text, json_object_iter_next(row, at) ? ' ' : '\n');
        }
    }
    return g_string_free_to_bytes(text);
}

static void append_row(GString *text, const double *values, size_t count, char end)
{
    for (size_t i = 0; i < count; i++)
        g_string_append_printf(text, "%s%c", qn_format_number(values[i]).text,
                               i + 1 < count ? ' ' : end);
}

static GBytes *matrix_of(const QnCounts *counts, const QnPairsEstimate *estimate,
                         const json_t *result)
{
    GString *text = g_string_new("# jackknife covariance of");
    for (uint32_t series = 0; series < estimate->n_series; series++)
        g_string_append_printf(text, "%s %s", series ? ", then" : "", series_name(counts, series));
    g_string_append_printf(text, " in %u bins\n", counts->n_bins);
    append_settings(text, result);
    /* Catalogues with no points have no patches. */
    for (size_t i = 0; i < estimate->n_values && estimate->covariance; i++)
        append_row(text, estimate->covariance + i * estimate->n_values, estimate->n_values, '\n');
    return g_string_free_to_bytes(text);
}

static GBytes *samples_of(const QnCounts *counts, const QnPairsEstimate *estimate,
                          const json_t *result)
{
    GString *text = g_string_new(counts->centres ? "# patch x y z" : "# patch");
    for (uint32_t series = 0; series < estimate->n_series; series++) {
        for (uint32_t bin = 0; bin < counts->n_bins; bin++)
            g_string_append_printf(text, " %s_%u", series_name(counts, series), bin);
    }
    append_settings(g_string_append_c(text, '\n'), result);
    for (size_t patch = 0; patch < counts->n_patches; patch++) {
        g_string_append_printf(text, "%" G_GINT64_FORMAT " ", counts->labels[patch]);
        if (counts->centres)
            append_row(text, counts->centres + 3 * patch, 3, ' ');
        append_row(text, estimate->samples + patch * estimate->n_values, estimate->n_values, '\n');
    }
    return g_string_free_to_bytes(text);
}

static char *summary_of(const QnPairsEstimate *estimate, json_t *totals, char *const *paths)
{
    GString *summary = g_string_new("pairs in the bins");
    const char *separator = ": ";
    const char *name = NULL;
    json_t *total = NULL;
    json_object_foreach(totals, name, total)
    {
        g_string_append_printf(summary, "%s%s ", separator, name);
        append_scalar(summary, json_object_get(total, "in_bins"));
        separator = ", ";
    }
    if (estimate->empty_cells > 0)
        g_string_append_printf(summary, "; cells with no rr: %u", estimate->empty_cells);
    separator = "; wrote ";
    for (QnPairsFile file = 0; file < QN_FILES; file++) {
        if (!paths[file])
            continue;
        g_string_append_printf(summary, "%s%s", separator, paths[file]);
        separator = ", ";
    }
    return g_string_free(summary, FALSE);
}

void qn_counts_report(const QnCounts *counts, char *const paths[QN_FILES], gboolean as_arrays,
                      QnOutcome *outcome)
{
    g_autoptr(QnPairsEstimate) estimate = qn_estimate_new(counts);
    outcome->result = result_of(counts, estimate);
    g_autoptr(json_t) result =
        as_arrays ? json_copy(outcome->result) : json_incref(outcome->result);
    const gboolean has_table = !as_arrays || paths[QN_FILE_TABLE];
    if (has_table)
        add_rows(counts, estimate, result);
    if (as_arrays)
        add_arrays(counts, estimate, outcome);
    if (!outcome->products)
        qn_outcome_leave_no_record(outcome);
    outcome->summary = summary_of(estimate, json_object_get(result, "totals"), paths);
    if (paths[QN_FILE_COUNTS])
        qn_outcome_add(outcome, paths[QN_FILE_COUNTS], qn_counts_save(counts));
    if (paths[QN_FILE_COVARIANCE])
        qn_outcome_add(outcome, paths[QN_FILE_COVARIANCE], matrix_of(counts, estimate, result));
    if (paths[QN_FILE_SAMPLES])
        qn_outcome_add(outcome, paths[QN_FILE_SAMPLES], samples_of(counts, estimate, result));
    if (paths[QN_FILE_PLOT])
        qn_outcome_add(outcome, paths[QN_FILE_PLOT], qn_pairs_figure(counts, estimate));
    if (has_table)
        qn_outcome_add(outcome, paths[QN_FILE_TABLE], table_of(counts, result));
}
