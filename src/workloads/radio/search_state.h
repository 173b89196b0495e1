/* search_state.h: what the two phases of the searches share. The functions are those of QnPhase. */
#pragma once

#include "workloads/radio/searcher.h"

typedef struct {
    QnSearcher *searcher;
    QnDetections detections;
    uint64_t checked, searched, wanted; /* In the phase's units. */
    uint32_t batch;                     /* How many trials are searched together. */
} QnSearchState;

const QnSearch *qn_search_of(const QnPhaseContext *ctx);

void *qn_search_state_open(QnPhaseContext *ctx, GError **error);
void qn_search_state_close(void *data);
gboolean qn_search_state_load(void *data, GBytes *saved, uint64_t done, GError **error);
GBytes *qn_search_state_save(void *state);
GBytes *qn_search_state_merge(QnPhaseContext *ctx, GBytes *earlier, GBytes *later, GError **error);
gboolean qn_search_state_finish(QnPhaseContext *ctx, GBytes *saved, uint64_t done,
                                QnOutcome *outcome, GError **error);

/* Hands a search's last detections on to the folds, or else makes its result. */
gboolean qn_search_conclude(QnPhaseContext *ctx, const QnDetections *detections, QnOutcome *outcome,
                            GError **error);
