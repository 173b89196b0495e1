/* report.c: the tables, the plot and the JSON of a fold or a search. */
#include <math.h>

#include "astro/angles.h"
#include "base/number.h"
#include "io/plot.h"
#include "table/results.h"
#include "workloads/gamma/gamma.h"
#include "workloads/gamma/par.h"

enum {
    PROFILE_BINS = 50,
    IMAGE_ROWS = 32,
    SHOWN_CYCLES = 2,
    ORBIT_COLUMNS = 3, /* The last of CANDIDATE_COLUMNS, which only a search for an orbit has. */
};

static const QnResultColumn PHASE_COLUMNS[] = {
    {.name = "row", QN_RESULT_INTEGER, "%.0f"},  {.name = "mjd", QN_RESULT_REAL, "%.9f"},
    {.name = "delay_s", QN_RESULT_REAL, "%.8f"}, {.name = "phase", QN_RESULT_REAL, "%.6f"},
    {.name = "weight", QN_RESULT_REAL, "%.7g"},
};

static const QnResultColumn CANDIDATE_COLUMNS[] = {
    {.name = "z2", QN_RESULT_REAL, .length = QN_HARMONICS},
    {.name = "rank", QN_RESULT_INTEGER, "%.0f"},
    {.name = "freq", QN_RESULT_REAL, "%.15g"},
    {.name = "f1dot", QN_RESULT_REAL, "%.6e"},
    {.name = "ra", QN_RESULT_REAL, "%.8f", "ra_deg"},
    {.name = "dec", QN_RESULT_REAL, "%.8f", "dec_deg"},
    {.name = "h", QN_RESULT_REAL, "%.2f"},
    {.name = "harmonics", QN_RESULT_INTEGER, "%.0f"},
    {.name = "q1", QN_RESULT_REAL, "%.2f"},
    {.name = "q2", QN_RESULT_REAL, "%.2f"},
    {.name = "s", QN_RESULT_REAL, "%.2f"},
    {.name = "found_at_harmonic", QN_RESULT_INTEGER, "%.0f"},
    {.name = "pb", QN_RESULT_REAL, "%.13g"},
    {.name = "a1", QN_RESULT_REAL, "%.8g"},
    {.name = "tasc", QN_RESULT_REAL, "%.9f"},
};

/* The profile, and beside it how it holds over time. */
static GBytes *figure(const QnPhotons *photons, const QnModel *model, const char *title)
{
    enum {
        COLUMNS = SHOWN_CYCLES * PROFILE_BINS
    };
    g_autofree double *phases = qn_model_phases(model, photons);
    const double first_s = photons->list[0].time_s;
    const double span_s = fmax(qn_photons_span_s(photons), 1);
    QnPlotPoint profile[COLUMNS] = {0};
    double image[IMAGE_ROWS][COLUMNS] = {0};
    double sums[IMAGE_ROWS][2] = {0}; /* A bin's mean sum of weights, and of their squares. */
    for (size_t i = 0; i < photons->count; i++) {
        const double weight = photons->list[i].weight;
        const int row =
            MIN((int)((photons->list[i].time_s - first_s) / span_s * IMAGE_ROWS), IMAGE_ROWS - 1);
        sums[row][0] += weight / PROFILE_BINS;
        sums[row][1] += weight * weight / PROFILE_BINS;
        for (int bin = (int)(fmax(phases[i], 0) * PROFILE_BINS) % PROFILE_BINS; bin < COLUMNS;
             bin += PROFILE_BINS) {
            profile[bin].y += weight;
            image[row][bin] += weight;
        }
    }
    for (int bin = 0; bin < COLUMNS; bin++) {
        profile[bin].x = (bin + 0.5) / PROFILE_BINS;
        for (int row = 0; row < IMAGE_ROWS; row++)
            image[row][bin] =
                sums[row][1] > 0 ? (image[row][bin] - sums[row][0]) / sqrt(sums[row][1]) : 0;
    }
    const double first_mjd = photons->epoch_mjd + first_s / QN_DAY_S;
    const QnPlot plots[] = {
        {.title = title,
         .x_label = "phase",
         .y_label = "weighted counts",
         .series = &(QnSeries){NULL, profile, COLUMNS, TRUE},
         .n_series = 1},
        {.title = "The profile over time",
         .x_label = "phase",
         .y_label = "time (MJD)",
         .image = &(QnImage){*image,
                             COLUMNS,
                             IMAGE_ROWS,
                             {0, SHOWN_CYCLES},
                             {first_mjd, first_mjd + span_s / QN_DAY_S}},
         .shades = {.label = "deviations", .low = -1, .high = 4, .knee = 4}},
    };
    return qn_plots_svg(plots, G_N_ELEMENTS(plots));
}

static void add_figure(const QnGammaParams *params, const QnModel *model, double h,
                       QnOutcome *outcome)
{
    g_autofree char *title = g_strdup_printf("%.12g Hz: H = %.1f", model->of[QN_FREQ], h);
    if (params->outputs[QN_GAMMA_PLOT])
        qn_outcome_add(outcome, params->outputs[QN_GAMMA_PLOT],
                       figure(&params->photons, model, title));
}

/* The chance of so high an H in one trial on noise. */
static double log10_chance(double h)
{
    return -0.4 * h / G_LN10;
}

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

/* The photons are in the order of time, and rows count from 0. */
static void add_phase_arrays(const QnPhotons *photons, const QnModel *model, QnOutcome *outcome)
{
    g_autofree double *phases = qn_model_phases(model, photons);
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

static void report_fold(const QnGammaParams *params, QnOutcome *outcome)
{
    const QnPulsation pulsation = qn_pulsation_of(&params->model, &params->photons);
    json_t *z2 = json_array();
    for (int k = 0; k < QN_HARMONICS; k++)
        json_array_append_new(z2, json_real(pulsation.z2[k]));
    outcome->result = qn_json_pack("{sI sf sf si so}", "photons", (json_int_t)params->photons.count,
                                   "log10_chance", log10_chance(pulsation.h), "h", pulsation.h,
                                   "harmonics", pulsation.harmonics, "z2", z2);
    outcome->summary = g_strdup_printf(
        "H = %.2f with %d harmonic%s, a chance of 10^%.1f; Z2_1 = %.2f and Z2_2 = "
        "%.2f, of %zu photons",
        pulsation.h, pulsation.harmonics, pulsation.harmonics > 1 ? "s" : "",
        log10_chance(pulsation.h), pulsation.z2[0], pulsation.z2[1], params->photons.count);
    qn_outcome_leave_no_record(outcome);
    if (params->wants_arrays)
        add_phase_arrays(&params->photons, &params->model, outcome);
    if (params->wants_phases)
        qn_outcome_add(outcome, params->outputs[QN_GAMMA_OUTPUT],
                       phase_table(&params->photons, &params->model));
    add_figure(params, &params->model, pulsation.h, outcome);
}

static void add_candidate(const QnGammaParams *params, const QnPulsar *pulsar, uint32_t rank,
                          QnResults *table)
{
    const double *of = pulsar->model.of;
    const QnPulsation pulsation = qn_pulsation_of(&pulsar->model, &params->photons);
    const double degrees = params->has_position ? 180 / G_PI : NAN;
    double row[QN_HARMONICS + G_N_ELEMENTS(CANDIDATE_COLUMNS) - 1] = {
        [QN_HARMONICS] = rank,
        of[QN_FREQ],
        of[QN_F1DOT],
        of[QN_RA] * degrees,
        of[QN_DEC] * degrees,
        pulsation.h,
        pulsation.harmonics,
        pulsation.powers[0],
        pulsation.powers[1],
        pulsar->s,
        pulsar->harmonic,
        1 / of[QN_ORBIT_HZ] / QN_DAY_S,
        of[QN_A1],
        params->photons.epoch_mjd + of[QN_TASC] / QN_DAY_S};
    memcpy(row, pulsation.z2, sizeof pulsation.z2);
    qn_results_add(table, row);
}

/* Several harmonics of one pulsar may have been followed, and some are beyond the harmonics that H
 * sums. */
static gboolean repeats_a_better(const QnGammaParams *params, const QnPulsar *pulsars, guint index)
{
    const double span_s = qn_photons_span_s(&params->photons);
    const double freq = pulsars[index].model.of[QN_FREQ];
    for (guint i = 0; i < index; i++) {
        const double better = pulsars[i].model.of[QN_FREQ];
        if (fabs(freq - better) < params->grid.freq.step ||
            fabs(remainder(freq, better)) * span_s < 1)
            return TRUE;
    }
    return FALSE;
}

static char *summarise(const QnGammaParams *params, const QnPulsar *best)
{
    const double *of = best->model.of;
    GString *text = g_string_new(NULL);
    g_string_printf(text, "the best candidate has H = %.1f: %.12g Hz and %.5g Hz/s at MJD %s",
                    best->h, of[QN_FREQ], of[QN_F1DOT],
                    qn_format_number(params->photons.epoch_mjd).text);
    if (params->has_position)
        g_string_append_printf(text, ", at %.12s %.12s",
                               qn_format_angle(of[QN_RA], QN_RIGHT_ASCENSION).text,
                               qn_format_angle(of[QN_DEC], QN_DECLINATION).text);
    return g_string_free(text, FALSE);
}

void qn_gamma_report(const QnScan *scan, const GArray *pulsars, QnOutcome *outcome)
{
    const QnGammaParams *params = (const QnGammaParams *)scan;
    if (!pulsars) {
        report_fold(params, outcome);
        return;
    }
    const QnPulsar *best = (const QnPulsar *)pulsars->data;
    g_autoptr(QnResults) table =
        qn_results_new(CANDIDATE_COLUMNS, G_N_ELEMENTS(CANDIDATE_COLUMNS) -
                                              (params->box.a1.high > 0 ? 0 : ORBIT_COLUMNS));
    for (guint i = 0, rank = 0; i < pulsars->len && rank < params->followed; i++) {
        if (!repeats_a_better(params, best, i))
            add_candidate(params, &best[i], ++rank, table);
    }
    json_t *list =
        qn_results_json(table, "freq f1dot ra dec s found_at_harmonic h harmonics z2 pb a1 tasc");
    outcome->summary = summarise(params, best);
    outcome->result =
        qn_json_pack("{sI sf sf so}", "photons", (json_int_t)params->photons.count, "epoch_mjd",
                     params->photons.epoch_mjd, "templates", scan->templates, "candidates", list);
    qn_outcome_add(outcome, params->outputs[QN_GAMMA_OUTPUT], qn_results_csv(table));
    if (params->outputs[QN_GAMMA_PAR_OUT])
        qn_outcome_add(outcome, params->outputs[QN_GAMMA_PAR_OUT],
                       qn_par_write(&best->model, params->photons.epoch_mjd));
    add_figure(params, &best->model, best->h, outcome);
}
