#include <inttypes.h>
#include <math.h>

#include "base/error.h"
#include "base/random.h"
#include "workloads/radio/feed_private.h"
#include "workloads/radio/host_series.h"
#include "workloads/radio/samples.h"

enum {
    COMPARED = 1024,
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

static const QnFeedKind *kind_of(const QnObservation *observation)
{
    static const QnFeedKind series_feed = {.fill = fill_from_files};
    const QnFeedKind *const kinds[] = {[QN_SERIES] = &series_feed,
                                       [QN_FILTERBANK] = &qn_channels_feed,
                                       [QN_VOLTAGES] = &qn_voltages_feed};
    return kinds[observation->head->kind];
}

static uint64_t series_bytes(const QnObservation *observation, const QnFeedSizes *sizes)
{
    return sizeof(float) * sizes->pitch *
           qn_round_up(sizes->batch, observation->head->kind == QN_FILTERBANK ? QN_FEED_BUNDLE : 1);
}

void qn_feed_need(const QnObservation *observation, const QnFeedSizes *sizes, QnNeed *need)
{
    uint64_t bytes[QN_FEED_BUFFERS + 1] = {[QN_FEED_BUFFERS] = series_bytes(observation, sizes)};
    if (kind_of(observation)->sizes)
        need->total += kind_of(observation)->sizes(observation, sizes, bytes);
    qn_need_add(need, bytes, G_N_ELEMENTS(bytes));
}

QnFeed *qn_feed_new(const QnTools *tools, QnObservation *observation, const QnFeedSizes *sizes,
                    GError **error)
{
    const QnFeedKind *kind = kind_of(observation);
    g_autoptr(QnFeed) feed = g_new(QnFeed, 1);
    *feed = (QnFeed){.tools = tools,
                     .stream = tools->stream,
                     .observation = observation,
                     .sizes = *sizes,
                     .loaded = UINT64_MAX};
    uint64_t bytes[QN_FEED_BUFFERS] = {0};
    if (kind->sizes)
        kind->sizes(observation, sizes, bytes);
    feed->series = qn_buffer_new(feed->stream, series_bytes(observation, sizes), error);
    if (!feed->series ||
        !qn_buffers_new(feed->stream, bytes, QN_FEED_BUFFERS, feed->buffers, error) ||
        (kind->open && !kind->open(feed, error)))
        return NULL;
    return g_steal_pointer(&feed);
}

void qn_feed_free(QnFeed *feed)
{
    if (!feed)
        return;
    qn_fft_free(feed->fft);
    qn_buffer_free(feed->series);
    qn_buffers_free(feed->buffers, QN_FEED_BUFFERS);
    qn_kernels_free(feed->kernels, QN_FEED_KERNELS);
    g_free(feed);
}

gboolean qn_feed_choose(QnFeed *feed, uint32_t first_trial, uint32_t count, GError **error)
{
    g_assert(count > 0 && count <= feed->sizes.batch);
    feed->first_trial = first_trial;
    feed->count = count;
    return !kind_of(feed->observation)->choose || kind_of(feed->observation)->choose(feed, error);
}

gboolean qn_feed_fill(QnFeed *feed, uint64_t origin, GError **error)
{
    g_assert(origin % QN_FEED_ALIGNMENT == 0 && origin < feed->observation->samples);
    const uint64_t left = qn_round_up(feed->observation->samples - origin, QN_FEED_ALIGNMENT);
    feed->origin = origin;
    return kind_of(feed->observation)->fill(feed, (uint32_t)MIN(feed->sizes.pitch, left), error);
}

QnRow qn_feed_row(const QnFeed *feed, uint32_t row)
{
    return (QnRow){feed->series, row * feed->sizes.pitch};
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
    if (!want ||
        !qn_buffer_read(feed->series, sizeof(float) * (qn_feed_row(feed, row).offset + skipped),
                        got, sizeof(float) * count, error))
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
