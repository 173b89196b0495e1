/* list.h: the candidates of a table, such as a search's, for `fold --candidates`. */
#pragma once

#include "workloads/radio/candidates.h"

typedef struct {
    GArray *candidates; /* QnCandidate, in the table's order. */
    GArray *dms;        /* Their DMs, rising, which their trials count. */
    int barycentric;    /* 0 or 1, or -1 if the table does not say. */
} QnList;

/* Takes the first `most` rows. Fails with QN_ERROR_INPUT, also if there are none. */
gboolean qn_list_read(const QnRuntime *rt, const char *path, uint32_t most, QnList *list,
                      GError **error);
void qn_list_clear(QnList *list);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(QnList, qn_list_clear)
