/* grant.h: a task's share of its device's memory, from asking for it to giving it back. */
#pragma once

#include "task/run_options.h"
#include "task/workload.h"

typedef struct QnGrant QnGrant;

/* The grant holds nothing yet, but its age counts from now. Borrows `device` and `run_options`. */
QnGrant *qn_grant_new(QnDevice *device, const QnRunOptions *run_options, const char *job);
/* Free the grant's stream first. */
void qn_grant_free(QnGrant *grant);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnGrant, qn_grant_free)

/* Takes between the plan's least and its useful memory. It waits until the least is free, and logs
 * why; the device has no context meanwhile. Fails with QN_ERROR_NO_FIT if the least can never be
 * free, and with QN_ERROR_STOPPED. */
gboolean qn_grant_take(QnGrant *grant, const QnPlan *plan, GError **error);
/* Calls qn_grant_take, and returns a stream that is limited to the grant. */
QnStream *qn_grant_stream(QnGrant *grant, const QnPlan *plan, gboolean profile, GError **error);

/* Call it often while the stream works. TRUE if the task should save and get a new stream. */
gboolean qn_grant_review(QnGrant *grant);

QnReservation *qn_grant_reservation(const QnGrant *grant);

/* A wait for room in the ledger, by a task or by `quern cap`. */
typedef struct {
    QnRuntime *rt;
    const char *job;
    double start_s, told_s;
    QnShareState told; /* QN_SHARE_READY while nothing has been logged. */
} QnMemoryWait;

QnMemoryWait qn_memory_wait_begin(QnRuntime *rt, const char *job);
/* Logs the reason if it is news, and sleeps until the next try. Fails with QN_ERROR_STOPPED. */
gboolean qn_memory_wait_pause(QnMemoryWait *memory_wait, QnShareState state, const char *reason,
                              GError **error);
