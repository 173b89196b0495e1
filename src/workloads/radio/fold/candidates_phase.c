/* candidates_phase.c: folds a search's best candidates, or those of a list. It is one unit, since
 * all share one reading. The state is the cubes, as floats. The input is the search's detections.
 */
#include <math.h>

#include "base/error.h"
#include "base/parallel.h"
#include "workloads/radio/fold/device_fold.h"
#include "workloads/radio/fold/fit.h"
#include "workloads/radio/radio.h"
#include "workloads/radio/search_state.h"

enum {
    LEAST_BINS = 16,
    USUAL_BINS = 64,
    BINS_A_PULSE = 4,
};

typedef struct {
    QnDetections detections;
    QnCandidates found;
    GArray *ranks;    /* The guint rank of each candidate that is folded. */
    GPtrArray *cubes; /* And its QnCube. */
    size_t size;      /* Of all cubes together. */
} Work;

typedef struct {
    Work *work;
    QnDeviceFold *on_device; /* NULL if the host folds. */
} State;

static const QnRadioParams *params_of(const QnPhaseContext *ctx)
{
    return ctx->job->params;
}

static QnCube *cube_for(const QnRadioParams *params, const QnCandidate *candidate)
{
    QnObservation *observation = params->search.observation;
    const double sample_s = observation->head->sample_s;
    const uint64_t samples = qn_shortest_samples(observation);
    const double length_s = qn_motion_elapsed_s(observation->motion, (double)samples * sample_s);
    const QnRotation rotation = {1 / candidate->period_s - candidate->fdot * length_s / 2,
                                 candidate->fdot, NULL};
    QnCube shape = qn_cube_shape(observation, candidate->best.trial, rotation, USUAL_BINS);
    while (shape.bins < QN_FOLD_MOST_BINS &&
           shape.bins * candidate->width < BINS_A_PULSE * candidate->bins)
        shape.bins *= 2;
    shape.bins = params->bins
                     ? params->bins
                     : (uint32_t)CLAMP(candidate->period_s / sample_s, LEAST_BINS, shape.bins);
    shape.samples = samples;
    shape.parts = 1U << g_bit_storage(shape.parts) >> 1;
    if (qn_is_cleaned(observation))
        shape.bands = MIN(shape.bands, QN_FOLD_CELLS / shape.bins);
    return qn_cube_new(shape);
}

static void free_work(void *data)
{
    Work *work = data;
    qn_detections_clear(&work->detections);
    qn_candidates_clear(&work->found);
    g_clear_pointer(&work->ranks, g_array_unref);
    g_ptr_array_unref(work->cubes);
    g_free(work);
}

static Work *work_of(QnPhaseContext *ctx, GError **error)
{
    const QnRadioParams *params = params_of(ctx);
    if (ctx->phase_cache)
        return ctx->phase_cache;
    Work *work = g_new(Work, 1);
    *work =
        (Work){qn_detections_new(&params->search), .cubes = g_ptr_array_new_with_free_func(g_free)};
    if (!params->listed && !qn_detections_load_measured(&work->detections, ctx->input, error)) {
        free_work(work);
        return NULL;
    }
    work->found = params->listed ? (QnCandidates){g_array_ref(params->listed), 0}
                                 : qn_candidates_of(&work->detections, QN_PERIODS);
    work->ranks = qn_candidates_best(work->found.list, params->folds);
    for (guint i = 0; i < work->ranks->len; i++) {
        QnCube *cube = cube_for(params, &g_array_index(work->found.list, QnCandidate,
                                                       g_array_index(work->ranks, guint, i)));
        g_ptr_array_add(work->cubes, cube);
        work->size += cube->size;
    }
    ctx->free_phase_cache = free_work;
    return ctx->phase_cache = work;
}

static gboolean is_for_device(const QnPhaseContext *ctx, const Work *work)
{
    return qn_is_cleaned(qn_search_of(ctx)->observation) && work->cubes->len > 0;
}

static gboolean plan(QnPhaseContext *ctx, QnPlan *out, GError **error)
{
    const Work *work = work_of(ctx, error);
    if (!work)
        return FALSE;
    /* The cubes are held once as doubles, and up to four times as floats on their way to the disk.
     */
    *out = (QnPlan){
        .units = 1,
        .first_unit =
            params_of(ctx)->listed ? 0 : 2 * (uint64_t)qn_search_of(ctx)->observation->dms->len,
        .host_bytes = qn_search_host_bytes(qn_search_of(ctx)) + 3 * sizeof(double) * work->size};
    if (is_for_device(ctx, work))
        qn_device_fold_need(work->cubes, &out->least_vram, &out->useful_vram);
    return TRUE;
}

static void *open_state(QnPhaseContext *ctx, GError **error)
{
    State state = {work_of(ctx, error), NULL};
    if (!state.work ||
        (is_for_device(ctx, state.work) &&
         !(state.on_device = qn_device_fold_new(ctx->stream, state.work->cubes, error))))
        return NULL;
    return g_memdup2(&state, sizeof state);
}

static void close_state(void *state)
{
    qn_device_fold_free(((State *)state)->on_device);
    g_free(state);
}

static gboolean load(void *data, GBytes *saved, uint64_t done, GError **error)
{
    (void)saved, (void)done, (void)error;
    const GPtrArray *cubes = ((State *)data)->work->cubes;
    for (guint i = 0; i < cubes->len; i++) {
        QnCube *cube = cubes->pdata[i];
        memset(cube->values, 0, cube->size * sizeof *cube->values);
    }
    return TRUE;
}

/* The cubes of one DM share a reading. */
static gboolean fold_on_host(const GPtrArray *cubes, GError **error)
{
    g_autoptr(GPtrArray) left = g_ptr_array_copy((GPtrArray *)cubes, NULL, NULL);
    g_ptr_array_set_free_func(left, NULL);
    while (left->len > 0) {
        const QnCube *first = left->pdata[0];
        g_autoptr(GPtrArray) together = g_ptr_array_new();
        for (guint i = left->len; i-- > 0;) {
            if (((const QnCube *)left->pdata[i])->trial == first->trial)
                g_ptr_array_add(together, g_ptr_array_steal_index_fast(left, i));
        }
        for (uint64_t piece = 0; piece < qn_cube_pieces(first); piece++) {
            if (!qn_may_go_on(first->observation->rt, error) ||
                !qn_cubes_add_piece((QnCube **)together->pdata, together->len, piece, error))
                return FALSE;
        }
    }
    return TRUE;
}

static gboolean step(void *data, const QnStep *request, GError **error)
{
    (void)request;
    const State *state = data;
    return state->on_device ? qn_device_fold_run(state->on_device, error)
                            : fold_on_host(state->work->cubes, error);
}

static gboolean check(void *data, QnChecked *checked, GError **error)
{
    (void)checked;
    const GPtrArray *cubes = ((const State *)data)->work->cubes;
    for (guint i = 0; i < cubes->len; i++) {
        if (!qn_cube_check(cubes->pdata[i], qn_cube_pieces(cubes->pdata[i]), error))
            return FALSE;
    }
    return TRUE;
}

static GBytes *save(void *data)
{
    const Work *work = ((const State *)data)->work;
    float *values = g_new(float, work->size);
    float *to = values;
    for (guint i = 0; i < work->cubes->len; i++) {
        const QnCube *cube = work->cubes->pdata[i];
        for (size_t k = 0; k < cube->size; k++)
            *to++ = (float)cube->values[k];
    }
    return g_bytes_new_take(values, work->size * sizeof *values);
}

static gboolean damage(void *data, GError **error)
{
    (void)error;
    const GPtrArray *cubes = ((State *)data)->work->cubes;
    if (cubes->len > 0)
        qn_cube_counts(cubes->pdata[0], 0)[0]++;
    return TRUE;
}

static void fit_cube(void *data, size_t index)
{
    void **cube = &((GPtrArray *)data)->pdata[index];
    g_autoptr(QnCube) folded = *cube;
    if (folded->bands == 1)
        qn_cube_level_parts(folded);
    *cube = qn_cube_fit(folded);
    /* The scatter has the pulse in it, until the parts are in line. */
    if (folded->bands == 1)
        qn_cube_level_parts(*cube);
}

static gboolean finish(QnPhaseContext *ctx, GBytes *saved, uint64_t done, QnOutcome *outcome,
                       GError **error)
{
    (void)done;
    Work *work = work_of(ctx, error);
    if (!work)
        return FALSE;
    /* The command that resumes may ask for more or fewer folds. */
    if ((saved ? g_bytes_get_size(saved) : 0) != work->size * sizeof(float)) {
        *outcome = (QnOutcome){.next = &qn_candidates_phase,
                               .output = ctx->input ? g_bytes_ref(ctx->input) : NULL};
        return TRUE;
    }
    const char *from = saved ? g_bytes_get_data(saved, NULL) : NULL;
    for (guint i = 0; from && i < work->cubes->len; i++) {
        QnCube *cube = work->cubes->pdata[i];
        for (size_t k = 0; k < cube->size; k++, from += sizeof(float)) {
            float value = 0;
            memcpy(&value, from, sizeof value);
            cube->values[k] = value;
        }
        if (!qn_cube_is_sound(cube))
            return qn_fail(error, QN_ERROR_DAMAGED, "the checkpoint's profiles make no sense");
    }
    const QnFolds folds = {work->ranks, work->cubes};
    return qn_parallel_until_stopped(ctx->rt, work->cubes->len, fit_cube, work->cubes, error) &&
           (params_of(ctx)->listed
                ? qn_list_report(params_of(ctx), &folds, outcome, error)
                : qn_search_report(params_of(ctx), &work->detections, &folds, outcome, error));
}

const QnPhase qn_candidates_phase = {
    .name = "fold-candidates",
    .unit = "reading",
    .plan = plan,
    .open = open_state,
    .load = load,
    .step = step,
    .check = check,
    .save = save,
    .damage = damage,
    .close = close_state,
    .finish = finish,
    .merge = qn_merge_by_joining,
};
