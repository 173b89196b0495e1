/* jacobi.h: the check of a Lucas-Lehmer residue, in a thread of its own.
 *
 * The Jacobi symbol of s^2 - 4 modulo M is -1 at the start, and no iteration changes it. An error
 * leaves it to chance, so half of all errors show. The symbol of s - 2 alone would pass a quarter
 * of them now and fail them ever after, which no rollback could mend. */
#pragma once

#include "base/background_job.h"
#include "workloads/mersenne/residues.h"

gboolean qn_jacobi_holds(GBytes *residue, uint32_t p);

typedef struct {
    GBytes *residue;
    uint32_t p;
    gboolean passed;
} QnJacobi;

/* Its result is a QnJacobi. */
QnBackgroundJob *qn_jacobi_start(GBytes *residue, uint32_t p);
