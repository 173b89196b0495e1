/* fields.h: exponents, bounds and known factors, as work lines, options and proofs state them.
 * Functions fail with QN_ERROR_INPUT. */
#pragma once

#include <glib.h>
#include <gmp.h>
#include <stdint.h>

enum {
    QN_MAX_EXPONENT = 1000000000,
};

/* Splits at commas, and drops the empty fields that a spreadsheet adds at the end. */
GStrv qn_fields_split(const char *text);
gboolean qn_is_digits(const char *text); /* FALSE for an empty text. */

/* Reads a prime from 3 to QN_MAX_EXPONENT. */
gboolean qn_exponent_parse(const char *text, uint32_t *p, GError **error);

/* Reads a bound of P-1, in digits or as 5e5, 500K or 1.5M. */
gboolean qn_bound_parse(const char *what, const char *text, uint64_t min, uint64_t max,
                        uint64_t *bound, GError **error);

/* Reads numbers with commas between, whose product is a proper divisor of 2^p - 1. *factors stays
 * NULL if there are none. */
gboolean qn_factors_parse(const char *text, uint32_t p, char ***factors, GError **error);
void qn_factors_product(mpz_t product, char *const *factors); /* 1 for NULL. */
