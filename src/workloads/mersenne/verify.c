/* verify.c: verifies a proof, be it a file or the job's own. The claim starts as 3^(2^p) = B, and
 * each middle is a fold that halves the claim's span. */
#include "workloads/mersenne/claim.h"

static gboolean is_own(const QnPhaseContext *ctx)
{
    return ctx->job->workload == &qn_prp_workload;
}

/* A job that verifies a file has no finished test, so only the proof is set. */
static gboolean find_proof(const QnPhaseContext *ctx, QnProofInput *proof_input, GError **error)
{
    if (is_own(ctx))
        return qn_proof_input_read(ctx, &qn_verify_phase, proof_input, error);
    proof_input->proof = qn_mersenne_params(ctx)->proof;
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

/* A fault in making a proof does not recur. If a second proof fails, the test is at fault. */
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

static gboolean report(const QnPhaseContext *ctx, const QnProof *proof, gboolean valid,
                       QnOutcome *outcome, GError **error)
{
    const QnMersenneParams *params = ctx->job->params;
    if (valid && !qn_prp_verdict(ctx, proof->values, NULL, outcome, error))
        return FALSE;
    g_autofree char *md5 = g_compute_checksum_for_bytes(G_CHECKSUM_MD5, params->file);
    if (!valid)
        outcome->result = qn_json_pack("{sI}", "exponent", (json_int_t)proof->p);
    json_object_update_new(outcome->result, qn_json_pack("{sb si ss}", "valid", valid, "power",
                                                         proof->power, "md5", md5));
    qn_outcome_judge_proof(outcome, params->path, valid);
    return TRUE;
}

/* A state that changes in the host's memory can only make a sound proof fail. So a file is verified
 * twice before it is called invalid. An input marks the second time. */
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
        return report(ctx, proof, valid && is_unit(power, proof->p), outcome, error);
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

/* The job of `quern verify` */

static gboolean prepare(QnJob *job, QnRuntime *rt, GError **error)
{
    (void)rt;
    QnMersenneParams *params = job->params;
    params->file = qn_proof_read(params->path, &params->proof, &params->factors, error);
    if (!params->file)
        return FALSE;
    const QnProof proof = params->proof;
    params->p = proof.p;
    params->ring.modulus = qn_mersenne(proof.p);
    params->residue_type = params->factors ? QN_RESIDUE_COFACTOR : QN_RESIDUE_FERMAT;
    g_autofree char *name = g_strdup_printf("verify-%u", proof.p);
    qn_job_name_after_file(job, name, params->file);
    job->forecast = (QnForecast){(double)qn_proof_span(proof.p, proof.power) * proof.p, proof.p,
                                 g_bytes_get_size(params->file) + proof.p};
    return qn_ring_choice_is_sound(&params->ring, error);
}

static const QnWorkload WORKLOAD = {
    .name = "verify",
    .prepare = prepare,
    .free_params = qn_mersenne_params_free,
    .phases = (const QnPhase *const[]){&qn_verify_phase, NULL},
};

QnJob *qn_prp_verify_job(const char *path, const QnArgs *args, GError **error)
{
    QnMersenneParams *params = g_new0(QnMersenneParams, 1);
    params->path = g_strdup(path);
    g_autoptr(QnJob) job = qn_job_new(&WORKLOAD, "verify", json_object(), params);
    return qn_fft_option_parse(args, &params->ring, error) ? g_steal_pointer(&job) : NULL;
}
