/* psrfits.c: PSRFITS in search mode. CFITSIO reads the headers. The rows are read directly, which
 * many threads can do at once. */
#include <inttypes.h>
#include <math.h>

#include "base/error.h"
#include "workloads/radio/files/formats.h"

static double number_at(const uint8_t *at, size_t bytes)
{
    union {
        uint32_t half;
        uint64_t word;
        float single;
        double value;
    } number;
    if (bytes == sizeof(float)) {
        memcpy(&number, at, sizeof(float));
        number.half = GUINT32_FROM_BE(number.half);
        return number.single;
    }
    memcpy(&number, at, sizeof(double));
    number.word = GUINT64_FROM_BE(number.word);
    return number.value;
}

/* A missing column leaves `out` as it is. A column with a value for each channel serves
 * each polarisation. */
static gboolean read_column(const QnRecording *recording, uint64_t row, const QnFitsColumn *column,
                            size_t count, double *out, GError **error)
{
    const size_t held = MIN(column->count, count);
    g_autofree uint8_t *data = g_malloc(held * column->bytes + 1);
    if (!qn_recording_bytes(recording,
                            recording->data_start + row * recording->rows.bytes + column->offset,
                            held * column->bytes, data, error))
        return FALSE;
    for (size_t i = 0; i < held; i++)
        out[i] = number_at(data + i * column->bytes, column->bytes);
    for (size_t i = held; held && i < count; i++)
        out[i] = out[i - held];
    return TRUE;
}

/* Returns a row's weights, scales and offsets, each for all channels of the summed polarisations.
 */
static double *read_scaling(const QnRecording *recording, uint64_t row, GError **error)
{
    const QnFitsRows *rows = &recording->rows;
    const size_t used = (size_t)recording->channels * recording->summed;
    g_autofree double *all = g_new0(double, 3 * used);
    for (size_t i = 0; i < 2 * used; i++)
        all[i] = 1;
    if (!read_column(recording, row, &rows->weights, recording->channels, all, error) ||
        !read_column(recording, row, &rows->scales, used, all + used, error) ||
        !read_column(recording, row, &rows->offsets, used, all + 2 * used, error))
        return NULL;
    for (size_t i = recording->channels; i < used; i++)
        all[i] = all[i - recording->channels];
    return g_steal_pointer(&all);
}

static size_t spectrum_bytes(const QnRecording *recording)
{
    return (size_t)recording->channels * recording->polarisations * recording->bits / 8;
}

/* The spectra must lie in one row. */
static gboolean read_raw(const QnRecording *recording, uint64_t first, size_t count, uint8_t *out,
                         GError **error)
{
    const QnFitsRows *rows = &recording->rows;
    return qn_recording_bytes(recording,
                              recording->data_start + first / rows->spectra * rows->bytes +
                                  rows->data_offset +
                                  first % rows->spectra * spectrum_bytes(recording),
                              count * spectrum_bytes(recording), out, error);
}

static gboolean read_in_row(const QnRecording *recording, uint64_t first, size_t count, float *out,
                            GError **error)
{
    const QnFitsRows *rows = &recording->rows;
    const size_t channels = recording->channels;
    const size_t used = channels * recording->summed;
    g_autofree double *weights = read_scaling(recording, first / rows->spectra, error);
    g_autofree uint8_t *data = g_malloc(count * spectrum_bytes(recording));
    g_autofree float *raw = g_new(float, used);
    if (!weights || !read_raw(recording, first, count, data, error))
        return FALSE;
    const double *scales = weights + used;
    const double *offsets = scales + used;
    const float absent = qn_absent_value();
    for (size_t t = 0; t < count; t++) {
        qn_unpack(data + t * spectrum_bytes(recording), used, recording->bits, recording->is_signed,
                  TRUE, raw);
        for (size_t c = 0; c < channels; c++) {
            double sum = 0;
            for (size_t i = c; i < used; i += channels)
                sum += (raw[i] - rows->zero) * scales[i] + offsets[i];
            out[t * channels + c] = weights[c] == 0 ? absent : (float)(sum * weights[c]);
        }
    }
    return TRUE;
}

gboolean qn_psrfits_spectra(const QnRecording *recording, uint64_t first, size_t count, float *out,
                            GError **error)
{
    for (size_t done = 0; done < count;) {
        const uint32_t spectra = recording->rows.spectra;
        const size_t part = MIN(count - done, spectra - (first + done) % spectra);
        if (!read_in_row(recording, first + done, part, out + done * recording->channels, error))
            return FALSE;
        done += part;
    }
    return TRUE;
}

static gboolean read_pairs(const QnRecording *recording, uint64_t row, float *pairs, GError **error)
{
    const size_t used = (size_t)recording->channels * recording->summed;
    g_autofree double *weights = read_scaling(recording, row, error);
    for (size_t i = 0; weights && i < used; i++) {
        const double weight = weights[i] == 0 ? NAN : weights[i];
        const double scale = weights[used + i];
        pairs[2 * i] = (float)(weight * scale);
        pairs[2 * i + 1] = (float)(weight * (weights[2 * used + i] - recording->rows.zero * scale));
    }
    return weights != NULL;
}

gboolean qn_psrfits_read_packed(const QnRecording *recording, uint64_t first, size_t count,
                                QnPacked *into, size_t place, GError **error)
{
    const uint32_t spectra = recording->rows.spectra;
    for (uint64_t at = first; at < first + count; into->rows++) {
        const size_t part = MIN(first + count - at, spectra - at % spectra);
        if (!read_pairs(recording, at / spectra,
                        into->scales + into->rows * qn_packed_row_floats(recording), error) ||
            !read_raw(recording, at, part, into->data + place * spectrum_bytes(recording), error))
            return FALSE;
        for (const uint64_t end = at + part; at < end; at++)
            into->row_of[place++] = (uint32_t)into->rows;
    }
    return TRUE;
}

gboolean qn_psrfits_row_time(const QnRecording *recording, uint64_t row, double *seconds,
                             GError **error)
{
    *seconds = 0;
    return read_column(recording, row, &recording->rows.times, 1, seconds, error);
}

gboolean qn_psrfits_trim(QnRecording *recording, GError **error)
{
    const size_t bytes = spectrum_bytes(recording);
    g_autofree uint8_t *data = g_malloc(bytes);
    do {
        if (!read_raw(recording, recording->samples - 1, 1, data, error))
            return FALSE;
    } while (data[0] == 0 && memcmp(data, data + 1, bytes - 1) == 0 && recording->samples > 1 &&
             --recording->samples % recording->rows.spectra > 0);
    return TRUE;
}

#ifndef QN_HAVE_CFITSIO

gboolean qn_psrfits_read(QnRecording *recording, GError **error)
{
    (void)recording;
    return qn_fail(error, QN_ERROR_UNSUPPORTED,
                   "this quern was built without CFITSIO; install that and build it again");
}

#else

#include "table/fits.h"

enum {
    MOST_ROW_SPECTRA = 1 << 20,
};

static double number_of(fitsfile *file, const char *key)
{
    double value = 0;
    int status = 0;
    return fits_read_key(file, TDOUBLE, key, &value, NULL, &status) || !isfinite(value) ? 0 : value;
}

static int32_t count_of(fitsfile *file, const char *key)
{
    return (int32_t)fmax(fmin(number_of(file, key), INT32_MAX), INT32_MIN);
}

static const char *text_of(fitsfile *file, const char *key, char text[FLEN_VALUE])
{
    int status = 0;
    return fits_read_key(file, TSTRING, key, text, NULL, &status) ? "" : text;
}

static gboolean read_primary(fitsfile *file, QnRecording *recording, GError **error)
{
    char text[FLEN_VALUE];
    const char *mode = text_of(file, "OBS_MODE", text);
    if (*mode && !g_str_has_prefix(mode, "SEARCH") && !g_str_has_prefix(mode, "SRCH"))
        return qn_fail(error, QN_ERROR_INPUT,
                       "its OBS_MODE is not SEARCH; folded data cannot be searched");
    qn_name_copy(recording->source, text_of(file, "SRC_NAME", text));
    qn_name_copy(recording->telescope, text_of(file, "TELESCOP", text));
    recording->ra = qn_sexagesimal_read(text_of(file, "RA", text));
    recording->dec = qn_sexagesimal_read(text_of(file, "DEC", text));
    recording->site_m[0] = number_of(file, "ANT_X");
    recording->site_m[1] = number_of(file, "ANT_Y");
    recording->site_m[2] = number_of(file, "ANT_Z");
    recording->beam = count_of(file, "IBEAM");
    recording->mjd_day = count_of(file, "STT_IMJD");
    recording->mjd_fraction = (number_of(file, "STT_SMJD") + number_of(file, "STT_OFFS")) / 86400;
    return TRUE;
}

/* Returns the bytes of DATA. */
static uint64_t find_columns(fitsfile *file, QnFitsRows *rows, QnFitsColumn *frequencies)
{
    const char *const names[] = {"DAT_FREQ", "DAT_WTS", "DAT_SCL", "DAT_OFFS", "OFFS_SUB"};
    QnFitsColumn *const columns[] = {frequencies, &rows->weights, &rows->scales, &rows->offsets,
                                     &rows->times};
    uint64_t data_bytes = 0;
    int status = 0;
    for (int number = 1; number <= count_of(file, "TFIELDS"); number++) {
        int type = 0;
        LONGLONG repeat = 0;
        LONGLONG width = 0;
        char text[FLEN_VALUE];
        g_autofree char *key = g_strdup_printf("TTYPE%d", number);
        if (fits_get_coltypell(file, number, &type, &repeat, &width, &status) || repeat < 0 ||
            repeat > UINT32_MAX || type < 0)
            return 0;
        const uint64_t bytes = type == TBIT      ? (repeat + 7) / 8
                               : type == TSTRING ? repeat
                                                 : repeat * width;
        const char *name = text_of(file, key, text);
        for (size_t i = 0; i < G_N_ELEMENTS(names) && (type == TFLOAT || type == TDOUBLE); i++) {
            if (g_str_equal(name, names[i]))
                *columns[i] = (QnFitsColumn){rows->bytes, (uint32_t)repeat, (uint32_t)width};
        }
        if (g_str_equal(name, "DATA")) {
            rows->data_offset = rows->bytes;
            data_bytes = bytes;
        }
        rows->bytes += bytes;
    }
    return data_bytes;
}

/* The first is the whole power in IQUV, INTEN, STOKES and AA+BB, and half of it in AABBCRCI. */
static void read_polarisations(const char *type, QnRecording *recording)
{
    const gboolean is_whole =
        g_regex_match_simple("^ *(I|STOKE|..\\+)", type, G_REGEX_CASELESS | G_REGEX_RAW, 0);
    recording->summed = is_whole ? 1 : MIN(recording->polarisations, 2);
    recording->is_power_known = is_whole || g_regex_match_simple("^ *(AABB|XXYY|LLRR|RRLL)", type,
                                                                 G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

static gboolean read_table(fitsfile *file, QnRecording *recording, GError **error)
{
    char text[FLEN_VALUE];
    QnFitsRows *rows = &recording->rows;
    QnFitsColumn frequencies = {0};
    if (!g_str_equal(text_of(file, "XTENSION", text), "BINTABLE"))
        return qn_fail(error, QN_ERROR_INPUT,
                       "its table SUBINT is not binary, so it is not PSRFITS");
    const uint64_t data_bytes = find_columns(file, rows, &frequencies);
    rows->spectra = (uint32_t)MAX(count_of(file, "NSBLK"), 0);
    rows->zero = (float)number_of(file, "ZERO_OFF");
    recording->kind = QN_FILTERBANK;
    recording->is_highest_first = TRUE;
    recording->sample_s = number_of(file, "TBIN");
    recording->bits = (uint32_t)count_of(file, "NBITS");
    recording->is_signed = recording->bits == 16 || count_of(file, "SIGNINT") == 1;
    recording->polarisations = (uint32_t)count_of(file, "NPOL");
    read_polarisations(text_of(file, "POL_TYPE", text), recording);
    recording->samples = (uint64_t)MAX(count_of(file, "NAXIS2"), 0) * rows->spectra;
    rows->before = number_of(file, "NSUBOFFS");
    if (!qn_recording_set_channels(recording, count_of(file, "NCHAN"), error))
        return FALSE;
    if (rows->spectra > MOST_ROW_SPECTRA)
        return qn_fail(error, QN_ERROR_INPUT, "its NSBLK is %u, and the limit is %d", rows->spectra,
                       MOST_ROW_SPECTRA);
    const double bits = (double)recording->channels * recording->polarisations * recording->bits;
    if (data_bytes == 0 || fmod(bits, 8) != 0 || bits * rows->spectra != 8.0 * (double)data_bytes ||
        frequencies.count < recording->channels)
        return qn_fail(error, QN_ERROR_INPUT,
                       "its columns DATA and DAT_FREQ, of %" PRIu64 " bytes and %u values, do not "
                       "go with its NSBLK, NPOL, NCHAN and NBITS",
                       data_bytes, frequencies.count);
    if (recording->data_start + rows->bytes > recording->file_bytes)
        return qn_fail(error, QN_ERROR_INPUT, "it has no whole row; it may have been cut short");
    return read_column(recording, 0, &frequencies, recording->channels, recording->mhz, error);
}

gboolean qn_psrfits_read(QnRecording *recording, GError **error)
{
    QN_HOLD_CFITSIO();
    g_autoptr(GError) failure = NULL;
    g_autoptr(QnFits) fits = qn_fits_open(recording->path, NULL, error);
    if (!fits || !read_primary(fits->file, recording, error))
        return FALSE;
    if (!qn_fits_go_to_table(fits, "SUBINT", &failure))
        return qn_error_is(failure, QN_ERROR_MISSING)
                   ? qn_fail(error, QN_ERROR_INPUT,
                             "it has no table SUBINT, so it is not PSRFITS or has been cut short")
                   : qn_fail_with(error, &failure);
    recording->data_start = qn_fits_data_start(fits);
    return read_table(fits->file, recording, error);
}

#endif
