#include "workloads/pairs/survey.h"

#include "base/error.h"
#include "base/parallel.h"
#include "workloads/pairs/patches.h"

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

void qn_survey_free(QnSurvey *survey)
{
    if (!survey)
        return;
    qn_rule_clear(&survey->rule);
    for (QnPairsRole role = 0; role < QN_ROLES; role++) {
        g_free(survey->members[role].catalogue.points);
        g_free(survey->members[role].fingerprint);
    }
    g_array_unref(survey->labels);
    g_array_unref(survey->blocks);
    g_free(survey);
}

const char *qn_role_name(QnPairsRole role)
{
    static const char *const names[] = {"data", "random", "data2", "random2"};
    return names[role];
}

const QnPairsBlock *qn_survey_block(const QnSurvey *survey, uint32_t index)
{
    return &g_array_index(survey->blocks, QnPairsBlock, index);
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

uint64_t qn_term_pairs(const QnSurvey *survey, const QnPairsTerm *term)
{
    return pairs_among(survey->members[term->first].catalogue.count,
                       survey->members[term->second].catalogue.count, term->first == term->second);
}

uint64_t qn_block_pairs(const QnPairsBlock *a, const QnPairsBlock *b)
{
    return pairs_among(a->count, b->count, a == b);
}

void qn_survey_make_patches(QnSurvey *survey, uint32_t count)
{
    const gboolean on_sky = !qn_rule_is_periodic(&survey->rule);
    const QnPairsRole model = survey->members[QN_RANDOM].catalogue.count > 0 ? QN_RANDOM : QN_DATA;
    g_autoptr(GArray) centres = qn_patches_find(&survey->members[model].catalogue, count, on_sky);
    for (QnPairsRole role = 0; role < QN_ROLES; role++)
        qn_patches_assign(&survey->members[role].catalogue, centres, on_sky);
    survey->by_patch = TRUE;
}

/* Returns the number of terms. */
static uint32_t list_terms(const QnSurvey *survey, QnPairsTerm terms[QN_MAX_TERMS])
{
    const gboolean cross = survey->members[QN_DATA2].present;
    const QnPairsRole data2 = cross ? QN_DATA2 : QN_DATA;
    const QnPairsRole random2 = survey->members[QN_RANDOM2].present ? QN_RANDOM2 : QN_RANDOM;
    uint32_t count = 0;
    terms[count++] = (QnPairsTerm){"dd", QN_DATA, data2, FALSE};
    if (!survey->members[QN_RANDOM].present)
        return count;
    terms[count++] = (QnPairsTerm){"dr", QN_DATA, random2, FALSE};
    if (cross)
        terms[count++] = (QnPairsTerm){"rd", QN_RANDOM, data2, FALSE};
    terms[count++] = (QnPairsTerm){"rr", QN_RANDOM, random2, FALSE};
    return count;
}

typedef struct {
    QnSurvey *survey;
    GArray *blocks[QN_ROLES];
} Sorting;

/* The first cuts of a catalogue keep few cores busy, so the catalogues go side by side. */
static void sort_member(void *data, size_t role)
{
    Sorting *sorting = data;
    QnPairsMember *member = &sorting->survey->members[role];
    sorting->blocks[role] = g_array_new(FALSE, FALSE, sizeof(QnPairsBlock));
    qn_catalogue_tile(&member->catalogue, sorting->survey->labels, sorting->survey->weighted,
                      sorting->blocks[role]);
    member->fingerprint = qn_catalogue_fingerprint(&member->catalogue);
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
    const gboolean needs_labels = survey->by_patch && survey->labels->len == 0;
    for (QnPairsRole role = 0; role < QN_ROLES; role++) {
        const QnCatalogue *catalogue = &survey->members[role].catalogue;
        survey->weighted |= catalogue->weighted;
        if (needs_labels &&
            !qn_survey_add_labels(survey, catalogue->points, catalogue->count, error))
            return FALSE;
    }
    Sorting sorting = {.survey = survey};
    qn_parallel_for(QN_ROLES, sort_member, &sorting);
    for (QnPairsRole role = 0; role < QN_ROLES; role++) {
        g_autoptr(GArray) blocks = sorting.blocks[role];
        survey->members[role].first_block = survey->blocks->len;
        survey->members[role].n_blocks = blocks->len;
        g_array_append_vals(survey->blocks, blocks->data, blocks->len);
    }
    return TRUE;
}
