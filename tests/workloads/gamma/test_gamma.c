/* `quern gamma` on photons that are made here. */
#include <math.h>

#include "astro/barycentre.h"
#include "support/scans.h"
#include "workloads/gamma/gamma.h"
#include "workloads/gamma/statistics.h"

static const Source PULSAR = {600, 4e6, 0.7, 30.004321, -3.3e-12, 0, 0, 0, 0};

static void test_search(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    write_events(dir, BARYCENTRED, &PULSAR);
    const char *command = "gamma a.fits --weights W --freq 30:30.05 --f1dot -1e-10:0 --window 1e5 "
                          "--epoch 56000 --candidates 2 --json";
    g_autoptr(Quern) quern = quern_run(
        dir, "%s --ra 1:00:00 --dec -0:30:00 --par-out a.par --plot a.svg -o a.csv", command);
    assert_status(quern, 0);
    assert_contains(quern->err, " templates should take about ");
    g_assert_cmpfloat_with_epsilon(candidate_value(quern->json, 0, "freq"), PULSAR.freq, 4e-9);
    g_assert_cmpfloat_with_epsilon(candidate_value(quern->json, 0, "f1dot"), PULSAR.f1dot, 1e-14);
    g_assert_cmpfloat(candidate_value(quern->json, 1, "h"), <, 60);
    g_autoptr(GPtrArray) table = read_rows(dir, "a.csv");
    g_assert_cmpfloat_with_epsilon(cell(table, 0, 4), -0.5, 1e-8);
    g_autofree char *plot = read_file(dir, "a.svg", NULL);
    assert_contains(plot, "30.00432");
    g_autoptr(Quern) fold = quern_run(dir, "gamma a.fits --weights W --par a.par --json");
    assert_close(get_number(fold->json, "h"), candidate_value(quern->json, 0, "h"), 1e-6);

    g_autoptr(Quern) in_orbit = quern_run(dir, "%s --a1 0:0.001 --pb 1 --tasc 56000", command);
    assert_close(candidate_value(in_orbit->json, 0, "h"), candidate_value(quern->json, 0, "h"),
                 0.015);

    g_autoptr(Quern) plain = quern_run(dir, "%s", command);
    g_autoptr(Quern) small = quern_run(dir, "%s --vram 600K", command);
    assert_same_candidates(plain, small);
    g_assert_cmpint(get_int(small->json, "peak_vram_bytes"), <,
                    get_int(plain->json, "peak_vram_bytes"));
    g_autoptr(Rig) rig = rig_new();
    g_autoptr(QnJob) job = prepared_job(
        rig, &qn_gamma_workload, dir,
        "a.fits --weights W --freq 30:30.05 --f1dot -1e-10:0 --window 1e5 --epoch 56000");
    assert_recovers(dir, command, ((const QnScan *)job->params)->rows, plain);
}

static void test_harmonic_in_orbit(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    const Source source = {900, 1e6, 0.9, 30.004321, 0, 0.31, 0.25 * 86400, 0.1 * 86400, 0};
    write_events(dir, BARYCENTRED, &source);
    g_autoptr(Quern) quern = quern_run(
        dir, "gamma a.fits --weights W --freq 90.01:90.02 --window 3e4 --pb 0.24999:0.25002 "
             "--a1 0.308:0.313 --tasc 56000.0998:56000.1003 --candidates 1 --json");
    assert_status(quern, 0);
    g_assert_cmpfloat(candidate_value(quern->json, 0, "found_at_harmonic"), ==, 3);
    g_assert_cmpfloat_with_epsilon(candidate_value(quern->json, 0, "freq"), source.freq, 2e-8);
    g_assert_cmpfloat_with_epsilon(candidate_value(quern->json, 0, "a1"), source.a1, 2e-4);
    g_assert_cmpfloat_with_epsilon(candidate_value(quern->json, 0, "pb"), 0.25, 1e-5);
    g_assert_cmpfloat_with_epsilon(candidate_value(quern->json, 0, "tasc"), 56000.1, 1e-4);
}

/* Many harmonics of the first are louder than the second. */
static void test_two_pulsars(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    const Source source = {2000, 1e5, 0.85, 0.0312345, .other_freq = 0.4567};
    write_events(dir, BARYCENTRED, &source);
    g_autoptr(Quern) both =
        quern_run(dir, "gamma a.fits --freq 0.02:0.6 --window 4096 --candidates 2 --json");
    assert_status(both, 0);
    g_assert_cmpfloat_with_epsilon(candidate_value(both->json, 0, "freq"), source.freq, 1e-6);
    g_assert_cmpfloat_with_epsilon(candidate_value(both->json, 1, "freq"), source.other_freq, 3e-6);
    g_autoptr(Quern) high =
        quern_run(dir, "gamma a.fits --freq 0.34:0.35 --window 4096 --candidates 1 --json");
    g_assert_cmpfloat(candidate_value(high->json, 0, "found_at_harmonic"), ==, 11);
}

/* Many photons in a pulse, a frequency that changes by a tenth, and the widest orbit. */
static void test_extremes(void)
{
    static const struct {
        Source source;
        const char *words;
    } cases[] = {{{8000, 8e3, 0.6, .freq = 0.013}, "0.01:0.02 --window 512"},
                 {{900, 4e8, 0.7, 0.08, .f1dot = -2e-11}, "0.0799:0.0801 --f1dot -2e-11"},
                 {{900, 1e7, 0.7, 4800.4, .a1 = 99, .pb_s = 864000},
                  "4800.399:4800.401 --a1 99 --pb 10 --tasc 56000"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Scratch) dir = scratch_new();
        write_events(dir, BARYCENTRED, &cases[i].source);
        g_autoptr(Quern) quern = quern_run(
            dir, "gamma a.fits --epoch 56000 --candidates 1 --json --freq %s", cases[i].words);
        assert_status(quern, 0);
        g_assert_cmpint(get_int(quern->json, "rollbacks"), ==, 0);
        g_assert_cmpfloat_with_epsilon(candidate_value(quern->json, 0, "freq"),
                                       cases[i].source.freq, 0.1 / cases[i].source.span_s);
    }
}

/* S by its definition. */
static double sum_over_pairs(const QnGammaParams *params, const QnModel *model)
{
    const QnPhotons *photons = &params->photons;
    const double *times_s = params->grid.pairs->times_s;
    g_autofree double *phases = qn_model_phases(model, photons);
    double sum = 0;
    double squares = 0;
    for (size_t j = 0; j < photons->count; j++) {
        for (size_t k = j + 1;
             k < photons->count && times_s[k] - times_s[j] <= params->box.window_s / 2; k++) {
            const double weight = photons->list[j].weight * photons->list[k].weight;
            sum += weight * cos(2 * G_PI * (phases[k] - phases[j]));
            squares += weight * weight;
        }
    }
    return sum * sqrt(2 / squares);
}

/* Each cell has the best of all its templates, however the rows are cut. */
static void test_kernels(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    g_autoptr(Rig) rig = rig_new();
    write_events(dir, GEOCENTRIC, &(Source){.photons = 90, .span_s = 3e6});
    g_autoptr(QnJob) job =
        prepared_job(rig, &qn_gamma_workload, dir,
                     "a.fits --weights W --ra 1rad --dec 1rad --radius 3arcmin --freq 100:100.003 "
                     "--f1dot -1e-12:0 --window 2e5 --pb 0.2 --a1 0.5 --tasc 56100.3");
    const QnGammaParams *params = job->params;
    const QnGammaGrid *grid = &params->grid;
    g_assert_cmpuint(grid->sky->len, >, 2);
    g_autoptr(GArray) detections = scan_all(rig, &params->scan, 2, params->scan.rows);
    g_autoptr(GArray) again = scan_all(rig, &params->scan, 1, 2);
    assert_first_detections(again, detections, detections->len);
    g_assert_cmpuint(detections->len, ==, grid->cells);
    for (const QnDetection *detection = (QnDetection *)detections->data;
         detection < (QnDetection *)detections->data + detections->len; detection++) {
        const QnModel model = qn_gamma_template(grid, detection->place, detection->trial);
        g_assert_cmpfloat_with_epsilon(detection->score, sum_over_pairs(params, &model), 0.01);
        for (uint64_t i = 0; i < params->scan.rows * grid->cell_bins; i++) {
            const uint32_t bin =
                detection->zone * grid->cell_bins + (uint32_t)(i % grid->cell_bins);
            const QnModel other = qn_gamma_template(grid, i / grid->cell_bins,
                                                    MIN(bin, (uint32_t)grid->freq.count - 1));
            g_assert_cmpfloat(sum_over_pairs(params, &other), <, detection->score + 0.01);
        }
    }
}

/* Half the photons have nearly all the pairs. The launches stay short, and leave none out. */
static void test_flare(void)
{
    enum {
        PHOTONS = 6000
    };
    g_autoptr(Scratch) dir = scratch_new();
    g_autoptr(Rig) rig = rig_new();
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    double times_s[PHOTONS];
    for (int i = 0; i < PHOTONS; i++)
        times_s[i] = g_rand_double_range(random, -1, 1) * (i % 2 ? 1e7 : 100);
    write_table(dir, "a.fits", "TIME", BARYCENTRED, times_s, PHOTONS);
    g_autoptr(QnJob) job =
        prepared_job(rig, &qn_gamma_workload, dir, "a.fits --freq 100:100.01 --window 1024");
    const QnGammaParams *params = job->params;
    const QnPartners *partners = params->grid.pairs->partners;
    g_autoptr(GArray) runs = qn_gamma_runs(qn_pairs_of_kind(params->grid.pairs, 0), 1);
    g_assert_cmpuint(runs->len, ==, 3);
    for (guint i = 0; i < runs->len; i++) {
        const QnPhotonRun run = g_array_index(runs, QnPhotonRun, i);
        uint64_t pairs = 0;
        for (uint32_t k = run.first; k < run.first + run.count; k++)
            pairs += partners[k].end - partners[k].first;
        g_assert_cmpuint(pairs, <, (1 << 21) + PHOTONS);
    }
    g_autoptr(GArray) detections = scan_all(rig, &params->scan, 1, 1);
    const QnDetection best = g_array_index(detections, QnDetection, 0);
    const QnModel model = qn_gamma_template(&params->grid, best.place, best.trial);
    g_assert_cmpfloat_with_epsilon(best.score, sum_over_pairs(params, &model), 0.01);
}

static void test_noise(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    g_autoptr(Rig) rig = rig_new();
    write_events(dir, BARYCENTRED, &(Source){.photons = 500, .span_s = 4e6});
    g_autoptr(QnJob) job =
        prepared_job(rig, &qn_gamma_workload, dir, "a.fits --weights W --freq 1 --window 2e5");
    const QnGammaParams *params = job->params;
    Moments s = {0};
    Moments q = {0};
    double high = 0;
    for (int i = 0; i < 5000; i++) {
        const QnModel model = {.of = {1 + 0.0137 * i}};
        const QnPulsation pulsation = qn_pulsation_of(&model, &params->exposure, NULL);
        moments_add(&s, qn_semicoherent(params->grid.pairs, &model, NULL));
        moments_add(&q, pulsation.powers[i % QN_HARMONICS]);
        high += pulsation.h > 8;
    }
    assert_moments(&s, 0, 1, 0.5);
    assert_moments(&q, 2, 4, 6);
    assert_close(high / s.count, exp(-0.4 * 8), 0.3);
}

/* Sharp pulses must not pass for a harmonic of a slower pulsar. */
static void test_fundamental(void)
{
    enum {
        PHOTONS = 300,
        TRIALS = 1000,
    };
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autofree QnPhoton *list = g_new0(QnPhoton, PHOTONS);
    const QnPhotons photons = {
        .list = list, .count = PHOTONS, .epoch_mjd = 56000, .are_barycentred = TRUE};
    const QnExposure exposure = {.photons = &photons};
    double high = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        for (int i = 0; i < PHOTONS; i++) {
            list[i].time_s = g_rand_int_range(random, 0, 1 << 20) + 0.03 * normal_deviate(random);
            list[i].weight = g_rand_double_range(random, 0.3, 1);
            if (trial % 4 < 2 && i % 2) /* As from files that overlap. */
                list[i] = list[i - 1];
        }
        high +=
            qn_h_between(&(QnModel){.of = {1.0 / (2 + trial % 2)}}, &exposure, 2 + trial % 2) > 8;
    }
    g_assert_cmpfloat_with_epsilon(high / TRIALS, exp(-0.4 * 8), 0.02);
    g_assert_cmpfloat(qn_h_between(&(QnModel){.of = {1}}, &exposure, 2), >, 200);
}

/* The share of S that is left of a signal at another point of the sky. */
static double kept_share(const QnGammaParams *params, QnSkyPoint signal, QnSkyPoint tried)
{
    const QnPhotonPairs *pairs = params->grid.pairs;
    const QnFrame frames[] = {qn_frame_at(signal.ra, signal.dec), qn_frame_at(tried.ra, tried.dec)};
    const QnPhoton *list = params->photons.list;
    double sum = 0;
    for (size_t j = 0; j < params->photons.count; j++) {
        for (size_t k = pairs->partners[j].first; k < pairs->partners[j].end; k++) {
            double apart_s = 0;
            for (int i = 0; i < 3; i++)
                apart_s += (list[k].observer.place[i] - list[j].observer.place[i]) *
                           (frames[0].out[i] - frames[1].out[i]);
            sum += cos(2 * G_PI * params->box.freq.high * apart_s);
        }
    }
    return sum / (double)pairs->count;
}

/* The loss at a small offset, from the phases of every pair. No photon has more partners than the
 * metric samples, and they fill several of its blocks. */
static void test_metric(void)
{
    const size_t count = 40000;
    g_autofree QnPhoton *list = g_new0(QnPhoton, count);
    for (size_t i = 0; i < count; i++) {
        list[i].time_s = 100 * ((double)i + g_test_rand_double());
        list[i].weight = g_test_rand_double();
    }
    const QnPhotons photons = {.list = list, .count = count, .are_barycentred = TRUE};
    const double window_s = 1400;
    const QnModel model = {0};
    QnModel offset = {.of = {[QN_FREQ] = 2e-6, [QN_F1DOT] = -7e-13}, .higher = {3e-19}};
    g_autoptr(QnPhotonPairs) pairs =
        qn_photon_pairs_new(&(QnExposure){.photons = &photons}, &model, window_s, FALSE);
    double metric[QN_FITTED * QN_FITTED];
    qn_model_metric(&model, pairs, 1, metric);
    double predicted = 0;
    for (int i = 0; i < QN_FITTED * QN_FITTED; i++)
        predicted +=
            *qn_fitted(&offset, i / QN_FITTED) * metric[i] * *qn_fitted(&offset, i % QN_FITTED);

    g_autofree double *phases = qn_model_phases(&offset, &photons);
    double lost = 0;
    double whole = 0;
    for (size_t j = 0; j < count; j++) {
        for (size_t k = j + 1; k < count && list[k].time_s - list[j].time_s <= window_s / 2; k++) {
            const double weight = list[j].weight * list[k].weight;
            whole += weight;
            lost += weight * (1 - cos(2 * G_PI * (phases[k] - phases[j])));
        }
    }
    g_assert_cmpfloat_with_epsilon(predicted / (lost / whole), 1, 1e-4);
}

/* On the ecliptic, at its pole, at the equator's pole, and across RA 0. */
static void test_sky_is_covered(void)
{
    static const char *const circles[] = {
        "12:00:00 --dec 0deg --radius 20arcmin", "18:00:00 --dec 66.56deg --radius 3arcmin",
        "3:00:00 --dec 90deg --radius 3arcmin", "0:00:01 --dec -40deg --radius 3arcmin"};
    g_autoptr(Scratch) dir = scratch_new();
    g_autoptr(Rig) rig = rig_new();
    write_events(dir, GEOCENTRIC, &(Source){.photons = 300, .span_s = 6e7});
    for (size_t i = 0; i < G_N_ELEMENTS(circles); i++) {
        g_autofree char *words =
            g_strconcat("a.fits --freq 100 --mismatch 0.1 --ra ", circles[i], NULL);
        g_autoptr(QnJob) job = prepared_job(rig, &qn_gamma_workload, dir, words);
        const QnGammaParams *params = job->params;
        const QnFrame centre = qn_frame_at(params->box.centre.ra, params->box.centre.dec);
        double worst = 1;
        for (int trial = 0; trial < 40; trial++) {
            const double complex offset =
                params->box.radius * fmin(trial / 20.0, 1) * cexp(I * 2.4 * trial);
            double to[3];
            for (int k = 0; k < 3; k++)
                to[k] = centre.out[k] + creal(offset) * centre.east[k] +
                        cimag(offset) * centre.north[k];
            const QnSkyPoint signal = {atan2(to[1], to[0]), atan2(to[2], hypot(to[0], to[1]))};
            double best = 0;
            for (guint k = 0; k < params->grid.sky->len; k++)
                best = larger(best, kept_share(params, signal,
                                               g_array_index(params->grid.sky, QnSkyPoint, k)));
            g_assert_false(isnan(best));
            worst = fmin(worst, best);
        }
        g_test_message("%u points keep %.3f", params->grid.sky->len, worst);
        g_assert_cmpfloat_with_epsilon(worst, 0.87, 0.08);
    }
}

static void test_refusals(void)
{
    static const char *const cases[][3] = {
        {"", "a.fits --par a.par -o a.par", "would overwrite"},
        {"", "a.fits --par a.par --freq 1:2", "--freq is for a search"},
        {"", "a.fits --par a.par --weights PSR", "'TIME', 'W'"},
        {"", "a.fits --par a.par --weights TIME", "a weight is a probability"},
        {"", "a.fits", "needs --par or --freq"},
        {"", "geo.fits --freq 1:2", "needs --ra and --dec"},
        {"", "a.fits --freq 1:2 --ra 1deg --dec 1deg --radius 1arcmin", "already barycentred"},
        {"", "far.fits --freq 5000 --ra 1deg --dec 1deg --radius 5deg --window 4e6",
         "needs over 16777216 points"},
        {"", "a.fits --freq 2:1", "the lower end comes first"},
        {"", "a.fits --freq 1:2 --pb 1", "needs all of --pb, --a1 and --tasc"},
        {"", "a.fits --freq 1:2 --window 16", "no two photons"},
    };
    static const double events[] = {10, 0.5, 200, 1};
    g_autoptr(Scratch) dir = scratch_new();
    write_table(dir, "a.fits", "TIME W", BARYCENTRED, events, 2);
    write_table(dir, "geo.fits", "TIME W", GEOCENTRIC, events, 2);
    write_table(dir, "far.fits", "TIME", GEOCENTRIC, (const double[]){0, 1e6}, 2);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *par = g_strconcat("F0 30\nPEPOCH 56000\n", cases[i][0], NULL);
        write_file(dir, "a.par", par, -1);
        quern_fails(2, cases[i][2], dir, "gamma %s", cases[i][1]);
    }
}

/* The circle has over 5 million points, of 16 bytes each. */
static void test_huge_box_takes_no_memory(void)
{
    const char *command =
        "gamma a.fits --freq 1:5000 --f1dot -1e-8:1e-8 --ra 1deg --dec 60deg --window 4e6 --radius";
    g_autoptr(Scratch) dir = scratch_new();
    write_table(dir, "a.fits", "TIME", GEOCENTRIC, (const double[]){0, 1e6, 2e8, 2.01e8}, 4);
    g_autoptr(Quern) no_sky = quern_run(dir, "%s 5deg", command);
    assert_contains(no_sky->err, "needs over 16777216 points");
    g_autoptr(Quern) quern = quern_run(dir, "%s 0.05deg", command);
    assert_status(quern, 2);
    assert_contains(quern->err, "the limit is 1e+15 rows");
    assert_contains(quern->err, "quern: the box");
    g_assert_cmpint(quern->peak_kib - no_sky->peak_kib, <, 40 << 10);
}

/* All n (n - 1) / 2 pairs lie within the window. */
static void test_too_many_pairs(void)
{
    const size_t count = 100000;
    g_autofree double *times = g_new(double, count);
    for (size_t i = 0; i < count; i++)
        times[i] = (double)i;
    g_autoptr(Scratch) dir = scratch_new();
    write_table(dir, "a.fits", "TIME", GEOCENTRIC, times, count);
    quern_fails(2, "makes 5e+09 pairs of the 100000 photons, and the limit is 2.68e+08", dir,
                "gamma a.fits --freq 1 --ra 1deg --dec 1deg --window 3e5");
}

/* The events are out of order, and only one in a hundred has a weight above 0.5. */
static void test_limits_count_kept_photons(void)
{
    const size_t count = 300000;
    g_autofree double *rows = g_new(double, 2 * count);
    for (size_t i = 0; i < count; i++) {
        rows[2 * i] = (double)(i * 7919 % count);
        rows[2 * i + 1] = i % 100 ? 0.1 : 1;
    }
    const char *command = "gamma a.fits --weights W --freq 1 --window 1e5";
    g_autoptr(Scratch) dir = scratch_new();
    write_table(dir, "a.fits", "TIME W", BARYCENTRED, rows, count);
    quern_fails(2, "pairs of the 300000 photons", dir, "%s", command);
    quern_fails(2, "within 31 years of the epoch", dir, "%s --epoch 44000", command);
    quern_do(dir, "%s --min-weight 0.5", command);
    rows[2 * (count - 1)] = NAN;
    write_table(dir, "a.fits", "TIME W", BARYCENTRED, rows, count);
    quern_fails(2, "is NaN", dir, "%s --min-weight 0.5", command);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/gamma/kernels", test_kernels);
    g_test_add_func("/gamma/flare", test_flare);
    g_test_add_func("/gamma/noise", test_noise);
    g_test_add_func("/gamma/fundamental", test_fundamental);
    g_test_add_func("/gamma/metric", test_metric);
    g_test_add_func("/gamma/sky", test_sky_is_covered);
    g_test_add_func("/gamma/search", test_search);
    g_test_add_func("/gamma/harmonic-in-orbit", test_harmonic_in_orbit);
    g_test_add_func("/gamma/two-pulsars", test_two_pulsars);
    g_test_add_func("/gamma/extremes", test_extremes);
    g_test_add_func("/gamma/refusals", test_refusals);
    g_test_add_func("/gamma/too-many-pairs", test_too_many_pairs);
    g_test_add_func("/gamma/kept-photons", test_limits_count_kept_photons);
    g_test_add_func("/gamma/huge-box", test_huge_box_takes_no_memory);
    return g_test_run();
}
