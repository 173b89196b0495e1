#include "base/units.h"

#include <inttypes.h>
#include <math.h>

#include "base/error.h"

#define DIGITS "0123456789"

gboolean qn_parse_uint(const char *what, const char *text, uint64_t min, uint64_t max,
                       uint64_t *value, GError **error)
{
    if (!*text || text[strspn(text, DIGITS)])
        return qn_fail(error, QN_ERROR_INPUT, "%s: '%s' is not a whole number; use digits only",
                       what, text);
    if (!g_ascii_string_to_unsigned(text, 10, min, max, value, NULL))
        return qn_fail(error, QN_ERROR_INPUT, "%s: %s is out of range; use %" PRIu64 " to %" PRIu64,
                       what, text, min, max);
    return TRUE;
}

/* Reads a leading decimal number without sign or exponent. Returns the rest, or NULL. */
static const char *read_decimal(const char *text, double *value)
{
    char *end = NULL;
    *value = g_ascii_strtod(text, &end);
    return end > text && end == text + strspn(text, DIGITS ".") ? end : NULL;
}

/* The power of 1024 that a unit stands for, or -1. */
static int unit_power(const char *unit)
{
    static const char letters[] = "BKMGT";
    const char *letter = *unit ? strchr(letters, g_ascii_toupper(*unit)) : NULL;
    if (!letter)
        return -1;
    const char *rest = unit + 1;
    const gboolean suffix = !g_ascii_strcasecmp(rest, "b") || !g_ascii_strcasecmp(rest, "ib");
    return !*rest || (suffix && letter != letters) ? (int)(letter - letters) : -1;
}

gboolean qn_parse_size(const char *what, const char *text, uint64_t *bytes, GError **error)
{
    double number = 0;
    const char *unit = read_decimal(text, &number);
    const int power = unit ? unit_power(unit + strspn(unit, " ")) : -1;
    const double size = ldexp(number, 10 * power);
    if (power < 0 || size < 1)
        return qn_fail(error, QN_ERROR_INPUT,
                       "%s: '%s' is not a size; give a positive number and its unit, such as 512M "
                       "or 8G",
                       what, text);
    if (size > 0x1p60)
        return qn_fail(error, QN_ERROR_INPUT, "%s: %s is too large; a size may be up to 2^60 bytes",
                       what, text);
    *bytes = (uint64_t)size;
    return TRUE;
}

static QnFigure three_digits(double value, const char *unit)
{
    QnFigure figure;
    int decimals = 0;
    if (value < 99.95 && value != floor(value))
        decimals = value < 9.995 ? 2 : 1;
    g_snprintf(figure.text, sizeof figure.text, "%.*f %s", decimals, value, unit);
    return figure;
}

QnFigure qn_format_size(uint64_t bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB"};
    double value = (double)bytes;
    size_t unit = 0;
    for (; value >= 1024 && unit + 1 < G_N_ELEMENTS(units); unit++)
        value /= 1024;
    return three_digits(value, units[unit]);
}

QnFigure qn_format_duration(double seconds)
{
    if (seconds < 1e-3)
        return three_digits(seconds * 1e6, "us");
    if (seconds < 1)
        return three_digits(seconds * 1e3, "ms");
    if (seconds < 60)
        return three_digits(seconds, "s");
    QnFigure figure;
    const long s = lround(fmin(seconds, 1e12));
    if (s < 3600)
        g_snprintf(figure.text, sizeof figure.text, "%ldm %02lds", s / 60, s % 60);
    else if (s < 86400)
        g_snprintf(figure.text, sizeof figure.text, "%ldh %02ldm", s / 3600, s / 60 % 60);
    else
        g_snprintf(figure.text, sizeof figure.text, "%ldd %02ldh", s / 86400, s / 3600 % 24);
    return figure;
}

static const struct {
    const char *names[7];
    double per_degree;
} ANGLE_UNITS[] = {
    [QN_ANGLE_UNKNOWN] = {{"unknown"}, NAN},
    [QN_ANGLE_DEG] = {{"deg", "degree", "degrees", "\xC2\xB0"}, 1},
    [QN_ANGLE_ARCMIN] = {{"arcmin", "arcminute", "arcminutes", "amin"}, 60},
    [QN_ANGLE_ARCSEC] = {{"arcsec", "arcsecond", "arcseconds", "asec"}, 3600},
    [QN_ANGLE_RAD] = {{"rad", "radian", "radians"}, G_PI / 180},
    [QN_ANGLE_HOUR] = {{"hour", "hours", "h", "hr", "hrs", "hourangle"}, 1.0 / 15},
};

QnAngleUnit qn_angle_unit_named(const char *name)
{
    for (QnAngleUnit unit = QN_ANGLE_DEG; name && unit < G_N_ELEMENTS(ANGLE_UNITS); unit++) {
        for (const char *const *spelling = ANGLE_UNITS[unit].names; *spelling; spelling++) {
            if (g_ascii_strcasecmp(name, *spelling) == 0)
                return unit;
        }
    }
    return QN_ANGLE_UNKNOWN;
}

const char *qn_angle_unit_name(QnAngleUnit unit)
{
    return ANGLE_UNITS[unit].names[0];
}

double qn_angle_to_degrees(double angle, QnAngleUnit unit)
{
    return angle / ANGLE_UNITS[unit].per_degree;
}

uint64_t qn_round_up(uint64_t value, uint64_t multiple)
{
    return (value + multiple - 1) / multiple * multiple;
}
