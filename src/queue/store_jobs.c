/* store_jobs.c: the store's table of jobs. */
#include <inttypes.h>

#include "base/error.h"
#include "queue/store_private.h"

typedef enum {
    TEXT,
    INTEGER,
    REAL,
    KIND,
    STATE,
} Type;

typedef struct {
    const char *name;
    size_t offset;
    Type type;
} Column;

#define COLUMN(member, type)                                                                       \
    {                                                                                              \
        G_STRINGIFY(member), offsetof(QnEntry, member), type                                       \
    }

static const Column COLUMNS[] = {
    COLUMN(id, INTEGER),        COLUMN(token, TEXT),     COLUMN(kind, KIND),
    COLUMN(app, TEXT),          COLUMN(command, TEXT),   COLUMN(program, TEXT),
    COLUMN(directory, TEXT),    COLUMN(wanted, TEXT),    COLUMN(gpus, REAL),
    COLUMN(cpus, REAL),         COLUMN(silence_s, REAL), COLUMN(work, REAL),
    COLUMN(size, INTEGER),      COLUMN(task, TEXT),      COLUMN(vram, INTEGER),
    COLUMN(ram, INTEGER),       COLUMN(state, STATE),    COLUMN(run, TEXT),
    COLUMN(device, INTEGER),    COLUMN(reason, TEXT),    COLUMN(restarts, INTEGER),
    COLUMN(rollbacks, INTEGER), COLUMN(seconds, REAL),
};

#define SET_STANDING                                                                               \
    "UPDATE jobs SET task = :task, vram = :vram, ram = :ram, state = :state, run = :run, "         \
    "device = :device, reason = :reason, restarts = :restarts, rollbacks = :rollbacks, "           \
    "seconds = :seconds"

/* The columns from `first` on, each with the prefix. */
static char *column_list(size_t first, const char *prefix)
{
    GString *list = g_string_new(NULL);
    for (size_t i = first; i < G_N_ELEMENTS(COLUMNS); i++)
        g_string_append_printf(list, "%s%s%s", i > first ? ", " : "", prefix, COLUMNS[i].name);
    return g_string_free(list, FALSE);
}

static void bind_text(sqlite3_stmt *statement, const char *parameter, const char *text)
{
    sqlite3_bind_text(statement, sqlite3_bind_parameter_index(statement, parameter), text, -1,
                      SQLITE_STATIC);
}

/* With each :member that it names bound to the entry's. */
static sqlite3_stmt *prepare_for(QnStore *store, const char *sql, const QnEntry *entry,
                                 GError **error)
{
    sqlite3_stmt *statement = qn_store_prepare(store, sql, error);
    for (size_t i = 0; statement && i < G_N_ELEMENTS(COLUMNS); i++) {
        g_autofree char *parameter = g_strconcat(":", COLUMNS[i].name, NULL);
        const int index = sqlite3_bind_parameter_index(statement, parameter);
        const void *member = (const char *)entry + COLUMNS[i].offset;
        if (index == 0)
            continue;
        if (COLUMNS[i].type == INTEGER)
            sqlite3_bind_int64(statement, index, *(const int64_t *)member);
        else if (COLUMNS[i].type == REAL)
            sqlite3_bind_double(statement, index, *(const double *)member);
        else if (COLUMNS[i].type == TEXT)
            bind_text(statement, parameter, *(char *const *)member);
        else
            bind_text(statement, parameter,
                      COLUMNS[i].type == KIND ? qn_job_kinds[entry->kind]
                                              : qn_job_states[entry->state]);
    }
    return statement;
}

/* The last of the names stands in for any other. */
static int read_name(sqlite3_stmt *statement, int column, const char *const *names)
{
    int value = 0;
    while (names[value + 1] &&
           g_strcmp0(names[value], (const char *)sqlite3_column_text(statement, column)) != 0)
        value++;
    return value;
}

/* The ids at either end stand for none and for all. Its token and task name files, and a task needs
 * a card. */
static gboolean is_sound(const QnEntry *entry)
{
    const gboolean has_share = entry->gpus == QN_NOT_SET || (entry->gpus > 0 && entry->gpus <= 1);
    return entry->id > 0 && entry->id < G_MAXINT64 && entry->token && entry->app &&
           entry->command && !strchr(entry->token, '/') &&
           !(entry->task && strchr(entry->task, '/')) &&
           (has_share || entry->kind == QN_KIND_PROGRAM);
}

static void *read_entry(sqlite3_stmt *statement)
{
    g_autoptr(QnEntry) entry = g_new0(QnEntry, 1);
    for (int i = 0; i < (int)G_N_ELEMENTS(COLUMNS); i++) {
        void *member = (char *)entry + COLUMNS[i].offset;
        if (COLUMNS[i].type == INTEGER)
            *(int64_t *)member = sqlite3_column_int64(statement, i);
        else if (COLUMNS[i].type == REAL)
            *(double *)member = sqlite3_column_double(statement, i);
        else if (COLUMNS[i].type == TEXT)
            *(char **)member = qn_store_text(statement, i);
        else if (COLUMNS[i].type == KIND)
            entry->kind = (QnJobKind)read_name(statement, i, qn_job_kinds);
        else
            entry->state = (QnJobState)read_name(statement, i, qn_job_states);
    }
    return is_sound(entry) ? g_steal_pointer(&entry) : NULL;
}

static gboolean change(QnStore *store, const char *sql, const QnEntry *entry, GError **error)
{
    g_autoptr(sqlite3_stmt) statement = prepare_for(store, sql, entry, error);
    return statement && qn_store_change(store, statement, error);
}

gboolean qn_store_add(QnStore *store, QnEntry *entry, GError **error)
{
    g_free(entry->token);
    entry->token = g_strdup_printf("%08x%08x", g_random_int(), g_random_int());
    g_autofree char *names = column_list(1, "");
    g_autofree char *values = column_list(1, ":");
    g_autofree char *sql = g_strdup_printf("INSERT INTO jobs (%s) VALUES (%s)", names, values);
    if (!change(store, sql, entry, error))
        return FALSE;
    entry->id = sqlite3_last_insert_rowid(store->db);
    return TRUE;
}

gboolean qn_store_remove(QnStore *store, int64_t id, GError **error)
{
    return change(store, "DELETE FROM jobs WHERE id = :id", &(QnEntry){.id = id}, error);
}

gboolean qn_store_update(QnStore *store, const QnEntry *entry, QnJobState from, gboolean *saved,
                         GError **error)
{
    g_autoptr(sqlite3_stmt) statement =
        prepare_for(store, SET_STANDING " WHERE id = :id AND state = :from", entry, error);
    if (statement)
        bind_text(statement, ":from", qn_job_states[from]);
    const gboolean ok = statement && qn_store_change(store, statement, error);
    if (saved)
        *saved = ok && sqlite3_changes(store->db) > 0;
    return ok;
}

gboolean qn_store_reword(QnStore *store, const QnEntry *entry, GError **error)
{
    return change(store, "UPDATE jobs SET command = :command WHERE id = :id", entry, error);
}

gboolean qn_store_finish(QnStore *store, const QnEntry *entry, const json_t *result, GError **error)
{
    g_assert(entry->state == QN_JOB_DONE);
    g_autofree char *text = result ? qn_json_line(result) : NULL;
    g_autoptr(sqlite3_stmt) statement =
        prepare_for(store, SET_STANDING ", result = :result WHERE id = :id", entry, error);
    if (statement)
        bind_text(statement, ":result", text);
    return statement && qn_store_change(store, statement, error);
}

static GPtrArray *select_where(QnStore *store, const char *condition, const QnEntry *like,
                               GError **error)
{
    g_autofree char *names = column_list(0, "");
    g_autofree char *sql =
        g_strdup_printf("SELECT %s FROM jobs WHERE %s ORDER BY id", names, condition);
    g_autoptr(sqlite3_stmt) statement = prepare_for(store, sql, like, error);
    g_autoptr(GPtrArray) entries = g_ptr_array_new_with_free_func((GDestroyNotify)qn_entry_free);
    return statement && qn_store_collect(store, statement, read_entry, entries, error)
               ? g_steal_pointer(&entries)
               : NULL;
}

GPtrArray *qn_store_list(QnStore *store, QnListing which, GError **error)
{
    static const char *const conditions[] = {"TRUE", "state IN ('waiting', 'running')",
                                             "kind = 'line' AND state != 'done'",
                                             "TRUE GROUP BY app"};
    return select_where(store, conditions[which], &(QnEntry){0}, error);
}

static QnEntry *select_one(QnStore *store, const char *condition, const QnEntry *like,
                           GError **error)
{
    g_autoptr(GPtrArray) entries = select_where(store, condition, like, error);
    if (entries && entries->len == 0)
        qn_error_set(error, QN_ERROR_MISSING,
                     "there is no job %" PRId64 " in %s; `quern status` lists the jobs", like->id,
                     store->path);
    return entries && entries->len ? g_ptr_array_steal_index(entries, 0) : NULL;
}

QnEntry *qn_store_get(QnStore *store, int64_t id, GError **error)
{
    return select_one(store, "id = :id", &(QnEntry){.id = id}, error);
}

QnEntry *qn_store_get_by_token(QnStore *store, const char *token, GError **error)
{
    return select_one(store, "token = :token", &(QnEntry){.token = (char *)token}, error);
}

json_t *qn_store_result(QnStore *store, int64_t id)
{
    g_autoptr(sqlite3_stmt) statement =
        prepare_for(store, "SELECT result FROM jobs WHERE id = :id", &(QnEntry){.id = id}, NULL);
    g_autofree char *text =
        statement && sqlite3_step(statement) == SQLITE_ROW ? qn_store_text(statement, 0) : NULL;
    return text ? json_loads(text, 0, NULL) : NULL;
}
