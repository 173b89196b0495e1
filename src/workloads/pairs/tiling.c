/* A k-d tree that is never stored sorts the points: ranges are halved at the median, a level at a
 * time. */
#include "workloads/pairs/tiling.h"

#include "base/parallel.h"
#include "workloads/pairs/patches.h"

enum {
    /* With weights or a line of sight, a pair in range costs far more than one beyond. So the
     * points that a card takes together are made neighbours too, and are then often all beyond. */
    LEAF_POINTS = 32,
    PREFETCH_POINTS = 8,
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

static void halve(void *ranges, size_t index)
{
    const Range *range = &g_array_index((GArray *)ranges, Range, index);
    if (range->count > QN_BLOCK_POINTS)
        qn_points_divide(range->points, range->count, half_of(range->count, QN_BLOCK_POINTS));
}

/* Takes `ranges`, and returns them cut into blocks. */
static GArray *cut_blocks(GArray *ranges)
{
    for (guint before = 0; before != ranges->len;) {
        before = ranges->len;
        qn_parallel_for(ranges->len, halve, ranges);
        GArray *halves = g_array_new(FALSE, FALSE, sizeof(Range));
        for (guint i = 0; i < ranges->len; i++) {
            const Range range = g_array_index(ranges, Range, i);
            const size_t left = half_of(range.count, QN_BLOCK_POINTS);
            const Range both[] = {
                {range.points, left, range.patch, range.file},
                {range.points + left, range.count - left, range.patch, range.file}};
            g_array_append_vals(halves, left ? both : both + 1, left ? 2 : 1);
        }
        g_array_unref(ranges);
        ranges = halves;
    }
    return ranges;
}

typedef struct {
    const QnCatalogue *catalogue;
    const GArray *ranges;
    QnPairsBlock *blocks;
    double weight_scale;
    size_t leaf;
} Tiling;

static void tile_block(void *data, size_t index)
{
    const Tiling *tiling = data;
    const Range whole = g_array_index(tiling->ranges, Range, index);
    Range pending[QN_BLOCK_TILES] = {whole};
    for (size_t n = 1; n > 0;) {
        const Range range = pending[--n];
        const size_t left =
            half_of(range.count, range.count > QN_TILE_POINTS ? QN_TILE_POINTS : tiling->leaf);
        if (left == 0)
            continue;
        qn_points_divide(range.points, range.count, left);
        pending[n++] = (Range){range.points + left, range.count - left, range.patch, range.file};
        pending[n++] = (Range){range.points, left, range.patch, range.file};
    }
    QnPairsBlock *block = &tiling->blocks[index];
    *block = (QnPairsBlock){
        .catalogue = tiling->catalogue,
        .points = whole.points,
        .count = (uint32_t)whole.count,
        .patch = whole.patch,
        .file = whole.file,
        .weight_scale = tiling->weight_scale,
        .bounds = qn_bounds_of(whole.points, whole.count),
    };
    for (uint32_t tile = 0; tile < qn_block_tiles(block); tile++)
        block->tiles[tile] =
            qn_bounds_of(whole.points + tile * QN_TILE_POINTS, qn_points_in_tile(block, tile));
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
    GArray *patches = g_array_new(FALSE, FALSE, sizeof(Range));
    for (uint32_t file = 0; file < MAX(member->n_files, 1); file++) {
        const QnCatalogue part = qn_member_file(member, file);
        group_by_patch(&part, file, labels, patches);
    }
    g_autoptr(GArray) ranges = cut_blocks(patches);
    GArray *blocks = g_array_set_size(g_array_new(FALSE, FALSE, sizeof(QnPairsBlock)), ranges->len);
    Tiling tiling = {&member->catalogue, ranges, (QnPairsBlock *)(void *)blocks->data,
                     qn_catalogue_weight_scale(&member->catalogue),
                     pairs_are_costly ? LEAF_POINTS : QN_TILE_POINTS};
    qn_parallel_for(ranges->len, tile_block, &tiling);
    return blocks;
}
