/* result.c: from the factors that were found to the result that PrimeNet takes. */
#include <inttypes.h>

#include "base/error.h"
#include "workloads/mersenne/pm1/factors.h"
#include "workloads/mersenne/pm1/pm1.h"
#include "workloads/mersenne/progress.h"

static json_int_t stage_at(const json_t *found, size_t index)
{
    return json_integer_value(json_object_get(json_array_get(found, index), "stage"));
}

/* A job that stage 1 could have ended has the same result, however far stage 2 got meanwhile. */
static int last_stage(const QnMersenneParams *params, const QnPm1Input *pm1_input,
                      const json_t *found)
{
    gboolean is_settled = FALSE;
    for (size_t i = 0; i < json_array_size(found); i++)
        is_settled |= !params->pm1.exhaustive && stage_at(found, i) == 1;
    return is_settled || pm1_input->bounds.b2 == pm1_input->bounds.b1 ? 1 : 2;
}

gboolean qn_pm1_conclude(const QnPhaseContext *ctx, const QnPm1Input *pm1_input,
                         const json_t *found, QnOutcome *outcome, GError **error)
{
    const QnMersenneParams *params = qn_mersenne_params(ctx);
    if (!qn_factors_are_true(found, params->p))
        return qn_fail(error, QN_ERROR_DAMAGED, "the checkpoint's factors are wrong");
    const int last = last_stage(params, pm1_input, found);
    g_autoptr(json_t) factors = json_array();
    g_autoptr(json_t) stages = json_array();
    g_autoptr(GString) list = g_string_new(NULL);
    for (size_t i = 0; i < json_array_size(found); i++) {
        if (stage_at(found, i) > last)
            continue;
        const char *factor = qn_json_get_text(json_array_get(found, i), "factor");
        json_array_append_new(factors, qn_json_text(factor));
        json_array_append_new(stages, json_integer(stage_at(found, i)));
        g_string_append_printf(list, "%s %s (stage %d)", list->len ? "," : "", factor,
                               (int)stage_at(found, i));
    }
    const size_t count = json_array_size(factors);
    outcome->result = qn_json_pack(
        "{ss sI ss sO* sO* sI so* so* s{sI}}", "status", count ? "F" : "NF", "exponent",
        (json_int_t)params->p, "worktype", "P-1", "factors", count ? factors : NULL,
        "factor-stages", count ? stages : NULL, "b1", (json_int_t)pm1_input->bounds.b1, "b2",
        last == 2 ? json_integer((json_int_t)pm1_input->bounds.b2) : NULL, "known-factors",
        qn_known_factors(params), "errors", "gerbicz", (json_int_t)ctx->failed_checks);
    qn_result_sign(outcome->result, pm1_input->words);
    g_string_append_printf(list, " with B1 = %" PRIu64, pm1_input->bounds.b1);
    if (last == 2)
        g_string_append_printf(list, " and B2 = %" PRIu64, pm1_input->bounds.b2);
    if (last == 2 && pm1_input->b2_start > pm1_input->bounds.b1) {
        g_string_append_printf(list, ", stage 2 starting at %" PRIu64, pm1_input->b2_start);
        json_object_set_new(outcome->result, "b2-start",
                            json_integer((json_int_t)pm1_input->b2_start));
    }
    outcome->summary = g_strdup_printf("2^%u - 1 %s%s", params->p,
                                       count > 1         ? "has the factors"
                                       : count           ? "has the factor"
                                       : params->factors ? "shows no new factor"
                                                         : "shows no factor",
                                       list->str);
    outcome->line_goes_on = count == 0;
    qn_progress_remove(ctx);
    return TRUE;
}
