/* The last stage and the products of the row pass (rows.cl) in field_primes.cl, where a group has
 * one row. A point e + o x is multiplied modulo x^2 - y, and comes out divided by 2^32. */

INLINE Elem in_lane(Elem point, bool conjugates)
{
    (void)conjugates;
    return point;
}

/* By `rest` or its inverse, as the twist has come at once. */
INLINE void turn_lanes(Elem *point, Root twist, Root rest, bool inverse)
{
    (void)twist;
    *point = mul_root(*point, inverse ? inverse_root(rest) : rest);
}

INLINE void last_forward(Elem *points)
{
    dft(points, BLOCK);
}

INLINE void last_inverse(Elem *points)
{
    dft_inverse(points, BLOCK);
}

INLINE uint2 multiply_words(uint2 a, uint2 b, uint y, uint p, bool is_square)
{
    const uint reduced = reduce(add_unsigned_product(a.y, b.y, 0), p);
    const uint odd_square = WIDE ? min(reduced, reduced - p) : reduced;
    const ulong even = add_unsigned_product(odd_square, y, add_unsigned_product(a.x, b.x, 0));
    const ulong odd = is_square ? add_unsigned_product(2 * a.x, a.y, 0)
                                : add_unsigned_product(a.x, b.y, add_unsigned_product(a.y, b.x, 0));
    return tidy_words((uint2)(reduce(even, p), reduce(odd, p)), p);
}

/* The first point's y is the product of the two roots. Points half a block apart have opposite
 * ones.
 */
INLINE void multiply_block(Elem *points, const Elem *others, bool is_square, Root twist, Root rest)
{
    FOR_EACH_PRIME (i) {
        const uint p = prime(i);
        const uint2 unit = (uint)((1ul << 32) % p);
        const uint2 first =
            times_factor(times_factor(unit, twist.forward[i], p), rest.forward[i], p);
        FOR_UNROLLED (k, 0, BLOCK) {
            const uint y = turn(first, 16 / BLOCK * (k % (BLOCK / 2)), i).x;
            points[k].words[i] =
                multiply_words(tidy_words(points[k].words[i], p), tidy_words(others[k].words[i], p),
                               k < BLOCK / 2 ? y : limit(p) - y, p, is_square);
        }
    }
}
