/* The last stage and the products of the row pass (rows.cl) in a complex field.
 *
 * The points are z = e + i o, for the even and odd words e and o. A group takes row k as lane 0 and
 * the conjugate of its mirror, row -k, as lane 1; after the same twist and FFT they are A = E + i O
 * and B = E - i O at the same root y. The product modulo x^2 - y of two such pairs is
 *     A A' + D,  B B' + D,  with D = -(1 + y) / 4 * (A - B) (A' - B'),
 * so nothing is ever reversed, and a row that is its own mirror needs no code of its own. */

#define HALF (BLOCK / 2)

INLINE Elem in_lane(Elem point, int round)
{
    return butterfly(round) % 2 ? conjugate(point) : point;
}

/* A leg of both lanes, by the product of the roots or its inverse. */
INLINE void turn_lanes(Elem *points, Root twist, Root rest, bool inverse)
{
    const Root root = root_of(product_of_roots(twist, rest));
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
    FOR_UNROLLED (k, 0, HALF) {
        const Elem a = points[2 * k], b = points[2 * k + 1];
        const Elem other_a = others[2 * k], other_b = others[2 * k + 1];
        const Elem d =
            mul(minus_quarter_of_successor(turn(root, 16 / HALF * k)),
                is_square ? square(tidy(sub(a, b))) : mul(tidy(sub(a, b)), sub(other_a, other_b)));
        points[2 * k] = is_square ? square_add(a, d) : mul_add(a, other_a, d);
        points[2 * k + 1] = is_square ? square_add(b, d) : mul_add(b, other_b, d);
    }
}
