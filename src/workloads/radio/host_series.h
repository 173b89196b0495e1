/* host_series.h: dedispersion in plain C, for checks, folds and plots. */
#pragma once

#include "workloads/radio/observation.h"

enum {
    QN_LONG_FFT = 1 << 19, /* With longer FFTs, the host takes seconds over a block of voltages. */
};

typedef struct {
    const QnRecording *recording;
    double dm;
    uint32_t bands; /* How many parts the band is cut into, from the top down. */
    int64_t first;  /* For a filterbank, it may be before the file's start. */
    size_t count;
} QnExcerpt;

/* An excerpt of a trial, with all channels in one band. */
QnExcerpt qn_excerpt_of(const QnObservation *observation, uint32_t trial, uint64_t first,
                        size_t count);

/* Returns values[band][time]. Fails as qn_spectra_read does. */
float *qn_host_series(QnObservation *observation, const QnExcerpt *excerpt, GError **error);

/* The first `count` sums of `summed` samples each of a trial, made in pieces. Also fails with
 * QN_ERROR_NO_FIT. */
float *qn_host_summed_series(QnObservation *observation, uint32_t trial, uint32_t summed,
                             size_t count, GError **error);

/* How many bands suit a plot of the observation, and the centre of a band. */
uint32_t qn_bands_of(const QnObservation *observation);
double qn_band_mhz(const QnObservation *observation, uint32_t band, uint32_t bands);
/* The band that holds a filterbank's channel. */
uint32_t qn_band_at(const QnObservation *observation, double mhz, uint32_t bands);
