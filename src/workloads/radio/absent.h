/* absent.h: what the host puts in the place of data that were not observed, or that a mask names.
 * The result does not depend on how a recording is read. Functions are safe from any thread, and
 * fail with QN_ERROR_INPUT. */
#pragma once

#include "workloads/radio/observation.h"

QnLevels *qn_levels_new(void);
void qn_levels_free(QnLevels *levels);

/* Whether the observation is a filterbank that can have absent or masked values. */
gboolean qn_may_lack_data(const QnObservation *observation);

/* Reads out[time][channel] as qn_recording_spectra does, from the start of a block. Each absent or
 * masked value of a filterbank becomes its channel's level nearby, and *is_filled is then set; the
 * value stays absent if its channel has no level. Under `--clean auto`, each stretch of a series'
 * padding becomes the level on either side of it. */
gboolean qn_filled_spectra(const QnObservation *observation, const QnRecording *recording,
                           uint64_t first, size_t count, float *out, gboolean *is_filled,
                           GError **error);

/* Adds the mask and the stretches to a job's hash, where they change the data. */
void qn_absent_hash(const QnObservation *observation, GChecksum *hash);
