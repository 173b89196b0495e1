/* The tuner and the slowdown meter, on made-up clocks. */
#include "queue/tuner.h"
#include "support/support.h"
#include "task/pace.h"

/* Throughput by count. The last figure holds for all higher counts. */
static const double CURVES[][QN_MAX_TUNED + 1] = {
    {1},
    {1, 0.6, 0.69},        /* Bound by launches. */
    {1, 1.16, 1.15, 1.14}, /* A large PRP test on an H100. */
    {1, 1.97, 2.9, 3.85},  /* Kernels that leave most of the card idle. */
    {1, 1.46, 1.8, 2.07},  /* Half host work. */
    {1, 1.01, 1.5},        /* Two fall into step, and a third does not. */
    {1, 1.8, 0.2},         /* The third overfills a cache. */
    {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12},
};

static double throughput(const double *curve, unsigned count)
{
    while (count > 1 && curve[count - 1] == 0)
        count--;
    return curve[count - 1];
}

static void test_best_count_is_found(void)
{
    for (size_t i = 0; i < 2 * G_N_ELEMENTS(CURVES); i++) {
        const double *curve = CURVES[i / 2];
        QnTuner tuner = {0};
        for (int samples = 0; !qn_tuner_is_settled(&tuner); samples++) {
            g_assert_cmpint(samples, <, 1000);
            const unsigned count = qn_tuner_count(&tuner);
            const double rate =
                7 * throughput(curve, count) * g_test_rand_double_range(0.995, 1.005);
            if (i % 2)
                qn_tuner_add_steady(&tuner, count, rate, 1);
            else
                qn_tuner_add_job(&tuner, 10, 10 / rate * count, 10 / rate);
        }
        const unsigned chosen = qn_tuner_count(&tuner);
        for (unsigned count = 1; count <= QN_MAX_TUNED; count++)
            g_assert_cmpfloat(throughput(curve, chosen), >=,
                              throughput(curve, count) * (count < chosen ? 1.005 : 0.95));
    }
}

static void test_only_full_trials_count(void)
{
    QnTuner tuner = {0};
    g_assert_true(qn_tuner_add_steady(&tuner, 1, 50, 5));
    for (int i = 0; i < 20; i++) { /* The queue has no second job. */
        g_assert_false(qn_tuner_add_steady(&tuner, 1, 10, 1));
        g_assert_false(qn_tuner_add_job(&tuner, 10, 1, 1));
    }
    g_assert_true(qn_tuner_add_steady(&tuner, 2, 45, 5));
    g_autofree char *figures = qn_tuner_figures(&tuner);
    g_assert_cmpstr(figures, ==, "1 at a time: 100 %, 2: 90 %; keeping 1");
}

static void test_time_follows_the_latest_jobs(void)
{
    QnTuner tuner = {0};
    qn_tuner_learn_time(&tuner, 4, 100);
    g_assert_cmpfloat(tuner.seconds_per_work, ==, 25);
    for (int i = 0; i < 20; i++)
        qn_tuner_learn_time(&tuner, 8, 80);
    assert_close(tuner.seconds_per_work, 10, 0.01);
}

/* Steps of a second. Returns after how many a slowdown began, or 0. */
static int run_for(QnRate *rate, int seconds, uint64_t units, QnCardUsage card_usage,
                   gboolean overloaded)
{
    for (int second = 1; second <= seconds; second++) {
        if (qn_rate_add(rate, units, 1) && qn_rate_judge(rate, &card_usage, overloaded))
            return second;
    }
    return 0;
}

static void test_slowdowns(void)
{
    static const QnCardUsage alone = {.holders = 1, .foreign = 10 * MIB};
    static const struct {
        uint64_t units; /* A second, after 1000. */
        QnCardUsage card_usage;
        gboolean overloaded;
        int seen_after_s;
    } cases[] = {
        {10, {.holders = 1}, FALSE, 120},
        {250, {.holders = 1}, FALSE, 0},
        {100, {.holders = 4}, FALSE, 0},
        {10, {.holders = 4}, FALSE, 120},
        {10, {.holders = 1, .foreign = 2000 * MIB}, FALSE, 0}, /* A game. */
        {10, {.holders = 1, .foreign = 8000 * MIB, .nearly_full = TRUE}, FALSE, 120},
        {10, {.holders = 1}, TRUE, 0},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        QnRate rate = {.patience_s = 120};
        g_assert_cmpint(run_for(&rate, 300, 1000, alone, FALSE), ==, 0);
        g_assert_cmpint(
            run_for(&rate, 3600, cases[i].units, cases[i].card_usage, cases[i].overloaded), ==,
            cases[i].seen_after_s);
        assert_close(rate.slowdown, cases[i].seen_after_s ? 100 : 0, 1e-9);
        g_assert_cmpint(run_for(&rate, 15, 1000, alone, FALSE), ==, 0);
        g_assert_cmpfloat(rate.slowdown, ==, 0);
    }
}

static void test_suspension_is_no_slowdown(void)
{
    const QnCardUsage alone = {.holders = 1};
    QnRate rate = {.patience_s = 120};
    for (int day = 0; day < 10; day++) {
        g_assert_cmpint(run_for(&rate, 300, 1000, alone, FALSE), ==, 0);
        g_assert_true(qn_rate_add(&rate, 1000, 8 * 3600));
        g_assert_false(qn_rate_judge(&rate, &alone, FALSE));
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/tuner/best-count-is-found", test_best_count_is_found);
    g_test_add_func("/tuner/only-full-trials-count", test_only_full_trials_count);
    g_test_add_func("/tuner/time-follows-the-latest-jobs", test_time_follows_the_latest_jobs);
    g_test_add_func("/rate/slowdowns", test_slowdowns);
    g_test_add_func("/rate/suspension", test_suspension_is_no_slowdown);
    return g_test_run();
}
