/* measure.h: a detection's harmonics, measured on the host and refined off the grid. Bright
 * harmonics get back the power that the search has flattened. */
#pragma once

#include "workloads/radio/fourier/checks.h"

typedef struct {
    double r, z; /* The refined fundamental. */
    float
        power; /* The sum at the detection's point of the grid, which the count of trials is for. */
    /* Each harmonic at the refined place. The phase is in radians, at the series' start. A steady
     * signal has a centroid of a half and a purity of 1. */
    float powers[QN_FOURIER_MOST_HARMONICS], phases[QN_FOURIER_MOST_HARMONICS];
    float centroids[QN_FOURIER_MOST_HARMONICS], purities[QN_FOURIER_MOST_HARMONICS];
} QnMeasurement;

extern const QnEncoding qn_measurement_encoding;

/* Measures detections in the spectrum as it was last made. Fails with QN_ERROR_CHECK if that does
 * not bear a detection out; one with a score of 0 is taken as it is. */
gboolean qn_measure(const QnFourier *fourier, const QnDetection *detections, size_t count,
                    QnMeasurement *measurements, GError **error);

gboolean qn_measurement_is_sound(const QnFourierPlan *plan, const QnMeasurement *measurement);
