/* spectra.h: an observation's samples as the device and the host's checks get them: cleaned, and
 * with each channel in a row. Cleaning works on fixed blocks of the file, so it does not depend on
 * how that is read. Functions fail with QN_ERROR_INPUT or QN_ERROR_STOPPED. */
#pragma once

#include "workloads/radio/observation.h"

/* Fills `live`. */
gboolean qn_spectra_choose_channels(QnObservation *observation, GError **error);

/* Whether all cleaned values are whole numbers from 0 to 255. */
gboolean qn_spectra_are_bytes(const QnObservation *observation);

/* How many spectra to read at a time; a multiple of 1024. */
size_t qn_spectra_piece(const QnObservation *observation, gboolean as_bytes);

/* Writes a row of `count` bytes or floats for each live channel, with zeros past the file's end. */
gboolean qn_spectra_read(QnObservation *observation, const QnRecording *recording, uint64_t first,
                         size_t count, gboolean as_bytes, void *rows, GError **error);

/* Voltages as they are stored, from a multiple of 8 on. All must be in the file. */
size_t qn_voltage_bytes(const QnRecording *recording, size_t count);
gboolean qn_voltages_read(QnObservation *observation, uint64_t first, size_t count, uint8_t *out,
                          GError **error);
/* As real and imaginary parts. */
gboolean qn_voltages_unpack(QnObservation *observation, uint64_t first, size_t count, float *parts,
                            GError **error);
/* Sets `typical_power`. */
gboolean qn_voltages_find_power(QnObservation *observation, GError **error);
