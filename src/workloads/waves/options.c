/* options.c: the command line of `quern waves`. */
#include "search/options.h"
#include "base/error.h"
#include "base/number.h"
#include "task/outputs.h"
#include "workloads/waves/waves.h"

static const char *const FILE_OPTIONS[QN_WAVES_FILES] = {"output", "plot"};

#define LEAST_STEP 1e-40
#define MOST_CANDIDATES 100000

static const double FASTEST_ORBIT = 0.01; /* Over the speed of light. */

const QnOption qn_waves_options[] = {
    {"ra", "ANGLE", "the right ascension to search, such as 23:23:27.9 or 6.1238rad",
     .parse = qn_right_ascension_option},
    {"dec", "ANGLE", "the declination to search, such as +58:48:42 or 58.81deg",
     .parse = qn_declination_option},
    {"radius", "ANGLE",
     "search this far around --ra and --dec, such as 2arcmin (default: that point)",
     QN_SEPARATION_UP_TO(1)},
    {"ref-time", "GPS", "when --freq and its derivatives hold, in GPS seconds at the barycentre",
     QN_REAL(0, INT32_MAX)},
    {"freq", "LO:HI[:STEP]",
     "the wave frequencies to search, in Hz; with a step, both ends are tried",
     QN_RANGE(0.01, 1e4, LEAST_STEP)},
    {"f1dot", "LO:HI[:STEP]", "the frequency derivatives to search, in Hz/s",
     QN_RANGE(-1e-3, 1e-3, LEAST_STEP), .preset = "0"},
    {"f2dot", "LO:HI[:STEP]", "the second derivatives to search, in Hz/s^2",
     QN_RANGE(-1e-9, 1e-9, LEAST_STEP), .preset = "0"},
    {"asini", "LO:HI[:STEP]",
     "search a binary whose orbit has this projected semi-major axis, in light-seconds",
     QN_RANGE(0, 1e4, 1e-12), .needs = "period"},
    {"period", "LO:HI[:STEP]", "the orbit's period, in seconds", QN_RANGE(100, 1e10, 1e-12),
     .needs = "tp"},
    {"tp", "LO:HI[:STEP]",
     "a GPS time of periapsis at the barycentre; for a circle, of the ascending node",
     QN_RANGE(0, INT32_MAX, 1e-6), .needs = "asini"},
    {"ecc", "LO:HI[:STEP]", "the orbit's eccentricity (default: 0)", QN_RANGE(0, 0.99, 1e-12),
     .needs = "asini"},
    {"argp", "LO:HI[:STEP]", "the argument of periapsis, in radians (default: 0)",
     QN_RANGE(-7, 7, 1e-12), .needs = "asini"},
    {"mismatch", "M", "the largest share of a signal that one parameter's steps may lose",
     QN_REAL(1e-4, 10), .preset = "0.2"},
    {"sqrt-sn", "A,B",
     "the noise in 1/sqrt(Hz), for all detectors or for each by name (default: a running median)",
     QN_TEXT},
    {"sft-length", "S",
     "cut strain into SFTs of S seconds (default: up to 1024, as the search allows)",
     QN_COUNT(1, 7200)},
    {"segment", "S", "add up the 2F of segments of S seconds (default: one segment)",
     QN_REAL(1, 1e10)},
    {"segments", "FILE", "add up the 2F of the segments in this list of GPS starts and ends",
     QN_TEXT},
    {"method", "NAME", "scan by resamp or demod (default: whichever is less work)",
     QN_CHOICE((const char *const[]){"resamp", "demod", NULL})},
    {"candidates", "N", "list the N best candidates", QN_COUNT(1, MOST_CANDIDATES),
     .preset = "100"},
    {"top", "N", "the same as --candidates", QN_COUNT(1, MOST_CANDIDATES)},
    {"plain", NULL,
     "list the loudest templates of the grid, with no clustering and no regard for lines", QN_FLAG},
    {"output", "FILE", "write the candidates here and not to stdout; also -o", QN_TEXT},
    {"plot", "FILE", "draw the loudest 2F against frequency, as SVG", QN_TEXT},
    {0},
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

static gboolean parse_box(const QnArgs *args, QnWavesBox *box, GError **error)
{
    static const char *const needed[] = {"ra", "dec", "ref-time", "freq"};
    for (size_t i = 0; i < G_N_ELEMENTS(needed); i++) {
        if (!qn_args_get(args, needed[i]))
            return qn_fail(error, QN_ERROR_INPUT, "waves needs --%s, as in: %s", needed[i],
                           qn_waves_workload.example);
    }
    *box = (QnWavesBox){.ra = qn_args_number(args, "ra"),
                        .dec = qn_args_number(args, "dec"),
                        .reference_gps_s = qn_args_number(args, "ref-time"),
                        .spins = {qn_args_range(args, "freq"), qn_args_range(args, "f1dot"),
                                  qn_args_range(args, "f2dot")},
                        .mismatch = qn_args_number(args, "mismatch"),
                        .segment_s = qn_args_number(args, "segment"),
                        .method = QN_METHOD_AUTO};
    box->centre = qn_frame_at(box->ra, box->dec);
    box->is_plain = qn_args_has(args, "plain");
    box->radius = qn_args_number(args, "radius");
    box->sft_s = qn_args_count(args, "sft-length");
    static const char *const elements[] = {"asini", "period", "tp", "ecc", "argp"};
    for (int axis = 0; axis < QN_AIMS; axis++)
        box->aims[axis] = axis < QN_ASINI ? (QnRange){-box->radius, box->radius, 0}
                                          : qn_args_range(args, elements[axis - QN_ASINI]);
    if (qn_reach_of(box).rate > FASTEST_ORBIT)
        return qn_fail(error, QN_ERROR_INPUT,
                       "that orbit would reach %.2g of the speed of light, and the limit is %g; "
                       "--asini is in light-seconds, and --period in seconds",
                       qn_reach_of(box).rate, FASTEST_ORBIT);
    if (qn_args_has(args, "asini") && !qn_has_orbit(box))
        return qn_fail(error, QN_ERROR_INPUT,
                       "--asini: 0 is no orbit; leave out the orbit's options");
    if (qn_args_has(args, "method"))
        box->method = qn_args_count(args, "method") == 0 ? QN_RESAMPLING : QN_DEMODULATION;
    return parse_noise(qn_args_get(args, "sqrt-sn"), box, error);
}

gboolean qn_waves_parse_options(const QnArgs *args, QnWavesParams *params, GError **error)
{
    if (!args->operands[0])
        return qn_fail(error, QN_ERROR_INPUT, "waves takes files of SFTs or of strain, as in: %s",
                       qn_waves_workload.example);
    params->paths = g_strdupv((char **)args->operands);
    params->segments_path = g_strdup(qn_args_get(args, "segments"));
    if (params->segments_path && qn_args_get(args, "segment"))
        return qn_fail(error, QN_ERROR_INPUT, "give --segment or --segments, not both");
    params->listed = qn_args_count(args, qn_args_has(args, "top") ? "top" : "candidates");
    return parse_box(args, &params->box, error) &&
           qn_outputs_parse(args, FILE_OPTIONS, params->outputs, QN_WAVES_FILES,
                            &(const char *){params->segments_path}, 1, error);
}
