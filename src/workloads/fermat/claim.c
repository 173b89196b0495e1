/* claim.c: the two phases that work on a finished proof or on a certificate.
 *
 * A proof comes down to the claim that v2^(2^span) 2^P is v1, and a certificate asks for the same
 * power. The keys phase folds a proof into its claim, or into a blinded certificate. It takes a few
 * hundred multiplications in one unit, and its check is to do them again. The chain phase then
 * works out the long power. If the job has made the proof, the input of both phases starts with the
 * proof's values. */
#include "base/error.h"
#include "base/files.h"
#include "workloads/fermat/fermat.h"

static const char REMADE[] = "remade"; /* Set in the input once a proof has failed. */

enum {
    VALUE,
    FACTOR,
};

/* The residues that the keys phase saves. The first two then end the input of the chain phase. */
enum {
    V1,    /* Its hash is the proof's key. */
    START, /* v2 times the part of 2^P that lies above the span. */
    CLAIM_RESIDUES,
    CERT_VALUE = START, /* A certificate has the blinded v2 here, and then the expected answer. */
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

static gboolean is_own(const QnPhaseContext *ctx)
{
    return qn_gfn_params(ctx)->mode == QN_GFN_TEST_AND_PROVE;
}

/* Reads the phase's input, which has `more` residues beyond the values of any proof. */
static gboolean read_input(const QnPhaseContext *ctx, unsigned more, QnGfnState *input,
                           GError **error)
{
    return qn_gfn_state_read(ctx, ctx->input, more + (is_own(ctx) ? QN_GFN_DEPTH + 1 : 0), input,
                             error);
}

static QnGfnProof proof_of(const QnPhaseContext *ctx, const QnGfnState *input)
{
    QnGfnProof own = {*qn_gfn_number(ctx), QN_GFN_DEPTH, {NULL}};
    for (unsigned i = 0; is_own(ctx) && i <= own.depth; i++)
        own.values[i] = qn_gfn_state_data(input, i);
    return is_own(ctx) ? own : qn_gfn_params(ctx)->proof;
}

static uint64_t span_of(const QnPhaseContext *ctx)
{
    const QnGfnParams *params = qn_gfn_params(ctx);
    if (params->mode == QN_GFN_RUN_CERT)
        return params->cert.span;
    return qn_gfn_span(qn_gfn_number(ctx), is_own(ctx) ? QN_GFN_DEPTH : params->proof.depth);
}

static void get_power(const QnPhaseContext *ctx, const QnGfnState *input, mpz_t power)
{
    const QnGfnProof proof = proof_of(ctx, input);
    if (qn_gfn_params(ctx)->mode == QN_GFN_RUN_CERT)
        mpz_set(power, qn_gfn_params(ctx)->cert.power);
    else
        qn_gfn_proof_power(&proof, power);
}

/* The keys phase */

static gboolean plan_keys(QnPhaseContext *ctx, QnPlan *out, GError **error)
{
    out->units = 1;
    out->first_unit = is_own(ctx) ? qn_gfn_bits(qn_gfn_number(ctx)) + QN_GFN_DEPTH : 0;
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
    if (read_input(ctx, 0, &keys->input, error) && qn_engine_open(&keys->engine, ctx, error))
        return keys;
    close_keys(keys);
    return NULL;
}

static gboolean load_keys(void *state, GBytes *saved, uint64_t done, GError **error)
{
    (void)saved, (void)done, (void)error;
    Keys *keys = state;
    const QnPhaseContext *ctx = keys->engine.ctx;
    get_power(ctx, &keys->input, keys->power);
    qn_gfn_state_set(&keys->state, "stamp", qn_engine_stamp(&keys->engine));
    const uint64_t shifted = g_random_int_range(2, 64);
    qn_gfn_state_set(&keys->state, BLINDS[0],
                     mpz_sizeinbase(keys->power, 2) > span_of(ctx) + 6 ? shifted : 0);
    qn_gfn_state_set(&keys->state, BLINDS[1], g_random_int_range(16, 256));
    qn_gfn_state_set(&keys->state, BLINDS[2], g_random_int_range(4, 65536));
    return TRUE;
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

/* v1 is the product of each value to the power of its hash. For v2, the product so far is raised to
 * a middle's hash, and then multiplied by the middle. */
static gboolean fold(Keys *keys, gboolean is_v1, GError **error)
{
    QnRing *ring = keys->engine.ring;
    const QnGfnProof proof = proof_of(keys->engine.ctx, &keys->input);
    gboolean ok = qn_ring_raise(ring, VALUE, 0, error);
    for (unsigned i = is_v1 ? 0 : 1; ok && i <= proof.depth; i++) {
        const uint32_t hash = qn_gfn_hash32(&proof.number, proof.values[i]);
        ok = qn_engine_put(&keys->engine, FACTOR, proof.values[i], error) &&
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
           take(keys, out, error) &&
           qn_engine_put(&keys->engine, VALUE, qn_gfn_state_data(out, V1), error) &&
           qn_ring_raise(ring, VALUE, raised, error) && times_power_of_two(ring, added, error) &&
           take(keys, out, error);
}

static gboolean work_out(Keys *keys, QnGfnState *out, GError **error)
{
    const QnPhaseContext *ctx = keys->engine.ctx;
    const QnGfnParams *params = qn_gfn_params(ctx);
    if (params->mode == QN_GFN_RUN_CERT
            ? !qn_engine_put(&keys->engine, VALUE, params->cert.value, error) ||
                  !take(keys, out, error)
            : !fold(keys, TRUE, error) || !take(keys, out, error) || !fold(keys, FALSE, error))
        return FALSE;
    if (params->mode == QN_GFN_MAKE_CERT)
        return blind(keys, out, error);
    g_auto(QnInt) head;
    mpz_init(head);
    mpz_fdiv_q_2exp(head, keys->power, span_of(ctx));
    return times_power_of_two(keys->engine.ring, head, error) && take(keys, out, error);
}

static gboolean step_keys(void *state, const QnStep *request, GError **error)
{
    (void)request;
    return work_out(state, &((Keys *)state)->state, error);
}

static gboolean check_keys(void *state, QnChecked *checked, GError **error)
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

static GBytes *save_keys(void *state)
{
    return qn_gfn_state_seal(&((const Keys *)state)->state);
}

static gboolean damage_keys(void *state, GError **error)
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
    QnGfnCert cert = {
        .number = *number, .span = span_of(ctx), .value = qn_gfn_state_data(state, CERT_VALUE)};
    g_auto(QnInt) shifted;
    mpz_inits(shifted, cert.power, NULL);
    mpz_mul_2exp(shifted, QN_MPZ_U64(qn_gfn_state_get(state, BLINDS[0])), cert.span);
    qn_gfn_proof_power(&params->proof, cert.power);
    mpz_sub(cert.power, cert.power, shifted);
    mpz_mul(cert.power, cert.power, QN_MPZ_U64(qn_gfn_state_get(state, BLINDS[1])));
    mpz_add(cert.power, cert.power, QN_MPZ_U64(qn_gfn_state_get(state, BLINDS[2])));
    g_autoptr(GBytes) file = qn_gfn_cert_encode(&cert);
    mpz_clear(cert.power);
    g_autofree char *path = qn_gfn_path(ctx->rt, params, ".cert");
    if (!qn_file_replace(ctx->rt, path, file, error))
        return FALSE;
    json_t *result = qn_json_pack(
        "{ss ss so}", "pkey", qn_hex64(qn_gfn_hash64(number, qn_gfn_state_data(state, V1))).text,
        "ckey", qn_hex64(qn_gfn_hash64(number, qn_gfn_state_data(state, CERT_ANSWER))).text, "cert",
        qn_json_text(path));
    qn_gfn_report_test(ctx, params->proof.values[0], result,
                       (uint32_t)qn_gfn_state_get(state, "stamp"), outcome);
    return TRUE;
}

static gboolean finish_keys(QnPhaseContext *ctx, GBytes *saved, uint64_t done, QnOutcome *outcome,
                            GError **error)
{
    (void)done;
    const gboolean blinds = qn_gfn_params(ctx)->mode == QN_GFN_MAKE_CERT;
    g_auto(QnGfnState) input = {0};
    g_auto(QnGfnState) state = {0};
    if (!read_input(ctx, 0, &input, error) ||
        !qn_gfn_state_read(ctx, saved, blinds ? CERT_RESIDUES : CLAIM_RESIDUES, &state, error))
        return FALSE;
    if (blinds)
        return write_cert(ctx, &state, outcome, error);
    for (unsigned i = 0; i < CLAIM_RESIDUES; i++)
        qn_gfn_state_add(&input, g_bytes_ref(state.residues[i]));
    *outcome = (QnOutcome){.next = &qn_gfn_chain_phase, .output = qn_gfn_state_seal(&input)};
    return TRUE;
}

const QnPhase qn_gfn_keys_phase = {
    .name = "keys",
    .unit = "fold",
    .plan = plan_keys,
    .open = open_keys,
    .load = load_keys,
    .step = step_keys,
    .check = check_keys,
    .save = save_keys,
    .damage = damage_keys,
    .close = close_keys,
    .finish = finish_keys,
};

/* The chain phase */

static gboolean plan_chain(QnPhaseContext *ctx, QnPlan *out, GError **error)
{
    out->units = span_of(ctx);
    out->first_unit = is_own(ctx) ? qn_gfn_bits(qn_gfn_number(ctx)) + QN_GFN_DEPTH + 1 : 0;
    return qn_engine_plan(ctx, 4 * QN_GFN_STATE_RESIDUES, out, error);
}

static void *open_chain(QnPhaseContext *ctx, GError **error)
{
    return qn_power_open(ctx, sizeof(QnPower), error);
}

static const void *claimed(const QnGfnState *input, unsigned which)
{
    return qn_gfn_state_data(input, input->count - CLAIM_RESIDUES + which);
}

static gboolean load_chain(void *state, GBytes *saved, uint64_t done, GError **error)
{
    QnPower *power = state;
    const QnPhaseContext *ctx = power->engine.ctx;
    g_auto(QnGfnState) input = {0};
    if (!read_input(ctx, CLAIM_RESIDUES, &input, error))
        return FALSE;
    get_power(ctx, &input, power->exponent);
    return qn_power_load(power, claimed(&input, START), span_of(ctx), saved, done, error);
}

/* The test's residues have passed their check, so the test is repeated only if a second proof fails
 * too. */
static void go_back(const QnPhaseContext *ctx, const QnGfnState *input, QnOutcome *outcome)
{
    const gboolean again = qn_gfn_state_get(input, REMADE) > 0;
    qn_log(ctx->rt, QN_LOG_WARNING, "%s: its proof is not valid; %s", ctx->job->id,
           again ? "repeating the test" : "making it again");
    if (again) {
        qn_gfn_repeat_test(0, outcome);
        return;
    }
    g_auto(QnGfnState) gfn_state = {0};
    qn_gfn_state_add(&gfn_state, g_bytes_ref(input->residues[0]));
    qn_gfn_state_set(&gfn_state, REMADE, 1);
    *outcome = (QnOutcome){
        .next = &qn_gfn_middles_phase, .output = qn_gfn_state_seal(&gfn_state), .goes_back = TRUE};
}

static gboolean release(const QnPhaseContext *ctx, const QnGfnProof *proof, json_t *result,
                        GError **error)
{
    g_autoptr(GBytes) file = qn_gfn_proof_encode(proof);
    g_autofree char *path = qn_gfn_path(ctx->rt, qn_gfn_params(ctx), ".proof");
    if (!qn_file_replace(ctx->rt, path, file, error))
        return FALSE;
    qn_log(ctx->rt, QN_LOG_INFO, "%s: its proof is verified, and in %s", ctx->job->id, path);
    json_object_set_new(result, "proof", qn_json_text(path));
    return TRUE;
}

static gboolean finish_chain(QnPhaseContext *ctx, GBytes *saved, uint64_t done, QnOutcome *outcome,
                             GError **error)
{
    (void)done;
    const QnModulus *number = qn_gfn_number(ctx);
    const QnGfnMode mode = qn_gfn_params(ctx)->mode;
    g_auto(QnGfnState) input = {0};
    QnState state;
    if (!read_input(ctx, CLAIM_RESIDUES, &input, error) ||
        !qn_state_split(saved, *number, 1, 1, &state, error))
        return FALSE;
    if (mode == QN_GFN_RUN_CERT) {
        const QnHex64 key = qn_hex64(qn_gfn_hash64(number, state.residues));
        g_autofree char *keys = g_strconcat(", ckey = ", key.text, NULL);
        qn_gfn_report(ctx, "checked", keys, qn_json_pack("{ss}", "ckey", key.text), state.number,
                      outcome);
        return TRUE;
    }
    const void *v1 = claimed(&input, V1);
    const gboolean valid = memcmp(v1, state.residues, qn_value_size(number)) == 0;
    g_autoptr(json_t) result =
        qn_json_pack("{ss}", "pkey", qn_hex64(qn_gfn_hash64(number, v1)).text);
    const QnGfnProof proof = proof_of(ctx, &input);
    if (mode == QN_GFN_VERIFY) {
        json_object_set_new(result, "valid", json_boolean(valid));
        if (valid)
            qn_gfn_report_test(ctx, proof.values[0], json_incref(result), state.number, outcome);
        else
            qn_gfn_report(ctx, "", "", json_incref(result), state.number, outcome);
        qn_outcome_judge_proof(outcome, qn_gfn_params(ctx)->stem, valid);
    } else if (!valid) {
        go_back(ctx, &input, outcome);
    } else if (release(ctx, &proof, result, error)) {
        qn_gfn_report_test(ctx, proof.values[0], json_incref(result), state.number, outcome);
    }
    return !*error;
}

const QnPhase qn_gfn_chain_phase = {
    .name = "verify",
    .unit = "iteration",
    .plan = plan_chain,
    .open = open_chain,
    .load = load_chain,
    .step = qn_power_step,
    .slack = qn_engine_slack,
    .check = qn_power_check,
    .save = qn_power_save,
    .witness = qn_engine_witness,
    .prove = qn_engine_prove,
    .damage = qn_engine_damage,
    .close = qn_power_close,
    .finish = finish_chain,
};
