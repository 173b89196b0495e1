#include "workloads/workloads.h"

#include "base/error.h"
#include "base/files.h"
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

/* `quern verify` gives a proof to the workload whose format it is in. */
static QnJob *parse_verify(const QnWorkload *workload, const QnArgs *args, GError **error)
{
    const char *path = args->operands[0];
    if (!path || args->operands[1]) {
        qn_error_set(error, QN_ERROR_INPUT, "verify takes one file, as in: %s", workload->example);
        return NULL;
    }
    g_autoptr(GBytes) start = qn_file_read_start(path, QN_GFN_START_BYTES, &(size_t){0}, NULL);
    QnJob *job = (start && qn_gfn_is_evidence(start) ? qn_gfn_verify_job
                                                     : qn_prp_verify_job)(path, args, error);
    if (job)
        job->only_judges = TRUE;
    return job;
}

static const QnWorkload VERIFY = {
    .name = "verify",
    .operands = "FILE",
    .summary = "Verify the proof of a Mersenne or Fermat test; the status is 1 if it is not valid",
    .example = "quern verify proof/1257787-7.proof",
    .kernel_options = qn_fft_options,
    .parse = parse_verify,
};

const QnWorkload *const qn_workloads[] = {
    &qn_prp_workload,   &qn_ll_workload,         &qn_pm1_workload,
    &qn_cert_workload,  &qn_gfn_workload,        &VERIFY,
    &qn_pairs_workload, &qn_dedisperse_workload, &qn_bursts_workload,
    &qn_ffa_workload,   &qn_fourier_workload,    &qn_fold_workload,
    &qn_gamma_workload, &qn_waves_workload,      NULL,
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
