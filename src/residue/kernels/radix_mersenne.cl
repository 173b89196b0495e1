/* Words modulo 2^p - 1 for carry_integer.cl, with the phases and sizes of carry_mersenne.cl.
 *
 * 2 has order 61 modulo one prime and 31 modulo the other, so its Nth root is a power of 2, and
 * every weight a rotation. `shifts` has, for each prime: that power; its negative; and that of 1 /
 * points. */

#define DIGITS_ARGS                                                                                \
    global const uint *restrict shifts, global const uint *restrict phases, uint small_bits,       \
        uint big_words
#define DIGITS ((Digits){shifts, phases, 2 * POINTS * tiles, small_bits, big_words})

typedef struct {
    global const uint *shifts;
    global const uint *phases;
    uint words, small_bits, big_words;
} Digits;

/* Of the first leg of a first-stage butterfly. */
typedef struct {
    uint phase[2];
} Words;

INLINE uint add_phases(Digits digits, uint a, uint b)
{
    return min(a + b, a + b - digits.words);
}

INLINE Words words_at(Digits digits, uint row, uint column)
{
    global const uint *by_word = digits.phases + RADIX0 + span(0) + 2 * column;
    const uint by_row = digits.phases[RADIX0 + row];
    return (Words){
        {add_phases(digits, by_row, by_word[0]), add_phases(digits, by_row, by_word[1])}};
}

INLINE Words afresh(Words words, uint zero)
{
    return (Words){{words.phase[0] + zero, words.phase[1] + zero}};
}

INLINE uint phase_of(Digits digits, Words words, int leg, int word)
{
    return add_phases(digits, words.phase[word], digits.phases[leg]);
}

INLINE Elem apply_weights(Elem point, Digits digits, Words words, int leg, bool inverse)
{
    global const uint *shifts = digits.shifts;
    const uint low = phase_of(digits, words, leg, 0), high = phase_of(digits, words, leg, 1);
    const uint step = shifts[inverse], start = inverse ? shifts[2] : 0;
    NARROW(const uint narrow_step = shifts[3 + inverse];)
    NARROW(const uint narrow_start = inverse ? shifts[5] : 0;)
    return (Elem){rotate_61(point.x, (low * step + start) % 61),
                  rotate_61(point.y, (high * step + start) % 61),
                  NARROW_PARTS(rotate_31(point.u, (low * narrow_step + narrow_start) % 31),
                               rotate_31(point.v, (high * narrow_step + narrow_start) % 31))};
}

/* Leaves in *x the balanced word of 2^61 top + *x, and returns the carry. */
INLINE long split(long *x, int top, Digits digits, Words words, int leg, int word)
{
    const uint bits = digits.small_bits + (phase_of(digits, words, leg, word) < digits.big_words);
    const long carry = ((*x >> (bits - 1)) + 1) >> 1;
    *x -= (long)((ulong)carry << bits);
    return carry + (long)((ulong)(long)top << (61 - bits));
}

INLINE Scalar wrapped(Scalar carry, Digits digits)
{
    (void)digits;
    return carry;
}
