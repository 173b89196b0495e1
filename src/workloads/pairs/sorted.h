/* sorted.h: a catalogue in memory keeps its sorted points, for the next job that reads it alike. */
#pragma once

#include "workloads/pairs/pairs.h"

/* Fills the role's member from its input's sorted copy. FALSE if there is none that serves. */
gboolean qn_sorted_recall(const QnRuntime *rt, QnPairsParams *params, QnPairsRole role);

/* Shares the sorted points of an arranged survey with the inputs that they came from. */
void qn_sorted_keep(const QnRuntime *rt, QnPairsParams *params);
