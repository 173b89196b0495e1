/* The row pass: the rest of the forward transform, the products, and the first half of the inverse,
 * in one read and one write of the data.
 *
 * The points are z = e + i o, for the even and odd words e and o. A group takes row k as lane 0 and
 * the conjugate of its mirror, row -k, as lane 1; after the same twist and FFT they are A = E + i O
 * and B = E - i O at the same root y. The product modulo x^2 - y of two such pairs is
 *     A A' + D,  B B' + D,  with D = -(1 + y) / 4 * (A - B) (A' - B'),
 * so nothing is ever reversed, and a row that is its own mirror needs no code of its own. In a
 * negacyclic convolution, k is half an odd number.
 *
 * For each pair of rows, `starts` has their offsets, and `twists` the powers of the row's root for
 * the first leg's points and then for each leg. The twiddles end with y / twist for the first leg
 * of each last-stage butterfly. RUN and WEAVE give the layout (columns.cl). One group a pair. */

#define ROWS_ARGS                                                                                  \
    global Stored *restrict buffer, uint plane, global const uint2 *restrict starts,               \
        global const Root *restrict twists, global const Root *restrict twiddles, uint zero
#define DATA place_of(buffer, plane)
#define HALF (BLOCK / 2)

INLINE bool is_mirror(int round)
{
    return butterfly(round) % 2;
}

INLINE Place stored_point(Place data, uint2 start, int round, int leg)
{
    const uint column = butterfly(round) / 2;
    const uint offset = column / RUN * RUN * WEAVE + column % RUN;
    return moved(moved(data, (is_mirror(round) ? start.y : start.x) + offset),
                 leg * span(0) * WEAVE);
}

INLINE global const Root *twists_of_pair(global const Root *twists, uint pair)
{
    return twists + pair * (span(0) + RADIX0);
}

INLINE Elem twist(Elem point, global const Root *twists, int round, int leg, bool inverse)
{
    const Root first = twists[butterfly(round) / 2];
    return leg ? mul_roots(point, first, twists[span(0) + leg], inverse)
               : mul_root(point, inverse ? inverse_root(first) : first);
}

INLINE void load_and_transform(Elem *v, local Cell *cells, Place data, uint2 start,
                               global const Root *twists, global const Root *twiddles)
{
    tile_clear(v);
    FOR_EACH_ROUND (r, 0)
        FOR_UNROLLED (leg, 0, RADIX0)
            v[r * RADIX0 + leg] = get(stored_point(data, start, r, leg));
    FOR_EACH_ROUND (r, 0) {
        FOR_UNROLLED (leg, 0, RADIX0) {
            const Elem point = v[r * RADIX0 + leg];
            v[r * RADIX0 + leg] =
                twist(is_mirror(r) ? conjugate(point) : point, twists, r, leg, false);
        }
    }
    tile_forward(v, cells, twiddles);
}

INLINE void invert_and_store(Elem *v, local Cell *cells, Place data, uint2 start,
                             global const Root *twists, global const Root *twiddles)
{
    tile_inverse(v, cells, twiddles);
    FOR_EACH_ROUND (r, 0) {
        if (is_mirror(r) && start.x == start.y)
            continue;
        FOR_UNROLLED (leg, 0, RADIX0) {
            const Elem point = twist(v[r * RADIX0 + leg], twists, r, leg, true);
            put(stored_point(data, start, r, leg), is_mirror(r) ? conjugate(point) : point);
        }
    }
}

/* The last stage of both lanes, from a butterfly's interleaved points. */
INLINE void last_forward(const Elem *points, Elem *a, Elem *b)
{
    FOR_UNROLLED (k, 0, HALF) {
        a[k] = points[2 * k];
        b[k] = points[2 * k + 1];
    }
    dft(a, HALF);
    dft(b, HALF);
}

INLINE void last_inverse(Elem *points, Elem *a, Elem *b)
{
    dft_inverse(a, HALF);
    dft_inverse(b, HALF);
    FOR_UNROLLED (k, 0, HALF) {
        points[2 * k] = a[k];
        points[2 * k + 1] = b[k];
    }
}

INLINE Elem first_root(global const Root *twists, global const Root *twiddles, int round)
{
    return product_of_roots(twists[1], twiddles[LENGTH - HALF + butterfly(round)]);
}

INLINE void multiply_pair(Elem *a, Elem *b, Elem other_a, Elem other_b, Elem root)
{
    const Elem d =
        mul(minus_quarter_of_successor(root), mul(tidy(sub(*a, *b)), sub(other_a, other_b)));
    *a = mul_add(*a, other_a, d);
    *b = mul_add(*b, other_b, d);
}

/* Where a kept transform has leg k of a lane of a last-stage butterfly. */
INLINE Place kept(Place spectrum, int round, int k, int lane)
{
    return moved(moved(spectrum, (uint)get_group_id(0) * POINTS + butterfly(round)),
                 (2 * k + lane) * butterflies(LAST));
}

INLINE Elem factor(Elem own, int count, Place first, Place second, int round, int k, int lane)
{
    if (count == 0)
        return own;
    const Elem point = get(kept(first, round, k, lane));
    return count == 1 ? point : sub(point, get(kept(second, round, k, lane)));
}

/* By the `count` of kept transforms: squares, multiplies by the first, or by that less the second.
 */
INLINE void convolve(Place data, uint pair, global const uint2 *starts,
                     global const Root *all_twists, global const Root *twiddles, uint zero,
                     local Cell *cells, int count, Place first, Place second)
{
    const uint2 start = starts[pair];
    global const Root *twists = twists_of_pair(all_twists, pair);
    Elem v[HELD];
    load_and_transform(v, cells, data, start, twists, twiddles);
    FOR_EACH_ROUND (r, LAST) {
        Elem a[HALF], b[HALF];
        const Elem root = first_root(twists, twiddles, r);
        last_forward(v + r * BLOCK, a, b);
        FOR_UNROLLED (k, 0, HALF)
            multiply_pair(a + k, b + k, factor(a[k], count, first, second, r, k, 0),
                          factor(b[k], count, first, second, r, k, 1), turn(root, 16 / HALF * k));
        last_inverse(v + r * BLOCK, a, b);
    }
    invert_and_store(v, cells, moved(data, zero), start, twists_of_pair(all_twists, pair + zero),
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
                       twists_of_pair(twists, get_group_id(0)), twiddles);
    FOR_EACH_ROUND (r, LAST) {
        Elem a[HALF], b[HALF];
        last_forward(v + r * BLOCK, a, b);
        FOR_UNROLLED (k, 0, HALF) {
            put(kept(place_of(spectrum, plane), r, k, 0), tidy(a[k]));
            put(kept(place_of(spectrum, plane), r, k, 1), tidy(b[k]));
        }
    }
}
#endif
