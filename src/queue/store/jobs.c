/* jobs.c: the tables of jobs and of their prerequisites, and whether the queue is paused. */
#include <inttypes.h>

#include "queue/store/private.h"

#define JOB_COLUMNS                                                                                \
    "id, token, kind, app, command, program, directory, wanted, gpus, cpus, silence_s, work, "     \
    "size, task, vram, ram, state, run, device, reason, restarts, rollbacks, seconds, "            \
    "priority, paused, has_environment"

gboolean qn_store_add(QnStore *store, QnEntry *entry, GError **error)
{
    g_free(entry->token);
    entry->token = g_strdup_printf("%08x%08x", g_random_int(), g_random_int());
    sqlite3_stmt *insert = qn_sql_prepare(
        store, error,
        "INSERT INTO jobs (" JOB_COLUMNS ") VALUES (NULL, %Q, %Q, %Q, %Q, %Q, %Q, %Q, ?, ?, ?, ?, "
        "%lld, %Q, %lld, %lld, %Q, %Q, %lld, %Q, %lld, %lld, ?, %d, %d, %d)",
        entry->token, qn_job_kinds[entry->kind], entry->app, entry->command, entry->program,
        entry->directory, entry->wanted, entry->size, entry->task, entry->vram, entry->ram,
        qn_job_states[entry->state], entry->run, entry->device, entry->reason, entry->restarts,
        entry->rollbacks, entry->priority, entry->is_paused, entry->has_environment);
    const double reals[] = {entry->gpus, entry->cpus, entry->silence_s, entry->work,
                            entry->seconds};
    if (!qn_sql_change(store, qn_sql_with_reals(insert, reals, G_N_ELEMENTS(reals)), error))
        return FALSE;
    entry->id = sqlite3_last_insert_rowid(store->db);
    return TRUE;
}

gboolean qn_store_add_prerequisite(QnStore *store, int64_t id, int64_t prerequisite, GError **error)
{
    static const char sql[] = "INSERT OR IGNORE INTO prerequisites VALUES (%lld, %lld)";
    return qn_sql_change(store, qn_sql_prepare(store, error, sql, id, prerequisite), error);
}

/* A prerequisite that is not done stays on record, so that its dependants do not start. */
gboolean qn_store_remove(QnStore *store, int64_t id, GError **error)
{
    static const char release_dependants[] =
        "DELETE FROM prerequisites WHERE prerequisite IN "
        "(SELECT id FROM jobs WHERE id = %lld AND state = 'done')";
    static const char *const steps[] = {
        release_dependants, "DELETE FROM prerequisites WHERE job = %lld",
        "DELETE FROM outputs WHERE job = %lld", "DELETE FROM jobs WHERE id = %lld"};
    gboolean ok = TRUE;
    for (size_t i = 0; ok && i < G_N_ELEMENTS(steps); i++)
        ok = qn_sql_change(store, qn_sql_prepare(store, error, steps[i], id), error);
    return ok;
}

gboolean qn_store_steer(QnStore *store, const QnEntry *entry, GError **error)
{
    static const char sql[] = "UPDATE jobs SET priority = %d, paused = %d WHERE id = %lld";
    return qn_sql_change(
        store, qn_sql_prepare(store, error, sql, entry->priority, entry->is_paused, entry->id),
        error);
}

gboolean qn_store_pause(QnStore *store, gboolean is_paused, GError **error)
{
    return qn_sql_change(
        store, qn_sql_prepare(store, error, "UPDATE queue SET paused = %d", is_paused), error);
}

gboolean qn_store_is_paused(QnStore *store, gboolean *is_paused, GError **error)
{
    int64_t count = 0;
    const gboolean ok =
        qn_sql_number(store, "SELECT count(*) FROM queue WHERE paused", &count, error);
    *is_paused = ok ? count > 0 : *is_paused;
    return ok;
}

/* Saves how the job stands. The state `from` is NULL for any, and a NULL `result` keeps the stored
 * result. */
static gboolean save_job(QnStore *store, const QnEntry *entry, const char *from, const char *result,
                         GError **error)
{
    sqlite3_stmt *update = qn_sql_prepare(
        store, error,
        "UPDATE jobs SET task = %Q, vram = %lld, ram = %lld, state = %Q, run = %Q, "
        "device = %lld, reason = %Q, restarts = %lld, rollbacks = %lld, seconds = ?, "
        "result = ifnull(%Q, result) WHERE id = %lld AND state IS ifnull(%Q, state)",
        entry->task, entry->vram, entry->ram, qn_job_states[entry->state], entry->run,
        entry->device, entry->reason, entry->restarts, entry->rollbacks, result, entry->id, from);
    return qn_sql_change(store, qn_sql_with_reals(update, &entry->seconds, 1), error);
}

gboolean qn_store_update(QnStore *store, const QnEntry *entry, QnJobState from, gboolean *saved,
                         GError **error)
{
    const gboolean ok = save_job(store, entry, qn_job_states[from], NULL, error);
    if (saved)
        *saved = ok && sqlite3_changes(store->db) > 0;
    return ok;
}

gboolean qn_store_finish(QnStore *store, const QnEntry *entry, const json_t *result, GError **error)
{
    g_assert(entry->state == QN_JOB_DONE);
    g_autofree char *text = result ? qn_json_line(result) : NULL;
    return save_job(store, entry, NULL, text, error);
}

gboolean qn_store_reword(QnStore *store, const QnEntry *entry, GError **error)
{
    static const char sql[] = "UPDATE jobs SET command = %Q WHERE id = %lld";
    return qn_sql_change(store, qn_sql_prepare(store, error, sql, entry->command, entry->id),
                         error);
}

/* The last of the names stands in for any unknown name. */
static int read_name(sqlite3_stmt *row, int column, const char *const *names)
{
    int value = 0;
    while (names[value + 1] &&
           g_strcmp0(names[value], (const char *)sqlite3_column_text(row, column)) != 0)
        value++;
    return value;
}

/* The ids 0 and G_MAXINT64 stand for no job and for all jobs. The token and the task's name are
 * parts of paths, and a task needs a card. */
static gboolean is_sound(const QnEntry *entry)
{
    const gboolean has_share = entry->gpus == QN_NOT_SET || (entry->gpus > 0 && entry->gpus <= 1);
    return entry->id > 0 && entry->id < G_MAXINT64 && entry->token && entry->app &&
           entry->command && entry->state != QN_JOB_PAUSED && !strchr(entry->token, '/') &&
           !(entry->task && strchr(entry->task, '/')) &&
           (has_share || entry->kind == QN_KIND_PROGRAM);
}

/* The row has the JOB_COLUMNS. */
static void *read_entry(sqlite3_stmt *row)
{
    g_autoptr(QnEntry) entry = g_new(QnEntry, 1);
    *entry = (QnEntry){
        .id = sqlite3_column_int64(row, 0),
        .token = qn_sql_text(row, 1),
        .kind = (QnJobKind)read_name(row, 2, qn_job_kinds),
        .app = qn_sql_text(row, 3),
        .command = qn_sql_text(row, 4),
        .program = qn_sql_text(row, 5),
        .directory = qn_sql_text(row, 6),
        .wanted = qn_sql_text(row, 7),
        .gpus = sqlite3_column_double(row, 8),
        .cpus = sqlite3_column_double(row, 9),
        .silence_s = sqlite3_column_double(row, 10),
        .work = sqlite3_column_double(row, 11),
        .size = sqlite3_column_int64(row, 12),
        .task = qn_sql_text(row, 13),
        .vram = sqlite3_column_int64(row, 14),
        .ram = sqlite3_column_int64(row, 15),
        .state = (QnJobState)read_name(row, 16, qn_job_states),
        .run = qn_sql_text(row, 17),
        .device = sqlite3_column_int64(row, 18),
        .reason = qn_sql_text(row, 19),
        .restarts = sqlite3_column_int64(row, 20),
        .rollbacks = sqlite3_column_int64(row, 21),
        .seconds = sqlite3_column_double(row, 22),
        .priority = sqlite3_column_int(row, 23),
        .is_paused = sqlite3_column_int(row, 24) != 0,
        .has_environment = sqlite3_column_int(row, 25) != 0,
    };
    return is_sound(entry) ? g_steal_pointer(&entry) : NULL;
}

typedef struct {
    int64_t job;
    QnPrerequisite prerequisite;
} Link;

static void *read_link(sqlite3_stmt *row)
{
    Link link = {sqlite3_column_int64(row, 0),
                 qn_prerequisite_of(sqlite3_column_int64(row, 1),
                                    (QnJobState)read_name(row, 2, qn_job_states))};
    if (sqlite3_column_type(row, 2) == SQLITE_NULL)
        link.prerequisite.state = QN_AWAITED_GONE;
    return g_memdup2(&link, sizeof link);
}

/* `query` gives the JOB_COLUMNS in the order of the ids. A job is stored together with its
 * prerequisites, so they cannot be missed if they are read after it. */
static GPtrArray *collect_entries(QnStore *store, sqlite3_stmt *query, GError **error)
{
    static const char sql[] =
        "SELECT job, prerequisite, state FROM prerequisites LEFT JOIN jobs ON id = prerequisite "
        "WHERE job BETWEEN %lld AND %lld AND state IS NOT 'done' ORDER BY job, prerequisite";
    g_autoptr(GPtrArray) entries =
        qn_sql_collect(store, query, read_entry, (GDestroyNotify)qn_entry_free, error);
    if (!entries || entries->len == 0)
        return g_steal_pointer(&entries);
    QnEntry **entry = (QnEntry **)entries->pdata;
    QnEntry **last = entry + entries->len - 1;
    g_autoptr(GPtrArray) links =
        qn_sql_collect(store, qn_sql_prepare(store, error, sql, (*entry)->id, (*last)->id),
                       read_link, g_free, error);
    for (guint i = 0; links && i < links->len; i++) {
        const Link *link = links->pdata[i];
        while (entry < last && (*entry)->id < link->job)
            entry++;
        if ((*entry)->id != link->job)
            continue;
        if (!(*entry)->after)
            (*entry)->after = g_array_new(FALSE, FALSE, sizeof(QnPrerequisite));
        g_array_append_val((*entry)->after, link->prerequisite);
    }
    return links ? g_steal_pointer(&entries) : NULL;
}

GPtrArray *qn_store_list(QnStore *store, QnListing which, GError **error)
{
    static const char *const conditions[] = {"TRUE", "state IN ('waiting', 'running')",
                                             "kind = 'line' AND state != 'done'",
                                             "TRUE GROUP BY app"};
    sqlite3_stmt *query = qn_sql_prepare(
        store, error, "SELECT " JOB_COLUMNS " FROM jobs WHERE %s ORDER BY id", conditions[which]);
    return collect_entries(store, query, error);
}

QnEntry *qn_store_get(QnStore *store, int64_t id, const char *token, GError **error)
{
    sqlite3_stmt *query = qn_sql_prepare(
        store, error, "SELECT " JOB_COLUMNS " FROM jobs WHERE id = %lld OR token = %Q", id, token);
    g_autoptr(GPtrArray) entries = collect_entries(store, query, error);
    if (entries && entries->len == 0)
        qn_error_set(error, QN_ERROR_MISSING,
                     "there is no job %" PRId64 " in %s; `quern status` lists the jobs", id,
                     store->path);
    return entries && entries->len ? g_ptr_array_steal_index(entries, 0) : NULL;
}

json_t *qn_store_result(QnStore *store, int64_t id)
{
    g_autoptr(sqlite3_stmt) query =
        qn_sql_prepare(store, NULL, "SELECT result FROM jobs WHERE id = %lld", id);
    g_autofree char *text =
        query && sqlite3_step(query) == SQLITE_ROW ? qn_sql_text(query, 0) : NULL;
    return text ? json_loads(text, 0, NULL) : NULL;
}
