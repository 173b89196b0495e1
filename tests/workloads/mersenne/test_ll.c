/* Lucas-Lehmer tests against GMP and PRPLL, and what their check catches. `-m slow` adds the sizes
 * that take a GPU. */
#include <signal.h>

#include "base/sealed.h"
#include "residue/ring.h"
#include "support/forgery.h"
#include "support/program.h"
#include "workloads/mersenne/ll.h"

/* The low 64 bits of s after so many iterations, sorted by p and then by those. The last two of
 * 800011 are from a separate program on FFTW: PRPLL's unchecked run, which ends in
 * 61473be0049c4594, went wrong somewhere after iteration 100,000. */
static const struct {
    uint32_t p, iterations;
    const char *res64;
} PARTIAL_TESTS[] = {
    {9973, 100, "66b423b8b839278e"},       {9973, 1000, "c9c22c4af47a4700"},
    {19997, 100, "23b7561a95d4a0b9"},      {19997, 1000, "8933b1f56a4cf05e"},
    {40009, 100, "1bc93a79731ab886"},      {40009, 1000, "d47c865b1f966388"},
    {77999, 100, "2bfae6b6985bcb94"},      {77999, 1000, "928a3881a7943df2"},
    {86243, 100, "ca7bffccf8fbc07c"},      {86243, 1000, "1c7dfaa0126ce42b"},
    {132049, 100, "e48082f2b599401f"},     {132049, 1000, "ee8274e5f9bfd87d"},
    {216091, 100, "f568fa6a1aac6069"},     {216091, 1000, "d2a2ff6c0686733e"},
    {310019, 100, "54ef222119a5f89a"},     {310019, 1000, "314a09184557fc2c"},
    {756839, 100, "e3459590c6b5f203"},     {756839, 1000, "fadd28bdf6848f32"},
    {800011, 100000, "ff42c040adc2ef26"},  {800011, 800000, "4695fad40ed9d2a0"},
    {800011, 800009, "62d0274abcba9e0d"},  {1257787, 100, "dafe0c2f9978d9c6"},
    {2976221, 100, "9e569d55b10652d9"},    {6972593, 100, "912e11a823267a74"},
    {57885161, 100, "a05de0c51918377f"},   {57885161, 1000, "0874811c47aa9071"},
    {57885161, 10000, "76c27556683cd84d"}, {136279841, 100, "794255049e80e55e"},
    {136279841, 1000, "4ee63377874a4bde"}, {136279841, 10000, "aab33773defbeb29"},
};

/* By GMP's general routines alone. */
static char *oracle_ll(uint32_t p, uint32_t iterations)
{
    g_auto(QnInt) s;
    g_auto(QnInt) modulus;
    mpz_init_set_ui(s, 4);
    mpz_init(modulus);
    oracle_mersenne(modulus, p);
    for (uint32_t i = 0; i < iterations; i++) {
        mpz_mul(s, s, s);
        mpz_sub_ui(s, s, 2);
        mpz_mod(s, s, modulus);
    }
    return g_strdup_printf("%016lx", mpz_get_ui(s));
}

static void assert_ll(const json_t *result, uint32_t p)
{
    g_autofree char *want = oracle_ll(p, p - 2);
    g_assert_cmpstr(qn_json_get_text(result, "res64"), ==, want);
    g_assert_cmpstr(qn_json_get_text(result, "status"), ==, want[strspn(want, "0")] ? "C" : "P");
}

static void test_partial(const void *first_row)
{
    g_autoptr(Scratch) dir = scratch_new();
    const uint32_t p = PARTIAL_TESTS[GPOINTER_TO_SIZE(first_row)].p;
    for (size_t i = 0; i < G_N_ELEMENTS(PARTIAL_TESTS); i++) {
        if (PARTIAL_TESTS[i].p != p)
            continue;
        g_autoptr(Quern) quern =
            quern_run(dir, "ll %u --iters %u --json", p, PARTIAL_TESTS[i].iterations);
        assert_status(quern, 0);
        g_assert_cmpstr(qn_json_get_text(quern->json, "res64"), ==, PARTIAL_TESTS[i].res64);
        g_assert_cmpint(get_int(quern->json, "rollbacks"), ==, 0);
    }
    assert_file(dir, "results.txt", NULL);
}

static void test_whole(void)
{
    static const uint32_t exponents[] = {3,   5,   7,    11,   13,   23,   127,
                                         131, 521, 1277, 1279, 4423, 9689, 9697};
    g_autoptr(Scratch) dir = scratch_new();
    for (size_t i = 0; i < G_N_ELEMENTS(exponents); i++) {
        const uint32_t p = exponents[i];
        if (i % 2) /* The last step then starts from a checkpoint. */
            quern_do(dir, "ll %u --iters %u", p, p - 3);
        g_autoptr(Quern) quern = quern_run(dir, "ll %u --json --checkpoint-every 0.01", p);
        assert_status(quern, 0);
        assert_ll(quern->json, p);
        g_assert_cmpint(get_int(quern->json, "rollbacks"), ==, 0);
    }
    assert_listing(dir, "checkpoints", "");
}

static void test_lines(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    write_file(dir, "worktodo.txt", "Test=" AID ",11,74,1\nDoubleCheck=127\nPRP=11\n", -1);
    g_autoptr(Quern) run = quern_run(dir, "run --max-tasks 1 --user ann");
    assert_status(run, 0);
    g_assert_cmpstr(run->out, ==,
                    "2^11 - 1 is composite, res64 00000000000006c8\n2^127 - 1 is prime\n"
                    "2^11 - 1 is composite, res64 00000000000003f5\n");
    assert_file(dir, "worktodo.txt", "");
    g_autofree char *results = read_file(dir, "results.txt", NULL);
    assert_contains(results,
                    "{\"status\": \"C\", \"exponent\": 11, \"worktype\": \"LL\", \"res64\": "
                    "\"00000000000006c8\", \"shift-count\": 0, \"error-code\": \"00000000\", ");
    assert_contains(results, "\"user\": \"ann\", \"aid\": \"" AID "\"}\n");
}

static void test_injected_errors(void)
{
    static const unsigned iterations[] = {1, 2000, 4419, 4420, 4421};
    for (size_t i = 0; i < 2 * G_N_ELEMENTS(iterations); i++) {
        const uint32_t p = i % 2 ? 4423 : 4441;
        g_autoptr(Scratch) dir = scratch_new();
        g_autoptr(Quern) quern =
            quern_run(dir, "QUERN_INJECT=corrupt:%u ll %u --json --checkpoint-every 0.02",
                      iterations[i / 2], p);
        assert_status(quern, 0);
        assert_ll(quern->json, p);
        g_assert_cmpint(get_int(json_object_get(quern->json, "errors"), "jacobi"), ==, 1);
        g_assert_cmpstr(qn_json_get_text(quern->json, "error-code"), ==, "00000010");
    }
    g_autoptr(Scratch) dir = scratch_new();
    g_autoptr(Quern) always =
        quern_run(dir, "QUERN_INJECT=corrupt:always ll 4423 --checkpoint-every 0.01");
    assert_status(always, 4);
    assert_file(dir, "results.txt", NULL);
}

static void test_stopped_and_killed(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    static const int signals[] = {SIGTERM, SIGKILL, SIGINT};
    for (size_t i = 0; i < G_N_ELEMENTS(signals); i++) {
        g_autoptr(Quern) quern = quern_start(dir, "ll 132049 --checkpoint-every 0.05");
        quern_await(quern, "checked");
        kill(quern->pid, signals[i]);
        assert_status(quern_wait(quern), signals[i] == SIGKILL ? -SIGKILL : 128 + signals[i]);
    }
    g_auto(Forgery) saved = forgery_read(dir);
    const unsigned reached = (unsigned)get_int(saved.header, "done");
    g_autoptr(Quern) last = quern_run(dir, "ll 132049 --iters %u --json", reached + 1000);
    assert_contains(last->err, "resuming from");
    g_autofree char *want = oracle_ll(132049, reached + 1000);
    g_assert_cmpstr(qn_json_get_text(last->json, "res64"), ==, want);
}

/* With no witness, as release 0.1 stored it, only the Jacobi check can find it out. */
static void test_checkpoint_fails_the_jacobi_check(void)
{
    enum {
        P = 1279,
    };
    g_autoptr(Scratch) dir = scratch_new();
    quern_do(dir, "ll %d --iters 300", P);
    quern_do(dir, "ll %d --iters 500", P);
    g_auto(Forgery) forgery = forgery_read(dir);
    forgery_drop_witness(&forgery);
    g_autoptr(GBytes) residue = g_bytes_new_static(forgery.state->str + 4, qn_residue_size(P));
    while (qn_jacobi_holds(residue, P))
        forgery.state->str[20]++;
    forgery_write(&forgery);
    g_autoptr(Quern) quern = quern_run(dir, "ll %d --json", P);
    assert_ll(quern->json, P);
    assert_contains(strstr(quern->err, "fails the Jacobi check"), "resuming from iteration 300");
    g_assert_cmpint(get_int(quern->json, "rollbacks"), ==, 0);
}

/* Stops a test whose check never ends. Returns the iteration that it has saved. */
static unsigned stop_unchecked(const char *dir, const char *job)
{
    g_autoptr(Quern) quern = quern_start(dir, "%s %s", preload("slow_jacobi"), job);
    quern_await(quern, "a symbol is asked for");
    g_usleep(G_USEC_PER_SEC / 4);
    kill(quern->pid, SIGTERM);
    assert_status(quern_wait(quern), 128 + SIGTERM);
    assert_contains(quern->err, "is saved ahead of its check");
    return (unsigned)g_ascii_strtoull(strstr(quern->err, ": iteration ") + 12, NULL, 10);
}

static void test_stop_keeps_unchecked_work(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    const unsigned first = stop_unchecked(dir, "ll 132049 --checkpoint-every 0.01");
    const unsigned second = stop_unchecked(dir, "ll 132049 --checkpoint-every 0.01");
    g_assert_cmpuint(second, >, first);
    assert_file(dir, "checkpoints/ll-132049.ckpt", NULL);
    g_autoptr(Quern) quern = quern_run(dir, "ll 132049 --iters %u --json", second);
    g_autofree char *going_on = g_strdup_printf("going on from iteration %u,", second);
    assert_contains(quern->err, going_on);
    g_autofree char *want = oracle_ll(132049, second);
    g_assert_cmpstr(get_text(quern->json, "res64"), ==, want);
}

/* The test is at its end, and waits for its last check. */
static void test_stop_in_the_last_check(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    g_assert_cmpuint(stop_unchecked(dir, "ll 1279"), ==, 1276);
    g_autoptr(Quern) quern = quern_run(dir, "ll 1279 --json");
    assert_contains(quern->err, "going on from iteration 1276");
    assert_ll(quern->json, 1279);
    assert_listing(dir, "checkpoints", "");
}

static void test_wrong_unchecked_work_costs_only_itself(void)
{
    g_autoptr(Scratch) spoilt = scratch_new();
    quern_do(spoilt, "ll 1279 --iters 300");
    static const char name[] = "checkpoints/ll-1279.side.unchecked";
    g_auto(QnInt) wrong;
    mpz_init_set_ui(wrong, 2);
    g_autoptr(GBytes) residue = qn_residue_bytes(wrong, 1279);
    g_autoptr(json_t) header =
        qn_json_pack("{si si sI}", "exponent", 1279, "iteration", 1000, "crc",
                     (json_int_t)qn_crc32(g_bytes_get_data(residue, NULL), qn_residue_size(1279)));
    g_autoptr(GBytes) file = qn_seal(&(QnSealFormat){"unchecked residue", 1}, header, &residue, 1);
    write_file(spoilt, name, g_bytes_get_data(file, NULL), (gssize)g_bytes_get_size(file));
    g_autoptr(Quern) again = quern_run(spoilt, "ll 1279 --json");
    assert_contains(strstr(again->err, "from iteration 1000"), "going back to iteration 300");
    assert_ll(again->json, 1279);
}

/* Its factor 1310719 divides s after 16 steps, so the symbol is 0 from then on. */
static void test_symbol_of_zero(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    g_autoptr(Quern) quern = quern_run(dir, "ll 218453 --iters 40 --json");
    assert_status(quern, 0);
    g_autofree char *want = oracle_ll(218453, 40);
    g_assert_cmpstr(qn_json_get_text(quern->json, "res64"), ==, want);
}

static gboolean holds(mpz_t s, uint32_t p)
{
    g_autoptr(GBytes) residue = qn_residue_bytes(s, p);
    return qn_jacobi_holds(residue, p);
}

/* The share that docs/mersenne.md states. What has passed once must go on passing. */
static void test_share_of_errors_missed(void)
{
    enum {
        ERRORS = 4000,
        P = 1279,
    };
    g_auto(QnInt) s;
    mpz_init(s);
    unsigned missed = 0;
    for (uint32_t seed = 0; seed < ERRORS; seed++) {
        qn_value_sample((QnModulus[]){qn_mersenne(127)}, s, P, seed);
        const gboolean passes = holds(s, P);
        missed += passes;
        mpz_mul(s, s, s);
        mpz_sub_ui(s, s, 2);
        g_assert_cmpint(holds(s, P), ==, passes);
    }
    assert_close(missed, ERRORS / 2.0, 0.05);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(PARTIAL_TESTS); i++) {
        const uint32_t p = PARTIAL_TESTS[i].p;
        g_autofree char *name = g_strdup_printf("/ll/partial/%u", p);
        if ((i == 0 || p != PARTIAL_TESTS[i - 1].p) && (p < 800000 || g_test_slow()))
            g_test_add_data_func(name, GSIZE_TO_POINTER(i), test_partial);
    }
    g_test_add_func("/ll/whole", test_whole);
    g_test_add_func("/ll/lines", test_lines);
    g_test_add_func("/ll/injected-errors", test_injected_errors);
    g_test_add_func("/ll/stopped-and-killed", test_stopped_and_killed);
    g_test_add_func("/ll/failing-checkpoint", test_checkpoint_fails_the_jacobi_check);
    g_test_add_func("/ll/unchecked/kept", test_stop_keeps_unchecked_work);
    g_test_add_func("/ll/unchecked/last", test_stop_in_the_last_check);
    g_test_add_func("/ll/unchecked/wrong", test_wrong_unchecked_work_costs_only_itself);
    g_test_add_func("/ll/symbol-of-zero", test_symbol_of_zero);
    g_test_add_func("/ll/share-of-errors-missed", test_share_of_errors_missed);
    return g_test_run();
}
