#include "workloads/radio/absent.h"

#include <math.h>

#include "workloads/radio/samples.h"

static const double OUTLIER = 5; /* In deviations. */

enum {
    MOST_POINTS = 256,
    MOST_ANCHORS = 1 << 21, /* Of all points and channels. */
    BESIDE_PADDING = 1024,  /* Samples on each side. */
};

/* A filterbank. Levels are measured in blocks that are spread evenly over it, and an absent value
 * takes the mean of the nearest on each side. So a gap is flat, which keeps it out of a search's
 * estimate of the noise. A level from only a few values would be a false pulse. */

typedef struct {
    double sample, level; /* The level is NaN if there is none. */
} Anchor;

struct QnLevels {
    Anchor *points[MOST_POINTS]; /* Each has all channels, or is NULL until it is needed. */
};

QnLevels *qn_levels_new(void)
{
    return g_new0(QnLevels, 1);
}

void qn_levels_free(QnLevels *levels)
{
    for (size_t i = 0; i < MOST_POINTS; i++)
        g_free(levels->points[i]);
    g_free(levels);
}

gboolean qn_may_lack_data(const QnObservation *observation)
{
    const QnRecording *head = observation->head;
    return head->rows.spectra || observation->cleaning.mask || head->lost > 0;
}

static gboolean read_masked(const QnObservation *observation, uint64_t first, size_t count,
                            float *out, GError **error)
{
    const QnMask *mask = observation->cleaning.mask;
    const size_t channels = observation->head->channels;
    if (!qn_recording_spectra(observation->head, first, count, out, error))
        return FALSE;
    const float absent = qn_absent_value();
    g_autofree uint8_t *is_masked = mask ? g_malloc(channels) : NULL;
    for (size_t t = 0; mask && t < count; t++) {
        if (t == 0 || (first + t) % qn_mask_spectra(mask) == 0)
            qn_mask_mark(mask, first + t, 1, memset(is_masked, 0, channels));
        for (size_t c = 0; c < channels; c++)
            out[t * channels + c] = is_masked[c] ? absent : out[t * channels + c];
    }
    return TRUE;
}

/* The samples from one point to the next. */
static uint64_t spacing_of(const QnRecording *head)
{
    const uint64_t block = qn_block_spectra(head);
    const uint64_t points = MIN(MOST_POINTS, MOST_ANCHORS / head->channels);
    return ((head->samples - 1) / (block * points) + 1) * block;
}

static Anchor *measure(const QnObservation *observation, uint64_t first, GError **error)
{
    const QnRecording *head = observation->head;
    const size_t channels = head->channels;
    const size_t count = MIN(qn_block_spectra(head), head->samples - first);
    g_autofree float *block = g_new0(float, count *channels);
    if (!read_masked(observation, first, count, block, error))
        return NULL;
    g_autofree double *counts = g_new0(double, channels);
    Anchor *anchors = g_new0(Anchor, channels);
    for (size_t t = 0; t < count; t++) {
        for (size_t c = 0; c < channels; c++) {
            if (!qn_is_sound(block[t * channels + c]))
                continue;
            anchors[c].sample += (double)t;
            anchors[c].level += block[t * channels + c];
            counts[c]++;
        }
    }
    const double enough = (double)MIN(qn_block_spectra(head), head->samples) / 4;
    for (size_t c = 0; c < channels; c++)
        anchors[c] = counts[c] < enough ? (Anchor){0, NAN}
                                        : (Anchor){(double)first + anchors[c].sample / counts[c],
                                                   anchors[c].level / counts[c]};
    return anchors;
}

/* Two threads may measure a point at once; they get the same. */
static const Anchor *anchors_at(const QnObservation *observation, int64_t point, GError **error)
{
    Anchor **place = &observation->levels->points[point];
    if (!g_atomic_pointer_get(place)) {
        Anchor *anchors = measure(observation, point * spacing_of(observation->head), error);
        if (!anchors)
            return NULL;
        if (!g_atomic_pointer_compare_and_exchange(place, NULL, anchors))
            g_free(anchors);
    }
    return g_atomic_pointer_get(place);
}

/* Finds the channel's nearest level from `point` on, in the direction `step`. */
static gboolean find_anchor(const QnObservation *observation, size_t channel, int64_t point,
                            int step, Anchor *anchor, GError **error)
{
    const uint64_t spacing = spacing_of(observation->head);
    *anchor = (Anchor){0, NAN};
    for (; isnan(anchor->level) && point >= 0 && point * spacing < observation->head->samples;
         point += step) {
        const Anchor *anchors = anchors_at(observation, point, error);
        if (!anchors)
            return FALSE;
        *anchor = anchors[channel];
    }
    return TRUE;
}

static float level_between(Anchor left, Anchor right)
{
    return (float)(isnan(left.level + right.level) ? fmax(left.level, right.level)
                                                   : (left.level + right.level) / 2);
}

static gboolean fill_channel(const QnObservation *observation, size_t channel, uint64_t first,
                             size_t count, float *block, gboolean *is_filled, GError **error)
{
    const int64_t point = (int64_t)(first / spacing_of(observation->head));
    Anchor before;
    Anchor near; /* It may lie within the block, or be the same as `before`. */
    Anchor after;
    if (!find_anchor(observation, channel, point - 1, -1, &before, error) ||
        !find_anchor(observation, channel, point, -1, &near, error) ||
        !find_anchor(observation, channel, point + 1, 1, &after, error))
        return FALSE;
    for (size_t t = 0; !(isnan(near.level) && isnan(after.level)) && t < count; t++) {
        float *value = block + t * observation->head->channels + channel;
        if (!qn_is_absent(*value))
            continue;
        *value = (double)(first + t) < near.sample ? level_between(before, near)
                                                   : level_between(near, after);
        *is_filled = TRUE;
    }
    return TRUE;
}

static gboolean fill_block(const QnObservation *observation, uint64_t first, size_t count,
                           float *block, gboolean *is_filled, GError **error)
{
    const size_t channels = observation->head->channels;
    g_autofree uint8_t *has_nan = g_malloc0(channels);
    for (size_t i = 0; i < count * channels; i += channels) {
        for (size_t c = 0; c < channels; c++)
            has_nan[c] = isnan(block[i + c]) ? 1 : has_nan[c];
    }
    for (guint i = 0; i < observation->live->len; i++) {
        const size_t c = g_array_index(observation->live, uint32_t, i);
        if (has_nan[c] && !fill_channel(observation, c, first, count, block, is_filled, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean fill_filterbank(const QnObservation *observation, uint64_t first, size_t count,
                                float *out, gboolean *is_filled, GError **error)
{
    const QnRecording *head = observation->head;
    const size_t block = qn_block_spectra(head);
    g_assert(first % block == 0);
    if (!read_masked(observation, first, count, out, error))
        return FALSE;
    for (size_t done = 0; qn_may_lack_data(observation) && done < count; done += block) {
        if (!fill_block(observation, first + done, MIN(block, count - done),
                        out + done * head->channels, is_filled, error))
            return FALSE;
    }
    return TRUE;
}

/* A series */

/* The mean, without pulses, of the data on both sides of a stretch of padding. */
static gboolean level_beside(const QnRecording *series, QnStretch padding, float *level,
                             GError **error)
{
    const uint64_t end = padding.first + padding.count;
    const size_t before =
        padding.first ? MIN(qn_stretch_around(series, padding.first - 1).count, BESIDE_PADDING) : 0;
    const size_t after =
        end < series->samples ? MIN(qn_stretch_around(series, end).count, BESIDE_PADDING) : 0;
    float beside[2 * BESIDE_PADDING] = {0};
    if (!qn_recording_spectra(series, padding.first - before, before, beside, error) ||
        !qn_recording_spectra(series, end, after, beside + before, error))
        return FALSE;
    double values[2 * BESIDE_PADDING] = {0};
    size_t count = 0;
    for (size_t i = 0; i < before + after; i++) {
        if (qn_is_sound(beside[i]))
            values[count++] = beside[i];
    }
    const double median = qn_median(values, MAX(count, 1));
    const double limit = OUTLIER * qn_deviation_about(values, MAX(count, 1), median);
    double sum = 0;
    double kept = 0;
    for (size_t i = 0; i < before + after; i++) {
        sum += fabs(beside[i] - median) <= limit ? beside[i] : 0;
        kept += fabs(beside[i] - median) <= limit ? 1 : 0;
    }
    *level = (float)(sum / fmax(kept, 1));
    return TRUE;
}

static gboolean fill_series(const QnObservation *observation, const QnRecording *series,
                            uint64_t first, size_t count, float *out, GError **error)
{
    if (!qn_recording_spectra(series, first, count, out, error))
        return FALSE;
    for (uint64_t at = first; observation->cleaning.is_auto && at < first + count;) {
        const QnStretch part = qn_stretch_from(series, at, first + count);
        float level = 0;
        if (part.kind == QN_PADDING &&
            !level_beside(series, qn_stretch_around(series, at), &level, error))
            return FALSE;
        for (size_t i = 0; part.kind == QN_PADDING && i < part.count; i++)
            out[at - first + i] = level;
        at += part.count;
    }
    return TRUE;
}

gboolean qn_filled_spectra(const QnObservation *observation, const QnRecording *recording,
                           uint64_t first, size_t count, float *out, gboolean *is_filled,
                           GError **error)
{
    return recording->kind == QN_SERIES
               ? fill_series(observation, recording, first, count, out, error)
               : fill_filterbank(observation, first, count, out, is_filled, error);
}

void qn_absent_hash(const QnObservation *observation, GChecksum *hash)
{
    if (observation->cleaning.mask)
        qn_mask_hash(observation->cleaning.mask, hash);
    for (guint i = 0; i < observation->recordings->len; i++) {
        const QnRecording *recording = observation->recordings->pdata[i];
        const gboolean counts = recording->kind != QN_SERIES || observation->cleaning.is_auto;
        for (guint k = 0; counts && recording->stretches && k < recording->stretches->len; k++) {
            const QnStretch *stretch = &g_array_index(recording->stretches, QnStretch, k);
            const uint64_t facts[] = {i, stretch->kind, stretch->count};
            g_checksum_update(hash, (const guchar *)facts, sizeof facts);
        }
    }
}
