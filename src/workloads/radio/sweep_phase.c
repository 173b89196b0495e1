/* sweep_phase.c: the phase of a search for bursts in a cleaned filterbank, which reads the file
 * once. A unit is a span of time at all trial DMs, and the state is the detections. Units wait
 * until they make a segment, or until a check. */
#include "base/random.h"
#include "workloads/radio/radio.h"
#include "workloads/radio/search_state.h"

static gboolean plan(QnPhaseContext *ctx, QnPlan *out, GError **error)
{
    (void)error;
    const QnSearch *search = qn_search_of(ctx);
    const uint64_t unit = qn_search_unit(search);
    out->units = qn_round_up(qn_searched_samples(search->observation), unit) / unit;
    qn_sizes_plan(search, ctx->device, QN_WHOLE_SEARCH, out);
    return TRUE;
}

static gboolean has_ended(void *data)
{
    const QnSearchState *state = data;
    return state->searched * qn_search_unit(state->searcher->search) >=
           qn_feed_samples(state->searcher->feed, 0);
}

static gboolean catch_up(QnSearchState *state, gboolean wholly, GError **error)
{
    const uint64_t unit = qn_search_unit(state->searcher->search);
    const uint64_t segment = state->searcher->sizes.segment / unit;
    while (!has_ended(state) && state->wanted >= state->searched + (wholly ? 1 : segment)) {
        const uint64_t end = MIN(state->wanted, state->searched + segment);
        if (!qn_searcher_sweep(state->searcher, state->searched * unit, end * unit,
                               &state->detections, error))
            return FALSE;
        state->searched = end;
    }
    return TRUE;
}

static gboolean step(void *data, const QnStep *request, GError **error)
{
    QnSearchState *state = data;
    state->wanted += request->units;
    return catch_up(state, request->units == request->units_left, error);
}

/* A pipe has no checkpoint. A stop ends it, and what has been read is then searched. */
static gboolean check(void *data, QnChecked *checked, GError **error)
{
    QnSearchState *state = data;
    const QnObservation *observation = state->searcher->search->observation;
    if (observation->head->is_pipe && qn_stop_wanted(observation->rt))
        state->wanted = UINT64_MAX;
    const uint32_t trial = (uint32_t)qn_random_below(observation->dms->len);
    if (!catch_up(state, TRUE, error) ||
        !qn_searcher_check(state->searcher, trial, &state->detections, error))
        return FALSE;
    checked->is_enough = observation->head->is_pipe && has_ended(state);
    checked->is_pending = observation->head->is_pipe && !checked->is_enough;
    return TRUE;
}

static gboolean damage(void *data, GError **error)
{
    QnSearchState *state = data;
    return catch_up(state, TRUE, error) &&
           qn_searcher_damage(state->searcher, 0, &state->detections, error);
}

const QnPhase qn_sweep_phase = {
    .name = "sweep",
    .unit = "block",
    .plan = plan,
    .open = qn_search_state_open,
    .load = qn_search_state_load,
    .step = step,
    .check = check,
    .check_is_over = has_ended,
    .save = qn_search_state_save,
    .damage = damage,
    .close = qn_search_state_close,
    .finish = qn_search_state_finish,
    .merge = qn_search_state_merge,
};
