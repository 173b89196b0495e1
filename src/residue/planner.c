#include "residue/planner.h"

#include <math.h>

#include "base/error.h"
#include "residue/footprint.h"
#include "residue/primes.h"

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
    {{2, {16, 16}, 8, FALSE, FALSE}, 1, 9.0},
    {{3, {16, 2, 16}, 8, FALSE, FALSE}, 1, 10.9},
    {{3, {16, 4, 16}, 4, FALSE, FALSE}, 1, 11.3},
    {{3, {16, 8, 16}, 2, FALSE, FALSE}, 2, 12.2},
};

static const Part ROWS[] = {
    {{2, {16, 8}, 2, TRUE, FALSE}, 0, 7.5},     {{3, {16, 2, 8}, 2, TRUE, FALSE}, 0, 7.8},
    {{3, {16, 4, 8}, 2, TRUE, FALSE}, 0, 7.8},  {{3, {16, 8, 8}, 2, TRUE, FALSE}, 0, 8.0},
    {{3, {16, 16, 8}, 2, TRUE, FALSE}, 0, 9.0},
};

/* The same for fitted primes, with costs for each word and prime. One stage of a tile may have any
 * radix that has a cost below, in the place of its 8 or 16. */
typedef struct {
    Part part;
    uint32_t stage;
} FittedPart;

static const FittedPart FITTED_COLUMNS[] = {
    {{{2, {8, 8}, 16, FALSE, FALSE}, 1, 4.9}, 1},         {{{3, {8, 8, 2}, 8, FALSE, FALSE}, 1, 5.9}, 0},
    {{{3, {8, 8, 4}, 4, FALSE, FALSE}, 2, 6.3}, 0},       {{{3, {8, 8, 8}, 4, FALSE, FALSE}, 2, 7.4}, 0},
    {{{3, {8, 8, 8}, 2, FALSE, FALSE}, 4, 8.5}, 0},       {{{3, {4, 4, 4}, 4, FALSE, FALSE}, 1, 6.5}, 0},
    {{{4, {4, 4, 4, 2}, 4, FALSE, FALSE}, 2, 7.4}, 0},    {{{4, {4, 4, 4, 4}, 4, FALSE, FALSE}, 2, 7.9}, 0},
    {{{5, {4, 4, 4, 4, 2}, 2, FALSE, FALSE}, 4, 9.5}, 0},
};

static const FittedPart FITTED_ROWS[] = {
    {{{3, {8, 8, 4}, 2, TRUE, FALSE}, 0, 5.4}, 0},    {{{3, {8, 8, 8}, 2, TRUE, FALSE}, 0, 5.3}, 0},
    {{{3, {16, 8, 8}, 2, TRUE, FALSE}, 0, 5.35}, 0},  {{{3, {16, 16, 8}, 2, TRUE, FALSE}, 0, 6.2}, 1},
    {{{3, {16, 16, 16}, 2, TRUE, FALSE}, 0, 8.5}, 0}, {{{4, {8, 8, 8, 4}, 2, TRUE, FALSE}, 0, 8.6}, 0},
    {{{4, {8, 8, 2, 4}, 2, TRUE, FALSE}, 0, 6.6}, 0}, {{{4, {8, 8, 4, 4}, 2, TRUE, FALSE}, 0, 7.4}, 0},
};

/* More, by the radix in that stage, and by that of the middle pass. */
static const double RADIX_COSTS[QN_MAX_RADIX + 1] = {
    [5] = 1.8, [6] = 0.9, [7] = 1.7, [10] = 2.1, [12] = 0.75, [14] = 1.4, [15] = 1.2};
static const double FITTED_MIDDLE_COST = 5;
static const double ODD_MIDDLE_COST = 0.03; /* For each unit of the radix, unless it is even. */

/* Short ones are bound by their launches and by the time of one work-item, which holds few points.
 * Each takes any count of fitted primes. */
static const char *const SMALL_FITTED_SHAPES[] = {
    "4.4.4x4:1:4.2",       "4.4.4x4:1:4.2.2",       "4.4.4x4:1:4.4.2",
    "4.4.4x4:1:4.4.2.2",   "4.4.4x4:1:4.4.4.2",     "4.4.4.2x2:1:4.4.4.2",
    "4.4.4.4x2:1:4.4.4.2", "4.4.4.4x2:1:4.4.4.2.2", NULL,
};

/* By rising length, and the fastest of a length on an H100 first. Each length has a portable one.
 * The first of a length has as many work-items in both passes, so that it can be fused. */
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

/* Of a word, against one in another field of the same numbers. */
static const double FIELD_COSTS[QN_FIELDS] = {[QN_FIELD_TWO_PRIMES] = 1,
                                              [QN_FIELD_THREE_PRIMES] = 1.55,
                                              [QN_FIELD_FITTED_2] = 2.1,
                                              [QN_FIELD_FITTED_3] = 3.06,
                                              [QN_FIELD_FITTED_4] = 4};

/* A shape with two passes, or with four, is not tried if it costs so many times the other. */
static const double HOPELESS = 1.5;
static const double LAUNCH_COST = 3e6;
static const double SPILLING = 2;        /* Times the cost. */
static const double LONGEST_TRIED = 1.4; /* Times the least length. */
static const double MIDDLE_COST = 11.4;
static const double IDLE_COST = 0.14; /* For each step of a first radix below 16. */

enum {
    FIRST_RADICES = 8,
    BUSY_ITEMS = 256,      /* They keep a compute unit busy with fitted primes. */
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
    return qn_shape_fits(shape, items, local) && !(portable && shape->chained);
}

static gboolean suits(const QnDeviceInfo *device, const QnShapeRequest *request,
                      const QnShape *shape)
{
    const uint32_t words = qn_shape_words(shape);
    QnLayout layout;
    return words >= request->min_words && qn_shape_is_valid(shape) &&
           device_runs(device, shape, request->portable || !qn_device_may_chain(device)) &&
           qn_layout_fit(&request->modulus, shape, &layout) && layout.is_safe &&
           layout.spare_bits >= request->spare_bits;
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
static GArray *rank_listed_shapes(const QnDeviceInfo *device, const QnShapeRequest *request)
{
    GArray *found = g_array_new(FALSE, FALSE, sizeof(Candidate));
    const gboolean is_mersenne = request->modulus.p != 0;
    const QnField narrowest = is_mersenne ? QN_FIELD_FITTED_2 : QN_FIELD_TWO_PRIMES;
    const size_t fields = is_mersenne ? 3 : 2;
    const char *const *names = is_mersenne ? SMALL_FITTED_SHAPES : FERMAT_SHAPES;
    for (size_t i = 0; names[i / fields]; i++) {
        g_autofree char *name = g_strconcat(
            names[i / fields], ":split", qn_field_ending(narrowest + (QnField)(i % fields)), NULL);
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

/* The part, and those with another radix in its stage. */
static GArray *vary_parts(const FittedPart *parts, size_t count)
{
    GArray *varied = g_array_new(FALSE, FALSE, sizeof(Part));
    for (const FittedPart *fitted = parts; fitted < parts + count; fitted++) {
        const uint32_t full = fitted->part.tile.radix[fitted->stage];
        for (uint32_t radix = full; radix > full / 2; radix--) {
            Part part = fitted->part;
            part.tile.radix[fitted->stage] = radix;
            part.cost += RADIX_COSTS[radix];
            if (radix == full || RADIX_COSTS[radix] > 0)
                g_array_append_val(varied, part);
        }
    }
    return varied;
}

/* With few work-items, a pass takes as long as one of them does. */
static double fitted_pass_cost(const QnDeviceInfo *device, const Part *part, uint32_t groups)
{
    return part->cost * hypot(1, (double)BUSY_ITEMS * device->compute_units / groups /
                                     qn_tile_items(&part->tile));
}

/* Intel's cards have fewer registers than NVIDIA's and AMD's, and so may any other maker's. */
static gboolean spills(const QnDeviceInfo *device, const QnShape *shape)
{
    return device->vendor == QN_VENDOR_OTHER && device->type == QN_DEVICE_GPU &&
           (qn_tile_held(&shape->columns) * qn_field_primes(shape->field) > 16 ||
            qn_tile_held(&shape->rows) > 8);
}

static double fitted_cost(const QnDeviceInfo *device, const QnShape *shape, const Part *columns,
                          const Part *rows)
{
    const uint32_t primes = qn_field_primes(shape->field);
    const gboolean has_middle = shape->middle > 1;
    const double each =
        fitted_pass_cost(device, columns, qn_shape_tiles(shape)) +
        fitted_pass_cost(device, rows, primes * qn_shape_row_groups(shape)) +
        has_middle * (FITTED_MIDDLE_COST + shape->middle % 2 * shape->middle * ODD_MIDDLE_COST);
    return each * FIELD_COSTS[shape->field] * qn_shape_words(shape) *
               (spills(device, shape) ? SPILLING : 1) +
           (has_middle ? 4 : 2) * LAUNCH_COST;
}

/* The shortest with these tiles, with a middle pass or without. Finding a length's primes takes
 * time, so one is passed over if the largest primes would not serve it, or if it is far from the
 * cheapest. */
static void add_fitted_shape(const QnDeviceInfo *device, const QnShapeRequest *request,
                             QnShape shape, const Part *columns, const Part *rows, GArray *found)
{
    const double fewest_words =
        fmax(2.0 * request->modulus.p /
                 (QN_FITTED_BITS * qn_field_primes(shape.field) - 10 - 2 * request->spare_bits),
             request->min_words);
    const uint32_t last = shape.middle == 1 ? 1 : QN_MAX_RADIX;
    shape.middle =
        (uint32_t)fmax(shape.middle, ceil(fewest_words * shape.middle / qn_shape_words(&shape)));
    for (; shape.middle <= last && qn_shape_words(&shape) <= LONGEST_TRIED * fewest_words;
         shape.middle++) {
        const Candidate candidate = {shape, fitted_cost(device, &shape, columns, rows)};
        if (found->len == GPU_TRIALS &&
            cheapest_first(&candidate, &g_array_index(found, Candidate, GPU_TRIALS - 1)) >= 0)
            return;
        if (suits(device, request, &shape)) {
            g_array_sort(g_array_append_val(found, candidate), cheapest_first);
            g_array_set_size(found, MIN(found->len, GPU_TRIALS));
            return;
        }
    }
}

static GArray *rank_fitted_shapes(const QnDeviceInfo *device, const QnShapeRequest *request,
                                  gboolean with_middle)
{
    GArray *found = g_array_new(FALSE, FALSE, sizeof(Candidate));
    g_autoptr(GArray) all_columns = vary_parts(FITTED_COLUMNS, G_N_ELEMENTS(FITTED_COLUMNS));
    g_autoptr(GArray) all_rows = vary_parts(FITTED_ROWS, G_N_ELEMENTS(FITTED_ROWS));
    for (guint i = 0; i < all_columns->len * all_rows->len; i++) {
        const Part *columns = &g_array_index(all_columns, Part, i / all_rows->len);
        const Part *rows = &g_array_index(all_rows, Part, i % all_rows->len);
        QnShape shape = {.columns = columns->tile,
                         .weave = columns->weave,
                         .middle = with_middle ? 2 : 1,
                         .rows = rows->tile};
        for (shape.field = QN_FIELD_FITTED_2; shape.field <= QN_FIELD_FITTED_4; shape.field++)
            add_fitted_shape(device, request, shape, columns, rows, found);
    }
    return found;
}

/* The cheapest with two passes and with four take turns, the cheaper first. */
static GArray *rank_integer_shapes(const QnDeviceInfo *device, const QnShapeRequest *request)
{
    GArray *found = rank_listed_shapes(device, request);
    if (found->len > 0 || !request->modulus.p)
        return found;
    g_autoptr(GArray) two = rank_fitted_shapes(device, request, FALSE);
    g_autoptr(GArray) four = rank_fitted_shapes(device, request, TRUE);
    const gboolean four_first =
        two->len == 0 || (four->len > 0 && cheapest_first(four->data, two->data) < 0);
    for (guint i = 0; i < 2 * GPU_TRIALS; i++) {
        const GArray *ranked = (i % 2 == 0) == four_first ? four : two;
        const Candidate *next =
            i / 2 < ranked->len ? &g_array_index(ranked, Candidate, i / 2) : NULL;
        if (next &&
            (found->len == 0 || next->cost < HOPELESS * g_array_index(found, Candidate, 0).cost))
            g_array_append_vals(found, next, 1);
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
    /* Fused, the rows have all primes at once. */
    const gboolean rows_fit = qn_field_channels(shape.field) == 1 || qn_tile_held(&shape.rows) <= 4;
    shape.fused = fuse && shape.chained && qn_device_may_fuse(device) && shape.middle == 1 &&
                  rows_fit &&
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
    /* On a CPU, compiling more shapes would take longer than the jobs it is fit for. */
    const gboolean is_gpu = device->type == QN_DEVICE_GPU;
    g_autoptr(GArray) integer = is_gpu || real->len == 0
                                    ? rank_integer_shapes(device, request)
                                    : g_array_new(FALSE, FALSE, sizeof(Candidate));
    for (guint i = 0; i < (is_gpu ? GPU_TRIALS : 1); i++) {
        add_variants(device, request, real, i, i == 0, shapes);
        add_variants(device, request, integer, i, i == 0, shapes);
    }
    return shapes->len > 0 ||
           qn_fail(error, QN_ERROR_NO_DEVICE, "%s can run no transform that is long enough%s",
                   device->name, request->min_words ? " for --fft; leave that option out" : "");
}

GArray *qn_shapes_plan(const QnDeviceInfo *device, const QnShapeRequest *request, GError **error)
{
    g_autoptr(GArray) shapes = g_array_new(FALSE, FALSE, sizeof(QnShape));
    const gboolean chosen = request->shape && qn_shape_words(request->shape) >= request->min_words;
    if (!(chosen ? add_users_shape : add_best_shapes)(device, request, shapes, error))
        return NULL;
    return g_steal_pointer(&shapes);
}
