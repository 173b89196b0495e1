/* presto.c: the .inf file that describes the bare floats of a .dat file. */
#include <inttypes.h>
#include <math.h>

#include "base/error.h"
#include "base/files.h"
#include "base/number.h"
#include "base/order.h"
#include "io/display.h"
#include "io/text.h"
#include "workloads/radio/files/formats.h"

#define PAIR_NAME "On/Off bin pair #%3u"

enum {
    SUFFIX_LENGTH = 4,
    MOST_BREAKS = 37,      /* PRESTO reads at most 39 on/off pairs, */
    TELESCOPE_LENGTH = 39, /* and so many letters of a telescope's name. */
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
        g_autofree char *name = g_strdup_printf(PAIR_NAME, number);
        const char *text = qn_fields_text(fields, name);
        double pair[2];
        if (!*text && number > 1)
            break;
        if (!read_pair(text, (double)claimed, pair) || pair[0] + 1 < (double)at) {
            qn_log(rt, QN_LOG_WARNING,
                   "%s: its on/off pair %u is missing, or is not two samples in order; taking all "
                   "as data",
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

static int longest_first(const void *left, const void *right)
{
    return QN_ORDER(((const QnStretch *)right)->count, ((const QnStretch *)left)->count);
}

static int earliest_first(const void *left, const void *right)
{
    return QN_ORDER(((const QnStretch *)left)->first, ((const QnStretch *)right)->first);
}

/* The longest runs of the series that nothing observed has gone into, and then its padding. */
static GArray *breaks_of(const QnRecording *from, QnSeriesShape shape)
{
    GArray *breaks = g_array_new(FALSE, FALSE, sizeof(QnStretch));
    uint64_t observed = shape.samples;
    const uint64_t end = qn_resampled_from(shape.resampling, shape.samples - 1) + 1;
    for (uint64_t at = 0; at < end;) {
        QnStretch stretch = qn_stretch_from(from, at, end + shape.reach);
        at += stretch.count;
        const uint64_t last = at - MIN(stretch.count, shape.reach);
        stretch.first = qn_resampled_count(shape.resampling, stretch.first);
        stretch.count =
            MIN(qn_resampled_count(shape.resampling, last), shape.samples) - stretch.first;
        if (stretch.kind != QN_OBSERVED && stretch.first + stretch.count == shape.samples)
            observed = stretch.first;
        else if (stretch.kind != QN_OBSERVED && stretch.count > 0)
            g_array_append_val(breaks, stretch);
    }
    g_array_sort(breaks, longest_first);
    g_array_sort(g_array_set_size(breaks, MIN(breaks->len, MOST_BREAKS)), earliest_first);
    if (observed < shape.length)
        g_array_append_vals(breaks,
                            &(QnStretch){.first = observed, .count = shape.length - observed}, 1);
    return breaks;
}

/* The last pair must end with the last sample, and so is that alone after padding. */
static void put_breaks(GString *out, const QnRecording *from, QnSeriesShape shape)
{
    g_autoptr(GArray) breaks = breaks_of(from, shape);
    put_line(out, "Any breaks in the data? (1 yes, 0 no)", breaks->len ? "1" : "0");
    uint64_t on = 0;
    for (guint i = 0, number = 1; breaks->len > 0 && i <= breaks->len; i++) {
        const QnStretch next = i < breaks->len ? g_array_index(breaks, QnStretch, i)
                                               : (QnStretch){.first = shape.length};
        if (next.first > 0) {
            g_autofree char *name = g_strdup_printf(PAIR_NAME, number++);
            g_autofree char *pair = g_strdup_printf("%-11" PRIu64 ", %" PRIu64, on, next.first - 1);
            put_line(out, name, pair);
        }
        on = MIN(next.first + next.count, shape.length - 1);
    }
}

/* PRESTO takes the times to be those at the centre of the highest channel, so that is put at the
 * top of the band. For voltages, it moves the band by half a channel. */
static void put_band(GString *out, const QnRecording *from)
{
    const double width = from->channel_mhz;
    const double channels = from->kind == QN_SERIES && width > 0
                                ? round((from->high_mhz - from->low_mhz) / width) + 1
                                : from->channels;
    const double low = from->high_mhz == 0
                           ? qn_recording_top_mhz(from)
                           : from->low_mhz + (from->kind == QN_VOLTAGES ? width : 0);
    put_line(out, "Central freq of low channel (MHz)", qn_format_number(low).text);
    put_line(out, "Total bandwidth (MHz)", qn_format_number(channels * width).text);
    put_line(out, "Number of channels", qn_format_number(channels).text);
    put_line(out, "Channel bandwidth (MHz)", qn_format_number(width).text);
}

GBytes *qn_presto_inf(const QnRecording *from, const char *dat_path, QnSeriesShape shape)
{
    GString *out = g_string_new(NULL);
    g_autofree char *name = g_path_get_basename(dat_path);
    name[strlen(name) - SUFFIX_LENGTH] = '\0';
    g_autofree char *epoch =
        g_strdup_printf("%.0f.%015.0f", from->mjd_day, fmin(from->mjd_fraction * 1e15, 1e15 - 1));
    g_autofree char *telescope = g_strndup(from->telescope, TELESCOPE_LENGTH);
    put_line(out, "Data file name without suffix", name);
    put_line(out, "Telescope used", telescope);
    put_line(out, "Instrument used", "");
    put_line(out, "Object being observed", from->source);
    put_line(out, "J2000 Right Ascension (hh:mm:ss.ssss)", qn_sexagesimal_write(from->ra).text);
    put_line(out, "J2000 Declination     (dd:mm:ss.ssss)", qn_sexagesimal_write(from->dec).text);
    put_line(out, "Data observed by", "");
    put_line(out, "Epoch of observation (MJD)", epoch);
    put_line(out, "Barycentered?           (1 yes, 0 no)", from->barycentric ? "1" : "0");
    put_line(out, "Number of bins in the time series", qn_format_number((double)shape.length).text);
    put_line(out, "Width of each time series bin (sec)", qn_format_number(from->sample_s).text);
    put_breaks(out, from, shape);
    put_line(out, "Type of observation (EM band)", "Radio");
    put_line(out, "Beam diameter (arcsec)", "0");
    put_line(out, "Dispersion measure (cm-3 pc)", qn_format_number(shape.dm).text);
    put_band(out, from);
    put_line(out, "Data analyzed by", "quern");
    g_string_append_printf(out, " Any additional notes:\n    Times are those at %s MHz.\n\n",
                           shape.resampling ? "infinite"
                                            : qn_format_number(qn_recording_top_mhz(from)).text);
    return g_string_free_to_bytes(out);
}
