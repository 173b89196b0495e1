/* store.c: the store's file, its schema and its transactions.
 *
 * It keeps SQLite's rollback journal. A write-ahead log would not work on a network file system,
 * and could not even be read on a full disk. */

#include "base/error.h"
#include "base/files.h"
#include "queue/store_private.h"

#define APPLICATION_ID 1903522414 /* "qurn" */
#define VERSION 1
#define PRAGMA(name, value) "PRAGMA " name " = " G_STRINGIFY(value) ";"
#define SET_MARKS PRAGMA("application_id", APPLICATION_ID) PRAGMA("user_version", VERSION)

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
    "  PRIMARY KEY (app, size_class, device_id)) STRICT;" SET_MARKS;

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

sqlite3_stmt *qn_store_prepare(QnStore *store, const char *sql, GError **error)
{
    sqlite3_stmt *statement = NULL;
    if (sqlite3_prepare_v2(store->db, sql, -1, &statement, NULL) != SQLITE_OK)
        fail(store, error);
    return statement;
}

gboolean qn_store_change(QnStore *store, sqlite3_stmt *statement, GError **error)
{
    if (qn_file_injected(store->folder->rt, store->path))
        return qn_file_fail("write", store->path, error);
    return sqlite3_step(statement) == SQLITE_DONE || fail(store, error);
}

gboolean qn_store_collect(QnStore *store, sqlite3_stmt *statement, void *(*read)(sqlite3_stmt *),
                          GPtrArray *rows, GError **error)
{
    int status = 0;
    while ((status = sqlite3_step(statement)) == SQLITE_ROW) {
        void *row = read(statement);
        if (!row)
            return is_damaged(store, "a value in a row is missing or wrong", error);
        g_ptr_array_add(rows, row);
    }
    return status == SQLITE_DONE || fail(store, error);
}

char *qn_store_text(sqlite3_stmt *statement, int column)
{
    return g_strdup((const char *)sqlite3_column_text(statement, column));
}

static gboolean ask_number(QnStore *store, const char *sql, int64_t *number, GError **error)
{
    g_autoptr(sqlite3_stmt) statement = qn_store_prepare(store, sql, error);
    if (!statement || (sqlite3_step(statement) != SQLITE_ROW && !fail(store, error)))
        return FALSE;
    *number = sqlite3_column_int64(statement, 0);
    return TRUE;
}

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
        /* A receipt is removed once its job is stored as done, so that must outlast a power cut. */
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
