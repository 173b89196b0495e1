/* orbit.c: the models of Blandford and Teukolsky (BT), of Damour and Deruelle (DD) with Kopeikin's
 * terms (DDK), and for small eccentricities (ELL1) with the orthometric Shapiro delay (ELL1H). */
#include "astro/orbit.h"

#include <complex.h>
#include <erfam.h>
#include <math.h>

#include "astro/barycentre.h"

static const double DEGREES_A_YEAR = ERFA_DD2R / (ERFA_DJY * QN_DAY_S);

typedef struct {
    double since_s; /* From TASC or T0. */
    double orbits;  /* Whole orbits since then. */
    double anomaly; /* The mean anomaly, from 0 to 2 pi. */
    double rate;    /* Of the mean anomaly. */
    double radius_s;
} Moment;

static double wave_orbits(const QnPar *par, long double mjd)
{
    const unsigned end = MAX(par->keys[QN_PAR_ORBWAVEC_N].end, par->keys[QN_PAR_ORBWAVES_N].end);
    if (end == 0)
        return 0;
    const double since_s = (double)(mjd - qn_par_epoch(par, QN_PAR_ORBWAVE_EPOCH)) * QN_DAY_S;
    const double complex once = cexp(I * qn_par_value(par, QN_PAR_ORBWAVE_OM) * since_s);
    double complex wave = 1;
    double orbits = 0;
    for (unsigned k = 0; k < end; k++) {
        wave *= once;
        orbits += qn_par_term(par, QN_PAR_ORBWAVEC_N, k) * creal(wave) +
                  qn_par_term(par, QN_PAR_ORBWAVES_N, k) * cimag(wave);
    }
    return orbits;
}

static Moment moment_at(const QnPar *par, long double mjd, QnParKey epoch)
{
    const long double since_s = (mjd - qn_par_epoch(par, epoch)) * QN_DAY_S;
    const double u = (double)since_s;
    const double hz = qn_par_value(par, QN_PAR_FB_N);
    const double drift =
        -(qn_par_value(par, QN_PAR_PBDOT) + qn_par_value(par, QN_PAR_XPBDOT)) * hz * hz;
    const long double orbits = qn_par_taylor_integral(par, QN_PAR_FB_N, since_s) +
                               drift * u * u / 2 + wave_orbits(par, mjd);
    const double whole = floor((double)orbits);
    return (Moment){u, whole, 2 * G_PI * (double)(orbits - whole),
                    2 * G_PI * ((double)qn_par_taylor(par, QN_PAR_FB_N, 0, since_s) + drift * u),
                    qn_par_value(par, QN_PAR_A1) + qn_par_value(par, QN_PAR_A1DOT) * u};
}

/* A delay that is a function of the emission time, as a function of the arrival time, to second
 * order. `delay` has the function and its two derivatives by time, taken at the arrival. */
static double inverted(const double delay[3])
{
    return delay[0] * (1 - delay[1] + delay[1] * delay[1] + delay[0] * delay[2] / 2);
}

/* `path` is 0 only for a ray through the companion's centre. */
static double shapiro_s(double range_s, double path)
{
    return -2 * range_s * log(fmax(path, 1e-12));
}

static double orthometric_shapiro_s(const QnPar *par, double anomaly)
{
    const double h3 = qn_par_value(par, QN_PAR_H3);
    const double given = qn_par_value(par, QN_PAR_STIGMA);
    if (given > 0)
        return shapiro_s(h3 / pow(given, 3), 1 + given * given - 2 * given * sin(anomaly));
    /* Without STIGMA, the other keys have absorbed the first two harmonics. */
    const double ratio = h3 != 0 ? qn_par_value(par, QN_PAR_H4) / h3 : 0;
    const int last = ratio != 0 ? MAX((int)qn_par_value(par, QN_PAR_NHARMS), 7) : 3;
    double sum = 0;
    for (int k = 3; k <= last; k++)
        sum += pow(ratio, k - 3) * cos(k * (anomaly - G_PI_2)) / k;
    return 4 * h3 * sum;
}

static double round_delay(const QnPar *par, Moment now, QnOrbitKind kind)
{
    const double a =
        qn_par_value(par, QN_PAR_EPS1) + qn_par_value(par, QN_PAR_EPS1DOT) * now.since_s;
    const double b =
        qn_par_value(par, QN_PAR_EPS2) + qn_par_value(par, QN_PAR_EPS2DOT) * now.since_s;
    /* The sine and the cosine of each harmonic, to third order in the eccentricity. */
    const double terms[4][2] = {
        {1 - (5 * b * b + 3 * a * a) / 8, a * b / 4},
        {b / 2 - b * (5 * b * b + 3 * a * a) / 12, -a / 2 + a * (3 * b * b + 2 * a * a) / 6},
        {3 * (b * b - a * a) / 8, -3 * a * b / 4},
        {b * (b * b - 3 * a * a) / 3, a * (a * a - 3 * b * b) / 3},
    };
    const double complex once = cexp(I * now.anomaly);
    double complex wave = now.radius_s;
    double delay[3] = {0};
    for (int k = 0; k < 4; k++) {
        const double rate = (k + 1) * now.rate;
        wave *= once;
        const double value = terms[k][0] * cimag(wave) + terms[k][1] * creal(wave);
        delay[0] += value;
        delay[1] += rate * (terms[k][0] * creal(wave) - terms[k][1] * cimag(wave));
        delay[2] -= rate * rate * value;
    }
    return inverted(delay) + (kind == QN_ORBIT_ELL1H
                                  ? orthometric_shapiro_s(par, now.anomaly)
                                  : shapiro_s(QN_SUN_MASS_S * qn_par_value(par, QN_PAR_M2),
                                              1 - qn_par_value(par, QN_PAR_SINI) * cimag(once)));
}

/* Newton's method converges from this start for every eccentricity below 1. */
static double eccentric_anomaly(double mean, double e)
{
    double anomaly = mean + copysign(0.85 * e, G_PI - mean);
    double step = 1;
    for (int round = 0; round < 50 && fabs(step) > 1e-13; round++) {
        step = (anomaly - e * sin(anomaly) - mean) / (1 - e * cos(anomaly));
        anomaly -= step;
    }
    return anomaly;
}

typedef struct {
    double radius_s, periastron, sine_of_tilt;
} Aspect;

/* A line of sight that moves sees the orbit tilt and turn. */
static Aspect seen_along(const QnPar *par, const QnSightLine *sight, double since_s, Aspect aspect)
{
    const gboolean moves = !qn_par_has(par, QN_PAR_K96) || qn_par_value(par, QN_PAR_K96) != 0;
    const double moved_s = moves ? since_s : 0;
    const double complex to_node = cexp(-I * qn_par_value(par, QN_PAR_KOM) * ERFA_DD2R);
    const double complex moved = (sight->motion[0] + I * sight->motion[1]) * moved_s * to_node;
    const double complex shift = moved - (sight->parallax[0] + I * sight->parallax[1]) * to_node;
    const double tilt = qn_par_value(par, QN_PAR_KIN) * ERFA_DD2R + cimag(moved);
    return (Aspect){aspect.radius_s * (1 + cimag(shift) / tan(tilt)),
                    aspect.periastron + creal(shift) / sin(tilt), sin(tilt)};
}

static double eccentric_delay(const QnPar *par, Moment now, QnOrbitKind kind,
                              const QnSightLine *sight)
{
    const double e = qn_par_value(par, QN_PAR_ECC) + qn_par_value(par, QN_PAR_EDOT) * now.since_s;
    const double anomaly = eccentric_anomaly(now.anomaly, e);
    const double sine = sin(anomaly);
    const double cosine = cos(anomaly);
    /* In DD the periastron advances with the true anomaly, and in BT with the time. */
    const double true_anomaly =
        2 * atan2(sqrt(1 + e) * sin(anomaly / 2), sqrt(1 - e) * cos(anomaly / 2));
    const double advanced_s =
        kind == QN_ORBIT_BT ? now.since_s : (true_anomaly + 2 * G_PI * now.orbits) / now.rate;
    Aspect aspect = {now.radius_s,
                     qn_par_value(par, QN_PAR_OM) * ERFA_DD2R +
                         qn_par_value(par, QN_PAR_OMDOT) * DEGREES_A_YEAR * advanced_s,
                     qn_par_value(par, QN_PAR_SINI)};
    if (kind == QN_ORBIT_DDK)
        aspect = seen_along(par, sight, now.since_s, aspect);
    const double along = sin(aspect.periastron);
    const double across = sqrt(1 - e * e) * cos(aspect.periastron);
    const double depth = along * (cosine - e) + across * sine;
    const double distance = 1 - e * cosine;
    const double rate = now.rate / distance; /* Of the eccentric anomaly. */
    const double gamma_s = qn_par_value(par, QN_PAR_GAMMA);
    const double delay_s = aspect.radius_s * depth + gamma_s * sine;
    const double roemer_slope_s = aspect.radius_s * (across * cosine - along * sine);
    if (kind == QN_ORBIT_BT)
        return delay_s * (1 - rate * roemer_slope_s);
    const double slope_s = roemer_slope_s + gamma_s * cosine;
    const double bend_s = -delay_s - aspect.radius_s * along * e;
    return inverted((double[]){delay_s, rate * slope_s,
                               rate * rate * (bend_s - slope_s * e * sine / distance)}) +
           shapiro_s(QN_SUN_MASS_S * qn_par_value(par, QN_PAR_M2),
                     distance - aspect.sine_of_tilt * depth);
}

double qn_orbit_delay(const QnPar *par, long double mjd, const QnSightLine *sight)
{
    if (!qn_par_has(par, QN_PAR_BINARY))
        return 0;
    const QnOrbitKind kind = (QnOrbitKind)qn_par_value(par, QN_PAR_BINARY);
    return kind == QN_ORBIT_ELL1 || kind == QN_ORBIT_ELL1H
               ? round_delay(par, moment_at(par, mjd, QN_PAR_TASC), kind)
               : eccentric_delay(par, moment_at(par, mjd, QN_PAR_T0), kind, sight);
}
