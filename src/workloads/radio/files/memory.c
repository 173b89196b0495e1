/* memory.c: a recording that is an array in a program's memory. docs/library.md has its keys. */
#include <math.h>

#include "base/error.h"
#include "base/parallel.h"
#include "base/random.h"
#include "table/input.h"
#include "workloads/radio/files/formats.h"

enum {
    PIECE_BYTES = 1 << 20,
};

/* Numbers of these types are kept as they are, as a file would hold them. All others become floats.
 */
static gboolean is_short_integer(const QnNpyField *field)
{
    return field->kind != 'f' && field->bytes <= 2;
}

static void copy_value(const QnNpyField *field, const char *at, char *out)
{
    if (!is_short_integer(field)) {
        memcpy(out, &(float){(float)qn_npy_number(field, at)}, sizeof(float));
        return;
    }
    for (size_t i = 0; i < field->bytes; i++)
        out[i] = at[field->big_endian ? field->bytes - 1 - i : i];
}

void qn_memory_bytes(const QnRecording *recording, uint64_t offset, size_t size, void *out)
{
    const QnInputArray *array = recording->array;
    const size_t unit = recording->bits / 8;
    const gboolean is_as_stored = array->field.bytes == unit &&
                                  (is_short_integer(&array->field) || array->field.kind == 'f') &&
                                  !array->field.big_endian &&
                                  array->row_stride == (ptrdiff_t)(unit * array->columns) &&
                                  (array->columns == 1 || array->column_stride == (ptrdiff_t)unit);
    if (is_as_stored) {
        memcpy(out, array->data + offset, size);
        return;
    }
    size_t row = offset / unit / array->columns;
    size_t column = offset / unit % array->columns;
    for (size_t done = 0, skipped = offset % unit; done < size; skipped = 0) {
        char value[sizeof(float)] = {0};
        copy_value(&array->field, qn_input_at(array, row, column), value);
        for (size_t i = skipped; i < MIN(unit, sizeof value) && done < size; i++)
            ((char *)out)[done++] = value[i];
        column = column + 1 < array->columns ? column + 1 : 0;
        row += column == 0 ? 1 : 0;
    }
}

typedef struct {
    const QnRecording *recording;
    _Atomic uint64_t sum;
    GMutex lock;
    uint64_t first_flaw; /* The index of the first value that is not finite. */
} Survey;

static void survey_piece(void *data, size_t piece)
{
    Survey *survey = data;
    const QnRecording *recording = survey->recording;
    const uint64_t offset = (uint64_t)piece * PIECE_BYTES;
    const size_t size = MIN(PIECE_BYTES, recording->file_bytes - offset);
    g_autofree float *values = g_malloc0(PIECE_BYTES);
    qn_memory_bytes(recording, offset, size, values);
    survey->sum += qn_mix(piece << 32 | qn_crc32(values, size));
    for (size_t i = 0; recording->bits == 32 && i < size / sizeof(float); i++) {
        if (isfinite(values[i]))
            continue;
        QN_HOLD(&survey->lock);
        survey->first_flaw = MIN(survey->first_flaw, offset / sizeof(float) + i);
        return;
    }
}

/* An array has no date of change, so only a sum of all its values can tie a checkpoint to it. */
static gboolean survey_values(const QnRuntime *rt, QnRecording *recording, GError **error)
{
    Survey survey = {.recording = recording, .first_flaw = UINT64_MAX};
    g_mutex_init(&survey.lock);
    const gboolean ok = qn_parallel_until_stopped(
        rt, (recording->file_bytes + PIECE_BYTES - 1) / PIECE_BYTES, survey_piece, &survey, error);
    g_mutex_clear(&survey.lock);
    recording->array_sum = survey.sum;
    return ok && (survey.first_flaw == UINT64_MAX ||
                  qn_fail(error, QN_ERROR_INPUT,
                          "sample %zu of channel %zu is NaN or infinite as a float; replace such "
                          "values, as by the channel's median",
                          (size_t)(survey.first_flaw / recording->channels),
                          (size_t)(survey.first_flaw % recording->channels)));
}

static gboolean read_band(const QnInput *input, QnRecording *recording, GError **error)
{
    const QnInputArray *listed = qn_input_array(input, "mhz");
    const gboolean is_needed = recording->kind == QN_FILTERBANK && !listed;
    double first = is_needed ? NAN : 0;
    double step = first;
    if (!qn_fields_number(input->keys, "fch1", 0, 1e7, &first, error) ||
        !qn_fields_number(input->keys, "foff", -1e7, 1e7, &step, error))
        return FALSE;
    if (listed && (listed->rows != recording->channels || listed->columns != 1))
        return qn_fail(error, QN_ERROR_INPUT,
                       "it lists %zu frequencies for %u channels; the samples must have a row for "
                       "each time and a column for each channel",
                       listed->rows * listed->columns, recording->channels);
    for (uint32_t c = 0; c < recording->channels; c++)
        recording->mhz[c] =
            listed ? qn_npy_number(&listed->field, qn_input_at(listed, c, 0)) : first + c * step;
    return TRUE;
}

gboolean qn_memory_read(const QnRuntime *rt, QnRecording *recording, GError **error)
{
    const QnInput *input = qn_input_named(rt->inputs, recording->path);
    const QnInputArray *array = qn_input_array(input, "samples");
    if (!array)
        return qn_fail(error, QN_ERROR_INPUT, "it has no array named 'samples'");
    if (array->rows == 0)
        return qn_fail(error, QN_ERROR_INPUT, "it has no sample");
    recording->array = array;
    recording->kind = array->columns > 1 ? QN_FILTERBANK : QN_SERIES;
    recording->bits = is_short_integer(&array->field) ? 8 * (uint32_t)array->field.bytes : 32;
    recording->is_signed = is_short_integer(&array->field) && array->field.kind == 'i';
    recording->file_bytes = (uint64_t)array->rows * array->columns * (recording->bits / 8);
    recording->sample_s = NAN;
    qn_name_copy(recording->source, qn_fields_text(input->keys, "source_name"));
    return qn_recording_set_channels(recording, (int64_t)array->columns, error) &&
           qn_fields_number(input->keys, "tsamp", 1e-12, 1e4, &recording->sample_s, error) &&
           qn_fields_number(input->keys, "tstart", 0, 1e7, &recording->mjd_fraction, error) &&
           (recording->kind == QN_FILTERBANK ||
            qn_fields_number(input->keys, "refdm", 0, 1e6, &recording->dm, error)) &&
           read_band(input, recording, error) && survey_values(rt, recording, error);
}
