#include "device/opencl.h"
#include "device/telemetry.h"

QnDevice *qn_device_new(QnRuntime *rt, const QnDeviceInfo *info)
{
    QnDevice *device = g_new0(QnDevice, 1);
    device->rt = rt;
    device->info = info;
    device->telemetry = qn_telemetry_new(info);
    device->programs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return device;
}

void qn_device_reset(QnDevice *device)
{
    GHashTableIter iter;
    void *program = NULL;
    g_hash_table_iter_init(&iter, device->programs);
    while (g_hash_table_iter_next(&iter, NULL, &program))
        QN_CL_RELEASE(device, clReleaseProgram, program);
    g_hash_table_remove_all(device->programs);
    if (device->seat)
        qn_seat_set_used(device->seat, 0);
    QN_CL_RELEASE(device, clReleaseContext, device->context);
}

void qn_device_withdraw(QnDevice *device)
{
    qn_device_reset(device);
    g_clear_pointer(&device->seat, qn_seat_free);
}

void qn_device_free(QnDevice *device)
{
    if (!device)
        return;
    qn_device_withdraw(device);
    g_hash_table_unref(device->programs);
    if (!device->hung)
        qn_telemetry_free(device->telemetry);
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
    if (device->context)
        return TRUE;
    qn_device_claim_context(device);
    cl_device_id id = device->info->handle;
    cl_int status = 0;
    if (!QN_CL_NEW(device->rt, error, device->context, status, clCreateContext, NULL, 1, &id, NULL,
                   NULL))
        return FALSE;
    qn_device_measure_context(device);
    return TRUE;
}
