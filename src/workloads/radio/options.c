/* options.c: from the command lines of the radio workloads to their parameters. */
#include <math.h>

#include "base/error.h"
#include "base/number.h"
#include "search/options.h"
#include "task/outputs.h"
#include "workloads/radio/files/formats.h"
#include "workloads/radio/fold/device_fold.h"
#include "workloads/radio/radio.h"

static const char *const FILE_OPTIONS[QN_RADIO_FILES] = {"output",      "plot",  "bursts-output",
                                                         "bursts-plot", "plots", "accel"};
static const double ZAP_RADIUS = 1e-3;

enum {
    USUAL_FOLDS = 10,
    USUAL_TOP = 100,
    MOST_RANGES = 32, /* Each range has kernels of its own. */
};

/* Leaves the count as it is if there is no text. */
static gboolean read_count(const char *option, const char *text, uint32_t min, uint32_t max,
                           uint32_t *count, GError **error)
{
    uint64_t value = *count;
    const gboolean ok = !text || qn_parse_uint(option, text, min, max, &value, error);
    *count = (uint32_t)value;
    return ok;
}

static gboolean parse_lists(const QnArgs *args, const char *option, double radius, GArray **spans,
                            QnCleaning *masking, GError **error)
{
    g_autoptr(GPtrArray) texts = qn_args_get_all(args, option + 2);
    for (guint i = 0; i < texts->len; i++) {
        const gboolean is_mask = masking && qn_is_mask_file(texts->pdata[i]);
        if (is_mask && masking->mask_path)
            return qn_fail(error, QN_ERROR_INPUT,
                           "--mask takes one mask of rfifind's, and %s is a second",
                           (const char *)texts->pdata[i]);
        if (masking && g_ascii_strcasecmp(texts->pdata[i], "auto") == 0)
            masking->masks_itself = TRUE;
        else if (is_mask)
            masking->mask_path = g_strdup(texts->pdata[i]);
        else if (!qn_spans_parse(option, texts->pdata[i], radius, spans, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean parse_cleaning(const QnArgs *args, QnCleaning *cleaning, GError **error)
{
    cleaning->is_auto = qn_args_count(args, "clean") != 0;
    cleaning->ifs = (QnIfs)qn_args_count(args, "ifs");
    cleaning->clip = qn_args_number(args, "clip");
    cleaning->zero_dm = qn_args_has(args, "zero-dm");
    if (!parse_lists(args, "--mask", 0, &cleaning->masked, cleaning, error))
        return FALSE;
    for (guint i = 0; cleaning->masked && i < cleaning->masked->len; i++) {
        const QnSpan *span = &g_array_index(cleaning->masked, QnSpan, i);
        if (span->low != floor(span->low) || span->high != floor(span->high))
            return qn_fail(error, QN_ERROR_INPUT,
                           "--mask: %g is no channel's number; --ignore takes frequencies",
                           span->low != floor(span->low) ? span->low : span->high);
    }
    return parse_lists(args, "--ignore", 0, &cleaning->ignored, NULL, error);
}

static gboolean parse_widths(const char *text, QnBoxcarPlan *plan, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(text ? text : "", ",", -1);
    if (g_strv_length(parts) > QN_MAX_WIDTHS)
        return qn_fail(error, QN_ERROR_INPUT, "--widths takes at most %d", QN_MAX_WIDTHS);
    for (uint32_t *width = plan->widths; parts[plan->n_widths]; width++, plan->n_widths++) {
        if (!read_count("--widths", g_strstrip(parts[plan->n_widths]), 1, QN_WIDEST_BURST, width,
                        error))
            return FALSE;
        if (plan->n_widths > 0 && width[0] <= width[-1])
            return qn_fail(error, QN_ERROR_INPUT, "--widths must rise, and %u follows %u", width[0],
                           width[-1]);
    }
    return TRUE;
}

/* `names` and `texts` are for pmin, pmax, bmin and bmax. */
static gboolean add_range(GArray *ranges, const char *const *names, const char *const *texts,
                          GError **error)
{
    QnPeriodRange range = {0};
    if (!qn_parse_number(names[0], texts[0], 1e-7, 1e7, &range.min_s, error) ||
        !qn_parse_number(names[1], texts[1], 1e-7, 1e7, &range.max_s, error) ||
        !read_count(names[2], texts[2], QN_FFA_LEAST_BINS, QN_FFA_MOST_BINS, &range.min_bins,
                    error) ||
        !read_count(names[3], texts[3], MAX(range.min_bins, QN_FFA_LEAST_BINS), QN_FFA_MOST_BINS,
                    &range.max_bins, error))
        return FALSE;
    if (range.max_s <= range.min_s)
        return qn_fail(error, QN_ERROR_INPUT,
                       "%s: the longest period, %g s, must be above the shortest", names[1],
                       range.max_s);
    if (ranges->len && range.min_s < g_array_index(ranges, QnPeriodRange, ranges->len - 1).max_s)
        return qn_fail(error, QN_ERROR_INPUT,
                       "--range: the one from %g s must start where the one before ends, or later",
                       range.min_s);
    g_array_append_val(ranges, range);
    return TRUE;
}

static gboolean parse_ranges(const QnArgs *args, GArray *ranges, GError **error)
{
    const char *const texts[] = {qn_args_get(args, "pmin"), qn_args_get(args, "pmax"),
                                 qn_args_get(args, "bmin"), qn_args_get(args, "bmax")};
    g_autoptr(GPtrArray) given = qn_args_get_all(args, "range");
    if (given->len ? texts[0] || texts[1] || texts[2] || texts[3] : !texts[0] || !texts[1])
        return qn_fail(error, QN_ERROR_INPUT,
                       "ffa needs either --pmin and --pmax, or --range, as in: %s",
                       qn_ffa_workload.example);
    if (given->len > MOST_RANGES)
        return qn_fail(error, QN_ERROR_INPUT,
                       "--range is given %u times, and the limit is %d; join some", given->len,
                       MOST_RANGES);
    for (guint i = 0; i < given->len; i++) {
        g_auto(GStrv) parts = g_strsplit(given->pdata[i], ":", -1);
        const guint count = g_strv_length(parts);
        if (count != 2 && count != 4)
            return qn_fail(error, QN_ERROR_INPUT,
                           "--range: '%s' is not PMIN:PMAX or PMIN:PMAX:BMIN:BMAX",
                           (const char *)given->pdata[i]);
        if (!add_range(
                ranges,
                (const char *const[]){"--range", "--range", "--range's bins", "--range's bins"},
                (const char *const[]){parts[0], parts[1], parts[2], count == 4 ? parts[3] : NULL},
                error))
            return FALSE;
    }
    return given->len ||
           add_range(ranges, (const char *const[]){"--pmin", "--pmax", "--bmin", "--bmax"}, texts,
                     error);
}

static gboolean parse_ffa(const QnArgs *args, QnSearch *search, GError **error)
{
    search->has_bursts = qn_args_has(args, "bursts");
    search->least_snr = qn_args_number(args, "snr");
    search->boxcars.least = qn_args_number(args, "bursts-snr");
    search->widest_share = qn_args_number(args, "duty");
    search->median_s = qn_args_number(args, "median");
    search->every = qn_args_count(args, "ffa-every");
    return parse_ranges(args, search->ranges, error);
}

static gboolean parse_fourier(const QnArgs *args, QnSearch *search, GError **error)
{
    const QnRange hz = qn_args_range(args, "freq");
    search->fourier_request =
        (QnFourierRequest){1U << qn_args_count(args, "harmonics"), qn_args_count(args, "zmax"),
                           hz.low, hz.high, qn_args_number(args, "sigma")};
    search->lists_every_dm = qn_args_has(args, "accel");
    return hz.low < hz.high ||
           qn_fail(error, QN_ERROR_INPUT, "--freq takes a range, such as 100:800");
}

static gboolean names_no_pfd(const QnRadioParams *params, GError **error)
{
    const char *output = params->outputs[QN_RADIO_OUTPUT];
    return !(output && g_str_has_suffix(output, ".pfd")) ||
           qn_fail(error, QN_ERROR_INPUT, "a .pfd file holds one fold; give --plots DIR --pfd");
}

static gboolean parse_periods(const QnArgs *args, const QnWorkload *workload, QnRadioParams *params,
                              GError **error)
{
    const double usual = qn_args_has(args, "plots")  ? USUAL_FOLDS
                         : qn_args_has(args, "plot") ? 1
                                                     : 0;
    params->folds = (uint32_t)qn_args_or(args, "fold", usual);
    return names_no_pfd(params, error) &&
           (workload == &qn_ffa_workload ? parse_ffa : parse_fourier)(args, &params->search,
                                                                      error) &&
           parse_lists(args, "--zap", ZAP_RADIUS, &params->search.zapped, NULL, error);
}

static gboolean parse_list(const QnArgs *args, QnRadioParams *params, GError **error)
{
    params->folds = (uint32_t)qn_args_or(args, "top", USUAL_TOP);
    params->search.observation->cleaning.is_auto |= !qn_args_has(args, "clean");
    if (!names_no_pfd(params, error))
        return FALSE;
    if (params->bins > QN_FOLD_MOST_BINS)
        return qn_fail(error, QN_ERROR_INPUT, "--bins: candidates have at most %d",
                       QN_FOLD_MOST_BINS);
    return !params->dms.is_given ||
           qn_fail(error, QN_ERROR_INPUT, "--candidates gives the DMs; leave out --dm");
}

static gboolean parse_fold(const QnArgs *args, QnRadioParams *params, GError **error)
{
    const int given =
        qn_args_has(args, "period") + qn_args_has(args, "par") + qn_args_has(args, "candidates");
    if (given != 1 || params->dms.low != params->dms.high)
        return qn_fail(error, QN_ERROR_INPUT,
                       "fold needs --period, --par or --candidates, but only one of them, and "
                       "takes one DM, as in: %s",
                       qn_fold_workload.example);
    params->period_s = qn_args_number(args, "period");
    params->bins = qn_args_count(args, "bins");
    params->list_path = g_strdup(qn_args_get(args, "candidates"));
    params->model = (QnPulsarModel){.path = g_strdup(qn_args_get(args, "par")),
                                    .ephemeris_path = g_strdup(qn_args_get(args, "ephem")),
                                    .skipped_keys = g_strdup(qn_args_get(args, "skip-keys"))};
    if (params->period_s > 0)
        params->rotation =
            (QnRotation){1 / params->period_s,
                         -qn_args_number(args, "pdot") / params->period_s / params->period_s, NULL};
    if (params->model.path && params->has_frame &&
        params->search.observation->frame.choice == QN_TOPOCENTRIC)
        return qn_fail(error, QN_ERROR_INPUT, "a par file is barycentric; leave out --frame");
    return !params->list_path || parse_list(args, params, error);
}

static gboolean parse_length(const char *text, uint64_t *length, GError **error)
{
    if (text && g_ascii_strcasecmp(text, "auto") == 0)
        *length = QN_LENGTH_AUTO;
    else if (text)
        return qn_parse_uint("--length", text, 2, UINT64_C(1) << 48, length, error);
    return TRUE;
}

static gboolean parse_files(const QnArgs *args, QnRadioParams *params, GError **error)
{
    static const char *const lists[] = {"mask", "ignore", "zap", "par", "ephem", "candidates"};
    g_autoptr(GPtrArray) inputs = g_ptr_array_new_with_free_func(g_free);
    for (char **path = params->paths; *path; path++) {
        if (g_str_equal(*path, "-")) {
            g_free(*path);
            *path = g_strdup(QN_STDIN_PATH);
            g_ptr_array_add(inputs, g_strdup(*path));
        }
        if (qn_presto_is_dat(*path))
            g_ptr_array_add(inputs, qn_presto_inf_path(*path));
    }
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
        g_autoptr(GPtrArray) texts = qn_args_get_all(args, lists[i]);
        for (guint k = 0; k < texts->len; k++)
            g_ptr_array_add(inputs, g_strdup(texts->pdata[k]));
    }
    return qn_outputs_parse(args, FILE_OPTIONS, params->outputs, QN_RADIO_FILES,
                            (const char *const *)inputs->pdata, inputs->len, error);
}

gboolean qn_radio_parse_options(const QnArgs *args, const QnWorkload *workload,
                                QnRadioParams *params, GError **error)
{
    QnSearch *search = &params->search;
    const gboolean searches = workload->phases[0] == &qn_search_phase;
    if (!args->operands[0])
        return qn_fail(error, QN_ERROR_INPUT, "%s takes files, as in: %s", workload->name,
                       workload->example);
    params->paths = g_strdupv((char **)args->operands);
    const QnRange dms = qn_args_range(args, "dm");
    const double tolerance = qn_option_default(qn_ffa_options, "dm-tolerance"); /* Fold has none. */
    params->dms = (QnDmRequest){qn_args_has(args, "dm"),
                                FALSE,
                                dms.low,
                                dms.high,
                                dms.step,
                                .tolerance = qn_args_or(args, "dm-tolerance", tolerance)};
    search->observation->frame = (QnFrameRequest){
        qn_args_count(args, "frame"), g_strdup(qn_args_get(args, "site")), qn_args_has(args, "ra"),
        qn_args_number(args, "ra"), qn_args_number(args, "dec")};
    params->has_frame = qn_args_has(args, "frame");
    params->writes_pfd = qn_args_has(args, "pfd");
    if (!parse_cleaning(args, &search->observation->cleaning, error) ||
        !parse_widths(qn_args_get(args, "widths"), &search->boxcars, error) ||
        !parse_files(args, params, error))
        return FALSE;
    search->has_bursts = workload == &qn_bursts_workload;
    if (search->has_bursts) {
        search->boxcars.least = qn_args_number(args, "snr");
        return TRUE;
    }
    if (workload != &qn_dedisperse_workload)
        return searches ? parse_periods(args, workload, params, error)
                        : parse_fold(args, params, error);
    if (!parse_length(qn_args_get(args, "length"), &params->length, error))
        return FALSE;
    const char *path = params->outputs[QN_RADIO_OUTPUT];
    return (path && (g_str_has_suffix(path, ".dat") || g_str_has_suffix(path, ".tim"))) ||
           qn_fail(error, QN_ERROR_INPUT, "dedisperse needs -o NAME.dat or -o NAME.tim, as in: %s",
                   workload->example);
}
