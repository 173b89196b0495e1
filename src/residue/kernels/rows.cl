/* The row pass: the rest of the forward transform, the products, and the first half of the inverse,
 * in one read and one write of the data. A group takes a row, or a row and its mirror; the products
 * are those of products_single.cl or products_paired.cl. In a negacyclic convolution, a row's
 * frequency is half an odd number.
 *
 * For each group, `starts` has its lanes' offsets, and `twists` the powers of the row's root for
 * the first leg's points and then for each leg. The twiddles' second half has y / twist for the first
 * leg of each last-stage butterfly. RUN and WEAVE give the layout (columns.cl). */

#define ROWS_ARGS                                                                                  \
    global Stored *restrict buffer, uint plane, global const uint2 *restrict starts,               \
        global const RootPart *restrict twists, global const RootPart *restrict twiddles,          \
        uint zero
#define DATA place_of(buffer, plane)
#define TWISTS (span(0) + RADIX0)

INLINE bool is_mirror(int round)
{
    return butterfly(round) % LANES;
}

INLINE Place stored_point(Place data, uint2 start, int round, int leg)
{
    const uint column = butterfly(round) / LANES;
    const uint offset = column / RUN * RUN * WEAVE + column % RUN;
    return moved(moved(data, (is_mirror(round) ? start.y : start.x) + offset),
                 leg * span(0) * WEAVE);
}

INLINE global const RootPart *twists_of_group(global const RootPart *twists, uint group)
{
    return twists + group * TWISTS * ROOT_PARTS;
}

INLINE Elem twist(Elem point, global const RootPart *twists, int round, int leg, bool inverse)
{
    const Root first = root_at(twists + butterfly(round) / LANES, TWISTS);
    return leg ? mul_roots(point, first, root_at(twists + span(0) + leg, TWISTS), inverse)
               : mul_root(point, inverse ? inverse_root(first) : first);
}

INLINE void load_and_transform(Elem *v, local Cell *cells, Place data, uint2 start,
                               global const RootPart *twists, global const RootPart *twiddles)
{
    tile_clear(v);
    FOR_EACH_ROUND (r, 0)
        FOR_UNROLLED (leg, 0, RADIX0)
            v[r * RADIX0 + leg] = get(stored_point(data, start, r, leg));
    FOR_EACH_ROUND (r, 0)
        FOR_UNROLLED (leg, 0, RADIX0)
            v[r * RADIX0 + leg] = twist(in_lane(v[r * RADIX0 + leg], r), twists, r, leg, false);
    tile_forward(v, cells, twiddles);
}

INLINE void invert_and_store(Elem *v, local Cell *cells, Place data, uint2 start,
                             global const RootPart *twists, global const RootPart *twiddles)
{
    tile_inverse(v, cells, twiddles);
    FOR_EACH_ROUND (r, 0) {
        if (is_mirror(r) && start.x == start.y)
            continue;
        FOR_UNROLLED (leg, 0, RADIX0)
            put(stored_point(data, start, r, leg),
                in_lane(twist(v[r * RADIX0 + leg], twists, r, leg, true), r));
    }
}

/* From a last-stage butterfly's results to those of its inverse. */
INLINE void multiply_and_return(Elem *points, const Elem *others, bool is_square,
                                global const RootPart *twists, global const RootPart *twiddles,
                                int round)
{
    multiply_block(points, others, is_square, root_at(twists + 1, TWISTS),
                   root_at(twiddles + LENGTH + butterfly(round), TWIDDLES));
    last_inverse(points);
}

/* Where a kept transform has a leg of a last-stage butterfly. */
INLINE Place kept(Place spectrum, int round, int leg)
{
    return moved(moved(spectrum, (uint)get_group_id(0) * POINTS + butterfly(round)),
                 leg * butterflies(LAST));
}

INLINE Elem factor(Elem own, int count, Place first, Place second, int round, int leg)
{
    if (count == 0)
        return own;
    const Elem point = get(kept(first, round, leg));
    return count == 1 ? point : sub(point, get(kept(second, round, leg)));
}

/* By the `count` of kept transforms: squares, multiplies by the first, or by that less the second.
 */
INLINE void convolve(Place data, uint group, global const uint2 *starts,
                     global const RootPart *all_twists, global const RootPart *twiddles, uint zero,
                     local Cell *cells, int count, Place first, Place second)
{
    const uint2 start = starts[group];
    global const RootPart *twists = twists_of_group(all_twists, group);
    Elem v[HELD];
    load_and_transform(v, cells, data, start, twists, twiddles);
    FOR_EACH_ROUND (r, LAST) {
        Elem others[BLOCK];
        last_forward(v + r * BLOCK);
        FOR_UNROLLED (leg, 0, BLOCK)
            others[leg] = factor(v[r * BLOCK + leg], count, first, second, r, leg);
        multiply_and_return(v + r * BLOCK, others, count == 0, twists, twiddles, r);
    }
    invert_and_store(v, cells, moved(data, zero), start, twists_of_group(all_twists, group + zero),
                     twiddles + zero);
}

#ifndef FUSED
KERNEL_OF(ITEMS) void rows_square(ROWS_ARGS)
{
    local Cell cells[CELLS];
    convolve(DATA, get_group_id(0), starts, twists, twiddles, zero, cells, 0, DATA, DATA);
}

KERNEL_OF(ITEMS) void rows_multiply(ROWS_ARGS, global Stored *restrict spectrum)
{
    local Cell cells[CELLS];
    convolve(DATA, get_group_id(0), starts, twists, twiddles, zero, cells, 1,
             place_of(spectrum, plane), DATA);
}

/* Finishes the forward transform, and keeps it for rows_multiply. */
KERNEL_OF(ITEMS) void rows_keep(ROWS_ARGS, global Stored *restrict spectrum)
{
    local Cell cells[CELLS];
    Elem v[HELD];
    (void)zero; /* It has no second half. */
    load_and_transform(v, cells, DATA, starts[get_group_id(0)],
                       twists_of_group(twists, get_group_id(0)), twiddles);
    FOR_EACH_ROUND (r, LAST) {
        last_forward(v + r * BLOCK);
        FOR_UNROLLED (leg, 0, BLOCK)
            put(kept(place_of(spectrum, plane), r, leg), tidy(v[r * BLOCK + leg]));
    }
}
#endif
