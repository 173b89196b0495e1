#include "workloads/gamma/grid.h"

#include <erfa.h>
#include <erfam.h>
#include <math.h>

#include "base/error.h"
#include "base/units.h"

enum {
    SHORTEST = 1 << 12,
    LONGEST = 1 << 23,
    POINTS_A_PAIR = 16, /* Then the FFT takes longer than the pairs do. */
    LEAST_CELL_BINS = 256,
    MOST_PAIRS = 1 << 28,
    AFFORDED_PAIRS = 1 << 25, /* What the window is shortened to, unless the user gives one. */
    MOST_CELLS = 1 << 14,
    LAG_CLASSES = 1 << 16,
    LAUNCH_PAIRS = 1 << 21, /* About the most in one launch. */
    MOST_SKY_POINTS = 1 << 24,
    STRIPS = 1024, /* Strips of latitude, over which the spacing is integrated. */
};

static const double MOST_ROWS = 1e15;
static const double LEAST_RADIUS = 1e-12;
/* A window does not slide if the photons' steady rate could then move S by this much. */
static const double MOST_LEAK = 0.3;
/* The scan takes the second derivative's phase at the centre of the sky, and without the orbit. */
static const double MOST_F2DOT_ERROR_TURNS = 0.005;

/* The sky. The observer moves mostly in the ecliptic, so what counts is a direction's projection on
 * that plane. The points lie in rows of one latitude, which are far apart near the ecliptic. */

/* A circle, and how densely it is to be covered. */
typedef struct {
    double to_ecliptic[3][3];
    double longitude, latitude, radius;
    double in_plane, across; /* Rows for each unit that the projections change by. */
} Circle;

typedef struct {
    const Circle *circle;
    const QnPhoton *list;
    double freq;
} Measuring;

/* The phase's derivatives by the direction's three components in the ecliptic's frame. */
static void direction_slopes(const void *user, size_t photon, double *slopes)
{
    const Measuring *measuring = user;
    for (int i = 0; i < 3; i++)
        slopes[i] = measuring->freq * qn_dot(measuring->circle->to_ecliptic[i],
                                             measuring->list[photon].observer.place);
}

static double half_width(const Circle *circle, double latitude)
{
    const double room =
        pow(sin(circle->radius / 2), 2) - pow(sin((latitude - circle->latitude) / 2), 2);
    const double share = fmax(room, 0) / (cos(latitude) * cos(circle->latitude));
    return share < 1 ? 2 * asin(sqrt(share)) : G_PI;
}

/* Adds a row's points and returns their count. If `points` is NULL, it only counts. */
static uint64_t add_row(Circle *circle, double low, double middle, double high, GArray *points)
{
    const double widest_at = asin(CLAMP(sin(circle->latitude) / cos(circle->radius), -1, 1));
    const double half = half_width(circle, CLAMP(widest_at, low, high));
    const QnAxis row =
        qn_axis_over((QnRange){circle->longitude - half, circle->longitude + half, 0},
                     1 / (circle->in_plane * cos(CLAMP(0, low, high))));
    for (uint64_t i = 0; points && i < row.count; i++) {
        double ecliptic[3];
        double equatorial[3];
        QnSkyPoint point;
        eraS2c(qn_axis_at(&row, i), middle, ecliptic);
        eraTrxp(circle->to_ecliptic, ecliptic, equatorial);
        eraC2s(equatorial, &point.ra, &point.dec);
        point.ra = eraAnp(point.ra);
        g_array_append_val(points, point);
    }
    return row.count;
}

/* As add_row, for all rows. The count stops soon after MOST_SKY_POINTS. */
static uint64_t add_rows(Circle *circle, GArray *points)
{
    const double low = fmax(circle->latitude - circle->radius, -G_PI / 2);
    const double strip = (fmin(circle->latitude + circle->radius, G_PI / 2) - low) / STRIPS;
    double rows_below[STRIPS + 1] = {0};
    for (int i = 0; i < STRIPS; i++) {
        const double latitude = low + (i + 0.5) * strip;
        rows_below[i + 1] = rows_below[i] + strip * (1e-6 + hypot(circle->in_plane * sin(latitude),
                                                                  circle->across * cos(latitude)));
    }
    const uint64_t halves = 2 * (uint64_t)ceil(rows_below[STRIPS]);
    double edges[3] = {0, 0, low};
    int at = 0;
    uint64_t count = 0;
    for (uint64_t half = 1; half <= halves && count <= MOST_SKY_POINTS; half++) {
        const double wanted = rows_below[STRIPS] * (double)half / (double)halves;
        while (at < STRIPS - 1 && rows_below[at + 1] < wanted)
            at++;
        edges[0] = edges[1];
        edges[1] = edges[2];
        edges[2] =
            low + strip * (at + (wanted - rows_below[at]) / (rows_below[at + 1] - rows_below[at]));
        if (half % 2 == 0)
            count += add_row(circle, edges[0], edges[1], edges[2], points);
    }
    return count;
}

/* Counts the circle's points. Along either of the ecliptic's coordinates, a signal loses at most
 * the box's mismatch at the nearest point. */
static uint64_t lay_circle(Circle *circle, const QnPhotonPairs *pairs, const QnGammaBox *box)
{
    *circle = (Circle){.radius = box->radius};
    eraEcm06(ERFA_DJ00, 0, circle->to_ecliptic);
    eraEqec06(ERFA_DJ00, 0, box->centre.ra, box->centre.dec, &circle->longitude, &circle->latitude);
    double metric[9];
    qn_pairs_metric(pairs, 1, direction_slopes,
                    &(Measuring){circle, pairs->photons->list, box->freq.high}, 3, metric);
    const double in_plane =
        (metric[0] + metric[4]) / 2 + hypot((metric[0] - metric[4]) / 2, metric[1]);
    circle->in_plane = sqrt(in_plane / box->mismatch) / 2;
    circle->across = sqrt(metric[8] / box->mismatch) / 2;
    return add_rows(circle, NULL);
}

/* The grid */

/* A point of the FFT gives two frequencies. The outer quarter is left to the spreading's skirts. */
static uint64_t bins_of(uint64_t length)
{
    return length * 3 / 2;
}

static uint32_t choose_length(uint64_t pairs, uint64_t frequencies, uint64_t cell_bins)
{
    uint64_t length = SHORTEST;
    while (length < LONGEST &&
           (length < pairs / 4 || bins_of(length) < 8 * cell_bins ||
            (length < POINTS_A_PAIR * pairs && bins_of(length) < frequencies + cell_bins)))
        length *= 2;
    return (uint32_t)length;
}

static gboolean cut_into_bands(QnGammaGrid *grid, uint64_t sky_points, uint32_t length,
                               GError **error)
{
    const uint64_t frequencies = grid->freq.count;
    const uint64_t cell_bins = qn_round_up((frequencies - 1) / MOST_CELLS + 1, LEAST_CELL_BINS);
    if (cell_bins > bins_of(LONGEST))
        return qn_fail(error, QN_ERROR_INPUT,
                       "--freq: %.3g frequencies are too many for one job; cut the range up",
                       (double)frequencies);
    grid->length = length ? length : choose_length(grid->pairs->count, frequencies, cell_bins);
    grid->cell_bins = (uint32_t)cell_bins;
    grid->cells = (uint32_t)((frequencies - 1) / cell_bins + 1);
    grid->bands = (grid->cells - 1) / (bins_of(grid->length) / cell_bins) + 1;
    grid->bins = (uint32_t)(((grid->cells - 1) / grid->bands + 1) * cell_bins);
    const double rows = (double)grid->f1dot.count * (double)sky_points * (double)grid->a1.count *
                        (double)grid->tasc.count * (double)grid->orbit_hz.count *
                        (double)grid->f2dot.count;
    if (rows * (double)grid->bands > MOST_ROWS)
        return qn_fail(
            error, QN_ERROR_INPUT,
            "the box has %.3g templates in %.3g rows, and the limit is %g rows; narrow it",
            rows * (double)frequencies, rows * (double)grid->bands, MOST_ROWS);
    grid->rows_in_band = (uint64_t)rows;
    grid->rows_in_f2dot = grid->rows_in_band / grid->f2dot.count;
    return TRUE;
}

/* How far a template may move the lag of a pair. */
static double most_moved_s(const QnGammaBox *box)
{
    return 2 * box->a1.high + 2 * box->radius * (QN_GAMMA_OBSERVER_SPEED * box->window_s + 1);
}

/* A template moves each lag a little, so the pairs on one point come from two neighbouring classes
 * of lag at most, and from as many ranges of lag as the FFT folds together. */
static double heaviest_lag(const QnGammaGrid *grid, const QnGammaBox *box, int kind)
{
    const QnPhotonPairs *pairs = grid->pairs;
    const QnPairsOfKind some = qn_pairs_of_kind(pairs, kind);
    const double class_s =
        fmax(2 * most_moved_s(box) + QN_GAMMA_TAPS / (2 * grid->freq.step * grid->length),
             box->window_s / 2 / (LAG_CLASSES - 1));
    g_autofree double *sums = g_new0(double, LAG_CLASSES);
    double heaviest = 0;
    for (size_t j = some.first; j < some.end; j++) {
        const double weight = qn_pairs_point(pairs, j)->weight;
        for (size_t k = some.partners[j].first; k < some.partners[j].end; k++) {
            const double class = fabs(pairs->times_s[k] - pairs->times_s[j]) / class_s;
            double *sum = &sums[(size_t)MIN(class, LAG_CLASSES - 1)];
            *sum += fabs(weight * qn_pairs_point(pairs, k)->weight);
            heaviest = MAX(heaviest, *sum);
        }
    }
    return 4 * heaviest * (ceil(2 * grid->freq.step * box->window_s) + 1);
}

void qn_gamma_box_ranges(const QnGammaBox *box, double epoch_mjd, QnRange ranges[QN_FITTED])
{
    const double half_ra = fmin(box->radius / cos(box->centre.dec), G_PI);
    memset(ranges, 0, QN_FITTED * sizeof *ranges);
    ranges[QN_FREQ] = box->freq;
    ranges[QN_F1DOT] = box->f1dot;
    ranges[QN_F2DOT] = box->f2dot;
    ranges[QN_RA] = (QnRange){box->centre.ra - half_ra, box->centre.ra + half_ra, 0};
    ranges[QN_DEC] = (QnRange){box->centre.dec - box->radius, box->centre.dec + box->radius, 0};
    if (box->a1.high == 0)
        return;
    ranges[QN_A1] = box->a1;
    ranges[QN_TASC] = (QnRange){(box->tasc_mjd.low - epoch_mjd) * QN_DAY_S,
                                (box->tasc_mjd.high - epoch_mjd) * QN_DAY_S, 0};
    ranges[QN_ORBIT_HZ] =
        (QnRange){1 / (box->pb_days.high * QN_DAY_S), 1 / (box->pb_days.low * QN_DAY_S), 0};
}

static void lay_axes(QnGammaGrid *grid, const QnGammaBox *box)
{
    QnRange ranges[QN_FITTED];
    qn_gamma_box_ranges(box, grid->pairs->photons->epoch_mjd, ranges);
    QnModel keenest = grid->centre; /* Where the spacing must be finest. */
    keenest.of[QN_FREQ] = box->freq.high;
    keenest.of[QN_A1] = box->a1.high;
    keenest.of[QN_TASC] = (ranges[QN_TASC].low + ranges[QN_TASC].high) / 2;
    keenest.of[QN_ORBIT_HZ] = ranges[QN_ORBIT_HZ].high;
    double metric[QN_FITTED * QN_FITTED];
    double steps[QN_FITTED];
    qn_model_metric(&keenest, grid->pairs, 1, metric);
    for (size_t i = 0; i < QN_FITTED; i++)
        steps[i] = 2 * sqrt(box->mismatch / fmax(metric[i * (QN_FITTED + 1)], 1e-100));
    steps[QN_FREQ] = fmin(steps[QN_FREQ], 0.25); /* The kernels take it as a fraction. */
    grid->freq = qn_axis_over(box->freq, steps[QN_FREQ]);
    grid->freq.step = grid->freq.count > 1 ? grid->freq.step : steps[QN_FREQ];
    grid->f1dot = qn_axis_over(box->f1dot, steps[QN_F1DOT]);
    grid->f2dot = qn_axis_over(box->f2dot, steps[QN_F2DOT]);
    grid->a1 = qn_axis_over(box->a1, steps[QN_A1]);
    grid->tasc = qn_axis_over(ranges[QN_TASC], steps[QN_TASC]);
    grid->orbit_hz = qn_axis_over(ranges[QN_ORBIT_HZ], steps[QN_ORBIT_HZ]);
}

static QnModel centre_of(const QnGammaBox *box)
{
    return (QnModel){.of = {[QN_RA] = box->centre.ra, [QN_DEC] = box->centre.dec}};
}

/* The window slides, unless the steady rate would leak through its end or through the gaps. */
static QnPhotonPairs *pairs_for(const QnExposure *exposure, const QnGammaBox *box, double window_s)
{
    const QnModel centre = centre_of(box);
    const double freq = box->freq.low;
    g_autoptr(QnPhotonPairs) sliding = qn_photon_pairs_new(exposure, &centre, window_s, FALSE);
    const gboolean end_leaks = sliding->greatest / (G_PI * window_s * freq) > MOST_LEAK;
    if (!exposure->intervals || (!end_leaks && freq > exposure->leak_hz))
        return g_steal_pointer(&sliding);
    g_autoptr(QnPhotonPairs) segmented = qn_photon_pairs_new(exposure, &centre, window_s, TRUE);
    return end_leaks || segmented->leak / (freq * freq) > MOST_LEAK ? g_steal_pointer(&segmented)
                                                                    : g_steal_pointer(&sliding);
}

/* Years of photons gain much from every doubling of the window, so they keep the usual window for
 * as long as it is allowed. */
double qn_gamma_choose_window(const QnExposure *exposure, const QnGammaBox *box)
{
    const double span_s = qn_photons_span_s(exposure->photons);
    double window_s = QN_GAMMA_USUAL_WINDOW_S;
    uint64_t most = span_s > window_s ? MOST_PAIRS : AFFORDED_PAIRS;
    while (window_s > QN_GAMMA_SHORTEST_WINDOW_S) {
        g_autoptr(QnPhotonPairs) pairs = pairs_for(exposure, box, window_s);
        if (pairs->count + pairs->edge_count <= most)
            break;
        most = AFFORDED_PAIRS;
        do
            window_s /= 2;
        while (window_s >= 2 * span_s && window_s > QN_GAMMA_SHORTEST_WINDOW_S);
    }
    return window_s;
}

static gboolean f2dot_is_small(const QnPhotons *photons, const QnGammaBox *box, GError **error)
{
    const double f2dot = fmax(fabs(box->f2dot.low), fabs(box->f2dot.high));
    const double time_s =
        fmax(fabs(photons->list[0].time_s), fabs(photons->list[photons->count - 1].time_s));
    const double most = 2 * MOST_F2DOT_ERROR_TURNS / (time_s * time_s * most_moved_s(box));
    return !(f2dot > most) ||
           qn_fail(error, QN_ERROR_INPUT,
                   "--f2dot: with this orbit or circle, and photons so far from the epoch, it may "
                   "reach %.2g Hz/s^2 and not %g",
                   most, f2dot);
}

gboolean qn_gamma_grid_init(QnGammaGrid *grid, const QnExposure *exposure, const QnGammaBox *box,
                            uint32_t length, GError **error)
{
    if (!f2dot_is_small(exposure->photons, box, error))
        return FALSE;
    grid->centre = centre_of(box);
    grid->pairs = pairs_for(exposure, box, box->window_s);
    const uint64_t pairs = grid->pairs->count + grid->pairs->edge_count;
    if (pairs > MOST_PAIRS)
        return qn_fail(error, QN_ERROR_INPUT,
                       "--window: %g s makes %.3g pairs of the %zu photons, and the limit is "
                       "%.3g; shorten it, or leave out faint photons with --min-weight",
                       box->window_s, (double)pairs, exposure->photons->count, (double)MOST_PAIRS);
    if (!(grid->pairs->greatest > 0))
        return qn_fail(
            error, QN_ERROR_INPUT,
            "--window: no two photons with a weight are within half of %g s; lengthen it",
            box->window_s);
    lay_axes(grid, box);
    Circle circle;
    const gboolean is_point = box->radius < LEAST_RADIUS;
    const uint64_t points = is_point ? 1 : lay_circle(&circle, grid->pairs, box);
    if (points > MOST_SKY_POINTS)
        return qn_fail(error, QN_ERROR_INPUT,
                       "--radius: the circle needs over %d points; make it or --window smaller",
                       MOST_SKY_POINTS);
    if (!cut_into_bands(grid, points, length, error))
        return FALSE;
    grid->sky = g_array_sized_new(FALSE, FALSE, sizeof(QnSkyPoint), (guint)points);
    if (is_point)
        g_array_append_val(grid->sky, box->centre);
    else
        add_rows(&circle, grid->sky);
    for (int kind = 0; kind < QN_PHOTON_PAIR_KINDS; kind++)
        grid->heaviest_lags[kind] = heaviest_lag(grid, box, kind);
    return TRUE;
}

void qn_gamma_grid_clear(QnGammaGrid *grid)
{
    qn_photon_pairs_free(grid->pairs);
    g_clear_pointer(&grid->sky, g_array_unref);
}

QnModel qn_gamma_template(const QnGammaGrid *grid, uint64_t row, uint32_t bin)
{
    QnModel model = {0};
    model.of[QN_F1DOT] = qn_axis_at(&grid->f1dot, qn_axis_take(&grid->f1dot, &row));
    model.of[QN_A1] = qn_axis_at(&grid->a1, qn_axis_take(&grid->a1, &row));
    model.of[QN_TASC] = qn_axis_at(&grid->tasc, qn_axis_take(&grid->tasc, &row));
    model.of[QN_ORBIT_HZ] = qn_axis_at(&grid->orbit_hz, qn_axis_take(&grid->orbit_hz, &row));
    const QnSkyPoint point = g_array_index(grid->sky, QnSkyPoint, row % grid->sky->len);
    model.of[QN_RA] = point.ra;
    model.of[QN_DEC] = point.dec;
    row /= grid->sky->len;
    model.higher[0] = qn_axis_at(&grid->f2dot, qn_axis_take(&grid->f2dot, &row));
    model.of[QN_FREQ] = qn_axis_at(&grid->freq, row * grid->bins + bin);
    return model;
}

GArray *qn_gamma_runs(QnPairsOfKind pairs, uint32_t lines)
{
    GArray *runs = g_array_new(FALSE, FALSE, sizeof(QnPhotonRun));
    for (uint32_t next = (uint32_t)pairs.first; next < pairs.end;) {
        QnPhotonRun run = {.first = next};
        uint64_t held = 0;
        do {
            held += pairs.partners[next].end - pairs.partners[next].first;
            run.count++;
        } while (++next < pairs.end && held * lines < LAUNCH_PAIRS);
        run.team = 1U << MIN(g_bit_storage(held / run.count), 8);
        g_array_append_val(runs, run);
    }
    return runs;
}
