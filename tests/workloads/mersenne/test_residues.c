/* The program's residues and result lines against known values. `-m slow` adds the sizes that take
 * a GPU. */
#include "residue/modulus.h"
#include "support/known_residues.h"
#include "support/program.h"

static gboolean suits_a_cpu(size_t row)
{
    return PARTIAL_TESTS[row].p < 1000000 && PARTIAL_TESTS[row].iterations <= 2000;
}

/* Each row of an exponent resumes from the checkpoint of the one before. */
static void test_partial(const void *first_row)
{
    g_autoptr(Scratch) dir = scratch_new();
    const size_t first = GPOINTER_TO_SIZE(first_row);
    const uint32_t p = PARTIAL_TESTS[first].p;
    for (size_t i = first; i < G_N_ELEMENTS(PARTIAL_TESTS) && PARTIAL_TESTS[i].p == p; i++) {
        if (!suits_a_cpu(i) && !g_test_slow())
            break;
        g_autoptr(Quern) quern =
            quern_run(dir, "prp %u --iters %u --json", p, PARTIAL_TESTS[i].iterations);
        assert_status(quern, 0);
        g_assert_cmpstr(qn_json_get_text(quern->json, "res64"), ==, PARTIAL_TESTS[i].res64);
        g_assert_cmpint(get_int(quern->json, "iterations"), ==, PARTIAL_TESTS[i].iterations);
        g_assert_cmpint(get_int(quern->json, "rollbacks"), ==, 0);
        if (i > first)
            assert_contains(quern->err, "resuming from iteration");
    }
    assert_file(dir, "results.txt", NULL);
}

static void test_whole(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    for (size_t i = 0; i < G_N_ELEMENTS(WHOLE_TESTS); i++) {
        const uint32_t p = WHOLE_TESTS[i].p;
        g_autoptr(Quern) paused = quern_run(dir, "prp %u --iters %u --json", p, p);
        assert_status(paused, 0);
        g_assert_cmpstr(qn_json_get_text(paused->json, "res64"), ==, WHOLE_TESTS[i].type3);
        g_autoptr(Quern) whole = quern_run(dir, "prp %u --json", p);
        assert_status(whole, 0);
        g_assert_cmpstr(qn_json_get_text(whole->json, "res64"), ==, WHOLE_TESTS[i].type1);
        g_assert_cmpstr(qn_json_get_text(whole->json, "status"), ==, WHOLE_TESTS[i].status);
        g_assert_cmpint(get_int(whole->json, "rollbacks"), ==, 0);
    }
    g_autoptr(json_t) results = read_results(dir);
    g_assert_cmpuint(json_array_size(results), ==, G_N_ELEMENTS(WHOLE_TESTS));
    assert_listing(dir, "checkpoints", "");
}

static char *oracle_res2048(uint32_t p)
{
    g_auto(QnInt) x;
    g_auto(QnInt) modulus;
    g_auto(QnInt) exponent;
    mpz_init_set_ui(x, 3);
    mpz_inits(modulus, exponent, NULL);
    oracle_mersenne(modulus, p);
    mpz_sub_ui(exponent, modulus, 1);
    mpz_powm(x, x, exponent, modulus);
    mpz_fdiv_r_2exp(x, x, 2048);
    char text[513];
    gmp_snprintf(text, sizeof text, "%0512Zx", x);
    return g_strdup(text);
}

static void test_result_line(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    write_file(dir, "worktodo.txt", "PRP=0123456789abcdef0123456789ABCDEF,1,2,4441,-1,77,0\n", -1);
    g_autoptr(Quern) quern = quern_run(dir, "run --user 'Ann \"A\"' --computer box --no-proof");
    assert_status(quern, 0);
    g_assert_cmpstr(quern->out, ==, "2^4441 - 1 is composite, res64 e276c52c93309180\n");
    g_autoptr(json_t) results = read_results(dir);
    json_t *result = json_array_get(results, 0);
    g_assert_true(g_regex_match_simple("^\\d{4}-\\d\\d-\\d\\d \\d\\d:\\d\\d:\\d\\d$",
                                       qn_json_get_text(result, "timestamp"), 0, 0));
    g_assert_cmpstr(qn_json_get_text(json_object_get(result, "program"), "name"), ==, "quern");
    g_assert_nonnull(qn_json_get_text(json_object_get(result, "program"), "version"));
    json_object_del(result, "timestamp");
    json_object_del(result, "program");
    g_autofree char *res2048 = oracle_res2048(4441);
    g_autofree char *want = g_strdup_printf(
        "{\"status\": \"C\", \"exponent\": 4441, \"worktype\": \"PRP-3\", \"res64\": "
        "\"e276c52c93309180\", \"res2048\": \"%s\", \"residue-type\": 1, \"errors\": {\"gerbicz\": "
        "0}, \"fft-type\": \"FP64\", \"fft-length\": 1024, \"user\": \"Ann \\\"A\\\"\", "
        "\"computer\": \"box\", \"aid\": \"0123456789ABCDEF0123456789ABCDEF\"}",
        res2048);
    g_autofree char *got = qn_json_line(result);
    g_assert_cmpstr(got, ==, want);
}

static void test_long_run(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    write_file(dir, "worktodo.txt", "PRP=1,2,1257787,-1\nPRP=1,2,3021377,-1\nPRP=1,2,800011,-1\n",
               -1);
    g_autoptr(Quern) quern = quern_run(dir, "run --max-tasks 1");
    g_test_message("%s", quern->err);
    assert_status(quern, 0);
    g_assert_cmpstr(quern->out, ==,
                    "2^1257787 - 1 is a probable prime\n2^3021377 - 1 is a probable prime\n"
                    "2^800011 - 1 is composite, res64 622fb55f1d328cff\n");
    g_autoptr(json_t) results = read_results(dir);
    g_assert_cmpuint(json_array_size(results), ==, 3);
    for (size_t i = 0; i < 3; i++)
        g_assert_cmpstr(qn_json_get_text(json_array_get(results, i), "status"), ==,
                        i < 2 ? "P" : "C");
    g_assert_cmpstr(qn_json_get_text(json_array_get(results, 2), "res2048"), ==, RES2048_OF_800011);
    assert_file(dir, "worktodo.txt", "");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(PARTIAL_TESTS); i++) {
        g_autofree char *name = g_strdup_printf("/residues/partial/%u", PARTIAL_TESTS[i].p);
        if ((i == 0 || PARTIAL_TESTS[i].p != PARTIAL_TESTS[i - 1].p) &&
            (suits_a_cpu(i) || g_test_slow()))
            g_test_add_data_func(name, GSIZE_TO_POINTER(i), test_partial);
    }
    g_test_add_func("/residues/whole", test_whole);
    g_test_add_func("/residues/result-line", test_result_line);
    if (g_test_slow())
        g_test_add_func("/residues/long-run", test_long_run);
    return g_test_run();
}
