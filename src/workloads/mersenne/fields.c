#include "workloads/mersenne/fields.h"

#include <inttypes.h>
#include <math.h>

#include "base/error.h"
#include "base/units.h"
#include "residue/modulus.h"

#define DIGITS "0123456789"

enum {
    MAX_FACTORS_BYTES = 4096,
};

gboolean qn_is_digits(const char *text)
{
    return *text && !text[strspn(text, DIGITS)];
}

GStrv qn_fields_split(const char *text)
{
    GStrv fields = g_strsplit(text, ",", -1);
    guint count = g_strv_length(fields);
    for (guint i = 0; i < count; i++)
        g_strstrip(fields[i]);
    while (count > 0 && !*fields[count - 1]) {
        g_free(fields[--count]);
        fields[count] = NULL;
    }
    return fields;
}

gboolean qn_exponent_parse(const char *text, uint32_t *p, GError **error)
{
    uint64_t value = 0;
    if (!qn_parse_uint("exponent", text, 3, QN_MAX_EXPONENT, &value, error))
        return FALSE;
    *p = (uint32_t)value;
    if (mpz_probab_prime_p(QN_MPZ_U64(value), 1)) /* GMP's test is exact below 2^64. */
        return TRUE;
    uint32_t factor = 2;
    while (error && *p % factor)
        factor += 1 + factor % 2;
    return qn_fail(error, QN_ERROR_INPUT,
                   "exponent: %u is divisible by %u, so 2^%u - 1 is composite with no test; "
                   "check it for a typing error",
                   *p, factor, *p);
}

static gboolean is_bound(const char *text)
{
    const char *end = text + strspn(text, DIGITS);
    if (end == text || !*end)
        return end > text;
    if (*end == '.' && g_ascii_isdigit(end[1]))
        end += 1 + strspn(end + 1, DIGITS);
    if (g_ascii_tolower(*end) != 'e')
        return *end && strchr("kmgKMG", *end) && !end[1];
    const char *power = end + (end[1] == '+' ? 2 : 1);
    return qn_is_digits(power) && strlen(power) <= 2;
}

gboolean qn_bound_parse(const char *what, const char *text, uint64_t min, uint64_t max,
                        uint64_t *bound, GError **error)
{
    if (!is_bound(text))
        return qn_fail(error, QN_ERROR_INPUT, "%s: '%s' is not a bound such as 500000, 5e5 or 500K",
                       what, text);
    char *unit = NULL;
    const double digits = g_ascii_strtod(text, &unit);
    const size_t thousands = *unit ? 1 + strcspn("kmg", (char[]){g_ascii_tolower(*unit), 0}) : 0;
    const double value = round(digits * pow(1000, (double)thousands));
    if (value < (double)min || value > (double)max)
        return qn_fail(error, QN_ERROR_INPUT, "%s: %s is out of range; use %" PRIu64 " to %" PRIu64,
                       what, text, min, max);
    *bound = (uint64_t)value;
    return TRUE;
}

void qn_factors_product(mpz_t product, char *const *factors)
{
    g_auto(QnInt) factor;
    mpz_init(factor);
    mpz_set_ui(product, 1);
    for (char *const *text = factors; text && *text; text++) {
        mpz_set_str(factor, *text, 10);
        mpz_mul(product, product, factor);
    }
}

/* `last` is the newest of `factors`. */
static gboolean divides_what_is_left(char *const *factors, const char *last, uint32_t p,
                                     GError **error)
{
    g_auto(QnInt) product;
    g_auto(QnInt) power;
    mpz_init(product);
    mpz_init_set_ui(power, 2);
    qn_factors_product(product, factors);
    mpz_powm_ui(power, power, p, product);
    if (mpz_cmp_ui(power, 1) != 0)
        return qn_fail(error, QN_ERROR_INPUT,
                       "known factors: %s does not divide 2^%u - 1%s; check it for a typing error",
                       last, p, factors[1] ? " together with those before it" : "");
    if (mpz_popcount(product) == p && mpz_sizeinbase(product, 2) == p)
        return qn_fail(error, QN_ERROR_INPUT,
                       "known factors: together they are 2^%u - 1, so nothing is left to test", p);
    return TRUE;
}

gboolean qn_factors_parse(const char *text, uint32_t p, char ***factors, GError **error)
{
    if (strlen(text) > MAX_FACTORS_BYTES)
        return qn_fail(error, QN_ERROR_INPUT, "known factors: they may have %d digits in all",
                       MAX_FACTORS_BYTES);
    g_auto(GStrv) fields = qn_fields_split(text);
    g_auto(GStrv) known = g_new0(char *, g_strv_length(fields) + 1);
    for (size_t i = 0; fields[i]; i++) {
        known[i] = g_strdup(fields[i] + strspn(fields[i], "0"));
        if (!qn_is_digits(known[i]) || g_str_equal(known[i], "1"))
            return qn_fail(error, QN_ERROR_INPUT,
                           "known factors: '%s' is not a whole number above 1, in digits",
                           fields[i]);
        if (!divides_what_is_left(known, known[i], p, error))
            return FALSE;
    }
    *factors = *known ? g_steal_pointer(&known) : NULL;
    return TRUE;
}
