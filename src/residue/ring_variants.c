/* ring_variants.c: rings for the harness of variants, and for tests of the device. */
#include "base/error.h"
#include "device/abilities.h"
#include "residue/footprint.h"
#include "residue/planner.h"
#include "residue/programs.h"
#include "residue/ring.h"

typedef struct {
    QnModulus modulus;
    unsigned n_registers;
    uint32_t answer_places; /* The places of the ring that `answer` is for, or 0. */
    mpz_t answer;           /* Kept, since GMP takes seconds over it at large sizes. */
} Problem;

static gboolean has_local_memory(QnStream *stream, const QnShape *shape, GError **error)
{
    const QnDeviceInfo *device = qn_device_info(qn_stream_device(stream));
    uint64_t bytes = device->local_bytes;
    if (!qn_shape_fits(shape, UINT32_MAX, bytes) && !qn_proven_local_bytes(stream, &bytes, error))
        return FALSE;
    return qn_shape_fits(shape, UINT32_MAX, bytes) ||
           qn_fail(error, QN_ERROR_NO_DEVICE, "transform %s needs more local memory than %s has",
                   qn_shape_name(shape).text, device->name);
}

static void *open_ring(void *data, QnStream *stream, const char *variant, GError **error)
{
    const Problem *problem = data;
    QnShape shape;
    if (!qn_shape_parse(variant, &shape, error) || !has_local_memory(stream, &shape, error) ||
        !qn_passes_prepare(qn_stream_device(stream), &shape, error))
        return NULL;
    g_autoptr(QnRing) ring =
        qn_ring_new(stream, &shape, &problem->modulus, problem->n_registers, error);
    return ring && qn_ring_self_test(ring, error) ? g_steal_pointer(&ring) : NULL;
}

/* ((x^2 - 2)^2 - 2) y for full-size x and y takes every kernel, with carries of usual size. */
static gboolean verify_ring(void *data, void *ring, GError **error)
{
    Problem *problem = data;
    const QnModulus *modulus = &qn_ring_layout(ring)->modulus;
    const uint32_t places = qn_modulus_places(modulus);
    g_auto(QnInt) x;
    g_auto(QnInt) y;
    mpz_inits(x, y, NULL);
    qn_value_sample(modulus, x, places, 3);
    qn_value_sample(modulus, y, places, 4);
    if (problem->answer_places != places) {
        mpz_set(problem->answer, x);
        for (int i = 0; i < 3; i++)
            qn_value_multiply(modulus, problem->answer, i < 2 ? problem->answer : y, i < 2 ? 2 : 0);
        problem->answer_places = places;
    }
    if (!qn_ring_write(ring, 0, x, error) || !qn_ring_write(ring, 1, y, error) ||
        !qn_ring_square_less(ring, 0, 2, 2, error) || !qn_ring_multiply(ring, 0, 1, error) ||
        !qn_ring_read(ring, 0, x, error))
        return FALSE;
    if (mpz_cmp(x, problem->answer) != 0)
        return qn_fail(error, QN_ERROR_CHECK, "transform %s disagrees with GMP",
                       qn_shape_name(qn_ring_shape(ring)).text);
    return TRUE;
}

static gboolean run_ring(void *ring, uint64_t units, GError **error)
{
    return qn_ring_square(ring, 0, units, error);
}

static void close_ring(void *ring)
{
    qn_ring_free(ring);
}

static void free_problem(void *data)
{
    Problem *problem = data;
    mpz_clear(problem->answer);
    g_free(problem);
}

static unsigned launches_of(const char *variant)
{
    QnShape shape;
    if (!qn_shape_parse(variant, &shape, NULL) || shape.fused)
        return 0;
    return (shape.chained ? 2 : 3) + (shape.middle > 1 ? 2 : 0);
}

/* Whether two more passes or longer lines cost less depends on the card's memory. */
static int kind_of(const char *variant)
{
    QnShape shape;
    if (!qn_shape_parse(variant, &shape, NULL))
        return 0;
    const gboolean has_four_passes = qn_field_is_fitted(shape.field) && shape.middle > 1;
    return (has_four_passes ? 4 : 0) + (shape.field != QN_FIELD_FP64 ? 2 : 0) +
           (shape.fused ? 1 : 0);
}

static const QnFamily FAMILY = {open_ring,    verify_ring, run_ring,   close_ring,
                                free_problem, kind_of,     launches_of};

QnVariants qn_ring_variants(const GArray *shapes, const QnModulus *modulus, unsigned n_registers)
{
    g_assert(n_registers >= 2);
    Problem *problem = g_new0(Problem, 1);
    problem->modulus = *modulus;
    problem->n_registers = n_registers;
    mpz_init(problem->answer);
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    GArray *tiers = g_array_new(FALSE, FALSE, sizeof(QnTier));
    for (guint i = 0; i < shapes->len; i++) {
        const QnShape *shape = &g_array_index(shapes, QnShape, i);
        g_ptr_array_add(names, g_strdup(qn_shape_name(shape).text));
        g_array_append_val(tiers, shape->tier);
    }
    return (QnVariants){&FAMILY, problem, names, qn_passes_fingerprint(modulus), tiers};
}

gboolean qn_plain_shape(const QnDeviceInfo *device, const QnModulus *modulus, gboolean integer,
                        QnShape *shape, GError **error)
{
    const QnShapeRequest request = {.modulus = *modulus, .integer = integer, .portable = TRUE};
    g_autoptr(GArray) shapes = qn_shapes_plan(device, &request, error);
    for (guint i = 0; shapes && i < shapes->len; i++) {
        const QnShape *listed = &g_array_index(shapes, QnShape, i);
        if (i == 0 || (listed->field == QN_FIELD_FP64 && shape->field != QN_FIELD_FP64))
            *shape = *listed;
    }
    return shapes != NULL;
}

gboolean qn_ring_try(QnStream *stream, const QnModulus *modulus,
                     gboolean (*test)(QnRing *ring, GError **error), GError **error)
{
    QnShape shape;
    if (!qn_plain_shape(qn_device_info(qn_stream_device(stream)), modulus, FALSE, &shape, error))
        return FALSE;
    g_autoptr(QnRing) ring = qn_ring_new(stream, &shape, modulus, 2, error);
    return ring && qn_ring_add_slots(ring, 2, error) && test(ring, error);
}
