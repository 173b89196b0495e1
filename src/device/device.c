#include "base/holding.h"
#include "device/opencl.h"
#include "device/sharing/telemetry.h"

QnDevice *qn_device_new(QnRuntime *rt, const QnDeviceInfo *info)
{
    QnDevice *device = g_new(QnDevice, 1);
    QnContext *shared = g_new0(QnContext, 1);
    *device = (QnDevice){.rt = rt, .info = info, .shared = shared};
    shared->owner = device;
    shared->telemetry = qn_telemetry_new(info);
    shared->programs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_mutex_init(&shared->building);
    g_cond_init(&shared->built);
    g_rec_mutex_init(&shared->mutex);
    return device;
}

QnDevice *qn_device_share(QnDevice *device, QnRuntime *rt)
{
    const QnDevice handle = {.rt = rt, .info = device->info, .shared = device->shared};
    return g_memdup2(&handle, sizeof handle);
}

/* Work that has hung is never done with the context. TRUE if no one uses it now. */
static gboolean leave(QnDevice *device)
{
    device->shared->users -= device->is_user && !device->hung;
    device->is_user = FALSE;
    return device->shared->users == 0;
}

void qn_device_reset(QnDevice *device)
{
    QnContext *shared = device->shared;
    QN_HOLD_RECURSIVE(&shared->mutex);
    if (!leave(device))
        return;
    GHashTableIter iter;
    void *program = NULL;
    g_hash_table_iter_init(&iter, shared->programs);
    while (g_hash_table_iter_next(&iter, NULL, &program))
        QN_CL_RELEASE(device, clReleaseProgram, program);
    g_hash_table_remove_all(shared->programs);
    if (shared->reservation)
        qn_reservation_set_used(shared->reservation, 0);
    QN_CL_RELEASE(device, clReleaseContext, shared->context);
}

void qn_device_withdraw(QnDevice *device)
{
    QnContext *shared = device->shared;
    QN_HOLD_RECURSIVE(&shared->mutex);
    qn_device_reset(device);
    if (shared->users == 0)
        g_clear_pointer(&shared->reservation, qn_reservation_free);
}

static void context_free(QnContext *shared)
{
    qn_reservation_free(shared->reservation);
    if (shared->users == 0)
        qn_telemetry_free(shared->telemetry);
    g_hash_table_unref(shared->programs);
    g_mutex_clear(&shared->building);
    g_cond_clear(&shared->built);
    g_rec_mutex_clear(&shared->mutex);
    g_free(shared);
}

void qn_device_free(QnDevice *device)
{
    if (!device)
        return;
    QnContext *shared = device->shared;
    if (shared->owner == device) {
        qn_device_reset(device);
        context_free(shared);
    } else {
        QN_HOLD_RECURSIVE(&shared->mutex);
        leave(device);
    }
    g_free(device);
}

const QnDeviceInfo *qn_device_info(const QnDevice *device)
{
    return device->info;
}

QnRuntime *qn_device_runtime(const QnDevice *device)
{
    return device->rt;
}

gboolean qn_device_is_hung(const QnDevice *device)
{
    return device->hung;
}

gboolean qn_device_connect(QnDevice *device, GError **error)
{
    if (device->hung)
        return qn_fail(error, QN_ERROR_HUNG, "%s has stopped answering", device->info->name);
    QnContext *shared = device->shared;
    QN_HOLD_RECURSIVE(&shared->mutex);
    qn_device_claim_context(device);
    if (shared->context)
        return TRUE;
    cl_device_id id = device->info->handle;
    cl_int status = 0;
    if (!QN_CL_NEW(device->rt, error, shared->context, status, clCreateContext, NULL, 1, &id, NULL,
                   NULL))
        return FALSE;
    qn_device_measure_context(device);
    return TRUE;
}
