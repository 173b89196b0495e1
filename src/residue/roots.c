/* A power is a product from two short tables. In long doubles it is as exact, once rounded, as a
 * call of sincosl for each, and many times faster. */
#include "residue/roots.h"

#include <math.h>

#include "residue/primes.h"

enum {
    PART_BYTES = 16,
};

/* The largest primes with roots of order 2^23: below 2^30, and below 2^31. The roots of order
 * 16 are in kernels/field_primes.cl. */
static const QnPrime FERMAT_PRIMES[2][3] = {
    {{998244353, {15311432, 0}, 1 << 23},
     {897581057, {872686320, 0}, 1 << 23},
     {880803841, {98722167, 0}, 1 << 23}},
    {{2130706433, {1760025929, 0}, 1 << 23},
     {2113929217, {192061449, 0}, 1 << 23},
     {2088763393, {1367595012, 0}, 1 << 23}},
};

typedef struct {
    long double re, im;
    QnGaussian modulo[QN_MOST_PRIMES];
} Power;

typedef uint64_t Weight[QN_MOST_PRIMES];

struct QnRoots {
    QnField field;
    QnPrime primes[QN_MOST_PRIMES];
    uint32_t order;
    uint32_t step;
    Power *fine;                     /* Powers 0, 1, ... below `step`. */
    Power *coarse;                   /* Powers 0, step, 2 step, ... */
    uint64_t scales[QN_MOST_PRIMES]; /* Factors on the inverse roots. */
    uint32_t words, weight_step;
    Weight *fine_weights, *coarse_weights; /* Powers of the Nth root of 2, for fitted primes. */
};

size_t qn_root_bytes(QnField field)
{
    return (size_t)PART_BYTES * MAX(qn_field_primes(field), 1);
}

double qn_primes_bits(const QnShape *shape)
{
    const gboolean is_fitted = qn_field_is_fitted(shape->field);
    uint32_t fitted[QN_MOST_PRIMES] = {0};
    if (is_fitted && !qn_fitted_primes(shape, fitted))
        return 0;
    double bits = 0;
    for (unsigned i = 0; i < qn_field_primes(shape->field); i++)
        bits += log2(is_fitted
                         ? fitted[i]
                         : (double)FERMAT_PRIMES[qn_field_is_wide(shape->field) ? 1 : 0][i].prime);
    return bits;
}

static Power power_of(const QnRoots *roots, uint64_t exponent)
{
    if (roots->field == QN_FIELD_FP64) {
        const long double angle = -2 * M_PIl * (long double)exponent / roots->order;
        return (Power){.re = cosl(angle), .im = sinl(angle)};
    }
    Power power = {0};
    for (unsigned i = 0; i < qn_field_primes(roots->field); i++) {
        const QnPrime *prime = &roots->primes[i];
        power.modulo[i] = qn_gaussian_power(prime->generator,
                                            exponent * (prime->order / roots->order), prime->prime);
    }
    return power;
}

static void make_weights_of_two(QnRoots *roots, uint32_t words)
{
    const uint32_t step = (uint32_t)sqrt(words) + 1;
    roots->words = words;
    roots->weight_step = step;
    roots->fine_weights = g_new(Weight, step);
    roots->coarse_weights = g_new(Weight, step);
    for (unsigned i = 0; i < qn_field_primes(roots->field); i++) {
        const uint64_t q = roots->primes[i].prime;
        g_assert(q > 0);
        const uint64_t fine = qn_fitted_weight(words, q);
        const uint64_t coarse = qn_modular_power(fine, step, q);
        roots->scales[i] = (q + 1) / 2; /* The inverse of t^k is half of t^(N - k). */
        for (uint32_t k = 0; k < step; k++) {
            roots->fine_weights[k][i] = k ? roots->fine_weights[k - 1][i] * fine % q : 1;
            roots->coarse_weights[k][i] = k ? roots->coarse_weights[k - 1][i] * coarse % q : 1;
        }
    }
}

QnRoots *qn_roots_new(const QnShape *shape, uint32_t order)
{
    const QnField field = shape->field;
    const uint32_t step = (uint32_t)sqrt(order) + 1;
    QnRoots *roots = g_new(QnRoots, 1);
    *roots = (QnRoots){.field = field,
                       .order = order,
                       .step = step,
                       .fine = g_new0(Power, step),
                       .coarse = g_new0(Power, step),
                       .scales = {1, 1, 1, 1}};
    for (unsigned i = 0; i < qn_field_primes(field); i++)
        roots->primes[i] = qn_field_is_fitted(field)
                               ? qn_fitted_prime(shape, i)
                               : FERMAT_PRIMES[qn_field_is_wide(field) ? 1 : 0][i];
    for (uint64_t i = 0; i < step; i++) {
        roots->fine[i] = power_of(roots, i);
        roots->coarse[i] = power_of(roots, i * step);
    }
    if (qn_field_is_fitted(field))
        make_weights_of_two(roots, qn_shape_words(shape));
    return roots;
}

void qn_roots_free(QnRoots *roots)
{
    g_free(roots->fine);
    g_free(roots->coarse);
    g_free(roots->fine_weights);
    g_free(roots->coarse_weights);
    g_free(roots);
}

/* A product is divided by 2^32, and with three primes so is each of its factors. */
void qn_roots_make_weights(QnRoots *roots, uint32_t points)
{
    const unsigned count = qn_field_primes(roots->field);
    for (unsigned i = 0; i < count; i++) {
        const uint64_t p = roots->primes[i].prime;
        uint64_t divisor = points;
        for (unsigned other = 1; other < count; other++)
            divisor = divisor * roots->primes[(i + other) % count].prime % p;
        roots->scales[i] =
            qn_modular_inverse(divisor, p) * qn_modular_power(2, count == 2 ? 32 : 96, p) % p;
    }
}

static Power look_up(const QnRoots *roots, uint64_t exponent)
{
    const Power *a = &roots->fine[exponent % roots->order % roots->step];
    const Power *b = &roots->coarse[exponent % roots->order / roots->step];
    Power power = {.re = a->re * b->re - a->im * b->im, .im = a->re * b->im + a->im * b->re};
    for (unsigned i = 0; i < qn_field_primes(roots->field); i++)
        power.modulo[i] = qn_gaussian_multiply(a->modulo[i], b->modulo[i], roots->primes[i].prime);
    return power;
}

static void write_factor(uint64_t factor, uint64_t prime, uint32_t *words)
{
    words[0] = (uint32_t)factor;
    words[1] = (uint32_t)((factor << 32) / prime);
}

static uint64_t weight_of(const QnRoots *roots, uint32_t phase, size_t i)
{
    return roots->fine_weights[phase % roots->weight_step][i] *
           roots->coarse_weights[phase / roots->weight_step][i] % roots->primes[i].prime;
}

/* Modulo each prime, the weighted root and then its inverse. */
static void write_weighted(const QnRoots *roots, const Power *power, uint32_t phase,
                           uint32_t *words)
{
    for (size_t i = 0; i < qn_field_primes(roots->field); i++) {
        const uint64_t q = roots->primes[i].prime;
        const QnGaussian root = power->modulo[i];
        const uint64_t weight = weight_of(roots, phase, i);
        const uint64_t inverse = weight_of(roots, roots->words - phase, i) * roots->scales[i] % q;
        const uint64_t parts[] = {root.re * weight, root.im * weight, root.re * inverse,
                                  (q - root.im) * inverse};
        for (size_t part = 0; part < G_N_ELEMENTS(parts); part++)
            *words++ = (uint32_t)qn_fitted_factor(parts[part] % q, q);
    }
}

static void write_root(const QnRoots *roots, uint64_t exponent, uint32_t phase, uint32_t *words)
{
    const Power power = look_up(roots, exponent);
    if (roots->field == QN_FIELD_FP64) {
        memcpy(words, (double[]){(double)power.re, (double)power.im}, PART_BYTES);
    } else if (qn_field_is_fitted(roots->field)) {
        write_weighted(roots, &power, phase, words);
    } else {
        const Power inverse = look_up(roots, roots->order - exponent % roots->order);
        for (size_t i = 0; i < qn_field_primes(roots->field); i++) {
            const uint64_t p = roots->primes[i].prime;
            write_factor(power.modulo[i].re, p, words + (i < 2 ? 2 * i : 8));
            write_factor(inverse.modulo[i].re * roots->scales[i] % p, p,
                         words + (i < 2 ? 4 + 2 * i : 10));
        }
    }
}

void qn_roots_put(const QnRoots *roots, uint64_t power, uint32_t phase, QnRootTable *table)
{
    uint32_t words[QN_MOST_PRIMES * PART_BYTES / sizeof(uint32_t)] = {0};
    write_root(roots, power, phase, words);
    const size_t bytes = qn_root_bytes(roots->field);
    const size_t part = PART_BYTES / (qn_field_is_fitted(roots->field) ? 2 : 1);
    const size_t entry = table->filled % table->entries;
    char *first = table->start + (table->filled - entry) * bytes + entry * part;
    for (size_t at = 0; at < bytes; at += part)
        memcpy(first + at * table->entries, (const char *)words + at, part);
    table->filled++;
}
