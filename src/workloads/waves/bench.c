/* bench.c: the jobs of `quern bench waves`, on made-up noise. docs/performance.md describes them.
 */
#include "astro/turns.h"
#include "base/error.h"
#include "workloads/waves/waves.h"

enum {
    START_GPS_S = 1167609618,
    SFT_S = 1800,
};

typedef struct {
    const char *name;
    QnWavesMethod method;
    uint32_t segments, sfts; /* Each of two detectors has `sfts` in a segment. */
    double band_hz, mismatch;
} Job;

static const Job JOBS[] = {{"small", QN_RESAMPLING, 1, 12, 0.02, 0.002},
                           {"resamp", QN_RESAMPLING, 1, 240, 0.05, 0.2},
                           {"demod", QN_DEMODULATION, 1, 240, 0.05, 0.2},
                           {"segments", QN_RESAMPLING, 12, 240, 0.05, 0.2}};

static gboolean make_data(QnWavesData *data, const QnWavesBox *box, const Job *job, GError **error)
{
    data->duration_s = SFT_S;
    data->count = 2 * (size_t)job->segments * job->sfts;
    data->sfts = g_new(QnSft, data->count);
    for (uint32_t i = 0; i < data->count; i++) {
        const uint32_t segment = i / (2 * job->sfts);
        data->sfts[i] =
            (QnSft){.gps_s = START_GPS_S + SFT_S * (segment * job->sfts + i % job->sfts),
                    .detector = i / job->sfts % 2,
                    .segment = segment};
    }
    if (!qn_waves_data_lay_out(data, box, &(QnRuntime){0}, error) ||
        !qn_waves_data_reserve(data, error))
        return FALSE;
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (size_t i = 0; i < data->count * data->width; i++) {
        const double magnitude = sqrt(-log(1 - g_rand_double(random)));
        data->bins[i] = (float complex)(magnitude * qn_phasor(g_rand_double(random)));
    }
    g_autofree double *weights = g_new(double, data->count);
    for (size_t i = 0; i < data->count; i++)
        weights[i] = 1;
    return qn_waves_data_weigh(data, weights, error);
}

QnJob *qn_waves_parse_bench(const QnWorkload *workload, const QnArgs *args, GError **error)
{
    (void)workload;
    const Job *chosen = JOBS;
    while (chosen < JOBS + G_N_ELEMENTS(JOBS) && !g_str_equal(args->operands[0], chosen->name))
        chosen++;
    if (chosen == JOBS + G_N_ELEMENTS(JOBS) || args->operands[1]) {
        qn_error_set(error, QN_ERROR_INPUT,
                     "the benchmarks of waves are resamp, demod, segments and small");
        return NULL;
    }
    g_autoptr(QnJob) job = qn_waves_job_new();
    QnWavesParams *params = job->params;
    params->box =
        (QnWavesBox){.ra = 6.12,
                     .dec = 1.03,
                     .reference_gps_s = START_GPS_S + SFT_S * chosen->segments * chosen->sfts / 2.0,
                     .spins = {{148, 148 + chosen->band_hz, 0}, {-1e-8 / chosen->segments, 0, 0}},
                     .mismatch = chosen->mismatch,
                     .method = chosen->method};
    g_free(job->id);
    job->id = g_strconcat("waves-", chosen->name, NULL);
    return make_data(&params->data, &params->box, chosen, error) && qn_waves_settle(params, error)
               ? g_steal_pointer(&job)
               : NULL;
}
