/* Proofs, their verifying, cofactors, residue types and certificates, against GMP and peers. */
#include <signal.h>

#include "support/forgery.h"
#include "support/queues.h"
#include "workloads/mersenne/proof.h"

/* The last two are PRPLL's, with `-m slow`; the others were made with GMP. */
static const struct {
    uint32_t p;
    unsigned power;
    const char *md5;
} PROOFS[] = {
    {127, 2, "daaa98d792b74d48ceb7726da656cb71"},
    {4423, 4, "e600b02b414f11d466fe3cd4fe23c471"},
    {9697, 5, "fd732aac529295bee8ba4b17d34e92a9"},
    {19949, 6, "1907069cc8ad8d479640fdb1703895ff"},
    {800011, 5, "2de9c79d06a7a8326946175a77b62970"},
    {859433, 5, "ed20fd6fc0eeec178eabd32c3bdb9c40"},
};

enum {
    OF_4423 = 1,
    OF_9697 = 2,
};

/* The file is whole, and is the one that the job's result names. Returns its MD5. */
static char *released_proof(const char *dir, const json_t *result, unsigned power)
{
    g_autofree char *name =
        g_strdup_printf("proof/%d-%u.proof", (int)get_int(result, "exponent"), power);
    gsize size = 0;
    g_autofree char *file = read_file(dir, name, &size);
    g_assert_nonnull(file);
    char *md5 = g_compute_checksum_for_data(G_CHECKSUM_MD5, (const guchar *)file, size);
    g_autoptr(json_t) want =
        qn_json_pack("{si si si ss}", "version", 1, "power", power, "hashsize", 64, "md5", md5);
    g_assert_true(json_equal(json_object_get(result, "proof"), want));
    return md5;
}

static void assert_known_proof(const char *dir, const json_t *result, size_t row)
{
    g_autofree char *md5 = released_proof(dir, result, PROOFS[row].power);
    g_assert_cmpstr(md5, ==, PROOFS[row].md5);
}

static void test_known_proof(const void *data)
{
    const size_t row = GPOINTER_TO_SIZE(data);
    const uint32_t p = PROOFS[row].p;
    const unsigned power = PROOFS[row].power;
    g_autoptr(Scratch) dir = scratch_new();
    g_autoptr(Quern) test = quern_run(dir, "prp %u --proof-power %u --json", p, power);
    assert_status(test, 0);
    assert_contains(test->err, "of the disk, and");
    assert_known_proof(dir, test->json, row);
    g_autofree char *name = g_strdup_printf("proof/%u-%u.proof", p, power);
    g_autoptr(Quern) sound = quern_run(dir, "verify %s --json", name);
    assert_status(sound, 0);
    g_assert_true(json_is_true(json_object_get(sound->json, "valid")));
    g_assert_cmpstr(get_text(sound->json, "res64"), ==, get_text(test->json, "res64"));

    gsize size = 0;
    g_free(read_file(dir, name, &size));
    const size_t bits = 8 * qn_residue_size(p);
    for (unsigned value = 0; value <= power; value++) {
        /* The last bit lies beyond the number's own. */
        const size_t within =
            value == power ? bits - 1 : (size_t)g_test_rand_int_range(0, (gint32)bits);
        const size_t bit = 8 * size - (power + 1 - value) * bits + within;
        flip_bit(dir, name, bit);
        g_autoptr(Quern) false_one = quern_run(dir, "verify %s --json", name);
        assert_status(false_one, 1);
        g_assert_true(json_is_false(json_object_get(false_one->json, "valid")));
        flip_bit(dir, name, bit);
    }
    g_autoptr(json_t) results = read_results(dir);
    g_assert_cmpuint(json_array_size(results), ==, 1);
    assert_listing(dir, "checkpoints", "");
}

static void test_powers(void)
{
    static const uint32_t defaults[][2] = {{227, 0},       {229, 1},        {59999999, 9},
                                           {60000011, 10}, {136279841, 10}, {332192831, 11}};
    for (size_t i = 0; i < G_N_ELEMENTS(defaults); i++)
        g_assert_cmpuint(qn_proof_default_power(defaults[i][0]), ==, defaults[i][1]);
    for (uint32_t p = 3; p < 3000; p += 2) {
        g_autofree gboolean *taken = g_new0(gboolean, p);
        g_assert_cmpuint(qn_proof_default_power(p), <=, qn_proof_max_power(p));
        for (unsigned level = 0; level < qn_proof_max_power(p); level++) {
            for (uint32_t leaf = 0, last = 0; leaf < 1U << level; leaf++) {
                const uint32_t point = qn_proof_point(p, level, leaf);
                g_assert_true(point > last && point < p && !taken[point]);
                taken[last = point] = TRUE;
            }
        }
    }
}

static void test_options(void)
{
    static const struct {
        const char *options;
        const char *listing;
    } cases[] = {
        {"prp 4423", "4423-3.proof"},
        {"prp 4423 --no-proof", NULL},
        {"prp 4423 --proof-power 0", NULL},
        {"prp 4423 --no-proof --proof-power 1", "4423-1.proof"},
        {"prp 127", NULL},
        {"prp 127 --proof", "127-1.proof"},
        {"prp 3 --proof-power 13", "3-1.proof"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Scratch) dir = scratch_new();
        g_autoptr(Quern) quern = quern_run(dir, "%s --json", cases[i].options);
        assert_status(quern, 0);
        g_assert_cmpint(json_object_get(quern->json, "proof") != NULL, ==,
                        cases[i].listing != NULL);
        g_assert_cmpint(file_exists(dir, "proof"), ==, cases[i].listing != NULL);
        if (cases[i].listing)
            assert_listing(dir, "proof", cases[i].listing);
    }
}

/* In the test, at a kept residue, in each step of the making, in the halving and in the squaring.
 */
static void test_injected_errors(void)
{
    static const unsigned units[] = {277,  2212, 2213, 4424, 4425, 4426,
                                     4428, 4431, 4432, 4435, 4500, 4712};
    for (size_t i = 0; i < G_N_ELEMENTS(units); i++) {
        g_autoptr(Scratch) dir = scratch_new();
        g_autoptr(Quern) quern =
            quern_run(dir, "QUERN_INJECT=corrupt:%u prp 4423 --proof-power 4 --json", units[i]);
        assert_res64(quern, 4423, 0);
        g_assert_cmpint(get_int(quern->json, "rollbacks"), ==, 1);
        assert_known_proof(dir, quern->json, OF_4423);
        g_autoptr(Quern) verify =
            quern_run(dir, "QUERN_INJECT=corrupt:%zu verify proof/4423-4.proof --json", i + 1);
        assert_status(verify, 0);
        g_assert_cmpint(get_int(verify->json, "rollbacks"), ==, 1);
    }
}

/* Gives the file another residue, under a right checksum. */
static void falsify(const char *dir, const char *name)
{
    gsize size = 0;
    g_autofree char *file = read_file(dir, name, &size);
    file[size - 100] ^= 1;
    mend_checksum(file, size);
    write_file(dir, name, file, (gssize)size);
}

/* Iteration 553 is the first of level 2, so the proof can still be of power 2. */
static void test_spoilt_residue_lowers_the_power(void)
{
    static const char name[] = "checkpoints/prp-4423.side.proof-553";
    g_autoptr(Scratch) clean = scratch_new();
    g_autoptr(Quern) lower = quern_run(clean, "prp 4423 --proof-power 2 --json");
    g_autofree char *want = released_proof(clean, lower->json, 2);
    for (int damage = 0; damage < 2; damage++) {
        g_autoptr(Scratch) dir = scratch_new();
        quern_do(dir, "prp 4423 --proof-power 4 --iters 1000");
        if (damage == 0)
            remove_file(dir, name);
        else
            flip_bit(dir, name, 2000);
        g_autoptr(Quern) quern = quern_run(dir, "prp 4423 --proof-power 4 --json");
        assert_res64(quern, 4423, 0);
        assert_contains(quern->err, damage ? "power to 2" : "will be of power 2");
        g_autofree char *md5 = released_proof(dir, quern->json, 2);
        g_assert_cmpstr(md5, ==, want);
        assert_listing(dir, "checkpoints", "");
    }
}

/* The test itself was right, so none of it is done again, and the proof keeps its power. */
static void test_audit_mends_kept_residues(void)
{
    static const char *const wrong[][2] = {{"553"}, {"277"}, {"4148"}, {"830", "3318"}};
    for (size_t i = 0; i < G_N_ELEMENTS(wrong); i++) {
        g_autoptr(Scratch) dir = scratch_new();
        quern_do(dir, "prp 4423 --proof-power 4 --iters 4400");
        for (size_t k = 0; k < 2 && wrong[i][k]; k++) {
            g_autofree char *name =
                g_strconcat("checkpoints/prp-4423.side.proof-", wrong[i][k], NULL);
            falsify(dir, name);
        }
        g_autoptr(Quern) quern = quern_run(dir, "prp 4423 --proof-power 4 --json");
        assert_res64(quern, 4423, 0);
        assert_known_proof(dir, quern->json, OF_4423);
        g_autofree char *found = g_strdup_printf("iteration %s was the first wrong", wrong[i][0]);
        assert_contains(quern->err, found);
        g_assert_null(strstr(quern->err, "the test went wrong"));
        assert_listing(dir, "checkpoints", "");
    }
}

/* A checkpoint of release 0.1 has no witness, so only the proof can show that it is wrong. */
static Scratch *wrong_from(unsigned iteration)
{
    Scratch *dir = scratch_new();
    quern_do(dir, "prp 4423 --proof-power 4 --iters %u", iteration);
    g_auto(Forgery) forgery = forgery_read(dir);
    forgery_drop_witness(&forgery);
    forgery.state->str[g_test_rand_int_range(4, 500)] ^= 1;
    forgery_write(&forgery);
    return dir;
}

/* The residue at the end of the wrong stretch is made by the audit, so the test goes on from there.
 */
static void test_audit_redoes_the_test_from_its_error(void)
{
    static const unsigned cases[][2] = {
        {100, 277}, {2212, 2489}, {3000, 3042}, {4400, 4148}, {4423, 4148}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Scratch) dir = wrong_from(cases[i][0]);
        g_autoptr(Quern) quern = quern_run(dir, "prp 4423 --proof-power 4 --json");
        assert_res64(quern, 4423, 0);
        assert_known_proof(dir, quern->json, OF_4423);
        g_autofree char *back = g_strdup_printf("going back to iteration %u\n", cases[i][1]);
        assert_contains(quern->err, back);
        g_assert_cmpint(get_int(json_object_get(quern->json, "errors"), "gerbicz"), ==, 1);
    }
}

/* Once the proof has failed, neither the loss of its residues nor --no-proof lets the result pass.
 */
static void test_doubt_is_never_dropped(void)
{
    g_autoptr(Scratch) dir = wrong_from(3000);
    g_autoptr(Quern) first =
        quern_start(dir, "QUERN_INJECT=stall:%d prp 4423 --proof-power 4", 2 * 4423 + 1);
    quern_kill_after(first, "stalls after auditing step");
    assert_file(dir, "results.txt", NULL);
    remove_file(dir, "checkpoints/prp-4423.side.proof-2212");
    remove_file(dir, "checkpoints/prp-4423.side.proof-1106");
    g_autoptr(Quern) quern = quern_run(dir, "prp 4423 --no-proof --json");
    assert_res64(quern, 4423, 0);
    assert_contains(quern->err, "the test went wrong");
}

static void test_begun_without_a_proof(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    quern_do(dir, "prp 4423 --no-proof --iters 3000");
    g_autoptr(Quern) quern = quern_run(dir, "prp 4423 --json");
    assert_res64(quern, 4423, 0);
    assert_contains(quern->err, "there will be no proof");
    g_assert_null(json_object_get(quern->json, "proof"));
}

/* Neither an error in such a run nor its end may touch what the later checkpoint needs. */
static void test_earlier_iteration_leaves_the_proof_be(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    quern_do(dir, "prp 4423 --proof-power 4 --iters 3000");
    g_autoptr(Quern) faulty = quern_run(dir, "QUERN_INJECT=corrupt:always prp 4423 --iters 2500");
    assert_status(faulty, 4);
    write_file(dir, "proof", "nothing can be written below a file", -1);
    g_autoptr(Quern) blocked = quern_run(dir, "prp 4423 --proof-power 4");
    assert_status(blocked, 5);
    remove_file(dir, "proof");
    g_autoptr(Quern) early = quern_run(dir, "prp 4423 --iters 100 --json");
    assert_res64(early, 4423, 100);
    g_assert_false(file_exists(dir, "proof"));
    g_autoptr(Quern) whole = quern_run(dir, "prp 4423 --json");
    assert_known_proof(dir, whole->json, OF_4423);
}

static void test_proof_can_be_given_up(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    write_file(dir, "proof", "nothing can be written below a file", -1);
    g_autoptr(Quern) blocked = quern_run(dir, "prp 1277");
    assert_contains(blocked->err, "--no-proof");
    quern_do(dir, "prp 1277 --no-proof");
    assert_results(dir, EXPONENTS(1277));
}

/* M11 is 23 * 89. This middle is right modulo 23 and zero modulo 89, and B is wrong modulo 89. */
static void test_forgery(void)
{
    uint16_t values[2] = {0};
    for (uint16_t x = 0, middle = 3, last = 3; x < 2047; x++) {
        for (int i = 0; x == 0 && i < 11; i++) {
            last = (uint16_t)(last * last % 2047);
            middle = i < 6 ? last : middle;
        }
        values[0] = x % 23 == last % 23 && x % 89 == (last + 1) % 89 ? x : values[0];
        values[1] = x % 23 == middle % 23 && x % 89 == 0 ? x : values[1];
    }
    g_autoptr(Scratch) dir = scratch_new();
    g_autoptr(GBytes) file = qn_proof_encode(&(QnProof){11, 1, (const char *)values}, NULL);
    write_file(dir, "a.proof", g_bytes_get_data(file, NULL), (gssize)g_bytes_get_size(file));
    g_autoptr(Quern) quern = quern_run(dir, "verify a.proof");
    assert_status(quern, 1);
}

static void test_each_write_fails(void)
{
    unsigned n = 1;
    for (gboolean fired = TRUE; fired; n++) {
        g_autoptr(Scratch) dir = scratch_new();
        g_autoptr(Quern) faulty =
            quern_run(dir, "QUERN_INJECT=write:%u prp 131 --proof-power 2", n);
        fired = strstr(faulty->err, "injected fault") != NULL;
        if (faulty->status != 0) {
            assert_status(faulty, 5);
            quern_do(dir, "prp 131 --proof-power 2");
        }
        assert_results(dir, EXPONENTS(131));
        g_autoptr(json_t) results = read_results(dir);
        g_free(released_proof(dir, json_array_get(results, 0), 2));
        assert_listing(dir, "checkpoints", "");
    }
    g_assert_cmpuint(n, >, 20);
}

static void test_killed_at_random(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    write_file(dir, "worktodo.txt", "PRP=9697\n", -1);
    quern_do(dir, "prp 9697 --proof-power 5 --iters 9690");
    int kills = 0;
    for (gboolean is_done = FALSE; !is_done; kills += is_done ? 0 : 1) {
        g_autoptr(Quern) quern =
            quern_start(dir, "run --proof-power 5 --checkpoint-every 0.01 --slice 0.001");
        quern_await(quern, "\n");
        g_usleep((gulong)g_test_rand_int_range(0, 10000 * (kills + 1)));
        kill(quern->pid, SIGKILL);
        is_done = quern_wait(quern)->status == 0;
        assert_status(quern, is_done ? 0 : -SIGKILL);
    }
    g_assert_cmpint(kills, >=, 2);
    assert_results(dir, EXPONENTS(9697));
    g_autoptr(json_t) results = read_results(dir);
    assert_known_proof(dir, json_array_get(results, 0), OF_9697);
}

/* A stall holds the job at a known step, for the kill. */
static void test_resumes_in_each_phase(void)
{
    static const char *const steps[][2] = {{"9699", "proof step"},
                                           {"9707", "proof step"},
                                           {"9712", "proof step"},
                                           {"9716", "verifying step"},
                                           {"9900", "verifying step"}};
    g_autoptr(Scratch) dir = scratch_new();
    for (size_t i = 0; i < G_N_ELEMENTS(steps); i++) {
        g_autoptr(Quern) quern = quern_start(
            dir,
            "QUERN_INJECT=stall:%s prp 9697 --proof-power 5 --checkpoint-every 0.01 --slice 0.001",
            steps[i][0]);
        quern_kill_after(quern, "the device stalls");
        g_autofree char *resumed = g_strconcat("resuming from ", i ? steps[i - 1][1] : "", NULL);
        if (i > 0)
            assert_contains(quern->err, resumed);
    }
    g_autoptr(Quern) last = quern_run(dir, "prp 9697 --json");
    assert_res64(last, 9697, 0);
    assert_known_proof(dir, last->json, OF_9697);
}

static void test_files_that_are_no_proofs(void)
{
#define HEAD "PRP PROOF\nVERSION=2\nHASHSIZE=64\n"
    static const char *const cases[][2] = {
        {"", "does not start as"},
        {"PRP PROOF\r\nVERSION=2\r\n", "line endings"},
        {HEAD "POWER=1\nNUMBER=M7\nx", "has 1 bytes after its header and should have 2"},
        {HEAD "POWER=1\nNUMBER=M7\nxyz", "has 3 bytes"},
        {HEAD "POWER=0\nNUMBER=M7\nx", "POWER"},
        {HEAD "POWER=2x4\nNUMBER=M7\nxyz", "one part"},
        {HEAD "POWER=1\nBASE=5\nNUMBER=M7\nxy", "base 3"},
        {HEAD "POWER=1\nNUMBER=F7\nxy", "Mersenne numbers only"},
        {HEAD "POWER=1\nNUMBER=M9\nwxyz", "divisible by 3"},
        {HEAD "POWER=1\nNUMBER=M11/29\nwxyz", "29 does not divide"},
    };
    g_autoptr(Scratch) dir = scratch_new();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        write_file(dir, "a.proof", cases[i][0], -1);
        g_autoptr(Quern) quern = quern_run(dir, "verify a.proof");
        assert_status(quern, 2);
        assert_contains(quern->err, "a.proof: ");
        assert_contains(quern->err, cases[i][1]);
    }
    static const char endless[] = HEAD "POWER=1\nNUMBER=M7/";
    write_sparse_file(dir, "a.proof", endless, strlen(endless), 10000);
    g_autoptr(Quern) wide = quern_run(dir, "verify a.proof");
    assert_contains(wide->err, "over the limit of 8192 bytes");
    static const char start[] = HEAD "POWER=24\nNUMBER=M999999937\n";
    write_sparse_file(dir, "a.proof", start, strlen(start), (size_t)20 << 30);
    g_autoptr(Quern) huge = quern_run(dir, "verify a.proof");
    assert_contains(huge->err, "should have 3124999825");
    /* Zero is its own square, and so meets every equation. */
    static const char zeros[] = HEAD "POWER=1\nNUMBER=M13\n\0\0\0\0";
    write_file(dir, "a.proof", zeros, sizeof zeros - 1);
    g_autoptr(Quern) quern = quern_run(dir, "verify a.proof");
    assert_status(quern, 1);
    g_assert_cmpstr(quern->out, ==, "the proof in a.proof is not valid\n");
    add_job(dir, "-- verify a.proof");
    g_autoptr(Quern) run = quern_run(dir, "run");
    assert_status(run, 1);
    await_reason(dir, 1, "is not valid");
}

static void test_verifying_needs_no_folder(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    quern_do(dir, "prp 1277");
    write_file(dir, "locked/checkpoints", "nothing can be written below a file", -1);
    g_autofree char *locked = g_build_filename(dir, "locked", NULL);
    g_autoptr(Quern) quern = quern_run(locked, "verify ../proof/1277-2.proof --json");
    assert_res64(quern, 1277, 0);
    assert_contains(quern->err, "no checkpoint is kept");
    assert_listing(dir, "locked", "checkpoints");
}

static void test_cofactors(void)
{
    static const char *const cases[][4] = {
        {"11", "23", "P", "00000000000003f5"},
        {"67", "193707721", "P", "2e99406cf50fc7f1"},
        {"1063", "1485761479", "P", "e60e3bc81a3768f9"},
        {"2239", "4183719099359", "C", "c727712e8794a8e8"},
        {"3041", "24329,5565031", "P", "a08c4aa776467c43"},
        {"10039", "45613381103", "C", "9588992746b6981f"},
    };
    g_autoptr(Scratch) dir = scratch_new();
    write_file(dir, "worktodo.txt",
               "PRP=" AID ",1,2,3041,-1,99,0,3,5,\"24329,5565031\"\nPRP=2239\n", -1);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Quern) quern =
            quern_run(dir, "prp %s --factors %s --json", cases[i][0], cases[i][1]);
        assert_status(quern, 0);
        g_assert_cmpstr(qn_json_get_text(quern->json, "status"), ==, cases[i][2]);
        g_assert_cmpstr(qn_json_get_text(quern->json, "res64"), ==, cases[i][3]);
        g_assert_cmpint(get_int(quern->json, "residue-type"), ==, 5);
        g_assert_true(g_str_has_prefix(
            cases[i][1],
            json_string_value(json_array_get(json_object_get(quern->json, "known-factors"), 0))));
    }
    assert_file(dir, "worktodo.txt", "PRP=2239\n"); /* That asks for another result. */
    quern_do(dir, "prp 3041");
    g_assert_true(file_exists(dir, "proof/3041-2-2.proof"));
    g_autofree char *proof = read_file(dir, "proof/3041-2.proof", NULL);
    assert_contains(proof, "\nNUMBER=M3041/24329/5565031\n");
    g_autoptr(Quern) verify = quern_run(dir, "verify proof/3041-2.proof");
    assert_contains(verify->out, "(2^3041 - 1) / 24329 / 5565031 is a probable prime");
}

/* 3^((M + offset) / divisor) mod M. */
static char *oracle_residue(uint32_t p, int offset, unsigned divisor)
{
    g_auto(QnInt) modulus;
    g_auto(QnInt) x;
    mpz_inits(modulus, x, NULL);
    oracle_mersenne(modulus, p);
    mpz_set_si(x, offset);
    mpz_add(x, x, modulus);
    mpz_divexact_ui(x, x, divisor);
    g_auto(QnInt) three;
    mpz_init_set_ui(three, 3);
    mpz_powm(x, three, x, modulus);
    return g_strdup_printf("%016lx", mpz_get_ui(x));
}

static void test_residue_types(void)
{
    static const int powers[][2] = {{-1, 1}, {-1, 2}, {1, 1}, {1, 2}};
    for (unsigned i = 0; i < 3 * G_N_ELEMENTS(powers); i++) {
        const unsigned type = 1 + i / 3;
        const uint32_t p = i % 3 ? 1277 : 1279;
        g_autoptr(Scratch) dir = scratch_new();
        if (i % 3) /* The residue that types 2 and 4 need must outlast a stop on either side. */
            quern_do(dir, "prp %u --residue-type %u --iters %u", p, type, p + 1 - i % 3);
        g_autofree char *line = g_strdup_printf("PRPDC=1,2,%u,-1,70,0,3,%u\n", p, type);
        write_file(dir, "worktodo.txt", line, -1);
        g_autoptr(Quern) run = quern_run(dir, "run --json");
        const json_t *result = json_array_get(json_object_get(run->json, "results"), 0);
        g_autofree char *want =
            oracle_residue(p, powers[type - 1][0], (unsigned)powers[type - 1][1]);
        g_assert_cmpstr(qn_json_get_text(result, "res64"), ==, want);
        g_assert_cmpstr(qn_json_get_text(result, "status"), ==, p == 1279 ? "P" : "C");
        g_assert_cmpint(get_int(result, "residue-type"), ==, type);
    }
}

/* The hash is PRPLL's, of 1000 squarings of 3. */
static void test_certificate(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    write_file(dir, "worktodo.txt", "PRP=127\nCert=" AID ",1,2,1257787,-1,1000\n", -1);
    g_autofree char *start = g_malloc0(qn_residue_size(1257787));
    *start = 3;
    write_file(dir, "M1257787.cert", start, 1000);
    g_autoptr(Quern) cut = quern_run(dir, "run --max-tasks 1");
    assert_status(cut, 1);
    assert_contains(strstr(cut->err, "M1257787.cert has 1000 bytes and should have 157224"),
                    "prp-127");

    write_file(dir, "M1257787.cert", start, (gssize)qn_residue_size(1257787));
    g_autoptr(Quern) run =
        quern_run(dir, "QUERN_INJECT=corrupt:10 run --checkpoint-every 0.3 --user ann");
    assert_status(run, 0);
    g_autoptr(json_t) results = read_results(dir);
    g_autofree char *line = qn_json_line(json_array_get(results, 1));
    assert_contains(line,
                    "{\"worktype\": \"Cert\", \"exponent\": 1257787, \"sha3-hash\": "
                    "\"68b9f59704469b382ba64478128e3be9f8353815938fe6d23578c405e6b9d1e5\", "
                    "\"squarings\": 1000, \"shift-count\": 0, \"error-code\": \"00000000\", ");
    assert_contains(line, "\"user\": \"ann\", \"aid\": \"" AID);
    assert_file(dir, "worktodo.txt", "");
    assert_file(dir, "M1257787.cert", NULL);
    assert_listing(dir, "checkpoints", "");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(PROOFS); i++) {
        g_autofree char *name = g_strdup_printf("/proofs/known/%u", PROOFS[i].p);
        if (PROOFS[i].p < 100000 || g_test_slow())
            g_test_add_data_func(name, GSIZE_TO_POINTER(i), test_known_proof);
    }
    g_test_add_func("/proofs/powers", test_powers);
    g_test_add_func("/proofs/options", test_options);
    g_test_add_func("/proofs/injected-errors", test_injected_errors);
    g_test_add_func("/proofs/spoilt-residue", test_spoilt_residue_lowers_the_power);
    g_test_add_func("/proofs/audit/mends", test_audit_mends_kept_residues);
    g_test_add_func("/proofs/audit/redoes", test_audit_redoes_the_test_from_its_error);
    g_test_add_func("/proofs/audit/doubt", test_doubt_is_never_dropped);
    g_test_add_func("/proofs/begun-without", test_begun_without_a_proof);
    g_test_add_func("/proofs/earlier-iteration", test_earlier_iteration_leaves_the_proof_be);
    g_test_add_func("/proofs/given-up", test_proof_can_be_given_up);
    g_test_add_func("/proofs/forgery", test_forgery);
    g_test_add_func("/proofs/each-write", test_each_write_fails);
    g_test_add_func("/proofs/killed-at-random", test_killed_at_random);
    g_test_add_func("/proofs/resumes-in-each-phase", test_resumes_in_each_phase);
    g_test_add_func("/proofs/files-that-are-none", test_files_that_are_no_proofs);
    g_test_add_func("/proofs/no-folder", test_verifying_needs_no_folder);
    g_test_add_func("/proofs/cofactors", test_cofactors);
    g_test_add_func("/proofs/residue-types", test_residue_types);
    g_test_add_func("/proofs/certificate", test_certificate);
    return g_test_run();
}
