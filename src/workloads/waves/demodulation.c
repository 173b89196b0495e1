/* demodulation.c: the host's side of kernels/waves_demodulate.cl. */
#include "workloads/waves/method.h"

extern const QnSource qn_cl_waves_demodulate;

typedef struct {
    uint64_t phases[1 + QN_SPINS];
    int64_t places[1 + QN_SPINS];
    float filters[2];
    uint32_t ends_segment, unused;
} Track;

typedef struct {
    QnFstatRig rig;
    QnKernel *kernel;
    QnBuffer *tracks;
} Method;

static void need(const QnWavesGrid *grid, uint32_t lines, QnNeed *need)
{
    (void)lines;
    qn_need_add(need, &(uint64_t){sizeof(Track) * grid->data->count}, 1);
}

static void close_method(void *data)
{
    Method *method = data;
    qn_buffer_free(method->tracks);
    qn_kernel_free(method->kernel);
    g_free(method);
}

static void *open_method(const QnFstatRig *rig, GError **error)
{
    Method *method = g_new0(Method, 1);
    method->rig = *rig;
    g_autofree char *options = g_strdup_printf("-DTERMS=%d", QN_SINC_TERMS);
    if (qn_kernels_new(rig->stream, &qn_cl_turns, &qn_cl_waves_demodulate, options,
                       (const char *const[]){"demodulate", NULL}, &method->kernel, error))
        method->tracks = qn_buffer_new(rig->stream, sizeof(Track) * rig->grid->data->count, error);
    if (!method->tracks)
        g_clear_pointer(&method, close_method);
    return method;
}

static Track track_of(const QnWavesGrid *grid, uint64_t band, QnEmission emission, size_t index)
{
    const QnWavesData *data = grid->data;
    const QnSft *sft = &data->sfts[index];
    const uint32_t start = qn_slice_start(grid, band, sft);
    Track track = {.filters = {(float)sft->filters[0], (float)sft->filters[1]},
                   .ends_segment = index + 1 == data->count || sft[1].segment != sft->segment};
    for (int k = 0; k <= QN_SPINS; k++) {
        QnSpin spin = k ? (QnSpin){0} : qn_waves_template(grid, band * grid->rows_in_band, 0);
        if (k && grid->axes[k - 1].count > 1)
            spin.of[k - 1] = grid->axes[k - 1].step;
        const double place = qn_received_hz(&spin, emission) * data->duration_s;
        /* The kernel's sign is that of the bin within the slice. */
        track.phases[k] =
            qn_turns(qn_spin_phase(&spin, emission.time_s)) + (k ? 0 : (uint64_t)start << 63);
        track.places[k] = llround((place - (k ? 0 : start)) * 0x1p32);
    }
    return track;
}

static gboolean start_aim(void *data, uint64_t band, const QnEmission *emissions, GError **error)
{
    const Method *method = data;
    const size_t count = method->rig.grid->data->count;
    g_autofree Track *tracks = g_new(Track, count);
    for (size_t i = 0; i < count; i++)
        tracks[i] = track_of(method->rig.grid, band, emissions[i], i);
    return qn_buffer_write(method->tracks, 0, tracks, count * sizeof *tracks, error);
}

static gboolean score(void *data, uint32_t first, uint32_t *count, GError **error)
{
    const Method *method = data;
    const QnFstatRig *rig = &method->rig;
    const QnWavesGrid *grid = rig->grid;
    *count = MIN(*count, rig->lines);
    return QN_LAUNCH(rig->stream, method->kernel, *count * rig->groups, error,
                     QN_BUFFER(method->tracks), QN_NUMBER((uint32_t)grid->data->count),
                     QN_BUFFER(rig->slices), QN_NUMBER(grid->slice), QN_NUMBER(first),
                     QN_NUMBER((uint32_t)grid->axes[1].count), QN_NUMBER(rig->groups),
                     qn_blind_part(grid), QN_BUFFER(rig->scores));
}

const QnFstatMethod qn_demodulation = {need, open_method, start_aim, score, close_method};
