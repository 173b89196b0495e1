#include "workloads/fermat/numbers.h"

#include <inttypes.h>

#include "base/error.h"
#include "base/units.h"

gboolean qn_gfn_parse(const char *n_what, const char *n, const char *b_what, const char *b,
                      QnModulus *number, GError **error)
{
    uint64_t power = 0;
    uint64_t radix = 0;
    if (!qn_parse_uint(n_what, n, QN_GFN_MIN_N, QN_GFN_MAX_N, &power, error) ||
        !qn_parse_uint(b_what, b, 2, QN_GFN_MAX_B, &radix, error))
        return FALSE;
    if (radix % 2)
        return qn_fail(error, QN_ERROR_INPUT,
                       "%s: %s is odd, so the number is even; b must be even", b_what, b);
    if ((radix & (radix - 1)) == 0)
        return qn_fail(
            error, QN_ERROR_INPUT,
            "%s: %s is a power of two, for which a test to base 2 says nothing; choose another b",
            b_what, b);
    *number = (QnModulus){.n = (uint32_t)power, .b = (uint32_t)radix, .base = 2};
    return TRUE;
}

static GStrv match(const char *pattern, const char *text)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) info = NULL;
    return g_regex_match(regex, text, 0, &info) ? g_match_info_fetch_all(info) : NULL;
}

gboolean qn_gfn_parse_line(const char *line, const char *n, QnModulus *number, GError **error)
{
    g_autofree char *text =
        g_strstrip(g_strdelimit(g_strndup(line, strcspn(line, "#")), "\"'", ' '));
    g_auto(GStrv) nested = match("^(\\d+) *\\^ *[{(]? *2 *\\^ *(\\d+) *[})]? *\\+ *1[ ,;]*$", text);
    g_auto(GStrv) flat = match("^(\\d+) *\\^ *(\\d{1,9}) *\\+ *1[ ,;]*$", text);
    g_auto(GStrv) pair = match("^(\\d{1,2})[ ,;]+(\\d+)[ ,;]*$", text);
    g_auto(GStrv) alone = match("^(\\d+)[ ,;]*$", text);
    const uint64_t count = flat ? g_ascii_strtoull(flat[2], NULL, 10) : 0;
    if (flat && (count == 0 || count & (count - 1)))
        return qn_fail(error, QN_ERROR_INPUT, "the exponent %s is no power of two", flat[2]);
    g_autofree char *power = g_strdup_printf("%u", g_bit_storage(count) - 1);
    if (nested || flat)
        return qn_gfn_parse("n", nested ? nested[2] : power, "b", nested ? nested[1] : flat[1],
                            number, error);
    if (pair && !n)
        return qn_gfn_parse("n", pair[1], "b", pair[2], number, error);
    if (alone && n)
        return qn_gfn_parse("-n", n, "b", alone[1], number, error);
    return qn_fail(error, QN_ERROR_INPUT, "'%.60s' is not a candidate such as 1534^4096+1, or %s",
                   *text ? text : line, n ? "1534" : "12,1534");
}

QnGfnName qn_gfn_name(const QnModulus *number)
{
    QnGfnName name;
    g_snprintf(name.text, sizeof name.text, "%u^{2^%u} + 1", number->b, number->n);
    return name;
}

uint64_t qn_gfn_bits(const QnModulus *number)
{
    mpf_t power;
    mpf_init2(power, 256);
    mpf_set_ui(power, number->b);
    mpf_pow_ui(power, power, qn_modulus_places(number));
    long bits = 0;
    mpf_get_d_2exp(&bits, power);
    mpf_clear(power);
    return (uint64_t)bits;
}

void qn_gfn_exponent(const QnModulus *number, mpz_t exponent)
{
    mpz_ui_pow_ui(exponent, number->b, qn_modulus_places(number));
}

QnHex64 qn_hex64(uint64_t value)
{
    QnHex64 hex;
    g_snprintf(hex.text, sizeof hex.text, "%016" PRIX64, value);
    return hex;
}

static uint32_t digit_at(const void *residue, size_t place)
{
    uint32_t digit = 0;
    memcpy(&digit, (const char *)residue + place * sizeof digit, sizeof digit);
    return digit;
}

uint64_t qn_gfn_res64(const QnModulus *number, const void *residue)
{
    g_auto(QnInt) value;
    mpz_init(value);
    qn_value_read(number, value, residue);
    return qn_value_remainder(number, value, 0);
}

uint64_t qn_gfn_old64(const QnModulus *number, const void *residue)
{
    uint64_t bytes = 0;
    for (size_t i = 8; i > 0; i--)
        bytes = bytes << 8 | (uint8_t)digit_at(residue, qn_modulus_places(number) - i);
    return bytes;
}

uint64_t qn_gfn_hash64(const QnModulus *number, const void *residue)
{
    uint64_t hash = 0;
    for (size_t i = 0, count = qn_modulus_places(number); i < count; i++) {
        const uint64_t digit = digit_at(residue, i);
        const uint64_t mixed = digit + UINT64_C(0xC39D8A0552B073E8);
        const unsigned turn = (17 * digit + 5) % 64;
        hash = (hash + digit) ^ (mixed << turn | mixed >> (64 - turn) % 64);
    }
    return hash;
}

uint32_t qn_gfn_hash32(const QnModulus *number, const void *residue)
{
    const uint64_t hash = qn_gfn_hash64(number, residue);
    return MAX(2, (uint32_t)(hash ^ hash >> 32));
}

static gboolean rest_is_zero(const QnModulus *number, const void *residue)
{
    for (size_t i = 1, count = qn_modulus_places(number); i < count; i++) {
        if (digit_at(residue, i))
            return FALSE;
    }
    return TRUE;
}

gboolean qn_gfn_is_one(const QnModulus *number, const void *residue)
{
    return digit_at(residue, 0) == 1 && rest_is_zero(number, residue);
}

gboolean qn_gfn_is_sound(const QnModulus *number, const void *residue)
{
    if (digit_at(residue, 0) == UINT32_MAX)
        return rest_is_zero(number, residue);
    for (size_t i = 0, count = qn_modulus_places(number); i < count; i++) {
        if (digit_at(residue, i) >= number->b)
            return FALSE;
    }
    return digit_at(residue, 0) != 0 || !rest_is_zero(number, residue);
}
