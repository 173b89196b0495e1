/* primes.h: the primes that are fitted to the length N of a transform for 2^p - 1.
 *
 * They are the largest below 2^29 that are -1 modulo N / 2. The Gaussian integers modulo one of
 * them, q, have roots of unity of order N / 2, whose inverses are their conjugates. And 2 is a
 * square modulo q, where the squares form a group of an order that is prime to N, so 2 has an Nth
 * root. */
#pragma once

#include "residue/shape.h"

enum {
    QN_MOST_PRIMES = 4,
    QN_FITTED_BITS = 29,
};

/* The host's arithmetic on Gaussian integers modulo a prime below 2^31. */
typedef struct {
    uint64_t re, im;
} QnGaussian;

typedef struct {
    uint64_t prime;
    QnGaussian generator;
    uint32_t order; /* The generator's. */
} QnPrime;

QnGaussian qn_gaussian_multiply(QnGaussian a, QnGaussian b, uint64_t prime);
QnGaussian qn_gaussian_power(QnGaussian base, uint64_t exponent, uint64_t prime);

uint64_t qn_modular_power(uint64_t base, uint64_t exponent, uint64_t prime);
uint64_t qn_modular_inverse(uint64_t x, uint64_t prime);

/* Gives the shape's primes, largest first. FALSE if the length has too few. */
gboolean qn_fitted_primes(const QnShape *shape, uint32_t primes[QN_MOST_PRIMES]);

/* The prime's generator has an order that is a multiple of N / 2, and gives -i for order 4. */
QnPrime qn_fitted_prime(const QnShape *shape, unsigned index);

/* The Nth root of 2. */
uint64_t qn_fitted_weight(uint32_t words, uint64_t prime);

/* x as kernels/prime_fitted.cl has a factor: times 2^32, and within half of the prime of 0. */
int32_t qn_fitted_factor(uint64_t x, uint64_t prime);

/* The product of the primes before primes[index], modulo `prime`. */
uint64_t qn_fitted_radix(const uint32_t *primes, unsigned index, uint64_t prime);

/* Appends the constants of kernels/prime_fitted.cl, with commas between them. */
void qn_fitted_constants(const QnShape *shape, GString *text);
