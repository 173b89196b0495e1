/* box.h: what randoms would give in a periodic box, worked out without them.
 *
 * RR is the cell's share of the box's volume. A jackknife also needs the part of RR and of DR that
 * each patch has: DD / RR - 1 alone would take the patches' differing numbers of points for noise.
 * So the patches are equal cuboids, whose overlaps with their own shifted copies are known. */
#pragma once

#include "workloads/pairs/counts.h"
#include "workloads/pairs/survey.h"

/* Whether the survey is a box with no randoms. */
gboolean qn_box_is_analytic(const QnSurvey *survey);

/* The centres, as QnPoint with their labels, of the `count` most nearly cubic patches. */
GArray *qn_box_patches(const double box[3], uint32_t count);

/* These two do nothing unless the survey is analytic. The first marks the kinds that the second
 * fills in, once DD is there. */
void qn_box_add_kinds(const QnSurvey *survey, QnCounts *model);
void qn_box_fill_kinds(const QnSurvey *survey, QnCounts *counts);
