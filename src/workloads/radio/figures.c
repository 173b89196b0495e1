#include "workloads/radio/figures.h"

#include <math.h>

#include "base/order.h"
#include "io/plot.h"
#include "workloads/radio/host_series.h"

enum {
    COLUMNS = 128, /* The most columns of an image. */
    DM_POINTS = 41,
};

static QnPlot curve(const char *title, const char *x_label, const char *y_label, QnSeries *series,
                    const GArray *points)
{
    *series = (QnSeries){.points = (const QnPlotPoint *)points->data,
                         .count = points->len,
                         .joined = points->len > 1};
    return (QnPlot){
        .title = title, .x_label = x_label, .y_label = y_label, .series = series, .n_series = 1};
}

static void add_point(GArray *points, double x, double y)
{
    g_array_append_vals(points, &(QnPlotPoint){x, y, NAN}, 1);
}

/* Adds a point for the best detection of each trial. */
static void add_detections(GArray *points, const QnObservation *observation, const GArray *members)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (guint i = 0; members && i < members->len; i++) {
        const QnDetection *detection = &g_array_index(members, QnDetection, i);
        if (g_hash_table_add(seen, &g_array_index(observation->dms, double, detection->trial)))
            add_point(points, qn_trial_dm(observation, detection->trial), detection->snr);
    }
    g_array_sort(points, qn_compare_doubles); /* By x. */
}

/* DMs lie evenly about `dm`, over the range that smears a pulse of width `samples` ten times. */
static double dm_at(const QnObservation *observation, double dm, double samples, int index)
{
    return dm + (2.0 * index / (DM_POINTS - 1) - 1) * 10 * samples / qn_sweep(observation);
}

/* One or two plots, and then S/N against DM if there is more than one DM to show. */
static GBytes *figure_of(const QnPlot *first, size_t count, const GArray *in_dm)
{
    QnSeries series;
    QnPlot plots[3];
    memcpy(plots, first, count * sizeof *first);
    plots[count] = curve("S/N against DM", "DM (pc/cm³)", "S/N", &series, in_dm);
    return qn_plots_svg(plots, in_dm->len > 1 ? count + 1 : count);
}

/* Bursts */

/* The best boxcar of any width near the burst's place, which moves with the DM. */
static gboolean add_snr_at(const QnSearch *search, const QnCandidate *burst, double dm,
                           GArray *points, GError **error)
{
    QnObservation *observation = search->observation;
    const QnBoxcarPlan *plan = &search->boxcars;
    const double smear = (dm - qn_trial_dm(observation, burst->best.trial)) * qn_sweep(observation);
    const double middle = (double)burst->best.place + burst->width / 2.0 - smear / 2;
    const double reach = fabs(smear) / 2 + burst->width;
    const double samples = (double)observation->samples - qn_shortfall(observation, dm);
    if (dm < 0 || middle < 0 || middle >= samples ||
        (observation->head->kind == QN_VOLTAGES &&
         qn_shortfall(observation, dm) >
             observation->fft_length - observation->fft_kept - observation->fft_margin))
        return TRUE;
    const QnWindow window =
        qn_boxcar_window(plan, (uint64_t)fmax(middle - reach, 0), (uint64_t)samples);
    const QnExcerpt excerpt = {observation->head, dm, 1, window.first, window.count};
    g_autofree float *values = qn_host_series(observation, &excerpt, error);
    if (!values)
        return FALSE;
    const QnBaseline line = qn_baseline_fit(plan, values, window.count);
    double best = 0;
    for (uint32_t w = 0; w < plan->n_widths && (w == 0 || plan->widths[w] <= 3 * reach); w++) {
        const size_t end = (size_t)(middle + reach) - window.first;
        for (size_t at = (size_t)fmax(middle - reach, 0) - window.first; at < end;
             at += plan->widths[w] / 16 + 1)
            best = fmax(best, qn_boxcar_snr(&line, values, window.count, at, plan->widths[w]));
    }
    add_point(points, dm, best);
    return TRUE;
}

static void standardise(double *values, size_t count)
{
    double sum = 0;
    double squares = 0;
    for (size_t i = 0; i < count; i++)
        sum += values[i] / (double)count;
    for (size_t i = 0; i < count; i++)
        squares += (values[i] - sum) * (values[i] - sum) / (double)count;
    for (size_t i = 0; i < count; i++)
        values[i] = squares > 0 ? (values[i] - sum) / sqrt(squares) : 0;
}

/* Rows of the lowest band first, in columns of `each` samples. */
static double *columns_of(QnObservation *observation, QnExcerpt excerpt, uint32_t bands,
                          size_t each, GError **error)
{
    excerpt.bands = bands;
    g_autofree float *series = qn_host_series(observation, &excerpt, error);
    const size_t columns = excerpt.count / each;
    double *image = series ? g_new0(double, bands *columns) : NULL;
    for (size_t i = 0; image && i < bands * excerpt.count; i++)
        image[(bands - 1 - i / excerpt.count) * columns + i % excerpt.count / each] += series[i];
    for (size_t band = 0; image && band < bands; band++)
        standardise(image + band * columns, columns);
    return image;
}

GBytes *qn_burst_figure(const QnSearch *search, const QnCandidates *bursts, const char *title,
                        GError **error)
{
    QnObservation *observation = search->observation;
    const QnRecording *head = observation->head;
    const QnCandidate *burst = &g_array_index(bursts->list, QnCandidate, 0);
    const uint64_t samples = qn_trial_samples(observation, burst->best.trial);
    const size_t each = MAX(burst->width / 2, 1);
    const uint64_t first = burst->best.place - MIN(burst->best.place / each, COLUMNS / 2) * each;
    const size_t columns = MIN(COLUMNS, (samples - first) / each);
    const QnExcerpt excerpt = qn_excerpt_of(observation, burst->best.trial, first, columns * each);
    const uint32_t bands = qn_bands_of(observation);
    g_autofree double *pulse = columns_of(observation, excerpt, 1, each, error);
    g_autofree double *waterfall =
        pulse ? columns_of(observation, excerpt, bands, each, error) : NULL;
    g_autoptr(GArray) in_time = g_array_new(FALSE, FALSE, sizeof(QnPlotPoint));
    g_autoptr(GArray) in_dm = g_array_new(FALSE, FALSE, sizeof(QnPlotPoint));
    gboolean ok = waterfall != NULL;
    for (int i = 0; ok && head->kind != QN_SERIES && i < DM_POINTS; i++)
        ok = add_snr_at(search, burst, dm_at(observation, excerpt.dm, 2.0 * burst->width, i), in_dm,
                        error);
    if (!ok)
        return NULL;
    add_detections(in_dm, observation, head->kind == QN_SERIES ? bursts->of_top : NULL);
    const double column_ms = 1e3 * head->sample_s * (double)each;
    const double start_ms =
        1e3 * head->sample_s * ((double)first - (double)burst->best.place - burst->width / 2.0);
    for (size_t i = 0; i < columns; i++)
        add_point(in_time, start_ms + ((double)i + 0.5) * column_ms, pulse[i]);
    const double half_band =
        (qn_band_mhz(observation, 0, bands) - qn_band_mhz(observation, 1, bands)) / 2;
    const QnImage image = {waterfall,
                           columns,
                           bands,
                           {start_ms, start_ms + (double)columns * column_ms},
                           {qn_band_mhz(observation, bands - 1, bands) - half_band,
                            qn_band_mhz(observation, 0, bands) + half_band}};
    QnSeries series;
    const QnPlot plots[] = {
        curve(title, "time from the burst (ms)", "relative power", &series, in_time),
        {.title = "Dedispersed",
         .x_label = "time from the burst (ms)",
         .y_label = "frequency (MHz)",
         .image = &image}};
    return figure_of(plots, bands > 1 ? 2 : 1, in_dm);
}

/* Pulsars */

GBytes *qn_pulsar_figure(const QnCube *cube, const char *title, const GArray *members)
{
    const QnObservation *observation = cube->observation;
    const size_t bins = cube->bins;
    const size_t columns = MIN(bins, 2 * (size_t)COLUMNS);
    g_autofree double *profile = g_new(double, bins);
    g_autofree double *parts = g_new0(double, cube->parts *columns);
    g_autoptr(GArray) in_phase = g_array_new(FALSE, FALSE, sizeof(QnPlotPoint));
    g_autoptr(GArray) in_dm = g_array_new(FALSE, FALSE, sizeof(QnPlotPoint));
    for (uint32_t part = 0; part < cube->parts; part++) {
        qn_cube_profile(cube, part, part + 1, 0, profile);
        for (size_t bin = 0; bin < bins; bin++)
            parts[part * columns + bin * columns / bins] += profile[bin];
        standardise(parts + part * columns, columns);
    }
    qn_cube_profile(cube, 0, cube->parts, 0, profile);
    for (size_t bin = 0; bin < bins; bin++)
        add_point(in_phase, ((double)bin + 0.5) / (double)bins, profile[bin]);
    uint32_t width = 0;
    const double dm = qn_trial_dm(observation, cube->trial);
    qn_cube_snr(cube, 0, &width);
    const double samples =
        cube->period_s / observation->head->sample_s * fmin((double)width / (double)bins, 0.1);
    for (int i = 0; cube->bands > 1 && i < DM_POINTS; i++) {
        const double tried = dm_at(observation, dm, samples, i);
        if (tried >= 0)
            add_point(in_dm, tried, qn_cube_snr(cube, tried - dm, &width));
    }
    add_detections(in_dm, observation, cube->bands > 1 ? NULL : members);
    const QnImage image = {
        parts,
        columns,
        cube->parts,
        {0, 1},
        {0, (double)qn_trial_samples(observation, cube->trial) * observation->head->sample_s}};
    QnSeries series;
    const QnPlot plots[] = {
        curve(title, "phase", "power (deviations)", &series, in_phase),
        {.title = "Sub-integrations", .x_label = "phase", .y_label = "time (s)", .image = &image}};
    return figure_of(plots, G_N_ELEMENTS(plots), in_dm);
}
