/* steer.c: the commands that change queued jobs: cancel, retry, pause, resume, reorder and clear.
 */
#include <inttypes.h>

#include "cli/session.h"
#include "queue/steering.h"

static void report_job(Session *session, QnSteeringKind kind, const QnEntry *entry)
{
    json_array_append_new(
        json_object_get(session->output, "jobs"),
        qn_json_pack("{sI ss}", "id", (json_int_t)entry->id, "state", qn_entry_state_name(entry)));
    if (session->json || kind == QN_STEER_CLEAR)
        return;
    if (kind == QN_STEER_REORDER)
        console_print(&session->console, "job %" PRId64 " has priority %d", entry->id,
                      entry->priority);
    else
        console_print(&session->console, "job %" PRId64 " is %s", entry->id,
                      kind == QN_STEER_RESUME ? "resumed" : qn_entry_state_name(entry));
}

/* The queue's pause and a job's own are undone one by one, which may come as a surprise. */
static void report_pauses(Session *session, const QnFolder *folder, const QnSteering *steering)
{
    g_autoptr(QnStore) store = qn_store_open(folder, QN_STORE_READ, NULL);
    gboolean is_paused = FALSE;
    if (!store || !qn_store_is_paused(store, &is_paused, NULL))
        return;
    json_object_set_new(session->output, "paused", json_boolean(is_paused));
    if (steering->n_ids == 0 && !session->json)
        console_print(&session->console, is_paused ? "the queue is paused" : "the queue goes on");
    if (steering->kind == QN_STEER_RESUME && is_paused)
        qn_log(&session->rt, QN_LOG_INFO, QN_QUEUE_IS_PAUSED);
    g_autoptr(GPtrArray) open =
        steering->n_ids || is_paused ? NULL : qn_store_list(store, QN_LIST_OPEN, NULL);
    unsigned count = 0;
    for (guint i = 0; open && i < open->len; i++)
        count += ((const QnEntry *)open->pdata[i])->is_paused ? 1 : 0;
    if (count)
        qn_log(&session->rt, QN_LOG_INFO, "%u job%s paused by id; `quern resume ID` is for that",
               count, count == 1 ? " stays" : "s stay");
}

static gboolean steer(Session *session, QnSteeringKind kind, GError **error)
{
    const gboolean is_of_pause = kind == QN_STEER_PAUSE || kind == QN_STEER_RESUME;
    g_autoptr(GArray) ids = session_job_ids(session, !is_of_pause && kind != QN_STEER_CLEAR, error);
    g_autoptr(QnFolder) folder = ids ? session_old_folder(session, error) : NULL;
    if (!folder)
        return FALSE;
    const QnSteering steering = {kind, (const int64_t *)(void *)ids->data, ids->len,
                                 (int)qn_args_number(session->args, "priority"),
                                 qn_args_has(session->args, "all")};
    g_autoptr(GPtrArray) entries = qn_steer(folder, &steering, error);
    if (!entries)
        return FALSE;
    json_object_set_new(session->output, "jobs", json_array());
    for (guint i = 0; i < entries->len; i++)
        report_job(session, kind, entries->pdata[i]);
    if (is_of_pause)
        report_pauses(session, folder, &steering);
    if (kind == QN_STEER_CLEAR && !session->json)
        console_print(&session->console, "%u job%s cleared", entries->len,
                      entries->len == 1 ? " is" : "s are");
    return TRUE;
}

static gboolean cancel(Session *session, GError **error)
{
    return steer(session, QN_STEER_CANCEL, error);
}

static gboolean retry(Session *session, GError **error)
{
    return steer(session, QN_STEER_RETRY, error);
}

static gboolean pause_jobs(Session *session, GError **error)
{
    return steer(session, QN_STEER_PAUSE, error);
}

static gboolean resume(Session *session, GError **error)
{
    return steer(session, QN_STEER_RESUME, error);
}

static gboolean reorder(Session *session, GError **error)
{
    if (!qn_args_get(session->args, "priority"))
        return qn_fail(error, QN_ERROR_INPUT, "reorder needs --priority, as in: %s",
                       reorder_command.example);
    return steer(session, QN_STEER_REORDER, error);
}

static gboolean clear(Session *session, GError **error)
{
    return steer(session, QN_STEER_CLEAR, error);
}

const Command cancel_command = {
    .name = "cancel",
    .operands = "ID...",
    .summary = "Stop queued jobs, or keep them from starting; their checkpoints stay",
    .example = "quern cancel 3",
    .only_informs = TRUE,
    .run = cancel,
};

const Command retry_command = {
    .name = "retry",
    .operands = "ID...",
    .summary = "Have failed or cancelled jobs go on from their checkpoints",
    .example = "quern retry 3",
    .only_informs = TRUE,
    .run = retry,
};

const Command pause_command = {
    .name = "pause",
    .operands = "[ID...]",
    .summary = "Hold jobs, or the queue: quern's jobs are saved, and programs are suspended",
    .example = "quern pause 3; quern pause",
    .only_informs = TRUE,
    .run = pause_jobs,
};

const Command resume_command = {
    .name = "resume",
    .operands = "[ID...]",
    .summary = "Have paused jobs, or the paused queue, go on",
    .example = "quern resume 3; quern resume",
    .only_informs = TRUE,
    .run = resume,
};

static const QnOption REORDER_OPTIONS[] = {{PRIORITY_OPTION}, {0}};

const Command reorder_command = {
    .name = "reorder",
    .operands = "ID...",
    .summary = "Give queued jobs another priority",
    .example = "quern reorder --priority 5 3",
    .only_informs = TRUE,
    .options = REORDER_OPTIONS,
    .run = reorder,
};

static const QnOption CLEAR_OPTIONS[] = {
    {"all", NULL, "with no ID, clear the failed and cancelled jobs too", QN_FLAG}, {0}};

const Command clear_command = {
    .name = "clear",
    .operands = "[ID...]",
    .summary = "Take the jobs that are done off the queue's list; their results and logs stay",
    .example = "quern clear",
    .only_informs = TRUE,
    .options = CLEAR_OPTIONS,
    .run = clear,
};
