#include "residue/layout.h"

#include <math.h>

#include "base/parallel.h"
#include "residue/roots.h"

/* A word of the integer convolution is about normal. At this many deviations from the primes'
 * limit, it passes the 0.46 that counts as trouble once in 10^17 words. */
static const double DEVIATIONS = 9.5;
/* What kernels/carry_fermat.cl has room for, with the base: in a carry, in the carry out of that,
 * and in a word for two primes. */
static const double CARRY_BITS = 55;
static const double SHORT_CARRY_BITS = 23;
static const double SHORT_WORD_BITS = 31;
/* The least that kernels/carry_fitted.cl takes in a word for three or four primes. */
static const double LONG_WORD_BITS = 33;
/* With one bit more, and doubled, a word of FP64 still passes kernels/guard.cl. */
static const double REAL_WORD_BITS = 22;

/* The bits of a word of a square, if the number's words are uniform in a radix of 1. */
static double spread_bits(uint32_t words)
{
    return log2(DEVIATIONS * sqrt(2.0 * words) / 12);
}

static double max_bits(const QnShape *shape)
{
    const uint32_t words = qn_shape_words(shape);
    /* A fit to measured round-off; docs/performance.md has the method. */
    if (shape->field == QN_FIELD_FP64)
        return fmin(24.45 - 0.27 * log2(words), REAL_WORD_BITS);
    /* The weights of 2^p - 1 double the spread. */
    const double weighted = qn_field_is_fermats(shape->field) ? 0 : 1;
    return (qn_primes_bits(shape) - 1 - spread_bits(words) - weighted) / 2;
}

/* A carry stops in the second word that it reaches, by when it is down to about sqrt(N) times the
 * base. */
static double min_bits(uint32_t words, uint32_t base)
{
    return log2(words) / 2 + log2(base + 1);
}

/* A bit less in each word of 2^p - 1 is a quarter of the round-off. A certificate of b^N + 1 may
 * have any digits, so there the square must fit even if every word is half the radix. */
double qn_ample_bits(const QnModulus *modulus)
{
    const uint32_t words = MAX(qn_modulus_places(modulus), 1024);
    return modulus->p ? 1 : (log2(words / 4.0) - spread_bits(words)) / 2 + 0.15;
}

uint32_t qn_shape_max_exponent(const QnShape *shape)
{
    return (uint32_t)CLAMP(max_bits(shape) * qn_shape_words(shape), 0, INT32_MAX);
}

static gboolean fit_mersenne(const QnShape *shape, QnLayout *layout)
{
    const uint32_t p = layout->modulus.p;
    const double least_bits = shape->field > QN_FIELD_FITTED_2
                                  ? LONG_WORD_BITS
                                  : min_bits(layout->words, layout->modulus.base);
    const double multiple = ceil(least_bits * layout->words / p);
    const uint32_t largest = qn_shape_max_exponent(shape);
    const double limit = largest + (multiple > 1 || largest == 0 ? 0.0 : layout->words);
    layout->modulus.p = (uint32_t)multiple * p;
    layout->spare_bits = (largest - multiple * p) / layout->words;
    layout->is_safe = multiple * p <= largest;
    return multiple * p <= limit;
}

static gboolean fit_fermat(const QnShape *shape, QnLayout *layout)
{
    const QnModulus *modulus = &layout->modulus;
    const uint32_t count = qn_modulus_places(modulus);
    const uint32_t least = MAX(1, count / layout->words);
    const double digit_bits = log2(modulus->b);
    layout->digits =
        least * (uint32_t)ceil((min_bits(layout->words, modulus->base) + 1) / (least * digit_bits));
    const double bits = layout->digits * digit_bits;
    const double base_bits = log2(modulus->base);
    const double short_carry_bits = spread_bits(layout->words) + base_bits;
    layout->spare_bits = max_bits(shape) - bits;
    if (layout->spare_bits < 0 || bits + short_carry_bits > CARRY_BITS ||
        short_carry_bits > SHORT_CARRY_BITS ||
        (qn_field_primes(shape->field) == 2 && bits + base_bits > SHORT_WORD_BITS))
        return FALSE;
    layout->radix = 1;
    for (uint32_t i = 0; i < layout->digits; i++)
        layout->radix *= modulus->b;
    layout->negacyclic = (uint64_t)layout->digits * layout->words / count % 2 == 1;
    layout->is_safe = TRUE;
    return TRUE;
}

gboolean qn_layout_fit(const QnModulus *modulus, const QnShape *shape, QnLayout *layout)
{
    *layout = (QnLayout){.modulus = *modulus, .words = qn_shape_words(shape)};
    return qn_field_is_fermats(shape->field) ? !modulus->p && fit_fermat(shape, layout)
                                             : modulus->p && fit_mersenne(shape, layout);
}

uint32_t qn_layout_phase(const QnLayout *layout, uint64_t word)
{
    return (uint32_t)((layout->words - layout->modulus.p * word % layout->words) % layout->words);
}

double qn_layout_bits(const QnLayout *layout)
{
    return layout->modulus.p ? (double)layout->modulus.p / layout->words
                             : log2((double)layout->radix);
}

/* Word j of 2^p - 1 starts at this bit. */
static uint64_t first_bit(const QnLayout *layout, uint64_t j)
{
    return (j * layout->modulus.p + layout->words - 1) / layout->words;
}

static int64_t bits_at(const mpz_t value, uint64_t start, uint64_t count)
{
    const mp_size_t limb = (mp_size_t)(start / 64);
    const unsigned __int128 window =
        (unsigned __int128)mpz_getlimbn(value, limb + 1) << 64 | mpz_getlimbn(value, limb);
    return (int64_t)((uint64_t)(window >> start % 64) & ((UINT64_C(1) << count) - 1));
}

static void mersenne_to_words(const QnLayout *layout, const mpz_t value, int64_t *words)
{
    int64_t carry = 0;
    for (uint64_t j = 0, start = 0; j < layout->words; j++) {
        const uint64_t end = first_bit(layout, j + 1);
        const int64_t radix = INT64_C(1) << (end - start);
        const int64_t word = carry + bits_at(value, start, end - start);
        carry = word >= radix / 2;
        words[j] = word - carry * radix;
        start = end;
    }
    words[0] += carry;
}

/* The word of `each` digits from `first` on. The value has `count` digits, and then zeros. */
static int64_t word_at(const char *digits, size_t count, size_t first, size_t each, int64_t b)
{
    int32_t digit = 0;
    if (each == 1 && first < count) { /* The usual case is several times faster without a loop. */
        memcpy(&digit, digits + first * sizeof digit, sizeof digit);
        return digit;
    }
    int64_t word = 0;
    for (size_t i = MIN(first + each, count); i-- > first;) {
        memcpy(&digit, digits + i * sizeof digit, sizeof digit);
        word = word * b + digit;
    }
    return word;
}

/* A word's carry follows from the word alone, so that no step waits for the one before. */
static void fermat_to_words(const QnLayout *layout, const mpz_t value, int64_t *words)
{
    const char *digits = (const char *)mpz_limbs_read(value);
    const size_t count = 2 * mpz_size(value);
    const size_t each = layout->digits;
    const size_t length = layout->words;
    const int64_t b = layout->modulus.b;
    const int64_t radix = (int64_t)layout->radix;
    int64_t carry = 0;
    for (size_t j = 0; j < length; j++) {
        const int64_t word = word_at(digits, count, j * each, each, b);
        const int64_t is_high = word >= radix / 2;
        words[j] = word + carry - (radix & -is_high);
        carry = is_high;
    }
    words[0] += layout->negacyclic ? -carry : carry;
}

void qn_layout_to_words(const QnLayout *layout, const mpz_t value, int64_t *words)
{
    (layout->modulus.p ? mersenne_to_words : fermat_to_words)(layout, value, words);
}

typedef struct {
    const QnLayout *layout;
    const int64_t *words;
    int64_t *digits;
} Splitting;

/* Adds the digits of these words to their places. */
static void split_words(void *data, size_t first, size_t end)
{
    const Splitting splitting = *(const Splitting *)data;
    const size_t count = qn_modulus_places(&splitting.layout->modulus);
    const uint32_t each = splitting.layout->digits;
    const int64_t b = splitting.layout->modulus.b;
    for (size_t j = first, place = first * each; j < end; j++) {
        int64_t rest = splitting.words[j];
        for (uint32_t left = each; left-- > 0; place++) {
            const int64_t digit = left ? rest % b : rest;
            rest = left ? rest / b : 0;
            splitting.digits[place & (count - 1)] += place & count ? -digit : digit;
        }
    }
}

static void fermat_from_words(const QnLayout *layout, mpz_t value, int64_t *words)
{
    const size_t count = qn_modulus_places(&layout->modulus);
    if (layout->digits == 1 && layout->words == count) {
        qn_value_from_digits(&layout->modulus, value, words);
        return;
    }
    g_autofree int64_t *digits = g_new0(int64_t, count);
    Splitting splitting = {layout, words, digits};
    /* Within a multiple of the number, several words add to one place. */
    if ((uint64_t)layout->digits * layout->words == count)
        qn_parallel_runs(layout->words, split_words, &splitting);
    else
        split_words(&splitting, 0, layout->words);
    qn_value_from_digits(&layout->modulus, value, digits);
}

void qn_layout_from_words(const QnLayout *layout, mpz_t value, int64_t *words)
{
    /* Damaged words could overflow, the sooner if the number is worked within a multiple. */
    const int64_t multiple =
        (int64_t)layout->digits * layout->words / qn_modulus_places(&layout->modulus);
    const int64_t limit = (INT64_C(1) << 60) / MAX(multiple, 1);
    for (size_t j = 0; j < layout->words; j++)
        words[j] = CLAMP(words[j], -limit, limit);
    if (layout->modulus.p)
        qn_digits_to_int(value, words, sizeof *words, layout->words, layout->modulus.p);
    else
        fermat_from_words(layout, value, words);
}
