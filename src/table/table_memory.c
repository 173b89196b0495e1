/* table_memory.c: the rows of a table whose columns are arrays in memory. */
#include "base/error.h"
#include "table/input.h"
#include "table/names.h"
#include "table/table_private.h"

static const QnInputArray *array_of(const QnTable *table, size_t column)
{
    return &g_array_index(((const QnInput *)table->source)->arrays, QnInputArray, column);
}

static gboolean fetch(const QnTable *table, const QnRowReader *reader, size_t first, size_t rows,
                      QnValue *values, GError **error)
{
    (void)error;
    for (size_t i = 0; i < reader->n_columns; i++) {
        const QnInputArray *array = array_of(table, reader->columns[i]);
        qn_table_decode(&array->field, reader, i,
                        qn_input_at(array, first, MAX(reader->elements[i], 1) - 1),
                        array->row_stride, rows, values + i * QN_BATCH_ROWS);
    }
    return TRUE;
}

static gboolean read_rows(QnTable *table, const QnRuntime *rt, const QnRowReader *reader,
                          QnRecords *records, GError **error)
{
    const size_t rows = array_of(table, 0)->rows;
    return (reader->where ||
            (qn_table_may_hold(table, reader, rows, error) &&
             qn_records_reserve(table, records, rows, reader->record_bytes, error))) &&
           qn_table_read_batches(table, rt, reader, rows, fetch, records, error);
}

static char *key_of(const QnTable *table, const char *key)
{
    g_autofree char *name = g_ascii_strdown(key, -1);
    return g_strdup(g_hash_table_lookup(((const QnInput *)table->source)->keys, name));
}

static gboolean list_columns(QnTable *table, const QnInput *input, GError **error)
{
    if (input->arrays->len == 0)
        return qn_fail(error, QN_ERROR_INPUT, "%s has no arrays", table->path);
    for (guint i = 0; i < input->arrays->len; i++) {
        const QnInputArray *array = array_of(table, i);
        const QnInputArray *first = array_of(table, 0);
        if (array->rows != first->rows)
            return qn_fail(error, QN_ERROR_INPUT, "%s: %s has %zu rows, and %s has %zu",
                           table->path, first->name, first->rows, array->name, array->rows);
        const QnColumn column = {
            .name = g_strdup(array->name),
            .unit = g_strdup(array->unit),
            .numeric = array->columns == 1,
            .vector = array->columns > 1 ? array->columns : 0,
            .of_words = array->field.kind != 'f' && array->field.bytes == sizeof(uint64_t),
            .of_floats = array->field.kind == 'f' && array->field.bytes == sizeof(float),
        };
        g_array_append_val(table->columns, column);
    }
    return TRUE;
}

QnTable *qn_input_open_table(GHashTable *inputs, const char *path, const char *preferred,
                             GError **error)
{
    QnInput *input = qn_input_named(inputs, path);
    if (!input)
        return qn_table_open_extension(path, preferred, error);
    g_autoptr(QnTable) table = g_new(QnTable, 1);
    *table = (QnTable){.path = g_strdup(path),
                       .columns = qn_columns_new(),
                       .source = input,
                       .read = read_rows,
                       .key = key_of,
                       .is_in_memory = TRUE};
    return list_columns(table, input, error) ? g_steal_pointer(&table) : NULL;
}
