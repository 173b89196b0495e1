#include "residue/gerbicz.h"

#include <math.h>

#include "base/error.h"
#include "base/sealed.h"

enum {
    X,
    PRODUCT,
    POWER,
};

/* What one update of the product costs, in squarings. */
static const double UPDATE_COST = 2.3;

struct QnGerbicz {
    QnRing *ring;
    mpz_t checked;
    uint64_t unchecked; /* Squarings since the last check. */
    uint64_t block;
    mpz_srcptr bits; /* Or NULL. */
    int64_t end;     /* How many of the bits were left at the last check. */
    QnBlocks shape;  /* These three are the witness of `checked`. */
    mpz_t start, product;
};

QnGerbicz *qn_gerbicz_new(QnRing *ring, const mpz_t start, GError **error)
{
    g_autoptr(QnGerbicz) chain = g_new0(QnGerbicz, 1);
    chain->ring = ring;
    mpz_init_set(chain->checked, start);
    mpz_inits(chain->start, chain->product, NULL);
    return qn_ring_write(ring, X, start, error) ? g_steal_pointer(&chain) : NULL;
}

void qn_gerbicz_free(QnGerbicz *chain)
{
    if (!chain)
        return;
    mpz_clears(chain->checked, chain->start, chain->product, NULL);
    g_free(chain);
}

void qn_gerbicz_follow(QnGerbicz *chain, mpz_srcptr bits, uint64_t end)
{
    chain->bits = bits;
    chain->end = (int64_t)end;
}

uint64_t qn_gerbicz_best_block(double squarings, double longest)
{
    return (uint64_t)fmax(1, fmin(sqrt(UPDATE_COST * squarings), fmin(squarings / 2, longest)));
}

gboolean qn_gerbicz_square(QnGerbicz *chain, uint64_t times, uint64_t block, GError **error)
{
    QnRing *ring = chain->ring;
    if (chain->unchecked == 0)
        chain->block = block;
    while (times > 0) {
        const uint64_t into_block = chain->unchecked % chain->block;
        const uint64_t count = MIN(times, chain->block - into_block);
        if (into_block == 0 &&
            !(chain->unchecked ? qn_ring_multiply : qn_ring_copy)(ring, PRODUCT, X, error))
            return FALSE;
        if (!qn_ring_square_by_bits(ring, X, chain->bits, chain->end - (int64_t)chain->unchecked,
                                    count, error))
            return FALSE;
        chain->unchecked += count;
        times -= count;
    }
    return TRUE;
}

/* A check needs two blocks. With one, both sides would be the same computation on the same data,
 * and an error that repeats, such as round-off, would pass. */
uint64_t qn_gerbicz_slack(const QnGerbicz *chain)
{
    if (chain->unchecked == 0)
        return 0;
    const uint64_t blocks = MAX(2, (chain->unchecked + chain->block - 1) / chain->block);
    return blocks * chain->block - chain->unchecked;
}

/* The `count` bits from below `end`, as a number. There are zeros below bit 0. */
static void bits_below(mpz_t number, mpz_srcptr bits, int64_t end, int64_t count)
{
    const int64_t first = MAX(end - count, 0);
    const int64_t limbs = MIN((end + 63) / 64, (int64_t)mpz_size(bits)) - first / 64;
    mpz_set_ui(number, 0);
    if (limbs <= 0)
        return;
    mpz_t part;
    mpz_fdiv_q_2exp(number, mpz_roinit_n(part, mpz_limbs_read(bits) + first / 64, limbs),
                    first % 64);
    mpz_fdiv_r_2exp(number, number, end - first);
    mpz_mul_2exp(number, number, first - (end - count));
}

static void sum_blocks(const QnGerbicz *chain, mpz_t sum)
{
    g_auto(QnInt) number;
    mpz_init(number);
    for (uint64_t i = 0; chain->bits && i + chain->block <= chain->unchecked; i += chain->block) {
        bits_below(number, chain->bits, chain->end - (int64_t)i, (int64_t)chain->block);
        mpz_add(sum, sum, number);
    }
}

/* From d to d^(2^L) a^s, with PRODUCT to spare. What s has beyond L bits is small. */
static gboolean raise_product(QnGerbicz *chain, GError **error)
{
    QnRing *ring = chain->ring;
    g_auto(QnInt) sum;
    g_auto(QnInt) head;
    mpz_inits(sum, head, NULL);
    sum_blocks(chain, sum);
    mpz_fdiv_q_2exp(head, sum, chain->block);
    const uint64_t power = qn_mpz_get_u64(head);
    mpz_set_ui(head, qn_ring_layout(ring)->modulus.base);
    if (power > 0 && (!qn_ring_write(ring, PRODUCT, head, error) ||
                      !qn_ring_raise(ring, PRODUCT, power, error) ||
                      !qn_ring_multiply(ring, POWER, PRODUCT, error)))
        return FALSE;
    return qn_ring_square_by_bits(ring, POWER, chain->bits ? sum : NULL, (int64_t)chain->block,
                                  chain->block, error);
}

/* At the end of a block: d x, and b d^(2^L) a^s. */
static gboolean find_sides(QnGerbicz *chain, const mpz_t start, mpz_t left, mpz_t right,
                           GError **error)
{
    QnRing *ring = chain->ring;
    return qn_ring_copy(ring, POWER, PRODUCT, error) && qn_ring_multiply(ring, PRODUCT, X, error) &&
           qn_ring_read(ring, PRODUCT, left, error) && raise_product(chain, error) &&
           qn_ring_write(ring, PRODUCT, start, error) &&
           qn_ring_multiply(ring, POWER, PRODUCT, error) && qn_ring_read(ring, POWER, right, error);
}

static gboolean sides_agree(QnGerbicz *chain, gboolean *agree, GError **error)
{
    g_auto(QnInt) left;
    g_auto(QnInt) right;
    mpz_inits(left, right, NULL);
    if (!find_sides(chain, chain->checked, left, right, error))
        return FALSE;
    *agree = mpz_cmp(left, right) == 0 && mpz_sgn(left) != 0;
    return TRUE;
}

/* The device goes on from the host's copy, so the next check covers the transfer. */
static gboolean read_through(QnRing *ring, unsigned reg, mpz_t value, GError **error)
{
    return qn_ring_read(ring, reg, value, error) && qn_ring_write(ring, reg, value, error);
}

gboolean qn_gerbicz_peek(QnGerbicz *chain, mpz_t value, GError **error)
{
    return read_through(chain->ring, X, value, error);
}

static uint32_t checksum(const mpz_t value)
{
    return qn_crc32(mpz_limbs_read(value), mpz_size(value) * sizeof(mp_limb_t));
}

gboolean qn_gerbicz_check(QnGerbicz *chain, QnHealth *health, GError **error)
{
    QnRing *ring = chain->ring;
    *health = (QnHealth){0};
    if (chain->unchecked == 0)
        return TRUE;
    g_auto(QnInt) candidate;
    mpz_init(candidate);
    if (!qn_ring_read(ring, X, candidate, error))
        return FALSE;
    const uint32_t sum = checksum(candidate); /* Covers the host's memory while the check runs. */
    const uint64_t slack = qn_gerbicz_slack(chain);
    gboolean agree = FALSE;
    if (!qn_ring_write(ring, X, candidate, error) || !qn_gerbicz_square(chain, slack, 0, error) ||
        !read_through(ring, PRODUCT, chain->product, error) || !sides_agree(chain, &agree, error) ||
        !qn_ring_health(ring, health, error))
        return FALSE;
    if (health->wait_failed)
        return qn_fail(error, QN_ERROR_CHECK, "a work-group waited in vain for its carries");
    /* A NaN turns both sides into the same garbage, but shows as the worst round-off. */
    if (!agree || health->roundoff >= 0.5 || checksum(candidate) != sum)
        return qn_fail(error, QN_ERROR_CHECK, "the Gerbicz check failed (round-off %.3f)",
                       health->roundoff);
    mpz_swap(chain->start, chain->checked);
    mpz_swap(chain->checked, candidate);
    chain->shape = (QnBlocks){chain->block, chain->unchecked / chain->block, slack};
    chain->end -= (int64_t)(chain->unchecked - slack);
    chain->unchecked = 0;
    return slack == 0 || qn_ring_write(ring, X, chain->checked, error);
}

QnWitness qn_gerbicz_witness(const QnGerbicz *chain)
{
    return (QnWitness){chain->shape, chain->start, chain->product};
}

gboolean qn_gerbicz_replay(QnGerbicz *chain, const mpz_t x, const QnWitness *witness, mpz_t left,
                           mpz_t right, GError **error)
{
    g_assert(chain->unchecked == 0);
    QnRing *ring = chain->ring;
    const QnBlocks shape = witness->shape;
    const uint64_t squarings = shape.blocks * shape.block;
    QnGerbicz then = {.ring = ring,
                      .unchecked = squarings,
                      .block = shape.block,
                      .bits = chain->bits,
                      .end = chain->end + (int64_t)(squarings - shape.slack)};
    mpz_set(chain->checked, x);
    return qn_ring_write(ring, X, chain->checked, error) &&
           qn_ring_square_by_bits(ring, X, chain->bits, chain->end, shape.slack, error) &&
           qn_ring_write(ring, PRODUCT, witness->product, error) &&
           find_sides(&then, witness->start, left, right, error) &&
           qn_ring_write(ring, X, chain->checked, error);
}

gboolean qn_gerbicz_recover(QnRing *ring, const mpz_t d, uint32_t block, mpz_t x, gboolean *agree,
                            GError **error)
{
    mpz_srcptr three = QN_MPZ_U64(3);
    qn_mersenne_number(x, block); /* x = 3 d^(2^L - 1) */
    if (!qn_ring_write(ring, X, d, error) || !qn_ring_raise_far(ring, X, x, error) ||
        !qn_ring_write(ring, POWER, three, error) || !qn_ring_multiply(ring, X, POWER, error) ||
        !qn_ring_read(ring, X, x, error) || !qn_ring_write(ring, PRODUCT, d, error))
        return FALSE;
    g_autoptr(QnGerbicz) chain = qn_gerbicz_new(ring, x, error);
    if (!chain)
        return FALSE;
    mpz_set(chain->checked, three);
    chain->block = block;
    return sides_agree(chain, agree, error);
}

mpz_srcptr qn_gerbicz_checked(const QnGerbicz *chain)
{
    return chain->checked;
}

gboolean qn_gerbicz_damage(QnGerbicz *chain, GError **error)
{
    return qn_ring_damage(chain->ring, X, error);
}
