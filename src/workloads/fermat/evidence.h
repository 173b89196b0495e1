/* evidence.h: genefer's proofs and certificates, as files and as the claims that they make.
 * docs/fermat.md has the formats. */
#pragma once

#include "workloads/fermat/numbers.h"

enum {
    QN_GFN_DEPTH = 7, /* The depth of the proofs that quern makes. */
    QN_GFN_MAX_DEPTH = 12,
    QN_GFN_START_BYTES = 16, /* The first bytes of a file, which name its number. */
};

typedef struct {
    QnModulus number;
    unsigned depth;
    const void *values[QN_GFN_MAX_DEPTH + 1]; /* Borrowed: the result, and each level's middle. */
} QnGfnProof;

/* The test keeps its residue wherever the bits left of E are a multiple of the span. */
uint64_t qn_gfn_span(const QnModulus *number, unsigned depth);

/* Sets `power` to the P for which an honest proof has v1 = v2^(2^span) 2^P. */
void qn_gfn_proof_power(const QnGfnProof *proof, mpz_t power);

/* The 32 bits at `offset` in one of genefer's files; 0 beyond the file's end. */
uint32_t qn_gfn_number_at(GBytes *file, size_t offset);
/* Whether the file ends with the checksum of all its other bytes. */
gboolean qn_gfn_has_trailer(GBytes *file);
/* The residue in a STEM_J.ckpt, or NULL if the file is unsound. */
GBytes *qn_gfn_point_decode(GBytes *file, const QnModulus *number);

/* Whether a file with this start is meant as a proof or a certificate. */
gboolean qn_gfn_is_evidence(GBytes *start);
/* Whether a file with this start may have `file_bytes`. Fails with QN_ERROR_INPUT. */
gboolean qn_gfn_may_have_size(GBytes *start, gboolean is_cert, size_t file_bytes, GError **error);

/* A certificate asks for value^(2^span) 2^power. Its owner initialises and clears `power`. */
typedef struct {
    QnModulus number;
    uint64_t span;
    const void *value; /* Borrowed. */
    mpz_t power;
} QnGfnCert;

GBytes *qn_gfn_proof_encode(const QnGfnProof *proof);
GBytes *qn_gfn_cert_encode(const QnGfnCert *cert);

/* Both leave pointers into `file`, and fail with QN_ERROR_INPUT. */
gboolean qn_gfn_proof_decode(GBytes *file, QnGfnProof *proof, GError **error);
gboolean qn_gfn_cert_decode(GBytes *file, QnGfnCert *cert, GError **error);
