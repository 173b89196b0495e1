/* More row passes over kept transforms (rows.cl), for work that keeps many. */

/* Multiplies by the difference of two. That of two numbers has no more round-off than a square. */
KERNEL_OF(ITEMS)
void rows_difference(ROWS_ARGS, global Stored *restrict first, global Stored *restrict second)
{
    local Cell cells[ALL_CELLS] ALIGNED;
    convolve(DATA, get_group_id(0), get_num_groups(0), starts, twists, TWIDDLES, zero, cells, 2,
             place_of(first, plane), place_of(second, plane));
}

/* Starts the inverse transform of the product of two, which may be the same. */
KERNEL_OF(ITEMS) void rows_product(ROWS_ARGS, global Stored *one, global Stored *other)
{
    Place first = place_of(one, plane), second = place_of(other, plane);
    local Cell cells[ALL_CELLS] ALIGNED;
    TABLE *own_twists = twists_of_group(cells, twists, get_group_id(0));
    Elem v[HELD];
    (void)zero; /* It has no first half. */
    tile_clear(v);
    await_table();
    FOR_EACH_ROUND (r, LAST) {
        Elem others[BLOCK];
        FOR_UNROLLED (leg, 0, BLOCK) {
            v[r * BLOCK + leg] = get_once(kept(first, r, leg));
            others[leg] = get_once(kept(second, r, leg));
        }
        multiply_and_return(v + r * BLOCK, others, false, own_twists, TWIDDLES, r);
    }
    invert_and_store(v, cells, DATA, starts[own_group()], own_twists);
}
