/* Words modulo b^N + 1 for carry_integer.cl. Each holds k digits, so their radix is b^k.
 *
 * Unless the number is worked within a multiple of itself (layout.h), the last carry wraps negated,
 * and the convolution is negacyclic. Its weights are roots of unity; those along a row are part of
 * the row pass's twists. `weights` has one for each row, and then their inverses over the count of
 * points. `divisor` is the radix, and 2^(shift + 68) over that. */

#define DIGITS_ARGS                                                                                \
    global const Root *restrict weights, global const long *restrict divisor, uint shift,          \
        uint negacyclic
#define DIGITS ((Digits){weights, divisor[0], divisor[1], shift, negacyclic})

typedef struct {
    global const Root *weights;
    long radix, reciprocal;
    uint shift, negacyclic;
} Digits;

typedef uint Words; /* The row of the first leg of a first-stage butterfly. */

INLINE Words words_at(Digits digits, uint row, uint column)
{
    (void)digits, (void)column;
    return row;
}

INLINE Words afresh(Words words, uint zero)
{
    return words + zero;
}

INLINE Elem apply_weights(Elem point, Digits digits, Words words, int leg, bool inverse)
{
    return mul_root(point, (digits.weights + words)[inverse * LENGTH + leg * span(0)]);
}

/* Leaves in *x the word of 2^61 top + *x, and returns the carry. The shift drops less than 1/64 of
 * the radix, so the word is balanced but for that. */
INLINE long split(long *x, int top, Digits digits, Words words, int leg, int word)
{
    (void)words, (void)leg, (void)word;
    const ulong leading = ((ulong)(long)top << (61 - digits.shift)) + (ulong)(*x >> digits.shift);
    const long carry = (mul_hi((long)leading, digits.reciprocal) + 8) >> 4;
    *x = (long)(((ulong)(long)top << 61) + (ulong)*x - (ulong)carry * (ulong)digits.radix);
    return carry;
}

INLINE Scalar wrapped(Scalar carry, Digits digits)
{
    return digits.negacyclic ? -carry : carry;
}
