#include "io/plot.h"

#include <math.h>

#include "io/display.h"
#include "io/png.h"

enum {
    WIDTH = 760, /* WIDTH and HEIGHT are the room of a chart that has the usual layout. */
    HEIGHT = 500,
    CROWDED = 80, /* A series with more points has them drawn smaller. */
    SHADES = 64,
    KEY_WIDTH = 130,
};

struct QnPicture {
    GString *svg;
};

/* Okabe and Ito's colours, which the colour-blind can tell apart. */
static const char *const COLOURS[] = {"#0072b2", "#d55e00", "#009e73", "#cc79a7", "#000000"};

/* Evenly spaced colours of van der Walt and Smith's viridis, whose lightness rises steadily. */
static const uint8_t RAMP[][3] = {{68, 1, 84},    {71, 45, 123},  {59, 82, 139},
                                  {44, 114, 142}, {33, 145, 140}, {40, 174, 128},
                                  {94, 201, 98},  {173, 220, 48}, {253, 231, 37}};
static const uint8_t ABSENT_GREY = 0xD0;

typedef struct {
    gboolean log, upright, numbered;
    double low, high; /* On a logarithmic axis, these are logarithms. */
    QnRect frame;
    double knee; /* If not 0, `low` and `high` are of asinh(value / knee). */
} Axis;

/* Axes */

static double along(const Axis *axis, double value)
{
    if (axis->knee > 0)
        return asinh(value / axis->knee);
    return !axis->log ? value : value > 0 ? log10(value) : -INFINITY;
}

static double pixel(const Axis *axis, double value)
{
    const double share = CLAMP((along(axis, value) - axis->low) / (axis->high - axis->low), 0, 1);
    const QnRect *frame = &axis->frame;
    return axis->upright ? frame->bottom - share * (frame->bottom - frame->top)
                         : frame->left + share * (frame->right - frame->left);
}

static gboolean shows(const Axis *axis, double value)
{
    return along(axis, value) >= axis->low && along(axis, value) <= axis->high;
}

static void cover(Axis *axis, double value)
{
    if (isfinite(along(axis, value))) {
        axis->low = fmin(axis->low, along(axis, value));
        axis->high = fmax(axis->high, along(axis, value));
    }
}

/* Gives the axis the `ends` that were asked for, or else margins around what it covers. */
static void set_ends(Axis *axis, const double ends[2])
{
    const double asked = along(axis, ends[1]) - along(axis, ends[0]);
    if (isfinite(asked) && asked > 0) {
        axis->low = along(axis, ends[0]);
        axis->high = along(axis, ends[1]);
        return;
    }
    if (axis->low > axis->high)
        axis->low = axis->high = 0;
    const double span = axis->high - axis->low;
    const double margin =
        span > 1e-9 * fabs(axis->high) ? span / 25 : fmax(fabs(axis->high) / 10, 1);
    axis->low -= margin;
    axis->high += margin;
}

static void cover_series(Axis *x, Axis *y, const QnSeries *series)
{
    for (size_t i = 0; i < series->count; i++) {
        const QnPlotPoint *point = &series->points[i];
        cover(x, point->x);
        cover(y, point->y);
        cover(y, point->y + point->error);
        /* On these axes a bar that passes 0 would take most of the room. */
        const double least = y->log        ? point->y / 3
                             : y->knee > 0 ? fmin(3 * point->y, 0) - y->knee
                                           : -INFINITY;
        cover(y, fmax(point->y - point->error, least));
    }
}

static void fit_axes(const QnPlot *plot, QnRect frame, Axis *x, Axis *y)
{
    *x = (Axis){plot->log_x, FALSE, plot->x_label != NULL, INFINITY, -INFINITY, frame, 0};
    *y = (Axis){plot->log_y, TRUE, plot->y_label != NULL, INFINITY, -INFINITY, frame, plot->knee_y};
    for (size_t k = 0; k < plot->n_series; k++) {
        const QnSeries *series = &plot->series[k];
        for (size_t i = 0; i < series->count; i++)
            y->log = y->log && !(series->points[i].y <= 0);
    }
    for (size_t k = 0; k < plot->n_series; k++)
        cover_series(x, y, &plot->series[k]);
    cover_series(x, y, &plot->backdrop);
    if (plot->shows_zero)
        cover(y, 0);
    for (size_t i = 0; i < plot->n_marks; i++) {
        cover(x, plot->marks[i].x);
        cover(y, plot->marks[i].y);
    }
    if (y->knee > 0 && y->high - y->low < 3) /* So narrow a range would have too few ticks. */
        *y = (Axis){FALSE, TRUE, y->numbered, y->knee * sinh(y->low), y->knee * sinh(y->high),
                    frame, 0};
    set_ends(x, plot->image ? plot->image->x : plot->x);
    set_ends(y, plot->image ? plot->image->y : plot->y);
}

static void draw_line(GString *svg, double x1, double y1, double x2, double y2, const char *colour)
{
    g_string_append_printf(svg, "<path d=\"M%.1f %.1fL%.1f %.1f\" stroke=\"%s\"/>\n", x1, y1, x2,
                           y2, colour);
}

static void draw_text(GString *svg, double x, double y, const char *attributes, const char *text)
{
    if (!text)
        return;
    g_autofree char *printable = qn_text_printable(text);
    g_autofree char *escaped = g_markup_escape_text(printable, -1);
    for (char *at = escaped; (at = strstr(at, "\xEF\xBF")); at++) {
        if (g_utf8_get_char(at) >= 0xFFFE) /* XML cannot hold these two characters. */
            g_unichar_to_utf8(0xFFFD, at);
    }
    g_string_append_printf(svg, "<text x=\"%.1f\" y=\"%.1f\" %s>%s</text>\n", x, y, attributes,
                           escaped);
}

/* A tick is a line across the frame. A labelled one sticks out, so that no image hides it. */
static void draw_tick(GString *svg, const Axis *axis, double value, gboolean labelled)
{
    if (!shows(axis, value))
        return;
    const QnRect *frame = &axis->frame;
    const double at = pixel(axis, value);
    const char *colour = value == 0 && axis->upright ? "#888" : labelled ? "#ddd" : "#f2f2f2";
    g_autofree char *label = labelled && axis->numbered ? g_strdup_printf("%.10g", value) : NULL;
    if (axis->upright) {
        draw_line(svg, frame->left, at, frame->right, at, colour);
        if (label)
            draw_line(svg, frame->left - 4, at, frame->left, at, "black");
        draw_text(svg, frame->left - 8, at + 5, "text-anchor=\"end\"", label);
    } else {
        draw_line(svg, at, frame->top, at, frame->bottom, colour);
        if (label)
            draw_line(svg, at, frame->bottom, at, frame->bottom + 4, "black");
        draw_text(svg, at, frame->bottom + 20, "text-anchor=\"middle\"", label);
    }
}

/* Ticks at 0, and at the knee times each power of ten, on both sides. */
static void draw_symmetric_ticks(GString *svg, const Axis *axis)
{
    const int decades = (int)fmin(fmax(fabs(axis->low), fabs(axis->high)) / G_LN10 + 1, 300);
    const double span = axis->high - axis->low;
    draw_tick(svg, axis, 0, TRUE);
    for (int power = 0; power < decades; power++) {
        for (int digit = 1; digit < (span < 14 ? 10 : 2); digit++) {
            const double value = axis->knee * digit * pow(10, power);
            const gboolean labelled = digit == 1 ? power > 0 || span < 20 : digit == 3 && span < 6;
            draw_tick(svg, axis, value, labelled);
            draw_tick(svg, axis, -value, labelled);
        }
    }
}

static void draw_ticks(GString *svg, const Axis *axis)
{
    if (axis->knee > 0) {
        draw_symmetric_ticks(svg, axis);
        return;
    }
    const double span = axis->high - axis->low;
    const double room = axis->upright ? (axis->frame.bottom - axis->frame.top) / 50
                                      : (axis->frame.right - axis->frame.left) / 80;
    const double fewest = CLAMP(room, 1.6, 4);
    if (axis->log && span > 0.8) {
        const int every = (int)ceil(span / (2.5 * fewest));
        for (int power = (int)floor(axis->low); power <= axis->high; power++) {
            for (int digit = 1; digit < (every == 1 ? 10 : 2); digit++)
                draw_tick(svg, axis, digit * pow(10, power),
                          digit == 1 ? power % every == 0
                                     : span < fewest / 1.6 && (digit == 2 || digit == 5));
        }
        return;
    }
    const double low = axis->log ? pow(10, axis->low) : axis->low;
    const double high = axis->log ? pow(10, axis->high) : axis->high;
    const double unit = pow(10, floor(log10((high - low) / fewest)));
    const double units = (high - low) / unit;
    const double step = unit * (units >= 5 * fewest ? 5 : units >= 2 * fewest ? 2 : 1);
    if (!isnormal(step))
        return;
    for (int64_t k = (int64_t)ceil(low / step); (double)k * step <= high; k++)
        draw_tick(svg, axis, (double)k * step, TRUE);
}

/* Points and curves */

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
                if (ends[end] < y->frame.bottom) /* A bar that runs off has no cap. */
                    draw_line(svg, at - radius, ends[end], at + radius, ends[end], colour);
            }
        }
        g_string_append_printf(svg, "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"%.1f\" fill=\"%s\"/>\n",
                               at, pixel(y, point->y), radius, colour);
    }
}

/* The curve breaks where a point is not finite. */
static void draw_curve(GString *svg, const QnSeries *series, const Axis *x, const Axis *y,
                       const char *colour)
{
    g_string_append_printf(
        svg,
        "<path fill=\"none\" stroke=\"%s\" stroke-width=\"1.5\" stroke-linejoin=\"round\" d=\"",
        colour);
    gboolean goes_on = FALSE;
    for (size_t i = 0; i < series->count; i++) {
        const QnPlotPoint *point = &series->points[i];
        const gboolean is_finite = isfinite(point->x) && isfinite(point->y);
        if (is_finite)
            g_string_append_printf(svg, "%c%.1f %.1f", goes_on ? 'L' : 'M', pixel(x, point->x),
                                   pixel(y, point->y));
        goes_on = is_finite;
    }
    g_string_append(svg, "\"/>\n");
}

/* A backdrop may have thousands of points, so they are the round ends of one path's strokes. */
static void draw_backdrop(GString *svg, const QnSeries *series, const Axis *x, const Axis *y)
{
    if (series->joined) {
        draw_curve(svg, series, x, y, "#ccc");
        return;
    }
    g_string_append_printf(
        svg, "<path stroke=\"#aaa\" stroke-width=\"%d\" stroke-linecap=\"round\" d=\"",
        series->count > CROWDED ? 3 : 6);
    for (size_t i = 0; i < series->count; i++) {
        const QnPlotPoint *point = &series->points[i];
        if (shows(x, point->x) && shows(y, point->y))
            g_string_append_printf(svg, "M%.0f %.0fh.1", pixel(x, point->x), pixel(y, point->y));
    }
    g_string_append(svg, "\"/>\n");
}

/* Colours */

static double stretched(const QnShades *shades, double value)
{
    return asinh(value / shades->knee);
}

static uint8_t shade_of(const QnShades *shades, double value)
{
    const double low = stretched(shades, shades->low);
    const double share = (stretched(shades, value) - low) / (stretched(shades, shades->high) - low);
    return (uint8_t)fmin(fmax(share * SHADES, 0), SHADES - 1);
}

static void colour_of(size_t shade, uint8_t rgb[3])
{
    const double place = ((double)shade + 0.5) / SHADES * (G_N_ELEMENTS(RAMP) - 1);
    const size_t below = (size_t)place;
    for (size_t k = 0; k < 3; k++)
        rgb[k] = (uint8_t)lround(RAMP[below][k] +
                                 (place - floor(place)) * (RAMP[below + 1][k] - RAMP[below][k]));
}

/* Fills the frame with cells of shades, of which SHADES is grey and SHADES + 1 white. The bitmap is
 * as fine as the picture, because many viewers would blur a coarser one. */
static void draw_cells(GString *svg, QnRect frame, const uint8_t *cells, size_t columns,
                       size_t rows)
{
    const uint32_t width =
        (uint32_t)(columns * (size_t)ceil((frame.right - frame.left) / (double)columns));
    const uint32_t height =
        (uint32_t)(rows * (size_t)ceil((frame.bottom - frame.top) / (double)rows));
    g_autofree uint8_t *pixels = g_malloc_n(height, width);
    for (size_t y = 0; y < height; y++) {
        for (size_t x = 0; x < width; x++)
            pixels[y * width + x] =
                cells[(rows - 1 - y * rows / height) * columns + x * columns / width];
    }
    uint8_t palette[SHADES + 2][3];
    for (size_t shade = 0; shade < SHADES; shade++)
        colour_of(shade, palette[shade]);
    memset(palette[SHADES], ABSENT_GREY, sizeof palette[SHADES]);
    memset(palette[SHADES + 1], 0xFF, sizeof palette[SHADES + 1]);
    g_autoptr(GBytes) png = qn_png_encode(pixels, width, height, *palette, SHADES + 2);
    g_autofree char *text = g_base64_encode(g_bytes_get_data(png, NULL), g_bytes_get_size(png));
    g_string_append_printf(svg,
                           "<image x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"%.1f\" "
                           "preserveAspectRatio=\"none\" style=\"image-rendering:pixelated\" "
                           "xlink:href=\"data:image/png;base64,%s\"/>\n",
                           frame.left, frame.top, frame.right - frame.left,
                           frame.bottom - frame.top, text);
}

static void draw_image(GString *svg, QnRect frame, const QnPlot *plot)
{
    const QnImage *image = plot->image;
    g_autofree uint8_t *cells = g_malloc_n(image->rows, image->columns);
    for (size_t i = 0; i < image->columns * image->rows; i++) {
        cells[i] = isnan(image->values[i]) ? SHADES : shade_of(&plot->shades, image->values[i]);
        if (plot->leaves_infinity_blank && isinf(image->values[i]))
            cells[i] = SHADES + 1;
    }
    draw_cells(svg, frame, cells, image->columns, image->rows);
}

static void draw_marks(GString *svg, const QnPlot *plot, const Axis *x, const Axis *y)
{
    g_string_append(svg, "<g stroke=\"#333\" stroke-width=\"0.5\" fill-opacity=\"0.85\">\n");
    for (size_t i = plot->n_marks; i-- > 0;) {
        const QnMark *mark = &plot->marks[i];
        uint8_t rgb[3];
        colour_of(shade_of(&plot->shades, mark->value), rgb);
        g_string_append_printf(
            svg, "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"%.1f\" %s=\"#%02x%02x%02x\"/>\n",
            pixel(x, mark->x), pixel(y, mark->y), mark->radius,
            mark->is_hollow ? "fill=\"none\" stroke-width=\"1.2\" stroke" : "fill", rgb[0], rgb[1],
            rgb[2]);
    }
    g_string_append(svg, "</g>\n");
    for (const QnMark *mark = plot->marks; mark < plot->marks + plot->n_marks; mark++) {
        if (*mark->label)
            draw_text(svg, pixel(x, mark->x), pixel(y, mark->y) - mark->radius - 3,
                      "text-anchor=\"middle\" font-size=\"12\" stroke=\"white\" "
                      "stroke-width=\"2.5\" paint-order=\"stroke\"",
                      mark->label);
    }
}

/* The key ends above the frame's right corner, and has the values of its ends and its middle. */
static void draw_key(GString *svg, QnRect frame, const QnShades *shades)
{
    const QnRect bar = {frame.right - 12 - KEY_WIDTH, frame.top - 16, frame.right - 12,
                        frame.top - 7};
    uint8_t cells[SHADES];
    for (size_t shade = 0; shade < SHADES; shade++)
        cells[shade] = (uint8_t)shade;
    draw_cells(svg, bar, cells, SHADES, 1);
    const double middle = (stretched(shades, shades->low) + stretched(shades, shades->high)) / 2;
    const double values[] = {shades->low, shades->knee * sinh(middle), shades->high};
    for (size_t i = 0; i < G_N_ELEMENTS(values); i++) {
        g_autofree char *text = g_strdup_printf(fabs(values[i]) < 10 ? "%.2g" : "%.0f", values[i]);
        draw_text(svg, bar.left + KEY_WIDTH / 2.0 * (double)i, bar.top - 3,
                  "text-anchor=\"middle\" font-size=\"11\"", text);
    }
    draw_text(svg, bar.left - 8, bar.bottom - 1, "text-anchor=\"end\" font-size=\"12\"",
              shades->label);
}

/* Pictures */

static double legend_width(const char *label)
{
    return label ? 20 + 8.0 * (double)g_utf8_strlen(label, -1) : 0;
}

static void draw_box(GString *svg, QnRect frame, const char *attributes)
{
    g_string_append_printf(svg, "<path d=\"M%.1f %.1fH%.1fV%.1fH%.1fZ\" %s/>\n", frame.left,
                           frame.top, frame.right, frame.bottom, frame.left, attributes);
}

static void draw_labels(GString *svg, QnRect frame, const QnPlot *plot)
{
    draw_text(svg, frame.left, frame.top - 9, "font-size=\"15\"", plot->title);
    draw_text(svg, (frame.left + frame.right) / 2, frame.bottom + 42, "text-anchor=\"middle\"",
              plot->x_label);
    draw_text(svg, -(frame.top + frame.bottom) / 2, frame.left - 66,
              "text-anchor=\"middle\" transform=\"rotate(-90)\"", plot->y_label);
    if (plot->shades.label)
        draw_key(svg, frame, &plot->shades);
}

void qn_picture_plot(QnPicture *picture, QnRect frame, const QnPlot *plot)
{
    GString *svg = picture->svg;
    Axis x;
    Axis y;
    fit_axes(plot, frame, &x, &y);
    if (plot->n_series > 0 || plot->image || plot->n_marks > 0 || plot->x[0] < plot->x[1]) {
        draw_ticks(svg, &x);
        draw_ticks(svg, &y);
    }
    if (plot->stripe[0] < plot->stripe[1])
        draw_box(svg,
                 (QnRect){pixel(&x, plot->stripe[0]), frame.top, pixel(&x, plot->stripe[1]),
                          frame.bottom},
                 "fill=\"#e69f00\" fill-opacity=\"0.2\" stroke=\"#f0bd5c\"");
    for (size_t i = 0; i < plot->n_gaps; i++) {
        const QnGap *gap = &plot->gaps[i];
        draw_box(svg, (QnRect){pixel(&x, gap->x[0]), frame.top, pixel(&x, gap->x[1]), frame.bottom},
                 gap->is_partial ? "fill=\"#f0e442\" fill-opacity=\"0.25\""
                                 : "fill=\"#888\" fill-opacity=\"0.35\"");
    }
    if (plot->image)
        draw_image(svg, frame, plot);
    if (plot->backdrop.count > 0)
        draw_backdrop(svg, &plot->backdrop, &x, &y);
    draw_box(svg, frame, "fill=\"none\" stroke=\"black\"");
    draw_labels(svg, frame, plot);
    double legend_end = frame.right;
    for (size_t i = 1; i < plot->n_series; i++)
        legend_end -= legend_width(plot->series[i].label);
    for (size_t i = 0; i < plot->n_series; i++) {
        legend_end += i > 0 ? legend_width(plot->series[i].label) : 0;
        const char *colour = COLOURS[i % G_N_ELEMENTS(COLOURS)];
        if (plot->series[i].joined)
            draw_curve(svg, &plot->series[i], &x, &y, colour);
        else
            draw_series(svg, &plot->series[i], &x, &y, colour,
                        (double)i - (double)(plot->n_series - 1) / 2);
        g_autofree char *attributes = g_strdup_printf("text-anchor=\"end\" fill=\"%s\"", colour);
        if (plot->n_series > 1)
            draw_text(svg, legend_end, frame.top - 9, attributes, plot->series[i].label);
    }
    if (plot->n_marks > 0)
        draw_marks(svg, plot, &x, &y);
}

void qn_picture_text(QnPicture *picture, double x, double y, QnTextStyle style, const char *text)
{
    static const char *const attributes[] = {
        [QN_TEXT_PLAIN] = "fill=\"black\"",
        [QN_TEXT_FAINT] = "fill=\"#666\"",
        [QN_TEXT_HEADING] = "font-size=\"22\" font-weight=\"bold\"",
    };
    draw_text(picture->svg, x, y, attributes[style], text);
}

QnPicture *qn_picture_new(size_t width, size_t height)
{
    QnPicture *picture = g_new(QnPicture, 1);
    picture->svg = g_string_new(QN_PICTURE_START);
    g_string_append_printf(picture->svg,
                           "xmlns=\"http://www.w3.org/2000/svg\" "
                           "xmlns:xlink=\"http://www.w3.org/1999/xlink\" width=\"%zu\" "
                           "height=\"%zu\" viewBox=\"0 0 %zu %zu\" font-family=\"sans-serif\" "
                           "font-size=\"14\">\n"
                           "<rect width=\"100%%\" height=\"100%%\" fill=\"white\"/>\n",
                           width, height, width, height);
    return picture;
}

GBytes *qn_picture_free_to_svg(QnPicture *picture)
{
    GString *svg = picture->svg;
    g_free(picture);
    return g_string_free_to_bytes(g_string_append(svg, "</svg>\n"));
}

GBytes *qn_plots_svg(const QnPlot *plots, size_t count)
{
    QnPicture *picture = qn_picture_new(WIDTH * MIN(count, 2), HEIGHT * ((count + 1) / 2));
    for (size_t i = 0; i < count; i++) {
        const size_t row = i / 2;
        const double left = WIDTH * (double)(i % 2);
        const double top = HEIGHT * (double)row;
        qn_picture_plot(picture,
                        (QnRect){left + 90, top + 48, left + WIDTH - 24, top + HEIGHT - 60},
                        &plots[i]);
    }
    return qn_picture_free_to_svg(picture);
}

GBytes *qn_plot_svg(const QnPlot *plot)
{
    return qn_plots_svg(plot, 1);
}
