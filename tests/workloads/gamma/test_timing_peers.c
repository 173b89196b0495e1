/* The phases of `quern gamma --par` against PINT's. Without the peers' files in
 * $QUERN_TEST_DATA/einstein, it is skipped. */
#include <math.h>

#include "support/scans.h"

#define J0030 "J0030_geo.fits --weights PSRJ0030+0451"

static const double J0030_HZ = 205.530699089974;

/* Writes phases.csv, and returns H. */
static double fold(const char *dir, const char *words)
{
    g_autoptr(Quern) quern = quern_run(dir, "gamma %s --json -o phases.csv", words);
    assert_status(quern, 0);
    return get_number(quern->json, "h");
}

/* The largest difference of phases.csv from a column of PINT's table, whole numbers aside. */
static double worst_in(const char *dir, size_t column, const char *table, size_t their_column)
{
    g_autoptr(GPtrArray) ours = read_rows(dir, "phases.csv");
    g_autoptr(GPtrArray) theirs = read_rows(dir, table);
    double worst = 0;
    for (size_t i = 0; i < theirs->len; i++) {
        const double apart =
            cell(ours, (size_t)cell(theirs, i, 0) - 1, column) - cell(theirs, i, their_column);
        worst = larger(worst, fabs(column == 3 ? remainder(apart, 1) : apart));
    }
    g_test_message("at most %.3g from column %zu of %s", worst, their_column, table);
    return worst;
}

/* These tables count their phases from PEPOCH. */
static void test_delays_and_phases(const char *dir)
{
    assert_close(fold(dir, J0030 " --par J0030_refit.par"), 7834.056, 0.01);
    g_assert_cmpfloat_with_epsilon(worst_in(dir, 2, "J0030_pint_photons.tsv", 1), 0, 20e-6);
    g_assert_cmpfloat_with_epsilon(worst_in(dir, 3, "J0030_pint_photons.tsv", 2), 0,
                                   20e-6 * J0030_HZ);
    assert_close(fold(dir, J0030 " --par J0030_psrcat.par --skip-keys TZRMJD"), 3081.313, 0.01);
    g_assert_cmpfloat_with_epsilon(worst_in(dir, 3, "J0030_pint_photons.tsv", 3), 0,
                                   20e-6 * J0030_HZ);
    fold(dir, "J0030_w323_raw.fits --ft2 ft2_w323_positions.fits --par J0030_refit.par");
    g_assert_cmpfloat_with_epsilon(worst_in(dir, 2, "J0030_w323_pint.tsv", 1), 0, 20e-6);
    assert_close(fold(dir, "J0218_nicer_bary.evt --par J0218.par --skip-keys TZRMJD"), 48.8825,
                 5e-4);
    g_assert_cmpfloat_with_epsilon(worst_in(dir, 3, "J0218_pint_phases.tsv", 1), 0, 1e-4);
}

enum {
    TIMES = 60, /* The rows of phases.tsv for each par file. */
};

#define KERNEL " --ephem de421_2008_2016.bsp"

static double spin_hz(const char *dir, const char *name)
{
    g_autofree char *text = read_file(dir, name, NULL);
    return g_ascii_strtod(strstr(text, "\nF0 ") + 4, NULL);
}

/* The largest difference in seconds from PINT's rows from `first` on. */
static double worst_s(const char *dir, const GPtrArray *pint, size_t first, const char *words,
                      gboolean with_reference)
{
    const char *par = *(char **)pint->pdata[first];
    g_autofree char *line = g_strdup_printf("%s --par %s", words, par);
    fold(dir, line);
    g_autoptr(GPtrArray) ours = read_rows(dir, "phases.csv");
    const size_t column = g_str_has_prefix(words, "events_geo") ? 2 : 3;
    double worst = 0;
    for (size_t i = first; i < first + TIMES; i++) {
        const double want = cell(pint, i, column) - (with_reference ? cell(pint, i, 4) : 0);
        worst =
            larger(worst, fabs(remainder(cell(ours, (size_t)cell(pint, i, 1) - 1, 3) - want, 1)));
    }
    g_test_message("%.3f us for %s", 1e6 * worst / spin_hz(dir, par), line);
    return worst / spin_hz(dir, par);
}

/* PINT used DE421 whatever the par file says. Its tables have seven digits, and ours six. */
static void test_par_files(const char *dir)
{
    g_autoptr(GPtrArray) pint = read_rows(dir, "phases.tsv");
    g_assert_cmpuint(pint->len, ==, 11 * TIMES);
    for (size_t first = 0; first < pint->len; first += TIMES) {
        g_assert_cmpfloat(worst_s(dir, pint, first, "events_bary.fits --skip-keys TZRMJD", FALSE),
                          <, 1e-6);
        g_assert_cmpfloat(
            worst_s(dir, pint, first, "events_geo.fits --skip-keys TZRMJD" KERNEL, FALSE), <, 1e-6);
        g_assert_cmpfloat(
            worst_s(dir, pint, first, "events_geo.fits --skip-keys TZRMJD,EPHEM", FALSE), <, 20e-6);
        g_assert_cmpfloat(worst_s(dir, pint, first, "events_bary.fits --skip-keys EPHEM", TRUE), <,
                          45e-6);
        /* The kernel does not reach the TZRMJD of some files. */
        g_assert_cmpfloat(worst_s(dir, pint, first, "events_geo.fits" KERNEL, TRUE), <, 45e-6);
    }
    quern_fails(2, "is for the ephemeris DE200", dir, "gamma events_geo.fits --par J0437-4715.par");
}

static void test_nicer(const char *dir)
{
    fold(dir, "sgr1830kgfilt.evt --orbit sgr1830.orb --par sgr1830.par");
    g_assert_cmpfloat(worst_in(dir, 3, "spacecraft_phases.tsv", 1), <,
                      20e-6 * spin_hz(dir, "sgr1830.par"));
    quern_fails(2, "has no position of the Earth at MJD 591", dir,
                "gamma sgr1830kgfilt.evt --orbit sgr1830.orb --par sgr1830.par" KERNEL);
}

#define ADD(path, folder, run)                                                                     \
    g_test_add_data_func(path, &(PeersTest){folder, run}, with_peers_files)

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    ADD("/timing-peers/delays", "einstein/gamma", test_delays_and_phases);
    ADD("/timing-peers/par-files", "einstein/timing", test_par_files);
    ADD("/timing-peers/nicer", "einstein/timing", test_nicer);
    return g_test_run();
}
