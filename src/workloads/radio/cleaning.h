/* cleaning.h: what is done to samples before they are searched. It works on fixed blocks of the
 * file, so it does not depend on how that is read. */
#pragma once

#include <math.h>

#include "workloads/radio/observation.h"

enum {
    QN_CLEANING_BLOCK = 1024, /* Spectra, at most. */
};

#define QN_LARGEST_SAMPLE 1e12F /* Squares of sums of such values stay finite. */

static inline gboolean qn_sample_is_sound(float value)
{
    return fabsf(value) <= QN_LARGEST_SAMPLE;
}

size_t qn_block_spectra(const QnRecording *recording);

/* These two take block[time][channel], and return whether some value was not sound. The first puts
 * its channel's mean there, rounded if `whole`; the second also does what the options ask for. */
gboolean qn_block_repair(float *block, size_t count, size_t channels, gboolean whole);
gboolean qn_block_clean(const QnObservation *observation, const QnRecording *recording,
                        float *block, size_t count);

/* Warns, once, that such values are taken as `by`. */
void qn_tell_of_repairs(QnObservation *observation, const QnRecording *recording, const char *by);

/* Whether all cleaned values are whole numbers from 0 to 255. */
gboolean qn_spectra_are_bytes(const QnObservation *observation);

double qn_median(const double *values, size_t count);
/* Turns the values into their distances from `level`, and returns their robust deviation. */
double qn_deviation_about(double *values, size_t count, double level);
