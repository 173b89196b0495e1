#include "workloads/pairs/tally.h"

#include "base/error.h"

G_STATIC_ASSERT(G_BYTE_ORDER == G_LITTLE_ENDIAN); /* The words are stored and sent as they are. */

static size_t cell_words(const QnSurvey *survey)
{
    return survey->rule.means ? 5 : survey->weighted ? 3 : 1;
}

uint32_t qn_tally_total_row(const QnSurvey *survey, uint32_t term)
{
    return term * (survey->labels->len + 1);
}

uint32_t qn_tally_patch_row(const QnSurvey *survey, uint32_t term, uint32_t patch)
{
    return qn_tally_total_row(survey, term) + 1 + patch;
}

uint32_t qn_tally_inner_row(const QnSurvey *survey, uint32_t term, uint32_t patch)
{
    return qn_tally_total_row(survey, survey->n_terms) + term * survey->labels->len + patch;
}

uint32_t qn_tally_term_of_row(const QnSurvey *survey, uint32_t row)
{
    const uint32_t inner = qn_tally_inner_row(survey, 0, 0);
    return row < inner ? row / (survey->labels->len + 1) : (row - inner) / survey->labels->len;
}

uint32_t qn_tally_rows(const QnSurvey *survey)
{
    return qn_tally_inner_row(survey, survey->patches_apart ? survey->n_terms : 0, 0);
}

size_t qn_tally_bytes(const QnSurvey *survey)
{
    return sizeof(uint64_t) * cell_words(survey) * qn_rule_slots(&survey->rule) *
           qn_tally_rows(survey);
}

QnPairsRows qn_block_pair_rows(const QnSurvey *survey, const QnBlockPair *block_pair)
{
    const uint32_t a = qn_survey_block(survey, block_pair->a)->patch;
    const uint32_t b = qn_survey_block(survey, block_pair->b)->patch;
    return (QnPairsRows){
        .count = !survey->by_patch ? 1
                 : a == b          ? 2
                                   : 3,
        .rows = {qn_tally_total_row(survey, block_pair->term),
                 a == b && survey->patches_apart ? qn_tally_inner_row(survey, block_pair->term, a)
                                                 : qn_tally_patch_row(survey, block_pair->term, a),
                 qn_tally_patch_row(survey, block_pair->term, b)},
    };
}

QnTally *qn_tally_new(const QnSurvey *survey)
{
    const size_t bytes = qn_tally_bytes(survey);
    QnTally *tally = g_malloc0(sizeof *tally + bytes);
    *tally = (QnTally){survey, bytes / sizeof(uint64_t), (uint64_t *)(tally + 1)};
    return tally;
}

QnTally *qn_tally_from_bytes(const QnSurvey *survey, GBytes *bytes, GError **error)
{
    if (bytes && g_bytes_get_size(bytes) != qn_tally_bytes(survey)) {
        qn_error_set(error, QN_ERROR_DAMAGED, "the saved counts are of another size");
        return NULL;
    }
    QnTally *tally = qn_tally_new(survey);
    if (bytes)
        memcpy(tally->words, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
    return tally;
}

GBytes *qn_tally_to_bytes(const QnTally *tally)
{
    return g_bytes_new(tally->words, tally->n_words * sizeof(uint64_t));
}

static uint64_t *cell_at(const QnTally *tally, uint32_t row, uint32_t slot)
{
    const QnSurvey *survey = tally->survey;
    return tally->words + ((size_t)row * qn_rule_slots(&survey->rule) + slot) * cell_words(survey);
}

QnPairsCount qn_tally_get(const QnTally *tally, uint32_t row, uint32_t slot)
{
    const uint64_t *cell = cell_at(tally, row, slot);
    QnPairsCount value = {.count = cell[0]};
    if (tally->survey->weighted)
        memcpy(&value.sum, cell + 1, sizeof value.sum);
    if (tally->survey->rule.means)
        memcpy(&value.separations, cell + 3, sizeof value.separations);
    return value;
}

/* Unsigned, so that even damaged cells cannot overflow. */
static void add_cell(uint64_t *cell, const uint64_t *more, size_t words)
{
    cell[0] += more[0];
    for (size_t at = 1; at < words; at += 2) {
        cell[at] += more[at];
        cell[at + 1] += more[at + 1] + (cell[at] < more[at] ? 1 : 0);
    }
}

void qn_tally_add(QnTally *tally, uint32_t row, uint32_t slot, QnPairsCount more)
{
    const uint64_t words[] = {more.count, (uint64_t)more.sum, (uint64_t)(more.sum >> 64),
                              (uint64_t)more.separations, (uint64_t)(more.separations >> 64)};
    add_cell(cell_at(tally, row, slot), words, cell_words(tally->survey));
}

void qn_tally_merge(QnTally *tally, const QnTally *other)
{
    const size_t words = cell_words(tally->survey);
    for (size_t at = 0; at < tally->n_words; at += words)
        add_cell(tally->words + at, other->words + at, words);
}

void qn_tally_add_mirrors(QnTally *tally)
{
    const QnSurvey *survey = tally->survey;
    for (uint32_t row = 0; row < qn_tally_rows(survey); row++) {
        if (!survey->terms[qn_tally_term_of_row(survey, row)].mirrors_next)
            continue;
        const gboolean is_inner = row >= qn_tally_inner_row(survey, 0, 0);
        const uint32_t source = row + survey->labels->len + (is_inner ? 0 : 1);
        for (uint32_t slot = 0; slot < qn_rule_slots(&survey->rule); slot++)
            qn_tally_add(tally, row, qn_rule_mirror_slot(&survey->rule, slot),
                         qn_tally_get(tally, source, slot));
    }
}

uint64_t qn_tally_row_pairs(const QnTally *tally, uint32_t row)
{
    uint64_t pairs = 0;
    for (uint32_t slot = 0; slot < qn_rule_slots(&tally->survey->rule); slot++)
        pairs += *cell_at(tally, row, slot);
    return pairs;
}
