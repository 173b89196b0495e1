/* build_phase.c: folds a test's kept residues into the middles of its proof.
 *
 * Level i is a binary tree over 2^i residues, in which a node is left^h * right. A unit of work is
 * a pair of leaves, and the nodes that they complete. The saved state is the power that is still to
 * be had, the middles so far, and the left^h that wait for their right. Only the later
 * verifying shows whether the middles are right; no result depends on them. */
#include "base/error.h"
#include "workloads/mersenne/points.h"
#include "workloads/mersenne/prp.h"

enum {
    VALUE,
    OTHER,
};

typedef struct {
    QnEngine engine;
    QnProofInput proof_input;
    unsigned power;
    uint64_t done;
    GPtrArray *values; /* Of GBytes: the middles, and then the stack. */
    QnDigest chain;
    uint64_t multipliers[QN_MAX_PROOF_POWER];
} Build;

/* Level 0 is unit 0, and each later one takes as many as all before it. */
static unsigned level_of(uint64_t unit)
{
    return unit ? g_bit_storage(unit) : 0;
}

static uint32_t pair_of(uint64_t unit)
{
    return unit ? (uint32_t)unit - (1U << (level_of(unit) - 1)) : 0;
}

static gboolean plan(QnPhaseContext *ctx, QnPlan *out, GError **error)
{
    g_auto(QnProofInput) proof_input = {0};
    if (!qn_proof_input_read(ctx, &qn_build_phase, &proof_input, error))
        return FALSE;
    const QnProof *proof = &proof_input.proof;
    *out = (QnPlan){.units = UINT64_C(1) << (proof->power - 1), .first_unit = proof->p};
    return qn_engine_plan(ctx, 8 * proof->power, out, error);
}

static void close_build(void *state)
{
    Build *build = state;
    qn_engine_clear(&build->engine);
    qn_proof_input_clear(&build->proof_input);
    g_ptr_array_unref(build->values);
    g_free(build);
}

static void *open_build(QnPhaseContext *ctx, GError **error)
{
    Build *build = g_new0(Build, 1);
    build->values = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    if (qn_proof_input_read(ctx, &qn_build_phase, &build->proof_input, error) &&
        qn_engine_open(&build->engine, ctx, error))
        return build;
    close_build(build);
    return NULL;
}

static void hash_middle(Build *build, unsigned level)
{
    build->multipliers[level] =
        qn_proof_hash(&build->chain, FALSE, g_bytes_get_data(build->values->pdata[level], NULL),
                      build->engine.modulus.p);
}

static gboolean split_state(GBytes *saved, const QnProof *proof, uint64_t done, QnState *state,
                            GError **error)
{
    if (!qn_state_split(saved, qn_mersenne(proof->p), 0, SIZE_MAX, state, error))
        return FALSE;
    const size_t count = level_of(done) < state->number
                             ? level_of(done) + (size_t)__builtin_popcount(pair_of(done))
                             : state->number;
    return (state->number <= proof->power && state->count == count) ||
           qn_fail(error, QN_ERROR_DAMAGED, "the checkpoint has the wrong number of residues");
}

static gboolean load(void *data, GBytes *saved, uint64_t done, GError **error)
{
    Build *build = data;
    const QnProof *proof = &build->proof_input.proof;
    const size_t size = qn_residue_size(proof->p);
    QnState state = {.number = proof->power};
    if (done > 0 && !split_state(saved, proof, done, &state, error))
        return FALSE;
    build->power = state.number;
    build->done = done;
    for (size_t i = 0; i < state.count; i++)
        g_ptr_array_add(build->values, g_bytes_new(state.residues + i * size, size));
    qn_proof_hash(&build->chain, TRUE, proof->values, proof->p);
    for (unsigned level = 0; level < MIN(level_of(done), build->power); level++)
        hash_middle(build, level);
    return TRUE;
}

/* A level that lacks a residue ends the proof at the level before. But a result that is in doubt
 * must not pass with a lower power, so `finish` sends it to the audit. */
static GBytes *read_leaf(Build *build, unsigned level, uint32_t leaf)
{
    const QnPhaseContext *ctx = build->engine.ctx;
    g_autoptr(GError) error = NULL;
    GBytes *residue =
        qn_point_read(ctx, qn_proof_point(build->engine.modulus.p, level, leaf), &error);
    if (residue)
        return residue;
    if (build->proof_input.failures == 0)
        qn_log(ctx->rt, QN_LOG_WARNING, "%s: %s; lowering the proof's power to %u", ctx->job->id,
               error->message, level);
    build->power = level;
    g_ptr_array_set_size(build->values, (gint)level);
    return NULL;
}

static gboolean multiply_by(Build *build, GBytes *factor, GError **error)
{
    return qn_engine_put(&build->engine, OTHER, g_bytes_get_data(factor, NULL), error) &&
           qn_ring_multiply(build->engine.ring, VALUE, OTHER, error);
}

/* A node that is `height` above the leaves takes the multiplier of `height` + 1 levels earlier. */
static gboolean raise_left(Build *build, unsigned level, unsigned height, GError **error)
{
    return qn_ring_raise(build->engine.ring, VALUE, build->multipliers[level - 1 - height], error);
}

static gboolean fold_pair(Build *build, unsigned level, uint32_t pair, GError **error)
{
    g_autoptr(GBytes) left = read_leaf(build, level, 2 * pair);
    if (left && level == 0) {
        g_ptr_array_add(build->values, g_steal_pointer(&left));
        hash_middle(build, level);
    }
    if (!left)
        return TRUE;
    if (!qn_engine_put(&build->engine, VALUE, g_bytes_get_data(left, NULL), error) ||
        !raise_left(build, level, 0, error))
        return FALSE;
    g_autoptr(GBytes) right = read_leaf(build, level, 2 * pair + 1); /* While the device works. */
    if (!right || !multiply_by(build, right, error))
        return right == NULL;
    unsigned height = 1;
    for (; pair >> (height - 1) & 1; height++) {
        g_autoptr(GBytes) waiting = g_ptr_array_steal_index(build->values, build->values->len - 1);
        if (!multiply_by(build, waiting, error))
            return FALSE;
    }
    GBytes *node = height == level || raise_left(build, level, height, error)
                       ? qn_engine_get(&build->engine, VALUE, error)
                       : NULL;
    if (!node)
        return FALSE;
    g_ptr_array_add(build->values, node);
    if (height == level)
        hash_middle(build, level);
    return TRUE;
}

static gboolean step(void *state, const QnStep *request, GError **error)
{
    Build *build = state;
    for (uint64_t i = 0; i < request->units; i++, build->done++) {
        if (level_of(build->done) < build->power &&
            !fold_pair(build, level_of(build->done), pair_of(build->done), error))
            return FALSE;
    }
    return TRUE;
}

static gboolean check(void *state, QnChecked *checked, GError **error)
{
    return qn_engine_check_health(state, checked, error);
}

static GBytes *save(void *state)
{
    const Build *build = state;
    return qn_state_join(build->power, (GBytes *const *)build->values->pdata, build->values->len);
}

/* Between units, all of the phase's state is on the host. */
static gboolean damage(void *state, GError **error)
{
    (void)error;
    const GPtrArray *values = ((Build *)state)->values;
    if (values->len == 0)
        return TRUE;
    gsize size = 0;
    uint8_t *last = g_bytes_unref_to_data(values->pdata[values->len - 1], &size);
    *last ^= 1;
    values->pdata[values->len - 1] = g_bytes_new_take(last, size);
    return TRUE;
}

static gboolean finish(QnPhaseContext *ctx, GBytes *saved, uint64_t done, QnOutcome *outcome,
                       GError **error)
{
    g_auto(QnProofInput) proof_input = {0};
    QnProof *proof = &proof_input.proof;
    QnState state;
    if (!qn_proof_input_read(ctx, &qn_build_phase, &proof_input, error) ||
        !split_state(saved, proof, done, &state, error))
        return FALSE;
    if (proof_input.failures > 0 && state.number < proof->power) {
        qn_audit_begin(ctx, &proof_input, outcome);
        return TRUE;
    }
    const size_t size = qn_residue_size(proof->p);
    g_autofree char *values = g_malloc((state.count + 1) * size);
    memcpy(values, proof->values, size);
    memcpy(values + size, state.residues, state.count * size);
    *proof = (QnProof){proof->p, state.number, values};
    qn_proof_input_write(&proof_input, &qn_verify_phase, outcome);
    return TRUE;
}

const QnPhase qn_build_phase = {
    .name = "proof",
    .unit = "proof step",
    .plan = plan,
    .open = open_build,
    .load = load,
    .step = step,
    .check = check,
    .save = save,
    .damage = damage,
    .close = close_build,
    .finish = finish,
};
