#include "workloads/radio/voltages/voltage_feed.h"

#include <math.h>

#include "device/fft.h"
#include "workloads/radio/feed.h"
#include "workloads/radio/samples.h"

extern const QnSource qn_cl_radio_voltages;

enum {
    RAW,
    LINES,
    SPECTRA,
    TURNS,
    BUFFERS,
};

enum {
    UNPACK,
    CHIRP,
    DETECT,
    KERNELS,
};

enum {
    DM_BITS = 24, /* DM_BITS and CHIRP_LINES must match the chirp's kernel. */
    CHIRP_LINES = 8,
};

struct QnVoltageFeed {
    QnStream *stream;
    QnObservation *observation;
    uint32_t pitch;
    uint64_t loaded; /* The origin of the input that is on the device, or UINT64_MAX. */
    QnBuffer *buffers[BUFFERS];
    QnKernel *kernels[KERNELS];
    QnFft *fft;
};

static uint32_t blocks_of(const QnObservation *observation, uint32_t pitch)
{
    const uint64_t all = qn_round_up(observation->samples, QN_FEED_ALIGNMENT);
    const uint64_t kept = observation->fft_kept;
    return (uint32_t)(qn_round_up(MIN(pitch + kept - 1, all), kept) / kept);
}

static uint32_t lines_of(const QnObservation *observation, uint32_t pitch)
{
    return blocks_of(observation, pitch) * observation->head->polarisations;
}

static uint32_t input_of(const QnObservation *observation, uint32_t pitch)
{
    return (blocks_of(observation, pitch) - 1) * observation->fft_kept + observation->fft_length;
}

static void size_voltages(const QnObservation *observation, uint32_t pitch, uint64_t *bytes)
{
    const uint64_t length = observation->fft_length;
    bytes[RAW] = qn_voltage_bytes(observation->head, input_of(observation, pitch));
    bytes[LINES] = bytes[SPECTRA] = 2 * sizeof(float) * length * lines_of(observation, pitch);
    bytes[TURNS] = sizeof(uint64_t) * length;
}

static gboolean open_voltages(QnVoltageFeed *feed, GError **error)
{
    static const char *const names[] = {"unpack_blocks", "apply_chirp", "detect_power", NULL};
    const QnObservation *observation = feed->observation;
    if (!qn_kernels_new(feed->stream, &qn_cl_radio_group, &qn_cl_radio_voltages, "", names,
                        feed->kernels, error))
        return FALSE;
    g_autofree uint64_t *turns = g_new(uint64_t, observation->fft_length);
    for (uint32_t bin = 0; bin < observation->fft_length; bin++) {
        const double each = ldexp(qn_chirp_turns(observation, bin), -DM_BITS);
        turns[bin] = 2 * (uint64_t)llround(ldexp(each - round(each), 63));
    }
    feed->fft = qn_fft_new(feed->buffers[LINES], observation->fft_length,
                           lines_of(observation, feed->pitch), error);
    return feed->fft && qn_buffer_write(feed->buffers[TURNS], 0, turns,
                                        sizeof *turns * observation->fft_length, error);
}

void qn_voltage_feed_need(const QnObservation *observation, uint32_t pitch, QnNeed *need)
{
    uint64_t bytes[BUFFERS];
    size_voltages(observation, pitch, bytes);
    qn_need_add(need, bytes, BUFFERS);
    need->total += qn_fft_bytes(observation->fft_length, lines_of(observation, pitch));
}

QnVoltageFeed *qn_voltage_feed_new(QnStream *stream, QnObservation *observation, uint32_t pitch,
                                   GError **error)
{
    g_autoptr(QnVoltageFeed) feed = g_new(QnVoltageFeed, 1);
    *feed = (QnVoltageFeed){
        .stream = stream, .observation = observation, .pitch = pitch, .loaded = UINT64_MAX};
    uint64_t bytes[BUFFERS];
    size_voltages(observation, pitch, bytes);
    return qn_buffers_new(stream, bytes, BUFFERS, feed->buffers, error) &&
                   open_voltages(feed, error)
               ? g_steal_pointer(&feed)
               : NULL;
}

void qn_voltage_feed_free(QnVoltageFeed *feed)
{
    if (!feed)
        return;
    qn_fft_free(feed->fft);
    qn_buffers_free(feed->buffers, BUFFERS);
    qn_kernels_free(feed->kernels, KERNELS);
    g_free(feed);
}

static gboolean load_voltages(QnVoltageFeed *feed, uint64_t start, GError **error)
{
    QnObservation *observation = feed->observation;
    const QnRecording *head = observation->head;
    const uint64_t first = start - MIN(start, observation->fft_margin);
    const uint32_t skipped = observation->fft_margin - (uint32_t)(start - first);
    const uint32_t held =
        (uint32_t)MIN(input_of(observation, feed->pitch) - skipped, head->samples - first);
    const uint64_t points = (uint64_t)lines_of(observation, feed->pitch) * observation->fft_length;
    g_autofree uint8_t *raw = g_malloc(qn_voltage_bytes(head, held));
    feed->loaded = start;
    return qn_voltages_read(observation, first, held, raw, error) &&
           qn_buffer_write(feed->buffers[RAW], 0, raw, qn_voltage_bytes(head, held), error) &&
           QN_LAUNCH(feed->stream, feed->kernels[UNPACK], qn_groups_for(points), error,
                     QN_BUFFER(feed->buffers[RAW]), QN_BUFFER(feed->buffers[LINES]),
                     QN_NUMBER(observation->fft_length), QN_NUMBER(observation->fft_kept),
                     QN_NUMBER(head->polarisations), QN_NUMBER(head->bits), QN_NUMBER(skipped),
                     QN_NUMBER(held)) &&
           qn_fft_run(feed->fft, error) &&
           qn_buffer_copy(feed->buffers[SPECTRA], feed->buffers[LINES], error);
}

gboolean qn_voltage_feed_fill(QnVoltageFeed *feed, uint32_t first_trial, uint32_t count,
                              uint64_t origin, uint32_t samples, QnBuffer *series, GError **error)
{
    const QnObservation *observation = feed->observation;
    const uint32_t length = observation->fft_length;
    const uint32_t lines = lines_of(observation, feed->pitch);
    const uint32_t into_block = (uint32_t)(origin % observation->fft_kept);
    if (feed->loaded != origin - into_block && !load_voltages(feed, origin - into_block, error))
        return FALSE;
    for (uint32_t row = 0; row < count; row++) {
        const uint64_t dm =
            (uint64_t)llround(ldexp(qn_trial_dm(observation, first_trial + row), DM_BITS));
        if (!QN_LAUNCH(feed->stream, feed->kernels[CHIRP],
                       qn_groups_for(qn_round_up(lines, CHIRP_LINES) / CHIRP_LINES * length), error,
                       QN_BUFFER(feed->buffers[SPECTRA]), QN_BUFFER(feed->buffers[LINES]),
                       QN_BUFFER(feed->buffers[TURNS]), QN_NUMBER(length), QN_NUMBER(lines),
                       QN_NUMBER((uint32_t)(dm >> 32)), QN_NUMBER((uint32_t)dm)) ||
            !qn_fft_run(feed->fft, error) ||
            !QN_LAUNCH(feed->stream, feed->kernels[DETECT], qn_groups_for(samples), error,
                       QN_BUFFER(feed->buffers[LINES]), QN_BUFFER(series),
                       QN_NUMBER(row * feed->pitch), QN_NUMBER(length),
                       QN_NUMBER(observation->fft_kept), QN_NUMBER(observation->fft_margin),
                       QN_NUMBER(observation->head->polarisations), QN_NUMBER(into_block)))
            return FALSE;
    }
    return TRUE;
}
