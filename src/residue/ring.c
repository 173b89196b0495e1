#include "residue/ring.h"

struct QnRing {
    QnStream *stream;
    QnTransform *transform;
    QnShape shape;
    QnLayout layout;
    QnBuffer *away;   /* The register whose value is in the transform's buffer instead; or NULL. */
    QnBuffer *factor; /* The ring's own slot, for the factor of a product. */
    GPtrArray *registers, *slots;
};

uint64_t qn_ring_bytes(const QnShape *shape, unsigned n_registers)
{
    return qn_transform_bytes(shape) + qn_transform_kept_bytes(shape) +
           n_registers * qn_transform_register_bytes(shape);
}

static gboolean add_buffers(QnStream *stream, GPtrArray *buffers, unsigned count, size_t bytes,
                            GError **error)
{
    for (unsigned i = 0; i < count; i++) {
        QnBuffer *buffer = qn_buffer_new(stream, bytes, error);
        if (!buffer)
            return FALSE;
        g_ptr_array_add(buffers, buffer);
    }
    return TRUE;
}

QnRing *qn_ring_new(QnStream *stream, const QnShape *shape, const QnModulus *modulus,
                    unsigned n_registers, GError **error)
{
    g_autoptr(QnRing) ring = g_new0(QnRing, 1);
    ring->stream = stream;
    ring->shape = *shape;
    ring->slots = g_ptr_array_new_with_free_func((GDestroyNotify)qn_buffer_free);
    ring->registers = g_ptr_array_new_with_free_func((GDestroyNotify)qn_buffer_free);
    const gboolean fits = qn_layout_fit(modulus, shape, &ring->layout);
    g_assert(fits);
    ring->transform = qn_transform_new(stream, shape, &ring->layout, error);
    ring->factor =
        ring->transform ? qn_buffer_new(stream, qn_transform_kept_bytes(shape), error) : NULL;
    if (!ring->factor || !add_buffers(stream, ring->registers, n_registers,
                                      qn_transform_register_bytes(shape), error))
        return NULL;
    return g_steal_pointer(&ring);
}

void qn_ring_free(QnRing *ring)
{
    if (!ring)
        return;
    g_ptr_array_unref(ring->registers);
    g_ptr_array_unref(ring->slots);
    qn_buffer_free(ring->factor);
    qn_transform_free(ring->transform);
    g_free(ring);
}

const QnShape *qn_ring_shape(const QnRing *ring)
{
    return &ring->shape;
}

const QnLayout *qn_ring_layout(const QnRing *ring)
{
    return &ring->layout;
}

static QnBuffer *buffer_of(const QnRing *ring, unsigned reg)
{
    g_assert(reg < ring->registers->len);
    return ring->registers->pdata[reg];
}

/* Brings the last product home to its register, which frees the transform's buffer. */
static gboolean settle(QnRing *ring, GError **error)
{
    QnBuffer *reg = g_steal_pointer(&ring->away);
    return !reg || qn_transform_leave(ring->transform, reg, error);
}

/* Starts the forward transform of a register. */
static gboolean enter(QnRing *ring, QnBuffer *reg, GError **error)
{
    if (ring->away == reg)
        return qn_transform_recycle(ring->transform, reg, error);
    if (!settle(ring, error) || !qn_transform_enter(ring->transform, reg, error))
        return FALSE;
    ring->away = reg;
    return TRUE;
}

gboolean qn_ring_write(QnRing *ring, unsigned reg, const mpz_t value, GError **error)
{
    return settle(ring, error) &&
           qn_transform_write(ring->transform, buffer_of(ring, reg), value, error);
}

gboolean qn_ring_read(QnRing *ring, unsigned reg, mpz_t value, GError **error)
{
    return settle(ring, error) &&
           qn_transform_read(ring->transform, buffer_of(ring, reg), value, error);
}

gboolean qn_ring_copy(QnRing *ring, unsigned to, unsigned from, GError **error)
{
    return settle(ring, error) &&
           (to == from || qn_buffer_copy(buffer_of(ring, to), buffer_of(ring, from), error));
}

/* `count` bits from below `end`, the highest first, as the bits 0, 1, ... */
static uint32_t next_bits(mpz_srcptr bits, int64_t end, uint32_t count)
{
    uint32_t taken = 0;
    for (uint32_t i = 0; bits && i < count && end - i > 0; i++)
        taken |= (uint32_t)mpz_tstbit(bits, end - 1 - i) << i;
    return taken;
}

static gboolean square_many(QnRing *ring, QnBuffer *reg, uint32_t less, mpz_srcptr bits,
                            int64_t end, uint64_t count, GError **error)
{
    QnTransform *transform = ring->transform;
    for (uint64_t done = 0; done < count;) {
        const uint32_t most =
            ring->away == reg ? qn_transform_most_laps(transform, less, bits != NULL) : 0;
        const uint32_t laps = (uint32_t)CLAMP(most, 1, count - done);
        const uint32_t scaled = next_bits(bits, end - (int64_t)done, laps);
        if (most ? !qn_transform_square_on(transform, laps, scaled, error)
                 : !enter(ring, reg, error) ||
                       !qn_transform_square(transform, (QnTweak){scaled != 0, less}, error))
            return FALSE;
        done += laps;
    }
    return TRUE;
}

gboolean qn_ring_square_less(QnRing *ring, unsigned reg, uint32_t less, uint64_t times,
                             GError **error)
{
    return square_many(ring, buffer_of(ring, reg), less, NULL, 0, times, error);
}

gboolean qn_ring_square(QnRing *ring, unsigned reg, uint64_t times, GError **error)
{
    return qn_ring_square_less(ring, reg, 0, times, error);
}

gboolean qn_ring_square_by_bits(QnRing *ring, unsigned reg, mpz_srcptr bits, int64_t end,
                                uint64_t count, GError **error)
{
    return square_many(ring, buffer_of(ring, reg), 0, bits, end, count, error);
}

static gboolean keep_in(QnRing *ring, QnBuffer *kept, unsigned reg, GError **error)
{
    return settle(ring, error) &&
           qn_transform_enter(ring->transform, buffer_of(ring, reg), error) &&
           qn_transform_keep(ring->transform, kept, error);
}

static gboolean multiply_by(QnRing *ring, unsigned reg, const QnBuffer *kept, const QnBuffer *less,
                            GError **error)
{
    return enter(ring, buffer_of(ring, reg), error) &&
           qn_transform_multiply(ring->transform, kept, less, error);
}

gboolean qn_ring_multiply(QnRing *ring, unsigned reg, unsigned by, GError **error)
{
    return keep_in(ring, ring->factor, by, error) &&
           multiply_by(ring, reg, ring->factor, NULL, error);
}

/* The base is transformed once, and stays in the slot for factors. */
gboolean qn_ring_raise_far(QnRing *ring, unsigned reg, const mpz_t exponent, GError **error)
{
    if (mpz_sgn(exponent) == 0)
        return qn_ring_write(ring, reg, QN_MPZ_U64(1), error);
    if (!keep_in(ring, ring->factor, reg, error))
        return FALSE;
    for (size_t bit = mpz_sizeinbase(exponent, 2) - 1; bit-- > 0;) {
        if (!qn_ring_square(ring, reg, 1, error) ||
            (mpz_tstbit(exponent, bit) && !multiply_by(ring, reg, ring->factor, NULL, error)))
            return FALSE;
    }
    return TRUE;
}

gboolean qn_ring_raise(QnRing *ring, unsigned reg, uint64_t exponent, GError **error)
{
    return qn_ring_raise_far(ring, reg, QN_MPZ_U64(exponent), error);
}

/* Slots */

uint64_t qn_ring_slot_bytes(const QnShape *shape)
{
    return qn_buffer_whole_bytes(qn_transform_kept_bytes(shape));
}

gboolean qn_ring_add_slots(QnRing *ring, unsigned count, GError **error)
{
    return add_buffers(ring->stream, ring->slots, count, qn_ring_slot_bytes(&ring->shape), error);
}

static QnBuffer *slot_at(const QnRing *ring, unsigned slot)
{
    g_assert(slot < ring->slots->len);
    return ring->slots->pdata[slot];
}

gboolean qn_ring_keep(QnRing *ring, unsigned slot, unsigned reg, GError **error)
{
    return keep_in(ring, slot_at(ring, slot), reg, error);
}

gboolean qn_ring_keep_product(QnRing *ring, unsigned slot, unsigned first, unsigned second,
                              unsigned scratch, GError **error)
{
    return settle(ring, error) &&
           qn_transform_product(ring->transform, slot_at(ring, first), slot_at(ring, second),
                                error) &&
           qn_transform_recycle(ring->transform, buffer_of(ring, scratch), error) &&
           qn_transform_keep(ring->transform, slot_at(ring, slot), error);
}

gboolean qn_ring_multiply_kept(QnRing *ring, unsigned reg, unsigned slot, GError **error)
{
    return multiply_by(ring, reg, slot_at(ring, slot), NULL, error);
}

gboolean qn_ring_multiply_difference(QnRing *ring, unsigned reg, unsigned slot, unsigned less_slot,
                                     GError **error)
{
    return multiply_by(ring, reg, slot_at(ring, slot), slot_at(ring, less_slot), error);
}

/* Trouble */

gboolean qn_ring_health(QnRing *ring, QnHealth *health, GError **error)
{
    return settle(ring, error) && qn_transform_health(ring->transform, health, error);
}

gboolean qn_ring_damage(QnRing *ring, unsigned reg, GError **error)
{
    return settle(ring, error) && qn_transform_alter(ring->transform, buffer_of(ring, reg), error);
}

/* Flips bit 51 of a 64-bit word: in a slot of doubles, the highest bit of a mantissa. The lowest
 * bits would do no harm. */
static gboolean flip(QnRing *ring, QnBuffer *buffer, GError **error)
{
    const size_t offset = sizeof(uint64_t) * (qn_shape_words(&ring->shape) / 7);
    return settle(ring, error) && qn_buffer_flip_bit(buffer, offset + 4, 51 - 32, error);
}

gboolean qn_ring_flip_register(QnRing *ring, unsigned reg, GError **error)
{
    return flip(ring, buffer_of(ring, reg), error);
}

gboolean qn_ring_flip_slot(QnRing *ring, unsigned slot, GError **error)
{
    return flip(ring, slot_at(ring, slot), error);
}
