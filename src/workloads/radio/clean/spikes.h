/* spikes.h: tells a bright burst in a few channels from interference, by the times of its spikes.
 */
#pragma once

#include "workloads/radio/clean/plan.h"

/* The highest boxcar of a cell. Its times count samples of the block. */
typedef struct {
    uint32_t row;
    float height; /* In deviations. */
    float middle, width;
    gboolean is_swept;
} QnSpike;

/* Sets `is_swept` for the spikes of neighbouring cells that come steadily later down the band.
 * `spikes` are in the order of the rows. Returns a bit for each part of the block that they cross.
 */
uint32_t qn_spikes_find_sweeps(const QnCleanPlan *plan, QnSpike *spikes, uint32_t count);
