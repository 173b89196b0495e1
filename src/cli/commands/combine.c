/* combine.c: `quern combine` adds and rebins the saved counts of `quern pairs`. */
#include "cli/session.h"
#include "io/output.h"
#include "workloads/pairs/regions.h"

static gboolean check(const QnArgs *args, GError **error)
{
    g_autoptr(QnJob) job = qn_combine_workload.parse(&qn_combine_workload, args, error);
    return job != NULL;
}

static gboolean deliver(Session *session, const QnJob *job, GError **error)
{
    QnOutcome outcome = {0};
    if (!job->first_phase->finish(&(QnPhaseContext){.job = job}, NULL, 0, &outcome, error))
        return FALSE;
    g_autoptr(json_t) result = outcome.result;
    g_autofree char *summary = outcome.summary;
    g_autoptr(GArray) products = outcome.products;
    for (guint i = 0; i < products->len; i++) {
        const QnProduct *product = &g_array_index(products, QnProduct, i);
        if ((product->path || !session->json) &&
            !qn_output_write(&session->rt, product->path, product->content, error))
            return FALSE;
    }
    json_object_update(session->output, result);
    qn_log(&session->rt, QN_LOG_INFO, "%s", summary);
    return TRUE;
}

static gboolean run_combine(Session *session, GError **error)
{
    g_autoptr(QnJob) job = qn_combine_workload.parse(&qn_combine_workload, session->args, error);
    g_autoptr(QnOutputLock) lock =
        job ? session_claim_outputs(session, job->outputs, job->id, FALSE, error) : NULL;
    return lock && qn_job_prepare(job, &session->rt, error) && deliver(session, job, error);
}

const Command combine_command = {
    .name = "combine",
    .operands = "FILE...",
    .summary = QN_COMBINE_SUMMARY,
    .example = QN_COMBINE_EXAMPLE,
    .queued = QUEUED_ON_HOST,
    .check = check,
    .options = qn_combine_options,
    .run = run_combine,
};
