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
    const double *values; /* The bottom row comes first. A NaN is drawn grey. */
    size_t columns, rows;
    double x[2], y[2]; /* The image's edges. */
} QnImage;

typedef struct {
    double x, y;
    double radius; /* In pixels. */
    double value;  /* Gives the colour. */
    gboolean is_hollow;
    char label[8];
} QnMark;

/* How values become colours. The scale is linear within `knee` of 0, and logarithmic beyond. */
typedef struct {
    const char *label; /* For the key; NULL for no key. */
    double low, high, knee;
} QnShades;

/* A range of x that lacks data. */
typedef struct {
    double x[2];
    gboolean is_partial; /* It is shaded yellow, and else grey. */
} QnGap;

typedef struct {
    const char *title;             /* May be NULL. */
    const char *x_label, *y_label; /* An axis whose label is NULL has no numbers either. */
    gboolean log_x;
    gboolean log_y; /* Heeded only if every y of the series is positive. */
    double knee_y;  /* If not 0, y is linear within this distance of 0, and logarithmic beyond. */
    gboolean shows_zero; /* The y axis reaches 0. */
    const QnSeries *series;
    size_t n_series;
    const QnImage *image;           /* Drawn instead of any series. May be NULL. */
    gboolean leaves_infinity_blank; /* In the image. */
    const QnMark *marks;            /* Earlier marks lie on top. */
    size_t n_marks;
    QnShades shades;   /* For the image or the marks. */
    QnSeries backdrop; /* Drawn in grey, beneath the rest. */
    double stripe[2];  /* A range of x to highlight, unless it is empty. */
    const QnGap *gaps;
    size_t n_gaps;
    double x[2], y[2]; /* The ends of the axes. An empty range stands for one that fits the data. */
} QnPlot;

GBytes *qn_plot_svg(const QnPlot *plot);
/* Several charts in one picture, two to a row. */
GBytes *qn_plots_svg(const QnPlot *plots, size_t count);

/* A picture with a layout of its own. Places are in pixels from the top left corner. */
typedef struct QnPicture QnPicture;

/* Every picture's file starts with this text. */
#define QN_PICTURE_START "<svg class=\"quern\" "

typedef struct {
    double left, top, right, bottom;
} QnRect;

typedef enum {
    QN_TEXT_PLAIN,
    QN_TEXT_FAINT,
    QN_TEXT_HEADING,
} QnTextStyle;

QnPicture *qn_picture_new(size_t width, size_t height);
/* The title and the key go above the frame, and the axes' labels below it and to its left. */
void qn_picture_plot(QnPicture *picture, QnRect frame, const QnPlot *plot);
void qn_picture_text(QnPicture *picture, double x, double y, QnTextStyle style, const char *text);
GBytes *qn_picture_free_to_svg(QnPicture *picture);
