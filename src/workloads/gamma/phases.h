/* phases.h: each photon's phase, as the output of a fold. */
#pragma once

#include "workloads/gamma/fold.h"

/* Adds the file of phases, if one was asked for. A NULL `path` is stdout. */
void qn_phases_add_file(const QnFold *fold, const QnPhotons *photons, const char *path,
                        QnOutcome *outcome);
/* The photons are in the order of time, and rows count from 0. */
void qn_phases_add_arrays(const QnFold *fold, const QnPhotons *photons, QnOutcome *outcome);
