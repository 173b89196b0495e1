#include "residue/transform.h"

#include <math.h>

#include "base/error.h"
#include "base/units.h"
#include "device/launch.h"
#include "residue/footprint.h"
#include "residue/primes.h"
#include "residue/programs.h"
#include "residue/tables.h"

/* The buffers, after the ones that hold the tables of tables.h. */
enum {
    DATA = QN_TABLES,
    MAIL,
    HEALTH,
    BUFFERS,
};

enum {
    TAGS = 0xFF, /* The mail starts out with tag 0xFF, which no pass uses. */
    MOST_LAPS = 32,
    LAUNCH_WORDS = 1 << 25, /* The words of all laps of a launch: 40 ms on a weak card. */
};

/* As in kernels/guard.cl. */
enum {
    HEALTH_WAIT,
    HEALTH_GUARD,
    HEALTH_ROUNDOFF = 128,
    ROUNDOFF_SLOTS = 8192,
};
static const uint64_t REAL_GUARD_FACTOR = 0x9E3779B1;
static const uint64_t INTEGER_GUARD_FACTOR = 0x9E3779B97F4A7C15;

struct QnTransform {
    QnStream *stream;
    QnShape shape;
    QnLayout layout;
    QnBuffer *weights;
    GBytes *figures;
    uint32_t words, height, tiles, row_groups, channels, pitch, plane;
    double whole_share; /* What a slot of the health would hold for all of the primes' product. */
    uint32_t tag;
    gboolean draws;
    uint32_t drawn, ended; /* The counts of kernels/fused.cl, once all launches have ended. */
    QnTweak tweak;         /* Applies to the product that is in the working buffer. */
    /* The host's copy of a number's words. Fresh pages would take longer than the transfer. */
    int64_t *landing;
    QnKernel *kernels[QN_PASSES];
    QnBuffer *buffers[BUFFERS];
};

static gboolean is_real(const QnShape *shape)
{
    return shape->field == QN_FIELD_FP64;
}

static size_t word_bytes(const QnShape *shape)
{
    return is_real(shape) ? sizeof(int32_t) : sizeof(int64_t);
}

static size_t words_bytes(const QnShape *shape)
{
    return word_bytes(shape) * qn_shape_words(shape);
}

/* The points of a kept transform, which has the rows that are their own mirrors twice. */
static uint32_t plane_points(const QnShape *shape)
{
    return qn_shape_row_groups(shape) * qn_tile_points(&shape->rows);
}

static size_t carries_bytes(const QnShape *shape)
{
    return qn_carry_bytes(shape->field) * qn_shape_tiles(shape) * qn_tile_length(&shape->columns);
}

static size_t buffer_bytes(const QnShape *shape, int buffer)
{
    switch (buffer) {
    case DATA:
        return qn_transform_kept_bytes(shape);
    case MAIL:
        return shape->chained ? carries_bytes(shape) : 0;
    case HEALTH:
        return sizeof(uint32_t) * (HEALTH_ROUNDOFF + ROUNDOFF_SLOTS);
    default:
        return qn_table_bytes(shape, (QnTable)buffer);
    }
}

size_t qn_transform_bytes(const QnShape *shape)
{
    size_t bytes = qn_weights_bytes(shape);
    for (int buffer = 0; buffer < BUFFERS; buffer++)
        bytes += buffer_bytes(shape, buffer);
    return bytes;
}

size_t qn_transform_register_bytes(const QnShape *shape)
{
    return words_bytes(shape) + carries_bytes(shape);
}

size_t qn_transform_kept_bytes(const QnShape *shape)
{
    return qn_point_bytes(shape->field) * plane_points(shape);
}

static gboolean set_up(QnTransform *t, GError **error)
{
    t->landing = g_try_malloc(words_bytes(&t->shape));
    if (!t->landing)
        return qn_fail(error, QN_ERROR_NO_FIT, "the host has no %s of memory to spare",
                       qn_format_size(words_bytes(&t->shape)).text);
    g_auto(QnWeights) weights = qn_weights_make(&t->shape, &t->layout);
    t->figures = g_bytes_ref(weights.figures);
    t->weights = qn_buffer_new_from(t->stream, weights.table, error);
    if (!t->weights)
        return FALSE;
    for (int buffer = 0; buffer < BUFFERS; buffer++) {
        if (buffer_bytes(&t->shape, buffer) == 0)
            continue;
        g_autoptr(GBytes) table =
            buffer < QN_TABLES ? qn_table_make(&t->shape, &t->layout, (QnTable)buffer) : NULL;
        t->buffers[buffer] = table
                                 ? qn_buffer_new_from(t->stream, table, error)
                                 : qn_buffer_new(t->stream, buffer_bytes(&t->shape, buffer), error);
        if (!t->buffers[buffer])
            return FALSE;
    }
    return qn_buffer_fill(t->buffers[HEALTH], 0, error);
}

QnTransform *qn_transform_new(QnStream *stream, const QnShape *shape, const QnLayout *layout,
                              GError **error)
{
    QnTransform *t = g_new(QnTransform, 1);
    *t = (QnTransform){
        .stream = stream,
        .shape = *shape,
        .layout = *layout,
        .plane = plane_points(shape),
        .words = qn_shape_words(shape),
        .height = qn_tile_length(&shape->columns),
        .tiles = qn_shape_tiles(shape),
        .row_groups = qn_shape_row_groups(shape),
        .channels = qn_field_channels(shape->field),
        .pitch = qn_shape_pitch(shape),
        .draws = qn_shape_draws_turns(qn_device_info(qn_stream_device(stream)), shape),
        .whole_share = qn_field_is_fitted(shape->field)
                           ? (double)qn_fitted_prime(shape, qn_field_primes(shape->field) - 1).prime
                           : ldexp(1, 32),
    };
    if (!set_up(t, error))
        g_clear_pointer(&t, qn_transform_free);
    return t;
}

void qn_transform_free(QnTransform *t)
{
    if (!t)
        return;
    qn_buffers_free(t->buffers, BUFFERS);
    qn_buffer_free(t->weights);
    g_bytes_unref(t->figures);
    qn_kernels_free(t->kernels, QN_PASSES);
    qn_landing_free(t->stream, t->landing);
    g_free(t);
}

static QnArg arg(const QnTransform *t, int buffer)
{
    return QN_BUFFER(t->buffers[buffer]);
}

static size_t plain_groups(uint32_t items)
{
    return (items + QN_PLAIN_ITEMS - 1) / QN_PLAIN_ITEMS;
}

static gboolean launch(QnTransform *t, QnPass pass, size_t groups, const QnArg *args, size_t n_args,
                       GError **error)
{
    if (!t->kernels[pass])
        t->kernels[pass] = qn_pass_build(qn_stream_device(t->stream), &t->shape, pass, error);
    return t->kernels[pass] &&
           qn_stream_launch(t->stream, t->kernels[pass], groups, args, n_args, error);
}

/* `more` is what the kernel takes after COLUMNS_ARGS. */
static gboolean run_columns(QnTransform *t, QnPass pass, size_t groups, const QnArg *more,
                            size_t n_more, GError **error)
{
    enum {
        COMMON = 8,
    };
    QnArg args[QN_KERNEL_MAX_ARGS] = {
        arg(t, DATA),
        QN_NUMBER(t->plane),
        QN_NUMBER(t->pitch),
        QN_NUMBER(t->tiles),
        arg(t, QN_TABLE_COLUMN_TWIDDLES),
        QN_BUFFER(t->weights),
        QN_CONSTANT(t->figures),
        QN_NUMBER(0),
    };
    memcpy(args + COMMON, more, n_more * sizeof *more);
    return launch(t, pass, groups, args, COMMON + n_more, error);
}

static gboolean run_middle(QnTransform *t, QnPass pass, GError **error)
{
    if (t->shape.middle == 1)
        return TRUE;
    const uint32_t width = qn_tile_length(&t->shape.rows);
    const QnArg args[] = {arg(t, DATA),
                          QN_NUMBER(t->plane),
                          arg(t, QN_TABLE_MIDDLE_TWISTS),
                          QN_NUMBER(t->pitch),
                          QN_NUMBER(width * t->shape.weave),
                          QN_NUMBER(width * t->height)};
    return launch(t, pass, t->channels * plain_groups(width * t->height), args, G_N_ELEMENTS(args),
                  error);
}

/* The pass takes as many kept transforms as are not NULL. */
static gboolean run_rows(QnTransform *t, QnPass pass, const QnBuffer *first, const QnBuffer *second,
                         GError **error)
{
    const QnArg args[] = {
        arg(t, DATA),
        QN_NUMBER(t->plane),
        arg(t, QN_TABLE_ROW_STARTS),
        arg(t, QN_TABLE_ROW_TWISTS),
        arg(t, QN_TABLE_ROW_TWIDDLES),
        QN_NUMBER(0),
        QN_BUFFER(first),
        QN_BUFFER(second),
    };
    return (pass == QN_PASS_ROWS_PRODUCT || run_middle(t, QN_PASS_MIDDLE_FORWARD, error)) &&
           launch(t, pass, (size_t)t->channels * t->row_groups, args,
                  G_N_ELEMENTS(args) - (second  ? 0
                                        : first ? 1
                                                : 2),
                  error) &&
           (pass == QN_PASS_ROWS_KEEP || run_middle(t, QN_PASS_MIDDLE_INVERSE, error));
}

static gboolean run_words(QnTransform *t, QnPass pass, const QnBuffer *reg, GError **error)
{
    const QnArg args[] = {QN_BUFFER(reg),
                          arg(t, DATA),
                          QN_NUMBER(t->layout.modulus.p),
                          QN_NUMBER(t->height),
                          QN_NUMBER(t->shape.columns.radix[0]),
                          QN_NUMBER(t->shape.columns.lanes),
                          QN_NUMBER(t->tiles),
                          arg(t, HEALTH)};
    return launch(t, pass, plain_groups(t->words / 2), args,
                  G_N_ELEMENTS(args) - (pass == QN_PASS_IMPORT ? 1 : 0), error);
}

gboolean qn_transform_enter(QnTransform *t, const QnBuffer *reg, GError **error)
{
    const QnArg more[] = {QN_BUFFER(reg), arg(t, HEALTH)};
    return run_columns(t, QN_PASS_COLUMNS_IN, t->tiles, more, G_N_ELEMENTS(more), error);
}

gboolean qn_transform_square(QnTransform *t, QnTweak tweak, GError **error)
{
    t->tweak = tweak;
    return run_rows(t, QN_PASS_ROWS_SQUARE, NULL, NULL, error);
}

gboolean qn_transform_keep(QnTransform *t, QnBuffer *kept, GError **error)
{
    return run_rows(t, QN_PASS_ROWS_KEEP, kept, NULL, error);
}

gboolean qn_transform_multiply(QnTransform *t, const QnBuffer *kept, const QnBuffer *other,
                               GError **error)
{
    t->tweak = (QnTweak){0};
    return run_rows(t, other ? QN_PASS_ROWS_DIFFERENCE : QN_PASS_ROWS_MULTIPLY, kept, other, error);
}

gboolean qn_transform_product(QnTransform *t, const QnBuffer *kept, const QnBuffer *other,
                              GError **error)
{
    t->tweak = (QnTweak){0};
    return run_rows(t, QN_PASS_ROWS_PRODUCT, kept, other, error);
}

static QnArg times(const QnTransform *t)
{
    return QN_NUMBER(t->tweak.scaled ? t->layout.modulus.base : 1);
}

static gboolean needs_tripled_build(const QnTransform *t)
{
    return t->tweak.scaled && t->layout.modulus.p;
}

gboolean qn_transform_leave(QnTransform *t, QnBuffer *reg, GError **error)
{
    const QnArg more[] = {QN_BUFFER(reg), arg(t, HEALTH), times(t), QN_NUMBER(t->tweak.less)};
    return run_columns(t, needs_tripled_build(t) ? QN_PASS_TRIPLED_OUT : QN_PASS_COLUMNS_OUT,
                       t->tiles, more, G_N_ELEMENTS(more), error);
}

gboolean qn_transform_recycle(QnTransform *t, QnBuffer *scratch, GError **error)
{
    if (!t->shape.chained)
        return qn_transform_leave(t, scratch, error) && qn_transform_enter(t, scratch, error);
    t->tag = (t->tag + 1) % TAGS;
    const QnArg more[] = {arg(t, MAIL), arg(t, HEALTH), QN_NUMBER(t->tag), times(t),
                          QN_NUMBER(t->tweak.less)};
    return run_columns(t,
                       needs_tripled_build(t) ? QN_PASS_TRIPLED_CHAINED : QN_PASS_COLUMNS_CHAINED,
                       t->tiles + 1, more, G_N_ELEMENTS(more), error);
}

uint32_t qn_transform_most_laps(const QnTransform *t, uint32_t less, gboolean scales)
{
    if (!t->shape.fused || less != t->tweak.less ||
        (t->layout.modulus.p && (scales || t->tweak.scaled)))
        return 0;
    return CLAMP(LAUNCH_WORDS / t->words, 1, MOST_LAPS);
}

gboolean qn_transform_square_on(QnTransform *t, uint32_t laps, uint32_t scaled, GError **error)
{
    const uint32_t turns = laps * (t->tiles + 1 + t->row_groups);
    const QnDeviceInfo *device = qn_device_info(qn_stream_device(t->stream));
    /* Groups that draw: one for each turn of a pass, and as many on each compute unit. */
    const uint32_t groups = t->draws ? (uint32_t)qn_round_up(MAX(t->tiles + 1, t->row_groups),
                                                             MAX(device->compute_units, 1))
                                     : turns;
    const QnArg more[] = {arg(t, MAIL),
                          arg(t, HEALTH),
                          QN_NUMBER(t->tag + 1),
                          QN_NUMBER(t->layout.modulus.base),
                          QN_NUMBER(t->tweak.less),
                          QN_NUMBER(scaled << 1 | t->tweak.scaled),
                          QN_NUMBER(t->drawn),
                          QN_NUMBER(t->ended),
                          QN_NUMBER(turns),
                          QN_NUMBER(t->row_groups),
                          arg(t, QN_TABLE_ROW_STARTS),
                          arg(t, QN_TABLE_ROW_TWISTS),
                          arg(t, QN_TABLE_ROW_TWIDDLES)};
    t->tag = (t->tag + laps) % TAGS;
    t->drawn += turns + groups;
    t->ended += turns;
    t->tweak.scaled = scaled >> (laps - 1) & 1;
    return run_columns(t, QN_PASS_LAPS, groups, more, G_N_ELEMENTS(more), error);
}

/* The device cuts a number into words itself for FP64, where they are many. */
gboolean qn_transform_write(QnTransform *t, QnBuffer *reg, const mpz_t value, GError **error)
{
    g_assert(mpz_sgn(value) >= 0 &&
             mpz_sizeinbase(value, 256) <= qn_value_size(&t->layout.modulus));
    const size_t count = is_real(&t->shape) ? t->layout.modulus.p / 64 + 2 : t->words;
    if (is_real(&t->shape)) {
        memcpy(t->landing, mpz_limbs_read(value), mpz_size(value) * sizeof *t->landing);
        memset(t->landing + mpz_size(value), 0, (count - mpz_size(value)) * sizeof *t->landing);
    } else {
        qn_layout_to_words(&t->layout, value, t->landing);
    }
    return qn_buffer_write(t->buffers[DATA], 0, t->landing, count * sizeof *t->landing, error) &&
           run_words(t, QN_PASS_IMPORT, reg, error);
}

gboolean qn_transform_read(QnTransform *t, const QnBuffer *reg, mpz_t value, GError **error)
{
    if (!run_words(t, QN_PASS_EXPORT, reg, error) ||
        !qn_buffer_read_directly(t->buffers[DATA], 0, t->landing, words_bytes(&t->shape), error))
        return FALSE;
    if (is_real(&t->shape))
        qn_digits_to_int(value, t->landing, sizeof(int32_t), t->words, t->layout.modulus.p);
    else
        qn_layout_from_words(&t->layout, value, t->landing);
    return TRUE;
}

/* A slot holds the high half of a double, or a share. */
static double roundoff_in_slot(const QnTransform *t, uint32_t slot)
{
    const uint64_t bits = (uint64_t)slot << 32;
    double roundoff = slot / t->whole_share;
    if (is_real(&t->shape))
        memcpy(&roundoff, &bits, sizeof roundoff);
    return roundoff < 0.5 ? roundoff : 0.5;
}

gboolean qn_transform_health(QnTransform *t, QnHealth *health, GError **error)
{
    const size_t bytes = buffer_bytes(&t->shape, HEALTH);
    g_autofree uint32_t *slots = g_malloc(bytes);
    if (!qn_buffer_read(t->buffers[HEALTH], 0, slots, bytes, error))
        return FALSE;
    *health =
        (QnHealth){.wait_failed = slots[HEALTH_WAIT] != 0, .damaged = slots[HEALTH_GUARD] != 0};
    for (size_t i = HEALTH_ROUNDOFF; i < bytes / sizeof *slots; i++)
        health->roundoff = fmax(health->roundoff, roundoff_in_slot(t, slots[i]));
    t->drawn = t->ended = 0;
    return qn_buffer_fill(t->buffers[HEALTH], 0, error);
}

gboolean qn_transform_alter(QnTransform *t, QnBuffer *reg, GError **error)
{
    const size_t bytes = word_bytes(&t->shape);
    const size_t offset = bytes * (t->words / 3);
    uint64_t word = 0;
    if (!qn_buffer_read(reg, offset, &word, bytes, error))
        return FALSE;
    word += 4 * (is_real(&t->shape) ? REAL_GUARD_FACTOR : INTEGER_GUARD_FACTOR);
    return qn_buffer_write(reg, offset, &word, bytes, error);
}
