/* host_series.h: dedispersion in plain C, for checks, folds and plots. */
#pragma once

#include "workloads/radio/observation.h"

enum {
    QN_LONG_FFT = 1 << 19, /* Beyond that, the host takes seconds over a block of voltages. */
};

typedef struct {
    const QnRecording *recording;
    double dm;
    uint32_t bands; /* The band is cut into so many, from the top down. */
    uint64_t first;
    size_t count;
} QnExcerpt;

/* One band of a trial. */
QnExcerpt qn_excerpt_of(const QnObservation *observation, uint32_t trial, uint64_t first,
                        size_t count);

/* [band][time]. Fails as qn_spectra_read does. */
float *qn_host_series(QnObservation *observation, const QnExcerpt *excerpt, GError **error);

/* The first `count` sums of so many samples each of a trial, made in pieces. Also fails with
 * QN_ERROR_NO_FIT. */
float *qn_host_summed_series(QnObservation *observation, uint32_t trial, uint32_t summed,
                             size_t count, GError **error);

/* How many bands suit a plot of it, and the centre of one. */
uint32_t qn_bands_of(const QnObservation *observation);
double qn_band_mhz(const QnObservation *observation, uint32_t band, uint32_t bands);
