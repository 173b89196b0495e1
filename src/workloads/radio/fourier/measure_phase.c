/* measure_phase.c: makes the spectra of the detections' DMs again, and measures the detections. A
 * unit is such a DM, and the state is the measurements so far. The input is the detections. */
#include "base/error.h"
#include "workloads/radio/fourier/measure.h"
#include "workloads/radio/fourier/targets.h"
#include "workloads/radio/radio.h"
#include "workloads/radio/search_state.h"

typedef struct {
    QnTargets targets;
    GArray *trials; /* The uint32_t trial of each unit, */
    GArray *starts; /* and the guint index of its first target; one more marks the end. */
} Work;

typedef struct {
    const Work *work;
    QnSearcher *searcher;
    GArray *measured;
    uint64_t first, done, wanted;
    guint sum; /* Of the measurements, as they were made. */
} State;

static void free_work(void *data)
{
    Work *work = data;
    qn_targets_clear(&work->targets);
    g_array_unref(work->trials);
    g_array_unref(work->starts);
    g_free(work);
}

static const Work *work_of(QnPhaseContext *ctx, GError **error)
{
    if (ctx->phase_cache)
        return ctx->phase_cache;
    g_auto(QnDetections) detections = qn_detections_new(qn_search_of(ctx));
    if (!qn_detections_load(&detections, ctx->input, error))
        return NULL;
    Work *work = g_new(Work, 1);
    *work = (Work){qn_targets_of(&detections), g_array_new(FALSE, FALSE, sizeof(uint32_t)),
                   g_array_new(FALSE, FALSE, sizeof(guint))};
    const QnDetection *targets = (const QnDetection *)work->targets.list->data;
    for (guint i = 0; i < work->targets.list->len; i++) {
        if (i > 0 && targets[i].trial == targets[i - 1].trial)
            continue;
        g_array_append_vals(work->trials, &targets[i].trial, 1);
        g_array_append_val(work->starts, i);
    }
    g_array_append_val(work->starts, work->targets.list->len);
    ctx->free_phase_cache = free_work;
    return ctx->phase_cache = work;
}

static guint start_of(const Work *work, uint64_t unit)
{
    return g_array_index(work->starts, guint, unit);
}

static gboolean plan(QnPhaseContext *ctx, QnPlan *out, GError **error)
{
    const Work *work = work_of(ctx, error);
    if (!work)
        return FALSE;
    out->units = work->trials->len;
    out->first_unit = qn_search_of(ctx)->observation->dms->len;
    qn_sizes_plan(qn_search_of(ctx), ctx->device, QN_ONLY_SPECTRA, out);
    return TRUE;
}

static void *open_state(QnPhaseContext *ctx, GError **error)
{
    const Work *work = work_of(ctx, error);
    QnSearcher *searcher =
        work ? qn_searcher_new(ctx->stream, qn_search_of(ctx), QN_ONLY_SPECTRA, error) : NULL;
    return searcher ? g_memdup2(&(State){.work = work, .searcher = searcher}, sizeof(State)) : NULL;
}

static void close_state(void *data)
{
    State *state = data;
    qn_searcher_free(state->searcher);
    g_clear_pointer(&state->measured, g_array_unref);
    g_free(state);
}

static GBytes *save(void *data)
{
    return qn_encode_array(&qn_measurement_encoding, ((const State *)data)->measured);
}

static guint sum_of(const State *state, guint first, guint sum)
{
    const uint8_t *bytes = (const uint8_t *)state->measured->data;
    for (size_t i = first * sizeof(QnMeasurement); i < state->measured->len * sizeof(QnMeasurement);
         i++)
        sum = 31 * sum + bytes[i];
    return sum;
}

static gboolean load(void *data, GBytes *saved, uint64_t done, GError **error)
{
    State *state = data;
    g_clear_pointer(&state->measured, g_array_unref);
    state->measured = qn_decode_array(&qn_measurement_encoding, saved);
    state->first = saved ? 0 : done;
    state->done = state->wanted = done;
    if (!state->measured ||
        state->measured->len != start_of(state->work, done) - start_of(state->work, state->first))
        return qn_fail(error, QN_ERROR_DAMAGED,
                       "the checkpoint's measurements are not this search's");
    state->sum = sum_of(state, 0, 0);
    return TRUE;
}

static gboolean measure_unit(State *state, uint32_t slot, GError **error)
{
    const guint first = start_of(state->work, state->done);
    const guint count = start_of(state->work, ++state->done) - first;
    const guint before = state->measured->len;
    const QnFourier *fourier = &state->searcher->fourier;
    g_array_set_size(state->measured, before + count);
    memset(&g_array_index(state->measured, QnMeasurement, before), 0,
           count * sizeof(QnMeasurement));
    if (!qn_searcher_transform(state->searcher, slot, error) ||
        !qn_measure(fourier, &g_array_index(state->work->targets.list, QnDetection, first), count,
                    &g_array_index(state->measured, QnMeasurement, before), error))
        return FALSE;
    state->sum = sum_of(state, before, state->sum);
    return TRUE;
}

static gboolean catch_up(State *state, gboolean wholly, GError **error)
{
    const uint32_t slots = state->searcher->sizes.slots;
    while (state->wanted - state->done >= (wholly ? 1 : slots)) {
        const uint32_t count = (uint32_t)MIN(slots, state->wanted - state->done);
        if (!qn_searcher_gather(state->searcher,
                                &g_array_index(state->work->trials, uint32_t, state->done), count,
                                error))
            return FALSE;
        for (uint32_t slot = 0; slot < count; slot++) {
            if (!measure_unit(state, slot, error))
                return FALSE;
        }
    }
    return TRUE;
}

static gboolean step(void *data, const QnStep *request, GError **error)
{
    State *state = data;
    state->wanted += request->units;
    return catch_up(state, request->units == request->units_left, error);
}

/* qn_measure has held each measurement against its detection. */
static gboolean check(void *data, QnChecked *checked, GError **error)
{
    (void)checked;
    State *state = data;
    return catch_up(state, TRUE, error) &&
           (sum_of(state, 0, 0) == state->sum ||
            qn_fail(error, QN_ERROR_CHECK, "a measurement has changed in the host's memory"));
}

static gboolean damage(void *data, GError **error)
{
    State *state = data;
    if (!catch_up(state, TRUE, error))
        return FALSE;
    g_array_index(state->measured, QnMeasurement, state->measured->len - 1).power += 1000;
    return TRUE;
}

static gboolean finish(QnPhaseContext *ctx, GBytes *saved, uint64_t done, QnOutcome *outcome,
                       GError **error)
{
    (void)done;
    g_auto(QnDetections) detections = qn_detections_new(qn_search_of(ctx));
    return qn_detections_load(&detections, ctx->input, error) &&
           qn_detections_add_measured(&detections, saved, error) &&
           qn_search_conclude(ctx, &detections, outcome, error);
}

const QnPhase qn_measure_phase = {
    .name = "measure",
    .unit = "trial",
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
