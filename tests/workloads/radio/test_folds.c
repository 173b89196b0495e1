/* Folds with a derivative or a par file, of lists of candidates, and as .pfd files. */
#include <math.h>

#include "support/signals.h"
#include "workloads/radio/fold/device_fold.h"
#include "workloads/radio/search.h"

enum {
    SAMPLES = 1 << 16,
};

/* A pulsar at DM 80, of 20 Hz at the start and rising, and a steady one of 3.1 Hz at DM 200. */
static const double FDOT = 2e-3;
static const double PDOT = -2e-3 / 400;

static void write_beam(const char *dir)
{
    g_autofree uint8_t *spectra = noisy_spectra(SAMPLES);
    const double length_s = SAMPLES * 1e-3;
    const double z = FDOT * length_s * length_s;
    for (size_t i = 0; i < SAMPLES - 400; i++) {
        const double time = ((double)i + 0.5) / SAMPLES;
        if (is_on(time, 20 * length_s + z / 2, z, 0.1))
            add_pulse(spectra, i, 1, 80, 1);
        if (is_on(time, 3.1 * length_s, 0, 0.04))
            add_pulse(spectra, i, 1, 200, 1);
    }
    write_sigproc(dir, "a.fil", BAND "nbits:i=8 tstart:d=60000 barycentric:i=1", spectra,
                  (size_t)SAMPLES * CHANNELS);
}

static double ideal_snr(double duty)
{
    return 0.1 * sqrt(CHANNELS * SAMPLES * duty * (1 - duty));
}

static const json_t *folded(const Quern *quern, size_t rank)
{
    assert_status(quern, 0);
    return json_object_get(json_array_get(json_object_get(quern->json, "candidates"), rank),
                           "folded");
}

static void assert_is_binary(const json_t *best)
{
    g_assert_cmpfloat_with_epsilon(get_number(best, "period_s"), 0.05, 3e-6);
    assert_close(get_number(best, "pdot"), PDOT, 0.02);
    g_assert_cmpfloat_with_epsilon(get_number(best, "dm"), 80, 0.4);
    assert_close(get_number(best, "snr"), ideal_snr(0.1), 0.13);
}

static void test_derivative(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    write_beam(dir);
    g_autoptr(Quern) right =
        quern_run(dir, "fold a.fil --dm 80 --period 0.05 --pdot %g --json", PDOT);
    assert_close(get_number(right->json, "snr"), ideal_snr(0.1), 0.08);
    g_autoptr(Quern) off =
        quern_run(dir, "fold a.fil --dm 86 --period 0.05001 --pdot %g --json", 0.8 * PDOT);
    g_assert_cmpfloat(get_number(off->json, "snr"), <, ideal_snr(0.1) / 1.5);
    assert_is_binary(json_object_get(off->json, "best"));
    quern_fails(2, "would change a period", dir, "fold a.fil --dm 80 --period 0.05 --pdot 0.1");
}

/* The pulses are made with a circular orbit's own formula. The reference is a pulse's start. */
static void test_par_file(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    g_autofree uint8_t *spectra = noisy_spectra(SAMPLES);
    for (int turn = 1; turn < 600; turn++) {
        const double emitted_s = turn / 10.0;
        add_pulse(spectra,
                  (size_t)round(1e3 * (emitted_s + 0.05 * sin(2 * G_PI * emitted_s / 86.4))), 4, 50,
                  2);
    }
    write_sigproc(dir, "a.fil", BAND "nbits:i=8 tstart:d=60000 barycentric:i=1", spectra,
                  (size_t)SAMPLES * CHANNELS);
    const char *spin = "F0 10\nPEPOCH 60000\nDM 50\n";
    g_autofree char *par = g_strdup_printf("%sBINARY ELL1\nA1 0.05\nPB 0.001\nTASC %.12f\n", spin,
                                           60000 - 50 / 2.41e-4 / 1500 / 1500 / 86400);
    write_file(dir, "a.par", par, -1);
    write_file(dir, "single.par", spin, -1);
    g_autoptr(Quern) quern = quern_run(dir, "fold a.fil --par a.par --json --plot a.svg");
    assert_status(quern, 0);
    g_assert_cmpfloat(get_number(quern->json, "dm"), ==, 50);
    assert_close(get_number(quern->json, "snr"), 0.2 * sqrt(CHANNELS * 4 * 600), 0.2);
    /* At 1500 MHz the pulse is 92.2 ms late, so at an infinite frequency it fills bins 7.8 to 11.8.
     */
    const json_t *profile = json_object_get(quern->json, "profile");
    const size_t bins = json_array_size(profile);
    g_assert_cmpfloat(json_number_value(json_array_get(profile, bins * 98 / 1000)), >, 20);
    g_autoptr(Quern) single = quern_run(dir, "fold a.fil --par single.par --json");
    g_assert_cmpfloat(get_number(single->json, "snr"), <, get_number(quern->json, "snr") / 2);
    quern_fails(2, "only one of them", dir, "fold a.fil --par a.par --period 1");
}

/* The pulsar is steady at the barycentre, from which Parkes recedes at 1 / 10659 of the speed of
 * light. */
static void test_par_file_at_a_telescope(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    g_autofree uint8_t *spectra = noisy_spectra(SAMPLES);
    for (int turn = 0; turn < 1300; turn++)
        add_pulse(spectra, (size_t)round(turn * 50 * (1 + 1 / 10659.0)), 2, 50, 2);
    write_sigproc(dir, "a.fil", BAND "nbits:i=8 tstart:d=60200.375 telescope_id:i=4", spectra,
                  (size_t)SAMPLES * CHANNELS);
    write_file(dir, "a.par",
               "RAJ 18:07:38\nDECJ -08:47:43.7\nF0 20\nPEPOCH 60000\nDM 50\nTZRMJD "
               "60200.375\nTZRSITE pks\nTZRFRQ 1500\n",
               -1);
    g_autoptr(Quern) quern = quern_run(dir, "fold a.fil --par a.par --bins 25 --json");
    assert_status(quern, 0);
    g_assert_cmpfloat(json_number_value(json_array_get(json_object_get(quern->json, "profile"), 0)),
                      >, 0.75 * 0.2 * sqrt(CHANNELS * 2 * 1300));
}

static void test_list(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    write_beam(dir);
    write_file(dir, "list.csv", "freq,fdot,dm\n7,0,30\n20.07,0.0017,84\n3.1005,0,190\n", -1);
    g_autoptr(Quern) quern =
        quern_run(dir, "fold a.fil --candidates list.csv --json --plots p --pfd");
    g_assert_cmpfloat(get_number(folded(quern, 0), "snr"), <, 7);
    assert_is_binary(folded(quern, 1));
    g_assert_cmpfloat_with_epsilon(get_number(folded(quern, 2), "dm"), 200, 2);
    assert_close(get_number(folded(quern, 2), "snr"), ideal_snr(0.04), 0.15);
    assert_listing(
        dir, "p",
        "period-00.pfd period-00.svg period-01.pfd period-01.svg period-02.pfd period-02.svg");
    g_autofree char *page = read_file(dir, "p/period-01.svg", NULL);
    assert_contains(page, ">Period plane<");
    g_assert_null(strstr(page, ">Search<"));

    g_autoptr(Quern) cramped =
        quern_run(dir, "QUERN_INJECT=corrupt:1 fold a.fil --candidates list.csv --json --vram 6M");
    assert_same_candidates(quern, cramped);
    g_assert_cmpint(get_int(cramped->json, "rollbacks"), ==, 1);
    g_autoptr(Quern) on_host =
        quern_run(dir, "fold a.fil --candidates list.csv --clean none --json");
    assert_is_binary(folded(on_host, 1));

    write_file(dir, "p/period-07.pfd", "another program's", -1);
    quern_do(dir, "fold a.fil --candidates list.csv --top 1 --plots p");
    assert_listing(dir, "p", "period-00.svg period-07.pfd");
}

static void test_bad_lists(void)
{
    static const char *const rows[][2] = {
        {"freq,snr\n3,9\n", "needs the columns dm and either"},

        {"period,dm\n0,5\n", "its frequency is inf"},
        {"period,dm\n1,-5\n", "its DM is -5"},
        {"period,dm\n100,5\n", "is longer than"},
        {"period,dm\n1,90000\n", "to cross the band"},
        {"period,dm,barycentric\n1,5,0\n2,5,1\n", "both barycentric and"}};
    g_autoptr(Scratch) dir = scratch_new();
    write_beam(dir);
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        write_file(dir, "list.csv", rows[i][0], -1);
        quern_fails(2, rows[i][1], dir, "fold a.fil --candidates list.csv");
    }
    quern_fails(2, "would overwrite", dir, "fold a.fil --candidates list.csv -o list.csv");
}

/* A search's own folds are those of its table. */
static void test_searches_fold(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    write_beam(dir);
    g_autoptr(Quern) fourier =
        quern_run(dir, "fourier a.fil --dm 78:82:2 --zmax 100 --fold 1 --json -o a.csv");
    assert_is_binary(folded(fourier, 0));
    g_autoptr(Quern) again = quern_run(dir, "fold a.fil --candidates a.csv --top 1 --json");
    assert_is_binary(folded(again, 0));
    g_autoptr(Quern) ffa =
        quern_run(dir, "ffa a.fil --dm 190 --pmin 0.3 --pmax 0.34 --fold 1 --json");
    g_assert_cmpfloat_with_epsilon(get_number(folded(ffa, 0), "dm"), 200, 2);
}

/* The baseline swings by ten times the noise, far more slowly than the pulsar turns. */
static void test_red_series(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autofree float *series = g_new(float, SAMPLES);
    for (size_t i = 0; i < SAMPLES; i++)
        series[i] = (float)(normal_deviate(random) + 10 * sin((double)i / 9000) +
                            0.4 * is_on((double)i / SAMPLES, 23.7e-3 * SAMPLES, 0, 0.1));
    write_series(dir, "a", series, SAMPLES, 1e-3, 10);
    write_file(dir, "list.csv", "freq,dm\n23.702,10\n", -1);
    g_autoptr(Quern) quern = quern_run(dir, "fold a.dat --candidates list.csv --json");
    assert_close(get_number(folded(quern, 0), "snr"), 0.4 * sqrt(SAMPLES * 0.09), 0.15);
    assert_close(get_number(folded(quern, 0), "period_s"), 1 / 23.7, 4e-5);
}

/* Reads the file as prepfold's readers do, and takes the subbands' delays off. */
static void test_pfd(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    write_beam(dir);
    quern_do(dir, "fold a.fil --dm 80 --period 0.05 --pdot %g -o a.pfd", PDOT);
    gsize size = 0;
    g_autofree char *file = read_file(dir, "a.pfd", &size);
    int32_t counts[12];
    memcpy(counts, file, sizeof counts);
    const size_t bands = counts[3];
    const size_t bins = counts[5];
    size_t at = sizeof counts;
    for (int i = 0; i < 4; i++)
        at += 4 + (uint8_t)file[at];
    g_autofree double *values = g_memdup2(file + at + 32, size - at - 32);
    const double *profiles = values + 9 + 12 + 7 + counts[0] + counts[1] + counts[2];
    g_assert_cmpuint(size - at - 32, ==,
                     sizeof(double) * (profiles - values + counts[4] * bands * (bins + 7)));
    g_assert_true(values[6] == 1190 && values[7] == 10 && values[8] == 80 && values[14] == 0.05 &&
                  values[18] == 20);
    assert_close(values[19], FDOT, 1e-9);
    g_autofree double *profile = g_new0(double, bins);
    for (size_t row = 0; row < counts[4] * bands; row++) {
        const size_t top = CHANNELS - (row % bands + 1) * CHANNELS / bands;
        const double delay =
            80 / 2.41e-4 * (pow(1500 - 10.0 * (double)top, -2) - pow(1500, -2)) * 20 * (double)bins;
        for (size_t bin = 0; bin < bins; bin++)
            profile[bin] += profiles[row * bins + (bin + (size_t)round(delay)) % bins];
    }
    assert_close(profile[2], 0.9 * CHANNELS * SAMPLES / (double)bins, 0.15);

    /* With one sample in a bin, the readers take 0.654 of the stated variance as the true one. */
    const double *statistics = profiles + counts[4] * bands * bins;
    double variance = 0;
    for (size_t row = 0; row < counts[4] * bands; row++)
        variance += statistics[7 * row + 5];
    g_assert_cmpuint(bins, ==, 50);
    assert_close(0.654 * variance, 100.0 * CHANNELS * SAMPLES / (double)bins, 0.05);
}

/* The host cleans and folds the same data in its own way. It is small enough for Oclgrind. */
static void test_kernel(void)
{
    g_autoptr(Rig) rig = rig_new();
    QnSearch search = qn_search_new();
    search.observation->cleaning.is_auto = TRUE;
    g_assert_true(qn_observation_add(search.observation, qn_synthetic_filterbank(1500, 3), NULL) &&
                  qn_search_settle(&search, &rig->rt,
                                   (QnDmRequest){TRUE, FALSE, 1, 1, .tolerance = 1.1}, NULL));
    QnCube shape = qn_cube_shape(search.observation, 0, (QnRotation){431.7, 90, NULL}, 7);
    g_autoptr(QnCube) want = qn_cube_new(shape);
    g_autoptr(GPtrArray) cubes = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(cubes, qn_cube_new(shape));
    g_autoptr(GError) error = NULL;
    QnDeviceFold *fold = qn_device_fold_new(rig->stream, cubes, &error);
    g_assert_true(fold && qn_device_fold_run(fold, &error) &&
                  qn_cubes_add_piece(&want, 1, 0, &error));
    const QnCube *got = cubes->pdata[0];
    assert_close(got->values[0], want->values[0], 0.01);
    for (size_t i = 1; i < want->size; i++)
        g_assert_cmpfloat_with_epsilon(got->values[i], want->values[i], 1e-3);
    qn_device_fold_free(fold);
    qn_search_clear(&search);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/folds/derivative", test_derivative);
    g_test_add_func("/folds/par-file", test_par_file);
    g_test_add_func("/folds/par-file-at-a-telescope", test_par_file_at_a_telescope);
    g_test_add_func("/folds/list", test_list);
    g_test_add_func("/folds/bad-lists", test_bad_lists);
    g_test_add_func("/folds/searches-fold", test_searches_fold);
    g_test_add_func("/folds/red-series", test_red_series);
    g_test_add_func("/folds/pfd", test_pfd);
    g_test_add_func("/folds/kernel", test_kernel);
    return g_test_run();
}
