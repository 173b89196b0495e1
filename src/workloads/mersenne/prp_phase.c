/* prp_phase.c: p squarings of 3, as a phase for the loop. The saved state is the transform's length
 * and the residue. At the end it also has the residue before, if the residue type needs it. The
 * phase has an input only if an audit has sent the job back to it. */
#include "base/error.h"
#include "workloads/mersenne/compat/progress.h"
#include "workloads/mersenne/compat/prpll.h"
#include "workloads/mersenne/points.h"
#include "workloads/mersenne/prp.h"

enum {
    SPARE = 1, /* A register that is free between two checks. */
};

typedef struct {
    QnEngine engine;
    QnPoints *points;
    uint64_t done;
    GBytes *before_last;
    GBytes *saved;
} Test;

static gboolean needs_before_last(const QnPhaseContext *ctx)
{
    return qn_residue_is_of_half_power(qn_mersenne_params(ctx)->residue_type);
}

static gboolean plan(QnPhaseContext *ctx, QnPlan *out, GError **error)
{
    const QnMersenneParams *params = ctx->job->params;
    *out = (QnPlan){.units = params->p, .pause_at = params->iterations};
    return qn_engine_plan(ctx, 2, out, error);
}

static void close_test(void *state)
{
    Test *test = state;
    qn_points_free(test->points);
    qn_engine_clear(&test->engine);
    g_bytes_unref(test->before_last);
    g_bytes_unref(test->saved);
    g_free(test);
}

static void *open_test(QnPhaseContext *ctx, GError **error)
{
    Test *test = g_new0(Test, 1);
    if (qn_engine_open(&test->engine, ctx, error))
        return test;
    close_test(test);
    return NULL;
}

/* PRPLL stores the check's product, from which the residue follows, and the residue's low bits. */
static GBytes *check_prpll(const QnEngine *engine, const QnOwlSave *save, GError **error)
{
    g_auto(QnInt) product;
    g_auto(QnInt) x;
    mpz_inits(product, x, NULL);
    qn_residue_read(product, g_bytes_get_data(save->residue, NULL), engine->modulus.p);
    gboolean agree = mpz_sgn(product) == 0;
    if (!agree && !qn_gerbicz_recover(engine->ring, product, save->block, x, &agree, error))
        return NULL;
    g_autoptr(GBytes) residue = qn_residue_bytes(x, engine->modulus.p);
    if (!agree)
        qn_error_set(error, QN_ERROR_CHECK,
                     "the Gerbicz check failed on another program's checkpoint");
    else if (mpz_sgn(x) == 0 || mpz_getlimbn(x, 0) != save->res64)
        qn_error_set(error, QN_ERROR_DAMAGED, "it fails the Gerbicz check");
    return *error ? NULL : g_steal_pointer(&residue);
}

/* After an audit, the other program's checkpoint may be the very one that was wrong. */
static gboolean adopt(void *state, uint64_t last, uint64_t *done, GBytes **saved, GError **error)
{
    const QnEngine *engine = state;
    return engine->ctx->input ||
           qn_owl_take_over(engine, "PRP", check_prpll, MIN(last, engine->modulus.p - 1), done,
                            saved, error);
}

static gboolean split_state(const QnPhaseContext *ctx, GBytes *saved, uint64_t done, QnState *state,
                            GError **error)
{
    const uint32_t p = qn_mersenne_params(ctx)->p;
    const size_t count = done == p && needs_before_last(ctx) ? 2 : 1;
    return qn_state_split(saved, qn_mersenne(p), count, count, state, error);
}

static gboolean load(void *state, GBytes *saved, uint64_t done, GError **error)
{
    Test *test = state;
    const uint32_t p = test->engine.modulus.p;
    g_auto(QnInt) x;
    mpz_init_set_ui(x, 3);
    QnState split;
    if (done > 0 && !split_state(test->engine.ctx, saved, done, &split, error))
        return FALSE;
    if (done > 0)
        qn_residue_read(x, split.residues, p);
    test->done = done;
    test->before_last = done == p - 1 ? qn_residue_bytes(x, p) : NULL;
    test->points = qn_points_new(test->engine.ctx, done);
    return qn_engine_start(&test->engine, x, error);
}

static GBytes *peek(Test *test, GError **error)
{
    g_auto(QnInt) x;
    mpz_init(x);
    return qn_gerbicz_peek(test->engine.chain, x, error)
               ? qn_residue_bytes(x, test->engine.modulus.p)
               : NULL;
}

/* A point is not checked yet when it is kept. If the check fails, the repeated work rewrites it. */
static gboolean step(void *state, const QnStep *request, GError **error)
{
    Test *test = state;
    const uint64_t wanted = needs_before_last(test->engine.ctx) ? test->engine.modulus.p - 1 : 0;
    for (const uint64_t end = test->done + request->units; test->done < end;) {
        const uint64_t point = qn_points_next(test->points, test->done);
        const uint64_t until = MIN(MIN(end, point), wanted > test->done ? wanted : end);
        if (!qn_engine_square(&test->engine, request, until - test->done, error))
            return FALSE;
        test->done = until;
        if (until != point && until != wanted)
            continue;
        g_autoptr(GBytes) residue = peek(test, error);
        if (!residue)
            return FALSE;
        if (until == point && !qn_points_keep(test->points, (uint32_t)point, residue, error))
            return FALSE;
        if (until == wanted)
            test->before_last = g_bytes_ref(residue);
    }
    return TRUE;
}

static gboolean check(void *state, QnChecked *checked, GError **error)
{
    Test *test = state;
    g_autoptr(GBytes) residue = qn_engine_check(&test->engine, checked, error);
    if (!residue || !qn_points_flush(test->points, error))
        return FALSE;
    qn_progress_of_test(&test->engine, "PRP", test->done, residue);
    const gboolean both =
        test->done == test->engine.modulus.p && needs_before_last(test->engine.ctx);
    test->saved = qn_state_join(qn_engine_stamp(&test->engine),
                                (GBytes *[]){residue, test->before_last}, both ? 2 : 1);
    return TRUE;
}

static GBytes *save(void *state)
{
    return g_steal_pointer(&((Test *)state)->saved);
}

/* The residue before the last is proven by its square. Like a witness, it is unsound only if it
 * fails in the same way twice. */
static gboolean prove(void *data, GBytes *saved, GBytes *witness, uint64_t done, GError **error)
{
    QnEngine *engine = data;
    const size_t size = qn_residue_size(engine->modulus.p);
    QnState state;
    if (!split_state(engine->ctx, saved, done, &state, error) ||
        !qn_engine_prove(engine, saved, witness, done, error))
        return FALSE;
    g_autoptr(GBytes) first = NULL;
    while (state.count == 2) {
        g_autoptr(GBytes) square = qn_engine_put(engine, SPARE, state.residues + size, error) &&
                                           qn_ring_square(engine->ring, SPARE, 1, error)
                                       ? qn_engine_get(engine, SPARE, error)
                                       : NULL;
        if (!square || memcmp(g_bytes_get_data(square, NULL), state.residues, size) == 0)
            return square != NULL;
        if (first)
            return qn_fail(error, g_bytes_equal(first, square) ? QN_ERROR_DAMAGED : QN_ERROR_CHECK,
                           "the last residue is not the square of the one before");
        first = g_steal_pointer(&square);
    }
    return TRUE;
}

static gboolean finish(QnPhaseContext *ctx, GBytes *saved, uint64_t done, QnOutcome *outcome,
                       GError **error)
{
    const QnMersenneParams *params = ctx->job->params;
    const uint32_t p = params->p;
    QnState state;
    if (!split_state(ctx, saved, done, &state, error))
        return FALSE;
    if (params->iterations) {
        g_auto(QnInt) x;
        mpz_init(x);
        qn_residue_read(x, state.residues, p);
        qn_result_paused(p, done, x, state.number, outcome);
        return TRUE;
    }
    qn_progress_remove(ctx);
    QnOutcome verdict = {0};
    if (!qn_prp_verdict(ctx, state.residues, state.residues + qn_residue_size(p), &verdict, error))
        return FALSE;
    g_autoptr(json_t) result = verdict.result;
    g_autofree char *summary = verdict.summary;
    json_object_set_new(result, "errors",
                        qn_json_pack("{sI}", "gerbicz", (json_int_t)ctx->failed_checks));
    const QnProofInput proof_input = {.result = result,
                                      .summary = summary,
                                      .words = state.number,
                                      .proof = {p, qn_points_power(ctx, done), state.residues}};
    if (proof_input.proof.power > 0)
        qn_log(ctx->rt, QN_LOG_INFO, "%s: %s; making its proof", ctx->job->id, summary);
    qn_proof_input_write(&proof_input, &qn_build_phase, outcome);
    return TRUE;
}

const QnPhase qn_prp_phase = {
    .name = "prp",
    .unit = "iteration",
    .plan = plan,
    .open = open_test,
    .adopt = adopt,
    .load = load,
    .step = step,
    .slack = qn_engine_slack,
    .check = check,
    .save = save,
    .witness = qn_engine_witness,
    .prove = prove,
    .damage = qn_engine_damage,
    .close = close_test,
    .finish = finish,
};
