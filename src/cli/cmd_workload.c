/* cmd_workload.c: `quern WORKLOAD ...` runs one job. */
#include "cli/session.h"
#include "task/journal.h"

static void add_options(const Command *command, GPtrArray *lists)
{
    g_ptr_array_add(lists, (void *)command->workload->options);
    g_ptr_array_add(lists, (void *)command->workload->line_options);
    g_ptr_array_add(lists, (void *)command->workload->kernel_options);
    add_task_options(lists);
}

static gboolean run_job(Session *session, const QnJob *job, QnReport *report, GError **error)
{
    const QnFolder *folder = session_folder(session, error);
    QnDevice *device = folder ? session_device(session, error) : NULL;
    g_autoptr(QnLock) lock = device ? qn_lock_job(folder, job->id, error) : NULL;
    g_autoptr(GArray) other_jobs = qn_reports_new(); /* These are logged, but are not the answer. */
    if (!lock || !qn_journal_replay_all(folder, other_jobs, error) ||
        !qn_journal_replay(folder, job->id, report, error))
        return FALSE;
    /* A run of this very job that was cut short at its end has now been completed. */
    if (report->result && !job->pauses)
        return TRUE;
    qn_report_clear(report);
    return qn_task_run(folder, job, device, &session->host, report, error) &&
           (job->pauses || session_commit(session, job, NULL, report, error));
}

static gboolean run(const Command *command, Session *session, GError **error)
{
    g_autoptr(QnJob) job = command->workload->parse(session->args, error);
    g_auto(QnReport) report = {0};
    if (!job || !run_job(session, job, &report, error))
        return FALSE;
    json_object_update_new(session->output, session_show_report(session, &report));
    return TRUE;
}

Command workload_command(const QnWorkload *workload)
{
    return (Command){
        .name = workload->name,
        .operands = workload->operands,
        .summary = workload->summary,
        .example = workload->example,
        .workload = workload,
        .add_options = add_options,
        .run = run,
    };
}
