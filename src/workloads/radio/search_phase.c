/* search_phase.c: the phase of the searches that pass over the file for each batch of DMs: all
 * but those of sweep_phase.c. A unit is a trial DM, and the state is the detections. Units wait
 * until they make a batch, or until a check. */
#include "workloads/radio/radio.h"
#include "workloads/radio/search_state.h"

/* Batches grow while they take less than this, so that a stop loses little. If each batch must read
 * the file again, large ones are worth more. */
static const double BATCH_S = 1;
static const double STREAMING_BATCH_S = 60;

static gboolean plan(QnPhaseContext *ctx, QnPlan *out, GError **error)
{
    (void)error;
    out->units = qn_search_of(ctx)->observation->dms->len;
    qn_sizes_plan(qn_search_of(ctx), ctx->device, QN_WHOLE_SEARCH, out);
    return TRUE;
}

static gboolean catch_up(QnSearchState *state, gboolean wholly, GError **error)
{
    const QnFeedSizes *sizes = &state->searcher->sizes.feed;
    const gboolean streams =
        state->searcher->search->observation->head->kind == QN_FILTERBANK && !sizes->resident;
    while (state->wanted - state->searched >= (wholly ? 1 : state->batch)) {
        const uint32_t count = (uint32_t)MIN(state->batch, state->wanted - state->searched);
        const double start_s = qn_now_s();
        if (!qn_searcher_run(state->searcher, (uint32_t)state->searched, count, &state->detections,
                             error))
            return FALSE;
        state->searched += count;
        if (count == state->batch && qn_now_s() - start_s < (streams ? STREAMING_BATCH_S : BATCH_S))
            state->batch = MIN((streams ? 32 : 2) * state->batch, sizes->batch);
    }
    return TRUE;
}

static gboolean step(void *data, const QnStep *request, GError **error)
{
    QnSearchState *state = data;
    state->wanted += request->units;
    return catch_up(state, request->units == request->units_left, error);
}

static gboolean check(void *data, QnChecked *checked, GError **error)
{
    (void)checked;
    QnSearchState *state = data;
    const uint32_t trial =
        (uint32_t)g_random_int_range((gint32)state->checked, (gint32)state->wanted);
    state->checked = state->wanted;
    return catch_up(state, TRUE, error) &&
           qn_searcher_check(state->searcher, trial, &state->detections, error);
}

static gboolean damage(void *data, GError **error)
{
    QnSearchState *state = data;
    return qn_searcher_damage(state->searcher, (uint32_t)state->wanted - 1, &state->detections,
                              error);
}

const QnPhase qn_search_phase = {
    .name = "search",
    .unit = "trial",
    .plan = plan,
    .open = qn_search_state_open,
    .load = qn_search_state_load,
    .step = step,
    .check = check,
    .save = qn_search_state_save,
    .damage = damage,
    .close = qn_search_state_close,
    .finish = qn_search_state_finish,
    .merge = qn_search_state_merge,
};
