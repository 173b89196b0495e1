/* result.c: a finished count as JSON. docs/pairs.md lists the keys. */
#include <math.h>

#include "base/version.h"
#include "workloads/pairs/report.h"

const char *qn_series_name(const QnPairsRule *rule, uint32_t series)
{
    static const char *const names[][3] = {{"w"}, {"xi"}, {"xi0", "xi2", "xi4"}, {"wp"}};
    return names[rule->mode][series];
}

static void set_joined(json_t *object, const char *start, const char *end, json_t *value)
{
    g_autofree char *key = g_strconcat(start, end, NULL);
    json_object_set_new(object, key, value);
}

static void set_edges(json_t *row, const QnPairsRule *rule, uint32_t cell)
{
    const uint32_t bin = cell / rule->n_sight;
    json_object_set_new(row, "lo", json_real(rule->edges[bin]));
    json_object_set_new(row, "hi",
                        json_real(bin < rule->n_bins ? rule->edges[bin + 1]
                                                     : 180 / qn_angle_to_degrees(1, rule->unit)));
    for (uint32_t end = 0; end < 2 && qn_rule_has_sight(rule); end++)
        set_joined(row, rule->mode == QN_PAIRS_SMU ? "mu" : "pi", end ? "_hi" : "_lo",
                   json_real(qn_rule_sight_edge(rule, cell % rule->n_sight + end)));
}

static json_t *bin_row(const QnSurvey *survey, const QnPairsEstimate *estimate, uint32_t cell)
{
    const QnPairsRule *rule = &survey->rule;
    json_t *row = json_object();
    set_edges(row, rule, cell);
    for (uint32_t term = 0; term < survey->n_terms; term++)
        json_object_set_new(row, survey->terms[term].name,
                            json_integer((json_int_t)estimate->counts[term][cell]));
    if (survey->n_terms == 1) {
        json_object_set_new(row, "dr", json_null());
        json_object_set_new(
            row, "rr",
            qn_json_pack("f", estimate->analytic_rr ? estimate->analytic_rr[cell] : NAN));
    }
    json_object_set_new(row, "w", qn_json_pack("f", estimate->xi[cell]));
    json_object_set_new(row, "w_err", qn_json_pack("f", estimate->xi_error[cell]));
    for (uint32_t term = 0; term < survey->n_terms && survey->weighted; term++)
        set_joined(row, survey->terms[term].name, "_weight",
                   qn_json_pack("f", estimate->weights[term][cell]));
    for (uint32_t series = 0; series < estimate->n_series && qn_rule_has_sight(rule); series++) {
        const uint32_t at = series * rule->n_bins + cell / rule->n_sight;
        set_joined(row, qn_series_name(rule, series), "", qn_json_pack("f", estimate->values[at]));
        set_joined(row, qn_series_name(rule, series), "_err",
                   qn_json_pack("f", estimate->errors[at]));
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

json_t *qn_pairs_result(const QnPairsParams *params, const QnTally *tally,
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
