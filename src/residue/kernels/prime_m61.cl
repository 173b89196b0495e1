/* Arithmetic modulo M = 2^61 - 1, on signed numbers that are only nearly reduced.
 *
 * Sizes are stated in units of 2^60 + 2^31. A long holds seven, so sums need no reduction of their
 * own. Products are taken in limbs of 31 bits, whose sums fit 64 bits with no carry. */

#define M61 0x1FFFFFFFFFFFFFFFul
#define HALF_61 (1ul << 60)
/* Half of M and three M: it turns -7 to 9 units into an unsigned number. */
#define BIAS_61 (HALF_61 + 3 * M61)

INLINE long unbias_61(ulong biased)
{
    return (long)((biased & M61) + (biased >> 61) - HALF_61);
}

/* From six units to one. */
INLINE long tidy_61(long x)
{
    return unbias_61((ulong)x + BIAS_61);
}

/* Of one unit: x = limbs.x + 2^31 limbs.y, the first within 2^30 of 0. */
INLINE int2 limbs_61(long x)
{
    return (int2)((int)((uint)x << 1) >> 1, (int)((x + (1 << 30)) >> 31));
}

INLINE long wide_product(int a, int b)
{
    return (long)a * b;
}

/* a c + b d, from two units to one. 2^62 is 2. */
INLINE long dot_61(long a, int2 c, long b, int2 d)
{
    const int a0 = (int)a & INT_MAX, a1 = (int)(a >> 31), b0 = (int)b & INT_MAX,
              b1 = (int)(b >> 31);
    const ulong low = BIAS_61 + (ulong)wide_product(a0, c.x) + (ulong)wide_product(b0, d.x) +
                      (ulong)wide_product(a1, 2 * c.y) + (ulong)wide_product(b1, 2 * d.y);
    const long middle = wide_product(a0, c.y) + wide_product(b0, d.y) + wide_product(a1, c.x) +
                        wide_product(b1, d.x);
    return unbias_61(low + ((ulong)((uint)middle & 0x3FFFFFFF) << 31) + (ulong)(middle >> 30));
}

/* x / sqrt(2), which is 2^30 x, from two units to one. */
INLINE long over_root2_61(long x)
{
    const int2 limbs = limbs_61(x);
    return wide_product(limbs.x, 1 << 30) + limbs.y;
}

/* 2^shift x, for a shift below 61, from two units to one. */
INLINE long rotate_61(long x, uint shift)
{
    return tidy_61((long)(((ulong)x << shift) & M61) + (x >> (61 - shift)));
}
