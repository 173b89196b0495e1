/* workload.c: `quern WORKLOAD ...` runs one job, or each job of a --list. */
#include "cli/session.h"
#include "io/output.h"
#include "run/job.h"
#include "run/journal.h"

/* A proof is often verified in a folder that cannot be written to, such as another user's. */
static gboolean choose_folder(QnRun *run, const QnJob *job, GError **error)
{
    Session *session = run->user;
    const gboolean needs_one = !job->only_judges || qn_args_has(session->args, "dir");
    run->folder = session_folder(session, needs_one ? error : NULL);
    if (needs_one || (run->folder && qn_file_is_writable(run->folder->state_path)))
        return run->folder != NULL;
    run->folder = NULL;
    qn_log(run->rt, QN_LOG_INFO,
           QN_STATE_FOLDER " cannot be written to, so no checkpoint is kept; --dir names another "
                           "folder");
    return TRUE;
}

static gboolean open_devices(QnRun *run, GError **error)
{
    Session *session = run->user;
    if (!session_device(session, error))
        return FALSE;
    run->devices = (QnDevice *const *)session->opened->pdata;
    run->n_devices = session->opened->len;
    return TRUE;
}

static gboolean admit(QnRun *run, const QnJob *job, GError **error)
{
    return session_spare_queued_outputs(run->user, job->outputs, job->id, error);
}

static gboolean print(QnRun *run, GBytes *content, GError **error)
{
    Session *session = run->user;
    console_make_way(&session->console);
    return session->json || qn_output_write(run->rt, NULL, content, error);
}

static gboolean has_printed(const Session *session, const GArray *products)
{
    for (guint i = 0; i < products->len && !session->json; i++) {
        if (!g_array_index(products, QnProduct, i).path)
            return TRUE;
    }
    return FALSE;
}

/* A job with products has no line in the results, so its checkpoint stays if stdout has failed.
 * It also stays under BOINC, which may start an ended task again, and clears the slot itself. */
static gboolean publish(QnRun *run, const QnJob *job, const QnReport *report, GError **error)
{
    (void)job, (void)error;
    Session *session = run->user;
    if (!report->products)
        return TRUE;
    if (has_printed(session, report->products))
        qn_log(run->rt, QN_LOG_INFO, "%s", report->summary);
    else
        json_object_update_new(session->output, session_show_report(session, report));
    if (report->rejects)
        session_reject(session, report->summary);
    run->keeps_checkpoint = !session_print_json(session) || session->boinc;
    return TRUE;
}

static json_t *show_listed(void *session, const QnReport *report)
{
    return session_show_report(session, report);
}

/* The whole list is read first, so that a bad line is named before any work. */
static gboolean run_list(QnRun *run, Session *session, GError **error)
{
    run->folder = session_folder(session, error);
    g_autoptr(GArray) list = run->folder && qn_journal_replay_all(run->folder, NULL, error)
                                 ? run->workload->list.read(run->args, run->folder, error)
                                 : NULL;
    if (!list)
        return FALSE;
    json_t *results = json_array();
    json_object_set_new(session->output, "results", results);
    run->hooks = (QnRunHooks){.admit = admit};
    return list->len == 0 ||
           (open_devices(run, error) && qn_run_batch(run, list, qn_args_count(run->args, "at-once"),
                                                     show_listed, results, session->opened, error));
}

static gboolean run_workload(Session *session, GError **error)
{
    QnRun run = {.rt = &session->rt,
                 .workload = session->command->workload,
                 .args = session->args,
                 .options = session->run_options,
                 .receipt_prefix = session->boinc ? "boinc-" : NULL,
                 .hooks = {choose_folder, open_devices, admit, print, publish},
                 .user = session};
    if (qn_args_has(run.args, "list"))
        return run_list(&run, session, error);
    if (qn_args_has(run.args, "at-once"))
        return qn_fail(error, QN_ERROR_INPUT, "--at-once needs a --list of jobs");
    session->divides = qn_workload_divides(run.workload);
    if (session->divides &&
        !qn_cluster_join(&session->rt, &session->cluster, &session->rank, error))
        return FALSE;
    run.cluster = session->cluster;
    if (session->rank.rank > 0) {
        session->console.quiet = TRUE;
        if (qn_run_parts(&run)) {
            session->json = FALSE;
            return TRUE;
        }
        session->console.quiet = qn_args_has(run.args, "quiet");
    }
    g_auto(QnReport) report = {0};
    if (!qn_run(&run, &report, error))
        return FALSE;
    if (!report.products)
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
        .queued = QUEUED_ON_DEVICE,
        .options = workload->options,
        .shares = SHARES_JOB_OPTIONS,
        .run = run_workload,
    };
}
