/* slips.h: checks of a survey's catalogues against each other, for slips that would give a wrong
 * correlation with no other sign. */
#pragma once

#include "workloads/pairs/pairs.h"

/* Call once the survey is arranged, and before its terms are used. A term between two copies of one
 * catalogue becomes a term within it. Fails with QN_ERROR_INPUT if catalogues share points that
 * would be binned, or if randoms differ from their data in footprint, in the density of fields, or
 * in patches. */
gboolean qn_pairs_check_slips(const QnRuntime *rt, QnPairsParams *params, GError **error);
