/* The points are seen in several views: by distance, on the sky, and in space. In each view, a grid
 * divides the box around the holed catalogue. A hole is a group of touching cells with none of its
 * points, or the space outside the box.
 *
 * Clustering leaves holes too. So a hole counts only if many independent points should lie in it,
 * and their number follows from how much neighbouring cells differ. */
#include "workloads/pairs/holes.h"

#include <math.h>

#include "astro/barycentre.h"
#include "base/order.h"
#include "base/parallel.h"
#include "workloads/pairs/points.h"

enum {
    CELLS = 2048, /* Of the finest grid. */
    OUTSIDE = CELLS,
    LEAST_MISSING = 16, /* Chance leaves a hole for so many points in one case of 10^7. */
};

typedef enum {
    BY_DISTANCE,
    ON_SKY,
    IN_SPACE,
} ViewKind;

typedef struct {
    ViewKind kind;
    size_t cells[3]; /* Along each axis. The first axis varies fastest. */
    /* A hole could have had any of many shapes. Each cell multiplies them by about e to this power,
     * and so takes this many points from the evidence. */
    double shapes;
} Grid;

static const Grid GRIDS[] = {
    {BY_DISTANCE, {32, 1, 1}, 0}, {ON_SKY, {16, 16, 1}, 1.5}, {ON_SKY, {24, 32, 1}, 1.5},
    {ON_SKY, {32, 64, 1}, 1.5},   {IN_SPACE, {8, 8, 4}, 2.2},
};

typedef struct {
    const Grid *grid;
    double first_ra; /* In radians. The sky is cut open here. */
    QnPairsBounds box;
} View;

static double ra_of(const QnPoint *point)
{
    return atan2(point->at[1], point->at[0]);
}

/* The middle of the widest range of RA that has no point. */
static double emptiest_ra(const GPtrArray *sample)
{
    g_autofree double *angles = g_new(double, sample->len + 1);
    for (guint i = 0; i < sample->len; i++)
        angles[i] = ra_of(sample->pdata[i]);
    qsort(angles, sample->len, sizeof *angles, qn_compare_doubles);
    angles[sample->len] = angles[0] + 2 * G_PI;
    guint widest = 0;
    for (guint i = 1; i < sample->len; i++)
        widest = angles[i + 1] - angles[i] > angles[widest + 1] - angles[widest] ? i : widest;
    return (angles[widest] + angles[widest + 1]) / 2;
}

/* The point's coordinates in the view. The sine of Dec gives the sky's cells equal areas. */
static QnPoint seen(const View *view, const QnPoint *point)
{
    const double distance = sqrt(qn_dot(point->at, point->at));
    if (view->grid->kind == BY_DISTANCE)
        return (QnPoint){.at = {distance}};
    if (view->grid->kind == ON_SKY)
        return (QnPoint){.at = {point->at[2] / fmax(distance, DBL_MIN),
                                fmod(ra_of(point) - view->first_ra + 4 * G_PI, 2 * G_PI)}};
    return *point;
}

static View view_around(const Grid *grid, const GPtrArray *sample)
{
    View view = {grid, .first_ra = grid->kind == ON_SKY ? emptiest_ra(sample) : 0};
    g_autofree QnPoint *points = g_new(QnPoint, sample->len);
    for (guint i = 0; i < sample->len; i++)
        points[i] = seen(&view, sample->pdata[i]);
    view.box = qn_bounds_of(points, sample->len);
    return view;
}

/* The point's cell, or OUTSIDE. */
static size_t cell_of(const View *view, const QnPoint *point)
{
    const QnPoint place = seen(view, point);
    size_t cell = 0;
    for (int axis = 2; axis >= 0; axis--) {
        if (place.at[axis] < view->box.low[axis] || place.at[axis] > view->box.high[axis])
            return OUTSIDE;
        const size_t count = view->grid->cells[axis];
        cell = cell * count + qn_bounds_part(&view->box, &place, axis, count);
    }
    return cell;
}

/* Each cell's share of a sample, and then the share outside. */
typedef struct {
    double points[CELLS + 1], weights[CELLS + 1];
    double scatter; /* One over the number of independent points that would scatter as much. */
} Shares;

static Shares shares_of(const View *view, const GPtrArray *sample)
{
    Shares shares = {0};
    double total = 0;
    for (guint i = 0; i < sample->len; i++)
        total += fabs(((const QnPoint *)sample->pdata[i])->weight);
    for (guint i = 0; i < sample->len; i++) {
        const QnPoint *point = sample->pdata[i];
        const size_t cell = cell_of(view, point);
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

static double share_in_holes(const Grid *grid, const GPtrArray *holed, const GPtrArray *filled)
{
    const View view = view_around(grid, holed);
    const Shares own = shares_of(&view, holed);
    const Shares other = shares_of(&view, filled);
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
    double shares[G_N_ELEMENTS(GRIDS)];
} Search;

static void search_grid(void *data, size_t index)
{
    Search *search = data;
    const Grid *grid = &GRIDS[index];
    if ((search->rule->mode != QN_PAIRS_THETA || grid->kind == ON_SKY) &&
        (!qn_rule_is_periodic(search->rule) || grid->kind == IN_SPACE))
        search->shares[index] = share_in_holes(grid, search->holed, search->filled);
}

QnHoles qn_holes_find(const QnPairsRule *rule, const GPtrArray *holed, const GPtrArray *filled)
{
    static const char *const places[] = {"by distance or redshift", "on the sky", "in space"};
    Search search = {rule, holed, .filled = filled};
    if (holed->len > 0 && filled->len > 0)
        qn_parallel_for(G_N_ELEMENTS(GRIDS), search_grid, &search);
    QnHoles worst = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(GRIDS); i++) {
        /* The view in space also sees a part of what the others do, and says less of the cause. */
        if (search.shares[i] > (GRIDS[i].kind == IN_SPACE ? 2 : 1) * worst.share)
            worst = (QnHoles){search.shares[i], places[GRIDS[i].kind]};
    }
    return worst;
}
