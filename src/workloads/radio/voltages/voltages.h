/* voltages.h: what the device and the host share in dedispersing voltages. They are stored as
 * [time][channel][polarisation][real, imaginary]. Each channel is transformed in overlapping
 * blocks. Its chirp takes off the whole lag behind the top of the band, which turns a block round
 * by the channel's delay, fraction and all. A `row` is a place in the observation's `live`.
 * Functions fail with QN_ERROR_INPUT or QN_ERROR_STOPPED. */
#pragma once

#include "workloads/radio/observation.h"

/* Sets the blocks, the gains and the typical power, once the channels and DMs are chosen. */
gboolean qn_voltages_settle(QnObservation *observation, GError **error);
/* Each channel's usual power, or 0 for a channel that is always 0. */
gboolean qn_voltages_survey(QnObservation *observation, double *powers, GError **error);

/* The turns for each unit of DM by which coherent dedispersion advances a bin of a block. */
double qn_chirp_turns(const QnObservation *observation, uint32_t row, uint32_t bin);
/* The whole samples by which the top of the channel lags. */
uint32_t qn_voltage_delay(const QnObservation *observation, uint32_t row, double dm);
/* The samples that a pulse takes to cross the lowest channel, which a block must have room for. */
uint32_t qn_voltage_sweep(const QnObservation *observation, double dm);

/* The stored voltages of some blocks, from the first one's margin on. */
typedef struct {
    uint8_t *raw;           /* The caller frees it. */
    uint32_t skipped, held; /* `raw` has `held` samples, which stand between zeros. */
} QnVoltages;

gboolean qn_voltages_read(QnObservation *observation, uint64_t first_block, uint32_t blocks,
                          QnVoltages *voltages, GError **error);
/* Number `index` of stored voltages, which is a real or an imaginary part. */
float qn_voltage_part(const QnRecording *recording, const uint8_t *raw, size_t index);
