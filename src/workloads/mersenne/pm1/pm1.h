/* pm1.h: Pollard's P-1 factoring of 2^p - 1. docs/pm1.md has the method and its checks. */
#pragma once

#include "base/parallel.h"
#include "base/sealed.h"
#include "workloads/mersenne/job.h"

extern const QnWorkload qn_pm1_workload;

/* The rest is shared by this workload's own files. */

extern const QnPhase qn_stage1_phase;
extern const QnPhase qn_stage2_phase;
extern const QnPhase qn_gcd_phase;

/* The input of each phase. It has the bounds, so that they never change during a job. */
typedef struct {
    QnPm1Bounds bounds;
    uint64_t b2_start; /* At least b1. */
    uint32_t span;
    uint64_t squarings; /* Stage 1's squarings; `pairs` is stage 2's multiplications. */
    uint64_t pairs;
    uint32_t words;  /* The stamp of the last transform. */
    GBytes *residue; /* What the phase before made; NULL for stage 1. */
} QnPm1Input;

void qn_pm1_input_clear(QnPm1Input *pm1_input);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(QnPm1Input, qn_pm1_input_clear)

gboolean qn_pm1_input_read(const QnPhaseContext *ctx, const QnPhase *phase, QnPm1Input *pm1_input,
                           GError **error);
void qn_pm1_input_write(const QnPm1Input *pm1_input, const QnPhase *phase, QnOutcome *outcome);

/* Sets `exponent` to 2 p times the highest power of each prime that is at most b1. */
void qn_stage1_exponent(mpz_t exponent, uint32_t p, uint64_t b1);

QnSlots qn_stage2_slots(const QnPm1Input *pm1_input);

/* Returns the residue less one. */
GBytes *qn_residue_less_one(GBytes *residue, uint32_t p);

/* A search on the host for the factors that a residue has in common with 2^p - 1. */
typedef struct {
    uint32_t p;
    QnPm1Bounds bounds;
    char **known; /* Factors to leave out; or NULL. */
    GBytes *residue;
    /* The answer: {factor, stage} objects in rising order, or NULL if the host has miscalculated.
     * The factors are primes as far as they could be split, and none is all that `known` leaves. */
    json_t *found;
} QnFactorSearch;

/* Runs a copy of `search`, which is then the background job's result. */
QnBackgroundJob *qn_factor_search_start(const QnFactorSearch *search);

/* Whether each factor in `found` divides 2^p - 1, and is neither 1 nor 2^p - 1. */
gboolean qn_factors_are_true(const json_t *found, uint32_t p);

/* Ends the job with the factors of a QnFactorSearch. */
gboolean qn_pm1_conclude(const QnPhaseContext *ctx, const QnPm1Input *pm1_input,
                         const json_t *found, QnOutcome *outcome, GError **error);
