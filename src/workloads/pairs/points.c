#include "workloads/pairs/points.h"

#include <inttypes.h>
#include <math.h>

#include "base/order.h"
#include "base/parallel.h"
#include "base/random.h"

static uint64_t bits_of(double value)
{
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline uint64_t hash_position(const QnPoint *point, uint64_t start)
{
    const double *at = point->at;
    return qn_mix(qn_mix(qn_mix(start + bits_of(at[0])) + bits_of(at[1])) + bits_of(at[2]));
}

uint64_t qn_point_hash(const QnPoint *point, uint64_t lane)
{
    return hash_position(point, qn_mix(lane + 1));
}

int qn_point_compare(const void *first, const void *second)
{
    const QnPoint *a = first;
    const QnPoint *b = second;
    for (int axis = 0; axis < 3; axis++) {
        if (a->at[axis] != b->at[axis])
            return a->at[axis] < b->at[axis] ? -1 : 1;
    }
    return QN_ORDER(a->weight, b->weight);
}

typedef struct {
    const QnCatalogue *catalogue;
    _Atomic uint64_t sums[2];
} Fingerprint;

static inline uint64_t hash_whole(const QnCatalogue *catalogue, const QnPoint *point, uint64_t lane)
{
    uint64_t hash = hash_position(point, qn_mix(lane + 1));
    hash = qn_mix(qn_mix(hash + bits_of(point->weight + 0.0)) + (uint32_t)point->patch);
    for (uint32_t word = 0; word < catalogue->bit_words; word++)
        hash = qn_mix(hash + qn_point_bits(catalogue, point)[word]);
    return hash;
}

static void add_hashes(void *data, size_t first, size_t end)
{
    Fingerprint *fingerprint = data;
    const QnCatalogue *catalogue = fingerprint->catalogue;
    uint64_t sums[2] = {0};
    for (size_t i = first; i < end; i++) {
        sums[0] += hash_whole(catalogue, &catalogue->points[i], 0);
        sums[1] += hash_whole(catalogue, &catalogue->points[i], 1);
    }
    fingerprint->sums[0] += sums[0];
    fingerprint->sums[1] += sums[1];
}

char *qn_catalogue_fingerprint(const QnCatalogue *catalogue)
{
    Fingerprint fingerprint = {.catalogue = catalogue};
    qn_parallel_runs(catalogue->count, add_hashes, &fingerprint);
    return g_strdup_printf("%016" PRIx64 "%016" PRIx64, (uint64_t)fingerprint.sums[0],
                           (uint64_t)fingerprint.sums[1]);
}

double qn_catalogue_weight_scale(const QnCatalogue *catalogue)
{
    double largest = catalogue->weighted ? 0 : 1;
    for (size_t i = 0; i < catalogue->count && catalogue->weighted; i++)
        largest = MAX(largest, fabs(catalogue->points[i].weight));
    int exponent = 0;
    frexp(MAX(largest, 1e-100), &exponent);
    return ldexp(1, QN_WEIGHT_BITS - catalogue->headroom_bits - exponent);
}

QnPairsWeight qn_weight_of(const QnPoint *point, double scale)
{
    const int half = QN_WEIGHT_BITS / 2;
    const int64_t value = llrint(point->weight * scale);
    const int64_t high = (value + (1 << (half - 1))) >> half;
    return (QnPairsWeight){(int32_t)high, (int32_t)(value - high * (1 << half))};
}

int64_t qn_weight_value(QnPairsWeight weight)
{
    return (int64_t)weight.high * (1 << QN_WEIGHT_BITS / 2) + weight.low;
}

/* Boxes around points, and cutting points in two */

enum {
    MAX_SAMPLE = 255, /* Points that a pivot is chosen from. */
    RUN = 64,         /* Points whose comparisons fill a mask. */
    PIECE_POINTS = 2048,
    MAX_PIECES = 32,
};

QnPairsBounds qn_bounds_of(const QnPoint *points, size_t count)
{
    QnPairsBounds bounds = {{INFINITY, INFINITY, INFINITY}, {-INFINITY, -INFINITY, -INFINITY}};
    for (size_t i = 0; i < count; i++) {
        const QnPoint *point = &points[i];
#pragma GCC unroll 3
        for (int axis = 0; axis < 3; axis++) {
            bounds.low[axis] = MIN(bounds.low[axis], point->at[axis]);
            bounds.high[axis] = MAX(bounds.high[axis], point->at[axis]);
        }
    }
    return bounds;
}

QnPairsBounds qn_bounds_join(QnPairsBounds a, QnPairsBounds b)
{
    for (int axis = 0; axis < 3; axis++) {
        a.low[axis] = MIN(a.low[axis], b.low[axis]);
        a.high[axis] = MAX(a.high[axis], b.high[axis]);
    }
    return a;
}

typedef struct {
    const QnPoint *points;
    size_t count, n_pieces;
    QnPairsBounds bounds[MAX_PIECES];
} Pieces;

static void bound_piece(void *data, size_t piece)
{
    Pieces *pieces = data;
    const size_t first = pieces->count * piece / pieces->n_pieces;
    const size_t end = pieces->count * (piece + 1) / pieces->n_pieces;
    pieces->bounds[piece] = qn_bounds_of(pieces->points + first, end - first);
}

QnPairsBounds qn_bounds_of_many(const QnPoint *points, size_t count)
{
    Pieces pieces = {points, count, .n_pieces = CLAMP(count / PIECE_POINTS, 1, MAX_PIECES)};
    qn_parallel_for(pieces.n_pieces, bound_piece, &pieces);
    QnPairsBounds all = pieces.bounds[0];
    for (size_t i = 1; i < pieces.n_pieces; i++)
        all = qn_bounds_join(all, pieces.bounds[i]);
    return all;
}

int qn_bounds_longest_side(const QnPairsBounds *bounds)
{
    int axis = 0;
    for (int other = 1; other < 3; other++) {
        if (bounds->high[other] - bounds->low[other] > bounds->high[axis] - bounds->low[axis])
            axis = other;
    }
    return axis;
}

/* What goes to the front: the points below the pivot, and perhaps its copies. */
typedef struct {
    QnPoint pivot;
    int axis;
    gboolean with_copies;
} Cut;

static inline gboolean goes_first(const QnPoint *point, const Cut *cut)
{
    if (G_UNLIKELY(point->at[cut->axis] == cut->pivot.at[cut->axis]))
        return qn_point_compare(point, &cut->pivot) < (cut->with_copies ? 1 : 0);
    return point->at[cut->axis] < cut->pivot.at[cut->axis];
}

/* A pivot whose rank is likely to be just past `wanted`, toward the middle: the next range is then
 * short. */
static Cut choose_cut(const QnPoint *points, size_t count, size_t wanted, int axis)
{
    size_t sample[MAX_SAMPLE] = {0};
    const size_t size = MIN((size_t)sqrt((double)count) / 4 | 1, MAX_SAMPLE);
    for (size_t i = 0; i < size; i++) {
        const size_t index = qn_mix(count * MAX_SAMPLE + i) % count;
        size_t at = i;
        for (; at > 0 && points[index].at[axis] < points[sample[at - 1]].at[axis]; at--)
            sample[at] = sample[at - 1];
        sample[at] = index;
    }
    const size_t from_end = MIN(wanted, count - wanted) * size / count;
    const size_t rank = MIN(from_end + 1 + (size_t)sqrt((double)from_end), size / 2);
    return (Cut){points[sample[2 * wanted < count ? rank : size - 1 - rank]], axis, FALSE};
}

static uint64_t mask_of(const QnPoint *points, const Cut *cut)
{
    uint64_t mask = 0;
    for (int i = RUN - 1; i >= 0; i--)
        mask = 2 * mask + (uint64_t)goes_first(&points[i], cut);
    return mask;
}

/* Returns how many points went to the front. Comparisons go into masks and not branches, half of
 * which would be mispredicted, and only misplaced points move. */
static size_t partition(QnPoint *points, size_t count, Cut cut)
{
    QnPoint *front = points;
    QnPoint *back = points + count;
    uint64_t late = 0; /* In the run at the front. */
    uint64_t early = 0;
    while (back - front >= 2 * RUN) {
        late = late ? late : ~mask_of(front, &cut);
        early = early ? early : mask_of(back - RUN, &cut);
        for (; late && early; late &= late - 1, early &= early - 1)
            qn_points_swap(front + __builtin_ctzll(late), back - RUN + __builtin_ctzll(early));
        front += late ? 0 : RUN;
        back -= early ? 0 : RUN;
    }
    for (QnPoint *point = front; point < back; point++) {
        const gboolean goes = goes_first(point, &cut);
        qn_points_swap(front, point);
        front += goes; /* A branch here would be mispredicted. */
    }
    return (size_t)(front - points);
}

void qn_points_divide(QnPoint *points, size_t count, size_t left)
{
    const QnPairsBounds bounds = qn_bounds_of(points, count);
    const int axis = qn_bounds_longest_side(&bounds);
    while (left > 0 && left < count) {
        Cut cut = choose_cut(points, count, left, axis);
        size_t front = partition(points, count, cut);
        if (front == 0) { /* The pivot is the least, and may have many copies. */
            cut.with_copies = TRUE;
            front = partition(points, count, cut);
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
