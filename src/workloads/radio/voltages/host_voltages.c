#include "workloads/radio/voltages/host_voltages.h"

#include <complex.h>
#include <math.h>

#include "base/parallel.h"
#include "workloads/radio/samples.h"

enum {
    BLOCK_POINTS = 1 << 22, /* The points of all the blocks that are worked on side by side. */
};

/* A forward FFT. roots[h + k] is exp(-pi i k / h), for each power of two h. */
static void transform(double complex *points, size_t length, const double complex *roots)
{
    for (size_t i = 1, j = 0; i < length; i++) {
        size_t bit = length / 2;
        for (; j & bit; bit /= 2)
            j ^= bit;
        j |= bit;
        const double complex point = points[i];
        if (i < j) {
            points[i] = points[j];
            points[j] = point;
        }
    }
    for (size_t half = 1; half < length; half *= 2) {
        for (size_t start = 0; start < length; start += 2 * half) {
            for (size_t k = 0; k < half; k++) {
                const double complex turned = points[start + half + k] * roots[half + k];
                points[start + half + k] = points[start + k] - turned;
                points[start + k] += turned;
            }
        }
    }
}

typedef struct {
    const QnObservation *observation;
    const QnExcerpt *excerpt;
    double complex *roots, *chirp;
    uint64_t first_block;
    float *parts; /* From the first block's margin on. */
    float *out;
} Blocks;

static uint32_t band_of_bin(const Blocks *blocks, size_t bin)
{
    const size_t length = blocks->observation->fft_length;
    const uint32_t bands = blocks->excerpt->bands;
    const uint32_t rising = (uint32_t)((bin + length / 2) % length * bands / length);
    return blocks->observation->head->is_lower_sideband ? rising : bands - 1 - rising;
}

static void dedisperse_block(void *data, size_t index)
{
    const Blocks *blocks = data;
    const QnObservation *observation = blocks->observation;
    const QnExcerpt *excerpt = blocks->excerpt;
    const size_t length = observation->fft_length;
    const size_t polarisations = observation->head->polarisations;
    const uint64_t start = (blocks->first_block + index) * observation->fft_kept;
    const uint64_t end = MIN(start + observation->fft_kept, excerpt->first + excerpt->count);
    g_autofree double complex *spectrum = g_new(double complex, 2 * length);
    double complex *points = spectrum + length;
    for (size_t polarisation = 0; polarisation < polarisations; polarisation++) {
        for (size_t i = 0; i < length; i++) {
            const float *parts =
                blocks->parts +
                2 * ((index * observation->fft_kept + i) * polarisations + polarisation);
            spectrum[i] = parts[0] + I * parts[1];
        }
        transform(spectrum, length, blocks->roots);
        for (uint32_t band = 0; band < excerpt->bands; band++) {
            /* The inverse is the transform of the conjugate, up to a conjugation that the power
             * ignores. */
            for (size_t i = 0; i < length; i++)
                points[i] =
                    band_of_bin(blocks, i) == band ? conj(spectrum[i] * blocks->chirp[i]) : 0;
            transform(points, length, blocks->roots);
            for (uint64_t t = MAX(start, excerpt->first); t < end; t++) {
                const double complex point = points[t - start + observation->fft_margin];
                blocks->out[band * excerpt->count + t - excerpt->first] +=
                    (float)creal(point * conj(point));
            }
        }
    }
}

/* Reads the blocks' voltages, with zeros outside the file. */
static gboolean read_parts(QnObservation *observation, const Blocks *blocks, size_t count,
                           GError **error)
{
    const QnRecording *head = observation->head;
    const size_t each = 2 * (size_t)head->polarisations;
    const uint64_t start = blocks->first_block * observation->fft_kept;
    const uint64_t first = start - MIN(start, observation->fft_margin);
    const size_t skipped = observation->fft_margin - (start - first);
    const size_t held = MIN(count - skipped, head->samples - MIN(first, head->samples));
    memset(blocks->parts, 0, count * each * sizeof(float));
    return qn_voltages_unpack(observation, first, held, blocks->parts + each * skipped, error);
}

gboolean qn_host_voltages(QnObservation *observation, const QnExcerpt *excerpt, float *out,
                          GError **error)
{
    const size_t length = observation->fft_length;
    const size_t kept = observation->fft_kept;
    const uint64_t end = (excerpt->first + excerpt->count + kept - 1) / kept;
    const size_t most = MIN(MAX(BLOCK_POINTS / length, 1), end - excerpt->first / kept);
    g_autofree double complex *roots = g_new(double complex, length);
    g_autofree double complex *chirp = g_new(double complex, length);
    g_autofree float *parts = g_new(float, 2 * most * length * observation->head->polarisations);
    for (uint32_t i = 0; i < length; i++) {
        const double turns = fmod(excerpt->dm * qn_chirp_turns(observation, i), 1);
        chirp[i] = cexp(2 * G_PI * I * turns) / (double)length;
    }
    for (size_t i = length; i-- > 1;)
        roots[i] =
            2 * i < length ? roots[2 * i] : -cexp(-2 * G_PI * I * (double)i / (double)length);
    Blocks blocks = {observation, excerpt, roots, chirp, excerpt->first / kept, parts, out};
    for (; blocks.first_block < end; blocks.first_block += most) {
        const size_t count = MIN(most, end - blocks.first_block);
        if (!read_parts(observation, &blocks, (count - 1) * kept + length, error))
            return FALSE;
        qn_parallel_for(count, dedisperse_block, &blocks);
    }
    return TRUE;
}
