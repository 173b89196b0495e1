/* table_npy.c: the rows of a NumPy .npy file. */
#include <inttypes.h>

#include "base/error.h"
#include "base/files.h"
#include "table/npy.h"
#include "table/table_private.h"

enum {
    /* It holds the header, a row of any width, or one column of a batch. */
    BUFFER_BYTES = 1 << 20,
};
G_STATIC_ASSERT((int)BUFFER_BYTES >= (int)QN_NPY_MOST_HEADER_BYTES &&
                (int)BUFFER_BYTES >= (int)QN_NPY_MOST_ROW_BYTES &&
                BUFFER_BYTES >= QN_BATCH_ROWS * sizeof(double));

typedef struct {
    QnNpy npy;
    QnFd fd;
    GBytes *content; /* The whole file, if it is gzipped or a pipe; there is then no `fd`. */
    uint64_t size;
    char buffer[BUFFER_BYTES];
} Source;

static void source_free(void *data)
{
    Source *source = data;
    g_clear_pointer(&source->npy.fields, g_array_unref);
    g_clear_pointer(&source->content, g_bytes_unref);
    qn_fd_close(&source->fd);
    g_free(source);
}

/* The file's bytes from `offset`, valid until the next call; or NULL. */
static const char *view(const QnTable *table, uint64_t offset, size_t size, GError **error)
{
    Source *source = table->source;
    if (source->content)
        return (const char *)g_bytes_get_data(source->content, NULL) + offset;
    if ((size_t)qn_fd_read_at(source->fd, source->buffer, size, offset) == size)
        return source->buffer;
    qn_error_set(error, QN_ERROR_INPUT, "%s: its data cannot be read; it may have been cut short",
                 table->path);
    return NULL;
}

static const QnNpyField *field_of(const QnNpy *npy, const QnRowReader *reader, size_t index)
{
    return &g_array_index(npy->fields, QnNpyField, reader->columns[index]);
}

void qn_table_decode(const QnNpyField *field, const QnRowReader *reader, size_t index,
                     const char *at, ptrdiff_t stride, size_t rows, QnValue *out)
{
    const char *text = reader->texts[index];
    /* A double needs only its bytes put in order. */
    const gboolean as_words = qn_reader_takes_word(reader, index) ||
                              (field->kind == 'f' && field->bytes == sizeof(double));
    const gboolean is_as_stored = as_words && field->bytes == sizeof *out &&
                                  field->big_endian == (G_BYTE_ORDER == G_BIG_ENDIAN);
    for (size_t row = 0; is_as_stored && row < rows; row++)
        memcpy(&out[row], at + (ptrdiff_t)row * stride, sizeof *out);
    for (size_t row = 0; !is_as_stored && row < rows; row++) {
        const char *cell = at + (ptrdiff_t)row * stride;
        if (as_words)
            out[row].word = qn_npy_word(field, cell);
        else
            out[row].number =
                text ? qn_npy_holds_text(field, cell, text) : qn_npy_number(field, cell);
    }
}

static gboolean fetch_by_column(const QnTable *table, const QnRowReader *reader, size_t first,
                                size_t rows, QnValue *values, GError **error)
{
    const QnNpy *npy = &((const Source *)table->source)->npy;
    for (size_t i = 0; i < reader->n_columns; i++) {
        const QnNpyField *field = field_of(npy, reader, i);
        const char *at = view(table, npy->start + field->offset * npy->rows + first * field->bytes,
                              rows * field->bytes, error);
        if (!at)
            return FALSE;
        qn_table_decode(field, reader, i, at, (ptrdiff_t)field->bytes, rows,
                        values + i * QN_BATCH_ROWS);
    }
    return TRUE;
}

static gboolean fetch_by_row(const QnTable *table, const QnRowReader *reader, size_t first,
                             size_t rows, QnValue *values, GError **error)
{
    const QnNpy *npy = &((const Source *)table->source)->npy;
    const size_t step = BUFFER_BYTES / npy->row_bytes;
    for (size_t done = 0; done < rows; done += step) {
        const size_t count = MIN(step, rows - done);
        const char *at = view(table, npy->start + (first + done) * npy->row_bytes,
                              count * npy->row_bytes, error);
        if (!at)
            return FALSE;
        for (size_t i = 0; i < reader->n_columns; i++) {
            const QnNpyField *field = field_of(npy, reader, i);
            const size_t within = field->offset + (MAX(reader->elements[i], 1) - 1) * field->bytes;
            qn_table_decode(field, reader, i, at + within, (ptrdiff_t)npy->row_bytes, count,
                            values + i * QN_BATCH_ROWS + done);
        }
    }
    return TRUE;
}

static gboolean read_rows(QnTable *table, const QnRuntime *rt, const QnRowReader *reader,
                          QnRecords *records, GError **error)
{
    const Source *source = table->source;
    const QnNpy *npy = &source->npy;
    const uint64_t held = (source->size - npy->start) / npy->row_bytes;
    if (held != npy->rows)
        return qn_fail(error, QN_ERROR_INPUT,
                       "%s: it should have %" PRIu64 " rows and has room for %" PRIu64 "; %s",
                       table->path, npy->rows, held,
                       held < npy->rows ? "the file may have been cut short"
                                        : "if it holds several arrays, save them as one");
    return qn_table_read_batches(table, rt, reader, npy->rows,
                                 npy->by_column ? fetch_by_column : fetch_by_row, records, error);
}

gboolean qn_table_open_npy(QnTable *table, QnLineReader *lines, GError **error)
{
    Source *source = g_new0(Source, 1);
    source->fd = -1;
    table->source = source;
    table->free_source = source_free;
    table->read = read_rows;
    if (qn_line_reader_is_gzipped(lines) || !g_file_test(table->path, G_FILE_TEST_IS_REGULAR)) {
        source->content = qn_line_reader_whole(lines, qn_host_memory_bytes(), error);
        if (!source->content)
            return FALSE;
        source->size = g_bytes_get_size(source->content);
    } else {
        source->fd = qn_file_open(table->path, QN_OPEN_READ);
        if (source->fd < 0)
            return qn_file_read_failed(table->path, error) != NULL;
        source->size = qn_fd_info(source->fd).bytes;
    }
    const size_t size = MIN(source->size, QN_NPY_MOST_HEADER_BYTES);
    const char *head = view(table, 0, size, error);
    if (!head)
        return FALSE;
    if (qn_npy_parse(head, size, &source->npy, table->columns, error))
        return TRUE;
    g_prefix_error(error, "%s: ", table->path);
    return FALSE;
}
