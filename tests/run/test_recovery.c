/* Stops, kills and spoilt checkpoints. */
#include <signal.h>
#include <sys/wait.h>

#include "base/files.h"
#include "base/sealed.h"
#include "support/program.h"

#define NEWEST "checkpoints/prp-2207.ckpt"
#define OLDER NEWEST ".old"

static void test_stop_and_resume(void)
{
    static const int signals[] = {SIGINT, SIGTERM};
    g_autoptr(Scratch) dir = scratch_new();
    write_file(dir, "worktodo.txt", "PRP=44497\n", -1);
    for (size_t i = 0; i < G_N_ELEMENTS(signals); i++) {
        g_autoptr(Quern) quern = quern_start(dir, "run --json --checkpoint-every 600");
        quern_await(quern, "transform of");
        g_usleep(400000);
        kill(quern->pid, signals[i]);
        quern_wait(quern);
        assert_status(quern, 128 + signals[i]);
        g_assert_cmpint(get_int(quern->json, "status"), ==, 128 + signals[i]);
        assert_contains(quern->err, "goes on from the checkpoint");
        assert_file(dir, "results.txt", NULL);
    }
    g_autoptr(Quern) last = quern_run(dir, "run");
    assert_contains(last->err, "resuming from");
    g_assert_cmpstr(last->out, ==, "2^44497 - 1 is a probable prime\n");
}

static void test_stop_of_a_stalled_device(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    g_autoptr(Quern) quern =
        quern_start(dir, "QUERN_INJECT=stall:10 prp 2207 --stall-timeout 86400");
    quern_await(quern, "the device stalls");
    kill(quern->pid, SIGTERM);
    quern_wait(quern);
    assert_status(quern, 128 + SIGTERM);
}

/* As when a terminal is paused, or a pager waits for a key. */
static void test_jammed_stderr_holds_nothing_up(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    g_autoptr(GString) lines = g_string_new(NULL);
    for (int i = 0; i < 2000; i++) /* Their warnings are more than a pipe holds. */
        g_string_append_printf(lines, "Factor=%d\n", i);
    write_file(dir, "worktodo.txt", g_string_append(lines, "PRP=131\n")->str, -1);
    GPid pid = 0;
    g_auto(QnFd) unread = -1;
    g_assert_true(g_spawn_async_with_pipes(dir, (char *[]){"quern", "run", NULL}, NULL,
                                           G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD |
                                               G_SPAWN_STDOUT_TO_DEV_NULL,
                                           NULL, NULL, &pid, NULL, NULL, &unread, NULL));
    int status = -1;
    g_assert_cmpint(waitpid(pid, &status, 0), ==, pid);
    g_assert_cmpint(status, ==, 0);
    assert_results(dir, EXPONENTS(131));
}

/* Short jobs spend most of their time in ending, which is where a kill is most dangerous. */
static void test_killed_at_random(void)
{
    static const uint32_t exponents[] = {3,  5,  7,    11, 13, 17, 19, 23, 4423, 29, 31, 37, 41, 43,
                                         47, 53, 9697, 59, 61, 67, 71, 73, 79,   83, 89, 97, 0};
    g_autoptr(GString) lines = g_string_new(NULL);
    for (const uint32_t *p = exponents; *p; p++)
        g_string_append_printf(lines, "PRP=%u\n", *p);
    for (unsigned kills = 0; kills < 80;) {
        g_autoptr(Scratch) dir = scratch_new();
        write_file(dir, "worktodo.txt", lines->str, -1);
        for (int status = -SIGKILL, longest_us = 40000; status != 0; longest_us += 1000) {
            g_autoptr(Quern) quern = quern_start(dir, "run --checkpoint-every 0.01");
            quern_await(quern, "\n");
            g_usleep((gulong)g_test_rand_int_range(0, longest_us));
            kill(quern->pid, SIGKILL);
            quern_wait(quern);
            status = quern->status;
            if (status != 0)
                assert_status(quern, -SIGKILL);
            kills += status != 0;
            if (strstr(quern->err, "nothing to do"))
                break;
        }
        assert_results(dir, exponents);
        /* A line is overwritten with spaces before the file is cut, and a kill may come between. */
        gsize size = 0;
        g_autofree char *left = read_file(dir, "worktodo.txt", &size);
        g_assert_cmpuint(strspn(left, " "), ==, size);
        g_assert_false(file_exists(dir, "worktodo.txt.lck") || file_exists(dir, "results.txt.lck"));
    }
}

static void make_two_checkpoints(const char *dir)
{
    for (unsigned iterations = 300; iterations <= 600; iterations += 300) {
        g_autoptr(Quern) quern = quern_run(dir, "prp 2207 --iters %u", iterations);
        assert_status(quern, 0);
    }
    assert_listing(dir, "checkpoints", "prp-2207.ckpt prp-2207.ckpt.old prp-2207.side.proof-552");
}

typedef enum {
    EMPTY,
    CUT,
    FLIPPED,
    FOREIGN,
    DAMAGES,
} Damage;

static void spoil(const char *dir, const char *name, Damage damage)
{
    if (damage == FLIPPED) {
        flip_bit(dir, name, (size_t)g_test_rand_int_range(0, 100000));
        return;
    }
    g_autoptr(Scratch) other = scratch_new();
    g_autoptr(Quern) quern = damage == FOREIGN ? quern_run(other, "prp 2203 --iters 900") : NULL;
    gsize size = 0;
    g_autofree char *data =
        quern ? read_file(other, "checkpoints/prp-2203.ckpt", &size) : read_file(dir, name, &size);
    if (damage == CUT)
        size = (gsize)g_test_rand_int_range(1, (gint32)size);
    write_file(dir, name, data, damage == EMPTY ? 0 : (gssize)size);
}

static void test_spoilt_checkpoints(void)
{
    for (int i = 0; i < 2 * DAMAGES; i++) {
        const gboolean both = i % 2;
        g_autoptr(Scratch) dir = scratch_new();
        make_two_checkpoints(dir);
        spoil(dir, NEWEST, (Damage)(i / 2));
        if (both)
            spoil(dir, OLDER, (Damage)(i / 2));
        g_autoptr(Quern) quern = quern_run(dir, "prp 2207 --json");
        assert_res64(quern, 2207, 0);
        assert_contains(quern->err, "not using " NEWEST);
        g_assert_cmpint(strstr(quern->err, "resuming from iteration 300") == NULL, ==, both);
        assert_results(dir, EXPONENTS(2207));
        assert_listing(dir, "checkpoints",
                       both ? "prp-2207.ckpt.bad prp-2207.ckpt.old.bad" : "prp-2207.ckpt.bad");
    }
}

/* Built from docs/formats.md alone, so a change that would strand users' checkpoints fails here. */
static void write_checkpoint_by_hand(const char *dir, unsigned version)
{
    g_autoptr(GString) file = g_string_new(NULL);
    g_string_printf(
        file,
        "quern checkpoint %u\n{\"job\": \"prp-2207\", \"inputs\": {\"exponent\": 2207, "
        "\"base\": 3}, \"phase\": \"prp\", \"done\": 1000, \"side_files\": {}, "
        "\"rollbacks\": 5, \"failed_checks\": 4, \"seconds\": 60.5, \"input_bytes\": 0}\n",
        version);
    char state[4 + (2207 + 7) / 8] = {0, 4, 0, 0};
    mpz_t x;
    mpz_init_set_ui(x, 3);
    oracle_power(x, 2207, 1000);
    mpz_export(state + 4, NULL, -1, 1, 0, 0, x);
    mpz_clear(x);
    g_string_append_len(file, state, sizeof state);
    const uint32_t crc = qn_crc32(file->str, file->len);
    for (int byte = 0; byte < 4; byte++)
        g_string_append_c(file, (char)(crc >> 8 * byte));
    write_file(dir, NEWEST, file->str, (gssize)file->len);
}

static void test_checkpoint_format(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    write_checkpoint_by_hand(dir, 3);
    quern_fails(2, "a later quern wrote it", dir, "prp 2207");
    assert_listing(dir, "checkpoints", "prp-2207.ckpt");

    write_checkpoint_by_hand(dir, 1);
    g_autoptr(Quern) quern = quern_run(dir, "prp 2207 --json");
    assert_res64(quern, 2207, 0);
    assert_contains(quern->err, "resuming from iteration 1000");
    g_assert_cmpint(get_int(quern->json, "rollbacks"), ==, 5);
    g_assert_cmpint(get_int(json_object_get(quern->json, "errors"), "gerbicz"), ==, 4);
}

static void test_other_transform_lengths(void)
{
    static const char *const choices[] = {"1024", "4096", "integer", "2048", "integer", "1024"};
    static const unsigned lengths[] = {1024, 4096, 1024, 2048, 1024, 1024};
    g_autoptr(Scratch) dir = scratch_new();
    for (unsigned i = 0; i < G_N_ELEMENTS(lengths); i++) {
        g_autoptr(Quern) quern =
            quern_run(dir, "prp 9973 --json --iters %u --fft %s", 77 * (i + 1), choices[i]);
        g_assert_true((strstr(quern->err, ":2q") != NULL) == g_str_equal(choices[i], "integer"));
        assert_res64(quern, 9973, 77 * (i + 1));
        g_assert_cmpint(get_int(quern->json, "fft-length"), ==, lengths[i]);
        if (i > 0)
            assert_contains(quern->err, "resuming from");
    }
}

static void test_earlier_iteration_keeps_later_work(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    make_two_checkpoints(dir);
    g_autoptr(Quern) earlier = quern_run(dir, "prp 2207 --iters 100 --json");
    assert_res64(earlier, 2207, 100);
    g_autoptr(Quern) whole = quern_run(dir, "prp 2207 --json");
    assert_res64(whole, 2207, 0);
    assert_contains(whole->err, "resuming from iteration 600");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/recovery/stop-and-resume", test_stop_and_resume);
    g_test_add_func("/recovery/stop-of-a-stalled-device", test_stop_of_a_stalled_device);
    g_test_add_func("/recovery/jammed-stderr", test_jammed_stderr_holds_nothing_up);
    g_test_add_func("/recovery/killed-at-random", test_killed_at_random);
    g_test_add_func("/recovery/spoilt-checkpoints", test_spoilt_checkpoints);
    g_test_add_func("/recovery/checkpoint-format", test_checkpoint_format);
    g_test_add_func("/recovery/other-transform-lengths", test_other_transform_lengths);
    g_test_add_func("/recovery/earlier-iteration", test_earlier_iteration_keeps_later_work);
    return g_test_run();
}
