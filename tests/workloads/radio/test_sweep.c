/* The search for bursts in one pass: what it shares between DMs, and that nothing about how it runs
 * changes its result. */
#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/skies.h"
#include "workloads/radio/delays.h"
#include "workloads/radio/searcher.h"

enum {
    PROFILE = 1024,
};

/* What shared delays cost */

/* Adds a pulse of 40 us, smeared over its channel, that arrives at `middle`. */
static void add_to_profile(double *profile, double middle, double smear)
{
    for (int step = 0; step < 16; step++) {
        const double first = middle + ((step + 0.5) / 16 - 0.5) * 40 / 64 - smear / 2;
        for (size_t t = (size_t)first; (double)t < first + smear; t++)
            profile[t] += (fmin((double)t + 1, first + smear) - fmax((double)t, first)) / smear;
    }
}

/* The best of the usual boxcars, in the trial's series or in one with exact delays. */
static double snr_at(const QnObservation *observation, uint32_t trial, double dm, double time,
                     gboolean is_exact)
{
    const uint32_t rows = observation->live->len;
    const uint32_t summed = is_exact ? 1 : qn_trial_summed(observation, trial);
    g_autofree uint32_t *delays = g_new(uint32_t, rows);
    qn_trial_delays(observation->delays, trial, delays, 1);
    double profile[PROFILE] = {0};
    for (uint32_t row = 0; row < rows; row += 7) {
        const double mhz = qn_row_mhz(observation, row);
        const double lag = qn_lag(observation, dm, mhz);
        const double delay =
            is_exact ? qn_delay(observation, qn_trial_dm(observation, trial), mhz) : delays[row];
        add_to_profile(profile, time + lag - delay,
                       qn_lag(observation, dm, mhz - 400.0 / rows) - lag);
    }
    double best = 0;
    for (uint32_t width = 1; width <= 64;
         width += width & (width - 1) ? width / 3 : MAX(width / 2, 1)) {
        for (size_t start = 0; width % summed == 0 && start + width <= PROFILE; start += summed) {
            double sum = 0;
            for (size_t t = start; t < start + width; t++)
                sum += profile[t];
            best = fmax(best, sum / sqrt(width));
        }
    }
    return best;
}

static double best_near(const QnObservation *observation, uint32_t trial, double dm, double time,
                        gboolean is_exact)
{
    return fmax(snr_at(observation, trial, dm, time, is_exact),
                snr_at(observation, trial + 1, dm, time, is_exact));
}

/* The mean loss for the narrowest pulses, in each eighth of the trials. */
static void test_shared_delays(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (uint32_t channels = 1024; channels <= 4096; channels *= 4) {
        g_autoptr(QnObservation) observation = qn_observation_new();
        observation->cleaning.is_auto = TRUE;
        const QnDmRequest request = {TRUE, .high = 2000, .tolerance = 1.1, .may_share = TRUE,
                                     .may_sum = TRUE};
        g_assert_true(
            qn_observation_add(observation, qn_synthetic_filterbank(1 << 20, channels), NULL) &&
            qn_observation_settle(observation, &(QnRuntime){0}, &request, NULL));
        const uint32_t trials = observation->dms->len;
        g_assert_cmpuint(qn_trial_summed(observation, trials - 1), ==, channels == 1024 ? 4 : 1);
        g_assert_cmpfloat(observation->delays->table_words, <, 0.25 * trials * channels);
        for (uint32_t eighth = 0; eighth < 8; eighth++) {
            double kept = 0;
            for (int draw = 0; draw < 40; draw++) {
                const uint32_t trial =
                    (uint32_t)((eighth + g_rand_double(random)) * (trials - 1) / 8);
                const double dm = g_rand_double_range(random, qn_trial_dm(observation, trial),
                                                      qn_trial_dm(observation, trial + 1));
                const double time = PROFILE / 2.0 + 4 * g_rand_double(random);
                kept += best_near(observation, trial, dm, time, FALSE) /
                        best_near(observation, trial, dm, time, TRUE) / 40;
            }
            g_test_message("%u channels, eighth %u: %.1f %% is lost", channels, eighth,
                           100 * (1 - kept));
            g_assert_cmpfloat(kept, >, 0.97);
        }
    }
}

/* Its DMs are partly exact, partly shared, and summed by 1, 2 and 4. */
static void test_each_kind_of_batch(void)
{
    g_autoptr(Rig) rig = rig_new();
    QnSearch search = qn_search_new();
    search.has_bursts = search.observation->cleaning.is_auto = TRUE;
    search.boxcars.least = 7;
    g_assert_true(
        qn_observation_add(search.observation, qn_synthetic_filterbank(15000, 520), NULL) &&
        qn_search_settle(&search, &rig->rt, (QnDmRequest){TRUE, FALSE, 0, 700, 0, .tolerance = 1.1},
                         NULL));
    QnSearcher *searcher = qn_searcher_new(rig->stream, &search, QN_WHOLE_SEARCH, NULL);
    const GArray *groups = search.observation->delays->groups;
    guint kinds = 0;
    for (guint i = 0; i < groups->len; i++) {
        const QnDmGroup *group = &g_array_index(groups, QnDmGroup, i);
        const uint32_t count =
            qn_feed_fit(searcher->feed, group->first, search.observation->dms->len - group->first);
        g_autoptr(GError) error = NULL;
        kinds |= group->summed << (group->phases ? 3 : 0);
        if (qn_feed_choose(searcher->feed, group->first, count, &error) &&
            qn_feed_fill(searcher->feed, 4096, 8192, &error))
            qn_feed_compare(searcher->feed, (uint32_t)g_test_rand_int_range(0, (gint32)count),
                            &error);
        g_assert_no_error(error);
    }
    g_assert_cmpuint(kinds & 071, ==, 071);
    qn_searcher_free(searcher);
    qn_search_clear(&search);
}

/* The same result, however it is run */

static const char SEARCH[] = "--dm 0:600 --snr 5.5 --json";

/* Bursts lie at the ends of the file, of units, and of the wide scale's blocks. */
static Scratch *long_sky(void)
{
    static const size_t bursts[][2] = {{0, 4},     {16380, 8},   {32700, 256},
                                       {65530, 2}, {98000, 512}, {149000, 4}};
    g_autoptr(Sky) sky = sky_new(150000, 32, 1e-3);
    for (size_t i = 0; i < G_N_ELEMENTS(bursts); i++)
        sky_add_burst(sky, bursts[i][0], bursts[i][1], bursts[i][1] > 2 ? 550 : 100, 25);
    sky_add_dirt(sky, DIRT_USUAL & ~DIRT_RED);
    Scratch *dir = scratch_new();
    sky_write(sky, dir, "a.fil", 8);
    return dir;
}

static void assert_same(const Quern *quern, Quern *other, int rollbacks)
{
    assert_same_candidates(quern, other);
    g_assert_cmpfloat(get_number(quern->json, "masked"), ==, get_number(other->json, "masked"));
    g_assert_cmpint(get_int(quern->json, "dropped"), ==, get_int(other->json, "dropped"));
    g_assert_cmpint(get_int(other->json, "rollbacks"), ==, rollbacks);
    quern_free(other);
}

static void test_repeats(void)
{
    g_autoptr(Scratch) dir = long_sky();
    g_autoptr(Quern) quern = quern_run(dir, "bursts a.fil %s", SEARCH);
    assert_status(quern, 0);
    g_assert_cmpfloat(candidate_value(quern->json, 5, "snr"), >, 10);
    g_assert_cmpfloat(candidate_value(quern->json, 6, "snr"), <, 10);
    assert_same(quern, quern_run(dir, "bursts a.fil %s --vram 7M", SEARCH), 0);
    /* The rollback starts in the middle of the file, as a resumed job does. */
    assert_same(
        quern,
        quern_run(dir, "QUERN_INJECT=corrupt:4 bursts a.fil %s --vram 7M --checkpoint-every 0.01",
                  SEARCH),
        1);
    assert_same(
        quern,
        quern_run(dir, "POCL_DEVICES='pthread pthread' bursts a.fil %s --device all", SEARCH), 0);
    quern_fails(4, "failed 3 times", dir, "QUERN_INJECT=corrupt:always bursts a.fil --dm 0:600");
}

/* Starts a search of a named pipe, and writes `share` of the file to it. */
static Quern *search_pipe(const char *dir, const char *options, double share, FILE **pipe)
{
    g_autofree char *path = g_build_filename(dir, "pipe", NULL);
    g_assert_cmpint(mkfifo(path, 0600), ==, 0);
    Quern *quern = quern_start(dir, "bursts pipe %s %s", SEARCH, options);
    gsize size = 0;
    g_autofree char *data = read_file(dir, "a.fil", &size);
    int fd = -1;
    for (int polls = 0; (fd = open(path, O_WRONLY | O_NONBLOCK)) < 0; polls++) {
        g_assert_cmpint(polls, <, 6000);
        qn_sleep(0.01);
    }
    fcntl(fd, F_SETFL, 0);
    *pipe = fdopen(fd, "wb");
    g_assert_cmpuint(fwrite(data, (size_t)(share * (double)size), 1, *pipe), ==, 1);
    fflush(*pipe);
    unlink(path);
    return quern;
}

static void test_pipe(void)
{
    g_autoptr(Scratch) dir = long_sky();
    g_autoptr(Quern) quern = quern_run(dir, "bursts a.fil %s", SEARCH);
    FILE *pipe = NULL;
    Quern *piped = search_pipe(dir, "--checkpoint-every 0.01 --plots pages", 1, &pipe);
    fclose(pipe);
    assert_same(quern, quern_wait(piped), 0);
    assert_listing(dir, "pages", "all-bursts.svg");

    g_autoptr(Quern) stopped = search_pipe(dir, "", 0.5, &pipe);
    kill(stopped->pid, SIGINT);
    quern_wait(stopped);
    fclose(pipe);
    assert_contains(stopped->err, "the stop ends it here");
    g_assert_cmpfloat(candidate_value(stopped->json, 3, "snr"), >, 10);
    g_assert_false(candidate_value(stopped->json, 4, "snr") > 10);
}

/* The kernels of cleaning and of the wide scales, at sizes that a simulator can take. */
static void test_kernels(void)
{
    g_autoptr(Rig) rig = rig_new();
    g_autoptr(Sky) sky = sky_new(1500, 9, 1e-3);
    sky_add_burst(sky, 700, 2, 100, 20);
    g_autoptr(Scratch) dir = scratch_new();
    sky_write(sky, dir, "a.fil", 8);
    g_autofree char *path = g_build_filename(dir, "a.fil", NULL);
    QnSearch search = qn_search_new();
    search.has_bursts = search.observation->cleaning.is_auto = TRUE;
    search.boxcars = (QnBoxcarPlan){.widths = {2, 2304}, .n_widths = 2, .least = 10};
    g_assert_true(
        qn_observation_add(search.observation, qn_recording_open(&rig->rt, path, NULL), NULL) &&
        qn_search_settle(&search, &rig->rt, (QnDmRequest){TRUE, FALSE, 100, 100, .step = 1}, NULL));
    QnSearcher *searcher = qn_searcher_new(rig->stream, &search, QN_WHOLE_SEARCH, NULL);
    g_auto(QnDetections) detections = qn_detections_new(&search);
    g_assert_true(qn_searcher_sweep(searcher, 0, qn_search_unit(&search), &detections, NULL));
    g_autoptr(GArray) bursts = qn_top_list(detections.all[QN_BURSTS]);
    g_assert_cmpuint(g_array_index(bursts, QnDetection, 0).place, ==,
                     search.observation->prelude + 700);
    qn_searcher_free(searcher);
    qn_search_clear(&search);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/sweep/shared-delays", test_shared_delays);
    g_test_add_func("/sweep/each-kind-of-batch", test_each_kind_of_batch);
    g_test_add_func("/sweep/repeats", test_repeats);
    g_test_add_func("/sweep/pipe", test_pipe);
    g_test_add_func("/sweep/kernels", test_kernels);
    return g_test_run();
}
