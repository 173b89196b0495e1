/* plan.h: the grid of the Fourier search, and what a point of it means.
 *
 * The series is padded to `length` samples, and r and z count bins of that length's spectrum. A
 * column is half a bin, and a row is a step of 2 in z, of either sign. Both are those of the
 * highest harmonic in a sum. Stage s sums 2^s harmonics.
 *
 * A detection's place is its column. Its detail has its stage, sign and row. Its score is minus the
 * logarithm of its chance among all trials, and its S/N that of a matched filter with its power. */
#pragma once

#include "search/top.h"
#include "workloads/radio/tones.h"

/* kernels/fourier_*.cl have the first five too. */
enum {
    QN_FOURIER_BLOCK = 4096,  /* The bins that are correlated together, with their margins. */
    QN_FOURIER_CELL = 32,     /* Of so many columns, the best detection is kept. */
    QN_FOURIER_KNEE = 32,     /* A bin's power grows only as its logarithm from here on. */
    QN_FOURIER_NARROW = 256,  /* The level of a stretch with fewer bins is uncertain. */
    QN_FOURIER_FIRST_BIN = 4, /* Red noise is too steep to be measured below it. */
    QN_FOURIER_STRATUM = 256 * QN_FOURIER_CELL,
    QN_FOURIER_MOST_STAGES = 5,
    QN_FOURIER_MOST_HARMONICS = 1 << (QN_FOURIER_MOST_STAGES - 1),
    QN_FOURIER_MOST_Z = 1200,
};

typedef struct {
    uint32_t harmonics; /* A power of two; 0 for no Fourier search. */
    uint32_t zmax;
    double low_hz, high_hz; /* Of the fundamental. */
    double least_sigma;
} QnFourierRequest;

/* The device has the same struct. */
typedef struct {
    uint32_t first, end; /* The columns. */
    float threshold;     /* Of the summed power. */
    float log_trials;
} QnFourierStage;

typedef struct {
    QnFourierRequest request;
    double sample_s;
    uint32_t samples, length;
    uint32_t n_stages;
    QnFourierStage stages[QN_FOURIER_MOST_STAGES];
    uint32_t rows, columns;
    uint32_t margin, step; /* In bins. A block gives `step` bins, after its margin. */
    uint32_t strata, kept; /* So many detections are kept in each stratum. */
    GArray *edges; /* The uint32_t bins between the stretches whose level of noise is measured. */
} QnFourierPlan;

/* The least multiple of `unit` from `samples` on whose quotient has no prime factor above 7. */
uint64_t qn_smooth_length(uint64_t samples, uint64_t unit);

/* The highest harmonic that is worth a sample of its own. */
double qn_fourier_top_hz(const QnFourierRequest *request);

/* Fails with QN_ERROR_INPUT. */
QnFourierPlan *qn_fourier_plan_new(const QnFourierRequest *request, uint64_t samples,
                                   double sample_s, uint32_t dms, GError **error);
void qn_fourier_plan_free(QnFourierPlan *plan); /* Accepts NULL. */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnFourierPlan, qn_fourier_plan_free)

/* The column or row of harmonic `h` of `of`, for that of the highest. */
static inline uint32_t qn_fourier_fraction(uint32_t top, uint32_t h, uint32_t of)
{
    return (uint32_t)(((uint64_t)top * h + of / 2) / of);
}

typedef struct {
    uint32_t column, row, stage, harmonics;
    int sign;
} QnFourierPoint;

QnFourierPoint qn_fourier_point(const QnDetection *detection);
gboolean qn_fourier_has(const QnFourierPlan *plan, const QnDetection *detection);
QnOffset qn_fourier_fundamental(QnFourierPoint point);
/* Where the grid has the point's harmonic `h`. */
QnOffset qn_fourier_harmonic(QnFourierPoint point, uint32_t h);

double qn_fourier_score(const QnFourierPlan *plan, uint32_t stage, double power);
double qn_fourier_snr(uint32_t harmonics, double power);

/* The mean frequency over the series itself, without its padding, and the derivative. */
double qn_fourier_hz(const QnFourierPlan *plan, QnOffset at);
double qn_fourier_fdot(const QnFourierPlan *plan, QnOffset at);
