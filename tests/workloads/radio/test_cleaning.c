/* With no option, the searches find in dirty data what was put in, and nothing else. */
#include <math.h>

#include "support/skies.h"
#include "workloads/radio/clean/reference.h"
#include "workloads/radio/clean/robust.h"
#include "workloads/radio/host_series.h"

static const char BURSTS[] = "bursts a.fil --dm 0:400:10 --json";
static const char PERIODS[] = "ffa a.fil --pmin 0.3 --pmax 2 --dm 0:120:20 --json";

static double best(const Quern *quern, const char *key)
{
    assert_status(quern, 0);
    g_assert_cmpint(get_int(quern->json, "rollbacks"), ==, 0);
    return candidate_value(quern->json, 0, key);
}

static void assert_alone(const Quern *quern, double above)
{
    if (candidate_value(quern->json, 1, "snr") > above)
        g_error("the second row is above S/N %g: %s", above, quern->out);
}

static Scratch *folder_of(const Sky *sky, unsigned bits)
{
    Scratch *dir = scratch_new();
    sky_write(sky, dir, "a.fil", bits);
    return dir;
}

static Scratch *usual_sky(Dirt dirt, unsigned bits)
{
    g_autoptr(Sky) sky = sky_new(32768, 64, 1e-3);
    sky_add_burst(sky, 20000, 4, 300, 15);
    sky_add_pulsar(sky, 0.7137, 0.03, 60, 20);
    sky_add_dirt(sky, dirt);
    return folder_of(sky, bits);
}

/* The measure is the raw search of the same noise without the dirt. */
static void test_each_dirt(void)
{
    static const struct {
        Dirt dirt;
        double burst, pulsar; /* The least shares of the S/N. */
        double masked;        /* The most. */
    } cases[] = {{0, 0.97, 0.97, 0.001},          {DIRT_SLOPE, 0.97, 0.97, 0.001},
                 {DIRT_HOT, 0.93, 0.93, 0.05},    {DIRT_NARROW, 0.93, 0.93, 0.05},
                 {DIRT_SPIKES, 0.95, 0.97, 0.01}, {DIRT_SWELLS, 0.97, 0.93, 0.001},
                 {DIRT_MAINS, 0.97, 0.97, 0.001}, {DIRT_RED, 0.97, 0.6, 0.001},
                 {DIRT_DROPS, 0.97, 0.97, 0.01},  {DIRT_USUAL, 0.85, 0.6, 0.12},
                 {DIRT_PLATEAUS, 0.97, 0.9, 0.1}, {DIRT_TILTS, 0.97, 0.9, 0.05},
                 {DIRT_BUZZ, 0.95, 0.9, 0.001}};
    g_autoptr(Scratch) clean = usual_sky(0, 8);
    g_autoptr(Quern) raw_burst = quern_run(clean, "%s --clean none", BURSTS);
    g_autoptr(Quern) raw_pulsar = quern_run(clean, "%s --clean none", PERIODS);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_test_message("dirt %d", cases[i].dirt);
        g_autoptr(Scratch) dir = usual_sky(cases[i].dirt, 8);
        g_autoptr(Quern) burst = quern_run(dir, "%s", BURSTS);
        g_assert_cmpfloat(best(burst, "sample"), ==, 20002);
        g_assert_cmpfloat(best(burst, "dm"), ==, 300);
        g_assert_cmpfloat(best(burst, "snr"), >=, cases[i].burst * best(raw_burst, "snr"));
        assert_alone(burst, 8);
        const double masked = get_number(burst->json, "masked");
        g_assert_cmpfloat(masked, <=, cases[i].masked);
        g_assert_cmpfloat(masked, >=, cases[i].masked > 0.001 ? cases[i].masked / 10 : 0);
        g_autoptr(Quern) pulsar = quern_run(dir, "%s", PERIODS);
        assert_close(best(pulsar, "period_s"), 0.7137, 5e-4);
        g_assert_cmpfloat(best(pulsar, "dm"), ==, 60);
        g_assert_cmpfloat(best(pulsar, "snr"), >=, cases[i].pulsar * best(raw_pulsar, "snr"));
    }
}

/* In data of few bits, a dropped packet's zeros are also ordinary values. */
static void test_each_size_of_sample(void)
{
    for (unsigned bits = 1; bits <= 32; bits *= 2) {
        g_test_message("%u bits", bits);
        g_autoptr(Scratch) clean = usual_sky(0, bits);
        g_autoptr(Scratch) dirty = usual_sky(DIRT_DROPS | DIRT_RED, bits);
        g_autoptr(Quern) raw = quern_run(clean, "%s --clean none", BURSTS);
        g_autoptr(Quern) quern = quern_run(dirty, "%s", BURSTS);
        g_autoptr(Quern) cleaned = quern_run(clean, "%s", BURSTS);
        assert_close(best(cleaned, "snr"), best(raw, "snr"), 0.03);
        g_assert_cmpfloat(best(quern, "sample"), ==, 20002);
        g_assert_cmpfloat(best(quern, "snr"), >, 0.9 * best(raw, "snr"));
        assert_alone(quern, 8);
    }
}

/* No burst is narrower than the smearing in a channel. */
static void test_many_bursts(void)
{
    enum {
        COUNT = 200,
        SPACING = 1500,
    };
    g_autoptr(Sky) sky = sky_new((size_t)(COUNT + 1) * SPACING, 64, 1e-3);
    double dms[COUNT];
    double widths[COUNT];
    for (size_t i = 0; i < COUNT; i++) {
        dms[i] = g_rand_double_range(sky->random, 50, 950);
        const double smear = sky_lag(sky, dms[i], 63) / 63;
        widths[i] = ceil(hypot(exp2(g_rand_double_range(sky->random, 0, 6)), smear));
        sky_add_burst(sky, 200 + i * SPACING, (size_t)widths[i], dms[i], 12);
    }
    sky_add_dirt(sky, DIRT_ALL);
    g_autoptr(Scratch) dir = folder_of(sky, 8);
    g_autoptr(Quern) quern = quern_run(dir, "bursts a.fil --json");
    assert_status(quern, 0);
    gboolean is_listed[COUNT] = {0};
    unsigned listed = 0;
    unsigned false_rows = 0;
    for (size_t rank = 0; !isnan(candidate_value(quern->json, rank, "snr")); rank++) {
        const double sample = candidate_value(quern->json, rank, "sample");
        const size_t i = MIN((size_t)(sample + SPACING / 3.0) / SPACING, COUNT - 1);
        const gboolean is_true =
            !is_listed[i] &&
            fabs(sample - 200 - (double)i * SPACING - widths[i] / 2) <= 4 + widths[i] &&
            sky_lag(sky, fabs(candidate_value(quern->json, rank, "dm") - dms[i]), 63) <=
                8 + 2 * widths[i];
        is_listed[i] |= is_true;
        listed += is_true ? 1 : 0;
        false_rows += !is_true && candidate_value(quern->json, rank, "snr") >= 9 ? 1 : 0;
    }
    g_test_message("%u of %d are listed, and %u false rows reach S/N 9", listed, COUNT, false_rows);
    g_assert_cmpuint(listed, >=, COUNT * 95 / 100);
    g_assert_cmpuint(false_rows, <=, COUNT / 40);
    g_autoptr(Quern) cramped = quern_run(dir, "bursts a.fil --vram 12M --json");
    assert_same_candidates(quern, cramped);
}

static void assert_as_raw(const Sky *sky, const char *command)
{
    g_autoptr(Scratch) dir = folder_of(sky, 8);
    g_autoptr(Quern) raw = quern_run(dir, "%s --clean none --json", command);
    for (int clips = 0; clips < 2; clips++) {
        g_autoptr(Quern) quern = quern_run(dir, "%s --json %s", command, clips ? "--clip 6" : "");
        g_assert_cmpfloat(best(quern, "snr"), >=, 0.97 * best(raw, "snr"));
    }
}

/* The faint pulsar's pulses stand out, but are too weak to show their DM one by one. */
static void test_low_dms_are_spared(void)
{
    g_autoptr(Sky) burst = sky_new(8192, 64, 1e-3);
    sky_add_burst(burst, 4000, 2, 2.5, 40);
    assert_as_raw(burst, "bursts a.fil --dm 0:20");
    g_autoptr(Sky) flash = sky_new(8192, 64, 1e-3);
    sky_add_burst(flash, 4000, 8, 0, 40);
    assert_as_raw(flash, "bursts a.fil --dm 0");
    for (int snr = 50; snr <= 400; snr *= 8) {
        g_autoptr(Sky) pulsar = sky_new(32768, 64, 1e-3);
        sky_add_pulsar(pulsar, 0.7137, 0.02, 5, snr);
        assert_as_raw(pulsar, "ffa a.fil --pmin 0.7 --pmax 0.72 --dm 0:10:5");
    }
}

/* Its pulses have no sweep to speak of, but come back at even intervals. */
static void test_undispersed_pulsar_is_spared(void)
{
    g_autoptr(Sky) sky = sky_new(32768, 64, 1e-3);
    sky_add_pulsar(sky, 0.7137, 0.02, 0.1, 200);
    assert_as_raw(sky, "ffa a.fil --pmin 0.7 --pmax 0.72 --dm 0:10:5");
}

/* It has an S/N of 50 in each of five channels. */
static void test_narrow_band_burst_is_spared(void)
{
    g_autoptr(Sky) sky = sky_new(8192, 64, 1e-3);
    sky_add_part_of_burst(sky, 3200, 4, 300, 110, 40, 45);
    g_autoptr(Scratch) dir = folder_of(sky, 16);
    g_autoptr(Quern) raw = quern_run(dir, "%s --clean none", BURSTS);
    g_autoptr(Quern) quern = quern_run(dir, "%s", BURSTS);
    g_assert_cmpfloat(best(quern, "snr"), >=, 0.85 * best(raw, "snr"));
    /* A step in DM moves those channels by less than a sample against one another. */
    g_assert_cmpfloat(fabs(best(quern, "dm") - 300), <=, 10);
}

/* Its edges must not pass for those of a plateau. */
static void test_bright_wide_burst_is_spared(void)
{
    g_autoptr(Sky) sky = sky_new(32768, 64, 1e-3);
    sky_add_burst(sky, 20000, 512, 900, 100);
    g_autoptr(Scratch) dir = folder_of(sky, 8);
    g_autoptr(Quern) quern = quern_run(dir, "bursts a.fil --dm 800:1000:50 --json");
    assert_close(best(quern, "snr"), 100, 0.1);
    g_assert_cmpfloat(get_number(quern->json, "masked"), <, 0.001);
}

static void test_bright_bursts_are_spared(void)
{
    for (size_t width = 2; width <= 128; width *= 8) {
        g_autoptr(Sky) sky = sky_new(8192, 64, 1e-3);
        g_test_message("width %zu", width);
        sky_add_burst(sky, 3000, width, 300, 150);
        assert_as_raw(sky, "bursts a.fil --dm 250:350:10");
    }
}

/* Each channel's share of the burst is drawn from an exponential distribution. */
static void test_scintillation_is_spared(void)
{
    g_autoptr(Sky) sky = sky_new(8192, 64, 1e-3);
    for (size_t c = 0; c < 64; c++) {
        const size_t time = 3200 + (size_t)lround(sky_lag(sky, 300, c));
        sky->values[time * 64 + c] -= (float)(4 * log(1 - g_rand_double(sky->random)));
    }
    assert_as_raw(sky, "bursts a.fil --dm 250:350:10");
}

static void test_pulses_of_a_bright_pulsar(void)
{
    g_autoptr(Sky) sky = sky_new(16384, 64, 1e-3);
    sky_add_pulsar(sky, 0.7137, 0.03, 20, 300);
    g_autoptr(Scratch) dir = folder_of(sky, 8);
    g_autoptr(Quern) quern = quern_run(dir, "bursts a.fil --dm 0:100:5 --json");
    assert_close(best(quern, "snr"), 300 / sqrt(23), 0.1);
    /* An error of 10 in DM costs such a pulse 3 % of its S/N, as the noise's own error may. */
    for (size_t rank = 0; rank < 23; rank++)
        g_assert_cmpfloat(fabs(candidate_value(quern->json, rank, "dm") - 20), <=, 10);
}

static void test_burst_in_a_buzz_keeps_its_dm(void)
{
    g_autoptr(Sky) sky = sky_new(16384, 64, 1e-3);
    sky_add_burst(sky, 7000, 24, 20, 80);
    sky_add_dirt(sky, DIRT_BUZZ);
    g_autoptr(Scratch) dir = folder_of(sky, 8);
    g_autoptr(Quern) quern = quern_run(dir, "bursts a.fil --dm 0:100:5 --json");
    g_assert_cmpfloat(fabs(best(quern, "dm") - 20), <=, 10);
    assert_close(best(quern, "snr"), 80, 0.15);
}

static void assert_quiet(const Sky *sky, const char *options)
{
    g_autoptr(Scratch) dir = folder_of(sky, 8);
    g_autoptr(Quern) quern = quern_run(dir, "bursts a.fil --dm 0:1000:10 %s --json", options);
    if (best(quern, "snr") > 7 || candidate_value(quern->json, 3, "snr") > 0)
        g_error("'%s' lists a burst: %s", options, quern->out);
}

static void test_odd_noise_is_quiet(void)
{
    g_autoptr(Sky) sky = sky_new(16384, 64, 1e-3);
    assert_quiet(sky, "--mask 9-63");
    assert_quiet(sky, "--widths 2048");
    /* A quarter of a count, so that nearly all samples are alike. */
    for (size_t i = 0; i < sky->samples * sky->channels; i++)
        sky->values[i] /= 32;
    assert_quiet(sky, "");
    /* Each channel's level steps by an amount of its own. */
    g_autoptr(Sky) stepped = sky_new(16384, 64, 1e-3);
    for (size_t c = 0; c < 64; c++) {
        const float step = (float)g_rand_double_range(stepped->random, -2.5, 2.5);
        for (size_t t = 5500; t < stepped->samples; t++)
            stepped->values[t * 64 + c] += step;
    }
    assert_quiet(stepped, "");
}

static void test_slow_pulsar_is_spared(void)
{
    g_autoptr(Sky) sky = sky_new(65536, 16, 8e-3);
    sky_add_pulsar(sky, 23.5, 0.15, 100, 25);
    assert_as_raw(sky, "ffa a.fil --pmin 20 --pmax 30 --median 60 --dm 100");
}

static void test_wide_bursts(void)
{
    for (size_t width = 2048; width <= 16384; width *= 8) {
        g_autoptr(Sky) sky = sky_new(1 << 19, 16, 64e-6);
        sky_add_burst(sky, 260000, width, 500, 25);
        g_autoptr(Scratch) dir = folder_of(sky, 8);
        g_autoptr(Quern) quern = quern_run(dir, "bursts a.fil --dm 500 --json");
        g_assert_cmpfloat(best(quern, "width"), ==, (double)width);
        assert_close(best(quern, "sample"), 260000 + (double)width / 2, 0.005);
        assert_close(best(quern, "snr"), 25, 0.15);
        assert_alone(quern, 7);
    }
}

/* A sweep that is partly outside the file has the S/N of the part inside. */
static void test_sweep_leaves_the_file(void)
{
    static const double starts[] = {-200, -20, 8000, 8120};
    for (size_t i = 0; i < G_N_ELEMENTS(starts); i++) {
        g_autoptr(Sky) sky = sky_new(8192, 64, 1e-3);
        sky_add_part_of_burst(sky, starts[i], 4, 300, 30, 0, 64);
        double inside = 0;
        for (size_t c = 0; c < 64; c++)
            inside += fabs(starts[i] + 2 + sky_lag(sky, 300, c) - 4096) < 4096 ? 1 : 0;
        g_autoptr(Scratch) dir = folder_of(sky, 8);
        g_autoptr(Quern) quern = quern_run(dir, "%s --plots pages", BURSTS);
        g_assert_cmpfloat(best(quern, "dm"), ==, 300);
        g_assert_cmpfloat(best(quern, "sample"), ==, starts[i] + 2);
        g_assert_cmpfloat(fabs(best(quern, "snr") - 30 * sqrt(inside / 64)), <, 3);
        assert_alone(quern, 0);
        g_autoptr(Quern) both =
            quern_run(dir, "ffa a.fil --bursts --pmin 0.3 --pmax 0.31 --dm 0:400:10 --json");
        g_assert_cmpfloat(candidate_value(json_object_get(both->json, "bursts"), 0, "snr"), ==,
                          best(quern, "snr"));
    }
}

/* In the library */

static QnObservation *observation_of(QnRuntime *rt, const char *path)
{
    QnObservation *observation = qn_observation_new();
    observation->cleaning.is_auto = TRUE;
    g_assert_true(qn_observation_add(observation, qn_recording_open(rt, path, NULL), NULL) &&
                  qn_observation_settle(observation, rt,
                                        &(QnDmRequest){TRUE, FALSE, 300, 300, .step = 1}, NULL));
    return observation;
}

/* The device and the host may round a level differently, which moves a few samples by a unit. */
static void test_host_cleans_alike(void)
{
    g_autoptr(Scratch) dir = usual_sky(DIRT_USUAL, 8);
    quern_do(dir, "dedisperse a.fil --dm 300 --clean auto -o a.dat");
    gsize size = 0;
    g_autofree float *got = (float *)read_file(dir, "a.dat", &size);
    QnRuntime rt = {0};
    g_autofree char *path = g_build_filename(dir, "a.fil", NULL);
    g_autoptr(QnObservation) observation = observation_of(&rt, path);
    g_assert_cmpuint(size / sizeof *got, ==, qn_trial_samples(observation, 0));
    const QnExcerpt excerpt = qn_excerpt_of(observation, 0, 18001, size / sizeof *got - 18001);
    g_autofree float *want = qn_host_series(observation, &excerpt, NULL);
    double squares = 0;
    for (size_t i = 0; i < excerpt.count; i++) {
        g_assert_cmpfloat(fabsf(got[excerpt.first + i] - want[i]), <=, 4);
        squares += want[i] * want[i];
    }
    assert_close(sqrt(squares / (double)excerpt.count), QN_CLEAN_SIGMA * sqrt(64), 0.1);
}

static void test_wrong_work_is_noticed(void)
{
    g_autoptr(Scratch) dir = usual_sky(0, 8);
    QnRuntime rt = {0};
    g_autofree char *path = g_build_filename(dir, "a.fil", NULL);
    g_autoptr(QnObservation) observation = observation_of(&rt, path);
    g_auto(QnPacked) packed = qn_packed_new(observation->head, 128, NULL);
    g_assert_true(qn_recording_read_packed(observation->head, 0, 128, &packed, NULL));
    float spectra[128 * 64];
    qn_packed_unpack(observation->head, &packed, 128, spectra);
    for (int flaw = 0; flaw < 4; flaw++) {
        QnStrip strips[64];
        QnCell cells[64];
        uint8_t bytes[64 * 128];
        uint32_t sums[8 * 1024];
        for (size_t row = 0; row < 64; row++)
            cells[row] = (QnCell){100, 1, NAN, 0};
        const QnFirstPass made = {{0, 128, bytes}, strips, cells, sums};
        qn_survey_strip(observation, spectra, strips);
        qn_equalise_run(observation, spectra, cells, &made.run, sums);
        strips[9].squares *= flaw == 1 ? 1.1F : 1;
        cells[9].level += flaw == 2 ? 3 : 0;
        sums[1024 + 5] += flaw == 3 ? 1 : 0;
        g_assert_cmpint(qn_first_pass_agrees(observation, &packed, 0, &made, NULL), ==, flaw == 0);
    }
}

static int by_value(const void *left, const void *right)
{
    return (*(const float *)left > *(const float *)right) -
           (*(const float *)left < *(const float *)right);
}

static void test_middle_value(void)
{
    for (size_t count = 1; count < 200; count++) {
        float values[200];
        float sorted[200];
        for (size_t i = 0; i < count; i++)
            sorted[i] = values[i] = (float)g_test_rand_int_range(-1, count % 3 ? 1000 : 2);
        qsort(sorted, count, sizeof *sorted, by_value);
        g_assert_cmpfloat(qn_middle_value(values, count), ==, sorted[count / 2]);
    }
}

/* With the peers' data */

/* Its makers list the bad cells. IQRM, in iqrm.csv, masks them all and seven good ones. */
static void test_known_mask(void)
{
    g_autofree char *path = peers_file("pulses/periodicity/dirty.fil");
    if (!path)
        return;
    QnRuntime rt = {0};
    g_autoptr(QnObservation) observation = observation_of(&rt, path);
    g_autofree float *rows = g_new(float, 64 * 1024);
    for (size_t block = 0; block < 32; block++) {
        g_assert_true(qn_clean_read(observation, 1024 * block, 1024, rows, NULL));
        for (size_t c = 0; c < 64; c++) {
            const float *row = rows + 1024 * c;
            gboolean is_masked = TRUE;
            for (size_t t = 0; t < 1024; t++)
                is_masked = is_masked && row[t] == 0;
            const gboolean is_bad = c == 12 || (c == 20 && (block == 3 || block == 4)) ||
                                    (c == 7 && block == 17) || (c / 2 == 25 && block == 25);
            if (is_masked != is_bad)
                g_error("channel %zu of block %zu is %smasked", c, block, is_masked ? "" : "not ");
        }
    }
}

static void test_known_signals(void)
{
    g_autofree char *path = peers_file("pulses/periodicity/dirty.fil");
    if (!path)
        return;
    g_autoptr(Scratch) dir = scratch_new();
    g_autoptr(Quern) burst = quern_run(dir, "bursts %s --json", path);
    g_assert_cmpfloat(best(burst, "sample"), ==, 20002);
    assert_close(best(burst, "dm"), 300, 0.02);
    g_autoptr(Quern) pulsar = quern_run(dir, "ffa %s --pmin 0.3 --pmax 2 --dm 0:150 --json", path);
    assert_close(best(pulsar, "period_s"), 0.7137, 5e-4);
    assert_close(best(pulsar, "dm"), 60, 0.15);
}

static void test_real_interference(void)
{
    static const char *const names[] = {"pulses/parkes_1bit.fil", "pulses/parkes_2bit.fil",
                                        "pulses/periodicity/parkes_4bit.fil"};
    g_autoptr(Scratch) dir = scratch_new();
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *path = peers_file(names[i]);
        if (!path)
            return;
        g_autoptr(Quern) quern = quern_run(dir, "bursts %s --json", path);
        g_assert_false(best(quern, "snr") > 9);
        g_assert_cmpfloat(get_number(quern->json, "masked"), <, 0.15);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/cleaning/middle-value", test_middle_value);
    g_test_add_func("/cleaning/each-dirt", test_each_dirt);
    g_test_add_func("/cleaning/each-size-of-sample", test_each_size_of_sample);
    g_test_add_func("/cleaning/many-bursts", test_many_bursts);
    g_test_add_func("/cleaning/low-dms", test_low_dms_are_spared);
    g_test_add_func("/cleaning/undispersed-pulsar", test_undispersed_pulsar_is_spared);
    g_test_add_func("/cleaning/narrow-band-burst", test_narrow_band_burst_is_spared);
    g_test_add_func("/cleaning/bright-wide-burst", test_bright_wide_burst_is_spared);
    g_test_add_func("/cleaning/bright-bursts", test_bright_bursts_are_spared);
    g_test_add_func("/cleaning/scintillation", test_scintillation_is_spared);
    g_test_add_func("/cleaning/bright-pulses", test_pulses_of_a_bright_pulsar);
    g_test_add_func("/cleaning/burst-in-a-buzz", test_burst_in_a_buzz_keeps_its_dm);
    g_test_add_func("/cleaning/odd-noise", test_odd_noise_is_quiet);
    g_test_add_func("/cleaning/slow-pulsar", test_slow_pulsar_is_spared);
    g_test_add_func("/cleaning/wide-bursts", test_wide_bursts);
    g_test_add_func("/cleaning/sweep-leaves-the-file", test_sweep_leaves_the_file);
    g_test_add_func("/cleaning/host-cleans-alike", test_host_cleans_alike);
    g_test_add_func("/cleaning/wrong-work", test_wrong_work_is_noticed);
    g_test_add_func("/cleaning/known-mask", test_known_mask);
    g_test_add_func("/cleaning/known-signals", test_known_signals);
    g_test_add_func("/cleaning/real-interference", test_real_interference);
    return g_test_run();
}
