#include "workloads/radio/channels.h"

#include "base/error.h"
#include "workloads/radio/cleaning.h"

static const double ODD_CHANNEL = 6; /* Deviations from its neighbours. */

enum {
    SURVEYED_BLOCKS = 32,
    NEIGHBOURS = 10, /* On each side. */
};

/* The logarithm of each one's deviation within blocks from all over the file. */
static gboolean survey(const QnRecording *head, double *levels, GError **error)
{
    const size_t count = MIN(qn_block_spectra(head), head->samples);
    const uint64_t blocks = head->samples / count;
    g_autofree float *block = g_new(float, count * head->channels);
    for (uint64_t i = 0; i < MIN(blocks, SURVEYED_BLOCKS); i++) {
        if (!qn_recording_spectra(head, i * blocks / MIN(blocks, SURVEYED_BLOCKS) * count, count,
                                  block, error))
            return FALSE;
        qn_block_repair(block, count, head->channels, FALSE);
        for (size_t c = 0; c < head->channels; c++) {
            double sum = 0;
            double squares = 0;
            for (size_t t = 0; t < count; t++) {
                const double value = block[t * head->channels + c] - block[c];
                sum += value;
                squares += value * value;
            }
            levels[c] += fmax(squares - sum * sum / (double)count, 0);
        }
    }
    for (size_t c = 0; c < head->channels; c++)
        levels[c] = levels[c] > 0 ? log(levels[c]) / 2 : -1e3;
    return TRUE;
}

/* Those that are dead, or far noisier or quieter than their neighbours, and by a tenth at least. */
static gboolean find_odd(const QnRecording *head, gboolean *odd, GError **error)
{
    const size_t channels = head->channels;
    g_autofree double *levels = g_new0(double, channels);
    g_autofree double *excess = g_new(double, channels);
    if (!survey(head, levels, error))
        return FALSE;
    for (size_t c = 0; c < channels; c++) {
        size_t count = 0;
        double near[2 * NEIGHBOURS + 1];
        for (size_t k = c - MIN(c, NEIGHBOURS); k < MIN(c + NEIGHBOURS + 1, channels); k++) {
            if (levels[k] > -1e3 || k == c)
                near[count++] = levels[k];
        }
        excess[c] = levels[c] - qn_median(near, count);
    }
    g_autofree double *spread = g_memdup2(excess, channels * sizeof *excess);
    const double limit = fmax(ODD_CHANNEL * qn_deviation_about(spread, channels, 0), 0.1);
    for (size_t c = 0; c < channels; c++)
        odd[c] = levels[c] <= -1e3 || fabs(excess[c]) > limit;
    return TRUE;
}

static int from_the_top(const void *left, const void *right, void *mhz)
{
    const double a = ((const double *)mhz)[*(const uint32_t *)left];
    const double b = ((const double *)mhz)[*(const uint32_t *)right];
    return (a < b) - (a > b);
}

gboolean qn_channels_choose(QnObservation *observation, GError **error)
{
    const QnRecording *head = observation->head;
    const QnCleaning *cleaning = &observation->cleaning;
    g_autofree gboolean *odd = g_new0(gboolean, head->channels);
    for (guint i = 0; cleaning->masked && i < cleaning->masked->len; i++) {
        if (g_array_index(cleaning->masked, QnSpan, i).high >= head->channels)
            return qn_fail(error, QN_ERROR_INPUT, "--mask: %s has the channels 0 to %u, and no %g",
                           head->path, head->channels - 1,
                           g_array_index(cleaning->masked, QnSpan, i).high);
    }
    if (cleaning->masks_itself && !find_odd(head, odd, error))
        return FALSE;
    const double half_mhz = head->channel_mhz / 2;
    gboolean ignores_any = FALSE;
    for (uint32_t c = 0; c < head->channels; c++) {
        const gboolean is_ignored = qn_spans_meet(cleaning->ignored, head->mhz[c] - half_mhz,
                                                  nextafter(head->mhz[c] + half_mhz, 0));
        ignores_any |= is_ignored;
        if (!odd[c] && !is_ignored && !qn_spans_meet(cleaning->masked, c, c))
            g_array_append_val(observation->live, c);
    }
    if (cleaning->ignored && !ignores_any)
        qn_log(observation->rt, QN_LOG_WARNING,
               "--ignore names no channel of %s, which has %g to %g MHz", head->path, head->low_mhz,
               head->high_mhz);
    g_array_sort_with_data(observation->live, from_the_top, head->mhz);
    if (observation->live->len == 0)
        return qn_fail(error, QN_ERROR_INPUT, "--mask and --ignore leave no channel of %s",
                       head->path);
    if (cleaning->masked || ignores_any || cleaning->masks_itself)
        qn_log(observation->rt, QN_LOG_INFO, "leaving out %u of the %u channels",
               head->channels - observation->live->len, head->channels);
    return TRUE;
}
