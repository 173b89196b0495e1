/* grant.h: a task's share of its device's memory, from asking for it to giving it back. */
#pragma once

#include "task/host.h"
#include "task/workload.h"

typedef struct QnGrant QnGrant;

/* Holds nothing yet, but its age counts from now. Borrows `device` and `host`. */
QnGrant *qn_grant_new(QnDevice *device, const QnHost *host, const char *job);
/* Free its queue first. */
void qn_grant_free(QnGrant *grant);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnGrant, qn_grant_free)

/* Sets *bytes to between the plan's least and useful memory. It waits, and says for what, until the
 * least is to be had; the device then has no context. Fails with QN_ERROR_NO_FIT, giving both
 * numbers, if it never can be, and with QN_ERROR_STOPPED. */
gboolean qn_grant_take(QnGrant *grant, const QnPlan *plan, uint64_t *bytes, GError **error);

/* Call it often while `queue` works. TRUE if the task should save, close, and take its grant
 * afresh. */
gboolean qn_grant_review(QnGrant *grant, const QnQueue *queue);

/* Call it before freeing the buffers. */
void qn_grant_vacate(QnGrant *grant);

/* Fails with QN_ERROR_NO_FIT if the machine has less memory than the plan needs. */
gboolean qn_grant_host_memory(const QnPlan *plan, GError **error);
