/* A queue whose workers and supervisor are killed at random, and which is paused at random, gives
 * each result exactly once. */
#include <signal.h>
#include <sys/wait.h>

#include "os/os.h"
#include "support/queues.h"

enum {
    JOBS = 200,
    KINDS = 5,
    KILLS = 150,
    EQUATOR_POINTS = 300,
};

typedef enum {
    LINE,
    WHOLE_TEST,
    PAUSED_TEST,
    PAIR_COUNT,
    PROGRAM,
} Kind;

static uint32_t exponent_of(unsigned job)
{
    mpz_t prime;
    mpz_init_set_ui(prime, 1000 + 40 * job);
    mpz_nextprime(prime, prime);
    const uint32_t p = (uint32_t)mpz_get_ui(prime);
    mpz_clear(prime);
    return p;
}

/* The lines get the last ids. Of the pair counts, each two share their task. */
static void fill_queue(const char *dir)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (int i = 0; i < EQUATOR_POINTS; i++)
        g_string_append_printf(text, "%d.%d 0\n", i / 2, i % 2 * 5);
    write_file(dir, "points.txt", text->str, -1);
    g_string_truncate(text, 0);
    for (unsigned job = 0; job < JOBS; job++) {
        if (job % KINDS == LINE)
            g_string_append_printf(text, "PRP=%u\n", exponent_of(job));
        else if (job % KINDS == WHOLE_TEST)
            add_job(dir, "-- prp %u", exponent_of(job));
        else if (job % KINDS == PAUSED_TEST)
            add_job(dir, "-- prp %u --iters 999", exponent_of(job));
        else if (job % KINDS == PAIR_COUNT)
            add_job(dir, "-- pairs points.txt --bins 0.25,%u.25 -o %u.txt", job / 10 + 1, job);
        else
            add_job(dir, "--exec --vram 300M -- sh -c 'sleep 999 & sleep 0.05; touch %u.txt'", job);
    }
    write_file(dir, "worktodo.txt", text->str, -1);
    write_file(
        dir, "app_config.xml",
        "<app_config><app><name>prp</name>" SHARE("0.5") "</app><app><name>pairs</name>" SHARE(
            "0.5") "</app><app><name>sh</name>" SHARE("0.25") "</app></app_config>",
        -1);
}

static gboolean has_ended(const Quern *run)
{
    siginfo_t ended = {0};
    g_assert_no_errno(waitid(P_PID, run->pid, &ended, WEXITED | WNOHANG | WNOWAIT));
    return ended.si_pid != 0;
}

/* One worker, or all of them. Returns how many. */
static unsigned kill_workers(const Quern *run, gboolean all)
{
    g_autoptr(GArray) family = qn_process_descendants(run->pid);
    guint workers = 0;
    while (workers < family->len && g_array_index(family, QnProcess, workers).parent == run->pid)
        workers++;
    const guint first = all || !workers ? 0 : (guint)g_test_rand_int_range(0, (gint32)workers);
    const guint end = all ? workers : MIN(first + 1, workers);
    for (guint i = first; i < end; i++)
        kill(g_array_index(family, QnProcess, i).pid, SIGKILL);
    return end - first;
}

/* Pauses the queue or some of its first open jobs, or undoes all pauses. Returns how many it made.
 */
static unsigned steer(const char *dir, gboolean pauses)
{
    g_autoptr(json_t) status = read_status(dir);
    unsigned made = 0;
    if (pauses && g_test_rand_int_range(0, 3) == 0) {
        quern_do(dir, "pause");
        return 1;
    }
    if (json_is_true(json_object_get(status, "paused")) && !pauses)
        quern_do(dir, "resume");
    for (json_int_t id = 1; job_in(status, id) && made < 3; id++) {
        const json_t *job = job_in(status, id);
        const char state = *qn_json_get_text(job, "state");
        if (pauses ? state == 'd' || g_test_rand_bit()
                   : !json_is_true(json_object_get(job, "paused")))
            continue;
        g_autoptr(Quern) quern = quern_run(dir, "%s %d", pauses ? "pause" : "resume", (int)id);
        if (quern->status != 0) /* It has ended meanwhile, or is a line that no run has seen. */
            g_assert_true(strstr(quern->err, "is done, so") || strstr(quern->err, "no job"));
        made += pauses && quern->status == 0;
    }
    return made;
}

static void run_with_kills(const char *dir)
{
    unsigned pauses = 0;
    unsigned workers = 0;
    unsigned supervisors = 0;
    for (int status = -SIGKILL; status != 0;) {
        g_autoptr(Quern) run = quern_start(dir, TWO_DEVICES "run --checkpoint-every 0.02");
        quern_await(run, "\n");
        for (gboolean killed = FALSE;
             !killed && workers + supervisors < KILLS && !has_ended(run);) {
            const int steering = g_test_rand_int_range(0, 6);
            pauses += steering < 4 ? steer(dir, steering == 0) : 0;
            g_usleep((gulong)g_test_rand_int_range(0, 250000));
            const int victim = g_test_rand_int_range(0, 6);
            killed = victim < 2;
            if (victim == 0) /* So that neither can tidy up after the other. */
                kill(run->pid, SIGSTOP);
            workers += victim == 1 ? 0 : kill_workers(run, victim == 0);
            supervisors += killed && kill(run->pid, SIGKILL) == 0;
        }
        if (workers + supervisors >= KILLS)
            steer(dir, FALSE);
        status = quern_wait(run)->status;
        if (status != 0)
            assert_status(run, -SIGKILL);
    }
    g_test_message("%u workers and %u supervisors were killed, among %u pauses", workers,
                   supervisors, pauses);
    g_assert_true(workers > 10 && supervisors > 3 && pauses > 3);
}

/* The points are half a degree apart, so there are N - k pairs at k halves. */
static void assert_pair_count(const char *dir, unsigned job)
{
    const unsigned halves = 2 * (job / 10 + 1);
    g_autofree char *name = g_strdup_printf("%u.txt", job);
    g_autofree char *table = read_file(dir, name, NULL);
    g_autofree char *row = g_strdup_printf("\n0.25 %u.25 %u nan", halves / 2,
                                           halves * EQUATOR_POINTS - halves * (halves + 1) / 2);
    assert_contains(table, row);
}

static void test_killed_at_random(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    fill_queue(dir);
    run_with_kills(dir);
    assert_no_process_is_left();

    g_autofree char *all_done = g_strnfill(JOBS, 'd');
    assert_states(dir, all_done);
    g_autoptr(json_t) status = read_status(dir);
    uint32_t exponents[JOBS] = {0};
    for (unsigned job = 0, tests = 0, id = 0; job < JOBS; job++) {
        g_autofree char *name = g_strdup_printf("%u.txt", job);
        g_autofree char *res64 = oracle_res64(exponent_of(job), 999);
        id += job % KINDS != LINE;
        if (job % KINDS == PAUSED_TEST)
            assert_contains(qn_json_get_text(job_in(status, id), "summary"), res64);
        else if (job % KINDS == PAIR_COUNT)
            assert_pair_count(dir, job);
        else if (job % KINDS == PROGRAM)
            g_assert_true(file_exists(dir, name));
        else
            exponents[tests++] = exponent_of(job);
    }
    assert_results_in_any_order(dir, exponents);
    assert_file(dir, "worktodo.txt", "");
}

/* No later run is needed for that. */
static void test_program_ends_with_its_supervisor(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    add_job(dir, "--exec -- sh -c 'trap \"\" TERM; setsid sleep 999 & touch begun; sleep 999'");
    g_autoptr(Quern) run = quern_start(dir, "run");
    await_file(dir, "begun");
    kill(run->pid, SIGKILL);
    quern_wait(run);
    assert_no_process_is_left();
    await_reason(dir, 1, "its `quern run` has ended");
}

static void test_program_ends_with_its_runner(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    add_job(dir, "--exec -- sh -c 'test -e begun && exit; env -i sleep 999 & touch begun; wait'");
    g_autoptr(Quern) run = quern_start(dir, "run");
    await_file(dir, "begun");
    kill_workers(run, TRUE);
    assert_status(quern_wait(run), 0);
    assert_no_process_is_left();
}

static void test_worker_is_asked_to_stop(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    add_job(dir, "-- prp 216091");
    g_autoptr(Quern) run = quern_start(dir, "run");
    await_key(dir, 1, "done");
    kill((GPid)await_key(dir, 1, "pid"), SIGTERM);
    quern_await(run, "resuming from");
    stop_run(run);
    g_auto(GStrv) starts = g_strsplit(run->err, "job 1: starting", -1);
    g_assert_cmpuint(g_strv_length(starts), ==, 1 + 2);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    adopt_orphans();
    g_test_add_func("/kills/at-random", test_killed_at_random);
    g_test_add_func("/kills/program-ends-with-its-supervisor",
                    test_program_ends_with_its_supervisor);
    g_test_add_func("/kills/program-ends-with-its-keeper", test_program_ends_with_its_runner);
    g_test_add_func("/kills/worker-is-asked-to-stop", test_worker_is_asked_to_stop);
    return g_test_run();
}
