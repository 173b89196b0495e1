#include "residue/modulus.h"

#include "base/parallel.h"

G_STATIC_ASSERT(GMP_NUMB_BITS == 64 && G_BYTE_ORDER == G_LITTLE_ENDIAN);

void qn_mpz_set_u64(mpz_t x, uint64_t value)
{
    mpz_set(x, QN_MPZ_U64(value));
}

uint64_t qn_mpz_get_u64(const mpz_t x)
{
    return mpz_getlimbn(x, 0);
}

uint64_t qn_mpz_mod_u64(const mpz_t x, uint64_t divisor)
{
    const uint64_t rest = mpn_mod_1(mpz_limbs_read(x), (mp_size_t)mpz_size(x), divisor);
    return mpz_sgn(x) < 0 && rest ? divisor - rest : rest;
}

/* Long numbers are packed in runs of words, side by side. A run takes what it inherits from a trial
 * over the words just before it. That is right unless a carry passes through all of them. */
enum {
    RUN_WORDS = 1 << 18,
    TRIAL_WORDS = 64,
};

/* What the words so far leave to the next. */
typedef struct {
    int64_t carry;
    uint64_t pending; /* The limb being filled. */
} Rest;

typedef struct {
    const void *words;
    size_t word_bytes;
    uint32_t n_words, p;
    mp_limb_t *limbs;
    Rest *inherited, *left; /* By run. */
} Packing;

static uint64_t first_bit(const Packing *packing, uint64_t word)
{
    return (word * packing->p + packing->n_words - 1) / packing->n_words;
}

/* Writes the limbs that the words fill, from `limb` on. */
static Rest pack_words(Packing packing, uint32_t first, uint32_t end, Rest rest, mp_limb_t *limb)
{
    const uint32_t small_bits = packing.p / packing.n_words;
    const uint32_t big_words = packing.p % packing.n_words;
    const uint64_t start = first_bit(&packing, first);
    uint32_t filled = start % 64;
    uint32_t phase = (uint32_t)(start * packing.n_words - (uint64_t)first * packing.p);
    for (uint32_t j = first; j < end; j++) {
        const uint32_t big = phase < big_words;
        const uint32_t bits = small_bits + big;
        phase += big * packing.n_words - big_words;
        rest.carry += packing.word_bytes == sizeof(int32_t) ? ((const int32_t *)packing.words)[j]
                                                            : ((const int64_t *)packing.words)[j];
        const uint64_t digit = (uint64_t)rest.carry & ((UINT64_C(1) << bits) - 1);
        rest.carry >>= bits;
        rest.pending |= digit << filled;
        filled += bits;
        if (filled >= 64) {
            *limb++ = rest.pending;
            filled -= 64;
            rest.pending = digit >> (bits - filled);
        }
    }
    return rest;
}

static void pack_run(const Packing *packing, size_t run, Rest inherited)
{
    const uint32_t first = (uint32_t)run * RUN_WORDS;
    packing->inherited[run] = inherited;
    packing->left[run] = pack_words(*packing, first, MIN(first + RUN_WORDS, packing->n_words),
                                    inherited, packing->limbs + first_bit(packing, first) / 64);
}

static void try_run(void *data, size_t run)
{
    const Packing *packing = data;
    const uint32_t first = (uint32_t)run * RUN_WORDS;
    mp_limb_t unused[TRIAL_WORDS];
    pack_run(packing, run,
             pack_words(*packing, run ? first - TRIAL_WORDS : 0, first, (Rest){0}, unused));
}

void qn_digits_to_int(mpz_t value, const void *words, size_t word_bytes, uint32_t n_words,
                      uint32_t p)
{
    const size_t runs = (n_words - 1) / RUN_WORDS + 1;
    const mp_size_t size = p / 64 + 1;
    g_autofree Rest *inherited = g_new0(Rest, runs);
    g_autofree Rest *left = g_new0(Rest, runs);
    Packing packing = {words,     word_bytes, n_words, p, mpz_limbs_write(value, size + 1),
                       inherited, left};
    qn_parallel_for(runs, try_run, &packing);
    for (size_t run = 1; run < runs; run++) {
        if (memcmp(&inherited[run], &left[run - 1], sizeof *left) != 0)
            pack_run(&packing, run, left[run - 1]);
    }
    const Rest last = left[runs - 1];
    packing.limbs[size - 1] = last.pending;
    mpz_limbs_finish(value, size);
    if (last.carry < 0)
        mpz_sub(value, value, QN_MPZ_U64(-last.carry));
    else
        mpz_add(value, value, QN_MPZ_U64(last.carry));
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

uint32_t qn_modulus_places(const QnModulus *modulus)
{
    return modulus->p ? modulus->p : 1U << modulus->n;
}

size_t qn_value_size(const QnModulus *modulus)
{
    return modulus->p ? ((size_t)modulus->p + 7) / 8 : sizeof(int32_t) << modulus->n;
}

/* Whole limbs are copied as they lie, which is many times faster than GMP's import and export. */
GBytes *qn_value_bytes(const QnModulus *modulus, mpz_t value)
{
    if (modulus->p)
        qn_mersenne_reduce(value, modulus->p);
    char *data = g_malloc0(qn_value_size(modulus));
    memcpy(data, mpz_limbs_read(value), mpz_sgn(value) ? mpz_sizeinbase(value, 256) : 0);
    return g_bytes_new_take(data, qn_value_size(modulus));
}

void qn_value_read(const QnModulus *modulus, mpz_t value, const void *bytes)
{
    const mp_size_t size = (mp_size_t)(qn_value_size(modulus) / sizeof(mp_limb_t)) + 1;
    mp_limb_t *limbs = mpz_limbs_write(value, size);
    limbs[size - 1] = 0;
    memcpy(limbs, bytes, qn_value_size(modulus));
    mpz_limbs_finish(value, size);
    if (modulus->p)
        qn_mersenne_reduce(value, modulus->p);
}

gboolean qn_value_is_in_range(const QnModulus *modulus, const void *bytes)
{
    uint32_t limit = modulus->b;
    for (size_t i = 0; !modulus->p && i < qn_modulus_places(modulus); i++) {
        uint32_t digit = 0;
        memcpy(&digit, (const char *)bytes + i * sizeof digit, sizeof digit);
        if (i == 0 && digit == UINT32_MAX)
            limit = 1;
        else if (digit >= limit)
            return FALSE;
    }
    return TRUE;
}

static int32_t digit_at(const mpz_t value, size_t place)
{
    return (int32_t)(mpz_getlimbn(value, (mp_size_t)(place / 2)) >> 32 * (place % 2));
}

static gboolean is_minus_one(const mpz_t value)
{
    return digit_at(value, 0) == -1;
}

/* Returns the carry out of the last digit. Signs are random, so no branch depends on a sign. */
static int64_t carry_through(int64_t *digits, size_t count, int64_t b, int64_t carry)
{
    for (size_t i = 0; i < count; i++) {
        const int64_t sum = digits[i] + carry;
        const gboolean is_small = (uint64_t)(sum + b) < (uint64_t)(2 * b);
        const int64_t quotient = G_LIKELY(is_small) ? 0 : sum / b;
        const int64_t rest = sum - quotient * b;
        carry = quotient + (rest >> 63);
        digits[i] = rest + (b & rest >> 63);
    }
    return carry;
}

/* Carries through digits that are in range already, until the carry is used up. */
static int64_t carry_round(int64_t *digits, size_t count, int64_t b, int64_t carry)
{
    for (size_t i = 0; i < count && carry != 0; i++)
        carry = carry_through(digits + i, 1, b, carry);
    return carry;
}

void qn_value_from_digits(const QnModulus *modulus, mpz_t value, int64_t *digits)
{
    const size_t count = qn_modulus_places(modulus);
    int64_t carry = carry_through(digits, count, modulus->b, 0);
    /* Only -1 keeps a carry going round: it is b^N, or all digits b - 1 less b^N. */
    for (int turns = 0; carry != 0 && turns < 3; turns++)
        carry = carry_round(digits, count, modulus->b, -carry);
    if (carry != 0) {
        mpz_set_ui(value, UINT32_MAX);
        return;
    }
    mp_limb_t *limbs = mpz_limbs_write(value, (mp_size_t)count / 2);
    for (size_t i = 0; i < count / 2; i++)
        limbs[i] = (mp_limb_t)digits[2 * i] | (mp_limb_t)digits[2 * i + 1] << 32;
    mpz_limbs_finish(value, (mp_size_t)count / 2);
}

uint64_t qn_value_remainder(const QnModulus *modulus, const mpz_t value, uint64_t divisor)
{
    if (modulus->p)
        return divisor ? qn_mpz_mod_u64(value, divisor) : qn_mpz_get_u64(value);
    /* A limb has two digits. The number -1 stands for b^N. */
    const gboolean is_top = is_minus_one(value);
    const uint64_t b = modulus->b;
    uint64_t rest = is_top ? 1 : 0;
    for (size_t i = is_top ? qn_modulus_places(modulus) / 2 : mpz_size(value); i-- > 0;) {
        const uint64_t limb = is_top ? 0 : mpz_getlimbn(value, (mp_size_t)i);
        const unsigned __int128 next =
            (unsigned __int128)rest * (b * b) + ((limb >> 32) * b + (uint32_t)limb);
        rest = (uint64_t)(divisor ? next % divisor : next);
    }
    return rest;
}

void qn_value_sample(const QnModulus *modulus, mpz_t value, uint32_t places, uint32_t seed)
{
    const uint64_t bits = (uint64_t)places * (modulus->p ? 1 : 32);
    const uint64_t radix = modulus->p ? UINT64_C(1) << 32 : modulus->b;
    const mp_size_t size = (mp_size_t)(bits / 64) + 1;
    mp_limb_t *limbs = mpz_limbs_write(value, size);
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    for (mp_size_t i = 0; i < size; i++) {
        limbs[i] = g_rand_int(random) * radix >> 32;
        limbs[i] = limbs[i] << 32 | g_rand_int(random) * radix >> 32;
    }
    mpz_limbs_finish(value, size);
    mpz_fdiv_r_2exp(value, value, bits);
}

void qn_value_rotate(const QnModulus *modulus, mpz_t value, int64_t places)
{
    const int64_t count = qn_modulus_places(modulus);
    const int64_t by = (places % (2 * count) + 2 * count) % (2 * count);
    if (modulus->p) {
        mpz_mul_2exp(value, value, by % count);
        qn_mersenne_reduce(value, modulus->p);
        return;
    }
    g_autofree int64_t *digits = g_new(int64_t, count);
    for (int64_t i = 0; i < count; i++)
        digits[(i + by) & (count - 1)] = (int64_t)digit_at(value, i) * ((i + by) & count ? -1 : 1);
    qn_value_from_digits(modulus, value, digits);
}

/* With two limbs for each digit, the digits of a product are the convolution of its factors'. */
static void spread(mpz_t wide, const mpz_t value, size_t count)
{
    mp_limb_t *limbs = mpz_limbs_write(wide, 2 * (mp_size_t)count + 1);
    for (size_t i = 0; i < 2 * count; i++)
        limbs[i] = i % 2 || is_minus_one(value) ? 0 : (mp_limb_t)digit_at(value, i / 2);
    limbs[2 * count] = is_minus_one(value) ? 1 : 0;
    mpz_limbs_finish(wide, 2 * (mp_size_t)count + 1);
}

void qn_value_multiply(const QnModulus *modulus, mpz_t x, const mpz_t y, uint32_t less)
{
    if (modulus->p) {
        mpz_mul(x, x, y);
        mpz_sub_ui(x, x, less);
        qn_mersenne_reduce(x, modulus->p);
        return;
    }
    const size_t count = qn_modulus_places(modulus);
    g_auto(QnInt) product;
    g_auto(QnInt) factor;
    mpz_inits(product, factor, NULL);
    spread(product, x, count);
    spread(factor, y, count);
    mpz_mul(product, product, factor);
    g_autofree int64_t *digits = g_new0(int64_t, count);
    digits[0] = -(int64_t)less;
    unsigned __int128 carry = 0;
    for (size_t i = 0; i <= 2 * count; i++) {
        carry += (unsigned __int128)mpz_getlimbn(product, 2 * (mp_size_t)i + 1) << 64 |
                 mpz_getlimbn(product, 2 * (mp_size_t)i);
        digits[i & (count - 1)] += (int64_t)(carry % modulus->b) * (i & count ? -1 : 1);
        carry /= modulus->b;
    }
    qn_value_from_digits(modulus, x, digits);
}
