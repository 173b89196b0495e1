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

/* Of a number up to 2 M^2. */
INLINE uint reduce_31(ulong x)
{
    return add_31(add_31((uint)(x >> 31), 0), (uint)x & M31);
}

/* Of a number within 2^61 of 0. */
INLINE uint reduce_signed_31(long x)
{
    return reduce_31((ulong)x + ((ulong)M31 << 31));
}

INLINE uint dot_31(uint a, uint c, uint b, uint d)
{
    return reduce_31(add_unsigned_product(a, c, (ulong)b * d));
}

/* 2^shift x, for a shift below 31. */
INLINE uint rotate_31(uint x, uint shift)
{
    return (x << shift & M31) | x >> (31 - shift);
}
