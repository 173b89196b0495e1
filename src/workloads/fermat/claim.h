/* claim.h: what the keys phase and the chain phase share. A proof comes down to the claim that
 * v2^(2^span) 2^P is v1, and a certificate asks for that power. */
#pragma once

#include "workloads/fermat/fermat.h"

/* The last residues of the chain's input, after the proof's own values if the job has made those.
 */
enum {
    QN_CLAIM_V1,    /* Its hash is the proof's key. */
    QN_CLAIM_START, /* v2 times the part of 2^P that lies above the span. */
    QN_CLAIM_RESIDUES,
};

/* The job's proof: that of its file, or the first residues of `input`. */
void qn_claim_proof(const QnPhaseContext *ctx, const QnGfnState *input, QnGfnProof *proof);

uint64_t qn_claim_span(const QnPhaseContext *ctx);
void qn_claim_power(const QnPhaseContext *ctx, const QnGfnState *input, mpz_t power);

/* Reads the phase's input, which has `more` residues beyond any proof's. */
gboolean qn_claim_input(const QnPhaseContext *ctx, unsigned more, QnGfnState *input,
                        GError **error);

/* The units of the job before the keys. */
uint64_t qn_claim_first_unit(const QnPhaseContext *ctx);
