/* store_throughput.c: the store's table of what has been measured. */
#include "queue/store_private.h"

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
    g_autoptr(sqlite3_stmt) statement =
        qn_store_prepare(store, "REPLACE INTO lessons VALUES (?, ?, ?, ?, ?, ?, ?, ?)", error);
    if (!statement)
        return FALSE;
    sqlite3_bind_text(statement, 1, record->app, -1, SQLITE_STATIC);
    sqlite3_bind_int(statement, 2, record->size_class);
    sqlite3_bind_text(statement, 3, record->device_id, -1, SQLITE_STATIC);
    sqlite3_bind_text(statement, 4, record->driver, -1, SQLITE_STATIC);
    sqlite3_bind_int64(statement, 5, record->device);
    sqlite3_bind_int64(statement, 6, record->measured_at);
    sqlite3_bind_double(statement, 7, record->tuner.seconds_per_work);
    sqlite3_bind_text(statement, 8, text, -1, SQLITE_STATIC);
    return qn_store_change(store, statement, error);
}

static void *read_record(sqlite3_stmt *statement)
{
    QnThroughputRecord *record = g_new(QnThroughputRecord, 1);
    *record = (QnThroughputRecord){
        .app = qn_store_text(statement, 0),
        .size_class = sqlite3_column_int(statement, 1),
        .device_id = qn_store_text(statement, 2),
        .driver = qn_store_text(statement, 3),
        .device = sqlite3_column_int64(statement, 4),
        .measured_at = sqlite3_column_int64(statement, 5),
        .tuner.seconds_per_work = sqlite3_column_double(statement, 6),
    };
    g_autoptr(json_t) rates = json_loads((const char *)sqlite3_column_text(statement, 7), 0, NULL);
    QnTuner *tuner = &record->tuner;
    for (size_t i = 0; i < QN_MAX_TUNED && json_number_value(json_array_get(rates, i)) > 0; i++)
        tuner->rates[tuner->measured++] = json_number_value(json_array_get(rates, i));
    if (!record->app || !record->device_id || !record->driver)
        g_clear_pointer(&record, record_free);
    return record;
}

GPtrArray *qn_store_throughput(QnStore *store, GError **error)
{
    g_autoptr(sqlite3_stmt) statement =
        qn_store_prepare(store, "SELECT * FROM lessons ORDER BY app, size_class, device", error);
    g_autoptr(GPtrArray) throughput = g_ptr_array_new_with_free_func((GDestroyNotify)record_free);
    return statement && qn_store_collect(store, statement, read_record, throughput, error)
               ? g_steal_pointer(&throughput)
               : NULL;
}
