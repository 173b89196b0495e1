/* From the convolution of field_integer.cl to words modulo 2^p - 1, and back; it offers what
 * carry_mersenne.cl does, with the same phases and sizes. A point's words are its x and y.
 *
 * 2 has order 61 modulo one prime and 31 modulo the other, so its Nth root is a power of 2, and
 * every weight a rotation. `phases` has each phase over N, with 32 bits after the point, and then
 * the power of 2 that undoes its weight modulo each prime. `scale` has those of 1 / points.
 *
 * There is no round-off. A word is wrong instead if it has wrapped around the primes' product, so
 * the measure of health is its size as a share of that. Damage to the transform shows there alike.
 */

#define DIGITS_ARGS                                                                                \
    global const uint *restrict scale, global const uint4 *restrict phases, uint small_bits,       \
        uint big_words
#define DIGITS ((Digits){scale, phases, small_bits, big_words})

typedef struct {
    global const uint *scale;
    global const uint4 *phases;
    uint small_bits;
    uint big_words; /* As a phase. */
} Digits;

typedef struct {
    uint turn, wide, narrow;
} Phase;

/* Of the first leg of a first-stage butterfly. */
typedef struct {
    Phase phase[2];
} Words;

INLINE Phase phase_at(Digits digits, uint index)
{
    const uint4 entry = digits.phases[index];
    return (Phase){entry.x, entry.y, entry.z};
}

/* A phase that passes N halves the weight. */
INLINE Phase add_phases(Phase a, Phase b)
{
    const uint turn = a.turn + b.turn, wrap = turn < b.turn;
    const uint wide = a.wide + b.wide + wrap, narrow = a.narrow + b.narrow + wrap;
    return (Phase){turn, min(wide, wide - 61), min(narrow, narrow - 31)};
}

INLINE Words words_at(Digits digits, uint row, uint column)
{
    const Phase by_row = phase_at(digits, RADIX0 + row);
    const uint by_word = RADIX0 + span(0) + 2 * column;
    return (Words){{add_phases(by_row, phase_at(digits, by_word)),
                    add_phases(by_row, phase_at(digits, by_word + 1))}};
}

INLINE Words afresh(Words words, uint zero)
{
    words.phase[0].turn += zero;
    words.phase[1].turn += zero;
    return words;
}

INLINE Phase phase_of(Digits digits, Phase first, int leg)
{
    return leg ? add_phases(first, phase_at(digits, leg)) : first;
}

INLINE uint bits_of(Digits digits, Phase phase)
{
    return digits.small_bits + (phase.turn < digits.big_words);
}

INLINE Elem less_in_first(Elem point, uint less)
{
    point.x -= less;
    return point;
}

/* Unweights. The convolution is 2^61 times what this returns, plus *x. */
INLINE int join_primes(long *x, uint narrow, Phase phase, uint *share)
{
#if PRIMES == 2
    /* -2 is the inverse of M61 modulo M31. */
    *x = rotate_roughly_61(*x, phase.wide);
    const uint rest = reduce_signed_31(*x - (long)((ulong)narrow << phase.narrow));
    const int top = ((int)(rest << 2) >> 1) + (int)((rest + (1 << 29)) >> 30);
    *x -= top;
    *share = max(*share, 2 * abs(top));
    return top;
#else
    (void)narrow;
    *x = rotate_61(*x, phase.wide);
    *share = max(*share, (uint)(abs(*x) >> 29));
    return 0;
#endif
}

/* Leaves in *x the balanced word of 2^61 top + *x, and returns the carry. */
INLINE long split(long *x, int top, uint bits)
{
    const long above = *x >> bits;
    *x = (long)((ulong)*x << -bits) >> -bits;
    return above + (long)((ulong)*x >> 63) + (long)((ulong)(long)top << (61 - bits));
}

INLINE Scalar carry_out(Elem *point, Digits digits, Words words, int leg, uint times, uint *share)
{
    (void)times;
    const Phase scale = {0, digits.scale[0], digits.scale[1]};
    const Phase low = phase_of(digits, add_phases(words.phase[0], scale), leg);
    const Phase high = phase_of(digits, add_phases(words.phase[1], scale), leg);
    const int low_top = join_primes(&point->x, 0 NARROW(+point->u), low, share);
    const int high_top = join_primes(&point->y, 0 NARROW(+point->v), high, share);
    point->y += split(&point->x, low_top, bits_of(digits, low));
    const long carry = TIMES * split(&point->y, high_top, bits_of(digits, high));
    point->x *= TIMES;
    point->y *= TIMES;
    return TIMES == 1 ? carry : carry + split(&point->y, 0, bits_of(digits, high));
}

INLINE Elem carry_in(Elem point, Scalar carry, Digits digits, Words words, int leg)
{
    point.x += carry;
    point.y += (int)split(&point.x, 0, bits_of(digits, phase_of(digits, words.phase[0], leg)));
    return point;
}

INLINE Elem weigh(Elem point, Digits digits, Words words, int leg)
{
    const Phase low = phase_of(digits, words.phase[0], leg);
    const Phase high = phase_of(digits, words.phase[1], leg);
    return (Elem){halve_61(point.x, low.wide), halve_61(point.y, high.wide),
                  NARROW_PARTS(rotate_31(reduce_signed_31(point.x), 31 - low.narrow),
                               rotate_31(reduce_signed_31(point.y), 31 - high.narrow))};
}

INLINE StoredPoint guard_point(Elem point)
{
    return guard_words(point.x, point.y);
}

INLINE Elem unguard_point(StoredPoint stored, uint *seen)
{
    return (Elem){unguard_long(stored.x, seen), unguard_long(stored.y, seen), NARROW_PARTS(0, 0)};
}

INLINE Scalar wrapped(Scalar carry, Digits digits)
{
    (void)digits;
    return carry;
}
