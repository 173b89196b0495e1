/* Lets one program hold both passes. What precedes this file has the rows' tile; what follows it,
 * tile.cl again included, has the columns', under names of its own. The host defines that tile with
 * the prefix COLUMN_. Both have the same ITEMS. */

typedef Cell RowCell;
enum {
    ROW_CELLS = ALL_CELLS,
};

#undef RADIX0
#undef RADIX1
#undef RADIX2
#undef RADIX3
#undef RADIX4
#undef RADIX5
#undef STAGES
#undef LANES
#undef HELD
#undef PAIRED
#undef WHOLE
#undef FOLDED
#undef STAGED
#undef AHEAD

#define RADIX0 COLUMN_RADIX0
#define RADIX1 COLUMN_RADIX1
#define RADIX2 COLUMN_RADIX2
#define RADIX3 COLUMN_RADIX3
#define RADIX4 COLUMN_RADIX4
#define RADIX5 COLUMN_RADIX5
#define STAGES COLUMN_STAGES
#define LANES COLUMN_LANES
#define HELD COLUMN_HELD
#define PAIRED COLUMN_PAIRED
#define WHOLE COLUMN_WHOLE
#define FOLDED COLUMN_FOLDED
#define STAGED COLUMN_STAGED
#define AHEAD COLUMN_AHEAD

#define Cell ColumnCell
#define radix column_radix
#define span column_span
#define legs column_legs
#define stride column_stride
#define butterflies column_butterflies
#define butterfly column_butterfly
#define folded_cell column_folded_cell
#define rounds column_rounds
#define abreast column_abreast
#define is_busy column_is_busy
#define cell_at column_cell_at
#define cell column_cell
#define scalar_at column_scalar_at
#define synchronise column_synchronise
#define exchange column_exchange
#define stage_table column_stage_table
#define await_table column_await_table
#define blocks column_blocks
#define block_of column_block_of
#define turn_legs column_turn_legs
#define stage_forward column_stage_forward
#define stage_inverse column_stage_inverse
#define inner_stage column_inner_stage
#define tile_forward column_tile_forward
#define tile_inverse column_tile_inverse
#define tile_clear column_tile_clear
#define stored_point column_stored_point
