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

#define DIGITS_ARGS global const Weight *restrict weights, Figures figures
/* A load from global memory in the midst of a pass waits behind the points of other groups. So the
 * weights are copied to local memory, if the host has found room. */
#if STAGED_WEIGHTS
#define WEIGHTS local const Weight
#define DIGITS_ROOM local Weight own_weights[LENGTH / RADIX0 + 2 * LANES]
#define DIGITS(tile) stage_digits(own_weights, weights, &figures, tile)
#else
#define WEIGHTS global const Weight
#define DIGITS_ROOM
#define DIGITS(tile) ((Digits){weights, weights + span(0) + 2 * LANES * (tile), &figures})
#endif

/* The phase of a leg is a multiple of N / RADIX0, which counts as this much. */
#define SECTOR ((1 << 20) / RADIX0 + 1)
#define EVEN_ROUNDER 0x43400000 /* The high half of 2^53. */

typedef int2 StoredPoint;
typedef int2 StoredCarry;

typedef struct {
    double forward, inverse;
    ulong phase; /* In 2^32nds of N, rounded up. */
} Weight;

/* As an argument, these are operands that take no register. */
typedef struct {
    double weights[16], inverses[16]; /* By leg. */
    uint phases[16];                  /* By leg, in SECTORs. */
    uint small_bits;                  /* p / N */
    uint big_words;                   /* p mod N, as a phase that is rounded down. */
} Figures;

typedef struct {
    WEIGHTS *by_row;
    WEIGHTS *by_word; /* From the tile's first on. */
    const Figures *figures;
} Digits;

/* What one first-stage butterfly needs to know of its first leg's two words. */
typedef struct {
    double2 inverse;
    uint4 rooms; /* EVEN_ROUNDER plus the sectors left to N. Three count, with the next point's. */
    int2 bits;
    uint row, lane;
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

#if STAGED_WEIGHTS
/* They can be used after the next barrier. */
INLINE Digits stage_digits(local Weight *own, global const Weight *weights, const Figures *figures,
                           uint tile)
{
    const int count = span(0) + 2 * LANES;
    FOR_UNROLLED (r, 0, (count + ITEMS - 1) / ITEMS) {
        const uint i = min(butterfly(r), count - 1u);
        global const Weight *weight = weights + (i < span(0) ? i : i + 2 * LANES * tile);
        const Weight copy = {weight->forward, weight->inverse, weight->phase};
        if (butterfly(r) < count)
            own[i].forward = copy.forward, own[i].inverse = copy.inverse, own[i].phase = copy.phase;
    }
    return (Digits){own, own + span(0), figures};
}
#endif

/* Of one of the first leg's words. */
INLINE Weight weight_at(Digits digits, uint row, uint lane, int word)
{
    WEIGHTS *a = digits.by_row + row, *b = digits.by_word + 2 * lane + word;
    /* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): others have set them. */
    const uint phase = (uint)a->phase + (uint)b->phase;
    const int wrap = phase < (uint)a->phase;
    return (Weight){scale(a->forward * b->forward, -wrap), scale(a->inverse * b->inverse, wrap),
                    phase};
}

INLINE Words words_at(Digits digits, uint row, uint lane)
{
    const Weight low = weight_at(digits, row, lane, 0), high = weight_at(digits, row, lane, 1);
    const uint small_bits = digits.figures->small_bits, big_words = digits.figures->big_words;
    return (Words){
        {low.inverse, high.inverse},
        {room_after((uint)low.phase), room_after((uint)high.phase),
         room_after((uint)high.phase - big_words), 0},
        {small_bits + ((uint)low.phase < big_words), small_bits + ((uint)high.phase < big_words)},
        row,
        lane};
}

/* The same, as far as the compiler can tell something new (tile.cl explains `zero`). */
INLINE Words afresh(Words words, uint zero)
{
    words.rooms.y += zero;
    words.row += zero;
    return words;
}

/* About 1.5 * 2^53 if the word is held doubled, else half of that. Any low half will do, and the
 * one that is at hand takes no instruction. */
INLINE double rounder(Digits digits, uint room, int leg)
{
    const uint sum = room - digits.figures->phases[leg];
    return as_double((uint2)(sum, (sum & 0xFFF00000) | hidden(0x80000)));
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
INLINE double round_word(double x, double inverse, double magic, uint *watch)
{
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
    const double2 inverse = words.inverse * digits.figures->inverses[leg];
    const double between = rounder(digits, words.rooms.y, leg);
    double low =
        TIMES * round_word(point->x, inverse.x, rounder(digits, words.rooms.x, leg), watch);
    double high = TIMES * round_word(point->y, inverse.y, between, watch);
    high += split(&low, words.bits.x, between);
    const double carry = split(&high, words.bits.y, rounder(digits, words.rooms.z, leg));
    SETTLE(low);
    SETTLE(high);
    SETTLE(*watch);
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
    const double high = point.y + split(&low, words.bits.x, rounder(digits, words.rooms.y, leg));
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
    const uint step = digits.figures->phases[1];
    const bool has_passed = row / span(0) * step % (RADIX0 * SECTOR) + step >= RADIX0 * SECTOR;
    return row % span(0) == span(0) - 1 && has_passed ? 2 * carry : carry;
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
    const double2 first = {weight_at(digits, words.row, words.lane, 0).forward,
                           weight_at(digits, words.row, words.lane, 1).forward};
    return point * (first * digits.figures->weights[leg]);
}
