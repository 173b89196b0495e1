#include "astro/barycentre.h"

#include <erfa.h>
#include <erfam.h>
#include <math.h>

static const double GPS_MJD = 44244;
static const double TT_MINUS_GPS_S = 51.184;
static const double SUN_MASS_S = 4.925490947e-6;
static const double SUN_RADIUS_S = 2.32;

static QnTime tt_of_gps(double gps_s)
{
    const double days = floor(gps_s / QN_DAY_S);
    return (QnTime){GPS_MJD + days, gps_s - days * QN_DAY_S + TT_MINUS_GPS_S};
}

QnEarth qn_earth_at(QnTime tt)
{
    const double day = ERFA_DJM0 + tt.mjd;
    QnEarth earth = {.centre.einstein_s = eraDtdb(day, tt.seconds / QN_DAY_S, 0, 0, 0, 0)};
    double heliocentric[2][3];
    double barycentric[2][3];
    eraEpv00(day, (tt.seconds + earth.centre.einstein_s) / QN_DAY_S, heliocentric, barycentric);
    for (int i = 0; i < 3; i++) {
        earth.centre.place[i] = barycentric[0][i] * ERFA_AULT;
        earth.centre.from_sun[i] = heliocentric[0][i] * ERFA_AULT;
        earth.velocity[i] = barycentric[1][i] * ERFA_AULT / QN_DAY_S;
    }
    return earth;
}

QnObserver qn_observer_near(const QnEarth *earth, const double geocentric_m[3])
{
    QnObserver observer = earth->centre;
    for (int i = 0; i < 3; i++) {
        const double offset_s = geocentric_m[i] / ERFA_CMPS;
        observer.place[i] += offset_s;
        observer.from_sun[i] += offset_s;
        observer.einstein_s += earth->velocity[i] * offset_s;
    }
    return observer;
}

/* UTC stands in for UT1, which moves a site by at most 1.4 us. */
static void universal_time(QnTime tt, double ut1[2])
{
    double utc[2] = {0};
    eraTaiutc(ERFA_DJM0 + tt.mjd, (tt.seconds - ERFA_TTMTAI) / QN_DAY_S, &utc[0], &utc[1]);
    eraUtcut1(utc[0], utc[1], 0, &ut1[0], &ut1[1]);
}

QnObserver qn_observer_on_earth(double gps_s, const double fixed_m[3])
{
    const QnTime tt = tt_of_gps(gps_s);
    double ut1[2] = {0};
    double to_earth[3][3];
    double geocentric_m[3];
    universal_time(tt, ut1);
    eraC2t00b(ERFA_DJM0 + tt.mjd, tt.seconds / QN_DAY_S, ut1[0], ut1[1], 0, 0, to_earth);
    eraTrxp(to_earth, (double[]){fixed_m[0], fixed_m[1], fixed_m[2]}, geocentric_m);
    const QnEarth earth = qn_earth_at(tt);
    return qn_observer_near(&earth, geocentric_m);
}

double qn_sidereal_angle(double gps_s)
{
    double ut1[2] = {0};
    universal_time(tt_of_gps(gps_s), ut1);
    return eraGmst82(ut1[0], ut1[1]);
}

double qn_barycentre_delay(const QnObserver *observer, const double direction[3])
{
    const double distance_s = sqrt(qn_dot(observer->from_sun, observer->from_sun));
    const double at_limb_s = SUN_RADIUS_S * SUN_RADIUS_S / (2 * distance_s);
    const double detour_s = fmax(distance_s + qn_dot(direction, observer->from_sun), at_limb_s);
    return observer->einstein_s + qn_dot(direction, observer->place) +
           2 * SUN_MASS_S * log(detour_s / ERFA_AULT);
}

QnFrame qn_frame_at(double ra, double dec)
{
    return (QnFrame){{cos(ra) * cos(dec), sin(ra) * cos(dec), sin(dec)},
                     {-sin(ra), cos(ra), 0},
                     {-cos(ra) * sin(dec), -sin(ra) * sin(dec), cos(dec)}};
}
