/* P-1 as users run it, against factors from whole computations with GMP, and under faults. `-m
 * slow` adds the sizes that take a GPU. */
#include <signal.h>

#include "residue/modulus.h"
#include "support/program.h"

#define BOUNDS "--b1 1000 --b2 30000"

/* FACTOR:STAGE for all that the bounds must find. They are 1000 and 30000, or from p = 50000 on
 * 2000 and 50000. The first two numbers are found whole. */
static const struct {
    uint32_t p;
    const char *factors;
} SMALL[] = {
    {11, "23:1 89:1"},
    {29, "233:1 1103:1 2089:1"},
    {2003, "4007:1"},
    {2029, ""},
    {2081, "266369:1 3308791:1 3874823:1 7920287:1 1279128271:2"},
    {2087, "561653441:1 7784142689:2"},
    {2089, "16673027617:1"},
    {2131, "3273217:1 17359127:2"},
    {2213, "53113:1 7967736971962111:2"},
    {2237, ""},
    {2239, "4183719099359:2"},
    {2297, "5765471:1"},
    {2309, "61636447:2"},
    {2341, ""},
    {2399, "4799:1 5201033:1"},
    {2441, "38675902127:1 152924392897:2"},
    {9901, "87770464009:1"},
    {9923, "2182682927:2 8488689889:1"},
    {9931, ""},
    {10039, "45613381103:2"},
    {10067, "503351:1 34439287537:2"},
    {10111, "101111:1"},
    {10169, ""},
    {10211, "81689:1 735193:1"},
    {10267, "35491478951:2"},
    {10271, "20543:1 1568045550713:2"},
    {10331, "20663:1 268607:1 4049753:1"},
    {50033, "3186101441:1 557353910959:1"},
    {50047, "500471:1 92086481:1 863210657:1 968609639:2"},
    {50069, ""},
    {50123, "24780298742449:2"},
    {50131, "10861282199:1"},
    {50177, "20773279:1 29604431:1 3765683497:1 7905245051569:2"},
    {50287, ""},
    {50341, "18053792831:2"},
};

/* Each is prime and divides its number, and P-1 modulo itself finds it in that stage. */
static const char *const LARGE[][2] = {
    {"1362763 --b1 29 --b2 6910159", "46333943:1 282345414919:2 28401397572100073:2"},
    {"86005021 --b1 15015 --b2 30000", "43592319559794136631809:1"},
    {"86049109 --b1 20000 --b2 20000", "61204298510715866675401:1"},
    {"86061991 --b1 20000 --b2 20000", "4966814327337865869553313719:1"},
    {"86014009 --b1 15015 --b2 100000", "262147231459344118478999:2"},
    {"86001449 --b1 20000 --b2 1000000", "64262023024984019615711:2"},
    {"86010367 --b1 20000 --b2 1000000", "7102844135611223489089:2"},
};

/* Each factor is seen to divide the number, and is listed as " FACTOR:STAGE ". */
static char *factors_of(const json_t *result)
{
    const json_t *factors = json_object_get(result, "factors");
    g_assert_cmpstr(qn_json_get_text(result, "worktype"), ==, "P-1");
    g_assert_cmpstr(qn_json_get_text(result, "status"), ==, factors ? "F" : "NF");
    g_auto(QnInt) number;
    g_auto(QnInt) factor;
    mpz_inits(number, factor, NULL);
    oracle_mersenne(number, get_int(result, "exponent"));
    GString *list = g_string_new(" ");
    for (size_t i = 0; i < json_array_size(factors); i++) {
        const char *digits = json_string_value(json_array_get(factors, i));
        mpz_set_str(factor, digits, 10);
        g_assert_true(mpz_cmp(factor, number) < 0 && mpz_divisible_p(number, factor));
        g_string_append_printf(
            list, "%s:%d ", digits,
            (int)json_integer_value(json_array_get(json_object_get(result, "factor-stages"), i)));
    }
    return g_string_free(list, FALSE);
}

static void assert_factors(const json_t *result, const char *want)
{
    g_autofree char *got = factors_of(result);
    g_assert_cmpstr(g_strstrip(got), ==, want);
}

/* The pairs of stage 2 cover other numbers too, so it may find more. */
static void assert_has_factors(const Quern *quern, const char *want)
{
    assert_status(quern, 0);
    g_autofree char *got = factors_of(quern->json);
    g_auto(GStrv) each = g_strsplit(want, " ", -1);
    for (char **factor = each; *factor; factor++) {
        g_autofree char *entry = g_strdup_printf(" %s ", *factor);
        assert_contains(got, entry);
    }
}

static void test_small(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    for (size_t i = 0; i < G_N_ELEMENTS(SMALL); i++) {
        const uint32_t p = SMALL[i].p;
        g_autoptr(Quern) quern =
            quern_run(dir, "pm1 %u %s --json", p, p < 50000 ? BOUNDS : "--b1 2K --b2 5e4");
        assert_status(quern, 0);
        assert_factors(quern->json, SMALL[i].factors);
        g_assert_cmpint(get_int(quern->json, "b2"), ==, p < 50000 ? 30000 : 50000);
        g_assert_cmpint(get_int(quern->json, "rollbacks"), ==, 0);
    }
    assert_listing(dir, "checkpoints", "");
}

static void test_large(const void *row)
{
    const char *const *job = row;
    g_autoptr(Scratch) dir = scratch_new();
    g_autoptr(Quern) quern = quern_run(dir, "pm1 %s --json", job[0]);
    assert_has_factors(quern, job[1]);
    g_assert_cmpint(get_int(quern->json, "rollbacks"), ==, 0);
    g_test_message("pm1 %s", quern->out);
}

static void test_edges(void)
{
    static const char *const cases[][2] = {
        {"127 " BOUNDS, ""},
        {"13 " BOUNDS, ""}, /* A prime that is found whole. */
        {"11 " BOUNDS " --factors 23", ""},
        {"67 --b1 3000 --b2 10000", "193707721:1 761838257287:2"},
        {"2309 --b1 1483 --b2 0", "61636447:1"},
        {"2309 --b1 1482 --b2 1482", ""},
        {"2131 --b2 0", "3273217:1"},
        {"2309 --b1 1482 --b2 1483", "61636447:2"},
        {"2131 --b1 3 --b2 4073", "17359127:2"},
        {"2131 " BOUNDS " --factors 3273217", "17359127:2"},
        {"2131 --b1 1000", "3273217:1"}, /* With no B2 given, that is the end. */
    };
    g_autoptr(Scratch) dir = scratch_new();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Quern) quern = quern_run(dir, "pm1 %s --json", cases[i][0]);
        assert_status(quern, 0);
        assert_factors(quern->json, cases[i][1]);
    }
    static const char *const refused[][2] = {{"--b1 2", "--b1: 2 is out of range"},
                                             {"--b1 1000 --b2 999", "below B1"},
                                             {"--b2 5G", "--b2: 5G is out of range"},
                                             {"--b1 1,000", "not a bound"}};
    for (size_t i = 0; i < G_N_ELEMENTS(refused); i++)
        quern_fails(2, refused[i][1], dir, "pm1 2131 %s", refused[i][0]);
}

/* Stage 1 has units up to 1449, stage 2 up to 3744, and the gcd is the next. Stage 2 damages the
 * product, a baby and the giant in turn. */
static void test_injected_errors(void)
{
    static const unsigned units[] = {1,    700,  1449, 1450, 1451, 1452, 2500,
                                     2501, 2502, 3742, 3743, 3744, 3745};
    for (size_t i = 0; i < G_N_ELEMENTS(units); i++) {
        g_autoptr(Scratch) dir = scratch_new();
        g_autoptr(Quern) quern =
            quern_run(dir, "QUERN_INJECT=corrupt:%u pm1 2239 " BOUNDS " --json --vram %s", units[i],
                      i % 2 ? "1M" : "200K");
        assert_status(quern, 0);
        assert_factors(quern->json, "4183719099359:2");
        g_assert_cmpint(get_int(quern->json, "rollbacks"), ==, 1);
    }
    g_autoptr(Scratch) dir = scratch_new();
    g_autoptr(Quern) always = quern_run(dir, "QUERN_INJECT=corrupt:always pm1 2239 " BOUNDS);
    assert_status(always, 4);
    assert_file(dir, "results.txt", NULL);
}

/* Every start has another number of buffers. */
static void test_stopped_and_killed(void)
{
    static const char *const grants[] = {"1M", "140K", "300K", "200K", "2M", "160K"};
    g_autoptr(Scratch) dir = scratch_new();
    for (size_t i = 0; i < G_N_ELEMENTS(grants); i++) {
        g_autoptr(Quern) quern = quern_start(
            dir, "pm1 2441 --b1 1000 --b2 600000 --checkpoint-every 0.01 --slice 0.005 --vram %s",
            grants[i]);
        quern_await(quern, "multiplication ");
        quern_await(quern,
                    " checked"); /* A resumed run names its multiplication before any work. */
        kill(quern->pid, i % 2 ? SIGKILL : SIGTERM);
        assert_status(quern_wait(quern), i % 2 ? -SIGKILL : 128 + SIGTERM);
    }
    g_autoptr(Quern) last = quern_run(dir, "pm1 2441 --b1 1000 --b2 600000 --json");
    assert_contains(last->err, "resuming from multiplication");
    assert_has_factors(last, "38675902127:1 152924392897:2");
}

static void test_two_share_a_budget(void)
{
#define JOB "QUERN_VRAM_BUDGET=1M pm1 %u --b1 1000 --b2 3M --json"
    g_autoptr(Scratch) dir = scratch_new();
    g_autoptr(Quern) first = quern_start(dir, JOB, 2441);
    quern_await(first, "stage 2, to B2");
    g_autoptr(Quern) second = quern_start(dir, JOB, 2239);
    quern_await(second, "stage 2, to B2");
    quern_await(first, "as its share has changed");
    quern_signal_all(first, SIGTERM);
    quern_signal_all(second, SIGTERM);
    assert_status(quern_wait(first), 128 + SIGTERM);
    assert_status(quern_wait(second), 128 + SIGTERM);
}

static void test_lines(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    write_file(dir, "worktodo.txt",
               "B1=1000,B2=30000;PRP=" AID ",1,2,2029,-1,30,1.3 # owes\r\n"
               "B1=1000,B2=30000;PRP=1,2,2239,-1,30,1\r\n"
               "Test=N/A,521,30,0\r\n"
               "B1=1000,B2=30000;Pfactor=1,2,2131,-1,30,2\r\n"
               "Pminus1=1,2,2441,-1,1000,30000,30,20000,\"38675902127\"\r\n# stays\r\n",
               -1);
    quern_do(dir, "run --max-tasks 1 --user ann");
    assert_file(dir, "worktodo.txt", "# stays\r\n");
    g_autoptr(json_t) results = read_results(dir);
    g_autoptr(GString) order = g_string_new(NULL);
    for (size_t i = 0; i < json_array_size(results); i++) {
        const json_t *result = json_array_get(results, i);
        g_string_append_printf(order, "%d %s %s, ", (int)get_int(result, "exponent"),
                               qn_json_get_text(result, "worktype"),
                               qn_json_get_text(result, "status"));
    }
    g_assert_cmpstr(
        order->str, ==,
        "2029 P-1 NF, 2029 PRP-3 C, 2239 P-1 F, 521 P-1 NF, 521 LL P, 2131 P-1 F, 2441 P-1 F, ");
    g_assert_cmpstr(qn_json_get_text(json_array_get(results, 0), "aid"), ==, AID);
    g_assert_cmpstr(qn_json_get_text(json_array_get(results, 1), "aid"), ==, AID);
    assert_factors(json_array_get(results, 5), "3273217:1");
    g_assert_null(json_object_get(json_array_get(results, 5), "b2"));
    assert_factors(json_array_get(results, 6), "152924392897:2");
    g_assert_cmpint(get_int(json_array_get(results, 6), "b2-start"), ==, 20000);
    g_assert_cmpuint(json_array_size(json_object_get(json_array_get(results, 6), "known-factors")),
                     ==, 1);
}

static void test_owing_lines(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    write_file(dir, "worktodo.txt",
               "PRP=" AID ",1,2,1277,-1,60,1\nB1=16,B2=20000;PRP=1,2,967,-1,10,1\n", -1);
    g_autoptr(Quern) test = quern_run(dir, "prp 1277 --json");
    g_assert_cmpstr(qn_json_get_text(test->json, "aid"), ==, AID);
    g_autoptr(Quern) cramped = quern_run(dir, "run --vram 80K");
    assert_status(cramped, 3);
    g_assert_null(strstr(cramped->err, "checked"));
    quern_do(dir, "prp 967 --iters 500");
    g_autoptr(Quern) run = quern_run(dir, "run");
    assert_contains(run->err, "prp-967 is no longer needed");
    assert_file(dir, "worktodo.txt", "");
}

static void test_debt_is_paid_in_place(void)
{
    static const char *const charsets[] = {"UTF-8", "UTF-16LE", "UTF-16BE"};
    for (size_t i = 0; i < G_N_ELEMENTS(charsets); i++) {
        g_autoptr(Scratch) dir = scratch_new();
        gsize size = 0;
        g_autofree char *before = g_convert("\uFEFF#\r\nPRP=1,2,521,-1,30, 1.3 # a, b\r\n#", -1,
                                            charsets[i], "UTF-8", NULL, &size, NULL);
        write_file(dir, "worktodo.txt", before, (gssize)size);
        quern_do(dir, "pm1 521");
        g_autofree char *after = read_file(dir, "worktodo.txt", &size);
        g_autofree char *text =
            g_convert(after, (gssize)size, "UTF-8", charsets[i], NULL, NULL, NULL);
        g_assert_cmpstr(text, ==, "\uFEFF#\r\nPRP=1,2,521,-1,30, 0 # a, b\r\n#");
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/pm1/small", test_small);
    g_test_add_func("/pm1/edges", test_edges);
    g_test_add_func("/pm1/injected-errors", test_injected_errors);
    g_test_add_func("/pm1/stopped-and-killed", test_stopped_and_killed);
    g_test_add_func("/pm1/two-share-a-budget", test_two_share_a_budget);
    g_test_add_func("/pm1/lines", test_lines);
    g_test_add_func("/pm1/owing-lines", test_owing_lines);
    g_test_add_func("/pm1/debt-is-paid-in-place", test_debt_is_paid_in_place);
    for (size_t i = 0; g_test_slow() && i < G_N_ELEMENTS(LARGE); i++) {
        g_autofree char *path =
            g_strdup_printf("/pm1/large/%.*s", (int)strcspn(LARGE[i][0], " "), LARGE[i][0]);
        g_test_add_data_func(path, LARGE[i], test_large);
    }
    return g_test_run();
}
