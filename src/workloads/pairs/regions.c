#include "workloads/pairs/regions.h"

#include <math.h>

#include "base/error.h"
#include "io/output.h"
#include "task/outputs.h"
#include "workloads/pairs/bins.h"
#include "workloads/pairs/combine.h"
#include "workloads/pairs/counts_file.h"
#include "workloads/pairs/result.h"

enum {
    MAX_REGIONS = 1024,
};

const QnOption qn_combine_options[] = {
    {"bins", "BINS",
     "merge into these bins, written as for `quern pairs`; each edge must be a saved one", QN_TEXT},
    {"rebin", "N", "merge every N bins of separation", QN_COUNT(1, QN_MAX_BINS)},
    {"mu-bins", "N", "merge into N bins of mu from 0 to 1", QN_COUNT(1, QN_MAX_SIGHT_BINS)},
    {"pi-max", "X", "drop the bins of pi beyond X", QN_REAL(1e-6, QN_LARGEST_EDGE)},
    {"pi-bins", "N", "merge into N equal bins of pi from 0 to --pi-max",
     QN_COUNT(1, QN_MAX_SIGHT_BINS)},
    {"pi-edges", "BINS", "merge into these bins of pi, in place of --pi-max and --pi-bins",
     QN_TEXT},
    {"cross-patch", "RULE",
     "the jackknife's rule for pairs across patches: match, mean or simple (default: as counted)",
     QN_CHOICE(qn_cross_patch_rules)},
    QN_RESULT_OPTIONS,
    {0},
};

typedef struct {
    const QnArgs *args;
    char *paths[QN_FILES];
    GArray *edges, *pi_edges; /* Each is empty if its option is not given. */
    QnCounts *counts;         /* The sum, once the job is prepared. */
} Request;

static void request_free(void *data)
{
    Request *request = data;
    qn_outputs_clear(request->paths, QN_FILES);
    g_array_unref(request->edges);
    g_array_unref(request->pi_edges);
    qn_counts_free(request->counts);
    g_free(request);
}

static gboolean read_request(const QnArgs *args, Request *request, GError **error)
{
    const char *bins = qn_args_get(args, "bins");
    const char *pi_edges = qn_args_get(args, "pi-edges");
    const guint count = g_strv_length((char **)args->operands);
    request->edges = g_array_new(FALSE, FALSE, sizeof(double));
    request->pi_edges = g_array_new(FALSE, FALSE, sizeof(double));
    if (count == 0 || count > MAX_REGIONS)
        return qn_fail(error, QN_ERROR_INPUT,
                       "combine takes 1 to %d files of `quern pairs --save-counts`, as in: %s",
                       MAX_REGIONS, QN_COMBINE_EXAMPLE);
    if (bins && qn_args_has(args, "rebin"))
        return qn_fail(error, QN_ERROR_INPUT, "give either --bins or --rebin");
    if (pi_edges && (qn_args_has(args, "pi-max") || qn_args_has(args, "pi-bins")))
        return qn_fail(error, QN_ERROR_INPUT, "give either --pi-edges, or --pi-max and --pi-bins");
    if (!qn_outputs_parse(args, qn_pairs_file_options, request->paths, QN_RESULT_FILES,
                          (const char *const[]){bins, pi_edges}, 2, error))
        return FALSE;
    for (size_t file = 0; file < QN_RESULT_FILES; file++) {
        if (request->paths[file] && !qn_output_check(request->paths[file], error))
            return FALSE;
    }
    return (!bins || qn_edges_parse("--bins", bins, request->edges, error)) &&
           (!pi_edges || qn_edges_parse("--pi-edges", pi_edges, request->pi_edges, error));
}

static QnJob *parse(const QnWorkload *workload, const QnArgs *args, GError **error)
{
    Request *request = g_memdup2(&(Request){.args = args}, sizeof *request);
    g_autoptr(QnJob) job = qn_job_new(workload, workload->name, json_object(), request);
    job->needs_no_device = TRUE;
    if (!read_request(args, request, error))
        return NULL;
    for (size_t file = 0; file < QN_RESULT_FILES; file++) {
        if (request->paths[file])
            qn_outputs_add(job->outputs, request->paths[file]);
    }
    return g_steal_pointer(&job);
}

/* Rebinning */

static QnBinning binning_of(const GArray *edges)
{
    return edges->len ? (QnBinning){(const double *)(const void *)edges->data, edges->len - 1}
                      : (QnBinning){0};
}

/* Adds the edges of |mu| or |pi| that --mu-bins, --pi-bins and --pi-max ask for, if any. */
static void list_sight_edges(const QnArgs *args, const QnCounts *counts, GArray *edges)
{
    const double top = qn_args_or(args, "pi-max", counts->sight_edges[counts->n_sight]);
    const uint32_t bins = qn_args_count(args, counts->mode == QN_PAIRS_SMU ? "mu-bins" : "pi-bins");
    if (bins == 0 && !qn_args_has(args, "pi-max"))
        return;
    for (uint32_t k = 0; k < bins; k++)
        g_array_append_vals(edges, &(double){top * k / bins}, 1);
    for (uint32_t k = 0; k <= counts->n_sight && bins == 0; k++) {
        const double edge = counts->sight_edges[k];
        if (edge >= 0 && (edge < top * (1 - 1e-12) || edges->len == 0))
            g_array_append_val(edges, edge);
    }
    g_array_append_val(edges, top);
}

/* Puts the image of each edge above 0 in front. */
static void mirror(GArray *edges)
{
    g_autoptr(GArray) side = g_array_copy(edges);
    for (guint k = 0; k < side->len; k++) {
        if (g_array_index(side, double, k) > 0)
            g_array_prepend_vals(edges, &(double){-g_array_index(side, double, k)}, 1);
    }
}

static gboolean check_fit(const QnArgs *args, const Request *request, const QnCounts *counts,
                          GError **error)
{
    static const struct {
        const char *option;
        QnPairsMode mode;
    } restricted[] = {{"mu-bins", QN_PAIRS_SMU},
                      {"pi-max", QN_PAIRS_RPPI},
                      {"pi-bins", QN_PAIRS_RPPI},
                      {"pi-edges", QN_PAIRS_RPPI}};
    for (size_t i = 0; i < G_N_ELEMENTS(restricted); i++) {
        if (qn_args_has(args, restricted[i].option) && counts->mode != restricted[i].mode)
            return qn_fail(error, QN_ERROR_INPUT, "--%s is for the mode %s, and its mode is %s",
                           restricted[i].option, qn_pairs_modes[restricted[i].mode],
                           qn_pairs_modes[counts->mode]);
    }
    const uint32_t factor = qn_args_count(args, "rebin");
    if (factor > 0 && counts->n_bins % factor != 0)
        return qn_fail(error, QN_ERROR_INPUT,
                       "--rebin %u does not divide its %u bins; give the edges with --bins", factor,
                       counts->n_bins);
    if (counts->n_patches == 0 &&
        (request->paths[QN_FILE_COVARIANCE] || request->paths[QN_FILE_SAMPLES]))
        return qn_fail(error, QN_ERROR_INPUT,
                       "it has no patches for --covariance or --samples; count again with "
                       "--jackknife K");
    return counts->kinds[QN_RR].present || !request->paths[QN_FILE_PLOT] ||
           qn_fail(error, QN_ERROR_INPUT, "with no randoms there is no correlation for --plot");
}

static QnCounts *rebin(const QnArgs *args, const Request *request, QnCounts *saved, GError **error)
{
    if (!check_fit(args, request, saved, error) ||
        (qn_args_has(args, "cross-patch") &&
         !qn_counts_set_cross_patch(saved, qn_args_count(args, "cross-patch"), error)))
        return NULL;
    g_autoptr(GArray) edges = g_array_copy(request->edges);
    const uint32_t factor = qn_args_count(args, "rebin");
    for (uint32_t edge = 0; factor > 0 && edge <= saved->n_bins; edge += factor)
        g_array_append_val(edges, saved->edges[edge]);
    g_autoptr(GArray) sight = g_array_copy(request->pi_edges);
    list_sight_edges(args, saved, sight);
    if (qn_counts_is_signed(saved))
        mirror(sight);
    return qn_counts_rebin(saved, binning_of(edges), binning_of(sight), error);
}

/* Each file is rebinned as it is read, so files with different bins may still go together. */
static gboolean prepare(QnJob *job, QnRuntime *rt, GError **error)
{
    Request *request = job->params;
    const char *const *paths = request->args->operands;
    g_autoptr(GPtrArray) regions = g_ptr_array_new_with_free_func((GDestroyNotify)qn_counts_free);
    for (const char *const *path = paths; *path; path++) {
        g_autoptr(QnCounts) saved =
            qn_not_stopped(rt, error) ? qn_counts_load(rt->inputs, *path, error) : NULL;
        if (!saved)
            return FALSE;
        QnCounts *region = rebin(request->args, request, saved, error);
        if (!region) {
            g_prefix_error(error, "%s: ", *path);
            return FALSE;
        }
        g_ptr_array_add(regions, region);
    }
    request->counts =
        qn_counts_combine((const QnCounts *const *)regions->pdata, paths, regions->len, error);
    return request->counts != NULL;
}

/* The phase has no units, since all the work is done in preparing. */

static gboolean plan(QnPhaseContext *ctx, QnPlan *plan, GError **error)
{
    (void)ctx, (void)plan, (void)error;
    return TRUE;
}

static gboolean finish(QnPhaseContext *ctx, GBytes *saved, uint64_t done, QnOutcome *outcome,
                       GError **error)
{
    (void)saved, (void)done, (void)error;
    const Request *request = ctx->job->params;
    qn_counts_report(request->counts, request->paths, ctx->job->wants_arrays, outcome);
    return TRUE;
}

static const QnPhase SUM_PHASE = {.name = "sum", .unit = "unit", .plan = plan, .finish = finish};

const QnWorkload qn_combine_workload = {
    .name = "combine",
    .operands = "FILE...",
    .summary = QN_COMBINE_SUMMARY,
    .example = QN_COMBINE_EXAMPLE,
    .options = qn_combine_options,
    .parse = parse,
    .prepare = prepare,
    .free_params = request_free,
    .phases = (const QnPhase *const[]){&SUM_PHASE, NULL},
};
