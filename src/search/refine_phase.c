/* refine_phase.c: the second phase of scan.h, on the host. Its input is the chosen detections, and
 * its state a record for each. Units wait until there is one for each core, or until a check. */
#include <math.h>

#include "base/error.h"
#include "base/order.h"
#include "base/parallel.h"
#include "search/scan.h"

typedef struct {
    const QnScan *scan;
    QnRuntime *rt;
    GArray *detections;
    GArray *records;
    size_t first_detection;  /* The index of the detection for records[0]. */
    size_t wanted;           /* `wanted`, `checked` and `started` count records. */
    size_t checked, started; /* The current parallel loop begins at `started`. */
    _Atomic gboolean differs;
} State;

static gboolean are_of_grid(const QnScan *scan, const GArray *detections)
{
    for (guint i = 0; i < detections->len; i++) {
        const QnDetection *detection = &g_array_index(detections, QnDetection, i);
        if (detection->place >= scan->rows ||
            detection->trial >= qn_scan_bins_in(scan, detection->place))
            return FALSE;
    }
    return detections->len > 0;
}

static gboolean plan(QnPhaseContext *ctx, QnPlan *out, GError **error)
{
    const QnScan *scan = ctx->job->params;
    g_autoptr(GArray) detections = qn_decode_array(&qn_detection_encoding, ctx->input);
    if (!detections || !are_of_grid(scan, detections))
        return qn_fail(error, QN_ERROR_DAMAGED,
                       "the checkpoint's candidates are not this search's");
    *out = (QnPlan){
        .units = detections->len, .first_unit = scan->rows, .host_bytes = scan->host_bytes};
    return TRUE;
}

/* The records that a checkpoint holds after `done` units. */
static GArray *read_records(const QnScan *scan, GBytes *saved, uint64_t done, GError **error)
{
    g_autoptr(GArray) records = qn_decode_array(scan->scanner->record, saved);
    if (records && records->len == done)
        return g_steal_pointer(&records);
    qn_error_set(error, QN_ERROR_DAMAGED, "the checkpoint has the wrong number of candidates");
    return NULL;
}

static void *record_at(const State *state, size_t index)
{
    return state->records->data + index * state->scan->scanner->record->struct_bytes;
}

static void *open_state(QnPhaseContext *ctx, GError **error)
{
    (void)error;
    State *state = g_new0(State, 1);
    state->scan = ctx->job->params;
    state->rt = ctx->rt;
    state->detections = qn_decode_array(&qn_detection_encoding, ctx->input);
    state->records = qn_decode_array(state->scan->scanner->record, NULL);
    return state;
}

static void close_state(void *data)
{
    State *state = data;
    g_array_unref(state->records);
    g_array_unref(state->detections);
    g_free(state);
}

static gboolean load(void *data, GBytes *saved, uint64_t done, GError **error)
{
    State *state = data;
    GArray *records = read_records(state->scan, saved, saved ? done : 0, error);
    if (!records)
        return FALSE;
    g_array_unref(state->records);
    state->records = records;
    state->checked = state->wanted = state->records->len;
    state->first_detection = done - state->records->len;
    return TRUE;
}

static void refine_one(void *data, size_t index)
{
    const State *state = data;
    const size_t at = state->started + index;
    state->scan->scanner->refine(
        state->scan, state->rt,
        &g_array_index(state->detections, QnDetection, state->first_detection + at),
        record_at(state, at));
}

static gboolean catch_up(State *state, GError **error)
{
    state->started = state->records->len;
    g_array_set_size(state->records, (guint)state->wanted);
    qn_parallel_for(state->wanted - state->started, refine_one, state);
    return qn_may_go_on(state->rt, error);
}

static gboolean step(void *data, const QnStep *request, GError **error)
{
    State *state = data;
    state->wanted += request->units;
    return (request->units < request->units_left &&
            state->wanted - state->records->len < qn_usable_cores()) ||
           catch_up(state, error);
}

static void check_one(void *data, size_t index)
{
    State *state = data;
    const double *record = record_at(state, state->checked + index);
    if (!(fabs(state->scan->scanner->score_again(state->scan, record) - *record) <=
          1e-9 * (1 + fabs(*record))))
        state->differs = TRUE;
}

static gboolean check(void *data, QnChecked *checked, GError **error)
{
    (void)checked;
    State *state = data;
    if (!catch_up(state, error))
        return FALSE;
    qn_parallel_for(state->wanted - state->checked, check_one, state);
    state->checked = state->wanted;
    return !state->differs || qn_fail(error, QN_ERROR_CHECK,
                                      "the host scores a candidate differently the second time");
}

static GBytes *save(void *data)
{
    const State *state = data;
    return qn_encode_array(state->scan->scanner->record, state->records);
}

static gboolean damage(void *data, GError **error)
{
    State *state = data;
    if (!catch_up(state, error))
        return FALSE;
    *(double *)record_at(state, state->wanted - 1) += 1;
    return TRUE;
}

static int compare_scores(const void *left, const void *right)
{
    return qn_compare_doubles(right, left);
}

static gboolean finish(QnPhaseContext *ctx, GBytes *saved, uint64_t done, QnOutcome *outcome,
                       GError **error)
{
    const QnScan *scan = ctx->job->params;
    g_autoptr(GArray) records = read_records(scan, saved, done, error);
    if (!records)
        return FALSE;
    g_array_sort(records, compare_scores); /* GLib's sort is stable. */
    scan->scanner->report(scan, records, outcome);
    return TRUE;
}

const QnPhase qn_refine_phase = {
    .name = "refine",
    .unit = "candidate",
    .plan = plan,
    .open = open_state,
    .load = load,
    .step = step,
    .check = check,
    .save = save,
    .damage = damage,
    .close = close_state,
    .finish = finish,
    .merge = qn_merge_by_joining,
};
