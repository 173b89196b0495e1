/* progress.h: how far the job of a work line has got, in the forms that AutoPrimeNet reads.
 *
 * AutoPrimeNet takes the first line of gpuOwl's or PRPLL's checkpoints from any folder whose name
 * ends with the exponent. quern-P/ holds only first lines, and is never in either program's way.
 * The files are hints, so a failure to write them is not reported. */
#pragma once

#include "workloads/mersenne/job.h"

/* `kind` is "PRP" or "LL". */
void qn_progress_of_test(const QnEngine *engine, const char *kind, uint64_t iteration,
                         GBytes *residue);
void qn_progress_of_pm1(const QnEngine *engine, int stage, QnPm1Bounds bounds, uint64_t done,
                        uint64_t total);

void qn_progress_remove(const QnPhaseContext *ctx);
