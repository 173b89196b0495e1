#include "workloads/pairs/figure.h"

#include <math.h>

#include "base/order.h"
#include "io/plot.h"

enum {
    WIDTH = 1300,
    HEIGHT = 600,
    MAP_PIXELS = 440,
};

static const QnRect FRAMES[] = {{90, 80, 690, 80 + MAP_PIXELS}, {820, 80, 1260, 80 + MAP_PIXELS}};

typedef struct {
    const QnCounts *counts;
    const QnPairsEstimate *estimate;
    uint32_t n_bins; /* Without GalaXYZ's overflow. */
    gboolean log;    /* The bins are more nearly even on a logarithmic axis. */
    const char *unit;
    QnPicture *picture;
} Figure;

static double separation_of(const Figure *figure, uint32_t bin)
{
    const double *edges = figure->counts->edges + bin;
    const double mean = figure->counts->has_means ? qn_bin_separation(figure->counts, bin) : NAN;
    if (mean >= edges[0] && mean <= edges[1])
        return mean;
    return figure->log ? sqrt(edges[0] * edges[1]) : (edges[0] + edges[1]) / 2;
}

static uint64_t data_pairs(const QnCounts *counts, size_t bin)
{
    uint64_t pairs = 0;
    for (size_t column = 0; column < counts->n_sight; column++)
        pairs += counts->kinds[QN_DD].pairs[bin * counts->n_sight + column];
    return pairs;
}

/* A gap for each bin that has no value, and a faint one for each that has an empty cell or no DD.
 */
static GArray *gaps_of(const Figure *figure)
{
    const QnCounts *counts = figure->counts;
    GArray *gaps = g_array_new(FALSE, FALSE, sizeof(QnGap));
    for (size_t bin = 0; bin < figure->n_bins; bin++) {
        uint32_t empty = 0;
        for (size_t cell = bin * counts->n_sight; cell < (bin + 1) * counts->n_sight; cell++)
            empty += isnan(figure->estimate->xi[cell]) ? 1 : 0;
        const QnGap gap = {{counts->edges[bin], counts->edges[bin + 1]}, empty < counts->n_sight};
        if (empty > 0 || data_pairs(counts, bin) == 0)
            g_array_append_val(gaps, gap);
    }
    return gaps;
}

/* The value that `share` of the finite values lie below; 0 if there are none. */
static double quantile(const double *values, size_t count, double share)
{
    g_autoptr(GArray) finite = g_array_new(FALSE, FALSE, sizeof(double));
    for (size_t i = 0; i < count; i++) {
        if (isfinite(values[i]))
            g_array_append_vals(finite, values + i, 1);
    }
    g_array_sort(finite, qn_compare_doubles);
    return finite->len ? g_array_index(finite, double, (size_t)(share * (finite->len - 1))) : 0;
}

/* The scale of the noise, below which a logarithm would show nothing but noise. */
static double knee_of(const double *errors, size_t count, double share)
{
    const double noise = quantile(errors, count, share);
    return noise > 0 ? pow(10, ceil(log10(noise))) : 1;
}

/* Draws the values times their separation to the `power`. A bin with no DD gets no point. */
static void draw_values(const Figure *figure, QnRect frame, int power, const char *y_label)
{
    static const char *const x_names[] = {"θ", "r", "s", "rp"};
    static const char *const orders[QN_MAX_SERIES] = {"ℓ = 0", "ℓ = 1", "ℓ = 2", "ℓ = 3", "ℓ = 4"};
    const QnCounts *counts = figure->counts;
    const QnPairsEstimate *estimate = figure->estimate;
    g_autofree QnPlotPoint *points = g_new(QnPlotPoint, estimate->n_values);
    QnSeries series[QN_MAX_SERIES];
    for (uint32_t k = 0; k < MIN(estimate->n_series, G_N_ELEMENTS(series)); k++) {
        const size_t first = (size_t)k * counts->n_bins;
        series[k] = (QnSeries){orders[qn_multipole_order(counts, k)], points + first,
                               figure->n_bins, FALSE};
        for (uint32_t bin = 0; bin < figure->n_bins; bin++) {
            const double x = separation_of(figure, bin);
            const double scale = data_pairs(counts, bin) > 0 ? pow(x, power) : NAN;
            points[first + bin] = (QnPlotPoint){x, scale * estimate->values[first + bin],
                                                scale * estimate->errors[first + bin]};
        }
    }
    g_autoptr(GArray) gaps = gaps_of(figure);
    g_autofree char *x_label = g_strdup_printf("%s (%s)", x_names[counts->mode], figure->unit);
    qn_picture_plot(figure->picture, frame,
                    &(QnPlot){.x_label = x_label,
                              .y_label = y_label,
                              .log_x = figure->log,
                              .knee_y = power ? 0 : knee_of(estimate->errors, figure->n_bins, 0.1),
                              .shows_zero = power > 0,
                              .series = series,
                              .n_series = estimate->n_series,
                              .gaps = (const QnGap *)(const void *)gaps->data,
                              .n_gaps = gaps->len,
                              .x = {counts->edges[0], counts->edges[figure->n_bins]}});
}

/* The map */

/* The bin that has the value, or -1. */
static int64_t bin_of(const double *edges, uint32_t count, double value)
{
    if (!(value >= edges[0] && value <= edges[count]))
        return -1;
    uint32_t first = 0;
    for (; count > 1; count -= count / 2)
        first += edges[first + count / 2] <= value ? count / 2 : 0;
    return first;
}

/* Xi at a separation across and along the line of sight; infinite outside the bins. */
static double xi_at(const Figure *figure, double rp, double pi)
{
    const QnCounts *counts = figure->counts;
    const double radius = counts->mode == QN_PAIRS_SMU ? hypot(rp, pi) : fabs(rp);
    const double sight = counts->mode == QN_PAIRS_SMU ? pi / radius : pi;
    const int64_t bin = bin_of(counts->edges, counts->n_bins, radius);
    const int64_t column = bin_of(counts->sight_edges, counts->n_sight,
                                  qn_counts_is_signed(counts) ? sight : fabs(sight));
    return bin < 0 || column < 0 ? INFINITY : figure->estimate->xi[bin * counts->n_sight + column];
}

/* The map is mirrored into all four quadrants, but for logarithmic bins of rp. */
static void draw_map(const Figure *figure, QnRect frame)
{
    const QnCounts *counts = figure->counts;
    const gboolean of_mu = counts->mode == QN_PAIRS_SMU;
    const gboolean log = figure->log && !of_mu;
    const double wide = counts->edges[counts->n_bins];
    const double deep = of_mu ? wide : counts->sight_edges[counts->n_sight];
    g_autofree double *pixels = g_new(double, (size_t)MAP_PIXELS *MAP_PIXELS);
    const QnImage image = {
        pixels, MAP_PIXELS, MAP_PIXELS, {log ? counts->edges[0] : -wide, wide}, {-deep, deep}};
    for (size_t column = 0; column < MAP_PIXELS; column++) {
        const double share = ((double)column + 0.5) / MAP_PIXELS;
        const double rp = log ? image.x[0] * pow(wide / image.x[0], share) : wide * (2 * share - 1);
        for (size_t row = 0; row < MAP_PIXELS; row++)
            pixels[row * MAP_PIXELS + column] =
                xi_at(figure, rp, deep * ((2 * (double)row + 1) / MAP_PIXELS - 1));
    }
    const size_t cells = qn_counts_cells(counts);
    const double knee = knee_of(figure->estimate->xi_error, cells, 0.1);
    const double lowest = quantile(figure->estimate->xi, cells, 0.02);
    const QnShades shades = {"", CLAMP(lowest, -2 * knee, 0),
                             fmax(quantile(figure->estimate->xi, cells, 0.998), knee), knee};
    g_autofree char *x_label = g_strdup_printf("rp (%s)", figure->unit);
    g_autofree char *y_label = g_strdup_printf("π (%s)", figure->unit);
    qn_picture_plot(figure->picture, frame,
                    &(QnPlot){.title = of_mu ? "ξ(rp, π), from bins of s and μ" : "ξ(rp, π)",
                              .x_label = x_label,
                              .y_label = y_label,
                              .log_x = log,
                              .image = &image,
                              .leaves_infinity_blank = TRUE,
                              .shades = shades});
}

static void draw_captions(const Figure *figure)
{
    const QnCounts *counts = figure->counts;
    uint64_t pairs = 0;
    for (size_t bin = 0; bin < figure->n_bins; bin++)
        pairs += data_pairs(counts, bin);
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "%" G_GUINT64_FORMAT " pairs in DD. Error bars are 1σ: ", pairs);
    if (counts->n_patches > 0)
        g_string_append_printf(text, "jackknife over %u patches, with the “%s” rule across them.",
                               counts->n_patches, qn_cross_patch_rules[counts->cross_patch]);
    else
        g_string_append(text, "Poisson's, which leave out sample variance.");
    qn_picture_text(figure->picture, FRAMES[0].left, 28, QN_TEXT_PLAIN, text->str);
    g_autoptr(GArray) gaps = gaps_of(figure);
    if (gaps->len > 0)
        qn_picture_text(
            figure->picture, FRAMES[0].left, HEIGHT - 10, QN_TEXT_FAINT,
            qn_counts_has_sight(counts)
                ? "Grey: no RR. Yellow: no DD, or some cells without RR, which are left out."
                : "Grey: no RR. Yellow: no DD.");
}

GBytes *qn_pairs_figure(const QnCounts *counts, const QnPairsEstimate *estimate)
{
    static const char *const scaled[] = {"θ w(θ)", "r² ξ(r)", "s² ξℓ(s)", "rp wp(rp)"};
    static const int powers[] = {1, 2, 2, 1};
    const double *edges = counts->edges;
    const uint32_t n = counts->n_bins - (counts->galaxyz ? 1 : 0);
    const char *unit = qn_json_get_text(counts->settings, "bin_units");
    const Figure figure = {
        .counts = counts,
        .estimate = estimate,
        .n_bins = n,
        .log = edges[0] > 0 && edges[n] - edges[n - 1] > 2 * (edges[1] - edges[0]),
        .unit = unit && !g_str_equal(unit, QN_UNSTATED_UNIT) ? unit : "catalogue units",
        .picture = qn_picture_new(WIDTH, HEIGHT),
    };
    draw_values(&figure, FRAMES[0], powers[counts->mode], scaled[counts->mode]);
    if (qn_counts_has_sight(counts))
        draw_map(&figure, FRAMES[1]);
    else
        draw_values(&figure, FRAMES[1], 0, counts->mode == QN_PAIRS_THETA ? "w(θ)" : "ξ(r)");
    draw_captions(&figure);
    return qn_picture_free_to_svg(figure.picture);
}
