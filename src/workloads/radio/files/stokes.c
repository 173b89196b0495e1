/* stokes.c: tells I, Q, U and V from AA, BB and the two cross terms, where a header does not.
 *
 * A power's mean is a fixed multiple of its deviation, whatever its gain. Q, U, V and the cross
 * terms have another ratio: about 0, or what the offset of unsigned numbers gives them. So in each
 * channel the second IF's ratio is either like the first's, or like that of those after it. */
#include <math.h>

#include "base/error.h"
#include "workloads/radio/files/formats.h"

/* Two ratios differ if they are further apart than this share of the larger, and this margin. */
static const double APART = 0.2;
static const double MARGIN = 0.5;

enum {
    SPECTRA = 1024,
    LEAST_SPECTRA = 64,
    MOST_VALUES = 1 << 22,
};

/* Returns *count spectra as they are stored, from the middle of a file or the start of a pipe. */
static uint8_t *take_some(const QnRecording *recording, size_t *count, GError **error)
{
    if (recording->is_pipe) {
        const GByteArray *start = qn_pipe_peek(
            recording->pipe, recording->data_start + qn_packed_bytes(recording, *count), error);
        if (!start)
            return NULL;
        *count = MIN(*count, (start->len - recording->data_start) * 8 / qn_sample_bits(recording));
        return memcpy(g_malloc(qn_packed_bytes(recording, *count) + 1),
                      start->data + recording->data_start, qn_packed_bytes(recording, *count));
    }
    QnStretch stretch = qn_stretch_around(recording, recording->samples / 2);
    while (stretch.kind == QN_LOST)
        stretch = qn_stretch_around(recording, stretch.first + stretch.count);
    const uint64_t first =
        (stretch.first + (stretch.count - MIN(*count, stretch.count)) / 2 + 7) / 8 * 8;
    *count = MIN(*count, MAX(stretch.first + stretch.count, first) - first);
    g_autofree uint8_t *data = g_malloc(qn_packed_bytes(recording, *count) + 1);
    g_auto(QnPacked) packed = qn_packed_new(recording, *count, data);
    return qn_recording_read_packed(recording, first, *count, &packed, error)
               ? g_steal_pointer(&data)
               : NULL;
}

/* The mean over the deviation of every `stride`th value; 0 if they do not vary. */
static double ratio_of(const float *values, size_t count, size_t stride)
{
    double sum = 0;
    double squares = 0;
    for (size_t t = 0; t < count; t++) {
        const double value = (double)values[t * stride] - values[0];
        sum += value;
        squares += value * value;
    }
    const double mean = sum / (double)count;
    const double variance = squares / (double)count - mean * mean;
    return variance > 0 ? (values[0] + mean) / sqrt(variance) : 0;
}

/* Leaves *ifs as it is unless a quarter of the channels can tell, and two thirds of those agree. */
static gboolean tell_from_data(const QnRecording *recording, QnIfs *ifs, GError **error)
{
    const size_t channels = recording->channels;
    const size_t stored = channels * recording->polarisations;
    size_t count = CLAMP(MOST_VALUES / stored, LEAST_SPECTRA, SPECTRA);
    g_autofree uint8_t *data = take_some(recording, &count, error);
    if (!data || count < LEAST_SPECTRA)
        return data != NULL;
    g_autofree float *values = g_new0(float, count *stored);
    qn_unpack(data, count * stored, recording->bits, recording->is_signed,
              recording->is_highest_first, values);
    size_t votes = 0;
    size_t for_stokes = 0;
    for (size_t c = 0; c < channels; c++) {
        const double first = ratio_of(values + c, count, stored);
        const double second = ratio_of(values + channels + c, count, stored);
        const double third = ratio_of(values + 2 * channels + c, count, stored);
        if (!(fabs(first - third) > APART * fmax(fabs(first), fabs(third)) + MARGIN))
            continue;
        votes++;
        for_stokes += fabs(second - third) < fabs(second - first) ? 1 : 0;
    }
    if (4 * votes >= channels && 3 * MAX(for_stokes, votes - for_stokes) >= 2 * votes)
        *ifs = 2 * for_stokes > votes ? QN_IFS_IQUV : QN_IFS_AABB;
    return TRUE;
}

gboolean qn_recording_find_power(const QnRuntime *rt, QnRecording *recording, QnIfs given,
                                 GError **error)
{
    if (recording->kind == QN_VOLTAGES || recording->polarisations == 1 ||
        recording->is_power_known)
        return given == QN_IFS_FROM_DATA ||
               qn_fail(error, QN_ERROR_INPUT, "--ifs: %s leaves no doubt about its power",
                       recording->path);
    QnIfs ifs = given;
    const gboolean is_open = given == QN_IFS_FROM_DATA && recording->polarisations > 2;
    if (is_open && !tell_from_data(recording, &ifs, error))
        return FALSE;
    if (is_open && ifs == QN_IFS_FROM_DATA)
        qn_log(rt, QN_LOG_WARNING,
               "%s has %u IFs, and its data do not show what they are; taking the sum of the first "
               "two as its power, which --ifs iquv would change",
               recording->path, recording->polarisations);
    else if (is_open)
        qn_log(rt, QN_LOG_INFO, "%s has %u IFs, which look like %s", recording->path,
               recording->polarisations,
               ifs == QN_IFS_IQUV ? "the Stokes parameters; taking I as its power"
                                  : "AA, BB and cross terms; taking AA + BB as its power");
    recording->summed = ifs == QN_IFS_IQUV ? 1 : 2;
    for (guint i = 0; recording->files && i < recording->files->len; i++)
        ((QnRecording *)recording->files->pdata[i])->summed = recording->summed;
    return TRUE;
}
