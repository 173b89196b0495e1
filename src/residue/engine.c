#include "residue/engine.h"

#include <inttypes.h>

#include "base/error.h"
#include "base/units.h"
#include "residue/footprint.h"
#include "residue/planner.h"

/* A word is rounded wrongly at 0.5. The lengths are chosen to stay below this. */
static const double HIGH_ROUNDOFF = 0.46;
/* Lengths for 2^p - 1 are close together, so a job asks for little more room at a time. */
static const double MORE_SPARE_BITS = 0.33;
/* A stop takes up to three blocks, and must be over in seven seconds. */
static const double LONGEST_BLOCK_S = 2;
/* With this much work left, a few percent of speed repay the building and timing of more shapes. */
static const double LONG_JOB_S = 900;

/* The keys of the phase's notes. */
static const char BASE[] = "base";
static const char WANTED_BITS[] = "spare_bits";
static const char ROUNDOFF_SEEN[] = "roundoff_seen";
static const char IS_LONG[] = "is_long";

enum {
    STAMP_FIELD_BIT = 28,
    RETIRED_FIELDS = 2,       /* Stored stamps may name these fields, after FP64. */
    RESIDUES_OF_A_CHECK = 18, /* With its witness and its checkpoint. */
    LONGEST_BLOCK = 1 << 17,  /* Above the best for any job. */
};

static QnModulus modulus_now(const QnPhaseContext *ctx)
{
    QnModulus modulus = ((const QnRingChoice *)ctx->job->params)->modulus;
    const json_t *base = json_object_get(ctx->notes, BASE);
    modulus.base = base ? (uint32_t)json_integer_value(base) : modulus.base;
    return modulus;
}

void qn_engine_set_base(QnPhaseContext *ctx, uint32_t base)
{
    json_object_set_new(ctx->notes, BASE, json_integer(base));
}

static GArray *shapes_now(const QnPhaseContext *ctx, GError **error)
{
    const QnRingChoice *choice = ctx->job->params;
    const QnModulus modulus = modulus_now(ctx);
    const double spare_bits = json_number_value(json_object_get(ctx->notes, WANTED_BITS));
    const QnShapeRequest request = {
        .modulus = modulus,
        .integer = choice->integer,
        .min_words = choice->min_words,
        .spare_bits = spare_bits,
        .shape = choice->has_shape && spare_bits == 0 &&
                         qn_layout_fit(&modulus, &choice->shape, &(QnLayout){.words = 0})
                     ? &choice->shape
                     : NULL,
        .portable = ctx->portable,
    };
    return qn_shapes_plan(ctx->device, &request, error);
}

gboolean qn_engine_variants(const QnJob *job, const QnDeviceInfo *device, QnVariants *variants,
                            GError **error)
{
    g_autoptr(GArray) shapes = shapes_now(&(QnPhaseContext){.job = job, .device = device}, error);
    if (shapes)
        *variants = qn_ring_variants(shapes, &((const QnRingChoice *)job->params)->modulus,
                                     QN_GERBICZ_REGISTERS);
    return shapes != NULL;
}

static uint64_t bytes_with(const QnShape *shape, unsigned slots)
{
    return qn_ring_bytes(shape, QN_GERBICZ_REGISTERS) + slots * qn_ring_slot_bytes(shape);
}

gboolean qn_engine_plan_slots(const QnPhaseContext *ctx, unsigned residues, QnSlots slots,
                              QnPlan *plan, GError **error)
{
    const QnModulus modulus = modulus_now(ctx);
    g_autoptr(GArray) shapes = shapes_now(ctx, error);
    const uint64_t held = (RESIDUES_OF_A_CHECK + residues) * qn_value_size(&modulus);
    plan->least_vram = UINT64_MAX;
    for (guint i = 0; shapes && i < shapes->len; i++) {
        const QnShape *shape = &g_array_index(shapes, QnShape, i);
        if (shapes->len == 1 || qn_shape_fits(shape, UINT32_MAX, ctx->device->local_bytes))
            plan->least_vram = MIN(plan->least_vram, bytes_with(shape, slots.least));
        plan->useful_vram = MAX(plan->useful_vram, bytes_with(shape, slots.useful));
        plan->host_bytes = MAX(plan->host_bytes, qn_transform_register_bytes(shape) + held);
    }
    return shapes != NULL;
}

gboolean qn_engine_plan(const QnPhaseContext *ctx, unsigned residues, QnPlan *plan, GError **error)
{
    return qn_engine_plan_slots(ctx, residues, (QnSlots){0}, plan, error);
}

uint32_t qn_engine_words(const QnEngine *engine)
{
    return qn_shape_words(qn_ring_shape(engine->ring));
}

uint32_t qn_engine_stamp(const QnEngine *engine)
{
    const uint32_t field = qn_ring_shape(engine->ring)->field;
    return qn_engine_words(engine) | (field == QN_FIELD_FP64 ? 0 : field + RETIRED_FIELDS)
                                         << STAMP_FIELD_BIT;
}

uint32_t qn_stamp_words(uint32_t stamp)
{
    return stamp % (1U << STAMP_FIELD_BIT);
}

const char *qn_stamp_field(uint32_t stamp)
{
    static const char *const names[QN_FIELDS + RETIRED_FIELDS] = {
        "FP64",     "M61",      "M31+M61",  "2 primes", "3 primes",
        "2 primes", "3 primes", "4 primes", "2 primes", "3 primes"};
    return names[(stamp >> STAMP_FIELD_BIT) % G_N_ELEMENTS(names)];
}

QnEngineName qn_engine_describe(const QnEngine *engine)
{
    const QnShape *shape = qn_ring_shape(engine->ring);
    QnEngineName name;
    g_snprintf(name.text, sizeof name.text,
               "transform of %s words (%s), %.2f bits a word, %s of memory",
               qn_length_name(qn_shape_words(shape)).text, qn_shape_name(shape).text,
               qn_layout_bits(qn_ring_layout(engine->ring)),
               qn_format_size(bytes_with(shape, engine->slots)).text);
    return name;
}

gboolean qn_engine_open_slots(QnEngine *engine, QnPhaseContext *ctx, QnSlots slots, GError **error)
{
    *engine = (QnEngine){.ctx = ctx, .modulus = modulus_now(ctx)};
    g_autoptr(GArray) shapes = shapes_now(ctx, error);
    if (!shapes)
        return FALSE;
    if (ctx->portable && qn_device_may_chain(ctx->device))
        qn_log(ctx->rt, QN_LOG_WARNING,
               "%s: changing to the portable kernels, which are a little slower; a restart tries "
               "the others again",
               ctx->job->id);
    for (guint i = shapes->len; i-- > 0;) {
        if (bytes_with(&g_array_index(shapes, QnShape, i), slots.least) >
            qn_stream_room_bytes(ctx->stream))
            g_array_remove_index(shapes, i);
    }
    g_auto(QnVariants) variants = qn_ring_variants(shapes, &engine->modulus, QN_GERBICZ_REGISTERS);
    engine->tier = json_object_get(ctx->notes, IS_LONG) ? QN_TIER_LATER : QN_TIER_FIRST;
    engine->ring = qn_variants_open_best(ctx->stream, &variants, &engine->tier, error);
    if (!engine->ring ||
        !qn_variant_time(ctx->stream, variants.family, engine->ring, 0, &engine->unit_s, error))
        return FALSE;
    engine->slots =
        (unsigned)MIN(slots.useful, qn_stream_room_bytes(ctx->stream) /
                                        qn_ring_slot_bytes(qn_ring_shape(engine->ring)));
    qn_log(ctx->rt, ctx->input ? QN_LOG_DETAIL : QN_LOG_INFO, "%s: %s", ctx->job->id,
           qn_engine_describe(engine).text);
    return qn_ring_add_slots(engine->ring, engine->slots, error);
}

gboolean qn_engine_open(QnEngine *engine, QnPhaseContext *ctx, GError **error)
{
    return qn_engine_open_slots(engine, ctx, (QnSlots){0}, error);
}

void qn_engine_note_pace(QnEngine *engine, const QnStep *step)
{
    engine->unit_s = step->unit_s > 0 ? step->unit_s : engine->unit_s;
    engine->left_s = engine->unit_s * (double)step->units_left;
}

void qn_engine_clear(QnEngine *engine)
{
    qn_gerbicz_free(engine->chain);
    qn_ring_free(engine->ring);
}

gboolean qn_engine_put(QnEngine *engine, unsigned reg, const void *residue, GError **error)
{
    g_auto(QnInt) x;
    mpz_init(x);
    qn_value_read(&engine->modulus, x, residue);
    return qn_ring_write(engine->ring, reg, x, error);
}

GBytes *qn_engine_get(QnEngine *engine, unsigned reg, GError **error)
{
    g_auto(QnInt) x;
    mpz_init(x);
    return qn_ring_read(engine->ring, reg, x, error) ? qn_value_bytes(&engine->modulus, x) : NULL;
}

/* Checks */

/* A hardware fault shows as high round-off too, and is no reason to run slower from then on. So one
 * failed check on a transform that should be long enough is let pass. */
static gboolean needs_more_room(const QnEngine *engine, const QnHealth *health, gboolean passed)
{
    if (health->roundoff < HIGH_ROUNDOFF || health->wait_failed || health->damaged ||
        qn_ring_layout(engine->ring)->spare_bits >= qn_ample_bits(&engine->modulus))
        return FALSE;
    const gboolean seen = json_object_get(engine->ctx->notes, ROUNDOFF_SEEN) != NULL;
    json_object_set_new(engine->ctx->notes, ROUNDOFF_SEEN, json_true());
    return passed || seen || !qn_ring_layout(engine->ring)->is_safe;
}

static void heed(QnEngine *engine, const QnHealth *health, gboolean passed, QnChecked *checked)
{
    QnPhaseContext *ctx = engine->ctx;
    ctx->portable |= health->wait_failed;
    if (passed && engine->tier == QN_TIER_FIRST && engine->left_s > LONG_JOB_S) {
        json_object_set_new(ctx->notes, IS_LONG, json_true());
        checked->reopen = TRUE;
    }
    if (!needs_more_room(engine, health, passed))
        return;
    checked->reopen = TRUE;
    const double spare_bits = MAX(qn_ring_layout(engine->ring)->spare_bits, 0);
    json_object_set_new(ctx->notes, WANTED_BITS,
                        json_real(engine->modulus.p ? spare_bits + MORE_SPARE_BITS
                                                    : qn_ample_bits(&engine->modulus)));
    qn_log(ctx->rt, QN_LOG_INFO, "%s: round-off reached %.3f; taking a roomier transform",
           ctx->job->id, health->roundoff);
}

/* Nothing else would show a word that was rounded wrongly, so high round-off is a failure. */
gboolean qn_engine_check_health(QnEngine *engine, QnChecked *checked, GError **error)
{
    QnHealth health;
    if (!qn_ring_health(engine->ring, &health, error))
        return FALSE;
    const gboolean passed =
        !health.wait_failed && !health.damaged && health.roundoff < HIGH_ROUNDOFF;
    heed(engine, &health, passed, checked);
    g_snprintf(checked->remark, sizeof checked->remark, "round-off %.3f", health.roundoff);
    return passed || qn_fail(error, QN_ERROR_CHECK, "%s",
                             health.wait_failed ? "a work-group waited in vain for its carries"
                             : health.damaged   ? "a residue has changed in the device's memory"
                                                : "the round-off was too high");
}

gboolean qn_engine_start(QnEngine *engine, const mpz_t x, GError **error)
{
    qn_gerbicz_free(engine->chain);
    engine->chain = qn_gerbicz_new(engine->ring, x, error);
    return engine->chain != NULL;
}

gboolean qn_engine_square(QnEngine *engine, const QnStep *step, uint64_t times, GError **error)
{
    qn_engine_note_pace(engine, step);
    const double unit_s = engine->unit_s;
    const double stretch = MIN((double)step->units_left, step->check_after_s / unit_s);
    const uint64_t block =
        qn_gerbicz_best_block(stretch, MIN(LONGEST_BLOCK_S / unit_s, LONGEST_BLOCK));
    return qn_gerbicz_square(engine->chain, times, block, error);
}

GBytes *qn_engine_check(QnEngine *engine, QnChecked *checked, GError **error)
{
    QnHealth health;
    const gboolean passed = qn_gerbicz_check(engine->chain, &health, error);
    heed(engine, &health, passed, checked);
    if (!passed)
        return NULL;
    g_auto(QnInt) x;
    mpz_init_set(x, qn_gerbicz_checked(engine->chain));
    GBytes *residue = qn_value_bytes(&engine->modulus, x);
    g_snprintf(checked->remark, sizeof checked->remark, "res64 %016" PRIx64 ", round-off %.3f",
               qn_value_remainder(&engine->modulus, x, 0), health.roundoff);
    return residue;
}

/* Saved states and their witnesses */

static GBytes *join(const void *head, size_t head_size, GBytes *const *residues, size_t count)
{
    const size_t size = count ? g_bytes_get_size(residues[0]) : 0;
    char *data = g_malloc(head_size + count * size);
    memcpy(data, head, head_size);
    for (size_t i = 0; i < count; i++)
        memcpy(data + head_size + i * size, g_bytes_get_data(residues[i], NULL), size);
    return g_bytes_new_take(data, head_size + count * size);
}

GBytes *qn_state_join(uint32_t number, GBytes *const *residues, size_t count)
{
    return join(&number, sizeof number, residues, count);
}

gboolean qn_state_split(GBytes *saved, QnModulus modulus, size_t least, size_t most, QnState *state,
                        GError **error)
{
    gsize size = 0;
    const char *data = saved ? g_bytes_get_data(saved, &size) : NULL;
    const size_t count = (size - MIN(size, sizeof state->number)) / qn_value_size(&modulus);
    if (!data || size != sizeof state->number + count * qn_value_size(&modulus) || count < least ||
        count > most)
        return qn_fail(error, QN_ERROR_DAMAGED, "the checkpoint's residues have the wrong size");
    *state = (QnState){.residues = data + sizeof state->number, .count = count};
    memcpy(&state->number, data, sizeof state->number);
    return TRUE;
}

gboolean qn_state_read(GBytes *saved, QnModulus modulus, mpz_t x, GError **error)
{
    QnState state;
    if (!qn_state_split(saved, modulus, 1, 1, &state, error))
        return FALSE;
    qn_value_read(&modulus, x, state.residues);
    return TRUE;
}

typedef struct {
    uint64_t done;
    QnBlocks shape;
} WitnessHead;

static GBytes *reduced_bytes(const QnEngine *engine, const mpz_t value)
{
    g_auto(QnInt) copy;
    mpz_init_set(copy, value);
    return qn_value_bytes(&engine->modulus, copy);
}

GBytes *qn_engine_witness(void *data, uint64_t done)
{
    const QnEngine *engine = data;
    const QnWitness witness = qn_gerbicz_witness(engine->chain);
    if (witness.shape.block == 0)
        return NULL;
    const WitnessHead head = {done, witness.shape};
    g_autoptr(GBytes) start = reduced_bytes(engine, witness.start);
    g_autoptr(GBytes) product = reduced_bytes(engine, witness.product);
    return join(&head, sizeof head, (GBytes *const[]){start, product}, 2);
}

static gboolean replay(QnEngine *engine, const mpz_t x, const QnWitness *witness, mpz_t left,
                       mpz_t right, GError **error)
{
    QnHealth health;
    if (!qn_gerbicz_replay(engine->chain, x, witness, left, right, error) ||
        !qn_ring_health(engine->ring, &health, error))
        return FALSE;
    if (engine->modulus.p) {
        qn_mersenne_reduce(left, engine->modulus.p);
        qn_mersenne_reduce(right, engine->modulus.p);
    }
    if (mpz_cmp(left, right) == 0 && mpz_sgn(left) != 0 && health.roundoff < 0.5)
        return TRUE;
    if (!health.wait_failed && !health.damaged && health.roundoff < HIGH_ROUNDOFF)
        return qn_fail(error, QN_ERROR_DAMAGED, "its residue fails the Gerbicz check");
    heed(engine, &health, FALSE, &(QnChecked){0});
    return qn_fail(error, QN_ERROR_CHECK,
                   "the device erred while it checked a checkpoint (round-off %.3f)",
                   health.roundoff);
}

gboolean qn_engine_confirm(QnEngine *engine, const mpz_t x, const QnWitness *witness,
                           GError **error)
{
    g_auto(QnInt) left;
    g_auto(QnInt) right;
    g_auto(QnInt) left_again;
    g_auto(QnInt) right_again;
    mpz_inits(left, right, left_again, right_again, NULL);
    if (replay(engine, x, witness, left, right, error) || !qn_error_is(*error, QN_ERROR_DAMAGED))
        return !*error;
    g_clear_error(error);
    if (!replay(engine, x, witness, left_again, right_again, error) &&
        (!qn_error_is(*error, QN_ERROR_DAMAGED) ||
         (mpz_cmp(left, left_again) == 0 && mpz_cmp(right, right_again) == 0)))
        return FALSE;
    g_clear_error(error);
    return qn_fail(error, QN_ERROR_CHECK, "the check of a checkpoint came out in two ways");
}

static gboolean head_fits(const WitnessHead *head, uint64_t done)
{
    const QnBlocks shape = head->shape;
    return head->done == done && shape.block >= 1 && shape.block <= LONGEST_BLOCK &&
           shape.slack < 2 * shape.block && shape.blocks >= 2 &&
           shape.blocks <= (done + shape.slack) / shape.block;
}

gboolean qn_engine_prove(void *data, GBytes *saved, GBytes *witness, uint64_t done, GError **error)
{
    QnEngine *engine = data;
    const QnModulus *modulus = &engine->modulus;
    QnState state;
    if (!qn_state_split(saved, *modulus, 1, SIZE_MAX, &state, error))
        return FALSE;
    gsize size = 0;
    const char *bytes = g_bytes_get_data(witness, &size);
    WitnessHead head = {0};
    if (size == sizeof head + 2 * qn_value_size(modulus))
        memcpy(&head, bytes, sizeof head);
    if (!head_fits(&head, done))
        return qn_fail(error, QN_ERROR_DAMAGED, "its witness is not of this iteration");
    const char *const stored[] = {state.residues, bytes + sizeof head,
                                  bytes + sizeof head + qn_value_size(modulus)};
    g_auto(QnInt) x;
    g_auto(QnInt) start;
    g_auto(QnInt) product;
    mpz_inits(x, start, product, NULL);
    mpz_ptr const values[] = {x, start, product};
    for (size_t i = 0; i < G_N_ELEMENTS(values); i++) {
        if (!qn_value_is_in_range(modulus, stored[i]))
            return qn_fail(error, QN_ERROR_DAMAGED, "a digit of its residues is out of range");
        qn_value_read(modulus, values[i], stored[i]);
    }
    return qn_engine_confirm(engine, x, &(QnWitness){head.shape, start, product}, error);
}

uint64_t qn_engine_slack(void *engine)
{
    const QnGerbicz *chain = ((const QnEngine *)engine)->chain;
    return chain ? qn_gerbicz_slack(chain) : 0;
}

gboolean qn_engine_damage(void *engine, GError **error)
{
    return qn_gerbicz_damage(((QnEngine *)engine)->chain, error);
}
