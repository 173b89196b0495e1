#include "workloads/radio/voltages/voltages.h"

#include <math.h>

#include "base/error.h"
#include "workloads/radio/samples.h"

enum {
    LEAST_FFT = 1 << 12,
    LEAST_CHANNEL_FFT = 1 << 10,
    MOST_POINTS = 1 << 27,   /* In one block of all channels. */
    SURVEYED_SAMPLES = 1024, /* At each place. */
    MOST_PLACES = 512,
    LEAST_PLACES = 16,
};

/* Reading */

float qn_voltage_part(const QnRecording *recording, const uint8_t *raw, size_t index)
{
    int16_t whole = 0;
    float real = 0;
    if (recording->bits == 1)
        return raw[index / 8] >> index % 8 & 1 ? 1 : -1;
    if (recording->bits == 8)
        return (int8_t)raw[index];
    if (recording->bits == 16)
        memcpy(&whole, raw + index * sizeof whole, sizeof whole);
    else
        memcpy(&real, raw + index * sizeof real, sizeof real);
    return recording->bits == 16 ? (float)whole : real;
}

/* `first` is a multiple of 8. */
static uint8_t *read_raw(QnObservation *observation, uint64_t first, size_t count, GError **error)
{
    const QnRecording *head = observation->head;
    const size_t bytes = qn_packed_bytes(head, count);
    g_autofree uint8_t *raw = g_malloc(bytes + 1);
    if (!qn_recording_bytes(head, head->data_start + qn_packed_bytes(head, first), bytes, raw,
                            error))
        return NULL;
    for (size_t i = 0; head->bits == 32 && i < bytes / sizeof(float); i++) {
        if (!qn_is_sound(qn_voltage_part(head, raw, i))) {
            memset(raw + i * sizeof(float), 0, sizeof(float));
            qn_tell_of_repairs(observation, head, "0");
        }
    }
    observation->rt->signs_of_life++;
    return qn_may_go_on(observation->rt, error) ? g_steal_pointer(&raw) : NULL;
}

gboolean qn_voltages_read(QnObservation *observation, uint64_t first_block, uint32_t blocks,
                          QnVoltages *voltages, GError **error)
{
    const uint64_t samples = observation->head->samples;
    const uint64_t start = first_block * observation->fft_kept;
    const uint64_t first = start - MIN(start, observation->fft_margin);
    const uint32_t wanted = (blocks - 1) * observation->fft_kept + observation->fft_length;
    voltages->skipped = observation->fft_margin - (uint32_t)(start - first);
    voltages->held = (uint32_t)MIN(wanted - voltages->skipped, samples - MIN(first, samples));
    voltages->raw = read_raw(observation, first, voltages->held, error);
    return voltages->raw != NULL;
}

/* Dispersion */

/* How far the top of the channel is below the top of the band, in MHz. */
static double depth_of(const QnObservation *observation, uint32_t row)
{
    const QnRecording *head = observation->head;
    const uint32_t channel = g_array_index(observation->live, uint32_t, row);
    return head->channel_mhz * (head->is_lower_sideband ? channel : head->channels - 1 - channel);
}

/* The lag's integral over frequency. A lower sideband is the conjugate of the signal. */
double qn_chirp_turns(const QnObservation *observation, uint32_t row, uint32_t bin)
{
    const QnRecording *head = observation->head;
    const double sign = head->is_lower_sideband ? -1 : 1;
    const double share = (double)bin / observation->fft_length;
    const double below = depth_of(observation, row) +
                         head->channel_mhz * (0.5 - sign * (share < 0.5 ? share : share - 1));
    const double top = head->high_mhz;
    return -sign * 1e6 * qn_dispersion(observation) * below * below / (top * top * (top - below));
}

/* The chirp counts samples by the channel's width, and a header may have rounded their time. */
static double lag_at(const QnObservation *observation, double dm, double depth)
{
    const QnRecording *head = observation->head;
    return qn_lag(observation, dm, head->high_mhz - depth) * head->sample_s * head->channel_mhz *
           1e6;
}

uint32_t qn_voltage_delay(const QnObservation *observation, uint32_t row, double dm)
{
    return (uint32_t)lag_at(observation, dm, depth_of(observation, row));
}

uint32_t qn_voltage_sweep(const QnObservation *observation, double dm)
{
    const double depth = depth_of(observation, observation->live->len - 1);
    return observation->head->channels == 1
               ? qn_shortfall(observation, dm)
               : (uint32_t)fmin(lag_at(observation, dm, depth + observation->head->channel_mhz) -
                                    lag_at(observation, dm, depth) + 2,
                                UINT32_MAX);
}

/* Settling */

/* The filter rings beyond its sweep for about the square root of the sweep. */
static gboolean plan_blocks(QnObservation *observation, GError **error)
{
    const QnRecording *head = observation->head;
    const double dm = qn_trial_dm(observation, observation->dms->len - 1);
    const uint32_t sweep = qn_voltage_sweep(observation, dm);
    observation->fft_margin = (64 + 4 * (uint32_t)sqrt(sweep)) / 8 * 8;
    const uint32_t lost = (sweep + 2 * observation->fft_margin + 7) / 8 * 8;
    const uint64_t wanted =
        MIN((sweep < 1 << 20 ? 4 : 2) * (uint64_t)lost, observation->samples + lost);
    observation->fft_length =
        MAX(head->channels > 1 ? LEAST_CHANNEL_FFT : LEAST_FFT, 1U << g_bit_storage(wanted - 1));
    observation->fft_kept = observation->fft_length - lost;
    return (uint64_t)observation->fft_length * head->channels * head->polarisations <=
               MOST_POINTS ||
           qn_fail(error, QN_ERROR_INPUT,
                   "--dm: at %g, each of the %u channels of %s needs FFTs of %u points, and the "
                   "limit is %d for all channels and polarisations; give a lower DM",
                   dm, head->channels, head->path, observation->fft_length, MOST_POINTS);
}

/* The median over places from all over the file. */
gboolean qn_voltages_survey(QnObservation *observation, double *powers, GError **error)
{
    const QnRecording *head = observation->head;
    const size_t channels = head->channels;
    const size_t parts = 2 * (size_t)head->polarisations;
    const size_t count = MIN(SURVEYED_SAMPLES, observation->samples);
    const uint64_t blocks = observation->samples / count;
    const size_t places = MIN(blocks, MAX(MOST_PLACES / channels, LEAST_PLACES));
    g_autofree double *all = g_new0(double, channels *places);
    for (size_t place = 0; place < places; place++) {
        g_autofree uint8_t *raw =
            read_raw(observation, place * blocks / places * count, count, error);
        if (!raw)
            return FALSE;
        for (size_t i = 0; i < count * channels * parts; i++) {
            const double part = qn_voltage_part(head, raw, i);
            all[i / parts % channels * places + place] += part * part / (double)count;
        }
    }
    for (size_t c = 0; c < channels; c++) {
        size_t found = 0;
        for (size_t place = 0; place < places; place++) {
            all[c * places + found] = all[c * places + place];
            found += all[c * places + found] > 0 ? 1 : 0;
        }
        powers[c] = found ? qn_median(all + c * places, found) : 0;
    }
    return TRUE;
}

/* A sum of unequal powers varies as much as a sum of fewer equal ones does. */
gboolean qn_voltages_settle(QnObservation *observation, GError **error)
{
    const QnRecording *head = observation->head;
    g_autofree double *powers = g_new0(double, head->channels);
    if (!plan_blocks(observation, error) || !qn_voltages_survey(observation, powers, error))
        return FALSE;
    const gboolean equalises = observation->cleaning.is_auto && head->channels > 1;
    observation->gains = g_new(float, observation->live->len);
    double sum = 0;
    double squares = 0;
    for (guint row = 0; row < observation->live->len; row++) {
        const double power = powers[g_array_index(observation->live, uint32_t, row)];
        const double gain = !equalises ? 1 : power > 0 ? 1 / sqrt(power) : 0;
        observation->gains[row] = (float)gain;
        sum += gain * gain * power;
        squares += pow(gain * gain * power, 2);
    }
    observation->typical_power = sum > 0 ? sum : 1;
    observation->power_order =
        (uint32_t)lround(head->polarisations * (sum > 0 ? sum * sum / squares : 1));
    return TRUE;
}
