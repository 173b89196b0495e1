/* bench.c: the jobs of `quern bench gamma`, on made-up photons. docs/performance.md describes them.
 */
#include "base/error.h"
#include "workloads/gamma/gamma.h"

static const struct {
    const char *name;
    size_t photons;
    double band_hz;
    uint32_t length;
} JOBS[] = {{"small", 500, 0.005, 0}, {"usual", 7000, 100, 0}, {"long", 7000, 100, 1 << 23}};

static QnPhotons synthetic_photons(size_t count)
{
    const double mean_gap_s = 3e4;
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    const QnPhotons photons = {g_new0(QnPhoton, count), count, 56000, TRUE};
    double time_s = -mean_gap_s * (double)count / 2;
    for (size_t i = 0; i < count; i++) {
        photons.list[i].time_s = time_s += g_rand_double_range(random, 0, 2 * mean_gap_s);
        photons.list[i].weight = g_rand_double_range(random, 0.4, 1);
    }
    return photons;
}

QnJob *qn_gamma_parse_bench(const QnWorkload *workload, const QnArgs *args, GError **error)
{
    (void)workload;
    size_t i = 0;
    while (i < G_N_ELEMENTS(JOBS) && !g_str_equal(args->operands[0], JOBS[i].name))
        i++;
    if (i == G_N_ELEMENTS(JOBS) || args->operands[1]) {
        qn_error_set(error, QN_ERROR_INPUT, "the benchmarks of gamma are long, usual and small");
        return NULL;
    }
    g_autoptr(QnJob) job = qn_gamma_job_new();
    QnGammaParams *params = job->params;
    params->photons = synthetic_photons(JOBS[i].photons);
    params->box.freq = (QnRange){200, 200 + JOBS[i].band_hz, 0};
    params->box.f1dot = (QnRange){-1e-10, 0, 0};
    g_free(job->id);
    job->id = g_strconcat("gamma-", JOBS[i].name, NULL);
    return qn_gamma_settle(params, JOBS[i].length, error) ? g_steal_pointer(&job) : NULL;
}
