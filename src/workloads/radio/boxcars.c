#include "workloads/radio/boxcars.h"

#include "base/error.h"

extern const QnSource qn_cl_radio_boxcars;

enum {
    SHORTFALLS,
    BASELINES,
    CELLS,
    BEST,
    BUFFERS,
};

enum {
    TILE = 2048, /* TILE and BASELINE_BYTES must match the kernels. */
    BASELINE_BYTES = 24,
};

struct QnBoxcars {
    const QnTools *tools;
    const QnBoxcarPlan *plan;
    uint32_t segment, count;
    uint64_t longest;
    uint32_t even;        /* The device has a shortfall of 0 for so many rows. */
    QnKernel *kernels[2]; /* The first fits baselines, and the second finds boxcars. */
    QnBuffer *buffers[BUFFERS];
    uint64_t samples[]; /* The length of each trial's series. */
};

uint32_t qn_boxcars_grain(const QnBoxcarPlan *plan)
{
    return QN_RADIO_ITEMS * plan->cell;
}

static void size_up(const QnBoxcarPlan *plan, uint64_t batch, uint32_t segment, uint64_t *bytes)
{
    bytes[SHORTFALLS] = sizeof(uint32_t) * batch;
    bytes[BASELINES] = BASELINE_BYTES * batch * (segment / plan->block);
    bytes[CELLS] = sizeof(QnDeviceDetection) * QN_BOXCAR_CLASSES * batch * (segment / plan->cell);
    bytes[BEST] =
        qn_best_bytes(QN_BOXCAR_CLASSES * batch * (segment / qn_boxcars_grain(plan)), plan->kept);
}

void qn_boxcars_need(const QnBoxcarPlan *plan, uint32_t batch, uint32_t segment, QnNeed *need)
{
    uint64_t bytes[BUFFERS];
    size_up(plan, batch, segment, bytes);
    qn_need_add(need, bytes, BUFFERS);
}

QnBoxcars *qn_boxcars_new(const QnTools *tools, const QnBoxcarPlan *plan, uint32_t batch,
                          uint32_t segment, GError **error)
{
    static const char *const names[] = {"fit_baselines", "find_boxcars", NULL};
    QnBoxcars *boxcars = g_malloc(sizeof *boxcars + batch * sizeof *boxcars->samples);
    *boxcars = (QnBoxcars){.tools = tools, .plan = plan, .segment = segment};
    uint64_t bytes[BUFFERS];
    size_up(plan, batch, segment, bytes);
    g_autoptr(GString) options = g_string_new(NULL);
    g_string_printf(options, "-DBLOCK=%u -DCELL=%u -DNARROW=%d -DORDER=%u -DIS_WARY=%d",
                    plan->block, plan->cell, QN_NARROW_BOXCAR, plan->order, plan->is_wary);
    qn_define_widths(options, plan->widths, plan->n_widths);
    QnStream *stream = tools->stream;
    if (!qn_kernels_new(stream, &qn_cl_radio_group, &qn_cl_radio_boxcars, options->str, names,
                        boxcars->kernels, error) ||
        !qn_buffers_new(stream, bytes, BUFFERS, boxcars->buffers, error))
        g_clear_pointer(&boxcars, qn_boxcars_free);
    return boxcars;
}

void qn_boxcars_free(QnBoxcars *boxcars)
{
    if (!boxcars)
        return;
    qn_buffers_free(boxcars->buffers, BUFFERS);
    qn_kernels_free(boxcars->kernels, G_N_ELEMENTS(boxcars->kernels));
    g_free(boxcars);
}

gboolean qn_boxcars_choose(QnBoxcars *boxcars, const uint64_t *samples, uint32_t count,
                           GError **error)
{
    g_autofree uint32_t *shortfalls = g_new(uint32_t, count);
    boxcars->count = count;
    boxcars->longest = 0;
    memcpy(boxcars->samples, samples, count * sizeof *samples);
    for (uint32_t i = 0; i < count; i++)
        boxcars->longest = MAX(boxcars->longest, samples[i]);
    gboolean is_even = TRUE;
    for (uint32_t i = 0; i < count; i++) {
        shortfalls[i] = (uint32_t)MIN(boxcars->longest - samples[i], UINT32_MAX);
        is_even = is_even && shortfalls[i] == 0;
    }
    if (is_even && count <= boxcars->even)
        return TRUE;
    boxcars->even = is_even ? count : 0;
    return qn_buffer_write(boxcars->buffers[SHORTFALLS], 0, shortfalls, count * sizeof *shortfalls,
                           error);
}

static gboolean collect(const QnBoxcars *boxcars, const QnSeriesSegment *segment, uint32_t strata,
                        QnSink *sink, GError **error)
{
    const QnBoxcarPlan *plan = boxcars->plan;
    g_autoptr(GArray) list =
        qn_best_read(boxcars->buffers[BEST], QN_BOXCAR_CLASSES * boxcars->count * strata,
                     plan->kept, sink, error);
    for (guint i = 0; list && i < list->len; i++) {
        QnDetection detection = g_array_index(list, QnDetection, i);
        const uint32_t row = detection.trial / strata % boxcars->count;
        detection.place += segment->start;
        detection.trial = row;
        if (detection.detail >= plan->n_widths ||
            plan->widths[detection.detail] > segment->longest ||
            detection.place + plan->widths[detection.detail] > boxcars->samples[row])
            return qn_fail(error, QN_ERROR_CHECK, "it found a pulse beyond the end of the series");
        sink->take(sink->user, detection);
    }
    return list != NULL;
}

gboolean qn_boxcars_search(QnBoxcars *boxcars, const QnSeriesSegment *segment, QnSink *sink,
                           GError **error)
{
    if (segment->start >= boxcars->longest)
        return TRUE;
    const QnBoxcarPlan *plan = boxcars->plan;
    QnBuffer *const *buffers = boxcars->buffers;
    const uint32_t grain = qn_boxcars_grain(plan);
    const uint32_t length = (uint32_t)MIN(segment->end - segment->start,
                                          qn_round_up(boxcars->longest - segment->start, grain));
    g_assert(length <= boxcars->segment);
    const QnArg left = QN_NUMBER((uint32_t)MIN(boxcars->longest - segment->origin, UINT32_MAX));
    const QnArg skip = QN_NUMBER((uint32_t)(segment->start - segment->origin));
    const QnArg prelude =
        QN_NUMBER((uint32_t)(segment->prelude - MIN(segment->prelude, segment->origin)));
    QnStream *stream = boxcars->tools->stream;
    return QN_LAUNCH(stream, boxcars->kernels[0], (size_t)boxcars->count * (length / plan->block),
                     error, QN_BUFFER(segment->series), QN_NUMBER(segment->pitch),
                     QN_BUFFER(buffers[SHORTFALLS]), left, skip, QN_NUMBER(length / plan->block),
                     qn_float_arg(segment->typical_power), qn_float_arg(segment->known_sigma),
                     prelude, QN_BUFFER(buffers[BASELINES])) &&
           QN_LAUNCH(stream, boxcars->kernels[1], (size_t)boxcars->count * (length / TILE), error,
                     QN_BUFFER(segment->series), QN_NUMBER(segment->pitch),
                     QN_BUFFER(buffers[SHORTFALLS]), left, skip, QN_NUMBER(length / TILE),
                     QN_BUFFER(buffers[BASELINES]), qn_float_arg(segment->least),
                     QN_NUMBER(segment->longest), QN_BUFFER(buffers[CELLS])) &&
           qn_tools_keep_best(boxcars->tools, buffers[CELLS],
                              QN_BOXCAR_CLASSES * boxcars->count * (length / grain), buffers[BEST],
                              0, plan->kept, error) &&
           collect(boxcars, segment, length / grain, sink, error);
}
