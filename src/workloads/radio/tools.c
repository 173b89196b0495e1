#include "workloads/radio/tools.h"

#include <math.h>

#include "base/error.h"

extern const QnSource qn_cl_radio_series;

enum {
    MAKE_SERIES,
    COPY_SUMMED,
    SUM_LISTED,
    SLIDE,
    KEEP_BEST,
    RESAMPLE,
};

void qn_define_widths(GString *options, const uint32_t *widths, uint32_t count)
{
    g_string_append_printf(options, " -DWIDEST=%u -DWIDTHS=", widths[count - 1]);
    for (uint32_t i = 0; i < count; i++)
        g_string_append_printf(options, "%s%u", i ? "," : "", widths[i]);
}

gboolean qn_tools_open(QnTools *tools, QnStream *stream, GError **error)
{
    static const char *const names[] = {"make_series", "copy_summed", "sum_listed", "slide",
                                        "keep_best",   "resample",    NULL};
    *tools = (QnTools){.stream = stream};
    return qn_kernels_new(stream, &qn_cl_radio_group, &qn_cl_radio_series, "", names,
                          tools->kernels, error);
}

void qn_tools_clear(QnTools *tools)
{
    qn_kernels_free(tools->kernels, G_N_ELEMENTS(tools->kernels));
}

gboolean qn_tools_make(const QnTools *tools, const QnRecipe *recipe, uint32_t first, uint32_t count,
                       QnRow to, GError **error)
{
    return QN_LAUNCH(tools->stream, tools->kernels[MAKE_SERIES], qn_groups_for(count), error,
                     QN_BUFFER(to.buffer), QN_NUMBER(to.offset), QN_NUMBER(count), QN_NUMBER(first),
                     QN_NUMBER(recipe->seed), QN_NUMBER(recipe->step), QN_NUMBER(recipe->width),
                     qn_float_arg(recipe->amplitude), qn_float_arg(recipe->level));
}

gboolean qn_tools_copy(const QnTools *tools, QnRow from, QnRow to, uint32_t count, uint32_t summed,
                       GError **error)
{
    return QN_LAUNCH(tools->stream, tools->kernels[COPY_SUMMED], qn_groups_for(count), error,
                     QN_BUFFER(from.buffer), QN_NUMBER(from.offset), QN_BUFFER(to.buffer),
                     QN_NUMBER(to.offset), QN_NUMBER(count), QN_NUMBER(summed));
}

gboolean qn_tools_resample(const QnTools *tools, const QnResampling *resampling, QnBuffer *shifts,
                           QnRow from, uint32_t to_offset, uint32_t count, GError **error)
{
    return QN_LAUNCH(tools->stream, tools->kernels[RESAMPLE], qn_groups_for(count), error,
                     QN_BUFFER(from.buffer), QN_NUMBER(from.offset), QN_NUMBER(to_offset),
                     QN_NUMBER(count), QN_BUFFER(shifts), QN_NUMBER(resampling->spacing_bits));
}

gboolean qn_tools_sum_listed(const QnTools *tools, const QnListedSums *sums, GError **error)
{
    const uint32_t total = sums->rows * sums->count;
    return QN_LAUNCH(
        tools->stream, tools->kernels[SUM_LISTED], qn_groups_for(total), error,
        QN_BUFFER(sums->from.buffer), QN_NUMBER(sums->from_pitch), QN_NUMBER(sums->from.offset),
        QN_NUMBER(sums->first_trial), QN_BUFFER(sums->trials), QN_NUMBER(sums->first_listed),
        QN_BUFFER(sums->to.buffer), QN_NUMBER(sums->to_pitch), QN_NUMBER(sums->to.offset),
        QN_NUMBER(sums->count), QN_NUMBER(total), QN_NUMBER(sums->summed));
}

gboolean qn_tools_slide(const QnTools *tools, QnBuffer *buffer, uint32_t rows, uint64_t pitch,
                        uint64_t by, uint64_t count, GError **error)
{
    const uint64_t vector = 16;
    return by == 0 || count == 0 ||
           QN_LAUNCH(tools->stream, tools->kernels[SLIDE], rows, error, QN_BUFFER(buffer),
                     QN_NUMBER((uint32_t)(pitch / vector)), QN_NUMBER((uint32_t)(by / vector)),
                     QN_NUMBER((uint32_t)(count / vector)));
}

uint64_t qn_best_bytes(uint64_t strata, uint32_t kept)
{
    return strata * (kept + 1) * sizeof(QnDeviceDetection);
}

static size_t stride_of(const QnBuffer *best, uint32_t kept)
{
    return qn_buffer_bytes(best) / qn_best_bytes(1, kept);
}

gboolean qn_tools_keep_best(const QnTools *tools, QnBuffer *cells, uint32_t strata, QnBuffer *best,
                            uint32_t first_stratum, uint32_t kept, GError **error)
{
    return QN_LAUNCH(tools->stream, tools->kernels[KEEP_BEST], strata, error, QN_BUFFER(cells),
                     QN_BUFFER(best), QN_NUMBER(first_stratum), QN_NUMBER(kept),
                     QN_NUMBER((uint32_t)stride_of(best, kept)));
}

/* Most strata are empty, so only the ranks that some stratum has are read. */
GArray *qn_best_read(QnBuffer *best, uint32_t strata, uint32_t kept, QnSink *sink, GError **error)
{
    const size_t stride = stride_of(best, kept);
    g_autofree QnDeviceDetection *counts = g_new(QnDeviceDetection, strata);
    if (!qn_buffer_read(best, 0, counts, sizeof *counts * strata, error))
        return NULL;
    uint32_t most = 0;
    for (uint32_t stratum = 0; stratum < strata; stratum++)
        most = MAX(most, counts[stratum].place);
    const size_t listed = stride * MIN(most, kept);
    g_autofree QnDeviceDetection *all = g_new0(QnDeviceDetection, listed + 1);
    if (listed && !qn_buffer_read(best, sizeof *all * stride, all, sizeof *all * listed, error))
        return NULL;
    g_autoptr(GArray) list = g_array_new(FALSE, FALSE, sizeof(QnDetection));
    gboolean sound = most <= QN_RADIO_ITEMS;
    for (uint32_t stratum = 0; stratum < strata; stratum++) {
        const uint32_t count = counts[stratum].place;
        sink->dropped += count - MIN(count, kept);
        for (uint32_t rank = 0; rank < MIN(count, kept); rank++) {
            const QnDeviceDetection *found = &all[rank * stride + stratum];
            sound = sound && found->score > 0 && isfinite(found->score + found->snr) &&
                    found->detail <= UINT16_MAX;
            const QnDetection detection = {found->score, found->snr, found->place,
                                           stratum,      0,          (uint16_t)found->detail};
            g_array_append_val(list, detection);
        }
    }
    if (!sound)
        qn_error_set(error, QN_ERROR_CHECK, "its list of candidates makes no sense");
    return sound ? g_steal_pointer(&list) : NULL;
}
