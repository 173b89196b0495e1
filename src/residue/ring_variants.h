/* ring_variants.h: the shapes of a ring as a family for the harness of device/variants.h.
 * An instance is a QnRing, and a unit of work is one squaring. */
#pragma once

#include "device/variants.h"
#include "residue/ring.h"

/* `shapes` are QnShape. */
QnVariants qn_ring_variants(const GArray *shapes, const QnModulus *modulus, unsigned n_registers);

/* The likeliest portable shape, for tests of the device that have no time for trials. Unless it is
 * to be `integer`, it is in doubles if the device has them, however slow they are. */
gboolean qn_plain_shape(const QnDeviceInfo *device, const QnModulus *modulus, gboolean integer,
                        QnShape *shape, GError **error);

/* Opens a small ring of that shape with two slots, and runs one of the tests of ring.h on it. */
gboolean qn_ring_try(QnStream *stream, const QnModulus *modulus,
                     gboolean (*test)(QnRing *ring, GError **error), GError **error);
