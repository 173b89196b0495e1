/* checks.h: the checks of the Fourier search. They fail with QN_ERROR_CHECK. */
#pragma once

#include "workloads/radio/fourier/plane.h"

typedef struct {
    const QnTools *tools;
    const QnFourierPlan *plan;
    QnSpectrum *spectrum;
    QnPlane *plane;
} QnFourier;

/* Makes a pulsar of that S/N in `room`, and searches the columns around it. *best is its best
 * detection, with a score of 0 for none. */
gboolean qn_fourier_plant(const QnFourier *fourier, QnRow room, double snr, QnDetection *best,
                          GError **error);
gboolean qn_fourier_finds_planted(const QnFourier *fourier, QnRow room, GError **error);

/* Sums the detection's harmonics on the host, from the spectrum as it was last made. */
gboolean qn_fourier_rescore(const QnFourier *fourier, const QnDetection *detection, GError **error);
