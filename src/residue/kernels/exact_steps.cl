/* Integer steps that are to be compiled as they are written. */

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

/* For a sum whose two halves are both used, of which add_product may then be made apart. */
INLINE ulong add_whole_product(int a, int b, ulong sum)
{
#ifdef QN_NVIDIA
    ulong result;
    __asm("mad.wide.s32 %0, %1, %2, %3;" : "=l"(result) : "r"(a), "r"(b), "l"(sum));
    return result;
#else
    return add_product(a, b, sum);
#endif
}

INLINE ulong product(int a, int b)
{
#ifdef QN_NVIDIA
    ulong result;
    __asm("mul.wide.s32 %0, %1, %2;" : "=l"(result) : "r"(a), "r"(b));
    return result;
#else
    return add_product(a, b, 0);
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
