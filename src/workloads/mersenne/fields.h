/* fields.h: exponents, bounds and known factors, as work lines, options and proofs state them.
 * Functions fail with QN_ERROR_INPUT. */
#pragma once

#include <glib.h>
#include <gmp.h>
#include <stdint.h>

enum {
    QN_MAX_EXPONENT = 1000000000,
};

/* At commas, and without the empty ones at the end that a spreadsheet adds. */
GStrv qn_fields_split(const char *text);
gboolean qn_is_digits(const char *text); /* At least one. */

/* A prime from 3 to QN_MAX_EXPONENT. */
gboolean qn_exponent_parse(const char *text, uint32_t *p, GError **error);

/* A bound of P-1, in digits or as 5e5, 500K or 1.5M. */
gboolean qn_bound_parse(const char *what, const char *text, uint64_t min, uint64_t max,
                        uint64_t *bound, GError **error);

/* Numbers with commas between, whose product divides 2^p - 1 and leaves something of it. *factors
 * stays NULL if there are none. */
gboolean qn_factors_parse(const char *text, uint32_t p, char ***factors, GError **error);
void qn_factors_product(mpz_t product, char *const *factors); /* 1 for NULL. */
