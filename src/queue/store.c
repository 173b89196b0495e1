/* The store keeps SQLite's rollback journal. A write-ahead log would not work on a network file
 * system, and could not even be read on a full disk. */
#include "queue/store.h"

#include <inttypes.h>
#include <sqlite3.h>

#include "base/error.h"
#include "base/files.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(sqlite3_stmt, sqlite3_finalize)

#define APPLICATION_ID 1903522414 /* "qurn" */
#define VERSION 1

static const double PATIENCE_S = 30;

static const char SCHEMA[] =
    "CREATE TABLE jobs (id INTEGER PRIMARY KEY AUTOINCREMENT, token TEXT NOT NULL UNIQUE,"
    "  kind TEXT NOT NULL, app TEXT NOT NULL, command TEXT NOT NULL, program TEXT,"
    "  directory TEXT, wanted TEXT, gpus REAL NOT NULL, cpus REAL NOT NULL,"
    "  silence_s REAL NOT NULL, work REAL NOT NULL, size INTEGER NOT NULL, task TEXT,"
    "  vram INTEGER NOT NULL, ram INTEGER NOT NULL, state TEXT NOT NULL, run TEXT,"
    "  device INTEGER NOT NULL, reason TEXT, restarts INTEGER NOT NULL,"
    "  rollbacks INTEGER NOT NULL, seconds REAL NOT NULL, result TEXT) STRICT;"
    "CREATE TABLE lessons (app TEXT NOT NULL, size_class INTEGER NOT NULL,"
    "  device_id TEXT NOT NULL, driver TEXT NOT NULL, device INTEGER NOT NULL,"
    "  measured_at INTEGER NOT NULL, seconds_per_work REAL NOT NULL, rates TEXT NOT NULL,"
    "  PRIMARY KEY (app, size_class, device_id)) STRICT;"
    "PRAGMA application_id = " G_STRINGIFY(APPLICATION_ID) ";"
                                                           "PRAGMA user_version = " G_STRINGIFY(
                                                               VERSION);

/* The first job that has an output makes this table. */
static const char OUTPUTS_TABLE[] =
    "CREATE TABLE IF NOT EXISTS outputs (path TEXT NOT NULL, job INTEGER NOT NULL, task TEXT,"
    "  PRIMARY KEY (path, job)) STRICT";

struct QnStore {
    const QnFolder *folder;
    char *path;
    sqlite3 *db;
    int64_t data_version;
};

/* Statements */

static gboolean is_damaged(const QnStore *store, const char *sign, GError **error)
{
    return qn_fail(error, QN_ERROR_DAMAGED,
                   "%s is damaged (%s); move it away and add its jobs again, which go on from "
                   "their checkpoints",
                   store->path, sign);
}

static gboolean fail(const QnStore *store, GError **error)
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

static gboolean execute(QnStore *store, const char *sql, GError **error)
{
    return sqlite3_exec(store->db, sql, NULL, NULL, NULL) == SQLITE_OK || fail(store, error);
}

/* The format is that of sqlite3_mprintf, in which %Q takes any string or NULL, and %lld takes 64
 * bits. */
static sqlite3_stmt *prepare(QnStore *store, GError **error, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *sql = sqlite3_vmprintf(format, args);
    va_end(args);
    sqlite3_stmt *statement = NULL;
    if (sqlite3_prepare_v2(store->db, sql, -1, &statement, NULL) != SQLITE_OK)
        fail(store, error);
    sqlite3_free(sql);
    return statement;
}

/* Runs and frees a statement, which is NULL if `prepare` has failed. It counts as one write of
 * QUERN_INJECT=write:N. */
static gboolean change(QnStore *store, sqlite3_stmt *prepared, GError **error)
{
    g_autoptr(sqlite3_stmt) statement = prepared;
    if (statement && qn_file_injected(store->folder->rt, store->path))
        return qn_file_fail("write", store->path, error);
    return statement && (sqlite3_step(statement) == SQLITE_DONE || fail(store, error));
}

/* Runs and frees a query, and returns what `read` makes of each row. `read` returns NULL for a row
 * that lacks a value: SQLite holds a column to NOT NULL only when it writes. */
static GPtrArray *collect(QnStore *store, sqlite3_stmt *prepared, void *(*read)(sqlite3_stmt *),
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
    return query && (status == SQLITE_DONE || fail(store, error)) ? g_steal_pointer(&rows) : NULL;
}

static char *copy_text(sqlite3_stmt *row, int column)
{
    return g_strdup((const char *)sqlite3_column_text(row, column));
}

static gboolean ask_number(QnStore *store, const char *sql, int64_t *number, GError **error)
{
    g_autoptr(sqlite3_stmt) query = prepare(store, error, sql);
    if (!query || (sqlite3_step(query) != SQLITE_ROW && !fail(store, error)))
        return FALSE;
    *number = sqlite3_column_int64(query, 0);
    return TRUE;
}

/* The file */

/* *version is 0 for an empty file. */
static gboolean read_version(QnStore *store, int64_t *version, GError **error)
{
    int64_t tables = 0;
    int64_t application = 0;
    if (!ask_number(store, "SELECT count(*) FROM sqlite_schema", &tables, error) ||
        !ask_number(store, "PRAGMA application_id", &application, error) ||
        !ask_number(store, "PRAGMA user_version", version, error))
        return FALSE;
    if (tables > 0 && application != APPLICATION_ID)
        return qn_fail(error, QN_ERROR_DAMAGED,
                       "%s is another program's database; choose another folder with --dir",
                       store->path);
    if (*version > VERSION)
        return qn_fail(error, QN_ERROR_UNSUPPORTED,
                       "cannot use %s: a later quern wrote it; use that one", store->path);
    return TRUE;
}

static gboolean create_tables(QnStore *store, GError **error)
{
    int64_t version = 0;
    return qn_store_begin(store, error) &&
           qn_store_end(store,
                        read_version(store, &version, error) &&
                            (version > 0 || execute(store, SCHEMA, error)),
                        error);
}

static gboolean connect_file(QnStore *store, gboolean create, GError **error)
{
    int64_t version = 0;
    /* SQLite itself would let only the owner write to it, whatever the umask. */
    QnFd made = create ? qn_file_open(store->path, QN_OPEN_WRITE | QN_OPEN_NEW) : -1;
    qn_fd_close(&made);
    if (create || g_file_test(store->path, G_FILE_TEST_EXISTS)) {
        /* SQLite would take a folder named "file:..." for a URI. */
        g_autofree char *absolute = g_canonicalize_filename(store->path, NULL);
        const char *path = g_str_has_prefix(store->path, "file:") ? absolute : store->path;
        const int flags =
            SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX | (create ? SQLITE_OPEN_CREATE : 0);
        if (sqlite3_open_v2(path, &store->db, flags, NULL) != SQLITE_OK)
            return fail(store, error);
        qn_store_set_patience(store, PATIENCE_S);
        /* A receipt is removed once its job is stored as done, so a commit must outlast a power
         * cut. */
        if (!execute(store, "PRAGMA synchronous = EXTRA", error) ||
            !read_version(store, &version, error))
            return FALSE;
    }
    if (version == 0 && !create)
        return qn_fail(error, QN_ERROR_MISSING,
                       "there is no queue in the folder '%s'; --dir names another",
                       store->folder->path);
    return version > 0 || create_tables(store, error);
}

QnStore *qn_store_open(const QnFolder *folder, gboolean create, GError **error)
{
    g_autoptr(QnStore) store = g_new0(QnStore, 1);
    store->folder = folder;
    store->path = qn_folder_file(folder, QN_STORE_FILE);
    return connect_file(store, create, error) ? g_steal_pointer(&store) : NULL;
}

void qn_store_free(QnStore *store)
{
    if (!store)
        return;
    sqlite3_close(store->db);
    g_free(store->path);
    g_free(store);
}

void qn_store_set_patience(QnStore *store, double seconds)
{
    sqlite3_busy_timeout(store->db, (int)(seconds * 1000));
}

gboolean qn_store_is_in_place(QnStore *store, GError **error)
{
    int moved = 0;
    sqlite3_file_control(store->db, "main", SQLITE_FCNTL_HAS_MOVED, &moved);
    return !moved ||
           qn_fail(error, QN_ERROR_WRITE,
                   "%s has been moved or deleted; the work is saved, so start `quern run` again",
                   store->path);
}

gboolean qn_store_has_changed(QnStore *store)
{
    const int64_t before = store->data_version;
    ask_number(store, "PRAGMA data_version", &store->data_version, NULL);
    return store->data_version != before;
}

int64_t qn_store_own_changes(QnStore *store)
{
    return sqlite3_total_changes(store->db);
}

gboolean qn_store_begin(QnStore *store, GError **error)
{
    return execute(store, "BEGIN IMMEDIATE", error);
}

gboolean qn_store_end(QnStore *store, gboolean ok, GError **error)
{
    if (ok && execute(store, "COMMIT", error))
        return TRUE;
    execute(store, "ROLLBACK", NULL);
    return FALSE;
}

/* The table of jobs */

#define JOB_COLUMNS                                                                                \
    "id, token, kind, app, command, program, directory, wanted, gpus, cpus, silence_s, work, "     \
    "size, task, vram, ram, state, run, device, reason, restarts, rollbacks, seconds"

/* Real numbers are bound and not printed, so that they keep every bit. The ?s of a statement stand
 * for `count` of them. */
static sqlite3_stmt *with_reals(sqlite3_stmt *statement, const double *reals, int count)
{
    for (int i = 0; statement && i < count; i++)
        sqlite3_bind_double(statement, i + 1, reals[i]);
    return statement;
}

gboolean qn_store_add(QnStore *store, QnEntry *entry, GError **error)
{
    g_free(entry->token);
    entry->token = g_strdup_printf("%08x%08x", g_random_int(), g_random_int());
    sqlite3_stmt *insert = prepare(
        store, error,
        "INSERT INTO jobs (" JOB_COLUMNS ") VALUES (NULL, %Q, %Q, %Q, %Q, %Q, %Q, %Q, ?, ?, ?, ?, "
        "%lld, %Q, %lld, %lld, %Q, %Q, %lld, %Q, %lld, %lld, ?)",
        entry->token, qn_job_kinds[entry->kind], entry->app, entry->command, entry->program,
        entry->directory, entry->wanted, entry->size, entry->task, entry->vram, entry->ram,
        qn_job_states[entry->state], entry->run, entry->device, entry->reason, entry->restarts,
        entry->rollbacks);
    const double reals[] = {entry->gpus, entry->cpus, entry->silence_s, entry->work,
                            entry->seconds};
    if (!change(store, with_reals(insert, reals, G_N_ELEMENTS(reals)), error))
        return FALSE;
    entry->id = sqlite3_last_insert_rowid(store->db);
    return TRUE;
}

gboolean qn_store_remove(QnStore *store, int64_t id, GError **error)
{
    return change(store, prepare(store, error, "DELETE FROM jobs WHERE id = %lld", id), error);
}

/* Saves how the job stands. The state `from` is NULL for any, and a NULL `result` keeps the stored
 * result. */
static gboolean save_job(QnStore *store, const QnEntry *entry, const char *from, const char *result,
                         GError **error)
{
    sqlite3_stmt *update = prepare(
        store, error,
        "UPDATE jobs SET task = %Q, vram = %lld, ram = %lld, state = %Q, run = %Q, "
        "device = %lld, reason = %Q, restarts = %lld, rollbacks = %lld, seconds = ?, "
        "result = ifnull(%Q, result) WHERE id = %lld AND state IS ifnull(%Q, state)",
        entry->task, entry->vram, entry->ram, qn_job_states[entry->state], entry->run,
        entry->device, entry->reason, entry->restarts, entry->rollbacks, result, entry->id, from);
    return change(store, with_reals(update, &entry->seconds, 1), error);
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
    return change(store, prepare(store, error, sql, entry->command, entry->id), error);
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
           entry->command && !strchr(entry->token, '/') &&
           !(entry->task && strchr(entry->task, '/')) &&
           (has_share || entry->kind == QN_KIND_PROGRAM);
}

/* The row has the JOB_COLUMNS. */
static void *read_entry(sqlite3_stmt *row)
{
    g_autoptr(QnEntry) entry = g_new(QnEntry, 1);
    *entry = (QnEntry){
        .id = sqlite3_column_int64(row, 0),
        .token = copy_text(row, 1),
        .kind = (QnJobKind)read_name(row, 2, qn_job_kinds),
        .app = copy_text(row, 3),
        .command = copy_text(row, 4),
        .program = copy_text(row, 5),
        .directory = copy_text(row, 6),
        .wanted = copy_text(row, 7),
        .gpus = sqlite3_column_double(row, 8),
        .cpus = sqlite3_column_double(row, 9),
        .silence_s = sqlite3_column_double(row, 10),
        .work = sqlite3_column_double(row, 11),
        .size = sqlite3_column_int64(row, 12),
        .task = copy_text(row, 13),
        .vram = sqlite3_column_int64(row, 14),
        .ram = sqlite3_column_int64(row, 15),
        .state = (QnJobState)read_name(row, 16, qn_job_states),
        .run = copy_text(row, 17),
        .device = sqlite3_column_int64(row, 18),
        .reason = copy_text(row, 19),
        .restarts = sqlite3_column_int64(row, 20),
        .rollbacks = sqlite3_column_int64(row, 21),
        .seconds = sqlite3_column_double(row, 22),
    };
    return is_sound(entry) ? g_steal_pointer(&entry) : NULL;
}

GPtrArray *qn_store_list(QnStore *store, QnListing which, GError **error)
{
    static const char *const conditions[] = {"TRUE", "state IN ('waiting', 'running')",
                                             "kind = 'line' AND state != 'done'",
                                             "TRUE GROUP BY app"};
    sqlite3_stmt *query = prepare(
        store, error, "SELECT " JOB_COLUMNS " FROM jobs WHERE %s ORDER BY id", conditions[which]);
    return collect(store, query, read_entry, (GDestroyNotify)qn_entry_free, error);
}

QnEntry *qn_store_get(QnStore *store, int64_t id, const char *token, GError **error)
{
    sqlite3_stmt *query = prepare(
        store, error, "SELECT " JOB_COLUMNS " FROM jobs WHERE id = %lld OR token = %Q", id, token);
    g_autoptr(GPtrArray) entries =
        collect(store, query, read_entry, (GDestroyNotify)qn_entry_free, error);
    if (entries && entries->len == 0)
        qn_error_set(error, QN_ERROR_MISSING,
                     "there is no job %" PRId64 " in %s; `quern status` lists the jobs", id,
                     store->path);
    return entries && entries->len ? g_ptr_array_steal_index(entries, 0) : NULL;
}

json_t *qn_store_result(QnStore *store, int64_t id)
{
    g_autoptr(sqlite3_stmt) query =
        prepare(store, NULL, "SELECT result FROM jobs WHERE id = %lld", id);
    g_autofree char *text = query && sqlite3_step(query) == SQLITE_ROW ? copy_text(query, 0) : NULL;
    return text ? json_loads(text, 0, NULL) : NULL;
}

/* The table of outputs */

#define OPEN_WRITERS                                                                               \
    "SELECT other.path || ' is the output of job ' || other.job FROM outputs AS other "            \
    "JOIN jobs ON jobs.id = other.job WHERE jobs.state IN ('waiting', 'running') AND "

static gboolean has_outputs_table(QnStore *store)
{
    return sqlite3_table_column_metadata(store->db, NULL, "outputs", NULL, NULL, NULL, NULL, NULL,
                                         NULL) == SQLITE_OK;
}

static void *read_writer(sqlite3_stmt *row)
{
    return copy_text(row, 0);
}

static gboolean finds_no_writer(QnStore *store, sqlite3_stmt *query, GError **error)
{
    g_autoptr(GPtrArray) writers = collect(store, query, read_writer, g_free, error);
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
    for (guint i = 0; ok && i < outputs->len && has_outputs_table(store); i++)
        ok = finds_no_writer(store, prepare(store, error, sql, outputs->pdata[i], task, own_id),
                             error);
    return ok;
}

gboolean qn_store_check_outputs_of(QnStore *store, int64_t id, GError **error)
{
    static const char sql[] = OPEN_WRITERS
        "other.job != %lld AND other.path IN (SELECT path FROM outputs WHERE job = %lld)";
    return !has_outputs_table(store) ||
           finds_no_writer(store, prepare(store, error, sql, id, id), error);
}

gboolean qn_store_add_outputs(QnStore *store, int64_t id, const GPtrArray *outputs,
                              const char *task, GError **error)
{
    static const char sql[] = "INSERT OR IGNORE INTO outputs VALUES (%Q, %lld, %Q)";
    if (outputs->len == 0)
        return TRUE;
    gboolean ok = change(store, prepare(store, error, OUTPUTS_TABLE), error);
    for (guint i = 0; ok && i < outputs->len; i++)
        ok = change(store, prepare(store, error, sql, outputs->pdata[i], id, task), error);
    return ok && qn_store_check_outputs_of(store, id, error);
}

/* The table of throughput records */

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
    sqlite3_stmt *replace =
        prepare(store, error, "REPLACE INTO lessons VALUES (%Q, %d, %Q, %Q, %lld, %lld, ?, %Q)",
                record->app, record->size_class, record->device_id, record->driver, record->device,
                record->measured_at, text);
    return change(store, with_reals(replace, &record->tuner.seconds_per_work, 1), error);
}

static void *read_record(sqlite3_stmt *row)
{
    QnThroughputRecord *record = g_new(QnThroughputRecord, 1);
    *record = (QnThroughputRecord){
        .app = copy_text(row, 0),
        .size_class = sqlite3_column_int(row, 1),
        .device_id = copy_text(row, 2),
        .driver = copy_text(row, 3),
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
    return collect(store, prepare(store, error, sql), read_record, (GDestroyNotify)record_free,
                   error);
}
