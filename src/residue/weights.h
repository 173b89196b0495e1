/* weights.h: the table and the figures that a carry's kernels take as DIGITS_ARGS. */
#pragma once

#include "residue/layout.h"

typedef struct {
    GBytes *table;   /* Of qn_weights_bytes, for a buffer. */
    GBytes *figures; /* An argument. */
} QnWeights;

void qn_weights_clear(QnWeights *weights);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(QnWeights, qn_weights_clear)

size_t qn_weights_bytes(const QnShape *shape);
/* The part that a work-group copies to its local memory. */
size_t qn_weights_local_bytes(const QnShape *shape);

QnWeights qn_weights_make(const QnShape *shape, const QnLayout *layout);
