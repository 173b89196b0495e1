#include "workloads/pairs/tally.h"

#include "base/error.h"
#include "base/sealed.h"
#include "workloads/pairs/bins.h"

G_STATIC_ASSERT(G_BYTE_ORDER == G_LITTLE_ENDIAN); /* The words are stored and sent as they are. */

static size_t cell_words(const QnSurvey *survey)
{
    return survey->weighted ? 3 : 1;
}

uint32_t qn_tally_total_row(const QnSurvey *survey, uint32_t term)
{
    return term * (survey->labels->len + 1);
}

uint32_t qn_tally_patch_row(const QnSurvey *survey, uint32_t term, uint32_t patch)
{
    return qn_tally_total_row(survey, term) + 1 + patch;
}

uint32_t qn_tally_rows(const QnSurvey *survey)
{
    return qn_tally_total_row(survey, survey->n_terms);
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
                 qn_tally_patch_row(survey, block_pair->term, a),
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
    QnPairsCount value = {cell[0], 0};
    if (tally->survey->weighted)
        memcpy(&value.sum, cell + 1, sizeof value.sum);
    return value;
}

/* Unsigned, so that even damaged cells cannot overflow. */
static void add_cell(uint64_t *cell, const uint64_t *more, size_t words)
{
    cell[0] += more[0];
    if (words > 1) {
        cell[1] += more[1];
        cell[2] += more[2] + (cell[1] < more[1] ? 1 : 0);
    }
}

void qn_tally_add(QnTally *tally, uint32_t row, uint32_t slot, QnPairsCount more)
{
    const uint64_t words[] = {more.count, (uint64_t)more.sum, (uint64_t)(more.sum >> 64)};
    add_cell(cell_at(tally, row, slot), words, cell_words(tally->survey));
}

void qn_tally_merge(QnTally *tally, const QnTally *other)
{
    const size_t words = cell_words(tally->survey);
    for (size_t at = 0; at < tally->n_words; at += words)
        add_cell(tally->words + at, other->words + at, words);
}

uint64_t qn_tally_row_pairs(const QnTally *tally, uint32_t row)
{
    uint64_t pairs = 0;
    for (uint32_t slot = 0; slot < qn_rule_slots(&tally->survey->rule); slot++)
        pairs += *cell_at(tally, row, slot);
    return pairs;
}

/* The file of --save-rr */

static const QnSealFormat FORMAT = {"rr", 1};

static const QnPairsTerm *rr_term(const QnSurvey *survey)
{
    return &survey->terms[survey->n_terms - 1];
}

static json_t *header_for(const QnSurvey *survey)
{
    const QnPairsTerm *term = rr_term(survey);
    const char *second =
        term->second == term->first ? NULL : survey->members[term->second].fingerprint;
    return qn_json_pack("{so s{ss ss? sb sb}}", "rule", qn_rule_to_json(&survey->rule), "randoms",
                        "first", survey->members[term->first].fingerprint, "second", second,
                        "weighted", qn_term_is_weighted(survey, term), "by_patch",
                        survey->by_patch);
}

/* The row of the total, and the rows of the patches that have a random point: other data may add
 * patches. */
static GArray *rows_of(const QnSurvey *survey)
{
    const QnPairsTerm *term = rr_term(survey);
    const uint32_t index = (uint32_t)(term - survey->terms);
    g_autofree gboolean *filled = g_new0(gboolean, survey->labels->len + 1);
    const QnPairsMember *members[] = {&survey->members[term->first],
                                      &survey->members[term->second]};
    for (size_t i = 0; i < 2; i++) {
        for (uint32_t block = 0; block < members[i]->n_blocks; block++)
            filled[qn_survey_block(survey, members[i]->first_block + block)->patch] = TRUE;
    }
    GArray *rows = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_array_append_vals(rows, &(uint32_t){qn_tally_total_row(survey, index)}, 1);
    for (uint32_t patch = 0; patch < survey->labels->len; patch++) {
        if (filled[patch])
            g_array_append_vals(rows, &(uint32_t){qn_tally_patch_row(survey, index, patch)}, 1);
    }
    return rows;
}

GBytes *qn_rr_save(const QnTally *tally)
{
    const QnSurvey *survey = tally->survey;
    const gboolean weighted = qn_term_is_weighted(survey, rr_term(survey));
    g_autoptr(GArray) rows = rows_of(survey);
    GByteArray *cells = g_byte_array_new();
    for (guint i = 0; i < rows->len; i++) {
        for (uint32_t slot = 0; slot < qn_rule_slots(&survey->rule); slot++) {
            const QnPairsCount cell = qn_tally_get(tally, g_array_index(rows, uint32_t, i), slot);
            g_byte_array_append(cells, (const guint8 *)&cell.count, sizeof cell.count);
            g_byte_array_append(cells, (const guint8 *)&cell.sum, weighted ? sizeof cell.sum : 0);
        }
    }
    g_autoptr(GBytes) body = g_byte_array_free_to_bytes(cells);
    g_autoptr(json_t) header = header_for(survey);
    return qn_seal(&FORMAT, header, &body, 1);
}

static gboolean check_origin(const QnSurvey *survey, const json_t *header, GError **error)
{
    g_autoptr(json_t) wanted = header_for(survey);
    if (!json_equal(json_object_get(header, "rule"), json_object_get(wanted, "rule")))
        return qn_fail(error, QN_ERROR_INPUT,
                       "it was made with other bins, or another mode or box");
    if (!json_equal(json_object_get(header, "randoms"), json_object_get(wanted, "randoms")))
        return qn_fail(error, QN_ERROR_INPUT,
                       "it was made from other randoms, or with other units, distances, weights or "
                       "patches for them");
    return TRUE;
}

static gboolean read_cells(GBytes *body, QnTally *tally, GError **error)
{
    const QnSurvey *survey = tally->survey;
    const size_t sum_bytes = qn_term_is_weighted(survey, rr_term(survey)) ? sizeof(QnInt128) : 0;
    const uint32_t slots = qn_rule_slots(&survey->rule);
    g_autoptr(GArray) rows = rows_of(survey);
    gsize size = 0;
    const char *at = g_bytes_get_data(body, &size);
    if (size != (size_t)rows->len * slots * (sizeof(uint64_t) + sum_bytes))
        return qn_fail(error, QN_ERROR_INPUT, "it holds another number of counts than it should");
    for (guint i = 0; i < rows->len; i++) {
        for (uint32_t slot = 0; slot < slots; slot++, at += sizeof(uint64_t) + sum_bytes) {
            QnPairsCount cell = {0};
            memcpy(&cell.count, at, sizeof cell.count);
            memcpy(&cell.sum, at + sizeof cell.count, sum_bytes);
            qn_tally_add(tally, g_array_index(rows, uint32_t, i), slot, cell);
        }
    }
    return qn_tally_row_pairs(tally, g_array_index(rows, uint32_t, 0)) ==
               qn_term_pairs(survey, rr_term(survey)) ||
           qn_fail(error, QN_ERROR_INPUT, "its counts do not add up");
}

QnTally *qn_rr_load(const char *path, const QnSurvey *survey, GError **error)
{
    g_autoptr(GError) failure = NULL;
    g_auto(QnSealed) file = {0};
    g_autoptr(QnTally) tally = qn_tally_new(survey);
    if (qn_unseal_file(&FORMAT, path, &file, &failure) &&
        check_origin(survey, file.header, &failure) && read_cells(file.body, tally, &failure))
        return g_steal_pointer(&tally);
    qn_error_set(error, QN_ERROR_INPUT, "--load-rr: cannot use %s: %s; count anew with --save-rr",
                 path, failure->message);
    return NULL;
}
