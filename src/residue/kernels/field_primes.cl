/* The field of the transform for b^N + 1: integers modulo PRIMES primes, two or three, which are
 * below 2^30, or if WIDE below 2^31. It offers what field_fp64.cl does. A point is two words, each
 * modulo every prime.
 *
 * Numbers are only nearly reduced (Harvey): a tidy one is below `limit`. A DFT takes tidy ones and
 * gives ones below twice that. A product by a root takes any and gives one below 2 p, in three
 * multiplications, since the root comes with its quotient by p (Shoup). With wide primes, that
 * product takes one more step to be tidy. */

#if PRIMES == 3
#define THIRD(code) code
#define ALIGNMENT 8
#else
#define THIRD(code)
#define ALIGNMENT 16
#endif
#define PARTS PRIMES
#define ROOT_PARTS PRIMES
#define FOR_EACH_PRIME(i) FOR_UNROLLED (i, 0, PRIMES)

typedef long Scalar;

typedef struct __attribute__((aligned(ALIGNMENT))) {
    uint2 words[PRIMES];
} Elem;

/* Modulo each prime: a factor w, and 2^32 w / p. */
typedef struct {
    uint2 forward[PRIMES], inverse[PRIMES];
} Root;

/* These two are as in roots.c. */
INLINE uint prime(int i)
{
    if (WIDE)
        return i == 0 ? 2130706433 : i == 1 ? 2113929217 : 2088763393;
    return i == 0 ? 998244353 : i == 1 ? 897581057 : 880803841;
}

INLINE uint root_of_order_16(int i)
{
    if (WIDE)
        return i == 0 ? 148625052 : i == 1 ? 483614631 : 1283019349;
    return i == 0 ? 929031873 : i == 1 ? 227655573 : 567579281;
}

INLINE uint limit(uint p)
{
    return WIDE ? p : 2 * p;
}

/* For a constant. */
INLINE uint2 factor_of(ulong w, uint p)
{
    return (uint2)((uint)w, (uint)((w << 32) / p));
}

typedef uint4 RootPart;

INLINE Root root_at(global const RootPart *first, uint step)
{
    const uint4 forward = first[0], inverse = first[step];
    Root root = {{forward.lo, forward.hi}, {inverse.lo, inverse.hi}};
    THIRD(root.forward[2] = *(global const uint2 *)(first + 2 * step);)
    THIRD(root.inverse[2] = *((global const uint2 *)(first + 2 * step) + 1);)
    return root;
}

INLINE Elem nothing(void)
{
    Elem a;
    FOR_EACH_PRIME (i)
        a.words[i] = 0;
    return a;
}

INLINE Scalar part_of(Elem a, int part)
{
    return as_long(a.words[part]);
}

INLINE Elem from_parts(const Scalar *parts)
{
    Elem a;
    FOR_EACH_PRIME (i)
        a.words[i] = as_uint2(parts[i]);
    return a;
}

/* In memory the third prime has a plane of its own, so that accesses are whole and aligned. */
typedef uint4 Stored;

typedef struct {
    global uint4 *two;
    THIRD(global uint2 *third;)
} Place;

INLINE Place place_of(global Stored *buffer, uint plane)
{
    (void)plane;
    return (Place){buffer, THIRD((global uint2 *)(buffer + plane))};
}

INLINE Place moved(Place place, uint points)
{
    return (Place){place.two + points, THIRD(place.third + points)};
}

INLINE Elem get(Place place)
{
    const uint4 two = *(FRESH global uint4 *)place.two;
    return (Elem){{two.lo, two.hi, THIRD(*(FRESH global uint2 *)place.third)}};
}

INLINE Elem get_once(Place place)
{
    const uint4 two = as_uint4(load_16_once(place.two));
    return (Elem){{two.lo, two.hi, THIRD(load_8_once(place.third))}};
}

INLINE void put(Place place, Elem a)
{
    *place.two = (uint4)(a.words[0], a.words[1]);
    THIRD(*place.third = a.words[2];)
}

INLINE uint2 tidy_words(uint2 a, uint p)
{
    return min(a, a - limit(p));
}

INLINE Elem tidy(Elem a)
{
    FOR_EACH_PRIME (i)
        a.words[i] = tidy_words(a.words[i], prime(i));
    return a;
}

INLINE Elem tidy_after(Elem a, int n)
{
    (void)n;
    return tidy(a);
}

INLINE Elem sub(Elem a, Elem b)
{
    FOR_EACH_PRIME (i)
        a.words[i] = a.words[i] - b.words[i] + limit(prime(i));
    return a;
}

INLINE uint2 times_factor(uint2 a, uint2 factor, uint p)
{
    const uint2 product = a * factor.x - mul_hi(a, (uint2)factor.y) * p;
    return WIDE ? tidy_words(product, p) : product;
}

INLINE Elem mul_root(Elem a, Root root)
{
    FOR_EACH_PRIME (i)
        a.words[i] = times_factor(a.words[i], root.forward[i], prime(i));
    return a;
}

INLINE Root inverse_root(Root root)
{
    Root inverse;
    FOR_EACH_PRIME (i) {
        inverse.forward[i] = root.inverse[i];
        inverse.inverse[i] = root.forward[i];
    }
    return inverse;
}

/* x / 2^32, from 0 to p more than that (Montgomery). Such a prime's inverse modulo 2^32 is 2 - p.
 */
INLINE uint reduce(ulong x, uint p)
{
    return (uint)(add_unsigned_product((uint)x * (p - 2), p, x) >> 32);
}

/* a w^k, for k < 16 and the root w of order 16. Unless k is 0, it is tidy. */
INLINE uint2 turn(uint2 a, int k, int i)
{
    const ulong p = prime(i), w = root_of_order_16(i);
    const ulong w2 = w * w % p, w4 = w2 * w2 % p;
    const ulong power = (k & 1 ? w : 1) * (k & 2 ? w2 : 1) % p * (k & 4 ? w4 : 1) % p;
    return k ? times_factor(a, factor_of(k & 8 ? p - power : power, (uint)p), (uint)p) : a;
}

/* The DFT of v[0..n), in natural order, for a power of two up to 16, with the root w^sign. */
INLINE void dft_by(Elem *v, int n, int sign)
{
    const int levels = n == 16 ? 4 : n == 8 ? 3 : n / 2;
    FOR_EACH_PRIME (i) {
        const uint p = prime(i);
        uint2 x[16];
        FOR_UNROLLED (k, 0, n)
            x[k] = v[k].words[i];
        FOR_UNROLLED (level, 0, levels) {
            const int gap = n / 2 >> level;
            FOR_UNROLLED (b, 0, n / 2) {
                const int j = b % gap, k = b / gap * 2 * gap + j;
                const uint2 sum = x[k] + x[k + gap],
                            difference = x[k] - x[k + gap] + hidden(limit(p));
                x[k] = gap > 1 ? tidy_words(sum, p) : sum;
                x[k + gap] = j == 0 && gap > 1 ? tidy_words(difference, p)
                                               : turn(difference, sign * 8 / gap * j & 15, i);
            }
        }
        FOR_UNROLLED (k, 0, n)
            v[k].words[i] = x[((k & 1) << 3 | (k & 2) << 1 | (k & 4) >> 1 | k >> 3) * n / 16];
    }
}

INLINE void dft(Elem *v, int n)
{
    dft_by(v, n, 1);
}

/* n times the inverse of dft. */
INLINE void dft_inverse(Elem *v, int n)
{
    dft_by(v, n, -1);
}
