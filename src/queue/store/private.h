/* private.h: the store's connection, and what its files do for each other. */
#pragma once

#include <sqlite3.h>

#include "base/error.h"
#include "queue/store.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(sqlite3_stmt, sqlite3_finalize)

struct QnStore {
    const QnFolder *folder;
    char *path;
    sqlite3 *db;
    int64_t data_version;
};

/* Sets *error from the connection's last failure, and returns FALSE. */
gboolean qn_sql_fail(const QnStore *store, GError **error);

gboolean qn_sql_execute(QnStore *store, const char *sql, GError **error);

/* The format is that of sqlite3_mprintf, in which %Q takes any string or NULL, and %lld takes 64
 * bits. */
sqlite3_stmt *qn_sql_prepare(QnStore *store, GError **error, const char *format, ...);

/* Real numbers are bound and not printed, so that they keep every bit. The ?s of a statement stand
 * for `count` of them. */
sqlite3_stmt *qn_sql_with_reals(sqlite3_stmt *statement, const double *reals, int count);

/* Runs and frees a statement, which is NULL if qn_sql_prepare has failed. It counts as one write of
 * QUERN_INJECT=write:N. */
gboolean qn_sql_change(QnStore *store, sqlite3_stmt *prepared, GError **error);

/* Runs and frees a query, and returns what `read` makes of each row. `read` returns NULL for a row
 * that lacks a value: SQLite holds a column to NOT NULL only when it writes. */
GPtrArray *qn_sql_collect(QnStore *store, sqlite3_stmt *prepared, void *(*read)(sqlite3_stmt *),
                          GDestroyNotify free_row, GError **error);

char *qn_sql_text(sqlite3_stmt *row, int column); /* A copy, or NULL. */

gboolean qn_sql_number(QnStore *store, const char *sql, int64_t *number, GError **error);
