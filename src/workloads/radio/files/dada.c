/* dada.c: the header of PSRDADA voltages. */
#include <math.h>

#include "base/error.h"
#include "workloads/radio/files/formats.h"

enum {
    USUAL_BYTES = 4096,
    MAX_BYTES = 1 << 20,
    MAX_CHANNELS = 4096,
    UNIX_MJD = 40587, /* The first day of 1970. */
};

static GHashTable *read_fields(const QnRecording *recording, size_t bytes, GError **error)
{
    const size_t size = MIN(bytes, recording->file_bytes);
    g_autofree char *start = g_malloc0(size + 1);
    if (!qn_recording_bytes(recording, 0, size, start, error))
        return NULL;
    g_autoptr(GBytes) text = g_bytes_new(start, strlen(start));
    return qn_fields_read(text, "its header", ' ', error);
}

static gboolean read_layout(GHashTable *fields, QnRecording *recording, GError **error)
{
    double bits = NAN;
    double dimensions = NAN;
    double polarisations = NAN;
    double channels = 1;
    if (!qn_fields_number(fields, "NBIT", -32, 32, &bits, error) ||
        !qn_fields_number(fields, "NDIM", 1, 4, &dimensions, error) ||
        !qn_fields_number(fields, "NPOL", 1, 4, &polarisations, error) ||
        !qn_fields_number(fields, "NCHAN", 1, 1e9, &channels, error))
        return FALSE;
    if (dimensions != 2 || channels > MAX_CHANNELS || polarisations > 2 || fabs(bits) == 2 ||
        fabs(bits) == 4)
        return qn_fail(
            error, QN_ERROR_UNSUPPORTED,
            "it has NDIM %g, NCHAN %g, NPOL %g and NBIT %g; quern takes complex samples "
            "(NDIM 2) of up to %d channels and one or two polarisations, in 1, 8, 16 or 32 bits",
            dimensions, channels, polarisations, bits, MAX_CHANNELS);
    const char *order = qn_fields_text(fields, "ORDER");
    if (channels >= 2 && *order && g_ascii_strcasecmp(order, "TF") != 0 &&
        g_ascii_strcasecmp(order, "TFP") != 0)
        return qn_fail(error, QN_ERROR_UNSUPPORTED,
                       "its ORDER is %s; quern takes TFP, in which each time has all channels, "
                       "and each channel its polarisations",
                       order);
    recording->kind = QN_VOLTAGES;
    recording->bits = (uint32_t)fabs(bits);
    recording->is_signed = recording->bits > 1;
    recording->polarisations = recording->summed = (uint32_t)polarisations;
    return qn_recording_set_channels(recording, (int64_t)channels, error);
}

static gboolean read_band(GHashTable *fields, QnRecording *recording, GError **error)
{
    double mhz = NAN;
    double width = NAN;
    double microseconds = NAN;
    if (!qn_fields_number(fields, "FREQ", 1, 1e7, &mhz, error) ||
        !qn_fields_number(fields, "BW", -1e5, 1e5, &width, error) ||
        !qn_fields_number(fields, "TSAMP", 1e-6, 1e6, &microseconds, error))
        return FALSE;
    const double channels = recording->channels;
    if (fabs(fabs(width) * microseconds / channels - 1) > 0.01 || mhz - fabs(width) / 2 < 1)
        return qn_fail(error, QN_ERROR_INPUT,
                       "BW %g MHz does not go with FREQ %g MHz, NCHAN %g and TSAMP %g us; complex "
                       "samples are NCHAN / BW apart",
                       width, mhz, channels, microseconds);
    recording->sample_s = microseconds / 1e6;
    for (uint32_t c = 0; c < recording->channels; c++)
        recording->mhz[c] = mhz + width * ((c + 0.5) / channels - 0.5);
    recording->channel_mhz = fabs(width) / channels;
    recording->low_mhz = mhz - fabs(width) / 2;
    recording->high_mhz = mhz + fabs(width) / 2;
    recording->is_lower_sideband = width < 0;
    return TRUE;
}

/* Reads yyyy-mm-dd-hh:mm:ss, whose seconds may have a fraction. */
static gboolean read_utc(const char *text, QnRecording *recording)
{
    g_autofree char *iso = g_strdup(text);
    if (strlen(iso) > strlen("yyyy-mm-dd"))
        iso[strlen("yyyy-mm-dd")] = 'T';
    g_autoptr(GTimeZone) utc = g_time_zone_new_utc();
    g_autoptr(GDateTime) time = g_date_time_new_from_iso8601(iso, utc);
    if (!time)
        return FALSE;
    const int64_t seconds = g_date_time_to_unix(time); /* It drops the fraction. */
    const char *point = strchr(text, '.');
    recording->mjd_day = UNIX_MJD + floor((double)seconds / 86400);
    recording->mjd_fraction = ((double)seconds - (recording->mjd_day - UNIX_MJD) * 86400 +
                               (point ? g_ascii_strtod(point, NULL) : 0)) /
                              86400;
    return TRUE;
}

static gboolean read_start(const QnRuntime *rt, GHashTable *fields, QnRecording *recording,
                           GError **error)
{
    double offset = 0;
    double picoseconds = 0;
    if (!qn_fields_number(fields, "OBS_OFFSET", 0, 1e19, &offset, error))
        return FALSE;
    qn_mjd_read(qn_fields_text(fields, "MJD_START"), recording);
    if (recording->mjd_day + recording->mjd_fraction == 0) {
        if (!read_utc(qn_fields_text(fields, "UTC_START"), recording)) {
            qn_log(rt, QN_LOG_WARNING,
                   "%s has no MJD_START, and no UTC_START such as 2023-02-25-06:00:00, so its "
                   "start is not known",
                   recording->path);
            return TRUE;
        }
        if (!qn_fields_number(fields, "PICOSECONDS", 0, 1e12, &picoseconds, error))
            return FALSE;
    }
    recording->mjd_fraction +=
        (offset * 8 / (double)qn_sample_bits(recording) * recording->sample_s +
         picoseconds / 1e12) /
        86400;
    return TRUE;
}

gboolean qn_dada_read(const QnRuntime *rt, QnRecording *recording, GError **error)
{
    double bytes = USUAL_BYTES;
    g_autoptr(GHashTable) first = read_fields(recording, USUAL_BYTES, error);
    if (!first || !qn_fields_number(first, "HDR_SIZE", 64, MAX_BYTES, &bytes, error))
        return FALSE;
    recording->data_start = (uint64_t)bytes;
    if (recording->data_start > recording->file_bytes)
        return qn_fail(error, QN_ERROR_INPUT, "it has been cut short within its header");
    g_autoptr(GHashTable) fields = read_fields(recording, recording->data_start, error);
    if (!fields || !read_layout(fields, recording, error) || !read_band(fields, recording, error) ||
        !read_start(rt, fields, recording, error))
        return FALSE;
    recording->ra = qn_sexagesimal_read(qn_fields_text(fields, "RA"));
    recording->dec = qn_sexagesimal_read(qn_fields_text(fields, "DEC"));
    qn_name_copy(recording->source, qn_fields_text(fields, "SOURCE"));
    qn_name_copy(recording->telescope, qn_fields_text(fields, "TELESCOPE"));
    return TRUE;
}
