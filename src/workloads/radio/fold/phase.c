/* phase.c: folds a known pulsar. Folding is one pass over the file, so the host does it. */
#include "base/error.h"
#include "table/results.h"
#include "workloads/radio/epoch.h"
#include "workloads/radio/fold/fit.h"
#include "workloads/radio/fold/pfd.h"
#include "workloads/radio/plots/pages.h"
#include "workloads/radio/radio.h"

static const QnResultColumn COLUMNS[] = {{.name = "phase", QN_RESULT_REAL, "%.6f"},
                                         {.name = "deviations", QN_RESULT_REAL, "%.4f"},
                                         QN_EPOCH_COLUMNS("start_mjd")};

typedef struct {
    QnCube *cube;
    uint64_t done;
} State;

static QnCube *cube_for(const QnPhaseContext *ctx)
{
    const QnRadioParams *params = ctx->job->params;
    return qn_cube_new(
        qn_cube_shape(params->search.observation, 0, params->rotation, params->bins));
}

static gboolean plan(QnPhaseContext *ctx, QnPlan *out, GError **error)
{
    (void)error;
    g_autoptr(QnCube) cube = cube_for(ctx);
    *out = (QnPlan){.units = qn_cube_pieces(cube), .host_bytes = ctx->job->forecast.host_bytes};
    return TRUE;
}

static void *open_state(QnPhaseContext *ctx, GError **error)
{
    (void)error;
    return g_memdup2(&(State){cube_for(ctx), 0}, sizeof(State));
}

static void close_state(void *state)
{
    g_free(((State *)state)->cube);
    g_free(state);
}

static gboolean load(void *data, GBytes *saved, uint64_t done, GError **error)
{
    State *state = data;
    const size_t size = state->cube->size * sizeof(double);
    if (saved && g_bytes_get_size(saved) != size)
        return qn_fail(error, QN_ERROR_DAMAGED, "the checkpoint's profile has the wrong size");
    if (saved)
        memcpy(state->cube->values, g_bytes_get_data(saved, NULL), size);
    state->done = done;
    return qn_cube_is_sound(state->cube) ||
           qn_fail(error, QN_ERROR_DAMAGED, "the checkpoint's profile makes no sense");
}

static gboolean step(void *data, const QnStep *request, GError **error)
{
    State *state = data;
    for (uint64_t i = 0; i < request->units; i++) {
        if (!qn_cubes_add_piece(&state->cube, 1, state->done++, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean check(void *data, QnChecked *checked, GError **error)
{
    (void)checked;
    const State *state = data;
    return qn_cube_check(state->cube, state->done, error);
}

static GBytes *save(void *data)
{
    const QnCube *cube = ((const State *)data)->cube;
    return g_bytes_new(cube->values, cube->size * sizeof(double));
}

static gboolean damage(void *state, GError **error)
{
    (void)error;
    ((State *)state)->cube->values[1]++;
    return TRUE;
}

static gboolean finish(QnPhaseContext *ctx, GBytes *saved, uint64_t done, QnOutcome *outcome,
                       GError **error)
{
    const QnRadioParams *params = ctx->job->params;
    g_autoptr(QnCube) cube = cube_for(ctx);
    if (!load(&(State){cube, 0}, saved, done, error))
        return FALSE;
    g_autofree double *profile = g_new(double, cube->bins);
    qn_cube_profile(cube, 0, profile);
    uint32_t width = 0;
    const double snr = qn_cube_snr(cube, 0, &width);
    g_autoptr(QnCube) best = qn_cube_fit(cube);
    const double period_s = params->period_s > 0 ? params->period_s : 1 / cube->rotation.freq;
    const char *path = params->outputs[QN_RADIO_OUTPUT];
    g_autoptr(QnResults) table = qn_results_new(COLUMNS, G_N_ELEMENTS(COLUMNS));
    for (uint32_t bin = 0; bin < cube->bins; bin++)
        qn_results_add(table, (double[]){(bin + 0.5) / cube->bins, profile[bin],
                                         QN_EPOCH_VALUES(cube->observation, 0)});
    outcome->result = qn_json_pack(
        "{sf sf sf sf si si so s{sf sf sf sf}}", "period_s", period_s, "pdot",
        qn_rotation_pdot(&cube->rotation), "dm", cube->dm, "snr", snr, "width", width, "bins",
        cube->bins, "profile", qn_results_column_json(table, "deviations"), "best", "period_s",
        1 / best->rotation.freq, "pdot", qn_rotation_pdot(&best->rotation), "dm", best->dm, "snr",
        qn_cube_snr(best, 0, &(uint32_t){0}));
    qn_epoch_add(cube->observation, outcome->result);
    outcome->summary = g_strdup_printf("period %.9g s, DM %.6g: S/N %.1f, %u of %u bins wide",
                                       period_s, cube->dm, snr, width, cube->bins);
    qn_outcome_add(outcome, path,
                   path && g_str_has_suffix(path, ".pfd") ? qn_pfd_of(cube)
                                                          : qn_results_csv(table));
    if (params->outputs[QN_RADIO_PLOT])
        qn_outcome_add(outcome, params->outputs[QN_RADIO_PLOT],
                       qn_pulsar_page(cube, best, NULL, 0));
    return TRUE;
}

const QnPhase qn_fold_phase = {
    .name = "fold",
    .unit = "piece",
    .plan = plan,
    .open = open_state,
    .load = load,
    .step = step,
    .check = check,
    .save = save,
    .damage = damage,
    .close = close_state,
    .finish = finish,
};
