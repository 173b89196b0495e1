/* header.c: opens a recording: finds its format, checks its header and counts its samples. */
#include <inttypes.h>
#include <math.h>

#include "base/error.h"
#include "base/files.h"
#include "workloads/radio/files/formats.h"

double qn_sexagesimal_read(const char *text)
{
    double value = 0;
    const char *rest = text + strspn(text, " +-");
    for (int field = 0; field < 3; field++) {
        char *end = NULL;
        value = 100 * value + fabs(g_ascii_strtod(rest, &end));
        rest = end + (*end == ':');
    }
    return value < 1e7 ? strchr(text, '-') ? -value : value : 0;
}

/* It has more digits than a double. */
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

static gboolean read_header(const QnRuntime *rt, QnRecording *recording, GError **error)
{
    char start[4096] = "";
    if (!qn_recording_bytes(recording, 0, MIN(sizeof start - 1, recording->file_bytes), start,
                            error))
        return FALSE;
    g_autofree char *name = g_ascii_strdown(recording->path, -1);
    if (memcmp(start, "\14\0\0\0HEADER_START", 16) == 0)
        return qn_sigproc_read(rt, recording, error);
    if (g_str_has_prefix(start, "SIMPLE  ="))
        return qn_psrfits_read(recording, error);
    if (strstr(start, "HDR_SIZE") || strstr(start, "HDR_VERSION"))
        return qn_dada_read(recording, error);
    if (qn_presto_is_dat(recording->path))
        return qn_presto_read(recording, error);
    return qn_fail(error, QN_ERROR_INPUT,
                   "it is no SIGPROC, PSRFITS, PSRDADA or PRESTO .dat file%s",
                   g_str_has_suffix(name, ".inf")       ? "; name the .dat that goes with it"
                   : g_str_has_prefix(start, "\37\213") ? "; unzip it first"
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
    if (recording->kind == QN_FILTERBANK && recording->high_mhz - recording->low_mhz <
                                                1e-14 * recording->high_mhz * recording->channels)
        return qn_fail(error, QN_ERROR_INPUT, "its header puts all channels at %g MHz",
                       recording->low_mhz);
    if (recording->kind == QN_FILTERBANK)
        recording->channel_mhz =
            (recording->high_mhz - recording->low_mhz) / (recording->channels - 1);
    const double mjd = recording->mjd_day + recording->mjd_fraction;
    const double days = floor(recording->mjd_fraction);
    recording->mjd_day = fabs(mjd) < 1e7 ? recording->mjd_day + days : 0;
    recording->mjd_fraction = fabs(mjd) < 1e7 ? recording->mjd_fraction - days : 0;
    return TRUE;
}

/* From the size of the file, which a full disk or a stopped recorder may have cut anywhere. */
static gboolean count_samples(const QnRuntime *rt, QnRecording *recording, GError **error)
{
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
        qn_log(rt, QN_LOG_WARNING,
               "%s has been cut short within a sample; using the %" PRIu64 " whole ones",
               recording->path, held);
    return !rows->spectra || qn_psrfits_trim(recording, error);
}

QnRecording *qn_recording_open(const QnRuntime *rt, const char *path, GError **error)
{
    const QnFileInfo info = qn_file_info(path);
    if (!info.kind || !qn_file_is_readable(path))
        return qn_file_read_failed(path, error);
    g_autoptr(QnRecording) recording = g_new(QnRecording, 1);
    *recording = (QnRecording){
        .path = g_strdup(path), .file_bytes = info.bytes, .polarisations = 1, .summed = 1};
    if (info.kind != QN_FILE_PLAIN)
        qn_error_set(error, QN_ERROR_INPUT, "it is no plain file, and must be read more than once");
    else if (read_header(rt, recording, error) && check_header(recording, error) &&
             count_samples(rt, recording, error))
        return g_steal_pointer(&recording);
    g_prefix_error(error, "%s: ", path);
    return NULL;
}
