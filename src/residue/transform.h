/* transform.h: the passes of one shape, over one working buffer. Private to
 * residue/. A squaring is enter, square, leave; between two squarings, recycle replaces leave and
 * enter. */
#pragma once

#include "device/stream.h"
#include "residue/layout.h"

typedef struct QnTransform QnTransform;

/* What the kernels have reported since the last reading. */
typedef struct {
    /* A word's largest distance from an integer, or share of the primes' product; at worst 0.5. */
    double roundoff;
    gboolean wait_failed; /* A chained group gave up waiting for its carries. */
    gboolean damaged;     /* A register's words had changed in memory. */
} QnHealth;

/* What becomes of a product as it is carried. */
typedef struct {
    gboolean scaled; /* It is multiplied by the modulus's base. */
    uint32_t less;   /* A small number that is subtracted from it. */
} QnTweak;

size_t qn_transform_bytes(const QnShape *shape);
size_t qn_transform_register_bytes(const QnShape *shape);
size_t qn_transform_kept_bytes(const QnShape *shape);

/* Borrows `stream`. Each kernel is built when it is first used. */
QnTransform *qn_transform_new(QnStream *stream, const QnShape *shape, const QnLayout *layout,
                              GError **error);
void qn_transform_free(QnTransform *transform);

gboolean qn_transform_enter(QnTransform *transform, const QnBuffer *reg, GError **error);
gboolean qn_transform_square(QnTransform *transform, QnTweak tweak, GError **error);
/* How many times qn_transform_square_on can go on from the product at hand; it may be 0. */
uint32_t qn_transform_most_laps(const QnTransform *transform, uint32_t less, gboolean scales);
/* Recycles and squares `laps` times. Bit i of `scaled` is the tweak of square i. */
gboolean qn_transform_square_on(QnTransform *transform, uint32_t laps, uint32_t scaled,
                                GError **error);
/* Finishes the transform of what has entered, into `kept`. */
gboolean qn_transform_keep(QnTransform *transform, QnBuffer *kept, GError **error);
/* Multiplies by `kept`, or by `kept` - `other` unless `other` is NULL. */
gboolean qn_transform_multiply(QnTransform *transform, const QnBuffer *kept, const QnBuffer *other,
                               GError **error);
/* Multiplies two kept transforms, in the place of enter and multiply. */
gboolean qn_transform_product(QnTransform *transform, const QnBuffer *kept, const QnBuffer *other,
                              GError **error);
/* May overwrite `scratch`, a register. */
gboolean qn_transform_recycle(QnTransform *transform, QnBuffer *scratch, GError **error);
gboolean qn_transform_leave(QnTransform *transform, QnBuffer *reg, GError **error);

/* These two go through the working buffer. */
gboolean qn_transform_write(QnTransform *transform, QnBuffer *reg, const mpz_t value,
                            GError **error);
gboolean qn_transform_read(QnTransform *transform, const QnBuffer *reg, mpz_t value,
                           GError **error);

gboolean qn_transform_health(QnTransform *transform, QnHealth *health, GError **error);

/* Changes a word of a register in a way that its guard lets pass. */
gboolean qn_transform_alter(QnTransform *transform, QnBuffer *reg, GError **error);
