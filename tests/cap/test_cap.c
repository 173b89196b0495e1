/* `quern cap`, and the same for a program in the queue. */
#include <signal.h>

#include "support/queues.h"

#define FIVE "5 5 of 256\n"

static char *greedy(const char *how)
{
    g_autofree char *name = g_strconcat("greedy_", how, NULL);
    return built_library(name);
}

/* Without OPENCL_LAYERS, the loader is like CUDA's, which ignores that. */
static void test_routes(void)
{
    static const char *const programs[] = {"linked", "dlopen"};
    static const char *const routes[] = {"env", "env -u OPENCL_LAYERS", "env -u LD_PRELOAD",
                                         "env -u QUERN_CAP_PAGE"};
    static const char *const kinds[] = {"buffer", "image", "svm"};
    g_autoptr(Scratch) dir = scratch_new();
    for (size_t i = 0; i < G_N_ELEMENTS(programs) * G_N_ELEMENTS(routes); i++) {
        g_autofree char *program = greedy(programs[i % 2]);
        for (size_t k = 0; k < G_N_ELEMENTS(kinds); k++) {
            g_autoptr(Quern) quern =
                quern_run(dir, "cap 256M -- %s %s %s", routes[i / 2], program, kinds[k]);
            assert_status(quern, 0);
            g_assert_cmpstr(quern->out, ==, FIVE);
            if (i / 2 < 3)
                g_assert_cmpstr(
                    quern->err, ==,
                    "the cap of 256 MiB refused 2 allocations; the most in use was 220 MiB\n");
        }
    }
}

static void test_not_in_force(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    g_autofree char *program = greedy("linked");
    g_autoptr(Quern) quern = quern_start(
        dir, "cap 256M --json -- env -u LD_PRELOAD -u OPENCL_LAYERS %s buffer hold", program);
    quern_await(quern, "the cap is not in force for greedy_linked");
    write_file(dir, "go", "", -1);
    assert_status(quern_wait(quern), 0);
    assert_contains(quern->err, "10 10 of");
    g_assert_true(json_is_false(json_object_get(quern->json, "in_force")));
    g_autoptr(Quern) idle = quern_run(dir, "cap 256M true");
    assert_contains(idle->err, "the cap was not in force");
}

/* They share it, and what a killed one had is free again. */
static void test_processes(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    g_autofree char *program = greedy("linked");
    g_autoptr(Quern) quern = quern_run(dir,
                                       "cap 256M -- sh -c '$0 buffer hold 2>said >&2 & until grep "
                                       "-q holding said; do sleep 0.02; done; "
                                       "$0; kill -9 $!; wait; $0' %s",
                                       program);
    g_assert_cmpstr(quern->out, ==, "0 0 of 256\n" FIVE);
    g_autoptr(Quern) launcher =
        quern_run(dir, "cap 256M --json -- sh -c '(sleep 0.3; $0) &' %s", program);
    g_assert_cmpint(get_int(launcher->json, "refusals"), ==, 2);
}

static void test_grant(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    g_autofree char *program = greedy("dlopen");
    /* The shell ends first, and leaves its child on the card. */
    g_autoptr(Quern) first =
        quern_start(dir,
                    ONE_DEVICE "cap 800M -- sh -c '$0 buffer hold 2>said & until grep holding said "
                               ">&2; do sleep 0.02; done' %s",
                    program);
    quern_await(first, "holding");
    g_autoptr(Quern) second = quern_start(dir, ONE_DEVICE "cap 256M --json %s", program);
    quern_await(second, "waiting for 256 MiB");
    write_file(dir, "go", "", -1);
    assert_status(quern_wait(first), 0);
    assert_status(quern_wait(second), 0);
    g_assert_true(json_is_true(json_object_get(second->json, "in_force")));
    g_assert_cmpint(get_int(second->json, "peak_vram_bytes"), ==, 5 * 44 << 20);
    /* A quern within must not wait for the cap's own claim. */
    g_autoptr(Quern) inner = quern_run(dir, ONE_DEVICE "cap 960M -- quern prp 521 --json");
    assert_res64(inner, 521, 0);
}

static void test_refusals(void)
{
    static const struct {
        const char *words;
        int status;
        const char *message;
    } cases[] = {
        {"cap", 2, "a size and a program"},
        {"cap 256M", 2, "a size and a program"},
        {"cap 256 -- true", 2, "'256' is not a size"},
        {"cap 256M -- no-such-program", 2, "no program 'no-such-program'"},
        {"cap 2G -- true", 3, "has 960 MiB to give"},
        {"QUERN_VRAM_BUDGET=100M cap 256M -- true", 3, "QUERN_VRAM_BUDGET allows 100 MiB"},
        {"cap 64M -- quern cap 128M -- true", 3, "an outer cap"},
        {"add -- cap 64M true", 2, "--exec --vram"},
        {"cap 64M sh -c 'exit 7' --json", 7, ""},
        {"cap 64M -- sh -c 'kill -9 $$'", 128 + SIGKILL, ""},
        {"cap 64M -- sh -c 'kill -INT $$'", -SIGINT, ""},
        {"cap 64M -- nohup quern cap 32M -- sh -c 'kill -HUP $$; exit 6'", 6, ""},
    };
    g_autoptr(Scratch) dir = scratch_new();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        quern_fails(cases[i].status, cases[i].message, dir, ONE_DEVICE "%s", cases[i].words);
}

static void test_signals(void)
{
    static const int signals[] = {SIGINT, SIGTERM, SIGUSR1, SIGKILL};
    g_autoptr(Scratch) dir = scratch_new();
    adopt_orphans();
    for (size_t i = 0; i < G_N_ELEMENTS(signals); i++) {
        g_autoptr(Quern) quern =
            quern_start(dir, "cap 64M -- sh -c 'trap \"exit 9\" INT TERM USR1; sleep 0.1; echo "
                             "ready >&2; while :; do sleep 0.02; done'");
        quern_await(quern, "ready");
        kill(quern->pid, signals[i]);
        assert_status(quern_wait(quern), signals[i] == SIGKILL ? -SIGKILL : 9);
        assert_no_process_is_left();
    }
}

static void test_signal_comes_once(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    write_file(dir, "count",
               "trap 'echo INT' INT; trap 'echo USR1; exit' USR1; sleep 0.1; echo ready >&2\n"
               "while :; do sleep 0.005; done\n",
               -1);
    g_autoptr(Quern) quern = quern_start(dir, "cap 64M -- sh count");
    quern_await(quern, "ready");
    quern_signal_all(quern, SIGINT);
    g_usleep(G_USEC_PER_SEC);
    kill(quern->pid, SIGUSR1);
    g_assert_cmpstr(quern_wait(quern)->out, ==, "INT\nUSR1\n");

    /* The shell dies of it, and its command must hear of it too. */
    g_autoptr(Quern) script =
        quern_start(dir, "cap 64M -- sh -c '(sleep 0.1; echo ready >&2; exec sleep 600); echo'");
    quern_await(script, "ready");
    kill(script->pid, SIGTERM);
    assert_status(quern_wait(script), 128 + SIGTERM);
}

/* As for a program on CUDA. The mock card's context is reckoned at 100 MiB. */
static void test_backstop(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    g_autofree char *card = on_mock_card(dir);
    quern_do(dir, "%s cap 256M -- sh -c 'echo $$ 450 >taken; sleep 3.5'", card);
    g_autoptr(Quern) over =
        quern_run(dir, "%s cap 256M -- sh -c 'echo $$ 600 >taken; sleep 600'", card);
    assert_status(over, 3);
    assert_contains(over->err, "the cap is not in force for sh");
    assert_contains(over->err, "ended for taking 600 MiB of Mock card");
    add_job(dir, "--exec --vram 256M -- sh -c 'echo $$ 600 >taken; sleep 600'");
    add_job(dir, "--exec --vram 8100M -- true");
    g_autoptr(Quern) run = quern_run(dir, "%s run", card);
    assert_contains(run->err, "ended for taking 600 MiB of Mock card");
    assert_contains(run->err, "8.01 GiB"); /* With its context. */
    assert_states(dir, "ff");
}

static void test_queue(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    g_autofree char *program = greedy("dlopen");
    add_job(dir, "--exec --vram 256M -- %s", program);
    quern_do(dir, "run");
    assert_file(dir, "logs/1.out", FIVE);
    g_autoptr(Quern) log = quern_run(dir, "log 1");
    assert_contains(log->out, "refused 2 allocations");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/cap/routes", test_routes);
    g_test_add_func("/cap/not-in-force", test_not_in_force);
    g_test_add_func("/cap/processes", test_processes);
    g_test_add_func("/cap/grant", test_grant);
    g_test_add_func("/cap/refusals", test_refusals);
    g_test_add_func("/cap/backstop", test_backstop);
    g_test_add_func("/cap/queue", test_queue);
    g_test_add_func("/cap/signal-comes-once", test_signal_comes_once);
    g_test_add_func("/cap/signals", test_signals);
    return g_test_run();
}
