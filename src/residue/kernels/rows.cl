/* The row pass: the rest of the forward transform, the products, and the first half of the inverse,
 * in one read and one write of the data. A group takes a row, or a row and its mirror; the products
 * are those of products_single.cl or products_paired.cl. In a negacyclic convolution, a row's
 * frequency is half an odd number.
 *
 * For each group, `starts` has its lanes' offsets, and `twists` the twiddles of its twisted line.
 * Those of the last stage would be as many as the points, so it has only the first block's. Times
 * the `twiddles` of a line with no twist, they give the rest. RUN and WEAVE give the layout
 * (columns.cl).
 *
 * A field whose products are dear has TWISTS_AT_ONCE. Its `twists` end with those of the first
 * stage times those of the last one's first block, so that the last stage needs only the
 * `twiddles`. */

#define ROWS_ARGS                                                                                  \
    global Stored *restrict buffer, uint plane, global const uint2 *restrict starts,               \
        global const RootPart *restrict twists, global const RootPart *restrict twiddles,          \
        uint zero
#define DATA place_of(buffer, plane)
#define TWIDDLES (twiddles + channel() * LENGTH * ROOT_PARTS)
#define STAGE_TWISTS (LENGTH / RADIX_OF(LAST) + RADIX_OF(LAST))
#define TWISTS (STAGE_TWISTS + TWISTS_AT_ONCE * RADIX0 * RADIX_OF(LAST))

#define IS_CONJUGATE (1u << 31) /* In the start of a mirror that is stored so. */

INLINE bool is_mirror(int round)
{
    return butterfly(round) % LANES;
}

INLINE bool must_conjugate(uint2 start, int round)
{
    return is_mirror(round) && !(start.y & IS_CONJUGATE);
}

INLINE Place stored_point(Place data, uint2 start, int round, int leg)
{
    const uint column = butterfly(round) / LANES;
    const uint offset = column / RUN * RUN * WEAVE + column % RUN;
    return moved(moved(data, (is_mirror(round) ? start.y & ~IS_CONJUGATE : start.x) + offset),
                 leg * span(0) * WEAVE);
}

/* Unless they are staged, the later stages would each wait for memory. A fetch brings 32 bytes. */
INLINE TABLE *twists_of_group(local Cell *cells, global const RootPart *twists, uint group)
{
    const int step = 32 / sizeof(RootPart), parts = TWISTS * ROOT_PARTS;
    twists += group * parts;
    FOR_UNROLLED (i, 0, FETCH_TWISTS && !STAGED ? (parts / step + ITEMS - 1) / ITEMS : 0)
        fetch_soon(twists + min(step * butterfly(i), parts - 1u));
    return stage_table(cells, twists);
}

INLINE Root last_twist(TABLE *twists, int leg)
{
    return TABLE_ROOT_AT(twists + LENGTH / radix(LAST) + leg, TWISTS);
}

INLINE Root last_twiddle(global const RootPart *twiddles, int round, int leg)
{
    return root_at(TWIDDLE_IN(twiddles, LAST, round, leg), LENGTH);
}

INLINE void turn_last_legs(Elem *points, TABLE *twists, global const RootPart *twiddles, int round,
                           bool inverse)
{
    FOR_UNROLLED (lane, 0, LANES)
        points[lane] = tidy_after(points[lane], radix(inverse ? LAST : LAST - 1));
    FOR_UNROLLED (leg, 1, radix(LAST))
        turn_lanes(points + leg * LANES, last_twist(twists, leg),
                   last_twiddle(twiddles, round, leg), inverse);
}

INLINE void twist_at_once(Elem *v, TABLE *twists, bool inverse)
{
    FOR_EACH_ROUND (r, 0) {
        FOR_UNROLLED (leg, 0, RADIX0 * TWISTS_AT_ONCE) {
            const Root root = TABLE_ROOT_AT(twists + butterfly(r) / LANES % radix(LAST) +
                                                (STAGE_TWISTS + leg * radix(LAST)),
                                            TWISTS);
            v[r * RADIX0 + leg] =
                mul_root(v[r * RADIX0 + leg], inverse ? inverse_root(root) : root);
        }
    }
}

/* Asks for the points and the twists of a later group, so that memory is at work meanwhile. */
INLINE void fetch_row(Place data, uint2 start, global const RootPart *twists)
{
#if AHEAD
    const uint piece = 64 / sizeof(Elem);
    FOR_EACH_ROUND (r, 0) {
        if ((stored_point(data, start, r, 0) - data) % piece)
            continue;
        FOR_UNROLLED (leg, 0, RADIX0)
            fetch_later(stored_point(data, start, r, leg));
    }
    if (piece * butterfly(0) < TWISTS)
        fetch_later(twists + piece * butterfly(0));
#else
    (void)data, (void)start, (void)twists;
#endif
}

INLINE void load_and_transform(Elem *v, local Cell *cells, Place data, uint2 start, TABLE *twists)
{
    tile_clear(v);
    FOR_EACH_ROUND (r, 0)
        FOR_UNROLLED (leg, 0, RADIX0)
            v[r * RADIX0 + leg] =
                in_lane(get(stored_point(data, start, r, leg)), must_conjugate(start, r));
    await_table();
    twist_at_once(v, twists, false);
    stage_forward(v, twists, TWISTS, 0, !TWISTS_AT_ONCE);
    tile_forward(v, cells, twists, TWISTS);
}

INLINE void invert_and_store(Elem *v, local Cell *cells, Place data, uint2 start, TABLE *twists)
{
    tile_inverse(v, cells, twists, TWISTS);
    stage_inverse(v, twists, TWISTS, 0, !TWISTS_AT_ONCE);
    twist_at_once(v, twists, true);
    FOR_EACH_ROUND (r, 0) {
        if (is_mirror(r) && start.x == start.y)
            continue;
        FOR_UNROLLED (leg, 0, RADIX0)
            put(stored_point(data, start, r, leg),
                in_lane(v[r * RADIX0 + leg], must_conjugate(start, r)));
    }
}

/* From a last-stage butterfly's results to those of its inverse. */
INLINE void multiply_and_return(Elem *points, const Elem *others, bool is_square, TABLE *twists,
                                global const RootPart *twiddles, int round)
{
    multiply_block(points, others, is_square, last_twist(twists, 1),
                   last_twiddle(twiddles, round, 1));
    last_inverse(points);
    turn_last_legs(points, twists, twiddles, round, true);
}

/* Where a kept transform has a leg of a last-stage butterfly. */
INLINE Place kept(Place spectrum, int round, int leg)
{
    return moved(moved(spectrum, own_group() * POINTS + butterfly(round)), leg * butterflies(LAST));
}

INLINE Elem factor(Elem own, int count, Place first, Place second, int round, int leg)
{
    if (count == 0)
        return own;
    const Elem point = get_once(kept(first, round, leg));
    return count == 1 ? point : sub(point, get_once(kept(second, round, leg)));
}

/* By the `count` of kept transforms: squares, multiplies by the first, or by that less the second.
 */
INLINE void convolve(Place data, uint group, uint groups, global const uint2 *starts,
                     global const RootPart *all_twists, global const RootPart *twiddles, uint zero,
                     local Cell *cells, int count, Place first, Place second)
{
    const uint2 start = starts[group / CHANNELS];
    TABLE *twists = twists_of_group(cells, all_twists, group);
    /* The last stage's twiddles stay in registers for its inverse, unless they would spill: that
     * is, if they are many, and either kept points need the registers or no branch for idle
     * work-items keeps later loads from joining them. */
    const uint again = BLOCK > 8 && (count > 0 || butterflies(LAST) % ITEMS == 0) ? zero : 0;
    Elem v[HELD];
    const uint2 later_start = starts[min(group + AHEAD, groups - 1) / CHANNELS];
    load_and_transform(v, cells, data, start, twists);
    FOR_EACH_ROUND (r, LAST) {
        Elem others[BLOCK];
        turn_last_legs(v + r * BLOCK, twists, twiddles, r, false);
        last_forward(v + r * BLOCK);
        FOR_UNROLLED (leg, 0, BLOCK)
            others[leg] = factor(v[r * BLOCK + leg], count, first, second, r, leg);
        multiply_and_return(v + r * BLOCK, others, count == 0, twists + again, twiddles + again, r);
    }
    /* Unless they stream, kept points push what is fetched out of the cache before its use. */
    if ((count == 0 || STREAMS) && group + AHEAD < groups)
        fetch_row(data, later_start, all_twists + (group + AHEAD) * TWISTS);
    invert_and_store(v, cells, moved(data, zero), start, twists + zero);
}

#ifndef FUSED
KERNEL_OF(ITEMS) void rows_square(ROWS_ARGS)
{
    local Cell cells[ALL_CELLS] ALIGNED;
    convolve(DATA, get_group_id(0), get_num_groups(0), starts, twists, TWIDDLES, zero, cells, 0,
             DATA, DATA);
}

KERNEL_OF(ITEMS) void rows_multiply(ROWS_ARGS, global Stored *restrict spectrum)
{
    local Cell cells[ALL_CELLS] ALIGNED;
    convolve(DATA, get_group_id(0), get_num_groups(0), starts, twists, TWIDDLES, zero, cells, 1,
             place_of(spectrum, plane), DATA);
}

/* Finishes the forward transform, and keeps it for rows_multiply. */
KERNEL_OF(ITEMS) void rows_keep(ROWS_ARGS, global Stored *restrict spectrum)
{
    local Cell cells[ALL_CELLS] ALIGNED;
    Elem v[HELD];
    (void)zero; /* It has no second half. */
    TABLE *own_twists = twists_of_group(cells, twists, get_group_id(0));
    load_and_transform(v, cells, DATA, starts[own_group()], own_twists);
    FOR_EACH_ROUND (r, LAST) {
        turn_last_legs(v + r * BLOCK, own_twists, TWIDDLES, r, false);
        last_forward(v + r * BLOCK);
        FOR_UNROLLED (leg, 0, BLOCK)
            put(kept(place_of(spectrum, plane), r, leg), tidy(v[r * BLOCK + leg]));
    }
}
#endif
