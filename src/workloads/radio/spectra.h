/* spectra.h: an observation's samples as the device and the host's checks get them: cleaned, and
 * with each channel in a row. Functions fail with QN_ERROR_INPUT or QN_ERROR_STOPPED. */
#pragma once

#include "workloads/radio/cleaning.h"

/* How many spectra to read at a time; a multiple of 1024. */
size_t qn_spectra_piece(const QnObservation *observation, gboolean as_bytes);

/* Writes a row of `count` bytes or floats for each live channel, with zeros past the file's end. */
gboolean qn_spectra_read(QnObservation *observation, const QnRecording *recording, uint64_t first,
                         size_t count, gboolean as_bytes, void *rows, GError **error);
