/* report.c: the top list, the plot and the JSON of a search. */
#include <math.h>

#include "base/number.h"
#include "base/version.h"
#include "io/plot.h"
#include "table/results.h"
#include "workloads/waves/waves.h"

enum {
    PLOTTED = 1000,
};

/* The headings follow LALSuite's ComputeFstatistic_v2. Each detector adds a column. */
static const QnResultColumn COLUMNS[] = {
    {.name = "freq", QN_RESULT_REAL, "%.15g"},
    {.name = "ra", QN_RESULT_REAL, "%.15g", "alpha"},
    {.name = "dec", QN_RESULT_REAL, "%.15g", "delta"},
    {.name = "f1dot", QN_RESULT_REAL, "%.12g"},
    {.name = "f2dot", QN_RESULT_REAL, "%.12g"},
    {.name = "f3dot", QN_RESULT_REAL, "%.12g"},
    {.name = "two_f", QN_RESULT_REAL, "%.6f", "2F"},
    {.name = "scan_two_f", QN_RESULT_REAL},
};

/* Returns how many detectors have data, and lists their numbers. */
static size_t list_detectors(const QnWavesData *data, int detectors[QN_DETECTORS])
{
    size_t count = 0;
    for (int detector = 0; detector < QN_DETECTORS; detector++) {
        if (data->has_detector[detector])
            detectors[count++] = detector;
    }
    return count;
}

static QnResults *table_of(const QnWavesParams *params, const GArray *candidates)
{
    int detectors[QN_DETECTORS];
    const size_t n_detectors = list_detectors(&params->data, detectors);
    QnResultColumn columns[G_N_ELEMENTS(COLUMNS) + QN_DETECTORS];
    memcpy(columns, COLUMNS, sizeof COLUMNS);
    for (size_t k = 0; k < n_detectors; k++) {
        g_autofree char *name = g_strconcat("detectors.", qn_detector_name(detectors[k]), NULL);
        g_autofree char *heading = g_strconcat("2F_", qn_detector_name(detectors[k]), NULL);
        columns[G_N_ELEMENTS(COLUMNS) + k] = (QnResultColumn){g_intern_string(name), QN_RESULT_REAL,
                                                              "%.6f", g_intern_string(heading), 0};
    }
    QnResults *table = qn_results_new(columns, G_N_ELEMENTS(COLUMNS) + n_detectors);
    for (guint i = 0; i < MIN(candidates->len, params->listed); i++) {
        const QnWavesCandidate *found = &g_array_index(candidates, QnWavesCandidate, i);
        const double *spin = found->spin.of;
        double row[G_N_ELEMENTS(columns)] = {
            spin[0], params->box.ra,     params->box.dec, spin[1], spin[2],
            0,       found->two_f.joint, found->scanned};
        for (size_t k = 0; k < n_detectors; k++)
            row[G_N_ELEMENTS(COLUMNS) + k] = found->two_f.of_detector[detectors[k]];
        qn_results_add(table, row);
    }
    return table;
}

static GBytes *top_list(const QnWavesParams *params, const QnResults *table)
{
    const QnWavesData *data = &params->data;
    GString *text = g_string_new(NULL);
    g_string_append_printf(text, "%%%% quern " QN_VERSION ", reference time %s, %zu SFTs",
                           qn_format_number(params->box.reference_gps_s).text, data->count);
    if (data->segments->len > 1)
        g_string_append_printf(text, "; each 2F is a sum over %u segments", data->segments->len);
    g_string_append(text, "\n%% columns:\n%% ");
    qn_results_append_text(table, ' ', text);
    return g_string_free_to_bytes(g_string_append(text, "%DONE\n"));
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
    int detectors[QN_DETECTORS];
    const size_t n_detectors = list_detectors(data, detectors);
    for (size_t k = 0; k < n_detectors && n_detectors > 1; k++) {
        const double alone = best->two_f.of_detector[detectors[k]];
        if (alone > best->two_f.joint)
            g_string_append_printf(text, "; %s alone gives %.2f, as an instrumental line would",
                                   qn_detector_name(detectors[k]), alone);
    }
    return g_string_free(text, FALSE);
}

void qn_waves_report(const QnScan *scan, const GArray *candidates, QnOutcome *outcome)
{
    const QnWavesParams *params = (const QnWavesParams *)scan;
    g_autoptr(QnResults) table = table_of(params, candidates);
    json_t *objects = qn_results_json(table, "freq f1dot f2dot two_f scan_two_f detectors");
    outcome->result = qn_json_pack(
        "{sI si sf ss so}", "sfts", (json_int_t)params->data.count, "segments",
        params->data.segments->len, "templates", scan->templates, "method",
        params->grid.method == QN_RESAMPLING ? "resamp" : "demod", "candidates", objects);
    outcome->summary = summarise(&params->data, &g_array_index(candidates, QnWavesCandidate, 0));
    qn_outcome_add(outcome, params->outputs[QN_WAVES_OUTPUT], top_list(params, table));
    if (params->outputs[QN_WAVES_PLOT])
        qn_outcome_add(outcome, params->outputs[QN_WAVES_PLOT], figure(params, candidates));
}
