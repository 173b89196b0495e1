/* The field of the integer transform: Gaussian integers modulo 2^61 - 1 and, if PRIMES is 2, also
 * modulo 2^31 - 1. It offers what field_fp64.cl does. Roots of unity of order 2^k have norm 1 there
 * too, so their inverse is their conjugate, and those of order 8 are shifts.
 *
 * In the units of prime_m61.cl, products and `tidy` give one; a DFT takes one and gives two; and
 * products take two. */

#if PRIMES == 2
#define NARROW(code) code
#define NARROW_PARTS(u, v) u, v
#define ALIGNMENT 8
#else
#define NARROW(code)
#define NARROW_PARTS(u, v)
#define ALIGNMENT 16
#endif
#define PARTS (PRIMES + 1)

typedef long Scalar;

typedef struct __attribute__((aligned(ALIGNMENT))) {
    long x, y;
    NARROW(uint u; uint v;)
} Elem;

/* A factor from a table: x and y as factor_61 gives them, and twice u and v. */
typedef struct {
    int3 x, y;
    bool is_inverse; /* It stands for its conjugate. */
    NARROW(uint u; uint v;)
} Root;

typedef int4 RootPart;
#define ROOT_PARTS PRIMES

INLINE Root root_at(global const RootPart *first, uint step)
{
    const int4 limbs = first[0];
#if PRIMES == 2
    const int4 rest = first[step];
    return (Root){(int3)(limbs.lo, rest.x), (int3)(limbs.hi, rest.y), false, rest.z, rest.w};
#else
    (void)step;
    return (Root){(int3)(limbs.lo, 2 * limbs.y), (int3)(limbs.hi, 2 * limbs.w), false};
#endif
}

INLINE Elem nothing(void)
{
    return (Elem){0, 0, NARROW_PARTS(0, 0)};
}

INLINE Scalar part_of(Elem a, int part)
{
    NARROW(if (part == 2) return (long)upsample(a.v, a.u);)
    return part ? a.y : a.x;
}

INLINE Elem from_parts(const Scalar *parts)
{
    return (Elem){parts[0], parts[1], NARROW_PARTS((uint)parts[2], (uint)(parts[2] >> 32))};
}

/* In memory each prime has a plane of its own, so that accesses are whole and aligned. */
typedef long2 Stored;

typedef struct {
    global long2 *wide;
    NARROW(global uint2 *narrow;)
} Place;

INLINE Place place_of(global Stored *buffer, uint plane)
{
    (void)plane;
    return (Place){buffer, NARROW((global uint2 *)(buffer + plane))};
}

INLINE Place moved(Place place, uint points)
{
    return (Place){place.wide + points, NARROW(place.narrow + points)};
}

INLINE Elem get(Place place)
{
    const long2 wide = *place.wide;
    NARROW(const uint2 narrow = *place.narrow;)
    return (Elem){wide.x, wide.y, NARROW_PARTS(narrow.x, narrow.y)};
}

INLINE void put(Place place, Elem a)
{
    *place.wide = (long2)(a.x, a.y);
    NARROW(*place.narrow = (uint2)(a.u, a.v);)
}

INLINE Elem add(Elem a, Elem b)
{
    return (Elem){a.x + b.x, a.y + b.y, NARROW_PARTS(add_31(a.u, b.u), add_31(a.v, b.v))};
}

INLINE Elem sub(Elem a, Elem b)
{
    return (Elem){a.x - b.x, a.y - b.y, NARROW_PARTS(sub_31(a.u, b.u), sub_31(a.v, b.v))};
}

INLINE Elem conjugate(Elem a)
{
    return (Elem){a.x, -a.y, NARROW_PARTS(a.u, a.v ^ M31)};
}

INLINE Elem tidy(Elem a)
{
    return (Elem){tidy_61(a.x), tidy_61(a.y), NARROW_PARTS(a.u, a.v)};
}

/* For a result of a DFT of n points. */
INLINE Elem tidy_after(Elem a, int n)
{
    return n % 3 == 1 ? a : tidy(a); /* Those of 4 and 16 are tidy. */
}

/* Swapping the parts before and after conjugates the root, and costs nothing. */
INLINE Elem swapped(Elem a, bool wanted)
{
    return wanted ? (Elem){a.y, a.x, NARROW_PARTS(a.v, a.u)} : a;
}

INLINE Elem mul_root(Elem a, Root root)
{
    a = swapped(a, root.is_inverse);
    const int2 x = plain_limbs_61(a.x), y = plain_limbs_61(a.y);
    return swapped((Elem){dot_61(x, root.x, (int)hidden(0) - y, root.y),
                          dot_61(x, root.y, y, root.x),
                          NARROW_PARTS(dot_31(a.u, root.u, a.v ^ M31, root.v),
                                       dot_31(a.u, root.v, a.v, root.u))},
                   root.is_inverse);
}

INLINE Root inverse_root(Root root)
{
    root.is_inverse = true;
    return root;
}

/* Of one unit. */
INLINE Root root_of(Elem a)
{
    return (Root){factor_61(a.x), factor_61(a.y), false, NARROW_PARTS(2 * a.u, 2 * a.v)};
}

INLINE Elem product_of_roots(Root a, Root b)
{
    return mul_root((Elem){a.x.x + a.x.y * (1L << 31), a.y.x + a.y.y * (1L << 31),
                           NARROW_PARTS(a.u / 2, a.v / 2)},
                    b);
}

INLINE Elem mul(Elem a, Elem b)
{
    return mul_root(a, root_of(tidy(b)));
}

INLINE Elem mul_add(Elem a, Elem b, Elem c)
{
    return tidy(add(mul(a, b), c));
}

/* Of one unit. */
INLINE Elem square(Elem a)
{
    return (Elem){mul_61(plain_limbs_61(a.x + a.y), factor_61(tidy_61(a.x - a.y))),
                  mul_61(plain_limbs_61(2 * a.x), factor_61(a.y)),
                  NARROW_PARTS(reduce_half_31((ulong)(a.u + a.v) * (2 * sub_31(a.u, a.v))),
                               reduce_half_31((ulong)(2 * a.u) * (2 * a.v)))};
}

INLINE Elem square_add(Elem a, Elem c)
{
    return tidy(add(square(tidy(a)), c));
}

/* -(1 + a) / 4 */
INLINE Elem minus_quarter_of_successor(Elem a)
{
    return (Elem){rotate_61(-1 - a.x, 59), rotate_61(-a.y, 59),
                  NARROW_PARTS(rotate_31(add_31(a.u, 1) ^ M31, 29), rotate_31(a.v ^ M31, 29))};
}

/* a w^k, for k < 16 and the root w of order 16 that roots.c has too. w^4 is -i. Unless 4 divides k,
 * it takes and gives one unit. */
INLINE Elem turn(Elem a, int k)
{
    const Root sixteenth = {(int3)(295486578, 285229300, 2 * 285229300),
                            (int3)(-274972022, -10257278, 2 * -10257278), false,
                            NARROW_PARTS(2 * 1556715293u, 2 * 1168891274u)};
    if (k & 2)
        a = (Elem){over_root2_61(a.x + a.y), over_root2_61(a.y - a.x),
                   NARROW_PARTS(rotate_31(add_31(a.u, a.v), 15), rotate_31(sub_31(a.v, a.u), 15))};
    if (k & 1)
        a = mul_root(a, sixteenth);
    if (k & 4)
        a = (Elem){a.y, -a.x, NARROW_PARTS(a.v, a.u ^ M31)};
    return k & 8 ? (Elem){-a.x, -a.y, NARROW_PARTS(a.u ^ M31, a.v ^ M31)} : a;
}

/* Of n points that lie `step` apart, for n up to 4. Those of 4 are tidied. */
INLINE void dft_simple(Elem *v, int n, int step)
{
    if (n == 2) {
        const Elem a = v[0];
        v[0] = add(a, v[step]);
        v[step] = sub(a, v[step]);
    } else if (n == 4) {
        const Elem a = add(v[0], v[2 * step]), b = sub(v[0], v[2 * step]);
        const Elem c = add(v[step], v[3 * step]), d = sub(v[step], v[3 * step]);
        v[0] = tidy(add(a, c));
        v[step] =
            tidy((Elem){b.x + d.y, b.y - d.x, NARROW_PARTS(add_31(b.u, d.v), sub_31(b.v, d.u))});
        v[2 * step] = tidy(sub(a, c));
        v[3 * step] =
            tidy((Elem){b.x - d.y, b.y + d.x, NARROW_PARTS(sub_31(b.u, d.v), add_31(b.v, d.u))});
    }
}

/* The DFT of v[0..n), in natural order, for a power of two up to 16. */
INLINE void dft(Elem *v, int n)
{
    const int a = n < 4 ? n : 4, b = n / a;
    Elem grid[16];
    FOR_UNROLLED (j, 0, b) {
        dft_simple(v + j, a, b);
        FOR_UNROLLED (i, 0, a)
            grid[b * i + j] = turn(v[b * i + j], 16 / n * i * j);
    }
    FOR_UNROLLED (i, 0, a)
        dft_simple(grid + b * i, b, 1);
    FOR_UNROLLED (k, 0, n)
        v[k] = grid[b * (k % a) + k / a];
}

/* n times the inverse of dft, which is that with the frequencies negated. */
INLINE void dft_inverse(Elem *v, int n)
{
    dft(v, n);
    FOR_UNROLLED (k, 1, n / 2) {
        const Elem point = v[k];
        v[k] = v[n - k];
        v[n - k] = point;
    }
}
