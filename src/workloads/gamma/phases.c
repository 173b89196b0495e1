#include "workloads/gamma/phases.h"

#include <math.h>

#include "base/error.h"
#include "table/fits_copy.h"
#include "table/input.h"
#include "table/results.h"

static const QnResultColumn PHASE_COLUMNS[] = {
    {.name = "row", QN_RESULT_INTEGER, "%.0f"},  {.name = "mjd", QN_RESULT_REAL, "%.9f"},
    {.name = "delay_s", QN_RESULT_REAL, "%.8f"}, {.name = "phase", QN_RESULT_REAL, "%.6f"},
    {.name = "weight", QN_RESULT_REAL, "%.7g"},
};

gboolean qn_phases_choose_form(const char *path, QnPhasesForm *form, GError **error)
{
    const gboolean is_fits =
        g_regex_match_simple("\\.(fits?|fts|evt)(\\.gz)?$", path, G_REGEX_CASELESS, 0);
    *form = is_fits ? QN_PHASES_IN_FITS : QN_PHASES_AS_CSV;
    return !is_fits || g_ascii_tolower(path[strlen(path) - 1]) != 'z' ||
           qn_fail(error, QN_ERROR_INPUT, "--output: %s would not be compressed; leave out its .gz",
                   path);
}

gboolean qn_phases_prepare(const QnRuntime *rt, QnFold *fold, const char *events,
                           const QnPhotons *photons, GError **error)
{
    if (fold->form != QN_PHASES_IN_FITS)
        return TRUE;
    g_autofree double *column = g_try_new(double, photons->rows);
    if (!column)
        return qn_fail(error, QN_ERROR_NO_FIT, "the host has no memory for a copy of %s", events);
    for (size_t row = 0; row < photons->rows; row++)
        column[row] = NAN;
    for (size_t i = 0; i < photons->count; i++)
        column[photons->list[i].row] = fold->folded.phases[i];
    g_autoptr(QnTable) table = qn_input_open_table(rt->inputs, events, "EVENTS", error);
    if (table)
        fold->events_with_phases =
            qn_fits_copy_with_column(table, "PULSE_PHASE", column, photons->rows, error);
    return fold->events_with_phases != NULL;
}

static GBytes *phase_table(const QnFold *fold, const QnPhotons *photons)
{
    g_autoptr(QnResults) table = qn_results_new(PHASE_COLUMNS, G_N_ELEMENTS(PHASE_COLUMNS));
    for (size_t i = 0; i < photons->count; i++) {
        const QnPhoton *photon = &photons->list[i];
        const QnArrival arrival = qn_photon_arrival(photons, i);
        /* A phase must not be printed as 1. */
        const double phase = fold->folded.phases[i] < 0.9999995 ? fold->folded.phases[i] : 0;
        qn_results_add(table, (double[]){(double)photon->row + 1, qn_photon_mjd(photons, i),
                                         qn_timing_delay(&fold->folded.timing, &arrival), phase,
                                         photon->weight});
    }
    qn_results_sort(table, "row");
    return qn_results_csv(table);
}

void qn_phases_add_file(const QnFold *fold, const QnPhotons *photons, const char *path,
                        QnOutcome *outcome)
{
    if (fold->form != QN_NO_PHASES)
        qn_outcome_add(outcome, path,
                       fold->form == QN_PHASES_IN_FITS ? g_bytes_ref(fold->events_with_phases)
                                                       : phase_table(fold, photons));
}

void qn_phases_add_arrays(const QnFold *fold, const QnPhotons *photons, QnOutcome *outcome)
{
    g_autofree double *weights = g_new(double, photons->count);
    g_autofree uint64_t *rows = g_new(uint64_t, photons->count);
    for (size_t i = 0; i < photons->count; i++) {
        weights[i] = photons->list[i].weight;
        rows[i] = photons->list[i].row;
    }
    const size_t shape[3] = {photons->count};
    qn_outcome_add_array(outcome, "phases", "<f8", fold->folded.phases, shape);
    qn_outcome_add_array(outcome, "weights", "<f8", weights, shape);
    qn_outcome_add_array(outcome, "rows", "<i8", rows, shape);
}
