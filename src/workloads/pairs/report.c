#include "workloads/pairs/report.h"

#include <inttypes.h>

#include "base/number.h"
#include "workloads/pairs/saved_rr.h"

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
        g_string_append_printf(text, " %s%s", renamed ? "xi" : "", key + renamed);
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
        g_string_append_printf(text, "%s %s", series ? ", then" : "", qn_series_name(rule, series));
    g_string_append_printf(text, " in %u bins\n", rule->n_bins);
    append_settings(text, result);
    const size_t size = (size_t)estimate->n_series * rule->n_bins;
    for (size_t i = 0; i < size * size; i++)
        g_string_append_printf(text, "%s%c", qn_format_number(estimate->covariance[i]).text,
                               (i + 1) % size ? ' ' : '\n');
    return g_string_free_to_bytes(text);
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
    outcome->result = qn_pairs_result(params, tally, estimate);
    outcome->summary = summary_of(params, outcome->result);
    if (paths[QN_FILE_RR])
        qn_outcome_add(outcome, paths[QN_FILE_RR], qn_rr_save(tally));
    if (paths[QN_FILE_COVARIANCE])
        qn_outcome_add(outcome, paths[QN_FILE_COVARIANCE],
                       matrix_of(rule, estimate, outcome->result));
    if (paths[QN_FILE_PLOT])
        qn_outcome_add(outcome, paths[QN_FILE_PLOT], qn_pairs_figure(params, estimate));
    qn_outcome_add(outcome, paths[QN_FILE_TABLE], table_of(rule, outcome->result));
}
