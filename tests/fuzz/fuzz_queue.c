/* Fuzzes what `quern status` reads: the rows of queue.db, a live run's status file and the work
 * file. */
#include <sqlite3.h>

#include "base/sealed.h"
#include "cli/overview.h"
#include "fuzz/fuzz_input.h"
#include "fuzz/fuzz_readers.h"
#include "queue/store.h"
#include "queue/view.h"
#include "run/line_index.h"
#include "workloads/workloads.h"

/* SQLite has no checksums, so a damaged file may hold any value in any column. */
#define LOOSEN(table)                                                                              \
    "CREATE TABLE loose AS SELECT * FROM " table "; DROP TABLE " table                             \
    "; ALTER TABLE loose RENAME TO " table ";"

static void execute(sqlite3 *db, const char *sql)
{
    g_assert_cmpint(sqlite3_exec(db, sql, NULL, NULL, NULL), ==, SQLITE_OK);
}

/* A row that the table does not take is left out. */
static void insert_rows(sqlite3 *db, const char *table, const char *text)
{
    g_auto(GStrv) rows = g_strsplit(text, "\n", -1);
    for (char **row = rows; *row; row++) {
        g_auto(GStrv) values = g_strsplit(*row, "|", -1);
        sqlite3_str *sql = sqlite3_str_new(db);
        sqlite3_str_appendf(sql, "INSERT INTO %s VALUES (", table);
        for (char **value = values; *value; value++)
            sqlite3_str_appendf(sql, "%Q%c", **value ? *value : NULL, value[1] ? ',' : ')');
        sqlite3_exec(db, sqlite3_str_value(sql), NULL, NULL, NULL);
        sqlite3_free(sqlite3_str_finish(sql));
    }
}

static GBytes *empty_store(gboolean is_loose)
{
    static GBytes *files[2];
    if (!files[is_loose]) {
        QnRuntime rt = {0};
        g_autoptr(QnFolder) folder = qn_folder_new(&rt, ".", NULL, NULL);
        qn_store_free(qn_store_open(folder, QN_STORE_CREATE, NULL));
        sqlite3 *db = NULL;
        sqlite3_open(QN_STORE_FILE, &db);
        execute(db, is_loose ? LOOSEN("jobs") LOOSEN("lessons") : "");
        sqlite3_close(db);
        files[is_loose] = qn_file_read(QN_STORE_FILE, 1 << 20, NULL);
    }
    return g_bytes_ref(files[is_loose]);
}

void put_store(GBytes *input, gboolean is_loose)
{
    g_autofree char *jobs = input_text(input, 0);
    g_autofree char *throughput = input_text(input, 1);
    put_file(QN_STORE_FILE, empty_store(is_loose));
    sqlite3 *db = NULL;
    sqlite3_open(QN_STORE_FILE, &db);
    execute(db, "PRAGMA journal_mode = OFF; BEGIN");
    insert_rows(db, "jobs", jobs);
    insert_rows(db, "lessons", throughput);
    execute(db, "COMMIT");
    sqlite3_close(db);
}

/* The jobs, the throughput records, a status file and the work file; or a whole queue.db. */
void fuzz_status(GBytes *input)
{
    QnRuntime rt = {0};
    g_autoptr(QnLineIndex) lines = qn_line_index_new();
    g_autoptr(QnFolder) folder = qn_folder_new(&rt, ".", lines, NULL);
    if (starts_with(input, "SQLite"))
        put_file(QN_STORE_FILE, g_bytes_ref(input));
    else
        put_store(input, TRUE);
    g_autoptr(GBytes) status_file = with_checksum(input_part(input, 2));
    put_file("checkpoints/run.board", g_bytes_ref(status_file));
    /* A live one that is unsound would be read again and again, with pauses. */
    g_auto(QnSealed) sealed = {0};
    const gboolean is_sound = qn_unseal(&(QnSealFormat){"board", 1}, status_file, &sealed, NULL);
    G_GNUC_UNUSED g_auto(QnFd) lock = is_sound ? hold_file("checkpoints/run.board") : -1;
    put_file(QN_WORK_FILE, input_part(input, 3));
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) view = qn_view(folder, &error);
    if (!answered(view != NULL, &error))
        return;
    g_free(qn_json_line(view));
    g_auto(Overview) overview = overview_new(view, 80, FALSE);
    g_assert(overview.head <= overview.rows->len);
    g_autoptr(QnStore) store = qn_store_open(folder, QN_STORE_READ, NULL);
    json_decref(store ? qn_store_result(store, 1) : NULL);
}
