#include "support/surveys.h"

#include <math.h>

#include "support/support.h"
#include "workloads/pairs/bins.h"
#include "workloads/pairs/pairs.h"
#include "workloads/pairs/patches.h"

QnSurvey *survey_with_rule(const char *bins, const char *options)
{
    g_auto(GStrv) words = g_strsplit(options, " ", -1);
    g_auto(Args) args = args_of(&qn_pairs_workload, words);
    QnSurvey *survey = qn_survey_new();
    g_autoptr(GError) error = NULL;
    qn_rule_parse(bins, &args, &survey->rule, &error);
    g_assert_no_error(error);
    return survey;
}

static double between(double low, double high)
{
    return g_test_rand_double_range(low, high);
}

static double step(int low, int high, double size)
{
    return g_test_rand_int_range(low, high) * size;
}

static void place_on_sky(Layout layout, double at[3])
{
    const double size = pow(10, step(-5, 2, 1));
    const double places[LAYOUTS][2] = {
        [SPREAD] = {between(0, 360), asin(between(-1, 1)) * 180 / G_PI},
        [CLUMPS] = {40 + step(0, 2, 3) + between(0, size), -20 + between(0, size)},
        [POLES] = {step(0, 1440, 0.25),
                   step(0, 2, 2) > 0 ? 90 - step(0, 9, 0.25) : between(-90, -89)},
        [WRAP] = {between(-1, 1) + step(-1, 3, 360), between(-1, 1)},
        [DUPLICATES] = {52.66 + step(0, 2, 180), step(-1, 2, 10.9)},
        [LATTICE] = {step(0, 2, 180) + step(-20, 20, 0.25) * step(0, 2, 1),
                     step(-20, 20, 0.25) * step(0, 2, 1)},
    };
    qn_unit_vector(places[layout][0], places[layout][1], at);
}

/* Within 100 of the origin, or in a small clump far from it. */
static void place_in_space(Layout layout, double at[3])
{
    const double size = pow(10, step(-3, 2, 1));
    const double along = step(-40, 40, 0.5);
    for (int axis = 0; axis < 3; axis++) {
        const double places[LAYOUTS] = {
            [SPREAD] = between(-50, 50),
            [CLUMPS] = 3000.0 * (axis + 1) + 20 + between(0, size),
            [POLES] = along * (axis == 2 ? 0.8 : axis * 0.6),
            [WRAP] = between(-8, 8),
            [DUPLICATES] = step(-1, 2, 2.5),
            [LATTICE] = (axis == 2) * 700 + step(-6, 6, 0.1) * step(0, 3, 10),
        };
        at[axis] = places[layout];
    }
}

void add_points(QnSurvey *survey, QnPairsRole role, Layout layout, size_t count, gboolean weighted)
{
    const QnPairsRule *rule = &survey->rule;
    QnPoint *points = g_new0(QnPoint, count);
    for (QnPoint *point = points; point < points + count; point++) {
        (rule->mode == QN_PAIRS_THETA ? place_on_sky : place_in_space)(layout, point->at);
        for (int axis = 0; axis < 3 && qn_rule_is_periodic(rule); axis++)
            point->at[axis] =
                fmod(fmod(point->at[axis], rule->box[axis]) + rule->box[axis], rule->box[axis]);
        qn_point_flush(point);
        point->weight = weighted ? between(-0.3, 1) * pow(10, step(-6, 3, 1) * step(0, 2, 1)) : 1;
        if (survey->by_patch)
            point->patch = point == points               ? 1000 + (int)role
                           : point->at[0] > point->at[1] ? -7
                                                         : 3;
    }
    survey->members[role] =
        (QnPairsMember){.present = TRUE, .catalogue = {points, count, weighted}};
}

static void add_pair(QnTally *tally, uint32_t term, const QnPoint *a, const QnPoint *b,
                     QnInt128 product)
{
    const QnSurvey *survey = tally->survey;
    const uint32_t slot = qn_rule_slot(&survey->rule, a->at, b->at);
    const gboolean in_bins = slot > 0 && slot < qn_rule_slots(&survey->rule) - 1;
    const QnPairsCount one = {.count = 1, .sum = in_bins ? product : 0};
    qn_tally_add(tally, qn_tally_total_row(survey, term), slot, one);
    if (survey->patches_apart && a->patch == b->patch) {
        const uint32_t patch = qn_patch_index(survey->labels, a->patch);
        qn_tally_add(tally, qn_tally_inner_row(survey, term, patch), slot, one);
        return;
    }
    for (int i = 0; survey->by_patch && i < 1 + (a->patch != b->patch); i++)
        qn_tally_add(
            tally,
            qn_tally_patch_row(survey, term, qn_patch_index(survey->labels, (i ? b : a)->patch)),
            slot, one);
}

QnTally *brute_force(const QnSurvey *survey)
{
    QnTally *tally = qn_tally_new(survey);
    for (uint32_t term = 0; term < survey->n_terms; term++) {
        const QnCatalogue *a = &survey->members[survey->terms[term].first].catalogue;
        const QnCatalogue *b = &survey->members[survey->terms[term].second].catalogue;
        const double scales[] = {qn_catalogue_weight_scale(a), qn_catalogue_weight_scale(b)};
        for (size_t i = 0; i < a->count; i++) {
            const QnPairsWeight weight = qn_weight_of(&a->points[i], scales[0]);
            for (size_t j = a == b ? i + 1 : 0; j < b->count; j++)
                add_pair(tally, term, &a->points[i], &b->points[j],
                         survey->weighted
                             ? qn_weight_product(weight, qn_weight_of(&b->points[j], scales[1]))
                             : 0);
        }
    }
    return tally;
}
