/* table.h: numeric columns from a catalogue: text, CSV or TSV, a FITS table or a NumPy array,
 * perhaps gzipped. docs/catalogues.md lists the forms. Functions fail with QN_ERROR_INPUT, naming
 * the file and line. */
#pragma once

#include "io/sources.h"
#include "table/expression.h"

typedef struct QnTable QnTable;

typedef struct {
    char *name; /* NULL if the file names none. */
    char *unit; /* As the file states it, or NULL. */
    gboolean numeric;
    size_t vector;      /* How many numbers the column has in a row, if several; else 0. */
    gboolean of_words;  /* A binary format stores it as 64-bit integers. */
    gboolean of_floats; /* A binary format stores it in single precision. */
    gboolean of_text;   /* A binary format stores one text in each row. */
} QnColumn;

enum {
    QN_TABLE_MAX_READ = 64, /* The most columns that one reader takes. */
};

/* The path without a FITS extension in brackets. */
char *qn_table_file(const char *path);
/* Adds the file of a table that is read while its job is prepared. `path` may be NULL. */
void qn_table_add_source(QnSources *sources, const char *path);

/* Reads only as far as the first rows. FILE[N] or FILE[NAME] picks an extension of a FITS file. */
QnTable *qn_table_open(const char *path, GError **error);
/* As qn_table_open, but with no brackets it goes to the extension `preferred` if the file has it.
 * Refuses a text file, unless `preferred` is NULL. */
QnTable *qn_table_open_extension(const char *path, const char *preferred, GError **error);
void qn_table_free(QnTable *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnTable, qn_table_free)

const char *qn_table_path(const QnTable *table);
/* An array of QnColumn. A text file with neither header nor rows has none. */
const GArray *qn_table_columns(const QnTable *table);
const QnColumn *qn_table_column(const QnTable *table, size_t index);

/* The value of a key in the header of a FITS table or an input, without its quotes; or NULL. */
char *qn_table_key(const QnTable *table, const char *key);

/* The first column whose whole name, in any case, matches the regular expression, or -1. A column
 * of numbers is preferred. */
int qn_table_guess(const QnTable *table, const char *pattern);

/* The column with this name or, from 1, this number. */
gboolean qn_table_find(const QnTable *table, const char *wanted, size_t *column, GError **error);

/* "it has 'ra', 'dec'", for a message. */
char *qn_table_describe(const QnTable *table);

/* Sees each batch of records before the next is read, so that a limit on the whole table shows
 * early. `records` holds every record so far, and the new ones are from `first` to `end`. */
typedef struct {
    gboolean (*call)(void *user, const void *records, size_t first, size_t end, GError **error);
    void *user;
} QnReview;

/* How the values of a row, which are finite, become a record. */
typedef struct {
    size_t columns[QN_TABLE_MAX_READ];
    size_t elements[QN_TABLE_MAX_READ]; /* The element of a vector column, from 1; else 0. */
    /* With a text, the value is 1 if the column holds the text and else 0. They are borrowed. */
    const char *texts[QN_TABLE_MAX_READ];
    size_t n_columns;
    /* Only rows for which `where` is true are kept, and the other columns of the rest are not
     * looked at. Its columns are the first `n_tested`, which `convert` does not get. */
    const QnExpression *where;
    size_t n_tested;
    /* The last `n_words` columns are 64-bit integers. Their bits go to the end of the record. */
    size_t n_words;
    size_t record_bytes;
    uint64_t most_rows; /* 0 leaves the limit to the host's memory. */
    /* Called on several threads at once. The reader adds the place to its error. */
    gboolean (*convert)(const void *user, const double *values, void *record, GError **error);
    const void *user;
    QnReview review; /* May be left empty. */
} QnRowReader;

/* Appends the column that qn_table_find finds, or one element as in "Position[3]". A vector with no
 * element named gives all its elements. */
gboolean qn_table_select(const QnTable *table, const char *wanted, QnRowReader *reader,
                         GError **error);
/* Appends the expression's columns, in its order, and fits its constants to their precision. The
 * expression must outlive the reading. */
gboolean qn_table_select_for(const QnTable *table, QnExpression *expression, QnRowReader *reader,
                             GError **error);

/* Names a column for a message, as in "column 2 (dec)". */
char *qn_table_column_label(const QnTable *table, size_t column);

typedef struct {
    void *data; /* Free with g_free, also after a failure. */
    size_t count;
    size_t capacity;
    size_t left_out;  /* The rows that `where` did not keep. */
    size_t undecided; /* How many of them it did not keep because a value was missing. */
} QnRecords;

/* Appends every row that is kept, in order, on all cores. Call it once. Also fails with
 * QN_ERROR_STOPPED and QN_ERROR_NO_FIT. */
gboolean qn_table_read(QnTable *table, const QnRuntime *rt, const QnRowReader *reader,
                       QnRecords *records, GError **error);
