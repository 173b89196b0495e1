/* follow.h: from a find of the scan to a coherent timing model, on the host. */
#pragma once

#include "workloads/gamma/grid.h"

typedef struct {
    double h;
    QnModel model;
    double s;        /* Exactly, at the scan's template. */
    double harmonic; /* Of the pulsar, that the scan found. */
} QnPulsar;

/* Gives up if qn_may_go_on fails. */
QnPulsar qn_follow_up(const QnGammaGrid *grid, const QnGammaBox *box, QnModel model, QnRuntime *rt);
