#include "workloads/radio/spectra.h"

#include "base/error.h"
#include "base/parallel.h"

enum {
    JOB_VALUES = 1 << 18,
    PIECE_BYTES = 32 << 20,
    STRIP = 64, /* Spectra that are turned into rows together, in the cache. */
};

size_t qn_spectra_piece(const QnObservation *observation, gboolean as_bytes)
{
    return MAX(PIECE_BYTES / (as_bytes ? 1 : sizeof(float)) / observation->live->len /
                   QN_CLEANING_BLOCK,
               1) *
           QN_CLEANING_BLOCK;
}

typedef struct {
    const QnObservation *observation;
    const QnRecording *recording;
    uint64_t first, end, job_spectra;
    size_t pitch;
    gboolean as_bytes;
    void *rows;
    _Atomic gboolean repaired;
    GError *error;
} Reading;

static void to_rows(const Reading *reading, const float *spectra, size_t place, size_t count)
{
    const GArray *live = reading->observation->live;
    const size_t channels = reading->recording->channels;
    for (guint row = 0; row < live->len; row++) {
        const float *from = spectra + g_array_index(live, uint32_t, row);
        uint8_t *bytes = (uint8_t *)reading->rows + row * reading->pitch + place;
        for (size_t t = 0; reading->as_bytes && t < count; t++)
            bytes[t] = (uint8_t)from[t * channels];
        for (size_t t = 0; !reading->as_bytes && t < count; t++)
            ((float *)reading->rows)[row * reading->pitch + place + t] = from[t * channels];
    }
}

static void read_job(void *data, size_t index)
{
    Reading *reading = data;
    const QnRecording *recording = reading->recording;
    const size_t block = qn_block_spectra(recording);
    const uint64_t start = reading->first / block * block + index * reading->job_spectra;
    const uint64_t end = MIN(MIN(start + reading->job_spectra, recording->samples),
                             (reading->end + block - 1) / block * block);
    g_autofree float *spectra = g_new(float, (end - start) * recording->channels);
    GError *error = NULL;
    if (!qn_recording_spectra(recording, start, end - start, spectra, &error)) {
        if (!g_atomic_pointer_compare_and_exchange(&reading->error, NULL, error))
            g_error_free(error);
        return;
    }
    for (uint64_t at = start; at < end; at += block) {
        if (qn_block_clean(reading->observation, recording,
                           spectra + (at - start) * recording->channels, MIN(block, end - at)))
            reading->repaired = TRUE;
    }
    const uint64_t last = MIN(end, reading->end);
    for (uint64_t at = MAX(start, reading->first); at < last; at += STRIP)
        to_rows(reading, spectra + (at - start) * recording->channels, at - reading->first,
                MIN(STRIP, last - at));
}

gboolean qn_spectra_read(QnObservation *observation, const QnRecording *recording, uint64_t first,
                         size_t count, gboolean as_bytes, void *rows, GError **error)
{
    const size_t block = qn_block_spectra(recording);
    Reading reading = {.observation = observation,
                       .recording = recording,
                       .first = first,
                       .end = MIN(first + count, recording->samples),
                       .job_spectra = MAX(JOB_VALUES / recording->channels / block, 1) * block,
                       .pitch = count,
                       .as_bytes = as_bytes,
                       .rows = rows};
    if (reading.end < first + count)
        memset(rows, 0, count * observation->live->len * (as_bytes ? 1 : sizeof(float)));
    if (reading.end > first)
        qn_parallel_for((reading.end - first / block * block - 1) / reading.job_spectra + 1,
                        read_job, &reading);
    observation->rt->signs_of_life++;
    if (reading.repaired)
        qn_tell_of_repairs(observation, recording, "the mean of its channel nearby");
    return reading.error ? qn_fail_with(error, &reading.error)
                         : qn_may_go_on(observation->rt, error);
}
