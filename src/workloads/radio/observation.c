#include "workloads/radio/observation.h"

#include <math.h>

#include "base/error.h"
#include "base/order.h"
#include "base/units.h"
#include "workloads/radio/absent.h"
#include "workloads/radio/clean/cleaner.h"
#include "workloads/radio/delays.h"
#include "workloads/radio/samples.h"
#include "workloads/radio/voltages/voltages.h"

static const double USUAL_TOP_DM = 1000;
static const double ODD_CHANNEL = 6; /* Deviations from its neighbours. */

enum {
    MAX_TRIALS = 1 << 20,
    MAX_SHORTFALL = 1 << 24,
    SURVEYED_BLOCKS = 32,
    NEIGHBOURS = 10, /* On each side. */
    /* The file starts a quarter into a block of the boxcars, so that those across its start are
     * measured against the file's own noise. */
    PRELUDE_STEP = 4096,
    LEAST_PRELUDE = 1024,
};

/* Each channel's sum of squares about its mean, within blocks from all over the file. */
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
    return TRUE;
}

/* Marks the channels that are dead, or far noisier or quieter than their neighbours, and by a tenth
 * at least. */
static gboolean find_odd(QnObservation *observation, uint8_t *odd, GError **error)
{
    const QnRecording *head = observation->head;
    const size_t channels = head->channels;
    g_autofree double *levels = g_new0(double, channels);
    g_autofree double *excess = g_new(double, channels);
    if (head->kind == QN_VOLTAGES ? !qn_voltages_survey(observation, levels, error)
                                  : !survey(head, levels, error))
        return FALSE;
    for (size_t c = 0; c < channels; c++)
        levels[c] = levels[c] > 0 ? log(levels[c]) / 2 : -1e3;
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
    return QN_ORDER(b, a);
}

/* Fills `live`. Fails with QN_ERROR_INPUT. */
static gboolean channels_choose(QnObservation *observation, GError **error)
{
    const QnRecording *head = observation->head;
    const QnCleaning *cleaning = &observation->cleaning;
    g_autofree uint8_t *odd = g_malloc0(head->channels);
    for (guint i = 0; cleaning->masked && i < cleaning->masked->len; i++) {
        if (g_array_index(cleaning->masked, QnSpan, i).high >= head->channels)
            return qn_fail(error, QN_ERROR_INPUT, "--mask: %s has the channels 0 to %u, and no %g",
                           head->path, head->channels - 1,
                           g_array_index(cleaning->masked, QnSpan, i).high);
    }
    if (cleaning->masks_itself && !qn_is_cleaned(observation) && !find_odd(observation, odd, error))
        return FALSE;
    if (cleaning->mask)
        qn_mask_mark(cleaning->mask, 0, 0, odd);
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
    if (cleaning->masked || ignores_any || observation->live->len < head->channels)
        qn_log(observation->rt, QN_LOG_INFO, "leaving out %u of the %u channels",
               head->channels - observation->live->len, head->channels);
    return TRUE;
}

QnObservation *qn_observation_new(void)
{
    QnObservation *observation = g_new0(QnObservation, 1);
    observation->recordings = g_ptr_array_new_with_free_func((GDestroyNotify)qn_recording_free);
    observation->live = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    observation->dms = g_array_new(FALSE, FALSE, sizeof(double));
    observation->levels = qn_levels_new();
    return observation;
}

void qn_observation_free(QnObservation *observation)
{
    if (!observation)
        return;
    g_ptr_array_unref(observation->recordings);
    g_clear_pointer(&observation->cleaning.masked, g_array_unref);
    g_clear_pointer(&observation->cleaning.ignored, g_array_unref);
    g_free(observation->cleaning.mask_path);
    qn_mask_free(observation->cleaning.mask);
    qn_levels_free(observation->levels);
    g_free(observation->frame.site);
    g_free(observation->motion);
    g_free(observation->gains);
    qn_delays_free(observation->delays);
    qn_cleaner_free(observation->host_cleaner);
    g_array_unref(observation->live);
    g_array_unref(observation->dms);
    g_free(observation);
}

gboolean qn_observation_add(QnObservation *observation, QnRecording *recording, GError **error)
{
    const QnRecording *head = observation->head ? observation->head : recording;
    g_ptr_array_add(observation->recordings, recording);
    observation->head = head;
    observation->samples = MAX(observation->samples, recording->samples);
    if (fabs(recording->sample_s / head->sample_s - 1) > 1e-9)
        return qn_fail(error, QN_ERROR_INPUT,
                       "%s has a sample every %s, and %s every %s; search each kind on its own",
                       head->path, qn_format_duration(head->sample_s).text, recording->path,
                       qn_format_duration(recording->sample_s).text);
    return TRUE;
}

gboolean qn_is_cleaned(const QnObservation *observation)
{
    return observation->cleaning.is_auto && observation->head->kind == QN_FILTERBANK;
}

double qn_row_mhz(const QnObservation *observation, uint32_t row)
{
    return observation->head->mhz[g_array_index(observation->live, uint32_t, row)];
}

uint32_t qn_trial_summed(const QnObservation *observation, uint32_t trial)
{
    return observation->delays ? qn_group_of(observation->delays, trial)->summed : 1;
}

double qn_trial_dm(const QnObservation *observation, uint32_t trial)
{
    return g_array_index(observation->dms, double, trial);
}

const QnRecording *qn_trial_recording(const QnObservation *observation, uint32_t trial)
{
    return observation->recordings->pdata[observation->recordings->len > 1 ? trial : 0];
}

uint64_t qn_trial_samples(const QnObservation *observation, uint32_t trial)
{
    return qn_trial_recording(observation, trial)->samples -
           qn_shortfall(observation, qn_trial_dm(observation, trial));
}

uint64_t qn_shortest_samples(const QnObservation *observation)
{
    uint64_t shortest = UINT64_MAX;
    for (uint32_t trial = 0; trial < observation->dms->len; trial++)
        shortest = MIN(shortest, qn_trial_samples(observation, trial));
    return shortest;
}

int qn_dm_decimals(const QnObservation *observation)
{
    double step = 1;
    for (guint trial = 1; trial < observation->dms->len; trial++)
        step = fmin(step, qn_trial_dm(observation, trial) - qn_trial_dm(observation, trial - 1));
    return (int)CLAMP(ceil(-log10(step) - 1e-6), 2, 15);
}

double qn_dispersion(const QnObservation *observation)
{
    const double doppler = qn_motion_doppler(observation->motion);
    return QN_DISPERSION / (doppler * doppler);
}

double qn_lag(const QnObservation *observation, double dm, double mhz)
{
    const double top = observation->head->high_mhz;
    return qn_dispersion(observation) * dm * (1 / (mhz * mhz) - 1 / (top * top)) /
           observation->head->sample_s;
}

uint32_t qn_delay(const QnObservation *observation, double dm, double mhz)
{
    return (uint32_t)fmin(floor(qn_lag(observation, dm, mhz) + 0.5), UINT32_MAX);
}

double qn_sweep(const QnObservation *observation)
{
    return observation->head->low_mhz >= 1 ? qn_lag(observation, 1, observation->head->low_mhz) : 0;
}

uint32_t qn_shortfall(const QnObservation *observation, double dm)
{
    const QnRecording *head = observation->head;
    return head->kind == QN_SERIES ? 0 : qn_delay(observation, dm, head->low_mhz);
}

/* For a filterbank, the step at which all smearing grows by the tolerance (Levin 2012). */
double qn_dm_step(const QnObservation *observation, const QnDmRequest *request, double dm)
{
    const QnRecording *head = observation->head;
    const double blur = fmax(1, request->blur_s / head->sample_s);
    if (head->kind == QN_VOLTAGES)
        return blur * (request->tolerance - 1) * 10 / qn_sweep(observation);
    const double a = qn_sweep(observation) / (head->channels - 1);
    const double b = qn_sweep(observation) / 4;
    const double pulse = QN_NARROWEST_PULSE_S / head->sample_s;
    const double squared = request->tolerance * request->tolerance;
    const double k = (blur * blur + pulse * pulse) * (squared - 1) + squared * a * a * dm * dm;
    return (b * b * dm + sqrt((a * a + b * b) * k - a * a * b * b * dm * dm)) / (a * a + b * b) -
           dm;
}

static gboolean plan_trials(QnObservation *observation, const QnDmRequest *request, GError **error)
{
    const QnRecording *head = observation->head;
    const double room = fmin((double)head->samples - 1, MAX_SHORTFALL) / qn_sweep(observation);
    const double high = request->is_given ? request->high : fmin(USUAL_TOP_DM, room / 2);
    if (high > room)
        return qn_fail(error, QN_ERROR_INPUT,
                       "--dm: at %g a pulse takes %s to cross the band, and %s has %s; it allows "
                       "DMs up to %.4g",
                       high, qn_format_duration(high * qn_sweep(observation) * head->sample_s).text,
                       head->path, qn_format_duration((double)head->samples * head->sample_s).text,
                       room);
    GArray *dms = observation->dms;
    if (request->listed)
        return g_array_append_vals(dms, request->listed->data, request->listed->len) != NULL;
    for (double dm = request->low; dms->len <= MAX_TRIALS;) {
        if (request->step > 0 && dm > high + request->step * 1e-6)
            return TRUE;
        dm = fmin(dm, high);
        g_array_append_val(dms, dm);
        if (dm == high)
            return TRUE;
        dm = request->step > 0 ? request->low + dms->len * request->step
                               : dm + qn_dm_step(observation, request, dm);
    }
    return qn_fail(error, QN_ERROR_INPUT,
                   "--dm: from %g to %g is over %d trials; give a narrower range, or a step as in "
                   "LO:HI:STEP",
                   request->low, high, MAX_TRIALS);
}

static int by_dm(const void *left, const void *right)
{
    const double a = (*(const QnRecording *const *)left)->dm;
    const double b = (*(const QnRecording *const *)right)->dm;
    return QN_ORDER(a, b);
}

static gboolean options_apply(const QnObservation *observation, const QnDmRequest *request,
                              GError **error)
{
    const QnRecording *head = observation->head;
    const QnCleaning *cleaning = &observation->cleaning;
    if (head->kind == QN_SERIES && request->listed &&
        (request->listed->len > 1 || fabs(request->low - head->dm) > 0.1))
        return qn_fail(error, QN_ERROR_INPUT,
                       "%s is dedispersed already, at DM %g, and the candidates have DMs from %g "
                       "to %g; fold them from the filterbank",
                       head->path, head->dm, request->low, request->high);
    if (head->kind == QN_SERIES && request->is_given && !request->is_suggested &&
        (observation->recordings->len > 1 || request->low != request->high ||
         fabs(request->low - head->dm) > 0.1))
        return qn_fail(error, QN_ERROR_INPUT, "%s is dedispersed already, at DM %g; leave out --dm",
                       head->path, head->dm);
    if (head->kind == QN_VOLTAGES && (cleaning->clip > 0 || cleaning->zero_dm))
        return qn_fail(error, QN_ERROR_INPUT,
                       "--clip and --zero-dm are not for voltages, such as %s", head->path);
    if (head->channels == 1 &&
        (cleaning->masked || cleaning->ignored || cleaning->masks_itself || cleaning->zero_dm))
        return qn_fail(error, QN_ERROR_INPUT,
                       "--mask, --ignore and --zero-dm are for filterbanks, and %s has no channels",
                       head->path);
    return TRUE;
}

static uint32_t prelude_of(const QnObservation *observation)
{
    const uint32_t sweep =
        qn_shortfall(observation, qn_trial_dm(observation, observation->dms->len - 1));
    return LEAST_PRELUDE + (uint32_t)qn_round_up(sweep - MIN(sweep, LEAST_PRELUDE), PRELUDE_STEP);
}

gboolean qn_observation_settle(QnObservation *observation, QnRuntime *rt,
                               const QnDmRequest *request, GError **error)
{
    observation->rt = rt;
    g_ptr_array_sort(observation->recordings, by_dm);
    observation->head = observation->recordings->pdata[0];
    if (!options_apply(observation, request, error) || !channels_choose(observation, error))
        return FALSE;
    for (guint i = 0; observation->head->kind == QN_SERIES && i < observation->recordings->len; i++)
        g_array_append_vals(observation->dms, &qn_trial_recording(observation, i)->dm, 1);
    if (observation->head->kind != QN_SERIES && !plan_trials(observation, request, error))
        return FALSE;
    if (observation->head->kind == QN_FILTERBANK)
        observation->delays = qn_delays_new(observation, request);
    if (qn_is_cleaned(observation))
        observation->clean_plan = qn_clean_plan(observation, request);
    if (qn_is_cleaned(observation) && request->has_bursts)
        observation->prelude = prelude_of(observation);
    return observation->head->kind != QN_VOLTAGES || qn_voltages_settle(observation, error);
}
