/* verify_phase.c: verifies a proof, be it a file or the job's own.
 *
 * The claim is A^(2^span) = B. Each middle halves the span, and is a unit of work; then so is each
 * squaring of A that is left. A wrong verdict either way must not come from the device, so each
 * halving is done twice, and the squarings are under Gerbicz's check. The saved state is A and B.
 */
#include "base/error.h"
#include "workloads/mersenne/prp.h"

enum {
    A,
    B,
    CLAIM,
};

enum {
    VALUE,
    OTHER,
};

typedef struct {
    QnEngine engine;
    QnHandover handover;
    uint64_t done;
    GBytes *claim[CLAIM];
    QnDigest chain;
    gboolean spoil_next;
} Verifier;

/* A job that verifies a file has no handover, and only that proof. */
static gboolean find_proof(const QnPhaseContext *ctx, QnHandover *handover, GError **error)
{
    if (ctx->job->workload == &qn_prp_workload)
        return qn_handover_read(ctx, &qn_verify_phase, handover, error);
    handover->proof = qn_verify_proof(ctx->job);
    return TRUE;
}

static gboolean plan(QnPhaseContext *ctx, QnPlan *out, GError **error)
{
    g_auto(QnHandover) handover = {0};
    const QnProof *proof = &handover.proof;
    if (!find_proof(ctx, &handover, error))
        return FALSE;
    out->units = proof->power + qn_proof_span(proof->p, proof->power);
    out->first_unit = ctx->input ? proof->p + (UINT64_C(1) << (proof->power - 1)) : 0;
    return qn_engine_plan(ctx, 4 * (proof->power + 2), out, error);
}

static void close_verifier(void *state)
{
    Verifier *verifier = state;
    qn_engine_clear(&verifier->engine);
    qn_handover_clear(&verifier->handover);
    g_bytes_unref(verifier->claim[A]);
    g_bytes_unref(verifier->claim[B]);
    g_free(verifier);
}

static void *open_verifier(QnPhaseContext *ctx, GError **error)
{
    Verifier *verifier = g_new0(Verifier, 1);
    if (find_proof(ctx, &verifier->handover, error) &&
        qn_engine_open(&verifier->engine, ctx, error))
        return verifier;
    close_verifier(verifier);
    return NULL;
}

/* Zero stays zero, and fails every check. Such a proof is false, with nothing left to compute. */
static gboolean start_squaring(Verifier *verifier, GError **error)
{
    g_auto(QnInt) a;
    mpz_init(a);
    qn_residue_read(a, g_bytes_get_data(verifier->claim[A], NULL), verifier->engine.modulus.p);
    return mpz_sgn(a) == 0 || qn_engine_start(&verifier->engine, a, error);
}

static gboolean load(void *data, GBytes *saved, uint64_t done, GError **error)
{
    Verifier *verifier = data;
    const QnProof *proof = &verifier->handover.proof;
    const size_t size = qn_residue_size(proof->p);
    QnState state;
    if (done > 0 && !qn_state_split(saved, qn_mersenne(proof->p), CLAIM, CLAIM, &state, error))
        return FALSE;
    g_auto(QnInt) three;
    mpz_init_set_ui(three, 3);
    verifier->claim[A] =
        done ? g_bytes_new(state.residues, size) : qn_residue_bytes(three, proof->p);
    verifier->claim[B] = g_bytes_new(done ? state.residues + size : proof->values, size);
    verifier->done = done;
    if (done >= proof->power)
        return start_squaring(verifier, error);
    for (unsigned i = 0; i <= done; i++)
        qn_proof_hash(&verifier->chain, i == 0, qn_proof_value(proof, i), proof->p);
    return TRUE;
}

typedef struct {
    const void *base, *factor;
    uint64_t exponent;
    unsigned factor_squarings;
} Product;

static GBytes *multiply_out(Verifier *verifier, const Product *product, GError **error)
{
    QnEngine *engine = &verifier->engine;
    const gboolean spoil = verifier->spoil_next;
    verifier->spoil_next = FALSE;
    return qn_engine_put(engine, VALUE, product->base, error) &&
                   (!spoil || qn_ring_damage(engine->ring, VALUE, error)) &&
                   qn_ring_raise(engine->ring, VALUE, product->exponent, error) &&
                   qn_engine_put(engine, OTHER, product->factor, error) &&
                   qn_ring_square(engine->ring, OTHER, product->factor_squarings, error) &&
                   qn_ring_multiply(engine->ring, VALUE, OTHER, error)
               ? qn_engine_get(engine, VALUE, error)
               : NULL;
}

static gboolean halve(Verifier *verifier, GError **error)
{
    const QnProof *proof = &verifier->handover.proof;
    const unsigned level = (unsigned)verifier->done;
    const char *middle = qn_proof_value(proof, level + 1);
    const uint64_t h = qn_proof_hash(&verifier->chain, FALSE, middle, proof->p);
    const Product products[CLAIM] = {
        [A] = {g_bytes_get_data(verifier->claim[A], NULL), middle, h, 0},
        [B] = {middle, g_bytes_get_data(verifier->claim[B], NULL), h,
               qn_proof_span(proof->p, level) % 2},
    };
    for (int side = A; side < CLAIM; side++) {
        g_autoptr(GBytes) once = multiply_out(verifier, &products[side], error);
        g_autoptr(GBytes) twice = once ? multiply_out(verifier, &products[side], error) : NULL;
        if (!twice)
            return FALSE;
        if (!g_bytes_equal(once, twice))
            return qn_fail(error, QN_ERROR_CHECK, "a product came out in two ways");
        g_bytes_unref(verifier->claim[side]);
        verifier->claim[side] = g_steal_pointer(&once);
    }
    return ++verifier->done < proof->power || start_squaring(verifier, error);
}

static gboolean step(void *state, const QnStep *request, GError **error)
{
    Verifier *verifier = state;
    const uint64_t end = verifier->done + request->units;
    while (verifier->done < MIN(end, verifier->handover.proof.power)) {
        if (!halve(verifier, error))
            return FALSE;
    }
    const uint64_t times = end - verifier->done;
    verifier->done = end;
    /* The pace so far is that of the halvings, which take far longer. */
    QnStep squarings = *request;
    squarings.unit_s = 0;
    return !verifier->engine.chain || qn_engine_square(&verifier->engine, &squarings, times, error);
}

static gboolean check(void *state, QnChecked *checked, GError **error)
{
    Verifier *verifier = state;
    if (!qn_engine_check_health(&verifier->engine, checked, error))
        return FALSE;
    if (!verifier->engine.chain)
        return TRUE;
    GBytes *a = qn_engine_check(&verifier->engine, checked, error);
    if (!a)
        return FALSE;
    g_bytes_unref(verifier->claim[A]);
    verifier->claim[A] = a;
    return TRUE;
}

static GBytes *save(void *state)
{
    const Verifier *verifier = state;
    return qn_state_join(qn_engine_stamp(&verifier->engine), verifier->claim, CLAIM);
}

static gboolean damage(void *state, GError **error)
{
    Verifier *verifier = state;
    verifier->spoil_next = TRUE;
    return !verifier->engine.chain || qn_engine_damage(state, error);
}

/* A fault in the making passes; a kept residue that is wrong stays so, unless its level is left
 * out. */
static void make_again(const QnPhaseContext *ctx, QnHandover *handover, QnOutcome *outcome)
{
    if (++handover->failures == 1) {
        qn_log(ctx->rt, QN_LOG_WARNING, "%s: its proof does not verify; making it again",
               ctx->job->id);
    } else {
        handover->failures = 0;
        qn_log(ctx->rt, QN_LOG_WARNING,
               "%s: its proof still does not verify; lowering the proof's power to %u",
               ctx->job->id, --handover->proof.power);
    }
    outcome->goes_back = TRUE;
    qn_handover_pass(handover, &qn_build_phase, outcome);
}

/* Modulo a factor that a forger has made A a multiple of, any B would pass. */
static gboolean is_unit(const mpz_t a, uint32_t p)
{
    g_auto(QnInt) common;
    mpz_init(common);
    qn_mersenne_number(common, p);
    mpz_gcd(common, common, a);
    return mpz_cmp_ui(common, 1) == 0;
}

static gboolean finish(QnPhaseContext *ctx, GBytes *saved, uint64_t done, QnOutcome *outcome,
                       GError **error)
{
    (void)done;
    g_auto(QnHandover) handover = {0};
    const QnProof *proof = &handover.proof;
    QnState state;
    if (!find_proof(ctx, &handover, error) ||
        !qn_state_split(saved, qn_mersenne(proof->p), CLAIM, CLAIM, &state, error))
        return FALSE;
    g_auto(QnInt) a;
    mpz_init(a);
    const size_t size = qn_residue_size(proof->p);
    qn_residue_read(a, state.residues, proof->p);
    const gboolean valid =
        mpz_sgn(a) != 0 && memcmp(state.residues, state.residues + size, size) == 0;
    if (ctx->job->workload != &qn_prp_workload)
        return qn_verify_report(ctx, proof, valid && is_unit(a, proof->p), outcome, error);
    if (valid)
        return qn_handover_release(ctx, &handover, outcome, error);
    make_again(ctx, &handover, outcome);
    return TRUE;
}

const QnPhase qn_verify_phase = {
    .name = "verify",
    .unit = "verifying step",
    .plan = plan,
    .open = open_verifier,
    .load = load,
    .step = step,
    .slack = qn_engine_slack,
    .check = check,
    .save = save,
    .damage = damage,
    .close = close_verifier,
    .finish = finish,
};
