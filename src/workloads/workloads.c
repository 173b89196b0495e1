#include "workloads/workloads.h"

#include "base/error.h"
#include "workloads/fermat/fermat.h"
#include "workloads/gamma/gamma.h"
#include "workloads/mersenne/ll.h"
#include "workloads/mersenne/pm1/pm1.h"
#include "workloads/mersenne/prp.h"
#include "workloads/pairs/pairs.h"
#include "workloads/radio/radio.h"
#include "workloads/waves/waves.h"

enum {
    MAX_LINE_BYTES = 8192,
};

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
    if (strlen(line) > MAX_LINE_BYTES) {
        qn_error_set(error, QN_ERROR_INPUT, "it has %zu bytes, and a work line may have %d",
                     strlen(line), MAX_LINE_BYTES);
        return NULL;
    }
    for (const QnWorkload *const *workload = qn_workloads; *workload; workload++) {
        g_autoptr(GError) refusal = NULL;
        QnJob *job =
            (*workload)->lines.parse ? (*workload)->lines.parse(line, args, &refusal) : NULL;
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
