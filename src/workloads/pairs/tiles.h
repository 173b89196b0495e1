/* tiles.h: sorts points into compact tiles, and tiles into blocks. Which points a tile holds
 * depends on the points alone: not on their order, the host or its number of cores. */
#pragma once

#include "workloads/pairs/bounds.h"

enum {
    QN_TILE_POINTS = 256,
    QN_BLOCK_TILES = 32,
    QN_BLOCK_POINTS = QN_TILE_POINTS * QN_BLOCK_TILES,
};

/* Points of one patch. All its tiles but the last are full. */
typedef struct {
    const QnPoint *points;
    uint32_t count;
    uint32_t patch; /* The index of the patch's label. */
    double weight_scale;
    QnPairsBounds bounds;
    QnPairsBounds tiles[QN_BLOCK_TILES];
} QnPairsBlock;

uint32_t qn_block_tiles(const QnPairsBlock *block);
uint32_t qn_points_in_tile(const QnPairsBlock *block, uint32_t tile);

/* Reorders the points, and appends their QnPairsBlock. `labels` is every patch label, ascending,
 * and `weighted` is whether any catalogue of the job has weights. */
void qn_catalogue_tile(QnCatalogue *catalogue, const GArray *labels, gboolean weighted,
                       GArray *blocks);
