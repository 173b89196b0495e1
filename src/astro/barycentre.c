#include "astro/barycentre.h"

#include <erfa.h>
#include <erfam.h>
#include <math.h>

#include "base/parallel.h"

static const double GPS_MJD = 44244;
static const double TT_MINUS_GPS_S = 51.184;
static const double SUN_RADIUS_S = 2.32;

static QnTime tt_of_gps(double gps_s)
{
    const double days = floor(gps_s / QN_DAY_S);
    return (QnTime){GPS_MJD + days, gps_s - days * QN_DAY_S + TT_MINUS_GPS_S};
}

QnTime qn_tt_of_utc(QnTime utc)
{
    int year = 0;
    int month = 0;
    int day = 0;
    double leaps_s = 0;
    eraJd2cal(ERFA_DJM0, utc.mjd, &year, &month, &day, &(double){0});
    eraDat(year, month, day, utc.seconds / QN_DAY_S, &leaps_s);
    return (QnTime){utc.mjd, utc.seconds + leaps_s + ERFA_TTMTAI};
}

double qn_tdb_minus_tt(QnTime tt)
{
    return eraDtdb(ERFA_DJM0 + tt.mjd, tt.seconds / QN_DAY_S, 0, 0, 0, 0);
}

QnEarth qn_earth_at(QnTime tt)
{
    const double day = ERFA_DJM0 + tt.mjd;
    QnEarth earth = {.centre.einstein_s = qn_tdb_minus_tt(tt)};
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

double qn_utc_mjd(QnTime tt)
{
    double ut1[2] = {0};
    universal_time(tt, ut1);
    return ut1[0] - ERFA_DJM0 + ut1[1];
}

QnObserver qn_observer_fixed_to(const QnEarth *earth, QnTime tt, const double fixed_m[3])
{
    double ut1[2] = {0};
    double to_earth[3][3];
    double geocentric_m[3];
    universal_time(tt, ut1);
    eraC2t00b(ERFA_DJM0 + tt.mjd, tt.seconds / QN_DAY_S, ut1[0], ut1[1], 0, 0, to_earth);
    eraTrxp(to_earth, (double[]){fixed_m[0], fixed_m[1], fixed_m[2]}, geocentric_m);
    return qn_observer_near(earth, geocentric_m);
}

QnObserver qn_observer_on_earth(double gps_s, const double fixed_m[3])
{
    const QnTime tt = tt_of_gps(gps_s);
    const QnEarth earth = qn_earth_at(tt);
    QnObserver observer = qn_observer_fixed_to(&earth, tt, fixed_m);
    observer.einstein_s = earth.centre.einstein_s;
    return observer;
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
           2 * QN_SUN_MASS_S * log(detour_s / ERFA_AULT);
}

QnFrame qn_frame_at(double ra, double dec)
{
    return (QnFrame){{cos(ra) * cos(dec), sin(ra) * cos(dec), sin(dec)},
                     {-sin(ra), cos(ra), 0},
                     {-cos(ra) * sin(dec), -sin(ra) * sin(dec), cos(dec)}};
}

/* The ephemeris */

enum {
    NODES = 8, /* The nodes of Lagrange's polynomial. The Moon's pull needs this many. */
};

struct QnEphemeris {
    double epoch;
    double first_day; /* After the epoch. */
    size_t n_days;    /* 0 if ERFA is asked for each time. */
    QnEarth days[];
};

static QnTime time_of_day(const QnEphemeris *ephemeris, size_t day)
{
    return (QnTime){ephemeris->epoch, (ephemeris->first_day + (double)day) * QN_DAY_S};
}

static void fill_day(void *data, size_t day)
{
    QnEphemeris *ephemeris = data;
    ephemeris->days[day] = qn_earth_at(time_of_day(ephemeris, day));
}

/* It has room for the days if the uses are more. */
static QnEphemeris *allocate(double epoch, double first_s, double last_s, size_t uses)
{
    const size_t days = (size_t)(floor(last_s / QN_DAY_S) - floor(first_s / QN_DAY_S)) + NODES;
    const size_t n_days = uses > days ? days : 0;
    QnEphemeris *ephemeris = g_malloc(sizeof(QnEphemeris) + n_days * sizeof(QnEarth));
    *ephemeris = (QnEphemeris){epoch, floor(first_s / QN_DAY_S) - (NODES / 2.0 - 1), n_days};
    return ephemeris;
}

QnEphemeris *qn_ephemeris_new(const QnRuntime *rt, double epoch, double first_s, double last_s,
                              size_t uses, GError **error)
{
    g_autoptr(QnEphemeris) ephemeris = allocate(epoch, first_s, last_s, uses);
    if (ephemeris->n_days > 0 &&
        !qn_parallel_until_stopped(rt, ephemeris->n_days, fill_day, ephemeris, error))
        return NULL;
    return g_steal_pointer(&ephemeris);
}

QnEphemeris *qn_ephemeris_from(const QnRuntime *rt, QnEarthSource source, const void *user,
                               double epoch, double first_s, double last_s, GError **error)
{
    g_autoptr(QnEphemeris) ephemeris = allocate(epoch, first_s, last_s, SIZE_MAX);
    for (size_t day = 0; day < ephemeris->n_days; day++) {
        if (!qn_not_stopped(rt, error) ||
            !source(user, time_of_day(ephemeris, day), &ephemeris->days[day], error))
            return NULL;
    }
    return g_steal_pointer(&ephemeris);
}

/* The weight of a node at `at`. The nodes are at 0, 1, and so on. */
static double share_of(int node, double at)
{
    double above = 1;
    double below = 1;
    for (int other = 0; other < NODES; other++) {
        above *= other == node ? 1 : at - other;
        below *= other == node ? 1 : node - other;
    }
    return above / below;
}

QnEarth qn_ephemeris_at(const QnEphemeris *ephemeris, double time_s)
{
    if (ephemeris->n_days == 0)
        return qn_earth_at((QnTime){ephemeris->epoch, time_s});
    const double start_day = floor(time_s / QN_DAY_S) - (NODES / 2.0 - 1);
    const size_t first = (size_t)(start_day - ephemeris->first_day);
    g_assert(first + NODES <= ephemeris->n_days);
    QnEarth earth = {0};
    for (int node = 0; node < NODES; node++) {
        const QnEarth *day = &ephemeris->days[first + node];
        const double share = share_of(node, time_s / QN_DAY_S - start_day);
        earth.centre.einstein_s += share * day->centre.einstein_s;
        for (int i = 0; i < 3; i++) {
            earth.centre.place[i] += share * day->centre.place[i];
            earth.centre.from_sun[i] += share * day->centre.from_sun[i];
            earth.velocity[i] += share * day->velocity[i];
        }
    }
    return earth;
}
