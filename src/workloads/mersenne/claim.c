#include "workloads/mersenne/claim.h"

#include "base/error.h"

enum {
    VALUE,
    OTHER,
};

void qn_proof_claim_close(void *state)
{
    QnProofClaim *claim = state;
    qn_engine_clear(&claim->engine);
    qn_proof_input_clear(&claim->proof_input);
    g_bytes_unref(claim->sides[QN_SIDE_A]);
    g_bytes_unref(claim->sides[QN_SIDE_B]);
    g_free(claim);
}

void *qn_proof_claim_open(QnPhaseContext *ctx, GError **error)
{
    QnProofClaim *claim = g_new0(QnProofClaim, 1);
    if (qn_engine_open(&claim->engine, ctx, error))
        return claim;
    qn_proof_claim_close(claim);
    return NULL;
}

/* Zero stays zero and fails every check, so a claim with A = 0 is false without any squaring. */
static gboolean start_squaring(QnProofClaim *claim, GError **error)
{
    g_auto(QnInt) a;
    mpz_init(a);
    qn_residue_read(a, g_bytes_get_data(claim->sides[QN_SIDE_A], NULL), claim->engine.modulus.p);
    return mpz_sgn(a) == 0 || qn_engine_start(&claim->engine, a, error);
}

gboolean qn_proof_claim_load(QnProofClaim *claim, const void *const first[QN_SIDES], GBytes *saved,
                             uint64_t done, GError **error)
{
    const size_t size = qn_residue_size(claim->engine.modulus.p);
    QnState state;
    if (done > 0 &&
        !qn_state_split(saved, claim->engine.modulus, QN_SIDES, QN_SIDES, &state, error))
        return FALSE;
    for (QnSide side = 0; side < QN_SIDES; side++)
        claim->sides[side] = g_bytes_new(done ? state.residues + side * size : first[side], size);
    claim->done = done;
    return done < claim->folds || start_squaring(claim, error);
}

static GBytes *multiply_out(QnProofClaim *claim, const QnFoldProduct *product, GError **error)
{
    QnEngine *engine = &claim->engine;
    const gboolean spoil = claim->spoil_next;
    claim->spoil_next = FALSE;
    return qn_engine_put(engine, VALUE, product->base, error) &&
                   (!spoil || qn_ring_damage(engine->ring, VALUE, error)) &&
                   qn_ring_raise(engine->ring, VALUE, product->exponent, error) &&
                   qn_engine_put(engine, OTHER, product->factor, error) &&
                   qn_ring_square(engine->ring, OTHER, product->factor_squarings, error) &&
                   qn_ring_multiply(engine->ring, VALUE, OTHER, error)
               ? qn_engine_get(engine, VALUE, error)
               : NULL;
}

gboolean qn_proof_claim_fold(QnProofClaim *claim, const QnFoldProduct products[QN_SIDES],
                             GError **error)
{
    for (QnSide side = 0; side < QN_SIDES; side++) {
        g_autoptr(GBytes) once = multiply_out(claim, &products[side], error);
        g_autoptr(GBytes) twice = once ? multiply_out(claim, &products[side], error) : NULL;
        if (!twice)
            return FALSE;
        if (!g_bytes_equal(once, twice))
            return qn_fail(error, QN_ERROR_CHECK, "a product came out in two ways");
        g_bytes_unref(claim->sides[side]);
        claim->sides[side] = g_steal_pointer(&once);
    }
    return TRUE;
}

gboolean qn_proof_claim_step(void *state, const QnStep *request, GError **error)
{
    QnProofClaim *claim = state;
    const uint64_t end = claim->done + request->units;
    while (claim->done < MIN(end, claim->folds)) {
        if (!claim->fold(claim, error) ||
            (++claim->done == claim->folds && !start_squaring(claim, error)))
            return FALSE;
    }
    const uint64_t times = end - claim->done;
    claim->done = end;
    /* The pace so far was measured on folds, which take far longer than squarings. */
    QnStep squarings = *request;
    squarings.unit_s = 0;
    return !claim->engine.chain || qn_engine_square(&claim->engine, &squarings, times, error);
}

gboolean qn_proof_claim_check(void *state, QnChecked *checked, GError **error)
{
    QnProofClaim *claim = state;
    if (!qn_engine_check_health(&claim->engine, checked, error))
        return FALSE;
    if (!claim->engine.chain)
        return TRUE;
    GBytes *a = qn_engine_check(&claim->engine, checked, error);
    if (!a)
        return FALSE;
    g_bytes_unref(claim->sides[QN_SIDE_A]);
    claim->sides[QN_SIDE_A] = a;
    return TRUE;
}

GBytes *qn_proof_claim_save(void *state)
{
    const QnProofClaim *claim = state;
    return qn_state_join(qn_engine_stamp(&claim->engine), claim->sides, QN_SIDES);
}

gboolean qn_proof_claim_damage(void *state, GError **error)
{
    QnProofClaim *claim = state;
    claim->spoil_next = TRUE;
    return !claim->engine.chain || qn_engine_damage(state, error);
}

gboolean qn_proof_claim_judge(GBytes *saved, uint32_t p, gboolean *holds, const char **power,
                              GError **error)
{
    QnState state;
    if (!qn_state_split(saved, qn_mersenne(p), QN_SIDES, QN_SIDES, &state, error))
        return FALSE;
    g_auto(QnInt) a;
    mpz_init(a);
    qn_residue_read(a, state.residues, p);
    const size_t size = qn_residue_size(p);
    *holds = mpz_sgn(a) != 0 && memcmp(state.residues, state.residues + size, size) == 0;
    *power = state.residues;
    return TRUE;
}
