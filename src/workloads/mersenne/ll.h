/* ll.h: the Lucas-Lehmer test of 2^p - 1. */
#pragma once

#include "base/parallel.h"
#include "workloads/mersenne/job.h"

extern const QnWorkload qn_ll_workload;
extern const QnPhase qn_ll_phase;

/* jacobi.c: the check of a residue s. The Jacobi symbol of s^2 - 4 modulo M is -1 at the start, and
 * no iteration changes it. An error leaves the symbol to chance, so half of all errors show. The
 * symbol of s - 2 alone would pass a quarter of all errors now and fail them ever after, which no
 * rollback could mend. */
gboolean qn_jacobi_holds(GBytes *residue, uint32_t p);

typedef struct {
    GBytes *residue;
    uint32_t p;
    gboolean passed;
} QnJacobi;

/* Starts the check in a thread of its own. The background job's result is a QnJacobi. */
QnBackgroundJob *qn_jacobi_start(GBytes *residue, uint32_t p);
