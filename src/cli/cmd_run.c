/* cmd_run.c: `quern run` works through the work file, which it reads again before every job. */
#include "cli/session.h"
#include "task/journal.h"
#include "workloads/workloads.h"

enum {
    SHOWN_CHARACTERS = 200, /* Of a line or a reason: a work file may hold anything. */
};

typedef struct {
    Session *session;
    const QnFolder *folder;
    char *path;
    GHashTable *left; /* The lines that this run leaves in the file. */
    json_t *results;
    json_t *left_list;
    unsigned done, bad, failed;
    QnStatus failed_status; /* That all failed jobs had, else QN_STATUS_FAILED. */
} Run;

static void run_clear(Run *run)
{
    g_free(run->path);
    g_hash_table_unref(run->left);
    json_decref(run->results);
    json_decref(run->left_list);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Run, run_clear)

static char *shortened(const char *text, glong characters)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    if (g_utf8_strlen(valid, -1) <= characters)
        return g_steal_pointer(&valid);
    g_autofree char *start = g_utf8_substring(valid, 0, characters);
    return g_strconcat(start, "...", NULL);
}

static void leave_line(Run *run, const QnText *file, size_t index, const GError *why)
{
    const char *line = qn_text_line(file, index);
    g_autofree char *text = shortened(line, SHOWN_CHARACTERS);
    g_autofree char *reason = shortened(why->message, 3L * SHOWN_CHARACTERS);
    const QnLogLevel level = qn_error_is(why, QN_ERROR_BUSY) ? QN_LOG_INFO : QN_LOG_WARNING;
    qn_log(&run->session->rt, level, "%s:%zu: leaving '%s': %s", run->path, index + 1, text,
           reason);
    json_array_append_new(run->left_list, json_pack("{sI ss ss}", "line", (json_int_t)index + 1,
                                                    "text", text, "reason", reason));
    g_hash_table_add(run->left, g_strdup(line));
}

static QnJob *job_of(const Run *run, const char *line, GError **error)
{
    return qn_workloads_parse_line(line, run->session->args, error);
}

/* Names every line that cannot be done, now rather than after days, and finds the first that can.
 */
static gboolean find_work(Run *run, const QnText *file, size_t *first)
{
    *first = SIZE_MAX;
    for (size_t i = 0; i < qn_text_lines(file); i++) {
        const char *line = qn_text_line(file, i);
        if (!qn_workfile_is_work(line) || g_hash_table_contains(run->left, line))
            continue;
        g_autoptr(GError) refusal = NULL;
        g_autoptr(QnJob) job = job_of(run, line, &refusal);
        if (job) {
            *first = MIN(*first, i);
        } else {
            run->bad += !qn_error_is(refusal, QN_ERROR_UNSUPPORTED);
            leave_line(run, file, i, refusal);
        }
    }
    return *first != SIZE_MAX;
}

/* Leaves the report empty if another quern has just done the line. */
static gboolean do_line(const Run *run, const char *line, QnReport *report, GError **error)
{
    g_autoptr(QnJob) job = job_of(run, line, error);
    g_autoptr(QnLock) lock = job ? qn_lock_job(run->folder, job->id, error) : NULL;
    if (!lock || !qn_journal_replay(run->folder, job->id, report, error))
        return FALSE;
    g_autoptr(QnText) file = qn_workfile_read(run->folder, error);
    if (!file || report->result || !qn_workfile_has(file, line))
        return file != NULL;
    return qn_task_run(run->folder, job, run->session->device, &run->session->host, report,
                       error) &&
           session_commit(run->session, job, line, report, error);
}

static void count_done(Run *run, const QnReport *report)
{
    json_t *object = session_show_report(run->session, report);
    if (object)
        json_array_append_new(run->results, object);
    run->done++;
}

static void count_failed(Run *run, QnStatus status)
{
    const gboolean of_device = status == QN_STATUS_DEVICE || status == QN_STATUS_NO_DEVICE;
    const gboolean alike = run->failed++ == 0 || status == run->failed_status;
    run->failed_status = of_device && alike ? status : QN_STATUS_FAILED;
}

/* A failure that may be this job's alone does not end the run. */
static gboolean try_line(Run *run, const QnText *file, size_t index, GError **error)
{
    g_auto(QnReport) report = {0};
    g_autoptr(GError) failure = NULL;
    const char *line = qn_text_line(file, index);
    if (do_line(run, line, &report, &failure)) {
        if (report.result)
            count_done(run, &report);
        return TRUE;
    }
    if (qn_error_is(failure, QN_ERROR_STOPPED) || qn_error_is(failure, QN_ERROR_HUNG) ||
        qn_error_is(failure, QN_ERROR_WRITE))
        return qn_fail_with(error, &failure);
    leave_line(run, file, index, failure);
    if (!qn_error_is(failure, QN_ERROR_BUSY))
        count_failed(run, qn_error_status(failure));
    return TRUE;
}

static gboolean drain(Run *run, GError **error)
{
    g_autoptr(GArray) replayed = qn_reports_new();
    if (!qn_journal_replay_all(run->folder, replayed, error))
        return FALSE;
    for (guint i = 0; i < replayed->len; i++)
        count_done(run, &g_array_index(replayed, QnReport, i));
    for (;;) {
        size_t index = 0;
        g_autoptr(QnText) file = qn_workfile_read(run->folder, error);
        if (!file || !find_work(run, file, &index))
            return file != NULL;
        if (!qn_not_stopped(&run->session->rt, error) || !session_device(run->session, error) ||
            !try_line(run, file, index, error))
            return FALSE;
    }
}

static gboolean conclude(const Run *run, GError **error)
{
    const guint left = g_hash_table_size(run->left);
    if (run->failed) {
        run->session->status = run->done ? QN_STATUS_FAILED : run->failed_status;
        return qn_fail(error, QN_ERROR_CHECK, "%u done, %u failed; the failed lines stay in %s",
                       run->done, run->failed, run->path);
    }
    if (run->bad)
        return qn_fail(error, QN_ERROR_INPUT,
                       "%u done, %u refused for the reasons given; the refused lines stay in %s",
                       run->done, run->bad, run->path);
    if (run->done || left)
        qn_log(&run->session->rt, QN_LOG_INFO, "%u done, %u left in %s", run->done, left,
               run->path);
    else
        qn_log(&run->session->rt, QN_LOG_INFO,
               "nothing to do: put lines such as PRP=1,2,1257787,-1 in %s", run->path);
    return TRUE;
}

static gboolean run_work_file(const Command *command, Session *session, GError **error)
{
    (void)command;
    if (!g_file_test(session_dir(session), G_FILE_TEST_IS_DIR))
        return qn_fail(error, QN_ERROR_INPUT, "--dir: there is no folder '%s'",
                       session_dir(session));
    for (const QnWorkload *const *workload = qn_workloads; *workload; workload++) {
        if ((*workload)->check_options && !(*workload)->check_options(session->args, error))
            return FALSE;
    }
    const QnFolder *folder = session_folder(session, error);
    if (!folder)
        return FALSE;
    g_auto(Run) run = {
        .session = session,
        .folder = folder,
        .path = qn_folder_file(folder, QN_WORK_FILE),
        .left = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .results = json_array(),
        .left_list = json_array(),
    };
    json_object_set(session->output, "results", run.results);
    json_object_set(session->output, "left", run.left_list);
    return drain(&run, error) && conclude(&run, error);
}

static void add_options(const Command *command, GPtrArray *lists)
{
    (void)command;
    for (const QnWorkload *const *workload = qn_workloads; *workload; workload++) {
        g_ptr_array_add(lists, (void *)(*workload)->line_options);
        g_ptr_array_add(lists, (void *)(*workload)->kernel_options);
    }
    add_task_options(lists);
}

const Command run_command = {
    .name = "run",
    .summary = "Work through " QN_WORK_FILE ", and append the results to " QN_RESULTS_FILE,
    .example = "echo PRP=1,2,1257787,-1 >> " QN_WORK_FILE " && quern run",
    .add_options = add_options,
    .run = run_work_file,
};
