/* Working beside AutoPrimeNet, and in the place of gpuOwl and PRPLL. */
#include <signal.h>
#include <unistd.h>

#include "base/blake2.h"
#include "base/sealed.h"
#include "residue/modulus.h"
#include "support/program.h"

enum {
    P = 4423,
    BLOCK = 200,
};

static size_t count_in(const char *dir, const char *name, const char *part)
{
    g_autofree char *text = read_file(dir, name, NULL);
    size_t count = 0;
    for (const char *at = text ? strstr(text, part) : NULL; at; at = strstr(at + 1, part))
        count++;
    return count;
}

static void test_worker_files(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    write_file(dir, "worktodo-0.txt", "PRP=127\nPRP=131\n", -1);
    write_file(dir, "worktodo-2.txt", "Test=N/A,521,30,0\nwhat\n", -1);
    write_file(dir, "worktodo.txt", "PRP=11\n", -1);
    g_autoptr(Quern) quern = quern_run(dir, "run --max-tasks 1");
    assert_status(quern, 2);
    assert_contains(quern->err, "worktodo-2.txt:2: leaving 'what'");
    assert_contains(strstr(quern->out, "2^521"), "2^131");
    assert_results(dir, EXPONENTS(11));
    g_assert_cmpuint(count_in(dir, "results-0.txt", "PRP-3"), ==, 2);
    g_assert_cmpuint(count_in(dir, "results-2.txt", "\"exponent\": 521"), ==, 2);
    assert_file(dir, "worktodo-0.txt", "");
    assert_file(dir, "worktodo-2.txt", "what\n");
}

static void test_worker_lock(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    write_file(dir, "worktodo-1.txt", "PRP=127\n", -1);
    write_file(dir, "worktodo-1.txt.lck", "", -1);
    g_autoptr(Quern) quern = quern_start(dir, "run");
    quern_await(quern, "worktodo-1.txt.lck");
    assert_file(dir, "results-1.txt", NULL);
    remove_file(dir, "worktodo-1.txt.lck");
    assert_status(quern_wait(quern), 0);
    g_assert_cmpuint(count_in(dir, "results-1.txt", "\n"), ==, 1);
}

static void assert_matches(const char *dir, const char *name, const char *pattern)
{
    g_autofree char *text = read_file(dir, name, NULL);
    if (!text || !g_regex_match_simple(pattern, text, 0, 0))
        g_error("%s has '%s'", name, text ? text : "nothing");
}

static void test_progress(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    write_file(dir, "worktodo.txt", "PRP=" AID ",1,2,132049,-1,60,0\n", -1);
    g_autoptr(Quern) quern = quern_start(dir, "run --checkpoint-every 0.1");
    quern_await(quern, "checked");
    kill(quern->pid, SIGTERM);
    assert_status(quern_wait(quern), 128 + SIGTERM);
    g_autofree char *line = read_file(dir, "quern-132049/132049.owl", NULL);
    g_auto(GStrv) words = g_strsplit(g_strchomp(line), " ", -1);
    const unsigned k = (unsigned)g_ascii_strtoull(words[4], NULL, 10);
    g_autofree char *res64 = oracle_res64(132049, k);
    g_autofree char *want = g_strdup_printf("OWL PRP 9 132049 %u 1000 %s", k, res64);
    g_assert_cmpstr(line, ==, want);
    g_autofree char *name = g_strdup_printf("quern-132049/132049-%09u.prp", k);
    g_autofree char *listing = g_strconcat(strchr(name, '/') + 1, " 132049.owl", NULL);
    assert_listing(dir, "quern-132049", listing);
    assert_matches(dir, name,
                   "^OWL PRP 13 N=1\\*2\\^132049-1 k=\\d+ block=\\d+ res64=[\\da-f]{16} err=0 "
                   "time=\\d+\\.\\d+\n$");
    assert_matches(dir, "gpuowl.log", "132049 OK \\d{4,} \\d+ us/it\n$");
}

/* PRPLL's files */

static void write_stored(const char *dir, const char *name, const char *header, const mpz_t value)
{
    uint32_t words[1 + P / 32 + 1] = {0};
    mpz_export(words + 1, NULL, -1, sizeof *words, 0, 0, value);
    words[0] = qn_crc32(words + 1, sizeof words - sizeof *words);
    g_autoptr(GString) file =
        g_string_append_len(g_string_new(header), (char *)words, sizeof words);
    write_file(dir, name, file->str, (gssize)file->len);
}

/* gpuOwl 6 has no checksum before its words. */
static void write_words(const char *dir, const char *name, const char *header, const mpz_t value)
{
    uint32_t words[P / 32 + 1] = {0};
    mpz_export(words, NULL, -1, sizeof *words, 0, 0, value);
    g_autoptr(GString) file =
        g_string_append_len(g_string_new(header), (char *)words, sizeof words);
    write_file(dir, name, file->str, (gssize)file->len);
}

/* Returns the res64 at iteration k, and writes the residues of a proof of power 2 up to there. */
static unsigned long work_out_prp(const char *dir, unsigned k, mpz_t product)
{
    g_auto(QnInt) x;
    mpz_init_set_ui(x, 3);
    mpz_set_ui(product, 1);
    for (unsigned done = 0; done < k;) {
        if (done % BLOCK == 0)
            mpz_mul(product, product, x);
        oracle_power(product, P, 0);
        oracle_power(x, P, 1);
        g_autofree char *point = g_strdup_printf("%d/proof/%u", P, ++done);
        if (done % 1106 == 0)
            write_stored(dir, point, "", x);
    }
    return mpz_get_ui(x);
}

static void write_prp(const char *dir, unsigned k, unsigned long slip)
{
    g_auto(QnInt) product;
    mpz_init(product);
    const unsigned long res64 = work_out_prp(dir, k, product);
    mpz_add_ui(product, product, slip);
    g_autofree char *name = g_strdup_printf("%d/%d-%09u.prp", P, P, k);
    g_autofree char *header =
        g_strdup_printf("OWL PRP 13 N=1*2^%d-1 k=%u block=%d res64=%016lx err=2 time=1.500000\n", P,
                        k, BLOCK, res64);
    write_stored(dir, name, header, product);
}

static void test_takeover(void)
{
    g_autoptr(Scratch) fresh = scratch_new();
    g_autoptr(Quern) alone = quern_run(fresh, "prp %d --proof-power 2 --json", P);
    g_autoptr(Scratch) dir = scratch_new();
    write_prp(dir, 1000, 0);
    write_prp(dir, 2400, 0);
    write_prp(dir, 2600, 1);
    write_prp(dir, 2800, 0);
    flip_bit(dir, "4423/4423-000002800.prp", 2000);
    write_file(dir, "4423/4423-unverified.prp", "OWL PRP 13", -1);
    g_autoptr(Quern) paused = quern_run(dir, "prp %d --iters 1000 --proof-power 2 --json", P);
    assert_res64(paused, P, 1000);
    g_autoptr(Quern) quern = quern_run(dir, "prp %d --proof-power 2 --json", P);
    assert_res64(quern, P, 0);
    assert_contains(quern->err, "not taking over 4423/4423-unverified.prp: its first line");
    assert_contains(quern->err, "not taking over 4423/4423-000002800.prp: its checksum");
    assert_contains(quern->err,
                    "not taking over 4423/4423-000002600.prp: it fails the Gerbicz check");
    assert_contains(quern->err, "taking over from 4423/4423-000002400.prp");
    g_assert_true(
        json_equal(json_object_get(quern->json, "proof"), json_object_get(alone->json, "proof")));
    g_assert_cmpint(get_int(json_object_get(quern->json, "errors"), "gerbicz"), ==, 2);
    assert_listing(dir, "4423",
                   "4423-000001000.prp 4423-000002400.prp 4423-000002600.prp 4423-000002800.prp "
                   "4423-unverified.prp proof");
    assert_listing(dir, "4423/proof", "1106 2212");
}

static void init_ll_residue(mpz_t s, int iterations)
{
    mpz_init_set_ui(s, 4);
    for (int k = 0; k < iterations; k++) {
        oracle_power(s, P, 1);
        mpz_sub_ui(s, s, 2);
    }
}

static void test_takeover_of_ll(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    g_auto(QnInt) s;
    init_ll_residue(s, 3000);
    write_stored(dir, "ll-4423/4423-000003000.ll", "OWL LL 13 N=1*2^4423-1 k=3000 time=1.0\n", s);
    mpz_set_ui(s, 2);
    write_stored(dir, "ll-4423/4423-000004000.ll", "OWL LL 13 N=1*2^4423-1 k=4000 time=1.0\n", s);
    g_autoptr(Quern) quern = quern_run(dir, "ll %d", P);
    assert_contains(quern->err, "000004000.ll: it fails the Jacobi check");
    assert_contains(quern->err, "taking over from ll-4423/4423-000003000.ll");
    g_assert_cmpstr(quern->out, ==, "2^4423 - 1 is prime\n");
}

static void test_takeover_from_gpuowl(void)
{
    static const char *const forms[][3] = {
        {"4423/4423.owl", "10", " 1"},
        {"4423.owl", "9", ""},
        {"4423/4423-000002400.prp", "11", " 0 1000 1450 0 0 77"}};
    for (size_t i = 0; i < G_N_ELEMENTS(forms); i++) {
        g_autoptr(Scratch) dir = scratch_new();
        g_auto(QnInt) product;
        mpz_init(product);
        for (unsigned k = 2000; k <= 2400; k += 400) {
            g_autofree char *header =
                g_strdup_printf("OWL PRP %s %d %u %d %016lx%s\n", forms[i][1], P, k, BLOCK,
                                work_out_prp(dir, k, product), forms[i][2]);
            write_words(dir, k == 2000 ? "4423/4423-old.owl" : forms[i][0], header, product);
        }
        g_autoptr(Quern) quern = quern_run(dir, "prp %d --iters 2500 --json", P);
        assert_res64(quern, P, 2500);
        assert_contains(strstr(quern->err, "taking over from"), forms[i][0]);
        flip_bit(dir, forms[i][0], 2000);
        g_autoptr(Quern) spoilt = quern_run(dir, "prp %d --residue-type 3 --iters 2500 --json", P);
        assert_res64(spoilt, P, 2500);
        assert_contains(spoilt->err, "taking over from 4423/4423-old.owl");
    }
}

/* The hashes are those of Python's hashlib. */
static void test_takeover_of_gpuowls_ll(void)
{
    g_assert_cmphex(qn_blake2b_64("", 0), ==, 0xB4B2797457A0A6E4);
    g_assert_cmphex(qn_blake2b_64((char[256]){0}, 256), ==, 0x14931B2D949EB1FA);
    g_autoptr(Scratch) dir = scratch_new();
    g_auto(QnInt) s;
    init_ll_residue(s, 3000);
    write_words(dir, "4423/4423-old.ll.owl", "OWL LL 1 4423 3000 0 20897dc89457357d\n", s);
    write_words(dir, "4423/4423.ll.owl", "OWL LL 1 4423 3100 0 20897dc89457357d\n", s);
    g_autoptr(Quern) quern = quern_run(dir, "ll %d", P);
    assert_contains(quern->err, "4423.ll.owl: its checksum is wrong");
    assert_contains(quern->err, "taking over from 4423/4423-old.ll.owl");
    g_assert_cmpstr(quern->out, ==, "2^4423 - 1 is prime\n");
}

/* PRPLL has moved the line that it works on from the pool to its own folder. Any run of the pool
 * may then get that line. */
static void test_takeover_with_a_pool(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    g_autoptr(Scratch) pool = scratch_new();
    write_prp(dir, 2400, 0);
    write_file(dir, "worktodo-0.txt", "# card 0\nPRP=4423\n", -1);
    write_file(pool, "worktodo.txt", "PRP=127", -1);
    g_autoptr(Quern) first = quern_run(dir, "gpuowl -pool %s -maxAlloc 0.001", pool);
    assert_status(first, 3);
    assert_file(dir, "worktodo-0.txt", "# card 0\n");
    assert_file(pool, "worktodo.txt", "PRP=127\nPRP=4423\n");
    g_autoptr(Quern) other = quern_run(pool, "run --proof-power 2");
    assert_contains(other->err, "4423-000002400.prp, which has passed");
    assert_results_in_any_order(pool, EXPONENTS(127, 4423));
    assert_listing(pool, "proof", "127-2.proof 4423-2.proof");

    g_autofree char *shared = g_build_filename(pool, "worktodo.txt", NULL);
    g_autofree char *link = g_build_filename(dir, "worktodo.txt", NULL);
    write_file(pool, "worktodo.txt", "PRP=521\n", -1);
    g_assert_no_errno(symlink(shared, link));
    quern_do(dir, "gpuowl -pool %s", pool);
    assert_results_in_any_order(pool, EXPONENTS(127, 521, 4423));
}

static void test_residues_of_gpuowl_7(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    write_prp(dir, 2400, 0);
    for (unsigned k = 1106; k < 2400; k += 1106) {
        g_autofree char *name = g_strdup_printf("%d/proof/%u", P, k);
        gsize size = 0;
        g_autofree char *file = read_file(dir, name, &size);
        g_autoptr(GString) turned = g_string_new_len(file + 4, (gssize)size - 4);
        write_file(dir, name, g_string_append_len(turned, file, 4)->str, (gssize)size);
    }
    quern_do(dir, "prp %d --proof-power 2", P);
    assert_listing(dir, "proof", "4423-2.proof");
}

/* gpuOwl's flags */

static void test_flags(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    write_file(dir, "config.txt",
               "\uFEFF# mine\r\n-user ann -cpu \"Al's box\"  -maxAlloc 1\r\n\r\n! 1K:13:256 "
               "TAIL=1\r\n-use "
               "INPLACE=1 -proof 3 # why\r\n",
               -1);
    write_file(dir, "worktodo-0.txt", "PRP=4423\n", -1);
    g_autoptr(Quern) run = quern_run(dir, "gpuowl -user bob -fft 1K:13:256 -yield -workers 2 -d 0");
    assert_status(run, 0);
    assert_contains(run->err, "config.txt:4: settings for one FFT have no meaning here");
    assert_contains(run->err, "config.txt:5: -use INPLACE=1 has no meaning here");
    assert_contains(run->err, "-fft 1K:13:256 has no meaning here");
    assert_contains(run->err, "-yield has no meaning here");
    g_assert_cmpuint(
        count_in(dir, "results-0.txt", "\"user\": \"bob\", \"computer\": \"Al's box\""), ==, 1);
    assert_listing(dir, "proof", "4423-3.proof");

    g_autoptr(Quern) seven = quern_run(dir, "gpuowl -mprimeDir ../m -from 5 -D 330 -maxBufs 9");
    assert_status(seven, 0);
    assert_contains(strstr(seven->err, "-mprimeDir ../m has no meaning"),
                    "-maxBufs 9 has no meaning");

    quern_do(dir, "gpuowl -verify proof/4423-3.proof");
    g_autoptr(Quern) paused = quern_run(dir, "gpuowl -prp 9973 -iters 100 --json");
    assert_res64(paused, 9973, 100);
    g_autoptr(Quern) pm1 = quern_run(dir, "gpuowl -pm1 2239 -B1 1000 -rB2 30");
    assert_contains(pm1->out, "4183719099359 (stage 2) with B1 = 1000 and B2 = 30000");
    write_file(dir, "sub/config.txt", "-B1 1000 -B2 2000\n", -1);
    g_autoptr(Quern) later = quern_run(dir, "gpuowl --dir=sub -pm1 2239 -rB2 30");
    assert_contains(later->out, "with B1 = 1000 and B2 = 30000");

    static const struct {
        const char *flags;
        int status;
        const char *message;
    } refused[] = {
        {"-prp 136279841", 3, "--vram allows 1 MiB"},
        {"-prp 136279841 -maxAlloc 0.01G", 3, "--vram allows 10.2 MiB"},
        {"-maxAlloc lots", 2, "-maxAlloc: 'lots'"},
        {"-frob 3", 2, "'-frob' is no flag"},
        {"-pm1 1277 -B2 2", 2, "--b2: 2 is below B1"},
        {"-prp 2^127-1", 2, "the P of 2^P - 1"},
        {"-user", 2, "-user needs a value"},
        {"-prp 127 -ll 127", 2, "two jobs"},
        {"-iters 10000", 2, "needs -prp or -ll"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(refused); i++) {
        g_autoptr(Quern) quern = quern_run(dir, "gpuowl %s --json", refused[i].flags);
        assert_status(quern, refused[i].status);
        assert_contains(qn_json_get_text(quern->json, "error"), refused[i].message);
    }
}

static void test_limits(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    g_autofree char *long_name = g_strnfill(257, 'a');
    quern_fails(2, "--computer: the name has 257 bytes, and may have 256", dir, "run --computer %s",
                long_name);
    g_autofree char *commas = g_strnfill(8186, ',');
    g_autofree char *line = g_strconcat("PRP=127", commas, NULL);
    write_file(dir, "worktodo.txt", line, -1);
    quern_fails(2, "it has 8193 bytes, and a work line may have 8192", dir, "run");
}

static void test_link(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    g_autoptr(Scratch) pool = scratch_new();
    g_autofree char *program = g_find_program_in_path("quern");
    g_autofree char *link = g_build_filename(dir, "gpuowl", NULL);
    g_assert_cmpint(symlink(program, link), ==, 0);
    write_file(pool, "worktodo.txt", "PRP=127\n", -1);
    write_file(pool, "config.txt", "-user ann\n", -1);
    int status = 0;
    g_assert_true(g_spawn_sync(NULL, (char *[]){link, "-dir", dir, "-pool", pool, "--quiet", NULL},
                               NULL, G_SPAWN_STDOUT_TO_DEV_NULL, NULL, NULL, NULL, NULL, &status,
                               NULL));
    g_assert_cmpint(status, ==, 0);
    assert_results(pool, EXPONENTS(127));
    g_assert_cmpuint(count_in(pool, "results.txt", "\"ann\""), ==, 1);
}

/* A command, killed before each step that changes a file; `quern run` then sees to its line. */
static void test_killed_at_each_step(const void *row)
{
    const char *const *job = row;
    unsigned step = 0;
    for (gboolean killed = TRUE; killed;) {
        g_autoptr(Scratch) dir = scratch_new();
        write_file(dir, "worktodo.txt", job[1], -1);
        g_autoptr(Quern) quern =
            quern_run(dir, "%s KILL_AT=%u %s", preload("fatal_disk"), ++step, job[0]);
        killed = quern->status == -SIGKILL;
        quern_do(dir, "run");
        for (const char *const *part = job + 2; *part; part++)
            g_assert_cmpuint(count_in(dir, "results.txt", *part), ==, 1);
        g_assert_cmpuint(count_in(dir, "results.txt", "\n"), ==, g_strv_length((char **)job) - 2);
        g_autofree char *work = read_file(dir, "worktodo.txt", NULL);
        g_assert_cmpuint(strspn(work, " "), ==, strlen(work)); /* If it was not yet cut. */
        g_assert_false(file_exists(dir, "results.txt.lck") || file_exists(dir, "worktodo.txt.lck"));
        g_autofree char *state = g_build_filename(dir, "checkpoints", NULL);
        g_autoptr(GDir) left = g_dir_open(state, 0, NULL);
        for (const char *name = NULL; (name = g_dir_read_name(left));)
            g_assert_true(g_str_has_suffix(name, ".lock"));
    }
    g_assert_cmpuint(step, >, 15);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/gimps/worker-files", test_worker_files);
    g_test_add_func("/gimps/worker-lock", test_worker_lock);
    g_test_add_func("/gimps/progress", test_progress);
    g_test_add_func("/gimps/takeover", test_takeover);
    g_test_add_func("/gimps/takeover-of-ll", test_takeover_of_ll);
    g_test_add_func("/gimps/takeover-from-gpuowl", test_takeover_from_gpuowl);
    g_test_add_func("/gimps/takeover-of-gpuowls-ll", test_takeover_of_gpuowls_ll);
    g_test_add_func("/gimps/takeover-with-a-pool", test_takeover_with_a_pool);
    g_test_add_func("/gimps/residues-of-gpuowl-7", test_residues_of_gpuowl_7);
    g_test_add_func("/gimps/flags", test_flags);
    g_test_add_func("/gimps/limits", test_limits);
    g_test_add_func("/gimps/link", test_link);
    static const char *const owed[] = {"pm1 127", "Test=N/A,127,30,0\n", "\"NF\"", "\"LL\"", NULL};
    static const char *const proved[] = {"prp 257", "PRP=257\n", "\"md5\"", NULL};
    g_test_add_data_func("/gimps/killed/pm1", owed, test_killed_at_each_step);
    g_test_add_data_func("/gimps/killed/proof", proved, test_killed_at_each_step);
    return g_test_run();
}
