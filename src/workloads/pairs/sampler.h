/* sampler.h: picks tiles of the launches at random, and recounts them on the host. */
#pragma once

#include "workloads/pairs/program.h"

typedef struct QnSampler QnSampler;

/* Borrows `survey`. */
QnSampler *qn_sampler_new(const QnSurvey *survey);
void qn_sampler_free(QnSampler *sampler);

/* The piece of work whose digest a launch is to report, and its place among the digests. */
typedef struct {
    uint32_t work, index;
} QnPairsWatch;

#define QN_WATCH_NONE ((QnPairsWatch){UINT32_MAX, 0})

/* For a launch of these block pairs; none unless a sample is due. */
QnPairsWatch qn_sampler_pick(QnSampler *sampler, const QnBlockPair *block_pairs, uint32_t count);

/* Makes a sample due now. */
void qn_sampler_insist(QnSampler *sampler);

/* Recounts what has been picked. Best called while the device is busy. */
void qn_sampler_recount(QnSampler *sampler);

/* Compares and forgets the samples. Fails with QN_ERROR_CHECK. */
gboolean qn_sampler_verify(QnSampler *sampler, const uint32_t *digests, GError **error);

uint64_t qn_sampler_recounted(const QnSampler *sampler);
