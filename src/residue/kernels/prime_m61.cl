/* Arithmetic modulo M = 2^61 - 1, on signed numbers that are only nearly reduced.
 *
 * Sizes are stated in units of 2^60 + 2^42. A long holds seven, so sums need no reduction of their
 * own. Products are taken in limbs of 31 bits, whose sums fit 64 bits with no carry. */

#define M61 0x1FFFFFFFFFFFFFFFul
#define HALF_61 (1ul << 60)
/* Half of M and three M: it turns -7 to 9 units into an unsigned number. */
#define BIAS_61 (HALF_61 + 3 * M61)

/* Adds to x the top three bits of a biased number, less half of M. */
INLINE long unbias_61(ulong x, ulong biased)
{
    return (long)add_halves(x, (uint)(-HALF_61 >> 32), (uint)(biased >> 32) >> 29);
}

/* From six units to one. */
INLINE long tidy_61(long x)
{
    const ulong biased = (ulong)x + BIAS_61;
    return unbias_61(biased & M61, biased);
}

/* Of one unit: x = limbs.x + 2^31 limbs.y, the first within 2^30 of 0. */
INLINE int2 limbs_61(long x)
{
    return (int2)((int)((uint)x << 1) >> 1, (int)((x + (1 << 30)) >> 31));
}

/* A sum of products: low - BIAS_61 + 2^31 middle. */
typedef struct {
    ulong low, middle;
} Sum61;

#define NO_SUM_61 ((Sum61){BIAS_61, 0})

/* Of two units, with a first limb that is not negative. */
INLINE int2 plain_limbs_61(long x)
{
    return (int2)((int)x & INT_MAX, (int)(x >> 31));
}

/* `c` is two limbs, and twice the second, as 2^62 is 2. */
INLINE Sum61 add_product_61(int2 a, int3 c, Sum61 sum)
{
    return (Sum61){add_product(a.x, c.x, add_product(a.y, c.z, sum.low)),
                   add_product(a.x, c.y, add_product(a.y, c.x, sum.middle))};
}

/* From a sum of up to two products to one unit. */
INLINE long reduce_61(Sum61 sum)
{
    const ulong biased = add_unsigned_product((uint)sum.middle << 2, 1 << 29, sum.low);
    const int high = (int)(sum.middle >> 32);
    return unbias_61(add_halves(biased & M61, (uint)(high >> 30), (uint)(sum.middle >> 30)),
                     biased);
}

INLINE int3 factor_61(long x)
{
    const int2 limbs = limbs_61(x);
    return (int3)(limbs, 2 * limbs.y);
}

INLINE long mul_61(int2 a, int3 c)
{
    return reduce_61(add_product_61(a, c, NO_SUM_61));
}

/* a c + b d */
INLINE long dot_61(int2 a, int3 c, int2 b, int3 d)
{
    return reduce_61(add_product_61(a, c, add_product_61(b, d, NO_SUM_61)));
}

/* x / sqrt(2), which is 2^30 x, from two units to one. */
INLINE long over_root2_61(long x)
{
    const int2 limbs = limbs_61(x);
    return (long)add_product(limbs.x, 1 << 30, (ulong)(long)limbs.y);
}

/* 2^shift x, for a shift below 61, from two units to between -1 and 3. */
INLINE long rotate_roughly_61(long x, uint shift)
{
    return (long)(((ulong)x << shift) & M61) + (x >> (61 - shift));
}

/* The same, to one unit. */
INLINE long rotate_61(long x, uint shift)
{
    return tidy_61(rotate_roughly_61(x, shift));
}

/* x / 2^shift, for a shift below 61, from within 2^42 of 0 to one unit. */
INLINE long halve_61(long x, uint shift)
{
    const long low = (long)((ulong)x << (61 - shift) << 3) >> 3;
    return low + (x >> shift) + (long)((ulong)low >> 63);
}
