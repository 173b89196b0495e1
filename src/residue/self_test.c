/* self_test.c: known answers at full size, without a full-size multiplication on the host.
 *
 * For x and y of a fifth of the modulus's bits, a polynomial of degree 5 in them fills every word
 * and still needs no reduction, so its remainder by a small number follows from theirs. Shifting
 * both first rotates the answer, which brings in the wrap from the last word to the first. */
#include "base/error.h"
#include "residue/ring.h"

void qn_ring_sample(mpz_t value, uint32_t bits, uint32_t seed)
{
    const mp_size_t size = bits / 64 + 1;
    mp_limb_t *limbs = mpz_limbs_write(value, size);
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    for (mp_size_t i = 0; i < size; i++) {
        limbs[i] = g_rand_int(random);
        limbs[i] = limbs[i] << 32 | g_rand_int(random);
    }
    mpz_limbs_finish(value, size);
    mpz_fdiv_r_2exp(value, value, bits);
}

static void rotate(mpz_t value, uint32_t by, uint32_t p)
{
    mpz_mul_2exp(value, value, by);
    qn_mersenne_reduce(value, p);
}

typedef gboolean (*Steps)(QnRing *ring, GError **error);
typedef void (*Formula)(mpz_t x, const mpz_t y);

/* The steps leave in register 0 what the formula makes of x. All its terms are of degree 5. */
static gboolean run_test(QnRing *ring, Steps steps, Formula formula, GError **error)
{
    const uint64_t modulus = UINT64_C(18446744073709551557); /* A prime. */
    const uint32_t p = qn_ring_exponent(ring);
    const uint32_t shift = p / 7;
    const uint32_t bits = (p - 1) / 5 - 2;
    g_auto(QnInt) x;
    g_auto(QnInt) y;
    g_auto(QnInt) want;
    g_auto(QnInt) small_y;
    mpz_inits(x, y, NULL);
    qn_ring_sample(x, bits, 1);
    qn_ring_sample(y, bits, 2);
    mpz_setbit(x, bits); /* It is the larger. */
    mpz_init_set_ui(want, mpz_fdiv_ui(x, modulus));
    mpz_init_set_ui(small_y, mpz_fdiv_ui(y, modulus));
    formula(want, small_y);
    rotate(x, shift, p);
    rotate(y, shift, p);

    QnHealth health;
    if (!qn_ring_write(ring, 0, x, error) || !qn_ring_write(ring, 1, y, error) ||
        !steps(ring, error) || !qn_ring_read(ring, 0, x, error) ||
        !qn_ring_health(ring, &health, error))
        return FALSE;
    rotate(x, p - 5 * shift, p);
    if (mpz_fdiv_ui(x, modulus) != mpz_fdiv_ui(want, modulus))
        return qn_fail(error, QN_ERROR_CHECK,
                       "transform %s failed its known-answer test (round-off %.3f%s)",
                       qn_shape_name(qn_ring_shape(ring)).text, health.roundoff,
                       health.wait_failed ? "; a work-group waited in vain for its carries" : "");
    return TRUE;
}

static gboolean plain_steps(QnRing *ring, GError **error)
{
    return qn_ring_square(ring, 0, 2, error) && qn_ring_multiply(ring, 0, 1, error);
}

static void plain_formula(mpz_t x, const mpz_t y)
{
    mpz_pow_ui(x, x, 4);
    mpz_mul(x, x, y);
}

gboolean qn_ring_self_test(QnRing *ring, GError **error)
{
    return run_test(ring, plain_steps, plain_formula, error);
}

/* A constant does not rotate, so this one is small. */
gboolean qn_ring_test_subtracting(QnRing *ring, GError **error)
{
    g_auto(QnInt) s;
    mpz_init_set_ui(s, 4);
    return qn_ring_write(ring, 0, s, error) && qn_ring_square_less(ring, 0, 2, 3, error) &&
           qn_ring_read(ring, 0, s, error) &&
           (mpz_cmp_ui(s, 37634) == 0 ||
            qn_fail(error, QN_ERROR_CHECK, "transform %s failed its known-answer test",
                    qn_shape_name(qn_ring_shape(ring)).text));
}

static gboolean tripling_steps(QnRing *ring, GError **error)
{
    g_auto(QnInt) bits;
    mpz_init_set_ui(bits, 3);
    return qn_ring_square_by_bits(ring, 0, bits, 2, 2, error) &&
           qn_ring_multiply(ring, 0, 1, error);
}

static void tripling_formula(mpz_t x, const mpz_t y)
{
    plain_formula(x, y);
    mpz_mul_ui(x, x, 27);
}

gboolean qn_ring_test_tripling(QnRing *ring, GError **error)
{
    return run_test(ring, tripling_steps, tripling_formula, error);
}

static gboolean slot_steps(QnRing *ring, GError **error)
{
    return qn_ring_keep(ring, 0, 0, error) && qn_ring_keep(ring, 1, 1, error) &&
           qn_ring_keep_product(ring, 1, 0, 1, 1, error) &&
           qn_ring_keep_product(ring, 0, 0, 0, 1, error) &&
           qn_ring_multiply_difference(ring, 0, 0, 1, error) &&
           qn_ring_multiply_kept(ring, 0, 1, error);
}

/* x (x^2 - x y) x y */
static void slot_formula(mpz_t x, const mpz_t y)
{
    g_auto(QnInt) difference;
    mpz_init(difference);
    mpz_sub(difference, x, y);
    mpz_pow_ui(x, x, 3);
    mpz_mul(x, x, y);
    mpz_mul(x, x, difference);
}

gboolean qn_ring_test_slots(QnRing *ring, GError **error)
{
    return run_test(ring, slot_steps, slot_formula, error);
}
