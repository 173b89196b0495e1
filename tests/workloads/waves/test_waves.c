/* `quern waves` on SFTs that are made here. */
#include <math.h>

#include "support/scans.h"
#include "workloads/waves/overlap.h"
#include "workloads/waves/strength.h"
#include "workloads/waves/stretches.h"
#include "workloads/waves/waves.h"

#define PLACE " --ra 1rad --dec 0.5rad --ref-time 1000000000"

/* With no noise, 2F is twice the signal's power, but for the bins that are left out. */
static void test_clean_signal(void)
{
    static const char *const ways[] = {"demod", "resamp", "demod --segment 86400",
                                       "resamp --segments list"};
    g_autoptr(Scratch) dir = scratch_new();
    double whole = write_sfts(dir, (Recipe){"H1", 32, 0, 5, 0, FALSE});
    whole += write_sfts(dir, (Recipe){"L1", 28, 0, 5, 0, TRUE});
    const double of_virgo = write_sfts(dir, (Recipe){"V1", 30, 0, 5, 0, FALSE});
    write_file(dir, "list", "% start end\n1000086400 1000172800 24 16\n1000000000\t1000086400\n",
               -1);
    for (size_t i = 0; i < G_N_ELEMENTS(ways); i++) {
        g_autoptr(Quern) quern = quern_run(dir,
                                           "waves V1.sft L1-high.sft H1.sft L1.sft" PLACE
                                           " --freq 100.0099:100.0101:1e-6 "
                                           "--f1dot -2.1e-9:-1.9e-9:1e-11 --f2dot 0:2e-15:1e-15 "
                                           "--sqrt-sn 1e-23 --top 1 --plain --json --method %s",
                                           ways[i]);
        assert_status(quern, 0);
        assert_contains(quern->err, "much quieter than --sqrt-sn");
        g_assert_cmpfloat_with_epsilon(candidate_value(quern->json, 0, "freq"), SIGNAL[0], 1e-9);
        g_assert_cmpfloat_with_epsilon(candidate_value(quern->json, 0, "f1dot"), SIGNAL[1], 1e-14);
        g_assert_cmpfloat_with_epsilon(candidate_value(quern->json, 0, "f2dot"), SIGNAL[2], 1e-20);
        g_assert_cmpfloat_with_epsilon(
            candidate_value(quern->json, 0, "two_f") / (whole + of_virgo), 0.975, 0.015);
        assert_close(candidate_value(quern->json, 0, "scan_two_f"), whole + of_virgo, 0.05);
        const json_t *best = json_array_get(json_object_get(quern->json, "candidates"), 0);
        assert_close(qn_json_get_number(json_object_get(best, "detectors"), "V1"), of_virgo, 0.05);
    }
}

#define SEARCH "H1.sft L1.sft" PLACE " --freq 99.995:100.025 --f1dot -3e-9:-1e-9:5e-11 --top 30"

static void test_search(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    write_sfts(dir, (Recipe){"H1", 16, 1, 4, 0, FALSE});
    write_sfts(dir, (Recipe){"L1", 16, 1.5, 4, 0, FALSE});
    g_autoptr(Quern) quern = quern_run(dir, "waves " SEARCH " --json -o top --plot a.svg");
    assert_status(quern, 0);
    assert_contains(quern->err, " templates should take about ");
    g_assert_cmpfloat_with_epsilon(candidate_value(quern->json, 0, "freq"), SIGNAL[0], 3e-5);
    g_autofree char *list = read_file(dir, "top", NULL);
    assert_contains(list, "%% freq alpha delta f1dot f2dot f3dot 2F 2F_H1 2F_L1 log10_false_alarms "
                          "line log10BSGL\n100.0");
    g_assert_true(g_str_has_suffix(list, "\n%DONE\n"));
    g_autofree char *plot = read_file(dir, "a.svg", NULL);
    assert_contains(plot, ">threshold<");
    g_autoptr(Quern) plain = quern_run(dir, "waves " SEARCH " --plain");
    assert_contains(plain->out, "%% freq alpha delta f1dot f2dot f3dot 2F 2F_H1 2F_L1\n100.0");
    g_autoptr(Quern) small = quern_run(dir, "waves " SEARCH " --json --vram 1600K");
    assert_same_candidates(quern, small);
    g_assert_cmpint(get_int(small->json, "peak_vram_bytes"), <,
                    get_int(quern->json, "peak_vram_bytes"));
    g_autoptr(Rig) rig = rig_new();
    g_autoptr(QnJob) job = prepared_job(rig, &qn_waves_workload, dir, SEARCH);
    assert_recovers(dir, "waves " SEARCH " --json", ((const QnScan *)job->params)->rows, quern);
}

/* The signal lies 16 bins from the line, beyond the reach of an SFT's sum. */
static void test_loud_line(void)
{
    static const Wave wave = {.factor = 1, .hz = 0.004};
    g_autoptr(Scratch) dir = scratch_new();
    for (int signal = 0; signal < 5; signal += 4) {
        write_waves(dir, (Recipe){"H1", 16, 1, signal, 1e5, FALSE}, &wave, 1);
        write_waves(dir, (Recipe){"L1", 16, 1, signal, 0, FALSE}, &wave, 1);
        g_autoptr(Quern) quern = quern_run(dir, "waves " SEARCH " --json --plot a.svg");
        g_assert_null(strstr(quern->err, "going back"));
        g_assert_cmpint(is_significant(quern), ==, signal > 0);
        g_assert_true(signal == 0 ||
                      fabs(candidate_value(quern->json, 0, "freq") - SIGNAL[0] - wave.hz) < 3e-5);
        g_assert_cmpfloat(candidate_value(quern->json, 1, "log10_false_alarms"), >, -2);
        g_autofree char *plot = read_file(dir, "a.svg", NULL);
        assert_contains(plot, ">lines<");
    }
    g_autoptr(Quern) quern = quern_run(dir, "waves " SEARCH " -o top");
    assert_contains(quern->out, "H1 alone gives");
}

/* Each signal has one row, at its own place between the grid's. The waves have A+ = 1 and Ax = 0.6
 * times their amplitude, so h0 is 1.8 times it. */
static void test_two_signals(void)
{
    static const Wave waves[] = {{.factor = 5, .hz = -0.003}, {.factor = 1}};
    g_autoptr(Scratch) dir = scratch_new();
    for (const char *const *name = (const char *const[]){"H1", "K1", "L1", NULL}; *name; name++)
        write_waves(dir, (Recipe){*name, 32, 1, 2, 0, FALSE}, waves, G_N_ELEMENTS(waves));
    g_autoptr(Quern) quern =
        quern_run(dir, "waves H1.sft K1.sft L1.sft" PLACE
                       " --freq 100:100.02 --f1dot -3e-9:0 --f2dot 1e-15 --json");
    g_assert_true(is_significant(quern));
    g_assert_cmpfloat_with_epsilon(candidate_value(quern->json, 0, "freq"), SIGNAL[0] - 0.003,
                                   5e-7);
    g_assert_cmpfloat_with_epsilon(candidate_value(quern->json, 0, "f1dot"), SIGNAL[1], 6e-12);
    assert_close(candidate_value(quern->json, 0, "h0"), 1.8 * 10 * 1e-23 * sqrt(2.0 / SFT_S), 0.06);
    g_assert_cmpfloat_with_epsilon(candidate_value(quern->json, 1, "freq"), SIGNAL[0], 3e-6);
    g_assert_cmpfloat(candidate_value(quern->json, 1, "log10_false_alarms"), <, -6);
    g_assert_cmpfloat(candidate_value(quern->json, 2, "log10_false_alarms"), >, -2);
}

/* Templates over 8 bins of an SFT away still take some of a loud signal. */
static void test_one_row_for_loud_signal(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    write_sfts(dir, (Recipe){"H1", 32, 1, 150, 0, FALSE});
    write_sfts(dir, (Recipe){"L1", 32, 1, 150, 0, FALSE});
    g_autoptr(Quern) quern =
        quern_run(dir, "waves H1.sft L1.sft" PLACE
                       " --freq 99.995:100.025 --f1dot -3e-9:-1e-9 --f2dot 1e-15 --json");
    g_assert_cmpfloat_with_epsilon(candidate_value(quern->json, 0, "freq"), SIGNAL[0], 5e-7);
    g_assert_cmpfloat(candidate_value(quern->json, 1, "log10_false_alarms"), >, -2);
}

/* SFTs that fill the first third of each period give an alias with sinc^2(1/3) = 0.684 of the
 * power.
 */
static void test_overlap(void)
{
    static const struct {
        double apart_hz, share;
        gboolean seeks_aliases, is_taken;
    } cases[] = {{0, 0.95, FALSE, TRUE},
                 {1.0 / SPACING_S, 0.6, FALSE, FALSE},
                 {1.0 / SPACING_S, 0.6, TRUE, TRUE},
                 {1.0 / SPACING_S, 2 * 0.72, TRUE, FALSE},
                 {40.5 / SFT_S, 1e-4, TRUE, FALSE}};
    g_autoptr(Scratch) dir = scratch_new();
    g_autoptr(Rig) rig = rig_new();
    write_sfts(dir, (Recipe){"H1", 32, 1, 0, 0, FALSE});
    g_autoptr(QnJob) job =
        prepared_job(rig, &qn_waves_workload, dir, "H1.sft" PLACE " --freq 100:100.025");
    const QnProbes probes = qn_probes_of(&((QnWavesParams *)job->params)->grid);
    const QnTrack signal = qn_track_of(&probes, &(QnTemplate){.spin.of = {100}});
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const QnTrack other =
            qn_track_of(&probes, &(QnTemplate){.spin.of = {100 + cases[i].apart_hz}});
        g_assert_cmpint(
            qn_takes_share(&probes, &signal, &other, cases[i].share, cases[i].seeks_aliases), ==,
            cases[i].is_taken);
    }
}

/* The frequencies are given, so they cannot make up for the offset. */
static void test_patch(void)
{
    static const Wave wave = {.factor = 1, .ra = 1.3e-3, .dec = -0.9e-3};
    g_autoptr(Scratch) dir = scratch_new();
    const double whole = write_waves(dir, (Recipe){"H1", 32, 0, 5, 0, FALSE}, &wave, 1) +
                         write_waves(dir, (Recipe){"G1", 32, 0, 5, 0, FALSE}, &wave, 1);
    const char *const search = "waves H1.sft G1.sft" PLACE
                               " --freq 100.01 --f1dot -2e-9 --f2dot 1e-15 --sqrt-sn 1e-23 --json";
    g_autoptr(Quern) point = quern_run(dir, "%s", search);
    g_assert_cmpfloat(candidate_value(point->json, 0, "two_f"), <, 0.6 * whole);
    for (int resamples = 0; resamples < 2; resamples++) {
        g_autoptr(Quern) patch = quern_run(dir, "%s --radius 0.002rad --method %s", search,
                                           resamples ? "resamp" : "demod");
        g_assert_cmpfloat(candidate_value(patch->json, 0, "scan_two_f"), >, 0.8 * whole);
        assert_close(candidate_value(patch->json, 0, "two_f"), 0.975 * whole, 0.015);
    }
}

/* Comparing the detectors unmasks neither a line in both, nor one in the only good detector. */
static void test_doubts(void)
{
    static const struct {
        Recipe hanford, livingston;
        const char *doubt;
    } cases[] = {{{"H1", 32, 1, 0, 8, FALSE}, {"L1", 32, 1, 0, 8, FALSE}, "power at a steady"},
                 {{"H1", 32, 1, 2, 0, FALSE}, {"L1", 32, 30, 2, 0, FALSE}, "only one detector"},
                 {{"H1", 32, 1, 2, 0, FALSE}, {"L1", 32, 1, 2, 0, FALSE}, NULL},
                 {{"H1", 32, 1, 200, 0, FALSE}, {"L1", 32, 1, 200, 0, FALSE}, NULL}};
    g_autoptr(Scratch) dir = scratch_new();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        write_sfts(dir, cases[i].hanford);
        write_sfts(dir, cases[i].livingston);
        g_autoptr(Quern) quern = quern_run(dir, "waves " SEARCH " --segment 43200 --json");
        if (cases[i].doubt)
            assert_contains(doubt_of(quern), cases[i].doubt);
        else
            g_assert_null(doubt_of(quern));
    }
    g_autoptr(Quern) alone =
        quern_run(dir, "waves H1.sft" PLACE " --freq 100:100.02 --f1dot -2e-9 -o top");
    assert_contains(alone->out, "and is above the noise, but in doubt: one detector cannot tell");
    g_assert_null(strstr(alone->out, "significant"));
}

/* One SFT cannot tell the polarisations apart, but its line reaches the joint 2F. */
static void test_line_in_lone_sft(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    write_sfts(dir, (Recipe){"H1", 1, 1, 0, 50, FALSE});
    write_sfts(dir, (Recipe){"L1", 16, 1, 0, 0, FALSE});
    g_autoptr(Quern) quern = quern_run(dir, "waves " SEARCH " --json");
    g_assert_false(is_significant(quern));
}

/* Without noise, a signal's 2F is the sum of its powers in the detectors. No polarisation of it is
 * a line, however unevenly they see it. */
static void test_polarised_signals(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    write_sfts(dir, (Recipe){"H1", 3, 1, 0, 0, FALSE});
    write_sfts(dir, (Recipe){"V1", 3, 1, 0, 0, FALSE});
    g_autoptr(Rig) rig = rig_new();
    for (int ra = 0; ra < 6; ra++) {
        g_autofree char *words = g_strdup_printf(
            "H1.sft V1.sft --ra %drad --dec 0.1rad --ref-time 1e9 --freq 100.01 --sqrt-sn 1e-23",
            ra);
        g_autoptr(QnJob) job = prepared_job(rig, &qn_waves_workload, dir, words);
        const QnOdds odds = qn_odds_of(&((QnWavesParams *)job->params)->grid);
        for (int degrees = 0; degrees < 180; degrees++) {
            QnTwoF two_f = {4, {[QN_H1] = 4, [QN_V1] = 4}};
            for (size_t i = 0; i < odds.data->count; i++) {
                const QnSft *sft = &odds.data->sfts[i];
                const double angle = degrees * G_PI / 180;
                const double power = 1e4 * pow(sft->a * cos(angle) + sft->b * sin(angle), 2);
                two_f.joint += power;
                two_f.of_detector[sft->detector] += power;
            }
            g_assert_cmpint(qn_line_in(&odds, &two_f), ==, -1);
        }
    }
}

/* SciPy's chi2.median(4) is 3.356694. Steps of two over the span pass over a signal's nulls. */
static void test_sound_limits(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    write_sfts(dir, (Recipe){"H1", 32, 1, 0, 0, FALSE});
    g_autoptr(Rig) rig = rig_new();
    g_autoptr(QnJob) single =
        prepared_job(rig, &qn_waves_workload, dir, "H1.sft" PLACE " --freq 100.01");
    const QnWavesGrid *grid = &((QnWavesParams *)single->params)->grid;
    assert_close(qn_median_two_f(grid->data), 3.356694, 1e-6);
    assert_close(qn_upper_limit(grid, 0.5), qn_upper_limit(grid, 3.356694), 1e-3);
    g_autoptr(QnJob) coarse =
        prepared_job(rig, &qn_waves_workload, dir, "H1.sft" PLACE " --freq 100:100.01:1.2e-5");
    g_assert_true(isnan(qn_upper_limit(&((QnWavesParams *)coarse->params)->grid, 20)));
}

/* The variance of t^2 that no line in t fits, with the SFTs weighted by their antenna patterns. */
static double bend_of(const QnWavesData *data)
{
    double sums[5] = {0};
    double mean_s = 0;
    for (int pass = 0; pass < 2; pass++) {
        mean_s = pass ? sums[1] / sums[0] : 0;
        for (int k = 0; k < 5; k++) {
            sums[k] = 0;
            for (const QnSft *sft = data->sfts; sft < data->sfts + data->count; sft++)
                sums[k] += (sft->a * sft->a + sft->b * sft->b) * pow(sft->time_s - mean_s, k);
        }
    }
    return (sums[4] - sums[2] * sums[2] / sums[0] - sums[3] * sums[3] / sums[2]) / sums[0];
}

/* Over a short arc of a circle, an offset d of --tp acts as an f1dot of up to f asini w^3 d. That
 * holds wherever the range starts. */
static void test_steps_of_long_orbit(void)
{
    const double period_s = 4e6;
    g_autoptr(Scratch) dir = scratch_new();
    write_sfts(dir, (Recipe){"H1", 32, 1, 0, 0, FALSE});
    g_autoptr(Rig) rig = rig_new();
    for (int eighth = 0; eighth < 4; eighth++) {
        const double start_s = 1000086400 + eighth * period_s / 8;
        g_autofree char *words =
            g_strdup_printf("H1.sft" PLACE " --freq 100:100.02 --sqrt-sn 1e-23 --asini 10 "
                            "--period %.0f --tp %.0f:%.0f",
                            period_s, start_s, start_s + period_s);
        g_autoptr(QnJob) job = prepared_job(rig, &qn_waves_workload, dir, words);
        const QnWavesGrid *grid = &((QnWavesParams *)job->params)->grid;
        const double f1dot = 100 * 10 * pow(2 * G_PI / period_s, 3);
        const double loss = pow(G_PI * f1dot, 2) * bend_of(grid->data);
        assert_close(grid->aims.axes[QN_TP].step, 2 * sqrt(0.2 / loss), 0.05);
    }
}

/* Each trial has a band of its own. The SFTs fill a third of the time. */
static void test_false_alarms(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    write_sfts(dir, (Recipe){"H1", 32, 1, 0, 0, FALSE});
    write_sfts(dir, (Recipe){"L1", 24, 1.5, 0, 0, FALSE});
    int significant = 0;
    int unlikely = 0;
    for (int trial = 0; trial < 100; trial++) {
        const double low = 99.992 + 0.001 * floor(trial / 2.0);
        g_autoptr(Quern) quern = quern_run(
            dir, "waves H1.sft L1.sft" PLACE " --freq %.4f:%.4f --f1dot -2e-9:0 --json %s", low,
            low + 0.001, trial % 2 ? "--segment 43200" : "");
        significant += stands_out(quern) ? 1 : 0;
        unlikely += candidate_value(quern->json, 0, "log10_false_alarms") < log10(0.5) ? 1 : 0;
    }
    g_test_message("%d of 100 are significant, and %d have a false alarm below 0.5", significant,
                   unlikely);
    g_assert_cmpint(significant, <=, 3);
    g_assert_cmpint(unlikely, >=, 10);
}

/* The values are SciPy's ncx2.sf and chi2.sf. */
static void test_odds(void)
{
    static const double rows[][4] = {
        /* Segments, a signal's power, 2F, and the chance of reaching it. */
        {1, 60, 40, 0.9490945},    {1, 20, 40, 0.05816669},    {50, 200, 330, 0.9825941},
        {1, 0, 50, 3.610865e-10},  {12, 0, 130, 1.736898e-09}, {1000, 0, 4500, 3.718906e-08},
        {1000, 0, 3900, 0.8686474}};
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autoptr(GArray) segments =
            g_array_set_size(g_array_new(FALSE, TRUE, sizeof(QnSegment)), (guint)rows[i][0]);
        const QnWavesData data = {.segments = segments};
        if (rows[i][1] > 0)
            g_assert_cmpfloat_with_epsilon(qn_chance_of_reaching(&data, rows[i][1], rows[i][2]),
                                           rows[i][3], 0.003);
        else
            assert_close(pow(10, qn_log10_false_alarms(&(QnOdds){&data, .trials = 1}, rows[i][2])),
                         rows[i][3], 1e-5);
    }
}

/* Such fine steps would need an FFT of 10^10 points. */
static void test_falls_back(void)
{
    static const char fine[] = "waves H1.sft" PLACE " --freq 100:100.00000001:1e-12";
    g_autoptr(Scratch) dir = scratch_new();
    write_sfts(dir, (Recipe){"H1", 8, 1, 0, 0, FALSE});
    g_autoptr(Quern) left_open = quern_run(dir, "%s", fine);
    assert_status(left_open, 0);
    assert_contains(left_open->err, "by demodulation");
    assert_contains(left_open->err, "resampling would need too long an FFT");
    quern_fails(2, "or use demod", dir, "%s --method resamp", fine);
}

/* The list has the best of all templates, by the host's own sums, however the rows are cut. */
static void test_kernels(const void *method)
{
    g_autoptr(Scratch) dir = scratch_new();
    g_autoptr(Rig) rig = rig_new();
    write_sfts(dir, (Recipe){"H1", 7, 1, 0, 0, FALSE});
    write_sfts(dir, (Recipe){"L1", 6, 1, 0, 0, FALSE});
    g_autofree char *words =
        g_strconcat("H1.sft L1.sft" PLACE " --freq 100:100.0005:2e-5 --f1dot -4e-9:0:1e-9 "
                    "--f2dot 0:1e-13:1e-13 --segment 16000 --plain --method ",
                    method, NULL);
    g_autoptr(QnJob) job = prepared_job(rig, &qn_waves_workload, dir, words);
    QnWavesParams *params = job->params;
    const QnWavesGrid *grid = &params->grid;
    g_assert_cmpuint(params->data.blind_segments, ==, 1);
    g_assert_cmpuint(grid->refinement > 1, ==, grid->method == QN_RESAMPLING);
    g_autoptr(GArray) all = scan_all(rig, &params->scan, 2, params->scan.rows);
    g_assert_cmpuint(all->len, ==, 26 * 5 * 2);
    for (const QnDetection *detection = (QnDetection *)all->data;
         detection < (QnDetection *)all->data + all->len; detection++)
        g_assert_cmpfloat_with_epsilon(
            detection->score,
            qn_two_f_as_scanned(grid, detection->place, detection->trial, grid->method), 0.01);
    params->scan.capacity = 2; /* So that the device's list overflows. */
    g_autoptr(GArray) best = scan_all(rig, &params->scan, 1, 3);
    assert_first_detections(best, all, 2);
}

/* Returns the best of `all` in each of the job's cells. */
static GArray *best_of_cells(const QnWavesParams *params, const GArray *all)
{
    GArray *best = g_array_new(FALSE, FALSE, sizeof(QnDetection));
    g_autofree gboolean *is_taken = g_new0(gboolean, params->cells.count);
    for (guint i = 0; i < all->len; i++) {
        QnDetection detection = g_array_index(all, QnDetection, i);
        detection.zone = qn_cell_of(&params->cells, detection.place, detection.trial);
        if (!is_taken[detection.zone])
            g_array_append_val(best, detection);
        is_taken[detection.zone] = TRUE;
    }
    return best;
}

/* The second grid's rows tie, which overflows the device's list. */
static void test_cells(const void *grid)
{
    g_autoptr(Scratch) dir = scratch_new();
    g_autoptr(Rig) rig = rig_new();
    write_sfts(dir, (Recipe){"H1", 7, 1, 0, 0, FALSE});
    g_autofree char *words =
        g_strconcat("H1.sft" PLACE " --freq 100:100.0005:2e-5 --method demod ", grid, NULL);
    g_autofree char *plain_words = g_strconcat(words, " --plain", NULL);
    g_autoptr(QnJob) job = prepared_job(rig, &qn_waves_workload, dir, words);
    g_autoptr(QnJob) plain = prepared_job(rig, &qn_waves_workload, dir, plain_words);
    const QnWavesParams *params = job->params;
    g_autoptr(GArray) all = scan_all(rig, plain->params, 2, params->scan.rows);
    g_assert_cmpuint(all->len, ==, (guint)params->scan.templates);
    g_autoptr(GArray) want = best_of_cells(params, all);
    g_assert_cmpuint(want->len, >=, 8);
    for (uint32_t lines = 1; lines <= 64; lines *= 64) {
        g_autoptr(GArray) best =
            scan_all(rig, &params->scan, lines, lines == 1 ? 3 : params->scan.rows);
        assert_first_detections(best, want, want->len);
    }
}

/* A plain scan keeps the list that release 0.1 did. */
static void test_list_of_first_release(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    g_autoptr(Rig) rig = rig_new();
    for (int has_line = 0; has_line < 2; has_line++) {
        write_sfts(dir, (Recipe){"H1", 16, 1, 4, has_line ? 1e3 : 0, FALSE});
        write_sfts(dir, (Recipe){"L1", 16, 1, 4, 0, FALSE});
        g_autoptr(QnJob) job = prepared_job(rig, &qn_waves_workload, dir, SEARCH);
        g_autoptr(QnJob) plain = prepared_job(rig, &qn_waves_workload, dir, SEARCH " --plain");
        const QnScan *scan = plain->params;
        g_autoptr(GArray) old = scan_all(rig, scan, 8, scan->rows);
        g_autoptr(QnTop) top = qn_top_new(1, scan->capacity);
        g_assert_true(qn_top_take(top, old, 0));
        GByteArray *bytes = g_byte_array_new();
        qn_top_save(top, bytes);
        g_autoptr(GBytes) saved = g_byte_array_free_to_bytes(bytes);
        g_autoptr(GError) error = NULL;
        g_autoptr(GBytes) converted =
            qn_scan_phase.merge(&(QnPhaseContext){.job = job}, saved, NULL, &error);
        if (has_line) {
            assert_contains(error->message, "a line has filled");
            continue;
        }
        g_autoptr(GArray) list = qn_top_decode(converted, &(size_t){0}, &(uint64_t){0});
        g_autoptr(GArray) fresh = scan_all(rig, job->params, 8, scan->rows);
        g_assert_cmpuint(list->len, >, 20);
        assert_first_detections(list, fresh, list->len);
    }
}

static void test_segment_lists(void)
{
    static const char *const lists[] = {
        "# seg start stop duration\n0 1000 1100 100\n1 1200 1250 50\n",
        "1200 1250 0.01 3\n1000 1100 0.03 100\n", "1000,1100\r\n1200,1250"};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
        g_autoptr(GBytes) file = g_bytes_new_static(lists[i], strlen(lists[i]));
        g_autoptr(GArray) stretches = qn_stretches_parse(file, "list", NULL);
        static const QnStretch want[] = {{1000, 1100}, {1200, 1250}};
        g_assert_cmpuint(stretches->len, ==, G_N_ELEMENTS(want));
        g_assert_cmpmem(stretches->data, sizeof want, want, sizeof want);
    }
}

static void test_noise(void)
{
    static const struct {
        const char *words;
        double degrees, lift;
    } cases[] = {{"demod --sqrt-sn 1e-23,2e-23", 4, 0.975},
                 {"resamp --sqrt-sn 1e-23,2e-23", 4, 1},
                 {"resamp --segment 86400", 8, 1.02}};
    g_autoptr(Scratch) dir = scratch_new();
    g_autoptr(Rig) rig = rig_new();
    write_sfts(dir, (Recipe){"H1", 32, 1, 0, 0, FALSE});
    write_sfts(dir, (Recipe){"L1", 32, 2, 0, 0, FALSE});
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *words =
            g_strconcat("H1.sft L1.sft" PLACE " --freq 99.995:100.04:2.3e-5 --plain --method ",
                        cases[i].words, NULL);
        g_autoptr(QnJob) job = prepared_job(rig, &qn_waves_workload, dir, words);
        g_autoptr(GArray) detections = scan_all(rig, job->params, 1, 1);
        g_assert_cmpuint(detections->len, ==, 1957);
        Moments moments = {0};
        for (guint k = 0; k < detections->len; k++)
            moments_add(&moments, g_array_index(detections, QnDetection, k).score / cases[i].lift);
        assert_moments(&moments, cases[i].degrees, 2 * cases[i].degrees, 12 / cases[i].degrees);
    }
}

static void write_bad_files(const char *dir)
{
    write_sfts(dir, (Recipe){"H1", 4, 1, 0, 0, FALSE});
    write_sfts(dir, (Recipe){"L1", 1, 1, 0, 0, FALSE});
    write_sfts(dir, (Recipe){"V1", 4, 0, 0, 0, FALSE});
    write_sfts(dir, (Recipe){"T1", 4, 1, 0, 0, FALSE});
    gsize size = 0;
    g_autofree char *whole = read_file(dir, "H1.sft", &size);
    write_file(dir, "cut.sft", whole, (gssize)size - 1);
    write_file(dir, "bad.sft", whole, (gssize)size);
    flip_bit(dir, "bad.sft", 8 * size * 5 / 8);
    memcpy(whole + 28, &(uint32_t){GUINT32_TO_LE(2000000000)}, sizeof(uint32_t));
    write_file(dir, "wide.sft", whole, (gssize)size);
    memcpy(whole + 44, &(uint32_t){GUINT32_TO_LE((1 << 20) + 8)}, sizeof(uint32_t));
    write_file(dir, "wordy.sft", whole, (gssize)size);
    memcpy(whole + 16, &(double){1000001}, sizeof(double));
    write_file(dir, "long.sft", whole, (gssize)size);
    g_autoptr(GString) odd = g_string_new(NULL);
    append_sft(odd, &(SftHead){"L1", START_GPS_S, SFT_S, FIRST_BIN, BINS, TRUE},
               (float complex[BINS]){[100] = NAN});
    write_file(dir, "nan.sft", odd->str, (gssize)odd->len);
    write_file(dir, "list", "1000000000 1000009000\n1000005000 1000020000\n", -1);
}

static void test_refusals(void)
{
    static const char *const cases[][2] = {
        {"bad.sft --freq 100", "bad.sft: block 3: its CRC is"},
        {"cut.sft --freq 100", "cut.sft: block 4: the file has been cut short"},
        {"wide.sft --freq 100", "it has 2000000000 bins, and the limit is"},
        {"wordy.sft --freq 100", "its comment has 1048584 bytes, and the limit is 1048576"},
        {"long.sft --freq 100", "it lasts 1000001 s, and an SFT may last 1 to 10^6 s"},
        {"H1.sft --freq 100 --f1dot 0:1e-9:1e-14 --f2dot 0:1e-18:1e-23",
         "limit for one job is 2^32"},
        {"list --freq 100", "not an SFT of version 2 or 3"},
        {"H1.sft nan.sft --freq 100", "its bin at 100 Hz is not finite"},
        {"H1.sft --freq 100:100.1", "needs 99.956"},
        {"H1.sft --freq 100:100.1", "has 99.9444444 to 100.086111 Hz"},
        {"H1.sft H1.sft --freq 100", "already has this SFT"},
        {"T1.sft --freq 100", "the detector T1 is not implemented"},
        {"H1.sft --freq 100 --asini 1", "--period"},
        {"H1.sft --freq 100 --asini 10 --period 200 --tp 1e9", "of the speed of light"},
        {"H1.sft --freq 100 --asini 1 --period 20000 --tp 1e9", "or a smaller --asini"},
        {"H1.sft --freq 100 --radius 2deg", "more than 1 degree"},
        {"H1.sft --freq 100 --sft-length 60", "these are SFTs already"},
        {"L1.sft --freq 100", "to tell the two polarisations apart"},
        {"V1.sft --freq 100", "no noise to measure"},
        {"H1.sft --freq 100 --sqrt-sn 1e-23,1e-23", "one for each of H1"},
        {"H1.sft --freq 100 --f1dot -1e-6", "within one SFT"},
        {"H1.sft --freq 100 --segments list", "starts before the one from 1000000000 ends"},
        {"H1.sft --freq 100 -o H1.sft", "would overwrite"},
        {"H1.sft", "needs --freq"},
        {"H1.sft --freq 100 --method fast", "--method: 'fast' is not resamp or demod"},
        {"H1.sft --freq 100 --candidates 0", "--candidates: 0 is out of range"},
    };
    g_autoptr(Scratch) dir = scratch_new();
    write_bad_files(dir);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        quern_fails(2, cases[i][1], dir, "waves %s" PLACE, cases[i][0]);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_data_func("/waves/kernels/demod", "demod", test_kernels);
    g_test_add_data_func("/waves/kernels/resamp", "resamp", test_kernels);
    g_test_add_data_func("/waves/kernels/cells",
                         "--f1dot -4e-9:0:1e-9 --f2dot 0:1e-13:1e-13 --radius 0.002rad",
                         test_cells);
    g_test_add_data_func("/waves/kernels/ties", "--f1dot 0:6.3e-29:1e-30", test_cells);
    g_test_add_func("/waves/list-of-first-release", test_list_of_first_release);
    g_test_add_func("/waves/segment-lists", test_segment_lists);
    g_test_add_func("/waves/odds", test_odds);
    g_test_add_func("/waves/two-signals", test_two_signals);
    g_test_add_func("/waves/overlap", test_overlap);
    g_test_add_func("/waves/patch", test_patch);
    g_test_add_func("/waves/one-row-for-loud-signal", test_one_row_for_loud_signal);
    g_test_add_func("/waves/doubts", test_doubts);
    g_test_add_func("/waves/polarised-signals", test_polarised_signals);
    g_test_add_func("/waves/line-in-lone-sft", test_line_in_lone_sft);
    g_test_add_func("/waves/sound-limits", test_sound_limits);
    g_test_add_func("/waves/steps-of-long-orbit", test_steps_of_long_orbit);
    g_test_add_func("/waves/false-alarms", test_false_alarms);
    g_test_add_func("/waves/noise", test_noise);
    g_test_add_func("/waves/clean-signal", test_clean_signal);
    g_test_add_func("/waves/search", test_search);
    g_test_add_func("/waves/loud-line", test_loud_line);
    g_test_add_func("/waves/falls-back", test_falls_back);
    g_test_add_func("/waves/refusals", test_refusals);
    return g_test_run();
}
