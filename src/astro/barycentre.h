/* barycentre.h: time scales, and when a wavefront that reaches an observer passes the barycentre of
 * the solar system. Everything is computed by ERFA, which needs no file and is good to about 30 us.
 * Vectors are in the ICRS. */
#pragma once

#include "base/runtime.h"

enum {
    QN_DAY_S = 86400,
    QN_FIRST_MJD = 15020, /* ERFA's ephemeris is for the years 1900 to 2100. */
    QN_LAST_MJD = 88069,
};

#define QN_SUN_MASS_S 4.925490947e-6

/* A time in two parts, for precision. */
typedef struct {
    double mjd, seconds;
} QnTime;

/* `utc` has a whole MJD, and the seconds of that day. */
QnTime qn_tt_of_utc(QnTime utc);
double qn_utc_mjd(QnTime tt);
/* At the Earth's centre. */
double qn_tdb_minus_tt(QnTime tt);

typedef struct {
    double place[3];    /* From the barycentre, in light-seconds. */
    double from_sun[3]; /* From the Sun, in light-seconds. */
    double einstein_s;  /* TDB - TT at the observer. */
} QnObserver;

typedef struct {
    QnObserver centre;
    double velocity[3]; /* As a fraction of the speed of light. */
} QnEarth;

/* qn_earth_at takes about 50 us; a delay is then a dot product and a logarithm. */
QnEarth qn_earth_at(QnTime tt);
QnObserver qn_observer_near(const QnEarth *earth, const double geocentric_m[3]);
/* The same for a place that is given in the Earth's own frame. */
QnObserver qn_observer_fixed_to(const QnEarth *earth, QnTime tt, const double fixed_m[3]);
/* Does that with qn_earth_at, on LALSuite's scale of time: TDB - TT is that of the Earth's centre,
 * which differs by up to 2 us. */
QnObserver qn_observer_on_earth(double gps_s, const double fixed_m[3]);

/* Greenwich mean sidereal time, in radians. */
double qn_sidereal_angle(double gps_s);

/* TDB at the barycentre less TT at the observer, for a source in `direction`. */
double qn_barycentre_delay(const QnObserver *observer, const double direction[3]);

/* The unit vector to a point of the sky, and the unit vectors that point east and north there. */
typedef struct {
    double out[3], east[3], north[3];
} QnFrame;

QnFrame qn_frame_at(double ra, double dec);

static inline double qn_dot(const double a[3], const double b[3])
{
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

/* The Earth at many times, from ERFA's values for each day. A delay from an ephemeris is within
 * 10 ns of ERFA's own, and takes far less time. Threads may share an ephemeris. */
typedef struct QnEphemeris QnEphemeris;

/* Prepares for `uses` times from `first_s` to `last_s` after the MJD `epoch`, in TT. If the times
 * are fewer than the days, ERFA is asked for each time. Fails with QN_ERROR_STOPPED. */
QnEphemeris *qn_ephemeris_new(const QnRuntime *rt, double epoch, double first_s, double last_s,
                              size_t uses, GError **error);
/* Takes each day's values from `source`, and fails if that does. */
typedef gboolean (*QnEarthSource)(const void *user, QnTime tt, QnEarth *earth, GError **error);
QnEphemeris *qn_ephemeris_from(const QnRuntime *rt, QnEarthSource source, const void *user,
                               double epoch, double first_s, double last_s, GError **error);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnEphemeris, g_free)

QnEarth qn_ephemeris_at(const QnEphemeris *ephemeris, double time_s);
