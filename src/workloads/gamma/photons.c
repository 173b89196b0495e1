#include "workloads/gamma/photons.h"

#include <math.h>

#include "base/encoding.h"
#include "base/error.h"
#include "base/order.h"
#include "base/parallel.h"
#include "table/input.h"
#include "workloads/gamma/spacecraft.h"

enum {
    MOST_EVENTS = 1 << 28,
};

static const double FURTHEST_S = 1e9; /* The kernels' times have 31 bits of seconds. */
/* Release 0.1 knew no TIMEPIXR. A shift of all photons by less than this changes no S and no H, so
 * the shift stays out of the job's name, and that release's checkpoints still fit. */
static const double UNNAMED_SHIFT_S = 1e-3;

static const QnEncoding PHOTON_ENCODING =
    QN_ENCODING(QnPhoton, QN_MEMBER(QnPhoton, time_s, 8), QN_MEMBER(QnPhoton, weight, 8),
                QN_MEMBER(QnPhoton, row, 8), QN_MEMBER(QnPhoton, observer.place, 24));

typedef struct {
    double time_s, weight;
} Event;

gboolean qn_photon_source_parse(const QnArgs *args, QnPhotonSource *source, GError **error)
{
    const char *orbit = qn_args_get(args, "orbit");
    const char *ft2 = qn_args_get(args, "ft2");
    source->events = g_strdup(args->operands[0]);
    source->spacecraft = g_strdup(orbit ? orbit : ft2);
    source->ephemeris = g_strdup(qn_args_get(args, "ephem"));
    source->weights = g_strdup(qn_args_get(args, "weights"));
    source->least_weight = qn_args_number(args, "min-weight");
    return !orbit || !ft2 ||
           qn_fail(error, QN_ERROR_INPUT, "--ft2 is another name for --orbit; give one");
}

void qn_photon_source_list(const QnPhotonSource *source, QnSources *sources)
{
    qn_table_add_source(sources, source->events);
    qn_table_add_source(sources, source->spacecraft);
    if (source->ephemeris)
        qn_sources_add(sources, source->ephemeris, FALSE);
}

void qn_photon_source_clear(QnPhotonSource *source)
{
    g_free(source->events);
    g_free(source->spacecraft);
    g_free(source->weights);
    g_free(source->ephemeris);
    qn_spk_free(source->spk);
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
    photons->rows = records.count;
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

static gboolean suits(const QnPhotonSource *source, QnClockPlace place, GError **error)
{
    if (place == QN_AT_SPACECRAFT && !source->spacecraft)
        return qn_fail(
            error, QN_ERROR_INPUT,
            "%s has the spacecraft's times (TIMEREF is LOCAL), which are up to 23 ms off "
            "without its position; give its FT2 or orbit file with --orbit",
            source->events);
    return place == QN_AT_SPACECRAFT || !source->spacecraft ||
           qn_fail(error, QN_ERROR_INPUT,
                   "the times of %s are already those at the %s, so leave out %s", source->events,
                   place == QN_AT_GEOCENTRE ? "geocentre" : "barycentre", source->spacecraft);
}

/* Counts the photons' times from the epoch, and gives each photon the spacecraft's position. */
static gboolean place_photons(const QnClock *clock, const QnSpacecraft *spacecraft,
                              QnPhotons *photons, GChecksum *hash, GError **error)
{
    const QnTime zero = qn_clock_zero(clock);
    const double days_s = (zero.mjd - photons->epoch_mjd) * QN_DAY_S;
    for (QnPhoton *photon = photons->list; photon < photons->list + photons->count; photon++) {
        if (spacecraft &&
            !qn_spacecraft_at(spacecraft, photon->time_s, photon->observer.place, error))
            return FALSE;
        photon->time_s = photon->time_s + days_s + zero.seconds;
        qn_hash_encoded(&PHOTON_ENCODING, photon, 1, hash);
        photon->time_s += clock->to_middle_s;
    }
    const double settings[] = {photons->epoch_mjd, clock->place};
    g_checksum_update(hash, (const guchar *)settings, sizeof settings);
    if (fabs(clock->to_middle_s) >= UNNAMED_SHIFT_S)
        qn_hash_encoded(&qn_double_encoding, &clock->to_middle_s, 1, hash);
    photons->zero_s = days_s + zero.seconds;
    photons->are_barycentred = clock->place == QN_AT_BARYCENTRE;
    photons->series = photons->are_barycentred ? clock->series : 0;
    return TRUE;
}

static gboolean open_kernel(QnPhotonSource *source, QnPhotons *photons, GChecksum *hash,
                            GError **error)
{
    if (!source->ephemeris)
        return TRUE;
    photons->spk = source->spk = qn_spk_open(source->ephemeris, error);
    if (!source->spk)
        return FALSE;
    qn_spk_hash(source->spk, hash);
    if (!photons->are_barycentred)
        photons->series = qn_spk_series(source->spk);
    return TRUE;
}

gboolean qn_photons_read(QnRuntime *rt, QnPhotonSource *source, QnPhotons *photons, GChecksum *hash,
                         GError **error)
{
    g_autoptr(QnTable) table = qn_input_open_table(rt->inputs, source->events, "EVENTS", error);
    QnClock clock;
    if (!table || !qn_clock_of_events(table, &clock, error) || !suits(source, clock.place, error) ||
        !read_events(rt, table, source, photons, error) ||
        !choose_epoch(source, qn_clock_zero(&clock), photons, error))
        return FALSE;
    warn_of_copies(rt, source->events, photons);
    g_autoptr(QnSpacecraft) spacecraft =
        source->spacecraft ? qn_spacecraft_read(rt, source->spacecraft, &clock, error) : NULL;
    return (!source->spacecraft || spacecraft) &&
           place_photons(&clock, spacecraft, photons, hash, error) &&
           open_kernel(source, photons, hash, error);
}

gboolean qn_photons_observe(QnRuntime *rt, QnPhotons *photons, GError **error)
{
    if (photons->are_barycentred)
        return qn_not_stopped(rt, error);
    g_autoptr(QnEphemeris) ephemeris =
        qn_spk_ephemeris(rt, photons->spk, photons->epoch_mjd, photons->list[0].time_s,
                         photons->list[photons->count - 1].time_s, photons->count, error);
    return ephemeris && qn_parallel_until_stopped(rt, photons->count, observe,
                                                  &(Observing){ephemeris, photons->list}, error);
}

static void fill_columns(void *data, size_t first, size_t end)
{
    const QnPhotons *photons = data;
    const QnPhotonColumns *columns = &photons->columns;
    const QnFrame frame = qn_frame_at(columns->ra, columns->dec);
    for (size_t i = first; i < end; i++) {
        columns->times_s[i] = qn_photon_passage_s(photons, i, frame.out);
        columns->weights[i] = photons->list[i].weight;
    }
}

void qn_photons_aim(QnPhotons *photons, double ra, double dec)
{
    const size_t room = qn_photon_blocks(photons) * QN_BLOCK;
    double *both = g_try_new0(double, 2 * room);
    if (!both)
        return;
    photons->columns = (QnPhotonColumns){ra, dec, both, both + room};
    qn_parallel_runs(photons->count, fill_columns, photons);
}

void qn_photons_clear(QnPhotons *photons)
{
    g_free(photons->list);
    g_free(photons->columns.times_s);
}
