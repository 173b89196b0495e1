/* lengths.h: the units of length that catalogues state. */
#pragma once

#include <glib.h>

typedef struct {
    const char *name;
    double parsecs;
    gboolean over_h;
} QnLengthUnit;

/* Takes such spellings as "Mpc", "kpc/h", "h^-1 Mpc" and "Mpc / littleh". Returns a constant, or
 * NULL for NULL and any other text. */
const QnLengthUnit *qn_length_unit_named(const char *text);
