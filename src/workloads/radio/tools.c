#include "workloads/radio/tools.h"

#include <math.h>

#include "base/error.h"

extern const QnSource qn_cl_radio_series;

enum {
    MAKE_SERIES,
    COPY_SUMMED,
    KEEP_BEST,
};

void qn_define_widths(GString *options, const uint32_t *widths, uint32_t count)
{
    g_string_append_printf(options, " -DWIDEST=%u -DWIDTHS=", widths[count - 1]);
    for (uint32_t i = 0; i < count; i++)
        g_string_append_printf(options, "%s%u", i ? "," : "", widths[i]);
}

gboolean qn_tools_open(QnTools *tools, QnStream *stream, GError **error)
{
    static const char *const names[] = {"make_series", "copy_summed", "keep_best", NULL};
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

uint64_t qn_best_bytes(uint64_t strata, uint32_t kept)
{
    return strata * (kept + 1) * sizeof(QnDeviceDetection);
}

gboolean qn_tools_keep_best(const QnTools *tools, QnBuffer *cells, uint32_t strata, QnBuffer *best,
                            uint32_t first_stratum, uint32_t kept, GError **error)
{
    return QN_LAUNCH(tools->stream, tools->kernels[KEEP_BEST], strata, error, QN_BUFFER(cells),
                     QN_BUFFER(best), QN_NUMBER(first_stratum), QN_NUMBER(kept));
}

GArray *qn_best_read(QnBuffer *best, uint32_t strata, uint32_t kept, QnSink *sink, GError **error)
{
    g_autofree QnDeviceDetection *all = g_malloc(qn_best_bytes(strata, kept));
    g_autoptr(GArray) list = g_array_new(FALSE, FALSE, sizeof(QnDetection));
    if (!qn_buffer_read(best, 0, all, qn_best_bytes(strata, kept), error))
        return NULL;
    gboolean sound = TRUE;
    for (uint32_t stratum = 0; stratum < strata; stratum++) {
        const QnDeviceDetection *listed = all + (size_t)stratum * (kept + 1);
        const uint32_t count = listed->place;
        sound = sound && count <= QN_RADIO_ITEMS;
        sink->dropped += count - MIN(count, kept);
        for (uint32_t i = 1; i <= MIN(count, kept); i++) {
            sound = sound && listed[i].score > 0 && isfinite(listed[i].score + listed[i].snr) &&
                    listed[i].detail <= UINT16_MAX;
            const QnDetection detection = {
                listed[i].score,           listed[i].snr, listed[i].place, stratum, 0,
                (uint16_t)listed[i].detail};
            g_array_append_val(list, detection);
        }
    }
    if (!sound)
        qn_error_set(error, QN_ERROR_CHECK, "its list of candidates makes no sense");
    return sound ? g_steal_pointer(&list) : NULL;
}
