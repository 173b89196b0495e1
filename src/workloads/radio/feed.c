#include "workloads/radio/feed.h"

#include <inttypes.h>
#include <math.h>

#include "base/error.h"
#include "base/random.h"
#include "workloads/radio/host_series.h"
#include "workloads/radio/samples.h"
#include "workloads/radio/voltages/voltage_feed.h"

extern const QnSource qn_cl_radio_channels;

/* The additions in a launch: 50 ms on a weak card, or on a CPU. */
static const double GPU_SUMS = 1e10;
static const double CPU_SUMS = 1e8;

enum {
    SERIES,
    ROWS, /* This buffer and the next are for a filterbank. */
    DELAYS,
    BUFFERS,
};

enum {
    SUM,
    KERNELS,
};

enum {
    COMPARED = 1024,
};

struct QnFeed {
    const QnTools *tools;
    QnStream *stream;
    QnObservation *observation;
    QnFeedSizes sizes;
    uint32_t first_trial, count;
    uint64_t origin;
    uint64_t loaded; /* The origin of the input that is on the device, or UINT64_MAX. */
    QnBuffer *buffers[BUFFERS];
    QnKernel *kernels[KERNELS];
    QnVoltageFeed *voltages;
};

static gboolean fill_from_files(QnFeed *feed, uint32_t samples, GError **error)
{
    g_autofree float *values = feed->observation->head->path ? g_new(float, samples) : NULL;
    for (uint32_t i = 0; i < feed->count; i++) {
        const QnRecording *recording = qn_trial_recording(feed->observation, feed->first_trial + i);
        const QnRow row = qn_feed_row(feed, i);
        if (values ? !qn_spectra_read(feed->observation, recording, feed->origin, samples, FALSE,
                                      values, error) ||
                         !qn_buffer_write(row.buffer, sizeof(float) * row.offset, values,
                                          sizeof(float) * samples, error)
                   : !qn_tools_make(feed->tools, &recording->recipe, (uint32_t)feed->origin,
                                    samples, row, error))
            return FALSE;
    }
    return TRUE;
}

/* A filterbank. The device holds a window of each channel. */

static size_t value_bytes(const QnObservation *observation)
{
    return qn_spectra_are_bytes(observation) ? 1 : sizeof(float);
}

/* A work-item reads a word beyond its own. */
static uint64_t window_of(const QnObservation *observation, const QnFeedSizes *sizes)
{
    const uint64_t times =
        sizes->resident ? qn_round_up(observation->samples, QN_FEED_ALIGNMENT) : sizes->pitch;
    const double dm = qn_trial_dm(observation, observation->dms->len - 1);
    return qn_round_up(times + qn_shortfall(observation, dm) + sizeof(uint32_t), QN_FEED_ALIGNMENT);
}

static void size_channels(const QnObservation *observation, const QnFeedSizes *sizes,
                          uint64_t *bytes)
{
    bytes[ROWS] = window_of(observation, sizes) * observation->live->len * value_bytes(observation);
    bytes[DELAYS] =
        sizeof(uint32_t) * qn_round_up(sizes->batch, QN_FEED_BUNDLE) * observation->live->len;
}

static gboolean open_channels(QnFeed *feed, GError **error)
{
    const char *const names[] = {
        qn_spectra_are_bytes(feed->observation) ? "sum_bytes" : "sum_floats", NULL};
    return qn_kernels_new(feed->stream, &qn_cl_radio_group, &qn_cl_radio_channels, "", names,
                          feed->kernels, error);
}

static gboolean send_delays(QnFeed *feed, GError **error)
{
    const QnObservation *observation = feed->observation;
    const size_t channels = observation->live->len;
    const size_t rows = qn_round_up(feed->count, QN_FEED_BUNDLE);
    g_autofree uint32_t *delays = g_new(uint32_t, rows * channels);
    for (uint32_t row = 0; row < rows; row++) {
        const double dm = qn_trial_dm(observation, feed->first_trial + MIN(row, feed->count - 1));
        for (size_t c = 0; c < channels; c++)
            delays[(row / QN_FEED_BUNDLE * channels + c) * QN_FEED_BUNDLE + row % QN_FEED_BUNDLE] =
                qn_delay(observation, dm,
                         observation->head->mhz[g_array_index(observation->live, uint32_t, c)]);
    }
    return qn_buffer_write(feed->buffers[DELAYS], 0, delays, sizeof *delays * rows * channels,
                           error);
}

static gboolean load_channels(QnFeed *feed, uint64_t origin, GError **error)
{
    QnObservation *observation = feed->observation;
    const size_t size = value_bytes(observation);
    const uint64_t window = window_of(observation, &feed->sizes);
    const uint64_t total = MIN(window, observation->samples - origin);
    const size_t piece = MIN(qn_spectra_piece(observation, size == 1), total);
    g_autofree void *rows = g_malloc(piece * size * observation->live->len);
    feed->loaded = UINT64_MAX;
    for (uint64_t done = 0; done < total; done += piece) {
        const size_t count = MIN(piece, total - done);
        if (!qn_spectra_read(observation, observation->head, origin + done, count, size == 1, rows,
                             error) ||
            !qn_buffer_write_rows(feed->buffers[ROWS], done * size, window * size, rows,
                                  count * size, observation->live->len, error))
            return FALSE;
    }
    feed->loaded = origin;
    return TRUE;
}

static gboolean fill_from_channels(QnFeed *feed, uint32_t samples, GError **error)
{
    const QnObservation *observation = feed->observation;
    const uint64_t start = feed->sizes.resident ? 0 : feed->origin;
    if (feed->loaded != start && !load_channels(feed, start, error))
        return FALSE;
    const gboolean is_gpu = qn_device_info(qn_stream_device(feed->stream))->type == QN_DEVICE_GPU;
    const uint32_t bundles = (feed->count + QN_FEED_BUNDLE - 1) / QN_FEED_BUNDLE;
    const double sums = (double)QN_FEED_BUNDLE * samples * observation->live->len;
    const uint32_t most = (uint32_t)CLAMP((is_gpu ? GPU_SUMS : CPU_SUMS) / sums, 1, bundles);
    const uint32_t tiles = qn_groups_for(samples * value_bytes(observation) / sizeof(uint32_t));
    for (uint32_t first = 0; first < bundles; first += most) {
        const uint32_t count = MIN(most, bundles - first);
        if (!QN_LAUNCH(feed->stream, feed->kernels[SUM], (size_t)count * tiles, error,
                       QN_BUFFER(feed->buffers[ROWS]), QN_BUFFER(feed->buffers[SERIES]),
                       QN_NUMBER((uint32_t)window_of(observation, &feed->sizes)),
                       QN_NUMBER((uint32_t)(feed->origin - start)),
                       QN_NUMBER(observation->live->len), QN_BUFFER(feed->buffers[DELAYS]),
                       QN_NUMBER(first), QN_NUMBER(count), QN_NUMBER(feed->sizes.pitch)))
            return FALSE;
    }
    return TRUE;
}

/* Any kind of recording */

static void size_up(const QnObservation *observation, const QnFeedSizes *sizes, uint64_t *bytes)
{
    const QnRecordingKind kind = observation->head->kind;
    bytes[SERIES] = sizeof(float) * sizes->pitch *
                    qn_round_up(sizes->batch, kind == QN_FILTERBANK ? QN_FEED_BUNDLE : 1);
    if (kind == QN_FILTERBANK)
        size_channels(observation, sizes, bytes);
}

void qn_feed_need(const QnObservation *observation, const QnFeedSizes *sizes, QnNeed *need)
{
    uint64_t bytes[BUFFERS] = {0};
    size_up(observation, sizes, bytes);
    qn_need_add(need, bytes, BUFFERS);
    if (observation->head->kind == QN_VOLTAGES)
        qn_voltage_feed_need(observation, sizes->pitch, need);
}

QnFeed *qn_feed_new(const QnTools *tools, QnObservation *observation, const QnFeedSizes *sizes,
                    GError **error)
{
    g_autoptr(QnFeed) feed = g_new(QnFeed, 1);
    *feed = (QnFeed){.tools = tools,
                     .stream = tools->stream,
                     .observation = observation,
                     .sizes = *sizes,
                     .loaded = UINT64_MAX};
    uint64_t bytes[BUFFERS] = {0};
    size_up(observation, sizes, bytes);
    if (!qn_buffers_new(feed->stream, bytes, BUFFERS, feed->buffers, error) ||
        (observation->head->kind == QN_FILTERBANK && !open_channels(feed, error)) ||
        (observation->head->kind == QN_VOLTAGES &&
         !(feed->voltages = qn_voltage_feed_new(feed->stream, observation, sizes->pitch, error))))
        return NULL;
    return g_steal_pointer(&feed);
}

void qn_feed_free(QnFeed *feed)
{
    if (!feed)
        return;
    qn_voltage_feed_free(feed->voltages);
    qn_buffers_free(feed->buffers, BUFFERS);
    qn_kernels_free(feed->kernels, KERNELS);
    g_free(feed);
}

gboolean qn_feed_choose(QnFeed *feed, uint32_t first_trial, uint32_t count, GError **error)
{
    g_assert(count > 0 && count <= feed->sizes.batch);
    feed->first_trial = first_trial;
    feed->count = count;
    return feed->observation->head->kind != QN_FILTERBANK || send_delays(feed, error);
}

gboolean qn_feed_fill(QnFeed *feed, uint64_t origin, GError **error)
{
    g_assert(origin % QN_FEED_ALIGNMENT == 0 && origin < feed->observation->samples);
    const uint64_t left = qn_round_up(feed->observation->samples - origin, QN_FEED_ALIGNMENT);
    feed->origin = origin;
    const uint32_t samples = (uint32_t)MIN(feed->sizes.pitch, left);
    if (feed->observation->head->kind == QN_SERIES)
        return fill_from_files(feed, samples, error);
    return feed->observation->head->kind == QN_FILTERBANK
               ? fill_from_channels(feed, samples, error)
               : qn_voltage_feed_fill(feed->voltages, feed->first_trial, feed->count, origin,
                                      samples, feed->buffers[SERIES], error);
}

QnRow qn_feed_row(const QnFeed *feed, uint32_t row)
{
    return (QnRow){feed->buffers[SERIES], row * feed->sizes.pitch};
}

/* Sums of channels are made in the same order on both sides, and so agree exactly. */
gboolean qn_feed_compare(QnFeed *feed, uint32_t row, GError **error)
{
    const uint32_t trial = feed->first_trial + row;
    const uint64_t end =
        MIN(qn_trial_samples(feed->observation, trial), feed->origin + feed->sizes.pitch);
    if (end <= feed->origin)
        return TRUE;
    const size_t count = MIN(COMPARED, end - feed->origin);
    const uint64_t skipped = qn_random_below(end - feed->origin - count + 1);
    const QnExcerpt excerpt =
        qn_excerpt_of(feed->observation, trial, feed->origin + skipped, count);
    g_autofree float *want = qn_host_series(feed->observation, &excerpt, error);
    float got[COMPARED];
    if (!want || !qn_buffer_read(feed->buffers[SERIES],
                                 sizeof(float) * (qn_feed_row(feed, row).offset + skipped), got,
                                 sizeof(float) * count, error))
        return FALSE;
    float tolerance = 1e-30F;
    for (size_t i = 0; excerpt.recording->kind == QN_VOLTAGES && i < count; i++)
        tolerance =
            fmaxf(tolerance, 2e-3F * fmaxf(want[i], (float)feed->observation->typical_power));
    for (size_t i = 0; i < count; i++) {
        if (!(fabsf(got[i] - want[i]) <= tolerance))
            return qn_fail(error, QN_ERROR_CHECK,
                           "sample %" PRIu64 " at DM %g is %.9g, and %.9g on the host",
                           excerpt.first + i, excerpt.dm, got[i], want[i]);
    }
    return TRUE;
}

gboolean qn_feed_try(QnFeed *feed, uint32_t trial, GError **error)
{
    const uint64_t sample = qn_random_below(qn_trial_samples(feed->observation, trial));
    return qn_feed_choose(feed, trial, 1, error) &&
           qn_feed_fill(feed, sample / feed->sizes.pitch * feed->sizes.pitch, error) &&
           qn_feed_compare(feed, 0, error);
}
