/* job.h: what the GIMPS workloads share: a job's parameters, and the options for them. */
#pragma once

#include "residue/engine.h"
#include "workloads/mersenne/assignment.h"
#include "workloads/mersenne/residues.h"

typedef struct {
    QnRingChoice ring;
    uint32_t p;

    uint64_t iterations; /* Where a test is to pause, or 0; a certificate's squarings. */
    QnResidueType residue_type;
    char **factors; /* Known ones, in decimal; or NULL. */
    unsigned proof_power;
    QnFactoring pm1;

    char *path; /* Of a proof to verify, and its content. */
    GBytes *file;
} QnMersenneParams;

enum {
    QN_RESIDUES_OF_A_GCD = 20, /* GMP's memory for that or a Jacobi symbol. */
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

/* The command's one operand, and its --iters, which is at most p - `fewer`. */
gboolean qn_exponent_operand(const QnWorkload *workload, const QnArgs *args, unsigned fewer,
                             uint32_t *p, uint64_t *iterations, GError **error);

/* A job of p squarings, or of the parameters' iterations, with --fft and with labels from --user,
 * --computer and `aid`, unless that is empty. It takes what `params` points to, also if it fails.
 */
QnJob *qn_mersenne_job_new(const QnWorkload *workload, const char *id,
                           const QnMersenneParams *params, const QnArgs *args, const char *aid,
                           GError **error);

/* For QnWorkload.lines.is_answer. */
gboolean qn_mersenne_is_answer(const QnJob *job, const json_t *result, gboolean *line_goes_on);

/* Adds to a job's name what tells a cofactor from the number itself, if there are factors. */
void qn_name_add_factors(GString *name, char **factors);

/* For a result: the known factors as an array, or NULL if there are none. */
json_t *qn_known_factors(const QnMersenneParams *params);

/* The outcome of a test that has got to `x` and pauses. */
void qn_result_paused(uint32_t p, uint64_t iterations, const mpz_t x, uint32_t stamp,
                      QnOutcome *outcome);

/* Adds the keys that end every result line. */
void qn_result_sign(json_t *result, uint32_t stamp);

#define QN_SAMPLE_EXPONENT 19937 /* For known answers: it fills the shortest transform. */
