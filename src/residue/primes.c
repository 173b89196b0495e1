#include "residue/primes.h"

#include <math.h>

#include "residue/modulus.h"

enum {
    LEAST_ORDER = 1 << 16, /* Short transforms share their primes, and so their programs. */
    LEAST_PRIME = 1 << 26,
    LARGEST_ODD_RADIX = 13,
};

QnGaussian qn_gaussian_multiply(QnGaussian a, QnGaussian b, uint64_t prime)
{
    return (QnGaussian){(a.re * b.re + a.im * (prime - b.im)) % prime,
                        (a.re * b.im + a.im * b.re) % prime};
}

QnGaussian qn_gaussian_power(QnGaussian base, uint64_t exponent, uint64_t prime)
{
    QnGaussian power = {1, 0};
    for (; exponent > 0; exponent /= 2, base = qn_gaussian_multiply(base, base, prime))
        power = exponent % 2 ? qn_gaussian_multiply(power, base, prime) : power;
    return power;
}

uint64_t qn_modular_power(uint64_t base, uint64_t exponent, uint64_t prime)
{
    return qn_gaussian_power((QnGaussian){base % prime, 0}, exponent, prime).re;
}

uint64_t qn_modular_inverse(uint64_t x, uint64_t prime)
{
    return qn_modular_power(x, prime - 2, prime);
}

static uint32_t order_of(const QnShape *shape)
{
    uint32_t order = qn_shape_words(shape) / 2;
    while (order < LEAST_ORDER)
        order *= 2;
    return order;
}

gboolean qn_fitted_primes(const QnShape *shape, uint32_t primes[QN_MOST_PRIMES])
{
    const uint32_t order = order_of(shape);
    unsigned found = 0;
    for (uint32_t next = (1U << QN_FITTED_BITS) / order * order;
         next > LEAST_PRIME && found < qn_field_primes(shape->field); next -= order) {
        /* GMP's Baillie-PSW test is exact at this size. */
        if (mpz_probab_prime_p(QN_MPZ_U64(next - 1), 1))
            primes[found++] = next - 1;
    }
    return found == qn_field_primes(shape->field);
}

static QnGaussian root_of_order(const QnPrime *prime, uint32_t order)
{
    return qn_gaussian_power(prime->generator, prime->order / order, prime->prime);
}

/* A root of norm 1 whose real part is 1 is 1. */
static gboolean has_full_order(const QnPrime *prime)
{
    for (uint32_t factor = 2; factor <= LARGEST_ODD_RADIX; factor++) {
        if (prime->order % factor == 0 && root_of_order(prime, factor).re == 1)
            return FALSE;
    }
    return root_of_order(prime, 4).im == prime->prime - 1;
}

QnPrime qn_fitted_prime(const QnShape *shape, unsigned index)
{
    uint32_t primes[QN_MOST_PRIMES] = {0};
    qn_fitted_primes(shape, primes);
    const uint64_t q = primes[index];
    g_assert(q > LEAST_PRIME);
    QnPrime prime = {.prime = q, .order = order_of(shape)};
    for (uint64_t seed = 1; seed == 1 || !has_full_order(&prime); seed++)
        prime.generator = qn_gaussian_power((QnGaussian){seed, 1}, (q * q - 1) / prime.order, q);
    return prime;
}

uint64_t qn_fitted_weight(uint32_t words, uint64_t prime)
{
    g_auto(QnInt) exponent;
    mpz_init_set_ui(exponent, words);
    mpz_invert(exponent, exponent, QN_MPZ_U64(prime / 2));
    return qn_modular_power(2, qn_mpz_get_u64(exponent), prime);
}

static int32_t centred(uint64_t x, uint64_t prime)
{
    return (int32_t)((int64_t)x - (x > prime / 2 ? (int64_t)prime : 0));
}

int32_t qn_fitted_factor(uint64_t x, uint64_t prime)
{
    return centred((x << 32) % prime, prime);
}

uint64_t qn_fitted_radix(const uint32_t *primes, unsigned index, uint64_t prime)
{
    uint64_t radix = 1;
    for (unsigned i = 0; i < index; i++)
        radix = radix * primes[i] % prime;
    return radix;
}

static int32_t minus_inverse(uint32_t odd)
{
    uint32_t inverse = odd; /* Newton's steps each double the right bits, from three. */
    while (inverse * odd != 1)
        inverse *= 2 - inverse * odd;
    return (int32_t)-inverse;
}

static void append_root(GString *text, QnGaussian root, uint64_t prime)
{
    g_string_append_printf(text, ",%d,%d", qn_fitted_factor(root.re, prime),
                           qn_fitted_factor(root.im, prime));
}

static void append_constants(const QnShape *shape, const uint32_t *primes, unsigned index,
                             GString *text)
{
    const QnPrime prime = qn_fitted_prime(shape, index);
    const uint64_t q = prime.prime;
    g_assert(q == primes[index] && q > 0);
    const uint64_t half_root2 = root_of_order(&prime, 8).re;
    const int32_t once = (int32_t)q;
    g_string_append_printf(text, "%d,%d,%d,%d,%d,", once, 2 * once, 4 * once, -once, -2 * once);
    g_string_append_printf(text, "%d,%d,%d,%ld,%d", minus_inverse(primes[index]),
                           qn_fitted_factor(half_root2, q), centred(half_root2, q),
                           lroundl(ldexpl(centred(half_root2, q), 32) / q),
                           qn_fitted_factor(q - qn_modular_inverse(4, q), q));
    append_root(text, root_of_order(&prime, 16), q);
    const uint64_t minus_over_radix = q - qn_modular_inverse(qn_fitted_radix(primes, index, q), q);
    for (unsigned before = 0; before < QN_MOST_PRIMES - 1; before++) {
        const uint64_t radix = before < index ? qn_fitted_radix(primes, before, q) : 0;
        g_string_append_printf(text, ",%d", qn_fitted_factor(radix * minus_over_radix % q, q));
    }
    for (uint32_t n = 3; n <= LARGEST_ODD_RADIX; n += 2) {
        const QnGaussian root = prime.order % n ? (QnGaussian){0} : root_of_order(&prime, n);
        for (uint32_t power = 0; power <= n / 2; power++)
            append_root(text, qn_gaussian_power(root, power, q), q);
    }
}

void qn_fitted_constants(const QnShape *shape, GString *text)
{
    uint32_t primes[QN_MOST_PRIMES] = {0};
    qn_fitted_primes(shape, primes);
    for (unsigned i = 0; i < qn_field_primes(shape->field); i++) {
        g_string_append(text, i ? "," : "");
        append_constants(shape, primes, i, text);
    }
}
