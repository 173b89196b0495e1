/* recording.c: reads and unpacks the samples of a recording that is open. */
#include <inttypes.h>

#include "base/error.h"
#include "base/files.h"
#include "workloads/radio/files/formats.h"
#include "workloads/radio/files/synthetic.h"

enum {
    PIECE_BYTES = 64 << 10,
};

void qn_recording_free(QnRecording *recording)
{
    if (!recording)
        return;
    g_free(recording->path);
    g_free(recording->mhz);
    g_free(recording);
}

gboolean qn_recording_bytes(const QnRecording *recording, uint64_t offset, size_t size, void *out,
                            GError **error)
{
    if (!recording->path) {
        qn_synthetic_bytes(recording, offset, size, out);
        return TRUE;
    }
    g_auto(QnFd) fd = qn_file_open(recording->path, QN_OPEN_READ);
    const int64_t got = fd < 0 ? -1 : qn_fd_read_at(fd, out, size, offset);
    if (size > 0 && got < (int64_t)size)
        return qn_fail(error, QN_ERROR_INPUT, "cannot read %s at byte %" PRIu64 ": %s",
                       recording->path, offset + MAX(got, 0),
                       got < 0 ? g_strerror(errno) : "it has been cut short");
    return TRUE;
}

void qn_unpack(const uint8_t *data, size_t count, uint32_t bits, gboolean is_signed,
               gboolean highest_first, float *out)
{
    const uint32_t sign = is_signed && bits < 32 ? 1U << (bits - 1) : 0;
    const size_t high = !highest_first;
    for (size_t i = 0; bits < 8 && i < count; i++) {
        const size_t shift = highest_first ? 8 - bits - i * bits % 8 : i * bits % 8;
        out[i] = (float)((data[i * bits / 8] >> shift & ((1U << bits) - 1)) ^ sign) - (float)sign;
    }
    for (size_t i = 0; bits == 8 && i < count; i++)
        out[i] = (float)((int)(data[i] ^ sign) - (int)sign);
    for (size_t i = 0; bits == 16 && i < count; i++)
        out[i] = (float)((data[2 * i + high] << 8 | data[2 * i + 1 - high]) ^ sign) - (float)sign;
    for (size_t i = 0; bits == 32 && i < count; i++) {
        uint32_t word = 0;
        memcpy(&word, data + 4 * i, sizeof word);
        word = highest_first ? GUINT32_FROM_BE(word) : word;
        memcpy(out + i, &word, sizeof word);
    }
}

uint64_t qn_sample_bits(const QnRecording *recording)
{
    return (uint64_t)recording->bits * recording->channels * recording->polarisations *
           (recording->kind == QN_VOLTAGES ? 2 : 1);
}

gboolean qn_recording_spectra(const QnRecording *recording, uint64_t first, size_t count,
                              float *out, GError **error)
{
    if (recording->rows.spectra)
        return qn_psrfits_spectra(recording, first, count, out, error);
    const size_t channels = recording->channels;
    const size_t stored = channels * recording->polarisations;
    const size_t bytes = (count * qn_sample_bits(recording) + 7) / 8;
    g_autofree uint8_t *data = g_malloc(bytes);
    g_autofree float *all = stored > channels ? g_new0(float, stored *count) : NULL;
    if (!qn_recording_bytes(recording,
                            recording->data_start + first / 8 * qn_sample_bits(recording), bytes,
                            data, error))
        return FALSE;
    qn_unpack(data, count * stored, recording->bits, recording->is_signed, FALSE, all ? all : out);
    for (size_t t = 0; all && t < count; t++) {
        for (size_t c = 0; c < channels; c++)
            out[t * channels + c] = all[t * stored + c] + all[t * stored + channels + c];
    }
    return TRUE;
}

gboolean qn_recording_hash(const QnRecording *recording, unsigned pieces, GChecksum *hash,
                           GError **error)
{
    const double facts[] = {(double)recording->samples, recording->sample_s, recording->dm,
                            recording->low_mhz, recording->high_mhz};
    g_checksum_update(hash, (const guchar *)facts, sizeof facts);
    const size_t size = MIN(PIECE_BYTES, recording->file_bytes);
    const uint64_t count = CLAMP(recording->file_bytes / PIECE_BYTES + 1, 2, MAX(pieces, 2));
    g_autofree guchar *piece = g_malloc(size);
    for (uint64_t i = 0; i < count; i++) {
        if (!qn_recording_bytes(recording, (recording->file_bytes - size) * i / (count - 1), size,
                                piece, error))
            return FALSE;
        g_checksum_update(hash, piece, (gssize)size);
    }
    return TRUE;
}
