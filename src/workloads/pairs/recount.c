#include "workloads/pairs/recount.h"

#include <inttypes.h>
#include <math.h>

#include "base/error.h"
#include "base/parallel.h"

static const double CORE_SHARE = 0.04; /* The share of a core that the sampler may use. */
/* A pair that is skipped is charged too, or the samples of a window would all come at its start. */
static const double LEAST_PAIR_S = 3e-9;

enum {
    TRIES = 16, /* To find a tile with pairs in range. */
    RUN_POINTS = 32,
    SHARES = 16, /* The most cores that recount one tile. */
};

static uint32_t orders_of(const QnSurvey *survey, const QnBlockPair *block_pair)
{
    return qn_term_orders(survey, &survey->terms[block_pair->term]);
}

/* One tile against one block. `order` is 1 for the second order of pairs that count in both. */
typedef struct {
    const QnSurvey *survey;
    const QnPairsBlock *a, *b;
    uint32_t tile, order, kinds;
    gboolean in_both_orders;
    gboolean skips_far;
    GMutex mutex;         /* Guards the rest. */
    QnPairsCount *counts; /* For each slot. */
    double seconds;       /* Of all threads together. */
} TileCount;

static inline void count_pair(const TileCount *work, const QnPoint *from, const QnPoint *to,
                              QnPairsCount *counts)
{
    const QnSurvey *survey = work->survey;
    const QnPairsRule *rule = &survey->rule;
    const uint32_t slot = work->in_both_orders
                              ? qn_rule_slot_in_order(rule, from->at, to->at, work->order)
                              : qn_rule_slot(rule, from->at, to->at);
    counts[slot].count++;
    if (!survey->weighted || slot == 0 || slot == qn_rule_slots(rule) - 1)
        return;
    int64_t product = qn_weight_product(qn_weight_of(from, work->a->weight_scale),
                                        qn_weight_of(to, work->b->weight_scale));
    if (work->kinds)
        product = qn_weight_times(product,
                                  qn_factors_of(&survey->factors, work->kinds, work->a->catalogue,
                                                from, work->b->catalogue, to));
    counts[slot].sum += product;
    if (rule->means)
        counts[slot].separations +=
            qn_weight_times(product, qn_rule_separation(rule, (work->order ? to : from)->at,
                                                        (work->order ? from : to)->at));
}

static gboolean is_far(const QnPairsRule *rule, const QnPairsBounds *a, const QnPairsBounds *b)
{
    return qn_bounds_gap2(a, b, rule->box) > rule->limit * rule->limit;
}

/* Counts the tile against the second block's points [first, end). The boxes are made here, so that
 * a flaw in the boxes that the device was given cannot hide. */
static void count_run(const TileCount *work, const QnPairsBounds *tile, uint32_t first,
                      uint32_t end, QnPairsCount *counts)
{
    const QnPairsRule *rule = &work->survey->rule;
    const QnPairsBounds run = qn_bounds_of(work->b->points + first, end - first);
    const gboolean all_far = work->skips_far && is_far(rule, tile, &run);
    const uint32_t start = work->tile * QN_TILE_POINTS;
    const uint32_t stop = start + qn_points_in_tile(work->a, work->tile);
    uint64_t far = 0;
    for (uint32_t i = start; i < stop; i++) {
        const QnPoint *from = &work->a->points[i];
        const double *at = from->at;
        const uint32_t least = work->a == work->b ? CLAMP(i + 1, first, end) : first;
        if (all_far ||
            (work->skips_far &&
             is_far(rule, &(QnPairsBounds){{at[0], at[1], at[2]}, {at[0], at[1], at[2]}}, &run))) {
            far += end - least;
            continue;
        }
        for (uint32_t j = least; j < end; j++)
            count_pair(work, from, &work->b->points[j], counts);
    }
    counts[qn_rule_slots(rule) - 1].count += far;
}

/* The near runs lie together, so the shares take the runs in turn. */
static void count_share(void *data, size_t share)
{
    TileCount *work = data;
    const double start_s = qn_now_s();
    const uint32_t slots = qn_rule_slots(&work->survey->rule);
    g_autofree QnPairsCount *counts = g_new0(QnPairsCount, slots);
    const QnPairsBounds tile = qn_bounds_of(work->a->points + work->tile * QN_TILE_POINTS,
                                            qn_points_in_tile(work->a, work->tile));
    for (uint32_t first = (uint32_t)share * RUN_POINTS; first < work->b->count;
         first += SHARES * RUN_POINTS)
        count_run(work, &tile, first, MIN(first + RUN_POINTS, work->b->count), counts);
    QN_HOLD(&work->mutex);
    for (uint32_t slot = 0; slot < slots; slot++) {
        work->counts[slot].count += counts[slot].count;
        work->counts[slot].sum += counts[slot].sum;
        work->counts[slot].separations += counts[slot].separations;
    }
    work->seconds += qn_now_s() - start_s;
}

/* Returns a QnPairsCount for each slot. A sample passes `seconds`, to which its cost is added. Only
 * a sample skips the points that are out of reach. */
static QnPairsCount *recount_tile(const QnSurvey *survey, const QnBlockPair *block_pair,
                                  uint32_t tile, uint32_t order, double *seconds)
{
    TileCount work = {
        .survey = survey,
        .a = qn_survey_block(survey, block_pair->a),
        .b = qn_survey_block(survey, block_pair->b),
        .tile = tile,
        .order = order,
        .kinds = qn_term_factors(survey, &survey->terms[block_pair->term]),
        .in_both_orders = orders_of(survey, block_pair) == 2,
        .skips_far = seconds != NULL,
        .counts = g_new0(QnPairsCount, qn_rule_slots(&survey->rule)),
    };
    g_mutex_init(&work.mutex);
    qn_parallel_for(SHARES, count_share, &work);
    g_mutex_clear(&work.mutex);
    if (seconds)
        *seconds +=
            MAX(work.seconds, LEAST_PAIR_S * qn_points_in_tile(work.a, tile) * work.b->count);
    return work.counts;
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
static uint32_t digest_of(const QnSurvey *survey, const QnBlockPair *block_pair, uint32_t tile,
                          double *seconds)
{
    uint32_t digest = 0;
    for (uint32_t order = 0; order < orders_of(survey, block_pair); order++) {
        g_autofree QnPairsCount *counts = recount_tile(survey, block_pair, tile, order, seconds);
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
            recount_tile(survey, &recount->block_pair, (uint32_t)tile, order, NULL);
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
        double seconds = 0;
        sample->digest = digest_of(sampler->survey, &sample->block_pair, sample->tile, &seconds);
        sampler->due_s = start_s + seconds / CORE_SHARE;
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
