/* Generalized Fermat tests as users run them, against GMP and genefer. `-m slow` adds the sizes
 * that take a GPU. */
#include <signal.h>

#include "base/sealed.h"
#include "residue/planner.h"
#include "residue/ring.h"
#include "support/known_fermat.h"
#include "support/program.h"
#include "workloads/fermat/numbers.h"

static void assert_text(const json_t *result, const char *key, const char *want)
{
    g_assert_cmpstr(qn_json_get_text(result, key), ==, want);
}

static char *joined(const json_t *result, const char *third)
{
    return g_strjoin(" ", qn_json_get_text(result, "res64"), qn_json_get_text(result, "old64"),
                     third ? qn_json_get_text(result, third) : NULL, NULL);
}

/* By GMP's general routines alone. */
static void assert_as_gmp(const json_t *result, uint32_t n, uint32_t b)
{
    g_auto(QnInt) number;
    g_auto(QnInt) x;
    g_auto(QnInt) exponent;
    mpz_inits(number, exponent, NULL);
    mpz_ui_pow_ui(exponent, b, 1U << n);
    mpz_add_ui(number, exponent, 1);
    mpz_init_set_ui(x, 2);
    mpz_powm(x, x, exponent, number);
    assert_text(result, "verdict", mpz_cmp_ui(x, 1) == 0 ? "prp" : "composite");
    uint64_t old64 = 0;
    for (unsigned i = 8; i > 0; i--) {
        mpz_ui_pow_ui(exponent, b, (1U << n) - i);
        mpz_fdiv_q(exponent, x, exponent);
        old64 = old64 << 8 | (mpz_fdiv_ui(exponent, b) & 0xFF);
    }
    g_autofree char *want = g_strdup_printf("%016lX %016lX", mpz_get_ui(x), old64);
    g_autofree char *got = joined(result, NULL);
    g_assert_cmpstr(got, ==, want);
}

static void test_small(void)
{
    static const uint32_t cases[][2] = {{5, 6},    {5, 30},  {5, 2000000000}, {6, 102},
                                        {6, 1000}, {7, 120}, {7, 99999998},   {8, 278},
                                        {8, 10},   {9, 46},  {10, 12},        {11, 6}};
    g_autoptr(Scratch) dir = scratch_new();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Quern) quern = quern_run(dir, "gfn -n %u -b %u --json %s", cases[i][0],
                                           cases[i][1], i % 3 ? "" : "--proof");
        assert_status(quern, 0);
        assert_as_gmp(quern->json, cases[i][0], cases[i][1]);
        g_assert_cmpint(get_int(quern->json, "rollbacks"), ==, 0);
    }
    quern_do(dir, "verify g5_6.proof");
    assert_listing(dir, "checkpoints", "");
}

static void test_partial(const void *row)
{
    const size_t i = GPOINTER_TO_SIZE(row);
    g_autoptr(Scratch) dir = scratch_new();
    for (int later = 0; later < 2; later++) {
        g_autoptr(Quern) quern =
            quern_run(dir, "gfn -n %u -b %u --iters %d --json", PARTIAL_FERMAT[i].n,
                      PARTIAL_FERMAT[i].b, later ? 1000 : 40);
        assert_status(quern, 0);
        g_autofree char *got = joined(quern->json, "hash64");
        g_assert_cmpstr(got, ==, PARTIAL_FERMAT[i].after[later]);
        g_assert_cmpint(get_int(quern->json, "rollbacks"), ==, 0);
    }
    assert_file(dir, "results.txt", NULL);
}

static void assert_whole(const Quern *quern, const char *dir, size_t i)
{
    assert_status(quern, 0);
    g_autofree char *got = joined(quern->json, NULL);
    g_assert_cmpstr(*WHOLE_FERMAT[i].residues ? got : "", ==, WHOLE_FERMAT[i].residues);
    assert_text(quern->json, "verdict", *WHOLE_FERMAT[i].residues ? "composite" : "prp");
    assert_text(quern->json, "pkey", WHOLE_FERMAT[i].pkey);
    g_autofree char *sha256 = sha256_of(dir, qn_json_get_text(quern->json, "proof"));
    g_assert_cmpstr(sha256, ==, WHOLE_FERMAT[i].sha256);
}

static void test_whole(const void *row)
{
    const size_t i = GPOINTER_TO_SIZE(row);
    g_autoptr(Scratch) dir = scratch_new();
    g_autoptr(Quern) quern =
        quern_run(dir, "gfn -n %u -b %u --proof --json", WHOLE_FERMAT[i].n, WHOLE_FERMAT[i].b);
    assert_whole(quern, dir, i);
    g_assert_cmpint(get_int(quern->json, "rollbacks"), ==, 0);
}

/* Each run gets a little further, into the proof and its verifying at the end. */
static void test_interrupted(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    unsigned stops = 0;
    for (;; stops++) {
        g_autoptr(Quern) quern =
            quern_start(dir, "gfn -n 12 -b 1026 --proof --json --checkpoint-every 0.05");
        /* A kill at the very end leaves the next run nothing to check. */
        if (quern_says(quern, "checked"))
            g_usleep(g_test_rand_int_range(0, 900000));
        kill(quern->pid, stops % 2 ? SIGKILL : SIGTERM);
        if (quern_wait(quern)->status == 0) {
            assert_whole(quern, dir, 0);
            break;
        }
        assert_status(quern, stops % 2 ? -SIGKILL : 128 + SIGTERM);
    }
    g_assert_cmpuint(stops, >, 0);
}

/* 278^256 has 2079 bits. Then come 7 levels, the keys, and 17 iterations. */
static void test_injected_errors(void)
{
    static const unsigned units[] = {1, 1000, 2079, 2080, 2083, 2086, 2087, 2088, 2104};
    g_autoptr(Scratch) clean = scratch_new();
    quern_do(clean, "gfn -n 8 -b 278 --proof");
    g_autofree char *want = sha256_of(clean, "g8_278.proof");
    for (size_t i = 0; i <= G_N_ELEMENTS(units); i++) {
        g_autoptr(Scratch) dir = scratch_new();
        g_autofree char *fault =
            i < G_N_ELEMENTS(units) ? g_strdup_printf("corrupt:%u", units[i]) : g_strdup("");
        if (!*fault) { /* A residue that was kept is damaged instead. */
            quern_do(dir, "gfn -n 8 -b 278 --proof --iters 1500");
            flip_bit(dir, "checkpoints/gfn-8-278-proof.side.point-77", 3000);
        }
        g_autoptr(Quern) quern =
            quern_run(dir, "QUERN_INJECT=%s gfn -n 8 -b 278 --proof --json", fault);
        assert_status(quern, 0);
        g_assert_cmpint(get_int(quern->json, "rollbacks"), ==, 1);
        g_autofree char *got = sha256_of(dir, "g8_278.proof");
        g_assert_cmpstr(got, ==, want);
    }
    g_autoptr(Scratch) dir = scratch_new();
    g_autoptr(Quern) always = quern_run(dir, "QUERN_INJECT=corrupt:always genefer -q -n 8 -b 278");
    assert_status(always, 4);
    assert_file(dir, "results.txt", NULL);
}

/* With no times, which vary. */
static void assert_lines(const char *dir, const char *want)
{
    g_autofree char *text = read_file(dir, "results.txt", NULL);
    g_autoptr(GRegex) time = g_regex_new(", time = \\d\\d:\\d\\d:\\d\\d\\.", 0, 0, NULL);
    g_autofree char *got = g_regex_replace_literal(time, text, -1, 0, "", 0, NULL);
    g_assert_cmpstr(got, ==, want);
}

static void alter_proof(const char *dir, const char *name, size_t byte)
{
    gsize size = 0;
    g_autofree char *data = read_file(dir, name, &size);
    data[byte] ^= 1;
    const uint32_t trailer = qn_crc32(data, size - 4) ^ 0x5DC88853;
    memcpy(data + size - 4, &trailer, sizeof trailer);
    write_file(dir, name, data, (gssize)size);
}

static void test_genefer(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    g_autoptr(Quern) prover = quern_run(dir, "genefer -p -n12 -b 1536 -f gproof -t 4");
    g_assert_true(
        g_str_has_prefix(prover->out, "1536^{2^12} + 1: proof file is generated, time = 00:0"));
    assert_contains(prover->err, "-t 4 has no meaning here");
    g_autoptr(Quern) server = quern_run(dir, "genefer -s -n 12 -b 1536 -f gproof --json");
    quern_do(dir, "genefer -c -n 12 -b 1536 -f gproof");
    const char *ckey = qn_json_get_text(server->json, "ckey");
#define COMPOSITE                                                                                  \
    "1536^{2^12} + 1 is composite, res64 = FE582A07D6078A6D, old64 = 1292E89AFA42EC48, pkey = "    \
    "5BA80F7B726F6F39"
    g_autofree char *want = g_strdup_printf(
        COMPOSITE "\n" COMPOSITE ", ckey = %s\n1536^{2^12} + 1 is checked, ckey = %s\n", ckey,
        ckey);
    assert_lines(dir, want);
    quern_do(dir, "verify gproof.proof");

    alter_proof(dir, "gproof.proof", 49592);
    g_autoptr(Quern) verifier = quern_run(dir, "verify gproof.proof");
    assert_status(verifier, 1);
    g_autoptr(Quern) duped = quern_run(dir, "genefer -s -n 12 -b 1536 -f gproof --json");
    assert_text(duped->json, "pkey", "1C473ED20E104663");
    g_autoptr(Quern) checker = quern_run(dir, "genefer -c -n 12 -b 1536 -f gproof --json");
    assert_status(checker, 0);
    g_assert_cmpstr(get_text(checker->json, "ckey"), !=, get_text(duped->json, "ckey"));
}

static void test_peers_files(const void *row)
{
    const char *const *job = row;
    g_autofree char *folder = peers_file("fermat");
    if (!folder)
        return;
    g_autofree char *path = g_build_filename(folder, job[0], NULL);
    g_autoptr(Scratch) dir = scratch_new();
    g_autoptr(Quern) quern = quern_run(dir, "%s %s --json", job[1], path);
    assert_status(quern, strstr(path, "altered") ? 1 : 0);
    assert_text(quern->json, job[2], job[3]);
}

static void test_primality(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    quern_do(dir, "genefer -e -n 5 -b 30");
    quern_do(dir, "genefer -e -n 5 -b 34");
    /* As plain powers modulo the numbers give them. */
    assert_lines(dir, "7^{(N - 1)/2} != 1.\n7^{(N - 1)/5} != 1.\n7^{N - 1} = 1.\n2^{(N - 1)/3} != "
                      "1.\n2^{N - 1} = 1.\n30^{2^5} + 1 is prime\n3^{(N - 1)/2} != 1.\n3^{N - 1} "
                      "!= 1.\n34^{2^5} + 1 is composite\n");
    /* Every prime up to 63 is a square modulo this one. */
    g_autoptr(Quern) quern = quern_run(dir, "gfn -n 5 -b 227892720 --prove-prime --json");
    assert_text(quern->json, "verdict", "prime");
}

static void test_old_form(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    g_autoptr(Quern) quern = quern_run(dir, "genefer -q278^256+1");
    assert_contains(quern->out, "278^256+1 is complete, time = 00:");
    quern_do(dir, "genefer -q 10^32+1");
    g_autofree char *out = read_file(dir, "out", NULL);
    assert_contains(out, "278^256+1 is a probable prime. (626 digits) (err = 0.0000) (time = 00:");
    assert_contains(out, "\n10^32+1 is composite. (RES=0306080608000007) (33 digits) (err");
}

static void test_list(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    write_file(dir, "list",
               "\uFEFF# sieved\r\n30\r\n\r\n102^64+1\r\n\"54\",\r\n120^{2^7} + 1 # last\r\n30\r\n",
               -1);
    quern_do(dir, "gfn -n 5 -b 54");
    g_autoptr(Quern) quern = quern_run(dir, "gfn -n 5 --list list --json");
    g_assert_cmpuint(json_array_size(json_object_get(quern->json, "results")), ==, 3);
    write_file(dir, "worktodo.txt", "GFN=8,278\n", -1);
    quern_do(dir, "run");
    assert_lines(dir, "54^{2^5} + 1 is a probable prime\n30^{2^5} + 1 is a probable "
                      "prime\n102^{2^6} + 1 is a probable prime\n"
                      "120^{2^7} + 1 is a probable prime\n278^{2^8} + 1 is a probable prime\n");
    write_file(dir, "list", "96\n97\n", -1);
    quern_fails(2, "list:2: b: 97 is odd", dir, "gfn -n 5 --list list");
    write_file(dir, "list", "b\n96\n#N/A\n", -1);
    quern_fails(2, "list:3: ", dir, "gfn -n 5 --list list");
    write_file(dir, "list", "b,n\n#DIV/0!,5\n96,5\n", -1);
    quern_fails(2, "list:2: ", dir, "gfn --list list");

    /* What a certificate's maker has copied from a proof is no answer. */
    write_file(dir, "results.txt", "30^{2^5} + 1 is composite, pkey = 1, ckey = 2, time = 0.\n",
               -1);
    write_file(dir, "list", "ABC $a^32+1 // Sieved to 1000\n30\n", -1);
    g_autoptr(Quern) sieved = quern_run(dir, "gfn --list list");
    assert_contains(sieved->out, "30^{2^5} + 1 is a probable prime");
}

static void test_candidates(void)
{
    static const char *const good[] = {
        "1534^4096+1",   " 1534 ^ { 2 ^ 12 } + 1 ,;", "1534^(2^12)+1", "1534^2^12+1", "12,1534",
        "12 1534 # why", "\"12\";\"1534\","};
    static const char *const bad[] = {"",
                                      "1534",
                                      "1534,12",
                                      "1534^4096",
                                      "1534^4096+11",
                                      "1534^4096-1",
                                      "1534^4095+1",
                                      "1534^{3^12}+1",
                                      "1534^0+1",
                                      "12,1534,2",
                                      "12,15 34",
                                      "12,-1534",
                                      "12,100000000000000000000001534"};
    QnModulus number;
    for (size_t i = 0; i < G_N_ELEMENTS(good); i++) {
        g_assert_true(qn_gfn_parse_line(good[i], NULL, &number, NULL));
        g_assert_true(number.n == 12 && number.b == 1534);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(bad); i++) {
        g_autoptr(GError) error = NULL;
        qn_gfn_parse_line(bad[i], NULL, &number, &error);
        assert_error_code(error, QN_ERROR_INPUT);
    }
}

/* Each mode passes over only what it has done itself. */
static void test_list_of_certificates(void)
{
    static const char *const modes[] = {"--proof", "--make-cert", "--run-cert"};
    g_autoptr(Scratch) dir = scratch_new();
    write_file(dir, "list", "5,34\n", -1);
    g_autoptr(json_t) results = json_array();
    for (size_t i = 0; i < 2 * G_N_ELEMENTS(modes); i++) {
        g_autoptr(Quern) quern = quern_run(dir, "gfn --list list %s --json", modes[i / 2]);
        assert_status(quern, 0);
        json_array_extend(results, json_object_get(quern->json, "results"));
        g_assert_cmpuint(json_array_size(results), ==, i / 2 + 1);
    }
    assert_as_gmp(json_array_get(results, 1), 5, 34);
    assert_text(json_array_get(results, 2), "ckey",
                qn_json_get_text(json_array_get(results, 1), "ckey"));
}

static void test_list_limits(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    g_autofree char *lines = g_strnfill(1000002, '\n');
    write_file(dir, "many", lines, -1);
    write_file(dir, "most", lines + 2, -1);
    g_autofree char *digits = g_strnfill(4097, '2');
    write_file(dir, "wide", digits, -1);
    write_file(dir, "short", "30\n6\n", -1);
    quern_do(dir, "gfn --list most");
    static const char *const cases[][2] = {
        {"many", "many:1000001: a list may have 1000000 lines"},
        {"wide", "wide:1: the line has 4097 bytes"},
        {"/dev/zero", "/dev/zero"},
        {"short", "short:1: 30 is B alone, so give -n too"},
        {"short -n 4096",
         "quern: -n: 4096 is out of range; the number is B^(2^N) + 1, so for B^4096 + 1 give 12"},
        {"short -n 5 --iters 100", "6^{2^5} + 1: --iters: 100 is out of range; use 1 to 83"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        quern_fails(2, cases[i][1], dir, "gfn --list %s", cases[i][0]);
}

/* The second has a hundred times the work of the others, which pass it. */
static void test_list_at_once(void)
{
    static const uint32_t numbers[][2] = {{5, 30}, {10, 824}, {6, 104}, {5, 34}, {7, 120}};
    g_autoptr(Scratch) dir = scratch_new();
    write_file(dir, "list", "5,30\n10,824\n6,104\n5,34\n7,120\n", -1);
    g_autoptr(Quern) quern = quern_run(dir, "gfn --list list --at-once 3 --proof --json");
    assert_status(quern, 0);
    const json_t *results = json_object_get(quern->json, "results");
    g_assert_cmpuint(json_array_size(results), ==, G_N_ELEMENTS(numbers));
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
        assert_as_gmp(json_array_get(results, i), numbers[i][0], numbers[i][1]);
    g_autofree char *lines = read_file(dir, "results.txt", NULL);
    assert_contains(strstr(lines, "104^{2^6}"), "824^{2^10}");
    assert_listing(dir, "checkpoints", "");
}

/* A failure is the one reported, and the job beside it keeps its work. */
static void test_list_failure(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    write_file(dir, "list", "13,30406\n5,30\n5,54\n", -1);
    write_file(dir, "g5_30.proof/in-the-way", "", -1);
    g_autoptr(Quern) quern = quern_run(dir, "gfn --list list --at-once 2 --proof --json");
    assert_status(quern, 5);
    assert_contains(qn_json_get_text(quern->json, "error"), "g5_30.proof");
    /* A GPU may end it while the other's kernels compile. */
    g_autofree char *lines = read_file(dir, "results.txt", NULL);
    g_assert_true(file_exists(dir, "checkpoints/gfn-13-30406-proof.ckpt") == !lines);
    if (lines)
        g_assert_true(g_regex_match_simple("^30406.* probable prime.*\n$", lines, 0, 0));
}

/* Every digit of this certificate is nearly half the radix, so its square is far larger than the
 * statistical limit allows for. */
static Quern *run_overflowing(const char *dir, uint32_t b, const char *options)
{
    enum {
        HEAD = 4,
        DIGITS = 4096,
    };
    uint32_t words[HEAD + DIGITS] = {1, 20, DIGITS, b};
    for (size_t i = 0; i < DIGITS; i++)
        words[HEAD + i] = b / 2 - 1;
    const uint32_t trailer = qn_crc32(words, sizeof words) ^ 0x5DC88853;
    g_autoptr(GString) cert = g_string_new_len((const char *)words, sizeof words);
    g_string_append_len(cert, "\0\0\0\1\5", 5);
    g_string_append_len(cert, (const char *)&trailer, sizeof trailer);
    write_file(dir, "half.cert", cert->str, (gssize)cert->len);
    Quern *quern = quern_run(dir, "gfn -n 12 -b %u --run-cert --stem half --json %s", b, options);
    assert_status(quern, 0);
    return quern;
}

/* The key is genefer's. The second base leaves over a bit to spare, and still overflows. */
static void test_overflow(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    g_autoptr(Quern) quern = run_overflowing(dir, 60000000, "");
    assert_contains(quern->err, ":2p)");
    assert_contains(quern->err, "taking a roomier transform");
    assert_text(quern->json, "fft-type", "3 primes");
    assert_text(quern->json, "ckey", "9410519FBE58067E");

    g_autoptr(Quern) roomy = run_overflowing(dir, 34000000, "");
    assert_contains(roomy->err, "taking a roomier transform");
    g_autoptr(Scratch) other = scratch_new();
    g_autoptr(Quern) ample = run_overflowing(other, 34000000, "--fft 4.4.4x4:1:4.4.2:split:3p");
    g_assert_null(strstr(ample->err, "roomier"));
    assert_text(roomy->json, "ckey", qn_json_get_text(ample->json, "ckey"));
}

static void test_refusals(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    quern_do(dir, "gfn -n 6 -b 102 --proof --stem p");
    gsize size = 0;
    g_autofree char *proof = read_file(dir, "p.proof", &size);
    write_file(dir, "cut.proof", proof, (gssize)size - 100);
    write_file(dir, "bad.proof", proof, (gssize)size);
    flip_bit(dir, "bad.proof", 900);
    write_sparse_file(dir, "huge.proof", proof, size, (size_t)20 << 30);
    write_sparse_file(dir, "huge.cert", proof, size, (size_t)20 << 30);
    write_sparse_file(dir, "checkpoints/gfn-6-104.ckpt", "", 0, (size_t)20 << 30);
    remove_file(dir, "results.txt");
    static const struct {
        const char *command;
        int status;
        const char *message;
    } cases[] = {
        {"genefer -q -n 12 -b 1535", 2, "1535 is odd"},
        {"genefer -q -n 12 -b 2000000002", 2, "out of range"},
        {"gfn -n 12 -b 1024", 2, "power of two"},
        {"gfn -n 24 -b 1026", 2, "-n: 24 is out of range"},
        {"gfn -n 6 -b 102 --at-once 2", 2, "needs a --list"},
        {"gfn --list none --at-once 0", 2, "--at-once"},
        {"gfn -n 6 -b 102 --fft 4.4.4x4:1:4.2:split:2q", 2, "does not take this number"},
        {"gfn -n 12", 2, "needs -n and -b"},
        {"genefer -q -p -n 12 -b 1026", 2, "two modes"},
        {"genefer -q -n 12 -b 1026 -d 99", 3, "no device matches '99'"},
        {"genefer -s -n 6 -b 102 -f cut", 2, "cut short"},
        {"genefer -p -n 6 -b 106 -f nowhere/p", 5, "nowhere"},
        {"verify cut.proof", 2, "cut short"},
        {"verify bad.proof", 2, "checksum"},
        {"verify huge.proof", 2, "such a proof has 2124"},
        {"genefer -c -n 6 -b 102 -f huge", 2, "such a certificate has at most"},
        {"bench gfn 6 102", 2, "one number as N,B"},
        {"genefer -s -n 6 -b 104 -f p", 2, "is for 102^{2^6} + 1, not for 104^{2^6} + 1"},
        {"genefer -c -n 6 -b 102 -f p", 2, "p.cert"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Quern) quern = quern_run(dir, "%s --json", cases[i].command);
        assert_status(quern, cases[i].status);
        assert_contains(qn_json_get_text(quern->json, "error"), cases[i].message);
    }
    assert_file(dir, "results.txt", NULL);

    g_autoptr(Quern) paused = quern_run(dir, "gfn -n 6 -b 104 --iters 200");
    assert_contains(paused->err, "it is not a quern checkpoint");
    g_autofree char *checkpoint = read_file(dir, "checkpoints/gfn-6-104.ckpt", &size);
    write_file(dir, "checkpoints/gfn-6-102.ckpt", checkpoint, (gssize)size);
    g_autoptr(Quern) quern = quern_run(dir, "gfn -n 6 -b 102 --json");
    assert_contains(quern->err, "belongs to another job");
    assert_as_gmp(quern->json, 6, 102);
}

static QnShape shape_for(const Rig *rig, uint32_t n, uint32_t b)
{
    g_autoptr(GArray) shapes = qn_shapes_plan(qn_device_info(rig->device),
                                              &(QnShapeRequest){.modulus = {0, n, b, 2}}, NULL);
    return g_array_index(shapes, QnShape, 0);
}

static void try_limit(Rig *rig, uint32_t n, uint32_t b)
{
    const QnModulus number = {0, n, b, 2};
    const QnShape shape = shape_for(rig, n, b);
    g_autoptr(QnRing) ring = qn_ring_new(rig->stream, &shape, &number, 2, NULL);
    g_auto(QnInt) x;
    g_auto(QnInt) one;
    mpz_init_set_ui(one, 1);
    mpz_init(x);
    g_autofree uint32_t *digits = g_new(uint32_t, 1U << n);
    for (uint32_t i = 0; i < 1U << n; i++)
        digits[i] = b - 1; /* That is -2. */
    qn_value_read(&number, x, digits);
    g_assert_true(qn_ring_write(ring, 0, x, NULL) &&
                  qn_ring_square_by_bits(ring, 0, one, 1, 1, NULL) &&
                  qn_ring_read(ring, 0, x, NULL));
    g_assert_cmpint(mpz_cmp_ui(x, 8), ==, 0);
    mpz_set_ui(x, UINT32_MAX); /* -1 */
    g_assert_true(qn_ring_write(ring, 0, x, NULL) && qn_ring_raise(ring, 0, 3, NULL) &&
                  qn_ring_read(ring, 0, x, NULL));
    g_assert_cmpint(mpz_cmp_ui(x, UINT32_MAX), ==, 0);
    QnHealth health;
    qn_value_sample(&number, x, 1U << n, 1);
    g_assert_true(qn_ring_write(ring, 0, x, NULL) && qn_ring_square(ring, 0, 50, NULL) &&
                  qn_ring_health(ring, &health, NULL));
    g_test_message("%u^(2^%u) + 1 on %s: %.3f of the primes' product", b, n,
                   qn_shape_name(&shape).text, health.roundoff);
    g_assert_cmpfloat(health.roundoff, <, 0.4);
    g_assert_true(qn_ring_test_scaling(ring, NULL));
}

/* On both sides of each b from 1000 on at which the length or the primes change. */
static void test_limits(const void *power)
{
    const uint32_t n = GPOINTER_TO_UINT(power);
    g_autoptr(Rig) rig = rig_new();
    for (uint32_t low = 1000, top = 2000000000; low < top; low += 2) {
        const QnShapeName name = qn_shape_name((QnShape[]){shape_for(rig, n, low)});
        try_limit(rig, n, low);
        for (uint32_t stride = 1U << 30; stride >= 2; stride /= 2) {
            if (stride <= top - low &&
                g_str_equal(name.text,
                            qn_shape_name((QnShape[]){shape_for(rig, n, low + stride)}).text))
                low += stride;
        }
        try_limit(rig, n, low);
    }
}

static void add_test(const char *group, uint32_t n, uint32_t b, size_t data, GTestDataFunc test)
{
    g_autofree char *path = g_strdup_printf("/fermat/%s/%u-%u", group, n, b);
    g_test_add_data_func(path, GSIZE_TO_POINTER(data), test);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/fermat/small", test_small);
    g_test_add_func("/fermat/interrupted", test_interrupted);
    g_test_add_func("/fermat/injected-errors", test_injected_errors);
    g_test_add_func("/fermat/genefer", test_genefer);
    g_test_add_func("/fermat/primality", test_primality);
    g_test_add_func("/fermat/old-form", test_old_form);
    g_test_add_func("/fermat/list", test_list);
    g_test_add_func("/fermat/candidates", test_candidates);
    g_test_add_func("/fermat/list-of-certificates", test_list_of_certificates);
    g_test_add_func("/fermat/list-limits", test_list_limits);
    g_test_add_func("/fermat/list-at-once", test_list_at_once);
    g_test_add_func("/fermat/list-failure", test_list_failure);
    g_test_add_func("/fermat/overflow", test_overflow);
    g_test_add_func("/fermat/refusals", test_refusals);
    static const char *const files[][4] = {
        {"g12_1536", "genefer -c -n 12 -b 1536 -f", "ckey", "6B3631756D294E9F"},
        {"g12_1536.proof", "verify", "pkey", "5BA80F7B726F6F39"},
        {"g12_1536_altered.proof", "verify", "pkey", "1C473ED20E104663"},
        {"g12_1999999266", "genefer -c -n 12 -b 1999999266 -f", "ckey", "F3A6703C9549889E"},
        {"g12_1999999266.proof", "verify", "pkey", "F584148D917BA4CB"},
        {"g17_120000000", "genefer -c -n 17 -b 120000000 -f", "ckey", "B0E1F8C4636918AE"},
    };
    for (uint32_t i = 0; i < G_N_ELEMENTS(files) - !g_test_slow(); i++)
        add_test("files", i, 0, (size_t)files[i], test_peers_files);
    for (uint32_t n = 12; n <= (g_test_slow() ? 23 : 12); n++)
        add_test("limits", n, 0, n, test_limits);
    for (size_t i = 0; g_test_slow() && i < G_N_ELEMENTS(PARTIAL_FERMAT); i++)
        add_test("partial", PARTIAL_FERMAT[i].n, PARTIAL_FERMAT[i].b, i, test_partial);
    for (size_t i = 0; g_test_slow() && i < G_N_ELEMENTS(WHOLE_FERMAT); i++)
        add_test("whole", WHOLE_FERMAT[i].n, WHOLE_FERMAT[i].b, i, test_whole);
    return g_test_run();
}
