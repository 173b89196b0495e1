/* Arithmetic on doubles, held as their bits and rounded to nearest as IEEE 754 says. A device
 * without double precision does it in integers. No operand or result may be subnormal or infinite,
 * and the sign of a zero is not kept. Quotients and roots take no negative operand, and a
 * conversion to an integer rounds toward zero. */

#define SIGN_BIT (1UL << 63)
#define DOUBLE_ONE 0x3FF0000000000000UL

#if HAS_FP64

#pragma OPENCL EXTENSION cl_khr_fp64 : enable

INLINE ulong double_add(ulong a, ulong b)
{
#pragma OPENCL FP_CONTRACT OFF
    return as_ulong(as_double(a) + as_double(b));
}

INLINE ulong double_mul(ulong a, ulong b)
{
#pragma OPENCL FP_CONTRACT OFF
    return as_ulong(as_double(a) * as_double(b));
}

INLINE ulong double_div(ulong a, ulong b)
{
    return as_ulong(as_double(a) / as_double(b));
}

INLINE ulong double_sqrt(ulong a)
{
    return as_ulong(sqrt(as_double(a)));
}

INLINE ulong double_from_long(long a)
{
    return as_ulong((double)a);
}

INLINE long double_to_long(ulong a)
{
    return (long)as_double(a);
}

#else

INLINE int exponent_of(ulong x)
{
    return (int)(x >> 52 & 0x7FF);
}

/* With its leading one at bit 62; 0 for a zero. */
INLINE ulong significand_of(ulong x)
{
    return exponent_of(x) ? (x << 12 >> 2) | 1UL << 62 : 0;
}

/* Bit 0 is set if any bit that falls off is: that is all that rounding needs of them. */
INLINE ulong shift_right_sticky(ulong x, int bits)
{
    return bits > 63 ? x != 0 : x >> bits | ((x & ((1UL << bits) - 1)) != 0);
}

/* `exponent` is that of bit 62. Rounding up may carry into the exponent's field, as it should. */
INLINE ulong rounded(ulong sign, int exponent, ulong significand)
{
    if (significand == 0)
        return 0;
    const int shift = (int)clz(significand) - 1;
    const ulong bits = shift < 0 ? shift_right_sticky(significand, 1) : significand << shift;
    const ulong nearest = (bits + 0x1FF + (bits >> 10 & 1)) >> 10;
    return sign | (((ulong)(exponent - shift - 1) << 52) + nearest);
}

static ulong double_add(ulong a, ulong b)
{
    const bool swapped = (a & ~SIGN_BIT) < (b & ~SIGN_BIT);
    const ulong large = swapped ? b : a;
    const ulong small = swapped ? a : b;
    const ulong part =
        shift_right_sticky(significand_of(small), exponent_of(large) - exponent_of(small));
    return rounded(large & SIGN_BIT, exponent_of(large),
                   significand_of(large) + ((a ^ b) & SIGN_BIT ? -part : part));
}

static ulong double_mul(ulong a, ulong b)
{
    const ulong x = significand_of(a) << 1;
    const ulong y = significand_of(b) << 1;
    return rounded((a ^ b) & SIGN_BIT, exponent_of(a) + exponent_of(b) - 1023,
                   mul_hi(x, y) | (x * y != 0));
}

static ulong double_div(ulong a, ulong b)
{
    const ulong divisor = significand_of(b);
    ulong rest = significand_of(a);
    ulong quotient = 0;
    for (int bit = 0; bit < 57; bit++) {
        quotient = 2 * quotient + (rest >= divisor);
        rest = 2 * (rest >= divisor ? rest - divisor : rest);
    }
    return rounded(0, exponent_of(a) - exponent_of(b) + 1023, quotient << 6 | (rest != 0));
}

/* Each turn takes two bits of the operand, and gives one of the root. */
static ulong double_sqrt(ulong a)
{
    const ulong operand = significand_of(a) << (exponent_of(a) % 2 ? 0 : 1);
    ulong rest = 0;
    ulong root = 0;
    for (int bit = 0; bit < 56; bit++) {
        rest = 4 * rest + (bit < 32 ? operand >> (62 - 2 * bit) & 3 : 0);
        const ulong trial = 4 * root + 1;
        root = 2 * root + (rest >= trial);
        rest -= rest >= trial ? trial : 0;
    }
    return rounded(0, (exponent_of(a) + 1023) / 2, root << 7 | (rest != 0));
}

INLINE ulong double_from_long(long a)
{
    return rounded((ulong)a & SIGN_BIT, 1023 + 62, abs(a));
}

INLINE long double_to_long(ulong a)
{
    const long size = (long)(significand_of(a) >> min(1023 + 62 - exponent_of(a), 63));
    return a & SIGN_BIT ? -size : size;
}

#endif

INLINE ulong double_sub(ulong a, ulong b)
{
    return double_add(a, b ^ SIGN_BIT);
}
