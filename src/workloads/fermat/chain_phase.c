/* chain_phase.c: the long power of a claim (claim.h). It runs a certificate, or verifies a proof.
 */
#include "base/files.h"
#include "workloads/fermat/claim.h"

static const char REMADE[] = "remade"; /* Set in the input once a proof has failed. */

static gboolean plan(QnPhaseContext *ctx, QnPlan *out, GError **error)
{
    const uint64_t before = qn_claim_first_unit(ctx);
    *out = (QnPlan){.units = qn_claim_span(ctx), .first_unit = before + (before > 0)};
    return qn_engine_plan(ctx, 4 * QN_GFN_STATE_RESIDUES, out, error);
}

static void *open_chain(QnPhaseContext *ctx, GError **error)
{
    return qn_power_open(ctx, sizeof(QnPower), error);
}

static const void *claimed(const QnGfnState *input, unsigned which)
{
    return qn_gfn_state_data(input, input->count - QN_CLAIM_RESIDUES + which);
}

static gboolean load(void *state, GBytes *saved, uint64_t done, GError **error)
{
    QnPower *power = state;
    const QnPhaseContext *ctx = power->engine.ctx;
    g_auto(QnGfnState) input = {0};
    if (!qn_claim_input(ctx, QN_CLAIM_RESIDUES, &input, error))
        return FALSE;
    qn_claim_power(ctx, &input, power->exponent);
    return qn_power_load(power, claimed(&input, QN_CLAIM_START), qn_claim_span(ctx), saved, done,
                         error);
}

/* The test's own residues have passed its check, so it is repeated only if making the proof again
 * fails too. */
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

static void report_verdict(const QnPhaseContext *ctx, const QnGfnProof *proof, gboolean valid,
                           json_t *result, uint32_t stamp, QnOutcome *outcome)
{
    json_object_set_new(result, "valid", json_boolean(valid));
    if (valid)
        qn_gfn_report_test(ctx, g_bytes_get_data(proof->values[0], NULL), json_incref(result),
                           stamp, outcome);
    else
        qn_gfn_report(ctx, "", "", json_incref(result), stamp, outcome);
    qn_outcome_judge_proof(outcome, qn_gfn_params(ctx)->stem, valid);
}

static gboolean finish(QnPhaseContext *ctx, GBytes *saved, uint64_t done, QnOutcome *outcome,
                       GError **error)
{
    (void)done;
    const QnModulus *number = qn_gfn_number(ctx);
    const QnGfnMode mode = qn_gfn_params(ctx)->mode;
    g_auto(QnGfnState) input = {0};
    QnState state;
    if (!qn_claim_input(ctx, QN_CLAIM_RESIDUES, &input, error) ||
        !qn_state_split(saved, *number, 1, 1, &state, error))
        return FALSE;
    if (mode == QN_GFN_RUN_CERT) {
        const QnHex64 key = qn_hex64(qn_gfn_hash64(number, state.residues));
        g_autofree char *keys = g_strconcat(", ckey = ", key.text, NULL);
        qn_gfn_report(ctx, "checked", keys, qn_json_pack("{ss}", "ckey", key.text), state.number,
                      outcome);
        return TRUE;
    }
    const void *v1 = claimed(&input, QN_CLAIM_V1);
    const gboolean valid = memcmp(v1, state.residues, qn_value_size(number)) == 0;
    g_autoptr(json_t) result =
        qn_json_pack("{ss}", "pkey", qn_hex64(qn_gfn_hash64(number, v1)).text);
    g_auto(QnGfnProof) proof;
    qn_claim_proof(ctx, &input, &proof);
    if (mode == QN_GFN_VERIFY)
        report_verdict(ctx, &proof, valid, result, state.number, outcome);
    else if (!valid)
        go_back(ctx, &input, outcome);
    else if (release(ctx, &proof, result, error))
        qn_gfn_report_test(ctx, qn_gfn_state_data(&input, 0), json_incref(result), state.number,
                           outcome);
    return !*error;
}

const QnPhase qn_gfn_chain_phase = {
    .name = "verify",
    .unit = "iteration",
    .plan = plan,
    .open = open_chain,
    .load = load,
    .step = qn_power_step,
    .slack = qn_engine_slack,
    .check = qn_power_check,
    .save = qn_power_save,
    .witness = qn_engine_witness,
    .prove = qn_engine_prove,
    .damage = qn_engine_damage,
    .close = qn_power_close,
    .finish = finish,
};
