/* report.c: what a finished job says of its inputs, and the files that need more than its counts.
 */
#include "workloads/pairs/normalise.h"
#include "workloads/pairs/pairs.h"
#include "workloads/pairs/rr_file.h"

static const char *length_unit_of(const QnPairsParams *params)
{
    const QnPairsGeometry *geometry = &params->geometry;
    const QnLengthUnit *stated = geometry->distance_scale == 1 ? params->stated_unit : NULL;
    const QnLengthUnit *unit = geometry->length_unit ? geometry->length_unit : stated;
    return geometry->coordinates == QN_AT_REDSHIFT ? "Mpc/h" : unit ? unit->name : QN_UNSTATED_UNIT;
}

/* Regions can be added only if all of this is the same. */
static json_t *settings_of(const QnPairsParams *params)
{
    const QnSurvey *survey = params->survey;
    const QnPairsRule *rule = &survey->rule;
    const QnPairsGeometry *geometry = &params->geometry;
    json_t *settings = qn_json_pack(
        "{ss ss}", "bin_units",
        rule->mode == QN_PAIRS_THETA ? qn_angle_unit_name(rule->unit) : length_unit_of(params),
        "convention",
        params->galaxyz
            ? "galaxyz: dd and rr are doubled and include self pairs; the last row is the "
              "overflow bin"
        : qn_term_orders(survey, survey->terms) == 2
            ? "each pair of one catalogue in both orders, no self pairs, bins are [lo, hi)"
            : "each pair once, no self pairs, bins are [lo, hi)");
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
                            qn_json_text(qn_pairs_lines_of_sight[rule->los]));
    if (rule->min_theta > 0)
        json_object_set_new(settings, "min_theta", json_real(rule->min_theta));
    if (rule->min_rp > 0)
        json_object_set_new(settings, "min_rp", json_real(rule->min_rp));
    /* Each region has angular weights of its own, so only their use is named. */
    if (survey->factors.bit_words)
        json_object_set_new(settings, "pip", qn_json_text(qn_pip_rules[survey->factors.pip]));
    if (survey->factors.by_angle[0].n_nodes)
        json_object_set_new(settings, "angular_weights", json_true());
    return settings;
}

static json_t *catalogues_of(const QnPairsParams *params)
{
    const QnSurvey *survey = params->survey;
    json_t *catalogues = json_object();
    for (QnPairsRole role = 0; role < QN_ROLES; role++) {
        const QnPairsMember *member = &survey->members[role];
        if (!member->present)
            continue;
        json_t *entry =
            qn_json_pack("{sI sb ss}", "points", (json_int_t)member->catalogue.count, "weighted",
                         member->catalogue.weighted, "fingerprint", member->fingerprint);
        if (member->catalogue.bit_words)
            json_object_set_new(entry, "bits",
                                json_integer((json_int_t)64 * member->catalogue.bit_words));
        if (member->n_files > 0)
            json_object_update_new(entry,
                                   qn_json_pack("{si sf}", "files", member->n_files, "split_above",
                                                survey->rule.edges[survey->joined_bins]));
        if (params->origins[role].weights)
            json_object_set_new(entry, "weights", qn_json_text(params->origins[role].weights));
        if (params->origins[role].where)
            json_object_set_new(entry, "where", qn_json_text(params->origins[role].where));
        json_object_set_new(catalogues, qn_role_name(role), entry);
    }
    return catalogues;
}

GBytes *qn_pairs_labels_to_text(const QnCatalogue *catalogue)
{
    GString *text = g_string_new("# patch\n");
    for (size_t i = 0; i < catalogue->count; i++)
        g_string_append_printf(text, "%d\n", catalogue->points[i].patch);
    return g_string_free_to_bytes(text);
}

void qn_pairs_report(const QnJob *job, const QnTally *tally, QnOutcome *outcome)
{
    const QnPairsParams *params = job->params;
    char *const *paths = params->outputs;
    g_autoptr(QnCounts) counts = qn_counts_from_tally(tally, params->cross_patch, params->galaxyz);
    json_object_update_new(counts->settings, settings_of(params));
    json_object_update_new(counts->catalogues, catalogues_of(params));
    if (paths[QN_FILE_RR])
        qn_outcome_add(outcome, paths[QN_FILE_RR], qn_rr_save(tally));
    if (paths[QN_FILE_LABELS])
        qn_outcome_add(outcome, paths[QN_FILE_LABELS], g_bytes_ref(params->labels));
    if (job->wants_arrays && params->survey->members[QN_RANDOM].present)
        qn_arrays_add_bytes(&outcome->arrays, "saved_rr", qn_rr_save(tally));
    qn_counts_report(counts, paths, job->wants_arrays, outcome);
}
