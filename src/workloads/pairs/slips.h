/* slips.h: checks of a survey's catalogues against each other, for slips that would give a wrong
 * correlation with no other sign. */
#pragma once

#include "workloads/pairs/pairs.h"

/* Call once the survey is arranged, and before its terms are used. A term between two copies of one
 * catalogue becomes a term within it. Fails with QN_ERROR_INPUT if catalogues share points that
 * would be binned, if randoms do not cover their data, or if fields differ in their density. */
gboolean qn_pairs_check_slips(const QnRuntime *rt, QnPairsParams *params, GError **error);
