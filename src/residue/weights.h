/* weights.h: the two tables and two numbers that a carry's kernels take as DIGITS_ARGS. */
#pragma once

#include "residue/layout.h"

typedef struct {
    GBytes *tables[2];
    uint32_t numbers[2];
} QnWeights;

void qn_weights_clear(QnWeights *weights);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(QnWeights, qn_weights_clear)

/* What the tables take together, at most. */
size_t qn_weights_bytes(const QnShape *shape);

QnWeights qn_weights_make(const QnShape *shape, const QnLayout *layout);
