/* self_test.c: a known answer at full size, without a full-size multiplication on the host.
 *
 * For x and y of a fifth of the modulus's bits, x^4 y fills every word and still needs no
 * reduction, so its remainders by two primes follow from those of x and y. Shifting x first rotates
 * the answer, which brings in the wrap from the last word to the first. */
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

static uint64_t fourth_power_times(const mpz_t x, const mpz_t y, uint32_t prime)
{
    uint64_t power = mpz_fdiv_ui(x, prime);
    power = power * power % prime;
    power = power * power % prime;
    return power * mpz_fdiv_ui(y, prime) % prime;
}

gboolean qn_ring_self_test(QnRing *ring, GError **error)
{
    static const uint32_t primes[] = {4294967291, 4294967279};
    const uint32_t p = qn_ring_exponent(ring);
    const uint32_t shift = p / 7;
    g_auto(QnInt) x;
    g_auto(QnInt) y;
    mpz_inits(x, y, NULL);
    qn_ring_sample(x, (p - 1) / 5, 1);
    qn_ring_sample(y, (p - 1) / 5, 2);
    const uint64_t want[] = {fourth_power_times(x, y, primes[0]),
                             fourth_power_times(x, y, primes[1])};
    rotate(x, shift, p);

    QnHealth health;
    if (!qn_ring_write(ring, 0, x, error) || !qn_ring_write(ring, 1, y, error) ||
        !qn_ring_square(ring, 0, 2, error) || !qn_ring_multiply(ring, 0, 1, error) ||
        !qn_ring_read(ring, 0, x, error) || !qn_ring_health(ring, &health, error))
        return FALSE;
    rotate(x, p - 4 * shift, p);
    if (mpz_fdiv_ui(x, primes[0]) != want[0] || mpz_fdiv_ui(x, primes[1]) != want[1])
        return qn_fail(error, QN_ERROR_CHECK,
                       "transform %s failed its known-answer test (round-off %.3f%s)",
                       qn_shape_name(qn_ring_shape(ring)).text, health.roundoff,
                       health.wait_failed ? "; a work-group waited in vain for its carries" : "");
    return TRUE;
}
