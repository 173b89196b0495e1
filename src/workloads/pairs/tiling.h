/* tiling.h: sorts a catalogue into blocks and tiles of neighbouring points. Which points a tile
 * holds depends on the points alone: not on their order, the host or its number of cores. */
#pragma once

#include "workloads/pairs/survey.h"

/* Reorders the member's points, and returns an array of QnPairsBlock. `labels` are the survey's. If
 * `pairs_are_costly`, the points within each tile are sorted further. */
GArray *qn_member_tile(QnPairsMember *member, const GArray *labels, gboolean pairs_are_costly);
