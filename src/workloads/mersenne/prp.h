/* prp.h: the Fermat test to base 3 of 2^p - 1, its proof, and the work on others' proofs. */
#pragma once

#include "base/sealed.h"
#include "workloads/mersenne/job.h"
#include "workloads/mersenne/proof.h"

extern const QnWorkload qn_prp_workload;
extern const QnWorkload qn_cert_workload;

/* The job of `quern verify`. */
QnJob *qn_prp_verify_job(const char *path, const QnArgs *args, GError **error);

/* The rest is shared by these workloads' own files. */

extern const QnPhase qn_prp_phase;
extern const QnPhase qn_build_phase;
extern const QnPhase qn_verify_phase;
extern const QnPhase qn_audit_phase;

/* prp_result.c */

/* Sets the result, unsigned, and its summary. `last` is the residue of iteration p, and `before`
 * that of the one before, if the residue type needs it. Fails only with QN_ERROR_STOPPED. */
gboolean qn_prp_verdict(const QnPhaseContext *ctx, const void *last, const void *before,
                        QnOutcome *outcome, GError **error);

/* handover.c: what passes from a test to the making of its proof, and on to the verifying. */

/* The kept residues cut a test into 2^power stretches, numbered from 0. */
typedef struct {
    unsigned first, end; /* All before `first` are right, and the audit looks among these. */
    gboolean is_mended;  /* The residue that `first` starts from has just been made again. */
} QnSuspects;

typedef struct {
    json_t *result;
    const char *summary;
    uint32_t words;
    unsigned failures; /* Of its proof to verify. From the first on, the result is in doubt. */
    QnSuspects suspects;
    QnProof proof;   /* But for the verifying, it has only its first value. */
    QnSealed sealed; /* It owns all that, if it was read. */
} QnProofInput;

void qn_proof_input_clear(QnProofInput *proof_input);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(QnProofInput, qn_proof_input_clear)

/* From the input of `phase`. */
gboolean qn_proof_input_read(const QnPhaseContext *ctx, const QnPhase *phase,
                             QnProofInput *proof_input, GError **error);

/* Goes on with `phase`; or at a power of 0, ends the job without a proof. */
void qn_proof_input_write(const QnProofInput *proof_input, const QnPhase *phase,
                          QnOutcome *outcome);

/* audit_phase.c: goes on with the search for the stretch that keeps the proof from verifying. */
void qn_audit_begin(const QnPhaseContext *ctx, QnProofInput *proof_input, QnOutcome *outcome);

/* Puts the verified proof where AutoPrimeNet finds it, and ends the job. */
gboolean qn_proof_input_release(QnPhaseContext *ctx, const QnProofInput *proof_input,
                                QnOutcome *outcome, GError **error);

/* verify.c: the outcome of `quern verify`. */
gboolean qn_verify_report(const QnPhaseContext *ctx, const QnProof *proof, gboolean valid,
                          QnOutcome *outcome, GError **error);

/* The proof in the job's file. */
QnProof qn_verify_proof(const QnJob *job);
