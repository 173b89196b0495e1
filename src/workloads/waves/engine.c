/* engine.c: feeds bands and aims to a method, and has the best of its scores selected. */
#include "base/error.h"
#include "base/order.h"
#include "base/parallel.h"
#include "workloads/waves/selection.h"

enum {
    GPU_POINTS = 1 << 25, /* FFT points in a batch. With fewer, launches keep the host busy. */
    CPU_POINTS = 1 << 16,
    TERMS_A_POINT = 64,       /* SFTs times templates that cost as much as an FFT point. */
    RESCORED_TERMS = 1 << 19, /* SFTs times detections, at a check. */
    LEAST_RESCORED = 16,
};

static const double PLANTED_AMPLITUDE = 10;

enum {
    SLICES,
    SCORES,
    BUFFERS
};

typedef struct {
    const QnScan *scan;
    QnFstatRig rig;
    const QnFstatMethod *method;
    void *state;
    uint64_t band, aim; /* What the device holds; the band is UINT64_MAX for nothing. */
    QnSelection *selection;
    float complex *slices; /* On their way to the device. */
    QnBuffer *buffers[BUFFERS];
} Engine;

static const QnWavesParams *params_of(const QnScan *scan)
{
    return (const QnWavesParams *)scan;
}

static const QnFstatMethod *method_of(const QnWavesGrid *grid)
{
    return grid->method == QN_RESAMPLING ? &qn_resampling : &qn_demodulation;
}

static uint32_t score_rows(const QnWavesGrid *grid, uint32_t lines)
{
    return lines * MIN(grid->refinement, 4 * grid->data->segments->len);
}

static void size_buffers(const QnScan *scan, uint32_t lines, uint64_t *sizes)
{
    const QnWavesGrid *grid = &params_of(scan)->grid;
    sizes[SLICES] = sizeof(float complex) * grid->data->count * grid->slice;
    sizes[SCORES] =
        sizeof(float) * score_rows(grid, lines) * qn_round_up(grid->bins, QN_PORTABLE_ITEMS);
}

static void add_need(const QnScan *scan, uint32_t lines, QnNeed *need)
{
    const QnWavesGrid *grid = &params_of(scan)->grid;
    uint64_t sizes[BUFFERS];
    size_buffers(scan, lines, sizes);
    qn_need_add(need, sizes, BUFFERS);
    qn_selection_need(params_of(scan), need);
    method_of(grid)->need(grid, lines, need);
}

static uint32_t useful_lines(const QnScan *scan, const QnDeviceInfo *device)
{
    const QnWavesGrid *grid = &params_of(scan)->grid;
    const uint64_t padded = qn_round_up(grid->bins, QN_PORTABLE_ITEMS);
    const uint64_t points =
        grid->method == QN_RESAMPLING
            ? MAX(2 * (uint64_t)grid->length * grid->data->segments->len, grid->samples)
            : padded * (grid->data->count / TERMS_A_POINT + 1);
    return (uint32_t)CLAMP((device->type == QN_DEVICE_GPU ? GPU_POINTS : CPU_POINTS) / points, 1,
                           grid->coarse_f1dots * grid->axes[2].count);
}

static void close_engine(void *data)
{
    Engine *engine = data;
    if (engine->state)
        engine->method->close(engine->state);
    qn_buffers_free(engine->buffers, BUFFERS);
    qn_selection_free(engine->selection);
    g_free(engine->slices);
    g_free(engine);
}

static void *open_engine(const QnScan *scan, QnStream *stream, uint32_t lines, GError **error)
{
    const QnWavesGrid *grid = &params_of(scan)->grid;
    Engine *engine = g_new(Engine, 1);
    *engine = (Engine){.scan = scan, .method = method_of(grid), .band = UINT64_MAX};
    uint64_t sizes[BUFFERS];
    size_buffers(scan, lines, sizes);
    if (qn_buffers_new(stream, sizes, BUFFERS, engine->buffers, error)) {
        engine->slices = g_malloc(sizes[SLICES]);
        engine->rig = (QnFstatRig){grid,
                                   stream,
                                   lines,
                                   qn_groups_for(grid->bins),
                                   engine->buffers[SLICES],
                                   engine->buffers[SCORES]};
        engine->selection = qn_selection_new(params_of(scan), &engine->rig, error);
        engine->state = engine->selection ? engine->method->open(&engine->rig, error) : NULL;
    }
    if (!engine->state)
        g_clear_pointer(&engine, close_engine);
    return engine;
}

/* A signal that the first filter matches, in the place of the data. */
static void plant(const QnWavesGrid *grid, const QnDetection *at, const QnSft *sft,
                  QnEmission emission, uint32_t start, float complex *slice)
{
    const QnSpin spin = qn_scanned_spin(grid, at->place, at->trial, sft->segment);
    double complex values[2 * QN_SINC_TERMS];
    int64_t first = 0;
    qn_signal_bins(grid->data, emission, &spin, &first, values);
    first -= start;
    memset(slice, 0, grid->slice * sizeof *slice);
    for (int64_t k = MAX(first, 0); k < MIN(first + 2 * QN_SINC_TERMS, grid->slice); k++)
        slice[k] = (float complex)(PLANTED_AMPLITUDE * sft->filters[0] * values[k - first]);
}

typedef struct {
    const Engine *engine;
    uint64_t band;
    const QnEmission *emissions;
    const QnDetection *planted; /* Or NULL. */
} Slicing;

static void cut_slices(void *user, size_t first, size_t end)
{
    const Slicing *slicing = user;
    const QnWavesGrid *grid = slicing->engine->rig.grid;
    const QnWavesData *data = grid->data;
    for (size_t i = first; i < end; i++) {
        const uint32_t start = qn_slice_start(grid, slicing->band, &data->sfts[i]);
        const float complex *bins = data->bins + i * data->width + (start - data->first_bin);
        float complex *slice = slicing->engine->slices + i * grid->slice;
        if (slicing->planted) {
            plant(grid, slicing->planted, &data->sfts[i], slicing->emissions[i], start, slice);
            continue;
        }
        for (size_t k = 0; k < grid->slice; k++)
            slice[k] = qn_capped(bins[k], grid->cap);
    }
}

/* `planted` may be NULL. */
static gboolean load_band(Engine *engine, uint64_t band, const QnEmission *emissions,
                          const QnDetection *planted, GError **error)
{
    const QnWavesGrid *grid = engine->rig.grid;
    qn_parallel_runs(grid->data->count, cut_slices, &(Slicing){engine, band, emissions, planted});
    engine->band = planted ? UINT64_MAX : band;
    return qn_buffer_write(engine->rig.slices, 0, engine->slices,
                           grid->data->count * grid->slice * sizeof *engine->slices, error);
}

/* Readies the device for the rows of the row's band and aim. */
static gboolean go_to(Engine *engine, uint64_t row, const QnDetection *planted, GError **error)
{
    const QnWavesGrid *grid = engine->rig.grid;
    const uint64_t band = row / grid->rows_in_band;
    const gboolean has_band = band == engine->band && !planted;
    if (has_band && qn_aim_of_row(grid, row) == engine->aim)
        return TRUE;
    engine->aim = qn_aim_of_row(grid, row);
    g_autofree QnEmission *emissions = qn_grid_emissions(grid, engine->aim);
    return (has_band || load_band(engine, band, emissions, planted, error)) &&
           engine->method->start_aim(engine->state, band, emissions, error);
}

/* Queues the scores of rows from `first` on. It may lower *count. */
static gboolean score(const Engine *engine, uint64_t first, uint64_t *count, GError **error)
{
    const QnWavesGrid *grid = engine->rig.grid;
    uint32_t rows = (uint32_t)MIN(*count, score_rows(grid, engine->rig.lines));
    const gboolean ok =
        engine->method->score(engine->state, (uint32_t)(first % grid->rows_in_aim), &rows, error);
    *count = rows;
    return ok;
}

/* Runs rows of one band. If the device's list overflows, they are run again, with a wait after each
 * batch. */
static gboolean run_in_band(Engine *engine, uint64_t first, uint64_t end, QnTop *top,
                            GError **error)
{
    const uint64_t in_aim = engine->rig.grid->rows_in_aim;
    gboolean is_whole = FALSE;
    gboolean ok = qn_selection_start(engine->selection, top, error);
    for (int waits = 0; ok && !is_whole && waits < 2; waits++) {
        for (uint64_t row = first, count = 0; ok && row < end; row += count) {
            count = MIN(end - row, in_aim - row % in_aim);
            ok = go_to(engine, row, NULL, error) && score(engine, row, &count, error) &&
                 (waits ? qn_selection_offer_held(engine->selection, row, count, top, error)
                        : qn_selection_add(engine->selection, row, count, error));
        }
        ok = ok &&
             (waits || qn_selection_offer(engine->selection, first, end, top, &is_whole, error));
    }
    return ok;
}

static gboolean run(void *data, uint64_t first, uint64_t count, QnTop *top, GError **error)
{
    Engine *engine = data;
    const uint64_t in_band = engine->rig.grid->rows_in_band;
    for (const uint64_t end = first + count; first < end; first += count) {
        count = MIN(end - first, in_band - first % in_band);
        if (!run_in_band(engine, first, first + count, top, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean find_planted(void *data, uint64_t row, GError **error)
{
    Engine *engine = data;
    const QnWavesGrid *grid = engine->rig.grid;
    const QnDetection at = {.place = row,
                            .trial = g_random_int() % qn_scan_bins_in(engine->scan, row)};
    const QnCells *cells = &params_of(engine->scan)->cells;
    g_autoptr(QnTop) top = qn_top_new(cells->count, cells->count);
    const uint16_t cell = qn_cell_of(cells, row, at.trial);
    float there = 0;
    if (!go_to(engine, row, &at, error) || !score(engine, row, &(uint64_t){1}, error) ||
        !qn_buffer_read(engine->rig.scores, at.trial * sizeof there, &there, sizeof there, error))
        return FALSE;
    qn_top_offer(
        top, &(QnDetection){
                 .score = there * 0.999F - 1e-3F, .place = row, .trial = at.trial, .zone = cell});
    if (!qn_selection_offer_held(engine->selection, row, 1, top, error))
        return FALSE;
    const double blind = grid->data->blind_segments;
    const double whole = 4 * pow(PLANTED_AMPLITUDE, 2) * (grid->data->segments->len - blind) +
                         QN_BLIND_TWO_F * blind;
    const double best = qn_top_bar(top, cell)->score;
    /* The sinc's far terms are left out, and resampling sees the spin-down within an SFT. */
    return (there > 0.8 * whole && best >= there && best < 1.1 * whole) ||
           qn_fail(
               error, QN_ERROR_CHECK,
               "a planted signal has 2F = %.4g, and %.4g in the list; it should have about %.4g",
               there, best, whole);
}

/* The host's side */

/* Errors add to the root of 2F, which is an amplitude. */
static double discrepancy(const QnDetection *detection, double two_f)
{
    return fabs(sqrt(fmax(detection->score, 0)) - sqrt(fmax(two_f, 0))) -
           3e-3 * sqrt(fmax(two_f, 0));
}

typedef struct {
    const QnWavesGrid *grid;
    const QnDetection *detections;
    double *two_fs;
} Rescoring;

static void rescore_one(void *data, size_t index)
{
    const Rescoring *rescoring = data;
    const QnDetection *detection = &rescoring->detections[index];
    rescoring->two_fs[index] =
        qn_two_f_as_scanned(rescoring->grid, detection->place, detection->trial, QN_DEMODULATION);
}

/* Resampling differs from demodulation, and more so beside a loud line. So the detection that
 * differs most is held to the host's own resampling. */
static gboolean rescore(const QnScan *scan, const GArray *detections, GError **error)
{
    const QnWavesGrid *grid = &params_of(scan)->grid;
    const QnWavesData *data = grid->data;
    const QnDetection *list = (const QnDetection *)detections->data;
    const size_t count = MIN(detections->len, LEAST_RESCORED + RESCORED_TERMS / data->count);
    g_autofree double *two_fs = g_new0(double, count);
    qn_parallel_for(count, rescore_one, &(Rescoring){grid, list, two_fs});
    const QnDetection *worst = NULL;
    double two_f = 0;
    for (size_t i = 0; i < count; i++) {
        if (!worst || discrepancy(&list[i], two_fs[i]) > discrepancy(worst, two_f)) {
            worst = &list[i];
            two_f = two_fs[i];
        }
    }
    if (!worst)
        return TRUE;
    if (grid->method == QN_RESAMPLING)
        two_f = qn_two_f_as_scanned(grid, worst->place, worst->trial, QN_RESAMPLING);
    return discrepancy(worst, two_f) <
               0.02 + 3e-4 * fmin(data->loudest, grid->cap) * sqrt((double)data->count) ||
           qn_fail(error, QN_ERROR_CHECK, "it gives 2F = %.6g at %.9g Hz, and the host %.6g",
                   worst->score, qn_waves_template(grid, worst->place, worst->trial).of[0], two_f);
}

/* Release 0.1 kept the best templates of the whole band, all in zone 0. Its list holds each cell's
 * best that matters, unless lines or signals have filled it. */
static gboolean convert(const QnScan *scan, GArray *detections, GError **error)
{
    const QnWavesParams *params = params_of(scan);
    QnDetection *list = (QnDetection *)detections->data;
    if (params->box.is_plain || detections->len < 2 || list[0].zone != list[1].zone)
        return TRUE;
    if (detections->len >= qn_waves_plain_capacity(params) &&
        list[detections->len - 1].score >= qn_odds_of(&params->grid).threshold)
        return qn_fail(
            error, QN_ERROR_DAMAGED,
            "a line has filled the checkpoint's list of candidates, which is from release 0.1");
    for (guint i = 0; i < detections->len; i++)
        list[i].zone = qn_cell_of(&params->cells, list[i].place, list[i].trial);
    return TRUE;
}

static int by_cell(const void *left, const void *right)
{
    return QN_ORDER(((const QnDetection *)left)->zone, ((const QnDetection *)right)->zone);
}

/* Neighbours read the same bins, which then come from the cache. */
static void choose(const QnScan *scan, GArray *detections)
{
    (void)scan;
    g_array_sort(detections, by_cell);
}

static QnTwoF two_f_of(const QnWavesGrid *grid, const QnWavesCandidate *candidate)
{
    g_autofree QnEmission *emissions = qn_grid_emissions(grid, candidate->aim);
    return qn_two_f(grid->data, emissions, &candidate->spin);
}

static void refine(const QnScan *scan, QnRuntime *rt, const QnDetection *detection, void *record)
{
    (void)rt;
    const QnWavesGrid *grid = &params_of(scan)->grid;
    QnWavesCandidate *candidate = record;
    *candidate =
        (QnWavesCandidate){.spin = qn_waves_template(grid, detection->place, detection->trial),
                           .scanned = detection->score,
                           .aim = qn_aim_of_row(grid, detection->place)};
    candidate->two_f = two_f_of(grid, candidate);
}

static double score_again(const QnScan *scan, const void *record)
{
    return two_f_of(&params_of(scan)->grid, record).joint;
}

#define OF_DETECTOR(name) QN_MEMBER(QnWavesCandidate, two_f.of_detector[name], 8)
#define SHORT_MEMBERS                                                                              \
    QN_MEMBER(QnWavesCandidate, two_f.joint, 8), OF_DETECTOR(QN_H1), OF_DETECTOR(QN_L1),           \
        OF_DETECTOR(QN_V1), QN_MEMBER(QnWavesCandidate, spin.of, 24),                              \
        QN_MEMBER(QnWavesCandidate, scanned, 8)

static const QnEncoding SHORT_ENCODING = QN_ENCODING(QnWavesCandidate, SHORT_MEMBERS);
const QnEncoding qn_waves_long_encoding =
    QN_ENCODING(QnWavesCandidate, SHORT_MEMBERS, OF_DETECTOR(QN_G1), OF_DETECTOR(QN_H2),
                OF_DETECTOR(QN_K1), QN_MEMBER(QnWavesCandidate, aim, 8));

const QnScanner qn_waves_scanner = {
    .need = add_need,
    .useful_lines = useful_lines,
    .open = open_engine,
    .run = run,
    .close = close_engine,
    .find_planted = find_planted,
    .rescore = rescore,
    .convert = convert,
    .choose = choose,
    .record = &SHORT_ENCODING,
    .refine = refine,
    .score_again = score_again,
    .report = qn_waves_report,
};
