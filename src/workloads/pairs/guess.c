#include "workloads/pairs/guess.h"

#include <float.h>
#include <math.h>

enum {
    SLOPE_SAMPLES = 1024,
    HALVINGS = 40,
};

/* OpenCL leaves the accuracy of its native functions open. Cards give 21 bits and more. */
static const double NATIVE_ERROR = 0x1p-17;
/* A larger spread sends too many pairs the exact way. */
static const double MAX_SPREAD = 6;

float *qn_guess_edges(const QnPairsRule *rule)
{
    float *edges = g_new(float, rule->n_bins + 1);
    for (uint32_t k = 0; k <= rule->n_bins; k++)
        edges[k] = (float)MIN(rule->thresholds[k], rule->mode == QN_PAIRS_THETA ? 4 : INFINITY);
    return edges;
}

static double x_of(QnPairsGuessKind kind, double q)
{
    if (kind == QN_GUESS_LOG)
        return log2(q);
    return kind == QN_GUESS_ARC ? sqrt(q) - sqrt(4 - q) : sqrt(q);
}

static double polynomial(const QnPairsGuess *guess, double t)
{
    double sum = 0;
    for (int i = guess->degree - 1; i >= 0; i--)
        sum = (sum + guess->terms[i]) * t;
    return sum;
}

/* The most (`sign` 1) or the least (-1) that a device may get before it rounds. */
static double extreme(const QnPairsGuess *guess, double q, double sign)
{
    const double x = x_of(guess->kind, q);
    const double size = guess->kind == QN_GUESS_ROOT ? x : fabs(x) + 2;
    const double t = (x + sign * NATIVE_ERROR * size) * guess->scale + guess->offset +
                     sign * FLT_EPSILON * (fabsf(guess->offset) + 1);
    double magnitude = 0;
    for (int i = 0; i < guess->degree; i++)
        magnitude += fabsf(guess->terms[i]);
    return polynomial(guess, CLAMP(t, 0, 1)) + sign * 8 * FLT_EPSILON * magnitude;
}

/* Fits the polynomial through edges spaced as Chebyshev's points are, by Newton's divided
 * differences. */
static gboolean interpolate(QnPairsGuess *guess, const float *edges, uint32_t n_bins)
{
    const int degree = guess->degree;
    double t[QN_GUESS_MAX_DEGREE + 1];
    double differences[QN_GUESS_MAX_DEGREE + 1];
    for (int j = 0; j <= degree; j++) {
        differences[j] = round(n_bins * (1 - cos(G_PI * j / degree)) / 2);
        t[j] = j ? x_of(guess->kind, edges[(int)differences[j]]) * guess->scale + guess->offset : 0;
        if (j > 0 && !(t[j] > t[j - 1]))
            return FALSE;
    }
    for (int order = 1; order <= degree; order++) {
        for (int j = degree; j >= order; j--)
            differences[j] = (differences[j] - differences[j - 1]) / (t[j] - t[j - order]);
    }
    for (int j = degree - 1; j >= 1; j--) {
        for (int i = j; i < degree; i++)
            differences[i] -= t[j] * differences[i + 1];
    }
    for (int i = 0; i < degree; i++)
        guess->terms[i] = (float)differences[i + 1];
    return TRUE;
}

/* Whether the guess rises steeply enough that a polynomial of so low a degree cannot turn between
 * two samples. */
static gboolean rises(const QnPairsGuess *guess, uint32_t n_bins)
{
    for (int i = 0; i < SLOPE_SAMPLES; i++) {
        const double rise = polynomial(guess, (i + 1.0) / SLOPE_SAMPLES) -
                            polynomial(guess, (double)i / SLOPE_SAMPLES);
        if (!(rise * SLOPE_SAMPLES > 0.05 * n_bins))
            return FALSE;
    }
    return fabs(polynomial(guess, 1) - n_bins) < 0.25;
}

/* Where in the bin the guess turns from its lower edge to its upper one, at the earliest (`sign` 1)
 * or the latest (-1). */
static double turning_point(const QnPairsGuess *guess, const float *edges, uint32_t bin,
                            double sign)
{
    double low = edges[bin];
    double high = edges[bin + 1];
    for (int i = 0; i < HALVINGS; i++) {
        const double middle = (low + high) / 2;
        if (extreme(guess, middle, sign) < bin + 0.5)
            low = middle;
        else
            high = middle;
    }
    return sign > 0 ? low : high;
}

static gboolean prove(QnPairsGuess *guess, const float *edges, uint32_t n_bins)
{
    double margin = INFINITY;
    double spread = 1;
    for (uint32_t bin = 0; bin < n_bins; bin++) {
        const double width = (double)edges[bin + 1] - edges[bin];
        const double room = MIN(turning_point(guess, edges, bin, 1) - edges[bin],
                                edges[bin + 1] - turning_point(guess, edges, bin, -1));
        if (!(room > 0))
            return FALSE;
        margin = MIN(margin, room);
        spread = MAX(spread, (width - room) / room);
    }
    guess->margin = (float)(0.99 * margin);
    guess->spread = (float)(1.01 * spread);
    return spread <= MAX_SPREAD;
}

QnPairsGuess qn_guess_fit(const QnPairsRule *rule)
{
    static const QnPairsGuess CHEAPEST_FIRST[] = {
        {.kind = QN_GUESS_ROOT, .degree = 1}, {.kind = QN_GUESS_LOG, .degree = 1},
        {.kind = QN_GUESS_ROOT, .degree = 3}, {.kind = QN_GUESS_LOG, .degree = 3},
        {.kind = QN_GUESS_ROOT, .degree = 5}, {.kind = QN_GUESS_LOG, .degree = 5},
        {.kind = QN_GUESS_ARC, .degree = 5},
    };
    g_autofree float *edges = qn_guess_edges(rule);
    for (size_t i = 0; i < G_N_ELEMENTS(CHEAPEST_FIRST); i++) {
        QnPairsGuess guess = CHEAPEST_FIRST[i];
        if (guess.kind == QN_GUESS_ARC && rule->mode != QN_PAIRS_THETA)
            continue;
        const double first = x_of(guess.kind, edges[0]);
        const double span = x_of(guess.kind, edges[rule->n_bins]) - first;
        if (!isfinite(span) || span <= 0)
            continue;
        guess.scale = (float)(1 / span);
        guess.offset = (float)(-first / span);
        if (interpolate(&guess, edges, rule->n_bins) && rises(&guess, rule->n_bins) &&
            prove(&guess, edges, rule->n_bins))
            return guess;
    }
    return (QnPairsGuess){.kind = QN_GUESS_NONE, .degree = 1, .spread = 1};
}
