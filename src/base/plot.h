/* plot.h: a chart of points with error bars, as plain SVG. */
#pragma once

#include <glib.h>

typedef struct {
    double x, y;
    double error; /* A point with no finite y is left out, and so is such an error. */
} QnPlotPoint;

typedef struct {
    const char *label; /* For the legend, which a lone series does not have. */
    const QnPlotPoint *points;
    size_t count;
} QnSeries;

typedef struct {
    const char *title;
    const char *x_label, *y_label;
    gboolean log_x;
    gboolean log_y; /* Heeded only if every y is positive. */
    const QnSeries *series;
    size_t n_series;
} QnPlot;

GBytes *qn_plot_svg(const QnPlot *plot);
