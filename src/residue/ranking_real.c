/* The shapes in double precision. */
#include <math.h>

#include "residue/ranking.h"

/* Up to 256K words a squaring is bound by the latency of its passes, so powers of two will do. They
 * share tiles, and with them compiled programs. */
static const char *const SMALL_SHAPES[] = {
    "8.8x4:1:4.2:split",     "8.8x4:1:4.4:split",     "8.8x4:1:8.4:split",
    "8.8x4:1:4.4.4:split",   "8.8x4:1:8.4.4:split",   "8.8x4:1:8.8.4:split",
    "8.4.4x4:1:8.8.4:split", "8.8.4x4:1:8.8.4:split", "8.8.4x4:1:2.8.8.4:split",
};

/* Larger shapes join one tile of each list. Where a tile has a range of first radices, lengths are
 * a few percent apart. */
typedef struct {
    QnTile tile;
    uint32_t least_radix;
    uint32_t weave;
    double cost; /* For each word. */
} Part;

/* Folded tiles with a first radix from 10 on have one group on a compute unit, in NVIDIA's large
 * local memory. */
static const Part COLUMNS[] = {
    {{2, {16, 16}, 8, FALSE, FALSE}, 9, 1, 6.8},
    {{3, {16, 2, 16}, 8, FALSE, FALSE}, 9, 1, 7.7},
    {{3, {16, 4, 16}, 4, FALSE, FALSE}, 9, 1, 8.6},
    {{3, {16, 8, 16}, 2, FALSE, FALSE}, 9, 2, 12},
    {{3, {4, 8, 16}, 4, FALSE, TRUE}, 4, 2, 7.3},
    {{3, {8, 8, 16}, 2, FALSE, TRUE}, 6, 2, 7.9},
    {{3, {4, 16, 16}, 4, FALSE, TRUE}, 4, 2, 7.9},
    {{3, {8, 16, 16}, 2, FALSE, TRUE}, 6, 2, 9.0},
    {{3, {16, 16, 16}, 2, FALSE, TRUE}, 10, 2, 10.4},
};

/* The last tile takes a whole compute unit too. */
static const Part ROWS[] = {
    {{3, {16, 4, 8}, 2, TRUE, FALSE}, 9, 0, 6.5},
    {{3, {16, 8, 8}, 2, TRUE, FALSE}, 9, 0, 6.4},
    {{3, {16, 16, 8}, 2, TRUE, FALSE}, 9, 0, 6.5},
    {{3, {32, 16, 8}, 2, TRUE, FALSE}, 18, 0, 8.2},
};

static const double MIDDLE_COST = 11;
static const double UNFOLDED_COST = 1; /* For rows that are not beside their mirrors. */
static const double IDLE_COST = 2.6;   /* Times the share that the first radix is short by. */
static const double ODD_COST = 0.045;  /* For each unit of a first radix that is prime. */

/* Groups go to the compute units in rounds, of which the last may leave some idle. The others
 * are a little faster then. */
static double pass_cost(const QnDeviceInfo *device, const Part *part, const QnTile *tile,
                        uint32_t groups)
{
    const uint32_t first = tile->radix[0];
    const double rounds = (double)groups / MAX(device->compute_units, 1);
    const double each = part->cost + IDLE_COST * (1 - (double)first / part->tile.radix[0]) +
                        (first == 11 || first == 13 ? ODD_COST * first : 0);
    return each * (rounds < 4 ? sqrt(ceil(rounds) / rounds) : 1);
}

static void add_shape(const QnDeviceInfo *device, const QnShapeRequest *request, QnShape shape,
                      const Part *columns, const Part *rows, GArray *found)
{
    const uint32_t most = shape.columns.folded ? 1 : QN_MAX_RADIX;
    while (shape.middle <= most && !qn_shape_suits(device, request, &shape))
        shape.middle++;
    if (shape.middle > most)
        return;
    const double each = pass_cost(device, columns, &shape.columns, qn_shape_tiles(&shape)) +
                        pass_cost(device, rows, &shape.rows, qn_shape_row_groups(&shape)) +
                        (shape.middle > 1       ? MIDDLE_COST
                         : shape.columns.folded ? 0
                                                : UNFOLDED_COST);
    const QnCandidate candidate = {
        shape, qn_cost_with_launches(device, request, &shape, each * qn_shape_words(&shape))};
    g_array_append_val(found, candidate);
}

static void add_shapes(const QnDeviceInfo *device, const QnShapeRequest *request,
                       const Part *columns, const Part *rows, GArray *found)
{
    QnShape shape = {
        .columns = columns->tile, .weave = columns->weave, .middle = 1, .rows = rows->tile};
    for (; shape.columns.radix[0] >= columns->least_radix; shape.columns.radix[0]--) {
        for (shape.rows = rows->tile; shape.rows.radix[0] >= rows->least_radix;
             shape.rows.radix[0]--)
            add_shape(device, request, shape, columns, rows, found);
    }
}

GArray *qn_rank_real(const QnDeviceInfo *device, const QnShapeRequest *request)
{
    GArray *found = g_array_new(FALSE, FALSE, sizeof(QnCandidate));
    for (size_t i = 0; i < G_N_ELEMENTS(SMALL_SHAPES); i++) {
        QnCandidate small = {0};
        if (qn_shape_parse(SMALL_SHAPES[i], &small.shape, NULL) &&
            qn_shape_suits(device, request, &small.shape))
            return g_array_append_val(found, small);
    }
    for (size_t c = 0; c < G_N_ELEMENTS(COLUMNS); c++) {
        for (size_t r = 0; r < G_N_ELEMENTS(ROWS); r++)
            add_shapes(device, request, &COLUMNS[c], &ROWS[r], found);
    }
    g_array_sort(found, qn_cheapest_first);
    return found;
}
