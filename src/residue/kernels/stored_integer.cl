/* How the words and carries of the integer transforms lie in a register and in the mail. */

typedef long2 StoredPoint;
typedef long StoredCarry;

INLINE StoredPoint guard_words(long low, long high)
{
    return (long2)(guard_long(low), guard_long(high));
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
