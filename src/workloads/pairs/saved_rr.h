/* saved_rr.h: the random-random counts as a file, for reuse. See docs/formats.md. */
#pragma once

#include "workloads/pairs/tally.h"

GBytes *qn_rr_save(const QnTally *tally);

/* Returns a tally with only the random-random counts. Fails with QN_ERROR_INPUT unless the file is
 * sound, and was made from the survey's randoms, weights, patches and bins. */
QnTally *qn_rr_load(const char *path, const QnSurvey *survey, GError **error);
