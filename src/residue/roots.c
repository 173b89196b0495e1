/* A power is a product from two short tables. In long doubles that is as exact, once rounded, as a
 * call of sincosl for each, and many times faster. */
#include "residue/roots.h"

#include <math.h>

typedef struct {
    uint64_t re, im;
} Gaussian;

enum {
    PRIMES = 2,
    GENERATOR_ORDER = 1 << 30,
};

/* Each generator's root of order 8 is (1 - i) 2^((bits - 1) / 2), as kernels/field_integer.cl has
 * it. */
static const struct {
    unsigned bits;
    Gaussian generator;
} FIELDS[PRIMES] = {
    {61, {1195349262073675473, 1636844921086787475}},
    {31, {1632087572, 1460288879}},
};

typedef struct {
    long double re, im;
    Gaussian modulo[PRIMES];
} Power;

struct QnRoots {
    QnField field;
    uint32_t order;
    uint32_t step;
    Power *fine;   /* Powers 0, 1, ... below `step`. */
    Power *coarse; /* Powers 0, step, 2 step, ... */
};

size_t qn_root_bytes(QnField field)
{
    return field == QN_FIELD_M61_M31 ? 32 : 16;
}

static uint64_t prime_of(int prime)
{
    return (UINT64_C(1) << FIELDS[prime].bits) - 1;
}

static uint64_t dot(int prime, uint64_t a, uint64_t c, uint64_t b, uint64_t d)
{
    const unsigned __int128 sum = (unsigned __int128)a * c + (unsigned __int128)b * d;
    return ((uint64_t)(sum >> FIELDS[prime].bits) + ((uint64_t)sum & prime_of(prime))) %
           prime_of(prime);
}

static Gaussian multiply(int prime, Gaussian a, Gaussian b)
{
    return (Gaussian){dot(prime, a.re, b.re, a.im, prime_of(prime) - b.im),
                      dot(prime, a.re, b.im, a.im, b.re)};
}

static Power power_of(const QnRoots *roots, uint64_t exponent)
{
    if (roots->field == QN_FIELD_FP64) {
        const long double angle = -2 * M_PIl * (long double)exponent / roots->order;
        return (Power){.re = cosl(angle), .im = sinl(angle)};
    }
    Power power = {.modulo = {{1, 0}, {1, 0}}};
    for (int prime = 0; prime < PRIMES; prime++) {
        Gaussian square = FIELDS[prime].generator;
        for (uint64_t rest = exponent * (GENERATOR_ORDER / roots->order); rest > 0; rest /= 2) {
            power.modulo[prime] =
                rest % 2 ? multiply(prime, power.modulo[prime], square) : power.modulo[prime];
            square = multiply(prime, square, square);
        }
    }
    return power;
}

QnRoots *qn_roots_new(QnField field, uint32_t order)
{
    const uint32_t step = (uint32_t)sqrt(order) + 1;
    QnRoots *roots = g_new(QnRoots, 1);
    *roots = (QnRoots){field, order, step, g_new0(Power, step), g_new0(Power, step)};
    for (uint64_t i = 0; i < step; i++) {
        roots->fine[i] = power_of(roots, i);
        roots->coarse[i] = power_of(roots, i * step);
    }
    return roots;
}

void qn_roots_free(QnRoots *roots)
{
    g_free(roots->fine);
    g_free(roots->coarse);
    g_free(roots);
}

/* As limbs_61 in kernels/prime_m61.cl. */
static void split_in_limbs(uint64_t value, int32_t *limbs)
{
    const int64_t centred = (int64_t)value - (value > prime_of(0) / 2 ? (int64_t)prime_of(0) : 0);
    const int64_t high = (centred + (1 << 30)) >> 31;
    limbs[0] = (int32_t)(centred - high * (INT64_C(1) << 31));
    limbs[1] = (int32_t)high;
}

void qn_roots_put_scaled(const QnRoots *roots, uint64_t power, unsigned halvings, char **out)
{
    power %= roots->order;
    const Power *a = &roots->fine[power % roots->step];
    const Power *b = &roots->coarse[power / roots->step];
    union {
        double parts[2];
        int32_t limbs[8];
    } root = {.limbs = {0}};
    if (roots->field == QN_FIELD_FP64) {
        root.parts[0] = (double)(a->re * b->re - a->im * b->im);
        root.parts[1] = (double)(a->re * b->im + a->im * b->re);
    } else {
        Gaussian value[PRIMES];
        for (int prime = 0; prime < PRIMES; prime++) {
            value[prime] = multiply(prime, a->modulo[prime], b->modulo[prime]);
            if (halvings)
                value[prime] =
                    multiply(prime, value[prime],
                             (Gaussian){UINT64_C(1) << (FIELDS[prime].bits - halvings), 0});
        }
        split_in_limbs(value[0].re, root.limbs);
        split_in_limbs(value[0].im, root.limbs + 2);
        root.limbs[4] = (int32_t)value[1].re;
        root.limbs[5] = (int32_t)value[1].im;
    }
    memcpy(*out, &root, qn_root_bytes(roots->field));
    *out += qn_root_bytes(roots->field);
}

void qn_roots_put(const QnRoots *roots, uint64_t power, char **out)
{
    qn_roots_put_scaled(roots, power, 0, out);
}
