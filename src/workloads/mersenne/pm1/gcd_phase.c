/* gcd_phase.c: the last search for factors, which needs no device. The saved state is the
 * factors as a line of JSON. */

#include "base/error.h"
#include "workloads/mersenne/pm1/factors.h"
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
    gcd->search =
        qn_search_start(&(QnSearch){qn_mersenne_params(ctx)->p, pm1_input.bounds,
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
    const QnSearch *search = NULL;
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
