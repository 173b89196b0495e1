/* voltages.h: an observation's voltages. Functions fail with QN_ERROR_INPUT or QN_ERROR_STOPPED. */
#pragma once

#include "workloads/radio/observation.h"

/* As they are stored, from a multiple of 8 on. All must be in the file. */
size_t qn_voltage_bytes(const QnRecording *recording, size_t count);
gboolean qn_voltages_read(QnObservation *observation, uint64_t first, size_t count, uint8_t *out,
                          GError **error);
/* As real and imaginary parts. */
gboolean qn_voltages_unpack(QnObservation *observation, uint64_t first, size_t count, float *parts,
                            GError **error);
/* Sets `typical_power`. */
gboolean qn_voltages_find_power(QnObservation *observation, GError **error);
