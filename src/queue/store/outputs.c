/* outputs.c: the table of the files that jobs will write. */
#include "queue/store/private.h"

#define OPEN_WRITERS                                                                               \
    "SELECT other.path || ' is the output of job ' || other.job FROM outputs AS other "            \
    "JOIN jobs ON jobs.id = other.job WHERE jobs.state IN ('waiting', 'running') AND "

static void *read_writer(sqlite3_stmt *row)
{
    return qn_sql_text(row, 0);
}

static gboolean finds_no_writer(QnStore *store, sqlite3_stmt *query, GError **error)
{
    g_autoptr(GPtrArray) writers = qn_sql_collect(store, query, read_writer, g_free, error);
    if (writers && writers->len > 0)
        return qn_fail(error, QN_ERROR_INPUT,
                       "%s, which is not done yet; choose another name, or cancel that job",
                       (const char *)writers->pdata[0]);
    return writers != NULL;
}

gboolean qn_store_check_outputs(QnStore *store, const GPtrArray *outputs, const char *task,
                                int64_t own_id, GError **error)
{
    static const char sql[] =
        OPEN_WRITERS "other.path = %Q AND other.task IS NOT %Q AND other.job != %lld";
    gboolean ok = TRUE;
    for (guint i = 0; ok && i < outputs->len; i++)
        ok = finds_no_writer(
            store, qn_sql_prepare(store, error, sql, outputs->pdata[i], task, own_id), error);
    return ok;
}

gboolean qn_store_check_outputs_of(QnStore *store, int64_t id, GError **error)
{
    static const char sql[] = OPEN_WRITERS
        "other.job != %lld AND other.path IN (SELECT path FROM outputs WHERE job = %lld)";
    return finds_no_writer(store, qn_sql_prepare(store, error, sql, id, id), error);
}

gboolean qn_store_add_outputs(QnStore *store, int64_t id, const GPtrArray *outputs,
                              const char *task, GError **error)
{
    static const char sql[] = "INSERT OR IGNORE INTO outputs VALUES (%Q, %lld, %Q)";
    if (outputs->len == 0)
        return TRUE;
    gboolean ok = TRUE;
    for (guint i = 0; ok && i < outputs->len; i++)
        ok = qn_sql_change(store, qn_sql_prepare(store, error, sql, outputs->pdata[i], id, task),
                           error);
    return ok && qn_store_check_outputs_of(store, id, error);
}
