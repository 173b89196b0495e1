#include "workloads/radio/cleaning.h"

static const double MAD_TO_SIGMA = 1.4826;

enum {
    WIDE_BLOCK = 256, /* For more than WIDE channels. */
    WIDE = 4096,
};

size_t qn_block_spectra(const QnRecording *recording)
{
    return recording->channels > WIDE ? WIDE_BLOCK : QN_CLEANING_BLOCK;
}

static int ascending(const void *left, const void *right)
{
    return (*(const double *)left > *(const double *)right) -
           (*(const double *)left < *(const double *)right);
}

double qn_median(const double *values, size_t count)
{
    g_autofree double *sorted = g_memdup2(values, count * sizeof *values);
    qsort(sorted, count, sizeof *sorted, ascending);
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
    size_t first = 0;
    while (first < count * channels && qn_sample_is_sound(block[first]))
        first++;
    for (size_t c = 0; first < count * channels && c < channels; c++) {
        double sum = 0;
        double sound = 0;
        for (size_t i = c; i < count * channels; i += channels) {
            sum += qn_sample_is_sound(block[i]) ? block[i] : 0;
            sound += qn_sample_is_sound(block[i]);
        }
        const double mean = sum / fmax(sound, 1);
        for (size_t i = c; i < count * channels; i += channels)
            block[i] =
                qn_sample_is_sound(block[i]) ? block[i] : (float)(whole ? round(mean) : mean);
    }
    return first < count * channels;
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
    double means[QN_CLEANING_BLOCK] = {0};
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

gboolean qn_block_clean(const QnObservation *observation, const QnRecording *recording,
                        float *block, size_t count)
{
    const size_t channels = recording->channels;
    const gboolean repaired = (recording->bits == 32 || recording->rows.spectra) &&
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
           !head->rows.spectra && !observation->cleaning.zero_dm;
}
