/* How a register holds its words, so that damage to them shows.
 *
 * A word has at most 25 bits with its sign, and is stored as a multiple of an odd number modulo
 * 2^32. One flipped bit, or a wiped buffer, always decodes to a wider word; other damage does 127
 * times in 128. Transformed data needs no guard, as damage to it shows as round-off. */

#define HEALTH_WAIT 0       /* The slots of `health`: a group has given up waiting, */
#define HEALTH_GUARD 1      /* a stored word was damaged, */
#define HEALTH_DRAWN 2      /* so many turns of fused.cl were drawn, */
#define HEALTH_ENDED 64     /* so many have ended (in a cache line of its own), */
#define HEALTH_ROUNDOFF 128 /* and from here on, each has the largest round-off of some words. */
#define ROUNDOFF_SLOTS 8192

#define GUARD_FACTOR 0x9E3779B1u
#define GUARD_INVERSE 0x0E8B2F51u
#define GUARD_OFFSET (1u << 30)
#define CARRY_LOW_BITS 23 /* A carry is stored as two words. */

INLINE int2 guard(int2 words)
{
    return as_int2((as_uint2(words) - GUARD_OFFSET) * GUARD_FACTOR);
}

/* Gathers in *seen what report_damage needs. */
INLINE int2 unguard(int2 stored, uint *seen)
{
    const uint2 words = as_uint2(stored) * GUARD_INVERSE + GUARD_OFFSET;
    *seen |= (words.x + (1u << 24)) | (words.y + (1u << 24));
    return as_int2(words);
}

/* The same for the integer transform, whose words have at most 57 bits. */
INLINE long guard_long(long word)
{
    return (long)(((ulong)word - (1ul << 62)) * 0x9E3779B97F4A7C15ul);
}

INLINE long unguard_long(long stored, uint *seen)
{
    const ulong word = (ulong)stored * 0xF1DE83E19937733Dul + (1ul << 62);
    *seen |= (uint)(word >> 32) + (1u << 24);
    return (long)word;
}

INLINE void report_damage(uint seen, global uint *health)
{
    if (seen >> 25)
        atomic_or(health + HEALTH_GUARD, 1);
}
