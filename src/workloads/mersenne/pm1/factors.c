/* factors.c: the gcd of a QnFactorSearch, and the splitting of that gcd into primes. */
#include "workloads/mersenne/pm1/pm1.h"
#include "workloads/mersenne/pm1/primes.h"

enum {
    TRIAL_FACTORS = 1 << 16,
    PRIME_TESTS = 25,
};

/* The factor that marks both numbers of a gcd. Any number of this size would do. */
static const uint64_t MARK = UINT64_C(18446744073709551557);

typedef struct {
    mpz_t value;
    gboolean is_prime;
} Piece;

static void piece_clear(void *piece)
{
    mpz_clear(((Piece *)piece)->value);
}

static void add_piece(GArray *pieces, const mpz_t value)
{
    Piece piece = {.is_prime = mpz_probab_prime_p(value, PRIME_TESTS) != 0};
    mpz_init_set(piece.value, value);
    g_array_append_val(pieces, piece);
}

/* Splits each piece that has a part in common with `value`. TRUE while a piece is composite. */
static gboolean refine(GArray *pieces, const mpz_t value)
{
    g_auto(QnInt) part;
    mpz_init(part);
    gboolean composite = FALSE;
    for (guint i = 0; i < pieces->len; i++) {
        Piece *piece = &g_array_index(pieces, Piece, i);
        if (piece->is_prime)
            continue;
        mpz_gcd(part, piece->value, value);
        const gboolean splits = mpz_cmp_ui(part, 1) > 0 && mpz_cmp(part, piece->value) < 0;
        if (splits) {
            mpz_divexact(piece->value, piece->value, part);
            piece->is_prime = mpz_probab_prime_p(piece->value, PRIME_TESTS) != 0;
        }
        composite = composite || !piece->is_prime;
        if (splits)
            add_piece(pieces, part);
    }
    return composite;
}

static gboolean refine_by_power(GArray *pieces, mpz_t power)
{
    mpz_sub_ui(power, power, 1);
    const gboolean composite = refine(pieces, power);
    mpz_add_ui(power, power, 1);
    return composite;
}

/* Small factors tend to turn up at the same prime of a replay. */
static void try_small_factors(GArray *pieces, uint32_t p)
{
    g_auto(QnInt) candidate;
    mpz_init_set_ui(candidate, 1);
    for (int k = 0; k <= TRIAL_FACTORS && refine(pieces, candidate); k++)
        mpz_add(candidate, candidate, QN_MPZ_U64(2 * (uint64_t)p));
}

/* Both stages are replayed modulo the common factor, refining the pieces after each prime. */
static void replay_stage_1(const QnFactorSearch *search, GArray *pieces, const mpz_t common,
                           mpz_t x)
{
    mpz_set_ui(x, 3);
    mpz_powm(x, x, QN_MPZ_U64(2 * (uint64_t)search->p), common);
    g_auto(QnPrimes) primes;
    qn_primes_init(&primes, 1, search->bounds.b1);
    for (uint64_t prime = 0; (prime = primesieve_next_prime(&primes)) <= search->bounds.b1;) {
        for (uint64_t power = prime; power <= search->bounds.b1; power *= prime) {
            refine_by_power(pieces, x);
            mpz_powm(x, x, QN_MPZ_U64(prime), common);
        }
    }
}

static void replay_stage_2(const QnFactorSearch *search, GArray *pieces, const mpz_t common,
                           const mpz_t x)
{
    g_auto(QnInt) power;
    g_auto(QnInt) step;
    mpz_init_set(power, x);
    mpz_init(step);
    g_auto(QnPrimes) primes;
    qn_primes_init(&primes, search->bounds.b1, search->bounds.b2);
    for (uint64_t last = 1; refine_by_power(pieces, power) && last <= search->bounds.b2;) {
        const uint64_t prime = primesieve_next_prime(&primes);
        mpz_powm_ui(step, x, prime - last, common); /* QN_MAX_B2 fits 32 bits. */
        mpz_mul(power, power, step);
        mpz_mod(power, power, common);
        last = prime;
    }
}

static int by_value(const void *first, const void *second)
{
    return mpz_cmp(((const Piece *)first)->value, ((const Piece *)second)->value);
}

static void list_factors(QnFactorSearch *search, const mpz_t common, const mpz_t whole)
{
    g_autoptr(GArray) pieces = g_array_new(FALSE, FALSE, sizeof(Piece));
    g_array_set_clear_func(pieces, piece_clear);
    g_auto(QnInt) x;
    mpz_init(x);
    add_piece(pieces, common);
    try_small_factors(pieces, search->p);
    replay_stage_1(search, pieces, common, x);
    replay_stage_2(search, pieces, common, x);
    mpz_sub_ui(x, x, 1);
    g_array_sort(pieces, by_value);
    for (guint i = 0; i < pieces->len; i++) {
        mpz_srcptr factor = g_array_index(pieces, Piece, i).value;
        g_autofree char *digits = g_malloc(mpz_sizeinbase(factor, 10) + 2);
        if (mpz_cmp(factor, whole) != 0)
            json_array_append_new(search->found,
                                  qn_json_pack("{ss si}", "factor", mpz_get_str(digits, 10, factor),
                                               "stage", mpz_divisible_p(x, factor) ? 1 : 2));
    }
}

/* Both numbers are multiplied by MARK. An error in any of the gcd's steps loses that factor, or
 * else gives a multiple of the answer, which does not divide M. */
static void run(void *data)
{
    QnFactorSearch *search = data;
    g_auto(QnInt) common;
    g_auto(QnInt) whole;
    g_auto(QnInt) known;
    mpz_inits(common, whole, known, NULL);
    qn_factors_product(known, search->known);
    qn_mersenne_number(whole, search->p);
    mpz_divexact(whole, whole, known);
    qn_residue_read(common, g_bytes_get_data(search->residue, NULL), search->p);
    mpz_mul(common, common, QN_MPZ_U64(MARK));
    mpz_mul(whole, whole, QN_MPZ_U64(MARK));
    mpz_gcd(common, common, whole);
    if (!mpz_divisible_p(whole, common) || qn_mpz_mod_u64(common, MARK) != 0)
        return;
    mpz_divexact(common, common, QN_MPZ_U64(MARK));
    mpz_divexact(whole, whole, QN_MPZ_U64(MARK));
    search->found = json_array();
    if (mpz_cmp_ui(common, 1) > 0)
        list_factors(search, common, whole);
}

static void search_free(void *data)
{
    QnFactorSearch *search = data;
    g_strfreev(search->known);
    g_bytes_unref(search->residue);
    json_decref(search->found);
    g_free(search);
}

QnBackgroundJob *qn_factor_search_start(const QnFactorSearch *search)
{
    QnFactorSearch *copy = g_new(QnFactorSearch, 1);
    *copy = (QnFactorSearch){search->p, search->bounds, g_strdupv(search->known),
                             g_bytes_ref(search->residue), NULL};
    return qn_background_job_start(run, copy, search_free);
}

gboolean qn_factors_are_true(const json_t *found, uint32_t p)
{
    g_auto(QnInt) factor;
    g_auto(QnInt) power;
    mpz_inits(factor, power, NULL);
    for (size_t i = 0; i < json_array_size(found); i++) {
        const char *digits = json_string_value(json_object_get(json_array_get(found, i), "factor"));
        if (!digits || mpz_set_str(factor, digits, 10) != 0 || mpz_sgn(factor) <= 0 ||
            mpz_sizeinbase(factor, 2) >= p)
            return FALSE;
        mpz_set_ui(power, 2);
        mpz_powm_ui(power, power, p, factor);
        if (mpz_cmp_ui(power, 1) != 0)
            return FALSE;
    }
    return json_is_array(found);
}
