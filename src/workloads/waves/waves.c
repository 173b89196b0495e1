/* waves.c: the workload's table, its job and its benchmarks. */
#include "workloads/waves/waves.h"

#include <inttypes.h>

#include "astro/turns.h"
#include "base/error.h"
#include "base/files.h"
#include "task/outputs.h"
#include "workloads/waves/load.h"

enum {
    VERSION = 1, /* A checkpoint's detections depend on this version of the grid. */
    MOST_LIST_BYTES = 4 << 20,
    HOST_BYTES = 256 << 20,
    USUAL_CELLS = 4096,
    CELLS_A_CANDIDATE = 4,
};

static const QnEncoding BOX_ENCODING =
    QN_ENCODING(QnWavesBox, QN_MEMBER(QnWavesBox, ra, 8), QN_MEMBER(QnWavesBox, dec, 8),
                QN_MEMBER(QnWavesBox, reference_gps_s, 8), QN_RANGE_MEMBERS(QnWavesBox, spins[0]),
                QN_RANGE_MEMBERS(QnWavesBox, spins[1]), QN_RANGE_MEMBERS(QnWavesBox, spins[2]),
                QN_MEMBER(QnWavesBox, mismatch, 8), QN_MEMBER(QnWavesBox, segment_s, 8),
                QN_MEMBER(QnWavesBox, sqrt_sn[0], 8), QN_MEMBER(QnWavesBox, sqrt_sn[1], 8),
                QN_MEMBER(QnWavesBox, sqrt_sn[2], 8), QN_MEMBER(QnWavesBox, n_sqrt_sn, 4),
                QN_MEMBER(QnWavesBox, method, 4));

/* Only a job with an orbit, a patch of sky or many detectors has these in its name. */
static const QnEncoding MORE_ENCODING =
    QN_ENCODING(QnWavesBox, QN_MEMBER(QnWavesBox, radius, 8), QN_MEMBER(QnWavesBox, aims, 168),
                QN_MEMBER(QnWavesBox, sqrt_sn, 48));

static void free_params(void *data)
{
    QnWavesParams *params = data;
    g_strfreev(params->paths);
    g_free(params->segments_path);
    qn_outputs_clear(params->outputs, QN_WAVES_FILES);
    qn_waves_data_clear(&params->data);
    g_free(params);
}

static QnJob *job_new(void)
{
    const QnWavesParams params = {.scanner = qn_waves_scanner,
                                  .listed =
                                      (uint32_t)qn_option_default(qn_waves_options, "candidates"),
                                  .box.mismatch = qn_option_default(qn_waves_options, "mismatch")};
    return qn_job_new(&qn_waves_workload, "waves", json_object(),
                      g_memdup2(&params, sizeof params));
}

static QnJob *parse(const QnWorkload *workload, const QnArgs *args, GError **error)
{
    (void)workload;
    g_autoptr(QnJob) job = job_new();
    return qn_waves_parse_options(args, job->params, error) ? g_steal_pointer(&job) : NULL;
}

/* Lays the grid over the box. */
static gboolean settle(QnWavesParams *params, GError **error)
{
    QnWavesGrid *grid = &params->grid;
    const QnWavesData *data = &params->data;
    if (!qn_waves_grid_init(grid, data, &params->box, error))
        return FALSE;
    QnScan *scan = &params->scan;
    scan->rows = grid->bands * grid->rows_in_band;
    scan->rows_in_band = grid->rows_in_band;
    scan->frequencies = grid->axes[0].count;
    scan->bins = grid->bins;
    scan->templates = (double)grid->axes[0].count * (double)grid->rows_in_band;
    const uint32_t cells = CLAMP(CELLS_A_CANDIDATE * params->listed, USUAL_CELLS, UINT16_MAX);
    params->cells = qn_cells_over(grid, params->box.is_plain ? 1 : cells);
    scan->scanner = &params->scanner;
    scan->zones = params->cells.count;
    scan->capacity = params->box.is_plain ? qn_waves_plain_capacity(params) : scan->zones;
    scan->host_bytes = HOST_BYTES + sizeof *data->bins * data->count * (data->width + grid->slice);
    scan->bench_rows = 1e6 * (double)scan->rows / scan->templates;
    return TRUE;
}

static void describe(const QnJob *job, const QnRuntime *rt)
{
    const QnWavesParams *params = job->params;
    const QnWavesData *data = &params->data;
    const QnAxis *axes = params->grid.axes;
    qn_log(rt, QN_LOG_INFO,
           "%s: %zu SFTs in %u segment%s; %.0f templates by %s, which are %" PRIu64
           " in frequency x %" PRIu64 " in f1dot x %" PRIu64 " in f2dot",
           job->id, data->count, data->segments->len, data->segments->len > 1 ? "s" : "",
           params->scan.templates,
           params->grid.method == QN_RESAMPLING ? "resampling" : "demodulation", axes[0].count,
           axes[1].count, axes[2].count);
    if (params->grid.aims.count > 1)
        qn_log(rt, QN_LOG_INFO, "%s: each is tried at %" PRIu64 " points of the sky and the orbit",
               job->id, params->grid.aims.count);
    if (params->grid.cannot_resample && params->box.method == QN_METHOD_AUTO)
        qn_log(rt, QN_LOG_INFO,
               "%s: resampling would need too long an FFT; if --f1dot is wide, parts of it may "
               "be much faster",
               job->id);
    if (data->blind_segments)
        qn_log(rt, QN_LOG_WARNING,
               "%s: %u of the segments cannot tell the polarisations apart, for want of SFTs; each "
               "counts as 2F = %d",
               job->id, data->blind_segments, QN_BLIND_TWO_F);
}

static gboolean prepare(QnJob *job, QnRuntime *rt, GError **error)
{
    QnWavesParams *params = job->params;
    const char *path = params->segments_path;
    g_autoptr(GBytes) list = path ? qn_file_read(path, MOST_LIST_BYTES, error) : NULL;
    if (path && !list)
        g_prefix_error(error, "--segments takes a file, and --segment a length: ");
    g_autoptr(GArray) stretches = list ? qn_stretches_parse(list, path, error) : NULL;
    g_autoptr(GChecksum) hash = g_checksum_new(G_CHECKSUM_SHA256);
    for (char **sfts = params->paths; *sfts; sfts++)
        qn_sources_add(job->sources, *sfts, FALSE);
    if ((path && !stretches) ||
        !qn_outputs_check(job, rt, params->outputs, QN_WAVES_FILES, error) ||
        !qn_waves_load(rt, params->paths, &params->box, stretches, &params->data, hash, error) ||
        !settle(params, error))
        return FALSE;
    qn_hash_encoded(&BOX_ENCODING, &params->box, 1, hash);
    qn_hash_encoded(&qn_u32_encoding, &params->listed, 1, hash);
    const gboolean *has = params->data.has_detector;
    if (params->box.radius > 0 || qn_has_orbit(&params->box) || has[QN_G1] || has[QN_H2] ||
        has[QN_K1]) {
        qn_hash_encoded(&MORE_ENCODING, &params->box, 1, hash);
        params->scanner.record = &qn_waves_long_encoding;
    }
    if (params->box.is_plain)
        g_checksum_update(hash, (const guchar *)"plain", -1);
    const QnWavesGrid *grid = &params->grid;
    qn_scan_name_job(job, VERSION, hash,
                     grid->method == QN_RESAMPLING ? grid->samples : params->data.count);
    describe(job, rt);
    return TRUE;
}

/* The jobs of `quern bench waves`, on made-up noise. See docs/performance.md. */

enum {
    START_GPS_S = 1167609618,
    SFT_S = 1800,
};

typedef struct {
    const char *name;
    QnWavesMethod method;
    uint32_t segments, sfts; /* Each of two detectors has `sfts` in a segment. */
    double band_hz, mismatch;
} Benchmark;

static const Benchmark BENCHMARKS[] = {{"small", QN_RESAMPLING, 1, 12, 0.02, 0.002},
                                       {"resamp", QN_RESAMPLING, 1, 240, 0.05, 0.2},
                                       {"demod", QN_DEMODULATION, 1, 240, 0.05, 0.2},
                                       {"segments", QN_RESAMPLING, 12, 240, 0.05, 0.2}};

static gboolean make_data(QnWavesData *data, const QnWavesBox *box, const Benchmark *job,
                          GError **error)
{
    data->duration_s = SFT_S;
    data->count = 2 * (size_t)job->segments * job->sfts;
    data->sfts = g_new(QnSft, data->count);
    for (uint32_t i = 0; i < data->count; i++) {
        const uint32_t segment = i / (2 * job->sfts);
        data->sfts[i] =
            (QnSft){.gps_s = START_GPS_S + SFT_S * (segment * job->sfts + i % job->sfts),
                    .detector = i / job->sfts % 2 ? QN_L1 : QN_H1,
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

static QnJob *parse_bench(const QnWorkload *workload, const QnArgs *args, GError **error)
{
    (void)workload;
    const Benchmark *chosen = BENCHMARKS;
    while (chosen < BENCHMARKS + G_N_ELEMENTS(BENCHMARKS) &&
           !g_str_equal(args->operands[0], chosen->name))
        chosen++;
    if (chosen == BENCHMARKS + G_N_ELEMENTS(BENCHMARKS) || args->operands[1]) {
        qn_error_set(error, QN_ERROR_INPUT,
                     "the benchmarks of waves are resamp, demod, segments and small");
        return NULL;
    }
    g_autoptr(QnJob) job = job_new();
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
    return make_data(&params->data, &params->box, chosen, error) && settle(params, error)
               ? g_steal_pointer(&job)
               : NULL;
}

const QnWorkload qn_waves_workload = {
    .name = "waves",
    .operands = "FILE...",
    .summary = "Search SFTs or strain for a continuous gravitational wave from a known direction",
    .example = "quern waves *.sft --ra 23:23:27.9 --dec +58:48:42 --ref-time 1167782418 "
               "--freq 148:149 --f1dot -3e-9:0 -o top.txt --plot top.svg",
    .options = qn_waves_options,
    .parse = parse,
    .prepare = prepare,
    .free_params = free_params,
    .phases = (const QnPhase *const[]){&qn_scan_phase, &qn_refine_phase, NULL},
    .bench.parse = parse_bench,
    .bench.unit = "million templates",
    .bench.variants = qn_scan_variants,
    .bench.on_gpu = (const char *const[]){"resamp", "demod", "segments", NULL},
    .bench.on_cpu = (const char *const[]){"small", NULL},
};
