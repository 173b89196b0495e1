/* engine.c: feeds bands to a method, and picks the best of its scores. The device lists the scores
 * that would enter the top list, so the list is exact, and needs the same memory whatever the
 * data. */
#include "base/error.h"
#include "workloads/waves/method.h"
#include "workloads/waves/waves.h"

extern const QnSource qn_cl_waves_select;

enum {
    GPU_POINTS = 1 << 25, /* FFT points in a batch. With fewer, launches keep the host busy. */
    CPU_POINTS = 1 << 16,
    TERMS_A_POINT = 64,       /* SFTs times templates that cost as much as an FFT point. */
    LIST_FACTOR = 8,          /* The size of the device's list over the top list's. */
    RESCORED_TERMS = 1 << 19, /* SFTs times detections, at a check. */
    LEAST_RESCORED = 16,
};

static const double PLANTED_AMPLITUDE = 10;

enum {
    SLICES,
    SCORES,
    LIST,
    BUFFERS
};

typedef struct {
    const QnScan *scan;
    QnFstatRig rig;
    const QnFstatMethod *method;
    void *state;
    uint64_t band; /* The band that the device holds, or UINT64_MAX. */
    QnKernel *select;
    QnBuffer *buffers[BUFFERS];
    QnScanDetection *list;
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

static uint32_t room_of(const QnScan *scan)
{
    return LIST_FACTOR * scan->capacity;
}

static void size_buffers(const QnScan *scan, uint32_t lines, uint64_t *sizes)
{
    const QnWavesGrid *grid = &params_of(scan)->grid;
    sizes[SLICES] = sizeof(float complex) * grid->data->count * grid->slice;
    sizes[SCORES] =
        sizeof(float) * score_rows(grid, lines) * qn_round_up(grid->bins, QN_PORTABLE_ITEMS);
    sizes[LIST] = sizeof(QnScanDetection) * (1 + room_of(scan));
}

static void add_need(const QnScan *scan, uint32_t lines, QnNeed *need)
{
    const QnWavesGrid *grid = &params_of(scan)->grid;
    uint64_t sizes[BUFFERS];
    size_buffers(scan, lines, sizes);
    qn_need_add(need, sizes, BUFFERS);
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
    qn_kernel_free(engine->select);
    g_free(engine->list);
    g_free(engine);
}

static void *open_engine(const QnScan *scan, QnStream *stream, uint32_t lines, GError **error)
{
    const QnWavesGrid *grid = &params_of(scan)->grid;
    Engine *engine = g_new(Engine, 1);
    *engine = (Engine){.scan = scan,
                       .method = method_of(grid),
                       .band = UINT64_MAX,
                       .list = g_new(QnScanDetection, 1 + room_of(scan))};
    uint64_t sizes[BUFFERS];
    size_buffers(scan, lines, sizes);
    if (qn_kernels_new(stream, &qn_cl_turns, &qn_cl_waves_select, "",
                       (const char *const[]){"select_best", NULL}, &engine->select, error) &&
        qn_buffers_new(stream, sizes, BUFFERS, engine->buffers, error)) {
        engine->rig = (QnFstatRig){grid,
                                   stream,
                                   lines,
                                   qn_groups_for(grid->bins),
                                   engine->buffers[SLICES],
                                   engine->buffers[SCORES]};
        engine->state = engine->method->open(&engine->rig, error);
    }
    if (!engine->state)
        g_clear_pointer(&engine, close_engine);
    return engine;
}

/* A signal that the first filter matches, in the place of the data. */
static void plant(const QnWavesGrid *grid, const QnDetection *at, const QnSft *sft, uint32_t start,
                  float complex *slice)
{
    const QnSpin spin = qn_scanned_spin(grid, at->place, at->trial, sft->segment);
    double complex values[2 * QN_SINC_TERMS];
    int64_t first = 0;
    qn_signal_bins(grid->data, sft, &spin, &first, values);
    first -= start;
    for (int64_t k = MAX(first, 0); k < MIN(first + 2 * QN_SINC_TERMS, grid->slice); k++)
        slice[k] = (float complex)(PLANTED_AMPLITUDE * sft->filters[0] * values[k - first]);
}

/* `planted` may be NULL. */
static gboolean load_band(Engine *engine, uint64_t band, const QnDetection *planted, GError **error)
{
    const QnWavesGrid *grid = engine->rig.grid;
    const QnWavesData *data = grid->data;
    if (band == engine->band && !planted)
        return TRUE;
    g_autofree float complex *slices = g_new0(float complex, data->count * grid->slice);
    for (size_t i = 0; i < data->count; i++) {
        const uint32_t start = qn_slice_start(grid, band, &data->sfts[i]);
        if (planted)
            plant(grid, planted, &data->sfts[i], start, slices + i * grid->slice);
        else
            memcpy(slices + i * grid->slice,
                   data->bins + i * data->width + (start - data->first_bin),
                   grid->slice * sizeof *slices);
    }
    engine->band = planted ? UINT64_MAX : band;
    return qn_buffer_write(engine->rig.slices, 0, slices,
                           data->count * grid->slice * sizeof *slices, error) &&
           engine->method->start_band(engine->state, band, error);
}

/* Queues the scores of rows from `first` on. It may lower *count. */
static gboolean score(const Engine *engine, uint64_t first, uint64_t *count, GError **error)
{
    const QnWavesGrid *grid = engine->rig.grid;
    uint32_t rows = (uint32_t)MIN(*count, score_rows(grid, engine->rig.lines));
    const gboolean ok =
        engine->method->score(engine->state, (uint32_t)(first % grid->rows_in_band), &rows, error);
    *count = rows;
    return ok;
}

static gboolean select_best(const Engine *engine, uint64_t first, uint64_t count,
                            const QnDetection *bar, GError **error)
{
    const QnFstatRig *rig = &engine->rig;
    return QN_LAUNCH(rig->stream, engine->select, count * rig->groups, error,
                     QN_BUFFER(rig->scores), QN_NUMBER(rig->groups),
                     QN_NUMBER(qn_scan_bins_in(engine->scan, first)), QN_NUMBER((uint32_t)first),
                     qn_float_arg(bar ? bar->score : -INFINITY), QN_NUMBER(bar ? bar->trial : 0),
                     QN_NUMBER(bar ? (uint32_t)bar->place : 0), QN_NUMBER(room_of(engine->scan)),
                     QN_BUFFER(engine->buffers[LIST]));
}

/* Reads the list, which is of rows from `first` to `end`. Its first element has the count. */
static gboolean read_list(const Engine *engine, uint64_t first, uint64_t end, gboolean *is_whole,
                          GError **error)
{
    QnScanDetection *list = engine->list;
    if (!qn_buffer_read(engine->buffers[LIST], 0, list, sizeof *list, error))
        return FALSE;
    *is_whole = list->bin <= room_of(engine->scan);
    list->bin = MIN(list->bin, room_of(engine->scan));
    gboolean ok = list->bin == 0 || qn_buffer_read(engine->buffers[LIST], sizeof *list, list + 1,
                                                   list->bin * sizeof *list, error);
    for (uint32_t i = 1; ok && i <= list->bin; i++) {
        const QnScanDetection within = {list[i].score, list[i].bin, list[i].row - (uint32_t)first};
        ok = qn_scan_detection_is_sound(&within, qn_scan_bins_in(engine->scan, first), end - first,
                                        error);
    }
    return ok;
}

static void offer_list(const Engine *engine, QnTop *top)
{
    const QnScanDetection *list = engine->list;
    for (uint32_t i = 1; i <= list->bin; i++)
        qn_top_offer(top, &(QnDetection){
                              .score = list[i].score, .place = list[i].row, .trial = list[i].bin});
}

/* Offers the scores that the device holds. If too many pass the bar, the best of the listed scores
 * give a higher bar. */
static gboolean offer_scores(const Engine *engine, uint64_t first, uint64_t count, QnTop *top,
                             GError **error)
{
    const QnDetection *bar = qn_top_bar(top, 0);
    QnDetection raised;
    for (;;) {
        gboolean is_whole = FALSE;
        if (!qn_buffer_fill(engine->buffers[LIST], 0, error) ||
            !select_best(engine, first, count, bar, error) ||
            !read_list(engine, first, first + count, &is_whole, error))
            return FALSE;
        if (is_whole) {
            offer_list(engine, top);
            return TRUE;
        }
        g_autoptr(QnTop) sample = qn_top_new(1, engine->scan->capacity);
        offer_list(engine, sample);
        if (bar && qn_detection_compare(qn_top_bar(sample, 0), bar) >= 0)
            return qn_fail(error, QN_ERROR_CHECK, "it lists candidates that are below the bar");
        raised = *qn_top_bar(sample, 0);
        bar = &raised;
    }
}

/* Runs the rows without waiting between batches. If the list overflows, *is_whole is FALSE. */
static gboolean run_at_once(const Engine *engine, uint64_t first, uint64_t end, QnTop *top,
                            gboolean *is_whole, GError **error)
{
    gboolean ok = qn_buffer_fill(engine->buffers[LIST], 0, error);
    for (uint64_t row = first, count = 0; ok && row < end; row += count) {
        count = end - row;
        ok = score(engine, row, &count, error) &&
             select_best(engine, row, count, qn_top_bar(top, 0), error);
    }
    ok = ok && read_list(engine, first, end, is_whole, error);
    if (ok && *is_whole)
        offer_list(engine, top);
    return ok;
}

static gboolean run_in_band(const Engine *engine, uint64_t first, uint64_t end, QnTop *top,
                            GError **error)
{
    gboolean is_whole = FALSE;
    if (qn_top_bar(top, 0) && !run_at_once(engine, first, end, top, &is_whole, error))
        return FALSE;
    for (uint64_t row = first, count = 0; !is_whole && row < end; row += count) {
        count = end - row;
        if (!score(engine, row, &count, error) || !offer_scores(engine, row, count, top, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean run(void *data, uint64_t first, uint64_t count, QnTop *top, GError **error)
{
    Engine *engine = data;
    const uint64_t in_band = engine->rig.grid->rows_in_band;
    for (const uint64_t end = first + count; first < end; first += count) {
        count = MIN(end - first, in_band - first % in_band);
        if (!load_band(engine, first / in_band, NULL, error) ||
            !run_in_band(engine, first, first + count, top, error))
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
    g_autoptr(QnTop) top = qn_top_new(1, 1);
    float there = 0;
    if (!load_band(engine, row / grid->rows_in_band, &at, error) ||
        !score(engine, row, &(uint64_t){1}, error) ||
        !qn_buffer_read(engine->rig.scores, at.trial * sizeof there, &there, sizeof there, error))
        return FALSE;
    qn_top_offer(top,
                 &(QnDetection){.score = there * 0.999F - 1e-3F, .place = row, .trial = at.trial});
    if (!offer_scores(engine, row, 1, top, error))
        return FALSE;
    const double blind = grid->data->blind_segments;
    const double whole = 4 * pow(PLANTED_AMPLITUDE, 2) * (grid->data->segments->len - blind) +
                         QN_BLIND_TWO_F * blind;
    const double best = qn_top_bar(top, 0)->score;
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

/* Resampling differs from demodulation, and more so beside a loud line. So the detection that
 * differs most is held to the host's own resampling. */
static gboolean rescore(const QnScan *scan, const GArray *detections, GError **error)
{
    const QnWavesGrid *grid = &params_of(scan)->grid;
    const QnWavesData *data = grid->data;
    const QnDetection *worst = NULL;
    double two_f = 0;
    for (guint i = 0; i < MIN(detections->len, LEAST_RESCORED + RESCORED_TERMS / data->count);
         i++) {
        const QnDetection *detection = &g_array_index(detections, QnDetection, i);
        const double own =
            qn_two_f_as_scanned(grid, detection->place, detection->trial, QN_DEMODULATION);
        if (!worst || discrepancy(detection, own) > discrepancy(worst, two_f)) {
            worst = detection;
            two_f = own;
        }
    }
    if (!worst)
        return TRUE;
    if (grid->method == QN_RESAMPLING)
        two_f = qn_two_f_as_scanned(grid, worst->place, worst->trial, QN_RESAMPLING);
    return discrepancy(worst, two_f) < 0.02 + 3e-4 * data->loudest * sqrt((double)data->count) ||
           qn_fail(error, QN_ERROR_CHECK, "it gives 2F = %.6g at %.9g Hz, and the host %.6g",
                   worst->score, qn_waves_template(grid, worst->place, worst->trial).of[0], two_f);
}

static void refine(const QnScan *scan, QnRuntime *rt, const QnDetection *detection, void *record)
{
    (void)rt;
    const QnSpin spin =
        qn_waves_template(&params_of(scan)->grid, detection->place, detection->trial);
    *(QnWavesCandidate *)record =
        (QnWavesCandidate){qn_two_f(&params_of(scan)->data, &spin), spin, detection->score};
}

static double score_again(const QnScan *scan, const void *record)
{
    return qn_two_f(&params_of(scan)->data, &((const QnWavesCandidate *)record)->spin).joint;
}

static const QnEncoding CANDIDATE_ENCODING =
    QN_ENCODING(QnWavesCandidate, QN_MEMBER(QnWavesCandidate, two_f.joint, 8),
                QN_MEMBER(QnWavesCandidate, two_f.of_detector, 24),
                QN_MEMBER(QnWavesCandidate, spin.of, 24), QN_MEMBER(QnWavesCandidate, scanned, 8));

const QnScanner qn_waves_scanner = {
    .need = add_need,
    .useful_lines = useful_lines,
    .open = open_engine,
    .run = run,
    .close = close_engine,
    .find_planted = find_planted,
    .rescore = rescore,
    .record = &CANDIDATE_ENCODING,
    .refine = refine,
    .score_again = score_again,
    .report = qn_waves_report,
};
