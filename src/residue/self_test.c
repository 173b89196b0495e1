/* self_test.c: known answers at full size, without a full-size multiplication on the host.
 *
 * For x and y of a fifth of the modulus's places, a polynomial of degree 5 in them fills every word
 * and still needs no reduction, so its remainder by a small number follows from theirs. Shifting
 * both first rotates the answer, which brings in the wrap from the last word to the first. */
#include "base/error.h"
#include "residue/ring.h"

/* With x in register 0 and y in register 1, the steps leave x^3 y (ax - by) in register 0. */
static gboolean run_test(QnRing *ring, gboolean (*steps)(QnRing *ring, GError **error), uint64_t a,
                         uint64_t b, GError **error)
{
    const uint64_t prime = UINT64_C(18446744073709551557);
    const QnModulus *modulus = &qn_ring_layout(ring)->modulus;
    const uint32_t shift = qn_modulus_places(modulus) / 7;
    const uint32_t places = (qn_modulus_places(modulus) - 8) / 5; /* There is room for base^3. */
    g_auto(QnInt) x;
    g_auto(QnInt) y;
    g_auto(QnInt) want;
    mpz_inits(x, y, want, NULL);
    qn_value_sample(modulus, x, places, 1);
    qn_value_sample(modulus, y, places, 2);
    if (mpz_cmp(x, y) < 0)
        mpz_swap(x, y);
    mpz_srcptr x_rest = QN_MPZ_U64(qn_value_remainder(modulus, x, prime));
    mpz_srcptr y_rest = QN_MPZ_U64(qn_value_remainder(modulus, y, prime));
    mpz_mul(want, x_rest, QN_MPZ_U64(a));
    mpz_submul(want, y_rest, QN_MPZ_U64(b));
    for (int i = 0; i < 3; i++)
        mpz_mul(want, want, x_rest);
    mpz_mul(want, want, y_rest);
    qn_value_rotate(modulus, x, shift);
    qn_value_rotate(modulus, y, shift);

    QnHealth health;
    if (!qn_ring_write(ring, 0, x, error) || !qn_ring_write(ring, 1, y, error) ||
        !steps(ring, error) || !qn_ring_read(ring, 0, x, error) ||
        !qn_ring_health(ring, &health, error))
        return FALSE;
    qn_value_rotate(modulus, x, -5 * (int64_t)shift);
    if (qn_value_remainder(modulus, x, prime) != qn_mpz_mod_u64(want, prime))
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

gboolean qn_ring_self_test(QnRing *ring, GError **error)
{
    return run_test(ring, plain_steps, 1, 0, error);
}

/* A constant does not rotate, so this test uses a small number. */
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

static gboolean scaling_steps(QnRing *ring, GError **error)
{
    return qn_ring_square_by_bits(ring, 0, QN_MPZ_U64(3), 2, 2, error) &&
           qn_ring_multiply(ring, 0, 1, error);
}

gboolean qn_ring_test_scaling(QnRing *ring, GError **error)
{
    const uint64_t base = qn_ring_layout(ring)->modulus.base;
    return run_test(ring, scaling_steps, base * base * base, 0, error);
}

/* Computes x (x^2 - x y) x y. */
static gboolean slot_steps(QnRing *ring, GError **error)
{
    return qn_ring_keep(ring, 0, 0, error) && qn_ring_keep(ring, 1, 1, error) &&
           qn_ring_keep_product(ring, 1, 0, 1, 1, error) &&
           qn_ring_keep_product(ring, 0, 0, 0, 1, error) &&
           qn_ring_multiply_difference(ring, 0, 0, 1, error) &&
           qn_ring_multiply_kept(ring, 0, 1, error);
}

gboolean qn_ring_test_slots(QnRing *ring, GError **error)
{
    return run_test(ring, slot_steps, 1, 1, error);
}
