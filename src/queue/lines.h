/* lines.h: the lines of the work file as jobs of the queue. The file stays the master: its users
 * and AutoPrimeNet may add, rewrite, reorder or remove a line at any time. */
#pragma once

#include "queue/store.h"
#include "run/workfile.h"

typedef struct {
    QnLinePlace place;
    char *text;
    QnEntry *entry; /* NULL if the line is refused. Its id is 0 until it is stored. */
    gboolean reworded;
    const char *notice; /* The job's notice, if the line is new or reworded. */
    GError *refusal;
} QnLine;

/* Returns a QnLine for each QnWorkLine. It takes each line's QnEntry out of `entries`, which come
 * from QN_LIST_LINES, and leaves NULL in its place. */
GArray *qn_lines_match(const GArray *work, GPtrArray *entries, const QnArgs *args);

/* Matches the lines with the store's entries, and brings the store into agreement with the file. */
GArray *qn_lines_sync(const QnFolder *folder, const GArray *work, QnStore *store,
                      const QnArgs *args, GError **error);
