/* workload.c: `quern WORKLOAD ...` runs one job, alone or with a crew. */
#include <unistd.h>

#include "cli/batch.h"
#include "io/output.h"
#include "run/journal.h"
#include "run/part_workers.h"
#include "run/work_lines.h"
#include "task/checkpoint.h"
#include "task/part_worker.h"
#include "workloads/workloads.h"

typedef struct {
    QnJob *job;
    QnRuntime *rt;
    GError *error;
} Preparation;

static void *prepare(void *data)
{
    Preparation *preparation = data;
    qn_job_prepare(preparation->job, preparation->rt, &preparation->error);
    return NULL;
}

/* A driver takes about as long to start as large inputs take to read, so both go on at once. The
 * driver gets the thread that lasts: PoCL gives its first caller a signal stack. */
static gboolean get_ready(Session *session, QnJob *job, GError **error)
{
    const QnWorkload *workload = job->workload;
    if (!workload->prepare)
        return qn_job_prepare(job, &session->rt, error) && session_device(session, error);
    Preparation preparation = {job, &session->rt, NULL};
    GThread *thread = g_thread_try_new("quern-inputs", prepare, &preparation, NULL);
    g_autoptr(GError) no_device = NULL;
    QnDevice *device = session_device(session, &no_device);
    if (device)
        qn_device_start_early(device);
    if (thread)
        g_thread_join(thread);
    else
        prepare(&preparation);
    if (preparation.error)
        return qn_fail_with(error, &preparation.error);
    return device || qn_fail_with(error, &no_device);
}

/* Where a job runs. */
typedef struct {
    QnDevice *device;
    const QnRunOptions *run_options;
    QnPartWorkers
        *part_workers; /* The other ranks; the task takes it. NULL if the job is one of a list. */
} Venue;

/* This process's devices join the crew if there is company. */
static gboolean run_task(Session *session, const QnJob *job, Venue *venue, QnReport *report,
                         GError **error)
{
    g_autoptr(QnPartWorkers) part_workers = g_steal_pointer(&venue->part_workers);
    QnRunOptions run_options = *venue->run_options;
    if (part_workers && (session->cluster || session->opened->len > 1))
        run_options.part_workers = qn_part_workers_links(part_workers);
    for (guint i = 0; run_options.part_workers && i < session->opened->len; i++) {
        QnDevice *device = session->opened->pdata[i];
        g_autofree char *name = session->cluster
                                    ? g_strdup("rank 0")
                                    : g_strdup_printf("device %u", qn_device_info(device)->index);
        if (!qn_part_workers_add_thread(part_workers, name, job, device, &run_options, error))
            return FALSE;
    }
    return qn_task_run(session->folder, job, venue->device, &run_options, report, error);
}

/* The checkpoint stays until all is written, so that the same command can do only this again. BOINC
 * may start a task again that has ended, and clears the slot itself. */
static gboolean deliver(Session *session, const QnJob *job, const QnReport *report, GError **error)
{
    gboolean printed = FALSE;
    for (guint i = 0; i < report->products->len; i++) {
        const QnProduct *product = &g_array_index(report->products, QnProduct, i);
        if (!product->path && session->json)
            continue;
        console_make_way(&session->console);
        printed = printed || !product->path;
        if (!qn_output_write(&session->rt, product->path, product->content, error)) {
            g_prefix_error(error, "%s is done and safe in its checkpoint, but: ", job->id);
            return FALSE;
        }
    }
    if (printed)
        qn_log(&session->rt, QN_LOG_INFO, "%s", report->summary);
    else
        json_object_update_new(session->output, session_show_report(session, report));
    if (report->rejects)
        session_reject(session, report->summary);
    g_autoptr(GError) failure = NULL;
    if (session_print_json(session) && !session->boinc && !job->has_no_folder &&
        !qn_checkpoint_delete(session->folder, job->id, &failure))
        qn_log(&session->rt, QN_LOG_WARNING, "%s", failure->message);
    return TRUE;
}

static gboolean run_job(Session *session, const QnJob *job, Venue *venue, json_t *output,
                        GError **error)
{
    const QnFolder *folder = session->folder;
    g_auto(QnReport) report = {0};
    if (job->has_no_folder)
        return run_task(session, job, venue, &report, error) &&
               deliver(session, job, &report, error);
    g_autoptr(QnLock) lock = qn_lock_job(folder, job->id, error);
    g_autoptr(GArray) other_jobs = qn_reports_new(); /* These are logged, but are not the answer. */
    g_autoptr(QnOutputLock) outputs =
        lock ? session_claim_outputs(session, job->outputs, job->id, job->makes_proofs, error)
             : NULL;
    if (!outputs || !qn_journal_replay_all(folder, other_jobs, error) ||
        !qn_journal_replay(folder, job->id, &report, error))
        return FALSE;
    g_autofree char *token = session->boinc ? g_strconcat("boinc-", job->id, NULL) : NULL;
    if (token && !report.result)
        qn_receipt_read(folder, token, &report);
    /* Unless a run of this very job that was cut short at its end has now been completed. */
    if (!report.result || job->pauses) {
        qn_report_clear(&report);
        if (!run_task(session, job, venue, &report, error))
            return FALSE;
        if (report.products)
            return deliver(session, job, &report, error);
        if (!job->pauses &&
            !qn_work_line_commit(folder, job, session->args, NULL, token, &report, error))
            return FALSE;
    }
    json_object_update_new(output, session_show_report(session, &report));
    return TRUE;
}

static gboolean run_listed(Session *session, const QnJob *job, QnDevice *device,
                           const QnRunOptions *run_options, json_t *output, GError **error)
{
    return run_job(session, job, &(Venue){device, run_options, NULL}, output, error);
}

/* The whole list is read first, so that a bad line is named before any work. */
static gboolean run_list(const QnWorkload *workload, Session *session, GError **error)
{
    g_autoptr(GArray) replayed = qn_reports_new();
    if (!session_folder(session, error) || !qn_journal_replay_all(session->folder, replayed, error))
        return FALSE;
    g_autoptr(GArray) list = workload->list.read(session->args, session->folder, error);
    return list && run_batch(session, workload, list, qn_args_count(session->args, "at-once"),
                             run_listed, error);
}

/* A proof is often verified where it lies, as on another user's disk. */
static gboolean find_folder(Session *session, QnJob *job, GError **error)
{
    const gboolean needs_one = !job->only_judges || qn_args_get(session->args, "dir");
    const QnFolder *folder = session_folder(session, needs_one ? error : NULL);
    if (needs_one || (folder && access(folder->state_path, W_OK) == 0))
        return folder != NULL;
    job->has_no_folder = TRUE;
    if (!folder)
        session->folder = qn_folder_at(&session->rt, session_dir(session), &qn_work_line_rules);
    qn_log(&session->rt, QN_LOG_INFO,
           "%s cannot be written to, so no checkpoint is kept; --dir names another folder",
           session->folder->state_path);
    return TRUE;
}

static gboolean lead(const QnWorkload *workload, Session *session, GError **error)
{
    g_autoptr(QnPartWorkers) part_workers = qn_part_workers_new();
    for (unsigned rank = 1; rank < session->rank.ranks; rank++)
        qn_part_workers_add_link(part_workers, qn_cluster_link(session->cluster, rank));
    g_autoptr(QnJob) job = workload->parse(workload, session->args, error);
    if (!job || !find_folder(session, job, error) || !get_ready(session, job, error))
        return FALSE;
    Venue venue = {session->device, &session->run_options, g_steal_pointer(&part_workers)};
    const gboolean ok = run_job(session, job, &venue, session->output, error);
    part_workers = venue.part_workers;
    return ok;
}

/* A rank other than the first writes no file, and leaves the result and any error to that one. */
static void follow(const QnWorkload *workload, Session *session)
{
    session->json = FALSE;
    session->console.quiet = TRUE;
    const QnLink link = qn_cluster_link(session->cluster, 0);
    g_autoptr(GError) error = NULL;
    g_autoptr(QnJob) job = workload->parse(workload, session->args, &error);
    if (job)
        job->is_copy = TRUE;
    if (job && get_ready(session, job, &error))
        qn_part_worker_serve(&link, job, session->device, &session->run_options);
    else
        qn_part_worker_decline(&link, error);
}

static gboolean run(const Command *command, Session *session, GError **error)
{
    if (command->workload->list.read && qn_args_get(session->args, "list"))
        return run_list(command->workload, session, error);
    if (qn_args_get(session->args, "at-once"))
        return qn_fail(error, QN_ERROR_INPUT, "--at-once needs a --list of jobs");
    session->divides = qn_workload_divides(command->workload);
    if (session->divides && !qn_cluster_join(&session->cluster, &session->rank, error))
        return FALSE;
    if (session->rank.rank > 0) {
        follow(command->workload, session);
        return TRUE;
    }
    /* The other ranks have gone once a job has ended. */
    for (unsigned tries = 1; !lead(command->workload, session, error); tries++) {
        if (session->cluster || !qn_job_may_start_anew(&session->rt, tries, error))
            return FALSE;
    }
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
        .queued = QUEUED_ON_DEVICE,
        .options = workload->options,
        .shares = SHARES_JOB_OPTIONS,
        .run = run,
    };
}
