#include "io/plot.h"

#include <math.h>

#include "io/display.h"

enum {
    WIDTH = 760,
    HEIGHT = 500,
    LEFT = 90,
    RIGHT = WIDTH - 24,
    TOP = 48,
    BOTTOM = HEIGHT - 60,
    CROWDED = 80, /* A series with more points has them drawn smaller. */
};

/* Okabe and Ito's colours, which the colour-blind can tell apart. */
static const char *const COLOURS[] = {"#0072b2", "#d55e00", "#009e73", "#cc79a7"};

typedef struct {
    gboolean log, upright;
    double low, high; /* On a logarithmic axis, these are logarithms. */
} Axis;

static double along(const Axis *axis, double value)
{
    return !axis->log ? value : value > 0 ? log10(value) : -INFINITY;
}

static double pixel(const Axis *axis, double value)
{
    const double share = CLAMP((along(axis, value) - axis->low) / (axis->high - axis->low), 0, 1);
    return axis->upright ? BOTTOM - share * (BOTTOM - TOP) : LEFT + share * (RIGHT - LEFT);
}

static void cover(Axis *axis, double value)
{
    if (isfinite(along(axis, value))) {
        axis->low = fmin(axis->low, along(axis, value));
        axis->high = fmax(axis->high, along(axis, value));
    }
}

static void add_margins(Axis *axis)
{
    if (axis->low > axis->high)
        axis->low = axis->high = 0;
    const double span = axis->high - axis->low;
    const double margin =
        span > 1e-9 * fabs(axis->high) ? span / 25 : fmax(fabs(axis->high) / 10, 1);
    axis->low -= margin;
    axis->high += margin;
}

static void fit_axes(const QnPlot *plot, Axis *x, Axis *y)
{
    *x = (Axis){plot->log_x, FALSE, INFINITY, -INFINITY};
    *y = (Axis){plot->log_y, TRUE, INFINITY, -INFINITY};
    for (size_t k = 0; k < plot->n_series; k++) {
        const QnSeries *series = &plot->series[k];
        for (size_t i = 0; i < series->count; i++)
            y->log = y->log && !(series->points[i].y <= 0);
    }
    for (size_t k = 0; k < plot->n_series; k++) {
        const QnSeries *series = &plot->series[k];
        for (const QnPlotPoint *point = series->points; point < series->points + series->count;
             point++) {
            cover(x, point->x);
            cover(y, point->y);
            cover(y, point->y + point->error);
            cover(y,
                  y->log ? fmax(point->y - point->error, point->y / 3) : point->y - point->error);
        }
    }
    add_margins(x);
    add_margins(y);
    if (plot->image) {
        *x = (Axis){FALSE, FALSE, plot->image->x[0], plot->image->x[1]};
        *y = (Axis){FALSE, TRUE, plot->image->y[0], plot->image->y[1]};
    }
}

static void draw_line(GString *svg, double x1, double y1, double x2, double y2, const char *colour)
{
    g_string_append_printf(svg, "<path d=\"M%.1f %.1fL%.1f %.1f\" stroke=\"%s\"/>\n", x1, y1, x2,
                           y2, colour);
}

static void draw_text(GString *svg, double x, double y, const char *attributes, const char *text)
{
    g_autofree char *printable = qn_text_printable(text);
    g_autofree char *escaped = g_markup_escape_text(printable, -1);
    g_string_append_printf(svg, "<text x=\"%.1f\" y=\"%.1f\" %s>%s</text>\n", x, y, attributes,
                           escaped);
}

static void draw_tick(GString *svg, const Axis *axis, double value, gboolean labelled)
{
    if (along(axis, value) < axis->low || along(axis, value) > axis->high)
        return;
    const double at = pixel(axis, value);
    const char *colour = value == 0 && axis->upright ? "#888" : labelled ? "#ddd" : "#f2f2f2";
    g_autofree char *label = g_strdup_printf("%.10g", value);
    if (axis->upright)
        draw_line(svg, LEFT, at, RIGHT, at, colour);
    else
        draw_line(svg, at, TOP, at, BOTTOM, colour);
    if (labelled)
        draw_text(svg, axis->upright ? LEFT - 8 : at, axis->upright ? at + 5 : BOTTOM + 20,
                  axis->upright ? "text-anchor=\"end\"" : "text-anchor=\"middle\"", label);
}

static void draw_ticks(GString *svg, const Axis *axis)
{
    const double span = axis->high - axis->low;
    if (axis->log && span > 0.8) {
        const int every = (int)ceil(span / 10);
        for (int power = (int)floor(axis->low); power <= axis->high; power++) {
            for (int digit = 1; digit < (every == 1 ? 10 : 2); digit++)
                draw_tick(svg, axis, digit * pow(10, power),
                          digit == 1 ? power % every == 0
                                     : span < 2.5 && (digit == 2 || digit == 5));
        }
        return;
    }
    const double low = axis->log ? pow(10, axis->low) : axis->low;
    const double high = axis->log ? pow(10, axis->high) : axis->high;
    const double unit = pow(10, floor(log10((high - low) / 4)));
    const double units = (high - low) / unit;
    const double step = unit * (units >= 20 ? 5 : units >= 8 ? 2 : 1);
    if (!isnormal(step))
        return;
    for (int64_t k = (int64_t)ceil(low / step); (double)k * step <= high; k++)
        draw_tick(svg, axis, (double)k * step, TRUE);
}

/* The series is moved aside by `shift` times a point's radius, so that no bar hides another. */
static void draw_series(GString *svg, const QnSeries *series, const Axis *x, const Axis *y,
                        const char *colour, double shift)
{
    const double radius = series->count > CROWDED ? 1.5 : 3.5;
    for (const QnPlotPoint *point = series->points; point < series->points + series->count;
         point++) {
        if (!isfinite(point->y))
            continue;
        const double at = pixel(x, point->x) + shift * radius;
        if (isfinite(point->error)) {
            const double ends[] = {pixel(y, point->y - point->error),
                                   pixel(y, point->y + point->error)};
            draw_line(svg, at, ends[0], at, ends[1], colour);
            for (size_t end = 0; end < 2 && series->count <= CROWDED; end++) {
                if (ends[end] < BOTTOM) /* A bar that runs off the chart has no cap. */
                    draw_line(svg, at - radius, ends[end], at + radius, ends[end], colour);
            }
        }
        g_string_append_printf(svg, "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"%.1f\" fill=\"%s\"/>\n",
                               at, pixel(y, point->y), radius, colour);
    }
}

static void draw_curve(GString *svg, const QnSeries *series, const Axis *x, const Axis *y,
                       const char *colour)
{
    g_string_append_printf(svg, "<path fill=\"none\" stroke=\"%s\" stroke-width=\"1.5\" d=\"",
                           colour);
    for (size_t i = 0; i < series->count; i++)
        g_string_append_printf(svg, "%c%.1f %.1f", i ? 'L' : 'M', pixel(x, series->points[i].x),
                               pixel(y, series->points[i].y));
    g_string_append(svg, "\"/>\n");
}

/* The shades go from white at -1 standard deviation to black at 4. */
static void draw_image(GString *svg, const QnImage *image)
{
    g_string_append_printf(
        svg, "<g transform=\"translate(%d %d) scale(%.5f %.5f)\" shape-rendering=\"crispEdges\">\n",
        LEFT, BOTTOM, (RIGHT - LEFT) / (double)image->columns,
        (TOP - BOTTOM) / (double)image->rows);
    for (size_t i = 0; i < image->columns * image->rows; i++) {
        const int grey = (int)lround(15 * CLAMP((4 - image->values[i]) / 5, 0, 1));
        g_string_append_printf(svg, "<path d=\"M%zu %zuh1v1h-1\" fill=\"#%03x\"/>\n",
                               i % image->columns, i / image->columns, 0x111 * grey);
    }
    g_string_append(svg, "</g>\n");
}

static void draw_plot(GString *svg, const QnPlot *plot)
{
    Axis x;
    Axis y;
    fit_axes(plot, &x, &y);
    if (plot->n_series > 0 || plot->image) {
        draw_ticks(svg, &x);
        draw_ticks(svg, &y);
    }
    if (plot->image)
        draw_image(svg, plot->image);
    g_string_append_printf(svg, "<path d=\"M%d %dH%dV%dH%dZ\" fill=\"none\" stroke=\"black\"/>\n",
                           LEFT, TOP, RIGHT, BOTTOM, LEFT);
    draw_text(svg, LEFT, TOP - 16, "font-size=\"15\"", plot->title);
    draw_text(svg, (LEFT + RIGHT) / 2.0, HEIGHT - 14, "text-anchor=\"middle\"", plot->x_label);
    draw_text(svg, -(TOP + BOTTOM) / 2.0, 20, "text-anchor=\"middle\" transform=\"rotate(-90)\"",
              plot->y_label);
    for (size_t i = 0; i < plot->n_series; i++) {
        const char *colour = COLOURS[i % G_N_ELEMENTS(COLOURS)];
        if (plot->series[i].joined)
            draw_curve(svg, &plot->series[i], &x, &y, colour);
        else
            draw_series(svg, &plot->series[i], &x, &y, colour,
                        (double)i - (double)(plot->n_series - 1) / 2);
        g_autofree char *attributes = g_strdup_printf("text-anchor=\"end\" fill=\"%s\"", colour);
        if (plot->n_series > 1)
            draw_text(svg, RIGHT - 60.0 * (double)(plot->n_series - 1 - i), TOP - 16, attributes,
                      plot->series[i].label);
    }
}

GBytes *qn_plots_svg(const QnPlot *plots, size_t count)
{
    const size_t width = WIDTH * MIN(count, 2);
    const size_t height = HEIGHT * ((count + 1) / 2);
    GString *svg = g_string_new(NULL);
    g_string_printf(svg,
                    "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%zu\" height=\"%zu\" "
                    "viewBox=\"0 0 %zu %zu\" font-family=\"sans-serif\" font-size=\"14\">\n"
                    "<rect width=\"100%%\" height=\"100%%\" fill=\"white\"/>\n",
                    width, height, width, height);
    for (size_t i = 0; i < count; i++) {
        g_string_append_printf(svg, "<g transform=\"translate(%zu %zu)\">\n", i % 2 * WIDTH,
                               i / 2 * HEIGHT);
        draw_plot(svg, &plots[i]);
        g_string_append(svg, "</g>\n");
    }
    return g_string_free_to_bytes(g_string_append(svg, "</svg>\n"));
}

GBytes *qn_plot_svg(const QnPlot *plot)
{
    return qn_plots_svg(plot, 1);
}
