/* Arithmetic modulo M = 2^61 - 1, on signed numbers that are only nearly reduced.
 *
 * Sizes are stated in units of 2^60 + 2^34. A long holds seven, so sums need no reduction of their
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

/* a b + sum, modulo 2^64. Left to itself, NVIDIA's compiler takes three instructions for a product
 * if it knows a sign, and adds the sum apart. */
#define MULTIPLY_ADD(type)                                                                         \
    "{ .reg .b32 low, high; mov.b64 {low, high}, %3; mad.lo.cc." type                              \
    " low, %1, %2, low; madc.hi." type " high, %1, %2, high; mov.b64 %0, {low, high}; }"

INLINE ulong add_product(int a, int b, ulong sum)
{
#ifdef QN_NVIDIA
    ulong result;
    __asm(MULTIPLY_ADD("s32") : "=l"(result) : "r"(a), "r"(b), "l"(sum));
    return result;
#else
    return (ulong)((long)a * b) + sum;
#endif
}

INLINE ulong add_unsigned_product(uint a, uint b, ulong sum)
{
#ifdef QN_NVIDIA
    ulong result;
    __asm(MULTIPLY_ADD("u32") : "=l"(result) : "r"(a), "r"(b), "l"(sum));
    return result;
#else
    return (ulong)a * b + sum;
#endif
}

/* a c + b d, from two units to one. 2^62 is 2. */
INLINE long dot_61(long a, int2 c, long b, int2 d)
{
    const int a0 = (int)a & INT_MAX, a1 = (int)(a >> 31), b0 = (int)b & INT_MAX,
              b1 = (int)(b >> 31);
    const ulong middle =
        add_product(a0, c.y, add_product(b0, d.y, add_product(a1, c.x, add_product(b1, d.x, 0))));
    const ulong low = add_product(
        a0, c.x, add_product(b0, d.x, add_product(a1, 2 * c.y, add_product(b1, 2 * d.y, BIAS_61))));
    return unbias_61(add_unsigned_product((uint)middle << 2, 1 << 29, low)) + ((long)middle >> 30);
}

/* x / sqrt(2), which is 2^30 x, from two units to one. */
INLINE long over_root2_61(long x)
{
    const int2 limbs = limbs_61(x);
    return (long)add_product(limbs.x, 1 << 30, (ulong)(long)limbs.y);
}

/* 2^shift x, for a shift below 61, from two units to one. */
INLINE long rotate_61(long x, uint shift)
{
    return tidy_61((long)(((ulong)x << shift) & M61) + (x >> (61 - shift)));
}
