#include "workloads/pairs/points.h"

#include <inttypes.h>
#include <math.h>

#include "base/order.h"
#include "base/parallel.h"
#include "base/random.h"

void qn_point_flush(QnPoint *point)
{
    for (int axis = 0; axis < 3; axis++)
        point->at[axis] = fabs(point->at[axis]) < 0x1p-100 ? 0 : point->at[axis];
}

static uint64_t bits_of(double value)
{
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

uint64_t qn_point_hash(const QnPoint *point, uint64_t lane)
{
    uint64_t hash = qn_mix(lane + 1);
    for (int axis = 0; axis < 3; axis++)
        hash = qn_mix(hash + bits_of(point->at[axis]));
    return hash;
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

static void add_hashes(void *data, size_t first, size_t end)
{
    Fingerprint *fingerprint = data;
    const QnCatalogue *catalogue = fingerprint->catalogue;
    for (uint64_t lane = 0; lane < 2; lane++) {
        uint64_t sum = 0;
        for (const QnPoint *point = catalogue->points + first; point < catalogue->points + end;
             point++) {
            uint64_t hash =
                qn_mix(qn_mix(qn_point_hash(point, lane) + bits_of(point->weight + 0.0)) +
                       (uint32_t)point->patch);
            for (uint32_t word = 0; word < catalogue->bit_words; word++)
                hash = qn_mix(hash + qn_point_bits(catalogue, point)[word]);
            sum += hash;
        }
        fingerprint->sums[lane] += sum;
    }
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
    SHARED_POINTS = 4 * PIECE_POINTS, /* Fewer are not worth sharing among cores. */
    MAX_PIECES = 32,
};

QnPairsBounds qn_bounds_of(const QnPoint *points, size_t count)
{
    QnPairsBounds bounds = {{INFINITY, INFINITY, INFINITY}, {-INFINITY, -INFINITY, -INFINITY}};
    for (const QnPoint *point = points; point < points + count; point++) {
#pragma GCC unroll 3
        for (int axis = 0; axis < 3; axis++) {
            bounds.low[axis] = MIN(bounds.low[axis], point->at[axis]);
            bounds.high[axis] = MAX(bounds.high[axis], point->at[axis]);
        }
    }
    return bounds;
}

double qn_bounds_gap2(const QnPairsBounds *a, const QnPairsBounds *b, const double periods[3])
{
    double sum = 0;
    for (int axis = 0; axis < 3; axis++) {
        const double up = b->low[axis] - a->high[axis];
        const double down = a->low[axis] - b->high[axis];
        double gap = MAX(up, down);
        if (periods[axis] > 0) /* The other way round, less the rounding error. */
            gap = MIN(gap, periods[axis] * (1 - 1e-15) + MIN(up, down));
        sum += gap > 0 ? gap * gap : 0;
    }
    return sum;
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

/* The same on several cores. Each takes a piece of the points. */

typedef struct {
    QnPoint *points;
    size_t count, n_pieces;
    QnPairsBounds bounds[MAX_PIECES];
    Cut cut;
    size_t ends[MAX_PIECES]; /* Where the points that go first end in each piece. */
    size_t front, misplaced;
} Pieces;

static size_t start_of(const Pieces *pieces, size_t piece)
{
    return pieces->count * piece / pieces->n_pieces;
}

static void bound_piece(void *data, size_t piece)
{
    Pieces *pieces = data;
    const size_t start = start_of(pieces, piece);
    pieces->bounds[piece] =
        qn_bounds_of(pieces->points + start, start_of(pieces, piece + 1) - start);
}

QnPairsBounds qn_bounds_of_many(const QnPoint *points, size_t count)
{
    if (count < SHARED_POINTS)
        return qn_bounds_of(points, count);
    Pieces pieces = {.points = (QnPoint *)points, count, MIN(count / PIECE_POINTS, MAX_PIECES)};
    qn_parallel_for(pieces.n_pieces, bound_piece, &pieces);
    QnPairsBounds all = pieces.bounds[0];
    for (size_t i = 3; i < 3 * pieces.n_pieces; i++) {
        all.low[i % 3] = MIN(all.low[i % 3], pieces.bounds[i / 3].low[i % 3]);
        all.high[i % 3] = MAX(all.high[i % 3], pieces.bounds[i / 3].high[i % 3]);
    }
    return all;
}

static void partition_piece(void *data, size_t piece)
{
    Pieces *pieces = data;
    const size_t start = start_of(pieces, piece);
    pieces->ends[piece] =
        start + partition(pieces->points + start, start_of(pieces, piece + 1) - start, pieces->cut);
}

/* Finds the misplaced point of this rank, among those before the front's end (`is_late`) or after
 * it. Returns how many misplaced points lie together from there on. */
static size_t find_misplaced(const Pieces *pieces, gboolean is_late, size_t rank, QnPoint **found)
{
    for (size_t piece = 0;; piece++) {
        const size_t end = pieces->ends[piece];
        const size_t from = is_late ? end : MAX(start_of(pieces, piece), pieces->front);
        const size_t to =
            MAX(from, is_late ? MIN(start_of(pieces, piece + 1), pieces->front) : end);
        if (rank < to - from) {
            *found = pieces->points + from + rank;
            return to - from - rank;
        }
        rank -= to - from;
    }
}

static void swap_misplaced(void *data, size_t share)
{
    const Pieces *pieces = data;
    const size_t end = pieces->misplaced * (share + 1) / pieces->n_pieces;
    for (size_t rank = pieces->misplaced * share / pieces->n_pieces; rank < end;) {
        QnPoint *late = NULL;
        QnPoint *early = NULL;
        const size_t late_run = find_misplaced(pieces, TRUE, rank, &late);
        const size_t early_run = find_misplaced(pieces, FALSE, rank, &early);
        for (const size_t stop = MIN(end, rank + MIN(late_run, early_run)); rank < stop; rank++)
            qn_points_swap(late++, early++);
    }
}

static size_t partition_many(QnPoint *points, size_t count, Cut cut)
{
    Pieces pieces = {points, count, MIN(count / PIECE_POINTS, MAX_PIECES), .cut = cut};
    qn_parallel_for(pieces.n_pieces, partition_piece, &pieces);
    for (size_t piece = 0; piece < pieces.n_pieces; piece++)
        pieces.front += pieces.ends[piece] - start_of(&pieces, piece);
    for (size_t piece = 0; piece < pieces.n_pieces; piece++) {
        const size_t from = MAX(start_of(&pieces, piece), pieces.front);
        pieces.misplaced += MAX(from, pieces.ends[piece]) - from;
    }
    qn_parallel_for(pieces.n_pieces, swap_misplaced, &pieces);
    return pieces.front;
}

void qn_points_divide(QnPoint *points, size_t count, size_t left, gboolean on_all_cores)
{
    const QnPairsBounds bounds = (on_all_cores ? qn_bounds_of_many : qn_bounds_of)(points, count);
    int axis = 0;
    for (int other = 1; other < 3; other++) {
        if (bounds.high[other] - bounds.low[other] > bounds.high[axis] - bounds.low[axis])
            axis = other;
    }
    while (left > 0 && left < count) {
        Cut cut = choose_cut(points, count, left, axis);
        size_t front = on_all_cores && count >= SHARED_POINTS ? partition_many(points, count, cut)
                                                              : partition(points, count, cut);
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
