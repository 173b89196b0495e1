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

static void test_delays_and_phases(const char *dir)
{
    assert_close(fold(dir, J0030 " --par J0030_refit.par"), 7834.056, 0.01);
    g_assert_cmpfloat_with_epsilon(worst_in(dir, 2, "J0030_pint_photons.tsv", 1), 0, 20e-6);
    g_assert_cmpfloat_with_epsilon(worst_in(dir, 3, "J0030_pint_photons.tsv", 2), 0,
                                   20e-6 * J0030_HZ);
    assert_close(fold(dir, J0030 " --par J0030_psrcat.par"), 3081.313, 0.01);
    g_assert_cmpfloat_with_epsilon(worst_in(dir, 3, "J0030_pint_photons.tsv", 3), 0,
                                   20e-6 * J0030_HZ);
    fold(dir, "J0030_w323_raw.fits --ft2 ft2_w323_positions.fits --par J0030_refit.par");
    g_assert_cmpfloat_with_epsilon(worst_in(dir, 2, "J0030_w323_pint.tsv", 1), 0, 20e-6);
    assert_close(fold(dir, "J0218_nicer_bary.evt --par J0218.par"), 48.8825, 5e-4);
    g_assert_cmpfloat_with_epsilon(worst_in(dir, 3, "J0218_pint_phases.tsv", 1), 0, 1e-4);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_data_func("/timing-peers/delays",
                         &(PeersTest){"einstein/gamma", test_delays_and_phases}, with_peers_files);
    return g_test_run();
}
