#include "workloads/mersenne/pm1/product.h"

#include "base/error.h"

enum {
    BASE,
    PRODUCT,
    SCRATCH,
};

/* A walk from x^(n^2) to x^((n+s)^2) multiplies by the RATIO, and that by the GROWTH, x^(2s^2). */
enum {
    GIANT,
    RATIO,
    GROWTH,
    AUDIT,
    BABIES,
};
G_STATIC_ASSERT((int)BABIES == (int)QN_PRODUCT_OWN_SLOTS);

struct QnPairProduct {
    QnRing *ring;
    const QnPairing *pairing;
    uint32_t batch;
    uint32_t *blocks_done; /* It never rises from one baby to the next. */
    uint32_t first, count; /* The babies that are held. */
    uint32_t block, at;    /* The next block and held baby to be looked at. */
    uint32_t giant_block;
    mpz_t audited; /* The power of x that the audit should be. */
};

/* A wrong start would pass every later check. */
static gboolean write_surely(QnRing *ring, unsigned reg, const mpz_t value, GError **error)
{
    g_auto(QnInt) echo;
    mpz_init(echo);
    return qn_ring_write(ring, reg, value, error) && qn_ring_read(ring, reg, echo, error) &&
           (mpz_cmp(echo, value) == 0 ||
            qn_fail(error, QN_ERROR_CHECK, "a residue changed on its way to the device"));
}

QnPairProduct *qn_product_new(QnRing *ring, const QnPairing *pairing, uint32_t batch,
                              uint32_t *blocks_done, const mpz_t x, const mpz_t product,
                              GError **error)
{
    if (!write_surely(ring, BASE, x, error) || !write_surely(ring, PRODUCT, product, error) ||
        !qn_ring_keep(ring, AUDIT, BASE, error))
        return NULL;
    QnPairProduct *self = g_new(QnPairProduct, 1);
    *self =
        (QnPairProduct){.ring = ring, .pairing = pairing, .batch = batch, .block = pairing->blocks};
    self->blocks_done = blocks_done;
    mpz_init_set_ui(self->audited, 1);
    return self;
}

void qn_product_free(QnPairProduct *self)
{
    if (self)
        mpz_clear(self->audited);
    g_free(self);
}

static gboolean keep_power(QnRing *ring, unsigned slot, uint64_t exponent, GError **error)
{
    return qn_ring_copy(ring, SCRATCH, BASE, error) &&
           qn_ring_raise(ring, SCRATCH, exponent, error) &&
           qn_ring_keep(ring, slot, SCRATCH, error);
}

static gboolean start_walk(QnRing *ring, unsigned slot, uint64_t n, uint64_t stride, GError **error)
{
    return keep_power(ring, slot, n * n, error) &&
           keep_power(ring, RATIO, (2 * n + stride) * stride, error) &&
           keep_power(ring, GROWTH, 2 * stride * stride, error);
}

static gboolean walk(QnRing *ring, unsigned to, unsigned from, GError **error)
{
    return qn_ring_keep_product(ring, to, from, RATIO, SCRATCH, error) &&
           qn_ring_keep_product(ring, RATIO, RATIO, GROWTH, SCRATCH, error);
}

static uint64_t giant_number(const QnPairProduct *self)
{
    return (uint64_t)(self->pairing->first_block + self->giant_block) * self->pairing->span;
}

/* An error stays in a walk, so auditing the last giant covers all earlier giants. */
static gboolean audit_batch(QnPairProduct *self, GError **error)
{
    for (uint32_t i = 0; self->count > 0 && i <= self->count; i++) {
        const gboolean is_baby = i < self->count;
        const uint64_t n = is_baby ? self->pairing->babies[self->first + i] : giant_number(self);
        mpz_add(self->audited, self->audited, QN_MPZ_U64(n * n));
        if (!qn_ring_keep_product(self->ring, AUDIT, AUDIT, is_baby ? BABIES + i : GIANT, SCRATCH,
                                  error))
            return FALSE;
    }
    return TRUE;
}

static gboolean make_babies(const QnPairProduct *self, GError **error)
{
    const uint32_t *babies = self->pairing->babies + self->first;
    if (!start_walk(self->ring, BABIES, babies[0], QN_BABY_STRIDE, error))
        return FALSE;
    unsigned from = BABIES;
    for (uint32_t made = 1, j = babies[0] + QN_BABY_STRIDE; made < self->count;
         j += QN_BABY_STRIDE) {
        const unsigned to = j == babies[made] ? BABIES + made++ : GIANT;
        if (!walk(self->ring, to, from, error))
            return FALSE;
        from = to;
    }
    return TRUE;
}

static gboolean start_batch(QnPairProduct *self, GError **error)
{
    const QnPairing *pairing = self->pairing;
    if (!audit_batch(self, error))
        return FALSE;
    while (self->blocks_done[self->first] == pairing->blocks)
        self->first++;
    self->count = MIN(self->batch, pairing->n_babies - self->first);
    self->block = self->giant_block = self->blocks_done[self->first + self->count - 1];
    return make_babies(self, error) &&
           start_walk(self->ring, GIANT, giant_number(self), pairing->span, error);
}

static gboolean multiply_pair(QnPairProduct *self, GError **error)
{
    for (; self->giant_block < self->block; self->giant_block++) {
        if (!walk(self->ring, GIANT, GIANT, error))
            return FALSE;
    }
    return qn_ring_multiply_difference(self->ring, PRODUCT, GIANT, BABIES + self->at, error);
}

gboolean qn_product_advance(QnPairProduct *self, uint64_t pairs, GError **error)
{
    while (pairs > 0) {
        if (self->block == self->pairing->blocks && !start_batch(self, error))
            return FALSE;
        const uint32_t baby = self->first + self->at;
        const gboolean is_due = self->blocks_done[baby] == self->block;
        const gboolean is_pair = is_due && qn_pairing_has(self->pairing, self->block, baby);
        if (is_pair && !multiply_pair(self, error))
            return FALSE;
        pairs -= is_pair ? 1 : 0;
        self->blocks_done[baby] += is_due ? 1 : 0;
        self->at = (self->at + 1) % self->count;
        if (self->at == 0)
            self->block++;
    }
    return TRUE;
}

static gboolean audit_holds(QnPairProduct *self, gboolean *holds, GError **error)
{
    QnRing *ring = self->ring;
    g_auto(QnInt) want;
    g_auto(QnInt) got;
    mpz_inits(want, got, NULL);
    if (!audit_batch(self, error) || !qn_ring_copy(ring, SCRATCH, BASE, error) ||
        !qn_ring_multiply_kept(ring, SCRATCH, AUDIT, error) ||
        !qn_ring_read(ring, SCRATCH, got, error))
        return FALSE;
    mpz_add_ui(want, self->audited, 1);
    if (!qn_ring_copy(ring, SCRATCH, BASE, error) ||
        !qn_ring_raise_far(ring, SCRATCH, want, error) || !qn_ring_read(ring, SCRATCH, want, error))
        return FALSE;
    *holds = mpz_cmp(got, want) == 0 && mpz_sgn(got) != 0;
    return TRUE;
}

gboolean qn_product_read(QnPairProduct *self, mpz_t value, gboolean *sound, GError **error)
{
    g_auto(QnInt) again;
    mpz_init(again);
    if (!audit_holds(self, sound, error) || !qn_ring_read(self->ring, PRODUCT, value, error) ||
        !qn_ring_read(self->ring, PRODUCT, again, error))
        return FALSE;
    *sound = *sound && mpz_cmp(value, again) == 0;
    return TRUE;
}

gboolean qn_product_damage(QnPairProduct *self, uint64_t choice, GError **error)
{
    QnRing *ring = self->ring;
    if (choice % 3 == 0)
        return qn_ring_flip_register(ring, PRODUCT, error);
    if (choice % 3 == 1)
        return qn_ring_flip_slot(ring, BABIES + (unsigned)(choice / 3 % self->count), error);
    /* A wrong number that is transformed soundly. */
    return qn_ring_keep_product(ring, GIANT, GIANT, RATIO, SCRATCH, error);
}
