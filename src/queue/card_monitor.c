#include "queue/card_monitor.h"

#include <math.h>

#include "base/holding.h"
#include "device/sharing/ledger.h"

enum {
    REMEMBERED = 3,
};

struct QnGauge {
    const QnDeviceInfo *info;
    QnLedger *ledger;
    QnTelemetry *telemetry; /* These are the thread's. */
    QnSeat *seat;           /* It claims nothing. */
    uint64_t foreign[REMEMBERED];
    unsigned taken;

    GThread *thread;
    GMutex mutex;
    GCond changed;
    gboolean leaving, left;
    QnReading reading;
};

static QnReading take_reading(QnGauge *gauge)
{
    const QnCompany company = qn_seat_company(gauge->seat);
    gauge->foreign[gauge->taken++ % REMEMBERED] = company.foreign;
    QnReading reading = {qn_telemetry_memory(gauge->telemetry),
                         qn_telemetry_sensors(gauge->telemetry), company.capacity, company.foreign};
    for (unsigned i = 0; i < MIN(gauge->taken, REMEMBERED); i++)
        reading.foreign = MIN(reading.foreign, gauge->foreign[i]);
    return reading;
}

/* With the mutex held. FALSE if a second has passed without *flag being set. */
static gboolean await_flag(QnGauge *gauge, const gboolean *flag)
{
    const gint64 end_us = g_get_monotonic_time() + G_USEC_PER_SEC;
    while (!*flag && g_cond_wait_until(&gauge->changed, &gauge->mutex, end_us))
        continue;
    return *flag;
}

static void *keep_reading(void *data)
{
    QnGauge *gauge = data;
    QN_HOLD(&gauge->mutex);
    while (!await_flag(gauge, &gauge->leaving)) {
        g_mutex_unlock(&gauge->mutex);
        const QnReading reading = take_reading(gauge);
        g_mutex_lock(&gauge->mutex);
        gauge->reading = reading;
    }
    gauge->left = TRUE;
    g_cond_broadcast(&gauge->changed);
    return NULL;
}

QnGauge *qn_gauge_new(QnRuntime *rt, const QnDeviceInfo *info)
{
    QnGauge *gauge = g_new0(QnGauge, 1);
    gauge->info = info;
    gauge->ledger = qn_ledger_new(rt->ledger_dir, info->id);
    gauge->telemetry = qn_telemetry_new(info);
    gauge->seat = qn_seat_new(rt, info, gauge->telemetry, "a gauge");
    gauge->reading = take_reading(gauge);
    g_mutex_init(&gauge->mutex);
    g_cond_init(&gauge->changed);
    gauge->thread = g_thread_try_new("quern-gauge", keep_reading, gauge, NULL);
    return gauge;
}

void qn_gauge_free(QnGauge *gauge)
{
    g_mutex_lock(&gauge->mutex);
    gauge->leaving = TRUE;
    g_cond_broadcast(&gauge->changed);
    const gboolean stuck = gauge->thread && !await_flag(gauge, &gauge->left);
    g_mutex_unlock(&gauge->mutex);
    if (stuck)
        return;
    if (gauge->thread)
        g_thread_join(gauge->thread);
    g_cond_clear(&gauge->changed);
    g_mutex_clear(&gauge->mutex);
    qn_seat_free(gauge->seat);
    qn_telemetry_free(gauge->telemetry);
    qn_ledger_free(gauge->ledger);
    g_free(gauge);
}

QnReading qn_gauge_read(QnGauge *gauge)
{
    QN_HOLD(&gauge->mutex);
    return gauge->reading;
}

GArray *qn_gauge_claims(QnGauge *gauge)
{
    return qn_ledger_read(gauge->ledger, &(unsigned){0});
}

static json_t *sensor(double value)
{
    return isnan(value) ? json_null() : json_integer(lround(value));
}

json_t *qn_gauge_describe(QnGauge *gauge)
{
    const QnReading reading = qn_gauge_read(gauge);
    g_autoptr(GArray) claims = qn_gauge_claims(gauge);
    uint64_t granted = 0;
    for (guint i = 0; i < claims->len; i++)
        granted += g_array_index(claims, QnClaim, i).granted;
    return qn_json_pack(
        "{si so so sI sI sI sI so so so}", "index", (int)gauge->info->index, "name",
        qn_json_text(gauge->info->name), "id", qn_json_text(gauge->info->id), "vram_bytes",
        (json_int_t)reading.memory.total_bytes, "free_bytes", (json_int_t)reading.memory.free_bytes,
        "granted_bytes", (json_int_t)granted, "foreign_bytes", (json_int_t)reading.foreign,
        "load_percent", sensor(reading.sensors.load_percent), "power_w",
        sensor(reading.sensors.power_w), "temperature_c", sensor(reading.sensors.temperature_c));
}
