/* verify.c: `quern verify` gives a proof to the workload whose format it is in. */
#include <fcntl.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "workloads/fermat/fermat.h"
#include "workloads/mersenne/prp.h"
#include "workloads/workloads.h"

static QnJob *parse(const QnArgs *args, GError **error)
{
    const char *path = args->operands[0];
    if (!path || args->operands[1]) {
        qn_error_set(error, QN_ERROR_INPUT, "verify takes one file, as in: %s",
                     qn_verify_workload.example);
        return NULL;
    }
    char start[4];
    g_auto(QnFd) fd =
        g_file_test(path, G_FILE_TEST_IS_REGULAR) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    const ssize_t size = fd < 0 ? 0 : read(fd, start, sizeof start);
    return (qn_gfn_is_evidence(start, (size_t)MAX(size, 0)) ? qn_gfn_verify_job
                                                            : qn_prp_verify_job)(path, args, error);
}

const QnWorkload qn_verify_workload = {
    .name = "verify",
    .operands = "FILE",
    .summary = "Verify the proof of a Mersenne or Fermat test",
    .example = "quern verify proof/1257787-7.proof",
    .kernel_options = qn_fft_options,
    .parse = parse,
};
