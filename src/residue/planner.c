#include "residue/planner.h"

#include <math.h>

#include "base/error.h"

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

/* By rising length, and the fastest of a length on an H100 first. Each length has a portable one.
 * Integer kernels are long, and a group that holds few points has less code to fetch. */
static const char *const MERSENNE_SHAPES[] = {
    "4.4.4x4:1:4.2",          "4.4.4x4:1:4.2.2",
    "4.4.4x4:1:4.4.2",        "4.4.4x4:1:4.4.2.2",
    "4.4.4x4:1:4.4.4.2",      "4.4.4.2x2:1:4.4.4.2",
    "4.4.4.4x2:1:4.4.4.2",    "4.4.4.4x2:1:4.4.4.2.2",
    "4.4.4.4x2:1:4.4.4.4.2",  "8.8.8x2w2:1:4.4.4.4.2",
    "8.8.8x4:1:8.4.4.4",      "8.8.8x4:1:8.8.4.4",
    "8.8.4.4x2w2:1:8.8.4.4",  "8.8.8x4:1:8.8.8.4",
    "8.8.8x4:8:4.4.4.4.2",    "8.8.4.4x2w2:1:8.8.8.4",
    "8.8.8x4:8:8.8.4.4",      "8.8.8x4:16:8.8.4.4",
    "8.8.4.4x2w2:16:8.8.4.4", NULL,
};

/* Likewise. The first of a length has as many work-items in both passes, so that it can be fused.
 */
static const char *const FERMAT_SHAPES[] = {
    "4.4.4x4:1:4.2",
    "4.4.4x4:1:4.4",
    "4.4.4x4:1:4.4.2",
    "4.4.4x4:1:4.4.4",
    "4.4.4x2:1:4.4.4.2",
    "4.4.4x4:1:4.4.4.4",
    "4.4.4.2x2:1:4.4.4.4",
    "4.4.4.2x4:1:4.4.4.4.2",
    "4.4.4.4x2:1:4.4.4.4.2",
    "4.4.4.4x4:1:4.4.4.4.4",
    "8.8.8x2w2:1:4.4.8.8",
    "8.8.8x4:1:4.8.8.8",
    "8.8.8x4:1:8.8.8.4",
    "8.8.4.4x2w2:1:4.8.8.8",
    "8.8.8x4:1:8.8.8.8",
    "8.8.4.4x2w2:1:8.8.8.8",
    "8.8.8.4x2w2:1:4.8.8.8",
    "8.8.8x4:8:4.4.8.8",
    NULL,
};

/* Of a word, against one in the other field of the same numbers. */
static const double FIELD_COSTS[QN_FIELDS] = {[QN_FIELD_M61] = 1,
                                              [QN_FIELD_M61_M31] = 1.35,
                                              [QN_FIELD_TWO_PRIMES] = 1,
                                              [QN_FIELD_THREE_PRIMES] = 1.55};

static const double MIDDLE_COST = 11.4;
static const double IDLE_COST = 0.14; /* For each step of a first radix below 16. */

enum {
    FIRST_RADICES = 8,
    SMALL_WORDS = 64 << 10,
    FUSED_WORDS = 1 << 20, /* Beyond these, launches cost little, and fusing more. */
    FUSED_FERMAT_WORDS = 1 << 22,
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
    QnLayout layout;
    return words >= request->min_words && qn_shape_is_valid(shape) &&
           qn_layout_fit(&request->modulus, shape, &layout) && layout.is_safe &&
           layout.spare_bits >= request->spare_bits &&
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
                            pass_cost(device, rows, &shape.rows, qn_shape_row_groups(&shape)) +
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

/* Those of the shortest length that will do, in the field in which that costs least. */
static GArray *rank_integer_shapes(const QnDeviceInfo *device, const QnShapeRequest *request)
{
    GArray *found = g_array_new(FALSE, FALSE, sizeof(Candidate));
    const char *const *names = request->modulus.p ? MERSENNE_SHAPES : FERMAT_SHAPES;
    const QnField narrow = request->modulus.p ? QN_FIELD_M61 : QN_FIELD_TWO_PRIMES;
    for (size_t i = 0; names[i / 2]; i++) {
        g_autofree char *name =
            g_strconcat(names[i / 2], ":split", qn_field_ending(narrow + i % 2), NULL);
        Candidate candidate = {0};
        if (!qn_shape_parse(name, &candidate.shape, NULL) ||
            !suits(device, request, &candidate.shape))
            continue;
        candidate.cost = qn_shape_words(&candidate.shape) * FIELD_COSTS[candidate.shape.field];
        if (found->len == 0 || candidate.cost == g_array_index(found, Candidate, 0).cost)
            g_array_append_val(found, candidate);
    }
    return found;
}

static GArray *rank_real_shapes(const QnDeviceInfo *device, const QnShapeRequest *request)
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
    shape.fused = shape.fused && shape.chained;
    if (shape.field == QN_FIELD_FP64 && !device->fp64)
        return qn_fail(error, QN_ERROR_INPUT,
                       "transform %s needs double precision, which %s has not",
                       qn_shape_name(&shape).text, device->name);
    if (shape.fused && device->type == QN_DEVICE_GPU && !qn_device_may_fuse(device))
        return qn_fail(error, QN_ERROR_INPUT,
                       "transform %s needs an NVIDIA card from Volta on; try it as `chained`",
                       qn_shape_name(&shape).text);
    if (!device_runs(device, &shape, FALSE))
        return qn_fail(error, QN_ERROR_INPUT,
                       "transform %s needs more work-items or local memory than %s has",
                       qn_shape_name(&shape).text, device->name);
    g_array_append_val(shapes, shape);
    return TRUE;
}

static void add_variants(const QnDeviceInfo *device, const QnShapeRequest *request,
                         const GArray *ranked, guint index, gboolean fuse, GArray *shapes)
{
    if (index >= ranked->len)
        return;
    QnShape shape = g_array_index(ranked, Candidate, index).shape;
    shape.chained = qn_device_may_chain(device) && !request->portable;
    if (shape.chained)
        g_array_append_val(shapes, shape);
    shape.fused = fuse && shape.chained && qn_device_may_fuse(device) && shape.middle == 1 &&
                  qn_shape_words(&shape) <= (request->modulus.p ? FUSED_WORDS : FUSED_FERMAT_WORDS);
    if (shape.fused)
        g_array_append_val(shapes, shape);
    shape.chained = shape.fused = FALSE;
    g_array_append_val(shapes, shape);
}

static gboolean add_best_shapes(const QnDeviceInfo *device, const QnShapeRequest *request,
                                GArray *shapes, GError **error)
{
    const gboolean may_be_real = device->fp64 && request->modulus.p && !request->integer;
    g_autoptr(GArray) real = may_be_real ? rank_real_shapes(device, request)
                                         : g_array_new(FALSE, FALSE, sizeof(Candidate));
    g_autoptr(GArray) integer = rank_integer_shapes(device, request);
    /* On a CPU, compiling more shapes would take longer than the jobs it is fit for. And a length
     * that is bound by its launches is no faster in integers. */
    const gboolean is_gpu = device->type == QN_DEVICE_GPU;
    const gboolean is_settled =
        real->len > 0 &&
        (!is_gpu || qn_shape_words(&g_array_index(real, Candidate, 0).shape) <= SMALL_WORDS);
    for (guint i = 0; i < (is_gpu ? GPU_TRIALS : 1); i++) {
        add_variants(device, request, real, i, i == 0, shapes);
        add_variants(device, request, integer, is_settled ? G_MAXUINT : i, i == 0 && real->len == 0,
                     shapes);
    }
    return shapes->len > 0 || qn_fail(error, QN_ERROR_NO_DEVICE,
                                      "%s can run no transform that is long enough", device->name);
}

GArray *qn_shapes_plan(const QnDeviceInfo *device, const QnShapeRequest *request, GError **error)
{
    g_autoptr(GArray) shapes = g_array_new(FALSE, FALSE, sizeof(QnShape));
    const gboolean chosen = request->shape && qn_shape_words(request->shape) >= request->min_words;
    if (!(chosen ? add_users_shape : add_best_shapes)(device, request, shapes, error))
        return NULL;
    return g_steal_pointer(&shapes);
}
