/* job.h: what the GIMPS workloads share: a job's parameters, and the options for them. */
#pragma once

#include "residue/engine.h"
#include "workloads/mersenne/assignment.h"
#include "workloads/mersenne/proof.h"

typedef struct {
    QnRingChoice ring;
    uint32_t p;
    uint64_t iterations; /* Where a test is to pause, or 0; a certificate's squarings. */
    QnResidueType residue_type;
    char **factors; /* The known factors, in decimal; or NULL. */
    unsigned proof_power;
    QnFactoring pm1;

    char *path;    /* For `quern verify`: the path of a proof. */
    GBytes *file;  /* The proof's file. */
    QnProof proof; /* Points into `file`. */
} QnMersenneParams;

enum {
    QN_RESIDUES_OF_A_GCD = 20, /* GMP's memory for a gcd or a Jacobi symbol, in residues. */
};

void qn_mersenne_params_free(void *data);

static inline const QnMersenneParams *qn_mersenne_params(const QnPhaseContext *ctx)
{
    return ctx->job->params;
}

QnOptionParser qn_label_option;

/* clang-format off */
#define QN_LABEL_OPTIONS                                                                           \
    {"user", "NAME", "your PrimeNet user name, for the result", .parse = qn_label_option},          \
    {"computer", "NAME", "this computer's PrimeNet name, for the result", .parse = qn_label_option}
/* clang-format on */

/* Reads the command's one operand, and its --iters, which is at most p - `fewer`. */
gboolean qn_exponent_operand(const QnWorkload *workload, const QnArgs *args, unsigned fewer,
                             QnAssignment *asked, GError **error);

/* Returns the job that is asked for, with its --fft, and with labels from --user, --computer and
 * the assignment ID. It takes asked->factors. */
QnJob *qn_mersenne_job_new(const QnWorkload *workload, const char *id, QnAssignment *asked,
                           const QnArgs *args, GError **error);

/* For QnWorkload.lines.is_answer. */
gboolean qn_mersenne_is_answer(const QnJob *job, const json_t *result, gboolean *line_goes_on);

/* Adds a hash of any known factors to a job's name, to tell a cofactor from the number itself. */
void qn_name_add_factors(GString *name, char **factors);

/* For a result: the known factors as an array, or NULL if there are none. */
json_t *qn_known_factors(const QnMersenneParams *params);

/* Sets the outcome of a test that pauses with the residue `x`. */
void qn_result_paused(uint32_t p, uint64_t iterations, const mpz_t x, uint32_t stamp,
                      QnOutcome *outcome);

/* Adds the keys that end every result line. */
void qn_result_sign(json_t *result, uint32_t stamp);

#define QN_SAMPLE_EXPONENT 19937 /* For known answers: it fills the shortest transform. */
