/* log.c: `quern log` prints what a queued job has said and printed. */
#include <inttypes.h>

#include "cli/session.h"
#include "queue/store.h"

static const double FOLLOW_S = 0.2;

enum {
    MAX_JSON_BYTES = 16 << 20, /* How much of a file's end the JSON holds. */
    PIECE_BYTES = 64 << 10,
    LONGEST_CHARACTER = 4,
};

typedef struct {
    char *log, *out;
    uint64_t log_bytes, out_bytes; /* How much of each has been printed. */
} Files;

static void files_clear(Files *files)
{
    g_free(files->log);
    g_free(files->out);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Files, files_clear)

/* Prints the value as JSON, without `before` characters at its start and `after` at its end. */
static void print_inside(const json_t *value, size_t before, size_t after)
{
    g_autofree char *line = qn_json_line(value);
    fwrite(line + before, 1, strlen(line) - before - after, stdout);
}

/* How much of a piece comes before a character that the next piece may complete. */
static size_t whole_characters(const char *piece, size_t size)
{
    for (size_t back = 1; back < LONGEST_CHARACTER; back++) {
        if (((guchar)piece[size - back] & 0xC0) == 0xC0)
            return size - back;
    }
    return size;
}

/* Prints a piece at a time, since escaping can make a file six times as long. */
static void print_end_of_file(const char *key, const char *path)
{
    g_auto(QnFd) fd = qn_file_open(path, QN_OPEN_READ | QN_OPEN_NO_WAIT);
    const int64_t end = (int64_t)qn_fd_info(fd).bytes;
    g_autofree char *piece = g_malloc(PIECE_BYTES);
    printf("\"%s\": \"", key);
    for (int64_t at = MAX(end - MAX_JSON_BYTES, 0); at < end && !ferror(stdout);) {
        const int64_t count = qn_fd_read_at(fd, piece, (size_t)MIN(end - at, PIECE_BYTES), at);
        if (count <= 0)
            break;
        const size_t size =
            count == PIECE_BYTES ? whole_characters(piece, PIECE_BYTES) : (size_t)count;
        g_autofree char *text = g_utf8_make_valid(piece, (gssize)size);
        g_autoptr(json_t) list = qn_json_pack("[s]", text);
        print_inside(list, strlen("[\""), strlen("\"]"));
        at += (int64_t)size;
    }
    fputs("\", ", stdout);
}

static void print_as_json(QnStore *store, const QnEntry *entry, const Files *files)
{
    g_autoptr(json_t) last = qn_json_pack("{so?}", "result", qn_store_result(store, entry->id));
    printf("{\"id\": %" PRId64 ", \"state\": \"%s\", ", entry->id, qn_entry_state_name(entry));
    print_end_of_file("log", files->log);
    print_end_of_file("output", files->out);
    print_inside(last, strlen("{"), 0);
    putchar('\n');
    fflush(stdout);
}

/* Prints what is new, or under --json all once the job is over. Sets *is_over. The store is opened
 * each time, since a copy of an earlier version's would not change. */
static gboolean look(Session *session, const QnFolder *folder, int64_t id, Files *files,
                     gboolean *is_over, GError **error)
{
    g_autoptr(QnStore) store = qn_store_open(folder, QN_STORE_READ, error);
    g_autoptr(QnEntry) entry = store ? qn_store_get(store, id, NULL, error) : NULL;
    if (!entry)
        return FALSE;
    *is_over = !qn_args_has(session->args, "follow") || !qn_entry_is_open(entry);
    if (session->json && *is_over) {
        print_as_json(store, entry, files);
        session->output_printed = TRUE;
    }
    if (session->json)
        return TRUE;
    if (*is_over && !g_file_test(files->log, G_FILE_TEST_EXISTS))
        qn_log(&session->rt, QN_LOG_INFO, "job %" PRId64 " is %s, and has no log", id,
               qn_entry_state_name(entry));
    console_print_file(&session->console, files->log, &files->log_bytes);
    console_print_file(&session->console, files->out, &files->out_bytes);
    return TRUE;
}

static gboolean show_log(Session *session, GError **error)
{
    g_autoptr(GArray) ids = session_job_ids(session, TRUE, error);
    if (ids && ids->len > 1)
        return qn_fail(error, QN_ERROR_INPUT, "log takes one id, as in: %s", log_command.example);
    g_autoptr(QnFolder) folder = ids ? session_old_folder(session, error) : NULL;
    if (!folder)
        return FALSE;
    const int64_t id = g_array_index(ids, int64_t, 0);
    g_auto(Files)
        files = {qn_entry_file(folder, id, "log"), qn_entry_file(folder, id, "out"), 0, 0};
    for (gboolean is_over = FALSE; look(session, folder, id, &files, &is_over, error);) {
        if (is_over || ferror(stdout) || qn_fd_has_lost_reader(QN_STDOUT))
            return TRUE;
        if (!qn_pause(&session->rt, FOLLOW_S, error))
            break;
    }
    return FALSE;
}

static const QnOption OPTIONS[] = {
    {"follow", NULL, "go on printing until the job has ended", QN_FLAG}, {0}};

const Command log_command = {
    .name = "log",
    .operands = "ID",
    .summary = "Print a queued job's messages, and then its output",
    .example = "quern log 3",
    .only_informs = TRUE,
    .options = OPTIONS,
    .run = show_log,
};
