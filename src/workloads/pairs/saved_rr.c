#include "workloads/pairs/saved_rr.h"

#include "base/error.h"
#include "base/sealed.h"
#include "workloads/pairs/bins.h"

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
