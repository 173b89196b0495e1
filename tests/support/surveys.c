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
    survey->members[role] = (QnPairsMember){
        .present = TRUE, .catalogue = {.points = points, .count = count, .weighted = weighted}};
}

static uint64_t random_word(void)
{
    return (uint64_t)(uint32_t)g_test_rand_int() << 32 | (uint32_t)g_test_rand_int();
}

void add_bits(QnCatalogue *catalogue, uint32_t words)
{
    catalogue->bit_words = words;
    catalogue->bits = g_new(uint64_t, catalogue->count * words);
    for (size_t row = 0; row < catalogue->count; row++) {
        const int kind = g_test_rand_int_range(0, 6);
        catalogue->points[row].row = (uint32_t)row;
        for (uint32_t word = 0; word < words; word++) {
            const uint64_t some = random_word();
            const uint64_t more = random_word();
            const uint64_t kinds[] = {0,           UINT64_MAX,  some,
                                      some & more, some | more, 1U << (some % 3)};
            catalogue->bits[row * words + word] = kinds[kind];
        }
    }
}

static void add_pair(QnTally *tally, uint32_t term, const QnPoint *a, const QnPoint *b,
                     uint32_t slot, int64_t product)
{
    const QnSurvey *survey = tally->survey;
    QnPairsCount one = {.count = 1};
    if (slot > 0 && slot < qn_rule_slots(&survey->rule) - 1) {
        one.sum = product;
        one.separations = qn_weight_times(product, qn_rule_separation(&survey->rule, a->at, b->at));
    }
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

static void add_term(QnTally *tally, uint32_t index)
{
    const QnSurvey *survey = tally->survey;
    const QnPairsRule *rule = &survey->rule;
    const QnPairsTerm *term = &survey->terms[index];
    const QnCatalogue *first = &survey->members[term->first].catalogue;
    const QnCatalogue *second = &survey->members[term->second].catalogue;
    const double scales[] = {qn_catalogue_weight_scale(first), qn_catalogue_weight_scale(second)};
    const uint32_t kinds = qn_term_factors(survey, term);
    for (size_t i = 0; i < first->count; i++) {
        for (size_t j = first == second ? i + 1 : 0; j < second->count; j++) {
            const QnPoint *a = &first->points[i];
            const QnPoint *b = &second->points[j];
            int64_t product = survey->weighted ? qn_weight_product(qn_weight_of(a, scales[0]),
                                                                   qn_weight_of(b, scales[1]))
                                               : 0;
            if (kinds)
                product = qn_weight_times(
                    product, qn_factors_of(&survey->factors, kinds, first, a, second, b));
            if (qn_term_orders(survey, term) == 1) {
                const uint32_t slot =
                    term->mirrors_next ? qn_rule_mirror_slot(rule, qn_rule_slot(rule, b->at, a->at))
                                       : qn_rule_slot(rule, a->at, b->at);
                add_pair(tally, index, a, b, slot, product);
                continue;
            }
            add_pair(tally, index, a, b, qn_rule_slot_in_order(rule, a->at, b->at, 0), product);
            add_pair(tally, index, b, a, qn_rule_slot_in_order(rule, a->at, b->at, 1), product);
        }
    }
}

QnTally *brute_force(const QnSurvey *survey)
{
    QnTally *tally = qn_tally_new(survey);
    for (uint32_t term = 0; term < survey->n_terms; term++)
        add_term(tally, term);
    return tally;
}
