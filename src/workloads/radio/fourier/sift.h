/* sift.h: from measured signals to candidates. */
#pragma once

#include "workloads/radio/candidates.h"
#include "workloads/radio/fourier/targets.h"

/* A point of the plane, or a place near it, as a candidate with this power. */
QnCandidate qn_fourier_candidate(const QnFourierPlan *plan, const QnDetection *detection,
                                 QnOffset at, double power);

/* Returns QnCandidate, best first. A signal that has only the harmonics or the sidelobes of better
 * ones to thank for its power is merged into them. */
GArray *qn_fourier_sift(const QnDetections *detections, const QnTargets *targets);
