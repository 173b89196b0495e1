#include "astro/reference.h"

#include <math.h>

#include "astro/sites.h"
#include "base/error.h"

/* Ephemerides of one family put the Earth within about 30 us of one another. */
typedef enum {
    LIKE_ERFA,
    SHIFTED, /* From DE440 on, the Kuiper belt moves the barycentre by a steady 0.39 ms. */
    UNLIKE,  /* DE200 is up to 3.5 ms away. */
} Family;

static Family family_of(int series)
{
    return series >= 405 && series <= 438   ? LIKE_ERFA
           : series == 440 || series == 441 ? SHIFTED
                                            : UNLIKE;
}

/* The place of the reference arrival. */
typedef struct {
    gboolean is_on_earth;
    double fixed_m[3];
} Place;

static gboolean is_among(const char *word, const char *const *words)
{
    g_autofree char *lower = g_ascii_strdown(word, -1);
    return g_strv_contains(words, lower);
}

static gboolean find_place(const QnPar *par, Place *place, GError **error)
{
    static const char *const barycentre[] = {"@", "ssb", "bat", "bary", "barycenter", NULL};
    static const char *const geocentre[] = {"0", "coe", "geo", "geocenter", NULL};
    const char *word = par->keys[QN_PAR_TZRSITE].text;
    *place = (Place){0};
    if (!qn_par_has(par, QN_PAR_TZRMJD))
        return TRUE;
    if (!word || is_among(word, barycentre))
        return qn_par_value(par, QN_PAR_UNITS) != QN_UNITS_TCB ||
               qn_fail(error, QN_ERROR_INPUT,
                       "%s is in TCB with TZRMJD at the barycentre, which may mean TDB or TCB. "
                       "Convert the file to TDB, or add --skip-keys TZRMJD to count phases from "
                       "PEPOCH",
                       par->name);
    const QnSite *site = qn_site_of_tempo(word);
    place->is_on_earth = TRUE;
    if (site)
        memcpy(place->fixed_m, site->fixed_m, sizeof place->fixed_m);
    return site || is_among(word, geocentre) ||
           qn_fail(error, QN_ERROR_INPUT,
                   "%s: TZRSITE %.40s is not a site that quern knows. To count phases from PEPOCH, "
                   "add --skip-keys TZRMJD",
                   par->name, word);
}

/* Whether ERFA gives the phases of the par file's own ephemeris. A steady shift cancels if the
 * reference and the data both have it, and does not matter if there is no reference. */
static gboolean erfa_stands_in(const QnPar *par, gboolean for_reference, gboolean for_data)
{
    const char *name = par->keys[QN_PAR_EPHEM].text;
    const Family family = name ? family_of(qn_series_named(name)) : LIKE_ERFA;
    return family == LIKE_ERFA || (!for_reference && !for_data) ||
           (family == SHIFTED && (for_reference == for_data || !qn_par_has(par, QN_PAR_TZRMJD)));
}

static void warn_of_other_series(const QnRuntime *rt, const QnPar *par, const char *path,
                                 int series)
{
    const char *name = par->keys[QN_PAR_EPHEM].text;
    const int wanted = name ? qn_series_named(name) : series;
    if (series != 0 && series != wanted &&
        (family_of(series) != family_of(wanted) || family_of(series) == UNLIKE))
        qn_log(rt, QN_LOG_WARNING,
               "%s is for %.40s, but %s is based on DE%d, so the phases may be off by up to %s",
               par->name, name, path, series,
               family_of(series) == UNLIKE || family_of(wanted) == UNLIKE ? "4 ms" : "0.4 ms");
}

static gboolean ephemeris_suits(const QnRuntime *rt, const QnPar *par, Place place,
                                const QnBarycentring *data, GError **error)
{
    if (data->was_done)
        warn_of_other_series(rt, par, data->name, data->series);
    if (data->spk) {
        warn_of_other_series(rt, par, qn_spk_path(data->spk), qn_spk_series(data->spk));
        return TRUE;
    }
    return erfa_stands_in(par, place.is_on_earth, !data->was_done) ||
           qn_fail(error, QN_ERROR_INPUT,
                   "%s is for the ephemeris %.40s, and the built-in one would move its phases by "
                   "far more than 30 us. Give that ephemeris with --ephem FILE.bsp, or accept the "
                   "error with --skip-keys EPHEM",
                   par->name, par->keys[QN_PAR_EPHEM].text);
}

/* An excerpt of a kernel may cover the data and not the reference. */
static const QnSpk *kernel_for_reference(const QnRuntime *rt, const QnSpk *spk, double mjd)
{
    if (!spk || qn_spk_covers(spk, mjd) || family_of(qn_spk_series(spk)) != LIKE_ERFA)
        return spk;
    qn_log(rt, QN_LOG_WARNING,
           "%s does not reach TZRMJD %.0f, so the zero of phase comes from the built-in ephemeris, "
           "and is good to about 45 us",
           qn_spk_path(spk), mjd);
    return NULL;
}

/* The observer, and how fast it approaches the pulsar as a fraction of the speed of light. */
static gboolean observe(const QnTiming *timing, const QnSpk *spk, Place place, QnTime tt,
                        QnObserver *observer, double *approach, GError **error)
{
    QnObserver observers[3];
    for (int i = 0; i < 3; i++) {
        const QnTime time = {tt.mjd, tt.seconds + i - 1};
        QnEarth earth;
        if (!qn_spk_earth_at(spk, time, &earth, error))
            return FALSE;
        observers[i] = qn_observer_fixed_to(&earth, time, place.fixed_m);
    }
    double direction[3];
    qn_timing_direction(timing, tt, direction);
    *observer = observers[1];
    *approach = (qn_dot(direction, observers[2].place) - qn_dot(direction, observers[0].place)) / 2;
    return TRUE;
}

static gboolean move_zero(const QnRuntime *rt, QnTiming *timing, Place place, const QnSpk *spk,
                          GError **error)
{
    const QnPar *par = timing->par;
    const long double mjd = qn_par_epoch(par, QN_PAR_TZRMJD);
    const double day = (double)floorl(mjd);
    QnArrival arrival = {
        {day, (double)((mjd - day) * QN_DAY_S)}, NULL, qn_par_value(par, QN_PAR_TZRFRQ)};
    QnObserver observer;
    double approach = 0;
    if (place.is_on_earth) {
        arrival.time = qn_tt_of_utc(arrival.time);
        if (!observe(timing, kernel_for_reference(rt, spk, (double)mjd), place, arrival.time,
                     &observer, &approach, error))
            return FALSE;
        arrival.observer = &observer;
        arrival.mhz *= 1 - approach;
    }
    /* PHOFF moves the data's phases, and not the reference's. */
    timing->zero += qn_timing_turns(timing, &arrival) + qn_par_value(par, QN_PAR_PHOFF);
    return TRUE;
}

gboolean qn_timing_anchor(const QnRuntime *rt, QnTiming *timing, const QnBarycentring *data,
                          GError **error)
{
    const QnPar *par = timing->par;
    Place place;
    if (!find_place(par, &place, error))
        return FALSE;
    if (!timing->has_position && (place.is_on_earth || !data->was_done))
        return qn_fail(error, QN_ERROR_INPUT,
                       "%s has no RAJ and DECJ, nor ELONG and ELAT, which are needed to barycentre "
                       "%s",
                       par->name, data->was_done ? "TZRMJD" : data->name);
    return ephemeris_suits(rt, par, place, data, error) &&
           (!qn_par_has(par, QN_PAR_TZRMJD) || move_zero(rt, timing, place, data->spk, error));
}
