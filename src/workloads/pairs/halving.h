/* halving.h: sorts ranges of points into tiles, by the cuts that qn_points_divide would make. It is
 * several times faster, but needs room for a copy of the points. */
#pragma once

#include "workloads/pairs/survey.h"

enum {
    QN_HALVING_MOST_POINTS = 1 << 20,
    QN_HALVING_BYTES = sizeof(QnPoint) + 32, /* The room for each point. */
};

/* The first half of a range, in whole blocks, or else whole tiles, or else whole leaves; 0 if the
 * range is one leaf. */
size_t qn_half_of(size_t count, size_t leaf);

typedef struct {
    QnPoint *points;
    size_t count; /* At most QN_HALVING_MOST_POINTS. */
    size_t leaf;
    size_t share; /* A range of up to so many points is left to one core. At least a tile. */
    void *room;
    QnPairsBlock *blocks; /* Their `tiles` are set. */
} QnHalving;

void qn_halve_into_tiles(const QnHalving *halving);
