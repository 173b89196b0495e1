/* factors.h: from a residue to the factors of 2^p - 1 that it has in common with it, on the host.
 */
#pragma once

#include "base/background_job.h"
#include "base/json.h"
#include "workloads/mersenne/pm1/bounds.h"

typedef struct {
    uint32_t p;
    QnPm1Bounds bounds;
    char **known; /* Factors to leave out; or NULL. */
    GBytes *residue;
    /* The answer: {factor, stage} objects in rising order, or NULL if the host has miscalculated.
     * The factors are primes as far as they could be split, and none is all that `known` leaves. */
    json_t *found;
} QnSearch;

/* Runs a copy of `search`, which is then the background job's result. */
QnBackgroundJob *qn_search_start(const QnSearch *search);

/* Whether all of them divide 2^p - 1, and none is 1 or that itself. */
gboolean qn_factors_are_true(const json_t *found, uint32_t p);
