/* table_fits.c: the rows of a FITS table, through CFITSIO. */
#include "base/error.h"
#include "table/table_private.h"

#ifndef QN_HAVE_CFITSIO

gboolean qn_table_open_fits(QnTable *table, QnLineReader *lines, const char *extension,
                            const char *preferred, GError **error)
{
    (void)lines, (void)extension, (void)preferred;
    return qn_fail(error, QN_ERROR_UNSUPPORTED,
                   "%s: this quern was built without CFITSIO; install that and build it again, or "
                   "save the table as CSV",
                   table->path);
}

#else

#include <inttypes.h>
#include <math.h>

#include "base/parallel.h"
#include "table/fits.h"

enum {
    BATCH_ROWS = 1 << 17, /* The rows of a batch are converted on all cores at once. */
};

typedef struct {
    const QnTable *table;
    const QnRowReader *reader;
    double *values; /* BATCH_ROWS values for each column. */
    char *records;
    _Atomic gboolean failed;
} Batch;

static fitsfile *file_of(const QnTable *table)
{
    return ((const QnFits *)table->source)->file;
}

static gboolean fits_fail(const QnTable *table, int status, GError **error)
{
    qn_fits_fail(status, error);
    g_prefix_error(error, "%s: ", table->path);
    return FALSE;
}

static gboolean convert_row(const Batch *batch, size_t row, GError **error)
{
    const QnRowReader *reader = batch->reader;
    double values[QN_TABLE_MAX_READ];
    for (size_t i = 0; i < reader->n_columns; i++)
        values[i] = batch->values[i * BATCH_ROWS + row];
    return qn_table_convert(batch->table, reader, values,
                            batch->records + row * reader->record_bytes, error);
}

static void convert_rows(void *data, size_t first, size_t end)
{
    Batch *batch = data;
    for (size_t row = first; row < end; row++) {
        if (!convert_row(batch, row, NULL))
            batch->failed = TRUE;
    }
}

static void fetch_column(const Batch *batch, size_t index, size_t first, size_t rows, double *out,
                         int *status)
{
    const size_t column = batch->reader->columns[index];
    const size_t element = batch->reader->elements[index];
    const size_t each = element ? g_array_index(batch->table->columns, QnColumn, column).vector : 1;
    g_autofree double *vectors = element ? g_new0(double, rows *each) : NULL;
    double undefined = NAN;
    int any_undefined = 0;
    fits_read_col(file_of(batch->table), TDOUBLE, (int)column + 1, (LONGLONG)first + 1, 1,
                  (LONGLONG)rows * (LONGLONG)each, &undefined, element ? vectors : out,
                  &any_undefined, status);
    for (size_t row = 0; element && row < rows; row++)
        out[row] = vectors[row * each + element - 1];
}

/* Reads all columns of a few rows at a time: as many rows as CFITSIO's buffers hold. */
static gboolean fetch(const Batch *batch, size_t first, size_t rows, GError **error)
{
    int status = 0;
    long step = 1;
    fits_get_rowsize(file_of(batch->table), &step, &status);
    for (size_t at = 0; at < rows && !status; at += (size_t)step) {
        for (size_t i = 0; i < batch->reader->n_columns; i++)
            fetch_column(batch, i, first + at, MIN((size_t)step, rows - at),
                         batch->values + i * BATCH_ROWS + at, &status);
    }
    return !status || fits_fail(batch->table, status, error);
}

static gboolean read_batch(Batch *batch, size_t rows, QnRecords *records, GError **error)
{
    const size_t bytes = batch->reader->record_bytes;
    if (!fetch(batch, records->count, rows, error) ||
        !qn_records_reserve(batch->table, records, rows, bytes, error))
        return FALSE;
    batch->records = (char *)records->data + records->count * bytes;
    qn_parallel_runs(rows, convert_rows, batch);
    for (size_t row = 0; batch->failed && row < rows; row++) {
        if (!convert_row(batch, row, error)) {
            g_prefix_error(error, "%s: row %zu: ", batch->table->path, records->count + row + 1);
            return FALSE;
        }
    }
    records->count += rows;
    return qn_records_review(batch->reader, records, records->count - rows, error);
}

static gboolean read_rows(QnTable *table, const QnRuntime *rt, const QnRowReader *reader,
                          QnRecords *records, GError **error)
{
    for (size_t i = 0; i < reader->n_columns; i++) {
        g_autofree char *label = qn_table_column_label(table, reader->columns[i]);
        const QnColumn *column = &g_array_index(table->columns, QnColumn, reader->columns[i]);
        g_assert(reader->elements[i] <= column->vector);
        if (!column->numeric && !reader->elements[i])
            return qn_fail(error, QN_ERROR_INPUT, "%s: %s does not hold one number a row",
                           table->path, label);
    }
    const QnFits *fits = table->source;
    int status = 0;
    LONGLONG rows = 0;
    LONGLONG width = 0;
    fits_get_num_rowsll(fits->file, &rows, &status);
    if (fits_read_key(fits->file, TLONGLONG, "NAXIS1", &width, NULL, &status))
        return fits_fail(table, status, error);
    if (rows > 0 && table->columns->len == 0)
        return qn_fail(error, QN_ERROR_INPUT,
                       "%s: the table has rows but no columns; the file may be damaged",
                       table->path);
    const uint64_t held =
        (fits->size - MIN(qn_fits_data_start(fits), fits->size)) / (uint64_t)MAX(width, 1);
    if ((uint64_t)rows > held)
        return qn_fail(error, QN_ERROR_INPUT,
                       "%s: it should have %lld rows and has %" PRIu64
                       "; the file may have been cut short",
                       table->path, rows, held);
    if (!qn_table_may_hold(table, reader, (uint64_t)rows, error))
        return FALSE;
    g_autofree double *values = g_new(double, reader->n_columns *BATCH_ROWS);
    Batch batch = {.table = table, .reader = reader, .values = values};
    while (records->count < (size_t)rows) {
        if (!qn_not_stopped(rt, error) ||
            !read_batch(&batch, MIN((size_t)rows - records->count, BATCH_ROWS), records, error))
            return FALSE;
    }
    return TRUE;
}

static char *header_key(const QnTable *table, const char *key)
{
    char value[FLEN_VALUE] = "";
    int status = 0;
    return fits_read_key(file_of(table), TSTRING, key, value, NULL, &status)
               ? NULL
               : g_strstrip(g_strdup(value));
}

static char *column_key(const QnTable *table, const char *root, int column)
{
    g_autofree char *key = g_strdup_printf("%s%d", root, column);
    char *value = header_key(table, key);
    return value ? value : g_strdup("");
}

static gboolean list_columns(QnTable *table, GError **error)
{
    int status = 0;
    int count = 0;
    fits_get_num_cols(file_of(table), &count, &status);
    for (int i = 1; i <= count; i++) {
        int type = 0;
        long repeat = 0;
        long width = 0;
        fits_get_coltype(file_of(table), i, &type, &repeat, &width, &status);
        const gboolean numbers =
            type >= TBYTE && type <= TDOUBLE && type != TLOGICAL && type != TSTRING;
        const QnColumn column = {
            column_key(table, "TTYPE", i),
            column_key(table, "TUNIT", i),
            numbers && repeat == 1,
            numbers && repeat > 1 ? (size_t)repeat : 0,
        };
        g_array_append_val(table->columns, column);
    }
    return !status || fits_fail(table, status, error);
}

static gboolean go_to_table(QnFits *fits, const char *extension, const char *preferred,
                            GError **error)
{
    g_autoptr(GError) failure = NULL;
    return (!extension && preferred && qn_fits_go_to_table(fits, preferred, NULL)) ||
           qn_fits_go_to_table(fits, extension, &failure) ||
           qn_fail(error, QN_ERROR_INPUT, "%s", failure->message);
}

gboolean qn_table_open_fits(QnTable *table, QnLineReader *lines, const char *extension,
                            const char *preferred, GError **error)
{
    g_autofree char *file = qn_table_file(table->path);
    if (!g_file_test(file, G_FILE_TEST_IS_REGULAR))
        return qn_fail(error, QN_ERROR_INPUT, "%s: FITS cannot be read from a pipe; give the file",
                       table->path);
    GBytes *content = NULL;
    if (qn_line_reader_is_gzipped(lines) &&
        !(content = qn_line_reader_whole(lines, qn_host_memory_bytes(), error)))
        return FALSE;
    table->source = qn_fits_open(file, content, error);
    table->free_source = (void (*)(void *))qn_fits_free;
    table->read = read_rows;
    table->key = header_key;
    if (table->source && go_to_table(table->source, extension, preferred, error))
        return list_columns(table, error);
    g_prefix_error(error, "%s: ", table->path);
    return FALSE;
}

#endif
