/* A k-d tree that is never stored sorts the points: ranges are halved at the median. */
#include "workloads/pairs/tiling.h"

#include "base/parallel.h"
#include "workloads/pairs/patches.h"

enum {
    /* With weights or a line of sight, a pair in range costs far more than one beyond. So the
     * points that a card takes together are made neighbours too, and are then often all beyond. */
    LEAF_POINTS = 32,
    PREFETCH_POINTS = 8,
    LEAST_SHARED = 1024, /* The halves of a shorter range are not worth another core. */
};

typedef struct {
    QnPoint *points;
    size_t count;
    uint32_t patch, file;
} Range;

/* The first half of a range, in whole pieces of `size`; 0 if it is one piece. */
static size_t half_of(size_t count, size_t size)
{
    return (count + size - 1) / size / 2 * size;
}

typedef struct {
    const QnCatalogue *catalogue;
    double weight_scale;
    size_t leaf;
    size_t core_points; /* A core's share of the catalogue. */
} Tiling;

/* A range, which starts at tile `first_tile` of `blocks`. */
typedef struct {
    const Tiling *tiling;
    Range range;
    QnPairsBlock *blocks;
    size_t first_tile;
} Branch;

static void begin_block(const Branch *branch)
{
    const Range *range = &branch->range;
    *branch->blocks = (QnPairsBlock){.catalogue = branch->tiling->catalogue,
                                     .points = range->points,
                                     .count = (uint32_t)range->count,
                                     .patch = range->patch,
                                     .file = range->file,
                                     .weight_scale = branch->tiling->weight_scale,
                                     .bounds = qn_bounds_of(range->points, range->count)};
}

/* Sorts a range within one block on this core. */
static void make_tiles(const Branch *branch)
{
    const Range whole = branch->range;
    Range pending[QN_BLOCK_TILES] = {whole};
    for (size_t n = 1; n > 0;) {
        const Range range = pending[--n];
        const size_t left = half_of(
            range.count, range.count > QN_TILE_POINTS ? QN_TILE_POINTS : branch->tiling->leaf);
        if (left == 0)
            continue;
        qn_points_divide(range.points, range.count, left, FALSE);
        pending[n++] = (Range){range.points + left, range.count - left, range.patch, range.file};
        pending[n++] = (Range){range.points, left, range.patch, range.file};
    }
    for (size_t first = 0; first < whole.count; first += QN_TILE_POINTS)
        branch->blocks->tiles[branch->first_tile + first / QN_TILE_POINTS] =
            qn_bounds_of(whole.points + first, MIN(QN_TILE_POINTS, whole.count - first));
}

/* Halves a range into blocks and then into tiles, and hands both halves to the cores. */
static void sort_branch(void *branches, size_t index)
{
    const Branch *branch = (const Branch *)branches + index;
    const Range range = branch->range;
    const gboolean is_within_block = range.count <= QN_BLOCK_POINTS;
    if (is_within_block && !branch->blocks->points)
        begin_block(branch);
    if (is_within_block && range.count <= MAX(branch->tiling->core_points / 2, LEAST_SHARED)) {
        make_tiles(branch);
        return;
    }
    const size_t left = half_of(range.count, is_within_block ? QN_TILE_POINTS : QN_BLOCK_POINTS);
    qn_points_divide(range.points, range.count, left, range.count > branch->tiling->core_points);
    Branch halves[] = {*branch, *branch};
    halves[0].range.count = left;
    halves[1].range.points += left;
    halves[1].range.count -= left;
    if (is_within_block)
        halves[1].first_tile += left / QN_TILE_POINTS;
    else
        halves[1].blocks += left / QN_BLOCK_POINTS;
    qn_parallel_for(G_N_ELEMENTS(halves), sort_branch, halves);
}

static size_t blocks_for(const Range *range)
{
    return (range->count + QN_BLOCK_POINTS - 1) / QN_BLOCK_POINTS;
}

/* Sorts by patch in place, and adds a Range for each patch that has points. */
static void group_by_patch(const QnCatalogue *catalogue, uint32_t file, const GArray *labels,
                           GArray *ranges)
{
    QnPoint *points = catalogue->points;
    const guint n = MAX(labels->len, 1);
    g_autofree size_t *next = g_new0(size_t, n);
    g_autofree size_t *end = g_new0(size_t, n);
    end[0] = n == 1 ? catalogue->count : 0;
    for (size_t i = 0; i < catalogue->count && n > 1; i++)
        end[qn_patch_index(labels, points[i].patch)]++;
    for (guint patch = 0; patch < n; patch++) {
        next[patch] = patch ? end[patch - 1] : 0;
        if (end[patch] > 0)
            g_array_append_vals(ranges, &(Range){points + next[patch], end[patch], patch, file}, 1);
        end[patch] += next[patch];
    }
    for (guint patch = 0; patch + 1 < n; patch++) {
        while (next[patch] < end[patch]) {
            QnPoint *point = &points[next[patch]];
            const size_t home = next[qn_patch_index(labels, point->patch)]++;
            __builtin_prefetch(&points[MIN(home + PREFETCH_POINTS, catalogue->count - 1)]);
            qn_points_swap(point, &points[home]);
        }
    }
}

GArray *qn_member_tile(QnPairsMember *member, const GArray *labels, gboolean pairs_are_costly)
{
    g_autoptr(GArray) patches = g_array_new(FALSE, FALSE, sizeof(Range));
    for (uint32_t file = 0; file < MAX(member->n_files, 1); file++) {
        const QnCatalogue part = qn_member_file(member, file);
        group_by_patch(&part, file, labels, patches);
    }
    const Tiling tiling = {&member->catalogue, qn_catalogue_weight_scale(&member->catalogue),
                           pairs_are_costly ? LEAF_POINTS : QN_TILE_POINTS,
                           member->catalogue.count / qn_usable_cores()};
    const Range *ranges = (const Range *)(void *)patches->data;
    size_t n_blocks = 0;
    for (guint i = 0; i < patches->len; i++)
        n_blocks += blocks_for(&ranges[i]);
    GArray *blocks =
        g_array_set_size(g_array_new(FALSE, TRUE, sizeof(QnPairsBlock)), (guint)n_blocks);
    g_autofree Branch *branches = g_new(Branch, patches->len);
    for (size_t i = 0, first = 0; i < patches->len; first += blocks_for(&ranges[i++]))
        branches[i] = (Branch){&tiling, ranges[i], &g_array_index(blocks, QnPairsBlock, first), 0};
    qn_parallel_for(patches->len, sort_branch, branches);
    return blocks;
}
