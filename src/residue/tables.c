#include "residue/tables.h"

#include "residue/roots.h"

static uint32_t last_radix(const QnTile *tile)
{
    return tile->radix[tile->stages - 1];
}

/* Last-stage butterflies in one lane. */
static uint32_t last_butterflies(const QnTile *tile)
{
    return qn_tile_length(tile) / last_radix(tile);
}

/* The frequency, below length / last radix, of the first leg of a lane's last-stage butterfly. */
static uint32_t frequency_of(const QnTile *tile, uint32_t butterfly)
{
    uint32_t frequency = 0;
    for (uint32_t stage = tile->stages - 1; stage-- > 0;) {
        frequency = frequency * tile->radix[stage] + butterfly % tile->radix[stage];
        butterfly /= tile->radix[stage];
    }
    return frequency;
}

static size_t twist_count(const QnShape *shape)
{
    const QnTile *rows = &shape->rows;
    const uint32_t at_once = shape->field == QN_FIELD_FP64 ? 0 : rows->radix[0];
    return last_butterflies(rows) + (1 + at_once) * last_radix(rows);
}

/* A line of points, whose frequencies are the powers twist, twist + step, ... of the root. */
typedef struct {
    const QnTile *tile;
    const QnLayout *layout;
    uint64_t twist, step;
    uint64_t words_apart; /* From one point to the next, for their weights; 0 for no weights. */
} Line;

/* Appends the twiddles of the line's first `stages` stages. */
static void put_twiddles(const QnRoots *roots, const Line *line, uint32_t stages, QnRootTable *out)
{
    QnTile so_far = *line->tile;
    for (so_far.stages = 1; so_far.stages <= stages; so_far.stages++) {
        const uint64_t span = qn_tile_length(line->tile) / qn_tile_length(&so_far);
        const uint32_t blocks = last_butterflies(&so_far);
        for (uint32_t leg = 1; leg < so_far.radix[so_far.stages - 1]; leg++) {
            const uint32_t phase = qn_layout_phase(line->layout, leg * span * line->words_apart);
            for (uint32_t i = 0; i < blocks; i++)
                qn_roots_put(roots,
                             (line->twist + line->step * frequency_of(&so_far, i)) * leg * span,
                             phase, out);
        }
    }
}

/* The later stages of a folded tile. */
static QnTile block_of(const QnTile *tile)
{
    QnTile block = {.stages = tile->stages - 1};
    memcpy(block.radix, tile->radix + 1, block.stages * sizeof *block.radix);
    return block;
}

static size_t column_twiddle_count(const QnTile *tile)
{
    const QnTile block = block_of(tile);
    return tile->folded ? qn_tile_length(&block) +
                              tile->radix[0] / 2 * (last_butterflies(&block) + last_radix(tile))
                        : qn_tile_length(tile);
}

/* The twiddles of a block, and then the factors that `fold` takes in kernels/columns.cl. */
static void fill_folded_twiddles(const QnShape *shape, const QnLayout *layout, char *start)
{
    const QnTile *tile = &shape->columns;
    const QnTile block = block_of(tile);
    g_autoptr(QnRoots) roots = qn_roots_new(shape, qn_tile_length(tile));
    QnRootTable out = {start, column_twiddle_count(tile), 0};
    put_twiddles(roots, &(Line){&block, layout, 0, tile->radix[0], 0}, block.stages, &out);
    out.filled++;
    for (uint64_t power = 1; power <= tile->radix[0] / 2; power++) {
        for (uint32_t upper = 0; upper < last_butterflies(&block); upper++)
            qn_roots_put(roots, power * upper * last_radix(tile), 0, &out);
        for (uint32_t digit = 0; digit < last_radix(tile); digit++)
            qn_roots_put(roots, power * digit, 0, &out);
    }
}

/* The weights along a row are in its twists. */
static void fill_twiddles(const QnShape *shape, const QnLayout *layout, const QnTile *tile,
                          char *start)
{
    const uint32_t length = qn_tile_length(tile);
    g_autoptr(QnRoots) roots = qn_roots_new(shape, length);
    const Line line = {tile, layout, 0, 1, tile == &shape->columns ? layout->words / length : 0};
    put_twiddles(roots, &line, tile->stages, &(QnRootTable){start, length, 0});
}

/* The frequency that the column pass leaves in a row of memory. */
static uint32_t frequency_in_row(const QnTile *columns, uint32_t row)
{
    const uint32_t blocks = last_butterflies(columns);
    const uint32_t block = row % blocks;
    const uint32_t frequency =
        frequency_of(columns, columns->folded ? block / 2 : block) + row / blocks * blocks;
    if (!columns->folded || block % 2 == 0)
        return frequency;
    const uint32_t legs = columns->radix[0];
    return frequency % legs ? qn_tile_length(columns) - frequency : frequency + legs / 2;
}

/* Whether a folded tile leaves the higher of this frequency's row and its mirror as a conjugate. */
static gboolean is_folded(const QnTile *columns, uint32_t frequency)
{
    return columns->folded && frequency % (columns->radix[0] / 2) != 0;
}

/* The frequencies of a negacyclic convolution are half more, and so are counted in halves. */
static uint32_t parts_of_one(const QnLayout *layout)
{
    return layout->negacyclic ? 2 : 1;
}

static uint64_t twist_of(const QnLayout *layout, uint64_t frequency)
{
    return layout->negacyclic ? 2 * frequency + 1 : frequency;
}

static void fill_middle_twists(const QnShape *shape, const QnLayout *layout, char *start)
{
    QnRootTable out = {start, shape->middle, 0};
    const uint32_t height = qn_tile_length(&shape->columns);
    g_autoptr(QnRoots) roots = qn_roots_new(shape, parts_of_one(layout) * height * shape->middle);
    for (uint32_t row = 0; row < height; row++) {
        for (uint64_t leg = 0; leg < shape->middle; leg++)
            qn_roots_put(roots, leg * twist_of(layout, frequency_in_row(&shape->columns, row)),
                         qn_layout_phase(layout, 2 * leg * qn_tile_length(&shape->rows)), &out);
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
        const uint32_t is_conjugate = is_folded(&shape->columns, k) ? 1U << 31 : 0;
        if (starts[k] <= starts[mirror])
            groups[count++] = (RowGroup){k, {starts[k], starts[mirror] | is_conjugate}};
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

static void fill_row_twists(const QnShape *shape, const QnLayout *layout, char *start)
{
    QnRootTable out = {start, twist_count(shape), 0};
    g_autofree RowGroup *groups = row_groups(shape);
    const uint32_t order = parts_of_one(layout) * layout->words / 2;
    g_autoptr(QnRoots) roots = qn_roots_new(shape, order);
    const QnTile *rows = &shape->rows;
    const uint32_t length = qn_tile_length(rows);
    const uint32_t last = last_radix(rows);
    g_assert(last > 0);
    for (uint32_t group = 0; group < qn_shape_row_groups(shape); group++) {
        const Line line = {rows, layout, twist_of(layout, groups[group].frequency), order / length,
                           2};
        put_twiddles(roots, &line, rows->stages - 1, &out);
        out.filled++; /* The gap makes one entry for each block. */
        for (uint32_t leg = 0; leg < last; leg++)
            qn_roots_put(roots, line.twist * leg, 0, &out);
        for (uint64_t i = 0; out.filled % out.entries != 0; i++) { /* For TWISTS_AT_ONCE. */
            const uint64_t point = i / last * (length / rows->radix[0]) + i % last;
            qn_roots_put(roots, line.twist * point, qn_layout_phase(layout, 2 * point), &out);
        }
    }
}

size_t qn_table_bytes(const QnShape *shape, QnTable table)
{
    const size_t groups = qn_shape_row_groups(shape);
    const size_t bytes[QN_TABLES] = {
        [QN_TABLE_COLUMN_TWIDDLES] =
            qn_root_bytes(shape->field) * column_twiddle_count(&shape->columns),
        [QN_TABLE_MIDDLE_TWISTS] =
            qn_root_bytes(shape->field) * qn_tile_length(&shape->columns) * shape->middle,
        [QN_TABLE_ROW_STARTS] = sizeof(uint32_t) * 2 * groups,
        [QN_TABLE_ROW_TWISTS] = qn_root_bytes(shape->field) * groups * twist_count(shape),
        [QN_TABLE_ROW_TWIDDLES] = qn_root_bytes(shape->field) * qn_tile_length(&shape->rows),
    };
    return bytes[table];
}

GBytes *qn_table_make(const QnShape *shape, const QnLayout *layout, QnTable table)
{
    const size_t bytes = qn_table_bytes(shape, table);
    void *out = g_malloc0(bytes);
    if (table == QN_TABLE_MIDDLE_TWISTS)
        fill_middle_twists(shape, layout, out);
    else if (table == QN_TABLE_ROW_STARTS)
        fill_row_starts(shape, out);
    else if (table == QN_TABLE_ROW_TWISTS)
        fill_row_twists(shape, layout, out);
    else if (table == QN_TABLE_COLUMN_TWIDDLES && shape->columns.folded)
        fill_folded_twiddles(shape, layout, out);
    else
        fill_twiddles(shape, layout,
                      table == QN_TABLE_ROW_TWIDDLES ? &shape->rows : &shape->columns, out);
    return g_bytes_new_take(out, bytes);
}
