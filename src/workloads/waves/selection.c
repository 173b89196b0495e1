#include "workloads/waves/selection.h"

extern const QnSource qn_cl_waves_select;

enum {
    LIST_FACTOR = 16, /* The size of the device's list over the top list's. */
    ROWS = 8,         /* That a work-item takes. */
};

/* A transfer waits for the device, and costs as much as two million templates. So a selection makes
 * one transfer each way, unless its list is long. */
struct QnSelection {
    const QnWavesParams *params;
    const QnFstatRig *rig;
    QnKernel *kernel;
    QnBuffer *buffer; /* The bars, and then the list. */
    QnDetection bar;  /* If there is one cell. */
    uint32_t launches;
    QnScanDetection list[];
};

static uint32_t room_of(const QnWavesParams *params)
{
    return LIST_FACTOR * params->scan.capacity;
}

static size_t bars_bytes(const QnWavesParams *params)
{
    return 2 * sizeof(float) * params->cells.count;
}

static uint64_t buffer_bytes(const QnWavesParams *params)
{
    return bars_bytes(params) + sizeof(QnScanDetection) * (1 + room_of(params));
}

void qn_selection_need(const QnWavesParams *params, QnNeed *need)
{
    qn_need_add(need, &(uint64_t){buffer_bytes(params)}, 1);
}

QnSelection *qn_selection_new(const QnWavesParams *params, const QnFstatRig *rig, GError **error)
{
    QnSelection *selection =
        g_malloc(sizeof *selection + buffer_bytes(params) - bars_bytes(params));
    *selection = (QnSelection){.params = params, .rig = rig};
    const char *const names[] = {params->cells.count > 1 ? "select_in_cells" : "select_best", NULL};
    g_autofree char *options = g_strdup_printf("-DROWS=%d", ROWS);
    if (qn_kernels_new(rig->stream, &qn_cl_turns, &qn_cl_waves_select, options, names,
                       &selection->kernel, error))
        selection->buffer = qn_buffer_new(rig->stream, buffer_bytes(params), error);
    if (!selection->buffer)
        g_clear_pointer(&selection, qn_selection_free);
    return selection;
}

void qn_selection_free(QnSelection *selection)
{
    if (!selection)
        return;
    qn_buffer_free(selection->buffer);
    qn_kernel_free(selection->kernel);
    g_free(selection);
}

gboolean qn_selection_start(QnSelection *selection, const QnTop *top, GError **error)
{
    const size_t cells = selection->params->cells.count;
    const size_t bytes = bars_bytes(selection->params) + sizeof(QnScanDetection);
    g_autofree float *bars = g_malloc0(bytes);
    for (uint32_t cell = 0; cell < cells; cell++) {
        const QnDetection *bar = qn_top_bar(top, cell);
        bars[cell] = bars[cells + cell] = bar ? bar->score : 0;
    }
    selection->bar = qn_top_bar(top, 0) ? *qn_top_bar(top, 0) : (QnDetection){.score = -INFINITY};
    return qn_buffer_write(selection->buffer, 0, bars, bytes, error);
}

#define ROWS_ARGS                                                                                  \
    QN_BUFFER(rig->scores), QN_NUMBER(rig->groups),                                                \
        QN_NUMBER(qn_scan_bins_in(&params->scan, first)), QN_NUMBER((uint32_t)first),              \
        QN_NUMBER((uint32_t)count), QN_NUMBER(room_of(params)), QN_NUMBER(cells->count),           \
        QN_BUFFER(selection->buffer)

gboolean qn_selection_add(QnSelection *selection, uint64_t first, uint64_t count, GError **error)
{
    const QnWavesParams *params = selection->params;
    const QnFstatRig *rig = selection->rig;
    const QnCells *cells = &params->cells;
    const QnDetection *bar = &selection->bar;
    const uint64_t groups = (count + ROWS - 1) / ROWS * rig->groups;
    if (cells->count == 1)
        return QN_LAUNCH(rig->stream, selection->kernel, groups, error, ROWS_ARGS,
                         qn_float_arg(bar->score), QN_NUMBER(bar->trial),
                         QN_NUMBER((uint32_t)bar->place));
    const uint32_t known = selection->launches++ % 2 * cells->count;
    const uint64_t origin = qn_cells_band_origin(cells, first / params->grid.rows_in_band);
    return QN_LAUNCH(rig->stream, selection->kernel, groups, error, ROWS_ARGS, QN_NUMBER(known),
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
    const size_t start = bars_bytes(selection->params);
    const uint32_t usual = 1 + selection->params->scan.capacity;
    if (!qn_buffer_read(selection->buffer, start, list, usual * sizeof *list, error))
        return FALSE;
    *is_whole = list->bin <= room_of(selection->params);
    const uint32_t count = *is_whole ? list->bin : 0;
    gboolean ok =
        count < usual || qn_buffer_read(selection->buffer, start + usual * sizeof *list,
                                        list + usual, (1 + count - usual) * sizeof *list, error);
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
