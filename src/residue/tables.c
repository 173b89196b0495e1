#include "residue/tables.h"

#include "residue/roots.h"

/* Last-stage butterflies in one lane. */
static uint32_t last_butterflies(const QnTile *tile)
{
    return qn_tile_length(tile) / tile->radix[tile->stages - 1];
}

static size_t twist_count(const QnTile *rows)
{
    return last_butterflies(rows) + rows->radix[rows->stages - 1];
}

/* Of a line's first stages. Its frequencies are the powers twist, twist + step, ... of the root. */
static void put_twiddles(const QnRoots *roots, const QnTile *tile, uint32_t stages, uint64_t twist,
                         uint64_t step, QnRootTable *out)
{
    QnTile so_far = *tile;
    for (so_far.stages = 1; so_far.stages <= stages; so_far.stages++) {
        const uint64_t span = qn_tile_length(tile) / qn_tile_length(&so_far);
        const uint32_t blocks = last_butterflies(&so_far);
        for (uint32_t leg = 1; leg < tile->radix[so_far.stages - 1]; leg++) {
            for (uint32_t i = 0; i < blocks; i++)
                qn_roots_put(roots, (twist + step * qn_tile_frequency(&so_far, i)) * leg * span,
                             out);
        }
    }
}

static void fill_twiddles(QnField field, const QnTile *tile, char *start)
{
    g_autoptr(QnRoots) roots = qn_roots_new(field, qn_tile_length(tile));
    put_twiddles(roots, tile, tile->stages, 0, 1, &(QnRootTable){start, qn_tile_length(tile), 0});
}

/* The frequency that the column pass leaves in a row of memory. */
static uint32_t frequency_in_row(const QnTile *columns, uint32_t row)
{
    const uint32_t butterflies = last_butterflies(columns);
    return qn_tile_frequency(columns, row % butterflies) + row / butterflies * butterflies;
}

/* `odd` is 1 for a negacyclic convolution, whose frequencies are half more; else 0. */
static void fill_middle_twists(const QnShape *shape, uint32_t odd, char *start)
{
    QnRootTable out = {start, shape->middle, 0};
    const uint32_t height = qn_tile_length(&shape->columns);
    g_autoptr(QnRoots) roots = qn_roots_new(shape->field, 2 * height * shape->middle);
    for (uint32_t row = 0; row < height; row++) {
        for (uint64_t leg = 0; leg < shape->middle; leg++)
            qn_roots_put(roots, leg * (2 * frequency_in_row(&shape->columns, row) + odd), &out);
    }
}

typedef struct {
    uint32_t frequency;
    uint32_t start[2]; /* Of the row and of its mirror, in points. */
} RowGroup;

/* In the order of memory, so that groups which run together share cache lines and DRAM pages. */
static RowGroup *row_groups(const QnShape *shape)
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
    RowGroup *groups = g_new0(RowGroup, qn_shape_row_groups(shape));
    uint32_t count = 0;
    for (uint32_t i = 0; i < rows; i++) {
        const uint32_t k = frequencies[i];
        const uint32_t mirror = shape->rows.paired ? (rows - k) % rows : k;
        if (starts[k] <= starts[mirror])
            groups[count++] = (RowGroup){k, {starts[k], starts[mirror]}};
    }
    g_assert(count == qn_shape_row_groups(shape));
    return groups;
}

static void fill_row_starts(const QnShape *shape, uint32_t *out)
{
    g_autofree RowGroup *groups = row_groups(shape);
    for (size_t i = 0; i < qn_shape_row_groups(shape); i++)
        memcpy(out + 2 * i, groups[i].start, sizeof groups[i].start);
}

static void fill_row_twists(const QnShape *shape, uint32_t odd, char *start)
{
    QnRootTable out = {start, twist_count(&shape->rows), 0};
    g_autofree RowGroup *groups = row_groups(shape);
    g_autoptr(QnRoots) roots = qn_roots_new(shape->field, qn_shape_words(shape));
    const QnTile *rows = &shape->rows;
    for (uint32_t group = 0; group < qn_shape_row_groups(shape); group++) {
        const uint64_t twist = 2 * groups[group].frequency + odd;
        put_twiddles(roots, rows, rows->stages - 1, twist,
                     qn_shape_words(shape) / qn_tile_length(rows), &out);
        out.filled++; /* That makes them one for each block. */
        for (uint32_t leg = 0; leg < rows->radix[rows->stages - 1]; leg++)
            qn_roots_put(roots, twist * leg, &out);
    }
}

size_t qn_table_bytes(const QnShape *shape, QnTable table)
{
    const size_t groups = qn_shape_row_groups(shape);
    const size_t bytes[QN_TABLES] = {
        [QN_TABLE_COLUMN_TWIDDLES] = qn_root_bytes(shape->field) * qn_tile_length(&shape->columns),
        [QN_TABLE_MIDDLE_TWISTS] =
            qn_root_bytes(shape->field) * qn_tile_length(&shape->columns) * shape->middle,
        [QN_TABLE_ROW_STARTS] = sizeof(uint32_t) * 2 * groups,
        [QN_TABLE_ROW_TWISTS] = qn_root_bytes(shape->field) * groups * twist_count(&shape->rows),
        [QN_TABLE_ROW_TWIDDLES] = qn_root_bytes(shape->field) * qn_tile_length(&shape->rows),
    };
    return bytes[table];
}

GBytes *qn_table_make(const QnShape *shape, gboolean negacyclic, QnTable table)
{
    const size_t bytes = qn_table_bytes(shape, table);
    void *out = g_malloc0(bytes);
    if (table == QN_TABLE_MIDDLE_TWISTS)
        fill_middle_twists(shape, negacyclic, out);
    else if (table == QN_TABLE_ROW_STARTS)
        fill_row_starts(shape, out);
    else if (table == QN_TABLE_ROW_TWISTS)
        fill_row_twists(shape, negacyclic, out);
    else
        fill_twiddles(shape->field, table == QN_TABLE_ROW_TWIDDLES ? &shape->rows : &shape->columns,
                      out);
    return g_bytes_new_take(out, bytes);
}
