/* report.c: a finished search as JSON, tables and plots. docs/radio.md lists the keys and columns.
 */
#include <inttypes.h>
#include <math.h>

#include "workloads/radio/figures.h"
#include "workloads/radio/radio.h"

static double dm_of(const QnSearch *search, const QnCandidate *candidate)
{
    return qn_trial_dm(search->observation, candidate->best.trial);
}

/* Without the digits that a float does not have. */
static double rounded(float value)
{
    return round(value * 1e4) / 1e4;
}

/* Bursts */

static uint64_t sample_of(const QnCandidate *burst)
{
    return burst->best.place + burst->width / 2;
}

static double time_of(const QnSearch *search, const QnCandidate *burst)
{
    return (double)sample_of(burst) * search->observation->head->sample_s;
}

static double sigma_of(const QnSearch *search, const QnCandidate *burst)
{
    return qn_boxcar_significance(&search->boxcars, burst->best.snr, burst->width);
}

static json_t *burst_object(const QnSearch *search, const QnCandidate *burst)
{
    return qn_json_pack("{sI sf sf sf si sf si}", "sample", (json_int_t)sample_of(burst), "time_s",
                        time_of(search, burst), "dm", dm_of(search, burst), "snr",
                        rounded(burst->best.snr), "width", burst->width, "sigma",
                        rounded((float)sigma_of(search, burst)), "members", burst->members);
}

static int in_time(const void *left, const void *right)
{
    return (sample_of(left) > sample_of(right)) - (sample_of(left) < sample_of(right));
}

/* The peers' two forms are in the order of time, as theirs are. */
static GBytes *burst_table(const QnSearch *search, GArray *best_first, const char *path)
{
    const gboolean is_presto = path && g_str_has_suffix(path, ".singlepulse");
    const gboolean is_heimdall = path && g_str_has_suffix(path, ".cand");
    g_autoptr(GArray) list = g_array_copy(best_first);
    if (is_presto || is_heimdall)
        g_array_sort(list, in_time);
    GString *out = g_string_new(is_presto ? "# DM      Sigma      Time (s)     Sample    Downfact\n"
                                : is_heimdall ? ""
                                              : "sample,time_s,dm,snr,width,sigma,members\n");
    for (guint i = 0; i < list->len; i++) {
        const QnCandidate *burst = &g_array_index(list, QnCandidate, i);
        const double dm = dm_of(search, burst);
        const double time_s = time_of(search, burst);
        if (is_presto)
            g_string_append_printf(out, "%7.2f %7.2f %13.6f %10" PRIu64 "     %3u\n", dm,
                                   burst->best.snr, time_s, sample_of(burst), burst->width);
        else if (is_heimdall)
            g_string_append_printf(
                out, "%.4f\t%" PRIu64 "\t%.9g\t%ld\t%u\t%.7g\t%u\t%" PRIu64 "\t%" PRIu64 "\n",
                burst->best.snr, sample_of(burst), time_s, lround(log2(burst->width)),
                burst->best.trial, dm, burst->members, burst->first, burst->last);
        else
            g_string_append_printf(out, "%" PRIu64 ",%.12g,%.7g,%.2f,%u,%.2f,%u\n",
                                   sample_of(burst), time_s, dm, burst->best.snr, burst->width,
                                   sigma_of(search, burst), burst->members);
    }
    return g_string_free_to_bytes(out);
}

/* Periods */

static json_t *period_object(const QnSearch *search, const QnCandidate *found)
{
    json_t *object = qn_json_pack("{sf sf sf si si si}", "period_s", found->period_s, "dm",
                                  dm_of(search, found), "snr", rounded(found->best.snr), "width",
                                  found->width, "bins", found->bins, "peaks", found->members);
    if (found->numerator)
        json_object_set_new(object, "harmonic",
                            qn_json_pack("{si si si}", "of", found->fundamental, "numerator",
                                         found->numerator, "denominator", found->denominator));
    return object;
}

static GBytes *period_table(const QnSearch *search, const GArray *list)
{
    GString *out = g_string_new(
        "rank,period,dm,snr,ducy,freq,npeaks,hfrac_num,hfrac_denom,fundamental_rank,width,bins\n");
    for (guint i = 0; i < list->len; i++) {
        const QnCandidate *found = &g_array_index(list, QnCandidate, i);
        g_string_append_printf(
            out, "%u,%.12g,%.7g,%.2f,%.6f,%.12g,%u,%u,%u,%u,%u,%u\n", i, found->period_s,
            dm_of(search, found), found->best.snr, (double)found->width / found->bins,
            1 / found->period_s, found->members, found->numerator, found->denominator,
            found->numerator ? found->fundamental : i, found->width, found->bins);
    }
    return g_string_free_to_bytes(out);
}

static GBytes *pulsar_figure(const QnSearch *search, const QnCandidates *periods, const char *title,
                             GError **error)
{
    const QnCandidate *best = &g_array_index(periods->list, QnCandidate, 0);
    g_autoptr(QnCube) cube =
        qn_cube_new(search->observation, best->best.trial, best->period_s, best->bins);
    for (uint64_t piece = 0; piece < qn_cube_pieces(cube); piece++) {
        if (!qn_cube_add_piece(cube, piece, error))
            return NULL;
    }
    return qn_pulsar_figure(cube, title, periods->of_top);
}

/* Either */

static char *describe_best(const QnSearch *search, QnSort sort, const GArray *list)
{
    if (list->len == 0)
        return g_strdup(sort == QN_BURSTS ? "no burst was found" : "no period was found");
    const QnCandidate *best = &g_array_index(list, QnCandidate, 0);
    return g_strdup_printf("%s %.9g s, DM %.6g, S/N %.1f",
                           sort == QN_BURSTS ? "burst at" : "period",
                           sort == QN_BURSTS ? time_of(search, best) : best->period_s,
                           dm_of(search, best), best->best.snr);
}

/* `paths` are those of its table and its plot. */
static json_t *report(const QnDetections *detections, QnSort sort, char *const *paths,
                      GString *summary, QnOutcome *outcome, GError **error)
{
    const QnSearch *search = detections->search;
    g_auto(QnCandidates) found = qn_candidates_of(detections, sort);
    g_autofree char *best = describe_best(search, sort, found.list);
    GBytes *figure =
        !paths[1] ? NULL
        : !found.list->len
            ? qn_empty_figure(best)
            : (sort == QN_BURSTS ? qn_burst_figure : pulsar_figure)(search, &found, best, error);
    if (paths[1] && !figure)
        return NULL;
    qn_outcome_add(outcome, paths[0],
                   sort == QN_BURSTS ? burst_table(search, found.list, paths[0])
                                     : period_table(search, found.list));
    if (figure)
        qn_outcome_add(outcome, paths[1], figure);
    g_string_append_printf(summary, "%s%s", summary->len ? "; " : "", best);
    if (found.list->len > 1)
        g_string_append_printf(summary, ", the best of %u candidates", found.list->len);
    if (found.dropped)
        g_string_append_printf(summary, " (%" PRIu64 " weaker finds were dropped)", found.dropped);
    json_t *list = json_array();
    for (guint i = 0; i < found.list->len; i++)
        json_array_append_new(list, (sort == QN_BURSTS ? burst_object : period_object)(
                                        search, &g_array_index(found.list, QnCandidate, i)));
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
                             summary, outcome, error);
    if (!outcome->result)
        return FALSE;
    json_int_t trials = 0;
    for (guint i = 0; search->ffa && i < search->ffa->ranges->len; i++)
        trials += g_array_index(search->ffa->ranges, QnFfaRange, i).trials;
    if (search->ffa)
        json_object_set_new(outcome->result, "trials", json_integer(trials));
    if (search->ffa && search->has_bursts &&
        json_object_set_new(outcome->result, "bursts",
                            report(detections, QN_BURSTS, params->outputs + QN_RADIO_BURSTS_OUTPUT,
                                   summary, outcome, error)) != 0)
        return FALSE;
    outcome->summary = g_strdup(summary->str);
    return TRUE;
}
