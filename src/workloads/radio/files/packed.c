/* packed.c: reads spectra as they are stored, and unpacks them in plain C. */
#include <math.h>

#include "workloads/radio/files/formats.h"

enum {
    GROUP = 8, /* This many spectra always fill whole bytes. */
};

size_t qn_packed_bytes(const QnRecording *recording, size_t count)
{
    return (count * qn_sample_bits(recording) + 7) / 8;
}

/* Each file may end with a short row. */
size_t qn_packed_most_rows(const QnRecording *recording, size_t count)
{
    const guint files = recording->files ? recording->files->len : 0;
    uint64_t shortest = UINT64_MAX;
    for (guint i = 0; i < files; i++)
        shortest = MIN(shortest, ((const QnRecording *)recording->files->pdata[i])->samples);
    return recording->rows.spectra
               ? count / recording->rows.spectra + 2 + MIN(files, count / shortest + 1)
               : 0;
}

size_t qn_packed_row_floats(const QnRecording *recording)
{
    return (size_t)2 * recording->summed * recording->channels;
}

QnPacked qn_packed_new(const QnRecording *recording, size_t count, void *data)
{
    void *own_data = data ? NULL : g_malloc(qn_packed_bytes(recording, count) + 1);
    const size_t floats = qn_packed_most_rows(recording, count) * qn_packed_row_floats(recording);
    return (QnPacked){.data = data ? data : own_data,
                      .row_of = g_new(uint32_t, count + 1),
                      .scales = g_new(float, floats),
                      .own_data = own_data};
}

void qn_packed_clear(QnPacked *packed)
{
    g_free(packed->own_data);
    g_free(packed->row_of);
    g_free(packed->scales);
}

static void mark(QnPacked *packed, size_t place, size_t count, uint32_t row)
{
    for (size_t t = place; t < place + count; t++)
        packed->row_of[t] = row;
}

static gboolean read_stretch(const QnStretch *stretch, QnPacked *into, size_t place, GError **error)
{
    const QnRecording *file = stretch->file;
    if (file->rows.spectra)
        return qn_psrfits_read_packed(file, stretch->stored, stretch->count, into, place, error);
    return qn_recording_bytes(file, file->data_start + qn_packed_bytes(file, stretch->stored),
                              qn_packed_bytes(file, stretch->count),
                              into->data + qn_packed_bytes(file, place), error);
}

static void leave_absent(const QnRecording *recording, QnPacked *into, size_t place, size_t count)
{
    const size_t start = qn_packed_bytes(recording, place);
    memset(into->data + start, 0, qn_packed_bytes(recording, place + count) - start);
    mark(into, place, count, QN_ABSENT);
}

gboolean qn_recording_read_packed(const QnRecording *recording, uint64_t first, size_t count,
                                  QnPacked *into, GError **error)
{
    g_assert(first % GROUP == 0);
    into->count = MIN(count, recording->samples - MIN(first, recording->samples));
    into->rows = 0;
    if (recording->is_pipe && !qn_pipe_read(recording, first, &into->count, into->data, error))
        return FALSE;
    mark(into, 0, into->count, 0);
    for (size_t place = 0; !recording->is_pipe && place < into->count;) {
        const QnStretch stretch = qn_stretch_from(recording, first + place, first + into->count);
        if (stretch.kind != QN_OBSERVED)
            leave_absent(recording, into, place, stretch.count);
        else if (!read_stretch(&stretch, into, place, error))
            return FALSE;
        place += stretch.count;
    }
    leave_absent(recording, into, into->count, count - into->count);
    return TRUE;
}

static void add_polarisations(const QnRecording *recording, const float *raw, const float *scales,
                              float *out)
{
    const size_t channels = recording->channels;
    for (size_t p = 0; p < recording->summed; p++) {
        for (size_t c = 0, i = p * channels; c < channels; c++, i++) {
            const float product = scales ? raw[i] * scales[2 * i] : raw[i];
            const float value = scales ? product + scales[2 * i + 1] : product;
            out[c] = p ? out[c] + value : value;
        }
    }
}

void qn_packed_unpack(const QnRecording *recording, const QnPacked *packed, size_t count,
                      float *out)
{
    const size_t channels = recording->channels;
    const size_t stored = channels * recording->polarisations;
    const gboolean has_scales = recording->rows.spectra > 0;
    g_autofree float *raw = stored > channels || has_scales ? g_new0(float, GROUP *stored) : NULL;
    if (!raw)
        qn_unpack(packed->data, count * stored, recording->bits, recording->is_signed,
                  recording->is_highest_first, out);
    for (size_t t = 0; t < count; t++, out += channels) {
        const uint32_t row = packed->row_of[t];
        if (raw && t % GROUP == 0)
            qn_unpack(packed->data + qn_packed_bytes(recording, t), MIN(GROUP, count - t) * stored,
                      recording->bits, recording->is_signed, recording->is_highest_first, raw);
        if (raw && row != QN_ABSENT)
            add_polarisations(
                recording, raw + t % GROUP * stored,
                has_scales ? packed->scales + row * qn_packed_row_floats(recording) : NULL, out);
        for (size_t c = 0; row == QN_ABSENT && c < channels; c++)
            out[c] = NAN;
    }
}
