/* digits.h: numbers modulo 2^p - 1 as N words, on the host's side of kernels/carry_mersenne.cl. */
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

/* The largest exponent that N words take with round-off to spare. */
uint32_t qn_digits_max_exponent(uint32_t words);

/* The exponent that N words use for work modulo 2^p - 1. That is p, unless the words would be too
 * narrow to absorb a carry; then it is a multiple of p, as 2^p - 1 divides 2^(kp) - 1. It is 0 if
 * no multiple fits. p itself may be up to a bit a word above the largest safe exponent. */
uint32_t qn_digits_exponent(uint32_t words, uint32_t p);

/* The tables of carry_mersenne.cl. The inverse weights include the transform's factor. */
size_t qn_digits_table_entries(const QnShape *shape);
GBytes *qn_digits_weights(const QnShape *shape, uint32_t p);
GBytes *qn_digits_phases(const QnShape *shape, uint32_t p);

/* The value of signed words, in [0, 2^p - 1). */
void qn_digits_to_int(mpz_t value, const int32_t *words, uint32_t n_words, uint32_t p);

void qn_mersenne_number(mpz_t value, uint32_t p);
/* Reduces any integer to [0, 2^p - 1), in linear time if it has at most 2p bits. */
void qn_mersenne_reduce(mpz_t value, uint32_t p);
