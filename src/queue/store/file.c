/* file.c: the store's file: its tables, its versions and its transactions.
 *
 * The store keeps SQLite's rollback journal. A write-ahead log would not work on a network file
 * system, and could not even be read on a full disk. */
#include "base/files.h"
#include "queue/status_file.h"
#include "queue/store/private.h"

#define APPLICATION_ID 1903522414 /* "qurn" */

static const double PATIENCE_S = 30;

/* STEPS[N] makes version N + 1 of version N. An empty file has version 0. */
static const char *const STEPS[] = {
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
    "PRAGMA application_id = " G_STRINGIFY(APPLICATION_ID),

    "ALTER TABLE jobs ADD COLUMN priority INTEGER NOT NULL DEFAULT 0;"
    "ALTER TABLE jobs ADD COLUMN paused INTEGER NOT NULL DEFAULT 0;"
    "ALTER TABLE jobs ADD COLUMN has_environment INTEGER NOT NULL DEFAULT 0;"
    "CREATE TABLE prerequisites (job INTEGER NOT NULL, prerequisite INTEGER NOT NULL,"
    "  PRIMARY KEY (job, prerequisite)) STRICT;"
    "CREATE INDEX dependants ON prerequisites (prerequisite);"
    "CREATE TABLE IF NOT EXISTS outputs (path TEXT NOT NULL, job INTEGER NOT NULL, task TEXT,"
    "  PRIMARY KEY (path, job)) STRICT;"
    "CREATE INDEX writers ON outputs (job);"
    "CREATE TABLE queue (paused INTEGER NOT NULL) STRICT;"
    "INSERT INTO queue VALUES (0)",
};

static const int64_t VERSION = G_N_ELEMENTS(STEPS);

/* *version is 0 for an empty file. */
static gboolean read_version(QnStore *store, int64_t *version, GError **error)
{
    int64_t tables = 0;
    int64_t application = 0;
    if (!qn_sql_number(store, "SELECT count(*) FROM sqlite_schema", &tables, error) ||
        !qn_sql_number(store, "PRAGMA application_id", &application, error) ||
        !qn_sql_number(store, "PRAGMA user_version", version, error))
        return FALSE;
    if (tables > 0 && application != APPLICATION_ID)
        return qn_fail(error, QN_ERROR_DAMAGED,
                       "%s is another program's database; choose another folder with --dir",
                       store->path);
    if (*version < 0 || *version > VERSION)
        return qn_fail(error, QN_ERROR_UNSUPPORTED,
                       "cannot use %s: a later quern wrote it; use that one", store->path);
    return TRUE;
}

static gboolean take_steps(QnStore *store, int64_t version, GError **error)
{
    for (; version < VERSION; version++) {
        if (!qn_sql_execute(store, STEPS[version], error) ||
            !qn_sql_change(store,
                           qn_sql_prepare(store, error, "PRAGMA user_version = %lld", version + 1),
                           error))
            return FALSE;
    }
    return TRUE;
}

/* A run of the earlier release would go on, and heed no pause and no prerequisite. */
static gboolean has_no_earlier_run(const QnStore *store, int64_t version, GError **error)
{
    g_autoptr(json_t) runs =
        version > 0 && version < VERSION ? qn_status_files_read(store->folder) : NULL;
    return json_object_size(runs) == 0 ||
           qn_fail(error, QN_ERROR_BUSY,
                   "an earlier release's `quern run` is working on %s; stop it, which saves its "
                   "work, and start it again",
                   store->path);
}

/* The version is read again, since another program may have got there first. */
static gboolean migrate(QnStore *store, GError **error)
{
    int64_t version = 0;
    return qn_store_begin(store, error) &&
           qn_store_end(store,
                        read_version(store, &version, error) &&
                            has_no_earlier_run(store, version, error) &&
                            take_steps(store, version, error),
                        error);
}

/* A reader may have no right to write, or no room. */
static gboolean migrate_in_memory(QnStore *store, GError **error)
{
    sqlite3 *file = store->db;
    sqlite3_backup *copy = sqlite3_open(":memory:", &store->db) == SQLITE_OK
                               ? sqlite3_backup_init(store->db, "main", file, "main")
                               : NULL;
    const gboolean is_whole = copy && sqlite3_backup_step(copy, -1) == SQLITE_DONE;
    sqlite3_backup_finish(copy);
    sqlite3_close(file);
    int64_t version = 0;
    return (is_whole || qn_sql_fail(store, error)) && read_version(store, &version, error) &&
           take_steps(store, version, error);
}

static gboolean connect_file(QnStore *store, QnStoreUse use, GError **error)
{
    const gboolean create = use == QN_STORE_CREATE;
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
            return qn_sql_fail(store, error);
        qn_store_set_patience(store, PATIENCE_S);
        /* A receipt is removed once its job is stored as done, so a commit must outlast a power
         * cut. */
        if (!qn_sql_execute(store, "PRAGMA synchronous = EXTRA", error) ||
            !read_version(store, &version, error))
            return FALSE;
    }
    if (version == 0 && !create)
        return qn_fail(error, QN_ERROR_MISSING,
                       "there is no queue in the folder '%s'; --dir names another",
                       store->folder->path);
    return version == VERSION ||
           (use == QN_STORE_READ ? migrate_in_memory(store, error) : migrate(store, error));
}

QnStore *qn_store_open(const QnFolder *folder, QnStoreUse use, GError **error)
{
    g_autoptr(QnStore) store = g_new0(QnStore, 1);
    store->folder = folder;
    store->path = qn_folder_file(folder, QN_STORE_FILE);
    return connect_file(store, use, error) ? g_steal_pointer(&store) : NULL;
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
    qn_sql_number(store, "PRAGMA data_version", &store->data_version, NULL);
    return store->data_version != before;
}

int64_t qn_store_own_changes(QnStore *store)
{
    return sqlite3_total_changes(store->db);
}

gboolean qn_store_begin(QnStore *store, GError **error)
{
    return qn_sql_execute(store, "BEGIN IMMEDIATE", error);
}

gboolean qn_store_end(QnStore *store, gboolean ok, GError **error)
{
    if (ok && qn_sql_execute(store, "COMMIT", error))
        return TRUE;
    qn_sql_execute(store, "ROLLBACK", NULL);
    return FALSE;
}
