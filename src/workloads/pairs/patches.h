/* patches.h: the regions that a jackknife leaves out in turn. */
#pragma once

#include "workloads/pairs/points.h"

enum {
    QN_MAX_PATCHES = 1024,
};

/* Adds the points' labels to `labels`, an ascending array of int32_t. FALSE if they would be
 * more than QN_MAX_PATCHES. */
gboolean qn_patches_collect(const QnPoint *points, size_t count, GArray *labels);

/* The index of a label, or where it would go. */
uint32_t qn_patch_index(const GArray *labels, int32_t label);

/* Up to `count` centres, as QnPoint, of compact patches with about equal shares of the points
 * (k-means). The centres depend on the points but not their order. `on_sky` looks at directions
 * alone. */
GArray *qn_patches_find(const QnCatalogue *catalogue, uint32_t count, gboolean on_sky);

/* Labels each point with the index of the nearest centre. */
void qn_patches_assign(QnCatalogue *catalogue, const GArray *centres, gboolean on_sky);
