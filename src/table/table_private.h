/* table_private.h: what table.c and the readers of each format share. */
#pragma once

#include "io/line_reader.h"
#include "table/npy.h"

struct QnTable {
    char *path;
    GArray *columns;
    void *source; /* The state of the format's reader. */
    gboolean (*read)(QnTable *table, const QnRuntime *rt, const QnRowReader *reader,
                     QnRecords *records, GError **error);
    char *(*key)(const QnTable *table, const char *key); /* NULL if the format has no header. */
    void (*free_source)(void *source);                   /* NULL if the source is borrowed. */
    gboolean is_in_memory; /* A fetch cannot fail, and several threads may fetch at once. */
};

/* Fills in all of `table` but its path, and takes ownership of `lines`. */
gboolean qn_table_open_text(QnTable *table, QnLineReader *lines, GError **error);
/* Fills in all of `table` but its path. Goes to `extension`, or else to `preferred` if the file has
 * it, or else to the first table. Both names may be NULL. */
gboolean qn_table_open_fits(QnTable *table, QnLineReader *lines, const char *extension,
                            const char *preferred, GError **error);

/* Fills in all of `table` but its path. */
gboolean qn_table_open_npy(QnTable *table, QnLineReader *lines, GError **error);

typedef enum {
    QN_ROW_KEPT,
    QN_ROW_LEFT_OUT,
    QN_ROW_UNDECIDED, /* It is left out, as the condition needs a value that is missing. */
} QnRowFate;

/* Applies the reader's condition, if it has one. A missing value is NaN. */
gboolean qn_table_test(const QnRowReader *reader, const double *values, QnRowFate *fate,
                       GError **error);

/* Makes the record of a row that is kept, and refuses values that are not finite. */
gboolean qn_table_convert(const QnTable *table, const QnRowReader *reader, const double *values,
                          const uint64_t *words, void *record, GError **error);

static inline gboolean qn_reader_takes_word(const QnRowReader *reader, size_t index)
{
    return index + reader->n_words >= reader->n_columns;
}

/* The rows that have been read, kept or not. */
static inline size_t qn_records_rows(const QnRecords *records)
{
    return records->count + records->left_out;
}

enum {
    QN_BATCH_ROWS = 1 << 17,
};

typedef union {
    double number;
    uint64_t word;
} QnValue;

/* Fetches some rows of each of the reader's columns. Column i goes to values + i * QN_BATCH_ROWS.
 */
typedef gboolean (*QnFetch)(const QnTable *table, const QnRowReader *reader, size_t first,
                            size_t rows, QnValue *values, GError **error);

/* Decodes the reader's column `index` in some rows, which lie `stride` bytes apart from `at`. */
void qn_table_decode(const QnNpyField *field, const QnRowReader *reader, size_t index,
                     const char *at, ptrdiff_t stride, size_t rows, QnValue *out);

/* Does the work of qn_table_read for a binary table of so many rows. */
gboolean qn_table_read_batches(const QnTable *table, const QnRuntime *rt, const QnRowReader *reader,
                               uint64_t rows, QnFetch fetch, QnRecords *records, GError **error);

/* Refuses a count of rows that is beyond the reader's limit or the host's memory. */
gboolean qn_table_may_hold(const QnTable *table, const QnRowReader *reader, uint64_t rows,
                           GError **error);

/* Shows the reader's review, if it has one, the records from `first`. */
gboolean qn_records_review(const QnRowReader *reader, const QnRecords *records, size_t first,
                           GError **error);

/* Makes room for `more` records after the present ones. */
gboolean qn_records_reserve(const QnTable *table, QnRecords *records, size_t more,
                            size_t record_bytes, GError **error);
