/* rr_file.h: the random-random counts as a file, for reuse with other data. See docs/formats.md. */
#pragma once

#include "base/runtime.h"
#include "workloads/pairs/tally.h"

GBytes *qn_rr_save(const QnTally *tally);

/* Sets *tally to the random-random counts alone, and marks their terms as given. If the survey
 * keeps patches apart and the file does not, it warns and leaves *tally NULL, so that RR is
 * counted. Fails with QN_ERROR_INPUT unless the file is sound, and was made from the survey's
 * randoms, weights, patches and bins. */
gboolean qn_rr_load(const QnRuntime *rt, const char *path, QnSurvey *survey, QnTally **tally,
                    GError **error);
