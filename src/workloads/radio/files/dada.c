/* dada.c: the header of PSRDADA voltages. */
#include <math.h>

#include "base/error.h"
#include "workloads/radio/files/formats.h"

enum {
    USUAL_BYTES = 4096,
    MAX_BYTES = 1 << 20,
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
    if (dimensions != 2 || channels != 1 || polarisations > 2 || fabs(bits) == 2 || fabs(bits) == 4)
        return qn_fail(
            error, QN_ERROR_UNSUPPORTED,
            "it has NDIM %g, NCHAN %g, NPOL %g and NBIT %g; quern takes complex samples "
            "(NDIM 2) of one channel and one or two polarisations, in 1, 8, 16 or 32 bits",
            dimensions, channels, polarisations, bits);
    recording->kind = QN_VOLTAGES;
    recording->bits = (uint32_t)fabs(bits);
    recording->is_signed = recording->bits > 1;
    recording->polarisations = recording->summed = (uint32_t)polarisations;
    return qn_recording_set_channels(recording, 1, error);
}

static gboolean read_band(GHashTable *fields, QnRecording *recording, GError **error)
{
    double mhz = NAN;
    double width = NAN;
    double microseconds = NAN;
    double offset = 0;
    if (!qn_fields_number(fields, "FREQ", 1, 1e7, &mhz, error) ||
        !qn_fields_number(fields, "BW", -1e5, 1e5, &width, error) ||
        !qn_fields_number(fields, "TSAMP", 1e-6, 1e6, &microseconds, error) ||
        !qn_fields_number(fields, "OBS_OFFSET", 0, 1e19, &offset, error))
        return FALSE;
    if (fabs(fabs(width) * microseconds - 1) > 0.01 || mhz - fabs(width) / 2 < 1)
        return qn_fail(
            error, QN_ERROR_INPUT,
            "BW %g MHz does not go with FREQ %g MHz and TSAMP %g us; complex samples are "
            "1 / BW apart",
            width, mhz, microseconds);
    recording->sample_s = microseconds / 1e6;
    recording->mhz[0] = mhz;
    recording->channel_mhz = fabs(width);
    recording->low_mhz = mhz - fabs(width) / 2;
    recording->high_mhz = mhz + fabs(width) / 2;
    recording->is_lower_sideband = width < 0;
    qn_mjd_read(qn_fields_text(fields, "MJD_START"), recording);
    recording->mjd_fraction +=
        offset * 4 / (recording->bits * recording->polarisations) * recording->sample_s / 86400;
    return TRUE;
}

gboolean qn_dada_read(QnRecording *recording, GError **error)
{
    double bytes = USUAL_BYTES;
    g_autoptr(GHashTable) first = read_fields(recording, USUAL_BYTES, error);
    if (!first || !qn_fields_number(first, "HDR_SIZE", 64, MAX_BYTES, &bytes, error))
        return FALSE;
    recording->data_start = (uint64_t)bytes;
    if (recording->data_start > recording->file_bytes)
        return qn_fail(error, QN_ERROR_INPUT, "it has been cut short within its header");
    g_autoptr(GHashTable) fields = read_fields(recording, recording->data_start, error);
    if (!fields || !read_layout(fields, recording, error) || !read_band(fields, recording, error))
        return FALSE;
    recording->ra = qn_sexagesimal_read(qn_fields_text(fields, "RA"));
    recording->dec = qn_sexagesimal_read(qn_fields_text(fields, "DEC"));
    qn_name_copy(recording->source, qn_fields_text(fields, "SOURCE"));
    qn_name_copy(recording->telescope, qn_fields_text(fields, "TELESCOPE"));
    return TRUE;
}
