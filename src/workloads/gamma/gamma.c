/* gamma.c: the workload's table, its job and its benchmarks. */
#include "workloads/gamma/gamma.h"

#include <inttypes.h>
#include <math.h>

#include "base/error.h"
#include "task/outputs.h"
#include "workloads/gamma/aliases.h"

enum {
    VERSION = 1, /* A checkpoint depends on this version of the grid and the follow-up. */
    HOST_BYTES = 256 << 20,
    THREAD_BYTES_A_PHOTON = 192,
};

/* `DOUBLES(member, count)` lists `count` doubles of a model. */
#define MODEL_MEMBERS(DOUBLES)                                                                     \
    DOUBLES(of[QN_FREQ], 1), DOUBLES(of[QN_F1DOT], 1), DOUBLES(of[QN_RA], 1),                      \
        DOUBLES(of[QN_DEC], 1), DOUBLES(of[QN_A1], 1), DOUBLES(of[QN_TASC], 1),                    \
        DOUBLES(of[QN_ORBIT_HZ], 1), DOUBLES(phase, 1), DOUBLES(higher, 10), DOUBLES(spare, 5)
#define OF_PULSAR(member, count) QN_MEMBER(QnPulsar, model.member, (count) * sizeof(double))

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
    g_clear_pointer(&params->aliases, g_array_unref);
    qn_exposure_clear(&params->exposure);
    qn_photon_source_clear(&params->source);
    qn_photons_clear(&params->photons);
    qn_outputs_clear(params->outputs, QN_GAMMA_FILES);
    qn_fold_clear(&params->fold);
    g_free(params);
}

static QnJob *job_new(void)
{
    const QnGammaParams params = {.scan.scanner = &qn_gamma_scanner,
                                  .box.window_s = QN_GAMMA_USUAL_WINDOW_S,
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
    if (!qn_gamma_grid_init(grid, &params->exposure, &params->box, length, error))
        return FALSE;
    QnScan *scan = &params->scan;
    scan->rows = grid->bands * grid->rows_in_band;
    scan->rows_in_band = grid->rows_in_band;
    scan->frequencies = grid->freq.count;
    scan->bins = grid->bins;
    scan->templates = (double)grid->freq.count * (double)grid->rows_in_band;
    scan->zones = scan->capacity = grid->cells;
    const size_t threads = MIN(qn_usable_cores(), params->followed + QN_GAMMA_SPARES);
    scan->host_bytes = HOST_BYTES + qn_pairs_points(grid->pairs) *
                                        (sizeof(QnPhoton) + THREAD_BYTES_A_PHOTON * threads);
    scan->bench_rows = 1;
    return TRUE;
}

static gboolean read_exposure(QnGammaParams *params, QnRuntime *rt, double slowest_hz,
                              GError **error)
{
    params->exposure.photons = &params->photons;
    return !params->heeds_good_time || qn_exposure_read(rt, params->source.events, &params->photons,
                                                        slowest_hz, &params->exposure, error);
}

static gboolean prepare_fold(QnGammaParams *params, QnRuntime *rt, GChecksum *hash, GError **error)
{
    if (!qn_fold_prepare(rt, &params->fold, &params->source, &params->photons, hash, error))
        return FALSE;
    const double freq = fabs(params->fold.model.of[QN_FREQ]);
    return read_exposure(params, rt, CLAMP(freq, 1e-12, QN_GAMMA_LOWEST_HZ), error);
}

/* A scan that release 0.1 would do in the same way keeps the name that it had there. */
static void hash_search(const QnGammaParams *params, GChecksum *hash)
{
    const QnRange *f2dot = &params->box.f2dot;
    const QnPhotonPairs *pairs = params->grid.pairs;
    qn_hash_encoded(&BOX_ENCODING, &params->box, 1, hash);
    qn_hash_encoded(&qn_u32_encoding, &params->followed, 1, hash);
    if (f2dot->low != 0 || f2dot->high != 0)
        qn_hash_encoded(&qn_double_encoding, (double[]){f2dot->low, f2dot->high}, 2, hash);
    if (!pairs->in_segments)
        return;
    qn_hash_encoded(&qn_double_encoding, &(double){(double)pairs->segments}, 1, hash);
    for (const QnPhoton *edge = pairs->edges.list; edge < pairs->edges.list + pairs->edges.count;
         edge++)
        qn_hash_encoded(&qn_double_encoding, (double[]){edge->time_s, edge->weight}, 2, hash);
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
    if (!qn_photons_observe(rt, &params->photons, error) ||
        !read_exposure(params, rt, QN_GAMMA_LOWEST_HZ, error))
        return FALSE;
    qn_photons_aim(&params->photons, params->box.centre.ra, params->box.centre.dec);
    if (params->box.window_s == 0)
        params->box.window_s = qn_gamma_choose_window(&params->exposure, &params->box);
    if (!settle(params, 0, error))
        return FALSE;
    params->aliases = qn_aliases_of(&params->exposure);
    hash_search(params, hash);
    return TRUE;
}

static void describe_search(const QnJob *job, const QnRuntime *rt)
{
    const QnGammaParams *params = job->params;
    const QnGammaGrid *grid = &params->grid;
    qn_log(rt, QN_LOG_INFO,
           "%s: %zu photons in %" PRIu64
           " pairs, in a window of %.0f s; %.0f templates, which are %" PRIu64
           " in frequency x %" PRIu64 " in its derivatives x %u on the sky x %" PRIu64
           " in the orbit",
           job->id, params->photons.count, grid->pairs->count, params->box.window_s,
           params->scan.templates, grid->freq.count, grid->f1dot.count * grid->f2dot.count,
           grid->sky->len, grid->a1.count * grid->tasc.count * grid->orbit_hz.count);
    const double leaked = grid->pairs->greatest / (G_PI * params->box.window_s);
    if (!params->heeds_good_time && leaked > params->box.freq.low)
        qn_log(rt, QN_LOG_WARNING,
               "with so many photons in a window, their steady rate moves S by more than 1 below "
               "%.2g Hz, and may hide a pulsar; leave out --good-time none, or start --freq there",
               leaked);
}

static gboolean prepare(QnJob *job, QnRuntime *rt, GError **error)
{
    QnGammaParams *params = job->params;
    g_autoptr(GChecksum) hash = g_checksum_new(G_CHECKSUM_SHA256);
    params->wants_arrays = job->wants_arrays;
    qn_photon_source_list(&params->source, job->sources);
    if (!qn_outputs_check(job, rt, params->outputs, QN_GAMMA_FILES, error) ||
        !(params->fold.par_path ? prepare_fold : prepare_search)(params, rt, hash, error))
        return FALSE;
    qn_scan_name_job(job, VERSION, hash, params->grid.length);
    if (!params->source.weights)
        qn_log(rt, QN_LOG_INFO, "%s: with no --weights, every photon counts as 1", job->id);
    if (!params->fold.par_path)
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
    const QnPhotons photons = {.list = g_new0(QnPhoton, count),
                               .count = count,
                               .epoch_mjd = 56000,
                               .are_barycentred = TRUE};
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
    params->exposure.photons = &params->photons;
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
