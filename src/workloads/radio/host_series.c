#include "workloads/radio/host_series.h"

#include "base/error.h"
#include "workloads/radio/clean/reference.h"
#include "workloads/radio/samples.h"
#include "workloads/radio/voltages/host_voltages.h"

enum {
    PIECE = 1 << 21,
};

QnExcerpt qn_excerpt_of(const QnObservation *observation, uint32_t trial, uint64_t first,
                        size_t count)
{
    return (QnExcerpt){qn_trial_recording(observation, trial), qn_trial_dm(observation, trial), 1,
                       (int64_t)first, count};
}

uint32_t qn_bands_of(const QnObservation *observation)
{
    const uint32_t channels = observation->head->channels;
    if (observation->head->kind == QN_VOLTAGES && channels == 1)
        return observation->fft_length > QN_LONG_FFT ? 4 : 8;
    return channels >= 64 ? 32 : channels >= 16 ? 8 : channels;
}

static double edge_of(const QnRecording *head, double share)
{
    const double rim = head->kind == QN_VOLTAGES ? 0 : head->channel_mhz / 2;
    return head->high_mhz + rim - share * (head->high_mhz - head->low_mhz + 2 * rim);
}

double qn_band_mhz(const QnObservation *observation, uint32_t band, uint32_t bands)
{
    return edge_of(observation->head, (band + 0.5) / bands);
}

uint32_t qn_band_at(const QnObservation *observation, double mhz, uint32_t bands)
{
    const QnRecording *head = observation->head;
    return (uint32_t)((edge_of(head, 0) - mhz) / (edge_of(head, 0) - edge_of(head, 1)) * bands);
}

static gboolean sum_channels(QnObservation *observation, const QnExcerpt *excerpt, float *out,
                             GError **error)
{
    const QnRecording *recording = excerpt->recording;
    const gboolean shifts = recording->kind == QN_FILTERBANK;
    const size_t total = excerpt->count + qn_shortfall(observation, excerpt->dm);
    const size_t piece = MIN(qn_spectra_piece(observation, FALSE), total);
    g_autofree float *rows = g_new(float, piece * observation->live->len);
    for (size_t done = (size_t)MAX(-excerpt->first, 0); done < total; done += piece) {
        const uint64_t first = (uint64_t)(excerpt->first + (int64_t)done);
        if (qn_is_cleaned(observation)
                ? !qn_clean_read(observation, first, piece, rows, error)
                : !qn_spectra_read(observation, recording, first, piece, FALSE, rows, error))
            return FALSE;
        for (guint row = 0; row < observation->live->len; row++) {
            const double mhz = recording->mhz[g_array_index(observation->live, uint32_t, row)];
            const size_t delay = shifts ? qn_delay(observation, excerpt->dm, mhz) : 0;
            float *band =
                out + (shifts ? qn_band_at(observation, mhz, excerpt->bands) : 0) * excerpt->count;
            const size_t end = MIN(done + piece, excerpt->count + delay);
            for (size_t t = MAX(done, delay); t < end; t++)
                band[t - delay] += rows[row * piece + t - done];
        }
    }
    return TRUE;
}

float *qn_host_series(QnObservation *observation, const QnExcerpt *excerpt, GError **error)
{
    g_autofree float *out = g_new0(float, excerpt->count * excerpt->bands);
    return (excerpt->recording->kind == QN_VOLTAGES ? qn_host_voltages : sum_channels)(
               observation, excerpt, out, error)
               ? g_steal_pointer(&out)
               : NULL;
}

float *qn_host_summed_series(QnObservation *observation, uint32_t trial, uint32_t summed,
                             size_t count, GError **error)
{
    g_autofree float *out = g_try_new0(float, count);
    if (!out)
        qn_error_set(error, QN_ERROR_NO_FIT, "the host has no memory for a series of %zu samples",
                     count);
    for (uint64_t done = 0; out && done < count * summed; done += PIECE) {
        const QnExcerpt excerpt =
            qn_excerpt_of(observation, trial, done, MIN(PIECE, count * summed - done));
        g_autofree float *piece = qn_host_series(observation, &excerpt, error);
        if (!piece)
            return NULL;
        for (size_t i = 0; i < excerpt.count; i++)
            out[(done + i) / summed] += piece[i];
    }
    return g_steal_pointer(&out);
}
