/* middles_phase.c: makes a proof from the residues that the test kept, one level a unit. The later
 * verifying is its check. Its input has the test's result, and its state is the proof so far. */
#include "workloads/fermat/fermat.h"

static const char LOST[] = "lost_point"; /* The earliest point that could not be read. */

static const QnSlots SLOTS = {QN_GFN_DEPTH - 1, QN_GFN_DEPTH - 1};

enum {
    VALUE,
};

typedef struct {
    QnEngine engine;
    QnGfnState proof;
    uint32_t hashes[QN_GFN_DEPTH + 1];
} Maker;

static gboolean plan(QnPhaseContext *ctx, QnPlan *out, GError **error)
{
    *out = (QnPlan){.units = QN_GFN_DEPTH, .first_unit = qn_gfn_bits(qn_gfn_number(ctx))};
    return qn_engine_plan_slots(ctx, 4 * QN_GFN_DEPTH, SLOTS, out, error);
}

static void close_maker(void *state)
{
    Maker *maker = state;
    qn_engine_clear(&maker->engine);
    qn_gfn_state_clear(&maker->proof);
    g_free(maker);
}

static void *open_maker(QnPhaseContext *ctx, GError **error)
{
    Maker *maker = g_new0(Maker, 1);
    if (qn_engine_open_slots(&maker->engine, ctx, SLOTS, error) &&
        qn_ring_test_slots(maker->engine.ring, error))
        return maker;
    close_maker(maker);
    return NULL;
}

static gboolean load(void *state, GBytes *saved, uint64_t done, GError **error)
{
    Maker *maker = state;
    const QnPhaseContext *ctx = maker->engine.ctx;
    if (!qn_gfn_state_read(ctx, done ? saved : ctx->input, (unsigned)done + 1, &maker->proof,
                           error))
        return FALSE;
    for (unsigned i = 0; i <= done; i++)
        maker->hashes[i] = qn_gfn_hash32(qn_gfn_number(ctx), qn_gfn_state_data(&maker->proof, i));
    return TRUE;
}

static gboolean put_point(Maker *maker, unsigned index, GError **error)
{
    g_autoptr(GError) failure = NULL;
    g_autoptr(GBytes) point = qn_gfn_point_read(maker->engine.ctx, index, &failure);
    if (point)
        return qn_engine_put(&maker->engine, VALUE, g_bytes_get_data(point, NULL), error);
    qn_log(maker->engine.ctx->rt, QN_LOG_WARNING, "%s: %s", maker->engine.ctx->job->id,
           failure->message);
    qn_gfn_state_set(&maker->proof, LOST, MAX(index, qn_gfn_state_get(&maker->proof, LOST)));
    return qn_engine_put(&maker->engine, VALUE, qn_gfn_state_data(&maker->proof, 0), error);
}

/* The leaves of a level are its points. From the last leaf back, each right subtree is raised to
 * the hash of its height's level, and waits in that height's slot for its left. */
static gboolean make_middle(Maker *maker, unsigned level, GError **error)
{
    QnRing *ring = maker->engine.ring;
    for (unsigned leaf = 1U << (level - 1); leaf-- > 0;) {
        if (!put_point(maker, (2 * leaf + 1) << (QN_GFN_DEPTH - level), error))
            return FALSE;
        unsigned height = 0;
        for (; height + 1 < level && !(leaf >> height & 1); height++) {
            if (!qn_ring_multiply_kept(ring, VALUE, height, error))
                return FALSE;
        }
        if (!qn_ring_raise(ring, VALUE, maker->hashes[level - 1 - height], error) ||
            (leaf > 0 && !qn_ring_keep(ring, height, VALUE, error)))
            return FALSE;
    }
    return TRUE;
}

static gboolean step(void *state, const QnStep *request, GError **error)
{
    Maker *maker = state;
    for (uint64_t i = 0; i < request->units; i++) {
        const unsigned level = maker->proof.count;
        GBytes *middle =
            make_middle(maker, level, error) ? qn_engine_get(&maker->engine, VALUE, error) : NULL;
        if (!middle)
            return FALSE;
        qn_gfn_state_add(&maker->proof, middle);
        maker->hashes[level] =
            qn_gfn_hash32(&maker->engine.modulus, g_bytes_get_data(middle, NULL));
    }
    return TRUE;
}

static gboolean check(void *state, QnChecked *checked, GError **error)
{
    return qn_engine_check_health(state, checked, error);
}

static GBytes *save(void *state)
{
    return qn_gfn_state_seal(&((const Maker *)state)->proof);
}

/* Spoils the last middle, as a wrong product would. */
static gboolean damage(void *state, GError **error)
{
    Maker *maker = state;
    GBytes **last = &maker->proof.residues[maker->proof.count - 1];
    GBytes *spoilt = qn_ring_damage(maker->engine.ring, VALUE, error)
                         ? qn_engine_get(&maker->engine, VALUE, error)
                         : NULL;
    if (spoilt) {
        g_bytes_unref(*last);
        *last = spoilt;
    }
    return spoilt != NULL;
}

static gboolean finish(QnPhaseContext *ctx, GBytes *saved, uint64_t done, QnOutcome *outcome,
                       GError **error)
{
    g_auto(QnGfnState) proof = {0};
    if (!qn_gfn_state_read(ctx, saved, (unsigned)done + 1, &proof, error))
        return FALSE;
    if (qn_gfn_state_get(&proof, LOST)) {
        qn_log(ctx->rt, QN_LOG_WARNING, "%s: going back to where the test kept that", ctx->job->id);
        qn_gfn_repeat_test((unsigned)qn_gfn_state_get(&proof, LOST), outcome);
    } else {
        *outcome = (QnOutcome){.next = &qn_gfn_keys_phase, .output = g_bytes_ref(saved)};
    }
    return TRUE;
}

const QnPhase qn_gfn_middles_phase = {
    .name = "proof",
    .unit = "level",
    .plan = plan,
    .open = open_maker,
    .load = load,
    .step = step,
    .check = check,
    .save = save,
    .damage = damage,
    .close = close_maker,
    .finish = finish,
};
