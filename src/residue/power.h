/* power.h: a start value squared and scaled by the bits of an exponent, under Gerbicz and Li's
 * check. A phase's state starts with a QnPower, so that the functions below serve as the phase's.
 * The saved state is the transform's stamp and the residue. */
#pragma once

#include "residue/engine.h"

typedef struct {
    QnEngine engine;
    mpz_t exponent;
    uint64_t units, done;
    GBytes *residue; /* The last residue that has passed its check. */
} QnPower;

/* The state has `bytes`, and is zero beyond its QnPower. */
void *qn_power_open(QnPhaseContext *ctx, size_t bytes, GError **error);
/* Call this once the exponent is set. Its low `units` bits are followed. A NULL `start` is 1. */
gboolean qn_power_load(QnPower *power, const void *start, uint64_t units, GBytes *saved,
                       uint64_t done, GError **error);
gboolean qn_power_step(void *state, const QnStep *step, GError **error);
gboolean qn_power_check(void *state, QnChecked *checked, GError **error);
GBytes *qn_power_save(void *state);
void qn_power_close(void *state);
