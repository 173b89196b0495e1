/* search_phase.c: the one phase of bursts and ffa. A unit is a trial DM, and the state is the
 * detections. Units wait until they make a batch, or until a check. */
#include "workloads/radio/radio.h"
#include "workloads/radio/searcher.h"

/* Batches grow while they take less than this, so that a stop loses little. If each batch must read
 * the file again, large ones are worth more. */
static const double BATCH_S = 1;
static const double STREAMING_BATCH_S = 60;

typedef struct {
    QnSearcher *searcher;
    QnDetections detections;
    uint32_t checked, searched, wanted;
    uint32_t batch;
} State;

static const QnSearch *search_of(const QnPhaseContext *ctx)
{
    return &((const QnRadioParams *)ctx->job->params)->search;
}

static gboolean plan(QnPhaseContext *ctx, QnPlan *out, GError **error)
{
    (void)error;
    out->units = search_of(ctx)->observation->dms->len;
    qn_sizes_plan(search_of(ctx), ctx->device, out);
    return TRUE;
}

static void *open_state(QnPhaseContext *ctx, GError **error)
{
    QnSearcher *searcher = qn_searcher_new(ctx->stream, search_of(ctx), error);
    if (!searcher)
        return NULL;
    const QnSizes *sizes = &searcher->sizes;
    qn_log(ctx->rt, QN_LOG_DETAIL, "%s: batches of %u DMs, in segments of %u samples%s",
           ctx->job->id, sizes->feed.batch, sizes->segment,
           sizes->feed.resident ? ", with the file on the device" : "");
    const State state = {.searcher = searcher,
                         .detections = qn_detections_new(search_of(ctx)),
                         .batch = MIN(sizes->feed.batch, QN_FEED_BUNDLE)};
    return g_memdup2(&state, sizeof state);
}

static void close_state(void *data)
{
    State *state = data;
    qn_searcher_free(state->searcher);
    qn_detections_clear(&state->detections);
    g_free(state);
}

static gboolean load(void *data, GBytes *saved, uint64_t done, GError **error)
{
    State *state = data;
    qn_detections_clear(&state->detections);
    state->detections = qn_detections_new(state->searcher->search);
    state->checked = state->searched = state->wanted = (uint32_t)done;
    return qn_detections_load(&state->detections, saved, error);
}

static GBytes *merge(QnPhaseContext *ctx, GBytes *earlier, GBytes *later, GError **error)
{
    g_auto(QnDetections) detections = qn_detections_new(search_of(ctx));
    return qn_detections_load(&detections, earlier, error) &&
                   qn_detections_load(&detections, later, error)
               ? qn_detections_save(&detections)
               : NULL;
}

static gboolean catch_up(State *state, gboolean wholly, GError **error)
{
    const QnFeedSizes *sizes = &state->searcher->sizes.feed;
    const gboolean streams =
        state->searcher->search->observation->head->kind == QN_FILTERBANK && !sizes->resident;
    while (state->wanted - state->searched >= (wholly ? 1 : state->batch)) {
        const uint32_t count = MIN(state->batch, state->wanted - state->searched);
        const double start_s = qn_now_s();
        if (!qn_searcher_run(state->searcher, state->searched, count, &state->detections, error))
            return FALSE;
        state->searched += count;
        if (count == state->batch && qn_now_s() - start_s < (streams ? STREAMING_BATCH_S : BATCH_S))
            state->batch = MIN((streams ? 32 : 2) * state->batch, sizes->batch);
    }
    return TRUE;
}

static gboolean step(void *data, const QnStep *request, GError **error)
{
    State *state = data;
    state->wanted += (uint32_t)request->units;
    return catch_up(state, request->units == request->units_left, error);
}

static gboolean check(void *data, QnChecked *checked, GError **error)
{
    (void)checked;
    State *state = data;
    const uint32_t trial =
        (uint32_t)g_random_int_range((gint32)state->checked, (gint32)state->wanted);
    state->checked = state->wanted;
    return catch_up(state, TRUE, error) &&
           qn_searcher_check(state->searcher, trial, &state->detections, error);
}

static GBytes *save(void *state)
{
    return qn_detections_save(&((const State *)state)->detections);
}

static gboolean damage(void *data, GError **error)
{
    State *state = data;
    return qn_searcher_damage(state->searcher, state->wanted - 1, &state->detections, error);
}

static gboolean finish(QnPhaseContext *ctx, GBytes *saved, uint64_t done, QnOutcome *outcome,
                       GError **error)
{
    (void)done;
    g_auto(QnDetections) detections = qn_detections_new(search_of(ctx));
    return qn_detections_load(&detections, saved, error) &&
           qn_search_report(ctx->job->params, &detections, outcome, error);
}

const QnPhase qn_search_phase = {
    .name = "search",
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
    .merge = merge,
};
