/* spectrum.h: the whitened spectrum of one series, on the device. Its noise has a mean power of 1,
 * and its origin of time is in the middle of the padded series. */
#pragma once

#include "workloads/radio/fourier/plan.h"
#include "workloads/radio/tools.h"

typedef struct QnSpectrum QnSpectrum;

void qn_spectrum_need(const QnFourierPlan *plan, QnNeed *need);

/* Borrows its arguments. */
QnSpectrum *qn_spectrum_new(QnStream *stream, const QnFourierPlan *plan, GError **error);
void qn_spectrum_free(QnSpectrum *spectrum); /* Accepts NULL. */

gboolean qn_spectrum_make(QnSpectrum *spectrum, QnRow series, GError **error);
QnBuffer *qn_spectrum_buffer(const QnSpectrum *spectrum);

/* A run of bins, which may reach beyond both ends of the spectrum. */
typedef struct {
    int32_t first;
    uint32_t count;
} QnBins;

/* Returns the runs' bins one after another, with 0 beyond the ends. */
float complex *qn_spectrum_read(QnSpectrum *spectrum, const QnBins *runs, size_t count,
                                GError **error);

/* Compares a random stretch with what plain C makes of `series`, from which the spectrum was made.
 * Fails with QN_ERROR_CHECK. */
gboolean qn_spectrum_check(QnSpectrum *spectrum, const float *series, GError **error);
