/* Digits modulo 2^p - 1 in N words: weights, rounding and carries (Crandall and Fagin's IBDWT).
 *
 * Word j has the phase f = -p j mod N and the weight 2^(f / N). It holds p / N bits, and one more
 * if f < p mod N. Phases add and weights multiply, so both come from three short tables: by leg, by
 * the first leg's row, and by word within a row. Words are balanced, and all arithmetic on them is
 * in doubles, which hold these integers exactly. A point is two neighbouring words.
 *
 * If the phases of a leg and of the first leg's word add up to N or more, the product of their
 * weights is twice too large. It is left so, and all other words are held doubled instead, as are
 * the carries into them. Then every leg has the first one's radix, and differs only in whether its
 * words are even. That is in the number which is added to round them. */

#define DIGITS_ARGS                                                                                \
    global const double *restrict weights, global const uint *restrict phases, uint small_bits,    \
        uint big_words
#define DIGITS ((Digits){weights, phases, small_bits, big_words})

/* The phase of a leg is a multiple of N / RADIX0, which is this much in `phases` and in `rooms`. */
#define SECTOR ((1 << 20) / RADIX0 + 1)
#define EVEN_ROUNDER 0x43400000 /* The high half of 2^53. */

typedef int2 StoredPoint;
typedef int2 StoredCarry;

typedef struct {
    global const double *weights; /* Each followed by its inverse. */
    global const uint *phases;    /* Those of rows and words in 2^32nds of N, rounded up. */
    uint small_bits;              /* p / N */
    uint big_words;               /* p mod N, likewise but rounded down. */
} Digits;

/* What one first-stage butterfly needs to know of its first leg's two words. */
typedef struct {
    double weight[2];
    double inverse[2];
    int bits[2];
    uint rooms[3]; /* EVEN_ROUNDER plus the sectors left to N; also for the next point. */
} Words;

/* The largest distance from an integer, as the high half of a double: such halves order as integers
 * do, with NaN above all. round_word has set their sign, and divided them by 1.5 * 2^52. */
INLINE uint worst_seen(uint watch)
{
    const uint zero = 0x80000000 - 0x43380000;
    return max(watch, zero) - zero;
}

/* x * 2^n, for a weight x. */
INLINE double scale(double x, int n)
{
    return as_double(as_uint2(x) + (uint2)(0, (uint)n << 20));
}

INLINE uint room_after(uint phase)
{
    return EVEN_ROUNDER + (RADIX0 - 1 - mul_hi(phase, (uint)RADIX0)) * SECTOR;
}

INLINE Words words_at(Digits digits, uint row, uint column)
{
    Words words;
    const uint by_row = RADIX0 + row, by_word = RADIX0 + span(0) + 2 * column;
    FOR_UNROLLED (word, 0, 2) {
        const uint phase = digits.phases[by_row] + digits.phases[by_word + word];
        const int wrap = phase < digits.phases[by_row];
        global const double *a = digits.weights + 2 * by_row;
        global const double *b = digits.weights + 2 * (by_word + word);
        words.weight[word] = scale(a[0] * b[0], -wrap);
        words.inverse[word] = scale(a[1] * b[1], wrap);
        words.bits[word] = digits.small_bits + (phase < digits.big_words);
        words.rooms[word] = room_after(phase);
        words.rooms[word + 1] = room_after(phase - digits.big_words);
    }
    return words;
}

/* The same, as far as the compiler can tell something new (tile.cl explains `zero`). */
INLINE Words afresh(Words words, uint zero)
{
    words.rooms[1] += zero;
    return words;
}

/* 1.5 * 2^53 if the word is held doubled, else half of that. */
INLINE double rounder(Digits digits, Words words, int leg, int word)
{
    return as_double((uint2)(0, (words.rooms[word] - digits.phases[leg]) & 0xFFF00000 | 0x80000));
}

/* What is nearest x * y among the integers, or the even ones, if that is below 2^51. */
INLINE double nearest(double x, double y, double magic)
{
    return fma(x, y, magic) - magic;
}

/* Leaves a balanced word in *x, and returns the carry for the word that `magic` rounds. */
INLINE double split(double *x, int bits, double magic)
{
    const double carry = nearest(*x, scale(1.0, -bits), magic);
    *x = fma(carry, -scale(1.0, bits), *x);
    return carry;
}

/* Unweights and rounds. */
INLINE double round_word(double x, Digits digits, Words words, int leg, int word, uint *watch)
{
    const double inverse = words.inverse[word] * digits.weights[2 * leg + 1];
    const double magic = rounder(digits, words, leg, word);
    const double integer = nearest(x, inverse, magic);
    const uint distance = as_uint2(fma(x, inverse, -integer)).y | 0x80000000;
    *watch = max(*watch, distance - as_uint2(magic).y);
    return integer;
}

/* Turns TIMES a point of the convolution into two words, and returns the carry for the next.
 * A constant costs nothing where it is 1, so this carry is built once for each `times`. */
INLINE Scalar carry_out(Elem *point, Digits digits, Words words, int leg, uint times, uint *watch)
{
    (void)times;
    double low = TIMES * round_word(point->x, digits, words, leg, 0, watch);
    double high = TIMES * round_word(point->y, digits, words, leg, 1, watch);
    high += split(&low, words.bits[0], rounder(digits, words, leg, 1));
    const double carry = split(&high, words.bits[1], rounder(digits, words, leg, 2));
    SETTLE(low);
    SETTLE(high);
    *point = elem(low, high);
    return carry;
}

/* The first word of all is held doubled. */
INLINE Elem less_in_first(Elem point, uint less)
{
    return elem(point.x - 2 * less, point.y);
}

/* Adds the carry from the point before. What reaches the high word is about sqrt(N), far less than
 * that word holds, so it stops there: no point depends on more than its neighbour. */
INLINE Elem carry_in(Elem point, Scalar carry, Digits digits, Words words, int leg)
{
    double low = point.x + carry;
    const double high = point.y + split(&low, words.bits[0], rounder(digits, words, leg, 1));
    return elem(low, high);
}

INLINE int2 guard_point(Elem point)
{
    return guard((int2)((int)point.x, (int)point.y));
}

INLINE Elem unguard_point(int2 stored, uint *seen)
{
    const int2 words = unguard(stored, seen);
    return elem(words.x, words.y);
}

INLINE int2 guard_carry(Scalar carry)
{
    const double high = split(&carry, CARRY_LOW_BITS, 0x1.8p52);
    return guard_point(elem(carry, high));
}

INLINE Scalar unguard_carry(int2 stored, uint *seen)
{
    const Elem words = unguard_point(stored, seen);
    return fma(words.y, scale(1.0, CARRY_LOW_BITS), words.x);
}

/* The carry out of the end of a row, as the next row takes it. A leg's first word is always held
 * doubled, whatever the sum of phases is that the leg before has reached. */
INLINE Scalar wrapped(Scalar carry, Digits digits, uint row)
{
    const uint next = digits.phases[row / span(0)] + digits.phases[1];
    return row % span(0) == span(0) - 1 && next >= RADIX0 * SECTOR ? 2 * carry : carry;
}

/* A carry is an integer far below 2^44, so the low byte of its double is zero. */
typedef ulong Letter;

INLINE Letter letter_of(Scalar carry)
{
    return as_ulong(carry);
}

INLINE Scalar carry_of(Letter letter)
{
    return as_double(letter);
}

INLINE Elem weigh(Elem point, Digits digits, Words words, int leg)
{
    const double step = digits.weights[2 * leg];
    return elem(point.x * (words.weight[0] * step), point.y * (words.weight[1] * step));
}
