#include "workloads/radio/voltages/host_voltages.h"

#include <complex.h>
#include <math.h>

#include "base/host_fft.h"
#include "base/parallel.h"
#include "workloads/radio/voltages/voltages.h"

enum {
    BLOCK_POINTS = 1 << 22, /* The points of all the blocks that are worked on side by side. */
};

typedef struct {
    const QnObservation *observation;
    const QnExcerpt *excerpt;
    double complex *roots, *chirp;
    uint32_t row, delay;  /* The channel that the chirp is for. */
    uint64_t first_block; /* That of `voltages`. */
    QnVoltages voltages;
    uint64_t first_wanted; /* The first of the blocks that the channel has a part in. */
    float *out;
} Blocks;

/* One channel is cut into the bands; of several channels, each belongs to one band. */
static uint32_t band_of_bin(const Blocks *blocks, size_t bin)
{
    const QnRecording *head = blocks->observation->head;
    const size_t length = blocks->observation->fft_length;
    const uint32_t bands = blocks->excerpt->bands;
    const double channel = g_array_index(blocks->observation->live, uint32_t, blocks->row);
    const double share = head->channels == 1
                             ? (double)((bin + length / 2) & (length - 1)) / (double)length
                             : (channel + 0.5) / head->channels;
    const uint32_t band = (uint32_t)(share * bands);
    return head->is_lower_sideband ? band : bands - 1 - band;
}

static void unpack_block(const Blocks *blocks, uint64_t block, size_t polarisation,
                         double complex *points)
{
    const QnObservation *observation = blocks->observation;
    const QnRecording *head = observation->head;
    const QnVoltages *voltages = &blocks->voltages;
    const size_t channel = g_array_index(observation->live, uint32_t, blocks->row);
    for (size_t i = 0; i < observation->fft_length; i++) {
        const size_t sample =
            (block - blocks->first_block) * observation->fft_kept + i - voltages->skipped;
        const size_t index =
            2 * ((sample * head->channels + channel) * head->polarisations + polarisation);
        points[i] = sample < voltages->held
                        ? qn_voltage_part(head, voltages->raw, index) +
                              I * qn_voltage_part(head, voltages->raw, index + 1)
                        : 0;
    }
}

static void dedisperse_block(void *data, size_t index)
{
    const Blocks *blocks = data;
    const QnObservation *observation = blocks->observation;
    const QnExcerpt *excerpt = blocks->excerpt;
    const size_t length = observation->fft_length;
    const uint64_t start = (blocks->first_wanted + index) * observation->fft_kept;
    const uint64_t first = excerpt->first + blocks->delay;
    const uint64_t end = MIN(start + observation->fft_kept, first + excerpt->count);
    g_autofree double complex *spectrum = g_new0(double complex, 2 * length);
    double complex *points = spectrum + length;
    for (size_t polarisation = 0; polarisation < observation->head->polarisations; polarisation++) {
        unpack_block(blocks, blocks->first_wanted + index, polarisation, spectrum);
        qn_host_fft(spectrum, length, blocks->roots);
        for (uint32_t band = 0; band < excerpt->bands; band++) {
            if (observation->head->channels > 1 && band != band_of_bin(blocks, 0))
                continue;
            /* The inverse is the transform of the conjugate, up to a conjugation that the power
             * ignores. */
            for (size_t i = 0; i < length; i++)
                points[i] =
                    band_of_bin(blocks, i) == band ? conj(spectrum[i] * blocks->chirp[i]) : 0;
            qn_host_fft(points, length, blocks->roots);
            for (uint64_t t = MAX(start, first); t < end; t++) {
                const double complex point =
                    points[(t - start + observation->fft_margin - blocks->delay) & (length - 1)];
                blocks->out[band * excerpt->count + t - first] += (float)creal(point * conj(point));
            }
        }
    }
}

/* Adds what one channel has in `count` blocks. */
static void add_channel(Blocks *blocks, uint32_t row, size_t count)
{
    const QnObservation *observation = blocks->observation;
    const QnExcerpt *excerpt = blocks->excerpt;
    const uint32_t length = observation->fft_length;
    blocks->delay = qn_voltage_delay(observation, row, excerpt->dm);
    const uint64_t first = excerpt->first + blocks->delay;
    const uint64_t end =
        MIN((first + excerpt->count - 1) / observation->fft_kept + 1, blocks->first_block + count);
    blocks->first_wanted = MAX(first / observation->fft_kept, blocks->first_block);
    if (end <= blocks->first_wanted)
        return;
    for (uint32_t i = 0; row != blocks->row && i < length; i++) {
        const double turns = fmod(excerpt->dm * qn_chirp_turns(observation, row, i), 1);
        blocks->chirp[i] = cexp(2 * G_PI * I * turns) * observation->gains[row] / (double)length;
    }
    blocks->row = row;
    qn_parallel_for(end - blocks->first_wanted, dedisperse_block, blocks);
}

gboolean qn_host_voltages(QnObservation *observation, const QnExcerpt *excerpt, float *out,
                          GError **error)
{
    const size_t length = observation->fft_length;
    const size_t kept = observation->fft_kept;
    const guint rows = observation->live->len;
    const uint64_t first = (excerpt->first + qn_voltage_delay(observation, 0, excerpt->dm)) / kept;
    const uint64_t end = (excerpt->first + excerpt->count +
                          qn_voltage_delay(observation, rows - 1, excerpt->dm) + kept - 1) /
                         kept;
    const size_t most = MAX(BLOCK_POINTS / length / observation->head->channels, 1);
    g_autofree double complex *roots = qn_host_fft_roots(length);
    g_autofree double complex *chirp = g_new(double complex, length);
    Blocks blocks = {observation,          excerpt,   roots, chirp, UINT32_MAX,
                     .first_block = first, .out = out};
    for (; excerpt->count > 0 && blocks.first_block < end; blocks.first_block += most) {
        const uint32_t count = (uint32_t)MIN(most, end - blocks.first_block);
        if (!qn_voltages_read(observation, blocks.first_block, count, &blocks.voltages, error))
            return FALSE;
        for (uint32_t row = 0; row < rows; row++)
            add_channel(&blocks, row, count);
        g_free(blocks.voltages.raw);
    }
    return TRUE;
}
