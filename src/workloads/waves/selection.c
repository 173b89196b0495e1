#include "workloads/waves/selection.h"

extern const QnSource qn_cl_waves_select;

enum {
    LIST_FACTOR = 16, /* The size of the device's list over the top list's. */
};

enum {
    LIST,
    BARS,
    BUFFERS
};

struct QnSelection {
    const QnWavesParams *params;
    const QnFstatRig *rig;
    QnKernel *kernel;
    QnBuffer *buffers[BUFFERS];
    QnDetection bar; /* If there is one cell. */
    uint32_t launches;
    QnScanDetection list[];
};

static uint32_t room_of(const QnWavesParams *params)
{
    return LIST_FACTOR * params->scan.capacity;
}

static void size_buffers(const QnWavesParams *params, uint64_t *sizes)
{
    sizes[LIST] = sizeof(QnScanDetection) * (1 + room_of(params));
    sizes[BARS] = 2 * sizeof(float) * params->cells.count;
}

void qn_selection_need(const QnWavesParams *params, QnNeed *need)
{
    uint64_t sizes[BUFFERS];
    size_buffers(params, sizes);
    qn_need_add(need, sizes, BUFFERS);
}

QnSelection *qn_selection_new(const QnWavesParams *params, const QnFstatRig *rig, GError **error)
{
    uint64_t sizes[BUFFERS];
    size_buffers(params, sizes);
    QnSelection *selection = g_malloc(sizeof *selection + sizes[LIST]);
    *selection = (QnSelection){.params = params, .rig = rig};
    const char *const names[] = {params->cells.count > 1 ? "select_in_cells" : "select_best", NULL};
    if (!qn_kernels_new(rig->stream, &qn_cl_turns, &qn_cl_waves_select, "", names,
                        &selection->kernel, error) ||
        !qn_buffers_new(rig->stream, sizes, BUFFERS, selection->buffers, error))
        g_clear_pointer(&selection, qn_selection_free);
    return selection;
}

void qn_selection_free(QnSelection *selection)
{
    if (!selection)
        return;
    qn_buffers_free(selection->buffers, BUFFERS);
    qn_kernel_free(selection->kernel);
    g_free(selection);
}

gboolean qn_selection_start(QnSelection *selection, const QnTop *top, GError **error)
{
    const size_t cells = selection->params->cells.count;
    g_autofree float *bars = g_new(float, 2 * cells);
    for (uint32_t cell = 0; cell < cells; cell++) {
        const QnDetection *bar = qn_top_bar(top, cell);
        bars[cell] = bars[cells + cell] = bar ? bar->score : 0;
    }
    selection->bar = qn_top_bar(top, 0) ? *qn_top_bar(top, 0) : (QnDetection){.score = -INFINITY};
    return (cells == 1 ||
            qn_buffer_write(selection->buffers[BARS], 0, bars, 2 * cells * sizeof *bars, error)) &&
           qn_buffer_write(selection->buffers[LIST], 0, &(QnScanDetection){0},
                           sizeof(QnScanDetection), error);
}

#define ROWS_ARGS                                                                                  \
    QN_BUFFER(rig->scores), QN_NUMBER(rig->groups),                                                \
        QN_NUMBER(qn_scan_bins_in(&params->scan, first)), QN_NUMBER((uint32_t)first),              \
        QN_NUMBER(room_of(params)), QN_BUFFER(selection->buffers[LIST])

gboolean qn_selection_add(QnSelection *selection, uint64_t first, uint64_t count, GError **error)
{
    const QnWavesParams *params = selection->params;
    const QnFstatRig *rig = selection->rig;
    const QnCells *cells = &params->cells;
    const QnDetection *bar = &selection->bar;
    if (cells->count == 1)
        return QN_LAUNCH(rig->stream, selection->kernel, count * rig->groups, error, ROWS_ARGS,
                         qn_float_arg(bar->score), QN_NUMBER(bar->trial),
                         QN_NUMBER((uint32_t)bar->place));
    const uint32_t known = selection->launches++ % 2 * cells->count;
    const uint64_t origin = qn_cells_band_origin(cells, first / params->grid.rows_in_band);
    return QN_LAUNCH(rig->stream, selection->kernel, count * rig->groups, error, ROWS_ARGS,
                     QN_BUFFER(selection->buffers[BARS]), QN_NUMBER(cells->count), QN_NUMBER(known),
                     QN_NUMBER((uint32_t)(first % params->grid.rows_in_aim)),
                     QN_NUMBER((uint32_t)params->grid.axes[1].count), QN_ARG_U64(origin),
                     QN_ARG_U64(cells->steps[0]), QN_ARG_U64(cells->steps[1]),
                     QN_ARG_U64(cells->steps[2]));
}

/* The detection must be of the rows from `first` to `end`. */
static gboolean offer(const QnSelection *selection, QnScanDetection found, uint64_t first,
                      uint64_t end, QnTop *top, GError **error)
{
    const QnWavesParams *params = selection->params;
    const QnScanDetection within = {found.score, found.bin, found.row - (uint32_t)first};
    if (!qn_scan_detection_is_sound(&within, qn_scan_bins_in(&params->scan, first), end - first,
                                    error))
        return FALSE;
    qn_top_offer(top, &(QnDetection){.score = found.score,
                                     .place = found.row,
                                     .trial = found.bin,
                                     .zone = qn_cell_of(&params->cells, found.row, found.bin)});
    return TRUE;
}

gboolean qn_selection_offer(QnSelection *selection, uint64_t first, uint64_t end, QnTop *top,
                            gboolean *is_whole, GError **error)
{
    QnScanDetection *list = selection->list;
    if (!qn_buffer_read(selection->buffers[LIST], 0, list, sizeof *list, error))
        return FALSE;
    *is_whole = list->bin <= room_of(selection->params);
    const uint32_t count = *is_whole ? list->bin : 0;
    gboolean ok = count == 0 || qn_buffer_read(selection->buffers[LIST], sizeof *list, list + 1,
                                               count * sizeof *list, error);
    for (uint32_t i = 1; ok && i <= count; i++)
        ok = offer(selection, list[i], first, end, top, error);
    return ok;
}

gboolean qn_selection_offer_held(QnSelection *selection, uint64_t first, uint64_t count, QnTop *top,
                                 GError **error)
{
    gboolean is_whole = FALSE;
    gboolean ok = qn_selection_start(selection, top, error) &&
                  qn_selection_add(selection, first, count, error) &&
                  qn_selection_offer(selection, first, first + count, top, &is_whole, error);
    const uint32_t bins = qn_scan_bins_in(&selection->params->scan, first);
    const size_t pitch = sizeof(float) * QN_PORTABLE_ITEMS * selection->rig->groups;
    g_autofree float *scores = is_whole ? NULL : g_new(float, bins);
    for (uint32_t row = 0; ok && !is_whole && row < count; row++) {
        ok = qn_buffer_read(selection->rig->scores, row * pitch, scores, bins * sizeof *scores,
                            error);
        for (uint32_t bin = 0; ok && bin < bins; bin++) {
            if (selection->params->cells.count > 1 || !(scores[bin] < selection->bar.score))
                ok = offer(selection, (QnScanDetection){scores[bin], bin, (uint32_t)first + row},
                           first, first + count, top, error);
        }
        selection->bar = qn_top_bar(top, 0) ? *qn_top_bar(top, 0) : selection->bar;
    }
    return ok;
}
