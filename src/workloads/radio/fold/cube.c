#include "workloads/radio/fold/cube.h"

#include <math.h>

#include "base/error.h"
#include "base/parallel.h"
#include "workloads/radio/ffa/reference.h"
#include "workloads/radio/host_series.h"

/* The phase follows a parabola for at most so long, which no known orbit bends. */
static const double SPAN_S = 2;

enum {
    PIECE = 1 << 17,
    VOLTAGE_PIECE = 1 << 20,
    LEAST_FREEDOM = 100, /* A variance from fewer values is too uncertain. */
};

/* The samples in a piece. For voltages, a piece is whole blocks. */
static uint64_t piece_of(const QnCube *cube)
{
    const uint64_t kept = cube->observation->fft_kept;
    return kept ? (VOLTAGE_PIECE + kept - 1) / kept * kept : PIECE;
}

double *qn_cube_counts(const QnCube *cube, size_t part)
{
    return cube->values + 1 + part * cube->bins;
}

double *qn_cube_sums(const QnCube *cube, size_t part, size_t band)
{
    return qn_cube_counts(cube, cube->parts) + (part * cube->bands + band) * cube->bins;
}

QnCube *qn_cube_new(QnCube shape)
{
    shape.size = 1 + (size_t)shape.parts * (shape.bands + 1) * shape.bins;
    QnCube *cube = g_malloc0(sizeof *cube + shape.size * sizeof(double));
    *cube = shape;
    cube->values = (double *)(cube + 1);
    return cube;
}

QnCube qn_cube_shape(QnObservation *observation, uint32_t trial, QnRotation rotation, uint32_t bins)
{
    const uint64_t samples = qn_trial_samples(observation, trial);
    const double turns = (double)samples * (observation->head->sample_s * rotation.freq);
    return (QnCube){observation,
                    trial,
                    qn_trial_dm(observation, trial),
                    rotation,
                    samples,
                    (uint32_t)CLAMP(turns, 1, QN_CUBE_MOST_PARTS),
                    qn_bands_of(observation),
                    .bins = bins};
}

double qn_cube_length_s(const QnCube *cube)
{
    const QnObservation *observation = cube->observation;
    return qn_motion_elapsed_s(observation->motion,
                               (double)cube->samples * observation->head->sample_s);
}

uint64_t qn_cube_pieces(const QnCube *cube)
{
    return (cube->samples + piece_of(cube) - 1) / piece_of(cube);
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
    const size_t span = (size_t)CLAMP(SPAN_S / cube->observation->head->sample_s, 16, PIECE);
    QnTurns turns = {0};
    for (size_t i = 0, in_span = span; i < excerpt->count; i++, in_span++) {
        if (in_span == span) {
            turns = qn_rotation_span(&cube->rotation, cube->observation, excerpt->first + i,
                                     MIN(span, excerpt->count - i));
            in_span = 0;
        }
        const size_t bin = qn_turns_bin(&turns, in_span, cube->bins);
        const size_t part = (excerpt->first + i) * cube->parts / cube->samples;
        double total = 0;
        for (size_t band = 0; band < cube->bands; band++) {
            const double value = piece->series[band * excerpt->count + i] - piece->means[band];
            qn_cube_sums(cube, part, band)[bin] += value;
            total += value;
        }
        qn_cube_counts(cube, part)[bin]++;
        cube->values[0] += total * total;
    }
}

gboolean qn_cubes_add_piece(QnCube *const *cubes, size_t count, uint64_t piece, GError **error)
{
    const QnCube *cube = cubes[0];
    const uint64_t first = piece * piece_of(cube);
    QnExcerpt excerpt = qn_excerpt_of(cube->observation, cube->trial, first,
                                      MIN(piece_of(cube), cube->samples - first));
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

void qn_cube_centre(QnCube *cube)
{
    for (size_t band = 0; band < cube->bands; band++) {
        double mean = 0;
        for (size_t part = 0; part < cube->parts; part++) {
            for (size_t bin = 0; bin < cube->bins; bin++)
                mean += qn_cube_sums(cube, part, band)[bin] / (double)cube->samples;
        }
        for (size_t part = 0; part < cube->parts; part++) {
            for (size_t bin = 0; bin < cube->bins; bin++)
                qn_cube_sums(cube, part, band)[bin] -= mean * qn_cube_counts(cube, part)[bin];
        }
    }
}

void qn_cube_level_parts(QnCube *cube)
{
    g_assert(cube->bands == 1);
    double squares = 0;
    double freedom = 0;
    for (size_t part = 0; part < cube->parts; part++) {
        double *sums = qn_cube_sums(cube, part, 0);
        const double *counts = qn_cube_counts(cube, part);
        double mean = 0;
        qn_cube_means(cube, (QnCubeBox){(uint32_t)part, (uint32_t)part + 1, 0, 1}, 1, &mean);
        for (size_t bin = 0; !isnan(mean) && bin < cube->bins; bin++)
            sums[bin] -= mean * counts[bin];
    }
    g_autofree double *profile = g_new(double, cube->bins);
    qn_cube_means(cube, (QnCubeBox){0, cube->parts, 0, 1}, cube->bins, profile);
    for (size_t i = 0; i < (size_t)cube->parts * cube->bins; i++) {
        const double count = qn_cube_counts(cube, 0)[i];
        const double rest = qn_cube_sums(cube, 0, 0)[i] - count * profile[i % cube->bins];
        squares += count > 0 ? rest * rest / count : 0;
        freedom += count > 0;
    }
    freedom -= cube->parts + cube->bins - 1;
    if (freedom >= LEAST_FREEDOM && squares > 0)
        cube->values[0] = fmin(cube->values[0], squares / freedom * (double)cube->samples);
}

gboolean qn_cube_is_sound(const QnCube *cube)
{
    for (const double *at = cube->values; at < cube->values + cube->size; at++) {
        if (!isfinite(*at) || (*at < 0 && at < qn_cube_sums(cube, 0, 0)))
            return FALSE;
    }
    return TRUE;
}

gboolean qn_cube_check(const QnCube *cube, uint64_t pieces, GError **error)
{
    double count = 0;
    double sum = 0;
    double size = 1e-6;
    for (const double *at = qn_cube_counts(cube, 0); at < qn_cube_sums(cube, 0, 0); at++)
        count += *at;
    for (const double *at = qn_cube_sums(cube, 0, 0); at < cube->values + cube->size; at++) {
        sum += *at;
        size += fabs(*at);
    }
    return (count == (double)MIN(pieces * piece_of(cube), cube->samples) &&
            fabs(sum) <= 1e-2 * size + 1e-3 * count) ||
           qn_fail(error, QN_ERROR_CHECK, "the folded samples do not add up");
}

QnCube *qn_cube_join_parts(const QnCube *cube)
{
    QnCube shape = *cube;
    shape.parts = 1;
    QnCube *joined = qn_cube_new(shape);
    joined->values[0] = cube->values[0];
    for (size_t part = 0; part < cube->parts; part++) {
        for (size_t bin = 0; bin < cube->bins; bin++)
            qn_cube_counts(joined, 0)[bin] += qn_cube_counts(cube, part)[bin];
        for (size_t i = 0; i < (size_t)cube->bands * cube->bins; i++)
            qn_cube_sums(joined, 0, 0)[i] += qn_cube_sums(cube, part, 0)[i];
    }
    return joined;
}

/* The power of a band of voltages changes slowly, so its samples are not independent. */
double qn_cube_variance(const QnCube *cube)
{
    return cube->values[0] / (double)cube->samples *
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
        const double turns = lag * cube->observation->head->sample_s * cube->rotation.freq;
        const size_t shift = (size_t)lround((turns - floor(turns)) * cube->bins);
        for (size_t bin = 0; bin < cube->bins; bin++) {
            profile[bin] +=
                qn_cube_sums(cube, i / cube->bands, i % cube->bands)[(bin + shift) % cube->bins];
            counts[bin] +=
                qn_cube_counts(cube, i / cube->bands)[(bin + shift) % cube->bins] / cube->bands;
        }
    }
    for (size_t bin = 0; bin < cube->bins; bin++)
        profile[bin] = counts[bin] * qn_cube_variance(cube) > 0
                           ? profile[bin] / sqrt(counts[bin] * qn_cube_variance(cube))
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
            counts[column] += qn_cube_counts(cube, part)[bin];
            for (size_t band = box.first_band; band < box.end_band; band++)
                means[column] += qn_cube_sums(cube, part, band)[bin];
        }
    }
    for (size_t column = 0; column < columns; column++)
        means[column] = counts[column] > 0 ? means[column] / counts[column] : NAN;
}
