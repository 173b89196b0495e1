#include "residue/ring.h"

struct QnRing {
    QnTransform *transform;
    QnShape shape;
    uint32_t exponent;
    QnBuffer *away; /* The register whose value is in the transform's buffer instead; or NULL. */
    unsigned n_registers;
    QnBuffer *registers[];
};

uint64_t qn_ring_bytes(const QnShape *shape, unsigned n_registers)
{
    return qn_transform_bytes(shape) + n_registers * qn_transform_register_bytes(shape);
}

QnRing *qn_ring_new(QnQueue *queue, const QnShape *shape, uint32_t p, unsigned n_registers,
                    GError **error)
{
    g_autoptr(QnRing) ring = g_malloc0(sizeof(QnRing) + n_registers * sizeof(QnBuffer *));
    ring->shape = *shape;
    ring->n_registers = n_registers;
    ring->exponent = qn_digits_exponent(qn_shape_words(shape), p);
    g_assert(ring->exponent != 0);
    ring->transform = qn_transform_new(queue, shape, ring->exponent, error);
    if (!ring->transform)
        return NULL;
    for (unsigned reg = 0; reg < n_registers; reg++) {
        ring->registers[reg] = qn_buffer_new(queue, qn_transform_register_bytes(shape), error);
        if (!ring->registers[reg])
            return NULL;
    }
    return g_steal_pointer(&ring);
}

void qn_ring_free(QnRing *ring)
{
    if (!ring)
        return;
    for (unsigned reg = 0; reg < ring->n_registers; reg++)
        qn_buffer_free(ring->registers[reg]);
    qn_transform_free(ring->transform);
    g_free(ring);
}

const QnShape *qn_ring_shape(const QnRing *ring)
{
    return &ring->shape;
}

uint32_t qn_ring_exponent(const QnRing *ring)
{
    return ring->exponent;
}

static QnBuffer *buffer_of(const QnRing *ring, unsigned reg)
{
    g_assert(reg < ring->n_registers);
    return ring->registers[reg];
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

gboolean qn_ring_square_less(QnRing *ring, unsigned reg, uint32_t less, uint64_t times,
                             GError **error)
{
    for (uint64_t i = 0; i < times; i++) {
        if (!enter(ring, buffer_of(ring, reg), error) ||
            !qn_transform_square(ring->transform, less, error))
            return FALSE;
    }
    return TRUE;
}

gboolean qn_ring_square(QnRing *ring, unsigned reg, uint64_t times, GError **error)
{
    return qn_ring_square_less(ring, reg, 0, times, error);
}

static gboolean keep_factor(QnRing *ring, unsigned reg, GError **error)
{
    return settle(ring, error) &&
           qn_transform_enter(ring->transform, buffer_of(ring, reg), error) &&
           qn_transform_keep(ring->transform, error);
}

static gboolean multiply_by_factor(QnRing *ring, unsigned reg, GError **error)
{
    return enter(ring, buffer_of(ring, reg), error) &&
           qn_transform_multiply(ring->transform, error);
}

gboolean qn_ring_multiply(QnRing *ring, unsigned reg, unsigned by, GError **error)
{
    return keep_factor(ring, by, error) && multiply_by_factor(ring, reg, error);
}

/* The base is transformed once, and stays in the buffer for factors. */
gboolean qn_ring_raise(QnRing *ring, unsigned reg, uint64_t exponent, GError **error)
{
    if (exponent == 0) {
        g_auto(QnInt) one;
        mpz_init_set_ui(one, 1);
        return qn_ring_write(ring, reg, one, error);
    }
    if (!keep_factor(ring, reg, error))
        return FALSE;
    for (unsigned bit = g_bit_storage(exponent) - 1; bit-- > 0;) {
        if (!qn_ring_square(ring, reg, 1, error) ||
            (exponent >> bit & 1 && !multiply_by_factor(ring, reg, error)))
            return FALSE;
    }
    return TRUE;
}

gboolean qn_ring_health(QnRing *ring, QnHealth *health, GError **error)
{
    return settle(ring, error) && qn_transform_health(ring->transform, health, error);
}

gboolean qn_ring_damage(QnRing *ring, unsigned reg, GError **error)
{
    const size_t offset = sizeof(int32_t) * (qn_shape_words(&ring->shape) / 3);
    int32_t word = 0;
    if (!settle(ring, error) ||
        !qn_buffer_read(buffer_of(ring, reg), offset, &word, sizeof word, error))
        return FALSE;
    word ^= 4;
    return qn_buffer_write(buffer_of(ring, reg), offset, &word, sizeof word, error);
}
