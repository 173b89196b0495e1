/* The last stage and the products of the row pass (rows.cl) in a complex field.
 *
 * The points are z = e + i o, for the even and odd words e and o. A group takes row k as lane 0 and
 * the conjugate of its mirror, row -k, as lane 1; after the same twist and FFT they are A = E + i O
 * and B = E - i O at the same root y. The product modulo x^2 - y of two such pairs is
 *     A A' + D,  B B' + D,  with D = -(1 + y) / 4 * (A - B) (A' - B'),
 * which the field works out in multiply_pair. So nothing is ever reversed, and a row that is its
 * own mirror needs no code of its own. */

#define HALF (BLOCK / 2)

INLINE Elem in_lane(Elem point, bool conjugates)
{
    return conjugate_if(point, conjugates);
}

/* A leg of both lanes, by the product of the roots or its inverse. */
INLINE void turn_lanes(Elem *points, Root twist, Root rest, bool inverse)
{
#if TWISTS_AT_ONCE
    (void)twist;
    const Root root = rest;
#else
    const Root root = root_of(product_of_roots(twist, rest));
#endif
    FOR_UNROLLED (lane, 0, 2)
        points[lane] = mul_root(points[lane], inverse ? inverse_root(root) : root);
}

/* Of both lanes, whose points alternate. */
INLINE void last_stage(Elem *points, bool inverse)
{
    FOR_UNROLLED (lane, 0, 2) {
        Elem line[HALF];
        FOR_UNROLLED (k, 0, HALF)
            line[k] = points[2 * k + lane];
        if (inverse)
            dft_inverse(line, HALF);
        else
            dft(line, HALF);
        FOR_UNROLLED (k, 0, HALF)
            points[2 * k + lane] = line[k];
    }
}

INLINE void last_forward(Elem *points)
{
    last_stage(points, false);
}

INLINE void last_inverse(Elem *points)
{
    last_stage(points, true);
}

/* The first pair's y is the product of the two roots. */
INLINE void multiply_block(Elem *points, const Elem *others, bool is_square, Root twist, Root rest)
{
    const Elem root = product_of_roots(twist, rest);
    FOR_UNROLLED (k, 0, HALF)
        multiply_pair(points + 2 * k, others + 2 * k, is_square, root, 16 / HALF * k);
}
