/* `quern ffa` flags the mains and drops what is zapped, and leaves pulsars alone. */
#include <math.h>

#include "support/signals.h"

enum {
    SAMPLES = 1 << 15, /* Of a millisecond each. */
};

typedef struct {
    double hz, duty, snr;
    double wander_hz;
} Train;

static const Train PULSAR = {1 / 0.7137, 0.03, 13, 0};
#define RANGE "--pmin 0.3 --pmax 1"

static double train_at(const Train *train, size_t sample)
{
    const double time_s = (double)sample * 1e-3;
    const double turns = train->hz * time_s + train->wander_hz * 5 * sin(time_s / 5) + 0.6;
    return train->snr > 0 && fmod(turns, 1) < train->duty
               ? train->snr / sqrt(SAMPLES * train->duty * (1 - train->duty))
               : 0;
}

static Scratch *write_trains(Train one, Train other)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(10);
    g_autofree float *series = g_new(float, SAMPLES);
    for (size_t i = 0; i < SAMPLES; i++)
        series[i] = (float)(normal_deviate(random) + train_at(&one, i) + train_at(&other, i));
    Scratch *dir = scratch_new();
    write_series(dir, "a", series, SAMPLES, 1e-3, 50);
    return dir;
}

/* Returns the number of flagged rows. They must come last, and harmonics must name their own. */
static size_t count_flagged(const Quern *quern, double mains_hz)
{
    assert_status(quern, 0);
    const json_t *list = json_object_get(quern->json, "candidates");
    size_t flagged = 0;
    for (size_t rank = 0; rank < json_array_size(list); rank++) {
        const double hz = candidate_value(quern->json, rank, "mains_hz");
        const json_t *harmonic = json_object_get(json_array_get(list, rank), "harmonic");
        if (flagged > 0 || !isnan(hz)) {
            assert_close(hz, mains_hz, 2e-3);
            flagged++;
        }
        if (harmonic)
            assert_close(candidate_value(quern->json, (size_t)get_int(harmonic, "of"), "period_s") /
                             candidate_value(quern->json, rank, "period_s"),
                         get_number(harmonic, "numerator") / get_number(harmonic, "denominator"),
                         0.03);
    }
    return flagged;
}

/* The first row is the pulsar, and no other row is bright, unflagged and no harmonic. */
static void assert_only_pulsar(const Quern *quern, const Train *pulsar)
{
    assert_close(candidate_value(quern->json, 0, "period_s"), 1 / pulsar->hz, 1e-3);
    const json_t *list = json_object_get(quern->json, "candidates");
    g_assert_true(isnan(candidate_value(quern->json, 0, "mains_hz")));
    for (size_t rank = 1; rank < json_array_size(list); rank++)
        g_assert_true(candidate_value(quern->json, rank, "snr") < 8 ||
                      candidate_value(quern->json, rank, "mains_hz") > 0 ||
                      json_object_get(json_array_get(list, rank), "harmonic"));
}

static void test_fractions(void)
{
    /* The last are rectified, and so have only the even harmonics of 50.1 Hz. */
    const Train mains[] = {{50.02, 0.25, 100, 0}, {59.96, 0.4, 130, 0.03}, {100.2, 0.3, 150, 0}};
    for (size_t i = 0; i < G_N_ELEMENTS(mains); i++) {
        const double hz = i < 2 ? mains[i].hz : mains[i].hz / 2;
        g_autoptr(Scratch) dir = write_trains(PULSAR, mains[i]);
        g_autoptr(Quern) quern = quern_run(dir, "ffa a.dat " RANGE " --json -o a.csv --plot a.svg");
        g_assert_cmpuint(count_flagged(quern, hz), >, 20);
        assert_only_pulsar(quern, &PULSAR);
        g_autofree char *table = read_file(dir, "a.csv", NULL);
        assert_contains(table, ",bins,mains_hz,");
        g_autofree char *plot = read_file(dir, "a.svg", NULL);
        assert_contains(plot, "A period of 0.71");
        g_autoptr(Quern) zapped = quern_run(dir, "ffa a.dat " RANGE " --json --zap %g", hz + 0.02);
        g_assert_cmpuint(count_flagged(zapped, hz), ==, 0);
        assert_only_pulsar(zapped, &PULSAR);
    }
}

/* The mains' own frequency is searched, or only its harmonics are. */
static void test_line_and_harmonics(void)
{
    const Train pulsar = {1 / 0.00737, 0.15, 14, 0};
    g_autoptr(Scratch) dir = write_trains(pulsar, (Train){49.93, 0.06, 60, 0});
    for (int i = 0; i < 2; i++) {
        g_autoptr(Quern) quern =
            quern_run(dir, "ffa a.dat --pmin 0.005 --pmax %s --json", i ? "0.015" : "0.05");
        g_assert_cmpuint(count_flagged(quern, 49.93), >=, 3);
        assert_only_pulsar(quern, &pulsar);
    }
}

static void test_nothing_else(void)
{
    g_autoptr(Scratch) dir = write_trains((Train){0}, (Train){50.02, 0.25, 100, 0});
    g_autoptr(Quern) quern = quern_run(dir, "ffa a.dat " RANGE " --snr 8");
    assert_status(quern, 0);
    assert_contains(quern->err, "no period was found, apart from ");
}

/* Each of these pulsars lies exactly at a fraction of 50 or 60 Hz, and so do its harmonics. */
static void test_pulsars_at_fractions(void)
{
    const Train pulsars[] = {{50.0 / 36, 0.006, 20, 0},
                             {50.0 / 36, 0.006, 300, 0},
                             {2, 0.005, 1000, 0},
                             {10, 0.03, 60, 0}};
    for (size_t i = 0; i < G_N_ELEMENTS(pulsars); i++) {
        g_autoptr(Scratch) dir = write_trains(pulsars[i], (Train){0});
        g_autoptr(Quern) quern = quern_run(dir, "ffa a.dat " RANGE " --json");
        g_assert_cmpuint(count_flagged(quern, 0), ==, 0);
        g_assert_cmpfloat(candidate_value(quern->json, 0, "snr"), >, 12);
        g_autoptr(Quern) zapped = quern_run(dir, "ffa a.dat " RANGE " --json --zap 50,60");
        assert_same_candidates(quern, zapped);
    }
}

/* A narrow pulsar takes the place of a tooth, and only its DM tells it from the mains. */
static void test_dispersed_pulsar_on_the_comb(void)
{
    g_autofree uint8_t *spectra = noisy_spectra(SAMPLES);
    for (size_t turn = 0; turn < 1600; turn++)
        add_pulse(spectra, (size_t)((double)turn * 1000 / 50.02), 5, 0, 2);
    for (size_t turn = 0; turn < 44; turn++)
        add_pulse(spectra, (size_t)((double)turn * 36000 / 50.02), 5, 200, 2);
    g_autoptr(Scratch) dir = scratch_new();
    write_sigproc(dir, "a.fil", BAND "nbits:i=8", spectra, (size_t)SAMPLES * CHANNELS);
    g_autoptr(Quern) quern =
        quern_run(dir, "ffa a.fil " RANGE " --dm 0:200:50 --clean none --json");
    g_assert_cmpuint(count_flagged(quern, 50.02), >, 20);
    assert_only_pulsar(quern, &(Train){.hz = 50.02 / 36});
    g_assert_cmpfloat(candidate_value(quern->json, 0, "dm"), ==, 200);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/mains/fractions", test_fractions);
    g_test_add_func("/mains/line-and-harmonics", test_line_and_harmonics);
    g_test_add_func("/mains/nothing-else", test_nothing_else);
    g_test_add_func("/mains/pulsars-at-fractions", test_pulsars_at_fractions);
    g_test_add_func("/mains/dispersed-pulsar", test_dispersed_pulsar_on_the_comb);
    return g_test_run();
}
