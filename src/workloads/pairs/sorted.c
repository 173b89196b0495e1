#include "workloads/pairs/sorted.h"

#include "base/parallel.h"
#include "table/input.h"

/* NULL if the role's points depend on more than one input and the way in which it is read. */
static QnInput *input_of(const QnRuntime *rt, const QnPairsParams *params, QnPairsRole role)
{
    const QnPairsOrigin *origins = params->origins;
    const gboolean has_factors = origins[QN_DATA].bits || origins[QN_DATA2].bits ||
                                 params->survey->factors.by_angle[0].n_nodes > 0;
    if (params->made_patches || (params->more_paths[role] && params->more_paths[role][0]) ||
        (qn_role_is_data(role) && has_factors))
        return NULL;
    return qn_input_named(rt->inputs, origins[role].path);
}

/* All that decides the points, the checks that they have passed, and how finely they are sorted. */
static char *key_of(const QnPairsParams *params, QnPairsRole role)
{
    const QnPairsOrigin *origin = &params->origins[role];
    const QnPairsGeometry *geometry = &params->geometry;
    const QnPairsRule *rule = &params->survey->rule;
    g_autoptr(json_t) key =
        qn_json_pack("[s? s? s? s? i i f f b s? f f f f b i b]", origin->columns, origin->weights,
                     origin->where, origin->patch, geometry->coordinates, geometry->unit,
                     geometry->omega_m, geometry->distance_scale, geometry->is_scaled,
                     geometry->length_unit ? geometry->length_unit->name : NULL,
                     geometry->coordinates == QN_AT_DISTANCE ? geometry->top_edge : 0,
                     geometry->box[0], geometry->box[1], geometry->box[2], geometry->must_fill_box,
                     geometry->allowed, qn_rule_has_sight(rule) || rule->means);
    return qn_json_exact_line(key);
}

gboolean qn_sorted_recall(const QnRuntime *rt, QnPairsParams *params, QnPairsRole role)
{
    QnInput *input = input_of(rt, params, role);
    if (!input)
        return FALSE;
    QN_HOLD(&input->lock);
    QnSortedPoints *kept = input->kept;
    g_autofree char *key = kept ? key_of(params, role) : NULL;
    if (!kept || !g_str_equal(kept->key, key))
        return FALSE;
    QnPairsMember *member = &params->survey->members[role];
    member->sorted = g_atomic_rc_box_acquire(kept);
    member->catalogue = kept->catalogue;
    return TRUE;
}

/* A stated unit of length is compared with the other catalogues' as it is read, so nothing of such
 * a job is kept. */
void qn_sorted_keep(const QnRuntime *rt, QnPairsParams *params)
{
    QnSurvey *survey = params->survey;
    for (QnPairsRole role = 0; role < QN_ROLES && !params->stated_unit; role++) {
        QnPairsMember *member = &survey->members[role];
        QnInput *input = member->sorted ? NULL : input_of(rt, params, role);
        if (!input || member->n_blocks == 0)
            continue;
        member->sorted = g_atomic_rc_box_new(QnSortedPoints);
        *member->sorted = (QnSortedPoints){
            key_of(params, role), member->catalogue, g_strdup(member->fingerprint),
            g_array_append_vals(g_array_new(FALSE, FALSE, sizeof(QnPairsBlock)),
                                qn_survey_block(survey, member->first_block), member->n_blocks)};
        QN_HOLD(&input->lock);
        g_clear_pointer(&input->kept, qn_sorted_points_release);
        input->kept = g_atomic_rc_box_acquire(member->sorted);
        input->free_kept = qn_sorted_points_release;
    }
}
