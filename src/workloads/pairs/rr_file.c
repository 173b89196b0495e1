#include "workloads/pairs/rr_file.h"

#include "base/error.h"
#include "table/input.h"
#include "workloads/pairs/bins.h"

static const QnSealFormat FORMAT = {"rr", 2};

static gboolean is_rr(const QnPairsTerm *term)
{
    return g_str_equal(term->name, "rr");
}

static const QnPairsTerm *rr_term(const QnSurvey *survey)
{
    const QnPairsTerm *term = survey->terms;
    while (!is_rr(term))
        term++;
    return term;
}

static json_t *header_for(const QnSurvey *survey)
{
    const QnPairsTerm *term = rr_term(survey);
    const QnPairsMember *first = &survey->members[term->first];
    const QnPairsMember *second = &survey->members[term->second];
    json_t *header = qn_json_pack("{so s{ss ss? sb sb}}", "rule", qn_rule_to_json(&survey->rule),
                                  "randoms", "first", first->fingerprint, "second",
                                  second == first ? NULL : second->fingerprint, "weighted",
                                  qn_term_is_weighted(survey, term), "by_patch", survey->by_patch);
    if (first->n_files > 0)
        json_object_set_new(header, "split",
                            qn_json_pack("{si so so?}", "joined_bins", survey->joined_bins, "first",
                                         qn_member_files_to_json(first), "second",
                                         second == first ? NULL : qn_member_files_to_json(second)));
    if (survey->patches_apart)
        json_object_set_new(header, "patches_apart", json_true());
    return header;
}

static void add_row(GArray *rows, uint32_t row)
{
    g_array_append_val(rows, row);
}

/* The tally's row for each row of a file that has inner rows or not. Only the patches that have a
 * random point are in a file, since other data may add patches. */
static GArray *rows_of(const QnSurvey *survey, gboolean has_inner)
{
    g_autofree gboolean *filled = g_new0(gboolean, survey->labels->len + 1);
    const QnPairsMember *members[] = {&survey->members[rr_term(survey)->first],
                                      &survey->members[rr_term(survey)->second]};
    for (size_t i = 0; i < 2; i++) {
        for (uint32_t block = 0; block < members[i]->n_blocks; block++)
            filled[qn_survey_block(survey, members[i]->first_block + block)->patch] = TRUE;
    }
    GArray *rows = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (uint32_t term = 0; term < survey->n_terms; term++) {
        if (!is_rr(&survey->terms[term]))
            continue;
        add_row(rows, qn_tally_total_row(survey, term));
        for (uint32_t patch = 0; patch < survey->labels->len; patch++) {
            const uint32_t row = qn_tally_patch_row(survey, term, patch);
            if (filled[patch])
                add_row(rows, row);
            if (filled[patch] && has_inner)
                add_row(rows,
                        survey->patches_apart ? qn_tally_inner_row(survey, term, patch) : row);
        }
    }
    return rows;
}

static guint means_bytes(const QnSurvey *survey)
{
    return survey->rule.means ? sizeof(QnInt128) : 0;
}

GBytes *qn_rr_save(const QnTally *tally)
{
    const QnSurvey *survey = tally->survey;
    const gboolean weighted = qn_term_is_weighted(survey, rr_term(survey));
    g_autoptr(GArray) rows = rows_of(survey, survey->patches_apart);
    GByteArray *cells = g_byte_array_new();
    for (guint i = 0; i < rows->len; i++) {
        for (uint32_t slot = 0; slot < qn_rule_slots(&survey->rule); slot++) {
            const QnPairsCount cell = qn_tally_get(tally, g_array_index(rows, uint32_t, i), slot);
            g_byte_array_append(cells, (const guint8 *)&cell.count, sizeof cell.count);
            g_byte_array_append(cells, (const guint8 *)&cell.sum, weighted ? sizeof cell.sum : 0);
            g_byte_array_append(cells, (const guint8 *)&cell.separations, means_bytes(survey));
        }
    }
    g_autoptr(GBytes) body = g_byte_array_free_to_bytes(cells);
    g_autoptr(json_t) header = header_for(survey);
    return qn_seal(&FORMAT, header, &body, 1);
}

static gboolean agree(const json_t *header, const json_t *wanted, const char *key)
{
    const json_t *value = json_object_get(header, key);
    return value ? json_equal(value, json_object_get(wanted, key)) : !json_object_get(wanted, key);
}

static gboolean check_origin(const QnSurvey *survey, const json_t *header, GError **error)
{
    g_autoptr(json_t) wanted = header_for(survey);
    if (!agree(header, wanted, "rule"))
        return qn_fail(error, QN_ERROR_INPUT,
                       "it was made with other bins, or another mode, box, line of sight, cut or "
                       "choice of means");
    if (!agree(header, wanted, "randoms"))
        return qn_fail(error, QN_ERROR_INPUT,
                       "it was made from other randoms, or with other units, distances, weights or "
                       "patches for them");
    return agree(header, wanted, "split") ||
           qn_fail(error, QN_ERROR_INPUT, "its randoms were split in another way");
}

static gboolean read_cells(GBytes *body, gboolean has_inner, QnTally *tally, GError **error)
{
    const QnSurvey *survey = tally->survey;
    const size_t sum_bytes = qn_term_is_weighted(survey, rr_term(survey)) ? sizeof(QnInt128) : 0;
    const size_t cell_bytes = sizeof(uint64_t) + sum_bytes + means_bytes(survey);
    const uint32_t slots = qn_rule_slots(&survey->rule);
    g_autoptr(GArray) rows = rows_of(survey, has_inner);
    gsize size = 0;
    const char *at = g_bytes_get_data(body, &size);
    if (size != (size_t)rows->len * slots * cell_bytes)
        return qn_fail(error, QN_ERROR_INPUT, "it holds another number of counts than it should");
    for (guint i = 0; i < rows->len; i++) {
        for (uint32_t slot = 0; slot < slots; slot++, at += cell_bytes) {
            QnPairsCount cell = {0};
            memcpy(&cell.count, at, sizeof cell.count);
            memcpy(&cell.sum, at + sizeof cell.count, sum_bytes);
            memcpy(&cell.separations, at + sizeof cell.count + sum_bytes, means_bytes(survey));
            qn_tally_add(tally, g_array_index(rows, uint32_t, i), slot, cell);
        }
    }
    for (uint32_t term = 0; term < survey->n_terms; term++) {
        if (is_rr(&survey->terms[term]) &&
            qn_tally_row_pairs(tally, qn_tally_total_row(survey, term)) !=
                qn_term_pairs(survey, &survey->terms[term]))
            return qn_fail(error, QN_ERROR_INPUT, "its counts do not add up");
    }
    return TRUE;
}

static gboolean load(const QnRuntime *rt, const char *path, QnSurvey *survey, QnTally **tally,
                     GError **error)
{
    g_auto(QnSealed) file = {0};
    if (!qn_input_unseal(rt->inputs, &FORMAT, path, &file, error) ||
        !check_origin(survey, file.header, error))
        return FALSE;
    const gboolean has_inner = json_is_true(json_object_get(file.header, "patches_apart"));
    if (survey->patches_apart && !has_inner) {
        qn_log(rt, QN_LOG_WARNING,
               "%s serves only --cross-patch simple, the rule of quern 0.1, so RR is counted anew; "
               "give that option to use the file, or --save-rr to make one that serves every rule",
               path);
        return TRUE;
    }
    g_autoptr(QnTally) loaded = qn_tally_new(survey);
    if (!read_cells(file.body, has_inner, loaded, error))
        return FALSE;
    for (uint32_t term = 0; term < survey->n_terms; term++)
        survey->terms[term].given = is_rr(&survey->terms[term]);
    *tally = g_steal_pointer(&loaded);
    return TRUE;
}

gboolean qn_rr_load(const QnRuntime *rt, const char *path, QnSurvey *survey, QnTally **tally,
                    GError **error)
{
    g_autoptr(GError) failure = NULL;
    return load(rt, path, survey, tally, &failure) ||
           qn_fail(error, QN_ERROR_INPUT, "--load-rr: cannot use %s: %s; count anew with --save-rr",
                   path, failure->message);
}
