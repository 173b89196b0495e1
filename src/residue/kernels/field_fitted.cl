/* The field of the integer transform: Gaussian integers modulo PRIMES primes, two to four, that are
 * fitted to its length (primes.h). It offers what field_fp64.cl does. A point has a part for every
 * prime, or only for that of its channel (groups.cl).
 *
 * In the units of prime_fitted.cl, products and `tidy` take four and give one, and a DFT takes one
 * and gives four. A twiddle also holds a factor of its leg's weights (carry_fitted.cl), so it has
 * an inverse of its own. */

#define OWN_PRIMES (PRIMES / CHANNELS)
#define FOR_EACH_PRIME(i) FOR_UNROLLED (i, 0, OWN_PRIMES)

typedef struct __attribute__((aligned(OWN_PRIMES % 2 ? 8 : 16))) {
    Gaussian modulo[OWN_PRIMES];
} Elem;

typedef struct {
    Gaussian forward[OWN_PRIMES], inverse[OWN_PRIMES];
} Root;

typedef Gaussian RootPart;
#define ROOT_PARTS (2 * OWN_PRIMES)

INLINE Root root_at(global const RootPart *first, uint step)
{
    Root root;
    FOR_EACH_PRIME (i) {
        root.forward[i] = first[2 * i * step];
        root.inverse[i] = first[(2 * i + 1) * step];
    }
    return root;
}

INLINE Elem nothing(void)
{
    Elem a;
    FOR_EACH_PRIME (i)
        a.modulo[i] = 0;
    return a;
}

/* Where there are carries, a Scalar holds one. */
#if OWN_PRIMES == 1
typedef uint Scalar;
#define PARTS 2
#define PART_OF(a, part) ((part) ? (a).modulo[0].y : (a).modulo[0].x)
#define MODULO(parts, i) ((Gaussian)((parts)[0], (parts)[1]))
#elif OWN_PRIMES == 4
typedef long2 Scalar;
#define PARTS 2
#define PART_OF(a, part) as_long2((uint4)((a).modulo[2 * (part)], (a).modulo[2 * (part) + 1]))
#define MODULO(parts, i) as_uint2((i) % 2 ? (parts)[(i) / 2].y : (parts)[(i) / 2].x)
#else
typedef long Scalar;
#define PARTS OWN_PRIMES
#define PART_OF(a, part) as_long((a).modulo[part])
#define MODULO(parts, i) as_uint2((parts)[i])
#endif

INLINE Scalar part_of(Elem a, int part)
{
    return PART_OF(a, part);
}

INLINE Elem from_parts(const Scalar *parts)
{
    Elem a;
    FOR_EACH_PRIME (i)
        a.modulo[i] = MODULO(parts, i);
    return a;
}

/* In memory each prime has a plane of its own. */
typedef Gaussian Stored;

typedef struct {
    global Stored *modulo[OWN_PRIMES];
} Place;

INLINE Place place_of(global Stored *buffer, uint plane)
{
    Place place;
    FOR_EACH_PRIME (i)
        place.modulo[i] = buffer + (channel() + i) * plane;
    return place;
}

INLINE Place moved(Place place, uint points)
{
    FOR_EACH_PRIME (i)
        place.modulo[i] += points;
    return place;
}

INLINE Elem get(Place place)
{
    Elem a;
    FOR_EACH_PRIME (i)
        a.modulo[i] = *(FRESH global Stored *)place.modulo[i];
    return a;
}

INLINE Elem get_once(Place place)
{
    Elem a;
    FOR_EACH_PRIME (i)
        a.modulo[i] = load_8_once(place.modulo[i]);
    return a;
}

INLINE void put(Place place, Elem a)
{
    FOR_EACH_PRIME (i)
        *place.modulo[i] = a.modulo[i];
}

INLINE Elem tidy(Elem a)
{
    FOR_EACH_PRIME (i)
        a.modulo[i] = tidied(a.modulo[i], 4, i);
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
        a.modulo[i] -= b.modulo[i];
    return a;
}

INLINE Elem conjugate_if(Elem a, bool wanted)
{
    FOR_EACH_PRIME (i)
        a.modulo[i].y = wanted ? -a.modulo[i].y : a.modulo[i].y;
    return a;
}

INLINE Elem mul_root(Elem a, Root root)
{
    FOR_EACH_PRIME (i)
        a.modulo[i] = times_factor(a.modulo[i], root.forward[i], i);
    return a;
}

INLINE Root inverse_root(Root root)
{
    FOR_EACH_PRIME (i)
        root.forward[i] = root.inverse[i];
    return root;
}

/* Swapping the parts before and after reverses the roots, and costs nothing. */
INLINE void dft_either_way(Elem *v, int n, bool inverse)
{
    FOR_EACH_PRIME (i) {
        Gaussian x[16];
        FOR_UNROLLED (k, 0, n)
            x[k] = inverse ? v[k].modulo[i].yx : v[k].modulo[i];
        dft_of_prime(x, n, i);
        FOR_UNROLLED (k, 0, n)
            v[k].modulo[i] = inverse ? x[k].yx : x[k];
    }
}

INLINE void dft(Elem *v, int n)
{
    dft_either_way(v, n, false);
}

/* n times the inverse of dft. */
INLINE void dft_inverse(Elem *v, int n)
{
    dft_either_way(v, n, true);
}

/* The products of products_paired.cl, which come out over 2^32 */

/* Here -1/4 of it, in Montgomery's form. */
INLINE Elem product_of_roots(Root a, Root b)
{
    Elem both;
    FOR_EACH_PRIME (i)
        both.modulo[i] = times_real(times_factor(a.forward[i], b.forward[i], i),
                                    constant_of(i, MINUS_QUARTER), i);
    return both;
}

/* From four units to one; the others may have two. D is added before it is reduced. In a square its
 * factors have 1/2 and 5/8 of a unit, and 1 and 3/2, so the sums have under 4 units squared. */
INLINE void multiply_pair(Elem *pair, const Elem *others, bool is_square, Elem root, int k)
{
    FOR_EACH_PRIME (i) {
        Gaussian factor = k % 4 ? turned(root.modulo[i], k % 4, i) : root.modulo[i];
        factor = k & 4 ? times_minus_i(factor) : factor;
        factor = k & 8 ? -factor : factor;
        factor.x = (uint)centred(factor.x + (uint)constant_of(i, MINUS_QUARTER), i);
        const Gaussian own[2] = {tidied(pair[0].modulo[i], 4, i), tidied(pair[1].modulo[i], 4, i)};
        const Gaussian difference = own[0] - own[1];
        const ulong2 differences =
            is_square ? long_square(difference)
                      : long_product(difference, others[0].modulo[i] - others[1].modulo[i]);
        const ulong2 d = long_product(factor, reduce_both(differences, i));
        FOR_UNROLLED (lane, 0, 2)
            pair[lane].modulo[i] =
                is_square
                    ? reduce_both(add_square(own[lane], d), i)
                    : tidied(reduce_both(long_product(own[lane], others[lane].modulo[i]) + d, i), 2,
                             i);
    }
}
