/* report.c: the top list, the plot and the JSON of a search. */
#include <math.h>

#include "base/number.h"
#include "base/version.h"
#include "io/plot.h"
#include "workloads/waves/waves.h"

enum {
    PLOTTED = 1000,
};

static int count_detectors(const QnWavesData *data)
{
    int count = 0;
    for (int detector = 0; detector < QN_DETECTORS; detector++)
        count += data->has_detector[detector];
    return count;
}

/* In ComputeFstatistic_v2's form. */
static GBytes *top_list(const QnWavesParams *params, const QnWavesCandidate *list, guint count)
{
    const QnWavesData *data = &params->data;
    GString *text = g_string_new(NULL);
    g_string_append_printf(text, "%%%% quern " QN_VERSION ", reference time %s, %zu SFTs",
                           qn_format_number(params->box.reference_gps_s).text, data->count);
    if (data->segments->len > 1)
        g_string_append_printf(text, "; each 2F is a sum over %u segments", data->segments->len);
    g_string_append(text, "\n%% columns:\n%% freq alpha delta f1dot f2dot f3dot 2F");
    for (int detector = 0; detector < QN_DETECTORS; detector++) {
        if (data->has_detector[detector])
            g_string_append_printf(text, " 2F_%s", qn_detector_name(detector));
    }
    for (const QnWavesCandidate *found = list; found < list + count; found++) {
        g_string_append_printf(text, "\n%.15g %.15g %.15g %.12g %.12g 0 %.6f", found->spin.of[0],
                               params->box.ra, params->box.dec, found->spin.of[1],
                               found->spin.of[2], found->two_f.joint);
        for (int detector = 0; detector < QN_DETECTORS; detector++) {
            if (data->has_detector[detector])
                g_string_append_printf(text, " %.6f", found->two_f.of_detector[detector]);
        }
    }
    return g_string_free_to_bytes(g_string_append(text, "\n%DONE\n"));
}

static json_t *object_of(const QnWavesData *data, const QnWavesCandidate *found)
{
    json_t *detectors = json_object();
    for (int detector = 0; detector < QN_DETECTORS; detector++) {
        if (data->has_detector[detector])
            json_object_set_new(detectors, qn_detector_name(detector),
                                json_real(found->two_f.of_detector[detector]));
    }
    return qn_json_pack("{sf sf sf sf sf so}", "freq", found->spin.of[0], "f1dot",
                        found->spin.of[1], "f2dot", found->spin.of[2], "two_f", found->two_f.joint,
                        "scan_two_f", found->scanned, "detectors", detectors);
}

static GBytes *figure(const QnWavesParams *params, const GArray *candidates)
{
    const QnWavesCandidate *list = (const QnWavesCandidate *)candidates->data;
    const guint count = MIN(candidates->len, PLOTTED);
    const double low = params->box.spins[0].low;
    g_autofree QnPlotPoint *points = g_new(QnPlotPoint, count);
    for (guint i = 0; i < count; i++)
        points[i] = (QnPlotPoint){list[i].spin.of[0] - low, list[i].two_f.joint, NAN};
    g_autofree char *title = g_strdup_printf("The %u loudest templates", count);
    g_autofree char *x_label =
        g_strdup_printf("frequency above %s Hz (Hz)", qn_format_number(low).text);
    return qn_plot_svg(&(QnPlot){.title = title,
                                 .x_label = x_label,
                                 .y_label = params->data.segments->len > 1 ? "sum of 2F" : "2F",
                                 .series = &(QnSeries){NULL, points, count, FALSE},
                                 .n_series = 1});
}

static char *summarise(const QnWavesData *data, const QnWavesCandidate *best)
{
    GString *text = g_string_new(NULL);
    g_string_append_printf(text, "the loudest template has 2F = %.2f, at %.12g Hz and %.6g Hz/s",
                           best->two_f.joint, best->spin.of[0], best->spin.of[1]);
    for (int detector = 0; detector < QN_DETECTORS && count_detectors(data) > 1; detector++) {
        if (data->has_detector[detector] && best->two_f.of_detector[detector] > best->two_f.joint)
            g_string_append_printf(text, "; %s alone gives %.2f, as an instrumental line would",
                                   qn_detector_name(detector), best->two_f.of_detector[detector]);
    }
    return g_string_free(text, FALSE);
}

void qn_waves_report(const QnScan *scan, const GArray *candidates, QnOutcome *outcome)
{
    const QnWavesParams *params = (const QnWavesParams *)scan;
    const QnWavesCandidate *list = (const QnWavesCandidate *)candidates->data;
    const guint count = MIN(candidates->len, params->listed);
    json_t *objects = json_array();
    for (guint i = 0; i < count; i++)
        json_array_append_new(objects, object_of(&params->data, &list[i]));
    outcome->result = qn_json_pack(
        "{sI si sf ss so}", "sfts", (json_int_t)params->data.count, "segments",
        params->data.segments->len, "templates", scan->templates, "method",
        params->grid.method == QN_RESAMPLING ? "resamp" : "demod", "candidates", objects);
    outcome->summary = summarise(&params->data, list);
    qn_outcome_add(outcome, params->outputs[QN_WAVES_OUTPUT], top_list(params, list, count));
    if (params->outputs[QN_WAVES_PLOT])
        qn_outcome_add(outcome, params->outputs[QN_WAVES_PLOT], figure(params, candidates));
}
