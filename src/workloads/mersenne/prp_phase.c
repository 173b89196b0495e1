/* prp_phase.c: p squarings of 3, as a phase for the driver.
 * The saved state is the transform's length (32 bits) and the residue, both little-endian. */
#include "base/error.h"
#include "base/units.h"
#include "residue/gerbicz.h"
#include "residue/ring_variants.h"
#include "workloads/mersenne/prp.h"

/* A word is rounded wrongly at 0.5. The lengths are chosen to stay below this. */
static const double HIGH_ROUNDOFF = 0.46;
/* A stop takes up to three blocks, and must be over in seven seconds. */
static const double LONGEST_BLOCK_S = 2;

/* The keys of the phase's notes. */
static const char MIN_WORDS[] = "min_words";
static const char ROUNDOFF_SEEN[] = "roundoff_seen";

typedef struct {
    QnPhaseContext *ctx;
    uint32_t p;
    QnRing *ring;
    QnGerbicz *chain;
    double unit_s; /* A first estimate, from two squarings. */
    GBytes *saved;
} Test;

static GArray *plan_shapes(const QnJob *job, const QnDeviceInfo *device, uint32_t min_words,
                           gboolean portable, GError **error)
{
    const QnPrpParams *params = job->params;
    const QnShapeRequest request = {
        .p = params->p,
        .min_words = MAX(params->min_words, min_words),
        .shape = params->has_shape ? &params->shape : NULL,
        .portable = portable,
    };
    return qn_shapes_plan(device, &request, error);
}

static GArray *shapes_now(const QnPhaseContext *ctx, GError **error)
{
    const uint32_t min_words = (uint32_t)json_integer_value(json_object_get(ctx->notes, MIN_WORDS));
    return plan_shapes(ctx->job, ctx->device, min_words, ctx->portable, error);
}

gboolean qn_prp_variants(const QnJob *job, const QnDeviceInfo *device, QnVariants *variants,
                         GError **error)
{
    const QnPrpParams *params = job->params;
    g_autoptr(GArray) shapes = plan_shapes(job, device, 0, FALSE, error);
    if (shapes)
        *variants = qn_ring_variants(shapes, params->p, QN_GERBICZ_REGISTERS, UINT64_MAX);
    return shapes != NULL;
}

static gboolean plan(QnPhaseContext *ctx, QnPlan *out, GError **error)
{
    const QnPrpParams *params = ctx->job->params;
    g_autoptr(GArray) shapes = shapes_now(ctx, error);
    if (!shapes)
        return FALSE;
    *out = (QnPlan){.units = params->p, .pause_at = params->iterations, .least_vram = UINT64_MAX};
    for (guint i = 0; i < shapes->len; i++) {
        const QnShape *shape = &g_array_index(shapes, QnShape, i);
        const uint64_t bytes = qn_ring_bytes(shape, QN_GERBICZ_REGISTERS);
        out->least_vram = MIN(out->least_vram, bytes);
        out->useful_vram = MAX(out->useful_vram, bytes);
        /* One register's words, and the eight residues that a check and its checkpoint hold. */
        out->host_bytes = MAX(out->host_bytes, qn_transform_register_bytes(shape) + params->p);
    }
    return TRUE;
}

static void close_test(void *state)
{
    Test *test = state;
    qn_gerbicz_free(test->chain);
    qn_ring_free(test->ring);
    g_bytes_unref(test->saved);
    g_free(test);
}

static uint32_t words_of(const Test *test)
{
    return qn_shape_words(qn_ring_shape(test->ring));
}

static void *open_test(QnPhaseContext *ctx, GError **error)
{
    g_autoptr(GArray) shapes = shapes_now(ctx, error);
    if (!shapes)
        return NULL;
    if (ctx->portable && qn_device_may_chain(ctx->device))
        qn_log(ctx->rt, QN_LOG_WARNING,
               "%s: changing to the portable kernels, which are a little slower; a restart tries "
               "the others again",
               ctx->job->id);
    Test *test = g_new0(Test, 1);
    test->ctx = ctx;
    test->p = ((const QnPrpParams *)ctx->job->params)->p;
    g_auto(QnVariants) variants =
        qn_ring_variants(shapes, test->p, QN_GERBICZ_REGISTERS, qn_queue_room_bytes(ctx->queue));
    test->ring = qn_variants_open_best(ctx->queue, &variants, error);
    if (!test->ring ||
        !qn_variant_time(ctx->queue, variants.family, test->ring, 0, &test->unit_s, error)) {
        close_test(test);
        return NULL;
    }
    qn_log(ctx->rt, QN_LOG_INFO, "%s: transform of %s words (%s), %.2f bits a word, %s of memory",
           ctx->job->id, qn_length_name(words_of(test)).text,
           qn_shape_name(qn_ring_shape(test->ring)).text,
           (double)qn_ring_exponent(test->ring) / words_of(test),
           qn_format_size(qn_ring_bytes(qn_ring_shape(test->ring), QN_GERBICZ_REGISTERS)).text);
    return test;
}

static size_t state_bytes(uint32_t p)
{
    return sizeof(uint32_t) + (p + 7) / 8;
}

/* Whole limbs are copied as they lie, which is many times faster than mpz_export's bytes. */
static GBytes *encode(uint32_t p, uint32_t words, const mpz_t x)
{
    char *data = g_malloc0(state_bytes(p));
    memcpy(data, &words, sizeof words);
    memcpy(data + sizeof words, mpz_limbs_read(x), mpz_sgn(x) ? mpz_sizeinbase(x, 256) : 0);
    return g_bytes_new_take(data, state_bytes(p));
}

static gboolean decode(GBytes *saved, uint32_t p, uint32_t *words, mpz_t x, GError **error)
{
    if (!saved || g_bytes_get_size(saved) != state_bytes(p))
        return qn_fail(error, QN_ERROR_DAMAGED, "the checkpoint's residue has the wrong size");
    const char *data = g_bytes_get_data(saved, NULL);
    memcpy(words, data, sizeof *words);
    mpz_import(x, state_bytes(p) - sizeof *words, -1, 1, 0, 0, data + sizeof *words);
    qn_mersenne_reduce(x, p);
    return TRUE;
}

static gboolean load(void *state, GBytes *saved, uint64_t done, GError **error)
{
    Test *test = state;
    g_auto(QnInt) x;
    mpz_init_set_ui(x, 3);
    uint32_t words = 0;
    if (done > 0 && !decode(saved, test->p, &words, x, error))
        return FALSE;
    test->chain = qn_gerbicz_new(test->ring, x, error);
    return test->chain != NULL;
}

static gboolean step(void *state, const QnStep *request, GError **error)
{
    Test *test = state;
    const double unit_s = request->unit_s > 0 ? request->unit_s : test->unit_s;
    const double stretch = MIN((double)request->units_left, request->check_after_s / unit_s);
    const uint64_t block = qn_gerbicz_best_block(stretch, LONGEST_BLOCK_S / unit_s);
    return qn_gerbicz_square(test->chain, request->units, block, error);
}

static uint64_t slack(void *state)
{
    return qn_gerbicz_slack(((Test *)state)->chain);
}

/* A hardware fault shows as high round-off too, and is no reason to run slower from then on. So one
 * failed check on a transform that should be long enough is let pass. */
static gboolean needs_longer_transform(const Test *test, const QnHealth *health, gboolean passed)
{
    if (health->roundoff < HIGH_ROUNDOFF || health->wait_failed)
        return FALSE;
    const gboolean seen = json_object_get(test->ctx->notes, ROUNDOFF_SEEN) != NULL;
    json_object_set_new(test->ctx->notes, ROUNDOFF_SEEN, json_true());
    return passed || seen || test->p > qn_digits_max_exponent(words_of(test));
}

static gboolean check(void *state, QnChecked *checked, GError **error)
{
    Test *test = state;
    QnPhaseContext *ctx = test->ctx;
    QnHealth health;
    const gboolean passed = qn_gerbicz_check(test->chain, &health, error);
    ctx->portable |= health.wait_failed;
    checked->reopen = needs_longer_transform(test, &health, passed);
    if (checked->reopen) {
        /* 2 % more words are a third of a bit fewer in each, and 0.6 of the round-off. */
        json_object_set_new(ctx->notes, MIN_WORDS,
                            json_integer(words_of(test) + words_of(test) / 50));
        qn_log(ctx->rt, QN_LOG_INFO, "%s: round-off reached %.3f; taking a longer transform",
               ctx->job->id, health.roundoff);
    }
    if (!passed)
        return FALSE;
    g_auto(QnInt) x;
    mpz_init_set(x, qn_gerbicz_checked(test->chain));
    qn_mersenne_reduce(x, test->p);
    test->saved = encode(test->p, words_of(test), x);
    g_snprintf(checked->remark, sizeof checked->remark, "res64 %s, round-off %.3f",
               qn_res64(x).text, health.roundoff);
    return TRUE;
}

static GBytes *save(void *state)
{
    return g_steal_pointer(&((Test *)state)->saved);
}

static gboolean damage(void *state, GError **error)
{
    return qn_gerbicz_damage(((Test *)state)->chain, error);
}

static gboolean finish(QnPhaseContext *ctx, GBytes *saved, uint64_t done, QnOutcome *outcome,
                       GError **error)
{
    const QnPrpParams *params = ctx->job->params;
    g_auto(QnInt) x;
    mpz_init(x);
    uint32_t words = 0;
    if (!decode(saved, params->p, &words, x, error))
        return FALSE;
    if (params->iterations)
        qn_prp_paused(params->p, done, x, words, outcome);
    else
        qn_prp_result(params->p, x, words, ctx->failed_checks, outcome);
    return TRUE;
}

const QnPhase qn_prp_phase = {
    .name = "prp",
    .unit = "iteration",
    .plan = plan,
    .open = open_test,
    .load = load,
    .step = step,
    .slack = slack,
    .check = check,
    .save = save,
    .damage = damage,
    .close = close_test,
    .finish = finish,
};
