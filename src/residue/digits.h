/* digits.h: numbers modulo 2^p - 1 on the host. */
#pragma once

#include <gmp.h>

#include "residue/shape.h"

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

/* The value of signed words of 4 or 8 bytes, in [0, 2^p - 1). */
void qn_digits_to_int(mpz_t value, const void *words, size_t word_bytes, uint32_t n_words,
                      uint32_t p);

void qn_mersenne_number(mpz_t value, uint32_t p);
/* Reduces any integer to [0, 2^p - 1), in linear time if it has at most 2p bits. */
void qn_mersenne_reduce(mpz_t value, uint32_t p);
