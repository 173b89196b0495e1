/* steady.h: power that keeps to one frequency at the detectors, as an instrumental line's does. */
#pragma once

#include "workloads/waves/climb.h"

typedef struct {
    double power; /* In units of 2F, beyond what noise could give; summed over the detectors. */
    double hz;    /* Where the detector with the most has it. */
} QnSteady;

/* Looks at the frequencies that the template passes through. */
QnSteady qn_steady_near(const QnWavesGrid *grid, const QnTemplate *at);
