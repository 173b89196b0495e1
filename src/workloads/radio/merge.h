/* merge.h: the rules by which detections are one signal.
 *
 * `own` has each of `count` detections as a candidate of its own, best first. `leaders` gets for
 * each detection the index of its signal's best detection, which may be the detection itself. */
#pragma once

#include "workloads/radio/candidates.h"

/* `top` is the list that kept the detections. The time taken is about proportional to `count`. */
void qn_merge_bursts(const QnSearch *search, const QnTop *top, const QnCandidate *own, guint count,
                     guint *leaders);
void qn_merge_periods(const QnSearch *search, const QnCandidate *own, guint count, guint *leaders);
