#include "queue/card_monitor.h"

#include <math.h>

#include "base/parallel.h"
#include "device/sharing/ledger.h"

enum {
    REMEMBERED = 3,
};

struct QnCardMonitor {
    const QnDeviceInfo *info;
    QnLedger *ledger;

    /* Only the thread uses these four. */
    QnTelemetry *telemetry;
    QnReservation *reservation; /* It claims nothing. */
    uint64_t foreign[REMEMBERED];
    unsigned taken;

    GThread *thread;
    GAsyncQueue *stop, *stopped; /* Each carries one signal: to the thread, and back from it. */
    GMutex mutex;                /* Guards `reading`. */
    QnReading reading;
};

static QnReading take_reading(QnCardMonitor *monitor)
{
    const QnCardUsage card_usage = qn_reservation_card_usage(monitor->reservation);
    monitor->foreign[monitor->taken++ % REMEMBERED] = card_usage.foreign;
    QnReading reading = {qn_telemetry_memory(monitor->telemetry),
                         qn_telemetry_sensors(monitor->telemetry), card_usage.capacity,
                         card_usage.foreign};
    for (unsigned i = 0; i < MIN(monitor->taken, REMEMBERED); i++)
        reading.foreign = MIN(reading.foreign, monitor->foreign[i]);
    return reading;
}

static void *keep_reading(void *data)
{
    QnCardMonitor *monitor = data;
    while (!g_async_queue_timeout_pop(monitor->stop, G_USEC_PER_SEC)) {
        const QnReading reading = take_reading(monitor);
        QN_HOLD(&monitor->mutex);
        monitor->reading = reading;
    }
    g_async_queue_push(monitor->stopped, monitor);
    return NULL;
}

QnCardMonitor *qn_card_monitor_new(QnRuntime *rt, const QnDeviceInfo *info)
{
    QnCardMonitor *monitor = g_new0(QnCardMonitor, 1);
    monitor->info = info;
    monitor->ledger = qn_ledger_new(rt->ledger_dir, info->id);
    monitor->telemetry = qn_telemetry_new(info);
    monitor->reservation = qn_reservation_new(rt, info, monitor->telemetry, "a gauge");
    monitor->reading = take_reading(monitor);
    g_mutex_init(&monitor->mutex);
    monitor->stop = g_async_queue_new();
    monitor->stopped = g_async_queue_new();
    monitor->thread = qn_thread_start("quern-monitor", keep_reading, monitor);
    return monitor;
}

void qn_card_monitor_free(QnCardMonitor *monitor)
{
    g_async_queue_push(monitor->stop, monitor);
    if (monitor->thread && !g_async_queue_timeout_pop(monitor->stopped, G_USEC_PER_SEC))
        return;
    g_clear_pointer(&monitor->thread, g_thread_join);
    g_async_queue_unref(monitor->stop);
    g_async_queue_unref(monitor->stopped);
    g_mutex_clear(&monitor->mutex);
    qn_reservation_free(monitor->reservation);
    qn_telemetry_free(monitor->telemetry);
    qn_ledger_free(monitor->ledger);
    g_free(monitor);
}

QnReading qn_card_monitor_read(QnCardMonitor *monitor)
{
    QN_HOLD(&monitor->mutex);
    return monitor->reading;
}

GArray *qn_card_monitor_claims(QnCardMonitor *monitor)
{
    return qn_ledger_read(monitor->ledger, &(unsigned){0});
}

static json_t *sensor(double value)
{
    return isnan(value) ? json_null() : json_integer(lround(value));
}

json_t *qn_card_monitor_describe(QnCardMonitor *monitor)
{
    const QnReading reading = qn_card_monitor_read(monitor);
    g_autoptr(GArray) claims = qn_card_monitor_claims(monitor);
    uint64_t granted = 0;
    for (guint i = 0; i < claims->len; i++)
        granted += g_array_index(claims, QnClaim, i).granted;
    return qn_json_pack(
        "{si so so sI sI sI sI so so so}", "index", (int)monitor->info->index, "name",
        qn_json_text(monitor->info->name), "id", qn_json_text(monitor->info->id), "vram_bytes",
        (json_int_t)reading.memory.total_bytes, "free_bytes", (json_int_t)reading.memory.free_bytes,
        "granted_bytes", (json_int_t)granted, "foreign_bytes", (json_int_t)reading.foreign,
        "load_percent", sensor(reading.sensors.load_percent), "power_w",
        sensor(reading.sensors.power_w), "temperature_c", sensor(reading.sensors.temperature_c));
}
