/* ring_variants.h: the shapes of a ring as a family for the harness of device/variants.h.
 * An instance is a QnRing, and a unit of work is one squaring. */
#pragma once

#include "device/variants.h"
#include "residue/ring.h"

/* `shapes` are QnShape. */
QnVariants qn_ring_variants(const GArray *shapes, const QnModulus *modulus, unsigned n_registers);
