/* PSRDADA's start, and voltages of several channels. */
#include <complex.h>
#include <math.h>

#include "support/signals.h"
#include "workloads/radio/files/recording.h"

enum {
    BANDS = 8, /* Channels of 0.5 MHz, from 400 to 404 MHz. */
    SAMPLES = 70000,
    ARRIVAL = 65000, /* At the top of the band. */
    SPAN = 512,      /* The samples of a channel that hold its part of the pulse. */
};

static const double DM = 2; /* It sweeps 510 samples in all, and 66 in the lowest channel. */

static void test_start(void)
{
    static const struct {
        const char *lines;
        double day, seconds;
    } cases[] = {{"UTC_START 2023-02-25-06:00:00\n", 60000, 21600},
                 {"UTC_START 2023-02-25-06:00:00.25 # local\r\n", 60000, 21600.25},
                 {"UTC_START 2023-02-25-06:00:00\nPICOSECONDS 500000000000\n", 60000, 21600.5},
                 {"UTC_START 2023-02-24-23:59:59\nOBS_OFFSET 48000000\n", 60000, 2},
                 {"UTC_START 2023-02-25-06:00:00\nMJD_START 60001.5\n", 60001, 43200},
                 {"UTC_START 2023-02-30-06:00:00\nOBS_OFFSET 48000000\n", 0, 0}};
    g_autoptr(Scratch) dir = scratch_new();
    g_autofree char *path = g_build_filename(dir, "a.dada", NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *lines = g_strconcat(
            "FREQ 402\nBW 4\nTSAMP 2\nNBIT 8\nNDIM 2\nNPOL 2\nNCHAN 8\n", cases[i].lines, NULL);
        write_dada(dir, "a.dada", lines, (char[64]){0}, 64);
        g_autoptr(QnRecording) recording = qn_recording_open(&(QnRuntime){0}, path, NULL);
        g_assert_cmpfloat(recording->mjd_day, ==, cases[i].day);
        g_assert_cmpfloat(fabs(recording->mjd_fraction * 86400 - cases[i].seconds), <, 1e-9);
    }
    g_autoptr(Quern) quern = quern_run(dir, "dedisperse a.dada --dm 0 -o a.dat");
    assert_contains(quern->err, "so its start is not known");
    write_dada(dir, "a.dada",
               "FREQ 402\nBW 4\nTSAMP 2\nNBIT 8\nNDIM 2\nNPOL 2\nNCHAN 8\nORDER FTP\n",
               (char[64]){0}, 64);
    quern_fails(2, "its ORDER is FTP", dir, "bursts a.dada");
}

/* Adds an impulse of the given power to one polarisation of a channel, by a direct Fourier sum. The
 * plasma advances a wave of frequency f by K DM / f turns. */
static void add_impulse(float *parts, size_t channel, int sideband, double power)
{
    const double constant = DM / 2.41e-4 * 1e6;
    const double centre = 402 + sideband * 0.5 * ((double)channel - 3.5);
    const int lag = (int)(constant * (pow(centre, -2) - pow(404, -2)) / 2);
    double complex spectrum[SPAN];
    for (int k = 0; k < SPAN; k++) {
        const double mhz = centre + 0.5 * (k + 0.5 - SPAN / 2.0) / SPAN;
        spectrum[k] = cexp(2 * G_PI * I * constant * (1 / mhz + (mhz - 404) / (404 * 404)));
    }
    for (int t = lag - SPAN / 2; t < lag + SPAN / 2; t++) {
        double complex sum = 0;
        for (int k = 0; k < SPAN; k++)
            sum += spectrum[k] * cexp(2 * G_PI * I * t * (k + 0.5 - SPAN / 2.0) / SPAN);
        float *at = parts + 4 * ((size_t)(ARRIVAL + t) * BANDS + channel) + 2 * (channel % 2);
        at[0] += (float)(sqrt(power) / SPAN * creal(sum));
        at[1] += (float)(sqrt(power) / SPAN * sideband * cimag(sum));
    }
}

/* Each polarisation has noise of power 1, times the square of its channel's gain. */
static void write_voltages(const char *dir, int sideband, double noise, double power,
                           const float *gains)
{
    const size_t count = (size_t)SAMPLES * BANDS * 4;
    g_autoptr(GRand) random = g_rand_new_with_seed(7);
    g_autofree float *parts = g_new0(float, count);
    for (size_t c = 0; c < BANDS; c++)
        add_impulse(parts, c, sideband, power);
    for (size_t i = 0; i < count; i++)
        parts[i] = (parts[i] + (float)(noise * sqrt(0.5) * normal_deviate(random))) *
                   (gains ? gains[i / 4 % BANDS] : 1);
    g_autofree char *lines = g_strdup_printf(
        "FREQ 402\nBW %d\nTSAMP 2\nNBIT 32\nNDIM 2\nNPOL 2\nNCHAN 8\nMJD_START 60000\n",
        4 * sideband);
    write_dada(dir, "a.dada", lines, parts, count * sizeof *parts);
}

static void test_channels(const void *lower)
{
    g_autoptr(Scratch) dir = scratch_new();
    const int sideband = lower ? -1 : 1;
    write_voltages(dir, sideband, 1, 400, NULL);
    const char *command = "bursts a.dada --dm 1.9:2.1:0.05 --snr 7 --json";
    g_autoptr(Quern) quern = quern_run(dir, "%s --plot a.svg", command);
    assert_status(quern, 0);
    g_assert_cmpint(get_int(quern->json, "rollbacks"), ==, 0);
    assert_close(candidate_value(quern->json, 0, "dm"), DM, 1e-9);
    g_assert_cmpfloat(candidate_value(quern->json, 0, "sample"), ==, ARRIVAL);
    assert_close(candidate_value(quern->json, 0, "snr"), BANDS * 400 / sqrt(2 * BANDS), 0.06);

    /* Channel c brings a power of 100 * 2^c, so the sum shows which channels count. */
    float gains[BANDS];
    for (int c = 0; c < BANDS; c++)
        gains[c] = sqrtf((float)(1 << c));
    write_voltages(dir, sideband, 0, 100, gains);
    quern_do(dir, "dedisperse a.dada --dm 2 --mask 7 --ignore 401.1:401.2 -o a.dat");
    g_autofree float *series = (float *)read_file(dir, "a.dat", NULL);
    assert_close(series[ARRIVAL], 100 * (127 - (lower ? 32 : 4)), 0.015);
}

/* A steep band makes the sum vary more than that of equal channels does. */
static void test_unequal_channels(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    write_voltages(dir, 1, 1, 10, (const float[]){1, 1, 1, 6, 1, 0, 1, 1});
    g_autoptr(Quern) raw = quern_run(dir, "bursts a.dada --dm 0 --clean none --snr 5.5 --json");
    assert_status(raw, 0);
    g_assert_cmpfloat(fmax(candidate_value(raw->json, 0, "sigma"), 0), <, 6);
    g_autoptr(Quern) equal = quern_run(dir, "bursts a.dada --dm 0:2:1 --snr 6 --json");
    g_assert_cmpfloat(candidate_value(equal->json, 0, "sample"), ==, ARRIVAL);
    g_assert_true(isnan(candidate_value(equal->json, 1, "sample")));
    g_autoptr(Quern) masked = quern_run(dir, "dedisperse a.dada --dm 0 --mask auto -o a.dat");
    assert_contains(masked->err, "leaving out 2 of the 8 channels");

    quern_do(dir, "dedisperse a.dada --dm 0:20:10 -o large.dat");
    quern_do(dir, "dedisperse a.dada --dm 0:20:10 -o small.dat --vram 7M");
    g_autofree char *large = sha256_of(dir, "large_DM20.00.dat");
    g_autofree char *small = sha256_of(dir, "small_DM20.00.dat");
    g_assert_cmpstr(small, ==, large);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/voltages/start", test_start);
    g_test_add_data_func("/voltages/upper-sideband", NULL, test_channels);
    g_test_add_data_func("/voltages/lower-sideband", "", test_channels);
    g_test_add_func("/voltages/unequal-channels", test_unequal_channels);
    return g_test_run();
}
