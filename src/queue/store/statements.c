/* statements.c: running SQL, and putting its failures into words. */
#include "base/files.h"
#include "queue/store/private.h"

static gboolean is_damaged(const QnStore *store, const char *sign, GError **error)
{
    return qn_fail(error, QN_ERROR_DAMAGED,
                   "%s is damaged (%s); move it away and add its jobs again, which go on from "
                   "their checkpoints",
                   store->path, sign);
}

gboolean qn_sql_fail(const QnStore *store, GError **error)
{
    const char *said = sqlite3_errmsg(store->db);
    switch (sqlite3_errcode(store->db)) {
    case SQLITE_BUSY:
        return qn_fail(error, QN_ERROR_BUSY,
                       "another program keeps %s locked; continue or end it if it is suspended",
                       store->path);
    case SQLITE_CORRUPT:
    case SQLITE_NOTADB:
    case SQLITE_ERROR:
        return is_damaged(store, said, error);
    case SQLITE_FULL:
        return qn_fail(error, QN_ERROR_WRITE,
                       "cannot write %s: the disk is full; free some disk space and run the same "
                       "command again",
                       store->path);
    default:
        return qn_fail(error, QN_ERROR_WRITE,
                       "cannot use %s: %s; check the folder's permissions and its free space",
                       store->path, said);
    }
}

gboolean qn_sql_execute(QnStore *store, const char *sql, GError **error)
{
    return sqlite3_exec(store->db, sql, NULL, NULL, NULL) == SQLITE_OK || qn_sql_fail(store, error);
}

sqlite3_stmt *qn_sql_prepare(QnStore *store, GError **error, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *sql = sqlite3_vmprintf(format, args);
    va_end(args);
    sqlite3_stmt *statement = NULL;
    if (sqlite3_prepare_v2(store->db, sql, -1, &statement, NULL) != SQLITE_OK)
        qn_sql_fail(store, error);
    sqlite3_free(sql);
    return statement;
}

gboolean qn_sql_change(QnStore *store, sqlite3_stmt *prepared, GError **error)
{
    g_autoptr(sqlite3_stmt) statement = prepared;
    if (statement && qn_file_injected(store->folder->rt, store->path))
        return qn_file_fail("write", store->path, error);
    return statement && (sqlite3_step(statement) == SQLITE_DONE || qn_sql_fail(store, error));
}

GPtrArray *qn_sql_collect(QnStore *store, sqlite3_stmt *prepared, void *(*read)(sqlite3_stmt *),
                          GDestroyNotify free_row, GError **error)
{
    g_autoptr(sqlite3_stmt) query = prepared;
    g_autoptr(GPtrArray) rows = g_ptr_array_new_with_free_func(free_row);
    int status = 0;
    while (query && (status = sqlite3_step(query)) == SQLITE_ROW) {
        void *row = read(query);
        if (!row) {
            is_damaged(store, "a value in a row is missing or wrong", error);
            return NULL;
        }
        g_ptr_array_add(rows, row);
    }
    return query && (status == SQLITE_DONE || qn_sql_fail(store, error)) ? g_steal_pointer(&rows)
                                                                         : NULL;
}

char *qn_sql_text(sqlite3_stmt *row, int column)
{
    return g_strdup((const char *)sqlite3_column_text(row, column));
}

gboolean qn_sql_number(QnStore *store, const char *sql, int64_t *number, GError **error)
{
    g_autoptr(sqlite3_stmt) query = qn_sql_prepare(store, error, sql);
    if (!query || (sqlite3_step(query) != SQLITE_ROW && !qn_sql_fail(store, error)))
        return FALSE;
    *number = sqlite3_column_int64(query, 0);
    return TRUE;
}

sqlite3_stmt *qn_sql_with_reals(sqlite3_stmt *statement, const double *reals, int count)
{
    for (int i = 0; statement && i < count; i++)
        sqlite3_bind_double(statement, i + 1, reals[i]);
    return statement;
}
