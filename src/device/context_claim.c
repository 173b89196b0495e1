/* context_claim.c: a context takes memory beside any buffer, and has a claim of its own for that.
 */
#include "device/opencl.h"

/* Until it can be measured. NVIDIA's is mostly stacks for every thread that the card can hold: 518
 * MiB on the 132 units of an H100. The figure for other cards is a guess. */
static uint64_t estimate(const QnDeviceInfo *info)
{
    if (info->type == QN_DEVICE_CPU)
        return 0;
    return info->vendor == QN_VENDOR_NVIDIA
               ? (100 << 20) + info->compute_units * (UINT64_C(7) << 19)
               : 128 << 20;
}

static QnSeat *new_seat(QnDevice *device, const char *name)
{
    return qn_seat_new(device->rt, device->info, device->telemetry, name);
}

QnSeat *qn_device_seat_new(QnDevice *device, const char *name)
{
    if (device->seat) {
        qn_seat_renew(device->seat);
        qn_seat_set_used(device->seat, qn_seat_claim(device->seat)->used);
    }
    return new_seat(device, name);
}

uint64_t qn_device_context_bytes(const QnDevice *device)
{
    return device->context_bytes ? device->context_bytes : estimate(device->info);
}

gboolean qn_device_has_context_claim(const QnDevice *device)
{
    return device->seat != NULL;
}

void qn_device_claim_context(QnDevice *device)
{
    const uint64_t bytes = qn_device_context_bytes(device);
    if (device->seat || bytes == 0)
        return;
    device->seat = new_seat(device, QN_CONTEXT_CLAIM);
    qn_seat_hold(device->seat, bytes, bytes, bytes);
}

void qn_device_start_early(QnDevice *device)
{
    const uint64_t bytes = qn_device_context_bytes(device);
    if (bytes > 0 && !device->seat) {
        g_autoptr(QnSeat) seat = new_seat(device, QN_CONTEXT_CLAIM);
        const QnAnswer answer = qn_seat_ask(seat, bytes, bytes);
        g_free(answer.reason);
        if (answer.state != QN_SHARE_READY)
            return;
        device->seat = g_steal_pointer(&seat);
    }
    qn_device_connect(device, NULL);
}

void qn_device_measure_context(QnDevice *device)
{
    if (!device->seat)
        return;
    uint64_t own = 0;
    if (qn_telemetry_own_memory(device->telemetry, &own) && own > device->buffer_bytes)
        device->context_bytes = own - device->buffer_bytes;
    const uint64_t bytes = qn_device_context_bytes(device);
    qn_seat_hold(device->seat, bytes, bytes, bytes);
    qn_seat_set_used(device->seat, bytes);
}
