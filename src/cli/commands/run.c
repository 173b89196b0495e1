/* run.c: `quern run` works through the queue and the work file, on every GPU. */
#include "cli/session.h"
#include "os/os.h"
#include "queue/supervisor.h"
#include "run/workfile.h"
#include "workloads/workloads.h"

static const QnOption OPTIONS[] = {
    {"watch", NULL, "when the queue is empty, wait for more work until stopped", QN_FLAG},
    {"max-tasks", "N", "run at most N jobs at a time in all", QN_COUNT(1, 100000)},
    {"max-per-gpu", "N", "run at most N jobs at a time on each GPU", QN_COUNT(1, 100000)},
    {"cpus", "N", "the number of CPUs that the jobs share (default: all)", QN_COUNT(1, 100000)},
    {"cpu-percent", "P", "let the jobs use at most P % of the CPUs", QN_PERCENT(1),
     .preset = "100"},
    {"ram", "SIZE", "the host memory that the jobs share (default: 90 % of it)", QN_SIZE},
    {"exclude", "DEVICE[:APP]", "keep APP, or all apps, off DEVICE; may be repeated", QN_TEXT},
    {"max-temp", "C", "hold a card's jobs while it is hotter than C degrees Celsius",
     QN_REAL(20, 150)},
    {"on-finish", "COMMAND",
     "have the shell run COMMAND after each job, with its facts in $QUERN_JOB_*", QN_TEXT},
    {"retune", NULL, "measure again how many jobs a card should hold", QN_FLAG},
    {0},
};

/* The options that were given for the jobs, in their order. */
static char **worker_words(const QnArgs *args)
{
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    for (guint i = 0; i < args->values->len; i++) {
        const QnOptionValue *value = &g_array_index(args->values, QnOptionValue, i);
        const QnOption *option = value->option;
        g_autofree char *word =
            g_strconcat("--", option->name, option->placeholder ? "=" : NULL, value->text, NULL);
        if (!value->is_preset && is_job_option(option->name))
            g_strv_builder_add(words, word);
    }
    return g_strv_builder_end(words);
}

static gboolean read_limits(const QnArgs *args, QnMachine *machine, GError **error)
{
    machine->max_tasks = qn_args_count(args, "max-tasks");
    machine->max_per_card = qn_args_count(args, "max-per-gpu");
    machine->max_temp_c = qn_args_number(args, "max-temp");
    machine->cpus =
        qn_cpus_at_percent((unsigned)qn_args_or(args, "cpus", (double)qn_usable_cores()),
                           qn_args_number(args, "cpu-percent"));
    machine->ram =
        qn_args_has(args, "ram") ? qn_args_size(args, "ram") : qn_host_memory_bytes() / 10 * 9;
    for (const QnWorkload *const *workload = qn_workloads; *workload; workload++) {
        if ((*workload)->lines.check_options && !(*workload)->lines.check_options(args, error))
            return FALSE;
    }
    return TRUE;
}

static void on_done(void *user, int64_t job, const QnReport *report)
{
    Session *session = user;
    json_t *object = session_show_report(session, report);
    if (object && job)
        json_object_set_new(object, "job", json_integer(job));
    if (object)
        json_array_append_new(json_object_get(session->output, "results"), object);
}

static void on_line_left(void *user, const char *file, size_t number, const char *line,
                         const char *reason)
{
    const Session *session = user;
    json_array_append_new(json_object_get(session->output, "left"),
                          qn_json_pack("{ss sI ss ss}", "file", file, "line", (json_int_t)number,
                                       "text", line, "reason", reason));
}

static void on_progress(void *user, const QnProgress *progress)
{
    console_progress(&((Session *)user)->console, progress);
}

static gboolean conclude(Session *session, const QnTotals *totals, GError **error)
{
    g_autofree char *path = qn_folder_file(session->folder, QN_WORK_FILE);
    if (totals->failed) {
        session->status = totals->done ? QN_STATUS_FAILED : totals->failure;
        return qn_fail(error, QN_ERROR_CHECK, "%u done, %u failed; `quern status` says why",
                       totals->done, totals->failed);
    }
    if (totals->unplaced)
        return qn_fail(error, QN_ERROR_NO_DEVICE,
                       "%u done, %u left waiting, as these devices may not take them", totals->done,
                       totals->unplaced);
    if (totals->refused)
        return qn_fail(error, QN_ERROR_INPUT,
                       "%u done, %u refused for the reasons given; the refused lines stay in %s",
                       totals->done, totals->refused,
                       qn_work_file_after(session->folder, 0) ? "their files" : path);
    if (totals->done || totals->left)
        qn_log(&session->rt, QN_LOG_INFO, "%u done, %u left", totals->done, totals->left);
    else
        qn_log(
            &session->rt, QN_LOG_INFO,
            "nothing to do: put lines such as PRP=1,2,1257787,-1 in %s, or see `quern add --help`",
            path);
    return TRUE;
}

static gboolean run(Session *session, GError **error)
{
    const QnArgs *args = session->args;
    g_auto(GStrv) words = worker_words(args);
    g_autoptr(GPtrArray) exclusions = qn_args_get_all(args, "exclude");
    QnSupervision how = {
        .args = args,
        .worker_words = (const char *const *)words,
        .devices = qn_args_get(session->args, "device"),
        .exclusions = exclusions,
        .stall_timeout_s = session->run_options.stall_timeout_s,
        .on_finish = qn_args_get(args, "on-finish"),
        .watch = qn_args_has(args, "watch"),
        .retune = qn_args_has(args, "retune"),
        .hangups = &session->hangups,
        .done = on_done,
        .line_left = on_line_left,
        .progress = on_progress,
        .user = session,
    };
    g_autoptr(QnFolder) existing = session_old_folder(session, error);
    if (!existing || !read_limits(args, &how.machine, error) ||
        !(how.folder = session_folder(session, error)))
        return FALSE;
    g_autoptr(QnFolder) former =
        session->former_dir ? qn_folder_at(&session->rt, session->former_dir, session->lines)
                            : NULL;
    if (former && !qn_workfile_take_lines(how.folder, former, error))
        return FALSE;
    json_object_set_new(session->output, "results", json_array());
    json_object_set_new(session->output, "left", json_array());
    QnTotals totals;
    return qn_supervise(&how, &totals, error) && conclude(session, &totals, error);
}

const Command run_command = {
    .name = "run",
    .summary = "Work through the queue and " QN_WORK_FILE ", on every GPU",
    .example = "echo PRP=1,2,1257787,-1 >> " QN_WORK_FILE " && quern run",
    .outlives_hangup = TRUE,
    .options = OPTIONS,
    .shares = SHARES_JOB_OPTIONS,
    .run = run,
};
