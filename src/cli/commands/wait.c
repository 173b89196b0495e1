/* wait.c: `quern wait` returns once queued jobs have ended, and says by its status how. */
#include <inttypes.h>

#include "cli/session.h"
#include "queue/view.h"

static const double POLL_S = 0.1;
static const double PAUSE_FACTOR = 10; /* A long queue takes at most a tenth of a core. */
static const double PATIENCE_S = 2;    /* A run may be starting beside this command. */

static gboolean is_in_state(const json_t *job, QnJobState state)
{
    return g_strcmp0(qn_json_get_text(job, "state"), qn_job_states[state]) == 0;
}

/* A line that is beyond this version has no app, and waits for ever. */
static gboolean is_open(const json_t *job)
{
    return g_strcmp0(qn_json_get_text(job, "app"), "") != 0 &&
           (is_in_state(job, QN_JOB_WAITING) || is_in_state(job, QN_JOB_RUNNING) ||
            is_in_state(job, QN_JOB_PAUSED));
}

/* The jobs of the view that have these ids, or all of them for no ids. */
static json_t *choose(const json_t *view, const GArray *ids, GError **error)
{
    json_t *jobs = json_object_get(view, "jobs");
    if (ids->len == 0)
        return json_incref(jobs);
    g_autoptr(GHashTable) by_id = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < json_array_size(jobs); i++) {
        json_t *job = json_array_get(jobs, i);
        if (json_is_integer(json_object_get(job, "id")))
            g_hash_table_insert(
                by_id, GSIZE_TO_POINTER(json_integer_value(json_object_get(job, "id"))), job);
    }
    g_autoptr(json_t) chosen = json_array();
    for (guint i = 0; i < ids->len; i++) {
        const int64_t id = g_array_index(ids, int64_t, i);
        if (json_array_append(chosen, g_hash_table_lookup(by_id, GSIZE_TO_POINTER(id))) != 0) {
            qn_error_set(error, QN_ERROR_MISSING,
                         "there is no job %" PRId64 " in the queue; `quern status` lists the jobs",
                         id);
            return NULL;
        }
    }
    return g_steal_pointer(&chosen);
}

static gboolean has_open_job(const json_t *jobs)
{
    size_t i = 0;
    while (i < json_array_size(jobs) && !is_open(json_array_get(jobs, i)))
        i++;
    return i < json_array_size(jobs);
}

/* A cancelled job counts as undone only if it was named. */
static gboolean conclude(Session *session, json_t *jobs, gboolean were_named, GError **error)
{
    json_object_set(session->output, "jobs", jobs);
    const json_t *first = NULL;
    unsigned undone = 0;
    for (size_t i = json_array_size(jobs); i-- > 0;) {
        const json_t *job = json_array_get(jobs, i);
        if (is_in_state(job, QN_JOB_FAILED) || (were_named && is_in_state(job, QN_JOB_CANCELLED))) {
            first = job;
            undone++;
        }
    }
    if (!first)
        return TRUE;
    const json_int_t id = json_integer_value(json_object_get(first, "id"));
    const char *reason = qn_json_get_text(first, "reason");
    g_autofree char *name =
        id ? g_strdup_printf("job %" JSON_INTEGER_FORMAT, id) : g_strdup("a line");
    g_autofree char *others =
        undone > 1 ? g_strdup_printf("; %u jobs in all are not done", undone) : g_strdup("");
    session->status = QN_STATUS_FAILED;
    return qn_fail(error, QN_ERROR_CHECK, "%s %s%s%s%s", name,
                   is_in_state(first, QN_JOB_FAILED) ? "has failed" : "was cancelled",
                   reason ? ": " : "", reason ? reason : "", others);
}

static gboolean wait_for_jobs(Session *session, GError **error)
{
    g_autoptr(GArray) ids = session_job_ids(session, FALSE, error);
    g_autoptr(QnFolder) folder = ids ? session_old_folder(session, error) : NULL;
    gboolean has_warned = FALSE;
    for (double last_run_s = qn_now_s(); folder;) {
        const double start_s = qn_now_s();
        g_autoptr(json_t) view = qn_view(folder, error);
        g_autoptr(json_t) jobs = view ? choose(view, ids, error) : NULL;
        if (!jobs || !has_open_job(jobs))
            return jobs && conclude(session, jobs, ids->len > 0, error);
        last_run_s = json_array_size(json_object_get(view, "runs")) ? start_s : last_run_s;
        if (start_s - last_run_s > PATIENCE_S && !has_warned) {
            qn_log(&session->rt, QN_LOG_WARNING,
                   "no `quern run` is working in this folder; waiting for one");
            has_warned = TRUE;
        }
        if (!qn_pause(&session->rt, MAX(POLL_S, PAUSE_FACTOR * (qn_now_s() - start_s)), error))
            break;
    }
    return FALSE;
}

const Command wait_command = {
    .name = "wait",
    .operands = "[ID...]",
    .summary = "Wait until these jobs, or all jobs, have ended; the status is 1 if one has failed",
    .example = "quern wait 3 && quern log 3",
    .only_informs = TRUE,
    .run = wait_for_jobs,
};
