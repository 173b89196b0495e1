/* Arithmetic modulo M = 2^31 - 1, on numbers from 0 to M. */

#define M31 0x7FFFFFFFu

INLINE uint add_31(uint a, uint b)
{
    return min(a + b, a + b - M31);
}

INLINE uint sub_31(uint a, uint b)
{
    return min(a - b, a - b + M31);
}

/* Of half a number up to 4 M^2, which is even. */
INLINE uint reduce_half_31(ulong twice)
{
    return add_31(add_31((uint)(twice >> 32), 0), (uint)twice >> 1);
}

/* Of a number within 2^62 - 2^31 of 0. */
INLINE uint reduce_signed_31(long x)
{
    const uint high = (uint)(x >> 31);
    return add_31(min(high, high + M31), (uint)x & M31);
}

/* (a c + b d) / 2, for c and d that are twice a number. */
INLINE uint dot_31(uint a, uint c, uint b, uint d)
{
    return reduce_half_31(add_unsigned_product(a, c, (ulong)b * d));
}

/* 2^shift x, for a shift up to 31. */
INLINE uint rotate_31(uint x, uint shift)
{
    return (x << shift & M31) | x >> (31 - shift);
}
