/* grant.h: how much device memory a phase may take. */
#pragma once

#include "task/host.h"
#include "task/workload.h"

/* A queue whose grant is between the plan's least and useful memory. Fails with QN_ERROR_NO_FIT,
 * giving both numbers, if the least is more than the host allows or the device has free. */
QnQueue *qn_grant_queue(QnDevice *device, const QnHost *host, const QnPlan *plan, GError **error);

/* All that the host allows and the device has free. */
gboolean qn_grant_room(QnDevice *device, const QnHost *host, uint64_t *bytes, GError **error);

/* Fails with QN_ERROR_NO_FIT if the machine has less memory than the plan needs. */
gboolean qn_grant_host_memory(const QnPlan *plan, GError **error);
