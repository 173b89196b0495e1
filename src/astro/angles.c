#include "astro/angles.h"

#include <erfa.h>
#include <math.h>

#include "base/error.h"
#include "base/number.h"
#include "io/text.h"

static double number_at(const GMatchInfo *match, int group)
{
    g_autofree char *text = g_match_info_fetch(match, group);
    double value = 0;
    return !text || !*text || qn_number_read(text, text + strlen(text), '.', &value) ? value : NAN;
}

/* Returns NaN if the text is not an angle. */
static double degrees_in(const char *text, QnAngleKind kind)
{
    g_autoptr(GRegex) with_unit =
        g_regex_new("^([-+]?[0-9.]+(?:e[-+]?[0-9]+)?) *([^0-9:]+)$", G_REGEX_CASELESS, 0, NULL);
    g_autoptr(GRegex) sexagesimal =
        g_regex_new("^([-+]?)([0-9]+)([:hd\xC2\xB0 ]) *([0-9]+(?:\\.[0-9]*(?![0-9:m' ]))?)(?:[:m' "
                    "] *(?:([0-9.]+)[s\"]?)?)?$",
                    G_REGEX_CASELESS, 0, NULL);
    g_autoptr(GMatchInfo) plain = NULL;
    g_autoptr(GMatchInfo) parts = NULL;
    if (g_regex_match(with_unit, text, 0, &plain)) {
        g_autofree char *unit = g_match_info_fetch(plain, 2);
        return qn_angle_to_degrees(number_at(plain, 1), qn_angle_unit_named(unit));
    }
    if (!g_regex_match(sexagesimal, text, 0, &parts) ||
        !(number_at(parts, 4) < 60 && number_at(parts, 5) < 60))
        return NAN;
    g_autofree char *mark = g_match_info_fetch(parts, 3);
    const gboolean in_hours =
        strchr("hH", *mark) || (kind == QN_RIGHT_ASCENSION && strchr(": ", *mark));
    return (*text == '-' ? -1 : 1) * (in_hours ? 15 : 1) *
           (number_at(parts, 2) + number_at(parts, 4) / 60 + number_at(parts, 5) / 3600);
}

gboolean qn_parse_angle(const char *what, const char *text, QnAngleKind kind, double *radians,
                        GError **error)
{
    static const struct {
        double least, most;
        const char *examples;
    } KINDS[] = {[QN_RIGHT_ASCENSION] = {0, 360, "00:30:27.4, 7.61deg or 0.1329rad"},
                 [QN_DECLINATION] = {-90, 90, "-04:51:39.8, -4.86deg or -0.0848rad"},
                 [QN_SEPARATION] = {0, 180, "3arcmin or 0.05deg"}};
    g_autofree char *tidy = qn_text_tidy(text, strlen(text));
    const double degrees = degrees_in(g_strstrip(tidy), kind);
    if (isnan(degrees))
        return qn_fail(error, QN_ERROR_INPUT, "%s: '%.60s' is not an angle such as %s", what, tidy,
                       KINDS[kind].examples);
    if (degrees < KINDS[kind].least - 1e-9 || degrees > KINDS[kind].most + 1e-9)
        return qn_fail(error, QN_ERROR_INPUT,
                       "%s: '%.60s' is %g degrees, and must be from %g to %g", what, tidy, degrees,
                       KINDS[kind].least, KINDS[kind].most);
    *radians = degrees * (G_PI / 180);
    return TRUE;
}

QnFigure qn_format_angle(double radians, QnAngleKind kind)
{
    QnFigure figure;
    char sign = '+';
    int parts[4];
    if (kind == QN_RIGHT_ASCENSION) {
        eraA2tf(7, eraAnp(radians), &sign, parts);
        g_snprintf(figure.text, sizeof figure.text, "%02d:%02d:%02d.%07d", parts[0] % 24, parts[1],
                   parts[2], parts[3]);
    } else {
        eraA2af(6, radians, &sign, parts);
        g_snprintf(figure.text, sizeof figure.text, "%c%02d:%02d:%02d.%06d", sign, parts[0],
                   parts[1], parts[2], parts[3]);
    }
    return figure;
}

/* Taylor's series for |x| <= pi/4, where the terms left out are below 1e-19. */
static void sincos_small(double x, double *sine, double *cosine)
{
    static const double odd[] = {
        1 / 355687428096000.0, -1 / 1307674368000.0, 1 / 6227020800.0, -1 / 39916800.0,
        1 / 362880.0,          -1 / 5040.0,          1 / 120.0,        -1 / 6.0,
    };
    static const double even[] = {
        -1 / 6402373705728000.0, 1 / 20922789888000.0, -1 / 87178291200.0, 1 / 479001600.0,
        -1 / 3628800.0,          1 / 40320.0,          -1 / 720.0,         1 / 24.0,
    };
    const double square = x * x;
    double odd_sum = 0;
    double even_sum = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(odd); i++) {
        odd_sum = odd_sum * square + odd[i];
        even_sum = even_sum * square + even[i];
    }
    *sine = x + x * square * odd_sum;
    *cosine = 1 - (square / 2 - square * square * even_sum);
}

void qn_sincos_degrees(double degrees, double *sine, double *cosine)
{
    /* In degrees, taking off whole turns and quarters is exact. */
    const double turn = fabs(degrees) <= 360 ? degrees : fmod(degrees, 360);
    const int quarters = (int)(turn / 90 + 4.5) - 4;
    double s = 0;
    double c = 0;
    sincos_small((turn - 90 * quarters) * (G_PI / 180), &s, &c);
    const double cycle[] = {s, c, -s, -c};
    *sine = cycle[(quarters + 4) % 4];
    *cosine = cycle[(quarters + 5) % 4];
}

void qn_unit_vector(double ra_deg, double dec_deg, double vector[3])
{
    double cos_dec = 0;
    qn_sincos_degrees(dec_deg, &vector[2], &cos_dec);
    qn_sincos_degrees(ra_deg, &vector[1], &vector[0]);
    vector[0] *= cos_dec;
    vector[1] *= cos_dec;
}
