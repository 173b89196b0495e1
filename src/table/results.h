/* results.h: a table of results with named, typed columns, from which come both text and JSON.
 *
 * The table holds every value as a double, unrounded; only printing rounds. NaN stands for no
 * value, which is an empty field in text and null in JSON. Text does not depend on the locale. */
#pragma once

#include "base/json.h"

typedef enum {
    QN_RESULT_INTEGER, /* At most 2^53. */
    QN_RESULT_REAL,
    QN_RESULT_SCORE, /* A real that is only as precise as a float. JSON gets four decimals. */
} QnResultType;

typedef struct {
    const char *name; /* The key in JSON. "a.b" is the key b of the object under the key a. */
    QnResultType type;
    const char *format;  /* For one double, such as "%.2f". NULL leaves the column out of text. */
    const char *heading; /* The column's name in text, if that differs. */
    size_t length;       /* If not 0, each row has an array of this length, for JSON alone. */
} QnResultColumn;

typedef struct QnResults QnResults;

/* Copies the columns but not their strings, which must be static. */
QnResults *qn_results_new(const QnResultColumn *columns, size_t count);
void qn_results_free(QnResults *results);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnResults, qn_results_free)

/* Appends a row. `values` follow the order of the columns, with each array written out. */
void qn_results_add(QnResults *results, const double *values);

/* Sorts the rows by rising values of a column. Equal rows keep their order. */
void qn_results_sort(QnResults *results, const char *name);

/* A line of headings, and a line for each row. */
void qn_results_append_text(const QnResults *results, char separator, GString *text);
GBytes *qn_results_csv(const QnResults *results);

/* For other programs' forms: appends `layout` for each row, with values in the place of fields such
 * as "{dm:%7.2f}". The rest of the layout has no brace or colon. */
void qn_results_append_layout(const QnResults *results, const char *layout, GString *text);

/* An array with an object for each row. `keys` selects and orders the columns, with spaces between
 * them. The key "a" also selects every column "a.b". A key may select nothing, or a column that an
 * earlier key has placed. NULL selects the columns that text has. */
json_t *qn_results_json(const QnResults *results, const char *keys);

/* An array of one column's values. */
json_t *qn_results_column_json(const QnResults *results, const char *name);
