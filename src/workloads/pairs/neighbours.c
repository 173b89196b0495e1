#include "workloads/pairs/neighbours.h"

#include <math.h>

#include "base/order.h"

enum {
    MOST_VISITED_TILES = 4096,
    SAMPLE_LANE = 26,
};

static int by_hash(const void *first, const void *second)
{
    const QnPoint *a = *(const QnPoint *const *)first;
    const QnPoint *b = *(const QnPoint *const *)second;
    const uint64_t hashes[] = {qn_point_hash(a, SAMPLE_LANE), qn_point_hash(b, SAMPLE_LANE)};
    return hashes[0] != hashes[1] ? QN_ORDER(hashes[0], hashes[1]) : qn_point_compare(a, b);
}

/* Tiles are in the order of a k-d tree, so tiles at a stride are spread evenly over the points. The
 * stride is odd, and thus does not keep to one corner of each block. */
GPtrArray *qn_survey_sample(const QnSurvey *survey, QnPairsRole role, size_t wanted)
{
    const QnPairsMember *member = &survey->members[role];
    const size_t stride = member->catalogue.count / QN_TILE_POINTS / MOST_VISITED_TILES | 1;
    const double bound =
        0x1p64 * (double)(wanted * stride) / (double)MAX(member->catalogue.count, 1);
    GPtrArray *sample = g_ptr_array_new();
    size_t tiles = 0;
    for (uint32_t i = 0; i < member->n_blocks; i++) {
        const QnPairsBlock *block = qn_survey_block(survey, member->first_block + i);
        for (uint32_t tile = 0; tile < qn_block_tiles(block); tile++) {
            const QnPoint *point = block->points + (size_t)tile * QN_TILE_POINTS;
            const QnPoint *end = point + (tiles++ % stride ? 0 : qn_points_in_tile(block, tile));
            for (; point < end; point++) {
                if (point->weight != 0 && (double)qn_point_hash(point, SAMPLE_LANE) <= bound)
                    g_ptr_array_add(sample, (QnPoint *)point);
            }
        }
    }
    g_ptr_array_sort(sample, by_hash);
    return sample;
}

typedef struct {
    const double *periods;
    const QnPoint *from;
    QnPairsBounds place;
    gboolean with_copies;
    size_t rank;
    QnNeighbour nearest[QN_MAX_NEIGHBOURS]; /* Ascending. */
} Search;

static gboolean is_nearer(QnNeighbour a, QnNeighbour b)
{
    return a.distance2 < b.distance2 ||
           (a.distance2 == b.distance2 && qn_point_compare(a.point, b.point) < 0);
}

static void offer(Search *search, const QnPoint *point)
{
    QnNeighbour found = {0, point};
    for (int axis = 0; axis < 3; axis++) {
        const double gap = fabs(point->at[axis] - search->from->at[axis]);
        const double side = search->periods[axis];
        const double least = side > 0 ? MIN(gap, side - gap) : gap;
        found.distance2 += least * least;
    }
    size_t at = search->rank - 1;
    if (!is_nearer(found, search->nearest[at]) || point == search->from ||
        (found.distance2 == 0 && !search->with_copies))
        return;
    for (; at > 0 && is_nearer(found, search->nearest[at - 1]); at--)
        search->nearest[at] = search->nearest[at - 1];
    search->nearest[at] = found;
}

static double gap_to(const Search *search, const QnPairsBounds *bounds)
{
    return qn_bounds_gap2(&search->place, bounds, search->periods);
}

static gboolean may_reach(const Search *search, const QnPairsBounds *bounds)
{
    return gap_to(search, bounds) <= search->nearest[search->rank - 1].distance2;
}

/* The nearest tile goes first, so that most others are then out of reach. */
static void search_block(Search *search, const QnPairsBlock *block)
{
    const uint32_t tiles = qn_block_tiles(block);
    uint32_t start = 0;
    for (uint32_t tile = 1; tile < tiles; tile++) {
        if (gap_to(search, &block->tiles[tile]) < gap_to(search, &block->tiles[start]))
            start = tile;
    }
    for (uint32_t i = 0; i < tiles; i++) {
        const uint32_t tile = (start + i) % tiles;
        const uint32_t count =
            may_reach(search, &block->tiles[tile]) ? qn_points_in_tile(block, tile) : 0;
        for (uint32_t k = 0; k < count; k++)
            offer(search, &block->points[tile * QN_TILE_POINTS + k]);
    }
}

QnNeighbour qn_survey_neighbour(const QnSurvey *survey, QnPairsRole role, const QnPoint *from,
                                size_t rank, gboolean with_copies)
{
    g_assert(rank >= 1 && rank <= QN_MAX_NEIGHBOURS);
    const QnPairsMember *member = &survey->members[role];
    Search search = {survey->rule.box, from, qn_bounds_of(from, 1), with_copies, .rank = rank};
    for (size_t i = 0; i < rank; i++)
        search.nearest[i].distance2 = INFINITY;
    uint32_t start = 0;
    double least = INFINITY;
    for (uint32_t i = 0; i < member->n_blocks && least > 0; i++) {
        const double gap =
            gap_to(&search, &qn_survey_block(survey, member->first_block + i)->bounds);
        start = gap < least ? i : start;
        least = MIN(least, gap);
    }
    for (uint32_t i = 0; i < member->n_blocks; i++) {
        const QnPairsBlock *block =
            qn_survey_block(survey, member->first_block + (start + i) % member->n_blocks);
        if (may_reach(&search, &block->bounds))
            search_block(&search, block);
    }
    return search.nearest[rank - 1];
}
