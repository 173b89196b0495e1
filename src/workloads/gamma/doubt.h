/* doubt.h: signs that a significant candidate is no pulsar. Its chance assumes that photons come
 * independently, at a steady rate and at any time. */
#pragma once

#include "workloads/gamma/gamma.h"

/* Returns a clause that says what else may have made the candidate, or NULL. Free with g_free. */
char *qn_gamma_doubt(const QnGammaParams *params, const QnPulsar *pulsar);
