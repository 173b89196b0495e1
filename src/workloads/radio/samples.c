#include "workloads/radio/samples.h"

#include <math.h>

#include "base/error.h"
#include "base/order.h"
#include "base/parallel.h"
#include "workloads/radio/absent.h"

static const double MAD_TO_SIGMA = 1.4826;

enum {
    CLEANING_BLOCK = 1024, /* Spectra. */
    WIDE_BLOCK = 256,      /* For more than WIDE channels. */
    WIDE = 4096,
    JOB_VALUES = 1 << 18,
    PIECE_BYTES = 32 << 20,
    STRIP = 64, /* Spectra that are turned into rows together, in the cache. */
};

/* Cleaning */

size_t qn_block_spectra(const QnRecording *recording)
{
    return recording->channels > WIDE ? WIDE_BLOCK : CLEANING_BLOCK;
}

double qn_median(const double *values, size_t count)
{
    g_autofree double *sorted = g_memdup2(values, count * sizeof *values);
    qsort(sorted, count, sizeof *sorted, qn_compare_doubles);
    return sorted[count / 2];
}

double qn_deviation_about(double *values, size_t count, double level)
{
    for (size_t i = 0; i < count; i++)
        values[i] = fabs(values[i] - level);
    return MAD_TO_SIGMA * qn_median(values, count);
}

gboolean qn_block_repair(float *block, size_t count, size_t channels, gboolean whole)
{
    gboolean was_damaged = FALSE;
    size_t first = 0;
    while (first < count * channels && qn_is_sound(block[first]))
        first++;
    g_autofree uint8_t *is_unsound = first < count * channels ? g_malloc0(channels) : NULL;
    for (size_t i = 0; is_unsound && i < count * channels; i += channels) {
        for (size_t c = 0; c < channels; c++)
            is_unsound[c] |= qn_is_sound(block[i + c]) ? 0 : 1;
    }
    for (size_t c = 0; is_unsound && c < channels; c++) {
        if (!is_unsound[c])
            continue;
        double sum = 0;
        double sound = 0;
        for (size_t i = c; i < count * channels; i += channels) {
            sum += qn_is_sound(block[i]) ? block[i] : 0;
            sound += qn_is_sound(block[i]) ? 1 : 0;
            was_damaged |= !qn_is_sound(block[i]) && !qn_is_absent(block[i]);
        }
        const double mean = sum / fmax(sound, 1);
        for (size_t i = c; i < count * channels; i += channels)
            block[i] = qn_is_sound(block[i]) ? block[i] : (float)(whole ? round(mean) : mean);
    }
    return was_damaged;
}

static double mean_of_live(const GArray *live, const float *spectrum)
{
    double sum = 0;
    for (guint i = 0; i < live->len; i++)
        sum += spectrum[g_array_index(live, uint32_t, i)];
    return sum / live->len;
}

static void clip(const QnObservation *observation, float *block, size_t count, size_t channels)
{
    double means[CLEANING_BLOCK] = {0};
    for (size_t t = 0; t < count; t++)
        means[t] = mean_of_live(observation->live, block + t * channels);
    const double limit =
        observation->cleaning.clip * qn_deviation_about(means, count, qn_median(means, count));
    for (size_t t = 0; t < count; t++) {
        for (size_t c = 0; limit > 0 && means[t] > limit && c < channels; c++)
            block[t * channels + c] = NAN;
    }
    qn_block_repair(block, count, channels, qn_spectra_are_bytes(observation));
}

/* Repairs a block, and does what the options ask for. Returns whether a value was unsound. */
static gboolean clean_block(const QnObservation *observation, const QnRecording *recording,
                            float *block, size_t count)
{
    const size_t channels = recording->channels;
    const gboolean repaired = (recording->bits == 32 || qn_may_lack_data(observation)) &&
                              qn_block_repair(block, count, channels, FALSE);
    if (observation->cleaning.clip > 0)
        clip(observation, block, count, channels);
    for (size_t t = 0; observation->cleaning.zero_dm && t < count; t++) {
        const float mean = (float)mean_of_live(observation->live, block + t * channels);
        for (size_t c = 0; c < channels; c++)
            block[t * channels + c] -= mean;
    }
    return repaired;
}

void qn_tell_of_repairs(QnObservation *observation, const QnRecording *recording, const char *by)
{
    if (!observation->has_told_of_repairs)
        qn_log(observation->rt, QN_LOG_WARNING,
               "%s has samples that are NaN, infinite or beyond %g; each is taken as %s",
               recording->path, QN_LARGEST_SAMPLE, by);
    observation->has_told_of_repairs = TRUE;
}

gboolean qn_spectra_are_bytes(const QnObservation *observation)
{
    const QnRecording *head = observation->head;
    return head->kind == QN_FILTERBANK && head->bits + head->summed <= 9 && !head->is_signed &&
           !qn_may_lack_data(observation) && !observation->cleaning.zero_dm;
}

/* Spectra */

size_t qn_spectra_piece(const QnObservation *observation, gboolean as_bytes)
{
    return MAX(PIECE_BYTES / (as_bytes ? 1 : sizeof(float)) / observation->live->len /
                   CLEANING_BLOCK,
               1) *
           CLEANING_BLOCK;
}

typedef struct {
    const QnObservation *observation;
    const QnRecording *recording;
    uint64_t first, end, job_spectra;
    size_t pitch;
    gboolean as_bytes;
    void *rows;
    _Atomic gboolean repaired, filled;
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
    gboolean is_filled = FALSE;
    if (!qn_filled_spectra(reading->observation, recording, start, end - start, spectra, &is_filled,
                           &error)) {
        if (!g_atomic_pointer_compare_and_exchange(&reading->error, NULL, error))
            g_error_free(error);
        return;
    }
    reading->filled |= is_filled;
    for (uint64_t at = start; at < end; at += block) {
        if (clean_block(reading->observation, recording,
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
    if (reading.filled && !atomic_exchange(&observation->has_told_of_filling, TRUE))
        qn_log(observation->rt, QN_LOG_INFO,
               "%s has data that are lost, masked or of weight 0; each value is taken as the level "
               "of its channel nearby",
               recording->path);
    return reading.error ? qn_fail_with(error, &reading.error)
                         : qn_may_go_on(observation->rt, error);
}
