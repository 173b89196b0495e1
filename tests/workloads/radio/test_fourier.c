/* `quern fourier` against planted signals and exact sums. `-m slow` adds many lengths, for a GPU.
 */
#include <complex.h>
#include <math.h>

#include "search/tails.h"
#include "support/signals.h"
#include "workloads/radio/searcher.h"

static const double SAMPLE_S = 2.5e-4;

enum {
    SAMPLES = 1 << 16,
};

static float *noise(size_t count, guint32 seed)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    float *series = g_new(float, count);
    for (size_t i = 0; i < count; i++)
        series[i] = (float)normal_deviate(random);
    return series;
}

/* Adds a sinusoid of that power, in units of the noise's. */
static void add_tone(float *series, size_t count, double r, double z, double power)
{
    for (size_t i = 0; i < count; i++) {
        const double time = (double)i / (double)count;
        series[i] += (float)(2 * sqrt(power / (double)count) *
                             cos(2 * G_PI * (r - z / 2 + z * time / 2) * time));
    }
}

static void add_pulsar(float *series, size_t count, double r, double z, double duty, double snr)
{
    for (size_t i = 0; i < count; i++)
        series[i] += is_on((double)i / (double)count, r, z, duty)
                         ? (float)(snr / sqrt(duty * (double)count))
                         : 0;
}

static double exact_power(const float *series, size_t count, double r, double z)
{
    double complex sum = 0;
    for (size_t i = 0; i < count; i++) {
        const double time = (double)i / (double)count;
        sum += series[i] * cexp(-2 * G_PI * I * (r - z / 2 + z * time / 2) * time);
    }
    return cabs(sum) * cabs(sum) / (double)count;
}

static size_t count_rows(const Quern *quern)
{
    return json_array_size(json_object_get(quern->json, "candidates"));
}

static gboolean has(const Quern *quern, size_t rank, const char *key)
{
    return json_object_get(json_array_get(json_object_get(quern->json, "candidates"), rank), key) !=
           NULL;
}

static size_t rank_of(const Quern *quern, double r)
{
    for (size_t rank = 0; rank < count_rows(quern); rank++) {
        if (fabs(candidate_value(quern->json, rank, "r") - r) < 0.5)
            return rank;
    }
    g_error("no row has r = %g: %s", r, quern->out);
}

static Quern *search(const char *dir, const float *series, size_t count, const char *options)
{
    write_series(dir, "a", series, count, SAMPLE_S, 10);
    Quern *quern = quern_run(dir, "fourier a.dat --json %s", options);
    assert_status(quern, 0);
    g_assert_cmpint(get_int(quern->json, "rollbacks"), ==, 0);
    return quern;
}

/* The chances are from closed forms and from SciPy, and the three examples are PRESTO's. */
static void test_significance(void)
{
    assert_close(qn_log_power_tail(1, 30), -30, 1e-12);
    assert_close(exp(qn_log_power_tail(2, 3)), 4 * exp(-3), 1e-12);
    assert_close(qn_sigma_with_tail(log(0.022750131948179)), 2, 1e-9);
    assert_close(qn_sigma_with_tail(-5005.524208694205), 100, 1e-7);
    static const double examples[][4] = {
        {101.54, 8, 200, 10.88}, {78.72, 8, 0, 9.20}, {43.08, 2, 200, 6.32}};
    for (size_t i = 0; i < G_N_ELEMENTS(examples); i++) {
        const QnFourierRequest request = {8, (uint32_t)examples[i][2], 0.1, 1e4, 2};
        g_autoptr(QnFourierPlan) plan = qn_fourier_plan_new(&request, 1 << 20, 128e-6, 1, NULL);
        const double score = qn_fourier_score(plan, (uint32_t)log2(examples[i][1]), examples[i][0]);
        g_assert_cmpfloat_with_epsilon(qn_sigma_with_tail(-score), examples[i][3], 0.01);
    }
}

/* Tones on the grid have the exact sums' powers, however bright they are, on either side of a
 * block's edge, and at both ends of z. */
static void test_exact_powers(void)
{
    static const double tones[][3] = {
        {3999, 0, 3e5}, {8000, -40, 90}, {11999.5, 40, 4000}, {20001, 14, 60}, {31000.5, -2, 200}};
    g_autoptr(Scratch) dir = scratch_new();
    g_autofree float *series = noise(SAMPLES, 1);
    for (size_t i = 0; i < G_N_ELEMENTS(tones); i++)
        add_tone(series, SAMPLES, tones[i][0], tones[i][1], tones[i][2]);
    g_autoptr(Quern) quern = search(dir, series, SAMPLES, "--zmax 40 --harmonics 1 --sigma 4");
    g_assert_cmpuint(count_rows(quern), ==, G_N_ELEMENTS(tones));
    const double length_s = SAMPLES * SAMPLE_S;
    for (size_t i = 0; i < G_N_ELEMENTS(tones); i++) {
        const size_t rank = rank_of(quern, tones[i][0]);
        const double error = 3 / sqrt(tones[i][2]) + 0.01;
        assert_close(candidate_value(quern->json, rank, "power"),
                     exact_power(series, SAMPLES, tones[i][0], tones[i][1]), 0.1);
        g_assert_cmpfloat_with_epsilon(candidate_value(quern->json, rank, "freq") * length_s,
                                       tones[i][0], 0.4 * error);
        g_assert_cmpfloat_with_epsilon(candidate_value(quern->json, rank, "fdot") * length_s *
                                           length_s,
                                       tones[i][1], 3 * error);
    }
}

static void assert_finds_in(size_t count, const char *options)
{
    g_autoptr(Scratch) dir = scratch_new();
    g_autofree float *series = noise(count, 2);
    const double r = (double)count / 41.7;
    add_pulsar(series, count, r, -5.5, 0.06, 30);
    g_autoptr(Quern) quern = search(dir, series, count, options);
    g_assert_cmpfloat_with_epsilon(candidate_value(quern->json, 0, "r"), r, 0.03);
    g_assert_cmpfloat_with_epsilon(candidate_value(quern->json, 0, "z"), -5.5, 0.2);
    g_assert_cmpfloat(candidate_value(quern->json, 0, "harmonics"), >=, 8);
    g_assert_cmpfloat(candidate_value(quern->json, 0, "sigma"), >, 20);
}

/* The frequency is the mean over the series, and not over its padding. */
static void test_padded_length(void)
{
    assert_finds_in(SAMPLES - 999, "--zmax 100");
}

static void test_length(const void *count)
{
    assert_finds_in(GPOINTER_TO_UINT(count), "--zmax 100");
}

/* With the least memory, the plane is made in pieces, each harmonic's on its own. */
static void test_grants(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    const size_t count = (size_t)4 * SAMPLES;
    g_autofree float *series = noise(count, 3);
    for (int i = 1; i < 8; i++)
        add_pulsar(series, count, 1070.3 * i + 9.1 * i * i, i / 4.0 - 1, 0.05, 16);
    g_autoptr(Quern) whole = search(dir, series, count, "--zmax 40 --sigma 0.1");
    g_autoptr(Quern) pieces = search(dir, series, count, "--zmax 40 --sigma 0.1 --vram 21M");
    g_assert_cmpuint(count_rows(whole), >=, 7);
    g_assert_cmpint(get_int(pieces->json, "peak_vram_bytes"), <,
                    get_int(whole->json, "peak_vram_bytes"));
    assert_same_candidates(whole, pieces);
}

/* A buzz and bright lines each give one row, and a faint binary still has its own. */
static void test_interference(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    g_autoptr(GRand) random = g_rand_new_with_seed(4);
    g_autofree float *series = noise(SAMPLES, 4);
    add_pulsar(series, SAMPLES, 2222.2, 8, 0.15, 15);
    g_autoptr(Quern) clean = search(dir, series, SAMPLES, "--zmax 100");
    const double mains = 50.03 * SAMPLES * SAMPLE_S;
    for (int k = 1; k < 30; k++)
        add_tone(series, SAMPLES, k * mains, 0, 2e4 / k);
    double lines[12];
    for (size_t i = 0; i < G_N_ELEMENTS(lines); i++) {
        lines[i] = g_rand_double_range(random, 100, SAMPLES / 2.0 - 100);
        add_tone(series, SAMPLES, lines[i], 0, pow(10, g_rand_double_range(random, 2, 4)));
    }
    g_autoptr(Quern) dirty = search(dir, series, SAMPLES, "--zmax 100 --sigma 4");
    g_assert_cmpint(get_int(dirty->json, "peak_vram_bytes"), ==,
                    get_int(clean->json, "peak_vram_bytes"));
    g_assert_true(has(dirty, rank_of(dirty, mains), "mains_hz"));
    g_assert_false(has(dirty, rank_of(dirty, 2222.2), "mains_hz") ||
                   has(dirty, rank_of(dirty, 2222.2), "harmonic"));
    g_assert_cmpfloat(candidate_value(dirty->json, rank_of(dirty, 2222.2), "sigma"), >,
                      0.75 * candidate_value(clean->json, 0, "sigma"));
    size_t others = 0;
    for (size_t rank = 0; rank < count_rows(dirty); rank++)
        others += has(dirty, rank, "mains_hz") ? 0 : 1;
    g_assert_cmpuint(others, <=, G_N_ELEMENTS(lines) + 1);

    g_autoptr(Quern) zapped = search(dir, series, SAMPLES, "--zmax 100 --sigma 4 --zap 50.03");
    g_assert_cmpuint(count_rows(zapped), ==, others);
}

/* Each series has a random walk, of which some rise far above the white noise. The lowest bins,
 * whose level is least certain, are a good part of such short series. */
static void test_red_noise(void)
{
    const size_t count = 2048;
    g_autoptr(Scratch) dir = scratch_new();
    g_autoptr(GString) names = g_string_new(NULL);
    for (guint32 i = 0; i < 400; i++) {
        g_autofree float *series = noise(count, 100 + i);
        g_autofree float *steps = noise(count, 1000 + i);
        double walk = 0;
        for (size_t k = 0; k < count; k++) {
            walk += steps[k] * pow(10, -(double)(i % 4));
            series[k] += (float)walk;
        }
        g_autofree char *name = g_strdup_printf("s%u", i);
        write_series(dir, name, series, count, SAMPLE_S, i);
        g_string_append_printf(names, " %s.dat", name);
    }
    g_autoptr(Quern) quern = quern_run(dir, "fourier %s --json --zmax 10 --sigma 0.1", names->str);
    assert_status(quern, 0);
    g_test_message("noise gives at most %.2f sigma", candidate_value(quern->json, 0, "sigma"));
    g_assert_cmpfloat(candidate_value(quern->json, 0, "sigma"), <, 4);
}

/* The sum of every third harmonic is the brightest, yet the others are there. */
static void test_fundamental(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    g_autofree float *series = noise(SAMPLES, 5);
    for (int k = 1; k <= 24; k++)
        add_tone(series, SAMPLES, 401.3 * k, 0, k % 3 ? 12 : 25);
    g_autoptr(Quern) quern = search(dir, series, SAMPLES, "--zmax 0 --harmonics 8");
    g_assert_cmpfloat_with_epsilon(candidate_value(quern->json, 0, "r"), 401.3, 0.1);
    for (size_t rank = 1; rank < count_rows(quern); rank++)
        g_assert_true(has(quern, rank, "harmonic") ||
                      candidate_value(quern->json, rank, "sigma") < 4);
}

static size_t count_unflagged(const Quern *quern, double least_sigma)
{
    size_t count = 0;
    for (size_t rank = 0; rank < count_rows(quern); rank++)
        count += !has(quern, rank, "harmonic") && !has(quern, rank, "mains_hz") &&
                 candidate_value(quern->json, rank, "sigma") > least_sigma;
    return count;
}

/* Hundreds of harmonics are about equally bright, yet a pulsar is one row, at its own frequency. */
static void test_narrow_pulses(void)
{
    static const double pulsars[][3] = {
        {30.2, 0.001, 100}, {22.7, 0.002, 300}, {41.3, 0.0015, 900}};
    g_autoptr(Scratch) dir = scratch_new();
    for (guint32 i = 0; i < G_N_ELEMENTS(pulsars); i++) {
        g_autofree float *series = noise(SAMPLES, 20 + i);
        const double width = pulsars[i][1];
        for (size_t k = 0; k < SAMPLES; k++) {
            const double phase = remainder(pulsars[i][0] * (double)k / SAMPLES + 0.5, 1) / width;
            series[k] +=
                (float)(pulsars[i][2] / sqrt(width * SAMPLES) * exp(-G_PI / 2 * phase * phase));
        }
        g_autoptr(Quern) quern = search(dir, series, SAMPLES, "--zmax 0");
        g_assert_cmpuint(rank_of(quern, pulsars[i][0]), ==, 0);
        g_assert_cmpuint(count_unflagged(quern, 6), ==, 1);
    }
}

/* Each sample is the mean of a pulsar whose fifth harmonic is beyond the Nyquist frequency. */
static void test_aliases(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    g_autofree float *series = noise(SAMPLES, 9);
    for (size_t i = 0; i < (size_t)8 * SAMPLES; i++)
        series[i / 8] += is_on((double)i / 8 / SAMPLES, 7777.7, 2, 0.07) ? 0.4F : 0;
    add_pulsar(series, SAMPLES, 1234.5, 0, 0.1, 18);
    g_autoptr(Quern) quern = search(dir, series, SAMPLES, "--zmax 40");
    g_assert_cmpuint(rank_of(quern, 7777.7), ==, 0);
    g_assert_cmpfloat(candidate_value(quern->json, rank_of(quern, 1234.5), "sigma"), >, 10);
    g_assert_cmpuint(count_unflagged(quern, 5), ==, 2);
}

/* Slow pulsars lie near many fractions of anything, and these lie on some. */
static void test_chance_fractions(void)
{
    const double mains = 60.01 * SAMPLES * SAMPLE_S;
    const double line = 1364.9;
    const double pulsars[] = {mains * 2 / 41, line * 4 / 151, line * 2 / 15};
    g_autoptr(Scratch) dir = scratch_new();
    g_autofree float *series = noise(SAMPLES, 10);
    add_tone(series, SAMPLES, mains, 0, 1e4);
    add_tone(series, SAMPLES, line, 0, 1e5);
    for (size_t i = 0; i < G_N_ELEMENTS(pulsars); i++)
        add_pulsar(series, SAMPLES, pulsars[i], 0, 0.04, 22);
    g_autoptr(Quern) quern = search(dir, series, SAMPLES, "--zmax 0");
    g_assert_true(has(quern, rank_of(quern, mains), "mains_hz"));
    for (size_t i = 0; i < G_N_ELEMENTS(pulsars); i++) {
        const size_t rank = rank_of(quern, pulsars[i]);
        g_assert_false(has(quern, rank, "harmonic") || has(quern, rank, "mains_hz"));
    }
}

/* A harmonic drifts through 19 times the mean frequency, but is centred beside it. */
static void test_wandering_mains(void)
{
    const double mains = 60.01 * SAMPLES * SAMPLE_S;
    g_autoptr(Scratch) dir = scratch_new();
    g_autofree float *series = noise(SAMPLES, 11);
    add_tone(series, SAMPLES, mains, 0, 1e4);
    add_tone(series, SAMPLES, 19 * mains + 2.2, 6, 300);
    g_autoptr(Quern) quern = search(dir, series, SAMPLES, "--zmax 40");
    g_assert_true(has(quern, rank_of(quern, 19 * mains + 2.2), "mains_hz"));
}

/* Neither the unit nor the level matters, and a series without noise is no fault of the device. */
static void test_odd_series(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    g_autofree float *series = noise(SAMPLES, 6);
    g_autofree float *changed = g_new0(float, SAMPLES);
    add_pulsar(series, SAMPLES, 1500.4, 0, 0.1, 15);
    g_autoptr(Quern) plain = search(dir, series, SAMPLES, "--zmax 0");
    static const float changes[][2] = {{1e-25F, 0}, {1e10F, 0}, {1, 3e4F}};
    for (size_t i = 0; i < G_N_ELEMENTS(changes); i++) {
        for (size_t k = 0; k < SAMPLES; k++)
            changed[k] = series[k] * changes[i][0] + changes[i][1];
        g_autoptr(Quern) quern = search(dir, changed, SAMPLES, "--zmax 0");
        assert_close(candidate_value(quern->json, 0, "power"),
                     candidate_value(plain->json, 0, "power"), 0.01);
    }
    for (size_t k = 0; k < SAMPLES; k++)
        changed[k] = 7;
    g_autoptr(Quern) constant = search(dir, changed, SAMPLES, "--zmax 0 --plot none.svg");
    g_assert_cmpuint(count_rows(constant), ==, 0);
    for (size_t k = 0; k < SAMPLES; k++)
        changed[k] = k % 64 < 5 ? 1 : 0;
    g_autoptr(Quern) pure = search(dir, changed, SAMPLES, "--zmax 0");
    g_assert_cmpuint(rank_of(pure, SAMPLES / 64.0), ==, 0);
}

static void test_accel_files(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    for (int i = 0; i < 3; i++) {
        g_autofree float *series = noise(SAMPLES, 7 + i);
        g_autofree char *name = g_strdup_printf("beam_DM%d.50", i);
        add_pulsar(series, SAMPLES, 3000.25, 6, 0.2, 13 * i);
        write_series(dir, name, series, SAMPLES, SAMPLE_S, i + 0.5);
    }
    const char *command = "fourier beam_DM0.50.dat beam_DM1.50.dat beam_DM2.50.dat --zmax 100";
    quern_fails(2, "which describes a time series", dir, "%s --accel .", command);
    quern_do(dir, "%s --accel out --sigma 3.5", command);
    assert_listing(dir, "out",
                   "beam_DM1.50.inf beam_DM1.50_ACCEL_100 beam_DM1.50_ACCEL_100.cand "
                   "beam_DM2.50.inf beam_DM2.50_ACCEL_100 beam_DM2.50_ACCEL_100.cand");
    g_autoptr(Quern) quern = quern_run(dir, "%s --accel out --sigma 12 --json", command);
    g_assert_false(file_exists(dir, "out/beam_DM1.50_ACCEL_100"));
    gsize size = 0;
    g_autofree char *record = read_file(dir, "out/beam_DM2.50_ACCEL_100.cand", &size);
    double values[3];
    g_assert_cmpuint(size, ==, 88);
    memcpy(values, record, sizeof values);
    g_assert_cmpfloat_with_epsilon(values[0], 3000.25, 0.05);
    g_assert_cmpfloat_with_epsilon(values[2], 6, 0.4);

    g_autofree char *list = read_file(dir, "out/beam_DM2.50_ACCEL_100", NULL);
    g_auto(GStrv) lines = g_strsplit(list, "\n", -1);
    g_auto(GStrv) words = g_regex_split_simple(" +", lines[3], 0, 0);
    const size_t harmonics = (size_t)candidate_value(quern->json, 0, "harmonics");
    assert_close(g_ascii_strtod(words[1], NULL), candidate_value(quern->json, 0, "sigma"), 1e-3);
    g_assert_cmpuint(g_ascii_strtoull(words[4], NULL, 10), ==, harmonics);
    assert_close(g_ascii_strtod(words[7], NULL), values[0], 1e-7);
    g_assert_true(g_str_has_prefix(lines[9], " 1     1 ") &&
                  g_str_has_prefix(lines[10], "       2 "));
    g_assert_cmpstr(lines[9 + harmonics], ==, "");
    assert_contains(list, " Number of bins in the time series      =  65536\n");

    quern_fails(2, "also writes", dir, "%s --accel out -o out/beam_DM0.50_ACCEL_100", command);
    static const char *const foreign[] = {"out/beam_DM0.50.inf", "out/beam_DM0.50_ACCEL_100.cand",
                                          "out/beam_DM0.50_ACCEL_100"};
    for (size_t i = 0; i < G_N_ELEMENTS(foreign); i++) {
        write_file(dir, foreign[i], "accelsearch's", -1);
        quern_fails(2, foreign[i], dir, "%s --accel out", command);
    }
}

static void test_refusals(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    g_autofree float *series = noise(SAMPLES, 8);
    write_series(dir, "a", series, SAMPLES, SAMPLE_S, 0);
    write_series(dir, "short", series, 1000, SAMPLE_S, 0);
    quern_fails(2, "takes 1024 to", dir, "fourier short.dat");
    quern_fails(2, "these series hold 0.4883 to 2000 Hz", dir, "fourier a.dat --freq 3000:4000");
    quern_fails(2, "--freq takes a range", dir, "fourier a.dat --freq 30");
    quern_fails(2, "holds one fold", dir, "fourier a.dat -o a.pfd");
    quern_fails(2, "--harmonics", dir, "fourier a.dat --harmonics 3");
    quern_fails(2, "--zmax", dir, "fourier a.dat --zmax 1202");
    quern_fails(2, "two series have DM 0", dir, "fourier a.dat a.dat --accel out");
}

/* Small enough for Oclgrind. Opening the searcher finds a planted pulsar, and checks its sums. */
static void test_kernels(void)
{
    g_autoptr(Rig) rig = rig_new();
    QnSearch search = qn_search_new();
    search.fourier_request = (QnFourierRequest){2, 4, 0.1, 2000, 2};
    search.observation->frame = (QnFrameRequest){QN_BARYCENTRIC, g_strdup("GBT"), TRUE, 1, 0.5};
    QnRecording *series =
        qn_synthetic_series(1024, 1e-3, (QnRecipe){1, 1U << 29, 1U << 30, 300, 0});
    series->mjd_day = 60000;
    QnObservation *observation = search.observation;
    g_assert_true(qn_observation_add(observation, series, NULL) &&
                  qn_motion_settle(&rig->rt, &observation->frame, observation->recordings,
                                   &observation->motion, NULL) &&
                  qn_search_settle(&search, &rig->rt, (QnDmRequest){0}, NULL));
    g_autoptr(GError) error = NULL;
    QnSearcher *searcher = qn_searcher_new(rig->stream, &search, QN_WHOLE_SEARCH, &error);
    g_assert_no_error(error);
    g_auto(QnDetections) detections = qn_detections_new(&search);
    g_assert_true(qn_searcher_run(searcher, 0, 1, &detections, NULL));
    g_autoptr(GArray) found = qn_top_list(detections.all[QN_PERIODS]);
    g_assert_cmpuint(found->len, >, 0);
    g_assert_cmpfloat_with_epsilon(
        qn_fourier_fundamental(qn_fourier_point((QnDetection *)found->data)).r, 128, 0.3);
    qn_searcher_free(searcher);
    qn_search_clear(&search);
}

int main(int argc, char **argv)
{
    /* Their transforms have the factors 3, 5 and 7 in many mixes, and one, two or three passes. */
    static const guint lengths[] = {13122,      201683,     1440000, 2187 << 10,
                                    2401 << 11, 3125 << 12, 9123457, 3969 << 13};
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/fourier/significance", test_significance);
    g_test_add_func("/fourier/exact-powers", test_exact_powers);
    g_test_add_func("/fourier/padded-length", test_padded_length);
    g_test_add_func("/fourier/grants", test_grants);
    g_test_add_func("/fourier/interference", test_interference);
    g_test_add_func("/fourier/red-noise", test_red_noise);
    g_test_add_func("/fourier/fundamental", test_fundamental);
    g_test_add_func("/fourier/narrow-pulses", test_narrow_pulses);
    g_test_add_func("/fourier/aliases", test_aliases);
    g_test_add_func("/fourier/chance-fractions", test_chance_fractions);
    g_test_add_func("/fourier/wandering-mains", test_wandering_mains);
    g_test_add_func("/fourier/odd-series", test_odd_series);
    g_test_add_func("/fourier/accel-files", test_accel_files);
    g_test_add_func("/fourier/refusals", test_refusals);
    if (g_test_slow())
        g_test_add_func("/fourier/kernels", test_kernels);
    for (size_t i = 0; g_test_slow() && i < G_N_ELEMENTS(lengths); i++) {
        g_autofree char *path = g_strdup_printf("/fourier/length/%u", lengths[i]);
        g_test_add_data_func(path, GUINT_TO_POINTER(lengths[i]), test_length);
    }
    return g_test_run();
}
