/* prp.h: the Fermat test to base 3 of 2^p - 1, under Gerbicz's check. */
#pragma once

#include <gmp.h>

#include "residue/planner.h"
#include "task/workload.h"

extern const QnWorkload qn_prp_workload;

/* The rest is shared by this workload's own files. */

typedef struct {
    uint32_t p;
    uint64_t iterations; /* Where to pause; 0 for a whole test. */
    uint32_t min_words;
    gboolean has_shape;
    QnShape shape;
} QnPrpParams;

extern const QnPhase qn_prp_phase;

gboolean qn_prp_variants(const QnJob *job, const QnDeviceInfo *device, QnVariants *variants,
                         GError **error);

/* The low 64 bits as 16 hexadecimal digits. */
typedef struct {
    char text[17];
} QnRes64;

QnRes64 qn_res64(const mpz_t value);

/* The outcome after `iterations` of 3^(2^iterations) mod 2^p - 1, which is `x`. */
void qn_prp_paused(uint32_t p, uint64_t iterations, const mpz_t x, uint32_t words,
                   QnOutcome *outcome);
void qn_prp_result(uint32_t p, const mpz_t x, uint32_t words, uint64_t failed_checks,
                   QnOutcome *outcome);
