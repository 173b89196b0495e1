/* The shapes over primes that are fitted to the length. */
#include <math.h>

#include "residue/primes.h"
#include "residue/ranking.h"

typedef struct {
    QnTile tile;
    uint32_t weave;
    double cost; /* For each word and prime. */
} Part;

/* A shape joins one tile of each list. One stage of a tile may have any
 * radix that has a cost below, in the place of its 8 or 16. */
typedef struct {
    Part part;
    uint32_t stage;
} VariedPart;

static const VariedPart COLUMNS[] = {
    {{{2, {8, 8}, 16, FALSE, FALSE}, 1, 4.9}, 1},
    {{{3, {8, 8, 2}, 8, FALSE, FALSE}, 1, 5.9}, 0},
    {{{3, {8, 8, 4}, 4, FALSE, FALSE}, 2, 6.3}, 0},
    {{{3, {8, 8, 8}, 4, FALSE, FALSE}, 2, 7.4}, 0},
    {{{3, {8, 8, 8}, 2, FALSE, FALSE}, 4, 8.5}, 0},
    {{{3, {4, 4, 4}, 4, FALSE, FALSE}, 1, 6.5}, 0},
    {{{4, {4, 4, 4, 2}, 4, FALSE, FALSE}, 2, 7.4}, 0},
    {{{4, {4, 4, 4, 4}, 4, FALSE, FALSE}, 2, 7.9}, 0},
    {{{5, {4, 4, 4, 4, 2}, 2, FALSE, FALSE}, 4, 9.5}, 0},
};

static const VariedPart ROWS[] = {
    {{{3, {8, 8, 4}, 2, TRUE, FALSE}, 0, 5.4}, 0},
    {{{3, {8, 8, 8}, 2, TRUE, FALSE}, 0, 5.3}, 0},
    {{{3, {16, 8, 8}, 2, TRUE, FALSE}, 0, 5.35}, 0},
    {{{3, {16, 16, 8}, 2, TRUE, FALSE}, 0, 6.2}, 1},
    {{{3, {16, 16, 16}, 2, TRUE, FALSE}, 0, 8.5}, 0},
    {{{4, {8, 8, 8, 4}, 2, TRUE, FALSE}, 0, 8.6}, 0},
    {{{4, {8, 8, 2, 4}, 2, TRUE, FALSE}, 0, 6.6}, 0},
    {{{4, {8, 8, 4, 4}, 2, TRUE, FALSE}, 0, 7.4}, 0},
};

/* Extra costs, by the radix of the varied stage and by the radix of the middle pass. */
static const double RADIX_COSTS[QN_MAX_RADIX + 1] = {
    [5] = 1.8, [6] = 0.9, [7] = 1.7, [10] = 2.1, [12] = 0.75, [14] = 1.4, [15] = 1.2};
static const double MIDDLE_COST = 5;
static const double ODD_MIDDLE_COST = 0.03; /* For each unit of the radix, unless it is even. */

/* Short transforms are bound by their launches and by the time of one work-item, which holds few
 * points. Each takes any count of fitted primes. */
static const char *const SMALL_SHAPES[] = {
    "4.4.4x4:1:4.2",     "4.4.4x4:1:4.2.2",     "4.4.4x4:1:4.4.2",     "4.4.4x4:1:4.4.2.2",
    "4.4.4x4:1:4.4.4.2", "4.4.4.2x2:1:4.4.4.2", "4.4.4.4x2:1:4.4.4.2", "4.4.4.4x2:1:4.4.4.2.2",
};

static const double SMALL_COST = 15; /* The cost of both passes. */

/* The relative cost of a word in each field. */
static const double FIELD_COSTS[QN_FIELDS] = {
    [QN_FIELD_FITTED_2] = 2.1, [QN_FIELD_FITTED_3] = 3.06, [QN_FIELD_FITTED_4] = 4};

/* A shape with two passes, or with four, is not tried if it costs this many times the other. */
static const double HOPELESS = 1.5;
static const double LAUNCH_COST = 3e6;
static const double SPILLING = 2;        /* The factor on the cost of a shape that spills. */
static const double LONGEST_TRIED = 1.4; /* Times the least length. */

enum {
    BUSY_ITEMS = 256, /* This many work-items keep a compute unit busy. */
};

/* The shortest small shape that will do, with the fewest primes. */
static GArray *rank_small_shapes(const QnDeviceInfo *device, const QnShapeRequest *request)
{
    GArray *found = g_array_new(FALSE, FALSE, sizeof(QnCandidate));
    for (size_t i = 0; i < G_N_ELEMENTS(SMALL_SHAPES); i++) {
        for (QnField field = QN_FIELD_FITTED_2; field <= QN_FIELD_FITTED_4; field++) {
            g_autofree char *name =
                g_strconcat(SMALL_SHAPES[i], ":split", qn_field_ending(field), NULL);
            QnShape shape;
            if (!qn_shape_parse(name, &shape, NULL) || !qn_shape_suits(device, request, &shape))
                continue;
            const QnCandidate small = {
                shape, SMALL_COST * FIELD_COSTS[field] * qn_shape_words(&shape) + 2 * LAUNCH_COST};
            return g_array_append_val(found, small);
        }
    }
    return found;
}

/* Each part as it is listed, and with every other radix that its varied stage may have. */
static GArray *vary_parts(const VariedPart *parts, size_t count)
{
    GArray *varied = g_array_new(FALSE, FALSE, sizeof(Part));
    for (const VariedPart *fitted = parts; fitted < parts + count; fitted++) {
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
static double pass_cost(const QnDeviceInfo *device, const Part *part, uint32_t groups)
{
    return part->cost * hypot(1, (double)BUSY_ITEMS * device->compute_units / groups /
                                     qn_tile_items(&part->tile));
}

/* Intel's cards have fewer registers than NVIDIA's and AMD's, and so may any other maker's. */
static gboolean spills(const QnDeviceInfo *device, const QnShape *shape)
{
    return device->compiler == QN_VENDOR_OTHER && device->type == QN_DEVICE_GPU &&
           (qn_tile_held(&shape->columns) * qn_field_primes(shape->field) > 16 ||
            qn_tile_held(&shape->rows) > 8);
}

static double cost_of(const QnDeviceInfo *device, const QnShape *shape, const Part *columns,
                      const Part *rows)
{
    const uint32_t primes = qn_field_primes(shape->field);
    const gboolean has_middle = shape->middle > 1;
    const double each =
        pass_cost(device, columns, qn_shape_tiles(shape)) +
        pass_cost(device, rows, primes * qn_shape_row_groups(shape)) +
        (has_middle ? MIDDLE_COST + (shape->middle % 2 ? shape->middle * ODD_MIDDLE_COST : 0) : 0);
    return each * FIELD_COSTS[shape->field] * qn_shape_words(shape) *
               (spills(device, shape) ? SPILLING : 1) +
           (has_middle ? 4 : 2) * LAUNCH_COST;
}

/* Adds the shortest shape with these tiles, with a middle pass or without. Finding a length's
 * primes takes time, so a length is passed over if the largest primes would not serve it, or if it
 * is far from the cheapest. */
static void add_shape(const QnDeviceInfo *device, const QnShapeRequest *request, QnShape shape,
                      const Part *columns, const Part *rows, GArray *found)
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
        const QnCandidate candidate = {shape, cost_of(device, &shape, columns, rows)};
        if (found->len == QN_RANKED_SHAPES &&
            qn_cheapest_first(&candidate,
                              &g_array_index(found, QnCandidate, QN_RANKED_SHAPES - 1)) >= 0)
            return;
        if (qn_shape_suits(device, request, &shape)) {
            g_array_sort(g_array_append_val(found, candidate), qn_cheapest_first);
            g_array_set_size(found, MIN(found->len, QN_RANKED_SHAPES));
            return;
        }
    }
}

static GArray *rank_shapes(const QnDeviceInfo *device, const QnShapeRequest *request,
                           gboolean with_middle)
{
    GArray *found = g_array_new(FALSE, FALSE, sizeof(QnCandidate));
    g_autoptr(GArray) all_columns = vary_parts(COLUMNS, G_N_ELEMENTS(COLUMNS));
    g_autoptr(GArray) all_rows = vary_parts(ROWS, G_N_ELEMENTS(ROWS));
    for (guint i = 0; i < all_columns->len * all_rows->len; i++) {
        const Part *columns = &g_array_index(all_columns, Part, i / all_rows->len);
        const Part *rows = &g_array_index(all_rows, Part, i % all_rows->len);
        QnShape shape = {.columns = columns->tile,
                         .weave = columns->weave,
                         .middle = with_middle ? 2 : 1,
                         .rows = rows->tile};
        for (shape.field = QN_FIELD_FITTED_2; shape.field <= QN_FIELD_FITTED_4; shape.field++)
            add_shape(device, request, shape, columns, rows, found);
    }
    return found;
}

/* The cheapest shapes with two passes and with four take turns, the cheaper first. */
GArray *qn_rank_fitted(const QnDeviceInfo *device, const QnShapeRequest *request)
{
    GArray *found = rank_small_shapes(device, request);
    if (found->len > 0)
        return found;
    g_autoptr(GArray) two = rank_shapes(device, request, FALSE);
    g_autoptr(GArray) four = rank_shapes(device, request, TRUE);
    const gboolean four_first =
        two->len == 0 || (four->len > 0 && qn_cheapest_first(four->data, two->data) < 0);
    for (guint i = 0; i < 2 * QN_RANKED_SHAPES; i++) {
        const GArray *ranked = (i % 2 == 0) == four_first ? four : two;
        const QnCandidate *next =
            i / 2 < ranked->len ? &g_array_index(ranked, QnCandidate, i / 2) : NULL;
        if (next &&
            (found->len == 0 || next->cost < HOPELESS * g_array_index(found, QnCandidate, 0).cost))
            g_array_append_vals(found, next, 1);
    }
    return found;
}
