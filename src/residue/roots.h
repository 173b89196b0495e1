/* roots.h: roots of unity in each field, in the form in which kernels read them (root_at). */
#pragma once

#include "residue/shape.h"

size_t qn_root_bytes(QnField field);
/* The bits of the product of an integer field's primes; 0 if the length has too few. */
double qn_primes_bits(const QnShape *shape);

/* The powers of one root. `order` divides the count of points, or for b^N + 1 twice that. */
typedef struct QnRoots QnRoots;
QnRoots *qn_roots_new(const QnShape *shape, uint32_t order);
void qn_roots_free(QnRoots *roots);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnRoots, qn_roots_free)

/* Makes the roots the weights of kernels/carry_fermat.cl, for a transform of `points` points. */
void qn_roots_make_weights(QnRoots *roots, uint32_t points);

/* A table that is being filled. It is cut into blocks of `entries` roots, and a block into planes
 * that have a part of each root. */
typedef struct {
    char *start;
    size_t entries, filled;
} QnRootTable;

/* Appends a root; with fitted primes, times the weight of `phase` (kernels/carry_fitted.cl). */
void qn_roots_put(const QnRoots *roots, uint64_t power, uint32_t phase, QnRootTable *table);
