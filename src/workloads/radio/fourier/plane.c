#include "workloads/radio/fourier/plane.h"

#include "base/error.h"

extern const QnSource qn_cl_fourier_plane;

enum {
    WHOLE_BINS,
    HALF_BINS,
    WINDOWS,
    STAGES,
    CELLS,
    BEST,
    BUFFERS,
};

enum {
    ROWS_A_GROUP = 17, /* As `correlate` has it. */
    REGISTERS = 255,   /* With half as many, `correlate` takes a third longer. */
    CPU_AREA = 1 << 25,
    /* The powers that a launch makes or sums: 50 ms on a weak card, or on a CPU. */
    GPU_POWERS = 1 << 29,
    CPU_POWERS = 1 << 23,
};

/* As the kernels have it. */
typedef struct {
    uint32_t offset, first_bin, pitch, rows, first_group;
} Window;

/* Where the powers lie that a range of columns needs. Each harmonic has a window. */
typedef struct {
    uint64_t words;
    uint32_t groups;
    Window windows[QN_FOURIER_MOST_HARMONICS];
} Layout;

struct QnPlane {
    const QnTools *tools;
    const QnFourierPlan *plan;
    uint32_t area, most_powers;
    QnBuffer *buffers[BUFFERS];
    QnKernel *correlate, *sum;
    Layout sent;
};

/* Windows start at whole blocks of the spectrum, so that a power does not depend on its window. */
static Window add_window(const QnFourierPlan *plan, Layout *layout, uint32_t first, uint32_t last,
                         uint32_t rows)
{
    const uint32_t block = first / 2 / plan->step;
    const uint32_t blocks = last / 2 / plan->step + 1 - block;
    const Window window = {(uint32_t)layout->words, block * plan->step, blocks * plan->step, rows,
                           layout->groups};
    layout->words += (uint64_t)window.pitch * rows;
    layout->groups += 2 * blocks * ((rows + ROWS_A_GROUP - 1) / ROWS_A_GROUP);
    return window;
}

/* The harmonics share one window, unless windows of their own are smaller. */
static Layout layout_of(const QnFourierPlan *plan, uint32_t first_stratum, uint32_t end_stratum)
{
    const uint32_t harmonics = plan->request.harmonics;
    const uint32_t first = first_stratum * QN_FOURIER_STRATUM;
    const uint32_t last = end_stratum * QN_FOURIER_STRATUM - 1;
    Layout shared = {0};
    Layout apart = {0};
    const Window all =
        add_window(plan, &shared, qn_fourier_fraction(first, 1, harmonics), last, plan->rows);
    for (uint32_t h = 1; h <= harmonics; h++) {
        shared.windows[h - 1] = all;
        apart.windows[h - 1] = add_window(plan, &apart, qn_fourier_fraction(first, h, harmonics),
                                          qn_fourier_fraction(last, h, harmonics),
                                          qn_fourier_fraction(plan->rows - 1, h, harmonics) + 1);
    }
    return shared.words <= apart.words ? shared : apart;
}

void qn_plane_areas(const QnFourierPlan *plan, const QnDeviceInfo *device, uint64_t *least,
                    uint64_t *whole)
{
    const uint32_t harmonics = plan->request.harmonics;
    const uint64_t all = layout_of(plan, 0, plan->strata).words;
    *least = 0;
    for (uint32_t h = 1; h <= harmonics; h++) {
        const uint64_t blocks = (QN_FOURIER_STRATUM / 2 * h / harmonics + 1) / plan->step + 2;
        *least += blocks * plan->step * (qn_fourier_fraction(plan->rows - 1, h, harmonics) + 1);
    }
    *least = MIN(*least, all);
    *whole = MIN(all, MIN(device->max_buffer_bytes / sizeof(uint32_t),
                          device->type == QN_DEVICE_GPU ? UINT32_MAX : CPU_AREA));
}

static void size_up(const QnFourierPlan *plan, uint32_t slots, uint32_t area, uint64_t *bytes)
{
    bytes[WHOLE_BINS] = bytes[HALF_BINS] = sizeof(uint32_t) * area;
    bytes[WINDOWS] = sizeof(Window) * QN_FOURIER_MOST_HARMONICS;
    bytes[STAGES] = sizeof plan->stages;
    bytes[CELLS] = sizeof(QnDeviceDetection) * QN_RADIO_ITEMS * plan->strata;
    bytes[BEST] = qn_best_bytes((uint64_t)slots * plan->strata, plan->kept);
}

/* qn_plane_areas has bounded the plane's two buffers, which may be larger than any other. */
void qn_plane_need(const QnFourierPlan *plan, uint32_t slots, uint32_t area, QnNeed *need)
{
    uint64_t bytes[BUFFERS];
    size_up(plan, slots, area, bytes);
    need->total += bytes[WHOLE_BINS] + bytes[HALF_BINS];
    qn_need_add(need, bytes + WINDOWS, BUFFERS - WINDOWS);
}

QnPlane *qn_plane_new(const QnTools *tools, const QnFourierPlan *plan, uint32_t slots,
                      uint32_t area, GError **error)
{
    QnDevice *device = qn_stream_device(tools->stream);
    const gboolean is_gpu = qn_device_info(device)->type == QN_DEVICE_GPU;
    QnPlane *plane = g_new(QnPlane, 1);
    *plane = (QnPlane){tools, plan, area, .most_powers = is_gpu ? GPU_POWERS : CPU_POWERS};
    uint64_t bytes[BUFFERS];
    size_up(plan, slots, area, bytes);
    g_autofree char *options = g_strdup_printf("-DSTAGES=%u", plan->n_stages);
    const QnProgram program = {
        (const QnSource *const[]){&qn_cl_radio_group, &qn_cl_fourier_plane, NULL}, options,
        REGISTERS};
    if (!(plane->correlate = qn_kernel_new(device, &program, "correlate", QN_RADIO_ITEMS, error)) ||
        !(plane->sum = qn_kernel_new(device, &program, "sum_harmonics", QN_RADIO_ITEMS, error)) ||
        !qn_buffers_new(tools->stream, bytes, BUFFERS, plane->buffers, error) ||
        !qn_buffer_write(plane->buffers[STAGES], 0, plan->stages, sizeof plan->stages, error))
        g_clear_pointer(&plane, qn_plane_free);
    return plane;
}

void qn_plane_free(QnPlane *plane)
{
    if (!plane)
        return;
    qn_buffers_free(plane->buffers, BUFFERS);
    qn_kernel_free(plane->correlate);
    qn_kernel_free(plane->sum);
    g_free(plane);
}

static gboolean fill(QnPlane *plane, const QnSpectrum *spectrum, const Layout *layout,
                     GError **error)
{
    QnBuffer *const *buffers = plane->buffers;
    g_assert(layout->words <= plane->area);
    if (memcmp(layout->windows, plane->sent.windows, sizeof layout->windows) != 0 &&
        !qn_buffer_write(buffers[WINDOWS], 0, layout->windows, sizeof layout->windows, error))
        return FALSE;
    plane->sent = *layout;
    const uint32_t most = plane->most_powers / (2 * ROWS_A_GROUP * QN_FOURIER_BLOCK);
    const uint32_t launches = (layout->groups + most - 1) / most;
    const uint32_t each = (layout->groups + launches - 1) / launches;
    for (uint32_t first = 0; first < layout->groups; first += each) {
        if (!QN_LAUNCH(plane->tools->stream, plane->correlate, MIN(each, layout->groups - first),
                       error, QN_BUFFER(qn_spectrum_buffer(spectrum)),
                       QN_NUMBER(plane->plan->length / 2), QN_BUFFER(buffers[WHOLE_BINS]),
                       QN_BUFFER(buffers[HALF_BINS]), QN_BUFFER(buffers[WINDOWS]), QN_NUMBER(first),
                       QN_NUMBER(plane->plan->margin)))
            return FALSE;
    }
    return TRUE;
}

static gboolean sum(QnPlane *plane, uint32_t first, uint32_t end, GError **error)
{
    QnBuffer *const *buffers = plane->buffers;
    const uint32_t most = MAX(plane->most_powers / (2 * plane->plan->rows * QN_FOURIER_STRATUM), 1);
    for (; first < end; first += most) {
        if (!QN_LAUNCH(plane->tools->stream, plane->sum,
                       (size_t)MIN(most, end - first) * QN_FOURIER_CELL, error,
                       QN_BUFFER(buffers[WHOLE_BINS]), QN_BUFFER(buffers[HALF_BINS]),
                       QN_BUFFER(buffers[WINDOWS]), QN_BUFFER(buffers[STAGES]),
                       QN_NUMBER(first * QN_FOURIER_STRATUM), QN_NUMBER(plane->plan->rows),
                       QN_BUFFER(buffers[CELLS])))
            return FALSE;
    }
    return TRUE;
}

/* How far from the stratum `first` the area reaches. */
static uint32_t end_of_range(const QnPlane *plane, uint32_t first, uint32_t end)
{
    uint32_t fitting = first + 1;
    while (fitting < end) {
        const uint32_t tried = (fitting + end + 1) / 2;
        if (layout_of(plane->plan, first, tried).words <= plane->area)
            fitting = tried;
        else
            end = tried - 1;
    }
    return fitting;
}

gboolean qn_plane_search(QnPlane *plane, const QnSpectrum *spectrum, uint32_t first, uint32_t end,
                         uint32_t slot, GError **error)
{
    const QnFourierPlan *plan = plane->plan;
    if (end - first < plan->strata && !qn_buffer_fill(plane->buffers[CELLS], 0, error))
        return FALSE;
    while (first < end) {
        const uint32_t reached = end_of_range(plane, first, end);
        const Layout layout = layout_of(plan, first, reached);
        if (!fill(plane, spectrum, &layout, error) || !sum(plane, first, reached, error))
            return FALSE;
        first = reached;
    }
    return qn_tools_keep_best(plane->tools, plane->buffers[CELLS], plan->strata,
                              plane->buffers[BEST], slot * plan->strata, plan->kept, error);
}

gboolean qn_plane_collect(QnPlane *plane, uint32_t count, uint32_t first, QnSink *sink,
                          GError **error)
{
    const QnFourierPlan *plan = plane->plan;
    g_autoptr(GArray) found =
        qn_best_read(plane->buffers[BEST], count * plan->strata, plan->kept, sink, error);
    for (guint i = 0; found && i < found->len; i++) {
        QnDetection detection = g_array_index(found, QnDetection, i);
        if (!qn_fourier_has(plan, &detection))
            return qn_fail(error, QN_ERROR_CHECK, "it lists a frequency that it has not searched");
        detection.trial = first + detection.trial / plan->strata;
        sink->take(sink->user, detection);
    }
    return found != NULL;
}
