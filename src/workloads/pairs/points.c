#include "workloads/pairs/points.h"

#include <inttypes.h>
#include <math.h>
#include <stdatomic.h>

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
    const QnPoint *points;
    _Atomic uint64_t sums[2];
} Fingerprint;

static void add_hashes(void *data, size_t first, size_t end)
{
    Fingerprint *fingerprint = data;
    for (uint64_t lane = 0; lane < 2; lane++) {
        uint64_t sum = 0;
        for (const QnPoint *point = fingerprint->points + first; point < fingerprint->points + end;
             point++)
            sum += qn_mix(qn_mix(qn_point_hash(point, lane) + bits_of(point->weight + 0.0)) +
                          (uint32_t)point->patch);
        fingerprint->sums[lane] += sum;
    }
}

char *qn_catalogue_fingerprint(const QnCatalogue *catalogue)
{
    Fingerprint fingerprint = {.points = catalogue->points};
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
    return ldexp(1, QN_WEIGHT_BITS - exponent);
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
