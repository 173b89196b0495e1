/* `quern gamma` on Fermi's and NICER's photons, against PINT. Without the peers' files in
 * $QUERN_TEST_DATA/einstein, it is skipped. `-m slow` widens the blind searches. */
#include <math.h>

#include "support/scans.h"
#include "workloads/gamma/gamma.h"

#define J0030 "J0030_geo.fits --weights PSRJ0030+0451"
#define REFIT_PLACE " --ra 0.13289414490rad --dec 0.08484125634rad"

static const double J0030_HZ = 205.530699089974;

static double fold(const char *dir, const char *words, size_t harmonics)
{
    g_autoptr(Quern) quern = quern_run(dir, "gamma %s --json -o phases.csv", words);
    assert_status(quern, 0);
    return harmonics ? json_number_value(
                           json_array_get(json_object_get(quern->json, "z2"), harmonics - 1))
                     : get_number(quern->json, "h");
}

static void test_folds(const char *dir)
{
    static const struct {
        const char *words;
        size_t harmonics; /* Of Z2, or 0 for H. */
        double value, tolerance;
    } rows[] = {
        {J0030 " --par J0030_refit.par", 1, 1371.639, 0.01},
        {J0030 " --par J0030_refit.par", 2, 2414.476, 0.01},
        {J0030 " --par J0030_refit.par", 5, 4626.135, 0.01},
        {"J0030_geo.fits --par J0030_refit.par", 0, 6796.955, 0.01},
        {J0030 " --par J0030_psrcat.par --skip-keys PMRA,pmdec", 0, 2908.104, 0.01},
        {"J0030_orbit_added.fits --weights WEIGHT --par J0030_orbit_added.par", 0, 7834.057, 5e-4},
        {"J0030_orbit_added.fits --weights WEIGHT --par J0030_refit.par", 0, 2.011, 5e-4},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        const double value = fold(dir, rows[i].words, rows[i].harmonics);
        g_test_message("%.3f for %.3f", value, rows[i].value);
        assert_close(value, rows[i].value, rows[i].tolerance);
    }
}

/* The table's S is the sum over the pairs of PINT's phases. */
static void test_semicoherent(const char *dir)
{
    g_autoptr(Rig) rig = rig_new();
    g_autoptr(QnJob) job =
        prepared_job(rig, &qn_gamma_workload, dir, J0030 REFIT_PLACE " --freq 205 --epoch 55950");
    const QnGammaParams *params = job->params;
    g_autoptr(GPtrArray) rows = read_rows(dir, "J0030_statistics.tsv");
    for (size_t longer = 0; longer < 2; longer++) {
        QnModel model = params->grid.centre;
        g_autoptr(QnPhotonPairs) pairs =
            qn_photon_pairs_new(&params->exposure, &model, longer ? 0x1p22 : 0x1p19, FALSE);
        g_assert_cmpuint(pairs->count, ==, longer ? 475662 : 62295);
        for (size_t i = 0; i < rows->len; i++) {
            model.of[QN_FREQ] = cell(rows, i, 0);
            model.of[QN_F1DOT] = cell(rows, i, 1);
            g_assert_cmpfloat_with_epsilon(qn_semicoherent(pairs, &model, NULL),
                                           cell(rows, i, 4 + longer), 0.05);
        }
    }
}

static Quern *search(const char *dir, const char *words)
{
    Quern *quern = quern_run(dir, "gamma %s --json --candidates %d", words, g_test_slow() ? 10 : 2);
    assert_status(quern, 0);
    g_test_message("H = %.1f at %.15g Hz, and then %.1f", candidate_value(quern->json, 0, "h"),
                   candidate_value(quern->json, 0, "freq"), candidate_value(quern->json, 1, "h"));
    g_assert_cmpfloat(candidate_value(quern->json, 0, "h"), >=, 7700);
    g_assert_cmpfloat_with_epsilon(candidate_value(quern->json, 0, "freq"), J0030_HZ, 2e-10);
    return quern;
}

#define OFF_PLACE " --ra 0.13291rad --dec 0.08483rad --radius 6arcsec --epoch 55950"

static void test_blind(const char *dir)
{
    g_autoptr(Quern) quern = search(dir, J0030 OFF_PLACE " --freq 192:224 --par-out best.par");
    g_assert_cmpfloat_with_epsilon(candidate_value(quern->json, 0, "f1dot"), -4.2938e-16, 2e-18);
    for (size_t rank = 1; !isnan(candidate_value(quern->json, rank, "h")); rank++) {
        g_assert_cmpfloat(candidate_value(quern->json, rank, "freq"), >, 192.001);
        g_assert_cmpfloat(candidate_value(quern->json, rank, "h"), <, 100);
    }
    assert_close(fold(dir, J0030 " --par best.par", 0), candidate_value(quern->json, 0, "h"), 1e-5);
}

static void test_harmonic(const char *dir)
{
    g_autoptr(Quern) quern = search(dir, g_test_slow() ? J0030 OFF_PLACE " --freq 384:416"
                                                       : J0030 OFF_PLACE " --freq 411:412");
    g_assert_cmpfloat(candidate_value(quern->json, 0, "found_at_harmonic"), ==, 2);
}

static void test_from_afar(const char *dir)
{
    g_autoptr(Quern) quern = search(dir, J0030 " --ra 00:30:33 --dec +04:50:30 --radius 2arcmin "
                                               "--epoch 55950 --freq 205.53:205.531");
    g_assert_cmpfloat_with_epsilon(candidate_value(quern->json, 0, "ra"),
                                   0.13289414490 * 180 / G_PI, 2e-4);
    g_assert_cmpfloat_with_epsilon(candidate_value(quern->json, 0, "dec"),
                                   0.08484125634 * 180 / G_PI, 2e-4);
}

static void test_orbit(const char *dir)
{
    g_autoptr(Quern) quern = search(
        dir, "J0030_orbit_added.fits --weights WEIGHT --epoch 55950 --freq 205.53:205.531 --pb "
             "0.11529997:0.11530005 --a1 0.0615:0.063 --tasc 55950.0369:55950.0372");
    g_assert_cmpfloat_with_epsilon(candidate_value(quern->json, 0, "pb"), 0.1153, 2e-10);
    g_assert_cmpfloat_with_epsilon(candidate_value(quern->json, 0, "a1"), 0.0625, 2e-5);
    g_assert_cmpfloat_with_epsilon(candidate_value(quern->json, 0, "tasc"), 55950.0371, 1e-5);
}

/* A real NICER pulsar, whose frequency is that of Stingray's peak; a made-up one; and noise. The
 * gaps between the snapshots once passed for a slower pulsar in each. */
static void test_snapshots(const char *dir)
{
    g_autoptr(Quern) real = quern_run(dir, "gamma ngc300nicer_bary.evt --freq 0.01:1 --json");
    g_assert_cmpfloat_with_epsilon(candidate_value(real->json, 0, "freq"), 0.0503, 5e-5);
    g_assert_cmpfloat(candidate_value(real->json, 1, "log10_false_alarms"), >, -2);
    g_autoptr(Quern) made = quern_run(dir, "gamma snapshots_0.05Hz.fits --freq 0.045:0.055 --json");
    g_assert_cmpfloat_with_epsilon(candidate_value(made->json, 0, "freq"), 0.05,
                                   fmin(2 * candidate_value(made->json, 0, "freq_error"), 5e-4));
    g_autoptr(Quern) noise = quern_run(dir, "gamma snapshots_noise.fits --freq 0.03:1");
    assert_contains(noise->err, "it is not significant");
}

/* J0030's photons, moved onto the spin histories of young pulsars. */
static void test_young_pulsars(const char *dir)
{
    g_autoptr(Quern) held =
        quern_run(dir, "gamma young_j0007.fits --weights W --ra 00:30:27.43 --dec +04:51:39.7 "
                       "--freq 2.8:3.6 --f1dot -3.8e-12:-3.4e-12");
    assert_contains(held->err, ": 3.1655");
    assert_contains(held->err, "at 00:30:27.430 +04:51:39.70; it is significant");
    g_autoptr(Quern) faint = quern_run(
        dir, "gamma young_bary.fits --weights W --freq 11:11.5 --f1dot -1.7e-12:-1.3e-12 --json");
    g_assert_cmpfloat_with_epsilon(candidate_value(faint->json, 0, "freq"), 11.19, 3e-6);
    g_assert_true(json_is_true(json_object_get(faint->json, "significant")));
    g_assert_cmpfloat(candidate_value(faint->json, 1, "log10_false_alarms"), >, -2);
}

/* The window is longer than these photons' span, so S is far from normal. */
static void test_short_file(const char *dir)
{
    g_autoptr(Quern) quern = quern_run(dir, "gamma J0218_nicer_bary.evt --freq 100:101");
    assert_contains(quern->err, "it is not significant");
}

#define ADD_FAULT(path, run)                                                                       \
    g_test_add_data_func(path, &(PeersTest){"../faults/einstein", run}, with_peers_files)
#define ADD(path, run)                                                                             \
    g_test_add_data_func(path, &(PeersTest){"einstein/gamma", run}, with_peers_files)

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    ADD("/gamma-peers/folds", test_folds);
    ADD("/gamma-peers/semicoherent", test_semicoherent);
    ADD("/gamma-peers/blind", test_blind);
    ADD("/gamma-peers/harmonic", test_harmonic);
    ADD("/gamma-peers/from-afar", test_from_afar);
    ADD("/gamma-peers/orbit", test_orbit);
    ADD("/gamma-peers/short-file", test_short_file);
    ADD_FAULT("/gamma-peers/snapshots", test_snapshots);
    ADD_FAULT("/gamma-peers/young", test_young_pulsars);
    return g_test_run();
}
