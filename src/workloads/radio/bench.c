/* bench.c: the radio jobs of `quern bench`, on made-up data. docs/performance.md describes them. */
#include "base/error.h"
#include "workloads/radio/radio.h"
#include "workloads/radio/searcher.h"

enum {
    SERIES = 64,
};

static void add_range(QnSearch *search, double min_s, double max_s, uint32_t min_bins)
{
    g_array_append_vals(search->ranges, &(QnPeriodRange){min_s, max_s, min_bins, 0}, 1);
}

static gboolean make_series(QnSearch *search, const char *name)
{
    const gboolean is_small = g_str_equal(name, "small");
    if (is_small) {
        add_range(search, 1, 1.1, 240);
    } else if (g_ascii_strcasecmp(name, "A") == 0) {
        add_range(search, 0.5, 30, 240);
    } else if (g_ascii_strcasecmp(name, "B") == 0) {
        add_range(search, 0.2, 0.5, 240);
        add_range(search, 0.5, 2, 480);
        add_range(search, 2, 120, 960);
    }
    const QnRecipe pulsar = {1, is_small ? 4130000 : 222663, 85899346, is_small ? 200 : 8, 0};
    for (int i = 0; i < (is_small ? 2 : SERIES); i++)
        qn_observation_add(
            search->observation,
            qn_synthetic_series(is_small ? 1 << 14 : 1 << 23, is_small ? 1e-3 : 64e-6, pulsar),
            NULL);
    return search->ranges->len > 0;
}

static gboolean make_spectra(QnSearch *search, const char *name)
{
    static const struct {
        const char *name;
        uint32_t samples, harmonics, zmax, series;
    } jobs[] = {{"usual", 1 << 23, 16, 200, 16},
                {"eight", 1 << 23, 8, 200, 16},
                {"uneven", 9123457, 8, 200, 16},
                {"long", 1 << 26, 8, 200, 4},
                {"small", 1 << 14, 16, 8, 2}};
    for (size_t i = 0; i < G_N_ELEMENTS(jobs); i++) {
        if (!g_str_equal(name, jobs[i].name))
            continue;
        const QnRecipe pulsar = {1, 47746483, 343597384, 15000 / sqrtf((float)jobs[i].samples), 0};
        search->fourier_request = (QnFourierRequest){jobs[i].harmonics, jobs[i].zmax, 0.1, 2000, 2};
        for (uint32_t k = 0; k < jobs[i].series; k++)
            qn_observation_add(search->observation,
                               qn_synthetic_series(jobs[i].samples, 64e-6, pulsar), NULL);
    }
    return search->fourier_request.harmonics > 0;
}

static gboolean make_channels(QnRadioParams *params, const char *name)
{
    QnRecording *recording = NULL;
    if (g_str_equal(name, "small")) {
        recording = qn_synthetic_filterbank(1 << 13, 32);
        params->dms = (QnDmRequest){TRUE, FALSE, 0, 7.5, .step = 0.5};
    } else if (g_str_equal(name, "filterbank")) {
        recording = qn_synthetic_filterbank(1 << 20, 1024);
        params->dms = (QnDmRequest){TRUE, FALSE, 0, 511.5, .step = 0.5};
    } else if (g_str_equal(name, "voltages")) {
        recording = qn_synthetic_voltages(1 << 25);
        params->dms = (QnDmRequest){TRUE, FALSE, 793.3, 799.99, .step = 0.0525};
    }
    return recording && qn_observation_add(params->search.observation, recording, NULL);
}

QnJob *qn_radio_parse_bench(const QnWorkload *workload, const QnArgs *args, GError **error)
{
    g_autoptr(QnJob) job = qn_radio_job_new(workload);
    QnRadioParams *params = job->params;
    const char *name = args->operands[0];
    const gboolean folds = workload == &qn_ffa_workload;
    params->search.has_bursts = workload == &qn_bursts_workload;
    /* The doctor runs the small job, which thus tries the kernels of the cleaning too. */
    params->search.observation->cleaning.is_auto =
        params->search.has_bursts && g_str_equal(name, "small");
    const gboolean transforms = workload == &qn_fourier_workload;
    if (args->operands[1] || !(folds        ? make_series(&params->search, name)
                               : transforms ? make_spectra(&params->search, name)
                                            : make_channels(params, name))) {
        qn_error_set(error, QN_ERROR_INPUT, "the benchmarks of %s are %s and small", workload->name,
                     folds        ? "A, B"
                     : transforms ? "usual, eight, uneven, long"
                                  : "filterbank, voltages");
        return NULL;
    }
    g_free(job->id);
    job->id = g_strdup_printf("%s-%s", workload->name, name);
    return qn_search_settle(&params->search, &params->quiet, params->dms, error)
               ? g_steal_pointer(&job)
               : NULL;
}

typedef struct {
    QnSearcher *searcher;
    QnDetections detections;
    uint32_t batch, next;
} Instance;

static void close_instance(void *data)
{
    Instance *instance = data;
    qn_searcher_free(instance->searcher);
    qn_detections_clear(&instance->detections);
    g_free(instance);
}

static void *open_instance(void *problem, QnStream *stream, const char *variant, GError **error)
{
    const QnSearch *search = problem;
    search->observation->rt = qn_device_runtime(qn_stream_device(stream));
    QnSearcher *searcher = qn_searcher_new(stream, search, QN_WHOLE_SEARCH, error);
    if (!searcher)
        return NULL;
    const Instance instance = {searcher, qn_detections_new(search),
                               g_str_equal(variant, "single") ? 1 : searcher->sizes.feed.batch, 0};
    return g_memdup2(&instance, sizeof instance);
}

/* With nothing to search for, a unit is all trials. */
static gboolean run(void *data, uint64_t units, GError **error)
{
    Instance *instance = data;
    const QnSearch *search = instance->searcher->search;
    const uint32_t trials = search->observation->dms->len;
    for (uint64_t left = units * (search->gathered || search->has_bursts ? 1 : trials); left > 0;) {
        const uint32_t count = (uint32_t)MIN(MIN(left, instance->batch), trials - instance->next);
        if (!qn_searcher_run(instance->searcher, instance->next, count, &instance->detections,
                             error))
            return FALSE;
        instance->next = (instance->next + count) % trials;
        left -= count;
    }
    return TRUE;
}

static gboolean verify(void *problem, void *data, GError **error)
{
    (void)problem;
    Instance *instance = data;
    QnSearcher *searcher = instance->searcher;
    return qn_searcher_run(searcher, 0, instance->batch, &instance->detections, error) &&
           qn_feed_compare(searcher->feed, instance->batch - 1, error) &&
           qn_searcher_check(searcher, instance->batch / 2, &instance->detections, error);
}

gboolean qn_radio_variants(const QnJob *job, const QnDeviceInfo *device, QnVariants *variants,
                           GError **error)
{
    (void)device, (void)error;
    static const QnFamily family = {
        .open = open_instance, .verify = verify, .run = run, .close = close_instance};
    QnSearch *search = &((QnRadioParams *)job->params)->search;
    *variants = (QnVariants){&family, search, g_ptr_array_new(), NULL, NULL};
    g_ptr_array_add(variants->names, "batch");
    if (search->ffa)
        g_ptr_array_add(variants->names, "single");
    return TRUE;
}
