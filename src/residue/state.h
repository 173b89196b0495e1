/* state.h: the saved state of a phase: a 32-bit number, little-endian, and then some residues. */
#pragma once

#include "residue/modulus.h"

GBytes *qn_state_join(uint32_t number, GBytes *const *residues, size_t count);

typedef struct {
    uint32_t number;
    const char *residues;
    size_t count;
} QnState;

/* Fails with QN_ERROR_DAMAGED unless it has from `least` to `most` of them. */
gboolean qn_state_split(GBytes *saved, QnModulus modulus, size_t least, size_t most, QnState *state,
                        GError **error);
/* Of a state with one. */
gboolean qn_state_read(GBytes *saved, QnModulus modulus, mpz_t x, GError **error);
