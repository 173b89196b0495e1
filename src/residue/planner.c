#include "residue/planner.h"

#include <math.h>

#include "base/error.h"
#include "residue/digits.h"

/* Up to 64K words a squaring is bound by its launches, so powers of two will do. They share tiles,
 * and with them compiled programs. */
static const char *const SMALL_SHAPES[] = {
    "8.8x4:1:4.2:split",   "8.8x4:1:4.4:split",   "8.8x4:1:8.4:split",     "8.8x4:1:4.4.4:split",
    "8.8x4:1:8.4.4:split", "8.8x4:1:8.8.4:split", "8.4.4x4:1:8.8.4:split",
};

/* Larger shapes join one tile of each list, each with a first radix from 9 to 16 in place of the
 * 16 here; that spaces lengths a few percent apart. Costs are picoseconds a word on an H100, and
 * only rank the shapes for the trials. */
typedef struct {
    QnTile tile;
    uint32_t weave;
    double cost;
} Part;

static const Part COLUMNS[] = {
    {{2, {16, 16}, 8, FALSE}, 1, 9.0},
    {{3, {16, 2, 16}, 8, FALSE}, 1, 10.9},
    {{3, {16, 4, 16}, 4, FALSE}, 1, 11.3},
    {{3, {16, 8, 16}, 2, FALSE}, 2, 12.2},
};

static const Part ROWS[] = {
    {{2, {16, 8}, 2, TRUE}, 0, 7.5},     {{3, {16, 2, 8}, 2, TRUE}, 0, 7.8},
    {{3, {16, 4, 8}, 2, TRUE}, 0, 7.8},  {{3, {16, 8, 8}, 2, TRUE}, 0, 8.0},
    {{3, {16, 16, 8}, 2, TRUE}, 0, 9.0},
};

static const double MIDDLE_COST = 11.4;
static const double IDLE_COST = 0.14; /* For each step of a first radix below 16. */

enum {
    FIRST_RADICES = 8,
    GPU_TRIALS = 3, /* Shapes, each in every variant. */
};

typedef struct {
    QnShape shape;
    double cost;
} Candidate;

static gboolean device_runs(const QnDeviceInfo *device, const QnShape *shape, gboolean portable)
{
    const uint32_t items = MIN(device->max_items, portable ? QN_PORTABLE_ITEMS : UINT32_MAX);
    const uint64_t local =
        MIN(device->local_bytes, portable ? QN_PORTABLE_LOCAL_BYTES : UINT64_MAX);
    return qn_tile_fits(&shape->columns, items, local) &&
           qn_tile_fits(&shape->rows, items, local) && !(portable && shape->chained);
}

static gboolean suits(const QnDeviceInfo *device, const QnShapeRequest *request,
                      const QnShape *shape)
{
    const uint32_t words = qn_shape_words(shape);
    return words >= request->min_words && request->p <= qn_digits_max_exponent(words) &&
           qn_digits_exponent(words, request->p) != 0 && qn_shape_is_valid(shape) &&
           device_runs(device, shape, request->portable || !qn_device_may_chain(device));
}

/* A pass with fewer groups than compute units leaves some idle. */
static double pass_cost(const QnDeviceInfo *device, const Part *part, const QnTile *tile,
                        uint32_t groups)
{
    return (part->cost + IDLE_COST * (QN_MAX_RADIX - tile->radix[0])) *
           fmax(1, (double)device->compute_units / groups);
}

static void add_large_shapes(const QnDeviceInfo *device, const QnShapeRequest *request,
                             const Part *columns, const Part *rows, GArray *found)
{
    QnShape shape = {.columns = columns->tile, .weave = columns->weave, .rows = rows->tile};
    for (uint32_t i = 0; i < FIRST_RADICES * FIRST_RADICES; i++) {
        shape.columns.radix[0] = QN_MAX_RADIX - i / FIRST_RADICES;
        shape.rows.radix[0] = QN_MAX_RADIX - i % FIRST_RADICES;
        shape.middle = 1;
        while (shape.middle <= QN_MAX_RADIX && !suits(device, request, &shape))
            shape.middle++;
        if (shape.middle > QN_MAX_RADIX)
            continue;
        const double cost = pass_cost(device, columns, &shape.columns, qn_shape_tiles(&shape)) +
                            pass_cost(device, rows, &shape.rows, qn_shape_row_pairs(&shape)) +
                            (shape.middle > 1 ? MIDDLE_COST : 0);
        const Candidate candidate = {shape, cost * qn_shape_words(&shape)};
        g_array_append_val(found, candidate);
    }
}

static int cheapest_first(const void *left, const void *right)
{
    const double a = ((const Candidate *)left)->cost;
    const double b = ((const Candidate *)right)->cost;
    return (a > b) - (a < b);
}

static GArray *rank_shapes(const QnDeviceInfo *device, const QnShapeRequest *request)
{
    GArray *found = g_array_new(FALSE, FALSE, sizeof(Candidate));
    for (size_t i = 0; i < G_N_ELEMENTS(SMALL_SHAPES); i++) {
        Candidate small = {0};
        if (qn_shape_parse(SMALL_SHAPES[i], &small.shape, NULL) &&
            suits(device, request, &small.shape))
            return g_array_append_val(found, small);
    }
    for (size_t c = 0; c < G_N_ELEMENTS(COLUMNS); c++) {
        for (size_t r = 0; r < G_N_ELEMENTS(ROWS); r++)
            add_large_shapes(device, request, &COLUMNS[c], &ROWS[r], found);
    }
    g_array_sort(found, cheapest_first);
    return found;
}

static gboolean add_users_shape(const QnDeviceInfo *device, const QnShapeRequest *request,
                                GArray *shapes, GError **error)
{
    QnShape shape = *request->shape;
    shape.chained = shape.chained && !request->portable;
    if (!device_runs(device, &shape, FALSE))
        return qn_fail(error, QN_ERROR_INPUT,
                       "transform %s needs more work-items or local memory than %s has",
                       qn_shape_name(&shape).text, device->name);
    g_array_append_val(shapes, shape);
    return TRUE;
}

static gboolean add_best_shapes(const QnDeviceInfo *device, const QnShapeRequest *request,
                                GArray *shapes, GError **error)
{
    g_autoptr(GArray) ranked = rank_shapes(device, request);
    if (ranked->len == 0)
        return qn_fail(error, QN_ERROR_NO_DEVICE, "%s can run no transform long enough for %u",
                       device->name, request->p);
    /* On a CPU, compiling more shapes would take longer than the jobs it is fit for. */
    const guint count = MIN(ranked->len, device->type == QN_DEVICE_GPU ? GPU_TRIALS : 1);
    for (guint i = 0; i < count; i++) {
        QnShape shape = g_array_index(ranked, Candidate, i).shape;
        shape.chained = qn_device_may_chain(device) && !request->portable;
        if (shape.chained)
            g_array_append_val(shapes, shape);
        shape.chained = FALSE;
        g_array_append_val(shapes, shape);
    }
    return TRUE;
}

GArray *qn_shapes_plan(const QnDeviceInfo *device, const QnShapeRequest *request, GError **error)
{
    if (!device->fp64) {
        qn_error_set(error, QN_ERROR_NO_DEVICE,
                     "%s has no double precision, which this job needs; choose another device with "
                     "--device",
                     device->name);
        return NULL;
    }
    g_autoptr(GArray) shapes = g_array_new(FALSE, FALSE, sizeof(QnShape));
    const gboolean chosen = request->shape && qn_shape_words(request->shape) >= request->min_words;
    if (!(chosen ? add_users_shape : add_best_shapes)(device, request, shapes, error))
        return NULL;
    return g_steal_pointer(&shapes);
}
