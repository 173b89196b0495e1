/* columns.h: which columns of a table make a catalogue, and in what units. */
#pragma once

#include "workloads/pairs/catalogue.h"

/* After the columns of --where, a row's values are the coordinates, the columns of the weight, and
 * the patch. */
typedef struct {
    QnCoordinates coordinates;
    size_t n_coordinates, n_weights;
    gboolean has_patch;
    QnAngleUnit angle_units[2];
    double length_scales[3];  /* They multiply the coordinates that are lengths or redshifts. */
    gboolean may_be_redshift; /* Nothing but the options says that the third is a distance. */
    QnExpression *where;      /* Or NULL. */
    QnExpression *weight;     /* NULL if the weight is the product of its columns. */
} QnPairsColumns;

void qn_pairs_columns_clear(QnPairsColumns *columns);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(QnPairsColumns, qn_pairs_columns_clear)

/* Fills in `columns` and the reader's columns. Logs any choice that it had to make. */
gboolean qn_pairs_columns_choose(const QnRuntime *rt, const QnTable *table,
                                 const QnPairsOrigin *origin, const QnPairsGeometry *geometry,
                                 QnPairsColumns *columns, QnRowReader *reader, GError **error);
