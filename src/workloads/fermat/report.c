/* report.c: results, as genefer's lines and as JSON. */
#include <inttypes.h>
#include <math.h>

#include "base/files.h"
#include "workloads/fermat/fermat.h"

char *qn_gfn_path(const QnRuntime *rt, const QnGfnParams *params, const char *ending)
{
    return qn_path_resolve(
        rt, g_strconcat(params->stem, params->mode == QN_GFN_VERIFY ? "" : ending, NULL));
}

static char *time_spent(const QnPhaseContext *ctx)
{
    const unsigned seconds = (unsigned)ctx->seconds;
    return g_strdup_printf("%02u:%02u:%02u", seconds / 3600, seconds / 60 % 60, seconds % 60);
}

void qn_gfn_report(const QnPhaseContext *ctx, const char *verdict, const char *keys, json_t *result,
                   uint32_t stamp, QnOutcome *outcome)
{
    const QnModulus *number = qn_gfn_number(ctx);
    g_autofree char *spent = time_spent(ctx);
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

gboolean qn_gfn_report_in_old_form(const QnPhaseContext *ctx, const void *residue,
                                   QnOutcome *outcome, GError **error)
{
    const QnModulus *number = qn_gfn_number(ctx);
    const uint32_t places = qn_modulus_places(number);
    g_autofree char *spent = time_spent(ctx);
    g_autofree char *verdict =
        qn_gfn_is_one(number, residue)
            ? g_strdup("a probable prime.")
            : g_strdup_printf("composite. (RES=%016" PRIx64 ")", qn_gfn_old64(number, residue));
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    g_autofree char *clock = g_date_time_format(now, "%T");
    g_autofree char *line =
        g_strdup_printf("%u^%u+1 is %s (%.0f digits) (err = 0.0000) (time = %s) %s", number->b,
                        places, verdict, floor(places * log10(number->b)) + 1, spent, clock);
    g_autofree char *path = qn_folder_file(ctx->folder, "out");
    g_free(outcome->summary);
    outcome->summary = g_strdup_printf("%u^%u+1 is complete, time = %s.", number->b, places, spent);
    return qn_file_append_once(ctx->rt, path, line, &(QnFileMark){0}, error);
}
