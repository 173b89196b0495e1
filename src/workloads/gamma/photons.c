#include "workloads/gamma/photons.h"

#include <math.h>

#include "astro/barycentre.h"
#include "base/encoding.h"
#include "base/error.h"
#include "base/number.h"
#include "base/order.h"
#include "base/parallel.h"
#include "table/input.h"
#include "workloads/gamma/spacecraft.h"

enum {
    MOST_EVENTS = 1 << 28,
};

static const double FURTHEST_S = 1e9; /* The kernels' times have 31 bits of seconds. */

static const QnEncoding PHOTON_ENCODING =
    QN_ENCODING(QnPhoton, QN_MEMBER(QnPhoton, time_s, 8), QN_MEMBER(QnPhoton, weight, 8),
                QN_MEMBER(QnPhoton, row, 8), QN_MEMBER(QnPhoton, observer.place, 24));

/* These numbers are hashed into the job's name. */
typedef enum {
    AT_SPACECRAFT = 0,
    AT_GEOCENTRE = 1,
    AT_BARYCENTRE = 2,
} Place;

typedef struct {
    QnTime zero; /* The zero of the column TIME. */
    Place place;
} Clock;

typedef struct {
    double time_s, weight;
} Event;

/* Leaves the value as it is if there is no such key. */
static gboolean read_key(const QnTable *table, const char *key, double *value, GError **error)
{
    g_autofree char *text = qn_table_key(table, key);
    g_autofree char *what = g_strdup_printf("%s: %s", qn_table_path(table), key);
    return !text || qn_parse_number(what, text, -1e10, 1e10, value, error);
}

static gboolean read_place(const QnTable *table, Place *place, GError **error)
{
    static const char *const names[][2] = {[AT_SPACECRAFT] = {"LOCAL", "TT"},
                                           [AT_GEOCENTRE] = {"GEOCENTRIC", "TT"},
                                           [AT_BARYCENTRE] = {"SOLARSYSTEM", "TDB"}};
    g_autofree char *reference = qn_table_key(table, "TIMEREF");
    g_autofree char *system = qn_table_key(table, "TIMESYS");
    for (*place = 0; reference && system && *place < G_N_ELEMENTS(names); ++*place) {
        if (g_ascii_strcasecmp(reference, names[*place][0]) == 0 &&
            g_ascii_strcasecmp(system, names[*place][1]) == 0)
            return TRUE;
    }
    return qn_fail(error, QN_ERROR_INPUT,
                   "%s: TIMEREF is %s and TIMESYS is %s; they must be LOCAL or GEOCENTRIC with TT, "
                   "or SOLARSYSTEM with TDB",
                   qn_table_path(table), reference ? reference : "missing",
                   system ? system : "missing");
}

static gboolean read_clock(const QnTable *table, Clock *clock, GError **error)
{
    g_autofree char *unit = qn_table_key(table, "TIMEUNIT");
    double day = NAN;
    double fraction = 0;
    double zero_s = 0;
    if (unit && g_ascii_strcasecmp(unit, "s") != 0)
        return qn_fail(error, QN_ERROR_INPUT, "%s: TIMEUNIT is '%s', and only s is implemented",
                       qn_table_path(table), unit);
    if (!read_key(table, "MJDREFI", &day, error) ||
        !(isnan(day) ? read_key(table, "MJDREF", &day, error)
                     : read_key(table, "MJDREFF", &fraction, error)) ||
        !read_key(table, "TIMEZERO", &zero_s, error))
        return FALSE;
    if (isnan(day))
        return qn_fail(error, QN_ERROR_INPUT, "%s has neither MJDREFI nor MJDREF in its header",
                       qn_table_path(table));
    clock->zero = (QnTime){floor(day), (day - floor(day) + fraction) * QN_DAY_S + zero_s};
    return read_place(table, &clock->place, error);
}

static gboolean convert(const void *user, const double *values, void *record, GError **error)
{
    const QnPhotonSource *source = user;
    const Event event = {values[0], source->weights ? values[1] : 1};
    *(Event *)record = event;
    return (event.weight >= 0 && event.weight <= 1 + 1e-6) ||
           qn_fail(error, QN_ERROR_INPUT, "%s is %g, and a weight is a probability from 0 to 1",
                   source->weights, event.weight);
}

static int compare_photons(const void *left, const void *right)
{
    const QnPhoton *a = left;
    const QnPhoton *b = right;
    return a->time_s != b->time_s ? QN_ORDER(a->time_s, b->time_s) : QN_ORDER(a->row, b->row);
}

/* Takes the source's epoch, or else the whole day nearest to the middle of the photons, whose times
 * count from `zero`. */
static gboolean choose_epoch(const QnPhotonSource *source, QnTime zero, QnPhotons *photons,
                             GError **error)
{
    const double first = zero.mjd + (zero.seconds + photons->list[0].time_s) / QN_DAY_S;
    const double last =
        zero.mjd + (zero.seconds + photons->list[photons->count - 1].time_s) / QN_DAY_S;
    const double epoch = source->epoch_mjd != 0 ? source->epoch_mjd : round((first + last) / 2);
    photons->epoch_mjd = epoch;
    return (first >= QN_FIRST_MJD && last <= QN_LAST_MJD &&
            fmax(epoch - first, last - epoch) * QN_DAY_S < FURTHEST_S) ||
           qn_fail(error, QN_ERROR_INPUT,
                   "%s has events at MJD %.6g and %.6g; they must lie in the years 1900 to 2100, "
                   "and within 31 years of the epoch, MJD %.6g",
                   source->events, first, last, epoch);
}

/* The photons' times are left as the file has them. */
static gboolean read_events(const QnRuntime *rt, QnTable *table, const QnPhotonSource *source,
                            QnPhotons *photons, GError **error)
{
    QnRowReader reader = {.n_columns = source->weights ? 2 : 1,
                          .record_bytes = sizeof(Event),
                          .most_rows = MOST_EVENTS,
                          .convert = convert,
                          .user = source};
    QnRecords records = {0};
    const gboolean ok =
        qn_table_find(table, "TIME", &reader.columns[0], error) &&
        (!source->weights || qn_table_find(table, source->weights, &reader.columns[1], error)) &&
        qn_table_read(table, rt, &reader, &records, error);
    g_autofree Event *events = records.data;
    if (!ok)
        return FALSE;
    photons->list = g_try_new(QnPhoton, records.count + 1);
    if (!photons->list)
        return qn_fail(error, QN_ERROR_NO_FIT, "%s: the host has no memory for %zu events",
                       source->events, records.count);
    double heaviest = 0;
    for (size_t row = 0; row < records.count; row++) {
        heaviest = fmax(heaviest, events[row].weight);
        if (events[row].weight >= source->least_weight)
            photons->list[photons->count++] =
                (QnPhoton){.time_s = events[row].time_s, .weight = events[row].weight, .row = row};
    }
    if (records.count == 0)
        return qn_fail(error, QN_ERROR_INPUT, "%s has no events", source->events);
    if (photons->count == 0 || heaviest < 1e-30)
        return qn_fail(error, QN_ERROR_INPUT,
                       "%s: the largest weight is %g, which leaves no event; check --weights and "
                       "--min-weight",
                       source->events, heaviest);
    qsort(photons->list, photons->count, sizeof(QnPhoton), compare_photons);
    return TRUE;
}

static void warn_of_copies(const QnRuntime *rt, const char *path, const QnPhotons *photons)
{
    size_t copies = 0;
    for (size_t i = 1; i < photons->count; i++)
        copies += photons->list[i].time_s == photons->list[i - 1].time_s ? 1 : 0;
    if (copies > 0)
        qn_log(rt, QN_LOG_WARNING,
               "%s: %zu of its events have the time of another. If they are copies, as from "
               "merging files that overlap, they make H and S too high",
               path, copies);
}

typedef struct {
    const QnEphemeris *ephemeris;
    QnPhoton *list;
} Observing;

/* Until now, the observer's place has held its offset from the Earth's centre, in metres. */
static void observe(void *data, size_t index)
{
    const Observing *observing = data;
    QnPhoton *photon = &observing->list[index];
    const QnEarth earth = qn_ephemeris_at(observing->ephemeris, photon->time_s);
    photon->observer = qn_observer_near(&earth, photon->observer.place);
}

static gboolean suits(const QnPhotonSource *source, Place place, GError **error)
{
    if (place == AT_SPACECRAFT && !source->spacecraft)
        return qn_fail(
            error, QN_ERROR_INPUT,
            "%s has the spacecraft's times (TIMEREF is LOCAL), which are up to 23 ms off "
            "without its position; give its FT2 file with --ft2",
            source->events);
    return place == AT_SPACECRAFT || !source->spacecraft ||
           qn_fail(error, QN_ERROR_INPUT, "--ft2: the times of %s are already those at the %s",
                   source->events, place == AT_GEOCENTRE ? "geocentre" : "barycentre");
}

gboolean qn_photons_read(QnRuntime *rt, const QnPhotonSource *source, QnPhotons *photons,
                         GChecksum *hash, GError **error)
{
    g_autoptr(QnTable) table = qn_input_open_table(rt->inputs, source->events, "EVENTS", error);
    Clock clock;
    if (!table || !read_clock(table, &clock, error) || !suits(source, clock.place, error) ||
        !read_events(rt, table, source, photons, error) ||
        !choose_epoch(source, clock.zero, photons, error))
        return FALSE;
    warn_of_copies(rt, source->events, photons);
    g_autoptr(QnSpacecraft) spacecraft =
        source->spacecraft ? qn_spacecraft_read(rt, source->spacecraft, error) : NULL;
    if (source->spacecraft && !spacecraft)
        return FALSE;
    for (QnPhoton *photon = photons->list; photon < photons->list + photons->count; photon++) {
        if (spacecraft &&
            !qn_spacecraft_at(spacecraft, photon->time_s, photon->observer.place, error))
            return FALSE;
        photon->time_s += (clock.zero.mjd - photons->epoch_mjd) * QN_DAY_S;
        photon->time_s += clock.zero.seconds;
        qn_hash_encoded(&PHOTON_ENCODING, photon, 1, hash);
    }
    const double settings[] = {photons->epoch_mjd, clock.place};
    g_checksum_update(hash, (const guchar *)settings, sizeof settings);
    photons->are_barycentred = clock.place == AT_BARYCENTRE;
    return TRUE;
}

gboolean qn_photons_observe(QnRuntime *rt, QnPhotons *photons, GError **error)
{
    if (photons->are_barycentred)
        return qn_not_stopped(rt, error);
    g_autoptr(QnEphemeris) ephemeris =
        qn_ephemeris_new(rt, photons->epoch_mjd, photons->list[0].time_s,
                         photons->list[photons->count - 1].time_s, photons->count, error);
    return ephemeris && qn_parallel_until_stopped(rt, photons->count, observe,
                                                  &(Observing){ephemeris, photons->list}, error);
}
