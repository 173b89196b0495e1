#include "astro/spk.h"

#include <erfam.h>
#include <math.h>

#include "base/error.h"
#include "base/files.h"

enum {
    RECORD_BYTES = 1024,
    WORD_BYTES = 8,
    SUMMARY_BYTES = 40, /* Also the length of a segment's name. */
    MOST_SUMMARIES = 25,
    MOST_SUMMARY_RECORDS = 1000,
    MOST_TERMS = 64,
    J2000_FRAME = 1,
    CHEBYSHEV_TYPE = 2,
};

/* NAIF's numbers. */
typedef enum {
    BARYCENTRE = 0,
    EARTH_AND_MOON = 3,
    SUN = 10,
    EARTH = 399,
} Body;

static const struct {
    Body target, centre;
    double nearest_km, farthest_km;
} LEGS[] = {{EARTH_AND_MOON, BARYCENTRE, 9e7, 2e8},
            {EARTH, EARTH_AND_MOON, 0, 1e4},
            {SUN, BARYCENTRE, 0, 3e6}};

/* As the file has it. Times are TDB seconds from J2000, and words count from 1. */
typedef struct {
    double first_s, last_s;
    int32_t target, centre, frame, type, first_word, last_word;
} Summary;

G_STATIC_ASSERT(sizeof(Summary) == SUMMARY_BYTES);

typedef struct {
    Summary summary;
    char name[SUMMARY_BYTES];
    struct {
        double start_s, step_s, words, records;
    } layout; /* The segment's last four words. */
} Segment;

struct QnSpk {
    char *path;
    QnFd fd;
    GArray *segments; /* Those of LEGS. Where two overlap, the later counts. */
};

int qn_series_named(const char *name)
{
    g_autofree char *upper = g_ascii_strup(name, -1);
    for (const char *at = strstr(upper, "DE"); at; at = strstr(at + 2, "DE")) {
        const guint64 number = g_ascii_strtoull(at + (at[2] == '-' ? 3 : 2), NULL, 10);
        if (number > 0 && number < 1000)
            return (int)number;
    }
    return 0;
}

static gboolean damaged(const QnSpk *spk, GError **error)
{
    return qn_fail(error, QN_ERROR_INPUT, "%s is damaged or has been cut short; fetch it again",
                   spk->path);
}

static gboolean read_at(const QnSpk *spk, void *data, size_t size, uint64_t offset, GError **error)
{
    return qn_fd_read_at(spk->fd, data, size, offset) == (int64_t)size || damaged(spk, error);
}

static gboolean is_count(double value, double least, double most)
{
    return value >= least && value <= most && value == floor(value);
}

static gboolean is_of_leg(const Summary *summary, size_t leg)
{
    return summary->target == (int32_t)LEGS[leg].target &&
           summary->centre == (int32_t)LEGS[leg].centre;
}

/* Passes over the segments of other bodies. */
static gboolean add_segment(QnSpk *spk, Segment segment, GError **error)
{
    const Summary *summary = &segment.summary;
    if (!is_of_leg(summary, 0) && !is_of_leg(summary, 1) && !is_of_leg(summary, 2))
        return TRUE;
    if (summary->type != CHEBYSHEV_TYPE || summary->frame != J2000_FRAME)
        return qn_fail(error, QN_ERROR_INPUT,
                       "%s has a segment of type %d in frame %d; only type 2 in the J2000 frame is "
                       "implemented, which JPL's DE kernels use",
                       spk->path, summary->type, summary->frame);
    const double words = (double)summary->last_word - summary->first_word + 1;
    if (summary->first_word < 1 || words < 4)
        return damaged(spk, error);
    if (!read_at(spk, &segment.layout, sizeof segment.layout,
                 ((uint64_t)summary->last_word - 4) * WORD_BYTES, error))
        return FALSE;
    if (!is_count((segment.layout.words - 2) / 3, 1, MOST_TERMS) ||
        !is_count(segment.layout.records, 1, words) ||
        segment.layout.words * segment.layout.records + 4 != words)
        return damaged(spk, error);
    g_array_append_val(spk->segments, segment);
    return TRUE;
}

/* Each record of summaries names the next, and is followed by a record of names. */
static gboolean read_segments(QnSpk *spk, double record, GError **error)
{
    for (int visited = 0; record != 0; visited++) {
        struct {
            double next, previous, count;
            Summary summaries[MOST_SUMMARIES];
            char names[MOST_SUMMARIES][SUMMARY_BYTES];
        } list;
        if (visited == MOST_SUMMARY_RECORDS || !is_count(record, 2, G_MAXINT32))
            return damaged(spk, error);
        if (!read_at(spk, &list, sizeof list, ((uint64_t)record - 1) * RECORD_BYTES, error))
            return FALSE;
        if (!is_count(list.count, 0, MOST_SUMMARIES))
            return damaged(spk, error);
        for (int i = 0; i < (int)list.count; i++) {
            Segment segment = {.summary = list.summaries[i]};
            memcpy(segment.name, list.names[i], SUMMARY_BYTES - 1);
            if (!add_segment(spk, segment, error))
                return FALSE;
        }
        record = list.next;
    }
    return spk->segments->len > 0 ||
           qn_fail(
               error, QN_ERROR_INPUT,
               "%s has neither the Earth nor the Sun; give a planetary kernel such as de421.bsp",
               spk->path);
}

QnSpk *qn_spk_open(const char *path, GError **error)
{
    g_autoptr(QnSpk) spk = g_new(QnSpk, 1);
    *spk = (QnSpk){.path = g_strdup(path), .segments = g_array_new(FALSE, FALSE, sizeof(Segment))};
    spk->fd = qn_file_open(path, QN_OPEN_READ);
    char head[96] = "";
    if (spk->fd < 0 || qn_fd_read_at(spk->fd, head, sizeof head, 0) < 0)
        return qn_file_read_failed(path, error);
    if (memcmp(head, "DAF/SPK ", 8) != 0 || memcmp(head + 88, "LTL-IEEE", 8) != 0) {
        qn_error_set(error, QN_ERROR_INPUT,
                     "%s is not a little-endian SPK kernel; give one of JPL's files, such as "
                     "de421.bsp",
                     path);
        return NULL;
    }
    int32_t first_record = 0;
    memcpy(&first_record, head + 76, sizeof first_record);
    return read_segments(spk, first_record, error) ? g_steal_pointer(&spk) : NULL;
}

void qn_spk_free(QnSpk *spk)
{
    if (!spk)
        return;
    qn_fd_close(&spk->fd);
    g_array_unref(spk->segments);
    g_free(spk->path);
    g_free(spk);
}

const char *qn_spk_path(const QnSpk *spk)
{
    return spk->path;
}

int qn_spk_series(const QnSpk *spk)
{
    return qn_series_named(g_array_index(spk->segments, Segment, 0).name);
}

void qn_spk_hash(const QnSpk *spk, GChecksum *hash)
{
    g_checksum_update(hash, (const guchar *)spk->segments->data,
                      (gssize)(spk->segments->len * sizeof(Segment)));
}

static const Segment *segment_at(const QnSpk *spk, size_t leg, double time_s)
{
    for (guint i = spk->segments->len; i-- > 0;) {
        const Segment *segment = &g_array_index(spk->segments, Segment, i);
        if (is_of_leg(&segment->summary, leg) && time_s >= segment->summary.first_s &&
            time_s <= segment->summary.last_s)
            return segment;
    }
    return NULL;
}

gboolean qn_spk_covers(const QnSpk *spk, double mjd)
{
    return segment_at(spk, 0, (mjd - ERFA_DJM00) * QN_DAY_S) != NULL;
}

typedef struct {
    double km[3], km_a_second[3];
} State;

/* A record is its middle time, half its length, and Chebyshev coefficients for each axis. */
static State evaluate(const double *record, size_t terms, double time_s)
{
    const double x = (time_s - record[0]) / record[1];
    double values[MOST_TERMS] = {1, x};
    double slopes[MOST_TERMS] = {0, 1};
    for (size_t k = 2; k < terms; k++) {
        values[k] = 2 * x * values[k - 1] - values[k - 2];
        slopes[k] = 2 * x * slopes[k - 1] - slopes[k - 2] + 2 * values[k - 1];
    }
    State state = {0};
    for (size_t axis = 0; axis < 3; axis++) {
        for (size_t k = terms; k-- > 0;) {
            state.km[axis] += record[2 + axis * terms + k] * values[k];
            state.km_a_second[axis] += record[2 + axis * terms + k] * slopes[k] / record[1];
        }
    }
    return state;
}

static gboolean leg_at(const QnSpk *spk, size_t leg, double time_s, State *state, GError **error)
{
    const Segment *segment = segment_at(spk, leg, time_s);
    if (!segment)
        return qn_fail(error, QN_ERROR_INPUT,
                       "%s has no position of the %s at MJD %.0f; give a planetary kernel that "
                       "reaches four days beyond the data",
                       spk->path, LEGS[leg].target == SUN ? "Sun" : "Earth",
                       ERFA_DJM00 + time_s / QN_DAY_S);
    const double at = floor((time_s - segment->layout.start_s) / segment->layout.step_s);
    const uint64_t index = (uint64_t)fmin(fmax(at, 0), segment->layout.records - 1);
    const size_t words = (size_t)segment->layout.words;
    double record[2 + 3 * MOST_TERMS];
    if (!read_at(spk, record, words * WORD_BYTES,
                 (segment->summary.first_word - 1 + index * words) * WORD_BYTES, error))
        return FALSE;
    *state = evaluate(record, (words - 2) / 3, time_s);
    const double km = sqrt(qn_dot(state->km, state->km));
    return (fabs(time_s - record[0]) <= record[1] + 1 && km >= LEGS[leg].nearest_km &&
            km < LEGS[leg].farthest_km &&
            sqrt(qn_dot(state->km_a_second, state->km_a_second)) < 100) ||
           damaged(spk, error);
}

gboolean qn_spk_earth_at(const QnSpk *spk, QnTime tt, QnEarth *earth, GError **error)
{
    if (!spk) {
        *earth = qn_earth_at(tt);
        return TRUE;
    }
    earth->centre.einstein_s = qn_tdb_minus_tt(tt);
    const double time_s = (tt.mjd - ERFA_DJM00) * QN_DAY_S + tt.seconds + earth->centre.einstein_s;
    State legs[G_N_ELEMENTS(LEGS)];
    for (size_t leg = 0; leg < G_N_ELEMENTS(LEGS); leg++) {
        if (!leg_at(spk, leg, time_s, &legs[leg], error))
            return FALSE;
    }
    const double light_km = ERFA_CMPS / 1000;
    for (int i = 0; i < 3; i++) {
        earth->centre.place[i] = (legs[0].km[i] + legs[1].km[i]) / light_km;
        earth->centre.from_sun[i] = earth->centre.place[i] - legs[2].km[i] / light_km;
        earth->velocity[i] = (legs[0].km_a_second[i] + legs[1].km_a_second[i]) / light_km;
    }
    return TRUE;
}

static gboolean earth_of_kernel(const void *spk, QnTime tt, QnEarth *earth, GError **error)
{
    return qn_spk_earth_at(spk, tt, earth, error);
}

QnEphemeris *qn_spk_ephemeris(const QnRuntime *rt, const QnSpk *spk, double epoch, double first_s,
                              double last_s, size_t uses, GError **error)
{
    return spk ? qn_ephemeris_from(rt, earth_of_kernel, spk, epoch, first_s, last_s, error)
               : qn_ephemeris_new(rt, epoch, first_s, last_s, uses, error);
}
