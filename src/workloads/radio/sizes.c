#include "workloads/radio/sizes.h"

#include "workloads/radio/burst_finder.h"
#include "workloads/radio/clean/cleaner.h"
#include "workloads/radio/ffa/ffa.h"
#include "workloads/radio/fourier/plane.h"

/* Kernels count the floats of a buffer in 32 bits, and the samples of a resident channel. */
static const uint64_t LARGEST_BYTES = UINT64_C(8) << 30;
static const uint64_t BATCH_BYTES = UINT64_C(1) << 30; /* Larger batches gain nothing. */

enum {
    GPU_AREA = 1 << 25,
    CPU_AREA = 1 << 20,
    HOST_BYTES = 256 << 20,
    LOAD_BYTES = 32 << 20,
    MOST_LOAD = 1 << 18, /* In spectra. */
    LEAST_TILE = 1 << 12,
    MOST_TILE = 1 << 14,
    PIPE_BYTES = 256 << 20, /* What a search of a pipe asks for beyond its least. */
};

typedef struct {
    uint64_t batch, segment, area, resident, load, tile;
} Knobs;

static QnSizes sizes_of(const QnSearch *search, const Knobs *knobs)
{
    const QnBoxcarPlan *boxcars = &search->scales.fine;
    const QnObservation *observation = search->observation;
    const uint64_t unit = qn_search_unit(search);
    const uint64_t samples = qn_searched_samples(observation);
    const uint64_t segments = (samples + knobs->segment - 1) / knobs->segment;
    const gboolean sweeps = qn_search_sweeps(search);
    QnSizes sizes = {.segment = (uint32_t)qn_round_up((samples + segments - 1) / segments, unit),
                     .held = sweeps ? observation->dms->len : (uint32_t)knobs->batch,
                     .area = (uint32_t)knobs->area};
    if (search->has_bursts) {
        sizes.tail = (uint32_t)qn_round_up(MAX(boxcars->widest, 1), QN_FEED_ALIGNMENT);
        sizes.lead = segments > 1 || (sweeps && samples > unit) ? boxcars->block + sizes.tail : 0;
    }
    const uint32_t summed = qn_trial_summed(observation, observation->dms->len - 1);
    sizes.feed = (QnFeedSizes){.batch = (uint32_t)knobs->batch,
                               .pitch = sizes.lead + sizes.segment + sizes.tail,
                               .span = summed * (sizes.lead + sizes.tail) + sizes.segment,
                               .resident = knobs->resident > 1,
                               .keeps_tables = sweeps,
                               .load = (uint32_t)knobs->load,
                               .tile = (uint32_t)knobs->tile};
    sizes.slots = qn_search_folded_before(search, sizes.feed.batch);
    return sizes;
}

uint64_t qn_sizes_whole_bytes(const QnSearch *search, const QnSizes *sizes)
{
    return sizeof(float) * search->gathered * (sizes->slots + (search->resampling != NULL));
}

static QnNeed need_of(const QnSearch *search, const QnSizes *sizes)
{
    QnNeed need = {0};
    qn_feed_need(search->observation, &sizes->feed, &need);
    qn_need_add(&need, &(uint64_t){qn_sizes_whole_bytes(search, sizes)}, 1);
    if (search->gathered && search->resampling)
        need.total += sizeof(int64_t) * search->resampling->count;
    if (search->has_bursts)
        qn_burst_finder_need(search, sizes, &need);
    if (search->ffa)
        qn_ffa_need(search->ffa, sizes->slots, sizes->area, &need);
    if (search->fourier)
        qn_spectrum_need(search->fourier, &need);
    if (search->fourier && sizes->area > 0)
        qn_plane_need(search->fourier, sizes->slots, sizes->area, &need);
    return need;
}

uint32_t qn_sizes_most_load(const QnObservation *observation)
{
    if (!qn_is_cleaned(observation))
        return 1;
    const uint64_t block = observation->clean_plan.block;
    const uint64_t spectra = MIN(qn_round_up(observation->samples, block), MOST_LOAD);
    return (uint32_t)CLAMP(LOAD_BYTES / qn_packed_bytes(observation->head, block), 1,
                           spectra / block);
}

static Knobs most_useful(const QnSearch *search, const QnDeviceInfo *device, const Knobs *least,
                         uint64_t whole_area)
{
    const QnObservation *observation = search->observation;
    const gboolean is_gpu = device->type == QN_DEVICE_GPU;
    const gboolean sweeps = qn_search_sweeps(search);
    const uint64_t segments[] = {[QN_SERIES] = 1 << 23,
                                 [QN_FILTERBANK] = MIN((1 << 28) / observation->live->len, 1 << 20),
                                 [QN_VOLTAGES] = MAX(1 << 22, 2 * (uint64_t)observation->fft_kept)};
    const uint64_t segment =
        MAX(segments[observation->head->kind] / (is_gpu ? 1 : 8), least->segment);
    const uint64_t trial_bytes =
        sizeof(float) * (MIN(segment, qn_searched_samples(observation)) +
                         (search->gathered ? search->gathered / search->every : 0));
    const gboolean has_channels = observation->head->kind == QN_FILTERBANK;
    const uint64_t trials = sweeps && is_gpu ? 1024 : has_channels ? 256 : 64;
    const uint64_t batch =
        qn_round_up(CLAMP(BATCH_BYTES / trial_bytes, 1, trials), has_channels ? QN_FEED_BUNDLE : 1);
    const gboolean passes_often =
        has_channels && !sweeps && observation->dms->len > QN_FEED_BUNDLE &&
        (search->has_bursts || search->gathered || !observation->head->path);
    return (Knobs){
        .batch = MIN(batch, observation->dms->len),
        .segment = segment,
        .area = MAX(search->fourier ? whole_area : MIN(whole_area, is_gpu ? GPU_AREA : CPU_AREA),
                    least->area),
        .resident = passes_often ? 2 : 1,
        .load = qn_sizes_most_load(observation),
        .tile = MOST_TILE};
}

/* Each knob in turn is doubled for as long as the result fits. */
QnSizes qn_sizes_choose(const QnSearch *search, const QnDeviceInfo *device, QnErrand errand,
                        uint64_t bytes)
{
    Knobs knobs = {1, qn_search_unit(search), 0, 1, 1, LEAST_TILE};
    uint64_t whole_area = 0;
    if (search->ffa)
        qn_ffa_areas(search->ffa, &knobs.area, &whole_area);
    if (search->fourier && errand == QN_WHOLE_SEARCH)
        qn_plane_areas(search->fourier, device, &knobs.area, &whole_area);
    const Knobs most = most_useful(search, device, &knobs, whole_area);
    const struct {
        uint64_t *knob;
        uint64_t limit;
    } turns[] = {{&knobs.batch, MIN(most.batch, QN_FEED_BUNDLE)},
                 {&knobs.area, most.area / 8},
                 {&knobs.resident, most.resident},
                 {&knobs.load, most.load / 4},
                 {&knobs.segment, most.segment / 4},
                 {&knobs.batch, MIN(most.batch, 256)},
                 {&knobs.tile, most.tile / 2},
                 {&knobs.load, most.load},
                 {&knobs.batch, most.batch},
                 {&knobs.tile, most.tile},
                 {&knobs.area, most.area},
                 {&knobs.segment, most.segment}};
    for (size_t i = 0; i < G_N_ELEMENTS(turns); i++) {
        for (uint64_t *knob = turns[i].knob; *knob < turns[i].limit;) {
            const uint64_t before = *knob;
            *knob = MIN(2 * before, turns[i].limit);
            const QnSizes sizes = sizes_of(search, &knobs);
            const QnNeed need = need_of(search, &sizes);
            if (need.total > bytes || need.largest > MIN(device->max_buffer_bytes, LARGEST_BYTES) ||
                (sizes.feed.resident && qn_searched_samples(search->observation) > INT32_MAX)) {
                *knob = before;
                break;
            }
        }
    }
    return sizes_of(search, &knobs);
}

uint64_t qn_search_host_bytes(const QnSearch *search)
{
    const QnObservation *observation = search->observation;
    return HOST_BYTES +
           (qn_is_cleaned(observation)
                ? qn_cleaner_host_bytes(&observation->clean_plan, qn_sizes_most_load(observation))
                : 0) +
           (96 + 32 * (uint64_t)search->observation->head->channels) *
               search->observation->fft_length +
           (sizeof(float) + sizeof(double)) * search->gathered;
}

void qn_sizes_plan(const QnSearch *search, const QnDeviceInfo *device, QnErrand errand,
                   QnPlan *plan)
{
    const QnSizes least = qn_sizes_choose(search, device, errand, 0);
    const QnSizes useful = qn_sizes_choose(search, device, errand, device->vram_bytes);
    plan->least_vram = need_of(search, &least).total;
    plan->useful_vram = MAX(need_of(search, &useful).total, plan->least_vram);
    if (search->observation->head->is_pipe) {
        /* A loan could be called in, and the search could then not go back in the pipe. */
        const QnSizes modest =
            qn_sizes_choose(search, device, errand, plan->least_vram + PIPE_BYTES);
        plan->least_vram = plan->useful_vram = need_of(search, &modest).total;
    }
    plan->host_bytes = qn_search_host_bytes(search);
}
