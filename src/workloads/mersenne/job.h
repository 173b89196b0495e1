/* job.h: what the GIMPS workloads share: a job's parameters, and the options for them. */
#pragma once

#include "residue/planner.h"
#include "task/workload.h"
#include "workloads/mersenne/assignment.h"

typedef struct {
    uint32_t p;
    uint32_t min_words;
    gboolean has_shape;
    QnShape shape;

    uint64_t iterations; /* Where a test is to pause, or 0; a certificate's squarings. */
    QnResidueType residue_type;
    char **factors; /* Known ones, in decimal; or NULL. */
    unsigned proof_power;

    char *path; /* Of a proof to verify, and its content. */
    GBytes *file;
} QnMersenneParams;

void qn_mersenne_params_free(void *params);

#define QN_LABEL_OPTIONS                                                                           \
    {"user", "NAME", "your PrimeNet user name, for the result"},                                   \
    {                                                                                              \
        "computer", "NAME", "this computer's PrimeNet name, for the result"                        \
    }

extern const QnOption qn_fft_options[];

gboolean qn_fft_option_check(const QnArgs *args, GError **error);
/* Reads --fft, and holds it against the exponent if that is known. The second is for when it is. */
gboolean qn_fft_option_parse(const QnArgs *args, QnMersenneParams *params, GError **error);
gboolean qn_shape_takes_exponent(const QnMersenneParams *params, GError **error);

/* From --user and --computer, and `aid` unless that is empty. */
void qn_job_label(QnJob *job, const QnArgs *args, const char *aid);

/* Adds the keys that end every result line. */
void qn_result_sign(json_t *result, uint32_t words);
