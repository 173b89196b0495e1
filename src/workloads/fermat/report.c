/* report.c: results, as genefer's lines and as JSON. */
#include "workloads/fermat/fermat.h"

char *qn_gfn_path(const QnRuntime *rt, const QnGfnParams *params, const char *ending)
{
    return qn_path_resolve(
        rt, g_strconcat(params->stem, params->mode == QN_GFN_VERIFY ? "" : ending, NULL));
}

char *qn_gfn_time_spent(const QnPhaseContext *ctx)
{
    const unsigned seconds = (unsigned)ctx->seconds;
    return g_strdup_printf("%02u:%02u:%02u", seconds / 3600, seconds / 60 % 60, seconds % 60);
}

void qn_gfn_report(const QnPhaseContext *ctx, const char *verdict, const char *keys, json_t *result,
                   uint32_t stamp, QnOutcome *outcome)
{
    const QnModulus *number = qn_gfn_number(ctx);
    g_autofree char *spent = qn_gfn_time_spent(ctx);
    g_autofree char *time = g_strdup_printf(", time = %s.", spent);
    outcome->record =
        g_strdup_printf("%s is %s%s%s", qn_gfn_name(number).text, verdict, keys, time);
    outcome->summary =
        qn_gfn_params(ctx)->hides_verdict
            ? g_strdup_printf("%s: proof file is generated%s", qn_gfn_name(number).text, time)
            : g_strdup(outcome->record);
    outcome->result = qn_json_pack("{si sI}", "n", number->n, "b", (json_int_t)number->b);
    json_object_update_new(outcome->result, result);
    json_object_update_new(outcome->result,
                           qn_json_pack("{ss si}", "fft-type", qn_stamp_field(stamp), "fft-length",
                                        qn_stamp_words(stamp)));
}

void qn_gfn_report_test(const QnPhaseContext *ctx, const void *residue, json_t *result,
                        uint32_t stamp, QnOutcome *outcome)
{
    static const char *const keys[] = {"res64", "old64", "pkey", "ckey"};
    const QnModulus *number = qn_gfn_number(ctx);
    const gboolean prime = qn_gfn_is_one(number, residue);
    json_t *whole = qn_json_pack("{ss ss ss}", "verdict", prime ? "prp" : "composite", "res64",
                                 qn_hex64(qn_gfn_res64(number, residue)).text, "old64",
                                 qn_hex64(qn_gfn_old64(number, residue)).text);
    json_object_update_new(whole, result);
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = prime ? 2 : 0; i < G_N_ELEMENTS(keys); i++) {
        if (qn_json_get_text(whole, keys[i]))
            g_string_append_printf(text, ", %s = %s", keys[i], qn_json_get_text(whole, keys[i]));
    }
    qn_gfn_report(ctx, prime ? "a probable prime" : "composite", text->str, whole, stamp, outcome);
}
