/* options.c: the command line of `quern waves`. */
#include "search/options.h"
#include "base/error.h"
#include "base/number.h"
#include "task/output_options.h"
#include "workloads/waves/waves.h"

static const char *const FILE_OPTIONS[QN_WAVES_FILES] = {"output", "plot"};
static const double LEAST_STEP = 1e-40;

const QnOption qn_waves_options[] = {
    {"ra", "ANGLE", "the right ascension to search, such as 23:23:27.9 or 6.1238rad"},
    {"dec", "ANGLE", "the declination to search, such as +58:48:42 or 58.81deg"},
    {"ref-time", "GPS", "when --freq and its derivatives hold, in GPS seconds at the barycentre"},
    {"freq", "LO:HI[:STEP]",
     "the wave frequencies to search, in Hz; with a step, both ends are tried"},
    {"f1dot", "LO:HI[:STEP]", "the frequency derivatives to search, in Hz/s (default: 0)"},
    {"f2dot", "LO:HI[:STEP]", "the second derivatives to search, in Hz/s^2 (default: 0)"},
    {"mismatch", "M",
     "the largest share of a signal that one parameter's steps may lose (default: 0.2)"},
    {"sqrt-sn", "A,B",
     "the noise in 1/sqrt(Hz), for all or for each of H1, L1, V1 (default: a running median)"},
    {"segment", "S", "add up the 2F of segments of S seconds (default: one segment)"},
    {"segments", "FILE", "add up the 2F of the segments in this list of GPS starts and ends"},
    {"method", "NAME", "scan by resamp or demod (default: whichever is less work)"},
    {"candidates", "N", "list the N loudest templates (default: 100)"},
    {"top", "N", "the same as --candidates"},
    {"output", "FILE", "write the candidates here and not to stdout; also -o"},
    {"plot", "FILE", "draw the loudest templates' 2F against frequency, as SVG"},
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

static gboolean parse_method(const QnArgs *args, QnWavesBox *box, GError **error)
{
    int index = -1;
    if (!qn_args_choice(args, "--method", (const char *const[]){"resamp", "demod", NULL}, &index,
                        error))
        return FALSE;
    box->method = index < 0 ? QN_METHOD_AUTO : index == 0 ? QN_RESAMPLING : QN_DEMODULATION;
    return TRUE;
}

static gboolean parse_box(const QnArgs *args, QnWavesBox *box, GError **error)
{
    static const char *const needed[] = {"ra", "dec", "ref-time", "freq"};
    for (size_t i = 0; i < G_N_ELEMENTS(needed); i++) {
        if (!qn_args_get(args, needed[i]))
            return qn_fail(error, QN_ERROR_INPUT, "waves needs --%s, as in: %s", needed[i],
                           qn_waves_workload.example);
    }
    return qn_args_position(args, &box->ra, &box->dec, error) &&
           qn_args_number(args, "--ref-time", 0, INT32_MAX, &box->reference_gps_s, error) &&
           qn_args_range(args, "--freq", 0.01, 1e4, LEAST_STEP, &box->spins[0], error) &&
           qn_args_range(args, "--f1dot", -1e-3, 1e-3, LEAST_STEP, &box->spins[1], error) &&
           qn_args_range(args, "--f2dot", -1e-9, 1e-9, LEAST_STEP, &box->spins[2], error) &&
           qn_args_number(args, "--mismatch", 1e-4, 10, &box->mismatch, error) &&
           qn_args_number(args, "--segment", 1, 1e10, &box->segment_s, error) &&
           parse_noise(qn_args_get(args, "sqrt-sn"), box, error) && parse_method(args, box, error);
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
    return parse_box(args, &params->box, error) &&
           qn_args_count(args, qn_args_get(args, "top") ? "--top" : "--candidates", 1, 100000,
                         &params->listed, error) &&
           qn_outputs_parse(args, FILE_OPTIONS, params->outputs, QN_WAVES_FILES,
                            &(const char *){params->segments_path}, 1, error);
}
