/* points.h: a catalogue in memory, and weights as integers, whose sums do not depend on order. */
#pragma once

#include <glib.h>
#include <math.h>
#include <stdint.h>

#define QN_MAX_POINTS UINT64_C(3000000000) /* Any count of pairs then fits in 63 bits. */

typedef struct {
    double at[3]; /* A unit vector, or a position. */
    double weight;
    int32_t patch; /* The label of the point's patch. */
    uint32_t row;  /* Which of the catalogue's `bits` are the point's. */
} QnPoint;

typedef struct {
    QnPoint *points; /* Owned. */
    size_t count;
    gboolean weighted; /* If not, every weight is 1. */
    /* In which runs of the fibre assignment each row got a fibre: `bit_words` a row. Owned. */
    uint64_t *bits;
    uint32_t bit_words;
    int headroom_bits; /* Weights keep so many bits fewer, to leave room for a pair's factors. */
} QnCatalogue;

static inline const uint64_t *qn_point_bits(const QnCatalogue *catalogue, const QnPoint *point)
{
    return catalogue->bits + (size_t)point->row * catalogue->bit_words;
}

static inline void qn_points_swap(QnPoint *a, QnPoint *b)
{
    const QnPoint held = *a;
    *a = *b;
    *b = held;
}

/* Sets what is closer to 0 than 2^-100 to 0, so that the rule never meets a subnormal number. */
static inline void qn_point_flush(QnPoint *point)
{
#pragma GCC unroll 3
    for (int axis = 0; axis < 3; axis++)
        point->at[axis] = fabs(point->at[axis]) < 0x1p-100 ? 0 : point->at[axis];
}

/* Well mixed bits of the position; `lane` picks one of many independent hashes. */
uint64_t qn_point_hash(const QnPoint *point, uint64_t lane);

/* A total order, so that sorting gives the same whatever the order of the rows. */
int qn_point_compare(const void *first, const void *second);

/* 128 bits that stand for the points and not their order, as hex digits. */
char *qn_catalogue_fingerprint(const QnCatalogue *catalogue);

/* The box around some points. */
typedef struct {
    double low[3], high[3];
} QnPairsBounds;

QnPairsBounds qn_bounds_of(const QnPoint *points, size_t count);
QnPairsBounds qn_bounds_of_many(const QnPoint *points, size_t count); /* On all cores. */
QnPairsBounds qn_bounds_join(QnPairsBounds a, QnPairsBounds b);
int qn_bounds_longest_side(const QnPairsBounds *bounds); /* The first, if several are as long. */

/* Which of `count` equal parts of the box, along the axis, holds a point that is in the box. */
static inline size_t qn_bounds_part(const QnPairsBounds *bounds, const QnPoint *point, int axis,
                                    size_t count)
{
    const double span = bounds->high[axis] - bounds->low[axis];
    const double share = span > 0 ? (point->at[axis] - bounds->low[axis]) / span : 0;
    return MIN((size_t)(share * (double)count), count - 1);
}

/* The squared least distance between two boxes. `periods` may be zeros. */
static inline double qn_bounds_gap2(const QnPairsBounds *a, const QnPairsBounds *b,
                                    const double periods[3])
{
    double sum = 0;
#pragma GCC unroll 3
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

/* Moves the `left` lowest points, along the longest side of their box, to the front. Which points
 * move does not depend on their order. */
void qn_points_divide(QnPoint *points, size_t count, size_t left);

typedef __int128 QnInt128;

enum {
    QN_WEIGHT_BITS = 56, /* The bits that are kept, from the catalogue's largest weight down. */
};

/* high * 2^28 + low: small halves make a product three 32-bit multiplications. */
typedef struct {
    int32_t high, low;
} QnPairsWeight;

/* The power of two that turns the catalogue's weights into integers. */
double qn_catalogue_weight_scale(const QnCatalogue *catalogue);
QnPairsWeight qn_weight_of(const QnPoint *point, double scale);
int64_t qn_weight_value(QnPairsWeight weight);

/* a * b / 2^QN_WEIGHT_BITS, to within 1. */
static inline int64_t qn_weight_product(QnPairsWeight a, QnPairsWeight b)
{
    const int half = QN_WEIGHT_BITS / 2;
    const int64_t middle = (int64_t)a.high * b.low + (int64_t)a.low * b.high + (1 << (half - 1));
    return (int64_t)a.high * b.high + (middle >> half);
}

/* A product of weights times a factor, rounded toward zero. */
static inline int64_t qn_weight_times(int64_t weight, double factor)
{
    return (int64_t)((double)weight * factor);
}
