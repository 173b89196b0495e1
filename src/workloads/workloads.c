#include "workloads/workloads.h"

#include "base/error.h"
#include "task/journal.h"
#include "workloads/fermat/fermat.h"
#include "workloads/gamma/gamma.h"
#include "workloads/mersenne/ll.h"
#include "workloads/mersenne/pm1/pm1.h"
#include "workloads/mersenne/prp.h"
#include "workloads/pairs/pairs.h"
#include "workloads/radio/radio.h"
#include "workloads/waves/waves.h"

const QnWorkload *const qn_workloads[] = {
    &qn_prp_workload,    &qn_ll_workload,
    &qn_pm1_workload,    &qn_cert_workload,
    &qn_gfn_workload,    &qn_verify_workload,
    &qn_pairs_workload,  &qn_dedisperse_workload,
    &qn_bursts_workload, &qn_ffa_workload,
    &qn_fold_workload,   &qn_gamma_workload,
    &qn_waves_workload,  NULL,
};

const QnWorkload *qn_workload_named(const char *name)
{
    const QnWorkload *const *workload = qn_workloads;
    while (*workload && !g_str_equal((*workload)->name, name))
        workload++;
    return *workload;
}

QnJob *qn_workloads_parse_line(const char *line, const QnArgs *args, GError **error)
{
    for (const QnWorkload *const *workload = qn_workloads; *workload; workload++) {
        g_autoptr(GError) refusal = NULL;
        QnJob *job = (*workload)->parse_line ? (*workload)->parse_line(line, args, &refusal) : NULL;
        if (job) {
            job->is_of_line = TRUE;
            return job;
        }
        if (refusal) {
            qn_fail_with(error, &refusal);
            return NULL;
        }
    }
    qn_error_set(error, QN_ERROR_INPUT,
                 "this is not a work line, such as PRP=1,2,136279841,-1; start a comment with #");
    return NULL;
}

static char *job_of(const char *line)
{
    g_autoptr(QnJob) job = qn_workloads_parse_line(line, &(QnArgs){0}, NULL);
    return job ? g_strdup(job->id) : NULL;
}

static char *rest_of(const char *line)
{
    g_autoptr(QnJob) job = qn_workloads_parse_line(line, &(QnArgs){0}, NULL);
    return job && job->workload->rest_of_line ? job->workload->rest_of_line(line) : NULL;
}

const QnLineRules qn_workloads_lines = {job_of, rest_of};

static void name_files_left(const QnFolder *folder, const QnJob *job, const char *line)
{
    g_autofree char *rest = rest_of(line);
    g_autofree char *dropped = rest ? job_of(rest) : NULL;
    g_autofree char *prefix = g_strconcat(dropped ? dropped : job->id, ".", NULL);
    g_autoptr(GPtrArray) names = qn_folder_list_state(folder, prefix, "");
    if (dropped && !g_str_equal(dropped, job->id) && names->len > 0)
        qn_log(folder->rt, QN_LOG_WARNING, "%s is no longer needed; you may delete %s/%s*", dropped,
               folder->state_path, prefix);
}

gboolean qn_workloads_commit(const QnFolder *folder, const QnJob *job, const QnArgs *args,
                             const char *line, const char *token, QnReport *report, GError **error)
{
    QnWorkOrigin origin = qn_workfile_find(folder, job->id, line);
    origin.token = token;
    origin.goes_on = report->line_goes_on;
    g_autofree char *found = origin.line;
    g_autoptr(QnJob) assigned = found ? qn_workloads_parse_line(found, args, NULL) : NULL;
    if (found && g_strcmp0(found, line) != 0)
        qn_log(folder->rt, QN_LOG_INFO, "%s: the result completes the line '%s' of %s", job->id,
               found, qn_work_file_name(origin.file).text);
    if (found && !origin.goes_on)
        name_files_left(folder, job, found);
    return qn_journal_commit(folder, job->id, report, (assigned ? assigned : job)->labels, &origin,
                             error);
}
