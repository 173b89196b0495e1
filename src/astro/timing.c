#include "astro/timing.h"

#include <erfam.h>
#include <float.h>
#include <math.h>

#include "astro/orbit.h"
#include "astro/spin.h"

static const double MAS_A_YEAR = ERFA_DMAS2R / (ERFA_DJY * QN_DAY_S);
static const double USUAL_OBLIQUITY_ARCSEC = 84381.406;
/* The delay is DM / (this MHz^2). Par files are fitted with this rounded value. */
static const double DISPERSION = 2.41e-4;
/* TCB gains on TDB at this rate, since this MJD. */
static const long double TCB_GAIN = 1.55051979176e-8L;
static const long double TCB_START_MJD = 43144.0003725L;

static void tilt(double vector[3], double angle)
{
    const double y = vector[1];
    vector[1] = y * cos(angle) - vector[2] * sin(angle);
    vector[2] = y * sin(angle) + vector[2] * cos(angle);
}

static QnFrame frame_of(const QnPar *par)
{
    if (!qn_par_has(par, QN_PAR_ELONG))
        return qn_frame_at(qn_par_value(par, QN_PAR_RAJ), qn_par_value(par, QN_PAR_DECJ));
    QnFrame frame = qn_frame_at(qn_par_value(par, QN_PAR_ELONG) * ERFA_DD2R,
                                qn_par_value(par, QN_PAR_ELAT) * ERFA_DD2R);
    const double obliquity =
        ERFA_DAS2R *
        (qn_par_has(par, QN_PAR_ECL) ? qn_par_value(par, QN_PAR_ECL) : USUAL_OBLIQUITY_ARCSEC);
    tilt(frame.out, obliquity);
    tilt(frame.east, obliquity);
    tilt(frame.north, obliquity);
    return frame;
}

QnTiming qn_timing_of(const QnPar *par)
{
    const gboolean is_ecliptic = qn_par_has(par, QN_PAR_ELONG);
    return (QnTiming){
        .par = par,
        .has_position = is_ecliptic || qn_par_has(par, QN_PAR_RAJ),
        .frame = frame_of(par),
        .motion = {qn_par_value(par, is_ecliptic ? QN_PAR_PMELONG : QN_PAR_PMRA) * MAS_A_YEAR,
                   qn_par_value(par, is_ecliptic ? QN_PAR_PMELAT : QN_PAR_PMDEC) * MAS_A_YEAR},
        .zero = qn_par_value(par, QN_PAR_PHOFF),
    };
}

void qn_timing_direction(const QnTiming *timing, QnTime time, double direction[3])
{
    const double since_s =
        (time.mjd - (double)qn_par_epoch(timing->par, QN_PAR_POSEPOCH)) * QN_DAY_S + time.seconds;
    const double east = timing->motion[0] * since_s;
    const double north = timing->motion[1] * since_s;
    const double length = sqrt(1 + east * east + north * north);
    const QnFrame *frame = &timing->frame;
    for (int i = 0; i < 3; i++)
        direction[i] = (frame->out[i] + east * frame->east[i] + north * frame->north[i]) / length;
}

/* In light-seconds. */
static double inverse_distance(const QnTiming *timing)
{
    return qn_par_value(timing->par, QN_PAR_PX) * ERFA_DMAS2R / ERFA_AULT;
}

double qn_timing_delay(const QnTiming *timing, const QnArrival *arrival)
{
    const QnObserver *observer = arrival->observer;
    if (!observer)
        return 0;
    double direction[3];
    qn_timing_direction(timing, arrival->time, direction);
    const double along_s = qn_dot(direction, observer->place);
    const double aside_s2 = qn_dot(observer->place, observer->place) - along_s * along_s;
    return qn_barycentre_delay(observer, direction) - aside_s2 * inverse_distance(timing) / 2;
}

/* The column of electrons whose density falls as a power of the distance from the Sun. It is an
 * integral over the angle at the Sun, in a variable that takes away the integrand's pole. */
static double solar_wind_dm(const QnTiming *timing, const QnArrival *arrival)
{
    enum {
        STEPS = 256
    };
    const QnPar *par = timing->par;
    const double density = qn_par_value(par, QN_PAR_NE_SW);
    if (!arrival->observer || density == 0)
        return 0;
    double direction[3];
    qn_timing_direction(timing, arrival->time, direction);
    const double *from_sun = arrival->observer->from_sun;
    const double distance_s = sqrt(qn_dot(from_sun, from_sun));
    const double angle = fmax(acos(CLAMP(qn_dot(direction, from_sun) / distance_s, -1, 1)), 1e-9);
    const gboolean has_power = qn_par_value(par, QN_PAR_SWM) != 0 && qn_par_has(par, QN_PAR_SWP);
    const double power = has_power ? qn_par_value(par, QN_PAR_SWP) : 2;
    double mean = 0;
    for (int step = 0; step < STEPS; step++) {
        const double part = fmax(angle * pow((step + 0.5) / STEPS, 1 / (power - 1)), 1e-9);
        mean += pow(sin(part) / part, power - 2) / STEPS;
    }
    const double parsecs_in_au = ERFA_DAS2R;
    return density * parsecs_in_au * mean / (power - 1) *
           pow(ERFA_AULT / distance_s * angle / sin(angle), power - 1);
}

static double dispersion_s(const QnTiming *timing, const QnArrival *arrival)
{
    if (arrival->mhz == 0)
        return 0;
    const QnPar *par = timing->par;
    /* The ranges of DMX are by the telescope's clock, and may end a second after an arrival. */
    const double mjd = arrival->observer ? qn_utc_mjd(arrival->time)
                                         : arrival->time.mjd + arrival->time.seconds / QN_DAY_S;
    const long double years = (mjd - qn_par_epoch(par, QN_PAR_DMEPOCH)) / ERFA_DJY;
    double dm = qn_par_value(par, QN_PAR_DM) + (double)qn_par_taylor(par, QN_PAR_DM_N, 0, years) +
                solar_wind_dm(timing, arrival);
    for (unsigned i = 0; i < par->keys[QN_PAR_DMX_N].end; i++) {
        if (mjd >= qn_par_term(par, QN_PAR_DMXR1_N, i) &&
            mjd <= qn_par_term(par, QN_PAR_DMXR2_N, i))
            dm += qn_par_term(par, QN_PAR_DMX_N, i);
    }
    return dm / (DISPERSION * arrival->mhz * arrival->mhz);
}

/* The pulse's shape changes with the frequency. */
static double profile_delay_s(const QnPar *par, double mhz)
{
    double delay_s = 0;
    for (unsigned k = par->keys[QN_PAR_FD_N].end; mhz != 0 && k-- > 1;)
        delay_s = (delay_s + qn_par_term(par, QN_PAR_FD_N, k)) * log(mhz / 1000);
    return delay_s;
}

static QnSightLine sight_line(const QnTiming *timing, const QnObserver *observer)
{
    QnSightLine sight = {.motion = {timing->motion[0], timing->motion[1]}};
    if (observer) {
        sight.parallax[0] = qn_dot(observer->place, timing->frame.east) * inverse_distance(timing);
        sight.parallax[1] = qn_dot(observer->place, timing->frame.north) * inverse_distance(timing);
    }
    return sight;
}

/* Converting the time, and not the keys, is right for every key. */
static long double in_own_units(const QnPar *par, long double tdb_mjd)
{
    return qn_par_value(par, QN_PAR_UNITS) == QN_UNITS_TCB
               ? tdb_mjd + (tdb_mjd - TCB_START_MJD) * TCB_GAIN
               : tdb_mjd;
}

long double qn_timing_turns(const QnTiming *timing, const QnArrival *arrival)
{
    const QnPar *par = timing->par;
    const long double seconds = (long double)arrival->time.seconds +
                                qn_timing_delay(timing, arrival) - dispersion_s(timing, arrival);
    const long double mjd = in_own_units(par, arrival->time.mjd + seconds / QN_DAY_S);
    const QnSightLine sight = sight_line(timing, arrival->observer);
    const long double delay_s =
        qn_orbit_delay(par, mjd, &sight) + profile_delay_s(par, arrival->mhz);
    return qn_spin_turns(par, mjd - delay_s / QN_DAY_S) - timing->zero;
}

double qn_timing_phase(const QnTiming *timing, const QnArrival *arrival)
{
    const long double turns = qn_timing_turns(timing, arrival);
    if (!(fabsl(turns) + fabsl(timing->zero) < fminl(1e-4L / LDBL_EPSILON, 1e15L)))
        return NAN;
    const double phase = (double)(turns - floor((double)turns));
    return phase - floor(phase);
}

double qn_timing_spin(const QnTiming *timing, double mjd, unsigned derivative)
{
    const QnPar *par = timing->par;
    const long double since_s =
        (in_own_units(par, mjd) - qn_par_epoch(par, QN_PAR_PEPOCH)) * QN_DAY_S;
    const long double pace = in_own_units(par, 1) - in_own_units(par, 0);
    return (double)(qn_par_taylor(par, QN_PAR_F_N, derivative, since_s) *
                    powl(pace, derivative + 1));
}
