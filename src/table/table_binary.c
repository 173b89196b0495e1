/* table_binary.c: the rows of a table whose format can fetch any column's values. The rows of a
 * batch are converted on all cores at once. */
#include "base/error.h"
#include "base/parallel.h"
#include "table/table_private.h"

typedef struct {
    const QnTable *table;
    const QnRowReader *reader;
    QnFetch fetch;
    size_t first;    /* The batch's first row in the table. */
    QnValue *values; /* QN_BATCH_ROWS values for each column. */
    uint8_t *fates;  /* A QnRowFate for each row. */
    char *records;
    _Atomic gboolean failed;
} Batch;

static gboolean convert_row(const Batch *batch, size_t row, GError **error)
{
    const QnRowReader *reader = batch->reader;
    const size_t n_numbers = reader->n_columns - reader->n_words;
    double values[QN_TABLE_MAX_READ];
    uint64_t words[QN_TABLE_MAX_READ];
    for (size_t i = 0; i < n_numbers; i++)
        values[i] = batch->values[i * QN_BATCH_ROWS + row].number;
    for (size_t i = 0; i < reader->n_words; i++)
        words[i] = batch->values[(n_numbers + i) * QN_BATCH_ROWS + row].word;
    QnRowFate fate = QN_ROW_KEPT;
    if (!qn_table_test(reader, values, &fate, error))
        return FALSE;
    batch->fates[row] = (uint8_t)fate;
    return fate != QN_ROW_KEPT ||
           qn_table_convert(batch->table, reader, values, words,
                            batch->records + row * reader->record_bytes, error);
}

static void convert_rows(void *data, size_t first, size_t end)
{
    Batch *batch = data;
    if (batch->table->is_in_memory)
        batch->fetch(batch->table, batch->reader, batch->first + first, end - first,
                     batch->values + first, NULL);
    for (size_t row = first; row < end; row++) {
        if (!convert_row(batch, row, NULL))
            batch->failed = TRUE;
    }
}

/* Each row is written where it would be if all were kept. The gaps are then closed. */
static gboolean convert_batch(Batch *batch, size_t rows, QnRecords *records, GError **error)
{
    const size_t bytes = batch->reader->record_bytes;
    if (!qn_records_reserve(batch->table, records, rows, bytes, error))
        return FALSE;
    batch->records = (char *)records->data + records->count * bytes;
    qn_parallel_runs(rows, convert_rows, batch);
    for (size_t row = 0; batch->failed && row < rows; row++) {
        if (!convert_row(batch, row, error)) {
            g_prefix_error(error, "%s: row %zu: ", batch->table->path,
                           qn_records_rows(records) + row + 1);
            return FALSE;
        }
    }
    size_t kept = batch->reader->where ? 0 : rows;
    for (size_t row = kept; row < rows; row++) {
        if (batch->fates[row] == QN_ROW_KEPT)
            memmove(batch->records + kept++ * bytes, batch->records + row * bytes, bytes);
        records->undecided += batch->fates[row] == QN_ROW_UNDECIDED ? 1 : 0;
    }
    records->count += kept;
    records->left_out += rows - kept;
    return TRUE;
}

static gboolean check_columns(const QnTable *table, const QnRowReader *reader, GError **error)
{
    for (size_t i = 0; i < reader->n_columns; i++) {
        g_autofree char *label = qn_table_column_label(table, reader->columns[i]);
        const QnColumn *column = qn_table_column(table, reader->columns[i]);
        g_assert(reader->elements[i] <= column->vector);
        if (reader->texts[i] && !column->of_text)
            return qn_fail(error, QN_ERROR_INPUT,
                           "%s: %s does not hold one text a row, and is compared with '%s'",
                           table->path, label, reader->texts[i]);
        if (!reader->texts[i] && !column->numeric && !reader->elements[i])
            return qn_fail(error, QN_ERROR_INPUT, "%s: %s does not hold one number a row%s",
                           table->path, label,
                           column->of_text && i < reader->n_tested
                               ? "; compare it with a text in quotes, as in TYPE == 'QSO'"
                               : "");
        if (qn_reader_takes_word(reader, i) && !column->of_words)
            return qn_fail(error, QN_ERROR_INPUT,
                           "%s: %s does not hold binary 64-bit integers, which bits must be",
                           table->path, label);
    }
    return TRUE;
}

gboolean qn_table_read_batches(const QnTable *table, const QnRuntime *rt, const QnRowReader *reader,
                               uint64_t rows, QnFetch fetch, QnRecords *records, GError **error)
{
    if (!check_columns(table, reader, error) ||
        (!reader->where && !qn_table_may_hold(table, reader, rows, error)))
        return FALSE;
    g_autofree QnValue *values = g_new(QnValue, reader->n_columns * QN_BATCH_ROWS);
    g_autofree uint8_t *fates = g_malloc(QN_BATCH_ROWS);
    Batch batch = {
        .table = table, .reader = reader, .fetch = fetch, .values = values, .fates = fates};
    for (size_t first = 0; first < rows; first += QN_BATCH_ROWS) {
        const size_t count = MIN(rows - first, QN_BATCH_ROWS);
        const size_t before = records->count;
        batch.first = first;
        if (!qn_not_stopped(rt, error) ||
            (!table->is_in_memory && !fetch(table, reader, first, count, values, error)) ||
            !convert_batch(&batch, count, records, error) ||
            !qn_table_may_hold(table, reader, records->count, error) ||
            !qn_records_review(reader, records, before, error))
            return FALSE;
    }
    return TRUE;
}
