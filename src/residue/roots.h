/* roots.h: roots of unity in each field, in the form in which kernels read them (root_at). */
#pragma once

#include "residue/shape.h"

size_t qn_root_bytes(QnField field);
double qn_primes_bits(QnField field); /* Of the product of an integer field's primes. */

/* The powers of one root. In the integer fields, `order` is a power of two. */
typedef struct QnRoots QnRoots;
QnRoots *qn_roots_new(QnField field, uint32_t order);
void qn_roots_free(QnRoots *roots);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnRoots, qn_roots_free)

/* Makes them the weights of kernels/carry_fermat.cl, for a transform of so many points. */
void qn_roots_make_weights(QnRoots *roots, uint32_t points);

/* A table that is being filled. It is cut into blocks of `entries` roots, and a block into planes
 * that have 16 bytes of each root. */
typedef struct {
    char *start;
    size_t entries, filled;
} QnRootTable;

void qn_roots_put(const QnRoots *roots, uint64_t power, QnRootTable *table);
