#include "workloads/fermat/numbers.h"

#include <inttypes.h>

#include "base/error.h"
#include "base/units.h"

enum {
    MOST_DIGITS = 23,
};

gboolean qn_gfn_parse_n(const char *what, const char *text, uint32_t *n, GError **error)
{
    uint64_t value = 0;
    const gboolean ok = qn_parse_uint(what, text, QN_GFN_MIN_N, QN_GFN_MAX_N, &value, error);
    *n = (uint32_t)value;
    if (ok || !qn_parse_uint(what, text, 1 << QN_GFN_MIN_N, 1 << QN_GFN_MAX_N, &value, NULL) ||
        value & (value - 1))
        return ok;
    g_clear_error(error);
    return qn_fail(error, QN_ERROR_INPUT,
                   "%s: %s is out of range; the number is B^(2^N) + 1, so for B^%s + 1 give %u",
                   what, text, text, g_bit_storage(value) - 1);
}

gboolean qn_gfn_parse(const char *n_what, const char *n, const char *b_what, const char *b,
                      QnModulus *number, GError **error)
{
    uint32_t power = 0;
    uint64_t radix = 0;
    if (!qn_gfn_parse_n(n_what, n, &power, error) ||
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
    *number = (QnModulus){.n = power, .b = (uint32_t)radix, .base = 2};
    return TRUE;
}

typedef char Digits[MOST_DIGITS + 1];

/* In a form, # is a number, _ is a separator of cells, and a bracket may be left out. Spaces may
 * stand between any two parts, and empty cells at the end. */
static gboolean has_form(const char *form, const char *text, Digits *numbers)
{
    for (; *form; form++) {
        text += *form == '_' ? 0 : strspn(text, " ");
        if (*form == '(' || *form == ')') {
            if (*text == *form || *text == (*form == '(' ? '{' : '}'))
                text++;
            continue;
        }
        size_t length = *text == *form ? 1 : 0;
        if (*form == '#' || *form == '_')
            length = strspn(text, *form == '#' ? G_CSET_DIGITS : " ,;");
        if (length == 0 || (*form == '#' && length > MOST_DIGITS))
            return FALSE;
        if (*form == '#')
            g_strlcpy(*numbers++, text, length + 1);
        text += length;
    }
    return !text[strspn(text, " ,;")];
}

static gboolean parse_flat(const char *b, const char *exponent, QnModulus *number, GError **error)
{
    const uint64_t count = g_ascii_strtoull(exponent, NULL, 10);
    if (count == 0 || count & (count - 1))
        return qn_fail(error, QN_ERROR_INPUT, "the exponent %s is no power of two", exponent);
    Digits n;
    g_snprintf(n, sizeof n, "%d", __builtin_ctzll(count));
    return qn_gfn_parse("n", n, "b", b, number, error);
}

gboolean qn_gfn_parse_line(const char *line, const char *n, QnModulus *number, GError **error)
{
    g_autofree char *text =
        g_strstrip(g_strdelimit(g_strndup(line, strcspn(line, "#")), "\"'", ' '));
    Digits found[2];
    if (n && has_form("#", text, found))
        return qn_gfn_parse("-n", n, "b", found[0], number, error);
    if (!n && has_form("#_#", text, found) && strlen(found[0]) <= 2)
        return qn_gfn_parse("n", found[0], "b", found[1], number, error);
    if (has_form("#^(2^#)+1", text, found))
        return qn_gfn_parse("n", found[1], "b", found[0], number, error);
    if (has_form("#^#+1", text, found))
        return parse_flat(found[0], found[1], number, error);
    return qn_fail(error, QN_ERROR_INPUT, "'%.60s' is not a candidate such as 1534^4096+1, or %s",
                   *text ? text : line, n ? "1534" : "12,1534 for N,B");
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
    return qn_value_is_in_range(number, residue) &&
           (digit_at(residue, 0) != 0 || !rest_is_zero(number, residue));
}
