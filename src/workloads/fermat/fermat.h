/* fermat.h: tests of generalized Fermat numbers, and their proofs. See docs/fermat.md. */
#pragma once

#include "residue/power.h"
#include "workloads/fermat/evidence.h"

extern const QnWorkload qn_gfn_workload;

/* The job of `quern verify` for a proof of genefer's. */
QnJob *qn_gfn_verify_job(const char *path, const QnArgs *args, GError **error);

/* The rest is shared by this workload's own files. */

typedef enum {
    QN_GFN_TEST,
    QN_GFN_TEST_AND_PROVE, /* The test, the making of its proof, and the verifying. */
    QN_GFN_PRIME,
    QN_GFN_MAKE_CERT, /* The last three modes start from a file, at the keys phase. */
    QN_GFN_RUN_CERT,
    QN_GFN_VERIFY,
} QnGfnMode;

typedef struct {
    QnRingChoice ring;
    QnGfnMode mode;
    uint64_t iterations; /* Where a test is to pause, or 0. */
    gboolean hides_verdict, has_old_form;
    char *stem;   /* Its files' paths less their endings; for QN_GFN_VERIFY, the whole path. */
    GBytes *file; /* The file that the job starts from, decoded into `proof` or `cert`. */
    QnGfnProof proof;
    QnGfnCert cert;
} QnGfnParams;

static inline const QnGfnParams *qn_gfn_params(const QnPhaseContext *ctx)
{
    return ctx->job->params;
}

static inline const QnModulus *qn_gfn_number(const QnPhaseContext *ctx)
{
    return &qn_gfn_params(ctx)->ring.modulus;
}

extern const QnPhase qn_gfn_test_phase;
extern const QnPhase qn_gfn_middles_phase;
extern const QnPhase qn_gfn_keys_phase;
extern const QnPhase qn_gfn_chain_phase;
extern const QnPhase qn_gfn_prime_phase;

/* state.c: the input of a phase, or its saved state. */

enum {
    QN_GFN_STATE_RESIDUES = QN_GFN_MAX_DEPTH + 4,
};

typedef struct {
    json_t *facts;
    unsigned count;
    GBytes *residues[QN_GFN_STATE_RESIDUES];
} QnGfnState;

void qn_gfn_state_clear(QnGfnState *gfn_state);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(QnGfnState, qn_gfn_state_clear)

/* NULL reads as an empty state. Fails with QN_ERROR_DAMAGED unless it has `count` residues. */
gboolean qn_gfn_state_read(const QnPhaseContext *ctx, GBytes *sealed, unsigned count,
                           QnGfnState *gfn_state, GError **error);
GBytes *qn_gfn_state_seal(const QnGfnState *gfn_state);
void qn_gfn_state_add(QnGfnState *gfn_state, GBytes *residue);           /* Takes `residue`. */
uint64_t qn_gfn_state_get(const QnGfnState *gfn_state, const char *key); /* 0 if absent. */
void qn_gfn_state_set(QnGfnState *gfn_state, const char *key, uint64_t value);
const void *qn_gfn_state_data(const QnGfnState *gfn_state, unsigned index);

/* test_phase.c: a point is the residue that the test keeps when `index` spans are left. Reading one
 * fails with QN_ERROR_DAMAGED or QN_ERROR_MISSING. */
GBytes *qn_gfn_point_read(const QnPhaseContext *ctx, unsigned index, GError **error);
gboolean qn_gfn_point_write(QnPhaseContext *ctx, unsigned index, GBytes *residue, GError **error);

/* Sends the job back to its test, to go on from point `index` or an earlier point. */
void qn_gfn_repeat_test(unsigned index, QnOutcome *outcome);

/* list.c: returns a QnModulus for each distinct candidate of the list that the folder has no result
 * of `mode` for. `n` is the value of -n, or NULL. Fails with QN_ERROR_INPUT or MISSING. */
GArray *qn_gfn_list_read(const char *path, const char *n, const QnFolder *folder, QnGfnMode mode,
                         GError **error);

/* report.c */

/* Ends the job with genefer's line: the number, `verdict`, `keys` and the time. Takes `result`. */
void qn_gfn_report(const QnPhaseContext *ctx, const char *verdict, const char *keys, json_t *result,
                   uint32_t stamp, QnOutcome *outcome);

/* Calls qn_gfn_report for a test that ended in `residue`. `result` has its keys so far. */
void qn_gfn_report_test(const QnPhaseContext *ctx, const void *residue, json_t *result,
                        uint32_t stamp, QnOutcome *outcome);

char *qn_gfn_time_spent(const QnPhaseContext *ctx); /* As HH:MM:SS. */

/* The path of the job's file with the given ending. */
char *qn_gfn_path(const QnRuntime *rt, const QnGfnParams *params, const char *ending);
