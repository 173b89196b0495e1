/* mains.h: periodic candidates that are fractions or harmonics of the mains, or of a frequency that
 * the user has zapped. As for harmonics.h, it does not matter which search found them. */
#pragma once

#include "workloads/radio/candidates.h"

/* `list` has QnCandidate, best first, from series that last `duration_s`. Removes the fractions and
 * harmonics of `zapped`, which are QnSpan of Hz or NULL. Flags those of the mains, and moves them
 * to the end. Then flags harmonics, among the mains' candidates and among the others. */
void qn_mains_sift(const QnObservation *observation, double duration_s, const GArray *zapped,
                   GArray *list);

/* Whether the frequency may be that of the mains, or twice that. */
gboolean qn_mains_are_near(double hz);
/* `zapped` has the frequencies that the telescope sees, and the period is in the frame. */
gboolean qn_is_zapped(const QnObservation *observation, const GArray *zapped, double period_s);
