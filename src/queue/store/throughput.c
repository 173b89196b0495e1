/* throughput.c: the table of throughput records. */
#include "queue/store/private.h"

static void record_free(QnThroughputRecord *record)
{
    g_free(record->app);
    g_free(record->device_id);
    g_free(record->driver);
    g_free(record);
}

gboolean qn_store_save_throughput(QnStore *store, const QnThroughputRecord *record, GError **error)
{
    g_autoptr(json_t) rates = json_array();
    for (unsigned i = 0; i < record->tuner.measured; i++)
        json_array_append_new(rates, json_real(record->tuner.rates[i]));
    g_autofree char *text = qn_json_line(rates);
    sqlite3_stmt *replace = qn_sql_prepare(
        store, error, "REPLACE INTO lessons VALUES (%Q, %d, %Q, %Q, %lld, %lld, ?, %Q)",
        record->app, record->size_class, record->device_id, record->driver, record->device,
        record->measured_at, text);
    return qn_sql_change(store, qn_sql_with_reals(replace, &record->tuner.seconds_per_work, 1),
                         error);
}

static void *read_record(sqlite3_stmt *row)
{
    QnThroughputRecord *record = g_new(QnThroughputRecord, 1);
    *record = (QnThroughputRecord){
        .app = qn_sql_text(row, 0),
        .size_class = sqlite3_column_int(row, 1),
        .device_id = qn_sql_text(row, 2),
        .driver = qn_sql_text(row, 3),
        .device = sqlite3_column_int64(row, 4),
        .measured_at = sqlite3_column_int64(row, 5),
        .tuner.seconds_per_work = sqlite3_column_double(row, 6),
    };
    g_autoptr(json_t) rates = json_loads((const char *)sqlite3_column_text(row, 7), 0, NULL);
    QnTuner *tuner = &record->tuner;
    for (size_t i = 0; i < QN_MAX_TUNED && json_number_value(json_array_get(rates, i)) > 0; i++)
        tuner->rates[tuner->measured++] = json_number_value(json_array_get(rates, i));
    if (!record->app || !record->device_id || !record->driver)
        g_clear_pointer(&record, record_free);
    return record;
}

GPtrArray *qn_store_throughput(QnStore *store, GError **error)
{
    static const char sql[] = "SELECT * FROM lessons ORDER BY app, size_class, device";
    return qn_sql_collect(store, qn_sql_prepare(store, error, sql), read_record,
                          (GDestroyNotify)record_free, error);
}
