/* radio.c: the workloads' tables, and their jobs. */
#include "workloads/radio/radio.h"

#include <inttypes.h>
#include <math.h>

#include "base/error.h"
#include "base/units.h"
#include "task/outputs.h"
#include "workloads/radio/absent.h"
#include "workloads/radio/epoch.h"
#include "workloads/radio/fourier/accel.h"
#include "workloads/radio/sizes.h"

enum {
    VERSION = 1,         /* A checkpoint depends on this version of the searches' rules. */
    HASHED_PIECES = 256, /* The pieces that are hashed, of all files together. */
    AUTO_PIECES = 4,     /* A search that reads its file once cannot afford many. */
};

static void free_params(void *data)
{
    QnRadioParams *params = data;
    g_strfreev(params->paths);
    qn_search_clear(&params->search);
    qn_pulsar_model_clear(&params->model);
    g_free(params->list_path);
    g_clear_pointer(&params->listed, g_array_unref);
    g_clear_pointer(&params->listed_dms, g_array_unref);
    qn_outputs_clear(params->outputs, QN_RADIO_FILES);
    g_free(params);
}

QnJob *qn_radio_job_new(const QnWorkload *workload)
{
    QnRadioParams params = {.search = qn_search_new()};
    params.search.boxcars.least = qn_option_default(qn_bursts_options, "snr");
    params.search.least_snr = qn_option_default(qn_ffa_options, "snr");
    params.search.widest_share = qn_option_default(qn_ffa_options, "duty");
    return qn_job_new(workload, workload->name, json_object(), g_memdup2(&params, sizeof params));
}

static QnJob *parse(const QnWorkload *workload, const QnArgs *args, GError **error)
{
    g_autoptr(QnJob) job = qn_radio_job_new(workload);
    const QnRadioParams *params = job->params;
    if (!qn_radio_parse_options(args, workload, job->params, error))
        return NULL;
    job->needs_no_device = workload == &qn_fold_workload && !params->list_path;
    job->first_phase = params->list_path ? &qn_candidates_phase : job->first_phase;
    return g_steal_pointer(&job);
}

static const QnEncoding PERIOD_RANGE_ENCODING = QN_ENCODING(
    QnPeriodRange, QN_MEMBER(QnPeriodRange, min_s, 8), QN_MEMBER(QnPeriodRange, max_s, 8),
    QN_MEMBER(QnPeriodRange, min_bins, 4), QN_MEMBER(QnPeriodRange, max_bins, 4));
static const QnEncoding SPAN_ENCODING =
    QN_ENCODING(QnSpan, QN_MEMBER(QnSpan, low, 8), QN_MEMBER(QnSpan, high, 8));

/* Hashes an array's length and then its items. NULL counts as empty. */
static void hash_array(const QnEncoding *encoding, const GArray *array, GChecksum *hash)
{
    const uint32_t length = array ? array->len : 0;
    qn_hash_encoded(&qn_u32_encoding, &length, 1, hash);
    if (array)
        qn_hash_encoded(encoding, array->data, length, hash);
}

/* Names the job by pieces of the content, which is quick, so that a checkpoint outlives a renamed
 * file. The job's sources then hold the checkpoint to the whole content. */
static gboolean name_job(QnJob *job, GChecksum *hash, GError **error)
{
    const QnRadioParams *params = job->params;
    const QnSearch *search = &params->search;
    const QnObservation *observation = search->observation;
    const char *output =
        job->workload == &qn_dedisperse_workload ? params->outputs[QN_RADIO_OUTPUT] : "";
    const double settings[] = {observation->cleaning.zero_dm,
                               observation->cleaning.clip,
                               search->has_bursts,
                               search->boxcars.least,
                               search->least_snr,
                               search->median_s,
                               search->widest_share,
                               search->every,
                               params->period_s,
                               params->bins,
                               g_str_has_suffix(output, ".tim")};
    g_checksum_update(hash, (const guchar *)settings, sizeof settings);
    if (observation->cleaning.is_auto)
        g_checksum_update(hash, (const guchar *)"auto", -1);
    qn_hash_encoded(&qn_u32_encoding, search->boxcars.widths,
                    MAX(search->boxcars.n_widths, QN_MAX_WIDTHS), hash);
    hash_array(&qn_u32_encoding, observation->live, hash);
    hash_array(&qn_double_encoding, observation->dms, hash);
    hash_array(&PERIOD_RANGE_ENCODING, search->ranges, hash);
    hash_array(&SPAN_ENCODING, search->zapped, hash);
    const unsigned pieces = observation->cleaning.is_auto ? AUTO_PIECES : HASHED_PIECES;
    for (guint i = 0; i < observation->recordings->len; i++) {
        if (!qn_recording_hash(observation->recordings->pdata[i],
                               pieces / observation->recordings->len, hash, error))
            return FALSE;
    }
    if (params->length)
        g_checksum_update(hash, (const guchar *)&params->length, sizeof params->length);
    const QnFourierRequest *fourier = &search->fourier_request;
    const double of_fourier[] = {fourier->harmonics, fourier->zmax,        fourier->low_hz,
                                 fourier->high_hz,   fourier->least_sigma, search->lists_every_dm};
    if (search->fourier)
        qn_hash_encoded(&qn_double_encoding, of_fourier, G_N_ELEMENTS(of_fourier), hash);
    if (params->rotation.fdot != 0)
        qn_hash_encoded(&qn_double_encoding, &params->rotation.fdot, 1, hash);
    qn_motion_hash(observation->motion, hash);
    qn_absent_hash(observation, hash);
    qn_job_name_by_hash(job, VERSION, hash);
    return TRUE;
}

static gboolean outputs_are_free(const QnJob *job, const QnRuntime *rt, GError **error)
{
    const QnRadioParams *params = job->params;
    const QnPagesFolder pages = qn_pages_folder_of(params);
    return job->workload == &qn_dedisperse_workload
               ? qn_dedisperse_settle_outputs(job, error)
               : qn_plots_folder_prepare(job, &params->search, &pages, params->outputs,
                                         QN_RADIO_PLOTS, error) &&
                     qn_accel_prepare(job, &params->search, params->outputs[QN_RADIO_ACCEL],
                                      params->outputs, QN_RADIO_PLOTS, error) &&
                     qn_outputs_check(job, rt, params->outputs, QN_RADIO_PLOTS, error);
}

static gboolean prepare(QnJob *job, QnRuntime *rt, GError **error)
{
    QnRadioParams *params = job->params;
    QnSearch *search = &params->search;
    QnObservation *observation = search->observation;
    const gboolean folds = job->workload == &qn_fold_workload;
    g_autoptr(GChecksum) hash = g_checksum_new(G_CHECKSUM_SHA256);
    if ((folds && !qn_fold_read_files(job, rt, hash, error)) ||
        !qn_observation_open(observation, rt, params->paths, job->sources, error))
        return FALSE;
    if (observation->head->is_pipe && !qn_search_sweeps(search))
        return qn_fail(error, QN_ERROR_INPUT,
                       "%s is a pipe, and only bursts, on a filterbank under --clean auto, reads "
                       "its input once; save it as a file",
                       observation->head->path);
    job->reads_a_pipe = observation->head->is_pipe;
    job->first_phase = qn_search_sweeps(search) ? &qn_sweep_phase : job->first_phase;
    if (job->workload->phases[0] != &qn_search_phase && observation->recordings->len > 1)
        return qn_fail(error, QN_ERROR_INPUT, "%s takes one time series, and has been given %u",
                       job->workload->name, observation->recordings->len);
    if (job->workload->phases[0] != &qn_search_phase && observation->head->kind != QN_SERIES &&
        !params->dms.is_given)
        return qn_fail(error, QN_ERROR_INPUT, "%s needs --dm, as in: %s", job->workload->name,
                       job->workload->example);
    if (!qn_search_settle(search, rt, params->dms, error) ||
        (folds && !qn_fold_settle(params, error)))
        return FALSE;
    if (job->workload == &qn_dedisperse_workload)
        search->resampling = qn_motion_resampling(observation->motion, observation->head->sample_s,
                                                  observation->samples);
    if (!outputs_are_free(job, rt, error) || !name_job(job, hash, error))
        return FALSE;
    const guint trials = observation->dms->len;
    const uint64_t values = observation->samples * observation->live->len;
    job->forecast = (QnForecast){(double)values * trials, values, qn_search_host_bytes(search)};
    g_autofree char *dms = trials > 1 ? g_strdup_printf("%u DMs from %.6g to %.6g", trials,
                                                        qn_trial_dm(observation, 0),
                                                        qn_trial_dm(observation, trials - 1))
                                      : g_strdup_printf("DM %.6g", qn_trial_dm(observation, 0));
    g_autofree char *samples =
        job->reads_a_pipe ? g_strdup("piped") : g_strdup_printf("%" PRIu64, observation->samples);
    qn_log(rt, QN_LOG_INFO, "%s: %s samples of %s in %u channel%s, at %s", job->id, samples,
           qn_format_duration(observation->head->sample_s).text, observation->live->len,
           observation->live->len > 1 ? "s" : "", dms);
    qn_epoch_log(observation);
    return TRUE;
}

const QnWorkload qn_dedisperse_workload = {
    .name = "dedisperse",
    .operands = "FILE...",
    .summary = "Make time series from a filterbank, exactly, or from voltages, coherently",
    .example = "quern dedisperse crab.fil --dm 56.77 -o crab.dat",
    .options = qn_dedisperse_options,
    .parse = parse,
    .prepare = prepare,
    .free_params = free_params,
    .needs_folder = TRUE,
    .phases = (const QnPhase *const[]){&qn_dedisperse_phase, NULL},
    .bench.parse = qn_radio_parse_bench,
    .bench.unit = "pass",
    .bench.variants = qn_radio_variants,
    .bench.on_gpu = (const char *const[]){"filterbank", NULL},
    .bench.on_cpu = (const char *const[]){"small", NULL},
};

const QnWorkload qn_bursts_workload = {
    .name = "bursts",
    .operands = "FILE...",
    .summary = "Search a filterbank, voltages or time series for single pulses",
    .example = "quern bursts beam.fil --dm 0:2000 -o beam.cand --plots pages",
    .options = qn_bursts_options,
    .parse = parse,
    .prepare = prepare,
    .free_params = free_params,
    .phases = (const QnPhase *const[]){&qn_search_phase, &qn_sweep_phase, NULL},
    .bench.parse = qn_radio_parse_bench,
    .bench.variants = qn_radio_variants,
    .bench.on_gpu = (const char *const[]){"filterbank", "voltages", NULL},
    .bench.on_cpu = (const char *const[]){"small", NULL},
};

const QnWorkload qn_ffa_workload = {
    .name = "ffa",
    .operands = "FILE...",
    .summary = "Search time series, a filterbank or voltages for pulsars, by fast folding",
    .example = "quern ffa beam.fil --pmin 0.5 --pmax 30 --dm 0:300 -o found.csv --plot best.svg",
    .options = qn_ffa_options,
    .parse = parse,
    .prepare = prepare,
    .free_params = free_params,
    .phases = (const QnPhase *const[]){&qn_search_phase, &qn_candidates_phase, NULL},
    .bench.parse = qn_radio_parse_bench,
    .bench.variants = qn_radio_variants,
    .bench.on_gpu = (const char *const[]){"A", "B", NULL},
    .bench.on_cpu = (const char *const[]){"small", NULL},
};

const QnWorkload qn_fourier_workload = {
    .name = "fourier",
    .operands = "FILE...",
    .summary = "Search radio data for fast pulsars and for those in binaries, by their spectra",
    .example = "quern fourier beam.fil --dm 0:300 -o found.csv --plots pages",
    .options = qn_fourier_options,
    .parse = parse,
    .prepare = prepare,
    .free_params = free_params,
    .phases =
        (const QnPhase *const[]){&qn_search_phase, &qn_measure_phase, &qn_candidates_phase, NULL},
    .bench.parse = qn_radio_parse_bench,
    .bench.variants = qn_radio_variants,
    .bench.on_gpu = (const char *const[]){"usual", "eight", "uneven", "long", NULL},
    .bench.on_cpu = (const char *const[]){"small", NULL},
};

const QnWorkload qn_fold_workload = {
    .name = "fold",
    .operands = "FILE...",
    .summary = "Fold radio data at a known pulsar's period, with its par file, or at candidates",
    .example = "quern fold beam.fil --period 0.163714 --dm 112.38 --plot pulsar.svg",
    .options = qn_fold_options,
    .parse = parse,
    .prepare = prepare,
    .free_params = free_params,
    .phases = (const QnPhase *const[]){&qn_fold_phase, &qn_candidates_phase, NULL},
};
