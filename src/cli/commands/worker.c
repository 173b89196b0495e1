/* worker.c: `quern worker`, which only `quern run` starts, and one queued job within it. */
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/files.h"
#include "base/parallel.h"
#include "cli/session.h"
#include "io/output.h"
#include "queue/exec_runner.h"
#include "queue/worker.h"
#include "run/journal.h"
#include "run/work_lines.h"
#include "task/checkpoint.h"
#include "workloads/workloads.h"

static const double RETRY_S = 2;

typedef struct {
    const Session *session;
} Shared;

typedef struct {
    QnAttempt *attempt;
    const char *token;
    const char *line; /* Of the work file; or NULL. */
    char **words;
    CommandLine command_line;
    QnFolder *folder;
    QnJob *job;
} Run;

static void run_clear(Run *run)
{
    qn_job_free(run->job);
    qn_folder_free(run->folder);
    command_line_clear(&run->command_line);
    g_strfreev(run->words);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Run, run_clear)

/* The options of `quern run` count where the job has none of its own. */
static gboolean parse_words(Shared *shared, Run *run, GError **error)
{
    const char *const *texts = run->attempt->order->texts;
    g_autofree char *text = g_strjoin(" ", "quern", run->line ? "run" : texts[QN_ORDER_COMMAND],
                                      texts[QN_ORDER_MORE_WORDS], NULL);
    if (!g_shell_parse_argv(text, NULL, &run->words, NULL))
        return qn_fail(error, QN_ERROR_INPUT, "a quote is not closed in: %s", text);
    if (!command_line_parse(&run->command_line, run->words, error))
        return FALSE;
    qn_args_inherit(&run->command_line.args, shared->session->args);
    return command_line_parse_values(&run->command_line, error);
}

static gboolean make_job(Shared *shared, Run *run, GError **error)
{
    const QnArgs *args = &run->command_line.args;
    if (!parse_words(shared, run, error))
        return FALSE;
    qn_run_options_read(&run->attempt->run_options, args);
    const QnWorkload *workload = run->command_line.command.workload;
    if (!run->line && !workload)
        return qn_fail(error, QN_ERROR_INPUT, "this command is no workload's");
    run->job = run->line ? qn_workloads_parse_line(run->line, args, error)
                         : workload->parse(workload, args, error);
    return run->job && qn_job_prepare(run->job, run->attempt->rt, error);
}

/* What the command would have printed, if that is more than its summary. */
static GBytes *printout_of(const Run *run, const QnReport *report)
{
    if (qn_args_get(&run->command_line.args, "json")) {
        g_autoptr(json_t) object = qn_report_object(report);
        json_object_update(object, run->job->labels);
        g_autofree char *line = qn_json_line(object);
        return g_string_free_to_bytes(g_string_append_c(g_string_new(line), '\n'));
    }
    GString *printed = NULL;
    for (guint i = 0; report->products && i < report->products->len; i++) {
        const QnProduct *product = &g_array_index(report->products, QnProduct, i);
        if (!product->path)
            printed = g_string_append_len(printed ? printed : g_string_new(NULL),
                                          g_bytes_get_data(product->content, NULL),
                                          (gssize)g_bytes_get_size(product->content));
    }
    return printed ? g_string_free_to_bytes(printed) : NULL;
}

static gboolean deliver(Run *run, QnReport *report, GError **error)
{
    const QnJob *job = run->job;
    QnRuntime *rt = run->attempt->rt;
    if (qn_journal_exists(run->folder, job->id)) {
        g_auto(QnReport) replayed = {0};
        return qn_journal_replay(run->folder, job->id, &replayed, error);
    }
    g_autofree char *path = qn_entry_file(run->folder, run->attempt->order->job, "out");
    g_autoptr(GBytes) printout = printout_of(run, report);
    if (printout && !qn_output_write(rt, path, printout, error))
        return FALSE;
    if (printout)
        qn_log(rt, QN_LOG_INFO, "%s: its output is in %s", job->id, path);
    for (guint i = 0; report->products && i < report->products->len; i++) {
        const QnProduct *product = &g_array_index(report->products, QnProduct, i);
        if (product->path && !qn_output_write(rt, product->path, product->content, error)) {
            g_prefix_error(error, "%s is done and safe in its checkpoint, but: ", job->id);
            run->attempt->own_fault = qn_disk_free_bytes(run->folder->state_path) > 0;
            return FALSE;
        }
    }
    run->attempt->own_fault = report->rejects;
    if (report->rejects)
        return qn_checkpoint_delete(run->folder, job->id, error) &&
               qn_fail(error, QN_ERROR_INPUT, "%s", report->summary);
    if (job->pauses)
        return qn_receipt_write(run->folder, run->token, job->id, report, error);
    return qn_work_line_commit(run->folder, job, &run->command_line.args, run->line, run->token,
                               report, error);
}

/* With the disk full, the result may be nowhere but here. */
static gboolean deliver_patiently(Run *run, QnReport *report, GError **error)
{
    for (gboolean warned = FALSE;; warned = TRUE) {
        g_autoptr(GError) failure = NULL;
        if (deliver(run, report, &failure))
            return TRUE;
        if (!run->attempt->order->order.patient || run->attempt->own_fault ||
            !qn_error_is(failure, QN_ERROR_WRITE))
            return qn_fail_with(error, &failure);
        if (!warned)
            qn_log(run->attempt->rt, QN_LOG_WARNING, "%s; waiting until it can be written",
                   failure->message);
        if (!qn_pause(run->attempt->rt, RETRY_S, NULL))
            return qn_fail_with(error, &failure);
    }
}

/* An earlier run of this job may have got to its end, or another program may have done its line. */
static gboolean find_work_to_do(const Run *run, gboolean *needed, GError **error)
{
    g_auto(QnReport) replayed = {0};
    g_auto(QnReport) receipt = {0};
    if (!qn_journal_replay(run->folder, run->job->id, &replayed, error))
        return FALSE;
    *needed = !qn_receipt_read(run->folder, run->token, &receipt);
    return !*needed || !run->line ||
           qn_work_line_is_due(run->folder, run->job, run->line, needed, error);
}

static gboolean try_attempt(Shared *shared, QnAttempt *attempt, GError **error)
{
    const QnMessage *order = attempt->order;
    g_auto(Run) run = {
        .attempt = attempt,
        .token = order->texts[QN_ORDER_TOKEN],
        .line = order->order.kind == QN_KIND_LINE ? order->texts[QN_ORDER_COMMAND] : NULL,
        .folder = qn_folder_at(attempt->rt, session_dir(shared->session), &qn_work_line_rules),
    };
    if (!make_job(shared, &run, error)) {
        attempt->own_fault = !qn_error_is(*error, QN_ERROR_STOPPED);
        return FALSE;
    }
    qn_attempt_introduce(attempt, run.job);
    g_autoptr(QnLock) lock = qn_lock_job(run.folder, run.job->id, error);
    g_auto(QnReport) report = {0};
    gboolean needed = FALSE;
    if (!lock || !find_work_to_do(&run, &needed, error))
        return FALSE;
    if (!needed)
        return TRUE;
    const QnJob *job = run.job;
    g_autoptr(QnOutputLock) outputs =
        qn_outputs_spare_own_files(job->outputs, run.folder->path, job->makes_proofs, error)
            ? qn_outputs_lock(job->outputs, error)
            : NULL;
    return outputs &&
           qn_task_run(run.folder, job, attempt->device, &attempt->run_options, &report, error) &&
           deliver_patiently(&run, &report, error);
}

static gboolean run_attempt(void *user, QnAttempt *attempt, GError **error)
{
    for (unsigned tries = 1; !try_attempt(user, attempt, error); tries++) {
        if (!qn_job_may_start_anew(attempt->rt, tries, error))
            return FALSE;
        attempt->own_fault = FALSE;
    }
    return TRUE;
}

static gboolean serve(const Command *command, Session *session, GError **error)
{
    (void)command;
    int type = 0;
    if (getsockopt(QN_CHANNEL_FD, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof type}) != 0 ||
        type != SOCK_SEQPACKET)
        return qn_fail(error, QN_ERROR_INPUT, "`quern run` starts its own workers; use that");
    prctl(PR_SET_NAME, "quern");
    session->console.quiet = TRUE;
    g_autoptr(QnChannel) channel = qn_channel_new(QN_CHANNEL_FD);
    if (qn_args_get(session->args, "keep")) {
        g_autoptr(QnFolder) folder = session_old_folder(session, error);
        if (folder)
            qn_exec_runner_run(channel, folder, session->run_options.stall_timeout_s);
        /* With no program left to end, it dies with its supervisor as a worker does. The SIGCONT
         * that it had asked for could hang LeakSanitizer, by undoing its stop of a thread. */
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        return folder != NULL;
    }
    if (!session_device(session, error))
        return FALSE;
    Shared shared = {.session = session};
    /* A driver's exit handlers may wait for work that was given up on. */
    if (!qn_worker_run(channel, session->device, &session->run_options, run_attempt, &shared))
        _exit(QN_STATUS_DONE);
    return TRUE;
}

static const QnOption OPTIONS[] = {{"keep", NULL, "run a program, not tasks", QN_FLAG}, {0}};

const Command worker_command = {
    .name = "worker",
    .summary = "Run jobs for `quern run`, which starts this itself",
    .example = "quern run",
    .hidden = TRUE,
    .options = OPTIONS,
    .shares = SHARES_JOB_OPTIONS,
    .run = serve,
};
