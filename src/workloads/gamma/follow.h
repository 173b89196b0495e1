/* follow.h: from a detection of the scan to a coherent timing model, on the host. */
#pragma once

#include "workloads/gamma/grid.h"

typedef struct {
    double h;
    QnModel model;
    double s;        /* The exact S at the scan's template. */
    double harmonic; /* Which harmonic of the pulsar the scan found. */
} QnPulsar;

/* Gives up if qn_may_go_on fails. */
QnPulsar qn_follow_up(const QnGammaGrid *grid, const QnGammaBox *box, QnModel model, QnRuntime *rt);
