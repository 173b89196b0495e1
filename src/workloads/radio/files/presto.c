/* presto.c: the .inf file that describes the bare floats of a .dat file. */
#include <math.h>

#include "base/error.h"
#include "base/files.h"
#include "base/number.h"
#include "io/display.h"
#include "io/text.h"
#include "workloads/radio/files/formats.h"

enum {
    SUFFIX_LENGTH = 4,
};

gboolean qn_presto_is_dat(const char *path)
{
    return g_str_has_suffix(path, ".dat") || g_str_has_suffix(path, ".DAT");
}

char *qn_presto_inf_path(const char *dat_path)
{
    return g_strdup_printf("%.*s.%s", (int)strlen(dat_path) - SUFFIX_LENGTH, dat_path,
                           g_str_has_suffix(dat_path, ".DAT") ? "INF" : "inf");
}

static gboolean read_fields(GHashTable *fields, QnRecording *recording, GError **error)
{
    double samples = NAN;
    double channels = 1;
    recording->sample_s = NAN;
    if (!qn_fields_number(fields, "Number of bins", 1, 1e15, &samples, error) ||
        !qn_fields_number(fields, "Width of each time series bin", 1e-12, 1e4, &recording->sample_s,
                          error) ||
        !qn_fields_number(fields, "Dispersion measure", -1e6, 1e6, &recording->dm, error) ||
        !qn_fields_number(fields, "Central freq of low channel", 0, 1e7, &recording->low_mhz,
                          error) ||
        !qn_fields_number(fields, "Number of channels", 0, 1e7, &channels, error) ||
        !qn_fields_number(fields, "Channel bandwidth", -1e6, 1e6, &recording->channel_mhz, error))
        return FALSE;
    recording->samples = (uint64_t)samples;
    recording->channel_mhz = fabs(recording->channel_mhz);
    recording->high_mhz = recording->low_mhz + fmax(channels - 1, 0) * recording->channel_mhz;
    recording->barycentric = *qn_fields_text(fields, "Barycentered?") == '1';
    recording->ra = qn_sexagesimal_read(qn_fields_text(fields, "J2000 Right Ascension"));
    recording->dec = qn_sexagesimal_read(qn_fields_text(fields, "J2000 Declination"));
    qn_mjd_read(qn_fields_text(fields, "Epoch of observation"), recording);
    qn_name_copy(recording->source, qn_fields_text(fields, "Object being observed"));
    qn_name_copy(recording->telescope, qn_fields_text(fields, "Telescope used"));
    return TRUE;
}

static gboolean read_pair(const char *text, double samples, double pair[2])
{
    g_auto(GStrv) parts = g_strsplit(text, ",", 3);
    return g_strv_length(parts) == 2 &&
           qn_parse_number("", g_strstrip(parts[0]), 0, samples, &pair[0], NULL) &&
           qn_parse_number("", g_strstrip(parts[1]), pair[0], 1e15, &pair[1], NULL);
}

/* Each on/off pair has the first and last sample of a stretch of data. A pair that names only the
 * last sample marks padding at the end. A file that has been cut short ends within a stretch. */
static void read_padding(const QnRuntime *rt, GHashTable *fields, QnRecording *recording)
{
    const uint64_t claimed = recording->samples;
    const uint64_t held = recording->file_bytes / sizeof(float);
    const gboolean has_breaks = *qn_fields_text(fields, "Any breaks in the data?") == '1';
    uint64_t at = 0;
    for (unsigned number = 1; has_breaks; number++) {
        g_autofree char *name = g_strdup_printf("On/Off bin pair #%3u", number);
        const char *text = qn_fields_text(fields, name);
        double pair[2];
        if (!*text)
            break;
        if (!read_pair(text, (double)claimed, pair) || pair[0] + 1 < (double)at) {
            qn_log(rt, QN_LOG_WARNING,
                   "%s: its on/off pair %u is not two samples in order; taking all as data",
                   recording->path, number);
            at = 0;
            break;
        }
        const uint64_t on = MIN(MAX((uint64_t)pair[0], at), held);
        const uint64_t off = MIN((uint64_t)pair[1] + 1, held);
        if (on + 1 >= claimed)
            break;
        qn_stretch_add(recording, QN_PADDING, on - at, recording, at);
        qn_stretch_add(recording, QN_OBSERVED, off - on, recording, on);
        at = off;
    }
    if (at > 0)
        qn_stretch_add(recording, QN_PADDING, held - at, recording, at);
    if (at == 0 || recording->stretches->len == 1)
        g_clear_pointer(&recording->stretches, g_array_unref);
    recording->samples = claimed;
}

gboolean qn_presto_read(const QnRuntime *rt, QnRecording *recording, GError **error)
{
    g_autofree char *path = qn_presto_inf_path(recording->path);
    if (!g_file_test(path, G_FILE_TEST_EXISTS))
        return qn_fail(error, QN_ERROR_MISSING,
                       "there is no %s, which gives the time of a sample; copy it there too", path);
    g_autoptr(GBytes) file = qn_file_read(path, QN_LIST_BYTES, error);
    g_autoptr(GHashTable) fields = file ? qn_fields_read(file, path, '=', error) : NULL;
    if (!fields)
        return FALSE;
    recording->kind = QN_SERIES;
    recording->bits = 32;
    if (read_fields(fields, recording, error)) {
        read_padding(rt, fields, recording);
        return qn_recording_set_channels(recording, 1, error);
    }
    g_prefix_error(error, "%s: ", path);
    return FALSE;
}

static void put_line(GString *out, const char *name, const char *value)
{
    g_autofree char *safe = qn_text_printable(*value ? value : "unknown");
    g_string_append_printf(out, " %-39s=  %s\n", name, safe);
}

static void put_angle(GString *out, const char *name, double packed)
{
    const uint64_t units = fabs(packed) < 1e7 ? (uint64_t)round(fabs(packed) * 1e4) : 0;
    g_autofree char *text =
        g_strdup_printf("%s%02u:%02u:%02u.%04u", packed < 0 ? "-" : "",
                        (unsigned)(units / 100000000), (unsigned)(units / 1000000 % 100),
                        (unsigned)(units / 10000 % 100), (unsigned)(units % 10000));
    put_line(out, name, text);
}

GBytes *qn_presto_inf(const QnRecording *from, const char *dat_path, double dm, uint64_t samples)
{
    GString *out = g_string_new(NULL);
    g_autofree char *name = g_path_get_basename(dat_path);
    name[strlen(name) - SUFFIX_LENGTH] = '\0';
    g_autofree char *epoch =
        g_strdup_printf("%.0f.%015.0f", from->mjd_day, fmin(from->mjd_fraction * 1e15, 1e15 - 1));
    const double low =
        from->kind == QN_VOLTAGES ? (from->low_mhz + from->high_mhz) / 2 : from->low_mhz;
    put_line(out, "Data file name without suffix", name);
    put_line(out, "Telescope used", from->telescope);
    put_line(out, "Instrument used", "");
    put_line(out, "Object being observed", from->source);
    put_angle(out, "J2000 Right Ascension (hh:mm:ss.ssss)", from->ra);
    put_angle(out, "J2000 Declination     (dd:mm:ss.ssss)", from->dec);
    put_line(out, "Data observed by", "");
    put_line(out, "Epoch of observation (MJD)", epoch);
    put_line(out, "Barycentered?           (1 yes, 0 no)", from->barycentric ? "1" : "0");
    put_line(out, "Number of bins in the time series", qn_format_number((double)samples).text);
    put_line(out, "Width of each time series bin (sec)", qn_format_number(from->sample_s).text);
    put_line(out, "Any breaks in the data? (1 yes, 0 no)", "0");
    put_line(out, "Type of observation (EM band)", "Radio");
    put_line(out, "Beam diameter (arcsec)", "0");
    put_line(out, "Dispersion measure (cm-3 pc)", qn_format_number(dm).text);
    put_line(out, "Central freq of low channel (MHz)", qn_format_number(low).text);
    put_line(out, "Total bandwidth (MHz)",
             qn_format_number(from->channels * from->channel_mhz).text);
    put_line(out, "Number of channels", qn_format_number(from->channels).text);
    put_line(out, "Channel bandwidth (MHz)", qn_format_number(from->channel_mhz).text);
    put_line(out, "Data analyzed by", "quern");
    g_string_append_printf(out, " Any additional notes:\n    Times are those at %s MHz.\n\n",
                           qn_format_number(from->high_mhz).text);
    return g_string_free_to_bytes(out);
}
