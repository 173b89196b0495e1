/* feed_channels.c: the feed of a filterbank. The device holds a window of each channel. */
#include "workloads/radio/feed_private.h"
#include "workloads/radio/samples.h"

extern const QnSource qn_cl_radio_channels;

enum {
    ROWS,
    DELAYS,
};

/* The additions in a launch: 50 ms on a weak card, or on a CPU. */
static const double GPU_SUMS = 1e10;
static const double CPU_SUMS = 1e8;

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

static uint64_t size_up(const QnObservation *observation, const QnFeedSizes *sizes, uint64_t *bytes)
{
    bytes[ROWS] = window_of(observation, sizes) * observation->live->len * value_bytes(observation);
    bytes[DELAYS] =
        sizeof(uint32_t) * qn_round_up(sizes->batch, QN_FEED_BUNDLE) * observation->live->len;
    return 0;
}

static gboolean open_feed(QnFeed *feed, GError **error)
{
    const char *const names[] = {
        qn_spectra_are_bytes(feed->observation) ? "sum_bytes" : "sum_floats", NULL};
    return qn_kernels_new(feed->stream, &qn_cl_radio_group, &qn_cl_radio_channels, "", names,
                          feed->kernels, error);
}

static gboolean choose(QnFeed *feed, GError **error)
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

static gboolean load(QnFeed *feed, uint64_t origin, GError **error)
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

static gboolean fill(QnFeed *feed, uint32_t samples, GError **error)
{
    const QnObservation *observation = feed->observation;
    const uint64_t start = feed->sizes.resident ? 0 : feed->origin;
    if (feed->loaded != start && !load(feed, start, error))
        return FALSE;
    const gboolean is_gpu = qn_device_info(qn_stream_device(feed->stream))->type == QN_DEVICE_GPU;
    const uint32_t bundles = (feed->count + QN_FEED_BUNDLE - 1) / QN_FEED_BUNDLE;
    const double sums = (double)QN_FEED_BUNDLE * samples * observation->live->len;
    const uint32_t most = (uint32_t)CLAMP((is_gpu ? GPU_SUMS : CPU_SUMS) / sums, 1, bundles);
    const uint32_t tiles = qn_groups_for(samples * value_bytes(observation) / sizeof(uint32_t));
    for (uint32_t first = 0; first < bundles; first += most) {
        const uint32_t count = MIN(most, bundles - first);
        if (!QN_LAUNCH(feed->stream, feed->kernels[0], (size_t)count * tiles, error,
                       QN_BUFFER(feed->buffers[ROWS]), QN_BUFFER(feed->series),
                       QN_NUMBER((uint32_t)window_of(observation, &feed->sizes)),
                       QN_NUMBER((uint32_t)(feed->origin - start)),
                       QN_NUMBER(observation->live->len), QN_BUFFER(feed->buffers[DELAYS]),
                       QN_NUMBER(first), QN_NUMBER(count), QN_NUMBER(feed->sizes.pitch)))
            return FALSE;
    }
    return TRUE;
}

const QnFeedKind qn_channels_feed = {size_up, open_feed, choose, fill};
