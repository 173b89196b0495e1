/* stage1.c: x = 3^E, one bit of E at a time from the top, under the check of Gerbicz and Li. */
#include <inttypes.h>

#include "base/error.h"
#include "residue/power.h"
#include "workloads/mersenne/compat/progress.h"
#include "workloads/mersenne/pm1/pm1.h"

typedef struct {
    QnPower power;
    QnPm1Input pm1_input;
} Stage;

void qn_stage1_exponent(mpz_t exponent, uint32_t p, uint64_t b1)
{
    g_auto(QnInt) part;
    mpz_init(part);
    qn_mpz_set_u64(exponent, 2 * (uint64_t)p);
    for (unsigned power = g_bit_storage(b1) - 1; power > 0; power--) {
        mpz_root(part, QN_MPZ_U64(b1), power);
        mpz_primorial_ui(part, mpz_get_ui(part)); /* QN_MAX_B1 fits 32 bits. */
        mpz_mul(exponent, exponent, part);
    }
}

GBytes *qn_residue_less_one(GBytes *residue, uint32_t p)
{
    g_auto(QnInt) x;
    mpz_init(x);
    qn_residue_read(x, g_bytes_get_data(residue, NULL), p);
    mpz_sub_ui(x, x, 1);
    return qn_residue_bytes(x, p);
}

static gboolean plan(QnPhaseContext *ctx, QnPlan *out, GError **error)
{
    g_auto(QnPm1Input) pm1_input = {0};
    if (!qn_pm1_input_read(ctx, &qn_stage1_phase, &pm1_input, error) ||
        !qn_engine_plan(ctx, 2, out, error))
        return FALSE;
    QnPlan later = {0};
    if (pm1_input.pairs &&
        !qn_engine_plan_slots(ctx, 0, qn_stage2_slots(&pm1_input), &later, error))
        return FALSE;
    out->later_vram = later.least_vram;
    out->units = pm1_input.squarings;
    out->host_bytes += pm1_input.squarings; /* E, and eight times its size while it is made. */
    return TRUE;
}

static void close_stage(void *state)
{
    qn_pm1_input_clear(&((Stage *)state)->pm1_input);
    qn_power_close(state);
}

static void *open_stage(QnPhaseContext *ctx, GError **error)
{
    return qn_power_open(ctx, sizeof(Stage), error);
}

/* The top bit of E makes the start 3. */
static gboolean load(void *state, GBytes *saved, uint64_t done, GError **error)
{
    Stage *stage = state;
    const QnEngine *engine = state;
    if (!qn_pm1_input_read(engine->ctx, &qn_stage1_phase, &stage->pm1_input, error))
        return FALSE;
    qn_log(engine->ctx->rt, QN_LOG_INFO, "%s: stage 1, to B1 = %" PRIu64 ", on %s",
           engine->ctx->job->id, stage->pm1_input.bounds.b1, qn_engine_describe(engine).text);
    qn_stage1_exponent(stage->power.exponent, engine->modulus.p, stage->pm1_input.bounds.b1);
    if (stage->pm1_input.squarings != mpz_sizeinbase(stage->power.exponent, 2) - 1)
        return qn_fail(error, QN_ERROR_DAMAGED, "the checkpoint's squarings do not fit its B1");
    g_autoptr(GBytes) start = qn_residue_of(3, engine->modulus.p);
    return qn_power_load(&stage->power, g_bytes_get_data(start, NULL), stage->pm1_input.squarings,
                         saved, done, error);
}

static gboolean check(void *state, QnChecked *checked, GError **error)
{
    Stage *stage = state;
    if (!qn_power_check(state, checked, error))
        return FALSE;
    qn_progress_of_pm1(&stage->power.engine, 1, stage->pm1_input.bounds, stage->power.done,
                       stage->power.units);
    return TRUE;
}

static gboolean finish(QnPhaseContext *ctx, GBytes *saved, uint64_t done, QnOutcome *outcome,
                       GError **error)
{
    (void)done;
    const uint32_t p = qn_mersenne_params(ctx)->p;
    g_auto(QnPm1Input) pm1_input = {0};
    QnState state;
    if (!qn_pm1_input_read(ctx, &qn_stage1_phase, &pm1_input, error) ||
        !qn_state_split(saved, qn_mersenne(p), 1, 1, &state, error))
        return FALSE;
    g_autoptr(GBytes) x = g_bytes_new_static(state.residues, qn_residue_size(p));
    pm1_input.words = state.number;
    pm1_input.residue = pm1_input.pairs ? g_bytes_ref(x) : qn_residue_less_one(x, p);
    qn_pm1_input_write(&pm1_input, pm1_input.pairs ? &qn_stage2_phase : &qn_gcd_phase, outcome);
    return TRUE;
}

const QnPhase qn_stage1_phase = {
    .name = "stage 1",
    .unit = "iteration",
    .plan = plan,
    .open = open_stage,
    .load = load,
    .step = qn_power_step,
    .slack = qn_engine_slack,
    .check = check,
    .save = qn_power_save,
    .witness = qn_engine_witness,
    .prove = qn_engine_prove,
    .damage = qn_engine_damage,
    .close = close_stage,
    .finish = finish,
};
