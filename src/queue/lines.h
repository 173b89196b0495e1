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
    const char *notice; /* Its job's, if the line is new or reworded. */
    GError *refusal;
} QnLine;

/* A QnLine for each QnWorkLine. It takes the QnEntry that stand for them out of `entries`, which
 * are those of QN_LIST_LINES, and leaves NULL in their places. */
GArray *qn_lines_match(const GArray *work, GPtrArray *entries, const QnArgs *args);

/* The same for the store's entries, which it brings into agreement with the file. */
GArray *qn_lines_sync(const QnFolder *folder, const GArray *work, QnStore *store,
                      const QnArgs *args, GError **error);
