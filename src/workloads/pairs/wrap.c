#include "workloads/pairs/wrap.h"

#include <math.h>

#include "base/error.h"
#include "base/parallel.h"

enum {
    SLICES = 1024, /* Along an axis. */
    COLUMNS = 32,  /* Along each of the other two axes. */
    CELLS = 4,     /* Along each axis, to measure the clustering. */
};

/* A smaller mismatch of a side is not looked into. */
static const double LEAST_MISMATCH = 0.02;

typedef struct {
    QnPoint *points;
    const double *box;
    QnPairsBounds bounds;
} Pass;

static void wrap_points(void *data, size_t first, size_t end)
{
    const Pass *pass = data;
    for (QnPoint *point = pass->points + first; point < pass->points + end; point++) {
        for (int axis = 0; axis < 3; axis++) {
            const double side = pass->box[axis];
            const double inside = point->at[axis] < 0 ? point->at[axis] + side : point->at[axis];
            point->at[axis] = inside >= side ? inside - side : inside;
        }
    }
}

/* How many independent points would scatter as much among the cells as these do. */
static double independent_points(const size_t *cells, size_t n_cells, size_t count)
{
    const double mean = (double)count / (double)n_cells;
    double squares = 0;
    for (size_t i = 0; i < n_cells; i++)
        squares += ((double)cells[i] - mean) * ((double)cells[i] - mean);
    return (double)count / fmax(squares / mean / (double)(n_cells - 1), 1);
}

/* Clustering leaves gaps too, and so does a lattice. The evidence is therefore not the count of
 * points, but of the columns along the axis that hold some or, if that is less, of the independent
 * points. The slab must also be far wider than any gap among the points. */
static gboolean leaves_a_slab(const QnCatalogue *catalogue, const QnPairsBounds *bounds, int axis,
                              double side)
{
    gboolean slices[SLICES] = {0};
    gboolean columns[COLUMNS * COLUMNS] = {0};
    size_t cells[CELLS * CELLS * CELLS] = {0};
    for (const QnPoint *point = catalogue->points; point < catalogue->points + catalogue->count;
         point++) {
        slices[qn_bounds_part(bounds, point, axis, SLICES)] = TRUE;
        columns[qn_bounds_part(bounds, point, (axis + 1) % 3, COLUMNS) * COLUMNS +
                qn_bounds_part(bounds, point, (axis + 2) % 3, COLUMNS)] = TRUE;
        cells[(qn_bounds_part(bounds, point, 0, CELLS) * CELLS +
               qn_bounds_part(bounds, point, 1, CELLS)) *
                  CELLS +
              qn_bounds_part(bounds, point, 2, CELLS)]++;
    }
    double witnesses = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(columns); i++)
        witnesses += columns[i];
    witnesses = fmin(witnesses, independent_points(cells, G_N_ELEMENTS(cells), catalogue->count));
    int widest = 0;
    for (int i = 0, run = 0; i < SLICES; i++) {
        run = slices[i] ? 0 : run + 1;
        widest = MAX(widest, run);
    }
    const double span = bounds->high[axis] - bounds->low[axis];
    return side - span > 2 * span * (widest + 1) / SLICES && witnesses * (1 - span / side) > 20;
}

/* How many times its share of the points lies where the two ends overlap once wrapped; or 1 if the
 * excess may be chance. Points that were only displaced across the faces leave no excess. */
static double pile_up(const QnCatalogue *catalogue, const QnPairsBounds *bounds, int axis,
                      double side)
{
    const double overlap = bounds->high[axis] - bounds->low[axis] - side;
    double found = 0;
    for (size_t i = 0; i < catalogue->count; i++) {
        const double at = catalogue->points[i].at[axis];
        found += at <= bounds->low[axis] + overlap || at >= bounds->high[axis] - overlap ? 1 : 0;
    }
    const double share = (double)catalogue->count * overlap / side;
    return found > share + 5 * sqrt(share) + 10 ? found / share : 1;
}

static gboolean check_side(const char *path, const QnPairsGeometry *geometry,
                           const QnCatalogue *catalogue, const QnPairsBounds *bounds, int axis,
                           GError **error)
{
    const double side = geometry->box[axis];
    const double low = bounds->low[axis];
    const double high = bounds->high[axis];
    const double filled = (high - low) / side;
    if (filled < 1 - LEAST_MISMATCH && geometry->must_fill_box &&
        leaves_a_slab(catalogue, bounds, axis, side))
        return qn_fail(error, QN_ERROR_INPUT,
                       "%s: %c runs from %.6g to %.6g, which fills %.0f %% of a box of %g; check "
                       "--box, which also takes LX,LY,LZ, or give randoms for a part of the box. "
                       "--allow box goes on as it is",
                       path, "xyz"[axis], low, high, 100 * filled, side);
    const double excess = filled > 1 + LEAST_MISMATCH ? pile_up(catalogue, bounds, axis, side) : 1;
    return excess < 1.4 ||
           qn_fail(
               error, QN_ERROR_INPUT,
               "%s: %c runs from %.6g to %.6g, which is more than a box of %g, and wrapping "
               "would make a slab %.1f times as dense; check --box. --allow box goes on as it is",
               path, "xyz"[axis], low, high, side, excess);
}

gboolean qn_catalogue_wrap(const char *path, const QnPairsGeometry *geometry,
                           QnCatalogue *catalogue, GError **error)
{
    if (catalogue->count == 0)
        return TRUE;
    Pass pass = {catalogue->points, geometry->box,
                 qn_bounds_of_many(catalogue->points, catalogue->count)};
    gboolean outside = FALSE;
    for (int axis = 0; axis < 3; axis++) {
        if (!(geometry->allowed & QN_ALLOW_BOX) &&
            !check_side(path, geometry, catalogue, &pass.bounds, axis, error))
            return FALSE;
        outside |= pass.bounds.low[axis] < 0 || pass.bounds.high[axis] >= geometry->box[axis];
    }
    if (outside)
        qn_parallel_runs(catalogue->count, wrap_points, &pass);
    return TRUE;
}
