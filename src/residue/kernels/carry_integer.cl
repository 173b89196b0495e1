/* From the integer convolution to words, and back; it offers what carry_mersenne.cl does. The radix
 * and the weights come from radix_*.cl. A point's words are its x and y.
 *
 * There is no round-off. A word is wrong instead if it has wrapped around the primes' product, so
 * the measure of health is its size as a share of that. Damage to the transform shows there alike.
 */

typedef long2 StoredPoint;
typedef long StoredCarry;

/* The convolution is 2^61 times what this returns, plus *x. -2 is the inverse of M61 modulo M31. */
INLINE int join_primes(long *x, uint narrow, uint *share)
{
#if PRIMES == 2
    const uint rest = rotate_31(sub_31(reduce_signed_31(*x), narrow), 1);
    const int top = (int)(rest > M31 / 2 ? rest - M31 : rest);
    *x -= top;
    *share = max(*share, 2 * abs(top));
    return top;
#else
    (void)narrow;
    *share = max(*share, (uint)(abs(*x) >> 29));
    return 0;
#endif
}

INLINE Scalar carry_out(Elem *point, Digits digits, Words words, int leg, uint times, uint *share)
{
    Elem v = apply_weights(*point, digits, words, leg, true);
    const int low_top = join_primes(&v.x, 0 NARROW(+v.u), share);
    const int high_top = join_primes(&v.y, 0 NARROW(+v.v), share);
    v.y += split(&v.x, low_top, digits, words, leg, 0);
    const long carry = split(&v.y, high_top, digits, words, leg, 1);
    point->x = v.x * times;
    point->y = v.y * times;
    return carry * times + split(&point->y, 0, digits, words, leg, 1);
}

INLINE Elem carry_in(Elem point, Scalar carry, Digits digits, Words words, int leg)
{
    point.x += carry;
    point.y += split(&point.x, 0, digits, words, leg, 0);
    return point;
}

INLINE Elem weigh(Elem point, Digits digits, Words words, int leg)
{
    return apply_weights((Elem){point.x, point.y,
                                NARROW_PARTS(reduce_signed_31(point.x), reduce_signed_31(point.y))},
                         digits, words, leg, false);
}

INLINE StoredPoint guard_point(Elem point)
{
    return (long2)(guard_long(point.x), guard_long(point.y));
}

INLINE Elem unguard_point(StoredPoint stored, uint *seen)
{
    return (Elem){unguard_long(stored.x, seen), unguard_long(stored.y, seen), NARROW_PARTS(0, 0)};
}

INLINE StoredCarry guard_carry(Scalar carry)
{
    return guard_long(carry);
}

INLINE Scalar unguard_carry(StoredCarry stored, uint *seen)
{
    return unguard_long(stored, seen);
}

/* A carry has at most 56 bits. */
INLINE ulong letter_of(Scalar carry)
{
    return (ulong)carry << 8;
}

INLINE Scalar carry_of(ulong letter)
{
    return (long)letter >> 8;
}
