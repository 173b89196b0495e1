/* cmd_job.c: `quern log`, `quern cancel` and `quern retry`, which take a queued job by its id. */
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/files.h"
#include "base/units.h"
#include "cli/session.h"
#include "queue/board.h"
#include "queue/processes.h"
#include "queue/store.h"

enum {
    MAX_JSON_BYTES = 16 << 20, /* Of a file, from its end. */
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

static gboolean open_queue(const Command *command, Session *session, Chosen *chosen, GError **error)
{
    if (!session->args->operands[0])
        return qn_fail(error, QN_ERROR_INPUT, "%s takes a job's id from `quern status`, as in: %s",
                       command->name, command->example);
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
                             ? qn_store_get(chosen->store, (int64_t)id, error)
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
    if (from == QN_JOB_RUNNING && !qn_board_is_live(chosen->folder, entry->run))
        qn_process_kill_marked(chosen->folder, entry->token);
    qn_entry_set(&entry->run, NULL);
    qn_entry_set(&entry->reason, NULL);
    entry->state = to;
    if (to == QN_JOB_WAITING)
        qn_entry_reopen(entry);
    return qn_store_update(chosen->store, entry, from, NULL, error);
}

/* All of them, or none. */
static gboolean change_jobs(const Command *command, Session *session, GError **error)
{
    const QnJobState to = g_str_equal(command->name, "retry") ? QN_JOB_WAITING : QN_JOB_CANCELLED;
    g_auto(Chosen) chosen = {0};
    if (!open_queue(command, session, &chosen, error) || !qn_store_begin(chosen.store, error))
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

static json_t *end_of_file(const char *path)
{
    g_auto(QnFd) fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    const off_t size = fd >= 0 ? lseek(fd, 0, SEEK_END) : 0;
    const size_t wanted = (size_t)CLAMP(size, 0, MAX_JSON_BYTES);
    g_autofree char *data = g_malloc(wanted + 1);
    const ssize_t count = wanted ? pread(fd, data, wanted, size - (off_t)wanted) : 0;
    g_autofree char *text = g_utf8_make_valid(data, MAX(count, 0));
    return qn_json_text(text);
}

static gboolean show_log(const Command *command, Session *session, GError **error)
{
    g_auto(Chosen) chosen = {0};
    if (!open_queue(command, session, &chosen, error) || !choose_jobs(session, &chosen, error))
        return FALSE;
    if (chosen.entries->len > 1)
        return qn_fail(error, QN_ERROR_INPUT, "log takes one id, as in: %s", command->example);
    const QnEntry *entry = chosen.entries->pdata[0];
    g_autofree char *log = qn_entry_file(chosen.folder, entry->id, "log");
    g_autofree char *out = qn_entry_file(chosen.folder, entry->id, "out");
    if (session->json) {
        json_object_update_new(session->output,
                               qn_json_pack("{sI ss so so so?}", "id", (json_int_t)entry->id,
                                            "state", qn_job_states[entry->state], "log",
                                            end_of_file(log), "output", end_of_file(out), "result",
                                            qn_store_result(chosen.store, entry->id)));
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
