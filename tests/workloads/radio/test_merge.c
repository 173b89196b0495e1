/* Each burst that was put in gives one row, whatever lies beside it. */
#include <math.h>

#include "support/signals.h"
#include "workloads/radio/merge.h"

/* Its S/N is that of a matched filter, if it fills the band. */
typedef struct {
    size_t start, width;
    double dm, snr;
    double scattering;              /* The time of an exponential tail, in samples; or 0. */
    size_t first_channel, channels; /* No channels stand for the whole band. */
} Burst;

static void add_burst(float *spectra, const Burst *burst)
{
    const size_t length = burst->scattering > 0 ? (size_t)(12 * burst->scattering) : burst->width;
    const double squares = burst->scattering > 0 ? burst->scattering / 2 : (double)burst->width;
    const size_t channels = burst->channels ? burst->channels : CHANNELS;
    const double height = burst->snr * sqrt(CHANNELS / squares) / (double)channels;
    for (size_t c = burst->first_channel; c < burst->first_channel + channels; c++) {
        for (size_t t = 0; t < length; t++)
            spectra[(burst->start + delay_of(burst->dm, c) + t) * CHANNELS + c] +=
                (float)(height * (burst->scattering > 0 ? exp(-(double)t / burst->scattering) : 1));
    }
}

static Scratch *write_bursts(const Burst *bursts, size_t count, size_t samples)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(7);
    g_autofree float *spectra = g_new(float, samples *CHANNELS);
    for (size_t i = 0; i < samples * CHANNELS; i++)
        spectra[i] = (float)(100 + normal_deviate(random));
    for (size_t i = 0; i < count; i++)
        add_burst(spectra, &bursts[i]);
    Scratch *dir = scratch_new();
    write_sigproc(dir, "a.fil", BAND "nbits:i=32", spectra, sizeof *spectra * samples * CHANNELS);
    return dir;
}

static size_t count_rows(const Quern *quern)
{
    assert_status(quern, 0);
    return json_array_size(json_object_get(quern->json, "candidates"));
}

/* The rows at about the burst's time, DM and width. */
static size_t rows_of(const Quern *quern, const Burst *burst)
{
    const double width = (double)burst->width;
    size_t rows = 0;
    for (size_t rank = 0; rank < count_rows(quern); rank++)
        rows += fabs(candidate_value(quern->json, rank, "sample") - (double)burst->start -
                     width / 2) <= 4 + width / 2 &&
                fabs(candidate_value(quern->json, rank, "dm") - burst->dm) <= 5 + width &&
                fabs(log2(candidate_value(quern->json, rank, "width") / width)) <= 1.6;
    return rows;
}

static void assert_each_is_listed(const Burst *bursts, size_t count, size_t samples)
{
    g_autoptr(Scratch) dir = write_bursts(bursts, count, samples);
    g_autoptr(Quern) quern =
        quern_run(dir, "bursts a.fil --dm 0:400:5 --snr 7 --clean none --json");
    for (size_t i = 0; i < count; i++)
        g_assert_cmpuint(rows_of(quern, &bursts[i]), ==, 1);
    g_assert_cmpuint(count_rows(quern), ==, count);
}

static void test_neighbours(void)
{
    const Burst bursts[] = {
        /* A narrow burst after a wide one, and one in the bow tie of a bright spike. */
        {2000, 128, 300, .snr = 30},
        {2228, 2, 300, .snr = 14},
        {7000, 2, 0, .snr = 100},
        {6900, 4, 200, .snr = 14},
        /* Equal bursts at one DM, and in each other's bow ties. */
        {11000, 8, 100, .snr = 14},
        {11080, 8, 100, .snr = 14},
        {15000, 16, 50, .snr = 14},
        {14850, 16, 350, .snr = 14}};
    assert_each_is_listed(bursts, G_N_ELEMENTS(bursts), 18000);
}

/* Wide boxcars on the swells start in the bursts' cells, and have a higher S/N there. */
static void test_swells(void)
{
    const Burst bursts[] = {{4000, 4, 300, .snr = 12},
                            {4150, 256, 0, .snr = 28},
                            {9800, 4, 50, .snr = 12},
                            {9900, 384, 50, .snr = 30}};
    assert_each_is_listed(bursts, G_N_ELEMENTS(bursts), 14000);
}

static void test_bright_bursts(void)
{
    enum {
        SHAPES = 5,
        SPACING = 8192,
    };
    Burst bursts[2 * SHAPES] = {{.width = 2},
                                {.width = 40},
                                {.width = 4, .first_channel = 20, .channels = 4},
                                {.width = 64, .channels = 4},
                                {.scattering = 30}};
    for (size_t i = 0; i < G_N_ELEMENTS(bursts); i++) {
        bursts[i] = bursts[i % SHAPES];
        bursts[i].start = 2000 + i * SPACING;
        bursts[i].dm = 203;
        bursts[i].snr = i < SHAPES ? 100 : 1000;
    }
    g_autoptr(Scratch) dir =
        write_bursts(bursts, G_N_ELEMENTS(bursts), (size_t)2 * SHAPES * SPACING);
    const char *const choices[] = {"0:400:4", "0:400:50", "0:400:10 --mask 1-9,11-20,22-30"};
    for (size_t i = 0; i < G_N_ELEMENTS(choices); i++) {
        g_autoptr(Quern) quern =
            quern_run(dir, "bursts a.fil --dm %s --snr 7 --clean none --json", choices[i]);
        guint seen = 0;
        for (size_t rank = 0; rank < count_rows(quern); rank++)
            seen |= 1U << (guint)(candidate_value(quern->json, rank, "sample") / SPACING);
        g_assert_cmpuint(seen, ==, (1U << G_N_ELEMENTS(bursts)) - 1);
        g_assert_cmpuint(count_rows(quern), ==, G_N_ELEMENTS(bursts));
    }
}

/* The rest gives the rule detections whose S/N is worked out here. */

static QnCandidate boxcar(uint64_t start, uint32_t width, uint32_t trial, double snr)
{
    return (QnCandidate){.best = {(float)snr, (float)snr, start, trial, 0, 0},
                         .width = width,
                         .first = start,
                         .last = start + width - 1};
}

/* The trial DMs are a sample of sweep apart. */
static guint count_leaders(GArray *own)
{
    QnSearch search = qn_search_new();
    g_assert_true(
        qn_observation_add(search.observation, qn_synthetic_filterbank(1 << 24, 1024), NULL));
    for (uint32_t trial = 0; trial < 1 << 15; trial++)
        g_array_append_vals(search.observation->dms,
                            &(double){trial / qn_sweep(search.observation)}, 1);
    g_array_set_size(search.observation->live, 1024);
    search.boxcars.widest = 1 << 16;
    g_array_sort(own, qn_detection_compare);
    g_autoptr(QnTop) top = qn_top_new(1, 1);
    g_autofree guint *leaders = g_new(guint, own->len);
    g_test_timer_start();
    qn_merge_bursts(&search, top, (QnCandidate *)own->data, own->len, leaders);
    g_test_message("%u detections took %.3f s", own->len, g_test_timer_elapsed());
    guint count = 0;
    for (guint i = 0; i < own->len; i++)
        count += leaders[i] == i;
    qn_search_clear(&search);
    return count;
}

/* A boxcar that just holds the smeared pulse has all of its flux. */
static void add_bow_tie(GArray *own, uint64_t start, uint32_t width, double snr, uint32_t step,
                        uint32_t steps)
{
    const uint32_t middle = 1 << 14;
    for (uint32_t smear = 0; smear <= step * steps; smear += step) {
        const double smeared = snr * sqrt((double)width / (width + smear));
        const QnCandidate sides[] = {boxcar(start, width + smear, middle - smear, smeared),
                                     boxcar(start - smear, width + smear, middle + smear, smeared)};
        g_array_append_vals(own, sides, smear ? 2 : 1);
    }
}

static void test_thousands_of_pulses(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(8);
    g_autoptr(GArray) own = g_array_new(FALSE, FALSE, sizeof(QnCandidate));
    for (uint64_t pulse = 1; pulse <= 4000; pulse++)
        add_bow_tie(own, 600 * pulse, 4, g_rand_double_range(random, 50, 300), 8, 32);
    g_assert_cmpuint(count_leaders(own), ==, 4000);
}

/* Wide boxcars are tried at few DMs, while bright spikes crowd about the pulse. */
static void test_thinned_trials(void)
{
    g_autoptr(GArray) own = g_array_new(FALSE, FALSE, sizeof(QnCandidate));
    add_bow_tie(own, 100000, 4096, 20, 512, 30);
    for (uint64_t spike = 0; spike < 100; spike++)
        add_bow_tie(own, 80000 + 500 * spike, 1, 25, 1, 10);
    g_assert_cmpuint(count_leaders(own), ==, 101);
}

/* No number of wide swells can cause a spike that is brighter than they are high. */
static void test_crowd(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(9);
    g_autoptr(GArray) own = g_array_new(FALSE, FALSE, sizeof(QnCandidate));
    const guint spikes = 1 << 17;
    for (guint i = 0; i < spikes; i++) {
        const uint32_t trial = (uint32_t)g_rand_int_range(random, 0, 1 << 15);
        const QnCandidate pair[] = {boxcar(32 * (uint64_t)i, 1, 0, 12),
                                    boxcar(32 * (uint64_t)i, 1U << g_rand_int_range(random, 12, 17),
                                           trial, g_rand_double_range(random, 13, 30))};
        g_array_append_vals(own, pair, 2);
    }
    g_assert_cmpuint(count_leaders(own), >, spikes);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/merge/neighbours", test_neighbours);
    g_test_add_func("/merge/swells", test_swells);
    g_test_add_func("/merge/bright-bursts", test_bright_bursts);
    g_test_add_func("/merge/thousands-of-pulses", test_thousands_of_pulses);
    g_test_add_func("/merge/thinned-trials", test_thinned_trials);
    g_test_add_func("/merge/crowd", test_crowd);
    return g_test_run();
}
