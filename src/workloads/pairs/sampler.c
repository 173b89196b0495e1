#include "workloads/pairs/sampler.h"

#include <inttypes.h>
#include <math.h>

#include "base/error.h"
#include "workloads/pairs/recount.h"

static const double CORE_SHARE = 0.04;

enum {
    TRIES = 16, /* To find a tile with pairs in range. */
};

typedef struct {
    QnBlockPair block_pair;
    uint32_t tile;
    uint32_t digest;
} Sample;

struct QnSampler {
    const QnSurvey *survey;
    GRand *random;
    Sample samples[QN_MAX_SAMPLES];
    uint32_t picked, recounted; /* Of those. */
    uint64_t all_recounted;
    double due_s;
};

QnSampler *qn_sampler_new(const QnSurvey *survey)
{
    QnSampler *sampler = g_new0(QnSampler, 1);
    sampler->survey = survey;
    sampler->random = g_rand_new();
    return sampler;
}

void qn_sampler_free(QnSampler *sampler)
{
    g_rand_free(sampler->random);
    g_free(sampler);
}

QnPairsWatch qn_sampler_pick(QnSampler *sampler, const QnBlockPair *block_pairs, uint32_t count)
{
    if (qn_now_s() < sampler->due_s || sampler->picked == QN_MAX_SAMPLES)
        return QN_WATCH_NONE;
    sampler->due_s = INFINITY; /* Until its recount shows what one costs. */
    Sample *sample = &sampler->samples[sampler->picked];
    uint32_t index = 0;
    for (int tries = 0; tries < TRIES; tries++) {
        index = g_rand_int(sampler->random) % count;
        sample->block_pair = block_pairs[index];
        sample->tile = g_rand_int(sampler->random) %
                       qn_block_tiles(qn_survey_block(sampler->survey, sample->block_pair.a));
        if (qn_tile_reaches(sampler->survey, &sample->block_pair, sample->tile))
            break;
    }
    return (QnPairsWatch){index * QN_BLOCK_TILES + sample->tile, sampler->picked++};
}

void qn_sampler_insist(QnSampler *sampler)
{
    sampler->due_s = 0;
}

void qn_sampler_recount(QnSampler *sampler)
{
    for (; sampler->recounted < sampler->picked; sampler->recounted++, sampler->all_recounted++) {
        Sample *sample = &sampler->samples[sampler->recounted];
        const double start_s = qn_now_s();
        sample->digest = qn_recount_digest(sampler->survey, &sample->block_pair, sample->tile);
        sampler->due_s = start_s + (qn_now_s() - start_s) / CORE_SHARE;
    }
}

gboolean qn_sampler_verify(QnSampler *sampler, const uint32_t *digests, GError **error)
{
    qn_sampler_recount(sampler);
    for (uint32_t i = 0; i < sampler->picked; i++) {
        const Sample *sample = &sampler->samples[i];
        if (digests[i] != sample->digest)
            return qn_fail(error, QN_ERROR_CHECK,
                           "a tile of %s in unit %" PRIu64 " differs from the host's recount",
                           sampler->survey->terms[sample->block_pair.term].name,
                           sample->block_pair.unit + 1);
    }
    sampler->picked = sampler->recounted = 0;
    return TRUE;
}

uint64_t qn_sampler_recounted(const QnSampler *sampler)
{
    return sampler->all_recounted;
}
