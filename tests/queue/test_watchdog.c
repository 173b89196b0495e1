/* What `quern run` does about jobs, workers and cards that go wrong, and what it lets be. */
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "os/os.h"
#include "support/queues.h"

#define WATCHFUL "run --stall-timeout 2"
#define LONG_JOB "-- prp 216091"

static Quern *start_ailing(const char *dir, const char *words)
{
    return quern_start(dir, "%s %s", preload("ailing_driver"), words);
}

static void test_stall_fails_after_three_restarts(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    quern_do(dir, "prp 2207 --iters 300");
    add_job(dir, "-- prp 2207");
    add_job(dir, "-- prp 127");
    g_autoptr(Quern) run = quern_run(dir, "QUERN_INJECT=stall:400 " ONE_DEVICE WATCHFUL);
    assert_status(run, 1);
    assert_contains(strstr(run->err, "restart 3 of 3"), "resuming from iteration 300");
    assert_states(dir, "fd");
    await_reason(dir, 1, "after 3 restarts");
    quern_do(dir, "retry 1");
    quern_do(dir, "run");
    assert_results(dir, EXPONENTS(127, 2207));
    assert_no_process_is_left();
}

static void test_neighbour_of_a_stall_is_not_blamed(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    quern_do(dir, "prp 859433 --iters 1 --dir compiled");
    /* On a busy host both tests go at one pace, so the first gets a lead to the stall. */
    quern_do(dir, "prp 23209 --iters 19000");
    configure_app(dir, "prp", SHARE("0.5"));
    write_file(dir, "worktodo.txt", "PRP=23209\nPRP=859433\n", -1);
    g_autoptr(Quern) run = quern_start(dir, "QUERN_INJECT=stall:20000 " ONE_DEVICE WATCHFUL);
    quern_await(run, "restart 1 of 3");
    stop_run(run);
    g_assert_cmpint(await_key(dir, 1, "restarts"), >=, 1);
    g_assert_cmpint(await_key(dir, 2, "restarts"), ==, 0);
    g_assert_true(file_exists(dir, "checkpoints/prp-859433.ckpt"));
}

static void test_suspended_worker(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    add_job(dir, "-- prp 44497");
    g_autoptr(Quern) run = quern_start(dir, WATCHFUL " --checkpoint-every 0.1");
    quern_await(run, "checked");
    g_autoptr(GArray) workers = quern_descendants(run);
    kill(g_array_index(workers, GPid, 0), SIGSTOP);
    assert_status(quern_wait(run), 0);
    assert_contains(strstr(run->err, "and is suspended; restart 1 of 3"), "resuming from");
    assert_results(dir, EXPONENTS(44497));
    assert_no_process_is_left();
}

static void test_driver_call_never_returns(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    add_job(dir, "-- prp 2207");
    g_autoptr(Quern) run = quern_start(dir, "%s " WATCHFUL, preload("stuck_driver"));
    quern_kill_after(run, "restart 1 of 3");
    assert_contains(run->err, "stalled: no progress for 2 s");
    assert_no_process_is_left();
}

static void test_what_is_no_stall(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    add_job(dir, "-- prp 127");
    add_job(dir, "-- prp 19937");
    write_file(dir, "compile", "", -1);
    write_file(dir, "think", "", -1);
    write_file(dir, "results.txt.lck", "", -1);
    g_autoptr(Quern) run = start_ailing(dir, ONE_DEVICE WATCHFUL);
    quern_await(run, "waiting for results.txt.lck");
    g_usleep(G_USEC_PER_SEC);
    remove_file(dir, "results.txt.lck");
    quern_await(run, "prp-19937: transform");
    quern_signal_all(run, SIGSTOP); /* As the whole machine would be. */
    g_usleep(3UL * G_USEC_PER_SEC);
    quern_signal_all(run, SIGCONT);
    assert_status(quern_wait(run), 0);
    g_assert_false(file_exists(dir, "compile") || file_exists(dir, "think"));
    g_assert_null(strstr(run->err, "restart"));
    assert_results(dir, EXPONENTS(127, 19937));
}

static void test_ailments(void)
{
    static const char *const cases[][2] = {
        {"slow", "times for no known reason; restart 1 of 3"},
        {"leak", "of host RAM, on a plan of"},
        {"crash", "its worker crashed"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Scratch) dir = scratch_new();
        add_job(dir, LONG_JOB);
        g_autoptr(Quern) run = start_ailing(dir, "run --stall-timeout 5 --checkpoint-every 1");
        await_file(dir, "checkpoints/prp-216091.ckpt.old"); /* No kernel is new by now. */
        write_file(dir, cases[i][0], "", -1);
        quern_await(run, cases[i][1]);
        quern_await(run, "resuming from");
        stop_run(run);
    }
}

static void test_command_warns_of_a_slowdown(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    g_autoptr(Quern) quern = start_ailing(dir, "prp 216091 --stall-timeout 5 --checkpoint-every 1");
    await_file(dir, "checkpoints/prp-216091.ckpt.old");
    write_file(dir, "slow", "", -1);
    quern_kill_after(quern, "warning: prp-216091: it has slowed down");
}

static void test_bad_card_is_set_aside(void)
{
    static const uint32_t exponents[] = {1277, 1279, 1283, 1289, 1291, 1297, 1301, 1303, 0};
    g_autoptr(Scratch) dir = scratch_new();
    quern_do(dir, TWO_DEVICES "add --exec --device 1 -- " UNTIL_GO);
    for (const uint32_t *p = exponents; *p; p++)
        add_job(dir, "-- prp %u", *p);
    write_file(dir, "bad-device", "", -1);
    g_autoptr(Quern) run = start_ailing(dir, TWO_DEVICES "run");
    quern_await(run, "is set aside, as three jobs in a row have failed on it");
    await_states(dir, "rwwwwwwww");
    write_file(dir, "go", "", -1);
    assert_status(quern_wait(run), 0);
    assert_results_in_any_order(dir, exponents);
    g_assert_cmpint(await_key(dir, 2, "device"), ==, 1);
}

static void test_only_card_is_set_aside(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    write_file(dir, "worktodo.txt", "PRP=1277\nPRP=1279\nPRP=1283\nPRP=1289\n", -1);
    write_file(dir, "bad-device", "", -1);
    g_autoptr(Quern) run = quern_wait(start_ailing(dir, ONE_DEVICE "run"));
    assert_status(run, 4);
    assert_states(dir, "fffw");

    g_autoptr(Quern) service = start_ailing(dir, ONE_DEVICE "run --watch");
    await_reason(dir, 4, "1 set aside");
    quern_await(service, "is set aside");
    remove_file(dir, "bad-device");
    kill(service->pid, SIGHUP);
    await_states(dir, "fffd");
    stop_run(service);
}

/* A tracer can hold a process at its exit, with its files open, as a hung driver does. */
static void test_worker_that_cannot_be_killed(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    add_job(dir, LONG_JOB);
    g_autoptr(Quern) run = quern_start(dir, TWO_DEVICES WATCHFUL " --checkpoint-every 0.2");
    quern_await(run, "checked");
    const GPid worker = (GPid)await_key(dir, 1, "pid");
    kill(worker, SIGSTOP);
    for (QnProcess process = {0}; !process.suspended;)
        g_assert_true(qn_process_read(worker, &process));
    if (ptrace(PTRACE_SEIZE, worker, NULL, PTRACE_O_TRACEEXIT) != 0) {
        g_test_skip("processes may not be traced here");
        stop_run(run);
        return;
    }
    quern_await(run, "cannot be killed");
    quern_await(run, "job 1: starting on device 1");
    quern_await(run, "resuming from");
    stop_run(run);
    for (int status = 0; waitpid(worker, &status, __WALL) == worker && WIFSTOPPED(status);)
        ptrace(PTRACE_CONT, worker, NULL, NULL);
    assert_no_process_is_left();
}

static void test_programs(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    add_job(dir, "--exec -- sh -c 'test -e once || { touch once; kill -STOP $$; }'");
    add_job(dir,
            "--exec --stall-timeout 1 -- sh -c 'test -e twice || { touch twice; sleep 999; }'");
    add_job(dir, "--exec -- sleep 3");
    add_job(
        dir,
        "--exec --ram 20M -- sh -c 'x=$(head -c 50000000 /dev/zero | tr -c x x); sleep 999; :'");
    add_job(dir, "--exec -- sh -c 'echo >>tries; kill -KILL $$'");
    add_job(dir, "--exec -- sh -c 'setsid sleep 999 & kill -USR1 0'");
    configure_app(dir, "sh", SHARE("0.1"));
    g_autoptr(Quern) run = quern_run(dir, TWO_DEVICES WATCHFUL);
    assert_status(run, 1);
    assert_states(dir, "dddfff");
    assert_contains(run->err, "job 1: stalled: it has been suspended for 2 s; restart 1");
    assert_contains(run->err, "job 2: stalled: it has printed nothing for 1 s; restart 1");
    g_assert_cmpint(await_key(dir, 3, "restarts"), ==, 0);
    await_reason(dir, 4, "of host RAM, and --ram declared 20 MiB");
    assert_file(dir, "tries", "\n\n\n\n");
    await_reason(dir, 6, "ended by signal");
    assert_no_process_is_left();
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    adopt_orphans();
    g_test_add_func("/watchdog/three-restarts", test_stall_fails_after_three_restarts);
    g_test_add_func("/watchdog/neighbour", test_neighbour_of_a_stall_is_not_blamed);
    g_test_add_func("/watchdog/suspended-worker", test_suspended_worker);
    g_test_add_func("/watchdog/driver-call-never-returns", test_driver_call_never_returns);
    g_test_add_func("/watchdog/what-is-no-stall", test_what_is_no_stall);
    g_test_add_func("/watchdog/ailments", test_ailments);
    g_test_add_func("/watchdog/command-warns", test_command_warns_of_a_slowdown);
    g_test_add_func("/watchdog/bad-card", test_bad_card_is_set_aside);
    g_test_add_func("/watchdog/only-card", test_only_card_is_set_aside);
    g_test_add_func("/watchdog/unkillable-worker", test_worker_that_cannot_be_killed);
    g_test_add_func("/watchdog/programs", test_programs);
    return g_test_run();
}
