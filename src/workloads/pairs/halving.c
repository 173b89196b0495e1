/* The cuts move small keys and not the points. A histogram of the keys finds the bucket that holds
 * the median, and only that bucket is put in order. Rounding to a key never reverses an order, and
 * whatever the keys leave open is decided on the points. */
#include "workloads/pairs/halving.h"

#include <math.h>

#include "base/order.h"
#include "base/parallel.h"

enum {
    INDEX = 3, /* The member of a key that names its point. */
    MAX_BUCKETS = 512,
    MAX_PIECES = 32,
    FEW_KEYS = 16,
    MAX_DEPTH = 24,
};

/* Sides of a box of keys that differ by less may be in either order. */
static const float ROUNDING = 0x1p-21F;

/* x, y and z within the unit cube, and the index. */
typedef float Key __attribute__((vector_size(16), aligned(4)));

typedef struct {
    Key low, high;
} Box;

static const Box EMPTY = {{2, 2, 2, 2}, {-1, -1, -1, -1}};

typedef struct {
    const QnHalving *halving;
    QnPoint *unsorted; /* The copy. */
    Key *keys;
    QnPairsBounds bounds;
    double scale;
} Tree;

typedef struct {
    const Tree *tree;
    Key *keys, *spare; /* Both start at the range's first point. */
    size_t first, count;
    Box box;
} Range;

/* One core's part of a cut. Its keys go to three runs: below, within and above the median's bucket.
 */
typedef struct {
    uint32_t counts[MAX_BUCKETS];
    Key *runs[3];
    Box below, above;
} Piece;

typedef struct {
    const Range *range;
    int axis;
    float low, scale;
    int n_buckets, median_bucket;
    Piece *pieces;
    size_t n_pieces;
} Cut;

size_t qn_half_of(size_t count, size_t leaf)
{
    const size_t size = count > QN_BLOCK_POINTS  ? QN_BLOCK_POINTS
                        : count > QN_TILE_POINTS ? QN_TILE_POINTS
                                                 : leaf;
    return (count + size - 1) / size / 2 * size;
}

/* Boxes */

static inline Box joined(Box box, Key low, Key high)
{
    for (int i = 0; i < 4; i++) {
        box.low[i] = box.low[i] < low[i] ? box.low[i] : low[i];
        box.high[i] = box.high[i] > high[i] ? box.high[i] : high[i];
    }
    return box;
}

static Box widened(Box box, const Key *keys, const Key *end)
{
    Box other = box; /* Two chains of comparisons run side by side. */
    for (; keys < end; keys += 2) {
        const Key next = keys[keys + 1 < end ? 1 : 0];
        box = joined(box, *keys, *keys);
        other = joined(other, next, next);
    }
    return joined(box, other.low, other.high);
}

static const QnPoint *point_of(const Tree *tree, const Key *key)
{
    return &tree->unsorted[(int)(*key)[INDEX]];
}

/* The outermost points are among those whose keys are on the faces of the box. */
static int longest_side_exactly(const Range *range)
{
    QnPairsBounds bounds = qn_bounds_of(NULL, 0);
    for (const Key *key = range->keys; key < range->keys + range->count; key++) {
        const __auto_type on_face = (*key == range->box.low) | (*key == range->box.high);
        if (on_face[0] | on_face[1] | on_face[2])
            bounds = qn_bounds_join(bounds, qn_bounds_of(point_of(range->tree, key), 1));
    }
    return qn_bounds_longest_side(&bounds);
}

static int longest_side(const Range *range)
{
    const Key sides = range->box.high - range->box.low;
    for (int axis = 0; axis < 3; axis++) {
        if (sides[axis] > MAX(sides[(axis + 1) % 3], sides[(axis + 2) % 3]) + ROUNDING)
            return axis;
    }
    return longest_side_exactly(range);
}

/* One cut */

static const Key *start_of(const Cut *cut, size_t piece)
{
    return cut->range->keys + cut->range->count * piece / cut->n_pieces;
}

static inline int bucket_of(const Cut *cut, const Key *key)
{
    return (int)((((const float *)key)[cut->axis] - cut->low) * cut->scale);
}

static void count_piece(void *data, size_t piece)
{
    const Cut cut = *(const Cut *)data;
    uint32_t *counts = memset(cut.pieces[piece].counts, 0, cut.n_buckets * sizeof *counts);
    for (const Key *key = start_of(&cut, piece), *end = start_of(&cut, piece + 1); key < end; key++)
        counts[bucket_of(&cut, key)]++;
}

/* Finds the bucket that holds the key of rank `left`, and each piece's places. Returns the range of
 * ranks in that bucket. */
static void plan_moves(Cut *cut, size_t left, size_t ranks[2])
{
    size_t sizes[MAX_PIECES][2];
    for (size_t piece = 0; piece < cut->n_pieces; piece++)
        sizes[piece][0] = sizes[piece][1] = 0;
    ranks[1] = 0;
    for (cut->median_bucket = -1; ranks[1] <= left;) {
        ranks[0] = ranks[1];
        cut->median_bucket++;
        for (size_t piece = 0; piece < cut->n_pieces; piece++) {
            sizes[piece][0] += sizes[piece][1];
            sizes[piece][1] = cut->pieces[piece].counts[cut->median_bucket];
            ranks[1] += sizes[piece][1];
        }
    }
    Key *spare = cut->range->spare;
    Key *runs[3] = {spare, spare + ranks[0], spare + ranks[1]};
    for (size_t piece = 0; piece < cut->n_pieces; piece++) {
        memcpy((void *)cut->pieces[piece].runs, (const void *)runs, sizeof runs);
        runs[0] += sizes[piece][0];
        runs[1] += sizes[piece][1];
        runs[2] +=
            start_of(cut, piece + 1) - start_of(cut, piece) - sizes[piece][0] - sizes[piece][1];
    }
}

static void move_piece(void *data, size_t index)
{
    const Cut cut = *(const Cut *)data;
    Piece *piece = &cut.pieces[index];
    Key *within = piece->runs[1];
    Key *spare = cut.range->spare;
    size_t below = (size_t)(piece->runs[0] - spare);
    size_t above = (size_t)(piece->runs[2] - spare);
    for (const Key *key = start_of(&cut, index), *end = start_of(&cut, index + 1); key < end;
         key++) {
        const int bucket = bucket_of(&cut, key);
        if (G_UNLIKELY(bucket == cut.median_bucket)) {
            *within++ = *key;
            continue;
        }
        const size_t is_above = bucket > cut.median_bucket; /* A branch would be mispredicted. */
        spare[below + (-is_above & (above - below))] = *key;
        above += is_above;
        below += 1 - is_above;
    }
    piece->below = widened(EMPTY, piece->runs[0], spare + below);
    piece->above = widened(EMPTY, piece->runs[2], spare + above);
}

static int compare_keys(const void *first, const void *second, void *data)
{
    const Cut *cut = data;
    const int order =
        QN_ORDER(((const float *)first)[cut->axis], ((const float *)second)[cut->axis]);
    if (order)
        return order;
    const QnPoint *a = point_of(cut->range->tree, first);
    const QnPoint *b = point_of(cut->range->tree, second);
    return a->at[cut->axis] != b->at[cut->axis] ? QN_ORDER(a->at[cut->axis], b->at[cut->axis])
                                                : qn_point_compare(a, b);
}

static void put_in_order(Cut *cut, Key *keys, size_t count)
{
    if (count > FEW_KEYS) {
        g_qsort_with_data(keys, (int)count, sizeof *keys, compare_keys, cut);
        return;
    }
    for (size_t i = 1; i < count; i++) {
        const Key key = keys[i];
        size_t at = i;
        for (; at > 0 && compare_keys(&key, &keys[at - 1], cut) < 0; at--)
            keys[at] = keys[at - 1];
        keys[at] = key;
    }
}

static void halve(const Range *range, Piece *pieces, size_t n_pieces, Range halves[2])
{
    const size_t left = qn_half_of(range->count, range->tree->halving->leaf);
    Cut cut = {.range = range,
               .axis = longest_side(range),
               .n_buckets = (int)MIN(range->count / 2, MAX_BUCKETS),
               .pieces = pieces,
               .n_pieces = n_pieces};
    cut.low = range->box.low[cut.axis];
    const float side = range->box.high[cut.axis] - cut.low;
    cut.scale = side > 1e-30F ? ((float)cut.n_buckets - 0.5F) / side : 0;
    size_t ranks[2];
    qn_parallel_for(n_pieces, count_piece, &cut);
    plan_moves(&cut, left, ranks);
    qn_parallel_for(n_pieces, move_piece, &cut);
    Key *keys = range->spare;
    if (ranks[0] < left)
        put_in_order(&cut, keys + ranks[0], ranks[1] - ranks[0]);
    Box below = widened(EMPTY, keys + ranks[0], keys + left);
    Box above = widened(EMPTY, keys + left, keys + ranks[1]);
    for (size_t i = 0; i < n_pieces; i++) {
        below = joined(below, pieces[i].below.low, pieces[i].below.high);
        above = joined(above, pieces[i].above.low, pieces[i].above.high);
    }
    halves[0] = (Range){range->tree, keys, range->keys, range->first, left, below};
    halves[1] = (Range){range->tree,         keys + left,         range->keys + left,
                        range->first + left, range->count - left, above};
}

/* The tree of cuts */

/* The leaves come in order, so a tile is complete with its last leaf. */
static void take_leaf(const Range *leaf)
{
    const QnHalving *halving = leaf->tree->halving;
    for (size_t i = 0; i < leaf->count; i++)
        halving->points[leaf->first + i] = *point_of(leaf->tree, &leaf->keys[i]);
    const size_t end = leaf->first + leaf->count;
    const size_t tile = leaf->first / QN_TILE_POINTS;
    if (end % QN_TILE_POINTS == 0 || end == halving->count)
        halving->blocks[tile / QN_BLOCK_TILES].tiles[tile % QN_BLOCK_TILES] =
            qn_bounds_of(halving->points + tile * QN_TILE_POINTS, end - tile * QN_TILE_POINTS);
}

static void sort_on_one_core(const Range *whole)
{
    Piece piece;
    Range pending[MAX_DEPTH];
    pending[0] = *whole;
    for (size_t n = 1; n > 0;) {
        const Range range = pending[--n];
        const size_t leaf = range.tree->halving->leaf;
        if (range.count <= leaf) {
            take_leaf(&range);
            continue;
        }
        for (size_t i = 0; range.count <= 2 * leaf && i < range.count; i++)
            __builtin_prefetch(point_of(range.tree, &range.keys[i]));
        Range halves[2];
        halve(&range, &piece, 1, halves);
        pending[n++] = halves[1];
        pending[n++] = halves[0];
    }
}

static size_t pieces_for(const QnHalving *halving, size_t count)
{
    return MIN((count + halving->share - 1) / halving->share, MAX_PIECES);
}

static void sort_range(void *ranges, size_t index)
{
    const Range *range = (const Range *)ranges + index;
    const size_t n_pieces = pieces_for(range->tree->halving, range->count);
    if (n_pieces == 1) {
        sort_on_one_core(range);
        return;
    }
    g_autofree Piece *pieces = g_new(Piece, n_pieces);
    Range halves[2];
    halve(range, pieces, n_pieces, halves);
    qn_parallel_for(G_N_ELEMENTS(halves), sort_range, halves);
}

static Key key_of(const Tree *tree, const double at[3], size_t index)
{
    const double *low = tree->bounds.low;
    return (Key){(float)((at[0] - low[0]) * tree->scale), (float)((at[1] - low[1]) * tree->scale),
                 (float)((at[2] - low[2]) * tree->scale), (float)(int)index};
}

static void make_keys(void *data, size_t piece)
{
    const Tree tree = *(const Tree *)data;
    const size_t count = tree.halving->count;
    const size_t n_pieces = pieces_for(tree.halving, count);
    for (size_t i = count * piece / n_pieces, end = count * (piece + 1) / n_pieces; i < end; i++) {
        tree.unsorted[i] = tree.halving->points[i];
        tree.keys[i] = key_of(&tree, tree.halving->points[i].at, i);
    }
}

void qn_halve_into_tiles(const QnHalving *halving)
{
    const size_t count = halving->count;
    Key *keys = halving->room;
    Tree tree = {halving, (QnPoint *)(keys + 2 * count), keys,
                 qn_bounds_of_many(halving->points, count), 0};
    const int axis = qn_bounds_longest_side(&tree.bounds);
    const double side = tree.bounds.high[axis] - tree.bounds.low[axis];
    tree.scale = side > 0 ? 1 / side : 0;
    qn_parallel_for(pieces_for(halving, count), make_keys, &tree);
    const Box box = {key_of(&tree, tree.bounds.low, 0), key_of(&tree, tree.bounds.high, 0)};
    sort_range(&(Range){&tree, keys, keys + count, 0, count, box}, 0);
}
