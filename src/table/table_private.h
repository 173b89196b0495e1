/* table_private.h: what table.c and the readers of each format share. */
#pragma once

#include "io/line_reader.h"
#include "table/table.h"

struct QnTable {
    char *path;
    GArray *columns;
    void *source; /* The state of the format's reader. */
    gboolean (*read)(QnTable *table, const QnRuntime *rt, const QnRowReader *reader,
                     QnRecords *records, GError **error);
    char *(*key)(const QnTable *table, const char *key); /* NULL unless the table is FITS. */
    void (*free_source)(void *source);
};

/* Fills in all of `table` but its path, and takes ownership of `lines`. */
gboolean qn_table_open_text(QnTable *table, QnLineReader *lines, GError **error);
/* Fills in all of `table` but its path. Goes to `extension`, or else to `preferred` if the file has
 * it, or else to the first table. Both names may be NULL. */
gboolean qn_table_open_fits(QnTable *table, QnLineReader *lines, const char *extension,
                            const char *preferred, GError **error);

/* Names a column for a message, as in "column 2 (dec)". */
char *qn_table_column_label(const QnTable *table, size_t column);

/* Refuses values that are not finite, and converts the rest. */
gboolean qn_table_convert(const QnTable *table, const QnRowReader *reader, const double *values,
                          void *record, GError **error);

/* Refuses a count of rows that is beyond the reader's limit or the host's memory. */
gboolean qn_table_may_hold(const QnTable *table, const QnRowReader *reader, uint64_t rows,
                           GError **error);

/* Shows the reader's review, if it has one, the records from `first`. */
gboolean qn_records_review(const QnRowReader *reader, const QnRecords *records, size_t first,
                           GError **error);

/* Makes room for `more` records after the present ones. */
gboolean qn_records_reserve(const QnTable *table, QnRecords *records, size_t more,
                            size_t record_bytes, GError **error);
