/* plot.h: charts of points with error bars, of curves and of images, as plain SVG. */
#pragma once

#include <glib.h>

typedef struct {
    double x, y;
    double error; /* If not finite, no bar is drawn. If y is not finite, no point is. */
} QnPlotPoint;

typedef struct {
    const char *label; /* For the legend, which a lone series does not have. */
    const QnPlotPoint *points;
    size_t count;
    gboolean joined; /* Draw a curve instead of the points. */
} QnSeries;

typedef struct {
    const double *values; /* In standard deviations, with the bottom row first. */
    size_t columns, rows;
    double x[2], y[2]; /* The image's edges. */
} QnImage;

typedef struct {
    const char *title;
    const char *x_label, *y_label;
    gboolean log_x;
    gboolean log_y; /* Heeded only if every y is positive. */
    const QnSeries *series;
    size_t n_series;
    const QnImage *image; /* Drawn instead of any series. May be NULL. */
} QnPlot;

GBytes *qn_plot_svg(const QnPlot *plot);
/* Several charts in one picture, two to a row. */
GBytes *qn_plots_svg(const QnPlot *plots, size_t count);
