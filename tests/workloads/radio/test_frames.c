/* Barycentring, against PRESTO's delays and against signals that are steady at the barycentre. */
#include <math.h>

#include "support/signals.h"
#include "workloads/radio/files/formats.h"
#include "workloads/radio/motion.h"

/* PRESTO's prepdata moves this start to BARYCENTRIC_MJD, and leaves out a sample in each 10,659. */
#define SKY "src_raj:d=180738 src_dej:d=-84743.7 tstart:d=60200.375 "
#define PARKES SKY "telescope_id:i=4 "
static const double BARYCENTRIC_MJD = 60200.376975163614;
static const double V_OVER_C = 1 / 10659.0;

static void test_delays(void)
{
    g_autoptr(GPtrArray) rows = peers_rows("pulses/periodicity/barycentre.csv");
    for (guint i = 0; rows && i < rows->len; i++) {
        char **cells = rows->pdata[i];
        QnRecording recording = {.samples = 1,
                                 .sample_s = 1e-3,
                                 .ra = qn_sexagesimal_read(cells[1]),
                                 .dec = qn_sexagesimal_read(cells[2])};
        g_autoptr(GPtrArray) recordings = g_ptr_array_new();
        g_autofree QnMotion *motion = NULL;
        qn_name_copy(recording.telescope, cells[0]);
        qn_mjd_read(cells[3], &recording);
        g_ptr_array_add(recordings, &recording);
        g_assert_true(qn_motion_settle(NULL, &(QnFrameRequest){.choice = QN_BARYCENTRIC},
                                       recordings, &motion, NULL));
        g_assert_cmpfloat_with_epsilon(motion->start_delay_s, g_ascii_strtod(cells[4], NULL), 3e-6);
        g_assert_cmpfloat_with_epsilon(motion->start_delay_s, g_ascii_strtod(cells[5], NULL),
                                       30e-6);
        g_assert_cmpfloat_with_epsilon(motion->v_over_c, g_ascii_strtod(cells[6], NULL), 1e-9);
    }
}

static double epoch_fraction(const char *dir, const char *name)
{
    g_autofree char *inf = read_file(dir, name, NULL);
    assert_contains(inf, "(1 yes, 0 no)  =  1\n Number of bins");
    return g_ascii_strtod(strchr(strstr(inf, "Epoch of observation"), '.'), NULL);
}

static void test_resampled_ramp(void)
{
    g_autoptr(GPtrArray) rows = peers_rows("pulses/periodicity/resample.csv");
    for (guint i = 0; rows && i < rows->len; i++) {
        char **cells = rows->pdata[i];
        const size_t count = g_ascii_strtoull(cells[6], NULL, 10);
        g_autoptr(Scratch) dir = scratch_new();
        g_autofree float *ramp = g_new(float, count);
        for (size_t k = 0; k < count; k++)
            ramp[k] = (float)k;
        g_autofree char *keys = g_strdup_printf(
            "nchans:i=1 nbits:i=32 data_type:i=2 refdm:d=0 fch1:d=1500 tsamp:d=%s tstart:d=%s",
            cells[7], cells[3]);
        write_sigproc(dir, "a.tim", keys, ramp, count * sizeof *ramp);
        quern_do(
            dir,
            "dedisperse a.tim -o b.dat --frame barycentric --site %s --ra %s --dec %s --vram 1M",
            cells[0], cells[1], cells[2]);
        g_assert_cmpfloat_with_epsilon(epoch_fraction(dir, "b.inf"),
                                       g_ascii_strtod(strchr(cells[8], '.'), NULL), 3e-6 / 86400);
        gsize size = 0;
        g_autofree float *moved = (float *)read_file(dir, "b.dat", &size);
        g_auto(GStrv) places = g_strsplit(cells[10], " ", -1);
        const float jump = strstr(cells[9], "inserted") ? 0 : 2;
        char **place = places;
        for (size_t k = 1; k < size / sizeof *moved && moved[k] < (float)count - 9000; k++) {
            if (moved[k] - moved[k - 1] == 1)
                continue;
            g_assert_cmpfloat(moved[k] - moved[k - 1], ==, jump);
            g_assert_nonnull(*place);
            g_assert_cmpfloat_with_epsilon(moved[k], g_ascii_strtod(*place++, NULL), 100);
        }
        g_assert_null(*place);
        g_assert_cmpfloat(moved[size / sizeof *moved - 1], >=, (float)count - 2);
    }
}

/* A pulsar of 0.25 s at the barycentre, with a burst, at DM 100. */
static void write_beam(const char *dir, const char *keys)
{
    const size_t samples = 1 << 16;
    g_autofree uint8_t *spectra = noisy_spectra(samples);
    for (int turn = 0; turn < 260; turn++)
        add_pulse(spectra, (size_t)round(50 + turn * 250 * (1 + V_OVER_C)), 3, 100, 2);
    add_pulse(spectra, 60000, 4, 100, 30);
    g_autofree char *all = g_strconcat(BAND "nbits:i=8 ", keys, NULL);
    write_sigproc(dir, "a.fil", all, spectra, samples * CHANNELS);
}

static Quern *run_in_frame(const char *dir, const char *words)
{
    Quern *quern = quern_run(dir, "%s --dm 100 --json", words);
    assert_status(quern, 0);
    g_assert_cmpint(get_int(quern->json, "rollbacks"), ==, 0);
    g_assert_cmpstr(get_text(quern->json, "frame"), ==, "barycentric");
    g_assert_cmpfloat_with_epsilon(get_number(quern->json, "start_mjd"), BARYCENTRIC_MJD, 1e-10);
    assert_close(get_number(quern->json, "reference_mhz"), 1500 * (1 + V_OVER_C), 1e-7);
    return quern;
}

/* The Doppler shift is 23 us of the period, and 6 ms at the burst. */
static void test_each_command(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    write_beam(dir, PARKES);
    g_autoptr(Quern) fourier = run_in_frame(dir, "fourier a.fil --zmax 0 --fold 1");
    g_assert_cmpfloat_with_epsilon(candidate_value(fourier->json, 0, "period_s"), 0.25, 5e-6);
    g_autoptr(Quern) ffa = run_in_frame(dir, "ffa a.fil --pmin 0.249 --pmax 0.251 --frame auto");
    g_assert_cmpfloat_with_epsilon(candidate_value(ffa->json, 0, "period_s"), 0.25, 7e-6);
    g_autoptr(Quern) fold = run_in_frame(dir, "fold a.fil --period 0.25 --frame barycentric");
    g_assert_cmpint(get_int(fold->json, "width"), <=, 4);
    g_autoptr(Quern) plain = quern_run(dir, "fold a.fil --period 0.25 --dm 100 --json");
    g_assert_cmpfloat(get_number(plain->json, "snr"), <, 0.85 * get_number(fold->json, "snr"));
    g_autoptr(Quern) bursts = run_in_frame(dir, "bursts a.fil --frame barycentric");
    g_assert_cmpfloat(candidate_value(bursts->json, 0, "sample"), ==, 60002);
    g_assert_cmpfloat_with_epsilon((candidate_value(bursts->json, 0, "mjd") - BARYCENTRIC_MJD) *
                                       86400,
                                   60.002 / (1 + V_OVER_C), 3e-5);

    quern_free(run_in_frame(dir, "dedisperse a.fil --frame barycentric -o b.dat"));
    const double dispersed_s = 100 / 2.41e-4 / pow(1500 * (1 + V_OVER_C), 2);
    g_assert_cmpfloat_with_epsilon(epoch_fraction(dir, "b.inf"),
                                   BARYCENTRIC_MJD - 60200 - dispersed_s / 86400, 4e-11);
    g_autoptr(Quern) again = quern_run(dir, "fourier b.dat --zmax 0 --json");
    g_assert_cmpfloat_with_epsilon(candidate_value(again->json, 0, "period_s"), 0.25, 5e-6);
}

static void test_what_the_header_lacks(void)
{
    static const char *const rows[][3] = {
        {SKY "telescope_id:i=9", "fourier a.fil", "give --site ATA, GB140 or X,Y,Z"},
        {SKY, "bursts a.fil --frame barycentric", "no telescope that quern knows; give --site"},
        {"tstart:d=60200 telescope_id:i=4", "bursts a.fil --frame barycentric",
         "no position; give --ra and --dec"},
        {"telescope_id:i=4", "bursts a.fil --frame barycentric", "no start"},
        {PARKES, "fourier a.fil --site Mars", "neither a known telescope"},
        {PARKES, "fourier a.fil --site 1,2,3", "place on the Earth"}};
    g_autoptr(Scratch) dir = scratch_new();
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        write_beam(dir, rows[i][0]);
        quern_fails(2, rows[i][2], dir, "%s", rows[i][1]);
    }
    write_beam(dir, SKY "telescope_id:i=9");
    quern_free(run_in_frame(
        dir, "fold a.fil --period 0.25 --frame auto --site -4554231.5,2816759.1,-3454036.3"));
    write_beam(dir, SKY "telescope_id:i=77");
    g_autoptr(Quern) quern =
        quern_run(dir, "fold a.fil --period 0.25 --dm 100 --frame auto --json");
    assert_contains(quern->err, "warning: not barycentring a.fil");
    g_assert_cmpstr(get_text(quern->json, "frame"), ==, "topocentric");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/frames/delays", test_delays);
    g_test_add_func("/frames/resampled-ramp", test_resampled_ramp);
    g_test_add_func("/frames/each-command", test_each_command);
    g_test_add_func("/frames/what-the-header-lacks", test_what_the_header_lacks);
    return g_test_run();
}
