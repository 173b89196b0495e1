/* keys_phase.c: folds a proof into its claim, or into a blinded certificate. That is a few hundred
 * multiplications in one unit, and its check is to do them again. */
#include "base/error.h"
#include "base/files.h"
#include "workloads/fermat/claim.h"

enum {
    VALUE,
    FACTOR,
};

/* The saved state has v1 and then the chain's start. For a certificate it has v1, v2 and the
 * expected answer. */
enum {
    CERT_VALUE = 1,
    CERT_ANSWER,
    CERT_RESIDUES,
};

/* A certificate's claim is the proof's with 2^shifted taken from P into v2, raised to `raised`,
 * times 2^added. */
static const char *const BLINDS[] = {"shifted", "raised", "added"};

typedef struct {
    QnEngine engine;
    QnGfnState input, state;
    mpz_t power;
} Keys;

static gboolean plan(QnPhaseContext *ctx, QnPlan *out, GError **error)
{
    *out = (QnPlan){.units = 1, .first_unit = qn_claim_first_unit(ctx)};
    return qn_engine_plan(ctx, 4 * QN_GFN_STATE_RESIDUES, out, error);
}

static void close_keys(void *state)
{
    Keys *keys = state;
    qn_engine_clear(&keys->engine);
    qn_gfn_state_clear(&keys->input);
    qn_gfn_state_clear(&keys->state);
    mpz_clear(keys->power);
    g_free(keys);
}

static void *open_keys(QnPhaseContext *ctx, GError **error)
{
    Keys *keys = g_new0(Keys, 1);
    mpz_init(keys->power);
    if (qn_claim_input(ctx, 0, &keys->input, error) && qn_engine_open(&keys->engine, ctx, error))
        return keys;
    close_keys(keys);
    return NULL;
}

static gboolean load(void *state, GBytes *saved, uint64_t done, GError **error)
{
    (void)saved, (void)done, (void)error;
    Keys *keys = state;
    const QnPhaseContext *ctx = keys->engine.ctx;
    qn_claim_power(ctx, &keys->input, keys->power);
    qn_gfn_state_set(&keys->state, "stamp", qn_engine_stamp(&keys->engine));
    const uint64_t shifted = g_random_int_range(2, 64);
    qn_gfn_state_set(&keys->state, BLINDS[0],
                     mpz_sizeinbase(keys->power, 2) > qn_claim_span(ctx) + 6 ? shifted : 0);
    qn_gfn_state_set(&keys->state, BLINDS[1], g_random_int_range(16, 256));
    qn_gfn_state_set(&keys->state, BLINDS[2], g_random_int_range(4, 65536));
    return TRUE;
}

static gboolean put(Keys *keys, unsigned reg, GBytes *residue, GError **error)
{
    return qn_engine_put(&keys->engine, reg, g_bytes_get_data(residue, NULL), error);
}

static gboolean take(Keys *keys, QnGfnState *out, GError **error)
{
    GBytes *residue = qn_engine_get(&keys->engine, VALUE, error);
    if (residue)
        qn_gfn_state_add(out, residue);
    return residue != NULL;
}

static gboolean times_power_of_two(QnRing *ring, const mpz_t exponent, GError **error)
{
    const size_t bits = mpz_sizeinbase(exponent, 2);
    return qn_ring_raise(ring, FACTOR, 0, error) &&
           qn_ring_square_by_bits(ring, FACTOR, exponent, (int64_t)bits, bits, error) &&
           qn_ring_multiply(ring, VALUE, FACTOR, error);
}

/* v1 is the product of each value to the power of its hash. v2 is built likewise from the inside
 * out. */
static gboolean fold(Keys *keys, gboolean is_v1, GError **error)
{
    QnRing *ring = keys->engine.ring;
    g_auto(QnGfnProof) proof;
    qn_claim_proof(keys->engine.ctx, &keys->input, &proof);
    gboolean ok = qn_ring_raise(ring, VALUE, 0, error);
    for (unsigned i = !is_v1; ok && i <= proof.depth; i++) {
        const uint32_t hash = qn_gfn_hash32(&proof.number, g_bytes_get_data(proof.values[i], NULL));
        ok = put(keys, FACTOR, proof.values[i], error) &&
             qn_ring_raise(ring, is_v1 ? FACTOR : VALUE, hash, error) &&
             qn_ring_multiply(ring, VALUE, FACTOR, error);
    }
    return ok;
}

static gboolean blind(Keys *keys, QnGfnState *out, GError **error)
{
    QnRing *ring = keys->engine.ring;
    const uint64_t raised = qn_gfn_state_get(&keys->state, BLINDS[1]);
    mpz_srcptr shifted = QN_MPZ_U64(qn_gfn_state_get(&keys->state, BLINDS[0]));
    mpz_srcptr added = QN_MPZ_U64(qn_gfn_state_get(&keys->state, BLINDS[2]));
    return times_power_of_two(ring, shifted, error) && qn_ring_raise(ring, VALUE, raised, error) &&
           take(keys, out, error) && put(keys, VALUE, out->residues[0], error) &&
           qn_ring_raise(ring, VALUE, raised, error) && times_power_of_two(ring, added, error) &&
           take(keys, out, error);
}

static gboolean work_out(Keys *keys, QnGfnState *out, GError **error)
{
    const QnPhaseContext *ctx = keys->engine.ctx;
    const QnGfnParams *params = qn_gfn_params(ctx);
    if (params->mode == QN_GFN_RUN_CERT
            ? !put(keys, VALUE, params->cert.value, error) || !take(keys, out, error)
            : !fold(keys, TRUE, error) || !take(keys, out, error) || !fold(keys, FALSE, error))
        return FALSE;
    if (params->mode == QN_GFN_MAKE_CERT)
        return blind(keys, out, error);
    g_auto(QnInt) head;
    mpz_init(head);
    mpz_fdiv_q_2exp(head, keys->power, qn_claim_span(ctx));
    return times_power_of_two(keys->engine.ring, head, error) && take(keys, out, error);
}

static gboolean step(void *state, const QnStep *request, GError **error)
{
    (void)request;
    return work_out(state, &((Keys *)state)->state, error);
}

static gboolean check(void *state, QnChecked *checked, GError **error)
{
    Keys *keys = state;
    g_auto(QnGfnState) again = {0};
    if (!work_out(keys, &again, error) || !qn_engine_check_health(&keys->engine, checked, error))
        return FALSE;
    for (unsigned i = 0; i < again.count; i++) {
        if (!g_bytes_equal(again.residues[i], keys->state.residues[i]))
            return qn_fail(error, QN_ERROR_CHECK, "the keys came out in two ways");
    }
    return TRUE;
}

static GBytes *save(void *state)
{
    return qn_gfn_state_seal(&((const Keys *)state)->state);
}

static gboolean damage(void *state, GError **error)
{
    Keys *keys = state;
    g_bytes_unref(keys->state.residues[--keys->state.count]);
    return qn_ring_damage(keys->engine.ring, VALUE, error) && take(keys, &keys->state, error);
}

static gboolean write_cert(QnPhaseContext *ctx, const QnGfnState *state, QnOutcome *outcome,
                           GError **error)
{
    const QnGfnParams *params = qn_gfn_params(ctx);
    const QnModulus *number = qn_gfn_number(ctx);
    g_auto(QnGfnCert) cert;
    qn_gfn_cert_init(&cert);
    cert.number = *number;
    cert.span = qn_claim_span(ctx);
    cert.value = g_bytes_ref(state->residues[CERT_VALUE]);
    g_auto(QnInt) shifted;
    mpz_init(shifted);
    mpz_mul_2exp(shifted, QN_MPZ_U64(qn_gfn_state_get(state, BLINDS[0])), cert.span);
    qn_gfn_proof_power(&params->proof, cert.power);
    mpz_sub(cert.power, cert.power, shifted);
    mpz_mul(cert.power, cert.power, QN_MPZ_U64(qn_gfn_state_get(state, BLINDS[1])));
    mpz_add(cert.power, cert.power, QN_MPZ_U64(qn_gfn_state_get(state, BLINDS[2])));
    g_autoptr(GBytes) file = qn_gfn_cert_encode(&cert);
    g_autofree char *path = qn_gfn_path(ctx->rt, params, ".cert");
    if (!qn_file_replace(ctx->rt, path, file, error))
        return FALSE;
    json_t *result = qn_json_pack(
        "{ss ss so}", "pkey", qn_hex64(qn_gfn_hash64(number, qn_gfn_state_data(state, 0))).text,
        "ckey", qn_hex64(qn_gfn_hash64(number, qn_gfn_state_data(state, CERT_ANSWER))).text, "cert",
        qn_json_text(path));
    qn_gfn_report_test(ctx, g_bytes_get_data(params->proof.values[0], NULL), result,
                       (uint32_t)qn_gfn_state_get(state, "stamp"), outcome);
    return TRUE;
}

static gboolean finish(QnPhaseContext *ctx, GBytes *saved, uint64_t done, QnOutcome *outcome,
                       GError **error)
{
    (void)done;
    const gboolean blinds = qn_gfn_params(ctx)->mode == QN_GFN_MAKE_CERT;
    g_auto(QnGfnState) input = {0};
    g_auto(QnGfnState) state = {0};
    if (!qn_claim_input(ctx, 0, &input, error) ||
        !qn_gfn_state_read(ctx, saved, blinds ? CERT_RESIDUES : QN_CLAIM_RESIDUES, &state, error))
        return FALSE;
    if (blinds)
        return write_cert(ctx, &state, outcome, error);
    for (unsigned i = 0; i < QN_CLAIM_RESIDUES; i++)
        qn_gfn_state_add(&input, g_bytes_ref(state.residues[i]));
    *outcome = (QnOutcome){.next = &qn_gfn_chain_phase, .output = qn_gfn_state_seal(&input)};
    return TRUE;
}

const QnPhase qn_gfn_keys_phase = {
    .name = "keys",
    .unit = "fold",
    .plan = plan,
    .open = open_keys,
    .load = load,
    .step = step,
    .check = check,
    .save = save,
    .damage = damage,
    .close = close_keys,
    .finish = finish,
};
