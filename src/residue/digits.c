#include "residue/digits.h"

#include <math.h>

G_STATIC_ASSERT(GMP_NUMB_BITS == 64 && G_BYTE_ORDER == G_LITTLE_ENDIAN);

/* A fit to measured round-off; docs/performance.md has the method. */
static double max_bits(uint32_t words)
{
    return 24.45 - 0.27 * log2(words);
}

/* A carry stops in the second word that it reaches, by when it is down to about sqrt(N), or three
 * times that. */
static double min_bits(uint32_t words)
{
    return log2(words) / 2 + 2;
}

uint32_t qn_digits_max_exponent(uint32_t words)
{
    return (uint32_t)fmin(max_bits(words) * words, INT32_MAX);
}

uint32_t qn_digits_exponent(uint32_t words, uint32_t p)
{
    const double multiple = ceil(min_bits(words) * words / p);
    const double limit = qn_digits_max_exponent(words) + (multiple > 1 ? 0.0 : words);
    return multiple * p <= limit ? (uint32_t)multiple * p : 0;
}

size_t qn_digits_table_entries(const QnShape *shape)
{
    const uint32_t height = qn_tile_length(&shape->columns);
    const uint32_t legs = shape->columns.radix[0];
    return legs + height / legs + qn_shape_words(shape) / height;
}

/* The phase of table entry i. Entries go by leg, then by row, then by word within a row. */
static uint32_t phase_of_entry(const QnShape *shape, uint32_t p, size_t i, gboolean *by_word)
{
    const uint64_t words = qn_shape_words(shape);
    const uint32_t height = qn_tile_length(&shape->columns);
    const uint32_t legs = shape->columns.radix[0];
    *by_word = i >= legs + height / legs;
    uint64_t word = i - legs - height / legs;
    if (!*by_word)
        word = i < legs ? i * (words / legs) : (i - legs) * (words / height);
    return (uint32_t)((words - p * word % words) % words);
}

GBytes *qn_digits_phases(const QnShape *shape, uint32_t p)
{
    const size_t count = qn_digits_table_entries(shape);
    uint32_t *phases = g_new(uint32_t, count);
    gboolean by_word = FALSE;
    for (size_t i = 0; i < count; i++)
        phases[i] = phase_of_entry(shape, p, i, &by_word);
    return g_bytes_new_take(phases, count * sizeof *phases);
}

GBytes *qn_digits_weights(const QnShape *shape, uint32_t p)
{
    const size_t count = qn_digits_table_entries(shape);
    const long double words = qn_shape_words(shape);
    double *weights = g_new(double, 2 * count);
    for (size_t i = 0; i < count; i++) {
        gboolean by_word = FALSE;
        const long double weight = exp2l(phase_of_entry(shape, p, i, &by_word) / words);
        weights[2 * i] = (double)weight;
        weights[2 * i + 1] = (double)((by_word ? 2 / words : 1) / weight);
    }
    return g_bytes_new_take(weights, 2 * count * sizeof *weights);
}

void qn_digits_to_int(mpz_t value, const int32_t *words, uint32_t n_words, uint32_t p)
{
    const uint32_t small_bits = p / n_words;
    const uint32_t big_words = p % n_words;
    const mp_size_t size = p / 64 + 1;
    mp_limb_t *limb = mpz_limbs_write(value, size);
    uint64_t pending = 0; /* The limb being filled. */
    uint32_t filled = 0;
    uint32_t phase = 0;
    int64_t carry = 0;
    for (uint32_t j = 0; j < n_words; j++) {
        const uint32_t big = phase < big_words;
        const uint32_t bits = small_bits + big;
        phase += big * n_words - big_words;
        carry += words[j];
        const uint64_t digit = (uint64_t)carry & ((UINT64_C(1) << bits) - 1);
        carry >>= bits;
        pending |= digit << filled;
        filled += bits;
        if (filled >= 64) {
            *limb++ = pending;
            filled -= 64;
            pending = digit >> (bits - filled);
        }
    }
    *limb = pending;
    mpz_limbs_finish(value, size);
    if (carry < 0)
        mpz_sub_ui(value, value, (unsigned long)-carry);
    else
        mpz_add_ui(value, value, (unsigned long)carry);
    qn_mersenne_reduce(value, p);
}

void qn_mersenne_number(mpz_t value, uint32_t p)
{
    mpz_set_ui(value, 0);
    mpz_setbit(value, p);
    mpz_sub_ui(value, value, 1);
}

void qn_mersenne_reduce(mpz_t value, uint32_t p)
{
    g_auto(QnInt) high;
    mpz_init(high);
    while (mpz_sgn(value) < 0 || mpz_sizeinbase(value, 2) > p) {
        mpz_fdiv_q_2exp(high, value, p);
        mpz_fdiv_r_2exp(value, value, p);
        mpz_add(value, value, high);
    }
    if (mpz_scan0(value, 0) == p)
        mpz_set_ui(value, 0);
}
