/* waves.c: the workload's table, and its job. */
#include "workloads/waves/waves.h"

#include <inttypes.h>

#include "base/error.h"
#include "base/files.h"
#include "task/outputs.h"
#include "workloads/waves/load.h"
#include "workloads/waves/segments.h"

enum {
    VERSION = 1, /* A checkpoint's detections depend on this version of the grid. */
    MOST_LIST_BYTES = 4 << 20,
    HOST_BYTES = 256 << 20,
    /* The scan keeps more detections than are listed, as the exact 2F puts them in another
     * order. */
    KEPT_FACTOR = 4,
    KEPT_BESIDE = 2000,
};

static const QnEncoding BOX_ENCODING =
    QN_ENCODING(QnWavesBox, QN_MEMBER(QnWavesBox, ra, 8), QN_MEMBER(QnWavesBox, dec, 8),
                QN_MEMBER(QnWavesBox, reference_gps_s, 8), QN_RANGE_MEMBERS(QnWavesBox, spins[0]),
                QN_RANGE_MEMBERS(QnWavesBox, spins[1]), QN_RANGE_MEMBERS(QnWavesBox, spins[2]),
                QN_MEMBER(QnWavesBox, mismatch, 8), QN_MEMBER(QnWavesBox, segment_s, 8),
                QN_MEMBER(QnWavesBox, sqrt_sn, 24), QN_MEMBER(QnWavesBox, n_sqrt_sn, 4),
                QN_MEMBER(QnWavesBox, method, 4));

static void free_params(void *data)
{
    QnWavesParams *params = data;
    g_strfreev(params->paths);
    g_free(params->segments_path);
    qn_outputs_clear(params->outputs, QN_WAVES_FILES);
    qn_waves_data_clear(&params->data);
    g_free(params);
}

QnJob *qn_waves_job_new(void)
{
    const QnWavesParams params = {.scan.scanner = &qn_waves_scanner,
                                  .listed =
                                      (uint32_t)qn_option_default(qn_waves_options, "candidates"),
                                  .box.mismatch = qn_option_default(qn_waves_options, "mismatch")};
    return qn_job_new(&qn_waves_workload, "waves", json_object(),
                      g_memdup2(&params, sizeof params));
}

static QnJob *parse(const QnWorkload *workload, const QnArgs *args, GError **error)
{
    (void)workload;
    g_autoptr(QnJob) job = qn_waves_job_new();
    return qn_waves_parse_options(args, job->params, error) ? g_steal_pointer(&job) : NULL;
}

gboolean qn_waves_settle(QnWavesParams *params, GError **error)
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
    scan->zones = 1;
    scan->capacity = KEPT_FACTOR * params->listed + KEPT_BESIDE;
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
        !qn_waves_settle(params, error))
        return FALSE;
    qn_hash_encoded(&BOX_ENCODING, &params->box, 1, hash);
    qn_hash_encoded(&qn_u32_encoding, &params->listed, 1, hash);
    const QnWavesGrid *grid = &params->grid;
    qn_scan_name_job(job, VERSION, hash,
                     grid->method == QN_RESAMPLING ? grid->samples : params->data.count);
    describe(job, rt);
    return TRUE;
}

const QnWorkload qn_waves_workload = {
    .name = "waves",
    .operands = "SFT...",
    .summary = "Search SFTs for a continuous gravitational wave from one point of the sky",
    .example = "quern waves *.sft --ra 23:23:27.9 --dec +58:48:42 --ref-time 1167782418 "
               "--freq 148:149 --f1dot -3e-9:0 -o top.txt --plot top.svg",
    .options = qn_waves_options,
    .parse = parse,
    .prepare = prepare,
    .free_params = free_params,
    .phases = (const QnPhase *const[]){&qn_scan_phase, &qn_refine_phase, NULL},
    .bench.parse = qn_waves_parse_bench,
    .bench.unit = "million templates",
    .bench.variants = qn_scan_variants,
    .bench.on_gpu = (const char *const[]){"resamp", "demod", "segments", NULL},
    .bench.on_cpu = (const char *const[]){"small", NULL},
};
