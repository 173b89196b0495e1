/* The field of the FP64 transform: complex doubles, and DFTs of 2 to 32 points held in registers.
 *
 * The passes (tile.cl, columns.cl, middle.cl, rows.cl) use only what this file defines. Sizes and
 * indices are constants after inlining, so arrays become registers and the tests on them vanish. */
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

typedef double Scalar;
typedef double2 Elem;
typedef Elem Root; /* A factor from a table. */
#define PARTS 2

/* A table has ROOT_PARTS planes of `step` entries, so that each load is contiguous. */
typedef Root RootPart;
#define ROOT_PARTS 1

INLINE Root root_at(global const RootPart *first, uint step)
{
    (void)step;
    return *first;
}

INLINE Elem elem(Scalar x, Scalar y)
{
    return (Elem)(x, y);
}

INLINE Elem nothing(void)
{
    return elem(0, 0);
}

INLINE Scalar part_of(Elem a, int part)
{
    return part ? a.y : a.x;
}

INLINE Elem from_parts(const Scalar *parts)
{
    return elem(parts[0], parts[1]);
}

/* Where a point is in a buffer that has room for `plane` of them. */
typedef Elem Stored;
typedef global Elem *Place;

INLINE Place place_of(global Stored *buffer, uint plane)
{
    (void)plane;
    return buffer;
}

INLINE Place moved(Place place, uint points)
{
    return place + points;
}

INLINE Elem get(Place place)
{
    return *(FRESH global Elem *)place;
}

INLINE Elem get_once(Place place)
{
    return as_double2(load_16_once(place));
}

INLINE void put(Place place, Elem a)
{
    *place = a;
}

/* What the integer fields must do to a sum before it is added to again. */
INLINE Elem tidy(Elem a)
{
    return a;
}

INLINE Elem tidy_after(Elem a, int n)
{
    (void)n;
    return a;
}

INLINE Elem add(Elem a, Elem b)
{
    return elem(a.x + b.x, a.y + b.y);
}

INLINE Elem sub(Elem a, Elem b)
{
    return elem(a.x - b.x, a.y - b.y);
}

INLINE Elem conjugate(Elem a)
{
    return elem(a.x, -a.y);
}

/* A choice between two doubles would take three instructions. */
INLINE Elem conjugate_if(Elem a, bool wanted)
{
    return elem(a.x, as_double(as_uint2(a.y) ^ (uint2)(0, (uint)wanted << 31)));
}

INLINE Elem mul(Elem a, Elem b)
{
    return elem(fma(a.x, b.x, -a.y * b.y), fma(a.x, b.y, a.y * b.x));
}

INLINE Elem mul_root(Elem a, Root root)
{
    return mul(a, root);
}

INLINE Root inverse_root(Root root)
{
    return conjugate(root);
}

INLINE Elem product_of_roots(Root a, Root b)
{
    return mul(a, b);
}

INLINE Root root_of(Elem a)
{
    return a;
}

/* a * b + c */
INLINE Elem mul_add(Elem a, Elem b, Elem c)
{
    return elem(fma(a.x, b.x, fma(-a.y, b.y, c.x)), fma(a.x, b.y, fma(a.y, b.x, c.y)));
}

/* -(1 + a) / 4 */
INLINE Elem minus_quarter_of_successor(Elem a)
{
    return elem(fma(a.x, -0.25, -0.25), a.y * -0.25);
}

/* a * exp(-2 pi i k / 16), for k < 16. */
INLINE Elem turn(Elem a, int k)
{
    const double cos1 = 0.92387953251128675613, sin1 = 0.38268343236508977173;
    const double half_root2 = 0.70710678118654752440;
    if (k % 4 == 1)
        a = mul(a, elem(cos1, -sin1));
    else if (k % 4 == 2)
        a = elem((a.x + a.y) * half_root2, (a.y - a.x) * half_root2);
    else if (k % 4 == 3)
        a = mul(a, elem(sin1, -cos1));
    if (k & 4)
        a = elem(a.y, -a.x);
    return k & 8 ? elem(-a.x, -a.y) : a;
}

/* The product of products_paired.cl, whose y is root w^k for the root w of order 16. For a square,
 * the others are the pair itself. */
INLINE void multiply_pair(Elem *pair, const Elem *others, bool is_square, Elem root, int k)
{
    FOR_UNROLLED (lane, 0, is_square ? 0 : 2)
        SETTLE(pair[lane]);
    const Elem d = mul(minus_quarter_of_successor(turn(root, k)),
                       mul(sub(pair[0], pair[1]), sub(others[0], others[1])));
    FOR_UNROLLED (lane, 0, 2) {
        pair[lane] = mul_add(pair[lane], others[lane], d);
        SETTLE(pair[lane]);
    }
}

/* Cosine and sine of 2 pi k / n, for odd n from 3 to 13 and 0 < k < n / 2. */
INLINE double2 odd_root(int n, int k)
{
    switch (100 * n + k) {
    case 301:
        return (double2)(-0.5, 0.86602540378443864676);
    case 501:
        return (double2)(0.3090169943749474241, 0.95105651629515357212);
    case 502:
        return (double2)(-0.8090169943749474241, 0.58778525229247312917);
    case 701:
        return (double2)(0.62348980185873353053, 0.78183148246802980871);
    case 702:
        return (double2)(-0.22252093395631440429, 0.97492791218182360702);
    case 703:
        return (double2)(-0.90096886790241912624, 0.43388373911755812048);
    case 901:
        return (double2)(0.7660444431189780352, 0.64278760968653932632);
    case 902:
        return (double2)(0.17364817766693034885, 0.98480775301220805937);
    case 903:
        return (double2)(-0.5, 0.86602540378443864676);
    case 904:
        return (double2)(-0.93969262078590838405, 0.34202014332566873304);
    case 1101:
        return (double2)(0.84125353283118116886, 0.54064081745559758211);
    case 1102:
        return (double2)(0.41541501300188642553, 0.90963199535451837141);
    case 1103:
        return (double2)(-0.14231483827328514044, 0.98982144188093273238);
    case 1104:
        return (double2)(-0.65486073394528506406, 0.75574957435425828377);
    case 1105:
        return (double2)(-0.95949297361449738989, 0.28173255684142969771);
    case 1301:
        return (double2)(0.8854560256532098959, 0.46472317204376854566);
    case 1302:
        return (double2)(0.56806474673115580251, 0.82298386589365639458);
    case 1303:
        return (double2)(0.12053668025532305335, 0.9927088740980539928);
    case 1304:
        return (double2)(-0.35460488704253562597, 0.93501624268541482344);
    case 1305:
        return (double2)(-0.74851074817110109863, 0.66312265824079520238);
    case 1306:
        return (double2)(-0.97094181742605202716, 0.23931566428755776715);
    default:
        return (double2)(1.0, 0.0);
    }
}

/* Sums and differences of mirrored points halve the products of the direct formula. */
INLINE void dft_odd(Elem *v, int n)
{
    Elem sums[7], differences[7];
    const Elem first = v[0];
    FOR_UNROLLED (j, 1, n / 2 + 1) {
        sums[j] = add(v[j], v[n - j]);
        differences[j] = sub(v[j], v[n - j]);
        v[0] = add(v[0], sums[j]);
    }
    FOR_UNROLLED (k, 1, n / 2 + 1) {
        Elem even = first, odd = elem(0, 0);
        FOR_UNROLLED (j, 1, n / 2 + 1) {
            const int angle = j * k % n;
            const double2 root = odd_root(n, 2 * angle < n ? angle : n - angle);
            const double sine = 2 * angle < n ? root.y : -root.y;
            const Elem d = differences[j];
            even = elem(fma(sums[j].x, root.x, even.x), fma(sums[j].y, root.x, even.y));
            odd = j == 1 ? elem(d.y * sine, -d.x * sine)
                         : elem(fma(d.y, sine, odd.x), fma(-d.x, sine, odd.y));
        }
        v[k] = add(even, odd);
        v[n - k] = sub(even, odd);
    }
}

/* n is 1, 2, 4, or odd. */
INLINE void dft_simple(Elem *v, int n)
{
    if (n == 2) {
        const Elem a = v[0];
        v[0] = add(a, v[1]);
        v[1] = sub(a, v[1]);
    } else if (n == 4) {
        const Elem a = add(v[0], v[2]), b = sub(v[0], v[2]);
        const Elem c = add(v[1], v[3]), d = turn(sub(v[1], v[3]), 4);
        v[0] = add(a, c);
        v[1] = add(b, d);
        v[2] = sub(a, c);
        v[3] = sub(b, d);
    } else if (n > 1) {
        dft_odd(v, n);
    }
}

/* The DFT of v[0..n), in natural order, as a * b points: by Cooley-Tukey for 8 and 16, else by
 * Good-Thomas, whose coprime factors need no twiddles. */
INLINE void short_dft(Elem *v, int n)
{
    const int a = n % 4 == 0 ? 4 : n % 2 == 0 ? 2 : n == 15 ? 3 : 1, b = n / a;
    const bool coprime = n % 8 != 0;
    Elem grid[16];
    FOR_UNROLLED (j, 0, b) {
        Elem line[4];
        FOR_UNROLLED (i, 0, a)
            line[i] = v[coprime ? (b * i + a * j) % n : b * i + j];
        dft_simple(line, a);
        FOR_UNROLLED (i, 0, a)
            grid[b * i + j] = coprime ? line[i] : turn(line[i], 16 / n * i * j);
    }
    FOR_UNROLLED (i, 0, a)
        dft_simple(grid + b * i, b);
    FOR_UNROLLED (k, 0, n)
        v[k] = grid[b * (k % a) + (coprime ? k % b : k / a)];
}

/* a * exp(-2 pi i k / 32), for k < 16. */
INLINE Elem half_turn(Elem a, int k)
{
    const double2 first = {0.98078528040323044913, -0.19509032201612826785};
    const double2 third = {0.83146961230254523708, -0.55557023301960222474};
    if (k % 2 == 0)
        return turn(a, k / 2);
    const double2 root = k % 8 == 1 || k % 8 == 7 ? first : third;
    return turn(mul(a, k % 8 < 4 ? root : -root.yx), k / 8 * 4);
}

/* The same for any radix. One above 16 is 32, or has a factor from 2 to 4 that is prime to the
 * rest. */
INLINE void dft(Elem *v, int n)
{
    const int a = n <= 16 ? 1 : n % 8 == 4 ? 4 : n == 24 ? 3 : 2, b = n / a;
    if (a == 1) {
        short_dft(v, n);
        return;
    }
    Elem grid[32];
    FOR_UNROLLED (j, 0, b) {
        Elem line[4];
        FOR_UNROLLED (i, 0, a)
            line[i] = v[n == 32 ? b * i + j : (b * i + a * j) % n];
        dft_simple(line, a);
        FOR_UNROLLED (i, 0, a)
            grid[b * i + j] = n == 32 ? half_turn(line[i], i * j) : line[i];
    }
    FOR_UNROLLED (i, 0, a)
        short_dft(grid + b * i, b);
    FOR_UNROLLED (k, 0, n)
        v[k] = grid[b * (k % a) + (n == 32 ? k / a : k % b)];
}

/* n times the inverse of dft. Swapping the parts reverses the roots, and costs nothing. */
INLINE void dft_inverse(Elem *v, int n)
{
    FOR_UNROLLED (k, 0, n)
        v[k] = elem(v[k].y, v[k].x);
    dft(v, n);
    FOR_UNROLLED (k, 0, n)
        v[k] = elem(v[k].y, v[k].x);
}
