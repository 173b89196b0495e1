/* options.c: the command line of `quern waves`. */
#include "astro/angles.h"
#include "base/error.h"
#include "base/number.h"
#include "workloads/waves/waves.h"

const QnOption qn_waves_options[] = {
    {"ra", "ANGLE", "where to search, such as 23:23:27.9 or 6.1238rad"},
    {"dec", "ANGLE", "such as +58:48:42 or 58.81deg"},
    {"ref-time", "GPS", "when the source has these frequencies, at the barycentre"},
    {"freq", "LO:HI[:STEP]", "in Hz; with a step, both ends are tried"},
    {"f1dot", "LO:HI[:STEP]", "in Hz/s (default: 0)"},
    {"f2dot", "LO:HI[:STEP]", "in Hz/s^2 (default: 0)"},
    {"mismatch", "M",
     "the largest share of 2F that a step which is not given may lose (default: 0.2)"},
    {"sqrt-sn", "A,B",
     "the noise, in 1/sqrt(Hz): one value, or one a detector in the order H1, L1, V1 "
     "(default: a running median)"},
    {"segment", "S", "add up the 2F of segments of this length"},
    {"segments", "FILE", "or of those in this list of GPS starts and ends"},
    {"method", "NAME", "scan by resamp or demod (default: whichever is less work)"},
    {"top", "N", "how many templates to list (default: 100)"},
    {"output", "FILE", "(or -o) write the list there"},
    {"plot", "FILE", "draw 2F against frequency, as SVG"},
    {NULL, NULL, NULL},
};

static gboolean parse_noise(const char *text, QnWavesBox *box, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(text ? text : "", ",", -1);
    box->n_sqrt_sn = g_strv_length(parts);
    if (box->n_sqrt_sn > QN_DETECTORS || (text && !*text))
        return qn_fail(error, QN_ERROR_INPUT,
                       "--sqrt-sn takes 1 to %d values, such as 1e-23,1.5e-23", QN_DETECTORS);
    for (uint32_t i = 0; i < box->n_sqrt_sn; i++) {
        if (!qn_parse_number("--sqrt-sn", g_strstrip(parts[i]), 1e-35, 1e10, &box->sqrt_sn[i],
                             error))
            return FALSE;
    }
    return TRUE;
}

static gboolean parse_method(const char *text, QnWavesBox *box, GError **error)
{
    box->method = !text                                     ? QN_METHOD_AUTO
                  : g_ascii_strcasecmp(text, "resamp") == 0 ? QN_RESAMPLING
                                                            : QN_DEMODULATION;
    return box->method != QN_DEMODULATION || g_ascii_strcasecmp(text, "demod") == 0 ||
           qn_fail(error, QN_ERROR_INPUT, "--method: '%s' is neither resamp nor demod", text);
}

static gboolean parse_box(const QnArgs *args, QnWavesBox *box, GError **error)
{
    static const char *const needed[] = {"ra", "dec", "ref-time", "freq"};
    for (size_t i = 0; i < G_N_ELEMENTS(needed); i++) {
        if (!qn_args_get(args, needed[i]))
            return qn_fail(error, QN_ERROR_INPUT, "waves needs --%s, as in: %s", needed[i],
                           qn_waves_workload.example);
    }
    return qn_parse_angle("--ra", qn_args_get(args, "ra"), QN_RIGHT_ASCENSION, &box->ra, error) &&
           qn_parse_angle("--dec", qn_args_get(args, "dec"), QN_DECLINATION, &box->dec, error) &&
           qn_args_number(args, "--ref-time", 0, INT32_MAX, &box->reference_gps_s, error) &&
           qn_args_range(args, "--freq", 0.01, 1e4, TRUE, &box->spins[0], error) &&
           qn_args_range(args, "--f1dot", -1e-3, 1e-3, TRUE, &box->spins[1], error) &&
           qn_args_range(args, "--f2dot", -1e-9, 1e-9, TRUE, &box->spins[2], error) &&
           qn_args_number(args, "--mismatch", 1e-4, 10, &box->mismatch, error) &&
           qn_args_number(args, "--segment", 1, 1e10, &box->segment_s, error) &&
           parse_noise(qn_args_get(args, "sqrt-sn"), box, error) &&
           parse_method(qn_args_get(args, "method"), box, error);
}

gboolean qn_waves_parse_options(const QnArgs *args, QnWavesParams *params, GError **error)
{
    if (!args->operands[0])
        return qn_fail(error, QN_ERROR_INPUT, "waves takes files of SFTs, as in: %s",
                       qn_waves_workload.example);
    params->paths = g_strdupv((char **)args->operands);
    params->segments_path = g_strdup(qn_args_get(args, "segments"));
    if (params->segments_path && qn_args_get(args, "segment"))
        return qn_fail(error, QN_ERROR_INPUT, "give --segment or --segments, not both");
    g_autoptr(GPtrArray) taken = g_ptr_array_new_with_free_func(g_free);
    for (char **path = params->paths; *path; path++)
        g_ptr_array_add(taken, g_strdup(*path));
    if (params->segments_path)
        g_ptr_array_add(taken, g_strdup(params->segments_path));
    return parse_box(args, &params->box, error) &&
           qn_args_count(args, "--top", 1, 100000, &params->listed, error) &&
           qn_args_output(args, "output", taken, &params->outputs[QN_WAVES_OUTPUT], error) &&
           qn_args_output(args, "plot", taken, &params->outputs[QN_WAVES_PLOT], error);
}
