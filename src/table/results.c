#include "table/results.h"

#include <math.h>

#include "base/number.h"
#include "base/order.h"

typedef struct {
    QnResultColumn stated;
    size_t offset; /* The place of the column's first value in a row. */
} Column;

struct QnResults {
    GArray *rows; /* Each element has `width` doubles. */
    size_t width, n_columns;
    Column columns[];
};

QnResults *qn_results_new(const QnResultColumn *columns, size_t count)
{
    QnResults *results = g_malloc0(sizeof *results + count * sizeof(Column));
    results->n_columns = count;
    for (size_t i = 0; i < count; i++) {
        results->columns[i] = (Column){columns[i], results->width};
        results->width += MAX(columns[i].length, 1);
    }
    results->rows = g_array_new(FALSE, FALSE, (guint)(results->width * sizeof(double)));
    return results;
}

void qn_results_free(QnResults *results)
{
    g_array_unref(results->rows);
    g_free(results);
}

void qn_results_add(QnResults *results, const double *values)
{
    g_array_append_vals(results->rows, values, 1);
}

static const Column *column_named(const QnResults *results, const char *name)
{
    for (size_t i = 0; i < results->n_columns; i++) {
        if (g_str_equal(results->columns[i].stated.name, name))
            return &results->columns[i];
    }
    g_assert_not_reached();
}

static const double *cell_at(const QnResults *results, size_t row, const Column *column)
{
    return &g_array_index(results->rows, double, row * results->width + column->offset);
}

static int compare_rows(const void *left, const void *right, void *offset)
{
    const size_t at = *(const size_t *)offset;
    return QN_ORDER(((const double *)left)[at], ((const double *)right)[at]);
}

void qn_results_sort(QnResults *results, const char *name)
{
    size_t offset = column_named(results, name)->offset;
    g_array_sort_with_data(results->rows, compare_rows, &offset);
}

static void append_value(GString *text, const char *format, double value)
{
    char digits[QN_NUMBER_MAX_LENGTH];
    if (!isnan(value))
        g_string_append(text, g_ascii_formatd(digits, sizeof digits, format, value));
}

void qn_results_append_text(const QnResults *results, char separator, GString *text)
{
    for (size_t line = 0; line <= results->rows->len; line++) {
        for (size_t i = 0; i < results->n_columns; i++) {
            const QnResultColumn *column = &results->columns[i].stated;
            if (!column->format)
                continue;
            if (line == 0)
                g_string_append(text, column->heading ? column->heading : column->name);
            else
                append_value(text, column->format,
                             *cell_at(results, line - 1, &results->columns[i]));
            g_string_append_c(text, separator);
        }
        text->str[text->len - 1] = '\n';
    }
}

GBytes *qn_results_csv(const QnResults *results)
{
    GString *text = g_string_new(NULL);
    qn_results_append_text(results, ',', text);
    return g_string_free_to_bytes(text);
}

void qn_results_append_layout(const QnResults *results, const char *layout, GString *text)
{
    g_auto(GStrv) parts = g_strsplit_set(layout, "{:}", -1);
    for (size_t row = 0; row < results->rows->len; row++) {
        g_string_append(text, parts[0]);
        for (char **field = parts + 1; *field; field += 3) {
            append_value(text, field[1], *cell_at(results, row, column_named(results, field[0])));
            g_string_append(text, field[2]);
        }
    }
}

static json_t *value_json(QnResultType type, double value)
{
    if (type == QN_RESULT_INTEGER && isfinite(value))
        return json_integer((json_int_t)value);
    return qn_json_pack("f", type == QN_RESULT_SCORE ? round((float)value * 1e4) / 1e4 : value);
}

static json_t *cell_json(const QnResults *results, size_t row, const Column *column)
{
    const double *values = cell_at(results, row, column);
    if (!column->stated.length)
        return value_json(column->stated.type, *values);
    json_t *array = json_array();
    for (size_t i = 0; i < column->stated.length; i++)
        json_array_append_new(array, value_json(column->stated.type, values[i]));
    return array;
}

/* Takes `value`. */
static void set_nested(json_t *object, const char *name, json_t *value)
{
    const char *dot = strchr(name, '.');
    g_autofree char *outer = dot ? g_strndup(name, dot - name) : NULL;
    if (outer && !json_object_get(object, outer))
        json_object_set_new(object, outer, json_object());
    json_object_set_new(outer ? json_object_get(object, outer) : object, dot ? dot + 1 : name,
                        value);
}

static void add_to_objects(const QnResults *results, const Column *column, json_t *objects)
{
    for (size_t row = 0; row < results->rows->len; row++)
        set_nested(json_array_get(objects, row), column->stated.name,
                   cell_json(results, row, column));
}

json_t *qn_results_json(const QnResults *results, const char *keys)
{
    json_t *objects = json_array();
    for (size_t row = 0; row < results->rows->len; row++)
        json_array_append_new(objects, json_object());
    if (!keys) {
        for (size_t i = 0; i < results->n_columns; i++) {
            if (results->columns[i].stated.format)
                add_to_objects(results, &results->columns[i], objects);
        }
        return objects;
    }
    g_auto(GStrv) list = g_strsplit(keys, " ", -1);
    for (char **key = list; *key; key++) {
        for (size_t i = 0; i < results->n_columns; i++) {
            const char *name = results->columns[i].stated.name;
            if (g_str_has_prefix(name, *key) && strchr(".", name[strlen(*key)]))
                add_to_objects(results, &results->columns[i], objects);
        }
    }
    return objects;
}

json_t *qn_results_column_json(const QnResults *results, const char *name)
{
    json_t *values = json_array();
    for (size_t row = 0; row < results->rows->len; row++)
        json_array_append_new(values, cell_json(results, row, column_named(results, name)));
    return values;
}
