#include "base/number.h"

#include <math.h>

#include "base/error.h"

enum {
    MAX_EXACT_POWER = 22, /* The highest power of ten that is exact in a double. */
    MAX_DIGITS = 19,      /* This many digits cannot overflow 64 bits. */
};

static const double POWERS[MAX_EXACT_POWER + 1] = {
    1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11,
    1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22,
};

/* Appends the digits at *at to *number, which may overflow. Returns the count of digits. */
static int take_digits(const char **at, const char *end, uint64_t *number)
{
    const char *start = *at;
    for (; *at < end && (unsigned char)(**at - '0') < 10; ++*at)
        *number = *number * 10 + (uint64_t)(**at - '0');
    return (int)(*at - start);
}

static gboolean take_sign(const char **at, const char *end)
{
    const gboolean negative = *at < end && **at == '-';
    *at += negative || (*at < end && **at == '+') ? 1 : 0;
    return negative;
}

static gboolean is_word(const char *start, const char *end, const char *word)
{
    return (size_t)(end - start) == strlen(word) && !g_ascii_strncasecmp(start, word, strlen(word));
}

static gboolean read_word(const char *start, const char *end, double *value)
{
    *value = is_word(start, end, "nan") ? NAN : INFINITY;
    return isnan(*value) || is_word(start, end, "inf") || is_word(start, end, "infinity");
}

static double read_slowly(const char *start, const char *end, char mark)
{
    char copy[QN_NUMBER_MAX_LENGTH + 1];
    size_t length = 0;
    for (const char *at = start; at < end; at++)
        copy[length++] = (char)(*at == mark ? '.' : g_ascii_isalpha(*at) ? 'e' : *at);
    copy[length] = '\0';
    return g_ascii_strtod(copy, NULL);
}

/* Most numbers are an exact integer times or over an exact power of ten: one rounding (Clinger). */
gboolean qn_number_read(const char *start, const char *end, char mark, double *value)
{
    if (end - start > QN_NUMBER_MAX_LENGTH)
        return FALSE;
    const char *at = start;
    const gboolean negative = take_sign(&at, end);
    const char *unsigned_start = at;
    uint64_t mantissa = 0;
    int digits = take_digits(&at, end, &mantissa);
    int power = 0;
    if (at < end && *at == mark) {
        at++;
        power = -take_digits(&at, end, &mantissa);
        digits -= power;
    }
    if (digits == 0)
        return read_word(unsigned_start, end, value);
    if (at < end && *at && strchr("eEdD", *at)) {
        at++;
        const gboolean down = take_sign(&at, end);
        uint64_t exponent = 0;
        const int length = take_digits(&at, end, &exponent);
        if (length == 0)
            return FALSE;
        power += length > 4 ? G_MAXINT16 : down ? -(int)exponent : (int)exponent;
    }
    if (at != end)
        return FALSE;
    if (digits > MAX_DIGITS || mantissa > UINT64_C(1) << 53 || ABS(power) > MAX_EXACT_POWER) {
        *value = read_slowly(start, end, mark);
        return TRUE;
    }
    *value = power < 0 ? (double)mantissa / POWERS[-power] : (double)mantissa * POWERS[power];
    *value = negative ? -*value : *value;
    return TRUE;
}

gboolean qn_parse_number(const char *what, const char *text, double min, double max, double *value,
                         GError **error)
{
    if (strlen(text) > QN_NUMBER_MAX_LENGTH)
        return qn_fail(error, QN_ERROR_INPUT,
                       "%s: '%.20s...' is too long for a number, which may have %d characters",
                       what, text, QN_NUMBER_MAX_LENGTH);
    if (!qn_number_read(text, text + strlen(text), '.', value) || !isfinite(*value))
        return qn_fail(error, QN_ERROR_INPUT, "%s: '%s' is not a number such as 2, 0.5 or 1e-3",
                       what, text);
    if (*value < min || *value > max)
        return qn_fail(error, QN_ERROR_INPUT, "%s: %s is out of range; use %.10g to %.10g", what,
                       text, min, max);
    return TRUE;
}

gboolean qn_parse_percent(const char *what, const char *text, double min, double *value,
                          GError **error)
{
    g_autofree char *number = g_strndup(text, strlen(text) - (g_str_has_suffix(text, "%") ? 1 : 0));
    return qn_parse_number(what, g_strchomp(number), min, 100, value, error);
}

QnFigure qn_format_number(double value)
{
    static const char *const formats[] = {"%.15g", "%.16g", "%.17g"};
    QnFigure figure = {"nan"}; /* NaN gets no sign, as its sign differs between hosts. */
    for (size_t i = 0; i < G_N_ELEMENTS(formats) && !isnan(value); i++) {
        g_ascii_formatd(figure.text, sizeof figure.text, formats[i], value);
        if (g_ascii_strtod(figure.text, NULL) == value)
            break;
    }
    return figure;
}
