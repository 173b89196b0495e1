#include "workloads/radio/cube.h"

#include <math.h>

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

QnCube *qn_cube_new(QnObservation *observation, uint32_t trial, double period_s, uint32_t bins)
{
    const double turns =
        (double)qn_trial_samples(observation, trial) * (observation->head->sample_s / period_s);
    const uint32_t parts = (uint32_t)CLAMP(turns, 1, MOST_PARTS);
    const uint32_t bands = qn_bands_of(observation);
    const size_t size = 1 + (size_t)parts * (bands + 1) * bins;
    QnCube *cube = g_malloc0(sizeof *cube + size * sizeof(double));
    *cube = (QnCube){observation, trial, period_s, parts, bands, bins, size, (double *)(cube + 1)};
    return cube;
}

uint64_t qn_cube_pieces(const QnCube *cube)
{
    return (samples_of(cube) + piece_of(cube) - 1) / piece_of(cube);
}

gboolean qn_cube_add_piece(QnCube *cube, uint64_t piece, GError **error)
{
    const uint64_t samples = samples_of(cube);
    QnExcerpt excerpt = qn_excerpt_of(cube->observation, cube->trial, piece * piece_of(cube),
                                      MIN(piece_of(cube), samples - piece * piece_of(cube)));
    excerpt.bands = cube->bands;
    g_autofree float *series = qn_host_series(cube->observation, &excerpt, error);
    g_autofree double *means = g_new0(double, cube->bands);
    for (size_t band = 0; series && band < cube->bands; band++) {
        for (size_t i = 0; i < excerpt.count; i++)
            means[band] += series[band * excerpt.count + i] / (double)excerpt.count;
    }
    for (size_t i = 0; series && i < excerpt.count; i++) {
        const double turns = ((double)(excerpt.first + i) + 0.5) * turns_a_sample(cube);
        const size_t bin = MIN((size_t)((turns - floor(turns)) * cube->bins), cube->bins - 1);
        const size_t part = (excerpt.first + i) * cube->parts / samples;
        double total = 0;
        for (size_t band = 0; band < cube->bands; band++) {
            const double value = series[band * excerpt.count + i] - means[band];
            sums_of(cube, part, band)[bin] += value;
            total += value;
        }
        counts_of(cube, part)[bin]++;
        cube->values[0] += total * total;
    }
    return series != NULL;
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

/* The power of a band of voltages changes slowly, so its samples are not independent. */
static double variance_of(const QnCube *cube)
{
    return cube->values[0] / (double)samples_of(cube) *
           (cube->observation->head->channels == 1 ? cube->bands : 1);
}

void qn_cube_profile(const QnCube *cube, uint32_t first, uint32_t end, double more_dm,
                     double *profile)
{
    g_autofree double *counts = g_new0(double, cube->bins);
    memset(profile, 0, cube->bins * sizeof *profile);
    for (uint32_t i = first * cube->bands; i < end * cube->bands; i++) {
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
    qn_cube_profile(cube, 0, cube->parts, more_dm, profile);
    double best = 0;
    *width = 1;
    for (uint32_t tried = 1; tried <= cube->bins / 2; tried = MAX(tried + 1, tried * 5 / 4)) {
        const double snr = qn_profile_snr(profile, cube->bins, tried);
        *width = snr > best ? tried : *width;
        best = fmax(best, snr);
    }
    return best;
}
