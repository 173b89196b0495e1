/* tiling.h: sorts a catalogue into blocks and tiles of neighbouring points. Which points a tile
 * holds depends on the points alone: not on their order, the host or its number of cores. */
#pragma once

#include "workloads/pairs/survey.h"

/* Reorders the member's points, and returns an array of QnPairsBlock. `labels` are the survey's.
 * The points within a tile are sorted further, into runs of `leaf` neighbours. */
GArray *qn_member_tile(QnPairsMember *member, const GArray *labels, size_t leaf);
