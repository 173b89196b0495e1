#include "workloads/gamma/clock.h"

#include <math.h>

#include "astro/spk.h"
#include "base/error.h"
#include "base/number.h"

static const char *const PLACES[][2] = {[QN_AT_SPACECRAFT] = {"LOCAL", "TT"},
                                        [QN_AT_GEOCENTRE] = {"GEOCENTRIC", "TT"},
                                        [QN_AT_BARYCENTRE] = {"SOLARSYSTEM", "TDB"}};

/* Leaves the value as it is if there is no such key. */
static gboolean read_within(const QnTable *table, const char *key, double least, double most,
                            double *value, GError **error)
{
    g_autofree char *text = qn_table_key(table, key);
    g_autofree char *what = g_strdup_printf("%s: %s", qn_table_path(table), key);
    return !text || qn_parse_number(what, text, least, most, value, error);
}

static gboolean read_key(const QnTable *table, const char *key, double *value, GError **error)
{
    return read_within(table, key, -1e10, 1e10, value, error);
}

/* Leaves the reference as it is if the header has none. */
static gboolean read_reference(const QnTable *table, QnTime *reference, GError **error)
{
    double day = NAN;
    double fraction = 0;
    if (!read_key(table, "MJDREFI", &day, error) ||
        !(isnan(day) ? read_key(table, "MJDREF", &day, error)
                     : read_key(table, "MJDREFF", &fraction, error)))
        return FALSE;
    if (!isnan(day))
        *reference = (QnTime){floor(day), (day - floor(day) + fraction) * QN_DAY_S};
    return TRUE;
}

/* TIMEZERI and TIMEZERF are TIMEZERO in two parts. */
static gboolean read_offset(const QnTable *table, double *offset_s, GError **error)
{
    double single = NAN;
    double whole = NAN;
    double fraction = NAN;
    if (!read_key(table, "TIMEZERO", &single, error) ||
        !read_key(table, "TIMEZERI", &whole, error) ||
        !read_key(table, "TIMEZERF", &fraction, error))
        return FALSE;
    const double sum = (isnan(whole) ? 0 : whole) + (isnan(fraction) ? 0 : fraction);
    *offset_s = isnan(single) ? sum : single;
    return (isnan(whole) && isnan(fraction)) || fabs(*offset_s - sum) < 1e-5 ||
           qn_fail(error, QN_ERROR_INPUT,
                   "%s: TIMEZERO is %.6f, but TIMEZERI and TIMEZERF make %.6f; remove the wrong "
                   "keys",
                   qn_table_path(table), single, sum);
}

static gboolean read_zero(const QnTable *table, QnClock *clock, GError **error)
{
    g_autofree char *unit = qn_table_key(table, "TIMEUNIT");
    if (unit && g_ascii_strcasecmp(unit, "s") != 0)
        return qn_fail(error, QN_ERROR_INPUT, "%s: TIMEUNIT is '%s', and only s is implemented",
                       qn_table_path(table), unit);
    return read_reference(table, &clock->reference, error) &&
           read_offset(table, &clock->offset_s, error);
}

/* TIMEPIXR says where in a tick of TIMEDEL seconds the stamp lies. */
static gboolean read_tick(const QnTable *table, double *to_middle_s, GError **error)
{
    double share = 0.5;
    double tick_s = 0;
    if (!read_within(table, "TIMEPIXR", 0, 1, &share, error) ||
        (share != 0.5 && !read_within(table, "TIMEDEL", 0, QN_DAY_S, &tick_s, error)))
        return FALSE;
    *to_middle_s = (0.5 - share) * tick_s;
    return TRUE;
}

static gboolean read_place(const QnTable *table, QnClockPlace *place, GError **error)
{
    g_autofree char *reference = qn_table_key(table, "TIMEREF");
    g_autofree char *system = qn_table_key(table, "TIMESYS");
    for (*place = 0; reference && system && *place < G_N_ELEMENTS(PLACES); ++*place) {
        if (g_ascii_strcasecmp(reference, PLACES[*place][0]) == 0 &&
            g_ascii_strcasecmp(system, PLACES[*place][1]) == 0)
            return TRUE;
    }
    return qn_fail(error, QN_ERROR_INPUT,
                   "%s: TIMEREF is %s and TIMESYS is %s; they must be LOCAL or GEOCENTRIC with TT, "
                   "or SOLARSYSTEM with TDB",
                   qn_table_path(table), reference ? reference : "missing",
                   system ? system : "missing");
}

gboolean qn_clock_of_events(const QnTable *table, QnClock *clock, GError **error)
{
    g_autofree char *ephemeris = qn_table_key(table, "PLEPHEM");
    *clock = (QnClock){.reference.mjd = NAN, .series = ephemeris ? qn_series_named(ephemeris) : 0};
    if (!read_zero(table, clock, error))
        return FALSE;
    if (isnan(clock->reference.mjd))
        return qn_fail(error, QN_ERROR_INPUT, "%s has neither MJDREFI nor MJDREF in its header",
                       qn_table_path(table));
    return read_tick(table, &clock->to_middle_s, error) && read_place(table, &clock->place, error);
}

gboolean qn_clock_shift_to(const QnClock *events, const QnTable *table, double *shift_s,
                           GError **error)
{
    g_autofree char *system = qn_table_key(table, "TIMESYS");
    if (system && g_ascii_strcasecmp(system, PLACES[events->place][1]) != 0)
        return qn_fail(error, QN_ERROR_INPUT, "%s: TIMESYS is %s, and that of the events is %s",
                       qn_table_path(table), system, PLACES[events->place][1]);
    QnClock other = {.reference = events->reference};
    if (!read_zero(table, &other, error))
        return FALSE;
    *shift_s = (events->reference.mjd - other.reference.mjd) * QN_DAY_S +
               (events->reference.seconds - other.reference.seconds) +
               (events->offset_s - other.offset_s);
    return TRUE;
}
