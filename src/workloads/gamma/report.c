/* report.c: the tables, the plot and the JSON of a fold or a search. */
#include <math.h>

#include "astro/angles.h"
#include "base/number.h"
#include "io/plot.h"
#include "workloads/gamma/follow.h"
#include "workloads/gamma/gamma.h"
#include "workloads/gamma/par.h"

enum {
    PROFILE_BINS = 50,
    IMAGE_ROWS = 32,
    SHOWN_CYCLES = 2,
};

static const double DEGREES = 180 / G_PI;

/* The profile, and beside it how it holds over time. */
static GBytes *figure(const QnPhotons *photons, const QnModel *model, const char *title)
{
    enum {
        COLUMNS = SHOWN_CYCLES * PROFILE_BINS
    };
    g_autofree double *phases = g_new(double, photons->count);
    qn_model_phases(model, photons, phases);
    const double first_s = photons->list[0].time_s;
    const double span_s = fmax(qn_photons_span_s(photons), 1);
    QnPlotPoint profile[COLUMNS] = {0};
    double image[IMAGE_ROWS][COLUMNS] = {0};
    double sums[IMAGE_ROWS][2] = {0}; /* Of a bin's mean weight and square. */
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
                             {first_mjd, first_mjd + span_s / QN_DAY_S}}},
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

static void add_pulsation(json_t *object, const QnPulsation *pulsation)
{
    json_t *z2 = json_array();
    double sum = 0;
    for (int k = 0; k < QN_HARMONICS; k++)
        json_array_append_new(z2, json_real(sum += pulsation->powers[k]));
    json_object_update_new(object, qn_json_pack("{sf si so}", "h", pulsation->h, "harmonics",
                                                pulsation->harmonics, "z2", z2));
}

static int compare_rows(gconstpointer left, gconstpointer right)
{
    const QnPhoton *a = *(QnPhoton *const *)left;
    const QnPhoton *b = *(QnPhoton *const *)right;
    return (a->row > b->row) - (a->row < b->row);
}

static GBytes *phase_table(const QnPhotons *photons, const QnModel *model)
{
    const QnFrame frame = qn_frame_at(model->of[QN_RA], model->of[QN_DEC]);
    g_autofree double *phases = g_new(double, photons->count);
    g_autoptr(GPtrArray) order = g_ptr_array_new();
    qn_model_phases(model, photons, phases);
    for (size_t i = 0; i < photons->count; i++)
        g_ptr_array_add(order, &photons->list[i]);
    g_ptr_array_sort(order, compare_rows);
    GString *table = g_string_new("row,mjd,delay_s,phase,weight\n");
    for (guint i = 0; i < order->len; i++) {
        const QnPhoton *photon = order->pdata[i];
        const size_t index = (size_t)(photon - photons->list);
        g_string_append_printf(table, "%zu,%.9f,%.8f,%.6f,%.7g\n", photon->row + 1,
                               photons->epoch_mjd + photon->time_s / QN_DAY_S,
                               qn_model_delay(model, &frame, photons, index),
                               fmin(phases[index], 0.999999), photon->weight);
    }
    return g_string_free_to_bytes(table);
}

static void report_fold(const QnGammaParams *params, QnOutcome *outcome)
{
    const QnPulsation pulsation = qn_pulsation_of(&params->model, &params->photons);
    outcome->result = qn_json_pack("{sI sf}", "photons", (json_int_t)params->photons.count,
                                   "log10_chance", log10_chance(pulsation.h));
    add_pulsation(outcome->result, &pulsation);
    outcome->summary =
        g_strdup_printf("H = %.2f with %d harmonic%s, a chance of 10^%.1f; Z2_1 = %.2f and Z2_2 = "
                        "%.2f, of %zu photons",
                        pulsation.h, pulsation.harmonics, pulsation.harmonics > 1 ? "s" : "",
                        log10_chance(pulsation.h), pulsation.powers[0],
                        pulsation.powers[0] + pulsation.powers[1], params->photons.count);
    qn_outcome_leave_no_record(outcome);
    if (params->wants_phases)
        qn_outcome_add(outcome, params->outputs[QN_GAMMA_OUTPUT],
                       phase_table(&params->photons, &params->model));
    add_figure(params, &params->model, pulsation.h, outcome);
}

static void add_candidate(const QnGammaParams *params, const QnPulsar *pulsar, json_t *list,
                          GString *table)
{
    const double *of = pulsar->model.of;
    const QnPulsation pulsation = qn_pulsation_of(&pulsar->model, &params->photons);
    const int harmonic = (int)lround(pulsar->harmonic);
    const gboolean is_placed = params->has_position;
    const double ra = of[QN_RA] * DEGREES;
    const double dec = of[QN_DEC] * DEGREES;
    json_t *object =
        qn_json_pack("{sf sf so? so? sf si}", "freq", of[QN_FREQ], "f1dot", of[QN_F1DOT], "ra",
                     is_placed ? json_real(ra) : NULL, "dec", is_placed ? json_real(dec) : NULL,
                     "s", pulsar->s, "found_at_harmonic", harmonic);
    add_pulsation(object, &pulsation);
    json_array_append_new(list, object);
    g_autofree char *place = is_placed ? g_strdup_printf("%.8f,%.8f", ra, dec) : g_strdup(",");
    g_string_append_printf(table, "%zu,%.15g,%.6e,%s,%.2f,%d,%.2f,%.2f,%.2f,%d",
                           json_array_size(list), of[QN_FREQ], of[QN_F1DOT], place, pulsar->h,
                           pulsation.harmonics, pulsation.powers[0], pulsation.powers[1], pulsar->s,
                           harmonic);
    if (params->box.a1.high > 0) {
        const double pb = 1 / of[QN_ORBIT_HZ] / QN_DAY_S;
        const double tasc = params->photons.epoch_mjd + of[QN_TASC] / QN_DAY_S;
        json_object_update_new(object,
                               qn_json_pack("{sf sf sf}", "pb", pb, "a1", of[QN_A1], "tasc", tasc));
        g_string_append_printf(table, ",%.13g,%.8g,%.9f", pb, of[QN_A1], tasc);
    }
    g_string_append_c(table, '\n');
}

/* Several harmonics of one pulsar may have been followed, and some are beyond those of H. */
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
    json_t *list = json_array();
    GString *table =
        g_string_new("rank,freq,f1dot,ra_deg,dec_deg,h,harmonics,q1,q2,s,found_at_harmonic");
    g_string_append(table, params->box.a1.high > 0 ? ",pb,a1,tasc\n" : "\n");
    for (guint i = 0; i < pulsars->len && json_array_size(list) < params->followed; i++) {
        if (!repeats_a_better(params, best, i))
            add_candidate(params, &best[i], list, table);
    }
    outcome->summary = summarise(params, best);
    outcome->result =
        qn_json_pack("{sI sf sf so}", "photons", (json_int_t)params->photons.count, "epoch_mjd",
                     params->photons.epoch_mjd, "templates", scan->templates, "candidates", list);
    qn_outcome_add(outcome, params->outputs[QN_GAMMA_OUTPUT], g_string_free_to_bytes(table));
    if (params->outputs[QN_GAMMA_PAR_OUT])
        qn_outcome_add(outcome, params->outputs[QN_GAMMA_PAR_OUT],
                       qn_par_write(&best->model, params->photons.epoch_mjd));
    add_figure(params, &best->model, best->h, outcome);
}
