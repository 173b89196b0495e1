#include "workloads/radio/voltages/voltage_feed.h"

#include <math.h>

#include "device/fft.h"
#include "workloads/radio/feed.h"
#include "workloads/radio/voltages/voltages.h"

extern const QnSource qn_cl_radio_voltages;

enum {
    RAW,
    LINES,
    SPECTRA,
    TURNS,
    CHANNELS,
    GAINS,
    DELAYS,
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
    TABLE_TRIALS = 64, /* The trials whose delays are on the device together. */
};

struct QnVoltageFeed {
    QnStream *stream;
    QnObservation *observation;
    uint32_t pitch;
    uint64_t loaded; /* The first of the blocks that are on the device, or UINT64_MAX. */
    QnBuffer *buffers[BUFFERS];
    QnKernel *kernels[KERNELS];
    QnFft *fft;
};

/* The blocks that are transformed together. For one channel they cover a row. Several channels go
 * through a row in turns, so that they take about as much memory. */
static uint32_t blocks_of(const QnObservation *observation, uint32_t pitch)
{
    const uint64_t all = qn_round_up(observation->samples, QN_FEED_ALIGNMENT);
    const uint64_t kept = observation->fft_kept;
    const uint64_t in_row = qn_round_up(MIN(pitch + kept - 1, all), kept) / kept;
    return (uint32_t)MAX(in_row / observation->head->channels, 1);
}

/* The lines of one channel. */
static uint32_t lines_of(const QnObservation *observation, uint32_t pitch)
{
    return blocks_of(observation, pitch) * observation->head->polarisations;
}

static void size_voltages(const QnObservation *observation, uint32_t pitch, uint64_t *bytes)
{
    const uint64_t length = observation->fft_length;
    const uint64_t rows = observation->live->len;
    bytes[RAW] = qn_packed_bytes(
        observation->head,
        (size_t)(blocks_of(observation, pitch) - 1) * observation->fft_kept + length);
    bytes[LINES] = bytes[SPECTRA] =
        2 * sizeof(float) * length * lines_of(observation, pitch) * rows;
    bytes[TURNS] = sizeof(uint64_t) * length * rows;
    bytes[CHANNELS] = bytes[GAINS] = sizeof(uint32_t) * rows;
    bytes[DELAYS] = sizeof(uint32_t) * rows * TABLE_TRIALS;
}

static gboolean open_voltages(QnVoltageFeed *feed, const uint64_t *bytes, GError **error)
{
    static const char *const names[] = {"unpack_blocks", "apply_chirp", "detect_power", NULL};
    const QnObservation *observation = feed->observation;
    const uint32_t length = observation->fft_length;
    const uint32_t rows = observation->live->len;
    if (!qn_kernels_new(feed->stream, &qn_cl_radio_group, &qn_cl_radio_voltages, "", names,
                        feed->kernels, error))
        return FALSE;
    g_autofree uint64_t *turns = g_malloc(bytes[TURNS]);
    for (uint32_t i = 0; i < rows * length; i++) {
        const double each = ldexp(qn_chirp_turns(observation, i / length, i % length), -DM_BITS);
        turns[i] = 2 * (uint64_t)llround(ldexp(each - round(each), 63));
    }
    feed->fft =
        qn_fft_new(feed->buffers[LINES], length, rows * lines_of(observation, feed->pitch), error);
    return feed->fft && qn_buffer_write(feed->buffers[TURNS], 0, turns, bytes[TURNS], error) &&
           qn_buffer_write(feed->buffers[CHANNELS], 0, observation->live->data, bytes[CHANNELS],
                           error) &&
           qn_buffer_write(feed->buffers[GAINS], 0, observation->gains, bytes[GAINS], error);
}

void qn_voltage_feed_need(const QnObservation *observation, uint32_t pitch, QnNeed *need)
{
    uint64_t bytes[BUFFERS];
    size_voltages(observation, pitch, bytes);
    qn_need_add(need, bytes, BUFFERS);
    need->total += qn_fft_bytes(observation->fft_length,
                                observation->live->len * lines_of(observation, pitch));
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
                   open_voltages(feed, bytes, error)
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

/* Leaves the spectra of the blocks from `first_block` on in SPECTRA. */
static gboolean load_voltages(QnVoltageFeed *feed, uint64_t first_block, GError **error)
{
    QnObservation *observation = feed->observation;
    const QnRecording *head = observation->head;
    const uint32_t lines = lines_of(observation, feed->pitch);
    const uint64_t points = (uint64_t)observation->live->len * lines * observation->fft_length;
    QnVoltages voltages = {0};
    if (feed->loaded == first_block)
        return TRUE;
    const gboolean ok =
        qn_voltages_read(observation, first_block, blocks_of(observation, feed->pitch), &voltages,
                         error) &&
        (voltages.held == 0 || qn_buffer_write(feed->buffers[RAW], 0, voltages.raw,
                                               qn_packed_bytes(head, voltages.held), error)) &&
        QN_LAUNCH(feed->stream, feed->kernels[UNPACK], qn_groups_for(points), error,
                  QN_BUFFER(feed->buffers[RAW]), QN_BUFFER(feed->buffers[LINES]),
                  QN_BUFFER(feed->buffers[CHANNELS]), QN_BUFFER(feed->buffers[GAINS]),
                  QN_NUMBER(observation->fft_length), QN_NUMBER(observation->fft_kept),
                  QN_NUMBER(lines), QN_NUMBER(head->channels), QN_NUMBER(head->polarisations),
                  QN_NUMBER(head->bits), QN_NUMBER(voltages.skipped), QN_NUMBER(voltages.held)) &&
        qn_fft_run(feed->fft, error) &&
        qn_buffer_copy(feed->buffers[SPECTRA], feed->buffers[LINES], error);
    g_free(voltages.raw);
    feed->loaded = ok ? first_block : UINT64_MAX;
    return ok;
}

/* What a call to fill asks for. */
typedef struct {
    uint32_t first_trial;
    uint64_t origin;
    uint32_t samples;
    QnBuffer *series;
} Request;

/* Adds what the loaded blocks have for one row of the series. */
static gboolean add_blocks(QnVoltageFeed *feed, const Request *request, uint32_t row,
                           GError **error)
{
    const QnObservation *observation = feed->observation;
    const uint32_t rows = observation->live->len;
    const uint32_t length = observation->fft_length;
    const uint32_t lines = lines_of(observation, feed->pitch);
    const double dm = qn_trial_dm(observation, request->first_trial + row);
    const uint64_t fixed = (uint64_t)llround(ldexp(dm, DM_BITS));
    const int64_t start = (int64_t)(feed->loaded * observation->fft_kept - request->origin);
    const uint32_t span = blocks_of(observation, feed->pitch) * observation->fft_kept;
    const int64_t first = MAX(start - qn_voltage_delay(observation, rows - 1, dm), 0);
    const int64_t end = MIN(start + span - qn_voltage_delay(observation, 0, dm), request->samples);
    return end <= first ||
           (QN_LAUNCH(feed->stream, feed->kernels[CHIRP],
                      qn_groups_for(qn_round_up(lines, CHIRP_LINES) / CHIRP_LINES * length * rows),
                      error, QN_BUFFER(feed->buffers[SPECTRA]), QN_BUFFER(feed->buffers[LINES]),
                      QN_BUFFER(feed->buffers[TURNS]), QN_NUMBER(length), QN_NUMBER(lines),
                      QN_NUMBER((uint32_t)(fixed >> 32)), QN_NUMBER((uint32_t)fixed)) &&
            qn_fft_run(feed->fft, error) &&
            QN_LAUNCH(feed->stream, feed->kernels[DETECT], qn_groups_for(end - first), error,
                      QN_BUFFER(feed->buffers[LINES]), QN_BUFFER(request->series),
                      QN_BUFFER(feed->buffers[DELAYS]), QN_NUMBER(row % TABLE_TRIALS * rows),
                      QN_NUMBER(rows), QN_NUMBER(row * feed->pitch + (uint32_t)first),
                      QN_NUMBER((uint32_t)(end - first)), QN_NUMBER((uint32_t)(first - start)),
                      QN_NUMBER(length), QN_NUMBER(observation->fft_kept),
                      QN_NUMBER(observation->fft_margin), QN_NUMBER(span),
                      QN_NUMBER(observation->head->polarisations)));
}

/* Fills `count` rows, whose delays fit the table. The blocks go forward in time, and a sample gets
 * its channels from the top down, so its sum does not depend on how many blocks go together. */
static gboolean fill_rows(QnVoltageFeed *feed, const Request *request, uint32_t first_row,
                          uint32_t count, GError **error)
{
    const QnObservation *observation = feed->observation;
    const uint32_t rows = observation->live->len;
    g_autofree uint32_t *delays = g_new0(uint32_t, (size_t)count * rows);
    for (uint32_t i = 0; i < count * rows; i++)
        delays[i] =
            qn_voltage_delay(observation, i % rows,
                             qn_trial_dm(observation, request->first_trial + first_row + i / rows));
    if (!qn_buffer_write(feed->buffers[DELAYS], 0, delays, sizeof *delays * count * rows, error))
        return FALSE;
    const uint64_t end = request->origin + request->samples + delays[count * rows - 1];
    for (uint64_t block = (request->origin + delays[0]) / observation->fft_kept;
         block * observation->fft_kept < end; block += blocks_of(observation, feed->pitch)) {
        if (!load_voltages(feed, block, error))
            return FALSE;
        for (uint32_t row = first_row; row < first_row + count; row++) {
            if (!add_blocks(feed, request, row, error))
                return FALSE;
        }
    }
    return TRUE;
}

gboolean qn_voltage_feed_fill(QnVoltageFeed *feed, uint32_t first_trial, uint32_t count,
                              uint64_t origin, uint32_t samples, QnBuffer *series, GError **error)
{
    const Request request = {first_trial, origin, samples, series};
    for (uint32_t row = 0; row < count; row += TABLE_TRIALS) {
        if (!fill_rows(feed, &request, row, MIN(TABLE_TRIALS, count - row), error))
            return FALSE;
    }
    return TRUE;
}
