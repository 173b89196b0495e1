/* context_claim.c: a context takes memory beside any buffer, and has a claim of its own for that.
 */
#include <unistd.h>

#include "base/holding.h"
#include "device/opencl.h"

/* Until it can be measured. NVIDIA's is mostly stacks for every thread that the card can hold: 518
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
    shared->users += !device->is_user;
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
        qn_telemetry_process_memory(shared->telemetry, getpid(), &own) &&
        own > shared->buffer_bytes)
        shared->context_bytes = own - shared->buffer_bytes;
    qn_reservation_occupy(shared->reservation, qn_device_context_bytes(device));
}
