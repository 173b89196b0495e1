/* layout.h: how a number lies in the words of a shape, and whether it fits them.
 *
 * Words that are too narrow cannot absorb a carry, so a small number is worked within a multiple of
 * itself. 2^p - 1 divides 2^(mp) - 1; and b^N + 1 divides b^(mN) + 1 for odd m, and b^(mN) - 1 for
 * even. */
#pragma once

#include "residue/modulus.h"
#include "residue/shape.h"

typedef struct {
    QnModulus modulus; /* What values are reduced by: for 2^p - 1, the multiple. */
    uint32_t words;
    gboolean is_safe;  /* Its words have the margin that a whole test needs. */
    double spare_bits; /* How many more bits a word could safely have. */
    /* These are for b^N + 1. */
    uint32_t digits; /* In a word. */
    uint64_t radix;
    gboolean negacyclic;
} QnLayout;

/* FALSE if the number does not fit. For 2^p - 1, a word may have up to a bit more than is safe. */
gboolean qn_layout_fit(const QnModulus *modulus, const QnShape *shape, QnLayout *layout);

/* With this many spare bits in each word, high round-off is not the transform's fault. */
double qn_ample_bits(const QnModulus *modulus);

/* The largest exponent that a shape takes safely. */
uint32_t qn_shape_max_exponent(const QnShape *shape);

/* The phase of a word of 2^p - 1. The word's weight is 2^(phase / words). */
uint32_t qn_layout_phase(const QnLayout *layout, uint64_t word);

double qn_layout_bits(const QnLayout *layout); /* In a word. */

/* For the integer transform: a value to balanced words, and back from any words (spoiling them). */
void qn_layout_to_words(const QnLayout *layout, const mpz_t value, int64_t *words);
void qn_layout_from_words(const QnLayout *layout, mpz_t value, int64_t *words);
