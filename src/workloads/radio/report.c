/* report.c: a finished search as JSON, tables and plots. docs/radio.md lists the columns. */
#include <inttypes.h>
#include <math.h>

#include "table/results.h"
#include "workloads/radio/epoch.h"
#include "workloads/radio/fourier/accel.h"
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

/* All searches */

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
    if (search->fourier)
        return g_strdup_printf("%.10g Hz, z %.1f, DM %.6g, sigma %.1f", 1 / best->period_s,
                               best->fdot * pow(qn_search_duration_s(search), 2),
                               dm_of(search, best), qn_candidate_sigma(best));
    return g_strdup_printf("%s %.9g s, DM %.6g, S/N %.1f",
                           sort == QN_BURSTS ? "burst at" : "period",
                           sort == QN_BURSTS ? time_of(search, best) : best->period_s,
                           dm_of(search, best), best->best.snr);
}

static json_t *report(const QnRadioParams *params, const QnDetections *detections, QnSort sort,
                      const QnFolds *folds, GString *summary, QnOutcome *outcome, GError **error)
{
    const QnSearch *search = detections->search;
    const gboolean is_second = sort == QN_BURSTS && search->ffa;
    const QnPagesFolder folder = qn_pages_folder_of(params);
    g_auto(QnCandidates) found = qn_candidates_of(detections, sort);
    g_autoptr(GArray) sorted = qn_top_list(detections->all[sort]);
    g_autofree char *best = describe_best(search, sort, found.list);
    const guint others = count_before_mains(found.list);
    if (!qn_plots_add(&(QnFindings){search, sort, found.list, sorted}, folds,
                      params->outputs[is_second ? QN_RADIO_BURSTS_PLOT : QN_RADIO_PLOT], &folder,
                      outcome, error) ||
        !qn_accel_add(detections, found.list, params->outputs[QN_RADIO_ACCEL], outcome, error))
        return NULL;
    json_t *list =
        sort == QN_PERIODS
            ? qn_period_table(params, found.list, folds, outcome)
            : list_bursts(search, found.list,
                          params->outputs[is_second ? QN_RADIO_BURSTS_OUTPUT : QN_RADIO_OUTPUT],
                          outcome);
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
                          const QnFolds *folds, QnOutcome *outcome, GError **error)
{
    const QnSearch *search = &params->search;
    g_autoptr(GString) summary = g_string_new(NULL);
    outcome->result = report(params, detections, search->gathered ? QN_PERIODS : QN_BURSTS, folds,
                             summary, outcome, error);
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
    if (search->fourier)
        json_object_set_new(outcome->result, "duration_s", json_real(qn_search_duration_s(search)));
    json_int_t trials = 0;
    for (guint i = 0; search->ffa && i < search->ffa->ranges->len; i++)
        trials += g_array_index(search->ffa->ranges, QnFfaRange, i).trials;
    if (search->ffa)
        json_object_set_new(outcome->result, "trials", json_integer(trials));
    if (search->ffa && search->has_bursts &&
        json_object_set_new(
            outcome->result, "bursts",
            report(params, detections, QN_BURSTS, folds, summary, outcome, error)) != 0)
        return FALSE;
    outcome->summary = g_strdup(summary->str);
    return TRUE;
}

gboolean qn_list_report(const QnRadioParams *params, const QnFolds *folds, QnOutcome *outcome,
                        GError **error)
{
    const QnPagesFolder folder = qn_pages_folder_of(params);
    if (!qn_plots_add(&(QnFindings){&params->search, QN_PERIODS, params->listed, NULL}, folds,
                      params->outputs[QN_RADIO_PLOT], &folder, outcome, error))
        return FALSE;
    guint best = 0;
    double best_snr = 0;
    for (guint i = 0; i < folds->cubes->len; i++) {
        const double snr = qn_cube_snr(folds->cubes->pdata[i], 0, &(uint32_t){0});
        best = snr > best_snr ? i : best;
        best_snr = fmax(best_snr, snr);
    }
    const QnCube *cube = folds->cubes->pdata[best];
    outcome->result =
        qn_json_pack("{so}", "candidates", qn_period_table(params, params->listed, folds, outcome));
    qn_epoch_add(params->search.observation, outcome->result);
    outcome->summary =
        g_strdup_printf("the brightest of %u is at rank %u: period %.9g s, DM %.6g, S/N %.1f",
                        folds->cubes->len, best, 1 / cube->rotation.freq, cube->dm, best_snr);
    return TRUE;
}
