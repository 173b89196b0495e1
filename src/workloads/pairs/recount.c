#include "workloads/pairs/recount.h"

#include <inttypes.h>
#include <math.h>

#include "base/error.h"
#include "base/parallel.h"

static const double CORE_SHARE = 0.04; /* The share of a core that the sampler may use. */

enum {
    TRIES = 16, /* To find a tile with pairs in range. */
};

static uint32_t orders_of(const QnSurvey *survey, const QnBlockPair *block_pair)
{
    return qn_term_orders(survey, &survey->terms[block_pair->term]);
}

/* A QnPairsCount for each slot. `order` is 1 for the second order of pairs that count in both. */
static QnPairsCount *recount_tile(const QnSurvey *survey, const QnBlockPair *block_pair,
                                  uint32_t tile, uint32_t order)
{
    const QnPairsRule *rule = &survey->rule;
    const QnPairsBlock *a = qn_survey_block(survey, block_pair->a);
    const QnPairsBlock *b = qn_survey_block(survey, block_pair->b);
    const uint32_t kinds = qn_term_factors(survey, &survey->terms[block_pair->term]);
    const gboolean in_both_orders = orders_of(survey, block_pair) == 2;
    const uint32_t slots = qn_rule_slots(rule);
    QnPairsCount *counts = g_new0(QnPairsCount, slots);
    g_autofree QnPairsWeight *weights = g_new(QnPairsWeight, b->count);
    for (uint32_t j = 0; j < b->count; j++)
        weights[j] = qn_weight_of(&b->points[j], b->weight_scale);
    const uint32_t first = tile * QN_TILE_POINTS;
    for (uint32_t i = first; i < first + qn_points_in_tile(a, tile); i++) {
        const QnPoint *from = &a->points[i];
        const QnPairsWeight weight = qn_weight_of(from, a->weight_scale);
        for (uint32_t j = a == b ? i + 1 : 0; j < b->count; j++) {
            const QnPoint *to = &b->points[j];
            const uint32_t slot = in_both_orders
                                      ? qn_rule_slot_in_order(rule, from->at, to->at, order)
                                      : qn_rule_slot(rule, from->at, to->at);
            counts[slot].count++;
            if (!survey->weighted || slot == 0 || slot == slots - 1)
                continue;
            int64_t product = qn_weight_product(weight, weights[j]);
            if (kinds)
                product =
                    qn_weight_times(product, qn_factors_of(&survey->factors, kinds, a->catalogue,
                                                           from, b->catalogue, to));
            counts[slot].sum += product;
            if (rule->means)
                counts[slot].separations +=
                    qn_weight_times(product, qn_rule_separation(rule, (order ? to : from)->at,
                                                                (order ? from : to)->at));
        }
    }
    return counts;
}

/* As in pair_histogram.cl. */
static uint32_t stir(uint32_t hash, uint32_t word)
{
    hash = (hash ^ word) * 0x9E3779B1U;
    return hash ^ hash >> 15;
}

static uint32_t hash_of(const QnSurvey *survey, uint32_t slot, QnPairsCount count)
{
    uint32_t hash = stir(stir(1, slot), (uint32_t)count.count);
    for (int shift = 0; shift < 128 && survey->weighted; shift += 32)
        hash = stir(hash, (uint32_t)(count.sum >> shift));
    for (int shift = 0; shift < 128 && survey->rule.means; shift += 32)
        hash = stir(hash, (uint32_t)(count.separations >> shift));
    return count.count ? hash : 0;
}

/* What the work-groups for this tile of the pair's first block must report of their histograms. */
static uint32_t digest_of(const QnSurvey *survey, const QnBlockPair *block_pair, uint32_t tile)
{
    uint32_t digest = 0;
    for (uint32_t order = 0; order < orders_of(survey, block_pair); order++) {
        g_autofree QnPairsCount *counts = recount_tile(survey, block_pair, tile, order);
        for (uint32_t slot = 0; slot < qn_rule_slots(&survey->rule); slot++)
            digest += hash_of(survey, slot, counts[slot]);
    }
    return digest;
}

typedef struct {
    QnTally *tally;
    QnBlockPair block_pair;
    GMutex mutex;
} Recount;

static void add_tile(void *data, size_t tile)
{
    Recount *recount = data;
    const QnSurvey *survey = recount->tally->survey;
    const QnPairsRows rows = qn_block_pair_rows(survey, &recount->block_pair);
    for (uint32_t order = 0; order < orders_of(survey, &recount->block_pair); order++) {
        g_autofree QnPairsCount *counts =
            recount_tile(survey, &recount->block_pair, (uint32_t)tile, order);
        QN_HOLD(&recount->mutex);
        for (uint32_t k = 0; k < rows.count; k++) {
            for (uint32_t slot = 0; slot < qn_rule_slots(&survey->rule); slot++)
                qn_tally_add(recount->tally, rows.rows[k], slot, counts[slot]);
        }
    }
}

void qn_recount_units(const QnPairsSchedule *schedule, uint64_t first, uint64_t end, QnTally *tally)
{
    Recount recount = {.tally = tally};
    g_mutex_init(&recount.mutex);
    QnPairsCursor cursor = qn_schedule_seek(schedule, first);
    while (qn_cursor_next(&cursor, &recount.block_pair) && recount.block_pair.unit < end)
        qn_parallel_for(qn_block_tiles(qn_survey_block(schedule->survey, recount.block_pair.a)),
                        add_tile, &recount);
    g_mutex_clear(&recount.mutex);
}

/* The sampler */

QnPairsWatch qn_sampler_pick(QnSampler *sampler, const QnBlockPair *block_pairs, uint32_t count)
{
    if (qn_now_s() < sampler->due_s || sampler->picked == QN_MAX_SAMPLES)
        return QN_WATCH_NONE;
    sampler->due_s = INFINITY; /* Until its recount shows what one costs. */
    QnPairsSample *sample = &sampler->samples[sampler->picked];
    uint32_t index = 0;
    for (int tries = 0; tries < TRIES; tries++) {
        index = g_random_int() % count;
        sample->block_pair = block_pairs[index];
        sample->tile =
            g_random_int() % qn_block_tiles(qn_survey_block(sampler->survey, sample->block_pair.a));
        if (qn_tile_reaches(sampler->survey, &sample->block_pair, sample->tile))
            break;
    }
    return (QnPairsWatch){index * QN_BLOCK_TILES + sample->tile, sampler->picked++};
}

void qn_sampler_recount(QnSampler *sampler)
{
    for (; sampler->recounted < sampler->picked; sampler->recounted++, sampler->all_recounted++) {
        QnPairsSample *sample = &sampler->samples[sampler->recounted];
        const double start_s = qn_now_s();
        sample->digest = digest_of(sampler->survey, &sample->block_pair, sample->tile);
        sampler->due_s = start_s + (qn_now_s() - start_s) / CORE_SHARE;
    }
}

gboolean qn_sampler_verify(QnSampler *sampler, const uint32_t *digests, GError **error)
{
    qn_sampler_recount(sampler);
    for (uint32_t i = 0; i < sampler->picked; i++) {
        const QnPairsSample *sample = &sampler->samples[i];
        if (digests[i] != sample->digest)
            return qn_fail(error, QN_ERROR_CHECK,
                           "a tile of %s in unit %" PRIu64 " differs from the host's recount",
                           sampler->survey->terms[sample->block_pair.term].name,
                           sample->block_pair.unit + 1);
    }
    sampler->picked = sampler->recounted = 0;
    return TRUE;
}
