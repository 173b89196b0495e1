/* The arithmetic of kernels/prime_fitted.cl, at the extremes of its bounds, against plain sums and
 * products modulo the prime. The result must be congruent, and within the bound that is stated. */
#include "residue/primes.h"
#include "support/support.h"

extern const QnSource qn_cl_groups, qn_cl_streaming, qn_cl_exact_steps, qn_cl_prime_fitted,
    qn_cl_field_fitted;

enum {
    CASES = 4096,
    POINTS = 16, /* Of a case. */
    PRIMES = 2,
    TIDY = 17, /* What the kernel does; from 2 to 16, that DFT. */
    TURNS,
    PRODUCT,
    SQUARE_PAIRS,
    MULTIPLY_PAIRS,
};

static const QnSource KERNEL = {
    "try.cl",
    "KERNEL_OF(1) void try(global Elem *all, global const Elem *factors)\n"
    "{\n"
    "    all += get_group_id(0) * 16, factors += get_group_id(0) * 16;\n"
    "    Elem v[16], others[16];\n"
    "    FOR_UNROLLED (k, 0, 16)\n"
    "        v[k] = all[k], others[k] = factors[k];\n"
    "    if (WORK <= 16)\n"
    "        dft(v, WORK);\n"
    "    FOR_UNROLLED (k, 0, 16) {\n"
    "        if (WORK == 17)\n"
    "            v[k] = tidy(v[k]);\n"
    "        if (WORK == 18)\n"
    "            v[k].modulo[0] = turned(v[k].modulo[0], k, 0);\n"
    "        if (WORK == 19)\n"
    "            v[k] = mul_root(v[k], (Root){{others[k].modulo[0]}, {0}});\n"
    "        if (WORK >= 20 && k % 2 == 0 && k < 8)\n"
    "            multiply_pair(v + k, others + k, WORK == 20, others[8 + k], k / 2 * 5);\n"
    "        all[k] = v[k];\n"
    "    }\n"
    "}\n"};

typedef struct {
    int32_t x, y;
} Point;

typedef struct {
    int work;
    const char *shape; /* Its length has the roots that the work needs. */
} Trial;

/* Mostly at the bound, or next to it or to a multiple of the prime. */
static int32_t extreme(int64_t bound, int64_t q)
{
    const int64_t sign = g_test_rand_bit() ? 1 : -1;
    const int kind = g_test_rand_int_range(0, 6);
    const int64_t size = kind == 0 ? g_test_rand_int_range(0, (gint32)bound)
                         : kind == 1
                             ? q * g_test_rand_int_range(0, 9) / 2 + g_test_rand_int_range(-1, 2)
                             : bound - g_test_rand_int_range(0, 2);
    return (int32_t)(sign * MIN(size, bound));
}

static QnGaussian value_of(Point point, int64_t q)
{
    return (QnGaussian){(uint64_t)((point.x % q + q) % q), (uint64_t)((point.y % q + q) % q)};
}

static QnGaussian plus(QnGaussian a, QnGaussian b, uint64_t q)
{
    return (QnGaussian){(a.re + b.re) % q, (a.im + b.im) % q};
}

static QnGaussian minus(QnGaussian a, QnGaussian b, uint64_t q)
{
    return plus(a, (QnGaussian){q - b.re, q - b.im}, q);
}

/* Of one prime. */
typedef struct {
    uint64_t q;
    QnGaussian root; /* Of the DFT's order, or else of 16. */
    QnGaussian over_2_32, minus_quarter;
} Field;

static QnGaussian times(const Field *field, QnGaussian a, QnGaussian b)
{
    return qn_gaussian_multiply(a, b, field->q);
}

static QnGaussian power(const Field *field, int k)
{
    return qn_gaussian_power(field->root, (uint64_t)k, field->q);
}

/* As kernels/products_paired.cl has it. The root that the kernel gets is -y / 4, as a factor. */
static QnGaussian pair_product(const Field *field, const QnGaussian *own, const QnGaussian *others,
                               QnGaussian root, int k)
{
    const uint64_t q = field->q;
    const int first = k / 2 * 2;
    const QnGaussian factor =
        plus(field->minus_quarter,
             times(field, times(field, root, field->over_2_32), power(field, k / 2 * 5)), q);
    const QnGaussian d = times(field, factor,
                               times(field, minus(own[first], own[first + 1], q),
                                     minus(others[first], others[first + 1], q)));
    return times(field, plus(times(field, own[k], others[k]), d, q), field->over_2_32);
}

static QnGaussian wanted(const Field *field, int work, const QnGaussian *own,
                         const QnGaussian *others, int k)
{
    if (work == TIDY || work == TURNS)
        return times(field, own[k], power(field, work == TURNS ? k : 0));
    if (work == PRODUCT)
        return times(field, times(field, own[k], others[k]), field->over_2_32);
    if (work > PRODUCT)
        return pair_product(field, own, work == SQUARE_PAIRS ? own : others, others[8 + k / 2 * 2],
                            k);
    QnGaussian sum = {0, 0};
    for (int j = 0; j < work; j++)
        sum = plus(sum, times(field, own[j], power(field, j * k)), field->q);
    return sum;
}

static void check_case(const Field *field, int work, const Point *given, const Point *factors,
                       const Point *got)
{
    const int64_t q = (int64_t)field->q;
    QnGaussian own[POINTS];
    QnGaussian others[POINTS];
    for (int k = 0; k < POINTS; k++) {
        own[k] = value_of(given[k], q);
        others[k] = value_of(factors[k], q);
    }
    for (int k = 0; k < (work <= POINTS ? work : work > PRODUCT ? 8 : POINTS); k++) {
        const QnGaussian want = wanted(field, work, own, others, k);
        g_assert_cmpuint(value_of(got[k], q).re, ==, want.re);
        g_assert_cmpuint(value_of(got[k], q).im, ==, want.im);
        g_assert_cmpint(MAX(labs(got[k].x), labs(got[k].y)), <=, work <= POINTS ? 4 * q : q);
    }
}

static Field field_of(const QnShape *shape, unsigned index, int work)
{
    const QnPrime prime = qn_fitted_prime(shape, index);
    const uint64_t q = prime.prime;
    const uint32_t order = (uint32_t)MIN(work, POINTS);
    const Field field = {q,
                         qn_gaussian_power(prime.generator, prime.order / order, q),
                         {qn_modular_inverse(UINT64_C(1) << 32, q), 0},
                         {q - (q + 1) / 4, 0}};
    for (uint32_t k = 1; k <= order; k++)
        g_assert_true((power(&field, (int)k).re == 1) == (k == order));
    return field;
}

static void run_kernel(const QnShape *shape, int work, Point *points, const Point *factors,
                       size_t bytes)
{
    g_autoptr(Rig) rig = rig_new();
    g_autoptr(GError) error = NULL;
    g_autoptr(GString) options = g_string_new(NULL);
    g_string_printf(options, "-DWORK=%d -DPRIMES=%d -DCHANNELS=%d -DPRIME_CONSTANTS=", work, PRIMES,
                    PRIMES);
    qn_fitted_constants(shape, options);
    const QnSource *const sources[] = {&qn_cl_groups,
                                       &qn_cl_streaming,
                                       &qn_cl_exact_steps,
                                       &qn_cl_prime_fitted,
                                       &qn_cl_field_fitted,
                                       &KERNEL,
                                       NULL};
    g_autoptr(QnKernel) kernel =
        qn_kernel_new(rig->device, &(QnProgram){sources, options->str, 0}, "try", 1, &error);
    g_assert_no_error(error);
    g_autoptr(QnBuffer) first = qn_buffer_new(rig->stream, bytes, NULL);
    g_autoptr(QnBuffer) second = qn_buffer_new(rig->stream, bytes, NULL);
    const QnArg args[] = {QN_BUFFER(first), QN_BUFFER(second)};
    g_assert_true(qn_buffer_write(first, 0, points, bytes, NULL) &&
                  qn_buffer_write(second, 0, factors, bytes, NULL) &&
                  qn_stream_launch(rig->stream, kernel, CASES, args, G_N_ELEMENTS(args), NULL) &&
                  qn_buffer_read(first, 0, points, bytes, NULL));
}

static void test_bounds(const void *row)
{
    const Trial *trial = row;
    const int work = trial->work;
    QnShape shape;
    g_assert_true(qn_shape_parse(trial->shape, &shape, NULL));
    const Field fields[PRIMES] = {field_of(&shape, 0, work), field_of(&shape, 1, work)};
    const size_t count = (size_t)CASES * POINTS;
    g_autofree Point *given = g_new(Point, count);
    g_autofree Point *factors = g_new(Point, count);
    for (size_t i = 0; i < count; i++) {
        const int64_t q = (int64_t)fields[i / POINTS % PRIMES].q;
        const int64_t own = work <= POINTS ? q : 4 * q;
        /* The root of a pair is a product of small ones. */
        const int64_t other = work == PRODUCT ? q / 2 : i % POINTS < 8 ? 2 * q : q / 2 + q / 14;
        given[i] = (Point){extreme(own, q), extreme(own, q)};
        factors[i] = (Point){extreme(other, q), extreme(other, q)};
    }
    g_autofree Point *got = g_memdup2(given, count * sizeof *given);
    run_kernel(&shape, work, got, factors, count * sizeof *given);
    for (size_t i = 0; i < count; i += POINTS)
        check_case(&fields[i / POINTS % PRIMES], work, given + i, factors + i, got + i);
}

/* By trial division, and for lengths with each odd factor. */
static void test_primes(void)
{
    static const char *const names[] = {"4.4.4x4:1:4.2:split:4q", "8.8x16:14:16.12.8:split:4q",
                                        "8.8.4x4:13:16.8.8:split:4q", "8.8x16:11:15.16.8:split:3q",
                                        "8.8.8x4:10:16.16.8:split:4q"};
    for (size_t n = 0; n < G_N_ELEMENTS(names); n++) {
        QnShape shape;
        uint32_t primes[QN_MOST_PRIMES] = {0};
        g_assert_true(qn_shape_parse(names[n], &shape, NULL) && qn_fitted_primes(&shape, primes));
        const uint32_t words = qn_shape_words(&shape);
        for (unsigned i = 0; i < qn_field_primes(shape.field); i++) {
            const uint32_t q = primes[i];
            g_assert_cmpuint(q, <, i ? primes[i - 1] : 1U << 29);
            g_assert_cmpuint((q + 1) % (words / 2), ==, 0);
            for (uint32_t divisor = 2; divisor * divisor <= q; divisor++)
                g_assert_cmpuint(q % divisor, !=, 0);
            g_assert_cmpuint(qn_modular_power(qn_fitted_weight(words, q), words, q), ==, 2);
        }
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    static const char SHORT[] = "4.4.4x4:1:4.2:split:2q"; /* Its primes are the nearest to 2^29. */
    static const char SMOOTH[] = "9.5x1:7:4.4:split:2q";
    static const char ROUGH[] = "11.13x1:1:4.4:split:2q";
    static const char LONG[] = "8.8.8x4:10:16.16.8:split:2q"; /* And these are far from it. */
    static const Trial trials[] = {
        {3, SMOOTH},          {5, SMOOTH},
        {6, SMOOTH},          {7, SMOOTH},
        {8, SHORT},           {9, SMOOTH},
        {10, SMOOTH},         {11, ROUGH},
        {12, SMOOTH},         {13, ROUGH},
        {14, SMOOTH},         {15, SMOOTH},
        {16, SHORT},          {16, LONG},
        {TIDY, SHORT},        {TURNS, SHORT},
        {PRODUCT, SHORT},     {SQUARE_PAIRS, SHORT},
        {SQUARE_PAIRS, LONG}, {MULTIPLY_PAIRS, SHORT},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(trials); i++) {
        g_autofree char *path =
            g_strdup_printf("/fitted/bounds/%d-%s", trials[i].work, trials[i].shape);
        g_test_add_data_func(path, &trials[i], test_bounds);
    }
    g_test_add_func("/fitted/primes", test_primes);
    return g_test_run();
}
