#include "workloads/gamma/spacecraft.h"

#include <math.h>

#include "base/error.h"
#include "base/order.h"
#include "table/input.h"

enum {
    NODES = 4, /* The nodes of the interpolation. */
};

/* Across a longer gap between rows, the orbit is not followed to a microsecond. */
static const double LONGEST_STEP_S = 130;
/* Events may lie this far outside the rows' intervals. */
static const double GRACE_S = 5;

typedef struct {
    double start_s, stop_s, position_m[3];
} Row;

struct QnSpacecraft {
    char *path;
    Row *rows;
    size_t count;
    double shift_s; /* From the events' times to the rows'. */
};

/* `user` has the metres in a unit of each axis. */
static gboolean convert(const void *user, const double *values, void *record, GError **error)
{
    const double *unit_m = user;
    Row *row = record;
    *row = (Row){values[0],
                 values[1],
                 {values[2] * unit_m[0], values[3] * unit_m[1], values[4] * unit_m[2]}};
    const double radius_m = sqrt(qn_dot(row->position_m, row->position_m));
    return (radius_m > 6.3e6 && radius_m < 1e10) ||
           qn_fail(error, QN_ERROR_INPUT,
                   "the position is %g m from the Earth's centre; it must be in metres, unless its "
                   "column's unit is km",
                   radius_m);
}

static gboolean read_unit(const QnTable *table, size_t column, double *unit_m, GError **error)
{
    const char *unit = qn_table_column(table, column)->unit;
    const gboolean is_km = unit && g_ascii_strcasecmp(unit, "km") == 0;
    *unit_m = is_km ? 1000 : 1;
    return !unit || is_km ||
           g_regex_match_simple("^(m|met(er|re)s?)?$", unit, G_REGEX_CASELESS, 0) ||
           qn_fail(error, QN_ERROR_INPUT, "%s: the position's unit is '%s', and must be m or km",
                   qn_table_path(table), unit);
}

/* An FT2 file has intervals, with the position at each one's start. An orbit file has instants. */
static gboolean has_intervals(const QnTable *table)
{
    return qn_table_guess(table, "X") < 0;
}

static gboolean read_rows(const QnRuntime *rt, QnTable *table, QnRecords *records, GError **error)
{
    static const char *const names[][5] = {
        {"TIME", "TIME", "X", "Y", "Z"},
        {"START", "STOP", "SC_POSITION", "SC_POSITION", "SC_POSITION"}};
    const gboolean is_ft2 = has_intervals(table);
    double unit_m[3];
    QnRowReader reader = {.n_columns = G_N_ELEMENTS(*names),
                          .record_bytes = sizeof(Row),
                          .convert = convert,
                          .user = unit_m};
    for (size_t i = 0; i < reader.n_columns; i++) {
        if (!qn_table_find(table, names[is_ft2][i], &reader.columns[i], error)) {
            g_prefix_error(
                error,
                "an orbit needs the columns TIME, X, Y and Z, or START, STOP and SC_POSITION: ");
            return FALSE;
        }
    }
    for (size_t axis = 0; axis < 3; axis++) {
        reader.elements[2 + axis] = is_ft2 ? axis + 1 : 0;
        if (!read_unit(table, reader.columns[2 + axis], &unit_m[axis], error))
            return FALSE;
    }
    if (is_ft2 && qn_table_column(table, reader.columns[2])->vector != 3)
        return qn_fail(error, QN_ERROR_INPUT, "%s: SC_POSITION does not hold three numbers a row",
                       qn_table_path(table));
    return qn_table_read(table, rt, &reader, records, error) &&
           (records->count > 0 ||
            qn_fail(error, QN_ERROR_INPUT, "%s has no rows", qn_table_path(table)));
}

QnSpacecraft *qn_spacecraft_read(const QnRuntime *rt, const char *path, const QnClock *events,
                                 GError **error)
{
    g_autoptr(QnTable) table = qn_input_open_table(rt->inputs, path, "SC_DATA", error);
    QnRecords records = {0};
    double shift_s = 0;
    if (!table || !read_rows(rt, table, &records, error) ||
        !qn_clock_shift_to(events, table, &shift_s, error)) {
        g_free(records.data);
        return NULL;
    }
    Row *rows = records.data;
    qsort(rows, records.count, sizeof *rows, qn_compare_doubles); /* By start_s. */
    size_t count = 0; /* Files that have been joined repeat some rows. */
    for (size_t i = 0; i < records.count; i++) {
        if (count == 0 || rows[i].start_s > rows[count - 1].start_s)
            rows[count++] = rows[i];
    }
    const gboolean has_instants = !has_intervals(table);
    for (size_t i = 1; has_instants && i < count; i++) {
        if (rows[i].start_s - rows[i - 1].start_s < LONGEST_STEP_S)
            rows[i - 1].stop_s = rows[i].start_s;
    }
    return g_memdup2(&(QnSpacecraft){g_strdup(path), rows, count, shift_s}, sizeof(QnSpacecraft));
}

void qn_spacecraft_free(QnSpacecraft *spacecraft)
{
    if (!spacecraft)
        return;
    g_free(spacecraft->path);
    g_free(spacecraft->rows);
    g_free(spacecraft);
}

/* The last row that starts by `time_s`, or else the first. */
static size_t row_at(const QnSpacecraft *spacecraft, double time_s)
{
    size_t low = 0;
    for (size_t high = spacecraft->count; high - low > 1;) {
        const size_t middle = (low + high) / 2;
        if (spacecraft->rows[middle].start_s <= time_s)
            low = middle;
        else
            high = middle;
    }
    return low;
}

/* Grows [*first, *end) to the nearest rows that no gap separates from that range. */
static void gather(const QnSpacecraft *spacecraft, double time_s, size_t *first, size_t *end)
{
    const Row *rows = spacecraft->rows;
    while (*end - *first < NODES) {
        const gboolean earlier =
            *first > 0 && rows[*first].start_s - rows[*first - 1].start_s < LONGEST_STEP_S;
        const gboolean later = *end < spacecraft->count &&
                               rows[*end].start_s - rows[*end - 1].start_s < LONGEST_STEP_S;
        if (later && (!earlier || rows[*end].start_s - time_s < time_s - rows[*first - 1].start_s))
            ++*end;
        else if (earlier)
            --*first;
        else
            break;
    }
}

gboolean qn_spacecraft_at(const QnSpacecraft *spacecraft, double event_s, double position_m[3],
                          GError **error)
{
    const double time_s = event_s + spacecraft->shift_s;
    const Row *rows = spacecraft->rows;
    size_t first = row_at(spacecraft, time_s + GRACE_S);
    size_t end = first + 1;
    const gboolean covered = time_s >= rows[first].start_s - GRACE_S &&
                             time_s <= rows[first].stop_s + GRACE_S &&
                             time_s <= rows[first].start_s + LONGEST_STEP_S;
    gather(spacecraft, time_s, &first, &end);
    if (!covered || end - first < NODES - 1)
        return qn_fail(
            error, QN_ERROR_INPUT,
            "%s has %s at TIME %.1f; its rows run from %.0f to %.0f. Give the orbit file "
            "of these events",
            spacecraft->path, covered ? "too few rows" : "no position", time_s, rows[0].start_s,
            rows[spacecraft->count - 1].stop_s);
    memset(position_m, 0, 3 * sizeof *position_m);
    for (size_t node = first; node < end; node++) {
        double share = 1;
        for (size_t other = first; other < end; other++) {
            if (other != node)
                share *=
                    (time_s - rows[other].start_s) / (rows[node].start_s - rows[other].start_s);
        }
        for (int i = 0; i < 3; i++)
            position_m[i] += share * rows[node].position_m[i];
    }
    return TRUE;
}
