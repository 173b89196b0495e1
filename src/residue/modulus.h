/* modulus.h: the two kinds of number that a ring works modulo, and their values on the host.
 *
 * A value modulo 2^p - 1 is the integer itself. One modulo b^N + 1 is a list of its N digits,
 * packed 32 bits each into an integer, since changing the radix would take seconds; -1 has all ones
 * for its first digit. Either way, equal values are equal integers, and a small one is itself. */
#pragma once

#include <glib.h>
#include <gmp.h>
#include <stdint.h>

/* A GMP integer that frees itself: `g_auto(QnInt) x; mpz_init(x);`. */
typedef mpz_t QnInt;
static inline void qn_int_clear(QnInt *x)
{
    mpz_clear(*x);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(QnInt, qn_int_clear)

/* GMP's functions with _ui in their names take an unsigned long, which has 32 bits on some systems.
 * Wider values go through these instead. QN_MPZ_U64 is a read-only operand for any of GMP's
 * functions, and lasts until the end of the block. */
#define QN_MPZ_U64(value) mpz_roinit_n((mpz_t){{0}}, (const mp_limb_t[]){value}, 1)
void qn_mpz_set_u64(mpz_t x, uint64_t value);
uint64_t qn_mpz_get_u64(const mpz_t x);                   /* The low 64 bits of |x|. */
uint64_t qn_mpz_mod_u64(const mpz_t x, uint64_t divisor); /* Never negative. */

typedef struct {
    uint32_t p;    /* 2^p - 1, if it is not 0. */
    uint32_t n, b; /* Else b^(2^n) + 1. */
    uint32_t base; /* The small factor that a squaring may take with it. */
} QnModulus;

static inline QnModulus qn_mersenne(uint32_t p)
{
    return (QnModulus){.p = p, .base = 3};
}

/* The count of bits of 2^p - 1, or of digits of b^N + 1. */
uint32_t qn_modulus_places(const QnModulus *modulus);

/* Values as bytes, little-endian. qn_value_bytes reduces a Mersenne value in place. */
size_t qn_value_size(const QnModulus *modulus);
GBytes *qn_value_bytes(const QnModulus *modulus, mpz_t value);
void qn_value_read(const QnModulus *modulus, mpz_t value, const void *bytes);

/* Whether the bytes stand for a value: modulo b^N + 1, each digit must be in range. */
gboolean qn_value_is_in_range(const QnModulus *modulus, const void *bytes);

/* The remainder of the number that the value stands for; for a divisor of 0, its low 64 bits. */
uint64_t qn_value_remainder(const QnModulus *modulus, const mpz_t value, uint64_t divisor);

/* A value of `places` places that looks random, and is the same for the same seed. */
void qn_value_sample(const QnModulus *modulus, mpz_t value, uint32_t places, uint32_t seed);

/* Multiplies by the radix to the power `places`, which may be negative. */
void qn_value_rotate(const QnModulus *modulus, mpz_t value, int64_t places);

/* Sets x to x y - less, by GMP. It takes seconds at the largest sizes. */
void qn_value_multiply(const QnModulus *modulus, mpz_t x, const mpz_t y, uint32_t less);

/* Modulo b^N + 1 only. Gives the value of N digits of any size, and changes the digits. */
void qn_value_from_digits(const QnModulus *modulus, mpz_t value, int64_t *digits);

/* Modulo 2^p - 1 only. Gives the value of signed words of 4 or 8 bytes, in [0, 2^p - 1). */
void qn_digits_to_int(mpz_t value, const void *words, size_t word_bytes, uint32_t n_words,
                      uint32_t p);
void qn_mersenne_number(mpz_t value, uint32_t p);
/* Reduces any integer to [0, 2^p - 1), in linear time if it has at most 2p bits. */
void qn_mersenne_reduce(mpz_t value, uint32_t p);
