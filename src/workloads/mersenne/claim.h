/* claim.h: the claim that A^(2^span) = B, for the phases that verify a proof and audit a test.
 *
 * Each phase first folds values into A and B, a unit of work each; then each squaring of A is a
 * unit. A wrong verdict either way must not come from the device, so each fold is done twice, and
 * the squarings are under Gerbicz's check. The saved state is A and B. */
#pragma once

#include "workloads/mersenne/prp.h"

typedef enum {
    QN_SIDE_A,
    QN_SIDE_B,
    QN_SIDES,
} QnSide;

/* base^exponent factor^(2^factor_squarings). */
typedef struct {
    const void *base, *factor;
    uint64_t exponent;
    unsigned factor_squarings;
} QnFoldProduct;

typedef struct QnProofClaim QnProofClaim;

struct QnProofClaim {
    QnEngine engine;
    QnProofInput proof_input;
    /* Does fold number `done`, through qn_proof_claim_fold. */
    gboolean (*fold)(QnProofClaim *claim, GError **error);
    uint64_t folds, done;
    GBytes *sides[QN_SIDES];
    QnDigest chain; /* The chain of a proof's hashes. */
    gboolean spoil_next;
};

/* The phase's own `load` sets `proof_input`, `fold` and `folds`, and then calls this function with
 * the sides before any fold. */
gboolean qn_proof_claim_load(QnProofClaim *claim, const void *const first[QN_SIDES], GBytes *saved,
                             uint64_t done, GError **error);

/* Makes the two products the claim's new sides. */
gboolean qn_proof_claim_fold(QnProofClaim *claim, const QnFoldProduct products[QN_SIDES],
                             GError **error);

/* Reads the phase's last state: whether the claim holds, and in *power the bytes of A^(2^span). */
gboolean qn_proof_claim_judge(GBytes *saved, uint32_t p, gboolean *holds, const char **power,
                              GError **error);

/* These functions serve as the phase's own. */
void *qn_proof_claim_open(QnPhaseContext *ctx, GError **error);
gboolean qn_proof_claim_step(void *state, const QnStep *request, GError **error);
gboolean qn_proof_claim_check(void *state, QnChecked *checked, GError **error);
GBytes *qn_proof_claim_save(void *state);
gboolean qn_proof_claim_damage(void *state, GError **error);
void qn_proof_claim_close(void *state);
