/* What `quern gamma` makes of gaps, bright sources, timing noise and plain noise, on photons that
 * are made here. `-m slow` runs more trials of noise. */
#include <math.h>

#include "support/scans.h"
#include "workloads/gamma/chance.h"
#include "workloads/gamma/fit.h"
#include "workloads/gamma/gamma.h"

typedef struct {
    guint32 seed;
    size_t photons;
    int snapshots;
    double length_s, spacing_s; /* Of the snapshots, which lie around TIME 0. */
    double brightening;         /* The later half of the snapshots has this much more rate. */
    double pulsed_share, width; /* The pulse is normal, with this deviation in turns. */
    double freq, f1dot, f2dot;
    double wander; /* Timing noise, in turns. */
    gboolean has_table;
} Observation;

static double start_of(const Observation *observation, int snapshot)
{
    return (snapshot - (observation->snapshots - 1) / 2.0) * observation->spacing_s -
           observation->length_s / 2;
}

/* Appends a table GTI to a.fits. */
static void append_good_time(const char *dir, const double *rows, size_t count)
{
    enum {
        PRIMARY_BYTES = 2880
    };
    write_table(dir, "gti.fits", "START STOP", "EXTNAME='GTI'", rows, count);
    gsize sizes[2];
    g_autofree char *events = read_file(dir, "a.fits", &sizes[0]);
    g_autofree char *table = read_file(dir, "gti.fits", &sizes[1]);
    g_autoptr(GString) both = g_string_new_len(events, (gssize)sizes[0]);
    g_string_append_len(both, table + PRIMARY_BYTES, (gssize)sizes[1] - PRIMARY_BYTES);
    write_file(dir, "a.fits", both->str, (gssize)both->len);
}

/* Photons are drawn evenly over the good time, and kept in proportion to the rate. */
static void observe(const char *dir, const char *keys, Observation o)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(o.seed);
    g_autofree double *rows = g_new(double, 2 * o.photons);
    const double peak = o.pulsed_share > 0 ? o.pulsed_share / (o.width * sqrt(2 * G_PI)) : 0;
    for (size_t i = 0; i < o.photons;) {
        const int snapshot = g_rand_int_range(random, 0, o.snapshots);
        const double t = start_of(&o, snapshot) + g_rand_double(random) * o.length_s;
        const double phase = t * (o.freq + t * (o.f1dot / 2 + t * o.f2dot / 6)) +
                             o.wander * sin(11 * G_PI * t / o.length_s);
        const double pulse = peak > 0 ? exp(-pow(remainder(phase, 1) / o.width, 2) / 2) : 0;
        const double rate = (1 - o.pulsed_share + peak * pulse) *
                            (2 * snapshot < o.snapshots ? 1 / (1 + o.brightening) : 1);
        rows[2 * i] = t;
        rows[2 * i + 1] = g_rand_double_range(random, 0.3, 1);
        i += g_rand_double(random) * (1 - o.pulsed_share + peak) < rate ? 1 : 0;
    }
    write_table(dir, "a.fits", "TIME W", keys, rows, o.photons);
    g_autofree double *good = g_new(double, 2 * (size_t)o.snapshots);
    for (size_t i = 0; i < (size_t)o.snapshots; i++) {
        good[2 * i] = start_of(&o, o.snapshots - 1 - (int)i); /* In the wrong order. */
        good[2 * i + 1] = good[2 * i] + o.length_s;
    }
    if (o.has_table)
        append_good_time(dir, good, (size_t)o.snapshots);
}

static Quern *search(const char *dir, const char *words)
{
    Quern *quern = quern_run(dir, "gamma a.fits --epoch 56000 --json %s", words);
    assert_status(quern, 0);
    g_assert_cmpint(get_int(quern->json, "rollbacks"), ==, 0);
    return quern;
}

static double best(const Quern *quern, const char *key)
{
    return candidate_value(quern->json, 0, key);
}

static const Observation SNAPSHOTS = {1, 900, 6, 150, 5580, .has_table = TRUE};

/* A steady source's sum for a harmonic, from one time to another, by the midpoint rule. */
static double complex steady_sum(const QnExposure *exposure, double freq, double from_s,
                                 double to_s)
{
    enum {
        NODES = 4000
    };
    double complex sum = 0;
    for (guint i = 0; i < exposure->intervals->len; i++) {
        const QnGoodTime good = g_array_index(exposure->intervals, QnGoodTime, i);
        const double start_s = fmax(good.start_s, from_s);
        const double step_s = (fmin(good.stop_s, to_s) - start_s) / NODES;
        for (int node = 0; node < NODES && step_s > 0; node++)
            sum +=
                good.rate * step_s * cexp(2 * G_PI * I * freq * (start_s + (node + 0.5) * step_s));
    }
    return sum;
}

/* The power of the photons between two times, less a steady source's, and the weights' squares. */
static double power_between(const QnExposure *exposure, double freq, double from_s, double to_s,
                            double *squares)
{
    const QnPhotons *photons = exposure->photons;
    double complex sum = -steady_sum(exposure, freq, from_s, to_s);
    *squares = 0;
    for (const QnPhoton *photon = photons->list; photon < photons->list + photons->count;
         photon++) {
        if (photon->time_s >= from_s && photon->time_s < to_s) {
            sum += photon->weight * cexp(2 * G_PI * I * freq * photon->time_s);
            *squares += photon->weight * photon->weight;
        }
    }
    return pow(cabs(sum), 2);
}

/* The powers and S are those of their definitions, also where a segment ends within good time. */
static void test_definitions(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    g_autoptr(Rig) rig = rig_new();
    observe(dir, BARYCENTRED, (Observation){1, 900, 3, 500, 700, .has_table = TRUE});
    g_autoptr(QnJob) job = prepared_job(rig, &qn_gamma_workload, dir,
                                        "a.fits --weights W --freq 0.01:0.1 --window 1000");
    const QnGammaParams *params = job->params;
    const QnPhotonPairs *pairs = params->grid.pairs;
    g_assert_cmpuint(pairs->segments, ==, 4);
    const QnModel model = {.of = {0.0113}};
    const QnPulsation pulsation = qn_pulsation_of(&model, &params->exposure, NULL);
    double squares = 0;
    for (int k = 1; k <= QN_HARMONICS; k++) {
        const double power = power_between(&params->exposure, k * 0.0113, -1e4, 1e4, &squares);
        g_assert_cmpfloat_with_epsilon(pulsation.powers[k - 1], 2 * power / squares, 1e-3);
    }
    const double first_s = params->photons.list[0].time_s;
    const double each_s = qn_photons_span_s(&params->photons) / 4;
    double sum = 0;
    for (int i = 0; i < 4; i++) {
        sum += power_between(&params->exposure, 0.0113, i > 0 ? first_s + i * each_s : -1e4,
                             i < 3 ? first_s + (i + 1) * each_s : 1e4, &squares);
        sum -= squares;
    }
    g_assert_cmpfloat_with_epsilon(qn_semicoherent(pairs, &model, NULL), pairs->scale * sum / 2,
                                   1e-3);
}

/* Each cell has the best of all its templates by the host's S, which allows for the edges. */
static void test_kernels(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    g_autoptr(Rig) rig = rig_new();
    observe(dir, GEOCENTRIC, (Observation){1, 150, 3, 60, 3000, .has_table = TRUE});
    g_autoptr(QnJob) job = prepared_job(
        rig, &qn_gamma_workload, dir,
        "a.fits --weights W --ra 1rad --dec 1rad --freq 0.03:0.09 --window 7000 --epoch 55990 "
        "--f1dot -3e-10:0 --f2dot -4e-16:4e-16");
    const QnGammaParams *params = job->params;
    const QnGammaGrid *grid = &params->grid;
    g_assert_true(grid->pairs->in_segments && grid->f1dot.count > 1 && grid->f2dot.count > 1);
    g_autoptr(GArray) detections = scan_all(rig, &params->scan, 2, params->scan.rows);
    g_autoptr(GArray) again = scan_all(rig, &params->scan, 1, 2);
    assert_first_detections(again, detections, detections->len);
    for (guint i = 0; i < detections->len; i++) {
        const QnDetection detection = g_array_index(detections, QnDetection, i);
        double highest = -INFINITY;
        for (uint64_t k = 0; k < params->scan.rows * grid->cell_bins; k++) {
            const uint64_t bin = (uint64_t)detection.zone * grid->cell_bins + k % grid->cell_bins;
            const QnModel model = qn_gamma_template(grid, k / grid->cell_bins,
                                                    (uint32_t)MIN(bin, grid->freq.count - 1));
            highest = larger(highest, qn_semicoherent(grid->pairs, &model, NULL));
        }
        g_assert_cmpfloat_with_epsilon(detection.score, highest, 0.01);
    }
}

/* The gaps pass for a pulsar unless they are allowed for: by the table, by the photons alone, and
 * if the source brightens between snapshots. */
static void test_gaps(void)
{
    for (int variant = 0; variant < 3; variant++) {
        g_autoptr(Scratch) dir = scratch_new();
        Observation observation = SNAPSHOTS;
        observation.snapshots = 4;
        observation.has_table = variant != 1;
        observation.brightening = variant == 2 ? 5 : 0;
        observe(dir, BARYCENTRED, observation);
        g_autoptr(Quern) quern = search(dir, "--freq 0.01:0.03 --candidates 2");
        g_assert_false(is_significant(quern));
        g_assert_cmpfloat(best(quern, "h"), <, 30);
        g_autoptr(Quern) plain = search(dir, "--freq 0.01:0.03 --candidates 2 --good-time none");
        g_assert_cmpfloat(best(plain, "h"), >, 45);
        g_autofree char *par = g_strdup_printf("F0 %.15g\nPEPOCH 56000\n", best(plain, "freq"));
        write_file(dir, "a.par", par, -1);
        g_autoptr(Quern) fold = quern_run(dir, "gamma a.fits --par a.par --json");
        g_assert_cmpfloat(get_number(fold->json, "h"), <, 15);
    }
}

static void test_wrong_tables(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    Observation observation = SNAPSHOTS;
    observation.has_table = FALSE;
    observe(dir, BARYCENTRED, observation);
    append_good_time(dir, (const double[]){-1e5, 0}, 1);
    g_autoptr(Quern) quern = search(dir, "--freq 0.01:0.03 --candidates 1");
    assert_contains(quern->err, "of the 900 photons are outside the table GTI");
    g_assert_false(is_significant(quern));
    observe(dir, BARYCENTRED, observation);
    append_good_time(dir, (const double[]){5, 4}, 1);
    quern_fails(2, "stops before it starts", dir, "gamma a.fits --freq 1");
    g_autoptr(Quern) plain = search(dir, "--freq 0.01:0.03 --window 64 --good-time none");
    assert_contains(plain->err, "their steady rate");
}

/* The pulsar is listed once, at no fraction of its frequency, and its error covers the aliases. */
static void test_slow_pulsar(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    Observation observation = SNAPSHOTS;
    observation.pulsed_share = 0.4;
    observation.width = 0.15;
    observation.freq = 0.05;
    observe(dir, BARYCENTRED, observation);
    g_autoptr(Quern) quern = search(dir, "--freq 0.01:0.2");
    g_assert_true(is_significant(quern));
    g_assert_cmpfloat_with_epsilon(best(quern, "freq"), 0.05, 3 * best(quern, "freq_error"));
    g_assert_cmpfloat_with_epsilon(best(quern, "freq_error"), 3e-4, 2.5e-4);
    g_assert_cmpfloat(best(quern, "f1dot"), ==, 0);
    g_assert_cmpfloat(candidate_value(quern->json, 1, "log10_false_alarms"), >, -2);
}

/* The usual window would make 3.4e8 pairs. */
static void test_short_and_bright(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    observe(
        dir, BARYCENTRED,
        (Observation){1, 26000, 1, 3500, .pulsed_share = 0.08, 0.15, 0.1234, .has_table = TRUE});
    g_autoptr(Quern) quern = search(dir, "--freq 0.01:10");
    g_assert_cmpfloat(get_number(quern->json, "window_s"), ==, 512);
    g_assert_true(is_significant(quern));
    g_assert_cmpfloat_with_epsilon(best(quern, "freq"), 0.1234, 5e-5);
    g_assert_cmpfloat(candidate_value(quern->json, 1, "log10_false_alarms"), >, -2);
}

static const Observation YOUNG = {1, 2000, 1, 2e8, 0, 0, 0.5, 0.1, 11.19, -1.5e-12, .f2dot = 2e-22};

#define YOUNG_BOX "--freq 11.18:11.2 --f1dot -1.55e-12:-1.45e-12 --candidates 2"

static void test_second_derivative(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    observe(dir, BARYCENTRED, YOUNG);
    g_autoptr(Quern) quern = search(dir, YOUNG_BOX " --ra 1rad --dec 1rad --par-out a.par");
    g_assert_cmpfloat(best(quern, "coherent"), ==, 1);
    g_assert_cmpfloat_with_epsilon(best(quern, "f2dot"), YOUNG.f2dot,
                                   4 * best(quern, "f2dot_error"));
    g_assert_cmpfloat(best(quern, "f2dot_error"), <, YOUNG.f2dot / 100);
    g_autoptr(Quern) fold = quern_run(dir, "gamma a.fits --par a.par --json");
    assert_close(get_number(fold->json, "h"), best(quern, "h"), 1e-4);

    Observation crab = YOUNG; /* Its frequency leaves the window's reach. */
    crab.f2dot = 1.1e-20;
    observe(dir, BARYCENTRED, crab);
    g_autoptr(Quern) scanned = search(dir, YOUNG_BOX " --f2dot 0.9e-20:1.2e-20");
    g_assert_cmpfloat_with_epsilon(best(scanned, "f2dot"), crab.f2dot, 1e-24);
    quern_fails(2, "--f2dot: with this orbit", dir,
                "gamma a.fits " YOUNG_BOX " --f2dot 1e-16 --a1 1 --pb 1 --tasc 56000");
}

/* No model holds the phase, so H is as noise has it. */
static void test_timing_noise(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    Observation observation = YOUNG;
    observation.wander = 3;
    observation.pulsed_share = 0.45;
    observe(dir, BARYCENTRED, observation);
    g_autoptr(Quern) quern = search(dir, YOUNG_BOX);
    g_assert_true(is_significant(quern));
    g_assert_cmpfloat(best(quern, "coherent"), ==, 0);
    g_assert_cmpfloat_with_epsilon(best(quern, "freq"), YOUNG.freq, 3 * best(quern, "freq_error"));
    g_assert_cmpfloat(best(quern, "freq_error"), <, 2e-6);
    g_autoptr(Quern) plain = quern_run(dir, "gamma a.fits --epoch 56000 " YOUNG_BOX);
    assert_contains(plain->err, "it is significant, with a chance of 10^-");
    assert_contains(plain->err, "loses its phase");
}

/* Noise draws the position anywhere that it may go. */
static void test_position(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    observe(dir, GEOCENTRIC, (Observation){1, 500, 1, .length_s = 4e7});
    g_autoptr(Quern) held = search(dir, "--freq 30:30.01 --ra 20deg --dec 10deg");
    g_autoptr(Quern) near = search(dir, "--freq 30:30.01 --ra 20deg --dec 10deg --radius 0.001deg");
    double furthest = 0;
    for (size_t i = 0; i < 5; i++) {
        g_assert_cmpfloat_with_epsilon(candidate_value(held->json, i, "ra"), 20, 1e-12);
        g_assert_cmpfloat_with_epsilon(candidate_value(held->json, i, "dec"), 10, 1e-12);
        furthest =
            larger(furthest, hypot((candidate_value(near->json, i, "ra") - 20) * cos(G_PI / 18),
                                   candidate_value(near->json, i, "dec") - 10));
    }
    g_assert_cmpfloat_with_epsilon(furthest, 0.001, 2e-5);
}

static GArray *pulsar_list(QnPulsar pulsar)
{
    GArray *pulsars = g_array_new(FALSE, FALSE, sizeof pulsar);
    return g_array_append_val(pulsars, pulsar);
}

/* A checkpoint of release 0.1 may hold a pulsar that its follow-up has moved on the sky. */
static void test_stray_record(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    g_autoptr(Rig) rig = rig_new();
    observe(dir, GEOCENTRIC, (Observation){1, 500, 1, .length_s = 4e7});
    g_autoptr(QnJob) job =
        prepared_job(rig, &qn_gamma_workload, dir, "a.fits --freq 30:30.01 --ra 1rad --dec 0.5rad");
    g_autoptr(GArray) pulsars =
        pulsar_list((QnPulsar){40, {.of = {15.001, 0, 1.002, 0.501}}, .s = 4.5, .harmonic = 2});
    g_autoptr(GArray) candidates = qn_gamma_rank(job->params, pulsars);
    const QnPulsar pulsar = g_array_index(candidates, QnGammaCandidate, 0).pulsar;
    g_assert_true(pulsar.model.of[QN_RA] == 1 && pulsar.model.of[QN_DEC] == 0.5 && pulsar.s == 4.5);
    g_assert_cmpfloat_with_epsilon(pulsar.model.of[QN_FREQ], 30.002, 1e-4);
}

/* The distance from the truth, in errors, has a variance of 1 for broad pulses and for sharp. */
static void test_errors(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    g_autoptr(Rig) rig = rig_new();
    for (int sharp = 0; sharp < 2; sharp++) {
        Moments pulls = {0};
        for (guint32 seed = 1; seed <= 150; seed++) {
            observe(dir, BARYCENTRED,
                    (Observation){seed, 600, 1, 1e6, 0, 0, 0.5, sharp ? 0.02 : 0.15, 7,
                                  .f1dot = -1e-11});
            g_autoptr(QnJob) job = prepared_job(
                rig, &qn_gamma_workload, dir,
                "a.fits --weights W --freq 7 --f1dot -2e-11:0 --epoch 56000 --window 1e5");
            const QnModel start = {.of = {7 + 1e-6, -1.1e-11}};
            g_autoptr(GArray) pulsars = pulsar_list(qn_follow_up(job->params, start, &rig->rt));
            g_autoptr(GArray) candidates = qn_gamma_rank(job->params, pulsars);
            const QnGammaCandidate *found = (QnGammaCandidate *)candidates->data;
            const double *of = found->pulsar.model.of;
            moments_add(&pulls, (of[QN_FREQ] - 7) / found->errors[QN_FREQ]);
            moments_add(&pulls, (of[QN_F1DOT] + 1e-11) / found->errors[QN_F1DOT]);
        }
        assert_moments(&pulls, 0, 1, 0);
    }
}

/* The chance of S is right to a factor, far out in its tail: for one window, where S is
 * exponential, for a few, and for many. */
static void test_tail_of_s(void)
{
    enum {
        TRIALS = 100000
    };
    static const double windows_s[] = {1e7, 5e5, 2e4};
    g_autoptr(Scratch) dir = scratch_new();
    g_autoptr(Rig) rig = rig_new();
    observe(dir, BARYCENTRED, (Observation){1, 300, 5, 1e5, 3e5, .brightening = 2});
    for (size_t i = 0; i < G_N_ELEMENTS(windows_s); i++) {
        g_autofree char *words =
            g_strdup_printf("a.fits --weights W --freq 9 --window %g", windows_s[i]);
        g_autoptr(QnJob) job = prepared_job(rig, &qn_gamma_workload, dir, words);
        const QnPhotonPairs *pairs = ((const QnGammaParams *)job->params)->grid.pairs;
        g_autoptr(QnNoiseOfS) noise = qn_noise_of_s_new(pairs);
        double level = 3;
        while (qn_s_log_chance(noise, level) > log(100.0 / TRIALS))
            level += 0.01;
        int above = 0;
        for (int trial = 0; trial < TRIALS; trial++)
            above += qn_semicoherent(pairs, &(QnModel){.of = {9 + 0.00137 * trial}}, NULL) > level;
        g_test_message("%d trials exceed S = %.2f, for 100", above, level);
        g_assert_cmpint(above, >, 30);
        g_assert_cmpint(above, <, 135);
    }
}

/* Whole searches of noise with gaps: snapshots, a bright source in segments, and years of photons.
 */
static void test_noise_trials(void)
{
    static const struct {
        Observation observation;
        const char *words;
    } kinds[] = {
        {{0, 400, 6, 150, 5580, .has_table = TRUE}, "--freq 0.01:0.3"},
        {{0, 1500, 4, 700, 5580, .brightening = 1}, "--freq 0.01:3 --window 256"},
        {{0, 1000, 300, 3e5, 6e5, .has_table = TRUE},
         "--weights W --freq 11:11.02 --f1dot -1e-12:0"},
    };
    const guint32 trials = g_test_slow() ? 100 : 5;
    g_autoptr(Scratch) dir = scratch_new();
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        unsigned significant = 0;
        unsigned under_one = 0;
        for (guint32 seed = 1; seed <= trials; seed++) {
            Observation observation = kinds[i].observation;
            observation.seed = seed;
            observe(dir, BARYCENTRED, observation);
            g_autoptr(Quern) quern = search(dir, kinds[i].words);
            significant += stands_out(quern) ? 1 : 0;
            under_one += best(quern, "log10_false_alarms") < 0 ? 1 : 0;
        }
        g_test_message("%s: of %u trials, %u are significant, and %u have under one false alarm",
                       kinds[i].words, trials, significant, under_one);
        g_assert_cmpuint(significant, <=, 3 * trials / 100);
    }
}

/* n photons at one time, among N that all pair up, add n (n - 1) / N to the mean of S. */
static void test_doubts(void)
{
    enum {
        PHOTONS = 1000,
        BURST = 150
    };
    g_autoptr(Scratch) dir = scratch_new();
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    double times[PHOTONS];
    for (int i = 0; i < PHOTONS; i++)
        times[i] = i < BURST ? 1e-5 * i : g_rand_double_range(random, -1000, 1000);
    write_table(dir, "a.fits", "TIME", BARYCENTRED, times, PHOTONS);
    g_autoptr(Quern) burst = search(dir, "--freq 10:11");
    assert_contains(doubt_of(burst), "S averages ");
    assert_close(g_ascii_strtod(doubt_of(burst) + strlen("S averages "), NULL),
                 BURST * (BURST - 1.0) / PHOTONS, 0.15);
    for (int i = 0; i < PHOTONS; i++)
        times[i] = 2.6 * g_rand_int_range(random, -5000, 5000);
    write_table(dir, "a.fits", "TIME", BARYCENTRED, times, PHOTONS);
    g_autoptr(Quern) frames = search(dir, "--freq 0.3:0.5");
    assert_contains(doubt_of(frames), "detector's frames");
    g_autoptr(Quern) told = quern_run(dir, "gamma a.fits --freq 0.3:0.5 -o list.csv");
    assert_contains(told->out, "it is above the noise, but in doubt: nearly all photons");
    g_assert_null(strstr(told->out, "significant"));
    for (int quarters = 1; quarters <= 3; quarters += 2) {
        observe(dir, BARYCENTRED,
                (Observation){1, 900, 6, 150, 5580, .pulsed_share = quarters / 4.0, .width = 0.05,
                              .freq = 10.3, .has_table = TRUE});
        g_autoptr(Quern) pulsar = search(dir, "--freq 10:11");
        g_assert_null(doubt_of(pulsar));
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/findings/definitions", test_definitions);
    g_test_add_func("/findings/kernels", test_kernels);
    g_test_add_func("/findings/gaps", test_gaps);
    g_test_add_func("/findings/wrong-tables", test_wrong_tables);
    g_test_add_func("/findings/slow-pulsar", test_slow_pulsar);
    g_test_add_func("/findings/short-and-bright", test_short_and_bright);
    g_test_add_func("/findings/second-derivative", test_second_derivative);
    g_test_add_func("/findings/timing-noise", test_timing_noise);
    g_test_add_func("/findings/position", test_position);
    g_test_add_func("/findings/stray-record", test_stray_record);
    g_test_add_func("/findings/errors", test_errors);
    g_test_add_func("/findings/doubts", test_doubts);
    g_test_add_func("/findings/tail-of-s", test_tail_of_s);
    g_test_add_func("/findings/noise-trials", test_noise_trials);
    return g_test_run();
}
