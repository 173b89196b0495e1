/* transform.h: the passes of one shape modulo 2^p - 1, over one working buffer. Private to
 * residue/. A squaring is enter, square, leave; between two squarings, recycle replaces leave and
 * enter. */
#pragma once

#include <gmp.h>

#include "device/queue.h"
#include "residue/shape.h"

typedef struct QnTransform QnTransform;

/* What the kernels have reported since the last reading. */
typedef struct {
    double roundoff;      /* The largest distance of a word from its integer; 0.5 is the worst. */
    gboolean wait_failed; /* A chained group gave up waiting for its carries. */
} QnHealth;

size_t qn_transform_bytes(const QnShape *shape);
size_t qn_transform_register_bytes(const QnShape *shape);

/* Borrows `queue`. */
QnTransform *qn_transform_new(QnQueue *queue, const QnShape *shape, uint32_t p, GError **error);
void qn_transform_free(QnTransform *transform);

gboolean qn_transform_enter(QnTransform *transform, const QnBuffer *reg, GError **error);
/* The result is to be the square minus `less`, which is small. */
gboolean qn_transform_square(QnTransform *transform, uint32_t less, GError **error);
/* Keeps what has entered as the factor for the next multiply. */
gboolean qn_transform_keep(QnTransform *transform, GError **error);
gboolean qn_transform_multiply(QnTransform *transform, GError **error);
/* May overwrite `scratch`, a register. */
gboolean qn_transform_recycle(QnTransform *transform, QnBuffer *scratch, GError **error);
gboolean qn_transform_leave(QnTransform *transform, QnBuffer *reg, GError **error);

/* These two go through the working buffer. Values are in [0, 2^p - 1). */
gboolean qn_transform_write(QnTransform *transform, QnBuffer *reg, const mpz_t value,
                            GError **error);
gboolean qn_transform_read(QnTransform *transform, const QnBuffer *reg, mpz_t value,
                           GError **error);

gboolean qn_transform_health(QnTransform *transform, QnHealth *health, GError **error);
