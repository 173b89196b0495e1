/* cutout.h: the data around a burst, and the plane of DM and time that follows from them. */
#pragma once

#include "workloads/radio/plots/page.h"

/* Times are in columns of `each` samples, and a NaN stands for what the file does not hold. */
typedef struct {
    size_t each, columns;
    int64_t first;  /* The sample at which column 0 starts, which may be before the file does. */
    QnSlice boxcar; /* The burst. */
    QnSlice near;   /* The columns that do not count as noise. */
    QnSlice shown;  /* The columns outside serve to measure the noise, and to shift the bands. */
    size_t bands;
    double *by_band; /* [band][column], from the lowest band up, each less its level. */
    double *pulse;   /* The whole band, in deviations. */

    /* The rest is empty if the observation has only the burst's DM to offer. */
    size_t rows;
    double dms[2]; /* The plane's edges. */
    double *plane; /* [row][shown column]: the S/N of the boxcar, at the times of mid-sweep. */
    GArray *by_dm; /* For each row a QnPlotPoint of its DM and its best S/N at any width. */
    double
        lateness; /* By how many columns the middles of the plane's boxcars follow the columns'. */
} QnCutout;

/* Reads a filterbank's data once. Fails as qn_host_series does, and at once for a stop. */
QnCutout *qn_cutout_new(QnObservation *observation, const QnCandidate *burst, GError **error);
void qn_cutout_free(QnCutout *cutout);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnCutout, qn_cutout_free)
