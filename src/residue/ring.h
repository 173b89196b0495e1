/* ring.h: numbered registers of big residues on the device. Checks are written against this alone.
 *
 * For a p too small for the transform, the modulus is a multiple of 2^p - 1 (layout.h), so a caller
 * reduces what it reads. Arithmetic is queued; reading waits. One thread per object. */
#pragma once

#include "device/variants.h"
#include "residue/transform.h"

typedef struct QnRing QnRing;

uint64_t qn_ring_bytes(const QnShape *shape, unsigned n_registers);

/* Borrows `stream`. The modulus must fit the shape (qn_layout_fit). Registers start undefined. */
QnRing *qn_ring_new(QnStream *stream, const QnShape *shape, const QnModulus *modulus,
                    unsigned n_registers, GError **error);
void qn_ring_free(QnRing *ring);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnRing, qn_ring_free)

const QnShape *qn_ring_shape(const QnRing *ring);
const QnLayout *qn_ring_layout(const QnRing *ring);

/* Values are as modulus.h has them. */
gboolean qn_ring_write(QnRing *ring, unsigned reg, const mpz_t value, GError **error);
gboolean qn_ring_read(QnRing *ring, unsigned reg, mpz_t value, GError **error);

gboolean qn_ring_copy(QnRing *ring, unsigned to, unsigned from, GError **error);
/* Calls in a row on one register cost no more than one call. */
gboolean qn_ring_square(QnRing *ring, unsigned reg, uint64_t times, GError **error);
/* Each time, takes a small number from the square. */
gboolean qn_ring_square_less(QnRing *ring, unsigned reg, uint32_t less, uint64_t times,
                             GError **error);
/* For each of `count` bits of `bits`, from the one below `end` down: squares, and multiplies by the
 * base if it is set. `bits` may be NULL for zero, and is zero below bit 0 too. */
gboolean qn_ring_square_by_bits(QnRing *ring, unsigned reg, mpz_srcptr bits, int64_t end,
                                uint64_t count, GError **error);
gboolean qn_ring_multiply(QnRing *ring, unsigned reg, unsigned by, GError **error);

gboolean qn_ring_raise(QnRing *ring, unsigned reg, uint64_t exponent, GError **error);
gboolean qn_ring_raise_far(QnRing *ring, unsigned reg, const mpz_t exponent, GError **error);

/* Slots keep values transformed, which takes twice a register's memory and makes them cheap to
 * multiply by. They are numbered from 0, and start undefined. */
uint64_t qn_ring_slot_bytes(const QnShape *shape);
gboolean qn_ring_add_slots(QnRing *ring, unsigned count, GError **error);
gboolean qn_ring_keep(QnRing *ring, unsigned slot, unsigned reg, GError **error);
/* Spoils the register `scratch`. */
gboolean qn_ring_keep_product(QnRing *ring, unsigned slot, unsigned first, unsigned second,
                              unsigned scratch, GError **error);
gboolean qn_ring_multiply_kept(QnRing *ring, unsigned reg, unsigned slot, GError **error);
gboolean qn_ring_multiply_difference(QnRing *ring, unsigned reg, unsigned slot, unsigned less_slot,
                                     GError **error);

/* What the kernels have reported since the last call. */
gboolean qn_ring_health(QnRing *ring, QnHealth *health, GError **error);

/* For QUERN_INJECT=corrupt:N. The first changes a value as a wrong computation would. The others
 * flip one bit in the device's memory, which shows in the health once the memory is used. */
gboolean qn_ring_damage(QnRing *ring, unsigned reg, GError **error);
gboolean qn_ring_flip_register(QnRing *ring, unsigned reg, GError **error);
gboolean qn_ring_flip_slot(QnRing *ring, unsigned slot, GError **error);

/* These run kernels on products whose answers are known, in registers 0 and 1, at a cost to the
 * host that is linear in p. They fail with QN_ERROR_CHECK. The first has the kernels that every job
 * uses; the others subtract, scale by the base, and use slots 0 and 1. */
gboolean qn_ring_self_test(QnRing *ring, GError **error);
gboolean qn_ring_test_subtracting(QnRing *ring, GError **error);
gboolean qn_ring_test_scaling(QnRing *ring, GError **error);
gboolean qn_ring_test_slots(QnRing *ring, GError **error);

/* ring_variants.c: the QnShape in `shapes` as a family for the harness of device/variants.h. An
 * instance is a QnRing, and a unit of work is one squaring. */
QnVariants qn_ring_variants(const GArray *shapes, const QnModulus *modulus, unsigned n_registers);

/* The likeliest portable shape, for tests of the device that have no time for trials. Unless it is
 * to be `integer`, it is in doubles if the device has them, however slow they are. */
gboolean qn_plain_shape(const QnDeviceInfo *device, const QnModulus *modulus, gboolean integer,
                        QnShape *shape, GError **error);

/* Opens a small ring of that shape with two slots, and runs one of the tests above on it. */
gboolean qn_ring_try(QnStream *stream, const QnModulus *modulus,
                     gboolean (*test)(QnRing *ring, GError **error), GError **error);
