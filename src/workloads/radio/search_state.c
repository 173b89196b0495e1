#include "workloads/radio/search_state.h"

#include "base/error.h"
#include "workloads/radio/radio.h"

const QnSearch *qn_search_of(const QnPhaseContext *ctx)
{
    return &((const QnRadioParams *)ctx->job->params)->search;
}

void *qn_search_state_open(QnPhaseContext *ctx, GError **error)
{
    QnSearcher *searcher = qn_searcher_new(ctx->stream, qn_search_of(ctx), QN_WHOLE_SEARCH, error);
    if (!searcher)
        return NULL;
    const QnSizes *sizes = &searcher->sizes;
    qn_log(ctx->rt, QN_LOG_DETAIL, "%s: batches of %u DMs, in segments of %u samples%s",
           ctx->job->id, sizes->feed.batch, sizes->segment,
           sizes->feed.resident ? ", with the file on the device" : "");
    const QnSearchState state = {.searcher = searcher,
                                 .detections = qn_detections_new(qn_search_of(ctx)),
                                 .batch = MIN(sizes->feed.batch, QN_FEED_BUNDLE)};
    return g_memdup2(&state, sizeof state);
}

void qn_search_state_close(void *data)
{
    QnSearchState *state = data;
    qn_searcher_free(state->searcher);
    qn_detections_clear(&state->detections);
    g_free(state);
}

gboolean qn_search_state_load(void *data, GBytes *saved, uint64_t done, GError **error)
{
    QnSearchState *state = data;
    qn_detections_clear(&state->detections);
    state->detections = qn_detections_new(state->searcher->search);
    state->checked = state->searched = state->wanted = done;
    return qn_detections_load(&state->detections, saved, error);
}

GBytes *qn_search_state_save(void *state)
{
    return qn_detections_save(&((const QnSearchState *)state)->detections);
}

GBytes *qn_search_state_merge(QnPhaseContext *ctx, GBytes *earlier, GBytes *later, GError **error)
{
    g_auto(QnDetections) detections = qn_detections_new(qn_search_of(ctx));
    return qn_detections_load(&detections, earlier, error) &&
                   qn_detections_load(&detections, later, error)
               ? qn_detections_save(&detections)
               : NULL;
}

gboolean qn_search_state_finish(QnPhaseContext *ctx, GBytes *saved, uint64_t done,
                                QnOutcome *outcome, GError **error)
{
    (void)done;
    QnObservation *observation = qn_search_of(ctx)->observation;
    g_auto(QnDetections) detections = qn_detections_new(qn_search_of(ctx));
    if (!qn_detections_load(&detections, saved, error))
        return FALSE;
    if (observation->head->is_pipe)
        observation->samples = detections.values / observation->head->channels;
    if (observation->samples == 0)
        return qn_fail(error, QN_ERROR_INPUT, "%s has no sample; it may have been cut short",
                       observation->head->path);
    if (!detections.search->fourier)
        return qn_search_conclude(ctx, &detections, outcome, error);
    *outcome = (QnOutcome){.next = &qn_measure_phase, .output = qn_detections_save(&detections)};
    return TRUE;
}

gboolean qn_search_conclude(QnPhaseContext *ctx, const QnDetections *detections, QnOutcome *outcome,
                            GError **error)
{
    const QnRadioParams *params = ctx->job->params;
    if (params->folds == 0)
        return qn_search_report(params, detections, &(QnFolds){0}, outcome, error);
    *outcome = (QnOutcome){.next = &qn_candidates_phase, .output = qn_detections_save(detections)};
    return TRUE;
}
