/* steering.h: what an operator does to a queue's jobs. Each call is one transaction of the store,
 * which a run heeds within a moment. */
#pragma once

#include "queue/store.h"

typedef enum {
    QN_STEER_CANCEL,
    QN_STEER_RETRY,
    QN_STEER_PAUSE,
    QN_STEER_RESUME,
    QN_STEER_REORDER,
    QN_STEER_CLEAR,
} QnSteeringKind;

typedef struct {
    QnSteeringKind kind;
    /* With no ids, a pause or a resumption is the whole queue's, and a clearing takes the jobs that
     * are done. */
    const int64_t *ids;
    size_t n_ids;
    int priority;        /* For QN_STEER_REORDER. */
    gboolean clears_all; /* A clearing with no ids takes the failed and cancelled jobs too. */
} QnSteering;

/* Changes all of the jobs, or none. Returns the QnEntry of each, as it now stands. */
GPtrArray *qn_steer(const QnFolder *folder, const QnSteering *steering, GError **error);
