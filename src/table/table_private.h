/* table_private.h: what table.c and the readers of each format share. */
#pragma once

#include "io/line_reader.h"
#include "table/table.h"

struct QnTable {
    char *path;
    GArray *columns;
    void *source; /* The format's own. */
    gboolean (*read)(QnTable *table, const QnRuntime *rt, const QnRowReader *reader,
                     QnRecords *records, GError **error);
    char *(*key)(const QnTable *table, const char *key); /* NULL but for FITS. */
    void (*free_source)(void *source);
};

/* These fill in all but the path. The first takes `lines`. The second goes to `extension`, or else
 * to `preferred` if the file has it, or else to the first table; either may be NULL. */
gboolean qn_table_open_text(QnTable *table, QnLineReader *lines, GError **error);
gboolean qn_table_open_fits(QnTable *table, QnLineReader *lines, const char *extension,
                            const char *preferred, GError **error);

/* "column 2 (dec)". */
char *qn_table_column_label(const QnTable *table, size_t column);

/* Refuses values that are not finite, and converts the rest. */
gboolean qn_table_convert(const QnTable *table, const QnRowReader *reader, const double *values,
                          void *record, GError **error);

/* Refuses so many rows if they are beyond the reader's limit or the host's memory. */
gboolean qn_table_may_hold(const QnTable *table, const QnRowReader *reader, uint64_t rows,
                           GError **error);

/* Shows the reader's review, if it has one, the records from `first`. */
gboolean qn_records_review(const QnRowReader *reader, const QnRecords *records, size_t first,
                           GError **error);

/* Makes room for `more` records after those there. */
gboolean qn_records_reserve(const QnTable *table, QnRecords *records, size_t more,
                            size_t record_bytes, GError **error);
