/* The points are seen in several views: by distance, on the sky, and in space. In each view, a grid
 * divides the box around the holed catalogue. A hole is a group of touching cells with none of its
 * points, or the space outside the box.
 *
 * Clustering leaves holes too. So a hole counts only if many independent points should lie in it,
 * and their number follows from how much neighbouring cells differ. */
#include "workloads/pairs/holes.h"

#include <math.h>

#include "astro/barycentre.h"
#include "base/parallel.h"
#include "workloads/pairs/points.h"

enum {
    CELLS = 2048, /* Of the finest grid. */
    OUTSIDE = CELLS,
    RA_STEPS = 1024,
    LEAST_MISSING = 16, /* Chance leaves a hole for so many points in one case of 10^7. */
};

typedef enum {
    BY_DISTANCE,
    ON_SKY,
    IN_SPACE,
    VIEWS,
} View;

typedef struct {
    View view;
    size_t cells[3]; /* Along each axis. The first axis varies fastest. */
    /* A hole could have had any of many shapes. Each cell multiplies them by about e to this power,
     * and so takes this many points from the evidence. */
    double shapes;
} Grid;

static const Grid GRIDS[] = {
    {BY_DISTANCE, {32, 1, 1}, 0}, {ON_SKY, {16, 16, 1}, 1.5}, {ON_SKY, {24, 32, 1}, 1.5},
    {ON_SKY, {32, 64, 1}, 1.5},   {IN_SPACE, {8, 8, 4}, 2.2},
};

/* Copies of the points, as QnPoint, with their coordinates in the view. The sky has the sine of
 * Dec, which gives its cells equal areas, and RA in turns from 0 to 1. */
static GArray *project(View view, const GPtrArray *sample)
{
    GArray *points = g_array_sized_new(FALSE, FALSE, sizeof(QnPoint), sample->len);
    for (guint i = 0; i < sample->len; i++) {
        const QnPoint *point = sample->pdata[i];
        const double *at = point->at;
        const double distance = sqrt(qn_dot(at, at));
        QnPoint seen = view == IN_SPACE ? *point : (QnPoint){{distance}, .weight = point->weight};
        if (view == ON_SKY) {
            seen.at[0] = at[2] / fmax(distance, DBL_MIN);
            seen.at[1] = 0.5 + atan2(at[1], at[0]) / (2 * G_PI);
        }
        g_array_append_val(points, seen);
    }
    return points;
}

/* The middle of the widest range of RA that has no point. */
static double emptiest_ra(const GArray *points)
{
    gboolean is_taken[RA_STEPS] = {0};
    for (guint i = 0; i < points->len; i++)
        is_taken[(size_t)(g_array_index(points, QnPoint, i).at[1] * RA_STEPS) % RA_STEPS] = TRUE;
    double middle = 0;
    for (int step = 0, run = 0, widest = 0; step < 2 * RA_STEPS; step++) {
        run = is_taken[step % RA_STEPS] ? 0 : run + 1;
        middle = run > widest ? step + 1 - run / 2.0 : middle;
        widest = MAX(widest, run);
    }
    return fmod(middle / RA_STEPS, 1);
}

static void cut_sky_at(double ra, GArray *points)
{
    for (guint i = 0; i < points->len; i++) {
        double *at = g_array_index(points, QnPoint, i).at;
        at[1] += at[1] < ra ? 1 : 0;
    }
}

/* The point's cell, or OUTSIDE. */
static size_t cell_of(const Grid *grid, const QnPairsBounds *box, const QnPoint *point)
{
    size_t cell = 0;
    for (int axis = 2; axis >= 0; axis--) {
        if (point->at[axis] < box->low[axis] || point->at[axis] > box->high[axis])
            return OUTSIDE;
        cell = cell * grid->cells[axis] + qn_bounds_part(box, point, axis, grid->cells[axis]);
    }
    return cell;
}

/* Each cell's share of a sample, and then the share outside. */
typedef struct {
    double points[CELLS + 1], weights[CELLS + 1];
    double scatter; /* One over the number of independent points that would scatter as much. */
} Shares;

static Shares shares_of(const Grid *grid, const QnPairsBounds *box, const GArray *sample)
{
    Shares shares = {0};
    double total = 0;
    for (guint i = 0; i < sample->len; i++)
        total += fabs(g_array_index(sample, QnPoint, i).weight);
    for (guint i = 0; i < sample->len; i++) {
        const QnPoint *point = &g_array_index(sample, QnPoint, i);
        const size_t cell = cell_of(grid, box, point);
        shares.points[cell] += 1.0 / sample->len;
        shares.weights[cell] += fabs(point->weight) / total;
    }
    for (size_t cell = 0; cell < CELLS; cell += 2)
        shares.scatter += pow(shares.points[cell] - shares.points[cell + 1], 2);
    shares.scatter = fmax(shares.scatter, 1.0 / sample->len);
    return shares;
}

/* Takes from `empty` all the cells that are connected with `first`. Returns the sum of their
 * values, and sets *count to their number. */
static double take_hole(const Grid *grid, double empty[CELLS], size_t first, size_t *count)
{
    size_t found[CELLS] = {first};
    double sum = empty[first];
    empty[first] = 0;
    *count = 1;
    for (size_t i = 0; i < *count; i++) {
        for (size_t axis = 0, stride = 1; axis < 3; stride *= grid->cells[axis++]) {
            const size_t at = found[i] / stride % grid->cells[axis];
            const size_t sides[] = {at > 0 ? found[i] - stride : first,
                                    at + 1 < grid->cells[axis] ? found[i] + stride : first};
            for (size_t k = 0; k < G_N_ELEMENTS(sides); k++) {
                if (empty[sides[k]] == 0)
                    continue;
                sum += empty[sides[k]];
                empty[sides[k]] = 0;
                found[(*count)++] = sides[k];
            }
        }
    }
    return sum;
}

static double share_in_holes(const Grid *grid, const GArray *holed, const GArray *filled)
{
    const QnPairsBounds box = qn_bounds_of(&g_array_index(holed, QnPoint, 0), holed->len);
    const Shares own = shares_of(grid, &box, holed);
    const Shares other = shares_of(grid, &box, filled);
    const double one_point = own.scatter + other.scatter;
    const double toll = grid->shapes * one_point;
    double empty[CELLS + 1]; /* The other catalogue's share, in a cell with none of its own. */
    for (size_t cell = 0; cell <= OUTSIDE; cell++) {
        /* Either the number of points or their weights may follow the survey's completeness. */
        const double share = fmin(other.points[cell], other.weights[cell]);
        empty[cell] = own.points[cell] == 0 && share > toll ? share : 0;
    }
    double sum = empty[OUTSIDE] > LEAST_MISSING * one_point ? empty[OUTSIDE] : 0;
    for (size_t cell = 0; cell < CELLS; cell++) {
        size_t count = 0;
        const double hole = empty[cell] > 0 ? take_hole(grid, empty, cell, &count) : 0;
        sum += hole > LEAST_MISSING * one_point + toll * (double)count ? hole : 0;
    }
    return sum;
}

typedef struct {
    const QnPairsRule *rule;
    const GPtrArray *holed, *filled;
    double shares[VIEWS];
} Search;

static void search_view(void *data, size_t index)
{
    Search *search = data;
    const View view = (View)index;
    if ((search->rule->mode == QN_PAIRS_THETA && view != ON_SKY) ||
        (qn_rule_is_periodic(search->rule) && view != IN_SPACE))
        return;
    g_autoptr(GArray) holed = project(view, search->holed);
    g_autoptr(GArray) filled = project(view, search->filled);
    if (view == ON_SKY) {
        const double ra = emptiest_ra(holed);
        cut_sky_at(ra, holed);
        cut_sky_at(ra, filled);
    }
    for (const Grid *grid = GRIDS; grid < GRIDS + G_N_ELEMENTS(GRIDS); grid++) {
        if (grid->view == view)
            search->shares[view] = fmax(search->shares[view], share_in_holes(grid, holed, filled));
    }
}

QnHoles qn_holes_find(const QnPairsRule *rule, const GPtrArray *holed, const GPtrArray *filled)
{
    static const char *const places[] = {"by distance or redshift", "on the sky", "in space"};
    Search search = {rule, holed, .filled = filled};
    if (holed->len > 0 && filled->len > 0)
        qn_parallel_for(VIEWS, search_view, &search);
    QnHoles worst = {0};
    for (View view = 0; view < VIEWS; view++) {
        /* The view in space also sees a part of what the others do, and says less of the cause. */
        if (search.shares[view] > (view == IN_SPACE ? 2 : 1) * worst.share)
            worst = (QnHoles){search.shares[view], places[view]};
    }
    return worst;
}
