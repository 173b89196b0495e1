/* verify.c: `quern verify` gives a proof to the workload whose format it is in. */

#include "base/error.h"
#include "base/files.h"
#include "workloads/fermat/fermat.h"
#include "workloads/mersenne/prp.h"
#include "workloads/workloads.h"

static QnJob *parse(const QnWorkload *workload, const QnArgs *args, GError **error)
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

const QnWorkload qn_verify_workload = {
    .name = "verify",
    .operands = "FILE",
    .summary = "Verify the proof of a Mersenne or Fermat test; the status is 1 if it is not valid",
    .example = "quern verify proof/1257787-7.proof",
    .kernel_options = qn_fft_options,
    .parse = parse,
};
