#include "residue/footprint.h"

#include "device/abilities.h"
#include "residue/tables.h"

enum {
    SPARE_BYTES = 32, /* For alignment, and the fused kernel's turn. */
    LARGEST_STAGED = 9 << 10,
    CACHED_BYTES = 32 << 20, /* The largest transform that an H100 keeps in its cache. */
    /* A compute unit of NVIDIA's has four quarters, each with this many registers for a lane. */
    QUARTER_REGISTERS = 512,
    WARP_ITEMS = 32,
    MOST_REGISTERS = 255,
    AMPLE_REGISTERS = 128, /* More are taken only if the points need them. */
};

static const QnTile *tile_of(const QnShape *shape, QnSide side)
{
    return side == QN_COLUMNS ? &shape->columns : &shape->rows;
}

static unsigned channels_of(const QnShape *shape, QnSide side, gboolean fused)
{
    return side == QN_ROWS && !fused ? qn_field_channels(shape->field) : 1;
}

static size_t cells_bytes(const QnShape *shape, QnSide side, gboolean fused)
{
    const size_t part_bytes =
        channels_of(shape, side, fused) > 1 ? sizeof(uint32_t) : qn_carry_bytes(shape->field);
    return part_bytes * qn_tile_cells(tile_of(shape, side)) + SPARE_BYTES;
}

/* The local memory for weights in the kernel that does this pass. */
static size_t weights_bytes(const QnShape *shape, QnSide side, gboolean fused)
{
    return side == QN_COLUMNS || fused ? qn_weights_local_bytes(shape) : 0;
}

/* A folded tile is worth having only with its weights in local memory. */
static size_t least_local_bytes(const QnShape *shape, QnSide side, gboolean fused)
{
    return cells_bytes(shape, side, fused) +
           (shape->columns.folded ? weights_bytes(shape, side, fused) : 0);
}

static gboolean fits_local(const QnShape *shape, uint64_t local_bytes)
{
    return least_local_bytes(shape, QN_COLUMNS, shape->fused) <= local_bytes &&
           least_local_bytes(shape, QN_ROWS, shape->fused) <= local_bytes;
}

gboolean qn_shape_fits(const QnShape *shape, uint32_t max_items, uint64_t local_bytes)
{
    return qn_tile_items(&shape->columns) <= max_items &&
           qn_tile_items(&shape->rows) <= max_items && fits_local(shape, local_bytes);
}

/* The local memory that a group may have: the lowest of the limits that the shape can keep to. */
static size_t local_limit(const QnDeviceInfo *device, const QnShape *shape)
{
    if (device->compiler == QN_VENDOR_OTHER && fits_local(shape, QN_PORTABLE_LOCAL_BYTES))
        return QN_PORTABLE_LOCAL_BYTES;
    return fits_local(shape, device->local_bytes) ? device->local_bytes
                                                  : qn_hoped_local_bytes(device);
}

/* A load of a twiddle from global memory takes twice the time of the unit that does the exchanges,
 * and waits behind the points of other groups. The integer fields are bound by their arithmetic. */
static size_t bytes_worth_staging(const QnShape *shape, QnSide side)
{
    const size_t bytes = side == QN_COLUMNS ? qn_table_bytes(shape, QN_TABLE_COLUMN_TWIDDLES)
                                            : qn_table_bytes(shape, QN_TABLE_ROW_TWISTS) /
                                                  qn_shape_row_groups(shape);
    return shape->field == QN_FIELD_FP64 && bytes <= LARGEST_STAGED ? bytes : 0;
}

/* The local memory in which a group may exchange whole points, which takes fewer barriers. NVIDIA
 * has several times as much for each compute unit as it lets a group have. Points of four primes
 * would share its banks. */
static size_t room_for_points(const QnDeviceInfo *device, QnField field, unsigned channels)
{
    if (field == QN_FIELD_FITTED_4 && channels == 1)
        return 0;
    const gboolean gains = device->compiler == QN_VENDOR_NVIDIA && field != QN_FIELD_FP64;
    return gains ? device->local_bytes : QN_PORTABLE_LOCAL_BYTES;
}

/* The registers of a work-item, if `groups` groups share a compute unit. */
static unsigned registers_with(uint32_t groups, uint32_t items)
{
    const uint32_t warps = groups * ((items + WARP_ITEMS - 1) / WARP_ITEMS);
    return QUARTER_REGISTERS / ((warps + 3) / 4) / 8 * 8;
}

static uint32_t groups_with(unsigned registers, uint32_t items)
{
    uint32_t groups = 1;
    while (registers_with(groups + 1, items) >= registers)
        groups++;
    return groups;
}

/* Twice the points' own registers is the least that does not spill much. Fitted primes gain from a
 * quarter more, unless only one group would then fit. */
static uint32_t groups_on_unit(const QnFootprint *footprint, QnField field)
{
    const unsigned own =
        (unsigned)qn_point_bytes(field) / footprint->channels / 4 * footprint->held;
    const unsigned least = MAX(2 * own, field == QN_FIELD_FP64 ? 80 : 64);
    const uint32_t most = groups_with(least, footprint->items);
    return qn_field_is_fitted(field)
               ? MAX(groups_with(MAX(own * 5 / 2, least), footprint->items), MIN(most, 2))
               : most;
}

static uint32_t groups_of_pass(const QnShape *shape)
{
    return MAX(qn_shape_tiles(shape) + 1, qn_shape_row_groups(shape));
}

gboolean qn_shape_draws_turns(const QnDeviceInfo *device, const QnShape *shape)
{
    const QnFootprint columns = qn_footprint(device, shape, QN_COLUMNS, TRUE);
    const uint32_t resident = device->compute_units * groups_with(columns.registers, columns.items);
    return 4 * groups_of_pass(shape) < 3 * resident;
}

QnFootprint qn_footprint(const QnDeviceInfo *device, const QnShape *shape, QnSide side,
                         gboolean fused)
{
    const QnTile *tile = tile_of(shape, side);
    const uint32_t fused_items = MAX(qn_tile_items(&shape->columns), qn_tile_items(&shape->rows));
    QnFootprint own = {.items = fused ? fused_items : qn_tile_items(tile),
                       .channels = channels_of(shape, side, fused)};
    own.held = MAX(qn_tile_held(tile), qn_tile_held_by(tile, own.items));

    const size_t limit = local_limit(device, shape);
    const size_t cells = cells_bytes(shape, side, fused);
    const size_t most_cells =
        fused ? MAX(cells_bytes(shape, QN_COLUMNS, TRUE), cells_bytes(shape, QN_ROWS, TRUE))
              : cells;
    own.has_weights = most_cells + weights_bytes(shape, side, fused) <= limit;
    const size_t weights = own.has_weights ? weights_bytes(shape, side, fused) : 0;
    if (cells + weights + bytes_worth_staging(shape, side) <= limit)
        own.staged = bytes_worth_staging(shape, side);
    const size_t points_bytes = qn_point_bytes(shape->field) / own.channels * qn_tile_cells(tile);
    const size_t more_bytes = own.staged + weights + SPARE_BYTES;
    own.whole = points_bytes <= room_for_points(device, shape->field, own.channels) &&
                points_bytes + more_bytes <= limit;

    /* Groups that a pass does not have leave their registers to the others. */
    const uint32_t units = MAX(device->compute_units, 1);
    const uint32_t groups = groups_on_unit(&own, shape->field);
    const uint32_t at_hand = (groups_of_pass(shape) * own.channels + units - 1) / units;
    own.registers = MAX(registers_with(groups, own.items),
                        MIN(registers_with(at_hand, own.items), AMPLE_REGISTERS));
    own.registers = MIN(own.registers, MOST_REGISTERS);

    if (device->compiler == QN_VENDOR_NVIDIA && shape->field == QN_FIELD_FP64 &&
        (size_t)qn_shape_words(shape) * sizeof(double) > CACHED_BYTES)
        own.ahead = MAX(units * groups * 3 / 4, units);
    return own;
}
