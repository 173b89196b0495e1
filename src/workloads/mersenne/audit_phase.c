/* audit_phase.c: finds the first wrong stretch of a test whose proof does not verify.
 *
 * If some stretches are right, the product of the residues that they start from, squared for the
 * length of a stretch, is the product of the residues that they end at. So one stretch's squarings
 * judge any number of stretches. The phase judges the first half of its suspects, and follows
 * itself until one is left; at power 10, the audit takes a hundredth of the test's squarings.
 *
 * Judging a single stretch also gives its true end, which takes the place of the kept one. If the
 * next stretch is right from there, only the kept end was wrong. Else the test is redone from
 * there.
 */
#include "workloads/mersenne/claim.h"
#include "workloads/mersenne/points.h"

static unsigned stretches_of(const QnProof *proof)
{
    return 1U << proof->power;
}

/* The iteration at which a stretch starts; p for the stretch after the last. */
static uint32_t start_of(const QnProof *proof, unsigned stretch)
{
    if (stretch == 0 || stretch == stretches_of(proof))
        return stretch ? proof->p : 0;
    const unsigned finer = (unsigned)__builtin_ctz(stretch);
    return qn_proof_point(proof->p, proof->power - 1 - finer, stretch >> (finer + 1));
}

static uint32_t length_of(const QnProof *proof, unsigned stretch)
{
    return start_of(proof, stretch + 1) - start_of(proof, stretch);
}

static unsigned count_judged(const QnSuspects *suspects)
{
    return MAX(1, (suspects->end - suspects->first) / 2);
}

/* Halves are rounded up, so some stretches are a few squarings short of the proof's span. */
static uint32_t span_of(const QnProofInput *proof_input)
{
    const QnProof *proof = &proof_input->proof;
    return count_judged(&proof_input->suspects) == 1 ? length_of(proof, proof_input->suspects.first)
                                                     : qn_proof_span(proof->p, proof->power);
}

static GBytes *read_start(const QnPhaseContext *ctx, const QnProof *proof, unsigned stretch,
                          GError **error)
{
    if (stretch == stretches_of(proof))
        return g_bytes_new_static(proof->values, qn_residue_size(proof->p));
    return stretch ? qn_point_read(ctx, start_of(proof, stretch), error)
                   : qn_residue_of(3, proof->p);
}

/* A residue that cannot be read counts as a wrong one, and is made again like any other. */
static GBytes *start_or_one(const QnPhaseContext *ctx, const QnProof *proof, unsigned stretch)
{
    g_autoptr(GError) failure = NULL;
    GBytes *residue = read_start(ctx, proof, stretch, &failure);
    return residue ? residue : qn_residue_of(1, proof->p);
}

static gboolean plan(QnPhaseContext *ctx, QnPlan *out, GError **error)
{
    g_auto(QnProofInput) proof_input = {0};
    const QnProof *proof = &proof_input.proof;
    if (!qn_proof_input_read(ctx, &qn_audit_phase, &proof_input, error))
        return FALSE;
    out->units = count_judged(&proof_input.suspects) + span_of(&proof_input);
    out->first_unit = 2 * (uint64_t)proof->p; /* Past the making and the verifying of the proof. */
    return qn_engine_plan(ctx, 8, out, error);
}

static gboolean fold_stretch(QnProofClaim *claim, GError **error)
{
    const QnProof *proof = &claim->proof_input.proof;
    const unsigned stretch = claim->proof_input.suspects.first + (unsigned)claim->done;
    g_autoptr(GBytes) start = start_or_one(claim->engine.ctx, proof, stretch);
    g_autoptr(GBytes) end = start_or_one(claim->engine.ctx, proof, stretch + 1);
    const QnFoldProduct products[QN_SIDES] = {
        [QN_SIDE_A] = {g_bytes_get_data(claim->sides[QN_SIDE_A], NULL),
                       g_bytes_get_data(start, NULL), 1, 0},
        [QN_SIDE_B] = {g_bytes_get_data(claim->sides[QN_SIDE_B], NULL), g_bytes_get_data(end, NULL),
                       1, span_of(&claim->proof_input) - length_of(proof, stretch)},
    };
    return qn_proof_claim_fold(claim, products, error);
}

static gboolean load(void *state, GBytes *saved, uint64_t done, GError **error)
{
    QnProofClaim *claim = state;
    if (!qn_proof_input_read(claim->engine.ctx, &qn_audit_phase, &claim->proof_input, error))
        return FALSE;
    claim->fold = fold_stretch;
    claim->folds = count_judged(&claim->proof_input.suspects);
    g_autoptr(GBytes) one = qn_residue_of(1, claim->engine.modulus.p);
    const void *const first[QN_SIDES] = {g_bytes_get_data(one, NULL), g_bytes_get_data(one, NULL)};
    return qn_proof_claim_load(claim, first, saved, done, error);
}

void qn_audit_begin(const QnPhaseContext *ctx, QnProofInput *proof_input, QnOutcome *outcome)
{
    qn_log(ctx->rt, QN_LOG_WARNING,
           "%s: its proof still does not verify, so the result is in doubt; auditing the test",
           ctx->job->id);
    proof_input->suspects = (QnSuspects){.end = stretches_of(&proof_input->proof)};
    outcome->goes_back = TRUE;
    qn_proof_input_write(proof_input, &qn_audit_phase, outcome);
}

/* Redoes the test from the first suspect's start, or from the latest readable residue before it. */
static void redo_test(QnPhaseContext *ctx, const QnProofInput *proof_input, QnOutcome *outcome)
{
    const QnProof *proof = &proof_input->proof;
    unsigned stretch = proof_input->suspects.first + 1;
    g_autoptr(GBytes) start = NULL;
    while (!start) {
        g_autoptr(GError) failure = NULL;
        start = read_start(ctx, proof, --stretch, &failure);
    }
    qn_log(ctx->rt, QN_LOG_WARNING,
           "%s: the test went wrong by iteration %u; going back to iteration %u", ctx->job->id,
           start_of(proof, proof_input->suspects.first + 1), start_of(proof, stretch));
    ctx->failed_checks++;
    *outcome = (QnOutcome){.next = &qn_prp_phase,
                           .output = g_bytes_new_static("audited", strlen("audited")),
                           .goes_back = TRUE,
                           .state = qn_state_join(proof_input->words, &start, 1),
                           .done = start_of(proof, stretch)};
}

static gboolean finish(QnPhaseContext *ctx, GBytes *saved, uint64_t done, QnOutcome *outcome,
                       GError **error)
{
    (void)done;
    g_auto(QnProofInput) proof_input = {0};
    const QnProof *proof = &proof_input.proof;
    QnSuspects *suspects = &proof_input.suspects;
    gboolean holds = FALSE;
    const char *power = NULL;
    if (!qn_proof_input_read(ctx, &qn_audit_phase, &proof_input, error) ||
        !qn_proof_claim_judge(saved, proof->p, &holds, &power, error))
        return FALSE;
    const unsigned judged_end = suspects->first + count_judged(suspects);
    if (holds) {
        suspects->first = judged_end;
    } else if (count_judged(suspects) > 1) {
        suspects->end = judged_end;
    } else if (suspects->is_mended || judged_end == stretches_of(proof)) {
        redo_test(ctx, &proof_input, outcome);
        return TRUE;
    } else {
        const uint32_t iteration = start_of(proof, judged_end);
        g_autoptr(GBytes) end = g_bytes_new_static(power, qn_residue_size(proof->p));
        if (!qn_point_replace(ctx, iteration, end, error))
            return FALSE;
        qn_log(ctx->rt, QN_LOG_WARNING,
               "%s: the residue kept of iteration %u was the first wrong one", ctx->job->id,
               iteration);
        *suspects = (QnSuspects){judged_end, judged_end + 1, TRUE};
    }
    qn_proof_input_write(
        &proof_input, suspects->first < suspects->end ? &qn_audit_phase : &qn_build_phase, outcome);
    return TRUE;
}

const QnPhase qn_audit_phase = {
    .name = "audit",
    .unit = "auditing step",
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
