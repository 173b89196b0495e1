#include "astro/angles.h"

#include <math.h>

static const struct {
    const char *names[7];
    double per_degree;
} UNITS[] = {
    [QN_ANGLE_UNKNOWN] = {{"unknown"}, NAN},
    [QN_ANGLE_DEG] = {{"deg", "degree", "degrees", "\xC2\xB0"}, 1},
    [QN_ANGLE_ARCMIN] = {{"arcmin", "arcminute", "arcminutes", "amin"}, 60},
    [QN_ANGLE_ARCSEC] = {{"arcsec", "arcsecond", "arcseconds", "asec"}, 3600},
    [QN_ANGLE_RAD] = {{"rad", "radian", "radians"}, G_PI / 180},
    [QN_ANGLE_HOUR] = {{"hour", "hours", "h", "hr", "hrs", "hourangle"}, 1.0 / 15},
};

QnAngleUnit qn_angle_unit_named(const char *name)
{
    for (QnAngleUnit unit = QN_ANGLE_DEG; name && unit < G_N_ELEMENTS(UNITS); unit++) {
        for (const char *const *spelling = UNITS[unit].names; *spelling; spelling++) {
            if (g_ascii_strcasecmp(name, *spelling) == 0)
                return unit;
        }
    }
    return QN_ANGLE_UNKNOWN;
}

const char *qn_angle_unit_name(QnAngleUnit unit)
{
    return UNITS[unit].names[0];
}

double qn_angle_to_degrees(double angle, QnAngleUnit unit)
{
    return angle / UNITS[unit].per_degree;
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
