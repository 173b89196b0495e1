/* gamma.c: the workload's table, its job and its benchmarks. */
#include "workloads/gamma/gamma.h"

#include <inttypes.h>

#include "base/error.h"
#include "base/files.h"
#include "io/text.h"
#include "table/table.h"
#include "task/outputs.h"
#include "workloads/gamma/par.h"

enum {
    VERSION = 1, /* A checkpoint depends on this version of the grid and the follow-up. */
    HOST_BYTES = 256 << 20,
    THREAD_BYTES_A_PHOTON = 128,
};

/* `DOUBLES(member, count)` lists `count` doubles of a model. */
#define MODEL_MEMBERS(DOUBLES)                                                                     \
    DOUBLES(of[QN_FREQ], 1), DOUBLES(of[QN_F1DOT], 1), DOUBLES(of[QN_RA], 1),                      \
        DOUBLES(of[QN_DEC], 1), DOUBLES(of[QN_A1], 1), DOUBLES(of[QN_TASC], 1),                    \
        DOUBLES(of[QN_ORBIT_HZ], 1), DOUBLES(phase, 1), DOUBLES(higher, 10), DOUBLES(motion, 2),   \
        DOUBLES(position_s, 1), DOUBLES(eps1, 1), DOUBLES(eps2, 1)
#define OF_MODEL(member, count) QN_MEMBER(QnModel, member, (count) * sizeof(double))
#define OF_PULSAR(member, count) QN_MEMBER(QnPulsar, model.member, (count) * sizeof(double))

static const QnEncoding MODEL_ENCODING = QN_ENCODING(QnModel, MODEL_MEMBERS(OF_MODEL));

const QnEncoding qn_pulsar_encoding =
    QN_ENCODING(QnPulsar, QN_MEMBER(QnPulsar, h, 8), MODEL_MEMBERS(OF_PULSAR),
                QN_MEMBER(QnPulsar, s, 8), QN_MEMBER(QnPulsar, harmonic, 8));

static const QnEncoding BOX_ENCODING =
    QN_ENCODING(QnGammaBox, QN_RANGE_MEMBERS(QnGammaBox, freq), QN_RANGE_MEMBERS(QnGammaBox, f1dot),
                QN_MEMBER(QnGammaBox, centre.ra, 8), QN_MEMBER(QnGammaBox, centre.dec, 8),
                QN_MEMBER(QnGammaBox, radius, 8), QN_RANGE_MEMBERS(QnGammaBox, a1),
                QN_RANGE_MEMBERS(QnGammaBox, pb_days), QN_RANGE_MEMBERS(QnGammaBox, tasc_mjd),
                QN_MEMBER(QnGammaBox, window_s, 8), QN_MEMBER(QnGammaBox, mismatch, 8));

static void free_params(void *data)
{
    QnGammaParams *params = data;
    qn_gamma_grid_clear(&params->grid);
    g_free(params->source.events);
    g_free(params->source.spacecraft);
    g_free(params->source.weights);
    g_free(params->photons.list);
    qn_outputs_clear(params->outputs, QN_GAMMA_FILES);
    g_free(params->par_path);
    g_strfreev(params->skipped_keys);
    g_free(params);
}

static QnJob *job_new(void)
{
    const QnGammaParams params = {.scan.scanner = &qn_gamma_scanner,
                                  .box.window_s = qn_option_default(qn_gamma_options, "window"),
                                  .box.mismatch = qn_option_default(qn_gamma_options, "mismatch"),
                                  .followed =
                                      (uint32_t)qn_option_default(qn_gamma_options, "candidates")};
    return qn_job_new(&qn_gamma_workload, "gamma", json_object(),
                      g_memdup2(&params, sizeof params));
}

static QnJob *parse(const QnWorkload *workload, const QnArgs *args, GError **error)
{
    (void)workload;
    g_autoptr(QnJob) job = job_new();
    job->needs_no_device = qn_args_has(args, "par");
    return qn_gamma_parse_options(args, job->params, error) ? g_steal_pointer(&job) : NULL;
}

/* Lays the grid over the box. `length` is as for qn_gamma_grid_init. */
static gboolean settle(QnGammaParams *params, uint32_t length, GError **error)
{
    QnGammaGrid *grid = &params->grid;
    if (!qn_gamma_grid_init(grid, &params->photons, &params->box, length, error))
        return FALSE;
    QnScan *scan = &params->scan;
    scan->rows = grid->bands * grid->rows_in_band;
    scan->rows_in_band = grid->rows_in_band;
    scan->frequencies = grid->freq.count;
    scan->bins = grid->bins;
    scan->templates = (double)grid->freq.count * (double)grid->rows_in_band;
    scan->zones = scan->capacity = grid->cells;
    const size_t threads = MIN(qn_usable_cores(), params->followed + QN_GAMMA_SPARES);
    scan->host_bytes =
        HOST_BYTES + params->photons.count * (sizeof(QnPhoton) + THREAD_BYTES_A_PHOTON * threads);
    scan->bench_rows = 1;
    return TRUE;
}

static gboolean prepare_fold(QnGammaParams *params, QnRuntime *rt, GChecksum *hash, GError **error)
{
    const char *path = params->par_path;
    g_autoptr(GBytes) file = qn_file_read(path, QN_LIST_BYTES, error);
    g_autoptr(QnPar) par =
        file ? qn_par_parse(file, path, (const char *const *)params->skipped_keys, error) : NULL;
    if (!par || !qn_photons_read(rt, &params->source, &params->photons, hash, error))
        return FALSE;
    if (!qn_par_has_position(par) && !params->photons.are_barycentred)
        return qn_fail(error, QN_ERROR_INPUT,
                       "%s has no RAJ and DECJ, which these photons need to be barycentred", path);
    if (!qn_photons_observe(rt, &params->photons, error))
        return FALSE;
    params->model = qn_par_model(par, params->photons.epoch_mjd);
    if (!qn_model_is_precise(&params->model, &params->photons))
        return qn_fail(error, QN_ERROR_INPUT,
                       "%s: the phase reaches over 10^13 cycles at these photons; check F0, its "
                       "derivatives and PEPOCH",
                       path);
    if (*qn_par_unused(par))
        qn_log(rt, QN_LOG_INFO, "%s: these keys are not used: %s", path, qn_par_unused(par));
    qn_hash_encoded(&MODEL_ENCODING, &params->model, 1, hash);
    return TRUE;
}

static gboolean prepare_search(QnGammaParams *params, QnRuntime *rt, GChecksum *hash,
                               GError **error)
{
    const char *path = params->source.events;
    if (!qn_photons_read(rt, &params->source, &params->photons, hash, error))
        return FALSE;
    if (params->photons.are_barycentred && params->box.radius > 0)
        return qn_fail(error, QN_ERROR_INPUT,
                       "--radius: %s is already barycentred for one position, so no other can be "
                       "tried",
                       path);
    if (!params->photons.are_barycentred && !params->has_position)
        return qn_fail(error, QN_ERROR_INPUT,
                       "%s is not barycentred, so a search needs --ra and --dec", path);
    if (!params->has_position && params->outputs[QN_GAMMA_PAR_OUT])
        return qn_fail(error, QN_ERROR_INPUT,
                       "--par-out needs --ra and --dec: the position that %s was barycentred for",
                       path);
    qn_hash_encoded(&BOX_ENCODING, &params->box, 1, hash);
    qn_hash_encoded(&qn_u32_encoding, &params->followed, 1, hash);
    return qn_photons_observe(rt, &params->photons, error) && settle(params, 0, error);
}

static void describe_search(const QnJob *job, const QnRuntime *rt)
{
    const QnGammaParams *params = job->params;
    const QnGammaGrid *grid = &params->grid;
    qn_log(rt, QN_LOG_INFO,
           "%s: %zu photons in %" PRIu64 " pairs; %.0f templates, which are %" PRIu64
           " in frequency x %" PRIu64 " in f1dot x %u on the sky x %" PRIu64 " in the orbit",
           job->id, params->photons.count, grid->pairs->count, params->scan.templates,
           grid->freq.count, grid->f1dot.count, grid->sky->len,
           grid->a1.count * grid->tasc.count * grid->orbit_hz.count);
    const double leaked = grid->pairs->greatest / (G_PI * params->box.window_s);
    if (leaked > params->box.freq.low)
        qn_log(rt, QN_LOG_WARNING,
               "with so many photons in a window, their steady rate moves S by more than 1 below "
               "%.2g Hz, and may hide a pulsar; lengthen --window, or start --freq there",
               leaked);
}

static gboolean prepare(QnJob *job, QnRuntime *rt, GError **error)
{
    QnGammaParams *params = job->params;
    g_autoptr(GChecksum) hash = g_checksum_new(G_CHECKSUM_SHA256);
    params->wants_arrays = job->wants_arrays;
    qn_table_add_source(job->sources, params->source.events);
    qn_table_add_source(job->sources, params->source.spacecraft);
    if (!qn_outputs_check(job, rt, params->outputs, QN_GAMMA_FILES, error) ||
        !(params->par_path ? prepare_fold : prepare_search)(params, rt, hash, error))
        return FALSE;
    qn_scan_name_job(job, VERSION, hash, params->grid.length);
    if (!params->source.weights)
        qn_log(rt, QN_LOG_INFO, "%s: with no --weights, every photon counts as 1", job->id);
    if (!params->par_path)
        describe_search(job, rt);
    return TRUE;
}

/* The jobs of `quern bench gamma`, on made-up photons. See docs/performance.md. */

static const struct {
    const char *name;
    size_t photons;
    double band_hz;
    uint32_t length;
} BENCHMARKS[] = {{"small", 500, 0.005, 0}, {"usual", 7000, 100, 0}, {"long", 7000, 100, 1 << 23}};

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

static QnJob *parse_bench(const QnWorkload *workload, const QnArgs *args, GError **error)
{
    (void)workload;
    size_t i = 0;
    while (i < G_N_ELEMENTS(BENCHMARKS) && !g_str_equal(args->operands[0], BENCHMARKS[i].name))
        i++;
    if (i == G_N_ELEMENTS(BENCHMARKS) || args->operands[1]) {
        qn_error_set(error, QN_ERROR_INPUT, "the benchmarks of gamma are long, usual and small");
        return NULL;
    }
    g_autoptr(QnJob) job = job_new();
    QnGammaParams *params = job->params;
    params->photons = synthetic_photons(BENCHMARKS[i].photons);
    params->box.freq = (QnRange){200, 200 + BENCHMARKS[i].band_hz, 0};
    params->box.f1dot = (QnRange){-1e-10, 0, 0};
    g_free(job->id);
    job->id = g_strconcat("gamma-", BENCHMARKS[i].name, NULL);
    return settle(params, BENCHMARKS[i].length, error) ? g_steal_pointer(&job) : NULL;
}

const QnWorkload qn_gamma_workload = {
    .name = "gamma",
    .operands = "EVENTS",
    .summary = "Search gamma-ray photons for a pulsar, or fold them with its par file",
    .example = "quern gamma events.fits --weights W --ra 00:30:27 --dec +04:51:40 --radius 1arcmin "
               "--freq 100:400 --f1dot -1e-14:0 --par-out best.par --plot best.svg",
    .options = qn_gamma_options,
    .parse = parse,
    .prepare = prepare,
    .free_params = free_params,
    .phases = (const QnPhase *const[]){&qn_scan_phase, &qn_refine_phase, NULL},
    .bench.parse = parse_bench,
    .bench.variants = qn_scan_variants,
    .bench.on_gpu = (const char *const[]){"long", "usual", NULL},
    .bench.on_cpu = (const char *const[]){"small", NULL},
};
