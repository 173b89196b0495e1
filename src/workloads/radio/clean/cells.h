/* cells.h: from the survey of a block, each channel's level and gain, and the mask. */
#pragma once

#include "workloads/radio/clean/plan.h"

/* Fills the block's `cells` and `swept`. `strips` is [strip][row].
 *
 * A strip is masked if it is constant or mostly absent. A cell is masked if it is far noisier or
 * spikier than most cells near it, or if its noise is far less white than that of the block's other
 * cells. One short event counts only for the test of spikes, which passes over a sweep (spikes.h).
 */
void qn_cells_judge(const QnCleanPlan *plan, const QnStrip *strips, QnBlock *block);
