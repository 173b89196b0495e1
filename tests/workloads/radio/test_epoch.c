/* Every output of the radio commands says what its times refer to. */
#include "support/signals.h"

enum {
    SAMPLES = 5000,
};

static void write_burst(const char *dir, const char *keys)
{
    g_autofree uint8_t *spectra = noisy_spectra(SAMPLES);
    add_pulse(spectra, 2158, 4, 50, 20);
    write_sigproc(dir, "a.fil", keys, spectra, (size_t)SAMPLES * CHANNELS);
}

static void test_each_command(void)
{
    static const char *const rows[][4] = {
        /* The burst's middle is 2.16 s, or 0.000025 days, after the start. */
        {"bursts a.fil -o a.csv", ",members,mjd,reference_mhz,barycentric\n",
         ",60000.25002500000,1500,0\n"},
        {"ffa a.fil --pmin 0.3 --pmax 0.4 --snr 3 -o a.csv",
         ",start_mjd,reference_mhz,barycentric\n", ",60000.25000000000,1500,0\n"},
        {"fold a.fil --period 0.3 -o a.csv",
         "phase,deviations,start_mjd,reference_mhz,barycentric\n", ",60000.25000000000,1500,0\n"},
        {"dedisperse a.fil -o b.dat"}};
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autoptr(Scratch) dir = scratch_new();
        write_burst(dir, BAND "nbits:i=8 tstart:d=60000.25");
        g_autoptr(Quern) quern = quern_run(dir, "%s --dm 50 --json", rows[i][0]);
        assert_status(quern, 0);
        g_assert_cmpfloat(qn_json_get_number(quern->json, "start_mjd"), ==, 60000.25);
        g_assert_cmpfloat(qn_json_get_number(quern->json, "reference_mhz"), ==, 1500);
        g_assert_cmpstr(qn_json_get_text(quern->json, "frame"), ==, "topocentric");
        assert_contains(quern->err,
                        "times are topocentric, from MJD 60000.25000000000, at 1500 MHz");
        g_autofree char *table = rows[i][1] ? read_file(dir, "a.csv", NULL) : NULL;
        for (size_t k = 1; table && k < 3; k++)
            assert_contains(table, rows[i][k]);
    }
}

static void test_unknown_start(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    write_burst(dir, BAND "nbits:i=8 barycentric:i=1");
    g_autoptr(Quern) quern = quern_run(dir, "bursts a.fil --dm 50 --json -o a.csv");
    assert_status(quern, 0);
    g_assert_true(json_is_null(json_object_get(quern->json, "start_mjd")));
    g_assert_cmpstr(qn_json_get_text(quern->json, "frame"), ==, "barycentric");
    g_autofree char *table = read_file(dir, "a.csv", NULL);
    assert_contains(table, ",,1500,1\n");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/epoch/each-command", test_each_command);
    g_test_add_func("/epoch/unknown-start", test_unknown_start);
    return g_test_run();
}
