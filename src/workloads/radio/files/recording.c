/* recording.c: opens a recording of any format, and reads and unpacks its samples. */
#include <inttypes.h>
#include <math.h>

#include "base/error.h"
#include "base/files.h"
#include "table/input.h"
#include "workloads/radio/files/formats.h"

static const char SIGPROC_MARK[] = "\14\0\0\0HEADER_START";
static const char GZIP_MARK[] = "\37\213";

enum {
    SIGPROC_MARK_BYTES = sizeof SIGPROC_MARK - 1,
    PIECE_BYTES = 64 << 10,
};

void qn_recording_free(QnRecording *recording)
{
    if (!recording)
        return;
    g_free(recording->path);
    g_free(recording->mhz);
    g_clear_pointer(&recording->stretches, g_array_unref);
    g_clear_pointer(&recording->files, g_ptr_array_unref);
    qn_pipe_free(recording->pipe);
    g_free(recording);
}

double qn_recording_top_mhz(const QnRecording *recording)
{
    const double mhz = recording->high_mhz > 0 ? recording->high_mhz : recording->mhz[0];
    return mhz >= 1 && mhz <= 1e7 ? mhz : 0;
}

gboolean qn_recording_bytes(const QnRecording *recording, uint64_t offset, size_t size, void *out,
                            GError **error)
{
    if (!recording->path || recording->array) {
        (recording->array ? qn_memory_bytes : qn_synthetic_bytes)(recording, offset, size, out);
        return TRUE;
    }
    if (recording->is_pipe)
        return qn_fail(error, QN_ERROR_INPUT,
                       "%s is a pipe, and would have to be read twice; save it as a file",
                       recording->path);
    g_auto(QnFd) fd = qn_file_open(recording->path, QN_OPEN_READ);
    const int64_t got = fd < 0 ? -1 : qn_fd_read_at(fd, out, size, offset);
    if (size > 0 && got < (int64_t)size)
        return qn_fail(error, QN_ERROR_INPUT, "cannot read %s at byte %" PRIu64 ": %s",
                       recording->path, offset + MAX(got, 0),
                       got < 0 ? g_strerror(errno) : "it has been cut short");
    return TRUE;
}

void qn_unpack(const uint8_t *data, size_t count, uint32_t bits, gboolean is_signed,
               gboolean highest_first, float *out)
{
    const uint32_t sign = is_signed && bits < 32 ? 1U << (bits - 1) : 0;
    const size_t high = highest_first ? 0 : 1;
    for (size_t i = 0; bits < 8 && i < count; i++) {
        const size_t shift = highest_first ? 8 - bits - i * bits % 8 : i * bits % 8;
        out[i] = (float)((data[i * bits / 8] >> shift & ((1U << bits) - 1)) ^ sign) - (float)sign;
    }
    for (size_t i = 0; bits == 8 && i < count; i++)
        out[i] = (float)((int)(data[i] ^ sign) - (int)sign);
    for (size_t i = 0; bits == 16 && i < count; i++)
        out[i] = (float)((data[2 * i + high] << 8 | data[2 * i + 1 - high]) ^ sign) - (float)sign;
    for (size_t i = 0; bits == 32 && i < count; i++) {
        uint32_t word = 0;
        memcpy(&word, data + 4 * i, sizeof word);
        word = highest_first ? GUINT32_FROM_BE(word) : word;
        memcpy(out + i, &word, sizeof word);
    }
}

uint64_t qn_sample_bits(const QnRecording *recording)
{
    return (uint64_t)recording->bits * recording->channels * recording->polarisations *
           (recording->kind == QN_VOLTAGES ? 2 : 1);
}

static gboolean read_stored(const QnRecording *recording, uint64_t first, size_t count, float *out,
                            GError **error)
{
    if (recording->rows.spectra)
        return qn_psrfits_spectra(recording, first, count, out, error);
    const size_t channels = recording->channels;
    const size_t stored = channels * recording->polarisations;
    const size_t bytes = qn_packed_bytes(recording, count);
    g_autofree uint8_t *data = g_malloc(bytes);
    g_autofree float *all = stored > channels ? g_new0(float, stored *count) : NULL;
    if (!qn_recording_bytes(recording, recording->data_start + qn_packed_bytes(recording, first),
                            bytes, data, error))
        return FALSE;
    qn_unpack(data, count * stored, recording->bits, recording->is_signed, FALSE, all ? all : out);
    for (size_t t = 0; all && t < count; t++) {
        for (size_t c = 0; c < channels; c++)
            out[t * channels + c] = recording->summed > 1
                                        ? all[t * stored + c] + all[t * stored + channels + c]
                                        : all[t * stored + c];
    }
    return TRUE;
}

gboolean qn_recording_spectra(const QnRecording *recording, uint64_t first, size_t count,
                              float *out, GError **error)
{
    const float absent = qn_absent_value();
    for (uint64_t at = first; at < first + count;) {
        const QnStretch stretch = qn_stretch_from(recording, at, first + count);
        float *values = out + (at - first) * recording->channels;
        for (size_t i = 0; stretch.kind == QN_LOST && i < stretch.count * recording->channels; i++)
            values[i] = absent;
        if (stretch.kind != QN_LOST &&
            !read_stored(stretch.file, stretch.stored, stretch.count, values, error))
            return FALSE;
        at += stretch.count;
    }
    return TRUE;
}

static gboolean hash_pieces(const QnRecording *file, unsigned pieces, GChecksum *hash,
                            GError **error)
{
    const size_t size = MIN(PIECE_BYTES, file->file_bytes);
    const uint64_t count = CLAMP(file->file_bytes / PIECE_BYTES + 1, 2, MAX(pieces, 2));
    g_autofree guchar *piece = g_malloc(size);
    if (file->array) {
        const uint64_t facts[] = {file->array_sum, file->bits, file->channels, file->is_signed};
        g_checksum_update(hash, (const guchar *)facts, sizeof facts);
        g_checksum_update(hash, (const guchar *)file->mhz, (gssize)sizeof(double) * file->channels);
    }
    for (uint64_t i = 0; i < count; i++) {
        if (!qn_recording_bytes(file, (file->file_bytes - size) * i / (count - 1), size, piece,
                                error))
            return FALSE;
        g_checksum_update(hash, piece, (gssize)size);
    }
    return TRUE;
}

gboolean qn_recording_hash(const QnRecording *recording, unsigned pieces, GChecksum *hash,
                           GError **error)
{
    const double facts[] = {(double)recording->samples, recording->sample_s, recording->dm,
                            recording->low_mhz, recording->high_mhz};
    g_checksum_update(hash, (const guchar *)facts, sizeof facts);
    if (!recording->is_power_known && recording->summed < MIN(recording->polarisations, 2))
        g_checksum_update(hash, (const guchar *)"IQUV", -1);
    if (recording->is_pipe) {
        const GByteArray *header = qn_pipe_peek(recording->pipe, 0, NULL);
        g_checksum_update(hash, header->data, (gssize)recording->data_start);
        return TRUE;
    }
    for (guint i = 0; recording->files && i < recording->files->len; i++) {
        if (!hash_pieces(recording->files->pdata[i], pieces / recording->files->len, hash, error))
            return FALSE;
    }
    return recording->files || hash_pieces(recording, pieces, hash, error);
}

/* Opening: finding the format, checking the header and counting the samples */

double qn_sexagesimal_units(double packed)
{
    const double size = fabs(packed);
    return copysign(floor(size / 1e4) + fmod(floor(size / 100), 100) / 60 + fmod(size, 100) / 3600,
                    packed);
}

QnFigure qn_sexagesimal_write(double packed)
{
    const uint64_t units = fabs(packed) < 1e7 ? (uint64_t)round(fabs(packed) * 1e4) : 0;
    QnFigure figure;
    g_snprintf(figure.text, sizeof figure.text, "%s%02u:%02u:%02u.%04u", packed < 0 ? "-" : "",
               (unsigned)(units / 100000000), (unsigned)(units / 1000000 % 100),
               (unsigned)(units / 10000 % 100), (unsigned)(units % 10000));
    return figure;
}

double qn_sexagesimal_read(const char *text)
{
    double value = 0;
    const char *rest = text + strspn(text, " +-");
    for (int field = 0; field < 3; field++) {
        char *end = NULL;
        value = 100 * value + fabs(g_ascii_strtod(rest, &end));
        rest = *end == ':' ? end + 1 : end;
    }
    return value < 1e7 ? strchr(text, '-') ? -value : value : 0;
}

/* An MJD has more digits than a double holds. */
void qn_mjd_read(const char *text, QnRecording *recording)
{
    const char *point = strchr(text, '.');
    const gboolean is_plain = point && !strpbrk(text, "eE");
    recording->mjd_day = is_plain ? (double)g_ascii_strtoll(text, NULL, 10) : 0;
    recording->mjd_fraction = g_ascii_strtod(is_plain ? point : text, NULL);
}

void qn_name_copy(char name[64], const char *text)
{
    g_strlcpy(name, text, 64);
    for (char *letter = name; *letter; letter++)
        *letter = g_ascii_isprint(*letter) ? *letter : '?';
    g_strstrip(name);
}

gboolean qn_recording_set_channels(QnRecording *recording, int64_t count, GError **error)
{
    if (count < 1 || count > QN_MAX_CHANNELS)
        return qn_fail(error, QN_ERROR_INPUT,
                       "its header gives %" PRId64 " channels, which is not from 1 to %d", count,
                       QN_MAX_CHANNELS);
    recording->channels = (uint32_t)count;
    recording->mhz = g_new0(double, count);
    return TRUE;
}

static gboolean read_pipes_header(const QnRuntime *rt, QnRecording *recording, GError **error)
{
    const GByteArray *start = qn_pipe_peek(recording->pipe, SIGPROC_MARK_BYTES, error);
    if (!start)
        return FALSE;
    if (start->len == 0)
        return qn_fail(error, QN_ERROR_INPUT, "nothing came through the pipe");
    if (start->len >= 2 && memcmp(start->data, GZIP_MARK, 2) == 0)
        return qn_fail(error, QN_ERROR_INPUT, "it is zipped; pass it through zcat");
    if (start->len >= SIGPROC_MARK_BYTES &&
        memcmp(start->data, SIGPROC_MARK, SIGPROC_MARK_BYTES) == 0 &&
        !qn_sigproc_read(rt, recording, error))
        return FALSE;
    return recording->kind == QN_FILTERBANK ||
           qn_fail(error, QN_ERROR_INPUT,
                   "only a SIGPROC filterbank can come through a pipe; save this as a file");
}

static gboolean read_header(const QnRuntime *rt, QnRecording *recording, GError **error)
{
    char start[4096] = "";
    if (qn_input_named(rt->inputs, recording->path))
        return qn_memory_read(rt, recording, error);
    if (recording->is_pipe)
        return read_pipes_header(rt, recording, error);
    if (!qn_recording_bytes(recording, 0, MIN(sizeof start - 1, recording->file_bytes), start,
                            error))
        return FALSE;
    g_autofree char *name = g_ascii_strdown(recording->path, -1);
    if (memcmp(start, SIGPROC_MARK, SIGPROC_MARK_BYTES) == 0)
        return qn_sigproc_read(rt, recording, error);
    if (g_str_has_prefix(start, "SIMPLE  ="))
        return qn_psrfits_read(recording, error);
    if (strstr(start, "HDR_SIZE") || strstr(start, "HDR_VERSION"))
        return qn_dada_read(rt, recording, error);
    if (qn_presto_is_dat(recording->path))
        return qn_presto_read(rt, recording, error);
    return qn_fail(error, QN_ERROR_INPUT,
                   "it is no SIGPROC, PSRFITS, PSRDADA or PRESTO .dat file%s",
                   g_str_has_suffix(name, ".inf")       ? "; name the .dat that goes with it"
                   : g_str_has_prefix(start, GZIP_MARK) ? "; unzip it first"
                   : recording->file_bytes == 0         ? ": it is empty"
                                                        : "");
}

static gboolean check_header(QnRecording *recording, GError **error)
{
    const uint32_t bits = recording->bits;
    if (bits == 0 || bits > 32 || bits & (bits - 1))
        return qn_fail(error, QN_ERROR_INPUT,
                       "its header gives %d bits a sample, which is not 1, 2, 4, 8, 16 or 32",
                       (int)bits);
    if (recording->polarisations < 1 || recording->polarisations > 4)
        return qn_fail(error, QN_ERROR_INPUT,
                       "its header gives %d polarisations, which is not from 1 to 4",
                       (int)recording->polarisations);
    if (!(recording->sample_s >= 1e-12 && recording->sample_s <= 1e4))
        return qn_fail(error, QN_ERROR_INPUT, "its header gives %g s as the time of a sample",
                       recording->sample_s);
    if (!(fabs(recording->dm) <= 1e6))
        return qn_fail(error, QN_ERROR_INPUT, "its header gives a DM of %g", recording->dm);
    for (uint32_t c = 0; recording->kind == QN_FILTERBANK && c < recording->channels; c++) {
        const double mhz = recording->mhz[c];
        if (!(mhz >= 1 && mhz <= 1e7))
            return qn_fail(error, QN_ERROR_INPUT, "its header puts channel %u at %g MHz", c, mhz);
        recording->low_mhz = c ? fmin(recording->low_mhz, mhz) : mhz;
        recording->high_mhz = fmax(recording->high_mhz, mhz);
    }
    /* Half a channel must not be lost in rounding, as the band's edges lie that far out. */
    const double span = recording->high_mhz - recording->low_mhz;
    if (recording->kind == QN_FILTERBANK &&
        span < 1e-14 * recording->high_mhz * recording->channels)
        return qn_fail(error, QN_ERROR_INPUT, "its header puts all channels at %g MHz",
                       recording->low_mhz);
    if (recording->kind == QN_FILTERBANK)
        recording->channel_mhz = span / (recording->channels - 1);
    return TRUE;
}

static void settle_start(QnRecording *recording)
{
    const double mjd = recording->mjd_day + recording->mjd_fraction;
    const double days = floor(recording->mjd_fraction);
    recording->mjd_day = fabs(mjd) < 1e7 ? recording->mjd_day + days : 0;
    recording->mjd_fraction = fabs(mjd) < 1e7 ? recording->mjd_fraction - days : 0;
}

void qn_warn_of_cut_sample(const QnRuntime *rt, const char *path, uint64_t whole)
{
    qn_log(rt, QN_LOG_WARNING,
           "%s has been cut short within a sample; using the %" PRIu64 " whole ones", path, whole);
}

/* Goes by the size of the file, which a full disk or a stopped recorder may have cut anywhere. */
static gboolean count_samples(const QnRuntime *rt, QnRecording *recording, GError **error)
{
    if (recording->is_pipe) {
        recording->samples = QN_PIPE_SAMPLES;
        return TRUE;
    }
    const uint64_t claimed = recording->samples;
    const uint64_t bytes =
        recording->file_bytes - MIN(recording->data_start, recording->file_bytes);
    const QnFitsRows *rows = &recording->rows;
    const uint64_t held =
        rows->spectra ? bytes / rows->bytes * rows->spectra : bytes * 8 / qn_sample_bits(recording);
    recording->samples = rows->spectra ? MIN(held, claimed) : held;
    if (recording->samples == 0)
        return qn_fail(error, QN_ERROR_INPUT, "it has no sample; it may have been cut short");
    if (claimed && claimed != recording->samples)
        qn_log(rt, QN_LOG_WARNING,
               "%s should have %" PRIu64 " samples and has %" PRIu64 "%s; using those",
               recording->path, claimed, held, held < claimed ? ", so it has been cut short" : "");
    else if (!rows->spectra && bytes * 8 % qn_sample_bits(recording) >= 8)
        qn_warn_of_cut_sample(rt, recording->path, held);
    return !rows->spectra ||
           (qn_psrfits_trim(recording, error) && qn_psrfits_place_rows(rt, recording, error));
}

QnRecording *qn_recording_open(QnRuntime *rt, const char *path, GError **error)
{
    const gboolean is_array = qn_input_named(rt->inputs, path) != NULL;
    const QnFileInfo info = is_array ? (QnFileInfo){.kind = QN_FILE_PLAIN} : qn_file_info(path);
    const gboolean is_pipe = !is_array && qn_is_pipe(path);
    if (!is_pipe && !is_array && (!info.kind || !qn_file_is_readable(path)))
        return qn_file_read_failed(path, error);
    g_autoptr(QnRecording) recording = g_new(QnRecording, 1);
    *recording = (QnRecording){.path = g_strdup(path),
                               .file_bytes = info.bytes,
                               .polarisations = 1,
                               .summed = 1,
                               .is_pipe = is_pipe};
    if (is_pipe && !(recording->pipe = qn_pipe_open(rt, path, error)))
        return NULL;
    if (!is_pipe && info.kind != QN_FILE_PLAIN) {
        qn_error_set(error, QN_ERROR_INPUT, "it is no plain file and no pipe");
    } else if (read_header(rt, recording, error) && check_header(recording, error) &&
               count_samples(rt, recording, error)) {
        settle_start(recording);
        qn_telescope_settle(recording);
        return g_steal_pointer(&recording);
    }
    g_prefix_error(error, "%s: ", path);
    return NULL;
}
