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
    MOST_CELLS = 1 << 14,
    LAG_CLASSES = 1 << 16,
    LAUNCH_PAIRS = 1 << 21, /* About the most in one launch. */
    MOST_SKY_POINTS = 1 << 24,
    STRIPS = 1024, /* Strips of latitude, over which the spacing is integrated. */
};

static const double MOST_ROWS = 1e15;
static const double LEAST_RADIUS = 1e-12;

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
    qn_pairs_metric(pairs, direction_slopes,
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
                        (double)grid->tasc.count * (double)grid->orbit_hz.count;
    if (rows * (double)grid->bands > MOST_ROWS)
        return qn_fail(
            error, QN_ERROR_INPUT,
            "the box has %.3g templates in %.3g rows, and the limit is %g rows; narrow it",
            rows * (double)frequencies, rows * (double)grid->bands, MOST_ROWS);
    grid->rows_in_band = (uint64_t)rows;
    return TRUE;
}

/* A template moves each lag a little, so the pairs on one point come from two neighbouring classes
 * of lag at most, and from as many ranges of lag as the FFT folds together. */
static double heaviest_lag(const QnGammaGrid *grid, const QnGammaBox *box)
{
    const QnPhotonPairs *pairs = grid->pairs;
    const QnPhoton *list = pairs->photons->list;
    const double moved_s =
        2 * box->a1.high + 2 * box->radius * (QN_GAMMA_OBSERVER_SPEED * box->window_s + 1);
    const double class_s = fmax(2 * moved_s + QN_GAMMA_TAPS / (2 * grid->freq.step * grid->length),
                                box->window_s / 2 / (LAG_CLASSES - 1));
    g_autofree double *sums = g_new0(double, LAG_CLASSES);
    double heaviest = 0;
    for (size_t j = 0; j < pairs->photons->count; j++) {
        for (size_t k = pairs->partners[j].first; k < pairs->partners[j].end; k++) {
            const double class = (pairs->times_s[k] - pairs->times_s[j]) / class_s;
            double *sum = &sums[(size_t)CLAMP(class, 0, LAG_CLASSES - 1)];
            *sum += list[j].weight * list[k].weight;
            heaviest = MAX(heaviest, *sum);
        }
    }
    return 4 * heaviest * (ceil(2 * grid->freq.step * box->window_s) + 1);
}

static void lay_axes(QnGammaGrid *grid, const QnGammaBox *box)
{
    const double epoch = grid->pairs->photons->epoch_mjd;
    const gboolean has_orbit = box->a1.high > 0;
    const QnRange none = {0};
    const QnRange tasc = {(box->tasc_mjd.low - epoch) * QN_DAY_S,
                          (box->tasc_mjd.high - epoch) * QN_DAY_S, 0};
    const QnRange orbit_hz = {1 / (box->pb_days.high * QN_DAY_S), 1 / (box->pb_days.low * QN_DAY_S),
                              0};
    QnModel keenest = grid->centre; /* Where the spacing must be finest. */
    keenest.of[QN_FREQ] = box->freq.high;
    keenest.of[QN_A1] = box->a1.high;
    keenest.of[QN_TASC] = has_orbit ? (tasc.low + tasc.high) / 2 : 0;
    keenest.of[QN_ORBIT_HZ] = has_orbit ? orbit_hz.high : 0;
    double metric[QN_PARAMETERS * QN_PARAMETERS];
    double steps[QN_PARAMETERS];
    qn_model_metric(&keenest, grid->pairs, metric);
    for (int i = 0; i < QN_PARAMETERS; i++)
        steps[i] = 2 * sqrt(box->mismatch / fmax(metric[i * (QN_PARAMETERS + 1)], 1e-100));
    steps[QN_FREQ] = fmin(steps[QN_FREQ], 0.25); /* The kernels take it as a fraction. */
    grid->freq = qn_axis_over(box->freq, steps[QN_FREQ]);
    grid->freq.step = grid->freq.count > 1 ? grid->freq.step : steps[QN_FREQ];
    grid->f1dot = qn_axis_over(box->f1dot, steps[QN_F1DOT]);
    grid->a1 = qn_axis_over(box->a1, steps[QN_A1]);
    grid->tasc = qn_axis_over(has_orbit ? tasc : none, steps[QN_TASC]);
    grid->orbit_hz = qn_axis_over(has_orbit ? orbit_hz : none, steps[QN_ORBIT_HZ]);
}

gboolean qn_gamma_grid_init(QnGammaGrid *grid, const QnPhotons *photons, const QnGammaBox *box,
                            uint32_t length, GError **error)
{
    grid->centre = (QnModel){.of = {[QN_RA] = box->centre.ra, [QN_DEC] = box->centre.dec}};
    grid->pairs = qn_photon_pairs_new(photons, &grid->centre, box->window_s);
    if (grid->pairs->count > MOST_PAIRS)
        return qn_fail(error, QN_ERROR_INPUT,
                       "--window: %g s makes %.3g pairs of the %zu photons, and the limit is "
                       "%.3g; shorten it, or leave out faint photons with --min-weight",
                       box->window_s, (double)grid->pairs->count, photons->count,
                       (double)MOST_PAIRS);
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
    grid->heaviest_lag = heaviest_lag(grid, box);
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
    model.of[QN_FREQ] = qn_axis_at(&grid->freq, row / grid->sky->len * grid->bins + bin);
    return model;
}

GArray *qn_gamma_runs(const QnPhotonPairs *pairs, uint32_t lines)
{
    GArray *runs = g_array_new(FALSE, FALSE, sizeof(QnPhotonRun));
    for (uint32_t next = 0; next < pairs->photons->count;) {
        QnPhotonRun run = {.first = next};
        uint64_t held = 0;
        do {
            held += pairs->partners[next].end - pairs->partners[next].first;
            run.count++;
        } while (++next < pairs->photons->count && held * lines < LAUNCH_PAIRS);
        run.team = 1U << MIN(g_bit_storage(held / run.count), 8);
        g_array_append_val(runs, run);
    }
    return runs;
}
