#include "workloads/radio/fourier/reference.h"

#include <math.h>

#include "base/host_fft.h"
#include "base/parallel.h"

static const double CLIP = 4;
static const double CAUTION = 8;
static const double EULER = 0.5772156649;
static const double FLOOR = 1e-6;

enum {
    PIECES = 64,
};

typedef struct {
    const QnFourierPlan *plan;
    const float *series;
    uint32_t bin;
    struct {
        double distances, sizes, squares;
        double complex sum, of_ones;
    } pieces[PIECES];
} Summing;

static void sum_piece(void *data, size_t index)
{
    Summing *summing = data;
    const QnFourierPlan *plan = summing->plan;
    const uint64_t first = index * plan->samples / PIECES;
    const double complex step = qn_turned(-(double)summing->bin / plan->length);
    double complex turn = qn_turned(-(double)(first * summing->bin % plan->length) / plan->length);
    __typeof__(summing->pieces[0]) piece = {0};
    for (uint64_t i = first; i < (index + 1) * plan->samples / PIECES; i++, turn *= step) {
        const double distance = (double)summing->series[i] - summing->series[0];
        piece.distances += distance;
        piece.sizes += fabs(distance);
        piece.squares += distance * distance;
        piece.sum += distance * turn;
        piece.of_ones += turn;
    }
    summing->pieces[index] = piece;
}

double complex qn_bin_by_sum(const QnFourierPlan *plan, const float *series, uint32_t bin,
                             double *rms)
{
    Summing summing = {plan, series, .bin = bin};
    qn_parallel_for(PIECES, sum_piece, &summing);
    double mean = 0;
    double size = 0;
    double squares = 0;
    for (size_t i = 0; i < PIECES; i++) {
        mean += summing.pieces[i].distances / plan->samples;
        size += summing.pieces[i].sizes / plan->samples;
        squares += summing.pieces[i].squares;
    }
    const double gain = size > FLT_MIN ? 1 / size : 0;
    double complex sum = 0;
    for (size_t i = 0; i < PIECES; i++)
        sum += summing.pieces[i].sum - mean * summing.pieces[i].of_ones;
    *rms = gain * sqrt(squares);
    return sum * (bin % 2 ? -gain : gain);
}

double complex qn_untangled(const QnFourierPlan *plan, uint32_t bin, double complex own,
                            double complex other)
{
    const double complex odd = -I * (own - conj(other)) * qn_turned(-(double)bin / plan->length);
    return (own + conj(other) + odd) * (bin % 2 ? -0.5 : 0.5);
}

static double level_of(const double complex *bins, size_t count)
{
    double logs = 0;
    for (size_t i = 0; i < count; i++)
        logs += log(qn_power_of(bins[i]) + FLOOR);
    double level = exp(logs / (double)count + EULER);
    for (int round = 0; round < 3; round++) {
        double sum = 0;
        double below = 0;
        for (size_t i = 0; i < count; i++) {
            sum += qn_power_of(bins[i]) < CLIP * level ? qn_power_of(bins[i]) : 0;
            below += qn_power_of(bins[i]) < CLIP * level;
        }
        level = sum / fmax(below, 1) / (1 - CLIP / expm1(CLIP)) + FLOOR;
    }
    return level * (1 + CAUTION / (double)count);
}

typedef struct {
    double bin, level;
} Node;

/* `bins` starts with the stretch. */
static Node node_of(const QnFourierPlan *plan, uint32_t stretch, const double complex *bins)
{
    const uint32_t *edges = &g_array_index(plan->edges, uint32_t, stretch);
    const uint32_t width = edges[1] - edges[0];
    const gboolean leans = width < QN_FOURIER_NARROW && stretch + 2 < plan->edges->len;
    return (Node){
        sqrt((double)edges[0] * edges[1]),
        fmax(level_of(bins, width), leans ? level_of(bins + width, edges[2] - edges[1]) : 0)};
}

double qn_whiten_stretch(const QnFourierPlan *plan, uint32_t stretch, double complex *bins)
{
    const uint32_t *edges = &g_array_index(plan->edges, uint32_t, stretch);
    const Node own = node_of(plan, stretch, bins);
    const Node after = stretch + 2 < plan->edges->len
                           ? node_of(plan, stretch + 1, bins + edges[1] - edges[0])
                           : (Node){2 * own.bin, own.level};
    const Node before = stretch ? node_of(plan, stretch - 1, bins - (edges[0] - edges[-1])) : after;
    for (uint32_t bin = edges[0]; bin < edges[1]; bin++, bins++) {
        const Node other = bin < own.bin ? before : after;
        const double slope = log(other.level / own.level) / log(other.bin / own.bin);
        *bins /= sqrt(own.level * pow(bin / own.bin, slope));
        const double over = qn_power_of(*bins) / QN_FOURIER_KNEE;
        *bins *= over > 1 ? sqrt((1 + log(over)) / over) : 1;
    }
    return own.level;
}

double complex qn_unflattened(double complex bin)
{
    const double over = qn_power_of(bin) / QN_FOURIER_KNEE;
    return over > 1 ? bin * sqrt(exp(over - 1) / over) : bin;
}

void qn_band_series(double complex *points, size_t count, const double complex *roots)
{
    for (size_t i = 0; i < count; i++)
        points[i] = conj(points[i]);
    qn_host_fft(points, count, roots);
    for (size_t i = 0; i < count; i++)
        points[i] = conj(points[i]) / (double)count;
}

double qn_block_power(const float complex *block, QnOffset at, const double complex *roots)
{
    g_autofree double complex *series = g_new(double complex, QN_FOURIER_BLOCK);
    for (size_t i = 0; i < QN_FOURIER_BLOCK; i++)
        series[i] = block[i];
    qn_band_series(series, QN_FOURIER_BLOCK, roots);
    double complex sum = 0;
    for (size_t i = 0; i < QN_FOURIER_BLOCK; i++)
        sum += series[i] * qn_turned(-qn_offset_turns(at, qn_band_time(i, QN_FOURIER_BLOCK)));
    return qn_power_of(sum);
}
