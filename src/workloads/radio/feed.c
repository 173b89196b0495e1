#include "workloads/radio/feed.h"

#include <inttypes.h>
#include <math.h>

#include "base/error.h"
#include "base/random.h"
#include "workloads/radio/channel_feed.h"
#include "workloads/radio/host_series.h"
#include "workloads/radio/samples.h"
#include "workloads/radio/voltages/voltage_feed.h"

enum {
    COMPARED = 1024,
};

struct QnFeed {
    const QnTools *tools;
    QnObservation *observation;
    QnFeedSizes sizes;
    QnBuffer *series;
    QnChannelFeed *channels;
    QnVoltageFeed *voltages;
    QnRows *rows; /* The cleaned rows, which `channels` owns; or NULL. */
    uint32_t first_trial, count;
    uint64_t origin;
    uint32_t length; /* As last filled; 0 before that. */
};

static uint64_t series_bytes(const QnObservation *observation, const QnFeedSizes *sizes)
{
    return sizeof(float) * sizes->pitch *
           qn_round_up(sizes->batch, observation->head->kind == QN_FILTERBANK ? QN_FEED_BUNDLE : 1);
}

void qn_feed_need(const QnObservation *observation, const QnFeedSizes *sizes, QnNeed *need)
{
    qn_need_add(need, &(uint64_t){series_bytes(observation, sizes)}, 1);
    if (observation->head->kind == QN_FILTERBANK)
        qn_channel_feed_need(observation, sizes, need);
    if (observation->head->kind == QN_VOLTAGES)
        qn_voltage_feed_need(observation, sizes->pitch, need);
}

QnFeed *qn_feed_new(const QnTools *tools, QnObservation *observation, const QnFeedSizes *sizes,
                    GError **error)
{
    const QnRecordingKind kind = observation->head->kind;
    g_autoptr(QnFeed) feed = g_new(QnFeed, 1);
    *feed = (QnFeed){.tools = tools, .observation = observation, .sizes = *sizes};
    if (!(feed->series = qn_buffer_new(tools->stream, series_bytes(observation, sizes), error)) ||
        (kind == QN_FILTERBANK &&
         !(feed->channels = qn_channel_feed_new(tools, observation, sizes, feed->series, error))) ||
        (kind == QN_VOLTAGES &&
         !(feed->voltages = qn_voltage_feed_new(tools->stream, observation, sizes->pitch, error))))
        return NULL;
    feed->rows = feed->channels ? qn_channel_feed_rows(feed->channels) : NULL;
    return g_steal_pointer(&feed);
}

void qn_feed_free(QnFeed *feed)
{
    if (!feed)
        return;
    qn_voltage_feed_free(feed->voltages);
    qn_channel_feed_free(feed->channels);
    qn_buffer_free(feed->series);
    g_free(feed);
}

uint32_t qn_feed_fit(const QnFeed *feed, uint32_t first_trial, uint32_t most)
{
    most = MIN(most, feed->sizes.batch);
    return feed->channels ? qn_channel_feed_fit(feed->channels, first_trial, most) : most;
}

gboolean qn_feed_choose(QnFeed *feed, uint32_t first_trial, uint32_t count, GError **error)
{
    g_assert(count > 0 && count <= feed->sizes.batch);
    feed->first_trial = first_trial;
    feed->count = count;
    return !feed->channels || qn_channel_feed_choose(feed->channels, first_trial, count, error);
}

gboolean qn_feed_cover(QnFeed *feed, uint64_t first, uint64_t end, GError **error)
{
    return !feed->channels || qn_channel_feed_cover(feed->channels, first, end, error);
}

static gboolean fill_from_files(QnFeed *feed, GError **error)
{
    g_autofree float *values = feed->observation->head->path ? g_new(float, feed->length) : NULL;
    for (uint32_t i = 0; i < feed->count; i++) {
        const QnRecording *recording = qn_trial_recording(feed->observation, feed->first_trial + i);
        const QnRow row = qn_feed_row(feed, i);
        if (values ? !qn_spectra_read(feed->observation, recording, feed->origin, feed->length,
                                      FALSE, values, error) ||
                         !qn_buffer_write(row.buffer, sizeof(float) * row.offset, values,
                                          sizeof(float) * feed->length, error)
                   : !qn_tools_make(feed->tools, &recording->recipe, (uint32_t)feed->origin,
                                    feed->length, row, error))
            return FALSE;
    }
    return TRUE;
}

static uint64_t end_of_series(const QnFeed *feed)
{
    return feed->rows ? qn_channel_feed_end(feed->channels) : feed->observation->samples;
}

gboolean qn_feed_fill(QnFeed *feed, uint64_t origin, uint32_t length, GError **error)
{
    const uint64_t step =
        (uint64_t)QN_FEED_ALIGNMENT * qn_trial_summed(feed->observation, feed->first_trial);
    g_assert(origin % step == 0 && length % step == 0 && origin < end_of_series(feed));
    feed->origin = origin;
    feed->length = (uint32_t)MIN(length, qn_round_up(end_of_series(feed) - origin, step));
    if (feed->channels)
        return qn_channel_feed_fill(feed->channels, origin, feed->length, error);
    return feed->voltages ? qn_voltage_feed_fill(feed->voltages, feed->first_trial, feed->count,
                                                 origin, feed->length, feed->series, error)
                          : fill_from_files(feed, error);
}

QnRow qn_feed_row(const QnFeed *feed, uint32_t row)
{
    return (QnRow){feed->series, row * feed->sizes.pitch};
}

uint64_t qn_feed_samples(const QnFeed *feed, uint32_t trial)
{
    return feed->rows ? end_of_series(feed) : qn_trial_samples(feed->observation, trial);
}

void qn_feed_count_kept(const QnFeed *feed, uint64_t first, uint64_t end, uint64_t *values,
                        uint64_t *kept)
{
    if (!feed->rows)
        return;
    const QnObservation *observation = feed->observation;
    const uint64_t stretch = observation->clean_plan.stretch;
    const uint64_t samples = qn_rows_samples(feed->rows);
    for (uint64_t start = qn_round_up((uint64_t)MAX(qn_in_file(observation, first), 0), stretch);
         start < samples && (int64_t)start < qn_in_file(observation, end); start += stretch) {
        *values += MIN(stretch, samples - start) * observation->head->channels;
        *kept += qn_rows_kept(feed->rows, start / stretch);
    }
}

/* Checks */

/* Where the row ends, and how much of it is compared at a time; both count the series' samples. */
static uint64_t end_of_row(const QnFeed *feed, uint32_t trial)
{
    return MIN(qn_feed_samples(feed, trial), feed->origin + feed->length) /
           qn_trial_summed(feed->observation, trial);
}

static size_t most_compared(const QnFeed *feed, uint32_t trial)
{
    return feed->rows ? QN_MOST_GATHERED / qn_trial_summed(feed->observation, trial) : COMPARED;
}

/* Raw channels are added in the same order on both sides, and so agree exactly. */
static float tolerance_of(const QnFeed *feed, const float *want, size_t count)
{
    float largest = (float)feed->observation->typical_power;
    for (size_t i = 0; i < count; i++)
        largest = fmaxf(largest, fabsf(want[i]));
    return feed->voltages ? 2e-3F * largest : feed->rows ? 1e-5F * largest : 1e-30F;
}

gboolean qn_feed_compare_at(QnFeed *feed, uint32_t row, uint64_t sample, GError **error)
{
    const uint32_t trial = feed->first_trial + row;
    const uint32_t summed = qn_trial_summed(feed->observation, trial);
    const uint64_t first = sample / summed;
    const size_t count = MIN(most_compared(feed, trial), end_of_row(feed, trial) - first);
    const QnExcerpt excerpt = qn_excerpt_of(feed->observation, trial, first, count);
    g_autofree float *want =
        feed->rows ? qn_channel_feed_reference(feed->channels, trial, first, count, error)
                   : qn_host_series(feed->observation, &excerpt, error);
    float got[COMPARED];
    const uint64_t offset = qn_feed_row(feed, row).offset + first - feed->origin / summed;
    if (!want ||
        !qn_buffer_read(feed->series, sizeof(float) * offset, got, sizeof(float) * count, error))
        return FALSE;
    const float tolerance = tolerance_of(feed, want, count);
    for (size_t i = 0; i < count; i++) {
        if (!(fabsf(got[i] - want[i]) <= tolerance))
            return qn_fail(error, QN_ERROR_CHECK,
                           "sample %" PRIu64 " at DM %g is %.9g, and %.9g on the host",
                           (first + i) * summed, excerpt.dm, got[i], want[i]);
    }
    return TRUE;
}

gboolean qn_feed_compare(QnFeed *feed, uint32_t row, GError **error)
{
    const uint32_t trial = feed->first_trial + row;
    const uint32_t summed = qn_trial_summed(feed->observation, trial);
    const uint64_t end = end_of_row(feed, trial);
    const uint64_t held = end - MIN(feed->origin / summed, end);
    const uint64_t spare = held - MIN(most_compared(feed, trial), held);
    return held == 0 ||
           qn_feed_compare_at(feed, row, feed->origin + qn_random_below(spare + 1) * summed, error);
}

gboolean qn_feed_try(QnFeed *feed, uint32_t trial, GError **error)
{
    const uint32_t step = QN_FEED_ALIGNMENT * qn_trial_summed(feed->observation, trial);
    const uint32_t pitch = feed->sizes.pitch;
    if (feed->rows && feed->length == 0)
        return TRUE;
    const uint64_t origin =
        feed->rows ? (feed->origin + qn_random_below(feed->length)) / step * step
                   : qn_random_below(qn_trial_samples(feed->observation, trial)) / pitch * pitch;
    return origin >= end_of_series(feed) ||
           (qn_feed_choose(feed, trial, 1, error) &&
            qn_feed_fill(feed, origin, feed->rows ? step : pitch, error) &&
            qn_feed_compare(feed, 0, error));
}
