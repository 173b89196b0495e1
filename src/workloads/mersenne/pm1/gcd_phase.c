/* gcd_phase.c: the last search for factors, which needs no device, and the result that PrimeNet
 * takes. The saved state is the factors as a line of JSON. */
#include <inttypes.h>

#include "base/error.h"
#include "workloads/mersenne/compat/progress.h"
#include "workloads/mersenne/pm1/pm1.h"

static const double POLL_S = 0.005;

typedef struct {
    const QnPhaseContext *ctx;
    QnBackgroundJob *search;
    json_t *found;
} Gcd;

static gboolean plan(QnPhaseContext *ctx, QnPlan *out, GError **error)
{
    g_auto(QnPm1Input) pm1_input = {0};
    const gboolean ok = qn_pm1_input_read(ctx, &qn_gcd_phase, &pm1_input, error);
    *out = (QnPlan){.units = 1,
                    .first_unit = pm1_input.squarings + pm1_input.pairs,
                    .host_bytes =
                        (4 + QN_RESIDUES_OF_A_GCD) * qn_residue_size(qn_mersenne_params(ctx)->p)};
    return ok;
}

static void *open_gcd(QnPhaseContext *ctx, GError **error)
{
    g_auto(QnPm1Input) pm1_input = {0};
    if (!qn_pm1_input_read(ctx, &qn_gcd_phase, &pm1_input, error))
        return NULL;
    Gcd *gcd = g_new0(Gcd, 1);
    gcd->ctx = ctx;
    gcd->search = qn_factor_search_start(
        &(QnFactorSearch){qn_mersenne_params(ctx)->p, pm1_input.bounds,
                          qn_mersenne_params(ctx)->factors, pm1_input.residue, NULL});
    return gcd;
}

static void close_gcd(void *state)
{
    Gcd *gcd = state;
    qn_background_job_free(gcd->search);
    json_decref(gcd->found);
    g_free(gcd);
}

static gboolean load(void *state, GBytes *saved, uint64_t done, GError **error)
{
    (void)saved, (void)done, (void)error;
    const QnPhaseContext *ctx = ((const Gcd *)state)->ctx;
    qn_log(ctx->rt, QN_LOG_INFO, "%s: the device is free; the host takes the gcd", ctx->job->id);
    return TRUE;
}

static gboolean step(void *state, const QnStep *request, GError **error)
{
    (void)request;
    Gcd *gcd = state;
    const QnFactorSearch *search = NULL;
    while (!(search = qn_background_job_result(gcd->search))) {
        if (!qn_pause(gcd->ctx->rt, POLL_S, error))
            return FALSE;
    }
    gcd->found = json_deep_copy(search->found);
    return TRUE;
}

static gboolean check(void *state, QnChecked *checked, GError **error)
{
    (void)checked;
    const Gcd *gcd = state;
    return qn_factors_are_true(gcd->found, qn_mersenne_params(gcd->ctx)->p) ||
           qn_fail(error, QN_ERROR_CHECK, "the host's gcd was wrong");
}

static GBytes *save(void *state)
{
    char *line = qn_json_line(((const Gcd *)state)->found);
    return g_bytes_new_take(line, strlen(line));
}

static gboolean damage(void *state, GError **error)
{
    (void)error;
    json_array_append_new(((Gcd *)state)->found, qn_json_pack("{ss}", "factor", "3"));
    return TRUE;
}

static json_int_t stage_at(const json_t *found, size_t index)
{
    return json_integer_value(json_object_get(json_array_get(found, index), "stage"));
}

/* A job that stage 1 could have ended has the same result, however far stage 2 got meanwhile. */
static int last_stage(const QnMersenneParams *params, const QnPm1Input *pm1_input,
                      const json_t *found)
{
    for (size_t i = 0; !params->pm1.exhaustive && i < json_array_size(found); i++) {
        if (stage_at(found, i) == 1)
            return 1;
    }
    return pm1_input->bounds.b2 == pm1_input->bounds.b1 ? 1 : 2;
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

static gboolean finish(QnPhaseContext *ctx, GBytes *saved, uint64_t done, QnOutcome *outcome,
                       GError **error)
{
    (void)done;
    g_auto(QnPm1Input) pm1_input = {0};
    g_autoptr(json_t) found =
        saved ? json_loadb(g_bytes_get_data(saved, NULL), g_bytes_get_size(saved), 0, NULL) : NULL;
    return qn_pm1_input_read(ctx, &qn_gcd_phase, &pm1_input, error) &&
           qn_pm1_conclude(ctx, &pm1_input, found, outcome, error);
}

const QnPhase qn_gcd_phase = {
    .name = "gcd",
    .unit = "gcd",
    .plan = plan,
    .open = open_gcd,
    .load = load,
    .step = step,
    .check = check,
    .save = save,
    .damage = damage,
    .close = close_gcd,
    .finish = finish,
};
