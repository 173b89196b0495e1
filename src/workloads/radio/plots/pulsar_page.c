/* pulsar_page.c: the page of one folded pulsar. */
#include <math.h>

#include "base/units.h"
#include "workloads/radio/plots/pages.h"
#include "workloads/radio/plots/period_plane.h"

static const double SMEAR_WIDTHS = 4; /* By this smear the S/N has fallen to under a half. */
static const double SAME_TURNS = 0.2; /* Periods whose turns in the series differ less are one. */

enum {
    SIDE_WIDTH = 52,
    TURNS = 2,
    FEWEST_COLUMNS = 32,
    MOST_COLUMNS = 256,
    DM_STEPS = 100,
};

typedef struct {
    const QnCube *cube;
    const QnCube *joined; /* The cube as one sub-integration. */
    double *profile;
    double snr;
    uint32_t first, width; /* The best boxcar, in bins. */
    size_t columns;        /* A turn's columns in an image, into which the bins are gathered. */
    QnPicture *picture;
} Drawing;

/* The bin at which the boxcar's sum is greatest. */
static uint32_t place_boxcar(const double *profile, uint32_t bins, uint32_t width)
{
    uint32_t best = 0;
    double gain = 0; /* How far the sum at `bin` exceeds the best sum so far. */
    for (uint32_t bin = 1; bin < bins; bin++) {
        gain += profile[(bin - 1 + width) % bins] - profile[bin - 1];
        best = gain > 0 ? bin : best;
        gain = fmin(gain, 0);
    }
    return best;
}

/* A slice of `width` bins about the pulse's middle, in a turn of `columns`. */
static QnSlice around_pulse(const Drawing *drawing, double width, size_t columns)
{
    const double bins = drawing->cube->bins;
    const double count = fmax(round(width * (double)columns / bins), 1);
    const double middle = (drawing->first + drawing->width / 2.0) * (double)columns / bins;
    return (QnSlice){(size_t)round(middle - count / 2 + (double)columns) % columns, (size_t)count};
}

/* The columns that do not count as noise. */
static QnSlice near_pulse(const Drawing *drawing, size_t columns)
{
    return around_pulse(drawing, fmin(3.0 * drawing->width, 0.6 * drawing->cube->bins), columns);
}

/* Repeats each row for every turn. */
static double *in_turns(const double *values, size_t rows, size_t columns)
{
    double *turns = g_new(double, rows *TURNS *columns);
    for (size_t i = 0; i < rows * TURNS; i++)
        memcpy(turns + i * columns, values + i / TURNS * columns, columns * sizeof *turns);
    return turns;
}

static GArray *profile_points(const double *profile, size_t columns)
{
    g_autofree double *turns = in_turns(profile, 1, columns);
    return qn_curve_of_steps(turns, TURNS * columns, (double[]){0, TURNS}, FALSE);
}

/* A faint pulse is drawn in the images' columns, over the grey of its bins. */
static void draw_profile(const Drawing *drawing, QnRect frame)
{
    const size_t bins = drawing->cube->bins;
    const size_t columns = drawing->columns;
    const double level = qn_row_noise(drawing->profile, bins, near_pulse(drawing, bins)).level;
    g_autofree double *fine = g_new(double, bins);
    g_autofree double *coarse = g_new0(double, columns);
    g_autofree double *counts = g_new0(double, columns);
    for (size_t bin = 0; bin < bins; bin++) {
        const size_t column = qn_cube_column(drawing->cube, bin, columns);
        fine[bin] = drawing->profile[bin] - level;
        coarse[column] += (fine[bin] - coarse[column]) / ++counts[column];
    }
    g_autoptr(GArray) of_bins = profile_points(fine, bins);
    g_autoptr(GArray) of_columns = profile_points(coarse, columns);
    const QnSeries series = qn_series_of(of_columns, TRUE);
    qn_picture_plot(
        drawing->picture, frame,
        &(QnPlot){.title = "Profile",
                  .y_label = "deviations of a bin",
                  .series = &series,
                  .n_series = 1,
                  .backdrop = columns < bins ? qn_series_of(of_bins, TRUE) : (QnSeries){0},
                  .x = {0, TURNS}});
}

/* Rows of sub-integrations from the first on, or of bands from the lowest up, in deviations. */
static double *rows_of(const Drawing *drawing, gboolean by_time, size_t rows)
{
    const QnCube *cube = by_time ? drawing->cube : drawing->joined;
    const size_t count = by_time ? cube->parts : cube->bands;
    double *values = g_new(double, rows * drawing->columns);
    for (size_t row = 0; row < rows; row++) {
        const uint32_t first = (uint32_t)(row * count / rows);
        const uint32_t end = (uint32_t)((row + 1) * count / rows);
        const QnCubeBox box = by_time ? (QnCubeBox){first, end, 0, cube->bands}
                                      : (QnCubeBox){0, 1, cube->bands - end, cube->bands - first};
        qn_cube_means(cube, box, drawing->columns, values + row * drawing->columns);
    }
    qn_rows_standardise(values, rows, drawing->columns, near_pulse(drawing, drawing->columns));
    return values;
}

/* Turns each row's S/N into the S/N of all rows up to it. The rows' noise leaves out the pulse and
 * the fold's noise does not, so the curve is scaled to end at the fold's S/N, `whole`. */
static void accumulate(double *snrs, size_t rows, double whole)
{
    g_autofree double *own = g_memdup2(snrs, rows * sizeof *snrs);
    const double last = qn_row_snr(own, rows, (QnSlice){0, rows});
    for (size_t row = 0; row < rows; row++)
        snrs[row] = qn_row_snr(own, rows, (QnSlice){0, row + 1}) * (last > 1 ? whole / last : 1);
}

static void draw_phases(const Drawing *drawing, const QnPageColumn *column, gboolean by_time)
{
    const QnCube *cube = drawing->cube;
    const QnObservation *observation = cube->observation;
    const size_t columns = drawing->columns;
    const size_t rows = qn_rows_for(drawing->snr, by_time ? cube->parts : cube->bands);
    g_autofree double *values = rows_of(drawing, by_time, rows);
    g_autofree double *turns = in_turns(values, rows, columns);
    g_autofree double *snrs = g_new(double, rows);
    for (size_t row = 0; row < rows; row++)
        snrs[row] = qn_row_snr(values + row * columns, columns,
                               around_pulse(drawing, drawing->width, columns));
    const double length_s = qn_cube_length_s(cube);
    QnImage image = {turns, TURNS * columns, rows, {0, TURNS}, {0, length_s}};
    if (by_time)
        accumulate(snrs, rows, drawing->snr);
    else
        qn_page_band(observation, image.y);
    qn_picture_plot(drawing->picture, column->lower,
                    &(QnPlot){.title = by_time ? "Sub-integrations" : "Sub-bands",
                              .x_label = "phase",
                              .y_label = by_time ? "time (s)" : "frequency (MHz)",
                              .image = &image,
                              .shades = qn_image_shades(&image, "σ")});
    qn_page_draw_side(drawing->picture, column->side, by_time ? "Build-up" : "Spectrum", snrs,
                      &image);
}

/* The S/N from turning the bands, over the DMs that smear the pulse by a few widths, or by a turn.
 * The range takes in DM 0, where interference is, unless that would squeeze the peak. */
static GArray *turn_bands(const Drawing *drawing, double dms[2])
{
    const QnCube *cube = drawing->joined;
    const QnObservation *observation = cube->observation;
    const double dm = cube->dm;
    const double reach = fmin(SMEAR_WIDTHS * drawing->width / cube->bins, 1) / cube->rotation.freq /
                         (qn_sweep(observation) * observation->head->sample_s);
    dms[0] = dm > 2 * reach ? dm - reach : 0;
    dms[1] = dm + reach;
    const double step = (dms[1] - dms[0]) / DM_STEPS;
    const double below = floor((dm - dms[0]) / step);
    GArray *points = qn_curve_new();
    for (int i = 0; i <= DM_STEPS; i++) {
        uint32_t width = 0;
        qn_curve_add(points, dm + (i - below) * step,
                     qn_cube_snr(cube, (i - below) * step, &width));
    }
    return points;
}

static gboolean is_near(const QnSearch *search, const QnCandidate *pulsar,
                        const QnDetection *detection)
{
    const double period_s = qn_candidate_of(search, QN_PERIODS, detection).period_s;
    return fabs(1 / period_s - 1 / pulsar->period_s) * qn_search_duration_s(search) <=
           SAME_TURNS + (double)pulsar->width / pulsar->bins;
}

static QnPicture *start_page(const Drawing *drawing, const QnCube *best, const QnFindings *periods,
                             guint rank)
{
    const QnCube *cube = drawing->cube;
    const QnObservation *observation = cube->observation;
    const QnCandidate *found =
        periods ? &g_array_index(periods->candidates, QnCandidate, rank) : NULL;
    const double duty = (double)drawing->width / cube->bins;
    QnPage page = qn_page_new(observation, qn_trial_recording(observation, cube->trial),
                              "A period of %.9g s, DM %.6g, S/N %.1f", 1 / cube->rotation.freq,
                              cube->dm, drawing->snr);
    qn_page_fact(&page, "Frequency",
                 cube->rotation.model ? "%.10g Hz, by a par file" : "%.10g Hz at the start",
                 cube->rotation.freq);
    if (!cube->rotation.model)
        qn_page_fact(&page, "Pdot", "%.4g", qn_rotation_pdot(&cube->rotation));
    qn_page_fact(&page, "Width", "%s, %.3g %% of a turn",
                 qn_format_duration(duty / cube->rotation.freq).text, 100 * duty);
    qn_page_fact(&page, "Turns", "%.1f, in %u bins", qn_cube_length_s(cube) * cube->rotation.freq,
                 cube->bins);
    if (best) {
        qn_page_fact(&page, "Best period", "%.10g s", 1 / best->rotation.freq);
        qn_page_fact(&page, "Best pdot", "%.4g", qn_rotation_pdot(&best->rotation));
        qn_page_fact(&page, "Best DM", "%.6g", best->dm);
        qn_page_fact(&page, "Best S/N", "%.1f", qn_cube_snr(best, 0, &(uint32_t){0}));
    } else if (found) {
        qn_page_fact(&page, "Rank", "%u, among %u", rank, periods->candidates->len);
        if (found->harmonics)
            qn_page_fact(&page, "Search", "sigma %.1f, %u harmonic%s", qn_candidate_sigma(found),
                         found->harmonics, found->harmonics > 1 ? "s" : "");
        else if (found->members)
            qn_page_fact(&page, "Search", "S/N %.1f", found->best.snr);
        qn_page_fact(&page, "Found at", "DM %.6g", qn_trial_dm(observation, found->best.trial));
        if (found->members)
            qn_page_fact(&page, "Detections", "%u", found->members);
    }
    return page.picture;
}

/* The pulse has two columns, or more if it is bright enough to be seen in them. */
static size_t columns_for(const Drawing *drawing)
{
    const uint32_t bins = drawing->cube->bins;
    const double in_pulse = fmax(drawing->snr * drawing->snr / 256, 2);
    const double wanted = CLAMP(in_pulse * bins / drawing->width, FEWEST_COLUMNS, MOST_COLUMNS);
    return (size_t)(bins / fmax(round(bins / wanted), 1));
}

GBytes *qn_pulsar_page(const QnCube *cube, const QnCube *best, const QnFindings *periods,
                       guint rank)
{
    g_autoptr(QnCube) joined = qn_cube_join_parts(cube);
    g_autofree double *profile = g_new(double, cube->bins);
    Drawing drawing = {.cube = cube, .joined = joined, .profile = profile};
    qn_cube_profile(cube, 0, profile);
    drawing.snr = qn_cube_snr(cube, 0, &drawing.width);
    drawing.first = place_boxcar(profile, cube->bins, drawing.width);
    drawing.columns = columns_for(&drawing);
    drawing.picture = start_page(&drawing, best, periods, rank);

    const gboolean has_bands = cube->bands > 1 && qn_sweep(cube->observation) > 0;
    double dms[2] = {0};
    g_autoptr(GArray) curve = has_bands ? turn_bands(&drawing, dms) : NULL;
    g_autoptr(GArray) found =
        periods ? qn_findings_by_dm(periods, &g_array_index(periods->candidates, QnCandidate, rank),
                                    is_near)
                : qn_curve_new();
    const gboolean has_dms = has_bands || found->len > 1;
    const unsigned columns = 1U + (has_dms ? 1 : 0) + (cube->parts > 1 ? 1 : 0);
    const QnPageColumn left = qn_page_column(0, columns, SIDE_WIDTH);
    const QnPageColumn right = qn_page_column(1, columns, has_bands ? SIDE_WIDTH : 0);
    const QnPageColumn last = qn_page_column(columns - 1, columns, 0);
    const double dm = cube->dm;
    if (cube->parts > 1)
        qn_draw_period_plane(drawing.picture, &last, cube);
    draw_profile(&drawing, left.upper);
    draw_phases(&drawing, &left, TRUE);
    if (has_bands) {
        qn_page_draw_dms(drawing.picture, qn_page_column(1, columns, 0).upper, curve, found, dms,
                         dm);
        draw_phases(&drawing, &right, FALSE);
    } else if (has_dms) {
        qn_page_draw_dms(drawing.picture, right.whole, found, found, dms, dm);
    }
    return qn_picture_free_to_svg(drawing.picture);
}
