/* samples.h: an observation's samples as the device and the host's checks get them. Cleaning works
 * on fixed blocks of the file, so it does not depend on how the file is read. A sample is unsound
 * if it is NaN, infinite or huge. Functions fail with QN_ERROR_INPUT or QN_ERROR_STOPPED. */
#pragma once

#include <math.h>

#include "workloads/radio/observation.h"

#define QN_LARGEST_SAMPLE 1e12F /* Squares of sums of smaller values stay finite. */

static inline gboolean qn_is_sound(float value)
{
    return fabsf(value) <= QN_LARGEST_SAMPLE;
}

double qn_median(const double *values, size_t count);
/* Turns the values into their distances from `level`, and returns their robust deviation. */
double qn_deviation_about(double *values, size_t count, double level);

/* How many spectra a block has. */
size_t qn_block_spectra(const QnRecording *recording);
/* Replaces each unsound value of block[time][channel] by its channel's mean, rounded if `whole`.
 * Returns whether it replaced any that was not just absent. */
gboolean qn_block_repair(float *block, size_t count, size_t channels, gboolean whole);
/* Warns, once, that unsound values are taken as `by`. */
void qn_tell_of_repairs(QnObservation *observation, const QnRecording *recording, const char *by);

/* Whether all cleaned values are whole numbers from 0 to 255. */
gboolean qn_spectra_are_bytes(const QnObservation *observation);
/* How many spectra to read at a time; a multiple of 1024. */
size_t qn_spectra_piece(const QnObservation *observation, gboolean as_bytes);
/* Writes a row of `count` bytes or floats for each live channel, with zeros past the file's end. */
gboolean qn_spectra_read(QnObservation *observation, const QnRecording *recording, uint64_t first,
                         size_t count, gboolean as_bytes, void *rows, GError **error);
