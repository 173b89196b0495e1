/* tables.h: the roots of unity that the passes read. The layouts are
 * described where the kernels read them. */
#pragma once

#include "residue/layout.h"

typedef enum {
    QN_TABLE_COLUMN_TWIDDLES,
    QN_TABLE_MIDDLE_TWISTS,
    QN_TABLE_ROW_STARTS,
    QN_TABLE_ROW_TWISTS,
    QN_TABLE_ROW_TWIDDLES,
    QN_TABLES,
} QnTable;

size_t qn_table_bytes(const QnShape *shape, QnTable table);
GBytes *qn_table_make(const QnShape *shape, const QnLayout *layout, QnTable table);

/* weights.c: the table and the figures that the kernels of a carry take as DIGITS_ARGS. */
typedef struct {
    GBytes *table;   /* For a buffer of qn_weights_bytes. */
    GBytes *figures; /* For a kernel's argument. */
} QnWeights;

void qn_weights_clear(QnWeights *weights);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(QnWeights, qn_weights_clear)

size_t qn_weights_bytes(const QnShape *shape);
/* The part of the table that a work-group copies to its local memory. */
size_t qn_weights_local_bytes(const QnShape *shape);

QnWeights qn_weights_make(const QnShape *shape, const QnLayout *layout);
