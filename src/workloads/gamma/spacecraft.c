#include "workloads/gamma/spacecraft.h"

#include <math.h>

#include "astro/barycentre.h"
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
};

static gboolean convert(const void *user, const double *values, void *record, GError **error)
{
    (void)user;
    const double radius_m = sqrt(qn_dot(values + 2, values + 2));
    memcpy(record, values, sizeof(Row));
    return radius_m > 6.3e6 || qn_fail(error, QN_ERROR_INPUT,
                                       "SC_POSITION is %g from the Earth's centre; it must be in "
                                       "metres",
                                       radius_m);
}

static gboolean read_rows(const QnRuntime *rt, QnTable *table, QnRecords *records, GError **error)
{
    static const char *const names[] = {"START", "STOP", "SC_POSITION", "SC_POSITION",
                                        "SC_POSITION"};
    QnRowReader reader = {.elements = {0, 0, 1, 2, 3},
                          .n_columns = G_N_ELEMENTS(names),
                          .record_bytes = sizeof(Row),
                          .convert = convert};
    for (size_t i = 0; i < reader.n_columns; i++) {
        if (!qn_table_find(table, names[i], &reader.columns[i], error)) {
            g_prefix_error(error, "--ft2: ");
            return FALSE;
        }
    }
    if (g_array_index(qn_table_columns(table), QnColumn, reader.columns[2]).vector != 3)
        return qn_fail(error, QN_ERROR_INPUT, "%s: SC_POSITION does not hold three numbers a row",
                       qn_table_path(table));
    return qn_table_read(table, rt, &reader, records, error) &&
           (records->count > 0 ||
            qn_fail(error, QN_ERROR_INPUT, "%s has no rows", qn_table_path(table)));
}

QnSpacecraft *qn_spacecraft_read(const QnRuntime *rt, const char *path, GError **error)
{
    g_autoptr(QnTable) table = qn_input_open_table(rt->inputs, path, "SC_DATA", error);
    QnRecords records = {0};
    if (!table || !read_rows(rt, table, &records, error)) {
        g_free(records.data);
        return NULL;
    }
    Row *rows = records.data;
    qsort(rows, records.count, sizeof *rows, qn_compare_doubles); /* By start_s. */
    size_t count = 0; /* Weekly files that have been joined repeat some rows. */
    for (size_t i = 0; i < records.count; i++) {
        if (count == 0 || rows[i].start_s > rows[count - 1].start_s)
            rows[count++] = rows[i];
    }
    return g_memdup2(&(QnSpacecraft){g_strdup(path), rows, count}, sizeof(QnSpacecraft));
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

gboolean qn_spacecraft_at(const QnSpacecraft *spacecraft, double time_s, double position_m[3],
                          GError **error)
{
    const Row *rows = spacecraft->rows;
    size_t first = row_at(spacecraft, time_s + GRACE_S);
    size_t end = first + 1;
    const gboolean covered = time_s >= rows[first].start_s - GRACE_S &&
                             time_s <= rows[first].stop_s + GRACE_S &&
                             time_s <= rows[first].start_s + LONGEST_STEP_S;
    gather(spacecraft, time_s, &first, &end);
    if (!covered || end - first < NODES - 1)
        return qn_fail(error, QN_ERROR_INPUT,
                       "%s has %s at TIME %.1f; its rows run from %.0f to %.0f. Give the FT2 file "
                       "of these events",
                       spacecraft->path, covered ? "too few rows" : "no position", time_s,
                       rows[0].start_s, rows[spacecraft->count - 1].stop_s);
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
