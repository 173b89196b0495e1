#include "workloads/radio/voltages.h"

#include "workloads/radio/cleaning.h"
#include "workloads/radio/files/formats.h"

enum {
    SURVEYED_VOLTAGES = 512, /* Blocks. */
};

size_t qn_voltage_bytes(const QnRecording *recording, size_t count)
{
    return (count * 2 * recording->polarisations * recording->bits + 7) / 8;
}

gboolean qn_voltages_read(QnObservation *observation, uint64_t first, size_t count, uint8_t *out,
                          GError **error)
{
    const QnRecording *head = observation->head;
    const size_t bytes = qn_voltage_bytes(head, count);
    if (!qn_recording_bytes(head, head->data_start + qn_voltage_bytes(head, first), bytes, out,
                            error))
        return FALSE;
    for (size_t at = 0; head->bits == 32 && at < bytes; at += sizeof(float)) {
        float value = 0;
        memcpy(&value, out + at, sizeof value);
        if (!qn_sample_is_sound(value)) {
            memset(out + at, 0, sizeof value);
            qn_tell_of_repairs(observation, head, "0");
        }
    }
    observation->rt->signs_of_life++;
    return qn_may_go_on(observation->rt, error);
}

gboolean qn_voltages_unpack(QnObservation *observation, uint64_t first, size_t count, float *parts,
                            GError **error)
{
    const QnRecording *head = observation->head;
    const size_t values = 2 * count * head->polarisations;
    g_autofree uint8_t *data = g_malloc(qn_voltage_bytes(head, count) + 1);
    if (!qn_voltages_read(observation, first, count, data, error))
        return FALSE;
    qn_unpack(data, values, head->bits, head->is_signed, FALSE, parts);
    for (size_t i = 0; head->bits == 1 && i < values; i++)
        parts[i] = 2 * parts[i] - 1;
    return TRUE;
}

gboolean qn_voltages_find_power(QnObservation *observation, GError **error)
{
    const size_t count = MIN(QN_CLEANING_BLOCK, observation->samples);
    const uint64_t blocks = observation->samples / count;
    const uint64_t taken = MIN(blocks, SURVEYED_VOLTAGES);
    double powers[SURVEYED_VOLTAGES];
    size_t found = 0;
    for (uint64_t i = 0; i < taken; i++) {
        float parts[4 * QN_CLEANING_BLOCK] = {0};
        if (!qn_voltages_unpack(observation, i * blocks / taken * count, count, parts, error))
            return FALSE;
        powers[found] = 0;
        for (size_t k = 0; k < G_N_ELEMENTS(parts); k++)
            powers[found] += (double)parts[k] * parts[k] / (double)count;
        found += powers[found] > 0;
    }
    observation->typical_power = found ? qn_median(powers, found) : 1;
    return TRUE;
}
