/* report.c: a finished search as JSON, tables and plots. docs/radio.md lists the columns. */
#include <inttypes.h>
#include <math.h>

#include "table/results.h"
#include "workloads/radio/epoch.h"
#include "workloads/radio/plots/plots.h"
#include "workloads/radio/radio.h"

static double dm_of(const QnSearch *search, const QnCandidate *candidate)
{
    return qn_trial_dm(search->observation, candidate->best.trial);
}

/* Bursts */

static const QnResultColumn BURST_COLUMNS[] = {
    {.name = "sample", QN_RESULT_INTEGER, "%.0f"},
    {.name = "time_s", QN_RESULT_REAL, "%.12g"},
    {.name = "dm", QN_RESULT_REAL, "%.7g"},
    {.name = "snr", QN_RESULT_SCORE, "%.2f"},
    {.name = "width", QN_RESULT_INTEGER, "%.0f"},
    {.name = "sigma", QN_RESULT_SCORE, "%.2f"},
    {.name = "members", QN_RESULT_INTEGER, "%.0f"},
    {.name = "log2_width", QN_RESULT_INTEGER},
    {.name = "trial", QN_RESULT_INTEGER},
    {.name = "first", QN_RESULT_INTEGER},
    {.name = "last", QN_RESULT_INTEGER},
    QN_EPOCH_COLUMNS("mjd"),
};

static double time_of(const QnSearch *search, const QnCandidate *burst)
{
    return qn_burst_middle(burst) * search->observation->head->sample_s;
}

/* PRESTO's and Heimdall's forms list the bursts in the order of time, as those programs do. */
static GBytes *burst_file(QnResults *table, const char *path)
{
    const gboolean is_presto = path && g_str_has_suffix(path, ".singlepulse");
    if (!is_presto && !(path && g_str_has_suffix(path, ".cand")))
        return qn_results_csv(table);
    GString *text =
        g_string_new(is_presto ? "# DM      Sigma      Time (s)     Sample    Downfact\n" : "");
    qn_results_sort(table, "sample");
    qn_results_append_layout(
        table,
        is_presto ? "{dm:%7.2f} {snr:%7.2f} {time_s:%13.6f} {sample:%10.0f}     {width:%3.0f}\n"
                  : "{snr:%.4f}\t{sample:%.0f}\t{time_s:%.9g}\t{log2_width:%.0f}\t{trial:%.0f}\t"
                    "{dm:%.7g}\t{members:%.0f}\t{first:%.0f}\t{last:%.0f}\n",
        text);
    return g_string_free_to_bytes(text);
}

/* Adds the file of the candidates to the outcome, and returns them as JSON. */
static json_t *list_bursts(const QnSearch *search, const GArray *list, const char *path,
                           QnOutcome *outcome)
{
    g_autoptr(QnResults) table = qn_results_new(BURST_COLUMNS, G_N_ELEMENTS(BURST_COLUMNS));
    for (guint i = 0; i < list->len; i++) {
        const QnCandidate *burst = &g_array_index(list, QnCandidate, i);
        const double sigma =
            qn_boxcar_significance(&search->boxcars, burst->best.snr, burst->width);
        qn_results_add(table,
                       (double[]){qn_burst_middle(burst), time_of(search, burst),
                                  dm_of(search, burst), burst->best.snr, burst->width, sigma,
                                  burst->members, round(log2(burst->width)), burst->best.trial,
                                  (double)burst->first, (double)burst->last,
                                  QN_EPOCH_VALUES(search->observation, time_of(search, burst))});
    }
    json_t *objects = qn_results_json(table, "sample time_s dm snr width sigma members mjd");
    qn_outcome_add(outcome, path, burst_file(table, path));
    return objects;
}

/* Periods */

/* The headings are riptide's. */
static const QnResultColumn PERIOD_COLUMNS[] = {
    {.name = "rank", QN_RESULT_INTEGER, "%.0f"},
    {.name = "period_s", QN_RESULT_REAL, "%.12g", "period"},
    {.name = "dm", QN_RESULT_REAL, "%.7g"},
    {.name = "snr", QN_RESULT_SCORE, "%.2f"},
    {.name = "ducy", QN_RESULT_REAL, "%.6f"},
    {.name = "freq", QN_RESULT_REAL, "%.12g"},
    {.name = "peaks", QN_RESULT_INTEGER, "%.0f", "npeaks"},
    {.name = "harmonic.numerator", QN_RESULT_INTEGER, "%.0f", "hfrac_num"},
    {.name = "harmonic.denominator", QN_RESULT_INTEGER, "%.0f", "hfrac_denom"},
    {.name = "harmonic.of", QN_RESULT_INTEGER, "%.0f", "fundamental_rank"},
    {.name = "width", QN_RESULT_INTEGER, "%.0f"},
    {.name = "bins", QN_RESULT_INTEGER, "%.0f"},
    {.name = "mains_hz", QN_RESULT_REAL, "%.6g"},
    QN_EPOCH_COLUMNS("start_mjd"),
};

static json_t *list_periods(const QnSearch *search, const GArray *list, const char *path,
                            QnOutcome *outcome)
{
    g_autoptr(QnResults) table = qn_results_new(PERIOD_COLUMNS, G_N_ELEMENTS(PERIOD_COLUMNS));
    for (guint i = 0; i < list->len; i++) {
        const QnCandidate *found = &g_array_index(list, QnCandidate, i);
        qn_results_add(table, (double[]){i, found->period_s, dm_of(search, found), found->best.snr,
                                         (double)found->width / found->bins, 1 / found->period_s,
                                         found->members, found->numerator, found->denominator,
                                         found->numerator ? found->fundamental : i, found->width,
                                         found->bins, found->mains_hz,
                                         QN_EPOCH_VALUES(search->observation, 0)});
    }
    json_t *objects =
        qn_results_json(table, "period_s dm snr width bins peaks harmonic.of harmonic mains_hz");
    for (guint i = 0; i < list->len; i++) {
        if (!g_array_index(list, QnCandidate, i).numerator)
            json_object_del(json_array_get(objects, i), "harmonic");
        if (g_array_index(list, QnCandidate, i).mains_hz == 0)
            json_object_del(json_array_get(objects, i), "mains_hz");
    }
    qn_outcome_add(outcome, path, qn_results_csv(table));
    return objects;
}

/* Both searches */

/* The candidates that do not come from the mains, which are listed first. */
static guint count_before_mains(const GArray *list)
{
    guint count = 0;
    while (count < list->len && g_array_index(list, QnCandidate, count).mains_hz == 0)
        count++;
    return count;
}

static char *describe_best(const QnSearch *search, QnSort sort, const GArray *list)
{
    if (count_before_mains(list) == 0)
        return g_strdup(sort == QN_BURSTS ? "no burst was found" : "no period was found");
    const QnCandidate *best = &g_array_index(list, QnCandidate, 0);
    return g_strdup_printf("%s %.9g s, DM %.6g, S/N %.1f",
                           sort == QN_BURSTS ? "burst at" : "period",
                           sort == QN_BURSTS ? time_of(search, best) : best->period_s,
                           dm_of(search, best), best->best.snr);
}

/* paths[0] is for the table, and paths[1] for the plot. `plots` is the folder of pages. */
static json_t *report(const QnDetections *detections, QnSort sort, char *const *paths,
                      const char *plots, GString *summary, QnOutcome *outcome, GError **error)
{
    const QnSearch *search = detections->search;
    g_auto(QnCandidates) found = qn_candidates_of(detections, sort);
    g_autofree char *best = describe_best(search, sort, found.list);
    const guint others = count_before_mains(found.list);
    if (!qn_plots_add(detections, sort, found.list, paths[1], plots, outcome, error))
        return NULL;
    json_t *list =
        (sort == QN_BURSTS ? list_bursts : list_periods)(search, found.list, paths[0], outcome);
    g_string_append_printf(summary, "%s%s", summary->len ? "; " : "", best);
    if (others > 1)
        g_string_append_printf(summary, ", the best of %u candidates", others);
    if (others < found.list->len)
        g_string_append_printf(summary, ", apart from %u of the mains at %.2f Hz",
                               found.list->len - others,
                               g_array_index(found.list, QnCandidate, others).mains_hz);
    if (found.dropped)
        g_string_append_printf(summary, " (%" PRIu64 " weaker finds were dropped)", found.dropped);
    const uint32_t dms = search->observation->dms->len;
    return qn_json_pack("{si sI so}", "dms",
                        sort == QN_BURSTS ? dms : qn_search_folded_before(search, dms), "dropped",
                        (json_int_t)found.dropped, "candidates", list);
}

gboolean qn_search_report(const QnRadioParams *params, const QnDetections *detections,
                          QnOutcome *outcome, GError **error)
{
    const QnSearch *search = &params->search;
    g_autoptr(GString) summary = g_string_new(NULL);
    outcome->result = report(detections, search->ffa ? QN_PERIODS : QN_BURSTS, params->outputs,
                             params->outputs[QN_RADIO_PLOTS], summary, outcome, error);
    if (!outcome->result)
        return FALSE;
    qn_epoch_add(search->observation, outcome->result);
    if (detections->values > 0) {
        const double masked = 1 - (double)detections->kept / (double)detections->values;
        json_object_set_new(outcome->result, "masked", json_real(round(masked * 1e6) / 1e6));
        const double left =
            (double)search->observation->live->len / search->observation->head->channels;
        const gboolean is_much = 1 - masked < left / 2;
        qn_log(search->observation->rt, is_much ? QN_LOG_WARNING : QN_LOG_INFO,
               "cleaning masked %.2f %% of the data%s", 100 * masked,
               is_much ? "; look at the file, or search it with --clean none" : "");
    }
    json_int_t trials = 0;
    for (guint i = 0; search->ffa && i < search->ffa->ranges->len; i++)
        trials += g_array_index(search->ffa->ranges, QnFfaRange, i).trials;
    if (search->ffa)
        json_object_set_new(outcome->result, "trials", json_integer(trials));
    if (search->ffa && search->has_bursts &&
        json_object_set_new(outcome->result, "bursts",
                            report(detections, QN_BURSTS, params->outputs + QN_RADIO_BURSTS_OUTPUT,
                                   params->outputs[QN_RADIO_PLOTS], summary, outcome, error)) != 0)
        return FALSE;
    outcome->summary = g_strdup(summary->str);
    return TRUE;
}
