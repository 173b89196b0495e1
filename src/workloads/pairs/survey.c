#include "workloads/pairs/survey.h"

#include "base/error.h"
#include "base/parallel.h"
#include "workloads/pairs/box.h"
#include "workloads/pairs/patches.h"
#include "workloads/pairs/tiling.h"

enum {
    MAX_COUNTERS = 1 << 24, /* Over all terms, patches and bins. */
};

QnSurvey *qn_survey_new(void)
{
    QnSurvey *survey = g_new0(QnSurvey, 1);
    survey->labels = g_array_new(FALSE, FALSE, sizeof(int32_t));
    survey->blocks = g_array_new(FALSE, FALSE, sizeof(QnPairsBlock));
    return survey;
}

static void sorted_points_clear(void *data)
{
    QnSortedPoints *sorted = data;
    g_free(sorted->key);
    g_free(sorted->catalogue.points);
    g_free(sorted->fingerprint);
    g_array_unref(sorted->blocks);
}

void qn_sorted_points_release(void *sorted)
{
    g_atomic_rc_box_release_full(sorted, sorted_points_clear);
}

void qn_survey_free(QnSurvey *survey)
{
    if (!survey)
        return;
    qn_rule_clear(&survey->rule);
    qn_factors_clear(&survey->factors);
    for (QnPairsRole role = 0; role < QN_ROLES; role++) {
        if (survey->members[role].sorted)
            qn_sorted_points_release(survey->members[role].sorted);
        else
            g_free(survey->members[role].catalogue.points);
        g_free(survey->members[role].catalogue.bits);
        g_free(survey->members[role].fingerprint);
    }
    g_clear_pointer(&survey->centres, g_array_unref);
    g_array_unref(survey->labels);
    g_array_unref(survey->blocks);
    g_free(survey);
}

const char *qn_role_name(QnPairsRole role)
{
    static const char *const names[] = {"data",    "random",  "data2",
                                        "random2", "shifted", "shifted2"};
    return names[role];
}

gboolean qn_role_is_data(QnPairsRole role)
{
    return role == QN_DATA || role == QN_DATA2;
}

gboolean qn_role_is_second(QnPairsRole role)
{
    return role == QN_DATA2 || role == QN_RANDOM2 || role == QN_SHIFTED2;
}

QnCatalogue qn_member_file(const QnPairsMember *member, uint32_t file)
{
    QnCatalogue part = member->catalogue;
    if (member->n_files > 0) {
        const size_t first = file ? member->file_ends[file - 1] : 0;
        part.points += first;
        part.count = member->file_ends[file] - first;
    }
    return part;
}

json_t *qn_member_files_to_json(const QnPairsMember *member)
{
    json_t *files = member->n_files ? json_array() : NULL;
    for (uint32_t file = 0; file < member->n_files; file++) {
        const QnCatalogue part = qn_member_file(member, file);
        g_autofree char *fingerprint = qn_catalogue_fingerprint(&part);
        json_array_append_new(files, qn_json_text(fingerprint));
    }
    return files;
}

gboolean qn_term_spans(const QnPairsTerm *term, uint32_t first_file, uint32_t second_file)
{
    return term->span == QN_ALL_FILES ||
           (first_file == second_file) == (term->span == QN_WITHIN_FILES);
}

const QnPairsBlock *qn_survey_block(const QnSurvey *survey, uint32_t index)
{
    return &g_array_index(survey->blocks, QnPairsBlock, index);
}

uint32_t qn_block_tiles(const QnPairsBlock *block)
{
    return (block->count + QN_TILE_POINTS - 1) / QN_TILE_POINTS;
}

uint32_t qn_points_in_tile(const QnPairsBlock *block, uint32_t tile)
{
    return MIN(QN_TILE_POINTS, block->count - tile * QN_TILE_POINTS);
}

gboolean qn_term_is_weighted(const QnSurvey *survey, const QnPairsTerm *term)
{
    return survey->members[term->first].catalogue.weighted ||
           survey->members[term->second].catalogue.weighted;
}

static uint64_t pairs_among(uint64_t first, uint64_t second, gboolean same)
{
    return same ? first * (first - MIN(first, 1)) / 2 : first * second;
}

uint32_t qn_term_factors(const QnSurvey *survey, const QnPairsTerm *term)
{
    const QnPairFactors *factors = &survey->factors;
    const gboolean angular = factors->by_angle[0].n_nodes > 0;
    if (qn_role_is_data(term->first) && qn_role_is_data(term->second))
        return (factors->bit_words ? QN_BY_BITS : 0) | (angular ? QN_BY_ANGLE_DD : 0);
    return angular && (qn_role_is_data(term->first) || qn_role_is_data(term->second))
               ? QN_BY_ANGLE_DR
               : 0;
}

uint32_t qn_term_orders(const QnSurvey *survey, const QnPairsTerm *term)
{
    return term->first == term->second && qn_rule_is_ordered(&survey->rule) ? 2 : 1;
}

uint64_t qn_term_pairs(const QnSurvey *survey, const QnPairsTerm *term)
{
    const QnPairsMember *first = &survey->members[term->first];
    const QnPairsMember *second = &survey->members[term->second];
    const uint64_t all =
        pairs_among(first->catalogue.count, second->catalogue.count, first == second);
    if (term->span == QN_ALL_FILES)
        return qn_term_orders(survey, term) * all;
    uint64_t within = 0;
    for (uint32_t file = 0; file < first->n_files; file++)
        within += pairs_among(qn_member_file(first, file).count, qn_member_file(second, file).count,
                              first == second);
    return qn_term_orders(survey, term) * (term->span == QN_WITHIN_FILES ? within : all - within);
}

uint64_t qn_block_pairs(const QnPairsBlock *a, const QnPairsBlock *b)
{
    return pairs_among(a->count, b->count, a == b);
}

void qn_survey_make_patches(QnSurvey *survey, uint32_t count)
{
    const gboolean on_sky = !qn_rule_is_periodic(&survey->rule);
    const QnPairsRole model = survey->members[QN_RANDOM].catalogue.count > 0 ? QN_RANDOM : QN_DATA;
    if (qn_box_is_analytic(survey)) {
        survey->centres = qn_box_patches(survey->rule.box, count);
        qn_patches_collect(&g_array_index(survey->centres, QnPoint, 0), count, survey->labels);
    } else {
        survey->centres = qn_patches_find(&survey->members[model].catalogue, count, on_sky);
    }
    for (QnPairsRole role = 0; role < QN_ROLES; role++)
        qn_patches_assign(&survey->members[role].catalogue, survey->centres, on_sky);
    survey->by_patch = TRUE;
}

/* Adds the terms of one kind of randoms, and returns the end of the list. `names` are those of data
 * with randoms, randoms with data, and randoms with randoms. */
static QnPairsTerm *list_randoms(const QnSurvey *survey, QnPairsRole first, QnPairsRole second,
                                 const char *const names[3], QnPairsTerm *term)
{
    if (!survey->members[first].present)
        return term;
    second = survey->members[second].present ? second : first;
    const gboolean split = survey->members[first].n_files > 0;
    const double reach = survey->rule.limit;
    /* Of two mirror images, the one that starts from the randoms is the faster to count: their
     * tiles are smaller. */
    const gboolean mirrors =
        qn_rule_is_mirrored(&survey->rule) && !survey->members[QN_DATA2].present;
    *term++ = (QnPairsTerm){names[0], QN_DATA, second, .mirrors_next = mirrors, .reach = reach};
    if (survey->members[QN_DATA2].present || qn_rule_is_ordered(&survey->rule))
        *term++ =
            (QnPairsTerm){names[1], first, survey->members[QN_DATA2].present ? QN_DATA2 : QN_DATA,
                          .reach = reach};
    *term++ = (QnPairsTerm){names[2], first, second, .span = split ? QN_WITHIN_FILES : QN_ALL_FILES,
                            .reach = reach};
    if (split && survey->joined_bins > 0)
        *term++ = (QnPairsTerm){names[2], first, second, .span = QN_ACROSS_FILES,
                                .reach = qn_rule_limit(&survey->rule, survey->joined_bins)};
    return term;
}

/* Returns the number of terms. */
static uint32_t list_terms(const QnSurvey *survey, QnPairsTerm terms[QN_MAX_TERMS])
{
    static const char *const plain[] = {"dr", "rd", "rr"};
    static const char *const shifted[] = {"ds", "sd", "ss"};
    terms[0] = (QnPairsTerm){"dd", QN_DATA, survey->members[QN_DATA2].present ? QN_DATA2 : QN_DATA,
                             .reach = survey->rule.limit};
    QnPairsTerm *end = list_randoms(survey, QN_RANDOM, QN_RANDOM2, plain, terms + 1);
    return (uint32_t)(list_randoms(survey, QN_SHIFTED, QN_SHIFTED2, shifted, end) - terms);
}

/* Arranging */

typedef struct {
    QnSurvey *survey;
    GArray *blocks[QN_ROLES];
} Sorting;

/* With weights or a line of sight, a pair in range costs far more than one beyond. So the points
 * that a card takes together are made neighbours too, and are then often all beyond. It weighs 32
 * points at a time, and tests twice as many. */
static size_t leaf_of(const QnSurvey *survey)
{
    return survey->weighted ? 32 : qn_rule_has_sight(&survey->rule) ? 64 : QN_TILE_POINTS;
}

static GArray *adopt_blocks(const QnSurvey *survey, QnPairsMember *member)
{
    GArray *blocks = g_array_copy(member->sorted->blocks);
    for (guint i = 0; i < blocks->len; i++) {
        QnPairsBlock *block = &g_array_index(blocks, QnPairsBlock, i);
        block->catalogue = &member->catalogue;
        block->patch = survey->by_patch ? qn_patch_index(survey->labels, block->points->patch) : 0;
    }
    member->fingerprint = g_strdup(member->sorted->fingerprint);
    return blocks;
}

/* Grouping by patch keeps one core busy, so the catalogues go side by side. */
static void sort_member(Sorting *sorting, size_t role)
{
    const QnSurvey *survey = sorting->survey;
    QnPairsMember *member = &sorting->survey->members[role];
    if (member->sorted) {
        sorting->blocks[role] = adopt_blocks(survey, member);
        return;
    }
    sorting->blocks[role] = qn_member_tile(member, survey->labels, leaf_of(survey));
    member->fingerprint = qn_catalogue_fingerprint(&member->catalogue);
}

static void sort_or_guess(void *data, size_t index)
{
    Sorting *sorting = data;
    if (index < QN_ROLES)
        sort_member(sorting, index);
    else
        sorting->survey->guess = qn_guess_fit(&sorting->survey->rule);
}

gboolean qn_survey_check_counters(const QnSurvey *survey, uint32_t patches, GError **error)
{
    const uint32_t slots = qn_rule_slots(&survey->rule);
    const uint64_t terms = list_terms(survey, (QnPairsTerm[QN_MAX_TERMS]){0});
    return terms * (patches + 1) * slots <= MAX_COUNTERS ||
           qn_fail(error, QN_ERROR_INPUT,
                   "%u bins in %u patches are more than %d counters; use fewer of either",
                   slots - 2, patches, MAX_COUNTERS);
}

gboolean qn_survey_add_labels(QnSurvey *survey, const QnPoint *points, size_t count, GError **error)
{
    if (!qn_patches_collect(points, count, survey->labels))
        return qn_fail(error, QN_ERROR_INPUT,
                       "the patch columns hold more than %d different labels; check that they are "
                       "the right columns",
                       QN_MAX_PATCHES);
    return qn_survey_check_counters(survey, survey->labels->len, error);
}

gboolean qn_survey_arrange(QnSurvey *survey, GError **error)
{
    survey->n_terms = list_terms(survey, survey->terms);
    QnPairsMember *members = survey->members;
    if (!qn_factors_prepare(&survey->factors, &members[QN_DATA].catalogue,
                            &members[survey->terms[0].second].catalogue, error))
        return FALSE;
    survey->weighted |= survey->rule.means;
    const gboolean needs_labels = survey->by_patch && survey->labels->len == 0;
    for (QnPairsRole role = 0; role < QN_ROLES; role++) {
        const QnCatalogue *catalogue = &survey->members[role].catalogue;
        survey->weighted |= catalogue->weighted;
        if (needs_labels &&
            !qn_survey_add_labels(survey, catalogue->points, catalogue->count, error))
            return FALSE;
    }
    Sorting sorting = {.survey = survey};
    qn_parallel_for(QN_ROLES + 1, sort_or_guess, &sorting);
    for (QnPairsRole role = 0; role < QN_ROLES; role++) {
        g_autoptr(GArray) blocks = sorting.blocks[role];
        survey->members[role].first_block = survey->blocks->len;
        survey->members[role].n_blocks = blocks->len;
        g_array_append_vals(survey->blocks, blocks->data, blocks->len);
    }
    return TRUE;
}
