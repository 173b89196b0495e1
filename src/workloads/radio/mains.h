/* mains.h: periodic candidates that are fractions or harmonics of the mains, or of a frequency that
 * the user has zapped. As for harmonics.h, it does not matter which search found them. */
#pragma once

#include "workloads/radio/candidates.h"

/* `list` has QnCandidate, best first, from series that last `duration_s`. Removes the fractions and
 * harmonics of `zapped`, which are QnSpan of Hz or NULL. Flags those of the mains, and moves them
 * to the end. Then flags harmonics, among the mains' candidates and among the others. */
void qn_mains_sift(const QnObservation *observation, double duration_s, const GArray *zapped,
                   GArray *list);
