/* table.h: numeric columns from a catalogue: text, CSV or TSV, perhaps gzipped, or a FITS table.
 * docs/pairs.md lists the forms. Functions fail with QN_ERROR_INPUT, naming the file and line. */
#pragma once

#include "io/sources.h"

typedef struct QnTable QnTable;

typedef struct {
    char *name; /* NULL if the file names none. */
    char *unit; /* As the file states it, or NULL. */
    gboolean numeric;
    size_t vector; /* How many numbers it has in a row, if several; else 0. */
} QnColumn;

enum {
    QN_TABLE_MAX_READ = 16, /* Columns at once. */
};

/* The path without a FITS extension in brackets. */
char *qn_table_file(const char *path);
/* Adds that file, for a table that is read as its job is prepared. `path` may be NULL. */
void qn_table_add_source(QnSources *sources, const char *path);

/* Reads only as far as the first rows. FILE[N] or FILE[NAME] picks an extension of a FITS file. */
QnTable *qn_table_open(const char *path, GError **error);
/* The same, but without brackets it prefers the extension of that name. Refuses a text file. */
QnTable *qn_table_open_extension(const char *path, const char *name, GError **error);
void qn_table_free(QnTable *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnTable, qn_table_free)

const char *qn_table_path(const QnTable *table);
/* Of QnColumn. A text file with neither header nor rows has none. */
const GArray *qn_table_columns(const QnTable *table);

/* The value of a key in a FITS table's header, without its quotes; or NULL. */
char *qn_table_key(const QnTable *table, const char *key);

/* The first column whose whole name, in any case, matches the regular expression; one of numbers if
 * there is a choice. Else -1. */
int qn_table_guess(const QnTable *table, const char *pattern);

/* The column with this name or, from 1, this number. */
gboolean qn_table_find(const QnTable *table, const char *wanted, size_t *column, GError **error);

/* "it has 'ra', 'dec'", for a message. */
char *qn_table_describe(const QnTable *table);

/* Sees each batch of records before the next is read, so that a limit on them all is met early.
 * `records` holds all so far, of which those from `first` are new. */
typedef struct {
    gboolean (*call)(void *user, const void *records, size_t first, size_t end, GError **error);
    void *user;
} QnReview;

/* How the values of a row, which are finite, become a record. */
typedef struct {
    size_t columns[QN_TABLE_MAX_READ];
    size_t elements[QN_TABLE_MAX_READ]; /* Of a vector, from 1; else 0. */
    size_t n_columns;
    size_t record_bytes;
    uint64_t most_rows; /* 0 leaves the limit to the host's memory. */
    /* Called on several threads at once. The reader adds the place to its error. */
    gboolean (*convert)(const void *user, const double *values, void *record, GError **error);
    const void *user;
    QnReview review; /* May be left empty. */
} QnRowReader;

typedef struct {
    void *data; /* Free with g_free, also after a failure. */
    size_t count;
    size_t capacity;
} QnRecords;

/* Appends every row, in order, on all cores. Call it once. Also fails with QN_ERROR_STOPPED and
 * QN_ERROR_NO_FIT. */
gboolean qn_table_read(QnTable *table, const QnRuntime *rt, const QnRowReader *reader,
                       QnRecords *records, GError **error);
