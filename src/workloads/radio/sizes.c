#include "workloads/radio/sizes.h"

#include "workloads/radio/boxcars.h"
#include "workloads/radio/ffa/ffa.h"

/* Kernels count the floats of a buffer in 32 bits, and the samples of a resident channel. */
static const uint64_t LARGEST_BYTES = UINT64_C(8) << 30;
static const uint64_t BATCH_BYTES = UINT64_C(1) << 30; /* Larger batches gain nothing. */

enum {
    GPU_AREA = 1 << 25,
    CPU_AREA = 1 << 20,
    HOST_BYTES = 256 << 20,
};

typedef struct {
    uint64_t batch, segment, area, resident;
} Knobs;

static QnSizes sizes_of(const QnSearch *search, const Knobs *knobs)
{
    const QnBoxcarPlan *boxcars = &search->boxcars;
    const uint64_t grain = qn_boxcars_grain(boxcars);
    const uint64_t samples = search->observation->samples;
    const uint64_t segments = (samples + knobs->segment - 1) / knobs->segment;
    QnSizes sizes = {.segment = (uint32_t)qn_round_up((samples + segments - 1) / segments, grain),
                     .area = (uint32_t)knobs->area};
    uint32_t tail = 0;
    if (search->has_bursts) {
        tail = (uint32_t)qn_round_up(boxcars->widest, QN_FEED_ALIGNMENT);
        sizes.lead = segments > 1 ? boxcars->block + tail : 0;
    }
    sizes.feed = (QnFeedSizes){(uint32_t)knobs->batch, sizes.lead + sizes.segment + tail,
                               knobs->resident > 1};
    sizes.slots = qn_search_folded_before(search, sizes.feed.batch);
    return sizes;
}

uint64_t qn_sizes_whole_bytes(const QnSearch *search, const QnSizes *sizes)
{
    return search->ffa ? sizeof(float) * search->ffa->samples * sizes->slots : 0;
}

static QnNeed need_of(const QnSearch *search, const QnSizes *sizes)
{
    QnNeed need = {0};
    qn_feed_need(search->observation, &sizes->feed, &need);
    qn_need_add(&need, &(uint64_t){qn_sizes_whole_bytes(search, sizes)}, 1);
    if (search->has_bursts)
        qn_boxcars_need(&search->boxcars, sizes->feed.batch, sizes->segment, &need);
    if (search->ffa)
        qn_ffa_need(search->ffa, sizes->slots, sizes->area, &need);
    return need;
}

static Knobs most_useful(const QnSearch *search, const QnDeviceInfo *device, const Knobs *least,
                         uint64_t whole_area)
{
    const QnObservation *observation = search->observation;
    const gboolean is_gpu = device->type == QN_DEVICE_GPU;
    const uint64_t segments[] = {[QN_SERIES] = 1 << 23,
                                 [QN_FILTERBANK] = MIN((1 << 28) / observation->live->len, 1 << 20),
                                 [QN_VOLTAGES] = MAX(1 << 22, 2 * (uint64_t)observation->fft_kept)};
    const uint64_t segment =
        MAX(segments[observation->head->kind] / (is_gpu ? 1 : 8), least->segment);
    const uint64_t trial_bytes =
        sizeof(float) * (MIN(segment, observation->samples) +
                         (search->ffa ? search->ffa->samples / search->every : 0));
    const gboolean has_channels = observation->head->kind == QN_FILTERBANK;
    const uint64_t batch = qn_round_up(CLAMP(BATCH_BYTES / trial_bytes, 1, has_channels ? 256 : 64),
                                       has_channels ? QN_FEED_BUNDLE : 1);
    return (Knobs){MIN(batch, observation->dms->len), segment,
                   MAX(MIN(whole_area, is_gpu ? GPU_AREA : CPU_AREA), least->area),
                   has_channels && observation->dms->len > QN_FEED_BUNDLE &&
                           (search->has_bursts || search->ffa || !observation->head->path)
                       ? 2
                       : 1};
}

/* Each knob in turn is doubled for as long as the result fits. */
QnSizes qn_sizes_choose(const QnSearch *search, const QnDeviceInfo *device, uint64_t bytes)
{
    Knobs knobs = {1, qn_boxcars_grain(&search->boxcars), 0, 1};
    uint64_t whole_area = 0;
    if (search->ffa)
        qn_ffa_areas(search->ffa, &knobs.area, &whole_area);
    const Knobs most = most_useful(search, device, &knobs, whole_area);
    const struct {
        uint64_t *knob;
        uint64_t limit;
    } turns[] = {{&knobs.batch, MIN(most.batch, QN_FEED_BUNDLE)},
                 {&knobs.area, most.area / 8},
                 {&knobs.resident, most.resident},
                 {&knobs.segment, most.segment / 4},
                 {&knobs.batch, most.batch},
                 {&knobs.area, most.area},
                 {&knobs.segment, most.segment}};
    for (size_t i = 0; i < G_N_ELEMENTS(turns); i++) {
        for (uint64_t *knob = turns[i].knob; *knob < turns[i].limit;) {
            const uint64_t before = *knob;
            *knob = MIN(2 * before, turns[i].limit);
            const QnSizes sizes = sizes_of(search, &knobs);
            const QnNeed need = need_of(search, &sizes);
            if (need.total > bytes || need.largest > MIN(device->max_buffer_bytes, LARGEST_BYTES) ||
                (sizes.feed.resident && search->observation->samples > INT32_MAX)) {
                *knob = before;
                break;
            }
        }
    }
    return sizes_of(search, &knobs);
}

uint64_t qn_search_host_bytes(const QnSearch *search)
{
    return HOST_BYTES +
           (96 + 32 * (uint64_t)search->observation->head->channels) *
               search->observation->fft_length +
           (search->ffa ? (sizeof(float) + sizeof(double)) * search->ffa->samples : 0);
}

void qn_sizes_plan(const QnSearch *search, const QnDeviceInfo *device, QnPlan *plan)
{
    const QnSizes least = qn_sizes_choose(search, device, 0);
    const QnSizes useful = qn_sizes_choose(search, device, device->vram_bytes);
    plan->least_vram = need_of(search, &least).total;
    plan->useful_vram = MAX(need_of(search, &useful).total, plan->least_vram);
    plan->host_bytes = qn_search_host_bytes(search);
}
