/* scan.c: the first phase of scan.h, whose state is the top list, and the benchmark of it. */
#include "search/scan.h"

#include <math.h>

#include "base/error.h"
#include "base/random.h"

/* Kernels count the elements of a buffer in 32 bits. */
static const uint64_t LARGEST_BYTES = UINT64_C(4) << 30;
static const double LEAST_TIMING_S = 0.03;
static const double MOST_TIMING_S = 3;

typedef struct {
    const QnScan *scan;
    void *engine;
    QnTop *top;
    uint64_t checked, done; /* Both count rows. */
    double owed_rows;       /* What a benchmark has asked for and has not yet run. */
} State;

void qn_scan_name_job(QnJob *job, int version, GChecksum *hash, uint64_t size)
{
    const QnScan *scan = job->params;
    /* Another host's library might round a spacing the other way, and so make another grid. */
    const double counts[] = {(double)scan->rows, scan->templates};
    g_checksum_update(hash, (const guchar *)counts, sizeof counts);
    qn_job_name_by_hash(job, version, hash);
    job->forecast = (QnForecast){scan->templates, size, scan->host_bytes};
}

gboolean qn_scan_detection_is_sound(const QnScanDetection *detection, uint64_t bins, uint64_t rows,
                                    GError **error)
{
    return (isfinite(detection->score) && detection->bin < bins && detection->row < rows) ||
           qn_fail(error, QN_ERROR_CHECK, "its list of candidates makes no sense");
}

static QnNeed need_of(const QnScan *scan, uint32_t lines)
{
    QnNeed need = {0};
    scan->scanner->need(scan, lines, &need);
    return need;
}

static uint32_t lines_within(const QnScan *scan, const QnDeviceInfo *device, uint64_t bytes)
{
    for (uint32_t lines = scan->scanner->useful_lines(scan, device); lines > 1; lines /= 2) {
        const QnNeed need = need_of(scan, lines);
        if (need.total <= bytes && need.largest <= MIN(device->max_buffer_bytes, LARGEST_BYTES))
            return lines;
    }
    return 1;
}

static gboolean plan(QnPhaseContext *ctx, QnPlan *out, GError **error)
{
    (void)error;
    const QnScan *scan = ctx->job->params;
    *out = (QnPlan){.units = scan->rows, .host_bytes = scan->host_bytes};
    if (scan->rows > 0) {
        out->least_vram = need_of(scan, 1).total;
        out->useful_vram =
            need_of(scan, lines_within(scan, ctx->device, ctx->device->vram_bytes)).total;
    }
    return TRUE;
}

static void close_state(void *data)
{
    State *state = data;
    state->scan->scanner->close(state->engine);
    qn_top_free(state->top);
    g_free(state);
}

/* Opens an engine that fits the stream's grant, and has it find a planted signal. */
static void *open_engine(void *params, QnStream *stream, const char *variant, GError **error)
{
    (void)variant;
    const QnScan *scan = params;
    const uint32_t lines =
        lines_within(scan, qn_device_info(qn_stream_device(stream)), qn_stream_room_bytes(stream));
    void *engine = scan->scanner->open(scan, stream, lines, error);
    if (!engine)
        return NULL;
    State *state = g_new(State, 1);
    *state =
        (State){.scan = scan, .engine = engine, .top = qn_top_new(scan->zones, scan->capacity)};
    if (!scan->scanner->find_planted(engine, qn_random_below(scan->rows), error))
        g_clear_pointer(&state, close_state);
    return state;
}

/* Logs the scan's likely time, from ever longer runs of rows. The first row also pays for starting
 * its band. */
static gboolean announce_time(const State *state, QnPhaseContext *ctx, GError **error)
{
    const QnScan *scan = state->scan;
    g_autoptr(QnTop) top = qn_top_new(scan->zones, scan->capacity);
    const double start_s = qn_now_s();
    if (!scan->scanner->run(state->engine, 0, 1, top, error))
        return FALSE;
    const double first_s = qn_now_s() - start_s;
    double later_s = 0;
    uint64_t done = 1;
    for (; 4 * done <= scan->rows && later_s < CLAMP(2 * first_s, LEAST_TIMING_S, MOST_TIMING_S);
         done *= 2) {
        if (!scan->scanner->run(state->engine, done, done, top, error))
            return FALSE;
        later_s = qn_now_s() - start_s - first_s;
    }
    const double row_s = done > 1 ? later_s / (double)(done - 1) : first_s;
    const uint64_t bands = done > scan->rows_in_band ? 1 : scan->rows / scan->rows_in_band;
    const double whole_s = first_s * (double)bands + row_s * (double)(scan->rows - bands);
    qn_log(ctx->rt, QN_LOG_INFO, "%s: the %.0f templates should take about %s on this device",
           ctx->job->id, scan->templates, qn_format_duration(whole_s).text);
    json_object_set_new(ctx->notes, "timed", json_true());
    return TRUE;
}

static void *open_state(QnPhaseContext *ctx, GError **error)
{
    State *state = open_engine(ctx->job->params, ctx->stream, NULL, error);
    if (state && !json_object_get(ctx->notes, "timed") && !announce_time(state, ctx, error))
        g_clear_pointer(&state, close_state);
    return state;
}

static gboolean take_saved(const QnScan *scan, GBytes *saved, QnTop *top, GError **error)
{
    uint64_t dropped = 0;
    g_autoptr(GArray) detections = qn_top_decode(saved, &(size_t){0}, &dropped);
    if (detections && scan->scanner->convert && !scan->scanner->convert(scan, detections, error))
        return FALSE;
    return (detections && qn_top_take(top, detections, dropped)) ||
           qn_fail(error, QN_ERROR_DAMAGED, "the checkpoint's list of candidates makes no sense");
}

/* Merges two saved top lists. Either may be NULL. */
static QnTop *top_of(const QnScan *scan, GBytes *saved, GBytes *more, GError **error)
{
    g_autoptr(QnTop) top = qn_top_new(scan->zones, scan->capacity);
    return (!saved || take_saved(scan, saved, top, error)) &&
                   (!more || take_saved(scan, more, top, error))
               ? g_steal_pointer(&top)
               : NULL;
}

static GBytes *bytes_of(const QnTop *top)
{
    GByteArray *bytes = g_byte_array_new();
    qn_top_save(top, bytes);
    return g_byte_array_free_to_bytes(bytes);
}

static gboolean load(void *data, GBytes *saved, uint64_t done, GError **error)
{
    State *state = data;
    qn_top_free(state->top);
    state->top = top_of(state->scan, saved, NULL, error);
    state->checked = state->done = done;
    return state->top != NULL;
}

static GBytes *merge(QnPhaseContext *ctx, GBytes *earlier, GBytes *later, GError **error)
{
    g_autoptr(QnTop) top = top_of(ctx->job->params, earlier, later, error);
    return top ? bytes_of(top) : NULL;
}

static gboolean step(void *data, const QnStep *request, GError **error)
{
    State *state = data;
    const uint64_t first = state->done;
    state->done += request->units;
    return state->scan->scanner->run(state->engine, first, request->units, state->top, error);
}

/* Checks the detections from the rows since the last check, and plants a signal in one of the
 * rows. */
static gboolean check(void *data, QnChecked *checked, GError **error)
{
    (void)checked;
    State *state = data;
    const uint64_t first = state->checked;
    state->checked = state->done;
    g_autoptr(GArray) detections = qn_top_list(state->top);
    guint kept = 0;
    for (guint i = 0; i < detections->len; i++) {
        const QnDetection detection = g_array_index(detections, QnDetection, i);
        if (detection.place >= first && detection.place < state->done)
            g_array_index(detections, QnDetection, kept++) = detection;
    }
    g_array_set_size(detections, kept);
    const QnScanner *scanner = state->scan->scanner;
    return scanner->rescore(state->scan, detections, error) &&
           scanner->find_planted(state->engine, first + qn_random_below(state->done - first),
                                 error);
}

static GBytes *save(void *state)
{
    return bytes_of(((const State *)state)->top);
}

/* As if the device had scored one template far too high. */
static gboolean damage(void *data, GError **error)
{
    (void)error;
    State *state = data;
    g_autoptr(GArray) detections = qn_top_list(state->top);
    const float best = detections->len ? g_array_index(detections, QnDetection, 0).score : 0;
    qn_top_offer(state->top, &(QnDetection){.score = 2 * best + 100, .place = state->done - 1});
    return TRUE;
}

static gboolean finish(QnPhaseContext *ctx, GBytes *saved, uint64_t done, QnOutcome *outcome,
                       GError **error)
{
    (void)done;
    const QnScan *scan = ctx->job->params;
    if (scan->rows == 0) {
        scan->scanner->report(scan, NULL, outcome);
        return TRUE;
    }
    g_autoptr(QnTop) top = top_of(scan, saved, NULL, error);
    if (!top)
        return FALSE;
    g_autoptr(GArray) detections = qn_top_list(top);
    if (scan->scanner->choose)
        scan->scanner->choose(scan, detections);
    outcome->next = &qn_refine_phase;
    outcome->output = qn_encode_array(&qn_detection_encoding, detections);
    return TRUE;
}

const QnPhase qn_scan_phase = {
    .name = "scan",
    .unit = "row",
    .plan = plan,
    .open = open_state,
    .load = load,
    .step = step,
    .check = check,
    .save = save,
    .damage = damage,
    .close = close_state,
    .finish = finish,
    .merge = merge,
};

/* The benchmark */

static gboolean run_rows(void *data, uint64_t units, GError **error)
{
    State *state = data;
    const QnScan *scan = state->scan;
    state->owed_rows += (double)units * scan->bench_rows;
    while (state->owed_rows > 0) {
        state->done %= scan->rows;
        const QnStep request = {
            .units = MIN((uint64_t)ceil(state->owed_rows), scan->rows - state->done)};
        if (!step(state, &request, error))
            return FALSE;
        state->owed_rows -= (double)request.units;
    }
    return TRUE;
}

static gboolean verify(void *params, void *state, GError **error)
{
    const QnStep request = {.units = MIN(((const QnScan *)params)->rows, 3)};
    return load(state, NULL, 0, error) && step(state, &request, error) &&
           check(state, NULL, error) && load(state, NULL, 0, error);
}

gboolean qn_scan_variants(const QnJob *job, const QnDeviceInfo *device, QnVariants *variants,
                          GError **error)
{
    (void)device, (void)error;
    static const QnFamily family = {
        .open = open_engine, .verify = verify, .run = run_rows, .close = close_state};
    *variants = (QnVariants){&family, job->params, g_ptr_array_new(), NULL, NULL};
    g_ptr_array_add(variants->names, "portable");
    return TRUE;
}
