/* prp.h: the Fermat test to base 3 of 2^p - 1, its proof, and the work on others' proofs. */
#pragma once

#include "base/sealed.h"
#include "workloads/mersenne/job.h"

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

/* Sets the summary, and the result but for the keys of qn_result_sign. `last` is the residue of
 * iteration p, and `before` is of p - 1, if the type needs it. Fails only with QN_ERROR_STOPPED. */
gboolean qn_prp_verdict(const QnPhaseContext *ctx, const void *last, const void *before,
                        QnOutcome *outcome, GError **error);

/* The kept residues cut a test into 2^power stretches, numbered from 0. */
typedef struct {
    unsigned first, end; /* Stretches before `first` are right; the audit looks up to `end`. */
    gboolean is_mended;  /* The residue that `first` starts from has just been made again. */
} QnSuspects;

typedef struct {
    json_t *result;
    const char *summary;
    uint32_t words;
    unsigned failures; /* How often the proof has failed. One failure puts the result in doubt. */
    QnSuspects suspects;
    QnProof proof;   /* Outside the verify phase, it has only its first value. */
    QnSealed sealed; /* After qn_proof_input_read, it owns what the other fields point to. */
} QnProofInput;

void qn_proof_input_clear(QnProofInput *proof_input);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(QnProofInput, qn_proof_input_clear)

/* Reads the input of `phase`. */
gboolean qn_proof_input_read(const QnPhaseContext *ctx, const QnPhase *phase,
                             QnProofInput *proof_input, GError **error);

/* Makes `phase` the next phase; or at a power of 0, ends the job without a proof. */
void qn_proof_input_write(const QnProofInput *proof_input, const QnPhase *phase,
                          QnOutcome *outcome);

/* Puts the verified proof where AutoPrimeNet finds it, and ends the job. */
gboolean qn_proof_input_release(QnPhaseContext *ctx, const QnProofInput *proof_input,
                                QnOutcome *outcome, GError **error);

/* audit_phase.c: starts the search for the stretch that keeps the proof from verifying. */
void qn_audit_begin(const QnPhaseContext *ctx, QnProofInput *proof_input, QnOutcome *outcome);
