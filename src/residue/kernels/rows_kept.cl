/* More row passes over kept transforms (rows.cl), for work that keeps many. One group a pair. */

/* Multiplies by the difference of two. That of two numbers has no more round-off than a square. */
KERNEL_OF(ITEMS)
void rows_difference(ROWS_ARGS, global Stored *restrict first, global Stored *restrict second)
{
    local Cell cells[CELLS];
    convolve(DATA, get_group_id(0), starts, twists, twiddles, zero, cells, 2,
             place_of(first, plane), place_of(second, plane));
}

/* Starts the inverse transform of the product of two, which may be the same. */
KERNEL_OF(ITEMS) void rows_product(ROWS_ARGS, global Stored *one, global Stored *other)
{
    Place first = place_of(one, plane), second = place_of(other, plane);
    local Cell cells[CELLS];
    global const Root *own_twists = twists_of_pair(twists, get_group_id(0));
    Elem v[HELD];
    (void)zero; /* It has no first half. */
    tile_clear(v);
    FOR_EACH_ROUND (r, LAST) {
        Elem a[HALF], b[HALF];
        const Elem root = first_root(own_twists, twiddles, r);
        FOR_UNROLLED (k, 0, HALF) {
            a[k] = get(kept(first, r, k, 0));
            b[k] = get(kept(first, r, k, 1));
            multiply_pair(a + k, b + k, get(kept(second, r, k, 0)), get(kept(second, r, k, 1)),
                          turn(root, 16 / HALF * k));
        }
        last_inverse(v + r * BLOCK, a, b);
    }
    invert_and_store(v, cells, DATA, starts[get_group_id(0)], own_twists, twiddles);
}
