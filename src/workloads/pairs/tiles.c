/* A k-d tree that is never stored: ranges are halved at the median, a level at a time. */
#include "workloads/pairs/tiles.h"

#include <math.h>

#include "base/parallel.h"
#include "workloads/pairs/patches.h"

enum {
    SAMPLE = 31, /* Points that a pivot is chosen from. */
    FEW = 512,   /* Among fewer, it is just any point. */
};

typedef struct {
    QnPoint *points;
    size_t count;
    uint32_t patch;
} Range;

uint32_t qn_block_tiles(const QnBlock *block)
{
    return (block->count + QN_TILE_POINTS - 1) / QN_TILE_POINTS;
}

uint32_t qn_points_in_tile(const QnBlock *block, uint32_t tile)
{
    return MIN(QN_TILE_POINTS, block->count - tile * QN_TILE_POINTS);
}

double qn_bounds_gap2(const QnBounds *a, const QnBounds *b, const double periods[3])
{
    double sum = 0;
    for (int axis = 0; axis < 3; axis++) {
        const double up = b->low[axis] - a->high[axis];
        const double down = a->low[axis] - b->high[axis];
        double gap = MAX(up, down);
        if (periods[axis] > 0) /* The other way round, less what that may be off by. */
            gap = MIN(gap, periods[axis] * (1 - 1e-15) + MIN(up, down));
        sum += gap > 0 ? gap * gap : 0;
    }
    return sum;
}

static QnBounds bounds_of(const QnPoint *points, size_t count)
{
    QnBounds bounds = {{INFINITY, INFINITY, INFINITY}, {-INFINITY, -INFINITY, -INFINITY}};
    for (size_t i = 0; i < count; i++) {
        for (int axis = 0; axis < 3; axis++) {
            bounds.low[axis] = MIN(bounds.low[axis], points[i].at[axis]);
            bounds.high[axis] = MAX(bounds.high[axis], points[i].at[axis]);
        }
    }
    return bounds;
}

static inline gboolean precedes(const QnPoint *a, const QnPoint *b, int axis)
{
    if (G_UNLIKELY(a->at[axis] == b->at[axis]))
        return qn_point_compare(a, b) < 0;
    return a->at[axis] < b->at[axis];
}

static inline void swap(QnPoint *a, QnPoint *b)
{
    const QnPoint held = *a;
    *a = *b;
    *b = held;
}

/* A point whose rank is likely to be near `wanted`. */
static QnPoint choose_pivot(const QnPoint *points, size_t count, size_t wanted, int axis)
{
    const QnPoint *sample[SAMPLE];
    const size_t size = count < FEW ? 1 : SAMPLE;
    for (size_t i = 0; i < size; i++) {
        const QnPoint *point = points + qn_mix(count * SAMPLE + i) % count;
        size_t at = i;
        for (; at > 0 && precedes(point, sample[at - 1], axis); at--)
            sample[at] = sample[at - 1];
        sample[at] = point;
    }
    return *sample[wanted * size / count];
}

/* Moves the points below the pivot, or `with_equal` those not above it, to the front, and returns
 * how many they are. It swaps every point, since a branch would be mispredicted half the time. */
static size_t partition(QnPoint *points, size_t count, const QnPoint *pivot, int axis,
                        gboolean with_equal)
{
    size_t front = 0;
    for (size_t i = 0; i < count; i++) {
        const gboolean goes =
            with_equal ? !precedes(pivot, &points[i], axis) : precedes(&points[i], pivot, axis);
        swap(&points[front], &points[i]);
        front += goes;
    }
    return front;
}

void qn_points_divide(QnPoint *points, size_t count, size_t left)
{
    const QnBounds bounds = bounds_of(points, count);
    int axis = 0;
    for (int other = 1; other < 3; other++) {
        if (bounds.high[other] - bounds.low[other] > bounds.high[axis] - bounds.low[axis])
            axis = other;
    }
    while (left > 0 && left < count) {
        const QnPoint pivot = choose_pivot(points, count, left, axis);
        size_t front = partition(points, count, &pivot, axis, FALSE);
        if (front == 0) { /* The pivot is the least, and may have many copies. */
            front = partition(points, count, &pivot, axis, TRUE);
            if (front >= left)
                return;
        }
        if (front > left) {
            count = front;
        } else {
            points += front;
            count -= front;
            left -= front;
        }
    }
}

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
            const Range both[] = {{range.points, left, range.patch},
                                  {range.points + left, range.count - left, range.patch}};
            g_array_append_vals(halves, left ? both : both + 1, left ? 2 : 1);
        }
        g_array_unref(ranges);
        ranges = halves;
    }
    return ranges;
}

typedef struct {
    const GArray *ranges;
    QnBlock *blocks;
    double weight_scale;
} Tiling;

static void tile_block(void *data, size_t index)
{
    const Tiling *tiling = data;
    const Range whole = g_array_index(tiling->ranges, Range, index);
    Range pending[QN_BLOCK_TILES] = {whole};
    for (size_t n = 1; n > 0;) {
        const Range range = pending[--n];
        const size_t left = half_of(range.count, QN_TILE_POINTS);
        if (left == 0)
            continue;
        qn_points_divide(range.points, range.count, left);
        pending[n++] = (Range){range.points + left, range.count - left, range.patch};
        pending[n++] = (Range){range.points, left, range.patch};
    }
    QnBlock *block = &tiling->blocks[index];
    *block = (QnBlock){
        .points = whole.points,
        .count = (uint32_t)whole.count,
        .patch = whole.patch,
        .weight_scale = tiling->weight_scale,
        .bounds = bounds_of(whole.points, whole.count),
    };
    for (uint32_t tile = 0; tile < qn_block_tiles(block); tile++)
        block->tiles[tile] =
            bounds_of(whole.points + tile * QN_TILE_POINTS, qn_points_in_tile(block, tile));
}

/* Sorts by patch in place, and returns a Range for each patch that has points. */
static GArray *group_by_patch(QnCatalogue *catalogue, const GArray *labels)
{
    QnPoint *points = catalogue->points;
    const guint n = MAX(labels->len, 1);
    g_autofree size_t *next = g_new0(size_t, n);
    g_autofree size_t *end = g_new0(size_t, n);
    end[0] = n == 1 ? catalogue->count : 0;
    for (size_t i = 0; i < catalogue->count && n > 1; i++)
        end[qn_patch_index(labels, points[i].patch)]++;
    GArray *ranges = g_array_new(FALSE, FALSE, sizeof(Range));
    for (guint patch = 0; patch < n; patch++) {
        next[patch] = patch ? end[patch - 1] : 0;
        if (end[patch] > 0)
            g_array_append_vals(ranges, &(Range){points + next[patch], end[patch], patch}, 1);
        end[patch] += next[patch];
    }
    for (guint patch = 0; patch + 1 < n; patch++) {
        while (next[patch] < end[patch]) {
            QnPoint *point = &points[next[patch]];
            swap(point, &points[next[qn_patch_index(labels, point->patch)]++]);
        }
    }
    return ranges;
}

void qn_catalogue_tile(QnCatalogue *catalogue, const GArray *labels, GArray *blocks)
{
    g_autoptr(GArray) ranges = cut_blocks(group_by_patch(catalogue, labels));
    if (ranges->len == 0)
        return;
    const guint first = blocks->len;
    g_array_set_size(blocks, first + ranges->len);
    Tiling tiling = {ranges, &g_array_index(blocks, QnBlock, first),
                     qn_catalogue_weight_scale(catalogue)};
    qn_parallel_for(ranges->len, tile_block, &tiling);
}
