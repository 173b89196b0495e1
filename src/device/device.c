#include "base/parallel.h"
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

/* NVIDIA's context is mostly stacks for every thread that the card can hold: 518
 * MiB on the 132 units of an H100. The figure for other cards is a guess. */
uint64_t qn_context_estimate(const QnDeviceInfo *info)
{
    if (info->type == QN_DEVICE_CPU)
        return 0;
    return info->vendor == QN_VENDOR_NVIDIA
               ? (100 << 20) + info->compute_units * (UINT64_C(7) << 19)
               : 128 << 20;
}

static QnReservation *new_reservation(const QnDevice *device, const char *name)
{
    return qn_reservation_new(device->rt, device->info, device->shared->telemetry, name);
}

QnReservation *qn_device_reservation_new(QnDevice *device, const char *name)
{
    QN_HOLD_RECURSIVE(&device->shared->mutex);
    QnReservation *context = device->shared->reservation;
    if (context) {
        qn_reservation_set_ticket(context, qn_ticket_now());
        qn_reservation_set_used(context, qn_reservation_claim(context)->used);
    }
    return new_reservation(device, name);
}

uint64_t qn_device_context_bytes(const QnDevice *device)
{
    QN_HOLD_RECURSIVE(&device->shared->mutex);
    const uint64_t measured = device->shared->context_bytes;
    return measured ? measured : qn_context_estimate(device->info);
}

gboolean qn_device_has_context_claim(const QnDevice *device)
{
    QN_HOLD_RECURSIVE(&device->shared->mutex);
    return device->shared->reservation != NULL;
}

void qn_device_claim_context(QnDevice *device)
{
    QN_HOLD_RECURSIVE(&device->shared->mutex);
    QnContext *shared = device->shared;
    if (!device->is_user)
        shared->users++;
    device->is_user = TRUE;
    const uint64_t bytes = qn_device_context_bytes(device);
    if (shared->reservation || bytes == 0)
        return;
    shared->reservation = new_reservation(shared->owner, QN_CONTEXT_CLAIM);
    qn_reservation_hold(shared->reservation, bytes, bytes, bytes);
}

void qn_device_start_early(QnDevice *device)
{
    QN_HOLD_RECURSIVE(&device->shared->mutex);
    QnContext *shared = device->shared;
    const uint64_t bytes = qn_device_context_bytes(device);
    if (bytes > 0 && !shared->reservation) {
        g_autoptr(QnReservation) reservation = new_reservation(shared->owner, QN_CONTEXT_CLAIM);
        const QnAnswer answer = qn_reservation_ask(reservation, bytes, bytes);
        g_free(answer.reason);
        if (answer.state != QN_SHARE_READY)
            return;
        shared->reservation = g_steal_pointer(&reservation);
    }
    qn_device_connect(device, NULL);
}

void qn_device_begin_change(QnDevice *device, int64_t bytes)
{
    QN_HOLD_RECURSIVE(&device->shared->mutex);
    device->shared->buffers_changing++;
    device->shared->buffer_bytes += (uint64_t)bytes;
}

void qn_device_end_change(QnDevice *device)
{
    QN_HOLD_RECURSIVE(&device->shared->mutex);
    device->shared->buffers_changing--;
}

void qn_device_measure_context(QnDevice *device)
{
    QN_HOLD_RECURSIVE(&device->shared->mutex);
    QnContext *shared = device->shared;
    if (!shared->reservation)
        return;
    uint64_t own = 0;
    if (!shared->buffers_changing &&
        qn_telemetry_process_memory(shared->telemetry, qn_process_id(), &own) &&
        own > shared->buffer_bytes)
        shared->context_bytes = own - shared->buffer_bytes;
    qn_reservation_occupy(shared->reservation, qn_device_context_bytes(device));
}

QnDevice *qn_device_share(QnDevice *device, QnRuntime *rt)
{
    const QnDevice handle = {.rt = rt, .info = device->info, .shared = device->shared};
    return g_memdup2(&handle, sizeof handle);
}

/* Stops using the context, unless the handle has hung. TRUE if the context has no user left. */
static gboolean leave(QnDevice *device)
{
    if (device->is_user && !device->hung)
        device->shared->users--;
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
    qn_pinned_release(device);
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

void qn_device_free(QnDevice *device)
{
    if (!device)
        return;
    QnContext *shared = device->shared;
    if (shared->owner == device) {
        qn_device_reset(device);
        qn_reservation_free(shared->reservation);
        if (shared->users == 0)
            qn_telemetry_free(shared->telemetry);
        g_hash_table_unref(shared->programs);
        g_mutex_clear(&shared->building);
        g_cond_clear(&shared->built);
        g_rec_mutex_clear(&shared->mutex);
        g_free(shared);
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
    if (!QN_CL_NEW(device->rt, error, shared->context, clCreateContext, NULL, 1, &id, NULL, NULL))
        return FALSE;
    qn_device_measure_context(device);
    return TRUE;
}
