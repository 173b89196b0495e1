#include "workloads/radio/fold/pfd.h"

#include <math.h>

#include "workloads/radio/epoch.h"
#include "workloads/radio/files/formats.h"

static const char MAKER[] = "quern"; /* It stands in the place of the plot's device. */

enum {
    COUNTS = 12,
    TEXTS = 4,
    ANGLE_BYTES = 16,
    LONGEST_TEXT = 255,
};

/* The band as prepfold has it, with a whole number of channels in each subband. */
typedef struct {
    uint32_t channels;
    double low_mhz, channel_mhz;
} Band;

static void put(GByteArray *out, const void *data, size_t bytes)
{
    g_byte_array_append(out, data, (guint)bytes);
}

#define PUT(out, type, ...)                                                                        \
    put(out, (const type[]){__VA_ARGS__}, sizeof((const type[]){__VA_ARGS__}))

static void put_text(GByteArray *out, const char *text)
{
    const int32_t length = (int32_t)MIN(strlen(text), LONGEST_TEXT);
    PUT(out, int32_t, length);
    put(out, text, length);
}

static void put_angle(GByteArray *out, const QnRecording *header, double packed)
{
    char text[ANGLE_BYTES] = {0};
    g_strlcpy(text,
              qn_recording_has_position(header) ? qn_sexagesimal_write(packed).text : "Unknown",
              sizeof text);
    put(out, text, sizeof text);
}

static Band band_of(const QnCube *cube, const QnRecording *header)
{
    const double rim = header->kind == QN_VOLTAGES ? 0 : header->channel_mhz / 2;
    const uint32_t channels = cube->bands * MAX(header->channels / cube->bands, 1);
    const double width = (header->high_mhz - header->low_mhz + 2 * rim) / channels;
    return (Band){channels, header->high_mhz > 0 ? header->low_mhz - rim + width / 2 : 1400, width};
}

/* In seconds for a unit of DM, at the highest channel of a subband, which counts from the lowest.
 */
static double delay_of(const QnCube *cube, Band band, uint32_t subband)
{
    const uint32_t each = band.channels / cube->bands;
    const double mhz = band.low_mhz + ((subband + 1) * each - 1) * band.channel_mhz;
    const double top = band.low_mhz + (band.channels - 1) * band.channel_mhz;
    return QN_DISPERSION * (1 / (mhz * mhz) - 1 / (top * top));
}

static void put_spin(GByteArray *out, float flag, double first, double second)
{
    PUT(out, float, flag, 0);
    PUT(out, double, first, second, 0);
}

/* The subbands' delays are made without the telescope's velocity, so the file gives that as 0. */
static void put_header(GByteArray *out, const QnCube *cube, Band band, uint32_t dms)
{
    const QnObservation *observation = cube->observation;
    const QnRecording *header = qn_trial_recording(observation, cube->trial);
    const QnRecording series = qn_epoch_of_series(observation, cube->trial);
    const gboolean is_barycentric = qn_epoch_is_barycentric(observation);
    const int32_t trials = 2 * (int32_t)cube->bins + 1;
    const double period_s = 1 / cube->rotation.freq;
    const double pdot = qn_rotation_pdot(&cube->rotation);
    g_autofree char *file = g_path_get_basename(header->path);
    g_autofree char *name = g_strdup_printf("%.2fms_Cand", 1e3 * period_s);
    PUT(out, int32_t, (int32_t)dms, trials, trials, (int32_t)cube->bands, (int32_t)cube->parts,
        (int32_t)cube->bins, (int32_t)band.channels, 1, 2, 1, 1, 1);
    put_text(out, file);
    put_text(out, name);
    put_text(out, *header->telescope ? header->telescope : "Unknown");
    put_text(out, MAKER);
    put_angle(out, header, header->ra);
    put_angle(out, header, header->dec);
    PUT(out, double, header->sample_s, 0, 1,
        header->barycentric ? 0 : header->mjd_day + header->mjd_fraction,
        is_barycentric ? series.mjd_day + series.mjd_fraction : 0, 0, band.low_mhz,
        band.channel_mhz, cube->dm);
    put_spin(out, 0, header->barycentric ? 0 : period_s * qn_motion_doppler(observation->motion),
             header->barycentric ? 0 : pdot);
    put_spin(out, 0, is_barycentric ? period_s : 0, is_barycentric ? pdot : 0);
    put_spin(out, is_barycentric ? 1 : 0, cube->rotation.freq, cube->rotation.fdot);
    PUT(out, double, 0, 0, 0, 0, 0, 0, 0);
}

/* A step moves the end of the data, or the bottom of the band, by one bin; the derivative's, by
 * two. */
static void put_trials(GByteArray *out, const QnCube *cube, Band band, uint32_t dms)
{
    const double freq = cube->rotation.freq;
    const double bin_hz = 1 / (cube->bins * qn_cube_length_s(cube));
    const double dm_step = dms > 1 ? 1 / (cube->bins * freq * delay_of(cube, band, 0)) : 0;
    const double lowest =
        dms > 1 ? cube->dm - dm_step * fmin(cube->bins, floor(cube->dm / dm_step)) : cube->dm;
    const int bins = (int)cube->bins;
    for (uint32_t i = 0; i < dms; i++)
        PUT(out, double, lowest + i * dm_step);
    for (int i = -bins; i <= bins; i++)
        PUT(out, double, 1 / (freq - i * bin_hz));
    for (int i = -bins; i <= bins; i++)
        PUT(out, double,
            qn_rotation_pdot(&cube->rotation) +
                4 * i * bin_hz / qn_cube_length_s(cube) / freq / freq);
}

/* prepfold shares each sample among bins, so its readers expect a bin to have only this share of
 * the variance that the file gives. quern puts a sample into one bin. */
static double expected_share(const QnCube *cube)
{
    const double samples =
        1 / (cube->rotation.freq * cube->bins * cube->observation->head->sample_s);
    return 0.96 * samples / pow(1 + pow(samples, 1.806), 1 / 1.806);
}

/* The subbands are dispersed again, by as many bins as a reader will take off. */
static void put_profiles(GByteArray *out, const QnCube *cube, Band band)
{
    const double variance = qn_cube_variance(cube) / cube->bands / expected_share(cube);
    g_autoptr(GByteArray) statistics = g_byte_array_new();
    for (uint32_t row = 0; row < cube->parts * cube->bands; row++) {
        const uint32_t subband = row % cube->bands;
        const double *sums = qn_cube_sums(cube, row / cube->bands, cube->bands - 1 - subband);
        const double *counts = qn_cube_counts(cube, row / cube->bands);
        const double delay =
            cube->dm * delay_of(cube, band, subband) * cube->rotation.freq * cube->bins;
        const size_t shift = (size_t)fmod(floor(delay + 0.5), cube->bins);
        double count = 0;
        double sum = 0;
        double squares = 0;
        for (size_t bin = 0; bin < cube->bins; bin++) {
            put(out, &sums[(bin + cube->bins - shift) % cube->bins], sizeof *sums);
            count += counts[bin];
            sum += sums[bin];
            squares += sums[bin] * sums[bin];
        }
        const double of_bin = variance * count / cube->bins;
        PUT(statistics, double, count, count > 0 ? sum / count : 0, variance, cube->bins,
            sum / cube->bins, of_bin,
            of_bin > 0 ? (squares - sum * sum / cube->bins) / of_bin / (cube->bins - 1) : 0);
    }
    put(out, statistics->data, statistics->len);
}

GBytes *qn_pfd_of(const QnCube *cube)
{
    const Band band = band_of(cube, qn_trial_recording(cube->observation, cube->trial));
    const uint32_t dms = cube->bands > 1 && delay_of(cube, band, 0) > 0 ? 2 * cube->bins + 1 : 1;
    GByteArray *out = g_byte_array_new();
    put_header(out, cube, band, dms);
    put_trials(out, cube, band, dms);
    put_profiles(out, cube, band);
    return g_byte_array_free_to_bytes(out);
}

gboolean qn_pfd_is_own(GBytes *start)
{
    const char *bytes = g_bytes_get_data(start, NULL);
    const size_t size = g_bytes_get_size(start);
    size_t at = COUNTS * sizeof(int32_t);
    uint32_t length = 0;
    for (int i = 0; i < TEXTS; i++) {
        at += length;
        if (at + sizeof length > size)
            return FALSE;
        memcpy(&length, bytes + at, sizeof length);
        at += sizeof length;
    }
    return length == strlen(MAKER) && at + length <= size && memcmp(bytes + at, MAKER, length) == 0;
}
