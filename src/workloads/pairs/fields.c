/* The points' directions fall into cubic cells, and cells that touch make a field. The scatter
 * among the cells of a field measures how far clustering and chance can move the field's share. */
#include "workloads/pairs/fields.h"

#include <math.h>

#include "workloads/pairs/points.h"
#include "workloads/pairs/rule.h"

enum {
    ENOUGH_CELLS = 128,        /* Large cells are nearly independent of each other. */
    LEAST_RANDOMS_A_CELL = 16, /* On average, so that the cells of one field have no holes. */
    LEAST_CELLS_TO_JUDGE = 8,
    COARSEST_LEVEL = 2, /* The side of a cell is 2^-level. */
    FINEST_LEVEL = 14,
    KEY_BITS = FINEST_LEVEL + 2,
};

static const double MOST_SIGMAS = 5;

/* Of a cell, or of several. The weights are shares of the whole. */
typedef struct {
    double data, randoms;
    double data_squares;              /* Of the points' weights. */
    double cell_dd, cell_dr, cell_rr; /* Of the cells' weights: sums of squares and products. */
    double direction[3];
    guint cells;
} Sums;

typedef struct {
    int64_t key;
    Sums sums;
    gboolean taken; /* It has been given to a field. */
} Cell;

static int64_t key_step(int x, int y, int z)
{
    return ((int64_t)x * (1 << KEY_BITS) + y) * (1 << KEY_BITS) + z;
}

static void add_points(GHashTable *cells, int level, const GPtrArray *sample, gboolean are_data)
{
    double total = 0;
    for (guint i = 0; i < sample->len; i++)
        total += ((const QnPoint *)sample->pdata[i])->weight;
    for (guint i = 0; i < sample->len; i++) {
        const QnPoint *point = sample->pdata[i];
        double direction[3];
        qn_direction_of(point->at, direction);
        int at[3];
        for (int axis = 0; axis < 3; axis++)
            at[axis] = (int)floor(ldexp(direction[axis], level));
        const int64_t key = key_step(at[0], at[1], at[2]);
        Cell *cell = g_hash_table_lookup(cells, &key);
        if (!cell) {
            cell = g_memdup2(&(Cell){.key = key}, sizeof *cell);
            g_hash_table_insert(cells, &cell->key, cell);
        }
        const double share = point->weight / total;
        *(are_data ? &cell->sums.data : &cell->sums.randoms) += share;
        cell->sums.data_squares += are_data ? share * share : 0;
        for (int axis = 0; axis < 3; axis++)
            cell->sums.direction[axis] += direction[axis];
    }
}

static GHashTable *cells_of(const GPtrArray *randoms, int level)
{
    GHashTable *cells = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free);
    add_points(cells, level, randoms, FALSE);
    return cells;
}

static int choose_level(const GPtrArray *randoms)
{
    for (int level = COARSEST_LEVEL; level < FINEST_LEVEL; level++) {
        g_autoptr(GHashTable) cells = cells_of(randoms, level);
        if (g_hash_table_size(cells) * LEAST_RANDOMS_A_CELL > randoms->len)
            return MAX(level - 1, COARSEST_LEVEL);
        if (g_hash_table_size(cells) >= ENOUGH_CELLS)
            return level;
    }
    return FINEST_LEVEL;
}

static void add_sums(Sums *sums, const Sums *more)
{
    sums->data += more->data;
    sums->randoms += more->randoms;
    sums->data_squares += more->data_squares;
    sums->cell_dd += more->data * more->data;
    sums->cell_dr += more->data * more->randoms;
    sums->cell_rr += more->randoms * more->randoms;
    for (int axis = 0; axis < 3; axis++)
        sums->direction[axis] += more->direction[axis];
    sums->cells++;
}

/* Takes all the cells that are connected with `first`. */
static Sums take_field(GHashTable *cells, Cell *first)
{
    Sums sums = {0};
    g_autoptr(GPtrArray) found = g_ptr_array_new();
    g_ptr_array_add(found, first);
    first->taken = TRUE;
    for (guint i = 0; i < found->len; i++) {
        const Cell *cell = found->pdata[i];
        add_sums(&sums, &cell->sums);
        for (int k = 0; k < 27; k++) {
            const int64_t key = cell->key + key_step(k % 3 - 1, k / 3 % 3 - 1, k / 9 - 1);
            Cell *next = g_hash_table_lookup(cells, &key);
            if (next && !next->taken) {
                next->taken = TRUE;
                g_ptr_array_add(found, next);
            }
        }
    }
    return sums;
}

/* The squared residuals of the cells' data about the field's own ratio of data to randoms, and at
 * least what shot noise gives. */
static double scatter_of(const Sums *field)
{
    const double ratio = field->randoms > 0 ? field->data / field->randoms : 0;
    return fmax(field->cell_dd - 2 * ratio * field->cell_dr + ratio * ratio * field->cell_rr,
                field->data_squares);
}

/* By how many standard errors the field's ratio of data to randoms differs from that of the rest.
 */
static double significance(const Sums *field, double all_scatter, guint all_cells)
{
    const double rest = 1 - field->randoms;
    if (MIN(field->cells, all_cells - field->cells) < LEAST_CELLS_TO_JUDGE ||
        MIN(field->randoms, rest) < 1e-9)
        return 0;
    const double own = scatter_of(field);
    const double variance = fmax(own / field->randoms, (all_scatter - own) / rest);
    return fabs(field->data / field->randoms - (1 - field->data) / rest) /
           sqrt(variance * (1 / field->randoms + 1 / rest));
}

static QnSkyField describe(const Sums *field)
{
    const double *at = field->direction;
    return (QnSkyField){fmod(atan2(at[1], at[0]) * 180 / G_PI + 360, 360),
                        atan2(at[2], hypot(at[0], at[1])) * 180 / G_PI, field->data,
                        field->randoms};
}

/* With weights of both signs, a field's weight says nothing of its density. */
static gboolean has_density(const GPtrArray *sample)
{
    for (guint i = 0; i < sample->len; i++) {
        if (((const QnPoint *)sample->pdata[i])->weight < 0)
            return FALSE;
    }
    return sample->len > 0;
}

QnFieldBalance qn_sky_fields_weigh(const GPtrArray *data, const GPtrArray *randoms)
{
    if (!has_density(data) || !has_density(randoms))
        return (QnFieldBalance){0};
    const int level = choose_level(randoms);
    g_autoptr(GHashTable) cells = cells_of(randoms, level);
    add_points(cells, level, data, TRUE);
    g_autoptr(GArray) fields = g_array_new(FALSE, FALSE, sizeof(Sums));
    g_autoptr(GList) all = g_hash_table_get_values(cells);
    double scatter = 0;
    for (const GList *link = all; link; link = link->next) {
        if (((Cell *)link->data)->taken)
            continue;
        const Sums field = take_field(cells, link->data);
        scatter += scatter_of(&field);
        g_array_append_val(fields, field);
    }
    QnFieldBalance balance = {0};
    double worst = 0;
    for (guint i = 0; i < fields->len; i++) {
        const Sums *field = &g_array_index(fields, Sums, i);
        if (significance(field, scatter, g_hash_table_size(cells)) < MOST_SIGMAS)
            continue;
        const double excess = field->data - field->randoms;
        const double part = excess * excess / field->randoms;
        balance.bias += part;
        balance.odd = part > worst ? describe(field) : balance.odd;
        worst = MAX(worst, part);
    }
    return balance;
}
