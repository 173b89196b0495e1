/* store_lessons.c: the store's table of what has been measured. */
#include "queue/store_private.h"

static void lesson_free(QnLesson *lesson)
{
    g_free(lesson->app);
    g_free(lesson->device_id);
    g_free(lesson->driver);
    g_free(lesson);
}

gboolean qn_store_save_lesson(QnStore *store, const QnLesson *lesson, GError **error)
{
    g_autoptr(json_t) rates = json_array();
    for (unsigned i = 0; i < lesson->tuner.measured; i++)
        json_array_append_new(rates, json_real(lesson->tuner.rates[i]));
    g_autofree char *text = qn_json_line(rates);
    g_autoptr(sqlite3_stmt) statement =
        qn_store_prepare(store, "REPLACE INTO lessons VALUES (?, ?, ?, ?, ?, ?, ?, ?)", error);
    if (!statement)
        return FALSE;
    sqlite3_bind_text(statement, 1, lesson->app, -1, SQLITE_STATIC);
    sqlite3_bind_int(statement, 2, lesson->size_class);
    sqlite3_bind_text(statement, 3, lesson->device_id, -1, SQLITE_STATIC);
    sqlite3_bind_text(statement, 4, lesson->driver, -1, SQLITE_STATIC);
    sqlite3_bind_int64(statement, 5, lesson->device);
    sqlite3_bind_int64(statement, 6, lesson->measured_at);
    sqlite3_bind_double(statement, 7, lesson->tuner.seconds_per_work);
    sqlite3_bind_text(statement, 8, text, -1, SQLITE_STATIC);
    return qn_store_change(store, statement, error);
}

static void *read_lesson(sqlite3_stmt *statement)
{
    QnLesson *lesson = g_new(QnLesson, 1);
    *lesson = (QnLesson){
        .app = qn_store_text(statement, 0),
        .size_class = sqlite3_column_int(statement, 1),
        .device_id = qn_store_text(statement, 2),
        .driver = qn_store_text(statement, 3),
        .device = sqlite3_column_int64(statement, 4),
        .measured_at = sqlite3_column_int64(statement, 5),
        .tuner.seconds_per_work = sqlite3_column_double(statement, 6),
    };
    g_autoptr(json_t) rates = json_loads((const char *)sqlite3_column_text(statement, 7), 0, NULL);
    QnTuner *tuner = &lesson->tuner;
    for (size_t i = 0; i < QN_MAX_TUNED && json_number_value(json_array_get(rates, i)) > 0; i++)
        tuner->rates[tuner->measured++] = json_number_value(json_array_get(rates, i));
    if (!lesson->app || !lesson->device_id || !lesson->driver)
        g_clear_pointer(&lesson, lesson_free);
    return lesson;
}

GPtrArray *qn_store_lessons(QnStore *store, GError **error)
{
    g_autoptr(sqlite3_stmt) statement =
        qn_store_prepare(store, "SELECT * FROM lessons ORDER BY app, size_class, device", error);
    g_autoptr(GPtrArray) lessons = g_ptr_array_new_with_free_func((GDestroyNotify)lesson_free);
    return statement && qn_store_collect(store, statement, read_lesson, lessons, error)
               ? g_steal_pointer(&lessons)
               : NULL;
}
