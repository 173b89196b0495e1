/* verify_phase.c: verifies a proof, be it a file or the job's own. The claim starts as
 * 3^(2^p) = B, and each middle is a fold that halves its span. */
#include "base/error.h"
#include "workloads/mersenne/claim.h"

static gboolean is_own(const QnPhaseContext *ctx)
{
    return ctx->job->workload == &qn_prp_workload;
}

/* A job that verifies a file has no handover, and only that proof. */
static gboolean find_proof(const QnPhaseContext *ctx, QnProofInput *proof_input, GError **error)
{
    if (is_own(ctx))
        return qn_proof_input_read(ctx, &qn_verify_phase, proof_input, error);
    proof_input->proof = qn_verify_proof(ctx->job);
    return TRUE;
}

static gboolean plan(QnPhaseContext *ctx, QnPlan *out, GError **error)
{
    g_auto(QnProofInput) proof_input = {0};
    const QnProof *proof = &proof_input.proof;
    if (!find_proof(ctx, &proof_input, error))
        return FALSE;
    out->units = proof->power + qn_proof_span(proof->p, proof->power);
    out->first_unit = is_own(ctx) ? proof->p + (UINT64_C(1) << (proof->power - 1)) : 0;
    return qn_engine_plan(ctx, 4 * (proof->power + 2), out, error);
}

static gboolean halve(QnProofClaim *claim, GError **error)
{
    const QnProof *proof = &claim->proof_input.proof;
    const unsigned level = (unsigned)claim->done;
    const char *middle = qn_proof_value(proof, level + 1);
    const uint64_t h = qn_proof_hash(&claim->chain, FALSE, middle, proof->p);
    const QnFoldProduct products[QN_SIDES] = {
        [QN_SIDE_A] = {g_bytes_get_data(claim->sides[QN_SIDE_A], NULL), middle, h, 0},
        [QN_SIDE_B] = {middle, g_bytes_get_data(claim->sides[QN_SIDE_B], NULL), h,
                       qn_proof_span(proof->p, level) % 2},
    };
    return qn_proof_claim_fold(claim, products, error);
}

static gboolean load(void *state, GBytes *saved, uint64_t done, GError **error)
{
    QnProofClaim *claim = state;
    const QnProof *proof = &claim->proof_input.proof;
    if (!find_proof(claim->engine.ctx, &claim->proof_input, error))
        return FALSE;
    claim->fold = halve;
    claim->folds = proof->power;
    for (unsigned i = 0; done < proof->power && i <= done; i++)
        qn_proof_hash(&claim->chain, i == 0, qn_proof_value(proof, i), proof->p);
    g_autoptr(GBytes) three = qn_residue_of(3, proof->p);
    const void *const first[QN_SIDES] = {g_bytes_get_data(three, NULL), proof->values};
    return qn_proof_claim_load(claim, first, saved, done, error);
}

/* A fault in the making passes. If the proof fails again, the fault lies in the test. */
static void doubt_result(const QnPhaseContext *ctx, QnProofInput *proof_input, QnOutcome *outcome)
{
    if (++proof_input->failures > 1) {
        qn_audit_begin(ctx, proof_input, outcome);
        return;
    }
    qn_log(ctx->rt, QN_LOG_WARNING, "%s: its proof does not verify; making it again", ctx->job->id);
    outcome->goes_back = TRUE;
    qn_proof_input_write(proof_input, &qn_build_phase, outcome);
}

/* Modulo a factor that a forger has made A a multiple of, any B would pass. */
static gboolean is_unit(const char *residue, uint32_t p)
{
    g_auto(QnInt) a;
    g_auto(QnInt) common;
    mpz_inits(a, common, NULL);
    qn_residue_read(a, residue, p);
    qn_mersenne_number(common, p);
    mpz_gcd(common, common, a);
    return mpz_cmp_ui(common, 1) == 0;
}

/* A state that changes in the host's memory can only make a sound proof fail. So a file is verified
 * a second time, which an input marks, before it is called invalid. */
static gboolean finish(QnPhaseContext *ctx, GBytes *saved, uint64_t done, QnOutcome *outcome,
                       GError **error)
{
    (void)done;
    g_auto(QnProofInput) proof_input = {0};
    const QnProof *proof = &proof_input.proof;
    gboolean valid = FALSE;
    const char *power = NULL;
    if (!find_proof(ctx, &proof_input, error) ||
        !qn_proof_claim_judge(saved, proof->p, &valid, &power, error))
        return FALSE;
    if (is_own(ctx) && valid)
        return qn_proof_input_release(ctx, &proof_input, outcome, error);
    if (is_own(ctx)) {
        doubt_result(ctx, &proof_input, outcome);
    } else if (valid || ctx->input) {
        return qn_verify_report(ctx, proof, valid && is_unit(power, proof->p), outcome, error);
    } else {
        qn_log(ctx->rt, QN_LOG_INFO, "%s: the proof fails; verifying it once more", ctx->job->id);
        *outcome = (QnOutcome){.next = &qn_verify_phase, .output = g_bytes_new_static("2", 1)};
    }
    return TRUE;
}

const QnPhase qn_verify_phase = {
    .name = "verify",
    .unit = "verifying step",
    .plan = plan,
    .open = qn_proof_claim_open,
    .load = load,
    .step = qn_proof_claim_step,
    .slack = qn_engine_slack,
    .check = qn_proof_claim_check,
    .save = qn_proof_claim_save,
    .damage = qn_proof_claim_damage,
    .close = qn_proof_claim_close,
    .finish = finish,
};
