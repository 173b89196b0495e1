/* worker.c: `quern worker`, which only `quern run` starts, and one queued job within it. */
#include "queue/worker.h"
#include "cli/session.h"
#include "io/output.h"
#include "queue/exec_runner.h"
#include "run/job.h"

static gboolean admit(QnRun *run, const QnJob *job, GError **error)
{
    (void)error;
    qn_attempt_introduce(run->user, job);
    return TRUE;
}

/* What the command would have printed, if it is more than its summary. */
static GBytes *printout_of(const QnRun *run, const QnJob *job, const QnReport *report)
{
    if (qn_args_has(run->args, "json")) {
        g_autoptr(json_t) object = qn_report_object(report);
        json_object_update(object, job->labels);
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

static gboolean publish(QnRun *run, const QnJob *job, const QnReport *report, GError **error)
{
    const QnAttempt *attempt = run->user;
    g_autofree char *path = qn_entry_file(run->folder, attempt->order->job, "out");
    g_autoptr(GBytes) printout = printout_of(run, job, report);
    if (printout && !qn_output_write(run->rt, path, printout, error))
        return FALSE;
    if (printout)
        qn_log(run->rt, QN_LOG_INFO, "%s: its output is in %s", job->id, path);
    return TRUE;
}

/* The options of `quern run` count where the job has none of its own. `line` borrows *words. */
static gboolean parse_order(const Session *session, const QnMessage *order, char ***words,
                            CommandLine *line, GError **error)
{
    const gboolean is_line = order->order.kind == QN_KIND_LINE;
    g_autofree char *text =
        g_strjoin(" ", "quern", is_line ? "run" : order->texts[QN_ORDER_COMMAND],
                  order->texts[QN_ORDER_MORE_WORDS], NULL);
    if (!g_shell_parse_argv(text, NULL, words, NULL))
        return qn_fail(error, QN_ERROR_INPUT, "a quote is not closed in: %s", text);
    if (!command_line_parse(line, *words, error))
        return FALSE;
    qn_args_inherit(&line->args, session->args);
    return command_line_parse_values(line, error) &&
           (is_line || line->command.workload ||
            qn_fail(error, QN_ERROR_INPUT, "this command does not belong to a workload"));
}

static gboolean run_attempt(void *user, QnAttempt *attempt, GError **error)
{
    const Session *session = user;
    const QnMessage *order = attempt->order;
    g_auto(GStrv) words = NULL;
    g_auto(CommandLine) line = {0};
    attempt->own_fault = !parse_order(session, order, &words, &line, error);
    if (attempt->own_fault)
        return FALSE;
    qn_run_options_read(&attempt->run_options, &line.args);
    g_autoptr(QnFolder) folder = qn_folder_at(attempt->rt, session_dir(session), session->lines);
    QnRun run = {.rt = attempt->rt,
                 .workload = line.command.workload,
                 .line = order->order.kind == QN_KIND_LINE ? order->texts[QN_ORDER_COMMAND] : NULL,
                 .args = &line.args,
                 .options = attempt->run_options,
                 .folder = folder,
                 .devices = &attempt->device,
                 .n_devices = 1,
                 .token = order->texts[QN_ORDER_TOKEN],
                 .is_patient = order->order.patient,
                 .hooks = {.admit = admit, .publish = publish},
                 .user = attempt};
    g_auto(QnReport) report = {0};
    const gboolean ok = qn_run(&run, &report, error);
    attempt->own_fault = run.is_jobs_fault;
    return ok;
}

static gboolean serve(Session *session, GError **error)
{
    const QnFd link = qn_process_join_parent("quern");
    if (link < 0)
        return qn_fail(error, QN_ERROR_INPUT, "`quern run` starts its own workers; use that");
    session->console.quiet = TRUE;
    g_autoptr(QnChannel) channel = qn_channel_new(link);
    if (qn_args_get(session->args, "keep")) {
        g_autoptr(QnFolder) folder = session_old_folder(session, error);
        if (folder)
            qn_exec_runner_run(channel, folder, session->run_options.stall_timeout_s);
        /* With no program left to end, the exec runner dies with its supervisor as a worker does.
         * The SIGCONT that it had asked for could hang LeakSanitizer, by undoing its stop of a
         * thread. */
        qn_process_die_with_parent();
        return folder != NULL;
    }
    if (!session_device(session, error))
        return FALSE;
    /* A driver's exit handlers may wait for work that was given up on. */
    if (!qn_worker_run(channel, session->device, &session->run_options, run_attempt, session))
        _Exit(QN_STATUS_DONE);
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
