/* proof.h: GIMPS's proof of a PRP test (Pietrzak's): its file, its hashes, and the iterations that
 * it is made from. See docs/proofs.md. Nothing here touches a device. */
#pragma once

#include "workloads/mersenne/residues.h"

enum {
    QN_MAX_PROOF_POWER = 13,
};

typedef struct {
    uint32_t p;
    unsigned power;
    const char *values; /* Borrowed: the last residue of the test, and then `power` middles. */
} QnProof;

const char *qn_proof_value(const QnProof *proof, unsigned index);

/* Takes the hash chain over one more value, the first if `is_first`. Returns its multiplier. */
uint64_t qn_proof_hash(QnDigest *chain, gboolean is_first, const void *value, uint32_t p);

/* PRPLL's. It is 0 for the smallest exponents. */
unsigned qn_proof_default_power(uint32_t p);
unsigned qn_proof_max_power(uint32_t p);

/* The squarings that are left to a verifier after so many levels. */
uint32_t qn_proof_span(uint32_t p, unsigned levels);

/* The iteration of a level's `leaf`, of which it has 2^level. They ascend. A proof needs the levels
 * below its power, so each is the start of all the higher ones. */
uint32_t qn_proof_point(uint32_t p, unsigned level, uint32_t leaf);

/* `factors` ends with NULL, or is NULL. */
GBytes *qn_proof_encode(const QnProof *proof, char *const *factors);

/* Fails with QN_ERROR_INPUT or QN_ERROR_UNSUPPORTED. *factors is NULL if it names none. */
gboolean qn_proof_decode(GBytes *file, QnProof *proof, char ***factors, GError **error);
/* The same for a file, which it returns. Its size is held against its header before it is read. */
GBytes *qn_proof_read(const char *path, QnProof *proof, char ***factors, GError **error);
