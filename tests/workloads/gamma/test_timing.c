/* `quern gamma --par` on photons and par files that are made here. */
#include <math.h>

#include "astro/barycentre.h"
#include "support/scans.h"
#include "workloads/gamma/gamma.h"
#include "workloads/gamma/par.h"

static const Source PULSAR = {600, 4e6, 0.7, 30.004321, -3.3e-12, 0, 0, 0, 0};

static void test_par_dialects(void)
{
    static const char *const files[] = {"F0 30.004321\nF1 -3.3e-12\nPEPOCH 56000\n",
                                        "# From a fit\r\nPSR J1\r\nC F2 1\r\nf0\t3.0004321D+01 1 "
                                        "1e-9\r\nF1 -3.3D-12 0\r\nPEPOCH 56000.\r\n"
                                        "DM 4.3\r\nJUMP -fe L 0.1\r\nPBDOT 0\r\nA0 0\r\nUNITS TDB",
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
            assert_contains(quern->err, "not used: JUMP, A0");
    }
    g_assert_cmpfloat(first, >, 1000);
}

/* Folds a.fits with that par file. */
static GPtrArray *phases_by(const char *dir, const char *par, const char *words)
{
    write_file(dir, "a.par", par, -1);
    quern_do(dir, "gamma a.fits --par a.par -o phases.csv %s", words);
    return read_rows(dir, "phases.csv");
}

static void assert_phase(const GPtrArray *rows, size_t row, double want, double tolerance)
{
    g_assert_cmpfloat_with_epsilon(remainder(cell(rows, row, 3) - want, 1), 0, tolerance);
}

#define SPIN "PX 6.4\nF0 173.6879458121843\nF1 -1.7e-15\nPEPOCH 55000\n"
#define EQUATORIAL                                                                                 \
    SPIN "RAJ 04:37:15.9\nDECJ -47:15:09.1\nPMRA 121.4\nPMDEC -71.4\nPOSEPOCH 55100\n"
#define ECLIPTIC SPIN "ELONG 50.4\nELAT -67.8\nPMELONG 86\nPMELAT -111\nECL IERS2003\n"
#define ECCENTRIC                                                                                  \
    "PB 0.3229974\nA1 2.341776\nT0 55200.123\nECC 0.617\nOM 292.5\nOMDOT 4.2266\n"                 \
    "GAMMA 0.0043\nPBDOT -2.4\nXDOT 0.5\nEDOT 0.01\n"
#define TILTED "PB 5.741\nA1 3.3667\nT0 54501.46\nECC 0.1\nOM 1.36\nM2 0.224\nKIN 137.56\nKOM 207\n"
#define ROUND "PB 1.53\nA1 1.9\nTASC 55000.3\nEPS1 1e-3\nEPS2 -2e-3\n"
#define NOISY                                                                                      \
    "GLEP_1 55500\nGLPH_1 0.3\nGLF0_1 2e-5\nGLF1_1 -1e-13\nGLF2_1 1e-22\nGLF0D_1 3e-7\n"           \
    "GLTD_1 200\nWAVEEPOCH 55300\nWAVE_OM 0.002\nWAVE1 0.02 -0.01\nWAVE2 0.003 0.004\n"
/* The range of DMX ends before TZRMJD does in TT. */
#define RADIO                                                                                      \
    "DM 71\nDM1 0.02\nDM2 0.003\nDMEPOCH 55000\nDMX_0001 0.01\nDMXR1_0001 55390.2\n"               \
    "DMXR2_0001 55390.3005\nFD1 1e-4\nFD2 -3e-5\nTZRMJD 55390.3\nTZRFRQ 150\nPHOFF 0.1\n"

/* The phases are those of PINT 1.1.8, with ERFA's ephemeris and no clock files. Unlike quern, PINT
 * has UT1 for a telescope, and in TCB it rescales the DM. */
static void test_models(void)
{
    static const double times_s[] = {-9.1e7, -3.3e7, 1234.5, 4.7e7};
    static const struct {
        const char *par;
        double phases[G_N_ELEMENTS(times_s)], tolerance_s;
    } cases[] = {
        {EQUATORIAL "BINARY BT\n" ECCENTRIC, {0.7331180, 0.0049099, 0.8386727, 0.4405543}, 2e-8},
        {EQUATORIAL "BINARY DD\n" ECCENTRIC "M2 1.39\nSINI 0.73\n",
         {0.7303586, 0.0010015, 0.8375599, 0.4378625},
         2e-8},
        {EQUATORIAL "BINARY DD\nPB 1236.7\nA1 1296.3\nT0 55544.6\nECC 0.97\nOM 138.7\n",
         {0.7273287, 0.9781271, 0.3406456, 0.7366181},
         2e-8},
        {EQUATORIAL "BINARY DDK\n" TILTED, {0.2361531, 0.6808475, 0.0939864, 0.7892627}, 2e-8},
        {ECLIPTIC "BINARY DDK\n" TILTED, {0.7920925, 0.6180535, 0.6949351, 0.8454359}, 2e-8},
        {EQUATORIAL "BINARY DDK\nK96 N\n" TILTED,
         {0.2367223, 0.6819141, 0.0925318, 0.7913040},
         2e-8},
        {EQUATORIAL "BINARY T2\n" TILTED "SINI KIN\n",
         {0.2369411, 0.6820189, 0.0920564, 0.7937496},
         2e-8},
        {EQUATORIAL "BINARY T2\n" ROUND "M2 0.2\nSINI 0.998\n",
         {0.8521891, 0.4735019, 0.3840596, 0.5811454},
         2e-8},
        {EQUATORIAL "BINARY ELL1H\n" ROUND "H3 8e-6\n",
         {0.8523622, 0.4750755, 0.3861559, 0.5794094},
         2e-8},
        {EQUATORIAL "BINARY ELL1H\n" ROUND "H3 8e-6\nH4 7e-6\nNHARMS 9\n",
         {0.8513173, 0.4744724, 0.3861010, 0.5797801},
         2e-8},
        {EQUATORIAL "BINARY ELL1H\n" ROUND "H3 8e-6\nSTIGMA 0.9\n",
         {0.8543482, 0.4781542, 0.3835731, 0.5844481},
         2e-8},
        {EQUATORIAL "BINARY ELL1\n" ROUND "EPS1DOT 2\nEPS2DOT -1\nA1DOT 3e-13\nPBDOT 5e-12\n",
         {0.8506475, 0.4573531, 0.3781562, 0.6069283},
         2e-8},
        {EQUATORIAL
         "BINARY ELL1\nFB0 4.6e-5\nFB1 1e-19\nFB2 -2e-27\nFB3 1e-35\nA1 0.8\nTASC 55000.3\n",
         {0.4059496, 0.0214939, 0.5622947, 0.6146879},
         2e-8},
        {EQUATORIAL NOISY, {0.3709593, 0.3206915, 0.0010137, 0.6064627}, 2e-8},
        {EQUATORIAL "PWEP_1 55600\nPWSTART_1 55400\nPWSTOP_1 56100\nPWPH_1 0.2\nPWF0_1 1e-6\n"
                    "PWF1_1 1e-15\nPWF2_1 1e-23\n",
         {0.3525478, 0.2871591, 0.6721792, 0.5513021},
         2e-8},
        {EQUATORIAL RADIO "TZRSITE @\n", {0.7833631, 0.9568046, 0.6758232, 0.9821175}, 2e-8},
        {EQUATORIAL RADIO "NE_SW 8\nTZRSITE t\nBINARY ELL1\n" ROUND,
         {0.4691401, 0.0902063, 0.0012731, 0.1979832},
         5e-7},
        {ECLIPTIC RADIO "NE_SW 8\nTZRSITE ao\nSWM 1\nSWP 2.6\n",
         {0.3306275, 0.8834869, 0.2610189, 0.0265956},
         5e-7},
        {EQUATORIAL RADIO "NE_SW 8\nTZRSITE gbt\nUNITS TCB\nBINARY DD\n" ECCENTRIC NOISY,
         {0.7570222, 0.8137418, 0.4551004, 0.4080569},
         5e-7},
    };
    g_autoptr(Scratch) dir = scratch_new();
    write_table(dir, "a.fits", "TIME", GEOCENTRIC, times_s, G_N_ELEMENTS(times_s));
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_test_message("case %zu", i);
        g_autoptr(GPtrArray) rows = phases_by(dir, cases[i].par, "");
        for (size_t k = 0; k < G_N_ELEMENTS(times_s); k++)
            assert_phase(rows, k, cases[i].phases[k], 173.7 * cases[i].tolerance_s);
    }
}

#define ONE_HZ "F0 1\nPEPOCH 56000\n"

/* The phase of one event at TIME 0. */
static void test_exact_phases(void)
{
    static const struct {
        const char *header, *par, *words;
        double phase;
    } cases[] = {
        {"TIMEZERO=0.25", "", "", 0.25},
        {"TIMEZERI=7;TIMEZERF=0.25", "", "", 0.25},
        {"TIMEZERO=7.25;TIMEZERI=7;TIMEZERF=0.25", "", "", 0.25},
        {"TIMEPIXR=0;TIMEDEL=0.5", "", "", 0.25},
        {"TIMEPIXR=1;TIMEDEL=0.5", "", "", 0.75},
        {"TIMEDEL=0.5", "", "", 0},
        {"TIMEZERO=0", "TZRMJD 56000.00000347222222\nTZRSITE @\nTZRFRQ inf", "", 0.7},
        {"TIMEZERO=0", "TZRMJD 56000.00000347222222\nTZRSITE nowhere", "--skip-keys TZRMJD", 0},
        {"TIMEZERO=0", "SIFUNC 2\nIFUNC1 55999 0.1\nIFUNC2 56003 0.5\nIFUNC3 56004 0", "", 0.2},
        {"TIMEZERO=0", "SIFUNC 2\nIFUNC1 55998 0.1\nIFUNC2 55999 0.5", "", 0.5},
        {"TIMEZERO=0", "SIFUNC 2\nIFUNC1 56001 0.1\nIFUNC2 56002 0.5", "", 0.1},
        {"TIMEZERO=0", "SIFUNC 2\nIFUNC1 56001 0.1\nIFUNC2 56002 0.5", "--skip-keys ifunc", 0},
        {"TIMEZERO=0", "EPHEM DE200\nSWXDM_0001 3\nJUMP FREQ 400 500 0.1", "", 0},
        {"TIMEZERO=0", "TZRMJD 0\nGLEP_1 0.0\nGLF0_1 0\nKIN 0\nOMDOT 0", "", 0},
        /* 56000 - 43144.0003725 days, times 1.55051979176e-8. */
        {"TIMEZERO=0", "EPHVER 5", "", 17.22252833},
    };
    g_autoptr(Scratch) dir = scratch_new();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_test_message("case %zu", i);
        g_autofree char *header = g_strconcat(BARYCENTRED ";", cases[i].header, NULL);
        g_autofree char *par = g_strconcat(ONE_HZ, cases[i].par, NULL);
        write_table(dir, "a.fits", "TIME", header, &(double){0}, 1);
        g_autoptr(GPtrArray) rows = phases_by(dir, par, cases[i].words);
        assert_phase(rows, 0, cases[i].phase, 1e-6);
    }
}

#define PLACE "RAJ 1:00:00\nDECJ 2:00:00\n"
#define LOCAL CLOCK "TIMEREF='LOCAL';TIMESYS='TT'"

static void test_refusals(void)
{
    static const char *const cases[][3] = {
        {"WXSIN_0001 1e-6\nA0 0 2", "a.fits", "--skip-keys WXSIN_0001,A0"},
        {"JUMP MJD 56000 56001 0.1", "a.fits", "--skip-keys JUMP"},
        {"TZRMJD 56000\nTZRFRQ 400\nSWXDM_0001 3", "a.fits", "--skip-keys SWXDM_0001"},
        {"BINARY DDGR", "a.fits", "a.par:3: BINARY DDGR is not implemented"},
        {"SIFUNC 0", "a.fits", "SIFUNC 0 is not implemented"},
        {"SIFUNC 2\nIFUNC1 56000 1\nIFUNC3 56001 1", "a.fits", "IFUNC2 is missing"},
        {"WAVE_OM 1\nWAVE1 2", "a.fits", "WAVE1 needs two numbers"},
        {"WAVE1 0 2", "a.fits", "no line for WAVE_OM"},
        {"GLEP_1 56000\nGLF0_2 1e-6", "a.fits", "it has GLF0_2, but no line for GLEP_2"},
        {"F31 1e-99", "a.fits", "the number must be from 0 to 30"},
        {"F2 1e-3", "a.fits", "F2 is 0.001"},
        {"A1 2\nBINARY ELL1\nPB 1", "a.fits", "no line for TASC"},
        {"A1 2", "a.fits", "no line for BINARY"},
        {"BINARY ELL1\n" ROUND "FB0 1e-5", "a.fits", "both PB and FB0"},
        {"BINARY ELL1\n" ROUND "OMDOT 1", "a.fits", "OMDOT is not implemented in the orbit ELL1"},
        {"BINARY BT\nPB 1\nA1 1\nT0 50000\nEDOT 1e-8", "a.fits", "gives no phase at MJD 56000"},
        {"F9 1e-9", "a.fits", "too many cycles"},
        {PLACE "LAMBDA 1\nBETA 2", "a.fits", "both RAJ and ELONG"},
        {PLACE "TZRMJD 56000\nTZRSITE moon", "a.fits", "TZRSITE moon is not a site"},
        {"TZRMJD 56000\nTZRSITE gbt", "a.fits", "needed to barycentre TZRMJD"},
        {"TZRMJD 56000\nTZRSITE @\nUNITS TCB", "a.fits", "may mean TDB or TCB"},
        {PLACE "EPHEM DE200", "geo.fits", "Give that ephemeris with --ephem"},
        {PLACE "EPHEM DE200\nTZRMJD 56000\nTZRSITE 8", "a.fits", "with --ephem"},
        {PLACE "EPHEM DE440\nTZRMJD 56000\nTZRSITE @", "geo.fits", "with --ephem"},
        {PLACE, "geo.fits --ephem a.fits", "a.fits is not a little-endian SPK kernel"},
        {PLACE, "geo.fits --ephem a.fits -o a.fits", "would overwrite"},
        {"F0 31", "a.fits", "F0 is given again"},
        {"F1 fast", "a.fits", "a.par:3: F1"},
        {"", "geo.fits", "has no RAJ and DECJ"},
        {"", "zeros.fits", "TIMEZERO is 1.000000, but TIMEZERI and TIMEZERF make 2.000000"},
        {"", "a.fits -o b.fits.gz", "would not be compressed"},
        {"", "raw.fits", "give its FT2 or orbit file with --orbit"},
        {"", "raw.fits --ft2 ft2.fits", "no position at TIME 2000000.0; its rows run from 0 to 90"},
        {"", "raw.fits --orbit geo.fits", "an orbit needs the columns"},
        {"", "a.fits --ft2 ft2.fits", "already those at the barycentre"},
    };
    static const double events[] = {10, 2e6};
    static const double orbit[] = {0, 30, 7e6, 0, 0, 30, 60, 7e6, 2e5, 0, 60, 90, 7e6, 4e5, 0};
    g_autoptr(Scratch) dir = scratch_new();
    write_table(dir, "a.fits", "TIME", BARYCENTRED, events, 2);
    write_table(dir, "zeros.fits", "TIME", BARYCENTRED ";TIMEZERO=1;TIMEZERI=2", events, 2);
    write_table(dir, "geo.fits", "TIME", GEOCENTRIC, events, 2);
    write_table(dir, "raw.fits", "TIME", LOCAL, events, 2);
    write_table(dir, "ft2.fits", "START STOP SC_POSITION:3", "EXTNAME='SC_DATA'", orbit, 3);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *par = g_strconcat(ONE_HZ, cases[i][0], NULL);
        write_file(dir, "a.par", par, -1);
        quern_fails(2, cases[i][2], dir, "gamma %s --par a.par", cases[i][1]);
    }
}

static void test_advice_works(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    write_table(dir, "a.fits", "TIME", BARYCENTRED, &(double){0}, 1);
    g_autoptr(GString) par = g_string_new(ONE_HZ);
    for (int keys = 1; keys <= 50; keys++) {
        g_string_append_printf(par, "WXCOS_%04d 1e-3\n", keys);
        if (keys != 12 && keys != 13 && keys != 50)
            continue;
        write_file(dir, "a.par", par->str, -1);
        g_autoptr(Quern) quern = quern_run(dir, "gamma a.fits --par a.par");
        assert_status(quern, 2);
        quern_do(dir, "gamma a.fits --par a.par %s", strstr(quern->err, "--skip-keys"));
    }
}

static void test_warnings(void)
{
    static const char *const cases[][2] = {
        {"START 55990\nFINISH 56020\nEPHEM DE200", NULL},
        {"START 55990\nFINISH 56001",
         "2 of the 3 photons come after FINISH (MJD 56001.00), by up to 9 days"},
        {"START 56001", "1 of the 3 photons come before START (MJD 56001.00), by up to 1 days"},
        {"EPHEM DE421", "a.par is for DE421, but a.fits is based on DE200"},
    };
    g_autoptr(Scratch) dir = scratch_new();
    write_table(dir, "a.fits", "TIME", BARYCENTRED ";PLEPHEM='JPL-DE200'",
                (double[]){0, 2e5, 864000}, 3);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *par = g_strconcat(ONE_HZ, cases[i][0], NULL);
        write_file(dir, "a.par", par, -1);
        g_autoptr(Quern) quern = quern_run(dir, "gamma a.fits --par a.par --quiet");
        assert_status(quern, 0);
        if (cases[i][1])
            assert_contains(quern->err, cases[i][1]);
        else
            g_assert_cmpstr(quern->err, ==, "");
    }
}

/* The spacecraft moves straight towards the pulsar, at 7 km/s. The two files count their times
 * from different zeros. */
static void test_orbit_file(void)
{
    const char *par = ONE_HZ "RAJ 0:00:00\nDECJ 0:00:00\n";
    const double times_s[] = {3, 95, 290};
    double orbit[7][4] = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(orbit); i++) {
        orbit[i][0] = QN_DAY_S + 60.0 * (double)i - 500;
        orbit[i][1] = 7000 + 7 * 60.0 * (double)i;
    }
    g_autoptr(Scratch) dir = scratch_new();
    write_table(dir, "orbit.fits", "Time X Y Z",
                "EXTNAME='XTE_PE';MJDREF=55999;TIMEZERO=500;TIMEPIXR=0;TIMEDEL=60;TUNIT2='km'",
                *orbit, G_N_ELEMENTS(orbit));
    write_table(dir, "a.fits", "TIME", GEOCENTRIC ";TIMEZERO=40", times_s, 3);
    g_autoptr(GPtrArray) at_centre = phases_by(dir, par, "");
    write_table(dir, "a.fits", "TIME", LOCAL ";TIMEZERO=40", times_s, 3);
    g_autoptr(GPtrArray) in_orbit = phases_by(dir, par, "--orbit orbit.fits");
    for (size_t i = 0; i < G_N_ELEMENTS(times_s); i++) /* The Earth's speed adds under 1 us. */
        g_assert_cmpfloat_with_epsilon(cell(in_orbit, i, 2) - cell(at_centre, i, 2),
                                       (7000 + 7 * (times_s[i] + 40)) / 299792.458, 1e-6);
    write_table(dir, "a.fits", "TIME", LOCAL ";TIMEZERO=80", times_s, 3);
    quern_fails(2, "no position", dir, "gamma a.fits --par a.par --orbit orbit.fits");
}

/* A binary table's double, from the file's own bytes. */
static double double_at(const char *bytes, size_t index)
{
    guint64 bits = 0;
    double value = 0;
    memcpy(&bits, bytes + 8 * index, sizeof bits);
    bits = GUINT64_FROM_BE(bits);
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* A second fold replaces the column. The table after the events keeps its bytes. */
static void test_pulse_phase(void)
{
    enum {
        BLOCK = 2880,
        ROWS = 400,
    };
    double events[ROWS][2];
    for (size_t i = 0; i < ROWS; i++) {
        events[i][0] = 1.125 * (double)(ROWS - i);
        events[i][1] = i == 7 ? 0.1 : 1;
    }
    g_autoptr(Scratch) dir = scratch_new();
    write_table(dir, "a.fits", "TIME W", BARYCENTRED, *events, ROWS);
    write_table(dir, "gti.fits", "START STOP", "EXTNAME='GTI'", (double[]){0, 500}, 1);
    gsize size = 0;
    g_autofree char *first = read_file(dir, "a.fits", &size);
    g_autofree char *gti = read_file(dir, "gti.fits", NULL);
    g_autoptr(GString) input = g_string_new_len(first, (gssize)size);
    g_string_append_len(input, gti + BLOCK, 2 * BLOCK);
    write_file(dir, "a.fits", input->str, (gssize)input->len);
    write_file(dir, "1.par", ONE_HZ, -1);
    write_file(dir, "3.par", "F0 3\nPEPOCH 56000", -1);
    quern_do(dir, "gamma a.fits --par 1.par -o b.fits");
    quern_do(dir, "gamma b.fits --par 3.par --weights W --min-weight 0.5 -o c.FITS");
    quern_fails(2, "would overwrite", dir, "gamma a.fits --par 1.par -o a.fits");

    g_autofree char *output = read_file(dir, "c.FITS", &size);
    g_assert_cmpuint(size, ==, (2 + 4 + 2) * BLOCK);
    g_assert_nonnull(g_strstr_len(output, 2 * BLOCK, "TTYPE3  = 'PULSE_PHASE'"));
    g_assert_cmpmem(output + size - 2 * BLOCK, 2 * BLOCK, gti + BLOCK, 2 * BLOCK);
    for (size_t i = 0; i < ROWS; i++) {
        g_assert_cmpfloat(double_at(output + 2 * BLOCK, 3 * i), ==, events[i][0]);
        const double phase = double_at(output + 2 * BLOCK, 3 * i + 2);
        g_assert_cmpint(isnan(phase) != 0, ==, i == 7);
        g_assert_true(i == 7 || fabs(remainder(phase - 3 * events[i][0], 1)) < 1e-8);
    }
    g_autofree char *after = read_file(dir, "a.fits", &size);
    g_assert_cmpmem(after, (int)size, input->str, (int)input->len);
}

/* Returns the number in a card of the table's header, or -1 if there is no such card. */
static long number_in(const char *file, const char *key)
{
    g_autofree char *start = g_strdup_printf("%-8s= ", key);
    const char *card = g_strstr_len(file + 2880, 2880, start);
    return card ? strtol(card + strlen(start), NULL, 10) : -1;
}

/* Each row has its time, two old columns of phases, and perhaps a column V of variable length. The
 * heap starts a block after the rows. A descriptor is a count and an offset, of 32 bits each. */
static void test_old_phase_columns(void)
{
    enum {
        BLOCK = 2880,
        ROWS = 3,
    };
    static const char heap[] = "abcdefgh";
    static const char descriptor[] = {0, 0, 0, 3, 0, 0, 0, 5};
    g_autoptr(Scratch) dir = scratch_new();
    write_file(dir, "1.par", ONE_HZ, -1);
    for (size_t has_v = 0; has_v < 2; has_v++) {
        const size_t width = 8 * (3 + has_v);
        g_autofree char *cards = g_strdup_printf(
            "XTENSION='BINTABLE';BITPIX=8;NAXIS=2;NAXIS1=%zu;NAXIS2=3;PCOUNT=%d;GCOUNT=1;"
            "TFIELDS=%zu;TTYPE1='TIME';TFORM1='D';TTYPE2='pulse_phase';TFORM2='1PB(3)';"
            "TTYPE3='Pulse_Phase';TFORM3='2E';%sTHEAP=%zu;" BARYCENTRED,
            width, BLOCK + 8, 3 + has_v, has_v ? "TTYPE4='V';TFORM4='1PB(3)';" : "",
            width * ROWS + BLOCK);
        g_autoptr(GString) file = g_string_new(NULL);
        add_fits_header(file, "SIMPLE=T;BITPIX=8;NAXIS=0");
        add_fits_header(file, cards);
        char data[2 * BLOCK] = {0};
        for (size_t row = 0; row < ROWS; row++) {
            data[row * width] = 0x40; /* The times are 2, 2.25 and 2.5 s. */
            data[row * width + 1] = (char)(2 * row);
            for (size_t at = 8; at < width; at += 16)
                memcpy(data + row * width + at, descriptor, 8);
        }
        memcpy(data + width * ROWS + BLOCK, heap, sizeof heap - 1);
        g_string_append_len(file, data, sizeof data);
        add_fits_header(file, "XTENSION='IMAGE';BITPIX=8;NAXIS=0;PCOUNT=0;GCOUNT=1");
        write_file(dir, "a.fits", file->str, (gssize)file->len);
        quern_do(dir, "gamma a.fits --par 1.par -o b.fits");

        gsize size = 0;
        g_autofree char *output = read_file(dir, "b.fits", &size);
        g_assert_cmpuint(size, ==, 4 * BLOCK);
        g_assert_cmpmem(output + 3 * BLOCK, BLOCK, file->str + 4 * BLOCK, BLOCK);
        g_assert_nonnull(g_strstr_len(output, 2 * BLOCK, "TTYPE2  = 'PULSE_PHASE'"));
        g_assert_cmpint(number_in(output, "TFIELDS"), ==, 2 + has_v);
        g_assert_cmpint(number_in(output, "PCOUNT"), ==, 8 * has_v);
        g_assert_cmpint(number_in(output, "THEAP"), ==, -1);
        const char *row = output + 2 * BLOCK;
        for (int i = 0; i < ROWS; i++, row += width - 8) {
            g_assert_cmpfloat_with_epsilon(remainder(double_at(row, 1) - 0.25 * i, 1), 0, 1e-8);
            g_assert_cmpmem(row + 16, 8 * (int)has_v, descriptor, 8 * (int)has_v);
        }
        g_assert_cmpmem(row, 8 * (int)has_v, heap, 8 * (int)has_v);
    }
}

/* A fold has no checkpoint. */
static void test_failed_output(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    write_events(dir, BARYCENTRED, &PULSAR);
    write_file(dir, "1.par", ONE_HZ, -1);
    g_autoptr(Quern) quern = quern_run(dir, "gamma a.fits --par 1.par -o /dev/full");
    assert_status(quern, 5);
    assert_contains(quern->err, "No space left");
    g_assert_null(strstr(quern->err, "checkpoint"));
}

/* The statistics take the phases that the fold has found, and do not work them out again. With all
 * photons at one phase, each harmonic has a power of twice their count. */
static void test_phases_are_found_once(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    g_autoptr(Rig) rig = rig_new();
    write_events(dir, BARYCENTRED, &PULSAR);
    write_file(dir, "1.par", ONE_HZ, -1);
    g_autoptr(QnJob) job =
        prepared_job(rig, &qn_gamma_workload, dir, "a.fits --par 1.par --good-time none");
    const QnGammaParams *params = job->params;
    for (size_t i = 0; i < PULSAR.photons; i++)
        params->fold.folded.phases[i] = 0.3;
    const QnPulsation pulsation = qn_pulsation_of(&params->fold.model, &params->exposure, NULL);
    for (int k = 0; k < QN_HARMONICS; k++)
        assert_close(pulsation.powers[k], 2.0 * (double)PULSAR.photons, 1e-7);
}

/* The file's reference is the arrival of the pulse that left at PEPOCH. */
static void test_par_out(void)
{
    const QnModel model = {.of = {300.1, -2e-15, 1, 0.5, 2.5, 9000, 1e-5}, .higher = {3e-24}};
    QnPhoton list[] = {{.time_s = -3e7}, {.time_s = 777}, {.time_s = 2e7}};
    const QnPhotons photons = {
        .list = list, .count = 3, .epoch_mjd = 56000, .are_barycentred = TRUE};
    g_autoptr(GBytes) file = qn_par_write(&model, &photons);
    g_autofree char *par = g_strndup(g_bytes_get_data(file, NULL), g_bytes_get_size(file));
    assert_contains(par, "TZRSITE @\nTZRFRQ 0\n");
    g_autoptr(Scratch) dir = scratch_new();
    write_table(dir, "a.fits", "TIME", BARYCENTRED, (double[]){-3e7, 777, 2e7}, 3);
    g_autoptr(GPtrArray) rows = phases_by(dir, par, "");
    g_autofree double *phases = qn_model_phases(&model, &photons);
    for (size_t i = 0; i < photons.count; i++)
        assert_phase(rows, i, phases[i], 1e-5);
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
    g_test_add_func("/timing/models", test_models);
    g_test_add_func("/timing/exact-phases", test_exact_phases);
    g_test_add_func("/timing/advice-works", test_advice_works);
    g_test_add_func("/timing/warnings", test_warnings);
    g_test_add_func("/timing/orbit-file", test_orbit_file);
    g_test_add_func("/timing/pulse-phase", test_pulse_phase);
    g_test_add_func("/timing/old-phase-columns", test_old_phase_columns);
    g_test_add_func("/timing/failed-output", test_failed_output);
    g_test_add_func("/timing/phases-found-once", test_phases_are_found_once);
    g_test_add_func("/timing/par-out", test_par_out);
    g_test_add_func("/timing/ephemeris", test_ephemeris);
    return g_test_run();
}
