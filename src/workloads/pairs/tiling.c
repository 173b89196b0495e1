/* A k-d tree that is never stored sorts the points: ranges are halved at the median. */
#include "workloads/pairs/tiling.h"

#include "base/parallel.h"
#include "workloads/pairs/halving.h"
#include "workloads/pairs/patches.h"

enum {
    PREFETCH_POINTS = 8,
    LEAST_SHARE = 2048, /* Fewer points are not worth another core. */
    MOST_SHARE = 2 * QN_BLOCK_POINTS,
};

typedef struct {
    QnPoint *points;
    size_t count;
    uint32_t patch, file;
} Range;

/* 0 for a range that halving.h can take. */
static size_t first_half_of(const Range *range)
{
    return range->count > QN_HALVING_MOST_POINTS ? qn_half_of(range->count, QN_TILE_POINTS) : 0;
}

static void halve(void *ranges, size_t index)
{
    const Range *range = &g_array_index((GArray *)ranges, Range, index);
    if (first_half_of(range) > 0)
        qn_points_divide(range->points, range->count, first_half_of(range));
}

/* Takes `ranges`, and returns them cut short, in place. */
static GArray *shorten(GArray *ranges)
{
    for (guint before = 0; before != ranges->len;) {
        before = ranges->len;
        qn_parallel_for(ranges->len, halve, ranges);
        GArray *halves = g_array_new(FALSE, FALSE, sizeof(Range));
        for (guint i = 0; i < ranges->len; i++) {
            const Range range = g_array_index(ranges, Range, i);
            const size_t left = first_half_of(&range);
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

/* Adds the range's blocks, still without their boxes. */
static void add_blocks(const QnPairsBlock *model, const Range *range, GArray *blocks)
{
    for (size_t first = 0; first < range->count; first += QN_BLOCK_POINTS) {
        g_array_append_vals(blocks, model, 1);
        QnPairsBlock *block = &g_array_index(blocks, QnPairsBlock, blocks->len - 1);
        block->points = range->points + first;
        block->count = (uint32_t)MIN(range->count - first, QN_BLOCK_POINTS);
        block->patch = range->patch;
        block->file = range->file;
    }
}

static void halve_into_tiles(void *halvings, size_t index)
{
    qn_halve_into_tiles((const QnHalving *)halvings + index);
}

/* As many ranges as the room holds are sorted at a time. */
static void sort_ranges(const GArray *ranges, size_t points, size_t leaf, QnPairsBlock *blocks)
{
    const size_t most = MIN(points, QN_HALVING_MOST_POINTS);
    /* Large catalogues get several shares for each core, so that a slow core delays little. */
    const size_t share = CLAMP(most * 4 / 3 / qn_usable_cores(), LEAST_SHARE, MOST_SHARE);
    char *room = NULL;
    G_GNUC_UNUSED g_autofree void *block = qn_parallel_allocate(most * QN_HALVING_BYTES, &room);
    g_autofree QnHalving *halvings = g_new(QnHalving, ranges->len);
    for (guint next = 0; next < ranges->len;) {
        size_t count = 0;
        for (size_t used = 0; next < ranges->len; next++) {
            const Range range = g_array_index(ranges, Range, next);
            if (used + range.count > most)
                break;
            halvings[count++] = (QnHalving){
                range.points, range.count, leaf, share, room + used * QN_HALVING_BYTES, blocks};
            used += range.count;
            blocks += (range.count + QN_BLOCK_POINTS - 1) / QN_BLOCK_POINTS;
        }
        qn_parallel_for(count, halve_into_tiles, halvings);
    }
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

GArray *qn_member_tile(QnPairsMember *member, const GArray *labels, size_t leaf)
{
    GArray *patches = g_array_new(FALSE, FALSE, sizeof(Range));
    for (uint32_t file = 0; file < MAX(member->n_files, 1); file++) {
        const QnCatalogue part = qn_member_file(member, file);
        group_by_patch(&part, file, labels, patches);
    }
    g_autoptr(GArray) ranges = shorten(patches);
    const QnPairsBlock model = {.catalogue = &member->catalogue,
                                .weight_scale = qn_catalogue_weight_scale(&member->catalogue),
                                .bounds = qn_bounds_of(NULL, 0)};
    GArray *blocks = g_array_new(FALSE, FALSE, sizeof(QnPairsBlock));
    for (guint i = 0; i < ranges->len; i++)
        add_blocks(&model, &g_array_index(ranges, Range, i), blocks);
    QnPairsBlock *all = (QnPairsBlock *)(void *)blocks->data;
    sort_ranges(ranges, member->catalogue.count, leaf, all);
    for (guint i = 0; i < blocks->len; i++) {
        for (uint32_t tile = 0; tile < qn_block_tiles(&all[i]); tile++)
            all[i].bounds = qn_bounds_join(all[i].bounds, all[i].tiles[tile]);
    }
    return blocks;
}
