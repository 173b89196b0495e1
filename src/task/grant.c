#include "task/grant.h"

#include <unistd.h>

#include "base/error.h"
#include "base/units.h"

gboolean qn_grant_room(QnDevice *device, const QnHost *host, uint64_t *bytes, GError **error)
{
    if (!qn_device_room(device, bytes, error))
        return FALSE;
    *bytes = MIN(*bytes, host->max_vram ? host->max_vram : UINT64_MAX);
    return TRUE;
}

QnQueue *qn_grant_queue(QnDevice *device, const QnHost *host, const QnPlan *plan, GError **error)
{
    uint64_t room = 0;
    if (!qn_grant_room(device, host, &room, error))
        return NULL;
    const QnFigure least = qn_format_size(plan->least_vram);
    if (room >= plan->least_vram) {
        const QnQueueOptions options = {
            .grant_bytes = MIN(room, plan->useful_vram),
            .slice_s = host->slice_s,
            .timeout_s = host->stall_timeout_s,
        };
        return qn_queue_new(device, &options, error);
    }
    if (host->max_vram && room == host->max_vram)
        qn_error_set(error, QN_ERROR_NO_FIT,
                     "the job needs %s of device memory, and %s allows %s; raise that limit",
                     least.text, host->max_vram_name, qn_format_size(room).text);
    else
        qn_error_set(error, QN_ERROR_NO_FIT,
                     "the job needs %s of device memory, and %s has %s free; close other programs "
                     "that use it, or choose another with --device",
                     least.text, qn_device_info(device)->name, qn_format_size(room).text);
    return NULL;
}

gboolean qn_grant_host_memory(const QnPlan *plan, GError **error)
{
    const uint64_t installed = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    if (plan->host_bytes > installed)
        return qn_fail(error, QN_ERROR_NO_FIT, "the job needs %s of host memory, and there is %s",
                       qn_format_size(plan->host_bytes).text, qn_format_size(installed).text);
    return TRUE;
}
