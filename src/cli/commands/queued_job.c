/* queued_job.c: `quern log`, `quern cancel` and `quern retry`, which take a queued job by its id.
 */
#include <inttypes.h>

#include "base/units.h"
#include "cli/session.h"
#include "queue/exec_runner.h"
#include "queue/status_file.h"
#include "queue/store.h"

enum {
    MAX_JSON_BYTES = 16 << 20, /* How much of a file's end the JSON holds. */
    PIECE_BYTES = 64 << 10,
    LONGEST_CHARACTER = 4,
};

typedef struct {
    QnFolder *folder;
    QnStore *store;
    GPtrArray *entries;
} Chosen;

static void chosen_clear(Chosen *chosen)
{
    g_clear_pointer(&chosen->entries, g_ptr_array_unref);
    qn_store_free(chosen->store);
    qn_folder_free(chosen->folder);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Chosen, chosen_clear)

static gboolean open_queue(Session *session, Chosen *chosen, GError **error)
{
    if (!session->args->operands[0])
        return qn_fail(error, QN_ERROR_INPUT, "%s takes a job's id from `quern status`, as in: %s",
                       session->command->name, session->command->example);
    chosen->folder = session_old_folder(session, error);
    chosen->store = chosen->folder ? qn_store_open(chosen->folder, FALSE, error) : NULL;
    return chosen->store != NULL;
}

static gboolean choose_jobs(const Session *session, Chosen *chosen, GError **error)
{
    chosen->entries = g_ptr_array_new_with_free_func((GDestroyNotify)qn_entry_free);
    for (const char *const *word = session->args->operands; *word; word++) {
        uint64_t id = 0;
        QnEntry *entry = qn_parse_uint("the job's id", *word, 0, G_MAXINT64, &id, error)
                             ? qn_store_get(chosen->store, (int64_t)id, NULL, error)
                             : NULL;
        if (!entry)
            return FALSE;
        g_ptr_array_add(chosen->entries, entry);
    }
    return TRUE;
}

/* cancel and retry */

static gboolean change_job(const Chosen *chosen, QnEntry *entry, QnJobState to, GError **error)
{
    const QnJobState from = entry->state;
    const gboolean is_open = from == QN_JOB_WAITING || from == QN_JOB_RUNNING;
    if (from == QN_JOB_DONE || (to == QN_JOB_WAITING && is_open))
        return qn_fail(error, QN_ERROR_INPUT, "job %" PRId64 " is %s, so it cannot be %s%s",
                       entry->id, qn_job_states[from],
                       to == QN_JOB_WAITING ? "retried" : "cancelled",
                       from == QN_JOB_DONE && to == QN_JOB_WAITING ? "; add it again" : "");
    if (from == QN_JOB_RUNNING && !qn_status_file_is_live(chosen->folder, entry->run))
        qn_process_kill_marked(chosen->folder, entry->token);
    qn_entry_set(&entry->run, NULL);
    qn_entry_set(&entry->reason, NULL);
    entry->state = to;
    if (to == QN_JOB_WAITING)
        qn_entry_reopen(entry);
    return qn_store_update(chosen->store, entry, from, NULL, error) &&
           (to != QN_JOB_WAITING || qn_store_check_outputs_of(chosen->store, entry->id, error));
}

/* Changes all of the jobs, or none. */
static gboolean change_jobs(Session *session, GError **error)
{
    const QnJobState to =
        g_str_equal(session->command->name, "retry") ? QN_JOB_WAITING : QN_JOB_CANCELLED;
    g_auto(Chosen) chosen = {0};
    if (!open_queue(session, &chosen, error) || !qn_store_begin(chosen.store, error))
        return FALSE;
    gboolean ok = choose_jobs(session, &chosen, error);
    for (guint i = 0; ok && i < chosen.entries->len; i++)
        ok = change_job(&chosen, chosen.entries->pdata[i], to, error);
    if (!qn_store_end(chosen.store, ok, error))
        return FALSE;
    json_t *jobs = json_array();
    json_object_set_new(session->output, "jobs", jobs);
    for (guint i = 0; i < chosen.entries->len; i++) {
        const QnEntry *entry = chosen.entries->pdata[i];
        json_array_append_new(
            jobs, qn_json_pack("{sI ss}", "id", (json_int_t)entry->id, "state", qn_job_states[to]));
        if (!session->json)
            console_print(&session->console, "job %" PRId64 " is %s", entry->id, qn_job_states[to]);
    }
    return TRUE;
}

/* log */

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

static void print_log_as_json(const Chosen *chosen, const QnEntry *entry, const char *log,
                              const char *out)
{
    g_autoptr(json_t) last =
        qn_json_pack("{so?}", "result", qn_store_result(chosen->store, entry->id));
    printf("{\"id\": %" PRId64 ", \"state\": \"%s\", ", entry->id, qn_job_states[entry->state]);
    print_end_of_file("log", log);
    print_end_of_file("output", out);
    print_inside(last, strlen("{"), 0);
    putchar('\n');
    fflush(stdout);
}

static gboolean show_log(Session *session, GError **error)
{
    g_auto(Chosen) chosen = {0};
    if (!open_queue(session, &chosen, error) || !choose_jobs(session, &chosen, error))
        return FALSE;
    if (chosen.entries->len > 1)
        return qn_fail(error, QN_ERROR_INPUT, "log takes one id, as in: %s",
                       session->command->example);
    const QnEntry *entry = chosen.entries->pdata[0];
    g_autofree char *log = qn_entry_file(chosen.folder, entry->id, "log");
    g_autofree char *out = qn_entry_file(chosen.folder, entry->id, "out");
    if (session->json) {
        print_log_as_json(&chosen, entry, log, out);
        session->output_printed = TRUE;
        return TRUE;
    }
    if (!g_file_test(log, G_FILE_TEST_EXISTS))
        qn_log(&session->rt, QN_LOG_INFO, "job %" PRId64 " is %s, and has no log", entry->id,
               qn_job_states[entry->state]);
    console_print_file(&session->console, log);
    console_print_file(&session->console, out);
    return TRUE;
}

const Command log_command = {
    .name = "log",
    .operands = "ID",
    .summary = "Print a queued job's messages, and then its output",
    .example = "quern log 3",
    .run = show_log,
};

const Command cancel_command = {
    .name = "cancel",
    .operands = "ID...",
    .summary = "Stop queued jobs, or keep them from starting; their checkpoints stay",
    .example = "quern cancel 3",
    .run = change_jobs,
};

const Command retry_command = {
    .name = "retry",
    .operands = "ID...",
    .summary = "Have failed or cancelled jobs go on from their checkpoints",
    .example = "quern retry 3",
    .run = change_jobs,
};
