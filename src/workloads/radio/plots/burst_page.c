/* burst_page.c: the page of one burst. */
#include <math.h>

#include "base/units.h"
#include "workloads/radio/epoch.h"
#include "workloads/radio/plots/cutout.h"
#include "workloads/radio/plots/pages.h"

enum {
    SIDE_WIDTH = 90,
    FEWEST_ROWS = 16,
};

typedef struct {
    const QnFindings *bursts;
    const QnCandidate *burst;
    const QnCutout *cutout;
    QnPicture *picture;
    const char *time_label;
    double start, column; /* Column 0's start and a column's length, in the label's unit. */
} Drawing;

static void choose_unit(Drawing *drawing)
{
    static const char *const labels[] = {"time from the burst (s)", "time from the burst (ms)",
                                         "time from the burst (µs)"};
    const QnCutout *cutout = drawing->cutout;
    double sample = drawing->bursts->search->observation->head->sample_s;
    size_t unit = 0;
    for (; unit + 1 < G_N_ELEMENTS(labels) &&
           sample * (double)(cutout->shown.count * cutout->each) < 3;
         unit++)
        sample *= 1000;
    drawing->time_label = labels[unit];
    drawing->column = sample * (double)cutout->each;
    drawing->start =
        sample * ((double)(cutout->first - drawing->burst->start) - drawing->burst->width / 2.0);
}

static void times_of(const Drawing *drawing, QnSlice slice, double times[2])
{
    times[0] = drawing->start + drawing->column * (double)slice.first;
    times[1] = times[0] + drawing->column * (double)slice.count;
}

static void draw_pulse(const Drawing *drawing, QnRect frame, QnSlice slice, const char *title,
                       gboolean has_label)
{
    QnPlot plot = {.title = title,
                   .x_label = has_label ? drawing->time_label : NULL,
                   .y_label = "deviations",
                   .n_series = 1};
    times_of(drawing, slice, plot.x);
    times_of(drawing, drawing->cutout->boxcar, plot.stripe);
    g_autoptr(GArray) points =
        qn_curve_of_steps(drawing->cutout->pulse + slice.first, slice.count, plot.x, FALSE);
    const QnSeries series = qn_series_of(points, TRUE);
    plot.series = &series;
    qn_picture_plot(drawing->picture, frame, &plot);
}

/* Adds neighbouring bands up into rows, in deviations. */
static double *rows_of(const QnCutout *cutout, size_t rows)
{
    const size_t columns = cutout->columns;
    double *sums = g_new0(double, rows *columns);
    for (size_t i = 0; i < cutout->bands * columns; i++)
        sums[(2 * (i / columns) + 1) * rows / (2 * cutout->bands) * columns + i % columns] +=
            cutout->by_band[i];
    qn_rows_standardise(sums, rows, columns, cutout->near);
    return sums;
}

static void draw_waterfall(const Drawing *drawing, const QnPageColumn *column)
{
    const QnCutout *cutout = drawing->cutout;
    const QnSlice shown = cutout->shown;
    const size_t rows =
        MAX(qn_rows_for(drawing->burst->best.snr, cutout->bands), MIN(FEWEST_ROWS, cutout->bands));
    g_autofree double *whole = rows_of(cutout, rows);
    g_autofree double *values = g_new(double, rows *shown.count);
    g_autofree double *spectrum = g_new(double, rows);
    for (size_t row = 0; row < rows; row++) {
        const double *from = whole + row * cutout->columns;
        memcpy(values + row * shown.count, from + shown.first, shown.count * sizeof *values);
        spectrum[row] = qn_row_snr(from, cutout->columns, cutout->boxcar);
    }
    QnImage image = {.values = values, .columns = shown.count, .rows = rows};
    times_of(drawing, shown, image.x);
    qn_page_band(drawing->bursts->search->observation, image.y);
    qn_picture_plot(drawing->picture, column->lower,
                    &(QnPlot){.title = "Dedispersed",
                              .x_label = drawing->time_label,
                              .y_label = "frequency (MHz)",
                              .image = &image,
                              .shades = qn_image_shades(&image, "deviations")});
    qn_page_draw_side(drawing->picture, column->side, "Spectrum", spectrum, &image);
}

/* Whether the detection lies where the burst would at the detection's DM. */
static gboolean is_near(const QnSearch *search, const QnCandidate *burst,
                        const QnDetection *detection)
{
    const QnObservation *observation = search->observation;
    const QnCandidate own = qn_candidate_of(search, QN_BURSTS, detection);
    const double smear =
        (qn_trial_dm(observation, detection->trial) - qn_trial_dm(observation, burst->best.trial)) *
        qn_sweep(observation);
    const double apart = qn_burst_middle(&own) + smear / 2 - qn_burst_middle(burst);
    return 2 * fabs(apart) <= fabs(smear) + own.width + burst->width;
}

static void draw_dms(const Drawing *drawing, const QnPageColumn *column)
{
    const QnCutout *cutout = drawing->cutout;
    g_autoptr(GArray) found = qn_findings_by_dm(drawing->bursts, drawing->burst, is_near);
    qn_page_draw_dms(drawing->picture, column->upper, cutout->by_dm, found, cutout->dms,
                     qn_trial_dm(drawing->bursts->search->observation, drawing->burst->best.trial));
    QnImage image = {.values = cutout->plane,
                     .columns = cutout->shown.count,
                     .rows = cutout->rows,
                     .y = {cutout->dms[0], cutout->dms[1]}};
    times_of(drawing, cutout->shown, image.x);
    for (size_t i = 0; i < 2; i++)
        image.x[i] += cutout->lateness * drawing->column;
    qn_picture_plot(drawing->picture, column->lower,
                    &(QnPlot){.title = "DM against the time at mid-sweep",
                              .x_label = drawing->time_label,
                              .y_label = QN_DM_LABEL,
                              .image = &image,
                              .shades = qn_image_shades(&image, "S/N")});
}

static QnPage start_page(const QnFindings *bursts, guint rank)
{
    const QnCandidate *burst = &g_array_index(bursts->candidates, QnCandidate, rank);
    const QnObservation *observation = bursts->search->observation;
    const double sample_s = observation->head->sample_s;
    const double sample = qn_burst_middle(burst);
    const double dm = qn_trial_dm(observation, burst->best.trial);
    const double mjd = qn_epoch_mjd(observation, sample * sample_s);
    QnPage page =
        qn_page_new(observation, qn_trial_recording(observation, burst->best.trial),
                    "A burst at %.9g s, DM %.6g, S/N %.1f", sample * sample_s, dm, burst->best.snr);
    qn_page_fact(&page, "Rank", "%u, among %u", rank, bursts->candidates->len);
    qn_page_fact(&page, "Sample", "%.0f", sample);
    if (!isnan(mjd))
        qn_page_fact(&page, "MJD", "%.11f", mjd);
    qn_page_fact(&page, "Width", "%s, %u sample%s",
                 qn_format_duration(burst->width * sample_s).text, burst->width,
                 burst->width > 1 ? "s" : "");
    qn_page_fact(&page, "Sigma", "%.1f",
                 qn_boxcar_significance(&bursts->search->boxcars, burst->best.snr, burst->width));
    qn_page_fact(&page, "Members", "%u", burst->members);
    if (qn_sweep(observation) > 0)
        qn_page_fact(&page, "Sweep", "%s",
                     qn_format_duration(dm * qn_sweep(observation) * sample_s).text);
    return page;
}

GBytes *qn_burst_page(const QnFindings *bursts, guint rank, GError **error)
{
    const QnCandidate *burst = &g_array_index(bursts->candidates, QnCandidate, rank);
    g_autoptr(QnCutout) cutout = qn_cutout_new(bursts->search->observation, burst, error);
    if (!cutout)
        return NULL;
    Drawing drawing = {.bursts = bursts,
                       .burst = burst,
                       .cutout = cutout,
                       .picture = start_page(bursts, rank).picture};
    choose_unit(&drawing);
    const gboolean has_bands = cutout->bands > 1;
    const QnPageColumn left = qn_page_column(0, cutout->rows ? 2 : 1, has_bands ? SIDE_WIDTH : 0);
    if (has_bands) {
        draw_pulse(&drawing, left.upper, cutout->shown, "Pulse", FALSE);
        draw_waterfall(&drawing, &left);
    } else {
        draw_pulse(&drawing, qn_rect_above_label(left.upper), (QnSlice){0, cutout->columns},
                   "Surroundings", TRUE);
        draw_pulse(&drawing, left.lower, cutout->shown, "Pulse", TRUE);
    }
    const QnPageColumn right = qn_page_column(1, 2, 0);
    if (cutout->rows)
        draw_dms(&drawing, &right);
    return qn_picture_free_to_svg(drawing.picture);
}
