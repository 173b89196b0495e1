/* numbers.h: generalized Fermat numbers E + 1, with E = b^(2^n), and their residues as genefer
 * shows, hashes and stores them. A residue is its 2^n digits in radix b, 32 bits each
 * (residue/modulus.h). */
#pragma once

#include "residue/modulus.h"

enum {
    QN_GFN_MIN_N = 5,
    QN_GFN_MAX_N = 23,
    QN_GFN_MAX_B = 2000000000,
};

/* `n_what` and `b_what` name the two texts in messages. These three fail with QN_ERROR_INPUT. */
gboolean qn_gfn_parse(const char *n_what, const char *n, const char *b_what, const char *b,
                      QnModulus *number, GError **error);

gboolean qn_gfn_parse_n(const char *what, const char *text, uint32_t *n, GError **error);
/* Reads a line of a list: B^N+1 or B^{2^n}+1; `n,b` or `n b`; or b alone, if `n` is not NULL. */
gboolean qn_gfn_parse_line(const char *line, const char *n, QnModulus *number, GError **error);

typedef struct {
    char text[40];
} QnGfnName;

QnGfnName qn_gfn_name(const QnModulus *number); /* "1536^{2^12} + 1" */

uint64_t qn_gfn_bits(const QnModulus *number); /* E's length, found without computing E. */
void qn_gfn_exponent(const QnModulus *number, mpz_t exponent);

typedef struct {
    char text[17];
} QnHex64;

QnHex64 qn_hex64(uint64_t value);

uint64_t qn_gfn_res64(const QnModulus *number, const void *residue);
uint64_t qn_gfn_old64(const QnModulus *number, const void *residue);
uint64_t qn_gfn_hash64(const QnModulus *number, const void *residue);
uint32_t qn_gfn_hash32(const QnModulus *number, const void *residue);

gboolean qn_gfn_is_one(const QnModulus *number, const void *residue);
/* Whether the residue's digits are in range, and not all zero. */
gboolean qn_gfn_is_sound(const QnModulus *number, const void *residue);
