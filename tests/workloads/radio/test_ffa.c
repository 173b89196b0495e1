/* `quern ffa` and `quern fold` against riptide's results. `-m slow` adds full sizes, for a GPU. */
#include <math.h>

#include "base/units.h"
#include "support/signals.h"
#include "workloads/radio/ffa/ffa.h"
#include "workloads/radio/ffa/reference.h"
#include "workloads/radio/files/recording.h"
#include "workloads/radio/searcher.h"

static const double J1807_SAMPLE_S = 163.84e-6;

typedef struct {
    QnRecipe recipe;
    int log2_samples;
    double sample_s;
    const char *options, *hash;
    int trials, bins, width, peaks;
    double period_s, snr;
} Synthetic;

/* riptide's. */
static const Synthetic SYNTHETIC[] = {
    {{7, 3480000, 85899346, 30, 0},
     18,
     1e-3,
     "--pmin 1 --pmax 2",
     "ece4e7e415a642d7",
     32567,
     250,
     3,
     9,
     1.234203124,
     10.2005},
    {{1, 222663, 85899346, 8, 0},
     23,
     64e-6,
     "--pmin 0.5 --pmax 30",
     "792b1fe3cf761c5c",
     262503,
     256,
     6,
     47,
     1.234488002,
     14.4580},
    {{3, 46720, 8589935, 40, 0},
     21,
     256e-6,
     "--range 2:120:960:1040",
     "f65ecad9db8a104a",
     257783,
     994,
     2,
     30,
     23.534041624,
     10.3172},
};

static float *series_of(QnRecipe recipe, size_t samples)
{
    g_autoptr(QnRecording) recording = qn_synthetic_series(samples, 1, recipe);
    float *series = g_new(float, samples);
    qn_synthetic_bytes(recording, 0, samples * sizeof *series, series);
    return series;
}

static void assert_snr(double got, double want)
{
    g_assert_cmpfloat(fabs(got - want), <=, 0.01 + 1e-4 * want);
}

static int count_peaks(const Quern *quern)
{
    double peaks = 0;
    for (size_t rank = 0; !isnan(candidate_value(quern->json, rank, "peaks")); rank++)
        peaks += candidate_value(quern->json, rank, "peaks");
    return (int)peaks;
}

/* The rank of the first candidate at that period, which must not be flagged. */
static size_t rank_of(const Quern *quern, double period_s)
{
    size_t rank = 0;
    while (fabs(candidate_value(quern->json, rank, "period_s") / period_s - 1) > 1e-3)
        rank++;
    const json_t *found = json_array_get(json_object_get(quern->json, "candidates"), rank);
    g_assert_true(found && !json_object_get(found, "harmonic"));
    return rank;
}

static void test_transform(void)
{
    const double input[] = {0, 1, 4, 9, 5, 3, 3, 5, 9, 4, 1, 0, 1, 4, 9, 5, 3, 3,
                            5, 9, 4, 1, 0, 1, 4, 9, 5, 3, 3, 5, 9, 4, 1, 0, 1};
    const double want[] = {31, 17, 17, 31, 37, 22, 12, 16, 34, 49, 11, 11, 25, 58, 28, 9,  13, 36,
                           53, 22, 11, 28, 39, 39, 16, 22, 32, 41, 23, 15, 26, 29, 31, 21, 26};
    double got[35] = {0};
    for (uint32_t row = 0; row < 7; row++) {
        uint32_t shifts[7];
        qn_ffa_shifts(7, 5, row, shifts);
        for (uint32_t i = 0; i < 35; i++)
            got[5 * row + i % 5] += input[i / 5 * 5 + (i + shifts[i / 5]) % 5];
    }
    g_assert_cmpmem(got, sizeof got, want, sizeof want);
}

static void test_synthetic(const void *data)
{
    const Synthetic *row = data;
    const size_t samples = (size_t)1 << row->log2_samples;
    g_autofree float *series = series_of(row->recipe, samples);
    g_autofree char *hash =
        g_compute_checksum_for_data(G_CHECKSUM_SHA256, (guchar *)series, samples * sizeof *series);
    g_assert_cmpmem(hash, 16, row->hash, 16);
    g_autoptr(Scratch) dir = scratch_new();
    write_series(dir, "a", series, samples, row->sample_s, 0);
    g_autoptr(Quern) quern =
        quern_run(dir, "QUERN_INJECT=corrupt:1 ffa a.dat %s --median 4 --json", row->options);
    assert_status(quern, 0);
    g_assert_cmpint(get_int(quern->json, "rollbacks"), ==, 1);
    g_assert_cmpint(get_int(quern->json, "trials"), ==, row->trials);
    assert_close(candidate_value(quern->json, 0, "period_s"), row->period_s, 1e-9);
    assert_snr(candidate_value(quern->json, 0, "snr"), row->snr);
    g_assert_cmpfloat(candidate_value(quern->json, 0, "bins"), ==, row->bins);
    g_assert_cmpfloat(candidate_value(quern->json, 0, "width"), ==, row->width);
    g_assert_cmpint(count_peaks(quern), ==, row->peaks);
}

typedef struct {
    Rig *rig;
    QnTools tools;
    QnFfaPlan *plan;
    QnFfa *ffa;
} Periodogram;

static void periodogram_clear(Periodogram *periodogram)
{
    qn_ffa_free(periodogram->ffa);
    qn_ffa_plan_free(periodogram->plan);
    qn_tools_clear(&periodogram->tools);
    rig_free(periodogram->rig);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Periodogram, periodogram_clear)

static void make_periodogram(Periodogram *out, const float *series, size_t samples, double sample_s,
                             QnPeriodRange range, double median_s)
{
    g_autoptr(GArray) ranges =
        g_array_append_vals(g_array_new(FALSE, FALSE, sizeof range), &range, 1);
    *out = (Periodogram){.rig = rig_new(),
                         .plan = qn_ffa_plan_new(ranges, samples, sample_s, median_s, 0.2, NULL)};
    out->rig->rt.cache_dir = strstr(qn_device_info(out->rig->device)->name, "Oclgrind")
                                 ? NULL
                                 : g_getenv("QUERN_CACHE_DIR");
    uint64_t least = 0;
    qn_ffa_areas(out->plan, &least, &(uint64_t){0});
    g_autoptr(GBytes) content = g_bytes_new_static(series, samples * sizeof *series);
    g_autoptr(QnBuffer) buffer = qn_buffer_new_from(out->rig->stream, content, NULL);
    g_assert_true(qn_tools_open(&out->tools, out->rig->stream, NULL));
    out->ffa = qn_ffa_new(&out->tools, out->plan, 1, 5 * (uint32_t)least, NULL);
    g_assert_true(out->ffa && qn_ffa_search(out->ffa, (QnRow){buffer, 0}, 6, 0, NULL));
}

static double snr_at(const Periodogram *periodogram, uint64_t trial, uint32_t width)
{
    float snr = 0;
    g_assert_true(qn_ffa_peek(periodogram->ffa, trial, width, &snr, &(float){0}, NULL));
    return snr;
}

static float *read_j1807(void)
{
    g_autofree char *path = peers_file("pulses/GBT_J1807-0847.dat");
    return path ? (float *)read_file("/", path, NULL) : NULL;
}

static void test_real_periodogram(void)
{
    g_autofree float *series = read_j1807();
    if (!series)
        return;
    g_auto(Periodogram) periodogram;
    make_periodogram(&periodogram, series, 1 << 17, J1807_SAMPLE_S,
                     (QnPeriodRange){0.1, 2, 240, 260}, 4);
    g_autofree char *path = peers_file("pulses/expected/J1807_periodogram.csv");
    g_autofree char *table = read_file("/", path, NULL);
    g_auto(GStrv) lines = g_strsplit(g_strstrip(table), "\n", -1);
    double worst = 0;
    g_assert_cmpuint(g_strv_length(lines), >, 500);
    for (char **line = lines + 1; *line; line++) {
        g_auto(GStrv) cells = g_strsplit(*line, ",", -1);
        const uint64_t trial = g_ascii_strtoull(cells[0], NULL, 10);
        assert_close(qn_ffa_trial(periodogram.plan, trial).period_s, g_ascii_strtod(cells[1], NULL),
                     1e-10);
        for (uint32_t width = 0; width < 10; width++) {
            const double snr = snr_at(&periodogram, trial, width);
            assert_snr(snr, g_ascii_strtod(cells[3 + width], NULL));
            worst = fmax(worst, fabs(snr - g_ascii_strtod(cells[3 + width], NULL)));
        }
    }
    g_test_message("at most %.4f from riptide", worst);
}

static void assert_as_reference(const Periodogram *periodogram, const float *series)
{
    g_autoptr(QnFfaReference) reference = qn_ffa_reference_new(periodogram->plan, series);
    const QnFfaRange *range = &g_array_index(periodogram->plan->ranges, QnFfaRange, 0);
    for (uint32_t trial = 0; trial < range->trials; trial++) {
        double want[QN_FFA_MOST_WIDTHS];
        qn_ffa_score(reference, trial, want);
        for (uint32_t width = 0; width < range->n_widths; width++)
            assert_snr(snr_at(periodogram, trial, width), want[width]);
    }
}

/* A ragged length, medians both plain and of runs, one to three passes, and a whole factor. */
static void test_against_reference(void)
{
    const size_t samples = 2999;
    g_autofree float *series = series_of((QnRecipe){5, 40000000, 400000000, 100, 5000}, samples);
    g_auto(Periodogram) periodogram;
    make_periodogram(&periodogram, series, samples, 0.0625, (QnPeriodRange){1.875, 90, 10, 11}, 0);
    assert_as_reference(&periodogram, series);
    const QnFfaRange *range = &g_array_index(periodogram.plan->ranges, QnFfaRange, 0);
    const QnFfaFold *fold = &g_array_index(range->folds, QnFfaFold, 0);
    assert_close(qn_ffa_scale(range, fold), 1 / sqrt(3 * 99), 1e-12);
}

static void test_a_bin_a_sample(void)
{
    const size_t samples = 1501;
    g_autofree float *series = series_of((QnRecipe){5, 500000000, 900000000, 100, 5000}, samples);
    g_auto(Periodogram) periodogram;
    make_periodogram(&periodogram, series, samples, 0.01, (QnPeriodRange){0.054, 0.135, 0, 0}, 0);
    assert_as_reference(&periodogram, series);
}

/* All the radio kernels but VkFFT's and those around it, at sizes that a simulator can take. */
static void test_kernels(void)
{
    g_autoptr(Rig) rig = rig_new();
    QnSearch search = qn_search_new();
    search.least_snr = 6;
    search.median_s = 4;
    search.widest_share = 0.2;
    search.has_bursts = TRUE;
    search.boxcars = (QnBoxcarPlan){.widths = {1, 5}, .n_widths = 2, .least = 2};
    search.median_s = 0.03;
    search.least_snr = 2;
    g_array_append_vals(search.ranges, &(QnPeriodRange){0.0016, 0.0019, 10, 11}, 1);
    g_assert_true(qn_observation_add(search.observation, qn_synthetic_filterbank(1500, 3), NULL) &&
                  qn_search_settle(&search, &rig->rt,
                                   (QnDmRequest){TRUE, FALSE, 1, 1, .tolerance = 1.1}, NULL));
    g_autoptr(GError) error = NULL;
    QnSearcher *searcher = qn_searcher_new(rig->stream, &search, QN_WHOLE_SEARCH, &error);
    g_assert_no_error(error);
    g_auto(QnDetections) detections = qn_detections_new(&search);
    g_assert_true(qn_searcher_run(searcher, 0, 1, &detections, NULL));
    g_autoptr(GArray) bursts = qn_top_list(detections.all[QN_BURSTS]);
    g_assert_cmpuint(bursts->len, >, 5);
    qn_searcher_free(searcher);
    qn_search_clear(&search);
}

static void test_short_periods_keep_their_few_bins(void)
{
    QnSearch search = qn_search_new();
    search.least_snr = 6;
    search.median_s = 4;
    search.widest_share = 0.2;
    g_array_append_vals(search.ranges, &(QnPeriodRange){0.0065, 3, 0, 0}, 1);
    g_assert_true(qn_observation_add(search.observation,
                                     qn_synthetic_series(10000, 1e-3, (QnRecipe){0}), NULL) &&
                  qn_search_settle(&search, &(QnRuntime){0}, (QnDmRequest){0}, NULL));
    const uint32_t bins[] = {6, 26, 104, 240};
    g_assert_cmpuint(search.ranges->len, ==, G_N_ELEMENTS(bins));
    for (guint i = 0; i < G_N_ELEMENTS(bins); i++) {
        const QnPeriodRange *range = &g_array_index(search.ranges, QnPeriodRange, i);
        g_assert_cmpuint(range->min_bins, ==, bins[i]);
        g_assert_cmpfloat(range->max_s, ==, i < 3 ? range[1].min_s : 3);
    }
    qn_search_clear(&search);
}

/* From --pmin to --pmax, no period is left out, each has the bins that fit, and the median spares
 * it. */
static void assert_usual_plan(double min_s, double max_s, uint64_t samples, guint most_ranges)
{
    const double sample_s = 64e-6;
    QnSearch search = qn_search_new();
    search.widest_share = 0.2;
    search.observation->cleaning.is_auto = TRUE;
    g_array_append_vals(search.ranges, &(QnPeriodRange){min_s, max_s, 0, 0}, 1);
    g_assert_true(qn_observation_add(search.observation,
                                     qn_synthetic_series(samples, sample_s, (QnRecipe){0}), NULL) &&
                  qn_search_settle(&search, &(QnRuntime){0}, (QnDmRequest){0}, NULL));
    g_assert_cmpuint(search.ranges->len, <=, most_ranges);
    const double duration_s = (double)samples * sample_s;
    double last_s = min_s;
    for (uint32_t i = 0; i < search.ranges->len; i++) {
        const QnFfaRange *range = &g_array_index(search.ffa->ranges, QnFfaRange, i);
        for (uint32_t k = 0; k < range->trials; k++) {
            const QnFfaTrial trial = qn_ffa_trial(search.ffa, qn_ffa_place(i, k));
            const double median_s = trial.step->median.run * trial.step->median.window * sample_s;
            const double bins = trial.fold->bins;
            g_assert_cmpfloat(fabs(1 / last_s - 1 / trial.period_s) * duration_s * bins, <, 3);
            g_assert_cmpfloat(bins + 1.001, >=, fmin(trial.period_s / sample_s, 240));
            g_assert_cmpfloat(range->widths[range->n_widths - 1], >=, 0.2 * bins / 1.7);
            g_assert_cmpfloat(range->widths[range->n_widths - 1], <, bins);
            g_assert_cmpfloat(median_s, >, 0.99 * fmin(2 * trial.period_s, duration_s / 2));
            g_assert_cmpfloat(median_s, <=, fmax(4.5 * trial.period_s, 4));
            last_s = trial.period_s;
        }
    }
    g_assert_cmpfloat(fabs(1 / last_s - 1 / max_s) * duration_s, <, 0.5);
    qn_search_clear(&search);
}

static void test_usual_plans(void)
{
    assert_usual_plan(0.001, 10, 400000, 4);
    assert_usual_plan(5 * 64e-6, 0.02, 20000, 5);
    assert_usual_plan(0.00035, 0.00036, 2000, 1);
    assert_usual_plan(0.0153, 0.01537, 20000, 1);
    assert_usual_plan(0.002, 0.0155, 500, 3);
}

/* The best candidate is the pulsar. An ideal filter would give it an S/N of 25. */
static void assert_finds(double sample_s, size_t samples, double period_s, double duty,
                         const char *options, double want)
{
    const double snr = 25;
    const double height = snr / sqrt((double)samples * duty * (1 - duty));
    g_autoptr(GRand) random = g_rand_new_with_seed(6);
    g_autofree float *series = g_new(float, samples);
    for (size_t i = 0; i < samples; i++)
        series[i] = (float)(normal_deviate(random) +
                            (fmod((double)i * sample_s / period_s + 0.6, 1) < duty ? height : 0));
    g_autoptr(Scratch) dir = scratch_new();
    write_series(dir, "a", series, samples, sample_s, 50);
    g_autoptr(Quern) quern = quern_run(dir, "ffa a.dat %s --json", options);
    assert_status(quern, 0);
    g_assert_cmpuint(rank_of(quern, period_s), ==, 0);
    assert_close(candidate_value(quern->json, 0, "snr"), want, 0.12);
}

/* riptide has 20.2 for such a pulsar with 22 bins, as folding shifts rows by whole bins. */
static void test_fast_pulsar(void)
{
    assert_finds(250e-6, 1 << 15, 5.757e-3, 0.12, "--pmin 0.002 --pmax 0.02", 20.2);
}

static void test_slow_pulsar(void)
{
    assert_finds(32e-3, 1 << 15, 23.5, 0.15, "--pmin 10 --pmax 30", 25);
}

/* Its pulses are not noise, though they fill much of five turns. */
static void test_pulsar_of_few_turns(void)
{
    assert_finds(128e-3, 1 << 13, 200.3, 0.17, "--pmin 150 --pmax 500", 25);
}

/* A random walk has bright peaks at every period of a few turns. */
static void test_red_noise_is_no_pulsar(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    g_autoptr(GRand) random = g_rand_new_with_seed(8);
    for (int round = 0; round < 4; round++) {
        float series[1 << 13];
        double walk = 0;
        for (size_t i = 0; i < G_N_ELEMENTS(series); i++) {
            walk += 0.05 * normal_deviate(random);
            series[i] = (float)(walk + normal_deviate(random));
        }
        write_series(dir, "a", series, G_N_ELEMENTS(series), 128e-3, 50);
        const char *const search = "ffa a.dat --pmin 50 --pmax 500 --json";
        g_autoptr(Quern) raw = quern_run(dir, "%s --clean none --median 500", search);
        g_autoptr(Quern) quern = quern_run(dir, "%s", search);
        assert_status(quern, 0);
        g_assert_cmpfloat(candidate_value(raw->json, 0, "snr"), >, 15);
        g_assert_true(isnan(candidate_value(quern->json, 0, "snr")));
    }
}

static void test_real_pulsar(void)
{
    g_autofree float *series = read_j1807();
    if (!series)
        return;
    g_autofree char *path = peers_file("pulses/GBT_J1807-0847.dat");
    g_autoptr(Scratch) dir = scratch_new();
    g_autoptr(Quern) quern = quern_run(
        dir, "ffa %s --pmin 0.1 --pmax 2 --clean none --json -o a.csv --plot a.svg", path);
    assert_close(candidate_value(quern->json, 0, "period_s"), 0.163714071, 1e-8);
    g_assert_cmpint(count_peaks(quern), ==, 812);
    const json_t *list = json_object_get(quern->json, "candidates");
    g_assert_cmpuint(json_array_size(list), ==, 149);
    for (size_t rank = 1; rank < 149; rank++)
        g_assert_nonnull(json_object_get(json_array_get(list, rank), "harmonic"));
    g_autofree char *table = read_file(dir, "a.csv", NULL);
    assert_contains(table, "\n1,0.327417998385,112.3802,176.24,0.024793,3.05419984525,10,1,2,0,");

    double squares = 0;
    for (size_t i = 1; i < 1 << 17; i++)
        squares += pow(series[i] - series[i - 1], 2) / 2 / (1 << 17);
    for (size_t i = 0; i < 1 << 17; i++)
        series[i] += fmod((double)i * J1807_SAMPLE_S, 0.6789) < 0.015 ? (float)sqrt(squares) : 0;
    write_series(dir, "two", series, 1 << 17, J1807_SAMPLE_S, 112.38);
    g_autoptr(Quern) two = quern_run(dir, "ffa two.dat --pmin 0.1 --pmax 2 --json");
    g_assert_cmpuint(rank_of(two, 0.163714), ==, 0);
    g_assert_cmpfloat(candidate_value(two->json, rank_of(two, 0.6789), "snr"), >, 20);
}

static void test_spike(const void *data)
{
    const Synthetic *row = data;
    const size_t samples = (size_t)1 << row->log2_samples;
    g_autofree float *series = series_of((QnRecipe){.seed = 1}, samples);
    g_autoptr(Scratch) dir = scratch_new();
    write_series(dir, "noise", series, samples, row->sample_s, 0);
    for (size_t i = 0; i < 300; i++)
        series[samples / 3 + i] += 100000;
    write_series(dir, "spike", series, samples, row->sample_s, 0);
    g_autoptr(Quern) small = quern_run(dir, "ffa spike.dat %s --json --vram %s", row->options,
                                       row == SYNTHETIC ? "6M" : "100M");
    g_autoptr(Quern) noise = quern_run(dir, "ffa noise.dat %s --json", row->options);
    g_autoptr(Quern) spike = quern_run(dir, "ffa spike.dat %s --json", row->options);
    assert_status(spike, 0);
    assert_status(small, 0);
    g_assert_cmpint(get_int(spike->json, "peak_vram_bytes"), ==,
                    get_int(noise->json, "peak_vram_bytes"));
    g_assert_cmpint(get_int(small->json, "peak_vram_bytes"), <,
                    get_int(noise->json, "peak_vram_bytes"));
    g_assert_cmpfloat((double)spike->peak_kib, <, 1.1 * (double)noise->peak_kib);
    g_assert_true(json_equal(json_object_get(small->json, "candidates"),
                             json_object_get(spike->json, "candidates")));
    g_test_message("noise: %g s, %ld KiB; spike: %g s, %ld KiB, %zu candidates",
                   qn_json_get_number(noise->json, "seconds"), noise->peak_kib,
                   qn_json_get_number(spike->json, "seconds"), spike->peak_kib,
                   json_array_size(json_object_get(spike->json, "candidates")));
}

/* A weak pulsar, a burst, and three bright trains of interference at DM 0. */
static void test_filterbank(void)
{
    const size_t samples = 40000;
    g_autofree uint8_t *spectra = noisy_spectra(samples);
    for (int turn = 0; turn < 140; turn++) {
        add_pulse(spectra, (size_t)(turn * 281.7), 4, 300, 2);
        for (int train = 0; train < 3; train++)
            add_pulse(spectra, (size_t)(turn * (251.3 + 11.9 * train)), 2, 100, 8);
    }
    add_pulse(spectra, 30000, 2, 200, 40);
    g_autoptr(Scratch) dir = scratch_new();
    write_sigproc(dir, "a.fil", BAND "nbits:i=8", spectra, samples * CHANNELS);
    const char *command =
        "ffa a.fil --pmin 0.24 --pmax 0.3 --dm 0:400:50 --bursts --ffa-every 2 --json";
    g_autoptr(Quern) quern = quern_run(dir, "%s --bursts-output b.cand", command);
    assert_status(quern, 0);
    g_assert_cmpint(get_int(quern->json, "dms"), ==, 5);
    g_assert_cmpfloat(candidate_value(quern->json, rank_of(quern, 0.2817), "dm"), ==, 300);
    g_assert_cmpfloat(candidate_value(json_object_get(quern->json, "bursts"), 0, "sample"), ==,
                      30001);
    g_assert_true(file_exists(dir, "b.cand"));
    g_autoptr(Quern) small = quern_run(dir, "%s --vram 3600K --zap 3.979", command);
    assert_status(small, 0);
    g_assert_true(
        json_equal(json_object_get(small->json, "bursts"), json_object_get(quern->json, "bursts")));
    g_assert_cmpfloat(candidate_value(small->json, rank_of(small, 0.2817), "snr"), ==,
                      candidate_value(quern->json, rank_of(quern, 0.2817), "snr"));
    rank_of(quern, 0.2513);
    for (size_t rank = 0; !isnan(candidate_value(small->json, rank, "snr")); rank++)
        g_assert_cmpfloat(fabs(candidate_value(small->json, rank, "period_s") - 0.2513), >, 1e-4);

    g_autoptr(Quern) fold = quern_run(
        dir, "QUERN_INJECT=corrupt:1 fold a.fil --period 0.2817 --dm 300 --json --plot f.svg");
    assert_status(fold, 0);
    g_assert_cmpint(get_int(fold->json, "rollbacks"), ==, 1);
    assert_close(qn_json_get_number(fold->json, "snr"), 0.2 * sqrt(CHANNELS * 4 * 140), 0.15);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/ffa/transform", test_transform);
    g_test_add_func("/ffa/short-periods", test_short_periods_keep_their_few_bins);
    g_test_add_func("/ffa/reference", test_against_reference);
    g_test_add_func("/ffa/a-bin-a-sample", test_a_bin_a_sample);
    g_test_add_func("/ffa/usual-plans", test_usual_plans);
    g_test_add_func("/ffa/fast-pulsar", test_fast_pulsar);
    g_test_add_func("/ffa/slow-pulsar", test_slow_pulsar);
    g_test_add_func("/ffa/pulsar-of-few-turns", test_pulsar_of_few_turns);
    g_test_add_func("/ffa/red-noise", test_red_noise_is_no_pulsar);
    g_test_add_func("/ffa/real-periodogram", test_real_periodogram);
    g_test_add_func("/ffa/real-pulsar", test_real_pulsar);
    g_test_add_func("/ffa/filterbank", test_filterbank);
    g_test_add_data_func("/ffa/synthetic/small", &SYNTHETIC[0], test_synthetic);
    g_test_add_data_func("/ffa/spike/small", &SYNTHETIC[0], test_spike);
    if (g_test_slow()) {
        g_test_add_func("/ffa/kernels", test_kernels);
        g_test_add_data_func("/ffa/synthetic/A", &SYNTHETIC[1], test_synthetic);
        g_test_add_data_func("/ffa/synthetic/long", &SYNTHETIC[2], test_synthetic);
        g_test_add_data_func("/ffa/spike/A", &SYNTHETIC[1], test_spike);
    }
    return g_test_run();
}
