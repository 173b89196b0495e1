/* What a user of genefer brings along: tests that it has begun, and sieves' lists. */
#include "base/sealed.h"
#include "residue/modulus.h"
#include "support/program.h"
#include "workloads/fermat/fermat.h"

/* 278^256 + 1 is prime. Its exponent has 2079 bits, for which genefer has blocks of 33 bits and
 * keeps a residue after every 17. */
enum {
    B = 278,
    PLACES = 256,
    BITS = 2079,
    BLOCK = 33,
    SPAN = 17,
    POINTS = 128,
};

typedef struct {
    uint32_t primes[3];
    unsigned count;
    gboolean is_interleaved;
} Build;

static const Build BUILDS[] = {
    {{2130706433, 2113929217}, 2, FALSE},
    {{4194304001, 4076863489, 3942645761}, 3, FALSE},
    {{4194304001, 4076863489, 3942645761}, 3, TRUE},
};

typedef int32_t Digits[PLACES];

/* 2^(E >> bits_left), by GMP. */
static void residue_at(mpz_t x, const mpz_t modulus, unsigned bits_left)
{
    g_auto(QnInt) exponent;
    mpz_init(exponent);
    mpz_fdiv_q_2exp(exponent, modulus, bits_left);
    mpz_sub_ui(exponent, exponent, bits_left == 0);
    mpz_set_ui(x, 2);
    mpz_powm(x, x, exponent, modulus);
}

/* In the registers they are signed, and a carry out of the last comes back negated. */
static void to_digits(const mpz_t value, gboolean are_signed, Digits digits)
{
    g_auto(QnInt) rest;
    mpz_init_set(rest, value);
    for (int i = 0; i < PLACES; i++) {
        digits[i] = (int32_t)mpz_fdiv_q_ui(rest, rest, B);
        if (are_signed && digits[i] > B / 2) {
            digits[i] -= B;
            mpz_add_ui(rest, rest, 1);
        }
    }
    digits[0] -= (int32_t)mpz_get_ui(rest);
}

static void add_word(GString *file, int64_t word)
{
    g_string_append_len(file, (const char *)&(uint32_t){(uint32_t)word}, sizeof(uint32_t));
}

static void write_with_trailer(const char *dir, const char *name, GString *file)
{
    add_word(file, qn_crc32(file->str, file->len) ^ 0x5DC88853);
    write_file(dir, name, file->str, (gssize)file->len);
}

static void add_registers(GString *file, const Build *build, Digits *registers, unsigned count)
{
    const unsigned together = build->is_interleaved ? 2 : build->count;
    for (unsigned i = 0; i < count * together * PLACES; i++) {
        const unsigned within = i % (together * PLACES);
        const int64_t prime = build->primes[build->is_interleaved ? within % 2 : within / PLACES];
        const unsigned place = build->is_interleaved ? within / 2 : within % PLACES;
        add_word(file, (registers[i / (together * PLACES)][place] + prime) % prime);
    }
    for (unsigned i = 0; together < build->count && i < count * PLACES; i++)
        add_word(file, (registers[i / PLACES][i % PLACES] + (int64_t)build->primes[2]) %
                           build->primes[2]);
}

/* With 2 registers, the proof's residues are in files of their own. */
static void write_context(const char *dir, const Build *build, unsigned bits_left, unsigned count,
                          int slip)
{
    g_auto(QnInt) modulus;
    g_auto(QnInt) x;
    g_auto(QnInt) product;
    mpz_inits(modulus, x, NULL);
    mpz_init_set_ui(product, 1);
    mpz_ui_pow_ui(modulus, B, PLACES);
    mpz_add_ui(modulus, modulus, 1);
    g_autofree Digits *registers = g_malloc0((3 + POINTS) * sizeof(Digits));
    for (unsigned left = MAX(bits_left, 1); left < BITS; left++) {
        if (left % BLOCK && left % SPAN)
            continue;
        residue_at(x, modulus, left);
        if (left % BLOCK == 0)
            mpz_mul(product, product, x);
        if (left % SPAN == 0)
            to_digits(x, count > 2, registers[3 + left / SPAN]);
        if (left % SPAN || count > 2)
            continue;
        g_autoptr(GString) point = g_string_new_len((char *)(uint32_t[]){PLACES, B}, 8);
        g_string_append_len(point, (char *)registers[3 + left / SPAN], sizeof(Digits));
        g_autofree char *name = g_strdup_printf("g8_278_%u.ckpt", left / SPAN);
        write_with_trailer(dir, name, point);
    }
    residue_at(x, modulus, bits_left);
    mpz_mod(product, product, modulus);
    to_digits(x, TRUE, registers[0]);
    to_digits(product, TRUE, registers[1]);
    registers[0][7] += slip;
    const int32_t header[] = {-1, 0, (int32_t)bits_left - 1, 0, 0, 4 + (int32_t)build->count};
    g_autoptr(GString) file = g_string_new_len((const char *)header, sizeof header);
    add_registers(file, build, registers, count);
    write_with_trailer(dir, "g8_278.ctx", file);
}

/* Within a block, at the end of one, at a kept residue, and at the test's end. */
static void test_takeover(void)
{
    static const unsigned places[] = {1000, 30 * BLOCK, 50 * SPAN, 20, 0};
    g_autoptr(Scratch) fresh = scratch_new();
    quern_do(fresh, "genefer -p -n 8 -b 278");
    g_autofree char *proof = sha256_of(fresh, "g8_278.proof");
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
        g_autoptr(Scratch) dir = scratch_new();
        write_context(dir, &BUILDS[i % G_N_ELEMENTS(BUILDS)], places[i], i % 2 ? 3 + POINTS : 2, 0);
        g_autoptr(Quern) quern = quern_run(dir, "genefer -p -n 8 -b 278 --json");
        assert_contains(quern->err, "taking over from g8_278.ctx");
        g_assert_cmpstr(get_text(quern->json, "verdict"), ==, "prp");
        g_assert_cmpint(get_int(quern->json, "rollbacks"), ==, 0);
        g_autofree char *made = sha256_of(dir, "g8_278.proof");
        g_assert_cmpstr(made, ==, proof);
    }
}

static void assert_not_taken(const char *dir, const char *mode, const char *reason)
{
    g_autoptr(Quern) quern = quern_run(dir, "genefer %s -n 8 -b 278 --json", mode);
    assert_contains(strstr(quern->err, "not taking over g8_278.ctx"), reason);
    g_assert_cmpstr(get_text(quern->json, "verdict"), ==, "prp");
}

static void test_contexts_that_are_of_no_use(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    write_context(dir, BUILDS, 1000, 2, 1);
    assert_not_taken(dir, "-q", "fails the Gerbicz check");
    write_context(dir, BUILDS, 1000, 2, 0);
    remove_file(dir, "g8_278_100.ckpt");
    assert_not_taken(dir, "-p", "the proof needs g8_278_100.ckpt");
    flip_bit(dir, "g8_278.ctx", 3000);
    assert_not_taken(dir, "-q", "its checksum is wrong");
    g_autoptr(GString) on_cpu = g_string_new_len((const char *)(int32_t[9]){1}, 36);
    write_with_trailer(dir, "g8_278.ctx", on_cpu);
    assert_not_taken(dir, "-q", "CPU build");
}

/* Lists */

static char *read_list(const char *text, const char *n)
{
    g_autoptr(Scratch) dir = scratch_new();
    write_file(dir, "list", text, -1);
    g_autofree char *path = g_build_filename(dir, "list", NULL);
    QnRuntime rt = {0};
    g_autoptr(QnFolder) folder = qn_folder_at(&rt, dir, NULL);
    g_autoptr(GError) error = NULL;
    g_autoptr(GArray) list = qn_gfn_list_read(path, n, folder, QN_GFN_TEST, &error);
    GString *found = g_string_new(error ? strstr(error->message, "list:") : "");
    for (guint i = 0; list && i < list->len; i++)
        g_string_append_printf(found, "%u,%u ", g_array_index(list, QnModulus, i).n,
                               g_array_index(list, QnModulus, i).b);
    return g_string_free(found, FALSE);
}

static void test_lists(void)
{
    static const char *const cases[][2] = {
        {"ABC $a^4096+1 // Sieved to 1000\n1534\n1536\n", "12,1534 12,1536 "},
        {"ABC $a^$b+1\n1534 4096\n30 32\n", "12,1534 5,30 "},
        {"abc $b^(2^$a)+1\r\n12\t1534\r\nABC $a^32 + 1\r\n30\r\n", "12,1534 5,30 "},
        {"ABC $a*$b^$c$d\n1 1534 4096 +1\n", "12,1534 "},
        {"ABCD $a^4096+1 [1534] // Sieved to 9\n2\n10\nABCD $a^32+1 [30]\n24\n",
         "12,1534 12,1536 12,1546 5,30 5,54 "},
        {"ABCD 1534^$a+1 [4096]\n4096\n", "12,1534 13,1534 "},
        {"ABCD $a^$b+1 [30 32]\n24\n-2 32\n", "5,30 5,54 6,52 "},
        {"1000000:P:1:1534:257\n1 4096\n1 8192\n5000:P:0:30\n1 32\n", "12,1534 13,1534 5,30 "},
        {"b,n\n30,6\n1534,12\n", "6,30 12,1534 "},
        {"n b\n6 30\n", "6,30 "},
        {"\"B\";\"note\";\"N\"\n1534;;4096\n10;a, b;5;;\n", "12,1534 5,10 "},
        {"b,n\n30\n", "list:2: '30' does not have the heading's 2 columns"},
        {"ABC $a^4096-1\n1534\n", "list:2: '1534^4096-1' is not a candidate"},
        {"ABC $a^$b+1\n1534\n", "list:2: the line has too few numbers"},
        {"ABCD $a^4096+1\n2\n", "list:1: an ABCD heading needs its first values"},
        {"1000:M:1:2:258\n3 100\n", "list:1: '1000:M:1:2:258' is NewPGen's heading for other"},
        {"1000:P:1:1534:257\n3 4096\n", "list:2: '3*1534^4096+1' is not a candidate"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *found = read_list(cases[i][0], NULL);
        if (g_str_has_prefix(cases[i][1], "list:"))
            assert_contains(found, cases[i][1]);
        else
            g_assert_cmpstr(found, ==, cases[i][1]);
    }
    g_autofree char *bases = read_list("b\n30\n102^64+1\n", "5");
    g_assert_cmpstr(bases, ==, "5,30 6,102 ");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/genefer-files/takeover", test_takeover);
    g_test_add_func("/genefer-files/of-no-use", test_contexts_that_are_of_no_use);
    g_test_add_func("/genefer-files/lists", test_lists);
    return g_test_run();
}
