/* roots.h: roots of unity in each field, in the form in which kernels read them (Root). */
#pragma once

#include "residue/shape.h"

size_t qn_root_bytes(QnField field);

/* The powers of one root. In the integer fields, `order` is a power of two. */
typedef struct QnRoots QnRoots;
QnRoots *qn_roots_new(QnField field, uint32_t order);
void qn_roots_free(QnRoots *roots);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnRoots, qn_roots_free)

/* Writes one at *out, and moves that on. */
void qn_roots_put(const QnRoots *roots, uint64_t power, char **out);
/* In an integer field: the same over 2^halvings. */
void qn_roots_put_scaled(const QnRoots *roots, uint64_t power, unsigned halvings, char **out);
