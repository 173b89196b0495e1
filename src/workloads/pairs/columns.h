/* columns.h: which columns of a table make a catalogue, and in what units. */
#pragma once

#include "table/table.h"
#include "workloads/pairs/catalogue.h"

/* A row's values are the coordinates, the factors of the weight, and the patch. */
typedef struct {
    size_t n_coordinates, n_weights;
    gboolean has_patch;
    QnAngleUnit units[2];
} QnPairsChoice;

/* Fills in the reader's columns. Logs any choice that it had to make. */
gboolean qn_columns_choose(const QnRuntime *rt, const QnTable *table, const QnPairsOrigin *origin,
                           const QnPairsGeometry *geometry, QnPairsChoice *choice,
                           QnRowReader *reader, GError **error);
