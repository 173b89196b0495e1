/* plateaus.h: finds where a transmitter, or a step in a gain, has moved the level of a part of the
 * band. No subtraction of a band's mean can undo that, as the part's edges lie within bands. */
#pragma once

#include "workloads/radio/clean/plan.h"

/* The levels of some blocks, as [strip][bunch]: how many samples there are, and by how much they
 * exceed their rows' own levels in all. */
typedef struct {
    const QnCleanPlan *plan;
    size_t strips;
    float *counts, *excess;
} QnLevelMap;

/* Adds up a strip of the map for each band. */
void qn_level_map_bands(const QnLevelMap *map, size_t strip, float *counts, float *excess);

/* Sets, for each block of the map, a bit for each band in which a plateau starts or ends. */
void qn_plateaus_find(const QnLevelMap *map, uint32_t *bands);
