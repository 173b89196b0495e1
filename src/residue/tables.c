#include "residue/tables.h"

#include <math.h>

typedef struct {
    double re, im;
} Complex;

typedef struct {
    long double re, im;
} LongComplex;

/* Powers of exp(-2 pi i / order) as products from two short tables: as exact, once rounded to a
 * double, as a call of sincosl for each, and many times faster. */
typedef struct {
    uint32_t order;
    uint32_t step;
    LongComplex *fine;   /* Powers 0, 1, ... below `step`. */
    LongComplex *coarse; /* Powers 0, step, 2 step, ... */
} Roots;

static void roots_clear(Roots *roots)
{
    g_free(roots->fine);
    g_free(roots->coarse);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Roots, roots_clear)

static Roots roots_of_order(uint32_t order)
{
    const uint32_t step = (uint32_t)sqrt(order) + 1;
    const Roots roots = {order, step, g_new0(LongComplex, step), g_new0(LongComplex, step)};
    for (uint32_t i = 0; i < step; i++) {
        const long double angle = -2 * M_PIl * i / order;
        roots.fine[i] = (LongComplex){cosl(angle), sinl(angle)};
        roots.coarse[i] = (LongComplex){cosl(angle * step), sinl(angle * step)};
    }
    return roots;
}

static Complex root(const Roots *roots, uint64_t power)
{
    power %= roots->order;
    const LongComplex a = roots->fine[power % roots->step];
    const LongComplex b = roots->coarse[power / roots->step];
    return (Complex){(double)(a.re * b.re - a.im * b.im), (double)(a.re * b.im + a.im * b.re)};
}

/* Last-stage butterflies in one lane. */
static uint32_t last_butterflies(const QnTile *tile)
{
    return qn_tile_length(tile) / tile->radix[tile->stages - 1];
}

static size_t twiddle_count(const QnTile *tile)
{
    return qn_tile_length(tile) - tile->radix[tile->stages - 1] +
           (tile->paired ? last_butterflies(tile) : 0);
}

static void fill_twiddles(const QnTile *tile, Complex *out)
{
    const uint32_t length = qn_tile_length(tile);
    g_auto(Roots) roots = roots_of_order(length);
    uint64_t blocks = 1;
    for (uint32_t stage = 0; stage + 1 < tile->stages; stage++) {
        const uint64_t span = length / blocks / tile->radix[stage];
        for (uint32_t leg = 1; leg < tile->radix[stage]; leg++) {
            for (uint32_t i = 0; i < span; i++)
                *out++ = root(&roots, blocks * leg * i);
        }
        blocks *= tile->radix[stage];
    }
    for (uint32_t i = 0; tile->paired && i < last_butterflies(tile); i++)
        *out++ = root(&roots, qn_tile_frequency(tile, i));
}

/* The frequency that the column pass leaves in a row of memory. */
static uint32_t frequency_in_row(const QnTile *columns, uint32_t row)
{
    const uint32_t butterflies = last_butterflies(columns);
    return qn_tile_frequency(columns, row % butterflies) + row / butterflies * butterflies;
}

static void fill_middle_twists(const QnShape *shape, Complex *out)
{
    const uint32_t height = qn_tile_length(&shape->columns);
    g_auto(Roots) roots = roots_of_order(height * shape->middle);
    for (uint32_t row = 0; row < height; row++) {
        for (uint64_t leg = 0; leg < shape->middle; leg++)
            *out++ = root(&roots, leg * frequency_in_row(&shape->columns, row));
    }
}

typedef struct {
    uint32_t frequency;
    uint32_t start[2]; /* Of the row and of its mirror, in points. */
} RowPair;

/* In the order of memory, so that groups which run together share cache lines and DRAM pages. */
static RowPair *row_pairs(const QnShape *shape)
{
    const uint32_t height = qn_tile_length(&shape->columns);
    const uint32_t rows = height * shape->middle;
    const uint32_t weave = shape->weave;
    g_autofree uint32_t *frequencies = g_new0(uint32_t, rows);
    g_autofree uint32_t *starts = g_new0(uint32_t, rows); /* By frequency. */
    for (uint32_t i = 0; i < rows; i++) {
        const uint32_t band = i / weave / shape->middle;
        const uint32_t part = i / weave % shape->middle;
        frequencies[i] =
            frequency_in_row(&shape->columns, band * weave + i % weave) + part * height;
        starts[frequencies[i]] = band * qn_shape_pitch(shape) +
                                 part * qn_tile_length(&shape->rows) * weave +
                                 i % weave * shape->columns.lanes;
    }
    RowPair *pairs = g_new0(RowPair, qn_shape_row_pairs(shape));
    uint32_t count = 0;
    for (uint32_t i = 0; i < rows; i++) {
        const uint32_t k = frequencies[i];
        const uint32_t mirror = (rows - k) % rows;
        if (starts[k] <= starts[mirror])
            pairs[count++] = (RowPair){k, {starts[k], starts[mirror]}};
    }
    g_assert(count == qn_shape_row_pairs(shape));
    return pairs;
}

static void fill_row_starts(const QnShape *shape, uint32_t *out)
{
    g_autofree RowPair *pairs = row_pairs(shape);
    for (size_t i = 0; i < qn_shape_row_pairs(shape); i++)
        memcpy(out + 2 * i, pairs[i].start, sizeof pairs[i].start);
}

static void fill_row_twists(const QnShape *shape, Complex *out)
{
    g_autofree RowPair *pairs = row_pairs(shape);
    g_auto(Roots) roots = roots_of_order(qn_shape_words(shape) / 2);
    const uint32_t legs = shape->rows.radix[0];
    const uint32_t span = qn_tile_length(&shape->rows) / legs;
    for (uint32_t pair = 0; pair < qn_shape_row_pairs(shape); pair++) {
        const uint64_t k = pairs[pair].frequency;
        for (uint32_t i = 0; i < span; i++)
            *out++ = root(&roots, k * i);
        for (uint32_t leg = 0; leg < legs; leg++)
            *out++ = root(&roots, k * leg * span);
    }
}

size_t qn_table_bytes(const QnShape *shape, QnTable table)
{
    const size_t pairs = qn_shape_row_pairs(shape);
    const uint32_t legs = shape->rows.radix[0];
    const size_t bytes[QN_TABLES] = {
        [QN_TABLE_COLUMN_TWIDDLES] = sizeof(Complex) * twiddle_count(&shape->columns),
        [QN_TABLE_MIDDLE_TWISTS] =
            sizeof(Complex) * qn_tile_length(&shape->columns) * shape->middle,
        [QN_TABLE_ROW_STARTS] = sizeof(uint32_t) * 2 * pairs,
        [QN_TABLE_ROW_TWISTS] =
            sizeof(Complex) * pairs * (qn_tile_length(&shape->rows) / legs + legs),
        [QN_TABLE_ROW_TWIDDLES] = sizeof(Complex) * twiddle_count(&shape->rows),
    };
    return bytes[table];
}

GBytes *qn_table_make(const QnShape *shape, QnTable table)
{
    const size_t bytes = qn_table_bytes(shape, table);
    void *out = g_malloc(bytes);
    if (table == QN_TABLE_MIDDLE_TWISTS)
        fill_middle_twists(shape, out);
    else if (table == QN_TABLE_ROW_STARTS)
        fill_row_starts(shape, out);
    else if (table == QN_TABLE_ROW_TWISTS)
        fill_row_twists(shape, out);
    else
        fill_twiddles(table == QN_TABLE_ROW_TWIDDLES ? &shape->rows : &shape->columns, out);
    return g_bytes_new_take(out, bytes);
}
