#include "workloads/radio/cube.h"

#include <math.h>

#include "base/parallel.h"
#include "workloads/radio/ffa/reference.h"
#include "workloads/radio/host_series.h"

enum {
    MOST_PARTS = 32,
    PIECE = 1 << 17,
    VOLTAGE_PIECE = 1 << 20,
};

static uint64_t samples_of(const QnCube *cube)
{
    return qn_trial_samples(cube->observation, cube->trial);
}

/* The samples in a piece. For voltages, a piece is whole blocks. */
static uint64_t piece_of(const QnCube *cube)
{
    const uint64_t kept = cube->observation->fft_kept;
    return kept ? (VOLTAGE_PIECE + kept - 1) / kept * kept : PIECE;
}

static double turns_a_sample(const QnCube *cube)
{
    return cube->observation->head->sample_s / cube->period_s;
}

static double *counts_of(const QnCube *cube, size_t part)
{
    return cube->values + 1 + part * cube->bins;
}

static double *sums_of(const QnCube *cube, size_t part, size_t band)
{
    return counts_of(cube, cube->parts) + (part * cube->bands + band) * cube->bins;
}

/* An empty cube like `shape`, whose size and values it does not look at. */
static QnCube *allocate(QnCube shape)
{
    shape.size = 1 + (size_t)shape.parts * (shape.bands + 1) * shape.bins;
    QnCube *cube = g_malloc0(sizeof *cube + shape.size * sizeof(double));
    *cube = shape;
    cube->values = (double *)(cube + 1);
    return cube;
}

QnCube *qn_cube_new(QnObservation *observation, uint32_t trial, double period_s, uint32_t bins)
{
    const double turns =
        (double)qn_trial_samples(observation, trial) * (observation->head->sample_s / period_s);
    const uint32_t parts = (uint32_t)CLAMP(turns, 1, MOST_PARTS);
    return allocate(
        (QnCube){observation, trial, period_s, parts, qn_bands_of(observation), bins, 0, NULL});
}

uint64_t qn_cube_pieces(const QnCube *cube)
{
    return (samples_of(cube) + piece_of(cube) - 1) / piece_of(cube);
}

typedef struct {
    QnCube *const *cubes;
    QnExcerpt excerpt;
    const float *series;
    const double *means;
} Piece;

static void fold_piece(void *data, size_t index)
{
    const Piece *piece = data;
    QnCube *cube = piece->cubes[index];
    const QnExcerpt *excerpt = &piece->excerpt;
    const uint64_t samples = samples_of(cube);
    for (size_t i = 0; i < excerpt->count; i++) {
        const double turns = ((double)(excerpt->first + i) + 0.5) * turns_a_sample(cube);
        const size_t bin = MIN((size_t)((turns - floor(turns)) * cube->bins), cube->bins - 1);
        const size_t part = (excerpt->first + i) * cube->parts / samples;
        double total = 0;
        for (size_t band = 0; band < cube->bands; band++) {
            const double value = piece->series[band * excerpt->count + i] - piece->means[band];
            sums_of(cube, part, band)[bin] += value;
            total += value;
        }
        counts_of(cube, part)[bin]++;
        cube->values[0] += total * total;
    }
}

gboolean qn_cubes_add_piece(QnCube *const *cubes, size_t count, uint64_t piece, GError **error)
{
    const QnCube *cube = cubes[0];
    const uint64_t first = piece * piece_of(cube);
    QnExcerpt excerpt = qn_excerpt_of(cube->observation, cube->trial, first,
                                      MIN(piece_of(cube), samples_of(cube) - first));
    excerpt.bands = cube->bands;
    g_autofree float *series = qn_host_series(cube->observation, &excerpt, error);
    if (!series)
        return FALSE;
    g_autofree double *means = g_new0(double, cube->bands);
    for (size_t band = 0; band < cube->bands; band++) {
        for (size_t i = 0; i < excerpt.count; i++)
            means[band] += series[band * excerpt.count + i] / (double)excerpt.count;
    }
    qn_parallel_for(count, fold_piece, &(Piece){cubes, excerpt, series, means});
    return TRUE;
}

gboolean qn_cube_adds_up(const QnCube *cube, uint64_t pieces)
{
    double count = 0;
    double sum = 0;
    double size = 1e-6;
    for (const double *at = counts_of(cube, 0); at < sums_of(cube, 0, 0); at++)
        count += *at;
    for (const double *at = sums_of(cube, 0, 0); at < cube->values + cube->size; at++) {
        sum += *at;
        size += fabs(*at);
    }
    return count == (double)MIN(pieces * piece_of(cube), samples_of(cube)) &&
           fabs(sum) <= 1e-2 * size + 1e-3 * count;
}

QnCube *qn_cube_join_parts(const QnCube *cube)
{
    QnCube shape = *cube;
    shape.parts = 1;
    QnCube *joined = allocate(shape);
    joined->values[0] = cube->values[0];
    for (size_t part = 0; part < cube->parts; part++) {
        for (size_t bin = 0; bin < cube->bins; bin++)
            counts_of(joined, 0)[bin] += counts_of(cube, part)[bin];
        for (size_t i = 0; i < (size_t)cube->bands * cube->bins; i++)
            sums_of(joined, 0, 0)[i] += sums_of(cube, part, 0)[i];
    }
    return joined;
}

/* The power of a band of voltages changes slowly, so its samples are not independent. */
static double variance_of(const QnCube *cube)
{
    return cube->values[0] / (double)samples_of(cube) *
           (cube->observation->head->channels == 1 ? cube->bands : 1);
}

void qn_cube_profile(const QnCube *cube, double more_dm, double *profile)
{
    g_autofree double *counts = g_new0(double, cube->bins);
    memset(profile, 0, cube->bins * sizeof *profile);
    for (uint32_t i = 0; i < cube->parts * cube->bands; i++) {
        const double lag =
            more_dm == 0 ? 0
                         : qn_lag(cube->observation, more_dm,
                                  qn_band_mhz(cube->observation, i % cube->bands, cube->bands));
        const double turns = lag * turns_a_sample(cube);
        const size_t shift = (size_t)lround((turns - floor(turns)) * cube->bins);
        for (size_t bin = 0; bin < cube->bins; bin++) {
            profile[bin] +=
                sums_of(cube, i / cube->bands, i % cube->bands)[(bin + shift) % cube->bins];
            counts[bin] +=
                counts_of(cube, i / cube->bands)[(bin + shift) % cube->bins] / cube->bands;
        }
    }
    for (size_t bin = 0; bin < cube->bins; bin++)
        profile[bin] = counts[bin] * variance_of(cube) > 0
                           ? profile[bin] / sqrt(counts[bin] * variance_of(cube))
                           : 0;
}

double qn_cube_snr(const QnCube *cube, double more_dm, uint32_t *width)
{
    g_autofree double *profile = g_new(double, cube->bins);
    qn_cube_profile(cube, more_dm, profile);
    double best = 0;
    *width = 1;
    for (uint32_t tried = 1; tried <= cube->bins / 2; tried = MAX(tried + 1, tried * 5 / 4)) {
        const double snr = qn_profile_snr(profile, cube->bins, tried);
        *width = snr > best ? tried : *width;
        best = fmax(best, snr);
    }
    return best;
}

size_t qn_cube_column(const QnCube *cube, size_t bin, size_t columns)
{
    return (2 * bin + 1) * columns / (2 * (size_t)cube->bins);
}

void qn_cube_means(const QnCube *cube, QnCubeBox box, size_t columns, double *means)
{
    g_autofree double *counts = g_new0(double, columns);
    memset(means, 0, columns * sizeof *means);
    for (size_t part = box.first_part; part < box.end_part; part++) {
        for (size_t bin = 0; bin < cube->bins; bin++) {
            const size_t column = qn_cube_column(cube, bin, columns);
            counts[column] += counts_of(cube, part)[bin];
            for (size_t band = box.first_band; band < box.end_band; band++)
                means[column] += sums_of(cube, part, band)[bin];
        }
    }
    for (size_t column = 0; column < columns; column++)
        means[column] = counts[column] > 0 ? means[column] / counts[column] : NAN;
}
