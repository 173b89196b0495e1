/* QUERN_INJECT on the real program: whatever fails, the right result is written exactly once.
 * `-m slow` adds a run for each call of the device. */
#include <fcntl.h>
#include <unistd.h>

#include "base/files.h"
#include "support/program.h"

static void test_corrupt_once(void)
{
    static const uint32_t iterations[] = {1, 2, 1000, 2206, 2207};
    for (size_t i = 0; i < G_N_ELEMENTS(iterations); i++) {
        g_autoptr(Scratch) dir = scratch_new();
        g_autoptr(Quern) quern =
            quern_run(dir, "QUERN_INJECT=corrupt:%u prp 2207 --json", iterations[i]);
        assert_res64(quern, 2207, 0);
        assert_contains(quern->err, "injected fault");
        g_assert_cmpint(get_int(quern->json, "rollbacks"), ==, 1);
        g_assert_cmpint(get_int(json_object_get(quern->json, "errors"), "gerbicz"), ==, 1);
        assert_results(dir, EXPONENTS(2207));
    }
}

static void test_errors_outlive_a_restart(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    g_autoptr(Quern) start = quern_run(dir, "prp 2207 --iters 300 --json");
    assert_res64(start, 2207, 300);
    g_autoptr(Quern) middle =
        quern_run(dir, "QUERN_INJECT=corrupt:400 prp 2207 --iters 500 --json");
    assert_res64(middle, 2207, 500);
    assert_contains(middle->err, "going back to iteration 300");
    g_autoptr(Quern) end = quern_run(dir, "prp 2207 --json");
    assert_res64(end, 2207, 0);
    g_assert_cmpint(get_int(json_object_get(end->json, "errors"), "gerbicz"), ==, 1);
}

static void test_corrupt_always(void)
{
    static const char *const commands[] = {"prp 1277", "run"};
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        g_autoptr(Scratch) dir = scratch_new();
        write_file(dir, "worktodo.txt", "PRP=1277\n", -1);
        g_autoptr(Quern) quern = quern_run(dir, "QUERN_INJECT=corrupt:always %s", commands[i]);
        assert_status(quern, 4);
        g_assert_cmpstr(quern->out, ==, "");
        assert_file(dir, "results.txt", NULL);
        assert_file(dir, "worktodo.txt", "PRP=1277\n");
        g_autoptr(Quern) sound = quern_run(dir, "prp 1277 --json");
        assert_res64(sound, 1277, 0);
        g_assert_cmpint(get_int(json_object_get(sound->json, "errors"), "gerbicz"), ==, 3);
    }
}

static void test_stall(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    write_file(dir, "worktodo.txt", "PRP=2207\nPRP=127\n", -1);
    g_autoptr(Quern) start = quern_run(dir, "prp 2207 --iters 300");
    assert_status(start, 0);
    quern_fails(4, "stopped answering", dir, "QUERN_INJECT=stall:400 prp 2207 --stall-timeout 2");
    assert_file(dir, "results.txt", NULL);
    g_autoptr(Quern) again = quern_run(dir, "run");
    assert_contains(again->err, "resuming from iteration 300");
    assert_results(dir, EXPONENTS(2207, 127));
}

/* On PoCL's one thread, the group that a chained group waits for then never runs. */
static void test_wait_for_carries_is_bounded(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    g_autoptr(Quern) quern = quern_run(dir,
                                       "%s QUERN_CACHE_DIR= POCL_MAX_PTHREAD_COUNT=1 "
                                       "prp 1277 --device cpu --fft 8.8x4:1:4.2:chained --json",
                                       preload("backward_driver"));
    assert_res64(quern, 1277, 0);
    assert_contains(quern->err, "waited in vain");
    assert_contains(quern->err, "(8.8x4:1:4.2:split)");
}

static void test_folder_has_no_locks(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    quern_fails(5, "has no locks; give --dir", dir, "%s prp 1277", preload("no_flock"));
}

static void test_driver_call_never_returns(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    g_autoptr(Quern) start = quern_run(dir, "prp 2207 --iters 300");
    assert_status(start, 0);
    g_autoptr(Quern) stuck =
        quern_run(dir, "%s prp 2207 --stall-timeout 1 --json", preload("stuck_driver"));
    assert_status(stuck, 4);
    assert_contains(qn_json_get_text(stuck->json, "error"), "driver has stopped answering");
    assert_file(dir, "results.txt", NULL);
    g_assert_true(file_exists(dir, "checkpoints/prp-2207.ckpt"));
}

/* The shape is up to a bit a word too full, so its round-off spoils the residue. */
static void test_round_off_takes_a_longer_transform(void)
{
    /* Each has nearly a bit more in a word than is safe. */
    static const struct {
        uint32_t p;
        const char *shape;
    } cases[] = {{23209, "8.8x4:1:4.2:split"}, {26959, "4.4.4x4:1:4.2:split:2q"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Scratch) dir = scratch_new();
        g_autoptr(Quern) quern =
            quern_run(dir, "QUERN_HIDE_FP64=%zu prp %u --fft %s --iters 3000 --json", i, cases[i].p,
                      cases[i].shape);
        assert_res64(quern, cases[i].p, 3000);
        assert_contains(quern->err, "taking a roomier transform");
        assert_contains(strstr(quern->err, "roomier"), i ? ":4q" : "2K words");
    }
}

/* The line is there twice, so that retiring it twice would show. */
static void test_each_write_fails(void)
{
    unsigned n = 1;
    for (gboolean fired = TRUE; fired; n++) {
        g_autoptr(Scratch) dir = scratch_new();
        write_file(dir, "worktodo.txt", "PRP=131\n# stays\nPRP=257\nPRP=131\n", -1);
        g_autoptr(Quern) faulty = quern_run(dir, "QUERN_INJECT=write:%u run", n);
        fired = strstr(faulty->err, "injected fault") != NULL;
        if (faulty->status != 0) {
            assert_status(faulty, 5);
            g_autoptr(Quern) again = quern_run(dir, "run");
            assert_status(again, 0);
        }
        assert_results(dir, EXPONENTS(131, 257, 131));
        assert_file(dir, "worktodo.txt", "# stays\n");
        assert_listing(dir, "checkpoints", "");
    }
    g_assert_cmpuint(n, >, 18);
}

/* Between the two runs, AutoPrimeNet gives the line an ID and the user files the results away. */
static void test_files_change_before_the_replay(void)
{
    unsigned replays = 0;
    for (unsigned n = 1;; n++) {
        g_autoptr(Scratch) dir = scratch_new();
        write_file(dir, "worktodo.txt", "PRP=131\n", -1);
        g_autoptr(Quern) faulty = quern_run(dir, "QUERN_INJECT=write:%u run", n);
        if (!strstr(faulty->err, "injected fault"))
            break;
        g_autofree char *work = read_file(dir, "worktodo.txt", NULL);
        if (!strstr(faulty->err, "a write to worktodo.txt") || !file_exists(dir, "results.txt") ||
            !*work)
            continue;
        assert_results(dir, EXPONENTS(131));
        remove_file(dir, "results.txt");
        write_file(dir, "worktodo.txt", "PRP=0123456789ABCDEF0123456789ABCDEF,1,2,131,-1\n", -1);
        g_autoptr(Quern) again = quern_run(dir, "run --quiet");
        g_assert_cmpstr(again->out, ==, "2^131 - 1 is composite, res64 f30bdfe9d9b2e2ea\n");
        assert_file(dir, "results.txt", NULL);
        assert_file(dir, "worktodo.txt", "");
        replays++;
    }
    g_assert_cmpuint(replays, >=, 2);
}

/* The journal is left just before or just after the append, and then the results are cut down. */
static void test_long_results_are_cut_before_the_replay(void)
{
    const size_t old_bytes = 1000 << 20;
    unsigned replays = 0;
    for (unsigned n = 1; replays < 3; n++) {
        g_autoptr(Scratch) dir = scratch_new();
        g_autofree char *path = g_build_filename(dir, "results.txt", NULL);
        write_sparse_file(dir, "results.txt", "", 0, old_bytes);
        g_autoptr(Quern) faulty = quern_run(dir, "QUERN_INJECT=write:%u prp 131", n);
        assert_contains(faulty->err, "injected fault");
        g_assert_cmpint(faulty->peak_kib, <, old_bytes / 1024);
        if (!file_exists(dir, "checkpoints/prp-131.done"))
            continue;
        char added[4096] = "";
        g_auto(QnFd) fd = open(path, O_RDONLY | O_CLOEXEC);
        g_assert_no_errno((int)pread(fd, added, sizeof added - 1, (off_t)old_bytes));
        write_file(dir, "results.txt", g_strchug(added), -1);
        quern_do(dir, "prp 131");
        assert_results(dir, EXPONENTS(131));
        replays++;
    }
}

static void test_each_write_of_a_command_fails(void)
{
    unsigned n = 1;
    for (gboolean fired = TRUE; fired; n++) {
        g_autoptr(Scratch) dir = scratch_new();
        g_autoptr(Quern) faulty = quern_run(dir, "QUERN_INJECT=write:%u prp 131 --json", n);
        fired = strstr(faulty->err, "injected fault") != NULL;
        g_autoptr(Quern) again = faulty->status == 5 ? quern_run(dir, "prp 131 --json") : NULL;
        assert_res64(again ? again : faulty, 131, 0);
        assert_results(dir, EXPONENTS(131));
    }
    g_assert_cmpuint(n, >, 7);
}

/* Fails call n of a whole test, and adds the function's name to `failed`. FALSE if there is none.
 */
static gboolean fail_device_call(unsigned n, gboolean cold_cache, GString *failed)
{
    g_autoptr(Scratch) dir = scratch_new();
    g_autoptr(Quern) faulty = quern_run(dir, "%s QUERN_INJECT=device:%u prp 11",
                                        cold_cache ? "QUERN_CACHE_DIR=cache" : "", n);
    const char *fault = strstr(faulty->err, "injected fault: ");
    if (!fault)
        return FALSE;
    fault += strlen("injected fault: ");
    g_string_append_len(failed, fault, (gssize)strcspn(fault, " ") + 1);
    /* Only a device that could not even be listed may need a second run. */
    g_autoptr(Quern) again =
        faulty->status == 3 && !strstr(faulty->err, "prp-11") ? quern_run(dir, "prp 11") : NULL;
    assert_status(again ? again : faulty, 0);
    assert_results(dir, EXPONENTS(11));
    return TRUE;
}

static void test_each_device_call_fails(void)
{
    g_autoptr(GString) failed = g_string_new(NULL);
    for (unsigned call = 1; !strstr(failed->str, "clCreateKernel"); call++)
        g_assert_true(fail_device_call(call, TRUE, failed));
    /* The queue's pacing adds a few calls on a slow run, so one run that falls short is not the
     * end. */
    for (unsigned short_runs = 0, call = 1; short_runs < 3; call++)
        short_runs = fail_device_call(call, FALSE, failed) ? 0 : short_runs + 1;
    static const char *const functions[] = {
        "clGetPlatformIDs",
        "clGetPlatformInfo",
        "list_devices",
        "clGetDeviceInfo",
        "clCreateContext",
        "clCreateCommandQueue",
        "clCreateProgramWithSource",
        "clCreateProgramWithBinary",
        "build_program",
        "clGetProgramInfo",
        "clCreateBuffer",
        "clEnqueueFillBuffer",
        "clEnqueueCopyBuffer",
        "clEnqueueWriteBuffer",
        "clEnqueueReadBuffer",
        "clSetKernelArg",
        "clEnqueueNDRangeKernel",
        "clEnqueueMarkerWithWaitList",
        "clFlush",
        "poll_event",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(functions); i++)
        assert_contains(failed->str, functions[i]);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/faults/corrupt-once", test_corrupt_once);
    g_test_add_func("/faults/errors-outlive-a-restart", test_errors_outlive_a_restart);
    g_test_add_func("/faults/corrupt-always", test_corrupt_always);
    g_test_add_func("/faults/stall", test_stall);
    g_test_add_func("/faults/driver-call-never-returns", test_driver_call_never_returns);
    g_test_add_func("/faults/wait-for-carries-is-bounded", test_wait_for_carries_is_bounded);
    g_test_add_func("/faults/folder-has-no-locks", test_folder_has_no_locks);
    g_test_add_func("/faults/round-off", test_round_off_takes_a_longer_transform);
    g_test_add_func("/faults/each-write", test_each_write_fails);
    g_test_add_func("/faults/files-change-before-the-replay", test_files_change_before_the_replay);
    g_test_add_func("/faults/long-results-are-cut", test_long_results_are_cut_before_the_replay);
    g_test_add_func("/faults/each-write-of-a-command", test_each_write_of_a_command_fails);
    if (g_test_slow())
        g_test_add_func("/faults/each-device-call", test_each_device_call_fails);
    return g_test_run();
}
