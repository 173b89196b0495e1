/* count_phase.c: the one phase of a pairs job. Its state is the tally, which adds up over parts. */
#include <inttypes.h>

#include "base/error.h"
#include "device/abilities.h"
#include "workloads/pairs/counter.h"
#include "workloads/pairs/pairs.h"

enum {
    /* Timing the variants takes some seconds, so a shorter job takes the first variant. */
    WORTH_TIMING_UNITS = 1 << 29,
    TRIAL_UNITS = 1 << 20,
    MOST_PAIR_CYCLES = 32, /* Of a whole compute unit. It sizes only the first launch. */
};

typedef struct {
    const QnPairsParams *params;
    QnCounter *counter;
    QnTally *tally; /* All that has passed a check. */
    uint64_t done;
    double first_step_s; /* When the first step since the last check began; 0 before it. */
} State;

static GArray *shapes_for(const QnPhaseContext *ctx, const QnDeviceInfo *device)
{
    const QnPairsParams *params = ctx->job->params;
    GArray *shapes = qn_count_shapes(params->survey, device, ctx->portable);
    if (params->has_shape)
        g_array_index(shapes, QnCountShape, 0) = params->shape;
    if (params->has_shape || params->schedule->units < WORTH_TIMING_UNITS)
        g_array_set_size(shapes, 1);
    return shapes;
}

/* The simple rule's checkpoints lack the pairs within patches, so they are another job's. */
static void mention_simple_job(const QnPhaseContext *ctx)
{
    QnPairsParams *params = ctx->job->params;
    g_autofree char *id = ctx->folder ? g_steal_pointer(&params->simple_id) : NULL;
    if (!id)
        return;
    g_autofree char *path = qn_folder_job_file(ctx->folder, id, "ckpt");
    if (g_file_test(path, G_FILE_TEST_EXISTS))
        qn_log(ctx->rt, QN_LOG_WARNING,
               "%s holds this count under --cross-patch simple, the rule of quern 0.1, and is left "
               "as it is; to resume it, stop this run and add that option",
               path);
}

static gboolean plan(QnPhaseContext *ctx, QnPlan *plan, GError **error)
{
    const QnPairsParams *params = ctx->job->params;
    QnDeviceInfo hoped = *ctx->device;
    hoped.local_bytes = qn_hoped_local_bytes(ctx->device);
    if (params->has_shape && !qn_count_shape_fits(params->survey, &params->shape, &hoped))
        return qn_fail(
            error, QN_ERROR_INPUT,
            "--pair-kernel: %s cannot run that variant on these bins; leave the option out",
            ctx->device->name);
    mention_simple_job(ctx);
    plan->units = params->schedule->units;
    plan->host_bytes = ctx->job->forecast.host_bytes;
    if (ctx->device->type == QN_DEVICE_GPU)
        plan->sure_rate = 1e6 * ctx->device->clock_mhz * ctx->device->compute_units /
                          MOST_PAIR_CYCLES / QN_UNIT_PAIRS;
    /* More local memory never needs more of the device's other memory. */
    g_autoptr(GArray) shapes = shapes_for(ctx, ctx->device);
    for (guint i = 0; i < shapes->len; i++) {
        const QnPairsBudget budget = qn_budget_for(params->schedule, ctx->device,
                                                   &g_array_index(shapes, QnCountShape, i), 0);
        plan->least_vram = MAX(plan->least_vram, budget.least_bytes);
        plan->useful_vram = MAX(plan->useful_vram, budget.useful_bytes);
    }
    return TRUE;
}

static gboolean choose_shape(const QnPhaseContext *ctx, QnCountShape *shape, GError **error)
{
    const QnPairsParams *params = ctx->job->params;
    QnDeviceInfo device = *ctx->device;
    if (!ctx->portable && !qn_count_fits_local(params->survey, &device) &&
        !qn_proven_local_bytes(ctx->stream, &device.local_bytes, error))
        return FALSE;
    g_autoptr(GArray) shapes = shapes_for(ctx, &device);
    *shape = g_array_index(shapes, QnCountShape, 0);
    if (shapes->len == 1)
        return TRUE;
    g_auto(QnVariants) variants = qn_count_variants(params, &device, TRIAL_UNITS);
    const char *name = qn_variants_choose(ctx->stream, &variants, error);
    return name && qn_count_shape_parse(name, shape);
}

static void close_state(void *data)
{
    State *state = data;
    qn_counter_free(state->counter);
    g_free(state->tally);
    g_free(state);
}

static void *open_state(QnPhaseContext *ctx, GError **error)
{
    const QnPairsParams *params = ctx->job->params;
    QnCountShape shape;
    if (!choose_shape(ctx, &shape, error))
        return NULL;
    g_autofree char *name = qn_count_shape_name(&shape);
    qn_log(ctx->rt, QN_LOG_DETAIL, "%s: kernel %s", ctx->job->id, name);
    QnCounter *counter =
        qn_counter_new(ctx->stream, params->schedule, &shape, params->twice, error);
    return counter ? g_memdup2(&(State){.params = params, .counter = counter}, sizeof(State))
                   : NULL;
}

static gboolean start(State *state, GBytes *saved, uint64_t first, uint64_t end, GError **error)
{
    g_free(state->tally);
    state->tally = qn_tally_from_bytes(state->params->survey, saved, error);
    state->done = first;
    return state->tally && qn_counter_seek(state->counter, first, end, error);
}

static gboolean load(void *state, GBytes *saved, uint64_t done, GError **error)
{
    return start(state, saved, done, ((State *)state)->params->schedule->units, error);
}

static gboolean split(void *state, uint64_t first, uint64_t end, GError **error)
{
    return start(state, NULL, first, end, error);
}

static GBytes *merge(QnPhaseContext *ctx, GBytes *earlier, GBytes *later, GError **error)
{
    const QnSurvey *survey = ((const QnPairsParams *)ctx->job->params)->survey;
    g_autoptr(QnTally) sum = qn_tally_from_bytes(survey, earlier, error);
    g_autoptr(QnTally) more = sum ? qn_tally_from_bytes(survey, later, error) : NULL;
    if (!more)
        return NULL;
    qn_tally_merge(sum, more);
    return qn_tally_to_bytes(sum);
}

static gboolean step(void *data, const QnStep *step, GError **error)
{
    State *state = data;
    state->first_step_s = state->first_step_s > 0 ? state->first_step_s : qn_now_s();
    state->done += step->units;
    return qn_counter_count(state->counter, step->units, error);
}

static gboolean check(void *data, QnChecked *checked, GError **error)
{
    State *state = data;
    const double counting_s = qn_now_s() - state->first_step_s;
    state->first_step_s = 0;
    if (!qn_counter_collect(state->counter, state->tally, error))
        return FALSE;
    g_snprintf(checked->remark, sizeof checked->remark,
               "counted for %.4f s, %" PRIu64 " tiles recounted so far", counting_s,
               qn_counter_recounted(state->counter));
    return TRUE;
}

static GBytes *save(void *state)
{
    return qn_tally_to_bytes(((State *)state)->tally);
}

static gboolean damage(void *data, GError **error)
{
    State *state = data;
    return qn_counter_damage(state->counter, state->done, error);
}

/* Adds the blocks that were too far apart to be sent, and proves that no pair is missing. */
static gboolean complete(const QnPairsParams *params, QnTally *tally, GError **error)
{
    const QnSurvey *survey = params->survey;
    if (params->loaded)
        qn_tally_merge(tally, params->loaded);
    for (uint32_t term = 0; term < survey->n_terms; term++)
        qn_tally_add(tally, qn_tally_total_row(survey, term), qn_rule_slots(&survey->rule) - 1,
                     (QnPairsCount){.count = params->schedule->pruned[term]});
    qn_tally_add_mirrors(tally);
    for (uint32_t term = 0; term < survey->n_terms; term++) {
        const uint32_t row = qn_tally_total_row(survey, term);
        const uint64_t pairs = qn_term_pairs(survey, &survey->terms[term]);
        if (qn_tally_row_pairs(tally, row) != pairs)
            return qn_fail(error, QN_ERROR_CHECK,
                           "%s has %" PRIu64 " pairs in all and should have %" PRIu64
                           "; test the host's memory, and delete the job's checkpoints",
                           survey->terms[term].name, qn_tally_row_pairs(tally, row), pairs);
    }
    return TRUE;
}

static gboolean finish(QnPhaseContext *ctx, GBytes *saved, uint64_t done, QnOutcome *outcome,
                       GError **error)
{
    (void)done;
    const QnPairsParams *params = ctx->job->params;
    g_autoptr(QnTally) tally = qn_tally_from_bytes(params->survey, saved, error);
    if (!tally || !complete(params, tally, error))
        return FALSE;
    qn_pairs_report(ctx->job, tally, outcome);
    return TRUE;
}

const QnPhase qn_count_phase = {
    .name = "count",
    .unit = "unit",
    .plan = plan,
    .open = open_state,
    .load = load,
    .step = step,
    .check = check,
    .save = save,
    .damage = damage,
    .close = close_state,
    .finish = finish,
    .split = split,
    .merge = merge,
};
