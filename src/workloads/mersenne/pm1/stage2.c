/* stage2.c: the product over the primes up to B2, as a phase for the loop. Meanwhile the host looks
 * for a factor from stage 1, if such a factor would end the job. */
#include <inttypes.h>

#include "base/error.h"
#include "workloads/mersenne/compat/progress.h"
#include "workloads/mersenne/pm1/pm1.h"
#include "workloads/mersenne/pm1/product.h"

/* The saved state. Its body is the product, and then each baby's count of blocks done. */
static const QnSealFormat FORMAT = {"P-1 product", 1};

enum {
    LEAST_BATCH = 4,
    /* Above this exponent, some factor of M is out of reach, so a product of 0 is a fault. */
    LARGEST_SMOOTH_EXPONENT = 2000,
};

typedef struct {
    QnEngine engine;
    QnPm1Input pm1_input;
    QnPairing *pairing;
    uint32_t batch;
    uint32_t *blocks_done;
    uint64_t done;
    QnPairProduct *product;
    json_t *found; /* Stage 1's factors, once they are known. */
    GBytes *residue;
} Stage;

QnSlots qn_stage2_slots(const QnPm1Input *pm1_input)
{
    const uint32_t useful = qn_useful_batch(pm1_input->span, pm1_input->b2_start,
                                            pm1_input->bounds.b2, pm1_input->pairs);
    return (QnSlots){QN_PRODUCT_OWN_SLOTS + MIN(LEAST_BATCH, useful),
                     QN_PRODUCT_OWN_SLOTS + useful};
}

static gboolean plan(QnPhaseContext *ctx, QnPlan *out, GError **error)
{
    g_auto(QnPm1Input) pm1_input = {0};
    if (!qn_pm1_input_read(ctx, &qn_stage2_phase, &pm1_input, error) ||
        !qn_engine_plan_slots(ctx, 8 + QN_RESIDUES_OF_A_GCD, qn_stage2_slots(&pm1_input), out,
                              error))
        return FALSE;
    out->units = pm1_input.pairs;
    out->first_unit = pm1_input.squarings;
    out->host_bytes += (pm1_input.bounds.b2 - pm1_input.b2_start) / 48; /* The pairing. */
    return TRUE;
}

static void close_stage(void *state)
{
    Stage *stage = state;
    qn_product_free(stage->product);
    qn_engine_clear(&stage->engine);
    qn_pm1_input_clear(&stage->pm1_input);
    qn_pairing_free(stage->pairing);
    json_decref(stage->found);
    g_bytes_unref(stage->residue);
    g_free(stage->blocks_done);
    g_free(stage);
}

static gboolean set_up(Stage *stage, QnPhaseContext *ctx, GError **error)
{
    const QnPm1Input *pm1_input = &stage->pm1_input;
    if (!qn_pm1_input_read(ctx, &qn_stage2_phase, &stage->pm1_input, error) ||
        !qn_engine_open_slots(&stage->engine, ctx, qn_stage2_slots(pm1_input), error) ||
        !qn_ring_test_slots(stage->engine.ring, error))
        return FALSE;
    stage->batch = stage->engine.slots - QN_PRODUCT_OWN_SLOTS;
    stage->pairing = qn_pairing_new(pm1_input->span, pm1_input->b2_start, pm1_input->bounds.b2);
    stage->blocks_done = g_new0(uint32_t, stage->pairing->n_babies);
    qn_log(ctx->rt, QN_LOG_INFO,
           "%s: stage 2, to B2 = %" PRIu64 ", with %u buffers for %u values, on %s", ctx->job->id,
           pm1_input->bounds.b2, stage->batch, stage->pairing->n_babies,
           qn_engine_describe(&stage->engine).text);
    return TRUE;
}

static void *open_stage(QnPhaseContext *ctx, GError **error)
{
    Stage *stage = g_new0(Stage, 1);
    if (set_up(stage, ctx, error))
        return stage;
    close_stage(stage);
    return NULL;
}

static gboolean unseal(GBytes *saved, uint32_t p, QnSealed *state, GError **error)
{
    return (saved && qn_unseal(&FORMAT, saved, state, NULL) &&
            g_bytes_get_size(state->body) > qn_residue_size(p)) ||
           qn_fail(error, QN_ERROR_DAMAGED, "the checkpoint lacks the product of stage 2");
}

static gboolean counts_agree(const Stage *stage)
{
    const QnPairing *pairing = stage->pairing;
    uint64_t pairs = 0;
    for (uint32_t baby = 0; baby < pairing->n_babies; baby++) {
        if (stage->blocks_done[baby] > (baby ? stage->blocks_done[baby - 1] : pairing->blocks))
            return FALSE;
        for (uint32_t block = 0; block < stage->blocks_done[baby]; block++)
            pairs += qn_pairing_has(pairing, block, baby) ? 1 : 0;
    }
    return pairs == stage->done && pairing->pairs == stage->pm1_input.pairs;
}

static gboolean restore(Stage *stage, GBytes *saved, mpz_t product, GError **error)
{
    const uint32_t p = stage->engine.modulus.p;
    const size_t bytes = stage->pairing->n_babies * sizeof *stage->blocks_done;
    g_auto(QnSealed) state = {0};
    if (!unseal(saved, p, &state, error))
        return FALSE;
    const char *body = g_bytes_get_data(state.body, NULL);
    qn_residue_read(product, body, p);
    if (g_bytes_get_size(state.body) == qn_residue_size(p) + bytes)
        memcpy(stage->blocks_done, body + qn_residue_size(p), bytes);
    stage->found = json_incref(json_object_get(state.header, "stage_1"));
    return TRUE;
}

static gboolean load(void *state, GBytes *saved, uint64_t done, GError **error)
{
    Stage *stage = state;
    const QnMersenneParams *params = stage->engine.ctx->job->params;
    g_autoptr(GBytes) start = qn_residue_less_one(stage->pm1_input.residue, params->p);
    g_auto(QnInt) x;
    g_auto(QnInt) product;
    mpz_inits(x, product, NULL);
    qn_residue_read(x, g_bytes_get_data(stage->pm1_input.residue, NULL), params->p);
    qn_residue_read(product, g_bytes_get_data(start, NULL), params->p);
    stage->done = done;
    if (done > 0 && !restore(stage, saved, product, error))
        return FALSE;
    if (!counts_agree(stage))
        return qn_fail(error, QN_ERROR_DAMAGED,
                       "the checkpoint is of another pairing of the primes");
    const uint64_t b1 = stage->pm1_input.bounds.b1;
    QnPhaseContext *ctx = stage->engine.ctx; /* The search outlasts a change of the grant. */
    ctx->free_phase_cache = (GDestroyNotify)qn_background_job_free;
    if (!stage->found && !params->pm1.exhaustive && !ctx->phase_cache)
        ctx->phase_cache = qn_factor_search_start(
            &(QnFactorSearch){params->p, {b1, b1}, params->factors, start, NULL});
    stage->product = qn_product_new(stage->engine.ring, stage->pairing, stage->batch,
                                    stage->blocks_done, x, product, error);
    return stage->product != NULL;
}

static gboolean step(void *state, const QnStep *request, GError **error)
{
    Stage *stage = state;
    stage->done += request->units;
    qn_engine_note_pace(&stage->engine, request);
    return qn_product_advance(stage->product, request->units, error);
}

static gboolean check_is_over(void *state)
{
    return qn_background_job_result(((const Stage *)state)->engine.ctx->phase_cache) != NULL;
}

/* If this search has failed, the gcd phase's search makes up for it. */
static void collect_search(Stage *stage, QnChecked *checked)
{
    const QnFactorSearch *search = qn_background_job_result(stage->engine.ctx->phase_cache);
    if (!search)
        return;
    stage->found = json_incref(search->found);
    qn_background_job_free(g_steal_pointer(&stage->engine.ctx->phase_cache));
    checked->is_enough = json_array_size(stage->found) > 0;
    if (stage->found && !checked->is_enough)
        qn_log(stage->engine.ctx->rt, QN_LOG_INFO, "%s: stage 1 has found no factor",
               stage->engine.ctx->job->id);
}

static gboolean check(void *state, QnChecked *checked, GError **error)
{
    Stage *stage = state;
    const uint32_t p = stage->engine.modulus.p;
    g_auto(QnInt) product;
    mpz_init(product);
    gboolean sound = FALSE;
    if (!qn_product_read(stage->product, product, &sound, error) ||
        !qn_engine_check_health(&stage->engine, checked, error))
        return FALSE;
    g_bytes_unref(stage->residue);
    stage->residue = qn_residue_bytes(product, p);
    if (!sound || (mpz_sgn(product) == 0 && p > LARGEST_SMOOTH_EXPONENT))
        return qn_fail(error, QN_ERROR_CHECK, "%s",
                       sound ? "the product of stage 2 was wiped" : "the audit of stage 2 failed");
    collect_search(stage, checked);
    qn_progress_of_pm1(&stage->engine, 2, stage->pm1_input.bounds, stage->done,
                       stage->pm1_input.pairs);
    return TRUE;
}

static GBytes *save(void *state)
{
    const Stage *stage = state;
    g_autoptr(json_t) header =
        qn_json_pack("{si sO*}", "words", qn_engine_stamp(&stage->engine), "stage_1", stage->found);
    g_autoptr(GBytes) counts = g_bytes_new_static(
        stage->blocks_done, stage->pairing->n_babies * sizeof *stage->blocks_done);
    return qn_seal(&FORMAT, header, (GBytes *[]){stage->residue, counts}, 2);
}

static gboolean damage(void *state, GError **error)
{
    const Stage *stage = state;
    return qn_product_damage(stage->product, stage->done, error);
}

static gboolean finish(QnPhaseContext *ctx, GBytes *saved, uint64_t done, QnOutcome *outcome,
                       GError **error)
{
    (void)done;
    const uint32_t p = qn_mersenne_params(ctx)->p;
    g_auto(QnPm1Input) pm1_input = {0};
    g_auto(QnSealed) state = {0};
    if (!qn_pm1_input_read(ctx, &qn_stage2_phase, &pm1_input, error) ||
        !unseal(saved, p, &state, error))
        return FALSE;
    pm1_input.words = (uint32_t)json_integer_value(json_object_get(state.header, "words"));
    const json_t *found = json_object_get(state.header, "stage_1");
    if (json_array_size(found) > 0) {
        pm1_input.bounds.b2 = pm1_input.bounds.b1;
        return qn_pm1_conclude(ctx, &pm1_input, found, outcome, error);
    }
    g_bytes_unref(pm1_input.residue);
    pm1_input.residue = g_bytes_new_from_bytes(state.body, 0, qn_residue_size(p));
    qn_pm1_input_write(&pm1_input, &qn_gcd_phase, outcome);
    return TRUE;
}

const QnPhase qn_stage2_phase = {
    .name = "stage 2",
    .unit = "multiplication",
    .plan = plan,
    .open = open_stage,
    .load = load,
    .step = step,
    .check = check,
    .check_is_over = check_is_over,
    .save = save,
    .damage = damage,
    .close = close_stage,
    .finish = finish,
};
