/* report.c: the tables, the plot and the JSON of a fold or a search. */
#include <math.h>

#include "astro/angles.h"
#include "base/number.h"
#include "io/plot.h"
#include "search/significance.h"
#include "table/results.h"
#include "workloads/gamma/doubt.h"
#include "workloads/gamma/gamma.h"
#include "workloads/gamma/par.h"
#include "workloads/gamma/phases.h"

enum {
    PROFILE_BINS = 50,
    IMAGE_ROWS = 32,
    SHOWN_CYCLES = 2,
};

/* Only a search for an orbit has the columns that start with one of these. */
static const char OF_ORBIT[] = "^(pb|a1|tasc)";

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
    {.name = "f2dot", QN_RESULT_REAL, "%.6g"},
    {.name = "log10_false_alarms", QN_RESULT_REAL, "%.2f"},
    {.name = "coherent", QN_RESULT_INTEGER, "%.0f"},
    {.name = "freq_error", QN_RESULT_REAL, "%.2g"},
    {.name = "f1dot_error", QN_RESULT_REAL, "%.2g"},
    {.name = "f2dot_error", QN_RESULT_REAL, "%.2g"},
    {.name = "ra_error", QN_RESULT_REAL, "%.2g", "ra_error_deg"},
    {.name = "dec_error", QN_RESULT_REAL, "%.2g", "dec_error_deg"},
    {.name = "pb_error", QN_RESULT_REAL, "%.2g"},
    {.name = "a1_error", QN_RESULT_REAL, "%.2g"},
    {.name = "tasc_error", QN_RESULT_REAL, "%.2g"},
};

/* Takes from each bin of each row what a steady source gives it above the row's mean. */
static void level_exposure(const QnExposure *exposure, const QnModel *model,
                           double counts[IMAGE_ROWS][PROFILE_BINS])
{
    const QnPhotons edges = qn_exposure_edges(exposure, IMAGE_ROWS);
    g_autofree double *phases = edges.count > 0 ? qn_model_phases(model, &edges) : NULL;
    for (size_t i = 0; i < edges.count; i++) {
        const double freq = qn_frequency_at(model, edges.list[i].time_s);
        const double in_a_bin = freq != 0 ? edges.list[i].weight / freq / PROFILE_BINS : 0;
        for (int bin = 0; bin < PROFILE_BINS; bin++)
            counts[edges.list[i].row][bin] -=
                in_a_bin * (CLAMP(phases[i] * PROFILE_BINS - bin, 0, 1) - phases[i]);
    }
    g_free(edges.list);
}

/* The profile, and beside it how it holds over time. */
static GBytes *figure(const QnExposure *exposure, const QnModel *model, const char *title)
{
    enum {
        COLUMNS = SHOWN_CYCLES * PROFILE_BINS
    };
    const QnPhotons *photons = exposure->photons;
    g_autofree double *phases = qn_model_phases(model, photons);
    const double first_s = photons->list[0].time_s;
    const double span_s = fmax(qn_photons_span_s(photons), 1);
    QnPlotPoint profile[COLUMNS] = {0};
    double counts[IMAGE_ROWS][PROFILE_BINS] = {0};
    double sums[IMAGE_ROWS][2] = {0}; /* A bin's mean sum of weights, and of their squares. */
    for (size_t i = 0; i < photons->count; i++) {
        const double weight = photons->list[i].weight;
        const size_t row = qn_segment_of(photons, IMAGE_ROWS, photons->list[i].time_s);
        sums[row][0] += weight / PROFILE_BINS;
        sums[row][1] += weight * weight / PROFILE_BINS;
        counts[row][(int)(fmax(phases[i], 0) * PROFILE_BINS) % PROFILE_BINS] += weight;
    }
    level_exposure(exposure, model, counts);
    double image[IMAGE_ROWS][COLUMNS];
    for (int column = 0; column < COLUMNS; column++) {
        profile[column].x = (column + 0.5) / PROFILE_BINS;
        for (int row = 0; row < IMAGE_ROWS; row++) {
            const double count = counts[row][column % PROFILE_BINS];
            profile[column].y += count;
            image[row][column] = sums[row][1] > 0 ? (count - sums[row][0]) / sqrt(sums[row][1]) : 0;
        }
    }
    const double first_mjd = photons->epoch_mjd + first_s / QN_DAY_S;
    const double first_day = first_mjd - floor(first_mjd);
    g_autofree char *time_label = g_strdup_printf("days after MJD %.0f", floor(first_mjd));
    const QnPlot plots[] = {
        {.title = title,
         .x_label = "phase",
         .y_label = "weighted counts",
         .series = &(QnSeries){NULL, profile, COLUMNS, TRUE},
         .n_series = 1},
        {.title = "The profile over time",
         .x_label = "phase",
         .y_label = time_label,
         .image = &(QnImage){*image,
                             COLUMNS,
                             IMAGE_ROWS,
                             {0, SHOWN_CYCLES},
                             {first_day, first_day + span_s / QN_DAY_S}},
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
                       figure(&params->exposure, model, title));
}

static void report_fold(const QnGammaParams *params, QnOutcome *outcome)
{
    const QnPulsation pulsation = qn_pulsation_of(&params->fold.model, &params->exposure, NULL);
    const double log10_chance = qn_h_log_chance(pulsation.h) / G_LN10;
    json_t *z2 = json_array();
    for (int k = 0; k < QN_HARMONICS; k++)
        json_array_append_new(z2, json_real(pulsation.z2[k]));
    outcome->result = qn_json_pack("{sI sf sf si so}", "photons", (json_int_t)params->photons.count,
                                   "log10_chance", log10_chance, "h", pulsation.h, "harmonics",
                                   pulsation.harmonics, "z2", z2);
    outcome->summary =
        g_strdup_printf("H = %.2f with %d harmonic%s, a chance of 10^%.1f; Z2_1 = %.2f and Z2_2 = "
                        "%.2f, of %zu photons",
                        pulsation.h, pulsation.harmonics, pulsation.harmonics > 1 ? "s" : "",
                        log10_chance, pulsation.z2[0], pulsation.z2[1], params->photons.count);
    qn_outcome_leave_no_record(outcome);
    if (params->wants_arrays)
        qn_phases_add_arrays(&params->fold, &params->photons, outcome);
    qn_phases_add_file(&params->fold, &params->photons, params->outputs[QN_GAMMA_OUTPUT], outcome);
    add_figure(params, &params->fold.model, pulsation.h, outcome);
}

static gboolean has_column(const QnGammaParams *params, const QnResultColumn *column)
{
    return params->box.a1.high > 0 || !g_regex_match_simple(OF_ORBIT, column->name, 0, 0);
}

static void add_candidate(const QnGammaParams *params, const QnGammaCandidate *candidate,
                          uint32_t rank, QnResults *table)
{
    const QnPulsar *pulsar = &candidate->pulsar;
    const QnPulsation *pulsation = &candidate->pulsation;
    const double *of = pulsar->model.of;
    const double *errors = candidate->errors;
    const double degrees = params->has_position ? 180 / G_PI : NAN;
    const double pb_days = 1 / of[QN_ORBIT_HZ] / QN_DAY_S;
    const double values[G_N_ELEMENTS(CANDIDATE_COLUMNS)] = {
        [1] = rank,
        of[QN_FREQ],
        of[QN_F1DOT],
        of[QN_RA] * degrees,
        of[QN_DEC] * degrees,
        pulsation->h,
        pulsation->harmonics,
        pulsation->powers[0],
        pulsation->powers[1],
        pulsar->s,
        pulsar->harmonic,
        pb_days,
        of[QN_A1],
        params->photons.epoch_mjd + of[QN_TASC] / QN_DAY_S,
        pulsar->model.higher[0],
        candidate->log_false_alarms / G_LN10,
        candidate->is_coherent,
        errors[QN_FREQ],
        errors[QN_F1DOT],
        errors[QN_F2DOT],
        errors[QN_RA] * degrees,
        errors[QN_DEC] * degrees,
        errors[QN_ORBIT_HZ] / of[QN_ORBIT_HZ] * pb_days,
        errors[QN_A1],
        errors[QN_TASC] / QN_DAY_S};
    double row[QN_HARMONICS + G_N_ELEMENTS(CANDIDATE_COLUMNS)];
    memcpy(row, pulsation->z2, sizeof pulsation->z2);
    for (size_t i = 1, at = QN_HARMONICS; i < G_N_ELEMENTS(values); i++) {
        if (has_column(params, &CANDIDATE_COLUMNS[i]))
            row[at++] = values[i];
    }
    qn_results_add(table, row);
}

static QnResults *candidate_table(const QnGammaParams *params, const GArray *candidates)
{
    QnResultColumn columns[G_N_ELEMENTS(CANDIDATE_COLUMNS)];
    size_t count = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(columns); i++) {
        if (has_column(params, &CANDIDATE_COLUMNS[i]))
            columns[count++] = CANDIDATE_COLUMNS[i];
    }
    QnResults *table = qn_results_new(columns, count);
    for (guint i = 0; i < candidates->len; i++)
        add_candidate(params, &g_array_index(candidates, QnGammaCandidate, i), i + 1, table);
    return table;
}

static gboolean stands_out(const QnGammaCandidate *candidate)
{
    return candidate->log_false_alarms < log(QN_FALSE_ALARMS);
}

static char *summarise(const QnGammaParams *params, const QnGammaCandidate *best, const char *doubt)
{
    const double *of = best->pulsar.model.of;
    GString *text = g_string_new(NULL);
    g_string_printf(
        text, "the best candidate has H = %.1f and S = %.1f: %.12g Hz and %.5g Hz/s at MJD %s",
        best->pulsation.h, best->pulsar.s, of[QN_FREQ], of[QN_F1DOT],
        qn_format_number(params->photons.epoch_mjd).text);
    if (params->has_position)
        g_string_append_printf(text, ", at %.12s %.12s",
                               qn_format_angle(of[QN_RA], QN_RIGHT_ASCENSION).text,
                               qn_format_angle(of[QN_DEC], QN_DECLINATION).text);
    if (!stands_out(best)) {
        g_string_append_printf(
            text, "; it is not significant: noise does as well in %.0f %% of such searches",
            -100 * expm1(-exp(best->log_false_alarms)));
        return g_string_free(text, FALSE);
    }
    if (doubt) {
        g_string_append_printf(text, "; it is above the noise, but in doubt: %s", doubt);
        return g_string_free(text, FALSE);
    }
    g_string_append_printf(text,
                           "; it is significant, with a chance of 10^%.1f in the whole search",
                           best->log_false_alarms / G_LN10);
    if (!best->is_coherent)
        g_string_append_printf(text, ", but the model loses its phase, as from timing noise%s",
                               params->photons.are_barycentred
                                   ? " or an orbit"
                                   : ", an orbit or a position that needs a larger --radius");
    return g_string_free(text, FALSE);
}

void qn_gamma_report(const QnScan *scan, const GArray *pulsars, QnOutcome *outcome)
{
    const QnGammaParams *params = (const QnGammaParams *)scan;
    if (!pulsars) {
        report_fold(params, outcome);
        return;
    }
    g_autoptr(GArray) candidates = qn_gamma_rank(params, pulsars);
    const QnGammaCandidate *best = &g_array_index(candidates, QnGammaCandidate, 0);
    g_autoptr(QnResults) table = candidate_table(params, candidates);
    json_t *list = qn_results_json(
        table, "freq f1dot f2dot ra dec s found_at_harmonic h harmonics z2 pb a1 tasc "
               "log10_false_alarms coherent freq_error f1dot_error f2dot_error ra_error dec_error "
               "pb_error a1_error tasc_error");
    g_autofree char *doubt = stands_out(best) ? qn_gamma_doubt(params, &best->pulsar) : NULL;
    outcome->summary = summarise(params, best, doubt);
    outcome->result = qn_json_pack(
        "{sI sf sf sf sb ss? so}", "photons", (json_int_t)params->photons.count, "epoch_mjd",
        params->photons.epoch_mjd, "window_s", params->box.window_s, "templates", scan->templates,
        "significant", stands_out(best) && !doubt, "doubt", doubt, "candidates", list);
    qn_outcome_add(outcome, params->outputs[QN_GAMMA_OUTPUT], qn_results_csv(table));
    if (params->outputs[QN_GAMMA_PAR_OUT])
        qn_outcome_add(outcome, params->outputs[QN_GAMMA_PAR_OUT],
                       qn_par_write(&best->pulsar.model, &params->photons));
    add_figure(params, &best->pulsar.model, best->pulsation.h, outcome);
}
