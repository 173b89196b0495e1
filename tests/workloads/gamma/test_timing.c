/* `quern gamma --par` on photons and par files that are made here. */
#include <math.h>

#include "astro/barycentre.h"
#include "support/scans.h"

static const Source PULSAR = {600, 4e6, 0.7, 30.004321, -3.3e-12, 0, 0, 0, 0};

static void test_par_dialects(void)
{
    static const char *const files[] = {"F0 30.004321\nF1 -3.3e-12\nPEPOCH 56000\n",
                                        "# From a fit\r\nPSR J1\r\nC F2 1\r\nf0\t3.0004321D+01 1 "
                                        "1e-9\r\nF1 -3.3D-12 0\r\nPEPOCH 56000.\r\n"
                                        "DM 4.3\r\nJUMP -fe L 0.1\r\nPBDOT 0\r\nUNITS TDB",
                                        "F0 30.00717220\nF1 -3.3e-12\nPEPOCH 46000\n"};
    g_autoptr(Scratch) dir = scratch_new();
    write_events(dir, BARYCENTRED, &PULSAR);
    double first = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
        write_file(dir, "a.par", files[i], -1);
        g_autoptr(Quern) quern = quern_run(dir, "gamma a.fits --par a.par --json");
        assert_status(quern, 0);
        first = i ? first : get_number(quern->json, "h");
        assert_close(get_number(quern->json, "h"), first, 1e-6);
        if (i == 1)
            assert_contains(quern->err, "not used: DM, JUMP, PBDOT");
    }
    g_assert_cmpfloat(first, >, 1000);
}

static void test_refusals(void)
{
    static const char *const cases[][3] = {
        {"GLF0_1 1e-6\nWAVE1 0 2", "a.fits --par a.par", "--skip-keys GLF0_1,WAVE1"},
        {"BINARY DD", "a.fits --par a.par", "a.par:3: BINARY DD is not implemented"},
        {"UNITS TCB", "a.fits --par a.par", "UNITS TCB is not implemented"},
        {"EPHVER 5", "a.fits --par a.par", "means TCB"},
        {"A1 2\nBINARY ELL1\nPB 1", "a.fits --par a.par", "no line for TASC"},
        {"F0 31", "a.fits --par a.par", "F0 is given again"},
        {"F1 fast", "a.fits --par a.par", "a.par:3: F1"},
        {"", "geo.fits --par a.par", "has no RAJ and DECJ"},
        {"", "raw.fits --par a.par", "give its FT2 file with --ft2"},
        {"", "raw.fits --par a.par --ft2 ft2.fits",
         "no position at TIME 200.0; its rows run from 0 to 90"},
        {"", "a.fits --par a.par --ft2 ft2.fits", "already those at the barycentre"},
    };
    static const double events[] = {10, 0.5, 200, 1};
    static const double orbit[] = {0, 30, 7e6, 0, 0, 30, 60, 7e6, 2e5, 0, 60, 90, 7e6, 4e5, 0};
    g_autoptr(Scratch) dir = scratch_new();
    write_table(dir, "a.fits", "TIME W", BARYCENTRED, events, 2);
    write_table(dir, "geo.fits", "TIME W", GEOCENTRIC, events, 2);
    write_table(dir, "raw.fits", "TIME W", CLOCK "TIMEREF='LOCAL';TIMESYS='TT'", events, 2);
    write_table(dir, "ft2.fits", "START STOP SC_POSITION:3", "EXTNAME='SC_DATA'", orbit, 3);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *par = g_strconcat("F0 30\nPEPOCH 56000\n", cases[i][0], NULL);
        write_file(dir, "a.par", par, -1);
        quern_fails(2, cases[i][2], dir, "gamma %s", cases[i][1]);
    }
}

/* The times are in whole days, in the middles of days and in between, and reach both ends. */
static void test_ephemeris(void)
{
    static const double offset_m[] = {4e6, -5e6, 2e6};
    const double first_s = -200.25 * QN_DAY_S;
    const double last_s = 200 * QN_DAY_S;
    const double epoch = g_test_rand_int_range(QN_FIRST_MJD + 210, QN_LAST_MJD - 210);
    g_autoptr(QnEphemeris) ephemeris =
        qn_ephemeris_new(&(QnRuntime){0}, epoch, first_s, last_s, 1000000, NULL);
    double worst_s = 0;
    for (int step = 0; step <= 1601; step++) {
        const double time_s = first_s + step * (QN_DAY_S / 4.0);
        const QnEarth earths[] = {qn_ephemeris_at(ephemeris, time_s),
                                  qn_earth_at((QnTime){epoch, time_s})};
        const QnObserver got = qn_observer_near(&earths[0], offset_m);
        const QnObserver want = qn_observer_near(&earths[1], offset_m);
        const QnFrame frame = qn_frame_at(step, sin(step));
        worst_s = larger(worst_s, fabs(qn_barycentre_delay(&got, frame.out) -
                                       qn_barycentre_delay(&want, frame.out)));
    }
    g_test_message("around MJD %.0f, delays differ by %.2g s", epoch, worst_s);
    g_assert_cmpfloat(worst_s, >, 0);
    g_assert_cmpfloat(worst_s, <, 1e-8);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/timing/par-dialects", test_par_dialects);
    g_test_add_func("/timing/refusals", test_refusals);
    g_test_add_func("/timing/ephemeris", test_ephemeris);
    return g_test_run();
}
