/* quern.h as a C program uses it. python/tests has the results of each workload. */
#include <math.h>
#include <quern.h>

#include "support/support.h"

enum {
    SIDE = 8,
    POINTS = SIDE * SIDE * SIDE,
    CALLERS = 4,
};

typedef struct {
    float xyz[POINTS][3];
    QuernContext *context;
    QuernInput *input;
} Lattice;

static QuernArray array_of(const Lattice *lattice, const char *type)
{
    return (QuernArray){"position", type, lattice->xyz, 2, {POINTS, 3}, {12, 4}, NULL};
}

static Lattice *lattice_new(void)
{
    Lattice *lattice = g_new(Lattice, 1);
    for (int i = 0; i < 3 * POINTS; i++)
        lattice->xyz[i / 3][i % 3] = (float)(i / 3 >> i % 3 * 3 & (SIDE - 1));
    const QuernArray array = array_of(lattice, "<f4");
    lattice->context = quern_context_new();
    lattice->input = quern_input_new(&array, 1, NULL);
    return lattice;
}

static void lattice_free(Lattice *lattice)
{
    quern_input_free(lattice->input);
    quern_context_free(lattice->context);
    g_free(lattice);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Lattice, lattice_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QuernJob, quern_job_free)

static QuernJob *count_job(const Lattice *lattice)
{
    QuernJob *job = quern_job_new(lattice->context, "pairs");
    quern_job_add_input(job, "points", lattice->input);
    quern_job_set(job, NULL, "points");
    quern_job_set(job, "box", "8");
    quern_job_set(job, "bins", "0.5,1.2,1.5,1.8");
    return job;
}

/* Each point of a cubic lattice has 6, 12 and 8 neighbours in its first three shells. */
static void *count_shells(void *lattice)
{
    static const uint64_t want[] = {3 * POINTS, 6 * POINTS, 4 * POINTS};
    for (int round = 0; round < 5; round++) {
        g_autoptr(QuernJob) job = count_job(lattice);
        QuernProgress progress;
        g_assert_cmpint(quern_job_wait(job, INFINITY, &progress), ==, QUERN_OK);
        g_assert_cmpstr(progress.phase, ==, "count");
        g_assert_null(quern_job_error(job));
        assert_contains(quern_job_json(job), "\"in_bins\": 6656");
        size_t index = 0;
        while (!g_str_equal(quern_job_array(job, index)->name, "dd_pairs"))
            index++;
        const QuernArray *pairs = quern_job_array(job, index);
        g_assert_cmpmem(pairs->data, (int)(pairs->shape[0] * pairs->strides[0]), want, sizeof want);
        g_assert_null(quern_job_array(job, 1000));
    }
    return NULL;
}

static void test_threads_share_an_input(void)
{
    g_autoptr(Lattice) lattice = lattice_new();
    GThread *callers[CALLERS];
    for (size_t i = 0; i < CALLERS; i++)
        callers[i] = qn_thread_start("caller", count_shells, lattice);
    for (size_t i = 0; i < CALLERS; i++)
        g_thread_join(callers[i]);
}

/* Takes `job`. */
static void assert_refused(QuernJob *job, const char *words)
{
    g_assert_cmpint(quern_job_wait(job, INFINITY, NULL), ==, QUERN_BAD_INPUT);
    assert_contains(quern_job_error(job), words);
    g_assert_null(quern_job_json(job));
    g_assert_null(quern_job_array(job, 0));
    quern_job_free(job);
}

static void test_mistakes(void)
{
    static const char *const settings[][3] = {{"colour", "red", "not an option"},
                                              {"signed", "yes", "takes no value"},
                                              {"bins", NULL, "needs a value"},
                                              {"jackknife", "1", "--jackknife"},
                                              {NULL, NULL, "operand is NULL"}};
    g_autoptr(Lattice) lattice = lattice_new();
    assert_refused(quern_job_new(lattice->context, "top"), "'top' is not a command");
    assert_refused(quern_job_new(lattice->context, "prp"), "prp");
    for (size_t i = 0; i < G_N_ELEMENTS(settings); i++) {
        QuernJob *job = count_job(lattice);
        quern_job_set(job, settings[i][0], settings[i][1]);
        assert_refused(job, settings[i][2]);
    }
    const QuernArray array = array_of(lattice, "<c8");
    QuernInput *flawed = quern_input_new(&array, 1, NULL);
    QuernJob *job = count_job(lattice);
    quern_job_add_input(job, "points", flawed);
    assert_refused(job, "points: position has the type '<c8'");
    quern_input_free(flawed);
    quern_job_free(count_job(lattice));
}

static void test_cancel(void)
{
    g_autoptr(Lattice) lattice = lattice_new();
    g_autoptr(QuernJob) job = quern_job_new(lattice->context, "prp");
    quern_job_set(job, NULL, "756839");
    for (QuernProgress progress = {0}; progress.done == 0;)
        g_assert_cmpint(quern_job_wait(job, 0.01, &progress), ==, QUERN_RUNNING);
    quern_job_cancel(job);
    g_assert_cmpint(quern_job_wait(job, INFINITY, NULL), ==, QUERN_CANCELLED);
    g_assert_null(strstr(quern_job_error(job), "checkpoint"));
    g_assert_nonnull(quern_job_next_message(job, NULL));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/api/threads-share-an-input", test_threads_share_an_input);
    g_test_add_func("/api/mistakes", test_mistakes);
    g_test_add_func("/api/cancel", test_cancel);
    return g_test_run();
}
