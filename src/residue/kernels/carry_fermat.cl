/* From the convolution of field_primes.cl to words modulo b^N + 1, and back; it offers what
 * carry_mersenne.cl does. A word holds k digits, so their radix is b^k.
 *
 * Unless the number is worked within a multiple of itself (layout.h), the last carry wraps negated,
 * and the convolution is negacyclic. Its weights are roots of unity; those along a row are part of
 * the row pass's twists. `weights` has one for each row, whose inverse also undoes the transform's
 * factors and divides by the other primes. `reciprocal` is 2^(shift + 68) over the radix.
 *
 * There is no round-off. A word is wrong instead if it has wrapped around the primes' product, so
 * the measure of health is its size as a share of that. Damage to the transform shows there alike.
 */

#define DIGITS_ARGS global const RootPart *restrict weights, long4 figures
#define DIGITS_ROOM
#define DIGITS(tile) ((Digits){weights, figures.x, figures.y, (uint)figures.z, (uint)figures.w})

/* It holds a word times the base (layout.c). */
#if PRIMES == 2
typedef int Word;
#else
typedef long Word;
#endif

typedef struct {
    global const RootPart *weights;
    long radix, reciprocal;
    uint shift, negacyclic;
} Digits;

typedef uint Words; /* The row of the first leg of a first-stage butterfly. */

INLINE Words words_at(Digits digits, uint row, uint lane)
{
    (void)digits, (void)lane;
    return row;
}

INLINE Words afresh(Words words, uint zero)
{
    return words + zero;
}

INLINE Root weight(Digits digits, Words words, int leg)
{
    return root_at(digits.weights + words + leg * span(0), LENGTH);
}

/* Between the convolution and the next transform, a point holds its words so. */
INLINE Elem holding(Word low, Word high)
{
    const Scalar parts[3] = {low, high, 0};
    return from_parts(parts);
}

INLINE Word word_of(Elem point, int word)
{
    return (Word)part_of(point, word);
}

INLINE Elem less_in_first(Elem point, uint less)
{
    return holding(word_of(point, 0) - (Word)less, word_of(point, 1));
}

/* The convolution is 2^61 *top plus what this returns. It is the sum of each residue times the
 * other primes, less a multiple of their product which the sum of residue / prime shows. */
INLINE long join_primes(Elem point, int word, int *top, uint *share)
{
    ulong sum = 0, all = 1;
    ulong turns = 0; /* With 61 + WIDE bits after the point; for two primes, 32 fewer. */
    FOR_EACH_PRIME (i) {
        const uint residue = word ? point.words[i].y : point.words[i].x;
        const uint inverse = (uint)(((1ul << (61 + WIDE)) + prime(i) / 2) / prime(i));
        turns = PRIMES == 2 ? (uint)turns + (residue >> 16) * (inverse >> 16)
                            : add_unsigned_product(residue, inverse, turns);
        sum += residue * ((ulong)prime((i + 1) % PRIMES) * (PRIMES == 2 ? 1 : prime((i + 2) % 3)));
        all *= prime(i);
    }
    const int fraction = (int)(PRIMES == 2 ? turns << (3 - WIDE) : turns >> (29 + WIDE));
    const uint whole =
        ((uint)(PRIMES == 2 ? turns : turns >> 32) + (1 << (28 + WIDE))) >> (29 + WIDE);
    *share = max(*share, abs(fraction));
    /* The second factor is the product of three over 2^61, rounded. */
    *top = PRIMES == 2 ? 0
           : WIDE      ? mul_hi(fraction, (int)4080125958u) + fraction + 1
                       : mul_hi(fraction, 342263041);
    return (long)(sum - whole * all - ((ulong)(long)*top << 61));
}

/* Returns the carry out of 2^61 top + x, and leaves the rest in *word. The shift drops less than
 * 1/64 of the radix, so the word is balanced but for that. */
INLINE long split_long(long x, int top, Digits digits, Word *word)
{
    const ulong leading = ((ulong)(long)top << (61 - digits.shift)) + (ulong)(x >> digits.shift);
    const long carry = (mul_hi((long)leading, digits.reciprocal) + 8) >> 4;
    *word = (Word)(((ulong)(long)top << 61) + (ulong)x - (ulong)carry * (ulong)digits.radix);
    return carry;
}

/* The same for a carry below 2^24. */
INLINE int split(long x, Digits digits, Word *word)
{
    const int carry = (mul_hi((int)(x >> digits.shift), (int)(digits.reciprocal >> 32)) + 8) >> 4;
    *word = (Word)((ulong)x - (ulong)(long)carry * (ulong)digits.radix);
    return carry;
}

INLINE Scalar carry_out(Elem *point, Digits digits, Words words, int leg, uint times, uint *share)
{
    const Elem residues = mul_root(*point, inverse_root(weight(digits, words, leg)));
    int low_top, high_top;
    const long low_rest = join_primes(residues, 0, &low_top, share);
    const long high_rest = join_primes(residues, 1, &high_top, share);
    Word low, high;
    const long middle = split_long(low_rest, low_top, digits, &low);
    const long carry = split_long(high_rest + middle, high_top, digits, &high) * times;
    const int more = split(high * (Word)times, digits, &high);
    *point = holding(low * (Word)times, high);
    return carry + more;
}

INLINE Elem carry_in(Elem point, Scalar carry, Digits digits, Words words, int leg)
{
    (void)words, (void)leg;
    Word low;
    const int more = split(word_of(point, 0) + carry, digits, &low);
    return holding(low, word_of(point, 1) + more);
}

/* With three primes, the residues are those of the word over 2^32. */
INLINE uint residue_of(Word word, uint p)
{
    return PRIMES == 2 ? (uint)word + p : reduce((ulong)word, p) + p;
}

INLINE Elem weigh(Elem point, Digits digits, Words words, int leg)
{
    Elem residues;
    FOR_EACH_PRIME (i)
        residues.words[i] = (uint2)(residue_of(word_of(point, 0), prime(i)),
                                    residue_of(word_of(point, 1), prime(i)));
    return mul_root(residues, weight(digits, words, leg));
}

INLINE StoredPoint guard_point(Elem point)
{
    return guard_words(word_of(point, 0), word_of(point, 1));
}

INLINE Elem unguard_point(StoredPoint stored, uint *seen)
{
    return holding((Word)unguard_long(stored.x, seen), (Word)unguard_long(stored.y, seen));
}

INLINE Scalar wrapped(Scalar carry, Digits digits, uint row)
{
    return digits.negacyclic && row == LENGTH - 1 ? -carry : carry;
}
