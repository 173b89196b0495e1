/* `quern bursts` on real bursts, and on pulses made here. */
#include <complex.h>
#include <math.h>

#include "search/top.h"
#include "support/signals.h"

/* The rank of the first candidate within `reach` of that sample. */
static size_t rank_near(const Quern *quern, double sample, double reach)
{
    size_t rank = 0;
    while (fabs(candidate_value(quern->json, rank, "sample") - sample) > reach)
        rank++;
    g_assert_false(isnan(candidate_value(quern->json, rank, "sample")));
    return rank;
}

static void assert_same_detections(const Quern *quern, const Quern *other)
{
    assert_same_candidates(quern, other);
    g_assert_cmpint(get_int(quern->json, "dropped"), ==, get_int(other->json, "dropped"));
}

/* Heimdall's figures. */
static void test_real_burst(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    for (int i = 0; i < 2; i++) {
        g_autofree char *path =
            peers_file(i ? "pulses/FRB180417_3rows.fits" : "pulses/FRB180417.fil");
        if (!path)
            return;
        g_autoptr(Quern) quern = quern_run(dir, "bursts %s --dm 0:520 --json", path);
        assert_status(quern, 0);
        g_assert_cmpfloat(fabs(candidate_value(quern->json, 0, "dm") - 475), <=, 3);
        g_assert_cmpfloat(fabs(candidate_value(quern->json, 0, "sample") - 1602), <=, 2);
        assert_close(candidate_value(quern->json, 0, "snr"), 16.81, 0.1);
        g_assert_false(candidate_value(quern->json, 1, "snr") > 8);
    }
}

/* PRESTO's strongest, and one in the samples that it skips. */
static void test_real_pulses(void)
{
    g_autofree char *path = peers_file("pulses/GBT_J1807-0847.dat");
    if (!path)
        return;
    g_autoptr(Scratch) dir = scratch_new();
    g_autoptr(Quern) quern = quern_run(dir, "bursts %s --json", path);
    g_assert_cmpuint(rank_near(quern, 121349, 20), <, 5);
    rank_near(quern, 121349 + 9 * 999.23, 40);
}

static void test_synthetic_pulses(void)
{
    const size_t samples = 70000;
    g_autoptr(Scratch) dir = scratch_new();
    g_autofree uint8_t *spectra = noisy_spectra(samples);
    const double pulses[][4] = {
        /* Start, width, DM, amplitude. */
        {0, 2, 100, 20},
        {16380, 8, 250, 12},
        {40000, 2, 0, 150},
        {39950, 2, 200, 20},
        {(double)samples - 2 - (double)delay_of(50, CHANNELS - 1), 2, 50, 20}};
    for (size_t i = 0; i < G_N_ELEMENTS(pulses); i++)
        add_pulse(spectra, (size_t)pulses[i][0], (size_t)pulses[i][1], pulses[i][2],
                  (int)pulses[i][3]);
    write_sigproc(dir, "a.fil", BAND "nbits:i=8", spectra, samples * CHANNELS);
    const char *command = "bursts a.fil --dm 0:250:12.5 --snr 7 --clean none --json";
    g_autoptr(Quern) quern = quern_run(dir, "%s -o a.singlepulse --plot a.svg", command);
    assert_status(quern, 0);
    for (size_t i = 0; i < G_N_ELEMENTS(pulses); i++) {
        const size_t rank = rank_near(quern, pulses[i][0] + pulses[i][1] / 2, 0);
        const double snr = pulses[i][3] / 10 * sqrt(CHANNELS * pulses[i][1]);
        g_assert_cmpfloat(candidate_value(quern->json, rank, "dm"), ==, pulses[i][2]);
        g_assert_cmpfloat(candidate_value(quern->json, rank, "width"), ==, pulses[i][1]);
        g_assert_cmpfloat(fabs(candidate_value(quern->json, rank, "snr") - snr), <, 3 + 0.04 * snr);
    }
    g_assert_true(isnan(candidate_value(quern->json, G_N_ELEMENTS(pulses), "snr")));
    g_autofree char *table = read_file(dir, "a.singlepulse", NULL);
    assert_contains(table, "Downfact\n 100.00 ");
    assert_contains(table, "     16.384000      16384       8\n");
    g_autofree char *plot = read_file(dir, "a.svg", NULL);
    assert_contains(plot, "burst at 40.001 s, DM 0");

    g_autoptr(Quern) streamed =
        quern_run(dir, "QUERN_INJECT=corrupt:9 %s -o a.cand --vram 1600K", command);
    assert_same_detections(quern, streamed);
    g_assert_cmpint(get_int(streamed->json, "rollbacks"), ==, 1);
    g_autofree char *heimdall = read_file(dir, "a.cand", NULL);
    assert_contains(heimdall, "\t16384\t16.384\t3\t20\t250\t");
    g_autoptr(Quern) failing = quern_run(dir, "QUERN_INJECT=corrupt:always %s", command);
    assert_status(failing, 4);
}

/* After padding, a spike of each size, and then an ordinary pulse in the same block. */
static void test_huge_spikes(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    float series[13000];
    for (int power = 3; power <= 9; power += 2) {
        for (size_t i = 0; i < G_N_ELEMENTS(series); i++)
            series[i] =
                (float)(i < 4096 ? 0
                                 : normal_deviate(random) + (i / 256 == 25 ? pow(10, power) : 0) +
                                       30 * (i == 5000));
        write_series(dir, "a", series, G_N_ELEMENTS(series), 1e-3, 0);
        g_autoptr(Quern) quern = quern_run(dir, "bursts a.dat --snr 10 --json");
        assert_status(quern, 0);
        g_assert_cmpfloat(candidate_value(quern->json, 0, "sample"), ==, 6400 + 128);
        g_assert_cmpfloat(candidate_value(quern->json, 1, "sample"), ==, 5000);
        assert_close(candidate_value(quern->json, 1, "snr"), 30, 0.15);
        g_assert_true(isnan(candidate_value(quern->json, 2, "snr")));
    }
}

enum {
    VOLTAGES = 200000,
    ARRIVAL = 65534, /* At the top of the band. */
    SPAN = 2048,     /* Of the samples about it that hold the pulse. */
};

/* Adds to `parts` a pulse of four samples after DM 40, by a direct Fourier sum over a band of 2.5
 * MHz at 1420 MHz. The plasma advances a wave of frequency f by K DM / f turns. */
static void disperse(float *parts, const double complex *pulse, int sideband)
{
    const double constant = 40 / 2.41e-4 * 1e6;
    double complex spectrum[SPAN] = {0};
    for (int k = 0; k < SPAN; k++) {
        const double offset = (k - SPAN / 2.0) / SPAN;
        const double mhz = 1420 + 2.5 * offset;
        const double turns =
            constant * (1 / mhz - 1 / 1421.25 + (mhz - 1421.25) / (1421.25 * 1421.25));
        for (int t = 0; t < 4; t++)
            spectrum[k] += pulse[t] * cexp(2 * G_PI * I * (turns - offset * t)) / SPAN;
    }
    for (int t = -SPAN / 4; t < SPAN * 3 / 4; t++) {
        double complex sum = 0;
        for (int k = 0; k < SPAN; k++)
            sum += spectrum[k] * cexp(2 * G_PI * I * t * (k - SPAN / 2.0) / SPAN);
        parts[2 * (size_t)(ARRIVAL + t)] += (float)creal(sum);
        parts[2 * (size_t)(ARRIVAL + t) + 1] += (float)(sideband * cimag(sum));
    }
}

static void test_coherent(const void *lower)
{
    const double complex pulse[] = {250, 250 * I, 150 + 200 * I, -250};
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    g_autofree float *parts = g_new(float, 2 * (size_t)VOLTAGES);
    for (size_t i = 0; i < 2 * (size_t)VOLTAGES; i++)
        parts[i] = (float)(normal_deviate(random) * sqrt(0.5));
    disperse(parts, pulse, lower ? -1 : 1);
    g_autoptr(Scratch) dir = scratch_new();
    write_dada(dir, "a.dada",
               lower ? "FREQ 1420\nBW -2.5\nTSAMP 0.4\nNBIT 32\nNDIM 2\nNPOL 1\n"
                     : "FREQ 1420\nBW 2.5\nTSAMP 0.4\nNBIT 32\nNDIM 2\nNPOL 1\n",
               parts, 2 * sizeof(float) * VOLTAGES);
    double energy = 0;
    for (int t = 0; t < 4; t++)
        energy += creal(pulse[t] * conj(pulse[t]));
    const char *command = "bursts a.dada --dm 39:41:0.25 --snr 7 --json";
    g_autoptr(Quern) quern = quern_run(dir, "%s --plot a.svg", command);
    assert_status(quern, 0);
    g_assert_cmpfloat(candidate_value(quern->json, 0, "dm"), ==, 40);
    g_assert_cmpfloat(candidate_value(quern->json, 0, "sample"), ==, ARRIVAL + 2);
    g_test_message("S/N %.0f of %.0f", candidate_value(quern->json, 0, "snr"), energy / 2);
    assert_close(candidate_value(quern->json, 0, "snr"), energy / 2, 0.02);
    if (lower)
        return;
    g_autoptr(Quern) streamed = quern_run(dir, "%s --vram 7M", command);
    assert_same_detections(quern, streamed);
}

/* Of the power of noise, S/N 6 is reached once in a thousand samples. */
static void test_one_bit_noise_is_quiet(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(4);
    uint8_t bits[VOLTAGES / 4];
    for (size_t i = 0; i < sizeof bits; i++)
        bits[i] = (uint8_t)g_rand_int(random);
    g_autoptr(Scratch) dir = scratch_new();
    write_dada(dir, "a.dada", "FREQ 1420\nBW 2.5\nTSAMP 0.4\nNBIT 1\nNDIM 2\nNPOL 1\n", bits,
               sizeof bits);
    g_autoptr(Quern) quern = quern_run(dir, "bursts a.dada --dm 39:41:0.25 --snr 4.5 --json");
    assert_status(quern, 0);
    const size_t count = json_array_size(json_object_get(quern->json, "candidates"));
    g_assert_cmpuint(count, >=, 3);
    g_assert_cmpuint(count, <=, 100); /* If all DMs and widths were independent, 60. */
}

/* The voltages have the gain `faded` from each even edge to the next. */
static void assert_fades_are_quiet(double faded, const size_t *edges)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(5);
    g_autofree float *parts = g_new0(float, 2 * (size_t)VOLTAGES);
    for (size_t i = 0, passed = 0; i < 2 * (size_t)VOLTAGES; i++) {
        passed += i / 2 == edges[passed] ? 1 : 0;
        parts[i] = (float)((passed % 2 ? faded : 1) * 50 * normal_deviate(random));
    }
    g_autoptr(Scratch) dir = scratch_new();
    write_dada(dir, "a.dada", "FREQ 1420\nBW 2.5\nTSAMP 0.4\nNBIT 32\nNDIM 2\nNPOL 1\n", parts,
               2 * sizeof(float) * VOLTAGES);
    g_autoptr(Quern) quern = quern_run(dir, "bursts a.dada --dm 0:41:20.5 --snr 7 --json");
    assert_status(quern, 0);
    g_assert_cmpint(get_int(quern->json, "rollbacks"), ==, 0);
    g_assert_true(isnan(candidate_value(quern->json, 0, "snr")));
}

static void test_dropouts(void)
{
    assert_fades_are_quiet(0, (const size_t[]){30000, 45000, 65000, SIZE_MAX});
    assert_fades_are_quiet(0.5, (const size_t[]){37000, 66000, SIZE_MAX});
}

static void test_top_list(void)
{
    QnDetection offered[500];
    for (uint32_t i = 0; i < G_N_ELEMENTS(offered); i++)
        offered[i] = (QnDetection){
            (float)g_test_rand_int_range(1, 20) + (i % 2 ? 100.0F : 0), 0, i, i % 7, i % 2, 0};
    g_autoptr(QnTop) top = qn_top_new(2, 40);
    for (size_t i = 0; i < G_N_ELEMENTS(offered); i++)
        qn_top_offer(top, &offered[i]);
    qsort(offered, G_N_ELEMENTS(offered), sizeof *offered, qn_detection_compare);
    g_autoptr(GArray) list = qn_top_list(top);
    g_assert_cmpuint(qn_top_dropped(top), ==, 460);
    g_assert_cmpuint(list->len, ==, 40);
    g_assert_cmpmem(list->data, 20 * sizeof *offered, offered, 20 * sizeof *offered);
    g_assert_cmpmem(list->data + 20 * sizeof *offered, 20 * sizeof *offered, offered + 250,
                    20 * sizeof *offered);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/bursts/top-list", test_top_list);
    g_test_add_data_func("/bursts/upper-sideband", NULL, test_coherent);
    g_test_add_data_func("/bursts/lower-sideband", "", test_coherent);
    g_test_add_func("/bursts/one-bit-noise", test_one_bit_noise_is_quiet);
    g_test_add_func("/bursts/dropouts", test_dropouts);
    g_test_add_func("/bursts/real-burst", test_real_burst);
    g_test_add_func("/bursts/real-pulses", test_real_pulses);
    g_test_add_func("/bursts/made-pulses", test_synthetic_pulses);
    g_test_add_func("/bursts/huge-spike", test_huge_spikes);
    return g_test_run();
}
