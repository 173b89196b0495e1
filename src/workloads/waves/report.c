/* report.c: the list, the plot, the JSON and the closing line of a search. */
#include <math.h>

#include "base/number.h"
#include "base/version.h"
#include "io/plot.h"
#include "table/results.h"
#include "workloads/waves/steady.h"
#include "workloads/waves/strength.h"
#include "workloads/waves/waves.h"

/* A signal's template takes nearly all of its power, and a line's takes less than this share. */
static const double TAKEN_OF_LINE = 0.5;

typedef struct {
    const QnWavesParams *params;
    QnOdds odds;
    const GArray *all, *listed; /* QnVerdict. `all` is by falling 2F. */
    double upper_limit;         /* NaN for none. */
    char *doubt;                /* Why a first candidate that stands out may be a line; or NULL. */
} Report;

/* The headings follow LALSuite's ComputeFstatistic_v2. */
static const QnResultColumn OF_TEMPLATE[] = {
    {.name = "freq", QN_RESULT_REAL, "%.15g"},
    {.name = "ra", QN_RESULT_REAL, "%.15g", "alpha"},
    {.name = "dec", QN_RESULT_REAL, "%.15g", "delta"},
    {.name = "f1dot", QN_RESULT_REAL, "%.12g"},
    {.name = "f2dot", QN_RESULT_REAL, "%.12g"},
    {.name = "f3dot", QN_RESULT_REAL, "%.12g"},
    {.name = "two_f", QN_RESULT_REAL, "%.6f", "2F"},
    {.name = "scan_two_f", QN_RESULT_REAL},
};

static const QnResultColumn OF_ORBIT[] = {
    {.name = "asini", QN_RESULT_REAL, "%.12g"}, {.name = "period", QN_RESULT_REAL, "%.15g"},
    {.name = "tp", QN_RESULT_REAL, "%.15g"},    {.name = "argp", QN_RESULT_REAL, "%.12g"},
    {.name = "ecc", QN_RESULT_REAL, "%.12g"},
};

static const QnResultColumn OF_VERDICT[] = {
    {.name = "log10_false_alarms", QN_RESULT_REAL, "%.2f"},
    {.name = "line", QN_RESULT_INTEGER, "%.0f"},
    {.name = "h0", QN_RESULT_REAL},
    {.name = "log10_bsgl", QN_RESULT_REAL, "%.6f", "log10BSGL"}, /* Only for several detectors. */
};

/* Appends a row's values, and their columns if `columns` is not NULL. */
static void add_cells(const QnResultColumn *own, const double *cells, size_t count, GArray *columns,
                      GArray *values)
{
    if (columns)
        g_array_append_vals(columns, own, (guint)count);
    g_array_append_vals(values, cells, (guint)count);
}

static void add_row(const Report *report, const QnVerdict *found, GArray *columns, GArray *values)
{
    const QnWavesParams *params = report->params;
    const QnAim aim = qn_aim_at_place(params->grid.aims.sky_angle, found->at.place);
    const double *spin = found->at.spin.of;
    double position[2];
    qn_aim_position(&params->box, &aim, position);
    add_cells(OF_TEMPLATE,
              (double[]){spin[0], position[0], position[1], spin[1], spin[2], 0, found->two_f.joint,
                         found->scanned},
              G_N_ELEMENTS(OF_TEMPLATE), columns, values);
    for (int detector = 0; detector < QN_DETECTORS; detector++) {
        g_autofree char *name = g_strconcat("detectors.", qn_detector_name(detector), NULL);
        g_autofree char *heading = g_strconcat("2F_", qn_detector_name(detector), NULL);
        add_cells(&(QnResultColumn){g_intern_string(name), QN_RESULT_REAL, "%.6f",
                                    g_intern_string(heading), 0},
                  &found->two_f.of_detector[detector], params->data.has_detector[detector] ? 1 : 0,
                  columns, values);
    }
    if (qn_has_orbit(&params->box))
        add_cells(OF_ORBIT,
                  (double[]){aim.of[QN_ASINI], aim.of[QN_PERIOD], aim.of[QN_TP], aim.of[QN_ARGP],
                             aim.of[QN_ECC]},
                  G_N_ELEMENTS(OF_ORBIT), columns, values);
    if (!params->box.is_plain)
        add_cells(OF_VERDICT,
                  (double[]){qn_log10_false_alarms(&report->odds, found->on_grid), found->line >= 0,
                             found->h0, found->log_bsgl},
                  G_N_ELEMENTS(OF_VERDICT) - (report->odds.detectors > 1 ? 0 : 1), columns, values);
}

static QnResults *table_of(const Report *report)
{
    g_autoptr(GArray) columns = g_array_new(FALSE, FALSE, sizeof(QnResultColumn));
    QnResults *table = NULL;
    for (guint i = 0; i < MIN(report->listed->len, report->params->listed); i++) {
        g_autoptr(GArray) values = g_array_new(FALSE, FALSE, sizeof(double));
        add_row(report, &g_array_index(report->listed, QnVerdict, i), table ? NULL : columns,
                values);
        table = table ? table : qn_results_new((QnResultColumn *)columns->data, columns->len);
        qn_results_add(table, (double *)values->data);
    }
    return table;
}

static GBytes *top_list(const Report *report, const QnResults *table)
{
    const QnWavesData *data = &report->params->data;
    GString *text = g_string_new(NULL);
    g_string_append_printf(text, "%%%% quern " QN_VERSION ", reference time %s, %zu SFTs",
                           qn_format_number(report->params->box.reference_gps_s).text, data->count);
    if (data->segments->len > 1)
        g_string_append_printf(text, "; each 2F is a sum over %u segments", data->segments->len);
    const double h0 = g_array_index(report->listed, QnVerdict, 0).h0;
    if (!isnan(report->upper_limit))
        g_string_append_printf(text, "\n%%%% h0 is below %.3g with a confidence of %g",
                               report->upper_limit, QN_CONFIDENCE);
    else if (!isnan(h0))
        g_string_append_printf(text, "\n%%%% the first has an h0 of about %.3g", h0);
    if (report->doubt && !report->params->box.is_plain)
        g_string_append_printf(text, "\n%%%% the first is in doubt: %s", report->doubt);
    g_string_append(text, "\n%% columns:\n%% ");
    qn_results_append_text(table, ' ', text);
    return g_string_free_to_bytes(g_string_append(text, "%DONE\n"));
}

static GBytes *figure(const Report *report)
{
    const QnWavesParams *params = report->params;
    const QnRange band = params->box.spins[0];
    const double threshold = report->odds.threshold;
    g_autofree QnPlotPoint *points = g_new(QnPlotPoint, report->all->len);
    size_t others = 0;
    size_t lines = 0; /* They fill the array from its end. */
    for (guint i = 0; i < report->all->len; i++) {
        const QnVerdict *found = &g_array_index(report->all, QnVerdict, i);
        points[found->line < 0 ? others++ : report->all->len - ++lines] =
            (QnPlotPoint){found->at.spin.of[0] - band.low, found->on_grid, NAN};
    }
    const QnPlotPoint level[] = {{0, threshold, NAN}, {band.high - band.low, threshold, NAN}};
    const QnSeries series[] = {{"templates", points, others, FALSE},
                               {"threshold", level, 2, TRUE},
                               {"lines", points + others, lines, FALSE}};
    g_autofree char *x_label =
        g_strdup_printf("frequency above %s Hz (Hz)", qn_format_number(band.low).text);
    return qn_plot_svg(
        &(QnPlot){.title = params->box.is_plain ? "The loudest templates"
                                                : "The loudest template of each cell of frequency",
                  .x_label = x_label,
                  .y_label = params->data.segments->len > 1 ? "sum of 2F" : "2F",
                  .log_y = g_array_index(report->all, QnVerdict, 0).on_grid > 5 * threshold,
                  .series = series,
                  .n_series = lines ? 3 : 2});
}

/* The loudest verdict that is a line, or the loudest that is not; NULL if there is none. */
static const QnVerdict *loudest_of(const Report *report, gboolean is_line)
{
    for (guint i = 0; i < report->all->len; i++) {
        if ((g_array_index(report->all, QnVerdict, i).line >= 0) == is_line)
            return &g_array_index(report->all, QnVerdict, i);
    }
    return NULL;
}

static char *doubt_of(const Report *report, const QnVerdict *best)
{
    const QnWavesGrid *grid = &report->params->grid;
    if (!best->stands_out)
        return NULL;
    const QnSteady steady = qn_steady_near(grid, &best->at);
    if (best->two_f.joint - 4.0 * grid->data->segments->len < TAKEN_OF_LINE * steady.power)
        return g_strdup_printf("the SFTs have far more power at a steady %.7g Hz, as from an "
                               "instrumental line, or from a signal that the templates miss",
                               steady.hz);
    if (report->odds.detectors == 1)
        return g_strdup("one detector cannot tell it from an instrumental line");
    if (!qn_can_tell_line(&report->odds, &best->two_f))
        return g_strdup("only one detector sees it, and cannot tell it from an instrumental line");
    return NULL;
}

static gboolean is_significant(const Report *report)
{
    return g_array_index(report->listed, QnVerdict, 0).stands_out && !report->doubt;
}

static char *summarise(const Report *report)
{
    const QnVerdict *best = &g_array_index(report->listed, QnVerdict, 0);
    GString *text = g_string_new(NULL);
    g_string_append_printf(text, "the %s has 2F = %.2f, at %.12g Hz and %.6g Hz/s, and is ",
                           report->params->box.is_plain ? "loudest template" : "best candidate",
                           best->two_f.joint, best->at.spin.of[0], best->at.spin.of[1]);
    if (report->doubt)
        g_string_append_printf(text, "above the noise, but in doubt: %s", report->doubt);
    else
        g_string_append(text, best->stands_out ? "significant" : "not significant");
    if (is_significant(report) && !isnan(best->h0))
        g_string_append_printf(text, ", with an h0 of about %.2g", best->h0);
    if (!isnan(report->upper_limit))
        g_string_append_printf(text, "; h0 is below %.3g with %g %% confidence",
                               report->upper_limit, 100 * QN_CONFIDENCE);
    const QnVerdict *line = loudest_of(report, TRUE);
    if (line)
        g_string_append_printf(
            text, "; at %.9g Hz, %s alone gives %.2f, as an instrumental line would",
            line->at.spin.of[0], qn_detector_name(line->line), line->two_f.of_detector[line->line]);
    return g_string_free(text, FALSE);
}

void qn_waves_report(const QnScan *scan, const GArray *candidates, QnOutcome *outcome)
{
    const QnWavesParams *params = (const QnWavesParams *)scan;
    const QnWavesGrid *grid = &params->grid;
    const QnOdds odds = qn_odds_of(grid);
    g_autoptr(GArray) all = qn_verdicts_new(grid, &odds, candidates);
    g_autoptr(GArray) listed =
        params->box.is_plain ? g_array_ref(all) : qn_rank(grid, &odds, all, params->listed);
    Report report = {params, odds, all, listed, NAN, NULL};
    g_autofree char *doubt = report.doubt = doubt_of(&report, &g_array_index(listed, QnVerdict, 0));
    const QnVerdict *loudest = loudest_of(&report, FALSE);
    if (!params->box.is_plain && loudest && loudest->on_grid < odds.threshold)
        report.upper_limit = qn_upper_limit(grid, loudest->on_grid);
    g_autoptr(QnResults) table = table_of(&report);
    json_t *objects =
        qn_results_json(table, "freq f1dot f2dot ra dec asini period tp argp ecc two_f scan_two_f "
                               "detectors log10_bsgl log10_false_alarms line h0");
    outcome->result = qn_json_pack(
        "{sI si sf ss sf sb ss? so so}", "sfts", (json_int_t)params->data.count, "segments",
        params->data.segments->len, "templates", scan->templates, "method",
        grid->method == QN_RESAMPLING ? "resamp" : "demod", "threshold", odds.threshold,
        "significant", is_significant(&report), "doubt", doubt, "h0_upper_limit",
        isnan(report.upper_limit) ? json_null() : json_real(report.upper_limit), "candidates",
        objects);
    outcome->summary = summarise(&report);
    qn_outcome_add(outcome, params->outputs[QN_WAVES_OUTPUT], top_list(&report, table));
    if (params->outputs[QN_WAVES_PLOT])
        qn_outcome_add(outcome, params->outputs[QN_WAVES_PLOT], figure(&report));
}
