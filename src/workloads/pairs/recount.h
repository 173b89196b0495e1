/* recount.h: the kernel's work in plain C: every pair by the rule. */
#pragma once

#include "workloads/pairs/program.h"

/* Adds the block pairs that start in [first, end) to the tally, on all cores, with nothing pruned.
 */
void qn_recount_units(const QnPairsSchedule *schedule, uint64_t first, uint64_t end,
                      QnTally *tally);

typedef struct {
    QnBlockPair block_pair;
    uint32_t tile;
    uint32_t digest;
} QnPairsSample;

/* Picks tiles of the launches at random, and recounts them. It starts as zeros and a survey. */
typedef struct {
    const QnSurvey *survey;
    QnPairsSample samples[QN_MAX_SAMPLES];
    uint32_t picked, recounted; /* Both count `samples`. */
    uint64_t all_recounted;
    double due_s; /* When the next sample is due; 0 for at once. */
} QnSampler;

/* The piece of work whose digest a launch is to report, and its place among the digests. */
typedef struct {
    uint32_t work, index;
} QnPairsWatch;

#define QN_WATCH_NONE ((QnPairsWatch){UINT32_MAX, 0})

/* Picks a tile of a launch of these block pairs. Returns QN_WATCH_NONE unless a sample is due. */
QnPairsWatch qn_sampler_pick(QnSampler *sampler, const QnBlockPair *block_pairs, uint32_t count);

/* Recounts what has been picked. Best called while the device is busy. */
void qn_sampler_recount(QnSampler *sampler);

/* Compares and forgets the samples. Fails with QN_ERROR_CHECK. */
gboolean qn_sampler_verify(QnSampler *sampler, const uint32_t *digests, GError **error);
