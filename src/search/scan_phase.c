/* scan_phase.c: the scan of scan.h. Its state is the list of the best. */
#include "base/error.h"
#include "base/units.h"
#include "search/scan.h"

static const double LEAST_TIMING_S = 0.1;
static const double MOST_TIMING_S = 3;

typedef struct {
    const QnScan *scan;
    void *engine;
    QnTop *top;
    uint64_t checked, done;
} State;

static gboolean plan(QnPhaseContext *ctx, QnPlan *out, GError **error)
{
    (void)error;
    qn_scan_plan(ctx->job->params, ctx->device, out);
    return TRUE;
}

static void close_state(void *data)
{
    State *state = data;
    state->scan->scanner->close(state->engine);
    qn_top_free(state->top);
    g_free(state);
}

/* From some ever longer runs. The first row also pays for starting its band. */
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
    const QnScan *scan = ctx->job->params;
    void *engine = qn_scan_open(scan, ctx->stream, error);
    if (!engine)
        return NULL;
    State *state = g_memdup2(&(State){.scan = scan, .engine = engine}, sizeof *state);
    if (!json_object_get(ctx->notes, "timed") && !announce_time(state, ctx, error))
        g_clear_pointer(&state, close_state);
    return state;
}

/* Either may be NULL. */
static QnTop *top_of(const QnScan *scan, GBytes *saved, GBytes *more, GError **error)
{
    g_autoptr(QnTop) top = qn_top_new(scan->zones, scan->capacity);
    if ((!saved || qn_top_load(top, saved, &(size_t){0})) &&
        (!more || qn_top_load(top, more, &(size_t){0})))
        return g_steal_pointer(&top);
    qn_error_set(error, QN_ERROR_DAMAGED, "the checkpoint's list of candidates makes no sense");
    return NULL;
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

static gboolean split(void *state, uint64_t first, uint64_t end, GError **error)
{
    (void)end;
    return load(state, NULL, first, error);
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

static gboolean check(void *data, QnChecked *checked, GError **error)
{
    (void)checked;
    State *state = data;
    const uint64_t first = state->checked;
    state->checked = state->done;
    return qn_scan_check(state->scan, state->engine, state->top, first, state->done, error);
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
    .split = split,
    .merge = merge,
};
