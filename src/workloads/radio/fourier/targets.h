/* targets.h: the detections that are to be measured. Detections of one frequency, at any DM, are
 * one signal. */
#pragma once

#include "workloads/radio/search.h"

typedef struct {
    guint best;   /* Its best detection, in the list of targets. */
    guint lowest; /* The same point at the lowest DM, if it is near the mains; else `best`. */
    uint32_t members;
} QnSignal;

typedef struct {
    /* QnDetection, by rising trial. Its zone is the index of its signal. A search that lists every
     * DM has a signal's best detection at each. One that stands for `lowest` has a score of 0. */
    GArray *list;
    GArray *signals; /* QnSignal, best first. */
    uint64_t dropped;
} QnTargets;

QnTargets qn_targets_of(const QnDetections *detections);
void qn_targets_clear(QnTargets *targets);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(QnTargets, qn_targets_clear)
