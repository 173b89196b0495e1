#include "workloads/fermat/claim.h"

static gboolean is_own(const QnPhaseContext *ctx)
{
    return qn_gfn_params(ctx)->mode == QN_GFN_TEST_AND_PROVE;
}

void qn_claim_proof(const QnPhaseContext *ctx, const QnGfnState *input, QnGfnProof *proof)
{
    const QnGfnProof *read = &qn_gfn_params(ctx)->proof;
    *proof = (QnGfnProof){.number = *qn_gfn_number(ctx),
                          .depth = is_own(ctx) ? QN_GFN_DEPTH : read->depth};
    for (unsigned i = 0; i <= proof->depth; i++)
        proof->values[i] = g_bytes_ref(is_own(ctx) ? input->residues[i] : read->values[i]);
}

uint64_t qn_claim_span(const QnPhaseContext *ctx)
{
    const QnGfnParams *params = qn_gfn_params(ctx);
    return params->mode == QN_GFN_RUN_CERT
               ? params->cert.span
               : qn_gfn_span(qn_gfn_number(ctx), is_own(ctx) ? QN_GFN_DEPTH : params->proof.depth);
}

void qn_claim_power(const QnPhaseContext *ctx, const QnGfnState *input, mpz_t power)
{
    if (qn_gfn_params(ctx)->mode == QN_GFN_RUN_CERT) {
        mpz_set(power, qn_gfn_params(ctx)->cert.power);
        return;
    }
    g_auto(QnGfnProof) proof;
    qn_claim_proof(ctx, input, &proof);
    qn_gfn_proof_power(&proof, power);
}

gboolean qn_claim_input(const QnPhaseContext *ctx, unsigned more, QnGfnState *input, GError **error)
{
    return qn_gfn_state_read(ctx, ctx->input, more + (is_own(ctx) ? QN_GFN_DEPTH + 1 : 0), input,
                             error);
}

uint64_t qn_claim_first_unit(const QnPhaseContext *ctx)
{
    return is_own(ctx) ? qn_gfn_bits(qn_gfn_number(ctx)) + QN_GFN_DEPTH : 0;
}
