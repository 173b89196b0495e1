#include <inttypes.h>
#include <math.h>

#include "base/error.h"
#include "base/parallel.h"
#include "base/units.h"
#include "table/names.h"
#include "table/npy.h"
#include "table/table_private.h"

enum {
    SHOWN_COLUMNS = 30,
};

char *qn_table_file(const char *path)
{
    const char *bracket = strrchr(path, '[');
    const gboolean extended =
        bracket && g_str_has_suffix(path, "]") && !g_file_test(path, G_FILE_TEST_EXISTS);
    return extended ? g_strndup(path, (gsize)(bracket - path)) : g_strdup(path);
}

QnTable *qn_table_open_extension(const char *path, const char *preferred, GError **error)
{
    g_autoptr(QnTable) table = g_new0(QnTable, 1);
    table->path = g_strdup(path);
    table->columns = qn_columns_new();
    g_autofree char *file = qn_table_file(path);
    const char *rest = path + strlen(file);
    g_autofree char *extension = *rest ? g_strndup(rest + 1, strlen(rest) - 2) : NULL;
    g_autoptr(QnLineReader) lines = qn_line_reader_open(file, error);
    if (!lines)
        return NULL;
    gboolean ok = FALSE;
    if (qn_line_reader_starts_with(lines, "SIMPLE  ="))
        ok = qn_table_open_fits(table, lines, extension, preferred, error);
    else if (preferred)
        qn_error_set(error, QN_ERROR_INPUT, "%s is not a FITS file; one with a table %s is needed",
                     file, preferred);
    else if (extension)
        qn_error_set(error, QN_ERROR_INPUT, "%s is not a FITS file, so it has no extension %s",
                     file, rest);
    else if (qn_line_reader_starts_with(lines, QN_NPY_MAGIC))
        ok = qn_table_open_npy(table, lines, error);
    else
        ok = qn_table_open_text(table, g_steal_pointer(&lines), error);
    return ok ? g_steal_pointer(&table) : NULL;
}

void qn_table_add_source(QnSources *sources, const char *path)
{
    g_autofree char *file = path ? qn_table_file(path) : NULL;
    if (file)
        qn_sources_add(sources, file, FALSE);
}

QnTable *qn_table_open(const char *path, GError **error)
{
    return qn_table_open_extension(path, NULL, error);
}

char *qn_table_key(const QnTable *table, const char *key)
{
    return table->key ? table->key(table, key) : NULL;
}

void qn_table_free(QnTable *table)
{
    if (!table)
        return;
    if (table->source && table->free_source)
        table->free_source(table->source);
    g_array_unref(table->columns);
    g_free(table->path);
    g_free(table);
}

const char *qn_table_path(const QnTable *table)
{
    return table->path;
}

const GArray *qn_table_columns(const QnTable *table)
{
    return table->columns;
}

const QnColumn *qn_table_column(const QnTable *table, size_t index)
{
    return &g_array_index(table->columns, QnColumn, index);
}

static const char *name_of(const QnTable *table, size_t column)
{
    return qn_table_column(table, column)->name;
}

static int next_named(const QnTable *table, const char *name, guint from)
{
    for (guint i = from; i < table->columns->len; i++) {
        if (name_of(table, i) && g_ascii_strcasecmp(name_of(table, i), name) == 0)
            return (int)i;
    }
    return -1;
}

int qn_table_guess(const QnTable *table, const char *pattern)
{
    g_autofree char *whole = g_strdup_printf("^(%s)$", pattern);
    int found = -1;
    for (guint i = table->columns->len; i-- > 0;) {
        const QnColumn *column = &g_array_index(table->columns, QnColumn, i);
        const gboolean worse = found >= 0 && !column->numeric &&
                               g_array_index(table->columns, QnColumn, found).numeric;
        if (column->name && !worse &&
            g_regex_match_simple(whole, column->name, G_REGEX_CASELESS | G_REGEX_RAW, 0))
            found = (int)i;
    }
    return found;
}

char *qn_table_describe(const QnTable *table)
{
    const guint count = table->columns->len;
    if (count == 0 || !name_of(table, 0))
        return g_strdup_printf("it has %u columns and no header, so give their numbers", count);
    GString *text = g_string_new("it has");
    for (guint i = 0; i < MIN(count, SHOWN_COLUMNS); i++)
        g_string_append_printf(text, "%s '%.40s'", i ? "," : "", name_of(table, i));
    g_string_append(text, count > SHOWN_COLUMNS ? " and more" : "");
    return g_string_free(text, FALSE);
}

gboolean qn_table_find(const QnTable *table, const char *wanted, size_t *column, GError **error)
{
    guint64 number = 0;
    const int named = next_named(table, wanted, 0);
    if (named >= 0 && next_named(table, wanted, (guint)named + 1) >= 0)
        return qn_fail(error, QN_ERROR_INPUT,
                       "%s has several columns named '%s'; give the number of the one you mean",
                       table->path, wanted);
    if (named >= 0 ||
        (table->columns->len > 0 &&
         g_ascii_string_to_unsigned(wanted, 10, 1, table->columns->len, &number, NULL))) {
        *column = named >= 0 ? (size_t)named : number - 1;
        return TRUE;
    }
    g_autofree char *known = qn_table_describe(table);
    return qn_fail(error, QN_ERROR_INPUT, "%s has no column '%s'; %s", table->path, wanted, known);
}

char *qn_table_column_label(const QnTable *table, size_t column)
{
    const char *name = name_of(table, column);
    return name && *name ? g_strdup_printf("column %zu (%.40s)", column + 1, name)
                         : g_strdup_printf("column %zu", column + 1);
}

/* Sets *element to 0 if `wanted` names a whole column. */
static gboolean find_element(const QnTable *table, const char *wanted, size_t *column,
                             size_t *element, GError **error)
{
    *element = 0;
    if (next_named(table, wanted, 0) >= 0 ||
        !g_regex_match_simple(".\\[[0-9]+\\]$", wanted, G_REGEX_RAW, 0))
        return qn_table_find(table, wanted, column, error);
    const char *bracket = strrchr(wanted, '[');
    g_autofree char *name = g_strndup(wanted, (gsize)(bracket - wanted));
    if (!qn_table_find(table, name, column, error))
        return FALSE;
    const size_t length = qn_table_column(table, *column)->vector;
    *element = g_ascii_strtoull(bracket + 1, NULL, 10);
    if (length == 0)
        return qn_fail(error, QN_ERROR_INPUT, "%s has no '%s', as %s is not a vector of numbers",
                       table->path, wanted, name);
    return (*element >= 1 && *element <= length) ||
           qn_fail(error, QN_ERROR_INPUT, "%s has no '%s'; the elements of %s count from 1 to %zu",
                   table->path, wanted, name, length);
}

gboolean qn_table_select(const QnTable *table, const char *wanted, QnRowReader *reader,
                         GError **error)
{
    size_t column = 0;
    size_t element = 0;
    if (!find_element(table, wanted, &column, &element, error))
        return FALSE;
    const size_t last = element ? element : qn_table_column(table, column)->vector;
    for (element = element ? element : MIN(last, 1); element <= last; element++) {
        if (reader->n_columns == QN_TABLE_MAX_READ)
            return qn_fail(error, QN_ERROR_INPUT, "%s: at most %d numbers of a row can be read",
                           table->path, QN_TABLE_MAX_READ);
        reader->columns[reader->n_columns] = column;
        reader->elements[reader->n_columns++] = element;
    }
    return TRUE;
}

gboolean qn_table_select_for(const QnTable *table, QnExpression *expression, QnRowReader *reader,
                             GError **error)
{
    const char *const *names = qn_expression_columns(expression);
    for (size_t i = 0; names[i]; i++) {
        const size_t index = reader->n_columns;
        if (!qn_table_select(table, names[i], reader, error))
            return FALSE;
        if (reader->n_columns > index + 1)
            return qn_fail(error, QN_ERROR_INPUT,
                           "%s: %s holds %zu numbers a row; name one, as in %s[1]", table->path,
                           names[i], reader->n_columns - index, names[i]);
        const QnColumn *column = qn_table_column(table, reader->columns[index]);
        const char *text = reader->texts[index] = qn_expression_text(expression, i);
        if (text && column->numeric && next_named(table, text, 0) >= 0)
            return qn_fail(error, QN_ERROR_INPUT,
                           "%s: %s holds numbers, and is compared with a text; for the column of "
                           "that name, write `%s`",
                           table->path, names[i], text);
        if (column->of_floats)
            qn_expression_compare_as_floats(expression, i);
    }
    return TRUE;
}

gboolean qn_table_test(const QnRowReader *reader, const double *values, QnRowFate *fate,
                       GError **error)
{
    double truth = 1;
    if (reader->where && !qn_expression_evaluate(reader->where, values, &truth, error))
        return FALSE;
    *fate = isnan(truth) ? QN_ROW_UNDECIDED : truth == 0 ? QN_ROW_LEFT_OUT : QN_ROW_KEPT;
    return TRUE;
}

gboolean qn_table_convert(const QnTable *table, const QnRowReader *reader, const double *values,
                          const uint64_t *words, void *record, GError **error)
{
    g_assert(reader->n_columns > reader->n_tested + reader->n_words);
    for (size_t i = reader->n_tested; i < reader->n_columns - reader->n_words; i++) {
        if (isfinite(values[i]))
            continue;
        g_autofree char *label = qn_table_column_label(table, reader->columns[i]);
        return qn_fail(error, QN_ERROR_INPUT,
                       "%s is %s, which often marks a missing value; mend or remove the row", label,
                       isinf(values[i])                     ? "infinite"
                       : table->key && !table->is_in_memory ? "NaN or blank"
                                                            : "NaN");
    }
    const size_t word_bytes = reader->n_words * sizeof *words;
    if (word_bytes > 0)
        memcpy((char *)record + reader->record_bytes - word_bytes, words, word_bytes);
    return reader->convert(reader->user, values + reader->n_tested, record, error);
}

gboolean qn_table_may_hold(const QnTable *table, const QnRowReader *reader, uint64_t rows,
                           GError **error)
{
    if (reader->most_rows && rows > reader->most_rows)
        return qn_fail(error, QN_ERROR_INPUT,
                       "%s has over %" PRIu64 " rows, which is the limit for such a table",
                       table->path, reader->most_rows);
    return rows <= qn_host_memory_bytes() / reader->record_bytes ||
           qn_fail(error, QN_ERROR_NO_FIT,
                   "%s: %" PRIu64 " rows of %zu bytes are more than the host's %s of memory",
                   table->path, rows, reader->record_bytes,
                   qn_format_size(qn_host_memory_bytes()).text);
}

gboolean qn_records_review(const QnRowReader *reader, const QnRecords *records, size_t first,
                           GError **error)
{
    return !reader->review.call || first == records->count ||
           reader->review.call(reader->review.user, records->data, first, records->count, error);
}

/* Pages that are never touched cost nothing, and realloc moves large blocks without copying. */
gboolean qn_records_reserve(const QnTable *table, QnRecords *records, size_t more,
                            size_t record_bytes, GError **error)
{
    if (more <= records->capacity - records->count)
        return TRUE;
    const size_t capacity = MAX(records->count + more, records->capacity + records->capacity / 4);
    void *data = g_try_realloc_n(records->data, capacity, record_bytes);
    if (!data)
        return qn_fail(error, QN_ERROR_NO_FIT, "%s: the host has no memory for %zu rows",
                       table->path, records->count + more);
    if (table->is_in_memory && records->count == 0)
        qn_parallel_touch(data, capacity * record_bytes);
    records->data = data;
    records->capacity = capacity;
    return TRUE;
}

gboolean qn_table_read(QnTable *table, const QnRuntime *rt, const QnRowReader *reader,
                       QnRecords *records, GError **error)
{
    return table->read(table, rt, reader, records, error);
}
