#include "workloads/gamma/phases.h"

#include <math.h>

#include "table/results.h"

static const QnResultColumn PHASE_COLUMNS[] = {
    {.name = "row", QN_RESULT_INTEGER, "%.0f"},  {.name = "mjd", QN_RESULT_REAL, "%.9f"},
    {.name = "delay_s", QN_RESULT_REAL, "%.8f"}, {.name = "phase", QN_RESULT_REAL, "%.6f"},
    {.name = "weight", QN_RESULT_REAL, "%.7g"},
};

static GBytes *phase_table(const QnPhotons *photons, const QnModel *model)
{
    const QnFrame frame = qn_frame_at(model->of[QN_RA], model->of[QN_DEC]);
    g_autofree double *phases = qn_model_phases(model, photons);
    g_autoptr(QnResults) table = qn_results_new(PHASE_COLUMNS, G_N_ELEMENTS(PHASE_COLUMNS));
    for (size_t i = 0; i < photons->count; i++) {
        const QnPhoton *photon = &photons->list[i];
        const double phase = fmin(phases[i], 0.999999); /* It must not be printed as 1. */
        qn_results_add(table, (double[]){(double)photon->row + 1,
                                         photons->epoch_mjd + photon->time_s / QN_DAY_S,
                                         qn_model_delay(model, &frame, photons, i), phase,
                                         photon->weight});
    }
    qn_results_sort(table, "row");
    return qn_results_csv(table);
}

void qn_phases_add_file(const QnFold *fold, const QnPhotons *photons, const char *path,
                        QnOutcome *outcome)
{
    if (fold->wants_phases)
        qn_outcome_add(outcome, path, phase_table(photons, &fold->model));
}

void qn_phases_add_arrays(const QnFold *fold, const QnPhotons *photons, QnOutcome *outcome)
{
    g_autofree double *phases = qn_model_phases(&fold->model, photons);
    g_autofree double *weights = g_new(double, photons->count);
    g_autofree uint64_t *rows = g_new(uint64_t, photons->count);
    for (size_t i = 0; i < photons->count; i++) {
        weights[i] = photons->list[i].weight;
        rows[i] = photons->list[i].row;
    }
    const size_t shape[3] = {photons->count};
    qn_outcome_add_array(outcome, "phases", "<f8", phases, shape);
    qn_outcome_add_array(outcome, "weights", "<f8", weights, shape);
    qn_outcome_add_array(outcome, "rows", "<i8", rows, shape);
}
