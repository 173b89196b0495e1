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

#include "table/fits.h"

enum {
    MOST_TEXT_BYTES = 4096,
};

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

static gboolean is_ascii(fitsfile *file)
{
    int type = 0;
    fits_get_hdu_type(file, &type, &(int){0});
    return type == ASCII_TBL;
}

/* The type as which a column of 64-bit integers is read with no bit changed, or else 0. FITS stores
 * unsigned integers with an offset of 2^63. */
static int word_type(fitsfile *file, int column)
{
    int type = 0;
    int status = 0;
    double scale = 0;
    double zero = 0;
    if (is_ascii(file) || fits_get_coltype(file, column, &type, NULL, NULL, &status) ||
        type != TLONGLONG ||
        fits_get_bcolparms(file, column, NULL, NULL, NULL, NULL, &scale, &zero, NULL, NULL,
                           &status))
        return 0;
    return scale != 1 ? 0 : zero == 0 ? TLONGLONG : zero == 0x1p63 ? TULONGLONG : 0;
}

/* Some rows of one column. */
typedef struct {
    fitsfile *file;
    int column;     /* From 1. */
    LONGLONG first; /* From 1. */
    size_t count;   /* Of numbers, with all elements of a vector. */
} Run;

/* CFITSIO reads a blank field of an ASCII table as 0. */
static void mark_blanks(Run run, QnValue *out, int *status)
{
    long start = 0;
    long width = 0;
    fits_get_acolparms(run.file, run.column, NULL, &start, NULL, NULL, NULL, NULL, NULL, NULL,
                       status);
    if (fits_get_coltype(run.file, run.column, NULL, NULL, &width, status))
        return;
    for (size_t row = 0; row < run.count && !*status; row++) {
        unsigned char last = ' ';
        for (long at = start + width - 1; at >= start && last == ' ' && !*status; at--)
            fits_read_tblbytes(run.file, run.first + (LONGLONG)row, at, 1, &last, status);
        out[row].number = last == ' ' ? NAN : out[row].number;
    }
}

static void fetch_logicals(Run run, QnValue *out, int *status)
{
    char undefined = 2;
    g_autofree char *truths = g_malloc0(run.count);
    fits_read_col(run.file, TLOGICAL, run.column, run.first, 1, (LONGLONG)run.count, &undefined,
                  truths, &(int){0}, status);
    for (size_t i = 0; i < run.count; i++)
        out[i].number = truths[i] == undefined ? NAN : (double)truths[i];
}

/* A text ends at its first NUL, and is padded with blanks. */
static void fetch_matches(Run run, const char *text, QnValue *out, int *status)
{
    long width = 0;
    if (fits_get_coltype(run.file, run.column, NULL, NULL, &width, status))
        return;
    g_autofree char *cell = g_malloc0((size_t)width + 2);
    for (size_t row = 0; row < run.count && !*status; row++) {
        fits_read_col_str(run.file, run.column, run.first + (LONGLONG)row, 1, 1, NULL, &cell,
                          &(int){0}, status);
        out[row].number = g_str_equal(g_strstrip(cell), text);
    }
}

static void fetch_run(Run run, gboolean as_words, QnValue *out, int *status)
{
    int type = 0;
    fits_get_coltype(run.file, run.column, &type, NULL, NULL, status);
    if (type == TLOGICAL) {
        fetch_logicals(run, out, status);
        return;
    }
    /* With 0 for an undefined value, CFITSIO looks for none. */
    QnValue undefined = as_words ? (QnValue){.word = 0} : (QnValue){.number = NAN};
    fits_read_col(run.file, as_words ? word_type(run.file, run.column) : TDOUBLE, run.column,
                  run.first, 1, (LONGLONG)run.count, &undefined, out, &(int){0}, status);
    if (is_ascii(run.file))
        mark_blanks(run, out, status);
}

static void fetch_column(const QnTable *table, const QnRowReader *reader, size_t index,
                         size_t first, size_t rows, QnValue *out, int *status)
{
    const size_t column = reader->columns[index];
    const size_t element = reader->elements[index];
    const size_t each = element ? qn_table_column(table, column)->vector : 1;
    const Run run = {file_of(table), (int)column + 1, (LONGLONG)first + 1, rows * each};
    if (reader->texts[index]) {
        fetch_matches(run, reader->texts[index], out, status);
        return;
    }
    g_autofree QnValue *vectors = element ? g_new0(QnValue, run.count) : NULL;
    fetch_run(run, qn_reader_takes_word(reader, index), element ? vectors : out, status);
    for (size_t row = 0; element && row < rows; row++)
        out[row] = vectors[row * each + element - 1];
}

/* Reads all columns of a few rows at a time: as many rows as CFITSIO's buffers hold. */
static gboolean fetch(const QnTable *table, const QnRowReader *reader, size_t first, size_t rows,
                      QnValue *values, GError **error)
{
    int status = 0;
    long step = 1;
    fits_get_rowsize(file_of(table), &step, &status);
    for (size_t at = 0; at < rows && !status; at += (size_t)step) {
        for (size_t i = 0; i < reader->n_columns; i++)
            fetch_column(table, reader, i, first + at, MIN((size_t)step, rows - at),
                         values + i * QN_BATCH_ROWS + at, &status);
    }
    return !status || fits_fail(table, status, error);
}

static gboolean read_rows(QnTable *table, const QnRuntime *rt, const QnRowReader *reader,
                          QnRecords *records, GError **error)
{
    QN_HOLD_CFITSIO();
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
    return qn_table_read_batches(table, rt, reader, (uint64_t)rows, fetch, records, error);
}

static char *header_key(const QnTable *table, const char *key)
{
    QN_HOLD_CFITSIO();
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
        const gboolean numbers = type >= TBYTE && type <= TDOUBLE && type != TSTRING;
        const QnColumn column = {
            column_key(table, "TTYPE", i),
            column_key(table, "TUNIT", i),
            numbers && repeat == 1,
            numbers && repeat > 1 ? (size_t)repeat : 0,
            .of_words = word_type(file_of(table), i) != 0,
            .of_floats = type == TFLOAT && !is_ascii(file_of(table)),
            .of_text = type == TSTRING && width > 0 && width <= MOST_TEXT_BYTES &&
                       (repeat == width || is_ascii(file_of(table))),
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
    QN_HOLD_CFITSIO();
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
