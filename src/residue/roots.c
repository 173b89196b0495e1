/* A power is a product from two short tables. In long doubles that is as exact, once rounded, as a
 * call of sincosl for each, and many times faster. */
#include "residue/roots.h"

#include <math.h>

typedef struct {
    uint64_t re, im;
} Gaussian;

typedef struct {
    uint64_t prime;
    Gaussian generator;
    uint32_t order; /* The generator's. */
} Prime;

enum {
    MOST_PRIMES = 3,
    PART_BYTES = 16,
};

/* Each generator's root of order 8 is (1 - i) 2^((bits - 1) / 2), as kernels/field_integer.cl has
 * it. */
static const Prime MERSENNE_PRIMES[] = {
    {(UINT64_C(1) << 61) - 1, {1195349262073675473, 1636844921086787475}, 1 << 30},
    {(UINT64_C(1) << 31) - 1, {1632087572, 1460288879}, 1 << 30},
};

/* The largest below 2^30 with roots of that order. Those of order 16 are in
 * kernels/field_primes.cl. */
static const Prime SMALL_PRIMES[] = {
    {998244353, {15311432, 0}, 1 << 23},
    {897581057, {872686320, 0}, 1 << 23},
    {880803841, {98722167, 0}, 1 << 23},
};

typedef struct {
    long double re, im;
    Gaussian modulo[MOST_PRIMES];
} Power;

struct QnRoots {
    QnField field;
    uint32_t order;
    uint32_t step;
    Power *fine;                  /* Powers 0, 1, ... below `step`. */
    Power *coarse;                /* Powers 0, step, 2 step, ... */
    uint64_t scales[MOST_PRIMES]; /* Of the inverses. */
};

size_t qn_root_bytes(QnField field)
{
    return (size_t)PART_BYTES * MAX(qn_field_primes(field), 1);
}

static const Prime *prime_of(QnField field, unsigned i)
{
    return qn_field_is_fermats(field) ? &SMALL_PRIMES[i] : &MERSENNE_PRIMES[i];
}

double qn_primes_bits(QnField field)
{
    double bits = 0;
    for (unsigned i = 0; i < qn_field_primes(field); i++)
        bits += log2((double)prime_of(field, i)->prime);
    return bits;
}

static Gaussian multiply(Gaussian a, Gaussian b, uint64_t prime)
{
    const unsigned __int128 re = a.re;
    const unsigned __int128 im = a.im;
    return (Gaussian){(uint64_t)((re * b.re + im * (prime - b.im)) % prime),
                      (uint64_t)((re * b.im + im * b.re) % prime)};
}

static Gaussian to_the_power(Gaussian base, uint64_t exponent, uint64_t prime)
{
    Gaussian power = {1, 0};
    for (; exponent > 0; exponent /= 2, base = multiply(base, base, prime))
        power = exponent % 2 ? multiply(power, base, prime) : power;
    return power;
}

static Power power_of(const QnRoots *roots, uint64_t exponent)
{
    if (roots->field == QN_FIELD_FP64) {
        const long double angle = -2 * M_PIl * (long double)exponent / roots->order;
        return (Power){.re = cosl(angle), .im = sinl(angle)};
    }
    Power power = {0};
    for (unsigned i = 0; i < qn_field_primes(roots->field); i++) {
        const Prime *prime = prime_of(roots->field, i);
        power.modulo[i] =
            to_the_power(prime->generator, exponent * (prime->order / roots->order), prime->prime);
    }
    return power;
}

QnRoots *qn_roots_new(QnField field, uint32_t order)
{
    const uint32_t step = (uint32_t)sqrt(order) + 1;
    QnRoots *roots = g_new(QnRoots, 1);
    *roots = (QnRoots){field, order, step, g_new0(Power, step), g_new0(Power, step), {1, 1, 1}};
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

/* A product is divided by 2^32, and with three primes so is each of its factors. */
void qn_roots_make_weights(QnRoots *roots, uint32_t points)
{
    const unsigned count = qn_field_primes(roots->field);
    for (unsigned i = 0; i < count; i++) {
        const uint64_t p = SMALL_PRIMES[i].prime;
        uint64_t divisor = points;
        for (unsigned other = 1; other < count; other++)
            divisor = divisor * SMALL_PRIMES[(i + other) % count].prime % p;
        roots->scales[i] = to_the_power((Gaussian){divisor, 0}, p - 2, p).re *
                           to_the_power((Gaussian){2, 0}, count == 2 ? 32 : 96, p).re % p;
    }
}

static Power look_up(const QnRoots *roots, uint64_t exponent)
{
    const Power *a = &roots->fine[exponent % roots->order % roots->step];
    const Power *b = &roots->coarse[exponent % roots->order / roots->step];
    Power power = {.re = a->re * b->re - a->im * b->im, .im = a->re * b->im + a->im * b->re};
    for (unsigned i = 0; i < qn_field_primes(roots->field); i++)
        power.modulo[i] = multiply(a->modulo[i], b->modulo[i], prime_of(roots->field, i)->prime);
    return power;
}

/* As limbs_61 in kernels/prime_m61.cl. */
static void split_in_limbs(uint64_t value, uint32_t *limbs)
{
    const uint64_t prime = MERSENNE_PRIMES[0].prime;
    const int64_t centred = (int64_t)value - (value > prime / 2 ? (int64_t)prime : 0);
    const int64_t high = (centred + (1 << 30)) >> 31;
    limbs[0] = (uint32_t)(centred - high * (INT64_C(1) << 31));
    limbs[1] = (uint32_t)high;
}

static void write_factor(uint64_t factor, uint64_t prime, uint32_t *words)
{
    words[0] = (uint32_t)factor;
    words[1] = (uint32_t)((factor << 32) / prime);
}

static void write_root(const QnRoots *roots, uint64_t exponent, uint32_t *words)
{
    const Power power = look_up(roots, exponent);
    if (roots->field == QN_FIELD_FP64) {
        memcpy(words, (double[]){(double)power.re, (double)power.im}, PART_BYTES);
    } else if (qn_field_is_fermats(roots->field)) {
        const Power inverse = look_up(roots, roots->order - exponent % roots->order);
        for (size_t i = 0; i < qn_field_primes(roots->field); i++) {
            const uint64_t p = SMALL_PRIMES[i].prime;
            write_factor(power.modulo[i].re, p, words + (i < 2 ? 2 * i : 8));
            write_factor(inverse.modulo[i].re * roots->scales[i] % p, p,
                         words + (i < 2 ? 4 + 2 * i : 10));
        }
    } else {
        split_in_limbs(power.modulo[0].re, words);
        split_in_limbs(power.modulo[0].im, words + 2);
        words[4] = 2 * words[1];
        words[5] = 2 * words[3];
        words[6] = 2 * (uint32_t)power.modulo[1].re;
        words[7] = 2 * (uint32_t)power.modulo[1].im;
    }
}

void qn_roots_put(const QnRoots *roots, uint64_t power, QnRootTable *table)
{
    uint32_t words[MOST_PRIMES * PART_BYTES / sizeof(uint32_t)] = {0};
    write_root(roots, power, words);
    const size_t bytes = qn_root_bytes(roots->field);
    const size_t entry = table->filled % table->entries;
    char *first = table->start + (table->filled - entry) * bytes + entry * PART_BYTES;
    for (size_t at = 0; at < bytes; at += PART_BYTES)
        memcpy(first + at * table->entries, (const char *)words + at, PART_BYTES);
    table->filled++;
}
