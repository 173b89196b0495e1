/* wrap.h: puts points into their periodic box. */
#pragma once

#include "workloads/pairs/catalogue.h"

/* Moves the points that lie outside the geometry's box into it. Fails with QN_ERROR_INPUT if the
 * points plainly come from a box of another size. */
gboolean qn_catalogue_wrap(const char *path, const QnPairsGeometry *geometry,
                           QnCatalogue *catalogue, GError **error);
