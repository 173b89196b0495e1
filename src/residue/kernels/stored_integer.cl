/* How the words and carries of the integer transforms lie in a register and in the mail. */

typedef long2 StoredPoint;

/* The largest share of the primes' product that a work-item has seen. */
INLINE uint worst_seen(uint watch)
{
    return watch;
}

INLINE StoredPoint guard_words(long low, long high)
{
    return (long2)(guard_long(low), guard_long(high));
}

#if WIDE_CARRIES
/* A carry is x + 2^32 y, and is stored with 32 bits in the first. */
typedef long2 StoredCarry;
typedef ulong2 Letter;

INLINE Scalar settled(Scalar carry)
{
    return (long2)((uint)carry.x, carry.y + (carry.x >> 32));
}

INLINE StoredCarry guard_carry(Scalar carry)
{
    return guard_words(settled(carry).x, settled(carry).y);
}

INLINE Scalar unguard_carry(StoredCarry stored, uint *seen)
{
    return (long2)(unguard_long(stored.x, seen), unguard_long(stored.y, seen));
}

INLINE Letter letter_of(Scalar carry)
{
    return as_ulong2(settled(carry)) << 8;
}

INLINE Scalar carry_of(Letter letter)
{
    return as_long2(letter) >> 8;
}
#else
typedef long StoredCarry;
typedef ulong Letter;

INLINE StoredCarry guard_carry(Scalar carry)
{
    return guard_long(carry);
}

INLINE Scalar unguard_carry(StoredCarry stored, uint *seen)
{
    return unguard_long(stored, seen);
}

/* A carry has at most 56 bits. */
INLINE Letter letter_of(Scalar carry)
{
    return (ulong)carry << 8;
}

INLINE Scalar carry_of(Letter letter)
{
    return (long)letter >> 8;
}
#endif
