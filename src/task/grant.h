/* grant.h: a task's share of its device's memory, from asking for it to giving it back. */
#pragma once

#include "task/run_options.h"
#include "task/workload.h"

typedef struct QnGrant QnGrant;

/* Holds nothing yet, but its age counts from now. Borrows `device` and `run_options`. */
QnGrant *qn_grant_new(QnDevice *device, const QnRunOptions *run_options, const char *job);
/* Free its stream first. */
void qn_grant_free(QnGrant *grant);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnGrant, qn_grant_free)

/* A stream with between the plan's least and useful memory. It waits, and says for what, until the
 * least is to be had; the device has no context meanwhile. Fails with QN_ERROR_NO_FIT, giving both
 * numbers, if it never can be, and with QN_ERROR_STOPPED. */
QnStream *qn_grant_stream(QnGrant *grant, const QnPlan *plan, gboolean profile, GError **error);
/* The same without the stream. */
gboolean qn_grant_take(QnGrant *grant, const QnPlan *plan, GError **error);

/* Call it often while the stream works. TRUE if the task should save, close, and get a new stream.
 */
gboolean qn_grant_review(QnGrant *grant);

const QnReservation *qn_grant_reservation(const QnGrant *grant);

/* A wait for the ledger, for whatever claims memory. */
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

/* Fails with QN_ERROR_NO_FIT if the machine has less memory than the plan needs. */
gboolean qn_grant_host_memory(const QnPlan *plan, GError **error);
