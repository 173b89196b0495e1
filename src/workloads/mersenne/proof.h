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

/* Extends the hash chain by one value, the first if `is_first`. Returns the value's multiplier. */
uint64_t qn_proof_hash(QnDigest *chain, gboolean is_first, const void *value, uint32_t p);

/* The default is PRPLL's. It is 0 for the smallest exponents. */
unsigned qn_proof_default_power(uint32_t p);
unsigned qn_proof_max_power(uint32_t p);

/* The squarings that are left to a verifier after `levels` levels. */
uint32_t qn_proof_span(uint32_t p, unsigned levels);

/* The iteration of one of a level's 2^level leaves, which ascend. A proof needs the levels below
 * its power, so a proof's points include the points of every lower power. */
uint32_t qn_proof_point(uint32_t p, unsigned level, uint32_t leaf);

/* `factors` ends with NULL, or is NULL. */
GBytes *qn_proof_encode(const QnProof *proof, char *const *factors);

/* Returns the file, which `proof` then points into. Its size is compared with its header before it
 * is read. *factors is NULL if it names none. Fails with QN_ERROR_INPUT or QN_ERROR_UNSUPPORTED. */
GBytes *qn_proof_read(const char *path, QnProof *proof, char ***factors, GError **error);
