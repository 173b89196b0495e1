/* From the convolution of field_fitted.cl to words modulo 2^p - 1, and back; it offers what
 * carry_mersenne.cl does, with the same phases and sizes. With three or four primes, a word has
 * more than 32 bits.
 *
 * A word's weight is t^phase, for the Nth root t of 2. Its phase is a sum, modulo N, of a term for
 * each digit of its index, so the twiddles of each stage can hold the factor for that stage's
 * digit. That leaves the factor of the first stage's leg and the point's half, and a halving for
 * each time that the sum passes N. These come with the products that change a word into residues
 * and back.
 *
 * `phases` has terms and sums of terms, over N, rounded up to PHASE_BITS after the point: by leg
 * and half, by row, and by column. `weights` has, by leg and half, the three kinds of factor; and
 * for each of those, by count of halvings, that modulo each prime. The phases follow them.
 *
 * There is no round-off. A word is wrong instead if it has wrapped around the primes' product, so
 * the measure of health is its top digit, as a share of the last prime. Damage to the transform
 * shows there alike. */

#define DIGITS_ARGS global const int4 *restrict weights, uint2 figures
#define DIGITS_ROOM
#define DIGITS(tile)                                                                               \
    ((Digits){weights, (global const uint *)(weights + (2 * RADIX0 * KINDS << (32 - PHASE_BITS))), \
              figures.x, figures.y, (tile)*LANES})
#define PHASE_BITS 28

enum {
    UNDOING,   /* It also undoes the transform's factors, and divides by the primes before. */
    LOW_HALF,  /* For the low 32 bits of a word, */
    HIGH_HALF, /* and for the rest. */
    KINDS,
};

typedef struct {
    global const int4 *weights;
    global const uint *phases;
    uint small_bits;
    uint big_words; /* As a phase. */
    uint first_column;
} Digits;

typedef uint Words; /* The terms of a first-stage butterfly's row and column. */

INLINE Words words_at(Digits digits, uint row, uint lane)
{
    return digits.phases[2 * RADIX0 + row] +
           digits.phases[2 * RADIX0 + span(0) + digits.first_column + lane];
}

INLINE Words afresh(Words words, uint zero)
{
    (void)zero; /* Words take half the registers that points do, so there is room. */
    return words;
}

/* Its bits modulo 32. `word` counts the words of the butterfly. */
INLINE uint bits_of(Digits digits, Words words, int word)
{
    const bool is_big = (words + digits.phases[word]) % (1 << PHASE_BITS) < digits.big_words;
    return is_big ? (digits.small_bits + 1) % 32 : digits.small_bits % 32;
}

INLINE int4 factors_of(Digits digits, Words words, int word, int kind)
{
    const uint halvings = (words + digits.phases[word]) >> PHASE_BITS;
    return (digits.weights + halvings)[(word * KINDS + kind) << (32 - PHASE_BITS)];
}

INLINE int for_prime(int4 factors, int i)
{
    return i == 0 ? factors.x : i == 1 ? factors.y : i == 2 ? factors.z : factors.w;
}

/* Between the convolution and the next transform, a point holds its words so. */
INLINE Elem holding(long low, long high)
{
    Elem point = nothing();
    point.modulo[0] = as_uint2(low);
    point.modulo[1] = as_uint2(high);
    return point;
}

INLINE long word_of(Elem point, int word)
{
    return as_long(point.modulo[word]);
}

INLINE Elem less_in_first(Elem point, uint less)
{
    return holding(word_of(point, 0) - less, word_of(point, 1));
}

/* low + 2^32 middle + 2^64 high. A carry is the first of these; with four primes, the first two. */
typedef struct {
    long low, middle, high;
} Sum;

#if WIDE_CARRIES
#define CARRY(low, middle) ((Scalar)(low, middle))
#define SUM_OF(carry) ((Sum){(carry).x, (carry).y, 0})
#else
#define CARRY(low, middle) (low)
#define SUM_OF(carry) ((Sum){carry, 0, 0})
#endif

/* x is the first plus 2^32 times the second. */
INLINE int2 limbs_of(long x)
{
    return (int2)((int)x, (int)(x >> 32) + (int)((uint)x >> 31));
}

/* Adds the convolution, from its digits in the mixed radix of the primes (Garner). Only the top
 * one need be fully reduced. */
INLINE Sum add_convolution(Sum sum, Elem point, int word, int4 undoing, uint *share)
{
    int digits[4] = {0};
    FOR_EACH_PRIME (i) {
        ulong digit =
            product((int)(word ? point.modulo[i].y : point.modulo[i].x), for_prime(undoing, i));
        FOR_UNROLLED (j, 0, i)
            digit = add_product(digits[j], constant_of(i, GARNER + j), digit);
        digits[i] = i < PRIMES - 1 ? (int)reduce(digit, i) : centred(reduce(digit, i), i);
    }
    *share = max(*share, abs(digits[PRIMES - 1]));
    sum.low = (long)add_product(digits[1], constant_of(0, MODULUS), (ulong)(sum.low + digits[0]));
    if (PRIMES == 2)
        return sum;
    const int2 radix = limbs_of((long)constant_of(0, MODULUS) * constant_of(1, MODULUS));
    const int2 upper = PRIMES == 3
                           ? (int2)(digits[2], 0)
                           : limbs_of((long)add_product(digits[3], constant_of(PRIMES - 2, MODULUS),
                                                        (ulong)(long)digits[2]));
    sum.low = (long)add_product(upper.x, radix.x, (ulong)sum.low);
    sum.middle = (long)add_product(upper.x, radix.y, (ulong)sum.middle);
    if (PRIMES == 4) {
        sum.middle = (long)add_product(upper.y, radix.x, (ulong)sum.middle);
        sum.high = (long)product(upper.y, radix.y);
    }
    return sum;
}

/* Leaves the balanced word in *word, and returns the carry. */
INLINE Scalar split(Sum sum, uint bits, long *word)
{
    const long rest = PRIMES == 2 ? sum.low : sum.middle + (sum.low >> 32);
    const int top = (int)((uint)rest << -bits) >> -bits;
    *word = PRIMES == 2 ? top : upsample(top, (uint)sum.low);
    return CARRY((rest >> bits) + (((uint)sum.high << -bits) + ((uint)top >> 31)),
                 sum.high >> bits);
}

INLINE Scalar carry_out(Elem *point, Digits digits, Words words, int leg, uint times, uint *share)
{
    (void)times;
    long own[2];
    Scalar carry = 0;
    FOR_UNROLLED (word, 0, 2) {
        const int4 undoing = factors_of(digits, words, 2 * leg + word, UNDOING);
        carry = split(add_convolution(SUM_OF(carry), *point, word, undoing, share),
                      bits_of(digits, words, 2 * leg + word), own + word);
    }
    if (TIMES > 1)
        carry = TIMES * carry +
                split((Sum){TIMES * own[1], 0, 0}, bits_of(digits, words, 2 * leg + 1), own + 1);
    *point = holding(TIMES * own[0], own[1]);
    return carry;
}

INLINE Elem carry_in(Elem point, Scalar carry, Digits digits, Words words, int leg)
{
    Sum sum = SUM_OF(carry);
    sum.low += word_of(point, 0);
    long low;
    const Scalar more = split(sum, bits_of(digits, words, 2 * leg), &low);
    return holding(low, word_of(point, 1) + (int)SUM_OF(more).low);
}

INLINE uint residue_of(Elem point, Digits digits, Words words, int leg, int word, int i)
{
    const int2 limbs = limbs_of(word_of(point, word));
    const ulong low =
        product(limbs.x, for_prime(factors_of(digits, words, 2 * leg + word, LOW_HALF), i));
    const int high_factor = for_prime(factors_of(digits, words, 2 * leg + word, HIGH_HALF), i);
    return reduce(PRIMES == 2 ? low : add_whole_product(limbs.y, high_factor, low), i);
}

INLINE Elem weigh(Elem point, Digits digits, Words words, int leg)
{
    Elem residues;
    FOR_EACH_PRIME (i)
        residues.modulo[i] = (Gaussian)(residue_of(point, digits, words, leg, 0, i),
                                        residue_of(point, digits, words, leg, 1, i));
    return residues;
}

INLINE StoredPoint guard_point(Elem point)
{
    return guard_words(word_of(point, 0), word_of(point, 1));
}

INLINE Elem unguard_point(StoredPoint stored, uint *seen)
{
    return holding(unguard_long(stored.x, seen), unguard_long(stored.y, seen));
}

INLINE Scalar wrapped(Scalar carry, Digits digits, uint row)
{
    (void)digits, (void)row;
    return carry;
}
