#include "residue/digits.h"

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

void qn_digits_to_int(mpz_t value, const void *words, size_t word_bytes, uint32_t n_words,
                      uint32_t p)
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
        carry += word_bytes == sizeof(int32_t) ? ((const int32_t *)words)[j]
                                               : ((const int64_t *)words)[j];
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
        mpz_sub(value, value, QN_MPZ_U64(-carry));
    else
        mpz_add(value, value, QN_MPZ_U64(carry));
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
