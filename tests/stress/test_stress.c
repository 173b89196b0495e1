/* `quern stress`: that it finds each error and where it is, and no other. */
#include <signal.h>

#include "stress/arena.h"
#include "stress/arithmetic.h"
#include "stress/stress.h"
#include "stress/trials.h"
#include "support/queues.h"

#define BRIEF "stress --minutes 0 --vram 16M --json"

enum {
    TILES = 9, /* In five buffers, the last of them shorter. */
};

static QnScore take(QnScoreKeeper *keeper)
{
    QnScore score;
    g_assert_true(qn_score_take(keeper, &score, NULL));
    return score;
}

static void assert_flip_is_found(QnArena *arena, QnScoreKeeper *keeper, QnSweep how,
                                 uint64_t address)
{
    how.writes = TRUE;
    g_assert_true(qn_arena_sweep(arena, &how, NULL) && qn_arena_flip(arena, address, 19, NULL));
    how = (QnSweep){how.pattern, how.direction, TRUE, FALSE, how.new_seed, 0};
    g_assert_true(qn_arena_sweep(arena, &how, NULL));
    const QnScore score = take(keeper);
    g_assert_cmpuint(score.wrong, ==, 1);
    g_assert_cmphex(score.bits, ==, 1 << 19);
    g_assert_cmphex(score.records[0].expected ^ score.records[0].found, ==, 1 << 19);
    g_assert_cmpuint(score.records[0].place * QN_TILE_BYTES + 4 * score.records[0].word, ==,
                     address);
    const uint32_t word = (uint32_t)address / 4;
    const uint32_t expected[] = {word ^ how.old_seed, how.old_seed, 1U << (2 + word) % 32};
    if (how.pattern != QN_PATTERN_RANDOM)
        g_assert_cmphex(score.records[0].expected, ==, expected[how.pattern]);
}

static void test_kernels(void)
{
    g_autoptr(Rig) rig = rig_new();
    QnScoreKeeper keeper = {0};
    g_assert_true(qn_score_open(&keeper, rig->stream, NULL));
    G_GNUC_UNUSED g_autoptr(QnBuffer) buffer = keeper.buffer;
    g_autoptr(QnArena) arena = qn_arena_new(rig->stream, &keeper, NULL);
    g_assert_true(qn_arena_grow(arena, (uint64_t)TILES * QN_TILE_BYTES, NULL));
    static const uint64_t addresses[] = {0, TILES * QN_TILE_BYTES - 4, 2 * QN_TILE_BYTES + 4104,
                                         5 * QN_TILE_BYTES - 12};
    for (QnPattern pattern = 0; pattern <= QN_PATTERN_RANDOM; pattern++)
        assert_flip_is_found(arena, &keeper, (QnSweep){pattern, pattern % 3, .new_seed = 4},
                             addresses[pattern]);
    /* With every word wrong, each direction must meet each of them once. */
    for (QnDirection direction = 0; direction <= QN_SCATTERED; direction++) {
        g_assert_true(
            qn_arena_sweep(arena, &(QnSweep){QN_PATTERN_SOLID, direction, FALSE, TRUE, 0, 1},
                           NULL) &&
            qn_arena_sweep(arena, &(QnSweep){QN_PATTERN_SOLID, direction, TRUE, TRUE, 7, 7}, NULL));
        const QnScore score = take(&keeper);
        g_assert_cmpuint(score.wrong, ==, TILES * QN_TILE_BYTES / 4);
        g_assert_true(score.bits == 6 && score.first_place == 0 && score.last_place == TILES - 1);
    }
    for (QnChainKind kind = 0; kind <= QN_CHAINS_INTEGER; kind++) {
        g_autoptr(QnChains) chains = qn_chains_new(rig->stream, &keeper, kind, 2, 1, NULL);
        g_assert_true(qn_chains_launch(chains, 2, &(double){0}, NULL));
        g_assert_cmpuint(take(&keeper).wrong, ==, 0);
        g_assert_true(qn_chains_damage(chains, NULL) &&
                      qn_chains_launch(chains, 2, &(double){0}, NULL));
        g_assert_cmpuint(take(&keeper).wrong, ==, 2 * 256 / 64); /* Each item of that lane. */
    }
    keeper.groups++; /* As if a launch had been dropped. */
    g_assert_false(qn_score_take(&keeper, &(QnScore){0}, NULL));
}

static const json_t *test_at(const Quern *quern, size_t index)
{
    return json_array_get(json_object_get(quern->json, "tests"), index);
}

static void test_healthy(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    g_autoptr(Quern) quern = quern_run(dir, "stress --minutes 0.03 --vram 64M --json");
    assert_status(quern, 0);
    g_assert_true(json_is_true(json_object_get(quern->json, "ok")));
    g_assert_cmpint(get_int(quern->json, "tested_bytes"), ==, 62 << 20);
    g_assert_cmpint(get_int(quern->json, "peak_vram_bytes"), <=, 64 << 20);
    for (size_t i = 0; i < QN_STRESS_TESTS; i++)
        g_assert_true(get_int(test_at(quern, i), "runs") > 0 &&
                      get_int(test_at(quern, i), "errors") == 0);
    g_autoptr(Quern) plain = quern_run(dir, "QUERN_HIDE_FP64=1 stress --minutes 0 --vram 4M");
    assert_status(plain, 0);
    assert_contains(plain->out, "\nSTABLE: no error in");
    assert_listing(dir, ".", "");
}

static void test_flips(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    for (size_t hit = 0; hit < QN_STRESS_TESTS; hit++) {
        g_autoptr(Quern) quern = quern_run(dir, "QUERN_INJECT=corrupt:%zu " BRIEF, hit + 1);
        assert_status(quern, 1);
        for (size_t i = 0; i < QN_STRESS_TESTS; i++)
            g_assert_cmpint(get_int(test_at(quern, i), "errors") > 0, ==, i == hit);
        assert_contains(qn_json_get_text(quern->json, "verdict"), qn_stress_tests[hit].name);
        assert_contains(quern->out,
                        qn_stress_tests[hit].is_of_memory ? "memory clock" : "core clock");
        if (!qn_stress_tests[hit].is_of_memory)
            continue;
        const json_t *fault = json_array_get(json_object_get(test_at(quern, hit), "faults"), 0);
        g_autofree char *injected = g_strdup_printf(
            "flipping bit %d at %s\n",
            g_bit_nth_lsf(g_ascii_strtoull(qn_json_get_text(fault, "bits"), NULL, 16), -1),
            qn_json_get_text(fault, "address"));
        assert_contains(quern->err, injected);
    }
}

static void test_device_gives_out(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    g_autoptr(Quern) quern = quern_run(
        dir, "QUERN_INJECT=stall:2 LSAN_OPTIONS=detect_leaks=0 " BRIEF " --stall-timeout 1");
    assert_status(quern, 1);
    assert_contains(qn_json_get_text(test_at(quern, 1), "crash"), "stopped answering");
    write_file(dir, "fault", "", -1);
    g_autoptr(Quern) faulty = quern_run(dir, "%s " BRIEF, preload("ailing_driver"));
    assert_status(faulty, 1);
    assert_contains(qn_json_get_text(test_at(faulty, 0), "crash"), "error -5");
    write_file(dir, "cramp", "", -1);
    g_autoptr(Quern) cramped = quern_run(dir, "%s " BRIEF " --vram 256M", preload("ailing_driver"));
    assert_status(cramped, 0);
    assert_contains(cramped->err, "testing only 75 MiB");
}

/* All but its least is a loan, and a signal ends it with what it has seen. */
static void test_sharing_and_stop(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    g_autoptr(Quern) quern = quern_start(dir, "QUERN_VRAM_BUDGET=100M stress --minutes 100 --json");
    quern_await(quern, "testing 100 MiB");
    quern_do(dir, "QUERN_VRAM_BUDGET=100M cap 80M -- true");
    kill(quern->pid, SIGINT);
    assert_status(quern_wait(quern), 128 + SIGINT);
    assert_contains(qn_json_get_text(quern->json, "verdict"), "UNFINISHED");
    g_assert_true(json_is_false(json_object_get(quern->json, "ok")));
}

static void test_advice(void)
{
    static const struct {
        double last_rate, temperature;
        int shared;
        size_t advice;
    } cases[] = {{95, 70, FALSE, 1}, {80, 70, FALSE, 2}, {80, 70, TRUE, 1}, {80, 90, FALSE, 3}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(json_t) round =
            qn_json_pack("{sf sb s{sf}}", "temperature_c", cases[i].temperature, "shared",
                         cases[i].shared, "rates", "fp32", cases[i].last_rate);
        g_autoptr(json_t) report = qn_json_pack(
            "{si si si s[{ss sf}] s[{}OO]}", "seconds", 300, "tested_bytes", 99, "free_bytes", 100,
            "tests", "name", "fp32", "rate", 100.0, "rounds", round, round);
        qn_stress_judge(report, TRUE);
        g_assert_true(json_is_true(json_object_get(report, "ok")));
        g_assert_cmpuint(json_array_size(json_object_get(report, "advice")), ==, cases[i].advice);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/stress/kernels", test_kernels);
    g_test_add_func("/stress/healthy", test_healthy);
    g_test_add_func("/stress/flips", test_flips);
    g_test_add_func("/stress/device-gives-out", test_device_gives_out);
    g_test_add_func("/stress/sharing-and-stop", test_sharing_and_stop);
    g_test_add_func("/stress/advice", test_advice);
    return g_test_run();
}
