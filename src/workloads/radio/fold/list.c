#include "workloads/radio/fold/list.h"

#include "base/error.h"
#include "base/order.h"
#include "table/input.h"

enum {
    FREQ,
    PERIOD,
    DM,
    FDOT,
    PDOT,
    BARYCENTRIC,
    DUTY,
    FIELDS,
};

enum {
    MOST_ROWS = 1 << 20,
    DUTY_STEPS = 4096,
    USUAL_DUTY_STEPS = 128,
};

/* Of two fields that say the same, only the earlier is read. */
static const char *const NAMES[FIELDS] = {
    "freq|frequency|f0", "period|period_s|p0", "dm", "fdot|f1", "pdot|p1", "barycentric", "ducy"};

typedef struct {
    double values[FIELDS];
} Row;

static gboolean convert(const void *user, const double *values, void *record, GError **error)
{
    const int *columns = user;
    double *row = ((Row *)record)->values;
    for (int field = 0; field < FIELDS; field++)
        row[field] = columns[field] < 0 ? 0 : *values++;
    row[FREQ] = columns[FREQ] < 0 ? 1 / row[PERIOD] : row[FREQ];
    row[FDOT] = columns[FDOT] < 0 ? 0 - row[PDOT] * row[FREQ] * row[FREQ] : row[FDOT];
    if (!(row[FREQ] >= 1e-7 && row[FREQ] <= 1e7))
        return qn_fail(error, QN_ERROR_INPUT,
                       "its frequency is %g Hz, and must be from 1e-7 to 1e7", row[FREQ]);
    return (row[DM] >= 0 && row[DM] <= 1e5) ||
           qn_fail(error, QN_ERROR_INPUT, "its DM is %g, and must be from 0 to 1e5", row[DM]);
}

static gboolean read_rows(const QnRuntime *rt, const char *path, int *columns, QnRecords *rows,
                          GError **error)
{
    g_autoptr(QnTable) table = qn_input_open_table(rt->inputs, path, NULL, error);
    if (!table)
        return FALSE;
    QnRowReader reader = {
        .record_bytes = sizeof(Row), .most_rows = MOST_ROWS, .convert = convert, .user = columns};
    for (int field = 0; field < FIELDS; field++) {
        const gboolean is_known = (field == PERIOD || field == PDOT) && columns[field - 1] >= 0;
        columns[field] = is_known ? -1 : qn_table_guess(table, NAMES[field]);
        if (columns[field] >= 0)
            reader.columns[reader.n_columns++] = (size_t)columns[field];
    }
    if ((columns[FREQ] >= 0 || columns[PERIOD] >= 0) && columns[DM] >= 0)
        return qn_table_read(table, rt, &reader, rows, error);
    g_autofree char *has = qn_table_describe(table);
    return qn_fail(error, QN_ERROR_INPUT,
                   "--candidates: %s needs the columns dm and either freq or period; %s", path,
                   has);
}

static void list_dms(QnList *list, const Row *rows, size_t count)
{
    for (size_t i = 0; i < count; i++)
        g_array_append_vals(list->dms, &rows[i].values[DM], 1);
    g_array_sort(list->dms, qn_compare_doubles);
    for (guint i = list->dms->len; i-- > 1;) {
        if (g_array_index(list->dms, double, i) == g_array_index(list->dms, double, i - 1))
            g_array_remove_index(list->dms, i);
    }
}

gboolean qn_list_read(const QnRuntime *rt, const char *path, uint32_t most, QnList *list,
                      GError **error)
{
    int columns[FIELDS];
    QnRecords records = {0};
    const gboolean is_read = read_rows(rt, path, columns, &records, error);
    g_autofree Row *rows = records.data;
    if (!is_read)
        return FALSE;
    if (records.count == 0)
        return qn_fail(error, QN_ERROR_INPUT, "--candidates: %s has no row", path);
    const size_t count = MIN(records.count, most);
    if (count < records.count)
        qn_log(rt, QN_LOG_WARNING, "folding the first %zu of the %zu rows of %s; --top takes more",
               count, records.count, path);
    *list = (QnList){g_array_new(FALSE, FALSE, sizeof(QnCandidate)),
                     g_array_new(FALSE, FALSE, sizeof(double)),
                     columns[BARYCENTRIC] < 0 ? -1 : rows[0].values[BARYCENTRIC] != 0};
    list_dms(list, rows, count);
    for (size_t i = 0; i < count; i++) {
        const double *row = rows[i].values;
        QnCandidate candidate = {
            .width = row[DUTY] > 0 ? (uint32_t)CLAMP(row[DUTY] * DUTY_STEPS, 1, DUTY_STEPS)
                                   : USUAL_DUTY_STEPS,
            .period_s = 1 / row[FREQ],
            .bins = DUTY_STEPS,
            .fdot = row[FDOT]};
        g_array_binary_search(list->dms, &row[DM], qn_compare_doubles, &candidate.best.trial);
        g_array_append_val(list->candidates, candidate);
        if (row[BARYCENTRIC] != rows[0].values[BARYCENTRIC])
            return qn_fail(error, QN_ERROR_INPUT,
                           "--candidates: %s has both barycentric and topocentric rows", path);
    }
    return TRUE;
}

void qn_list_clear(QnList *list)
{
    g_clear_pointer(&list->candidates, g_array_unref);
    g_clear_pointer(&list->dms, g_array_unref);
}
