/* Integer steps that are to be compiled as they are written. */

/* A constant that the compiler does not know, as launches have one dimension. NVIDIA's otherwise
 * carries a constant term or a minus sign on into the products that follow, at a loss. */
INLINE uint hidden(uint constant_value)
{
#ifdef QN_NVIDIA
    return constant_value + (uint)get_group_id(1);
#else
    return constant_value;
#endif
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

/* x + 2^32 high + low. As two steps, each can take a shift of its operand with it. */
INLINE ulong add_halves(ulong x, uint high, uint low)
{
#ifdef QN_NVIDIA
    uint lower, upper;
    __asm("{ add.cc.u32 %0, %2, %4; addc.u32 %1, %3, %5; }"
          : "=&r"(lower), "=r"(upper)
          : "r"((uint)x), "r"((uint)(x >> 32)), "r"(low), "r"(high));
    return upsample(upper, lower);
#else
    return x + upsample(high, low);
#endif
}
